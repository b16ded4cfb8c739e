#include <talon/base.h>

const char *talon_version(void) {
    return TALON_VERSION;
}
