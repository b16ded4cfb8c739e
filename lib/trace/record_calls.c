// What happens when traced code is entered and left. record_*.S does the common case without coming here.
#include "trace/recorder.h"

enum {
    /// A loop of tail calls never returns, and would use up records. Past this many in a row, each call takes over
    /// the record of the one before, and they appear side by side in the trace.
    MOST_NESTED_TAIL_CALLS = 16,
};

/// The data of a tl_wrap_call.
typedef struct open_call {
    tl_place place; ///< Of the stream, inside the call.
    union {
        tl_totals_frame totals;
        tl_value_call *values; ///< If the record's `leave` is leave_with_values().
    };
} __attribute__((may_alias)) open_call;

_Static_assert(sizeof(open_call) == sizeof((tl_wrap_call){0}.data), "it fills the record's data");

// Code in record_*.S, and what that calls.
void tl_record_entry(void);
void tl_record_short_entry(void);
void tl_record_short_return(void);
tl_wrap_enter tl_record_enter;
tl_wrap_leave tl_record_leave;

const void *tl_record_link_code(const tl_recording *recording, tl_traced function) {
#ifdef __ELF__
    if (!(recording->flags & (TL_TRACE_TOTALS | TL_TRACE_VALUES)) && !(function.flags & TL_FUNCTION_ASYNC) &&
        !(function.number >> TL_EVENT_ENTER_FUNCTION_BITS))
        return (const void *)tl_record_short_entry;
#else
    (void)recording, (void)function;
#endif
    return (const void *)tl_record_entry;
}

static bool keeps_totals(const tl_stream *stream) {
    return stream->recording->flags & TL_TRACE_TOTALS;
}

static const char *symbol_for_values(const tl_stream *stream, const tl_link *link) {
    return stream->recording->flags & TL_TRACE_VALUES ? link->data[TL_RECORD_SYMBOL_WORD] : NULL;
}

static void close_call(const tl_wrap_call *call) {
    const open_call *open = (const open_call *)call->data;
    tl_stream *stream = tl_stream_get(open->place.epoch, false);
    if (stream && stream->place.depth < open->place.depth)
        stream = NULL;
    // Calls above this one were left by longjmp(), or are on another stack.
    for (; stream && stream->place.depth > open->place.depth; stream->place.depth--) {
        if (keeps_totals(stream))
            tl_totals_exit(stream, (tl_totals_frame){.is_outermost = true, .caller = stream->running.number});
        else
            tl_events_exit(stream);
    }
    if (!stream)
        return;
    if (keeps_totals(stream))
        tl_totals_exit(stream, open->totals);
    else
        tl_events_exit(stream);
    stream->place.depth--;
}

void tl_record_leave(tl_wrap_call *call, tl_frame *exit) {
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_TALON);
    (void)exit;
    close_call(call);
    tl_wrap_end(held.thread, call, TL_WRAP_SMALL);
    tl_wrap_unhold(held);
}

static void leave_with_values(tl_wrap_call *call, tl_frame *exit) {
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_TALON);
    const open_call *open = (const open_call *)call->data;
    tl_values_exit(tl_stream_get(open->place.epoch, false), open->values, exit);
    tl_record_leave(call, exit);
    tl_wrap_unhold(held);
}

static bool is_recorded(const tl_wrap_call *call) {
    return call->leave == tl_record_leave || call->leave == leave_with_values;
}

/// The record to take over, if this entry is one tail call too many.
static tl_wrap_call *end_of_long_tail(const tl_frame *entry) {
    tl_wrap_call *last = tl_wrap_tail_caller(entry);
    const tl_wrap_call *call = last && is_recorded(last) ? last : NULL;
    for (size_t i = 0; call && i < MOST_NESTED_TAIL_CALLS; i++)
        call = tl_wrap_tail_caller_of(call);
    return call ? last : NULL;
}

static tl_wrap_call *enter_sync(tl_stream *stream, tl_traced function, const tl_frame *entry, const tl_link *link) {
    tl_wrap_thread *thread = &tl_wrap_self;
    tl_wrap_call *taken_over = thread->free[TL_WRAP_SMALL] ? NULL : end_of_long_tail(entry);
    tl_wrap_call *call = taken_over ? taken_over : tl_wrap_begin(thread, TL_WRAP_SMALL, tl_record_leave);
    if (!call) {
        tl_record_drop();
        return NULL;
    }
    open_call *open = (open_call *)call->data;
    if (taken_over) {
        if (call->leave == leave_with_values)
            tl_values_exit(NULL, open->values, NULL);
        close_call(call);
        call->leave = tl_record_leave;
        call->on_return = tl_wrap_return;
    }
    if (keeps_totals(stream)) {
        open->totals = tl_totals_enter(stream, function);
    } else {
        tl_tasks_announce(stream);
        tl_events_enter(stream, function.number);
        const char *symbol = symbol_for_values(stream, link);
        if (symbol && (open->values = tl_values_enter(stream, symbol, entry)))
            call->leave = leave_with_values;
#ifdef __ELF__
        else
            call->on_return = tl_record_short_return;
#endif
    }
    stream->place.depth++;
    open->place = stream->place;
    return taken_over ? NULL : call;
}

static void leave_async(tl_wrap_async *async, tl_frame *exit) {
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_TALON);
    tl_task_call *call = (tl_task_call *)async;
    tl_stream *stream = tl_stream_get(call->function.epoch, false);
    if (call->values)
        tl_values_exit(stream, call->values, exit);
    if (stream && keeps_totals(stream))
        tl_totals_async_exit(stream, call);
    else if (stream)
        tl_events_put(stream, TL_EVENT_ASYNC_EXIT, 1, call->task_number, 0, NULL);
    tl_tasks_pop(stream, call);
    tl_wrap_unhold(held);
}

static void enter_async(tl_stream *stream, tl_traced function, const tl_frame *entry, const tl_link *link) {
    tl_task_call *call = tl_tasks_push(stream, function);
    if (!call) {
        tl_record_drop();
        return;
    }
    if (keeps_totals(stream)) {
        tl_totals_async_enter(stream, call);
    } else {
        tl_events_put(stream, TL_EVENT_ASYNC_ENTER, 2, call->task_number, function.number, NULL);
        const char *symbol = symbol_for_values(stream, link);
        call->values = symbol ? tl_values_enter(stream, symbol, entry) : NULL;
    }
    tl_wrap_await(entry, &call->async, leave_async);
}

tl_wrap_call *tl_record_enter(tl_frame *entry, const tl_link *link) {
    if (tl_wrap_self.busy) {
        if (tl_wrap_self.busy == TL_WRAP_IN_TALON)
            tl_record_drop();
        return NULL;
    }
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_TALON);
    const void *word = __atomic_load_n(&link->data[0], __ATOMIC_RELAXED);
    tl_traced function;
    memcpy(&function, (const void *)&word, sizeof function);
    tl_stream *stream = tl_stream_get(function.epoch, true);
    tl_wrap_call *call = NULL;
    if (stream && (function.flags & TL_FUNCTION_ASYNC))
        enter_async(stream, function, entry, link);
    else if (stream)
        call = enter_sync(stream, function, entry, link);
    tl_wrap_unhold(held);
    return call;
}
