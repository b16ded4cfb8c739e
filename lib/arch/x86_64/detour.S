// See arch/detour.h.
#ifdef __x86_64__
#include "arch/detour.h"

// All argument registers are live, and r11 holds the record. It leaves the caller's self in r10, for tl_nested_enter.
TL_FUNCTION tl_detour_enter
    TL_LANDING_PAD
    TL_PUSH_FRAME
    subq $TL_FRAME_SIZE, %rsp
    TL_SAVE_ARGUMENTS %rsp, 0
    leaq 16(%rbp), %rax
    movq %rax, TL_FRAME_STACK(%rsp)
    movq %r11, %rdi
    movq %rsp, %rsi
    callq *TL_DETOUR_DECIDE(%r11)
    movq %rax, %r11
    movq %r13, %r10
    TL_LOAD_ARGUMENTS %rsp, 0
    TL_LOAD_SWIFT_REGISTERS %rsp, 0
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    jmpq *%r11
TL_END tl_detour_enter

// All argument registers are live, r11 holds the record and r10 the caller's self.
TL_FUNCTION tl_nested_enter
    TL_LANDING_PAD
    TL_PUSH_FRAME
    pushq %r10
    .cfi_offset %r13, -24
    pushq %r10
    movq TL_NESTED_WORDS(%r11), %r10
1:  pushq 8(%rbp, %r10, 8)
    decq %r10
    jnz 1b
    callq *TL_NESTED_TARGET(%r11)
    .globl TL_SYMBOL(tl_nested_return)
#ifdef __APPLE__
    .private_extern TL_SYMBOL(tl_nested_return)
    .alt_entry TL_SYMBOL(tl_nested_return)
#else
    .hidden tl_nested_return
#endif
TL_SYMBOL(tl_nested_return):
    movq -8(%rbp), %r13
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    .cfi_restore %r13
    retq
TL_END tl_nested_enter

TL_FUNCTION tl_bound_enter
    TL_LANDING_PAD
    movq %r11, %rdx
    jmpq *TL_BOUND_FUNCTION(%r11)
TL_END tl_bound_enter

#endif
#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
