// Option structs begin with their own size, so that they can grow without breaking their callers.
#ifndef TL_BASE_OPTIONS_H
#define TL_BASE_OPTIONS_H

#include "base/error.h"

#include <string.h>

TALON_BEGIN

/// Copies `given`, unless it is null, over the defaults in `*options`. An older and shorter struct leaves the rest.
#define TL_OPTIONS_READ(options, given, error) tl_options_copy(options, sizeof *(options), given, error)

static inline talon_status tl_options_copy(void *options, size_t size, const void *TALON_NULLABLE given,
                                           talon_error *TALON_NULLABLE error) {
    if (!given)
        return TALON_OK;
    const size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size || given_size > size)
        return tl_fail(error, TALON_ERROR_ARGUMENT,
                       "the options give their size as %zu; set it to their sizeof, which is %zu here", given_size,
                       size);
    memcpy(options, given, given_size);
    return TALON_OK;
}

TALON_END

#endif
