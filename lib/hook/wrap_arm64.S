// The arm64 side of hook/wrap.h. x17 holds the link, x19 the record of the call; x9-x16 carry no argument.
// wrap_x86_64.S explains each function.
#ifdef __aarch64__
#include "hook/wrap.h"

// Makes a tl_frame at sp, and two spare words below x29.
.macro OPEN_FRAME
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    .cfi_def_cfa w29, 16
    .cfi_offset w30, -8
    .cfi_offset w29, -16
    sub sp, sp, #TL_FRAME_SIZE + 16
.endm

.macro CLOSE_FRAME
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore w30
    .cfi_restore w29
.endm

// Branches through a C function pointer.
.macro BRANCH instruction, register
#ifdef __arm64e__
    \instruction\()aaz \register
#else
    \instruction \register
#endif
.endm

// DW_CFA_expression: the register is saved at `offset` from x19.
.macro CFI_IN_RECORD register, offset
    .cfi_escape 0x10, \register, 2, 0x83, \offset
.endm

.macro CFI_PERSONALITY
#ifdef __ELF__
    .cfi_personality 0x1b, tl_wrap_personality // DW_EH_PE_pcrel | DW_EH_PE_sdata4
#endif
.endm

// Entered as a link, with a tl_wrap_enter in x16.
TL_FUNCTION tl_wrap_entry
    OPEN_FRAME
    stp x19, x17, [x29, #-16]
    TL_SAVE_ARGUMENTS sp, 0
    add x9, x29, #16
    str x9, [sp, #TL_FRAME_STACK]
    mov x0, sp
    mov x1, x17
    blr x16
    mov x16, x0
    TL_LOAD_ARGUMENTS sp, 0
    ldr x17, [x29, #-8]
    CLOSE_FRAME
    cbz x16, 1f
    b TL_SYMBOL(tl_wrap_invoke)
1:  ldr x16, [x17, #TL_LINK_NEXT]
    br x16
TL_END tl_wrap_entry

// Entered as a link, with a record in x16.
TL_FUNCTION tl_wrap_invoke
    CFI_PERSONALITY
    str x19, [x16, #TL_WRAP_CALL_SAVED_REGISTER]
    mov x19, x16
    CFI_IN_RECORD 19, TL_WRAP_CALL_SAVED_REGISTER
    ldr x16, [x17, #TL_LINK_NEXT]
    mov x9, sp
    sub x10, x29, x9
    ldr x11, [x17, #TL_WRAP_LINK_REACH]
    cmp x10, x11
    b.hi 1f
    adr x11, 9f
    cmp x11, x30
    b.eq 1f
#ifdef __APPLE__
    adrp x11, 8f@PAGE
    add x11, x11, 8f@PAGEOFF
#else
    adr x11, 8f
#endif
    cmp x11, x30
    b.eq 1f
    ldr x11, [x19, #TL_WRAP_CALL_THREAD]
    ldp x12, x13, [x11, #TL_WRAP_THREAD_FRAMED_LOW]
    cmp x9, x12
    ccmp x13, x29, #0, hs
    b.ls 1f
    b TL_SYMBOL(tl_wrap_framed)
1:  str x30, [x19, #TL_WRAP_CALL_RETURN_ADDRESS]
    .cfi_remember_state
    CFI_IN_RECORD 30, TL_WRAP_CALL_RETURN_ADDRESS
#ifdef __ELF__
    // DW_CFA_def_cfa_expression: sp + ((*(x19 + return address) != x30) << 3). DW_CFA_val_expression: sp = sp.
    .cfi_escape 0x0f, 11, 0x8f, 0, 0x83, TL_WRAP_CALL_RETURN_ADDRESS, 0x06, 0x8e, 0, 0x2e, 0x33, 0x24, 0x22
    .cfi_escape 0x16, 31, 2, 0x8f, 0
#endif
    blr x16
9:
    ldr x30, [x19, #TL_WRAP_CALL_RETURN_ADDRESS]
    .cfi_restore_state
    ldr x16, [x19, #TL_WRAP_CALL_ON_RETURN]
    BRANCH br, x16
TL_END tl_wrap_invoke

TL_WRAP_ADDRESS tl_wrap_returned_in_place, 9b

// x16: the rest of the chain. x10: how far the caller's frame pointer is above sp.
TL_FUNCTION tl_wrap_framed
    CFI_PERSONALITY
    CFI_IN_RECORD 19, TL_WRAP_CALL_SAVED_REGISTER
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    .cfi_def_cfa w29, 16
    .cfi_offset w30, -8
    .cfi_offset w29, -16
    str xzr, [x19, #TL_WRAP_CALL_RETURN_ADDRESS]
    add x10, x10, #15
    ands x10, x10, #-16
    b.eq 2f
1:  ldr q16, [x29, x10]
    str q16, [sp, #-16]!
    subs x10, x10, #16
    b.ne 1b
2:  blr x16
8:  CLOSE_FRAME
    ldr x16, [x19, #TL_WRAP_CALL_ON_RETURN]
    BRANCH br, x16
TL_END tl_wrap_framed

TL_FUNCTION tl_wrap_return_without_x87
    CFI_IN_RECORD 19, TL_WRAP_CALL_SAVED_REGISTER
    TL_LANDING_PAD
    b TL_SYMBOL(tl_wrap_return)
TL_END tl_wrap_return_without_x87

TL_FUNCTION tl_wrap_return
    CFI_IN_RECORD 19, TL_WRAP_CALL_SAVED_REGISTER
    TL_LANDING_PAD
    OPEN_FRAME
    TL_SAVE_RESULTS sp, 0
    str xzr, [sp, #TL_FRAME_X87_COUNT]
    // LLVM may return in all eight registers of each kind, though Swift's declared results fill at most four.
    stp x4, x5, [sp, #TL_FRAME_GPR + 32]
    stp x6, x7, [sp, #TL_FRAME_GPR + 48]
    stp q4, q5, [sp, #TL_FRAME_FPR + 64]
    stp q6, q7, [sp, #TL_FRAME_FPR + 96]
    mov x0, x19
    ldr x19, [x0, #TL_WRAP_CALL_SAVED_REGISTER]
    .cfi_restore w19
    mov x1, sp
    ldr x16, [x0, #TL_WRAP_CALL_LEAVE]
    BRANCH blr, x16
    ldp x4, x5, [sp, #TL_FRAME_GPR + 32]
    ldp x6, x7, [sp, #TL_FRAME_GPR + 48]
    ldp q4, q5, [sp, #TL_FRAME_FPR + 64]
    ldp q6, q7, [sp, #TL_FRAME_FPR + 96]
    TL_LOAD_RESULTS sp, 0
    CLOSE_FRAME
    ret
TL_END tl_wrap_return

// x22 is the callee's context.
TL_FUNCTION tl_wrap_resume
    TL_LANDING_PAD
    OPEN_FRAME
    TL_SAVE_ARGUMENTS sp, 0
    add x9, x29, #16
    str x9, [sp, #TL_FRAME_STACK]
    mov x0, sp
    bl TL_SYMBOL(tl_wrap_resumed)
    mov x16, x0
    TL_LOAD_ARGUMENTS sp, 0
    CLOSE_FRAME
    BRANCH br, x16
TL_END tl_wrap_resume

#endif

#ifdef __ELF__
    .section .note.GNU-stack, "", %progbits
#endif
