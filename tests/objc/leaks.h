// GCC's runtime and GNUstep keep memory that only they can find. A test that counts objects checks Talon's share.
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libobjc.so\nleak:libgnustep-base.so\n";
}
