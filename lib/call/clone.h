// How the optimiser's clones of a function differ from it in what they are passed.
//
// Only what a clone's symbol settles is followed: generic arguments, dropped parameters and changes of ownership.
#ifndef TL_CALL_CLONE_H
#define TL_CALL_CLONE_H

#include "meta/layout.h"

TALON_BEGIN

/// All zeros stands for the function itself.
typedef struct tl_clone {
    bool is_generic;
    tl_arguments arguments;
    const tl_node *TALON_NULLABLE changes; ///< A signature SPECIALIZATION.
} tl_clone;

/// Refuses, by name, code whose convention is not that of its declaration or of a clone.
talon_status tl_clone_check_symbol(const tl_symbol *symbol, talon_error *TALON_NULLABLE error);

/// `scope->generics` must be the declaration's.
talon_status tl_clone_read(tl_scope *scope, const tl_symbol *symbol, const tl_signature *signature, tl_clone *clone,
                           talon_error *TALON_NULLABLE error);

/// What the declared `type` is in the clone. Null when memory runs out.
const tl_node *TALON_NULLABLE tl_clone_type(tl_arena *arena, const tl_clone *clone, const tl_node *type);

/// Replaces the declared `*type` by the clone's, and gives its layout.
talon_status tl_clone_layout(tl_scope *scope, const tl_clone *clone, const tl_node *TALON_NONNULL *TALON_NONNULL type,
                             tl_layout *layout, talon_error *TALON_NULLABLE error);

/// The tl_change bits of a leaf. Indirect results count first, and self last.
unsigned tl_clone_change(const tl_clone *clone, size_t position);

/// Fails unless the symbol lists a change for each of `count` leaves.
talon_status tl_clone_check_count(const tl_clone *clone, size_t count, talon_error *TALON_NULLABLE error);

TALON_END

#endif
