// The order of the walk. Each thread runs ahead on its own until it meets an event that concerns the others, and then
// waits until none of them can have an earlier one.
#include "trace/read_walk.h"

typedef struct schedule {
    TL_ARRAY(tl_walked_thread) threads;
    tl_walked_thread **waiting; ///< a heap, the earliest due first
    size_t waiting_count;
    uint64_t done_bytes, total_bytes;
} schedule;

static bool is_before(const tl_walked_thread *a, const tl_walked_thread *b) {
    return a->due != b->due ? a->due < b->due : a < b;
}

static void sift_down(schedule *s, size_t place) {
    for (size_t child; (child = 2 * place + 1) < s->waiting_count; place = child) {
        child += child + 1 < s->waiting_count && is_before(s->waiting[child + 1], s->waiting[child]);
        tl_walked_thread *thread = s->waiting[place];
        if (!is_before(s->waiting[child], thread))
            return;
        s->waiting[place] = s->waiting[child];
        s->waiting[child] = thread;
    }
}

/// The earliest time that any thread but the first in the heap is due.
static uint64_t horizon_of(const schedule *s) {
    uint64_t horizon = UINT64_MAX;
    for (size_t i = 1; i <= 2 && i < s->waiting_count; i++)
        horizon = s->waiting[i]->due < horizon ? s->waiting[i]->due : horizon;
    return horizon;
}

static bool find_threads(const talon_trace_reader *reader, schedule *s) {
    for (size_t i = 0; i < reader->chunks.count; i++) {
        const tl_chunk *chunk = &reader->chunks.items[i];
        if (chunk->kind != TL_CHUNK_EVENTS)
            continue;
        if (!s->threads.count || s->threads.items[s->threads.count - 1].number != chunk->stream) {
            const tl_walked_thread thread = {
                .stream = {.next_chunk = chunk}, .number = chunk->stream, .due = chunk->ticks};
            if (!TL_PUSH(&s->threads, thread))
                return false;
        }
        s->threads.items[s->threads.count - 1].stream.end_chunk = chunk + 1;
        s->total_bytes += chunk->used;
    }
    s->waiting = (tl_walked_thread **)calloc(s->threads.count + 1, sizeof *s->waiting);
    for (; s->waiting && s->waiting_count < s->threads.count; s->waiting_count++)
        s->waiting[s->waiting_count] = &s->threads.items[s->waiting_count];
    for (size_t place = s->waiting_count / 2; place-- > 0;)
        sift_down(s, place);
    return s->waiting != NULL;
}

/// Applies events until the chunk ends or the thread must wait, and says whether it must.
static bool run_chunk(tl_walk *walk, tl_walked_thread *thread, uint64_t horizon) {
    tl_stream *stream = &thread->stream;
    while (stream->events.left && !walk->stopped && !walk->out_of_memory) {
        if (!walk->options->event && (stream->events.at[0] & TL_EVENT_TAG_MASK) != TL_EVENT_LONG_TAG)
            tl_run_short_events(walk, thread);
        tl_cursor rest = stream->events;
        tl_event event;
        if (!rest.left)
            break;
        if (!tl_event_decode(&rest, stream->now, &event)) {
            walk->reader->damaged = true;
            stream->events.left = 0;
            stream->next_chunk = stream->end_chunk;
            break;
        }
        if (event.time > horizon && tl_event_is_ordered(walk, thread, &event)) {
            thread->due = event.time;
            return true;
        }
        stream->events = rest;
        stream->now = event.time;
        tl_apply_event(walk, thread, &event);
    }
    return false;
}

/// Runs the earliest thread until it must wait or has no more events, and puts the heap right.
static talon_status run_earliest(tl_walk *walk, schedule *s, talon_error *error) {
    tl_walked_thread *thread = s->waiting[0];
    if (!thread->track.calls.count && !tl_track_init(&thread->track, thread->due))
        return tl_fail_memory(error);
    while (!run_chunk(walk, thread, horizon_of(s)) && !walk->stopped && !walk->out_of_memory) {
        if (walk->options->progress)
            walk->options->progress(walk->options->context, s->done_bytes, s->total_bytes);
        TL_TRY(tl_stream_advance(walk->reader, &thread->stream, error));
        s->done_bytes += thread->stream.events.left;
        if (!thread->stream.events.left) {
            s->waiting[0] = s->waiting[--s->waiting_count];
            break;
        }
    }
    tl_announce_call(walk);
    sift_down(s, 0);
    return TALON_OK;
}

/// Calls that are still open last until the trace's end. If events are missing, what happened after the last is not
/// known, so they end there.
static void end_open_calls(tl_walk *walk, schedule *s, uint64_t *end) {
    const talon_trace_reader *reader = walk->reader;
    const bool whole = !reader->cut_off && !reader->damaged && reader->header.state <= TL_TRACE_FINISHED;
    *end = whole ? reader->header.end_ticks : 0;
    for (size_t i = 0; i < s->threads.count; i++)
        *end = s->threads.items[i].stream.now > *end ? s->threads.items[i].stream.now : *end;
    for (size_t i = 0; i < s->threads.count; i++) {
        tl_walked_thread *thread = &s->threads.items[i];
        tl_track_abandon(walk, thread, &thread->track, whole ? *end : thread->stream.now);
    }
    for (size_t i = 0; i < walk->tasks.capacity; i++)
        if (walk->tasks.entries[i].key)
            tl_track_abandon(walk, NULL, (tl_track *)(uintptr_t)walk->tasks.entries[i].value, *end);
}

static void free_walk(tl_walk *walk, schedule *s) {
    for (size_t i = 0; i < s->threads.count; i++) {
        TL_ARRAY_FREE(&s->threads.items[i].stream.buffer);
        TL_ARRAY_FREE(&s->threads.items[i].track.calls);
        tl_text_free(&s->threads.items[i].result);
    }
    TL_ARRAY_FREE(&s->threads);
    free((void *)s->waiting);
    for (size_t i = 0; i < walk->tasks.capacity; i++)
        if (walk->tasks.entries[i].key)
            tl_task_free((tl_track *)(uintptr_t)walk->tasks.entries[i].value);
    tl_map_free(&walk->tasks);
    tl_text_free(&walk->arguments);
    free(walk->children);
}

talon_status tl_read_calls(talon_trace_reader *reader, const talon_trace_read_options *options, tl_map *live,
                           uint64_t *end, talon_error *error) {
    tl_walk walk = {.reader = reader, .options = options, .live = live};
    schedule s = {0};
    talon_status status = TALON_OK;
    walk.out_of_memory = !find_threads(reader, &s);
    while (s.waiting_count && status == TALON_OK && !walk.stopped && !walk.out_of_memory)
        status = run_earliest(&walk, &s, error);
    if (walk.out_of_memory)
        status = tl_fail_memory(error);
    if (status == TALON_OK)
        end_open_calls(&walk, &s, end);
    free_walk(&walk, &s);
    return status;
}
