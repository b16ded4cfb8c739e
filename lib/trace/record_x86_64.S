// The recorder's common case on x86-64: a short event, with room for it. It touches no vector register and calls
// nothing, so only the general registers that it uses are saved, in the red zone. Anything else goes to the C code.
#ifdef __x86_64__
#include "trace/recorder.h"

TL_WRAP_STUB tl_record_entry, TL_SYMBOL(tl_record_enter)

#ifdef __ELF__

.macro SAVE_SCRATCH
    movq %rax, -8(%rsp)
    movq %rdx, -16(%rsp)
    movq %rcx, -24(%rsp)
    movq %rsi, -32(%rsp)
.endm

.macro LOAD_SCRATCH
    movq -8(%rsp), %rax
    movq -16(%rsp), %rdx
    movq -24(%rsp), %rcx
    movq -32(%rsp), %rsi
.endm

// With the stream at %fs:(rcx): moves its time on, and leaves the delta in rax, the chunk in rsi and its `used` in rdx.
// It changes nothing if it goes to `otherwise`.
.macro BEGIN_EVENT delta_bits, otherwise
    movq %fs:TL_STREAM_CHUNK(%rcx), %rsi
    movl TL_CHUNK_USED(%rsi), %edx
    cmpl %fs:TL_STREAM_SHORT_LIMIT(%rcx), %edx
    jae \otherwise
    rdtsc
    shlq $32, %rdx
    orq %rax, %rdx
    movq %rdx, %rax
    subq %fs:TL_STREAM_LAST_TICKS(%rcx), %rax
    cmpq $1 << \delta_bits, %rax
    jae \otherwise
    movq %rdx, %fs:TL_STREAM_LAST_TICKS(%rcx)
    movl TL_CHUNK_USED(%rsi), %edx
.endm

TL_FUNCTION tl_record_short_entry
    TL_LANDING_PAD
    movq tl_wrap_self@gottpoff(%rip), %r10
    cmpl $0, %fs:TL_WRAP_THREAD_BUSY(%r10)
    jne tl_record_entry
    movl $(TL_WRAP_IN_TALON), %fs:TL_WRAP_THREAD_BUSY(%r10)
    SAVE_SCRATCH
    movq tl_stream_self@gottpoff(%rip), %rcx
    movl TL_RECORD_LINK_EPOCH(%r11), %eax
    testl %eax, %eax
    jz .Llong_entry
    cmpl tl_record_epoch(%rip), %eax
    jne .Llong_entry
    cmpl %fs:TL_STREAM_EPOCH(%rcx), %eax
    jne .Llong_entry
    cmpq $0, %fs:TL_WRAP_THREAD_FREE_SMALL(%r10)
    je .Llong_entry
    cmpq $0, tl_record_task_changes(%rip)
    jne .Lthere_are_tasks
.Lcaller_is_known:
    BEGIN_EVENT TL_EVENT_ENTER_DELTA_BITS, .Llong_entry
    leal TL_EVENT_ENTER_TAG(, %rax, 1 << TL_EVENT_ENTER_DELTA_SHIFT), %eax
    addq %rsi, %rdx
    addl $1, TL_CHUNK_ENTRIES(%rsi)
    movq %rdi, -40(%rsp)
    movl TL_RECORD_LINK_FUNCTION(%r11), %edi
    shll $(TL_EVENT_ENTER_FUNCTION_SHIFT), %edi // drops the flags
    orl %edi, %eax
    movq -40(%rsp), %rdi
    movl %eax, TL_CHUNK_PAYLOAD(%rdx)
    addl $(TL_EVENT_ENTER_SIZE), TL_CHUNK_USED(%rsi)

    movq %fs:TL_WRAP_THREAD_FREE_SMALL(%r10), %rsi
    movq TL_WRAP_CALL_NEXT_FREE(%rsi), %rax
    movq %rax, %fs:TL_WRAP_THREAD_FREE_SMALL(%r10)
    movq %fs:TL_STREAM_PLACE(%rcx), %rax
    addq $1, %rax
    movq %rax, %fs:TL_STREAM_PLACE(%rcx)
    movq %rax, TL_WRAP_CALL_DATA(%rsi)
    leaq tl_record_short_return(%rip), %rax
    movq %rax, TL_WRAP_CALL_ON_RETURN(%rsi)
    leaq tl_record_leave(%rip), %rax
    movq %rax, TL_WRAP_CALL_LEAVE(%rsi)
    movl $0, %fs:TL_WRAP_THREAD_BUSY(%r10)
    movq %rsi, %r10
    LOAD_SCRATCH
    jmp tl_wrap_invoke

.Lthere_are_tasks:
    movl %fs:TL_STREAM_DEPTH(%rcx), %eax
    cmpl %fs:TL_STREAM_TASK_DEPTH(%rcx), %eax
    ja .Lcaller_is_known
.Llong_entry:
    LOAD_SCRATCH
    movl $0, %fs:TL_WRAP_THREAD_BUSY(%r10)
    jmp tl_record_entry
TL_END tl_record_short_entry

// The `on_return` of a recorded call, whose record is in rbx. The thread was not busy when the call began.
TL_FUNCTION tl_record_short_return
    .cfi_escape 0x10, 3, 2, 0x73, TL_WRAP_CALL_SAVED_REGISTER // DW_CFA_expression: rbx is saved in the record
    TL_LANDING_PAD
    movq tl_wrap_self@gottpoff(%rip), %r10
    movl $(TL_WRAP_IN_TALON), %fs:TL_WRAP_THREAD_BUSY(%r10)
    SAVE_SCRATCH
    movq tl_stream_self@gottpoff(%rip), %rcx
    movq TL_WRAP_CALL_DATA(%rbx), %r11
    cmpq %fs:TL_STREAM_PLACE(%rcx), %r11
    jne .Llong_return
    movl tl_record_epoch(%rip), %eax
    cmpl %fs:TL_STREAM_EPOCH(%rcx), %eax
    jne .Llong_return
    BEGIN_EVENT TL_EVENT_EXIT_DELTA_BITS, .Llong_return
    shll $(TL_EVENT_EXIT_DELTA_SHIFT), %eax
    movw %ax, TL_CHUNK_PAYLOAD(%rsi, %rdx)
    addl $(TL_EVENT_EXIT_SIZE), %edx
    movl %edx, TL_CHUNK_USED(%rsi)
    subq $1, %r11
    movq %r11, %fs:TL_STREAM_PLACE(%rcx)

    movq $0, TL_WRAP_CALL_LEAVE(%rbx)
    movq %fs:TL_WRAP_THREAD_FREE_SMALL(%r10), %rax
    movq %rax, TL_WRAP_CALL_NEXT_FREE(%rbx)
    movq %rbx, %fs:TL_WRAP_THREAD_FREE_SMALL(%r10)
    .cfi_remember_state
    movq TL_WRAP_CALL_SAVED_REGISTER(%rbx), %rbx
    .cfi_restore %rbx
    movl $0, %fs:TL_WRAP_THREAD_BUSY(%r10)
    LOAD_SCRATCH
    retq
    .cfi_restore_state

.Llong_return:
    LOAD_SCRATCH
    movl $0, %fs:TL_WRAP_THREAD_BUSY(%r10)
    jmp tl_wrap_return
TL_END tl_record_short_return

#endif
#endif

#ifdef __ELF__
    .section .note.GNU-stack, "", %progbits
#endif
