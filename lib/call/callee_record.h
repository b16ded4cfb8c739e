// What a tl_callee holds, for the code that takes a function's place.
#ifndef TL_CALL_CALLEE_RECORD_H
#define TL_CALL_CALLEE_RECORD_H

#include "call/call.h"
#include "call/callee.h"

TALON_BEGIN

struct tl_callee {
    tl_plan plan;
    const char *name;
    const char *TALON_NULLABLE symbol;
    const talon_type *TALON_NULLABLE opaque_result;
    bool is_typed; ///< Nothing in `typed` depends on the call.
    tl_typed_plan typed;
    tl_arena arena;
};

/// Whether binding a frame follows self, an object or a metatype, to learn what `Self` is.
static inline bool tl_self_gives_type(const tl_plan *plan, bool has_returned) {
    return plan->self_kind != TALON_SELF_KIND_VALUE && plan->self.leaf_count == 1 &&
           plan->self.leaves->piece_count == 1 && !(has_returned && plan->self.ownership == TL_OWNERSHIP_OWNED);
}

talon_status tl_callee_create_with(const char *symbol, const tl_lower_hints *hints,
                                   tl_callee *TALON_NULLABLE *TALON_NONNULL callee, talon_error *TALON_NULLABLE error);

talon_status tl_callee_of_closure(const talon_type *type, tl_callee *TALON_NULLABLE *TALON_NONNULL callee,
                                  talon_error *TALON_NULLABLE error);

/// Fails if the function is not generic and one of its values has no live type.
talon_status tl_callee_check_types(const tl_callee *callee, talon_error *TALON_NULLABLE error);

/// The types of the call that `entry` holds. They are the callee's own, or live in `scratch`.
talon_status tl_callee_types(const tl_callee *callee, const tl_frame *entry, tl_arena *scratch,
                             const tl_typed_plan *TALON_NULLABLE *TALON_NONNULL typed,
                             talon_error *TALON_NULLABLE error);

TALON_END

#endif
