// Calls Swift code from C.
#ifdef __x86_64__
#include "../frame.h"

// rdi: the frame, kept in rbx. rsi: the code. rdx: the size of the stack arguments.
// An async callee pops its own arguments, so rsp comes back from rbp.
TL_FUNCTION tl_frame_call
    TL_LANDING_PAD
    TL_PUSH_FRAME
    pushq %rbx
    pushq %r12
    pushq %r13
    pushq %r14
    .cfi_offset %rbx, -24
    .cfi_offset %r12, -32
    .cfi_offset %r13, -40
    .cfi_offset %r14, -48
    subq $16, %rsp // An async callee owns the word above its return address even when it takes no arguments.
    movq %rdi, %rbx
    movq %rsi, %r11
    testq %rdx, %rdx
    jnz 3f
1:  TL_LOAD_ARGUMENTS %rbx, 0
    TL_LOAD_SWIFT_REGISTERS %rbx, 0
    callq *%r11
    TL_SAVE_RESULT_REGISTERS %rbx, 0
    cmpq $0, TL_FRAME_X87_COUNT(%rbx)
    jne 5f
2:  movq -8(%rbp), %rbx
    movq -16(%rbp), %r12
    movq -24(%rbp), %r13
    movq -32(%rbp), %r14
    .cfi_remember_state
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_restore_state

3:  subq %rdx, %rsp
    andq $-16, %rsp
    movq TL_FRAME_STACK(%rbx), %rsi
4:  movq -8(%rsi, %rdx), %rax
    movq %rax, -8(%rsp, %rdx)
    subq $8, %rdx
    jnz 4b
    jmp 1b

5:  fstpt TL_FRAME_X87(%rbx)
    cmpq $1, TL_FRAME_X87_COUNT(%rbx)
    je 2b
    fstpt TL_FRAME_X87 + 16(%rbx)
    jmp 2b
TL_END tl_frame_call

.macro LOAD_GENERAL
    movq TL_FRAME_GPR(%rbx), %rdi
    movq TL_FRAME_GPR + 8(%rbx), %rsi
    movq TL_FRAME_GPR + 16(%rbx), %rdx
    movq TL_FRAME_GPR + 24(%rbx), %rcx
    movq TL_FRAME_GPR + 32(%rbx), %r8
    movq TL_FRAME_GPR + 40(%rbx), %r9
    movq TL_FRAME_INDIRECT(%rbx), %rax
.endm

// rdi: the frame, kept in rbx. rsi: the code. rdx: the shape.
TL_FUNCTION tl_frame_call_scalars
    TL_LANDING_PAD
    TL_PUSH_FRAME
    pushq %rbx
    pushq %r12
    pushq %r13
    pushq %r13
    .cfi_offset %rbx, -24
    .cfi_offset %r12, -32
    .cfi_offset %r13, -40
    movq %rdi, %rbx
    movq %rsi, %r11
    movq TL_FRAME_SELF(%rdi), %r13
    xorl %r12d, %r12d
    testq %rdx, %rdx
    jnz 2f
    LOAD_GENERAL
    callq *%r11
1:  movq %rax, TL_FRAME_RESULT_GPR(%rbx)
    movq %rdx, TL_FRAME_RESULT_GPR + 8(%rbx)
    movq %rcx, TL_FRAME_RESULT_GPR + 16(%rbx)
    movq %r8, TL_FRAME_RESULT_GPR + 24(%rbx)
    movq %r12, %rax
    movq -8(%rbp), %rbx
    movq -16(%rbp), %r12
    movq -24(%rbp), %r13
    .cfi_remember_state
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_restore_state

2:  andq $-2, %rdx
    jz 4f
    testb $8, %dl
    jz 3f
    pushq %rax
3:  pushq TL_FRAME_SIZE - 8(%rbx, %rdx)
    subq $8, %rdx
    jnz 3b
4:  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq TL_FRAME_FPR + 16 * \n(%rbx), %xmm\n
    .endr
    LOAD_GENERAL
    callq *%r11
    .irp n, 0, 1, 2, 3
    movq %xmm\n, TL_FRAME_RESULT_FPR + 16 * \n(%rbx)
    .endr
    jmp 1b
TL_END tl_frame_call_scalars

#endif
#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
