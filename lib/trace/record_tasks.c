// The stack of open async calls of each task. Only the thread that is running a task touches its stack.
#include "trace/recorder.h"

#include "hook/ledger.h"
#include "meta/runtime.h"

typedef const void *task_getter(void);

uint64_t tl_record_task_changes;
static task_getter *get_running_task;

bool tl_tasks_prepare(void) {
    if (!__atomic_load_n(&get_running_task, __ATOMIC_ACQUIRE))
        __atomic_store_n(&get_running_task, (task_getter *)tl_runtime_symbol("swift_task_getCurrent"),
                         __ATOMIC_RELEASE);
    return __atomic_load_n(&get_running_task, __ATOMIC_ACQUIRE) != NULL;
}

static const void *running_task(void) {
    task_getter *getter = __atomic_load_n(&get_running_task, __ATOMIC_ACQUIRE);
    return getter ? getter() : NULL;
}

static uint64_t count_change(void) {
    return __atomic_add_fetch(&tl_record_task_changes, 1, __ATOMIC_RELAXED);
}

tl_task_call *tl_tasks_push(tl_stream *stream, tl_traced function) {
    tl_task_call *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    *call = (tl_task_call){.task = running_task(), .function = function};
    if (call->task) {
        call->outer = tl_ledger_get(call->task);
        if (!tl_ledger_set(call->task, call)) {
            free(call);
            return NULL;
        }
    }
    const tl_task_call *caller = tl_task_caller(call);
    call->task_number = caller ? caller->task_number : count_change();
    stream->task_depth = stream->place.depth;
    return call;
}

void tl_tasks_pop(tl_stream *stream, tl_task_call *call) {
    if (call->task)
        tl_ledger_set(call->task, call->outer);
    if (!tl_task_caller(call))
        count_change();
    if (stream)
        stream->task_depth = stream->place.depth;
    free(call);
}

static tl_task_call *innermost_of(const tl_stream *stream, const void *task) {
    tl_task_call *call = task ? tl_ledger_get(task) : NULL;
    return call && call->function.epoch == stream->place.epoch ? call : NULL;
}

tl_task_call *tl_tasks_innermost(const tl_stream *stream) {
    return innermost_of(stream, running_task());
}

void tl_tasks_announce(tl_stream *stream) {
    if (!tl_tasks_may_be_caller(stream))
        return;
    const uint32_t depth = stream->task_depth = stream->place.depth;
    const void *task = running_task();
    const uint64_t changes = __atomic_load_n(&tl_record_task_changes, __ATOMIC_RELAXED);
    uint64_t number = stream->said_task;
    if (task != stream->seen_task || changes != stream->seen_changes) {
        const tl_task_call *call = innermost_of(stream, task);
        number = call ? call->task_number : 0;
        stream->seen_task = task;
        stream->seen_changes = changes;
    }
    if (number == stream->said_task && (!number || depth == stream->said_depth))
        return;
    stream->said_task = number;
    stream->said_depth = depth;
    tl_events_put(stream, TL_EVENT_TASK, 1, number, 0, NULL);
}
