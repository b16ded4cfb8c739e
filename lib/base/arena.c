#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BLOCK = 256, ///< Every hook keeps several arenas that hold only a name or two.
    LARGEST_BLOCK = 256 * 1024
};

struct tl_arena_block {
    struct tl_arena_block *older;
    size_t size;
    char bytes[];
};

void *tl_arena_grow(tl_arena *arena, size_t size) {
    if (size > SIZE_MAX / 2)
        return NULL;
    const size_t rounded = (size + TL_ARENA_ALIGNMENT - 1) & ~(size_t)(TL_ARENA_ALIGNMENT - 1);
    size_t room = arena->blocks ? arena->blocks->size * 2 : FIRST_BLOCK;
    if (room > LARGEST_BLOCK)
        room = LARGEST_BLOCK;
    if (room < rounded)
        room = rounded;
    struct tl_arena_block *block = malloc(sizeof *block + room);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->older = arena->blocks;
    block->size = room;
    *arena =
        (tl_arena){.next = block->bytes + rounded, .left = room - rounded, .blocks = block, .failed = arena->failed};
    return block->bytes;
}

void *tl_arena_array(tl_arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return NULL;
    void *items = tl_arena_alloc(arena, total);
    return items ? memset(items, 0, total) : NULL;
}

char *tl_arena_copy(tl_arena *arena, const char *text, size_t length) {
    char *copy = tl_arena_alloc(arena, length + 1);
    if (!copy)
        return NULL;
    if (length > 0)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *tl_arena_format(tl_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : tl_arena_alloc(arena, (size_t)length + 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

static void free_blocks(struct tl_arena_block *block) {
    while (block) {
        struct tl_arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void tl_arena_reset(tl_arena *arena) {
    struct tl_arena_block *newest = arena->blocks;
    if (!newest)
        return;
    free_blocks(newest->older);
    newest->older = NULL;
    arena->next = newest->bytes;
    arena->left = newest->size;
}

void tl_arena_free(tl_arena *arena) {
    free_blocks(arena->blocks);
    *arena = (tl_arena){0};
}
