// See arch/detour.h.
#ifdef __aarch64__
#include "arch/detour.h"

// All argument registers are live, and x17 holds the record. The frame record lies just below the stack arguments. It
// leaves the caller's self in x9, for tl_nested_enter.
TL_FUNCTION tl_detour_enter
    TL_LANDING_PAD
    TL_PUSH_FRAME
    sub sp, sp, #TL_FRAME_SIZE
    TL_SAVE_ARGUMENTS sp, 0
    add x9, x29, #16
    str x9, [sp, #TL_FRAME_STACK]
    mov x0, x17
    mov x1, sp
    ldr x16, [x17, #TL_DETOUR_DECIDE]
#ifdef __arm64e__
    blraaz x16
#else
    blr x16
#endif
    mov x16, x0
    mov x9, x20
    TL_LOAD_ARGUMENTS sp, 0
    TL_LOAD_SWIFT_REGISTERS sp, 0
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore w30
    .cfi_restore w29
    br x16
TL_END tl_detour_enter

// All argument registers are live, x17 holds the record and x9 the caller's self.
TL_FUNCTION tl_nested_enter
    TL_LANDING_PAD
    TL_PUSH_FRAME
    str x9, [sp, #-16]!
    .cfi_offset w20, -32
    ldr x10, [x17, #TL_NESTED_WORDS]
    add x11, x29, x10, lsl #3
1:  ldp x12, x13, [x11], #-16
    stp x12, x13, [sp, #-16]!
    subs x10, x10, #2
    b.ne 1b
    ldr x16, [x17, #TL_NESTED_TARGET]
    blr x16
    .globl TL_SYMBOL(tl_nested_return)
#ifdef __APPLE__
    .private_extern TL_SYMBOL(tl_nested_return)
    .alt_entry TL_SYMBOL(tl_nested_return)
#else
    .hidden tl_nested_return
#endif
TL_SYMBOL(tl_nested_return):
    ldr x20, [x29, #-16]
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore w30
    .cfi_restore w29
    .cfi_restore w20
    ret
TL_END tl_nested_enter

TL_FUNCTION tl_bound_enter
    TL_LANDING_PAD
    mov x2, x17
    ldr x16, [x17, #TL_BOUND_FUNCTION]
#ifdef __arm64e__
    braaz x16
#else
    br x16
#endif
TL_END tl_bound_enter

#endif
#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
