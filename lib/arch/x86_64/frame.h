// The x86-64 assembler macros that arch/frame.h describes.
#ifdef __ASSEMBLER__
// clang-format off

.macro TL_LANDING_PAD
#ifdef __CET__
    endbr64
#endif
.endm

.macro TL_PUSH_FRAME
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
.endm

.macro TL_SAVE_ARGUMENTS base, at
    movq %rdi, \at + TL_FRAME_GPR(\base)
    movq %rsi, \at + TL_FRAME_GPR + 8(\base)
    movq %rdx, \at + TL_FRAME_GPR + 16(\base)
    movq %rcx, \at + TL_FRAME_GPR + 24(\base)
    movq %r8, \at + TL_FRAME_GPR + 32(\base)
    movq %r9, \at + TL_FRAME_GPR + 40(\base)
    movq %rax, \at + TL_FRAME_INDIRECT(\base)
    movq %r13, \at + TL_FRAME_SELF(\base)
    movq %r12, \at + TL_FRAME_ERROR(\base)
    movq %r14, \at + TL_FRAME_CONTEXT(\base)
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movaps %xmm\n, \at + TL_FRAME_FPR + 16 * \n(\base)
    .endr
.endm

.macro TL_LOAD_ARGUMENTS base, at
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movaps \at + TL_FRAME_FPR + 16 * \n(\base), %xmm\n
    .endr
    movq \at + TL_FRAME_GPR(\base), %rdi
    movq \at + TL_FRAME_GPR + 8(\base), %rsi
    movq \at + TL_FRAME_GPR + 16(\base), %rdx
    movq \at + TL_FRAME_GPR + 24(\base), %rcx
    movq \at + TL_FRAME_GPR + 32(\base), %r8
    movq \at + TL_FRAME_GPR + 40(\base), %r9
    movq \at + TL_FRAME_INDIRECT(\base), %rax
.endm

.macro TL_LOAD_SWIFT_REGISTERS base, at
    movq \at + TL_FRAME_SELF(\base), %r13
    movq \at + TL_FRAME_ERROR(\base), %r12
    movq \at + TL_FRAME_CONTEXT(\base), %r14
.endm

// The results that are in general and vector registers.
.macro TL_SAVE_RESULT_REGISTERS base, at
    movq %rax, \at + TL_FRAME_RESULT_GPR(\base)
    movq %rdx, \at + TL_FRAME_RESULT_GPR + 8(\base)
    movq %rcx, \at + TL_FRAME_RESULT_GPR + 16(\base)
    movq %r8, \at + TL_FRAME_RESULT_GPR + 24(\base)
    movq %r12, \at + TL_FRAME_ERROR(\base)
    .irp n, 0, 1, 2, 3
    movaps %xmm\n, \at + TL_FRAME_RESULT_FPR + 16 * \n(\base)
    .endr
.endm

// Compiled code keeps the x87 top at 0 while that stack is empty, so one status read settles the usual case. Any
// other top is checked with fxam, whose C3 and C0 without C2 mean "empty".
#define TL_X87_TOP 0x3800
#define TL_X87_CLASS 0x4500
#define TL_X87_EMPTY 0x4100

.macro TL_SAVE_RESULTS base, at
    TL_SAVE_RESULT_REGISTERS \base, \at
    xorl %r10d, %r10d
    fnstsw %ax
    testl $(TL_X87_TOP), %eax
    jz 91f
    .irp n, 0, 1
    fxam
    fnstsw %ax
    andl $(TL_X87_CLASS), %eax
    cmpl $(TL_X87_EMPTY), %eax
    je 91f
    fstpt \at + TL_FRAME_X87 + 16 * \n(\base)
    incl %r10d
    .endr
91:
    movq %r10, \at + TL_FRAME_X87_COUNT(\base)
.endm

.macro TL_LOAD_RESULTS base, at
    cmpq $1, \at + TL_FRAME_X87_COUNT(\base)
    jb 93f
    je 92f
    fldt \at + TL_FRAME_X87 + 16(\base)
92:
    fldt \at + TL_FRAME_X87(\base)
93:
    .irp n, 0, 1, 2, 3
    movaps \at + TL_FRAME_RESULT_FPR + 16 * \n(\base), %xmm\n
    .endr
    movq \at + TL_FRAME_RESULT_GPR(\base), %rax
    movq \at + TL_FRAME_RESULT_GPR + 8(\base), %rdx
    movq \at + TL_FRAME_RESULT_GPR + 16(\base), %rcx
    movq \at + TL_FRAME_RESULT_GPR + 24(\base), %r8
.endm

// Every argument register is live, and r11.
.macro TL_STEP name, function
TL_FUNCTION \name
    TL_LANDING_PAD
    TL_PUSH_FRAME
    subq $(TL_FRAME_SIZE), %rsp
    TL_SAVE_ARGUMENTS %rsp, 0
    leaq 16(%rbp), %rax
    movq %rax, TL_FRAME_STACK(%rsp)
    movq %rsp, %rdi
    movq %r11, %rsi
    callq \function
    testq %rax, %rax
    jnz 94f
    TL_LOAD_RESULTS %rsp, 0
    movq TL_FRAME_ERROR(%rsp), %r12
    .cfi_remember_state
    leave
    .cfi_def_cfa %rsp, 8
    retq
    .cfi_restore_state
94:
    movq %rax, %r11
    leaq 8(%rbp, %rdx), %r10
    movq 8(%rbp), %rax
    movq %rax, (%r10)
    TL_LOAD_ARGUMENTS %rsp, 0
    TL_LOAD_SWIFT_REGISTERS %rsp, 0
    movq (%rbp), %rbp
    .cfi_def_cfa %r10, 8
    .cfi_restore %rbp
    movq %r10, %rsp
    .cfi_def_cfa %rsp, 8
    jmpq *%r11
TL_END \name
.endm

// The word above the return address belongs to an async callee.
.macro TL_ASYNC_RETURN
    retq $(8)
.endm

// clang-format on
#endif
