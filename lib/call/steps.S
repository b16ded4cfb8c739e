// See steps.h.
#include "../arch/frame.h"

// An async function pointer: the code, and the size of a context with nothing after its two links.
.macro ASYNC_POINTER name, code
#ifdef __APPLE__
    .const
    .p2align 3
    .globl _\name
    .private_extern _\name
_\name:
    .long _\code - _\name
#else
    .section .rodata
    .p2align 3
    .globl \name
    .hidden \name
\name:
    .long \code - .
#endif
    .long 16
.endm

TL_STEP tl_task_enter, TL_SYMBOL(tl_task_begin)
TL_STEP tl_task_resume, TL_SYMBOL(tl_task_end)
TL_STEP tl_closure_enter, TL_SYMBOL(tl_closure_run)
TL_STEP tl_closure_destroy, TL_SYMBOL(tl_closure_free)
TL_STEP tl_invocation_resume, TL_SYMBOL(tl_invocation_continue)

TL_FUNCTION tl_async_leave
    TL_LANDING_PAD
    TL_ASYNC_RETURN
TL_END tl_async_leave

ASYNC_POINTER tl_task_entry_pointer, tl_task_enter
ASYNC_POINTER tl_closure_entry_pointer, tl_closure_enter

#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
