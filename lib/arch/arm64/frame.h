// The arm64 assembler macros that arch/frame.h describes. `at` is at most 352, the reach of a pair's offset.
#ifdef __ASSEMBLER__
// clang-format off

.macro TL_LANDING_PAD
#ifdef __ARM_FEATURE_BTI_DEFAULT
    bti jc
#endif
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

// clang-format on
#endif
