// What a function refers to, and who refers to a function, in a file or in this process. Live code is read as it was
// before any hook changed it.
#ifndef TL_HOOK_USES_H
#define TL_HOOK_USES_H

#include "arch/code.h"
#include "base/array.h"
#include "image/image.h"

TALON_BEGIN

typedef struct tl_use {
    tl_reference reference;
    tl_address function; ///< The entry of the function that makes it; 0 if no table says.
    /// What it leads to, past any stub or cell. 0 for an import that is not bound yet.
    tl_address target;
    const char *TALON_NULLABLE import; ///< The name of a function that is called through the loader.
} tl_use;

typedef TL_ARRAY(tl_use) tl_uses;

typedef struct tl_body {
    tl_range range;
    bool calls_indirectly; ///< Through a register, or memory that a register points to.
    bool jumps_indirectly;
    /// Where it leads, if it does nothing but jump there; otherwise 0.
    tl_address forwards_to;
} tl_body;

static inline bool tl_use_is_call(const tl_use *use) {
    return use->reference.kind != TL_REFERENCE_ADDRESS && use->reference.kind != TL_REFERENCE_LOAD;
}

static inline bool tl_use_is_tail_call(const tl_use *use) {
    return use->reference.kind == TL_REFERENCE_JUMP || use->reference.kind == TL_REFERENCE_JUMP_CELL;
}

/// Appends the uses that the function at `entry` makes, in address order.
talon_status tl_uses_of(const tl_image *image, tl_address entry, tl_uses *uses, tl_body *body,
                        talon_error *TALON_NULLABLE error);

/// Where the function at `entry` leads if it does nothing but jump there, or 0. It costs a few instructions' decoding.
tl_address tl_forwarded_to(const tl_image *image, tl_address entry);

/// Appends the uses of any of `targets` in the image's code.
talon_status tl_users_of(const tl_image *image, const tl_address *targets, size_t count, tl_uses *uses,
                         talon_error *TALON_NULLABLE error);

/// Whether the instruction can reach a thunk. A short jump cannot.
bool tl_can_relink(const tl_image *image, const tl_use *use);

/// Whether `use` calls a function whose symbol contains `part`.
bool tl_use_names(const tl_image *image, const tl_use *use, const char *part);

TALON_END

#endif
