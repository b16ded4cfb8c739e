// The code of steps.S, which Swift calls, and the C function behind each piece.
#ifndef TL_CALL_STEPS_H
#define TL_CALL_STEPS_H

#include "arch/frame.h"

TALON_BEGIN

/// The async function pointer of a task that makes one dynamic call.
extern const uint32_t tl_task_entry_pointer[2];
tl_step tl_task_begin(tl_frame *entry);

void tl_task_resume(void);
tl_step tl_task_end(tl_frame *exit);

/// The function of a closure made in C, and its async function pointer.
void tl_closure_enter(void);
extern const uint32_t tl_closure_entry_pointer[2];
tl_step tl_closure_run(tl_frame *entry);

/// The destructor of such a closure's context.
void tl_closure_destroy(void);
tl_step tl_closure_free(tl_frame *entry);

/// Where the next hook of an async C replacement returns to.
void tl_invocation_resume(void);
tl_step tl_invocation_continue(tl_frame *exit);

/// Returns to whatever ran the task, as an async function does when it suspends.
void tl_async_leave(void);

TALON_END

#endif
