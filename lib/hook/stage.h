// The order in which one call can pass through the pieces of code that a function is compiled into.
#ifndef TL_HOOK_STAGE_H
#define TL_HOOK_STAGE_H

#include "mangle/name.h"

typedef enum tl_stage {
    TL_STAGE_THUNK,
    TL_STAGE_ALLOCATING,
    TL_STAGE_ALLOCATING_CLONE,
    TL_STAGE_ALLOCATING_RESHAPED,
    TL_STAGE_ENTRY,
    TL_STAGE_CLONE,
    TL_STAGE_RESHAPED, ///< A clone with another signature.
    TL_STAGE_RESHAPED_CLONE,
} tl_stage;

/// `traits` are TL_SYMBOL_*.
static inline tl_stage tl_stage_of(uint32_t traits) {
    const bool is_clone = traits & TL_SYMBOL_GENERIC_SPECIALIZATION;
    const bool is_reshaped = traits & TL_SYMBOL_SIGNATURE_SPECIALIZATION;
    if (traits & (TL_SYMBOL_WITNESS_THUNK | TL_SYMBOL_VTABLE_THUNK | TL_SYMBOL_OBJC_THUNK))
        return TL_STAGE_THUNK;
    if (traits & TL_SYMBOL_ALLOCATING)
        return is_reshaped ? TL_STAGE_ALLOCATING_RESHAPED : is_clone ? TL_STAGE_ALLOCATING_CLONE : TL_STAGE_ALLOCATING;
    if (is_reshaped)
        return is_clone ? TL_STAGE_RESHAPED_CLONE : TL_STAGE_RESHAPED;
    return is_clone ? TL_STAGE_CLONE : TL_STAGE_ENTRY;
}

#endif
