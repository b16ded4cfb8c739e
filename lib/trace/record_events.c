// Encoding events and tables. The assembly writes short events too; all that it cannot do ends up here.
//
// Each store to a mapped chunk is ordered so that the file makes sense if the process dies right after it.
#include "trace/recorder.h"

#include "os/threads.h"

enum {
    LEB_MOST_BYTES = 10,
    /// The first byte, the delta, two fields and a string's length.
    LONG_EVENT_MOST_BYTES = 1 + 4 * LEB_MOST_BYTES,
    /// Well within the smallest chunk.
    TEXT_MOST_BYTES = 2048,
    THREAD_NAME_BYTES = 64,
};

static uint8_t *put_number(uint8_t *at, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

void tl_table_add_number(tl_text *table, uint64_t number) {
    uint8_t bytes[LEB_MOST_BYTES];
    tl_text_append(table, (const char *)bytes, (size_t)(put_number(bytes, number) - bytes));
}

void tl_table_add_string(tl_text *table, const char *string) {
    const size_t length = strlen(string);
    tl_table_add_number(table, length);
    tl_text_append(table, string, length);
}

bool tl_table_write(tl_recording *recording, tl_chunk_kind kind, uint32_t first, const tl_text *table) {
    if (table->failed || table->length > INT32_MAX)
        return false;
    if (table->length) {
        const tl_chunk_header chunk = {.kind = kind, .used = (uint32_t)table->length, .first = first};
        tl_writer_append(&recording->writer, chunk, table->bytes);
    }
    return true;
}

/// Copies the chunk to the end of the file, and empties it.
static bool seal(tl_stream *stream) {
    tl_chunk_header *chunk = stream->chunk;
    if (!tl_writer_append(&stream->recording->writer, *chunk, chunk + 1))
        return false;
    chunk->used = 0;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    chunk->entries = 0;
    chunk->first++;
    chunk->ticks = stream->last_ticks;
    return true;
}

/// Where an event of at most `size` bytes goes, or null if the file has stopped.
static uint8_t *reserve(tl_stream *stream, size_t size) {
    if (stream->chunk->used + size > stream->recording->chunk_size && !seal(stream))
        return NULL;
    return (uint8_t *)(stream->chunk + 1) + stream->chunk->used;
}

static void commit(const tl_stream *stream, const uint8_t *end) {
    __atomic_store_n(&stream->chunk->used, (uint32_t)(end - (uint8_t *)(stream->chunk + 1)), __ATOMIC_RELEASE);
}

static uint8_t *begin_long(uint8_t *at, tl_event_kind kind, uint64_t delta) {
    *at = (uint8_t)(kind << TL_EVENT_LONG_KIND_SHIFT | TL_EVENT_LONG_TAG);
    return put_number(at + 1, delta);
}

void tl_events_put(tl_stream *stream, tl_event_kind kind, size_t count, uint64_t first, uint64_t second,
                   const tl_text *text) {
    const size_t length = !text ? 0 : text->length < TEXT_MOST_BYTES ? text->length : TEXT_MOST_BYTES;
    uint8_t *at = reserve(stream, LONG_EVENT_MOST_BYTES + length);
    if (!at)
        return;
    at = begin_long(at, kind, tl_stream_advance(stream));
    if (count > 0)
        at = put_number(at, first);
    if (count > 1)
        at = put_number(at, second);
    if (text)
        at = put_number(at, length);
    if (length)
        memcpy(at, text->bytes, length);
    stream->chunk->entries += kind == TL_EVENT_ASYNC_ENTER;
    commit(stream, at + length);
}

void tl_events_enter(tl_stream *stream, uint32_t function) {
    uint8_t *at = reserve(stream, LONG_EVENT_MOST_BYTES);
    if (!at) {
        tl_record_drop();
        return;
    }
    const uint64_t delta = tl_stream_advance(stream);
    if (delta >> TL_EVENT_ENTER_DELTA_BITS || function >> TL_EVENT_ENTER_FUNCTION_BITS) {
        at = put_number(begin_long(at, TL_EVENT_ENTER, delta), function);
    } else {
        const uint32_t event = function << TL_EVENT_ENTER_FUNCTION_SHIFT |
                               (uint32_t)delta << TL_EVENT_ENTER_DELTA_SHIFT | TL_EVENT_ENTER_TAG;
        memcpy(at, &event, TL_EVENT_ENTER_SIZE);
        at += TL_EVENT_ENTER_SIZE;
    }
    stream->chunk->entries++;
    commit(stream, at);
}

void tl_events_exit(tl_stream *stream) {
    uint8_t *at = reserve(stream, LONG_EVENT_MOST_BYTES);
    if (!at)
        return;
    const uint64_t delta = tl_stream_advance(stream);
    if (delta >> TL_EVENT_EXIT_DELTA_BITS) {
        at = begin_long(at, TL_EVENT_EXIT, delta);
    } else {
        const uint16_t event = (uint16_t)(delta << TL_EVENT_EXIT_DELTA_SHIFT | TL_EVENT_EXIT_TAG);
        memcpy(at, &event, TL_EVENT_EXIT_SIZE);
        at += TL_EVENT_EXIT_SIZE;
    }
    commit(stream, at);
}

bool tl_events_begin(tl_stream *stream) {
    tl_recording *recording = stream->recording;
    if (!stream->chunks->events) {
        const tl_chunk_header empty = {.kind = TL_CHUNK_EVENTS, .size = recording->chunk_size};
        stream->chunks->events = tl_writer_map(&recording->writer, empty);
    }
    // A spare chunk that holds events belongs to a file that has stopped.
    if (!stream->chunks->events || stream->chunks->events->used)
        return false;
    stream->chunk = stream->chunks->events;
    stream->short_limit = recording->chunk_size - TL_EVENT_ENTER_SIZE;
    stream->chunk->stream = __atomic_add_fetch(&recording->stream_count, 1, __ATOMIC_RELAXED);
    stream->chunk->first = 0;
    stream->chunk->ticks = stream->last_ticks = tl_ticks();

    char name[THREAD_NAME_BYTES] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    const tl_text text = {.bytes = name, .length = strlen(name)};
    tl_events_put(stream, TL_EVENT_THREAD, 1, tl_thread_id(), 0, &text);
    return true;
}

void tl_events_end(tl_stream *stream) {
    tl_events_put(stream, TL_EVENT_THREAD_END, 0, 0, 0, NULL);
    seal(stream);
}
