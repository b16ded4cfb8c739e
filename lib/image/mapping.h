// Runs of bytes, and whole files mapped read-only.
#ifndef TL_IMAGE_MAPPING_H
#define TL_IMAGE_MAPPING_H

#include "base/cursor.h"
#include "base/error.h"

TALON_BEGIN

/// For a record of a file format, which is read in place at any alignment.
#define TL_ON_DISK __attribute__((packed, may_alias))

typedef struct tl_bytes {
    const uint8_t *TALON_NULLABLE start;
    size_t size;
} tl_bytes;

/// A part of `bytes`. Its `start` is null unless all of it is there.
static inline tl_bytes tl_bytes_slice(tl_bytes bytes, uint64_t offset, uint64_t size) {
    if (!bytes.start || offset > bytes.size || size > bytes.size - offset)
        return (tl_bytes){0};
    return (tl_bytes){bytes.start + offset, size};
}

/// A cursor from `offset` to the end. Every read fails if that is outside.
static inline tl_cursor tl_bytes_cursor(tl_bytes bytes, uint64_t offset) {
    const tl_bytes rest = tl_bytes_slice(bytes, offset, bytes.size - offset);
    return tl_cursor_over(rest.start, rest.size);
}

/// Drops what follows the last terminator, so that any offset inside the result starts a whole string.
static inline tl_bytes tl_bytes_strings(tl_bytes bytes) {
    while (bytes.size > 0 && bytes.start[bytes.size - 1] != 0)
        bytes.size--;
    return bytes;
}

/// A string of a table from tl_bytes_strings(), or "".
static inline const char *tl_bytes_string(tl_bytes strings, uint64_t offset) {
    return offset < strings.size ? (const char *)strings.start + offset : "";
}

/// Moves to just after the next `text`, or fails.
void tl_cursor_skip_past(tl_cursor *cursor, const char *text);

/// Maps the regular file at `path`. An empty one gives no bytes.
talon_status tl_mapping_open(const char *path, tl_bytes *mapping, talon_error *TALON_NULLABLE error);

int tl_open_for_mapping(const char *path);

/// Maps the file of a loaded image, above all images if it can, and closes the descriptor. No bytes on failure.
tl_bytes tl_mapping_of_loaded(int descriptor);

void tl_mapping_close(tl_bytes *mapping);

TALON_END

#endif
