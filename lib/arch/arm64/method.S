// See arch/method.h.
#ifdef __aarch64__
#include "../frame.h"

// x0: self, which goes in x20. x1: the code.
TL_FUNCTION tl_method_call
    TL_LANDING_PAD
    stp x19, x20, [sp, #-32]!
    stp x29, x30, [sp, #16]
    add x29, sp, #16
    .cfi_def_cfa w29, 16
    .cfi_offset w30, -8
    .cfi_offset w29, -16
    .cfi_offset w20, -24
    .cfi_offset w19, -32
    mov x20, x0
#ifdef __arm64e__
    blraaz x1
#else
    blr x1
#endif
    ldp x29, x30, [sp, #16]
    ldp x19, x20, [sp], #32
    ret
TL_END tl_method_call

#endif
#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
