// Starting an async call in a task of its own.
#include "call/adapter.h"
#include "call/steps.h"
#include "call/task.h"
#include "meta/class.h"
#include "meta/runtime.h"

#include <stdlib.h>

enum {
    TASK_ENQUEUE = 1 << 12,
    TASK_ENTRY_DISCRIMINATOR = 0x720f,
};

typedef struct pending {
    tl_frame frame;
    talon_call *call;
    talon_completion *completion;
    void *context;
    talon_value self, *arguments;
    void *result;
    uint8_t *scratch;
    tl_arena arena;
} pending;

static bool copies_self(const talon_call *call) {
    return call->receiver != TL_CALL_ON_NOTHING && call->receiver != TL_CALL_ON_TYPE && !call->self_stays;
}

/// Gives a value storage of its own, still uninitialised.
static talon_status reserve_copy(pending *p, const talon_type *type, talon_value *value, talon_error *error) {
    TL_TRY(tl_value_require_copyable(type, error));
    *value = (talon_value){type, tl_arena_value(&p->arena, talon_type_get_size(type))};
    return value->data ? TALON_OK : tl_fail_memory(error);
}

/// Everything that can fail, before the first copy is made.
static talon_status reserve(pending *p, const talon_value *arguments, talon_error *error) {
    const talon_call *call = p->call;
    const size_t count = call->info.argument_count;
    p->arguments = tl_arena_array(&p->arena, count + 1, sizeof *p->arguments);
    p->result = tl_arena_value(&p->arena, talon_type_get_size(call->info.result_type));
    p->scratch = tl_arena_value(&p->arena, call->typed.scratch_size);
    p->frame.stack = tl_arena_value(&p->arena, call->plan.stack_size);
    if (p->arguments == NULL || p->result == NULL || p->scratch == NULL || p->frame.stack == NULL)
        return tl_fail_memory(error);
    if (copies_self(call))
        TL_TRY(reserve_copy(p, call->info.self_type, &p->self, error));
    for (size_t i = 0; i < count; i++) {
        p->arguments[i] = arguments[i];
        if (!call->typed.parameters[i].is_inout)
            TL_TRY(reserve_copy(p, call->info.argument_types[i], &p->arguments[i], error));
    }
    return TALON_OK;
}

static void discard(pending *p) {
    tl_arena_free(&p->arena);
    free(p);
}

static talon_status start_checked(const talon_call *call, talon_value self, const talon_value *arguments,
                                  talon_completion *completion, void *context, talon_error *error) {
    static const void *cache;
    const size_t count = call->info.argument_count;
    TL_TRY(tl_tasks_require(error));
    const void *create = tl_library_symbol(&cache, "swift_task_create", error);
    if (create == NULL)
        return TALON_ERROR_NOT_FOUND;
    pending *p = malloc(sizeof *p);
    if (p == NULL)
        return tl_fail_memory(error);
    *p = (pending){.call = (talon_call *)call, .completion = completion, .context = context, .self = self};
    const talon_status status = reserve(p, arguments, error);
    if (status != TALON_OK) {
        discard(p);
        return tl_fail_within(error, status, "cannot start %s", call->info.name);
    }
    if (copies_self(call))
        tl_value_initialize(p->self.type, p->self.data, self.data);
    for (size_t i = 0; i < count; i++)
        if (!call->typed.parameters[i].is_inout)
            tl_value_initialize(p->arguments[i].type, p->arguments[i].data, arguments[i].data);
    __atomic_add_fetch(&p->call->references, 1, __ATOMIC_RELAXED);

    // The task releases its closure's context, so the record travels in a box.
    const tl_runtime *runtime = tl_runtime_get(NULL);
    const tl_box box = runtime->alloc_box(talon_type_get_standard(TALON_TYPE_RAW_POINTER));
    *(pending **)box.value = p;
    typedef tl_box task_create(size_t flags, void *options, const talon_type *result, const void *entry, void *closure);
    const void *entry =
        tl_pointer_sign(tl_task_entry_pointer, (tl_schema){TL_KEY_DA, false, TASK_ENTRY_DISCRIMINATOR}, NULL);
    const tl_box task = ((task_create *)tl_pointer_sign(create, TL_SCHEMA_C_FUNCTION, NULL))(
        TASK_ENQUEUE, NULL, talon_type_get_standard(TALON_TYPE_VOID), entry, box.object);
    runtime->release(task.object);
    return TALON_OK;
}

talon_status talon_call_start(const talon_call *call, talon_value self, const talon_value *arguments, size_t count,
                              talon_completion *completion, void *context, talon_error *error) {
    if (!call->info.is_async)
        return tl_fail(error, TALON_ERROR_MISMATCH, "cannot start %s: it is not async; use talon_call_invoke()",
                       call->info.name);
    if (completion == NULL)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot start %s without a completion", call->info.name);
    TL_TRY(tl_call_check(call, self, arguments, count, error));
    if (call->adapters == NULL)
        return start_checked(call, self, arguments, completion, context, error);
    talon_value *adapted = tl_adapt_arguments(call, arguments);
    if (adapted == NULL)
        return tl_fail_memory(error);
    const talon_status status = start_checked(call, self, adapted, completion, context, error);
    tl_adapted_release(call, adapted);
    return status;
}

tl_step tl_task_begin(tl_frame *entry) {
    pending *p = *(pending **)tl_runtime_get(NULL)->project_box((void *)entry->self);
    const void *pointer =
        tl_pointer_strip(tl_call_load(p->call, p->self, p->arguments, p->result, p->scratch, &p->frame));
    p->frame.context = entry->context;
    tl_task_push(&p->frame, tl_u32_at(pointer, TL_ASYNC_CONTEXT_SIZE), tl_task_resume, p);
    // The record may be gone before the call returns, which writes to the frame.
    *entry = p->frame;
    const tl_address code = tl_implementation_code(&tl_live_memory, (uintptr_t)pointer, true);
    tl_frame_call(entry, tl_pointer_sign((const void *)code, TL_SCHEMA_C_FUNCTION, NULL), p->call->plan.stack_size);
    return (tl_step){tl_pointer_strip((const void *)tl_async_leave), 0};
}

tl_step tl_task_end(tl_frame *exit) {
    pending *p = tl_task_pop(exit);
    talon_call *call = p->call;
    const bool threw = tl_frame_error(&call->plan, exit) != 0;
    talon_thrown *thrown = threw ? tl_frame_take_thrown(&call->typed, &p->frame, exit) : NULL;
    const talon_value result = threw ? TALON_NO_VALUE : (talon_value){call->info.result_type, p->result};
    if (!threw)
        tl_collect(&call->typed.result, &p->frame, exit, p->result);
    // The copies go first, so that the completion finds its own references to be the last.
    if (copies_self(call))
        talon_value_destroy(p->self);
    for (size_t i = 0; i < call->info.argument_count; i++)
        if (!call->typed.parameters[i].is_inout)
            talon_value_destroy(p->arguments[i]);
    p->completion(result, thrown, p->context);
    talon_value_destroy(result);
    talon_thrown_release(thrown);
    discard(p);
    talon_call_release(call);
    exit->self = 0;
    return tl_task_return(exit, 0);
}
