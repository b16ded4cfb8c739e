// The recorder's common case on arm64: a short event, with room for it. It uses x9-x16 alone, so it saves nothing.
// Anything else goes to the C code.
#ifdef __aarch64__
#include "trace/recorder.h"

TL_WRAP_STUB tl_record_entry, TL_SYMBOL(tl_record_enter)

#ifdef __ELF__

// Leaves the tl_wrap_thread in x9 and the tl_stream in x10.
.macro FIND_THREAD
    mrs x11, tpidr_el0
    adrp x9, :gottprel:tl_wrap_self
    ldr x9, [x9, :gottprel_lo12:tl_wrap_self]
    add x9, x11, x9
    adrp x10, :gottprel:tl_stream_self
    ldr x10, [x10, :gottprel_lo12:tl_stream_self]
    add x10, x11, x10
.endm

// Goes to `otherwise` unless the place in x11 is of the recording that takes events.
.macro CHECK_EPOCH otherwise
    adrp x12, tl_record_epoch
    ldr w12, [x12, :lo12:tl_record_epoch]
    cbz w12, \otherwise
    cmp x12, x11, lsr #32
    b.ne \otherwise
.endm

// Moves the stream's time on, and leaves the delta in x12, the chunk in x13 and its `used` in x14. It changes nothing
// if it goes to `otherwise`.
.macro BEGIN_EVENT delta_bits, otherwise
    ldp x12, x13, [x10, #TL_STREAM_LAST_TICKS]
    ldr w14, [x13, #TL_CHUNK_USED]
    ldr w15, [x10, #TL_STREAM_SHORT_LIMIT]
    cmp w14, w15
    b.hs \otherwise
    mrs x15, cntvct_el0
    sub x12, x15, x12
    tst x12, #-(1 << \delta_bits)
    b.ne \otherwise
    str x15, [x10, #TL_STREAM_LAST_TICKS]
    add x15, x13, #TL_CHUNK_PAYLOAD
.endm

TL_FUNCTION tl_record_short_entry
    TL_LANDING_PAD
    FIND_THREAD
    ldr w11, [x9, #TL_WRAP_THREAD_BUSY]
    cbnz w11, 3f
    mov w11, #TL_WRAP_IN_TALON
    str w11, [x9, #TL_WRAP_THREAD_BUSY]
    ldr x11, [x10, #TL_STREAM_PLACE]
    CHECK_EPOCH 2f
    ldr x16, [x17, #TL_RECORD_LINK_FUNCTION]
    cmp x12, x16, lsr #32
    b.ne 2f
    ldr x12, [x9, #TL_WRAP_THREAD_FREE_SMALL]
    cbz x12, 2f
    adrp x12, tl_record_task_changes
    ldr x12, [x12, :lo12:tl_record_task_changes]
    cbz x12, 1f
    ldr w12, [x10, #TL_STREAM_TASK_DEPTH]
    cmp w11, w12
    b.ls 2f
1:  BEGIN_EVENT TL_EVENT_ENTER_DELTA_BITS, 2f
    lsl w16, w16, #TL_EVENT_ENTER_FUNCTION_SHIFT // drops the flags
    orr w16, w16, w12, lsl #TL_EVENT_ENTER_DELTA_SHIFT
    orr w16, w16, #TL_EVENT_ENTER_TAG
    str w16, [x15, x14]
    ldr w12, [x13, #TL_CHUNK_ENTRIES]
    add w12, w12, #1
    str w12, [x13, #TL_CHUNK_ENTRIES]
    add w14, w14, #TL_EVENT_ENTER_SIZE
    str w14, [x13, #TL_CHUNK_USED]

    ldr x16, [x9, #TL_WRAP_THREAD_FREE_SMALL]
    ldr x12, [x16, #TL_WRAP_CALL_NEXT_FREE]
    str x12, [x9, #TL_WRAP_THREAD_FREE_SMALL]
    add x11, x11, #1
    str x11, [x10, #TL_STREAM_PLACE]
    str x11, [x16, #TL_WRAP_CALL_DATA]
    adr x12, tl_record_short_return
    adrp x13, tl_record_leave
    add x13, x13, :lo12:tl_record_leave
    stp x12, x13, [x16, #TL_WRAP_CALL_ON_RETURN]
    str wzr, [x9, #TL_WRAP_THREAD_BUSY]
    b tl_wrap_invoke

2:  str wzr, [x9, #TL_WRAP_THREAD_BUSY]
3:  b tl_record_entry
TL_END tl_record_short_entry

// The `on_return` of a recorded call, whose record is in x19. The thread was not busy when the call began.
TL_FUNCTION tl_record_short_return
    .cfi_escape 0x10, 19, 2, 0x83, TL_WRAP_CALL_SAVED_REGISTER // DW_CFA_expression: x19 is saved in the record
    TL_LANDING_PAD
    FIND_THREAD
    mov w11, #TL_WRAP_IN_TALON
    str w11, [x9, #TL_WRAP_THREAD_BUSY]
    ldr x11, [x10, #TL_STREAM_PLACE]
    ldr x12, [x19, #TL_WRAP_CALL_DATA]
    cmp x11, x12
    b.ne 1f
    CHECK_EPOCH 1f
    BEGIN_EVENT TL_EVENT_EXIT_DELTA_BITS, 1f
    lsl w12, w12, #TL_EVENT_EXIT_DELTA_SHIFT
    strh w12, [x15, x14]
    add w14, w14, #TL_EVENT_EXIT_SIZE
    str w14, [x13, #TL_CHUNK_USED]
    sub x11, x11, #1
    str x11, [x10, #TL_STREAM_PLACE]

    str xzr, [x19, #TL_WRAP_CALL_LEAVE]
    ldr x12, [x9, #TL_WRAP_THREAD_FREE_SMALL]
    str x12, [x19, #TL_WRAP_CALL_NEXT_FREE]
    str x19, [x9, #TL_WRAP_THREAD_FREE_SMALL]
    .cfi_remember_state
    ldr x19, [x19, #TL_WRAP_CALL_SAVED_REGISTER]
    .cfi_restore w19
    str wzr, [x9, #TL_WRAP_THREAD_BUSY]
    ret
    .cfi_restore_state

1:  str wzr, [x9, #TL_WRAP_THREAD_BUSY]
    b tl_wrap_return
TL_END tl_record_short_return

#endif
#endif

#ifdef __ELF__
    .section .note.GNU-stack, "", %progbits
#endif
