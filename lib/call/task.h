// The contexts of async calls, and C functions that stand in for async Swift code.
#ifndef TL_CALL_TASK_H
#define TL_CALL_TASK_H

#include "arch/frame.h"
#include "arch/signing.h"
#include "meta/abi.h"

TALON_BEGIN

/// How every async context starts. A function ends by jumping to `resume` with this context still in its register.
typedef struct tl_async_context {
    const void *TALON_NULLABLE parent;
    const void *TALON_NULLABLE resume;
} tl_async_context;

enum {
    TL_CONTEXT_PARENT_DISCRIMINATOR = 0xbda2,
    TL_CONTEXT_RESUME_DISCRIMINATOR = 0xd707,
};

static inline void tl_async_context_link(tl_async_context *context, const void *parent, const void *resume) {
    context->parent =
        tl_pointer_sign(parent, (tl_schema){TL_KEY_DA, true, TL_CONTEXT_PARENT_DISCRIMINATOR}, &context->parent);
    context->resume =
        tl_pointer_sign(resume, (tl_schema){TL_KEY_IA, true, TL_CONTEXT_RESUME_DISCRIMINATOR}, &context->resume);
}

/// Finds the concurrency runtime, which the two functions below need.
talon_status tl_tasks_require(talon_error *TALON_NULLABLE error);

/// Makes `frame->context` a new context of `size` bytes on the running task, under the one that it held. The function
/// that gets it will end in `resume`, which takes `record` back from tl_task_pop().
void tl_task_push(tl_frame *frame, size_t size, void (*resume)(void), void *record);

/// Frees the context in `frame`, puts its parent there, and returns the record.
void *tl_task_pop(tl_frame *frame);

/// Ends the async function whose context is in `frame`, which was entered with `stack_size` bytes of arguments.
tl_step tl_task_return(const tl_frame *frame, size_t stack_size);

TALON_END

#endif
