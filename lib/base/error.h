// Filling in a talon_error. Each function returns the status, so that `return tl_fail(...)` reads well.
#ifndef TL_BASE_ERROR_H
#define TL_BASE_ERROR_H

#include <talon/base.h>

TALON_BEGIN

#define TL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/// Returns from the enclosing function unless `call` gives TALON_OK.
#define TL_TRY(call)                                                                                                   \
    do {                                                                                                               \
        const talon_status tl_try_status = (call);                                                                     \
        if (tl_try_status != TALON_OK)                                                                                 \
            return tl_try_status;                                                                                      \
    } while (0)

/// Sets the message. Control characters and broken UTF-8 in it are escaped, and an overlong one ends in "...".
/// The arguments may point into `error`.
talon_status tl_fail(talon_error *TALON_NULLABLE error, talon_status status, const char *format, ...) TL_PRINTF(3);

/// Puts the formatted text and ": " before the message that `error` already holds.
talon_status tl_fail_within(talon_error *TALON_NULLABLE error, talon_status status, const char *format, ...)
    TL_PRINTF(3);

/// Fails with TALON_ERROR_SYSTEM, and ends the message with ": " and the text of errno.
talon_status tl_fail_errno(talon_error *TALON_NULLABLE error, const char *format, ...) TL_PRINTF(2);

talon_status tl_fail_memory(talon_error *TALON_NULLABLE error);

TALON_END

#endif
