// Counts and times by function, kept in mapped chunks. Each thread has rows of its own, so none waits for another.
#include "trace/recorder.h"

enum {
    PAGE_BYTES = 16 * 1024,
    FUNCTION_TABLE = 0,
    CLASS_TABLE = 1,
    FUNCTIONS_A_PAGE = PAGE_BYTES / sizeof(tl_function_totals),
    CLASSES_A_PAGE = PAGE_BYTES / sizeof(tl_class_totals),
};

static tl_chunk_header *add_page(tl_stream *stream, size_t table, uint32_t index) {
    __typeof__(stream->chunks->totals[0]) *pages = &stream->chunks->totals[table];
    while (pages->count <= index) {
        if (!TL_PUSH(pages, NULL))
            return NULL;
    }
    const tl_chunk_header page = {
        .kind = table == FUNCTION_TABLE ? TL_CHUNK_FUNCTION_TOTALS : TL_CHUNK_CLASS_TOTALS,
        .size = PAGE_BYTES,
        .used = PAGE_BYTES,
        .first = index * (table == FUNCTION_TABLE ? FUNCTIONS_A_PAGE : CLASSES_A_PAGE),
    };
    return pages->items[index] = tl_writer_map(&stream->recording->writer, page);
}

static inline tl_chunk_header *page_of(tl_stream *stream, size_t table, uint32_t index) {
    const __typeof__(stream->chunks->totals[0]) *pages = &stream->chunks->totals[table];
    return index < pages->count && pages->items[index] ? pages->items[index] : add_page(stream, table, index);
}

/// The row of a function, which the caller is about to change.
static inline tl_function_totals *row_of(tl_stream *stream, uint32_t function) {
    tl_chunk_header *page = page_of(stream, FUNCTION_TABLE, function / FUNCTIONS_A_PAGE);
    if (!page)
        return NULL;
    page->ticks = stream->last_ticks;
    return (tl_function_totals *)(page + 1) + function % FUNCTIONS_A_PAGE;
}

tl_class_totals *tl_totals_of_class(tl_stream *stream, uint32_t number) {
    tl_chunk_header *page = page_of(stream, CLASS_TABLE, number / CLASSES_A_PAGE);
    return page ? (tl_class_totals *)(page + 1) + number % CLASSES_A_PAGE : NULL;
}

/// Moves the stream's time on, and gives the row of the running call, if there is one.
static inline tl_function_totals *settle(tl_stream *stream) {
    const uint64_t delta = tl_stream_advance(stream);
    tl_function_totals *row = stream->place.depth ? row_of(stream, stream->running.number) : NULL;
    if (row)
        row->self_ticks += delta;
    return row;
}

void tl_totals_settle(tl_stream *stream) {
    settle(stream);
}

static bool is_call(tl_traced function, const tl_traced *caller) {
    return tl_function_is_call(function.flags, caller && caller->number == function.number, caller ? caller->flags : 0);
}

/// Whether an open call of the task has the same name, and so takes in this one's time.
static bool is_within(const tl_task_call *call, tl_traced function) {
    while (call && call->function.number != function.number)
        call = tl_task_caller(call);
    return call != NULL;
}

tl_totals_frame tl_totals_enter(tl_stream *stream, tl_traced function) {
    settle(stream);
    tl_totals_frame frame = {.caller = stream->running.number, .caller_flags = stream->running.flags};
    const tl_task_call *task_call = NULL;
    if (tl_tasks_may_be_caller(stream)) {
        stream->task_depth = stream->place.depth;
        stream->task_ticks = stream->last_ticks;
        task_call = tl_tasks_innermost(stream);
    }
    tl_function_totals *row = row_of(stream, function.number);
    if (row) {
        row->calls += is_call(function, task_call             ? &task_call->function
                                        : stream->place.depth ? &stream->running
                                                              : NULL);
        frame.is_outermost = !row->open_since && !is_within(task_call, function);
        if (frame.is_outermost)
            row->open_since = stream->last_ticks;
    } else {
        tl_record_drop();
    }
    stream->running = function;
    return frame;
}

void tl_totals_exit(tl_stream *stream, tl_totals_frame frame) {
    tl_function_totals *row = settle(stream);
    if (row && frame.is_outermost && row->open_since) {
        row->total_ticks += stream->last_ticks - row->open_since;
        row->open_since = 0;
    }
    stream->running.number = frame.caller;
    stream->running.flags = frame.caller_flags;
    if (stream->task_ticks && stream->place.depth == stream->task_depth + 1) {
        tl_task_call *task_call = tl_tasks_innermost(stream);
        if (task_call)
            task_call->inner_ticks += stream->last_ticks - stream->task_ticks;
        stream->task_ticks = 0;
    }
}

void tl_totals_async_enter(tl_stream *stream, tl_task_call *call) {
    settle(stream);
    call->start_ticks = stream->last_ticks;
    const tl_task_call *caller = tl_task_caller(call);
    tl_function_totals *row = row_of(stream, call->function.number);
    if (row)
        row->calls += is_call(call->function, caller ? &caller->function : NULL);
    else
        tl_record_drop();
}

void tl_totals_async_exit(tl_stream *stream, const tl_task_call *call) {
    settle(stream);
    const uint64_t duration = stream->last_ticks > call->start_ticks ? stream->last_ticks - call->start_ticks : 0;
    tl_task_call *caller = tl_task_caller(call);
    if (caller)
        caller->inner_ticks += duration;
    tl_function_totals *row = row_of(stream, call->function.number);
    if (!row)
        return;
    row->self_ticks += duration > call->inner_ticks ? duration - call->inner_ticks : 0;
    if (!is_within(caller, call->function))
        row->total_ticks += duration;
}

void tl_totals_free(tl_stream_chunks *chunks) {
    for (size_t table = 0; table < TL_COUNT(chunks->totals); table++) {
        for (size_t i = 0; i < chunks->totals[table].count; i++) {
            if (chunks->totals[table].items[i])
                tl_writer_unmap(chunks->totals[table].items[i], PAGE_BYTES);
        }
        TL_ARRAY_FREE(&chunks->totals[table]);
    }
}
