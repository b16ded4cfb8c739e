// One thread's events.
#include "trace/read.h"

talon_status tl_stream_advance(talon_trace_reader *reader, tl_stream *stream, talon_error *error) {
    stream->events = (tl_cursor){0};
    while (stream->next_chunk < stream->end_chunk && stream->next_chunk->first < stream->place)
        stream->next_chunk++;
    const tl_chunk *chunk = stream->next_chunk < stream->end_chunk ? stream->next_chunk : NULL;
    if (chunk && chunk->first == stream->place) {
        TL_TRY(tl_chunk_load(reader, chunk, &stream->buffer, &stream->events, error));
        stream->next_chunk++;
        stream->place++;
    }
    if (stream->events.left) {
        stream->now = chunk->ticks > stream->now ? chunk->ticks : stream->now;
        return TALON_OK;
    }
    // A running program can get ahead of the index that was made of its file.
    reader->damaged |= chunk && reader->header.end_ticks;
    stream->next_chunk = stream->end_chunk;
    TL_ARRAY_FREE(&stream->buffer);
    return TALON_OK;
}

bool tl_event_decode(tl_cursor *events, uint64_t now, tl_event *event) {
    static const struct {
        uint8_t fields;
        bool string;
    } shapes[] = {
        [TL_EVENT_ENTER] = {1, false},      [TL_EVENT_EXIT] = {0, false},        [TL_EVENT_THREAD] = {1, true},
        [TL_EVENT_THREAD_END] = {0, false}, [TL_EVENT_ASYNC_ENTER] = {2, false}, [TL_EVENT_ASYNC_EXIT] = {1, false},
        [TL_EVENT_TASK] = {1, false},       [TL_EVENT_ARGUMENTS] = {0, true},    [TL_EVENT_RESULT] = {0, true},
        [TL_EVENT_THROWN] = {0, true},      [TL_EVENT_ALLOCATE] = {2, false},    [TL_EVENT_FREE] = {1, false},
    };
    const unsigned first = events->at[0];
    if ((first & TL_EVENT_EXIT_MASK) == TL_EVENT_EXIT_TAG) {
        *event = (tl_event){.kind = TL_EVENT_EXIT, .time = now + tl_exit_delta(tl_cursor_u16(events))};
    } else if ((first & TL_EVENT_TAG_MASK) == TL_EVENT_ENTER_TAG) {
        const uint32_t word = tl_cursor_u32(events);
        *event =
            (tl_event){.kind = TL_EVENT_ENTER, .time = now + tl_enter_delta(word), .fields = {tl_enter_piece(word)}};
    } else {
        const unsigned kind = tl_cursor_u8(events) >> TL_EVENT_LONG_KIND_SHIFT;
        if (kind >= TL_COUNT(shapes))
            return false;
        *event = (tl_event){.kind = (tl_event_kind)kind, .time = now + tl_cursor_uleb(events)};
        for (size_t i = 0; i < shapes[kind].fields; i++)
            event->fields[i] = tl_cursor_uleb(events);
        if (shapes[kind].string)
            event->string = tl_take_string(events);
    }
    return !events->failed && event->time >= now;
}
