#include "call/task.h"

#include "call/witnesses.h"

/// What lies before a context that Talon allocated. Its size keeps the context aligned.
typedef struct prefix {
    _Alignas(TL_LARGEST_ALIGNMENT) void *record;
} prefix;

static const void *allocate, *deallocate;

talon_status tl_tasks_require(talon_error *error) {
    return tl_library_symbol(&allocate, "swift_task_alloc", error) &&
                   tl_library_symbol(&deallocate, "swift_task_dealloc", error)
               ? TALON_OK
               : TALON_ERROR_NOT_FOUND;
}

static const void *function_in(const void **cache) {
    return tl_pointer_sign(__atomic_load_n(cache, __ATOMIC_RELAXED), TL_SCHEMA_C_FUNCTION, NULL);
}

void tl_task_push(tl_frame *frame, size_t size, void (*resume)(void), void *record) {
    prefix *block = ((void *(*)(size_t))function_in(&allocate))(sizeof(prefix) + size);
    block->record = record;
    tl_async_context_link((tl_async_context *)(block + 1), (const void *)frame->context, (const void *)resume);
    frame->context = (uintptr_t)(block + 1);
}

void *tl_task_pop(tl_frame *frame) {
    const tl_async_context *context = (const tl_async_context *)frame->context;
    prefix *block = (prefix *)context - 1;
    void *record = block->record;
    frame->context = (uintptr_t)tl_pointer_strip(context->parent);
    ((void (*)(void *))function_in(&deallocate))(block);
    return record;
}

tl_step tl_task_return(const tl_frame *frame, size_t stack_size) {
    // The callee pops the arguments, in units of 16 bytes. On x86-64 the first word comes free with the return address.
#ifdef __x86_64__
    const size_t popped = stack_size & ~(size_t)15;
#else
    const size_t popped = (stack_size + 15) & ~(size_t)15;
#endif
    return (tl_step){tl_pointer_strip(((const tl_async_context *)frame->context)->resume), popped};
}
