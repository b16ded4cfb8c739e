#include "base/text.h"

#include "base/array.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    FIRST_CAPACITY = 128
};

static bool move_to_heap(tl_text *text) {
    char *bytes = malloc(text->capacity + 1);
    if (bytes) {
        text->bytes = memcpy(bytes, text->bytes, text->length);
        text->borrowed = false;
    }
    return bytes != NULL;
}

bool tl_text_reserve(tl_text *text, size_t extra) {
    if (extra < text->capacity - text->length)
        return true;
    if (extra < SIZE_MAX / 2 && (!text->borrowed || move_to_heap(text)) &&
        tl_array_grow(&text->bytes, &text->capacity, text->length + extra + FIRST_CAPACITY, 1))
        return true;
    text->failed = true;
    return false;
}

void tl_text_format(tl_text *text, const char *format, ...) {
    size_t needed = 0;
    while (tl_text_reserve(text, needed)) {
        const size_t room = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        needed = (size_t)vsnprintf(text->bytes + text->length, room, format, arguments);
        va_end(arguments);
        if (needed < room) {
            text->length += needed;
            return;
        }
    }
}

const char *tl_text_string(tl_text *text) {
    if (!text->bytes)
        return "";
    text->bytes[text->length] = '\0';
    return text->bytes;
}

char *tl_text_take(tl_text *text) {
    char *string = NULL;
    if (!text->failed && tl_text_reserve(text, 0) && (!text->borrowed || move_to_heap(text))) {
        string = text->bytes;
        string[text->length] = '\0';
        text->bytes = NULL;
    }
    tl_text_free(text);
    return string;
}

void tl_text_free(tl_text *text) {
    if (!text->borrowed)
        free(text->bytes);
    *text = (tl_text){0};
}
