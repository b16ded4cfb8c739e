// A growable string. All zeros is an empty one. Running out of memory is remembered, so check once, at the end.
#ifndef TL_BASE_TEXT_H
#define TL_BASE_TEXT_H

#include "base/error.h"

#include <string.h>

TALON_BEGIN

typedef struct tl_text {
    char *TALON_NULLABLE bytes; ///< Not terminated until tl_text_string().
    size_t length, capacity;
    bool failed;
    bool borrowed; ///< `bytes` is the caller's buffer.
} tl_text;

/// An empty text that uses up `buffer` before it takes from the heap.
static inline tl_text tl_text_over(char *buffer, size_t size) {
    return (tl_text){.bytes = buffer, .capacity = size, .borrowed = true};
}

/// Makes room for `extra` more bytes and a terminator.
bool tl_text_reserve(tl_text *text, size_t extra);

static inline void tl_text_append(tl_text *text, const char *bytes, size_t length) {
    if (length >= text->capacity - text->length && !tl_text_reserve(text, length))
        return;
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
}

static inline void tl_text_add(tl_text *text, const char *string) {
    tl_text_append(text, string, strlen(string));
}

static inline void tl_text_put(tl_text *text, char character) {
    tl_text_append(text, &character, 1);
}

void tl_text_format(tl_text *text, const char *format, ...) TL_PRINTF(2);

/// The text so far, terminated. Never null; valid until the next change.
const char *tl_text_string(tl_text *text);

/// Gives the string to the caller, who frees it with free(), and leaves `text` empty. Null if memory ever ran out.
char *TALON_NULLABLE tl_text_take(tl_text *text);

void tl_text_free(tl_text *text);

TALON_END

#endif
