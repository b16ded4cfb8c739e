// Room for one Swift value of any type, for the length of a function.
#ifndef TL_OBJECT_TEMPORARY_H
#define TL_OBJECT_TEMPORARY_H

#include "base/error.h"

#include <stdlib.h>
#include <talon/value.h>

TALON_BEGIN

/// Don't copy one: `value` may point into it.
typedef struct tl_temporary {
    talon_value value;
    _Alignas(16) uint8_t room[128]; ///< No Swift type is aligned more strictly.
} tl_temporary;

/// The value is uninitialised.
static inline talon_status tl_temporary_begin(tl_temporary *temporary, const talon_type *type,
                                              talon_error *TALON_NULLABLE error) {
    const size_t size = talon_type_get_size(type);
    temporary->value = (talon_value){type, size <= sizeof temporary->room ? temporary->room : malloc(size)};
    return temporary->value.data ? TALON_OK : tl_fail_memory(error);
}

static inline void tl_temporary_end(tl_temporary *temporary, bool is_initialized) {
    if (is_initialized)
        talon_value_destroy(temporary->value);
    if (temporary->value.data != temporary->room)
        free(temporary->value.data);
}

TALON_END

#endif
