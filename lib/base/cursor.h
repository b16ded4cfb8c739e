// Reads little-endian values from bytes that may be damaged. A read past the end gives zeros and is remembered, so a
// parser checks `failed` once a record.
#ifndef TL_BASE_CURSOR_H
#define TL_BASE_CURSOR_H

#include <talon/base.h>

#include <string.h>

TALON_BEGIN

typedef struct tl_cursor {
    const uint8_t *TALON_NULLABLE at;
    size_t left;
    bool failed;
} tl_cursor;

static inline tl_cursor tl_cursor_over(const void *TALON_NULLABLE bytes, size_t size) {
    return (tl_cursor){.at = (const uint8_t *)bytes, .left = bytes ? size : 0};
}

/// The next `size` bytes, or null.
static inline const void *TALON_NULLABLE tl_cursor_take(tl_cursor *cursor, uint64_t size) {
    if (size > cursor->left || !cursor->at) {
        cursor->failed = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    cursor->at += size;
    cursor->left -= size;
    return bytes;
}

/// An unsigned integer of `size` bytes, at most 8.
static inline uint64_t tl_cursor_uint(tl_cursor *cursor, size_t size) {
    uint64_t value = 0;
    const void *bytes = tl_cursor_take(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static inline uint8_t tl_cursor_u8(tl_cursor *cursor) {
    return (uint8_t)tl_cursor_uint(cursor, 1);
}

static inline uint16_t tl_cursor_u16(tl_cursor *cursor) {
    return (uint16_t)tl_cursor_uint(cursor, 2);
}

static inline uint32_t tl_cursor_u32(tl_cursor *cursor) {
    return (uint32_t)tl_cursor_uint(cursor, 4);
}

static inline uint64_t tl_cursor_u64(tl_cursor *cursor) {
    return tl_cursor_uint(cursor, 8);
}

/// A LEB128 number; bits past the 64th are dropped. `bits` gets how many it was written with.
static inline uint64_t tl_cursor_leb(tl_cursor *cursor, unsigned *bits) {
    uint64_t value = 0;
    uint8_t byte;
    *bits = 0;
    do {
        byte = tl_cursor_u8(cursor);
        if (*bits < 64) {
            value |= (uint64_t)(byte & 0x7f) << *bits;
            *bits += 7;
        }
    } while (byte & 0x80);
    return value;
}

static inline uint64_t tl_cursor_uleb(tl_cursor *cursor) {
    unsigned bits;
    return tl_cursor_leb(cursor, &bits);
}

static inline int64_t tl_cursor_sleb(tl_cursor *cursor) {
    unsigned bits;
    const uint64_t value = tl_cursor_leb(cursor, &bits);
    const bool negative = bits < 64 && (value >> (bits - 1) & 1);
    return (int64_t)(negative ? value | UINT64_MAX << bits : value);
}

/// A terminated string, or "" if it runs past the end.
static inline const char *tl_cursor_string(tl_cursor *cursor) {
    const size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const char *string = (const char *)tl_cursor_take(cursor, length + 1);
    return string ? string : "";
}

TALON_END

#endif
