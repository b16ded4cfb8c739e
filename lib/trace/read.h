// The parts of the trace reader: the file's index (read_file.c), a thread's events (read_stream.c), the walk through
// them all (read_walk.h) and the sums that follow (read_profile.c).
#ifndef TL_TRACE_READ_H
#define TL_TRACE_READ_H

#include <talon/trace_reader.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/text.h"
#include "trace/format.h"

TALON_BEGIN

typedef struct tl_chunk {
    uint64_t offset; ///< of the header
    uint64_t ticks;
    uint32_t kind, stream, first;
    uint32_t used; ///< no more than the file holds
} tl_chunk;

/// What the file calls a function: one of the pieces of code that share a name.
typedef struct tl_piece {
    uint32_t function; ///< its index in the profile
    uint32_t flags;
} tl_piece;

struct talon_trace_reader {
    int file;
    const char *path;
    tl_trace_header header;
    bool cut_off, damaged;
    tl_arena arena;
    TL_ARRAY(tl_chunk) chunks; ///< by kind, stream and place
    /// The last of each of these stands for all numbers whose names are lost.
    TL_ARRAY(tl_piece) pieces;
    TL_ARRAY(uint32_t) class_numbers;
    TL_ARRAY(talon_trace_function) functions;
    TL_ARRAY(talon_trace_class) classes;
    TL_ARRAY(talon_trace_untraced) untraced;
    /// Until the sums are made, times are in ticks and `first_child` serves the walk.
    TL_ARRAY(talon_trace_stack) stacks;
    TL_ARRAY(talon_trace_site) sites;
    talon_trace_profile profile;
};

typedef TL_ARRAY(uint8_t) tl_bytes;

/// Reads a chunk into `buffer` and gives its payload, which is shorter if the file has changed since it was opened.
talon_status tl_chunk_load(talon_trace_reader *reader, const tl_chunk *chunk, tl_bytes *buffer, tl_cursor *payload,
                           talon_error *TALON_NULLABLE error);

/// Takes a string of the format, and gives a cursor over its bytes.
tl_cursor tl_take_string(tl_cursor *cursor);

/// Replaces `text` with the printable form of `string`.
void tl_set_printable(tl_text *text, tl_cursor string);

static inline const tl_piece *tl_piece_numbered(const talon_trace_reader *reader, uint64_t number) {
    return &reader->pieces.items[number < reader->pieces.count ? number : reader->pieces.count - 1];
}

static inline uint32_t tl_class_numbered(const talon_trace_reader *reader, uint64_t number) {
    return reader->class_numbers.items[number < reader->class_numbers.count ? number : reader->class_numbers.count - 1];
}

uint64_t tl_ticks_to_ns(const talon_trace_reader *reader, uint64_t ticks);

/// A thread's events, a chunk at a time.
typedef struct tl_stream {
    const tl_chunk *next_chunk, *end_chunk;
    uint32_t place; ///< that the next chunk must have
    tl_bytes buffer;
    tl_cursor events;
    uint64_t now;
} tl_stream;

typedef struct tl_event {
    tl_event_kind kind;
    uint64_t time;
    uint64_t fields[2];
    tl_cursor string;
} tl_event;

static inline uint32_t tl_exit_delta(uint16_t event) {
    return event >> TL_EVENT_EXIT_DELTA_SHIFT;
}

static inline uint32_t tl_enter_delta(uint32_t event) {
    return event >> TL_EVENT_ENTER_DELTA_SHIFT & ((1U << TL_EVENT_ENTER_DELTA_BITS) - 1);
}

static inline uint32_t tl_enter_piece(uint32_t event) {
    return event >> TL_EVENT_ENTER_FUNCTION_SHIFT;
}

/// Loads the next chunk, if there is one. If not, `events` is left empty and the buffer is freed.
talon_status tl_stream_advance(talon_trace_reader *reader, tl_stream *stream, talon_error *TALON_NULLABLE error);

/// Decodes the event at `events`, which follows one at `now`. False if it is incomplete or of no known kind.
bool tl_event_decode(tl_cursor *events, uint64_t now, tl_event *event);

/// Fills in the reader's stacks with calls and self time, and its classes. `live` gets each object that is left: its
/// address as the key, and its class in the high half of the value with its stack in the low. `end` gets the last time.
talon_status tl_read_calls(talon_trace_reader *reader, const talon_trace_read_options *options, tl_map *live,
                           uint64_t *end, talon_error *TALON_NULLABLE error);

TALON_END

#endif
