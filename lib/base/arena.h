// Memory that is handed out in pieces and freed at once. An arena serves one thread at a time.
#ifndef TL_BASE_ARENA_H
#define TL_BASE_ARENA_H

#include "base/error.h"

TALON_BEGIN

enum {
    TL_ARENA_ALIGNMENT = 8
};

/// All zeros is an empty arena.
typedef struct tl_arena {
    char *TALON_NULLABLE next;
    size_t left;
    struct tl_arena_block *TALON_NULLABLE blocks;
    bool failed; ///< Memory has run out at some time since the arena was last freed.
} tl_arena;

/// An arena that uses up `buffer`, which must be 8-byte aligned, before it takes from the heap.
static inline tl_arena tl_arena_over(void *buffer, size_t size) {
    return (tl_arena){.next = (char *)buffer, .left = size & ~(size_t)(TL_ARENA_ALIGNMENT - 1)};
}

void *TALON_NULLABLE tl_arena_grow(tl_arena *arena, size_t size);

/// `size` uninitialised bytes, 8-byte aligned, or null when memory runs out.
static inline void *TALON_NULLABLE tl_arena_alloc(tl_arena *arena, size_t size) {
    if (size >= arena->left)
        return tl_arena_grow(arena, size);
    const size_t rounded = (size + TL_ARENA_ALIGNMENT - 1) & ~(size_t)(TL_ARENA_ALIGNMENT - 1);
    void *piece = arena->next;
    arena->next += rounded;
    arena->left -= rounded;
    return piece;
}

/// `count` zeroed items of `size` bytes.
void *TALON_NULLABLE tl_arena_array(tl_arena *arena, size_t count, size_t size);

/// A copy of `length` bytes with a terminator after it.
char *TALON_NULLABLE tl_arena_copy(tl_arena *arena, const char *text, size_t length);

char *TALON_NULLABLE tl_arena_format(tl_arena *arena, const char *format, ...) TL_PRINTF(2);

/// Ends the life of every piece, and keeps the newest block for reuse.
void tl_arena_reset(tl_arena *arena);

/// Frees everything and leaves an empty arena.
void tl_arena_free(tl_arena *arena);

TALON_END

#endif
