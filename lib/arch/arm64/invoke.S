// Calls Swift code from C.
#ifdef __aarch64__
#include "../frame.h"

// Makes a frame record, and saves x19 and the Swift registers below it.
.macro SAVE_CALLERS_REGISTERS
    stp x21, x22, [sp, #-48]!
    stp x19, x20, [sp, #16]
    stp x29, x30, [sp, #32]
    add x29, sp, #32
    .cfi_def_cfa w29, 16
    .cfi_offset w30, -8
    .cfi_offset w29, -16
    .cfi_offset w20, -24
    .cfi_offset w19, -32
    .cfi_offset w22, -40
    .cfi_offset w21, -48
.endm

// x0: the frame, kept in x19. x1: the code. x2: the size of the stack arguments.
// An async callee pops its own arguments, so sp comes back from x29.
TL_FUNCTION tl_frame_call
    TL_LANDING_PAD
    SAVE_CALLERS_REGISTERS
    mov x19, x0
    mov x16, x1
    cbz x2, 2f
    add x9, x2, #15
    and x9, x9, #-16
    sub sp, sp, x9
    ldr x10, [x19, #TL_FRAME_STACK]
1:  subs x2, x2, #8
    ldr x9, [x10, x2]
    str x9, [sp, x2]
    b.ne 1b
2:  TL_LOAD_ARGUMENTS x19, 0
    TL_LOAD_SWIFT_REGISTERS x19, 0
#ifdef __arm64e__
    blraaz x16
#else
    blr x16
#endif
    TL_SAVE_RESULTS x19, 0
    sub sp, x29, #32
    ldp x29, x30, [sp, #32]
    ldp x19, x20, [sp, #16]
    ldp x21, x22, [sp], #48
    ret
TL_END tl_frame_call

// x0: the frame, kept in x19. x1: the code. x2: the shape.
TL_FUNCTION tl_frame_call_scalars
    TL_LANDING_PAD
    SAVE_CALLERS_REGISTERS
    mov x19, x0
    mov x16, x1
    tbz x2, #0, 1f
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    ldr d\n, [x19, #TL_FRAME_FPR + 16 * \n]
    .endr
1:  ands x2, x2, #-2
    b.eq 3f
    add x9, x2, #15
    and x9, x9, #-16
    sub sp, sp, x9
    add x10, x19, #TL_FRAME_SIZE
2:  subs x2, x2, #8
    ldr x9, [x10, x2]
    str x9, [sp, x2]
    b.ne 2b
3:  ldp x0, x1, [x19, #TL_FRAME_GPR]
    ldp x2, x3, [x19, #TL_FRAME_GPR + 16]
    ldp x4, x5, [x19, #TL_FRAME_GPR + 32]
    ldp x6, x7, [x19, #TL_FRAME_GPR + 48]
    ldp x8, x20, [x19, #TL_FRAME_INDIRECT]
    mov x21, #0
#ifdef __arm64e__
    blraaz x16
#else
    blr x16
#endif
    TL_SAVE_RESULTS x19, 0
    mov x0, x21
    sub sp, x29, #32
    ldp x29, x30, [sp, #32]
    ldp x19, x20, [sp, #16]
    ldp x21, x22, [sp], #48
    ret
TL_END tl_frame_call_scalars

#endif
#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
