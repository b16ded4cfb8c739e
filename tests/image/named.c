// Builds of this differ in nothing but a local symbol's name, and its value.
__attribute__((used)) static const char NAME[] = TEXT;

int exported(void) {
    return 1;
}
