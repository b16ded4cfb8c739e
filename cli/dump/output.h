// Standard output for commands that write many short pieces. stdio would lock and dispatch for each of them.
#ifndef CLI_DUMP_OUTPUT_H
#define CLI_DUMP_OUTPUT_H

#include "cli.h"

#include <string.h>

TALON_BEGIN

enum {
    OUTPUT_BUFFER_SIZE = 1 << 16,
    OUTPUT_ITEM_SPACING = 128, ///< Recurring items closer than this may share a memo.
    OUTPUT_MEMO_COUNT = 2048,
    OUTPUT_MEMO_SIZE = 168
};

typedef struct output output;
typedef void (*output_writer)(output *out, const void *item);

/// What a writer gave for an item.
typedef struct output_memo {
    const void *TALON_NULLABLE item;
    output_writer TALON_NULLABLE write;
    size_t length;
    char bytes[OUTPUT_MEMO_SIZE];
} output_memo;

/// All zeros is an empty one.
struct output {
    size_t length;
    uint64_t flushed; ///< Bytes written before those in `buffer`.
    char buffer[OUTPUT_BUFFER_SIZE];
    output_memo memos[OUTPUT_MEMO_COUNT];
};

void output_flush(output *out);
void output_spill(output *out, const char *bytes, size_t length);

static inline void output_bytes(output *out, const char *bytes, size_t length) {
    if (length > sizeof out->buffer - out->length) {
        output_spill(out, bytes, length);
        return;
    }
    memcpy(out->buffer + out->length, bytes, length);
    out->length += length;
}

/// For text of our own.
static inline void output_add(output *out, const char *text) {
    output_bytes(out, text, strlen(text));
}

/// For text from a binary: control characters and broken UTF-8 are escaped.
void output_text(output *out, const char *text);

/// Calls `write`, or repeats what it gave lately for the same item. It must give the same for as long as `out` lives.
void output_recurring(output *out, const void *item, output_writer write);

void output_number(output *out, int64_t number);

/// With "0x" in front.
void output_hex(output *out, uint64_t number);

static inline uint64_t output_position(const output *out) {
    return out->flushed + out->length;
}

TALON_END

#endif
