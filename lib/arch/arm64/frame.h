// The arm64 assembler macros that arch/frame.h describes. `at` is at most 352, the reach of a pair's offset.
#ifdef __ASSEMBLER__
// clang-format off

.macro TL_LANDING_PAD
#ifdef __ARM_FEATURE_BTI_DEFAULT
    bti jc
#endif
.endm

.macro TL_PUSH_FRAME
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    .cfi_def_cfa w29, 16
    .cfi_offset w30, -8
    .cfi_offset w29, -16
.endm

.macro TL_SAVE_ARGUMENTS base, at
    stp x0, x1, [\base, #\at + TL_FRAME_GPR]
    stp x2, x3, [\base, #\at + TL_FRAME_GPR + 16]
    stp x4, x5, [\base, #\at + TL_FRAME_GPR + 32]
    stp x6, x7, [\base, #\at + TL_FRAME_GPR + 48]
    stp x8, x20, [\base, #\at + TL_FRAME_INDIRECT]
    stp x21, x22, [\base, #\at + TL_FRAME_ERROR]
    stp q0, q1, [\base, #\at + TL_FRAME_FPR]
    stp q2, q3, [\base, #\at + TL_FRAME_FPR + 32]
    stp q4, q5, [\base, #\at + TL_FRAME_FPR + 64]
    stp q6, q7, [\base, #\at + TL_FRAME_FPR + 96]
.endm

.macro TL_LOAD_ARGUMENTS base, at
    ldp q0, q1, [\base, #\at + TL_FRAME_FPR]
    ldp q2, q3, [\base, #\at + TL_FRAME_FPR + 32]
    ldp q4, q5, [\base, #\at + TL_FRAME_FPR + 64]
    ldp q6, q7, [\base, #\at + TL_FRAME_FPR + 96]
    ldp x0, x1, [\base, #\at + TL_FRAME_GPR]
    ldp x2, x3, [\base, #\at + TL_FRAME_GPR + 16]
    ldp x4, x5, [\base, #\at + TL_FRAME_GPR + 32]
    ldp x6, x7, [\base, #\at + TL_FRAME_GPR + 48]
    ldr x8, [\base, #\at + TL_FRAME_INDIRECT]
.endm

.macro TL_LOAD_SWIFT_REGISTERS base, at
    ldp x20, x21, [\base, #\at + TL_FRAME_SELF]
    ldr x22, [\base, #\at + TL_FRAME_CONTEXT]
.endm

.macro TL_SAVE_RESULTS base, at
    stp x0, x1, [\base, #\at + TL_FRAME_RESULT_GPR]
    stp x2, x3, [\base, #\at + TL_FRAME_RESULT_GPR + 16]
    str x21, [\base, #\at + TL_FRAME_ERROR]
    stp q0, q1, [\base, #\at + TL_FRAME_RESULT_FPR]
    stp q2, q3, [\base, #\at + TL_FRAME_RESULT_FPR + 32]
.endm

.macro TL_LOAD_RESULTS base, at
    ldp q0, q1, [\base, #\at + TL_FRAME_RESULT_FPR]
    ldp q2, q3, [\base, #\at + TL_FRAME_RESULT_FPR + 32]
    ldp x0, x1, [\base, #\at + TL_FRAME_RESULT_GPR]
    ldp x2, x3, [\base, #\at + TL_FRAME_RESULT_GPR + 16]
.endm

// Every argument register is live, and x17.
.macro TL_STEP name, function
TL_FUNCTION \name
    TL_LANDING_PAD
    TL_PUSH_FRAME
    sub sp, sp, #TL_FRAME_SIZE
    TL_SAVE_ARGUMENTS sp, 0
    add x9, x29, #16
    str x9, [sp, #TL_FRAME_STACK]
    mov x0, sp
    mov x1, x17
    bl \function
    cbnz x0, 94f
    TL_LOAD_RESULTS sp, 0
    ldr x21, [sp, #TL_FRAME_ERROR]
    mov sp, x29
    ldp x29, x30, [sp], #16
    ret
94:
    mov x16, x0
    add x17, x29, x1
    TL_LOAD_ARGUMENTS sp, 0
    TL_LOAD_SWIFT_REGISTERS sp, 0
    ldp x29, x30, [x29]
    add sp, x17, #16
    br x16
TL_END \name
.endm

.macro TL_ASYNC_RETURN
    ret
.endm

// clang-format on
#endif
