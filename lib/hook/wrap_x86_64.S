// The x86-64 side of hook/wrap.h. r11 holds the link, rbx the record of the call; r10 and xmm8-9 carry no argument.
#ifdef __x86_64__
#include "hook/wrap.h"

#define FRAME_BYTES (TL_FRAME_SIZE + 16)

.macro PUSH_FRAME_POINTER
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
.endm

.macro POP_FRAME_POINTER
    popq %rbp
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
.endm

// Makes a tl_frame at rsp, and two spare words above it.
.macro OPEN_FRAME
    PUSH_FRAME_POINTER
    subq $(FRAME_BYTES), %rsp
.endm

// rsp does not come from rbp, which C may have just loaded: every later use of the stack would wait for that.
.macro CLOSE_FRAME
    addq $(FRAME_BYTES), %rsp
    POP_FRAME_POINTER
.endm

// DW_CFA_expression: the register is saved at `offset` from rbx.
.macro CFI_IN_RECORD register, offset
    .cfi_escape 0x10, \register, 2, 0x73, \offset
.endm
#define DWARF_RBX 3
#define DWARF_RETURN_ADDRESS 16

.macro CFI_PERSONALITY
#ifdef __ELF__
    .cfi_personality 0x1b, tl_wrap_personality // DW_EH_PE_pcrel | DW_EH_PE_sdata4
#endif
.endm

// Entered as a link, with a tl_wrap_enter in r10. The spare word holds the link, and the one below it rbx, for
// tl_wrap_tail_caller().
TL_FUNCTION tl_wrap_entry
    OPEN_FRAME
    movq %r11, -8(%rbp)
    movq %rbx, -16(%rbp)
    TL_SAVE_ARGUMENTS %rsp, 0
    leaq 16(%rbp), %rax
    movq %rax, TL_FRAME_STACK(%rsp)
    movq %rsp, %rdi
    movq %r11, %rsi
    callq *%r10
    movq %rax, %r10
    TL_LOAD_ARGUMENTS %rsp, 0
    movq FRAME_BYTES - 8(%rsp), %r11
    CLOSE_FRAME
    testq %r10, %r10
    jnz TL_SYMBOL(tl_wrap_invoke)
    jmpq *TL_LINK_NEXT(%r11)
TL_END tl_wrap_entry

// Entered as a link, with a record in r10. Calls the rest of the chain, and goes to the record's `on_return` with the
// stack as at a `ret`. Every call has its return, so the CPU predicts both.
TL_FUNCTION tl_wrap_invoke
    CFI_PERSONALITY
    movq %rbx, TL_WRAP_CALL_SAVED_REGISTER(%r10)
    movq %r10, %rbx
    CFI_IN_RECORD DWARF_RBX, TL_WRAP_CALL_SAVED_REGISTER
    leaq -8(%rbp), %r10
    subq %rsp, %r10
    cmpq TL_WRAP_LINK_REACH(%r11), %r10
    jbe 2f
1:
    .cfi_remember_state
    popq TL_WRAP_CALL_RETURN_ADDRESS(%rbx)
    .cfi_def_cfa_offset 0
    CFI_IN_RECORD DWARF_RETURN_ADDRESS, TL_WRAP_CALL_RETURN_ADDRESS
#ifdef __ELF__
    // This frame takes no stack, and libgcc tells frames apart by their CFA. So the CFA is 8 too high, unless the
    // caller is this code again, and rsp has a rule of its own.
    // DW_CFA_def_cfa_expression: rsp + ((*(rbx + return address) != rip) << 3). DW_CFA_val_expression: rsp = rsp.
    .cfi_escape 0x0f, 11, 0x77, 0, 0x73, TL_WRAP_CALL_RETURN_ADDRESS, 0x06, 0x80, 0, 0x2e, 0x33, 0x24, 0x22
    .cfi_escape 0x16, 7, 2, 0x77, 0
#endif
    callq *TL_LINK_NEXT(%r11)
9:
    pushq TL_WRAP_CALL_RETURN_ADDRESS(%rbx)
    .cfi_restore_state
    jmpq *TL_WRAP_CALL_ON_RETURN(%rbx)

    // After a tail call or another link, the return address is this file's, and no backtrace needs it.
2:  leaq 9b(%rip), %r10
    cmpq %r10, (%rsp)
    je 1b
    leaq 8f(%rip), %r10
    cmpq %r10, (%rsp)
    je 1b
    movq TL_WRAP_CALL_THREAD(%rbx), %r10
    cmpq TL_WRAP_THREAD_FRAMED_LOW(%r10), %rsp
    jb 1b
    cmpq TL_WRAP_THREAD_FRAMED_HIGH(%r10), %rbp
    jae 1b
    jmp TL_SYMBOL(tl_wrap_framed)
TL_END tl_wrap_invoke

TL_WRAP_ADDRESS tl_wrap_returned_in_place, 9b

// The same, from a real frame. The copy is rounded up to 32 bytes, which tl_wrap_thread.framed_high allows for.
TL_FUNCTION tl_wrap_framed
    CFI_PERSONALITY
    CFI_IN_RECORD DWARF_RBX, TL_WRAP_CALL_SAVED_REGISTER
    leaq 31 - 8(%rbp), %r10
    subq %rsp, %r10
    PUSH_FRAME_POINTER
    movq $0, TL_WRAP_CALL_RETURN_ADDRESS(%rbx)
    andq $-32, %r10
    jz 2f
    subq %r10, %rsp
1:  movups (%rbp, %r10), %xmm8
    movups -16(%rbp, %r10), %xmm9
    movups %xmm8, -16(%rsp, %r10)
    movups %xmm9, -32(%rsp, %r10)
    subq $32, %r10
    jnz 1b
2:  callq *TL_LINK_NEXT(%r11)
8:  movq %rbp, %rsp
    POP_FRAME_POINTER
    jmpq *TL_WRAP_CALL_ON_RETURN(%rbx)
TL_END tl_wrap_framed

// Calls the record's `leave` with the results saved, and returns them.
.macro RETURN name, has_x87
TL_FUNCTION \name
    CFI_IN_RECORD DWARF_RBX, TL_WRAP_CALL_SAVED_REGISTER
    TL_LANDING_PAD
    OPEN_FRAME
.if \has_x87
    TL_SAVE_RESULTS %rsp, 0
.else
    TL_SAVE_RESULT_REGISTERS %rsp, 0
    movq $0, TL_FRAME_X87_COUNT(%rsp)
.endif
    movq %rbx, %rdi
    movq TL_WRAP_CALL_SAVED_REGISTER(%rbx), %rbx
    .cfi_restore %rbx
    movq %rsp, %rsi
    callq *TL_WRAP_CALL_LEAVE(%rdi)
    TL_LOAD_RESULTS %rsp, 0
    CLOSE_FRAME
    retq
TL_END \name
.endm

RETURN tl_wrap_return, 1
RETURN tl_wrap_return_without_x87, 0

// The continuation of a wrapped async call. r14 is the callee's context, and the results are arguments.
TL_FUNCTION tl_wrap_resume
    TL_LANDING_PAD
    OPEN_FRAME
    TL_SAVE_ARGUMENTS %rsp, 0
    leaq 16(%rbp), %rax
    movq %rax, TL_FRAME_STACK(%rsp)
    movq %rsp, %rdi
    callq TL_SYMBOL(tl_wrap_resumed)
    movq %rax, %r11
    TL_LOAD_ARGUMENTS %rsp, 0
    CLOSE_FRAME
    jmpq *%r11
TL_END tl_wrap_resume

#endif

#ifdef __ELF__
    .section .note.GNU-stack, "", %progbits
#endif
