// Precompiled code that a thunk can lead to. Each piece finds its record in r11 or x17.
#ifndef TL_ARCH_DETOUR_H
#define TL_ARCH_DETOUR_H

#define TL_DETOUR_DECIDE 8
#define TL_BOUND_FUNCTION 8
#define TL_NESTED_TARGET 8
#define TL_NESTED_WORDS 16

#include "arch/frame.h"

#ifndef __ASSEMBLER__

TALON_BEGIN

/// Saves the arguments, asks `decide` where to go, and jumps there with the registers that the frame then holds. The
/// stack is left as it was found, so the return address is `((void **)frame->stack)[-1]` on both CPUs.
typedef struct tl_detour {
    const void *code; ///< tl_detour_enter.
    const void *(*decide)(const struct tl_detour *detour, tl_frame *frame);
} tl_detour;

void tl_detour_enter(void);

/// Calls `target` with a copy of the stack arguments, so that it returns to tl_nested_return, and then restores the
/// self register to what a detour found in it. A detour must lead here.
typedef struct tl_nested {
    const void *code; ///< tl_nested_enter.
    const void *target;
    uint64_t words; ///< How much of the stack to copy. Even.
} tl_nested;

void tl_nested_enter(void);
void tl_nested_return(void);

/// Makes a C function of three arguments into one of two: the third is this record.
typedef struct tl_bound {
    const void *code; ///< tl_bound_enter.
    const void *(*function)(const void *first, const void *second, const struct tl_bound *bound);
} tl_bound;

void tl_bound_enter(void);

TALON_END

#endif
#endif
