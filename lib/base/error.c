#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    ESCAPE_LENGTH = 4
};

static const char ellipsis[] = "...";

static void copy_escaped(char *message, const char *raw) {
    const size_t room = TALON_MESSAGE_SIZE - sizeof ellipsis - ESCAPE_LENGTH;
    size_t left = strlen(raw);
    size_t used = 0;
    while (left > 0 && used + ESCAPE_LENGTH < room) {
        size_t taken = talon_printable_length(raw, left < room - used ? left : room - used);
        if (taken == 0 && *raw == '\n')
            taken = 1;
        if (taken > 0) {
            memcpy(message + used, raw, taken);
            used += taken;
        } else {
            used += (size_t)snprintf(message + used, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*raw);
            taken = 1;
        }
        raw += taken;
        left -= taken;
    }
    snprintf(message + used, sizeof ellipsis, "%s", left > 0 ? ellipsis : "");
}

__attribute__((format(printf, 4, 0))) static void set(talon_error *error, talon_status status, const char *cause,
                                                      const char *format, va_list arguments) {
    if (!error)
        return;
    char raw[TALON_MESSAGE_SIZE];
    const int length = vsnprintf(raw, sizeof raw, format, arguments);
    if (cause && length >= 0 && (size_t)length < sizeof raw &&
        snprintf(raw + length, sizeof raw - (size_t)length, ": %s", cause) < 0)
        raw[length] = '\0';
    error->status = status;
    copy_escaped(error->message, raw);
}

talon_status tl_fail(talon_error *error, talon_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set(error, status, NULL, format, arguments);
    va_end(arguments);
    return status;
}

talon_status tl_fail_within(talon_error *error, talon_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set(error, status, error ? error->message : NULL, format, arguments);
    va_end(arguments);
    return status;
}

talon_status tl_fail_errno(talon_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set(error, TALON_ERROR_SYSTEM, strerror(errno), format, arguments);
    va_end(arguments);
    return TALON_ERROR_SYSTEM;
}

talon_status tl_fail_memory(talon_error *error) {
    return tl_fail(error, TALON_ERROR_NO_MEMORY, "out of memory");
}
