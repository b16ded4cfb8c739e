// One view of memory, over a file or over this process.
//
// Code that reads through a view works the same on both. In a file every read is checked against the segments. In the
// process an address is a real address, which may lie in any image or on the heap, and only the null page is refused.

#ifndef TL_IMAGE_MEMORY_H
#define TL_IMAGE_MEMORY_H

#include <string.h>

#include <talon/file.h>

TALON_BEGIN

/// A place in a view: as linked for a file, real for the process. It is read through the view, never dereferenced.
typedef uint64_t tl_address;

typedef struct tl_range {
    tl_address start;
    uint64_t size;
} tl_range;

static inline bool tl_range_contains(tl_range range, tl_address address) {
    return address - range.start < range.size;
}

/// What the code in a view was compiled for.
typedef struct tl_target {
    talon_cpu cpu;
    talon_format format;
    bool objc_interop; ///< Class metadata has the Objective-C words.
    bool pointer_auth; ///< arm64e.
} tl_target;

enum {
    TL_SEGMENT_READ = 1,
    TL_SEGMENT_WRITE = 2,
    TL_SEGMENT_EXECUTE = 4
};

typedef struct tl_segment {
    tl_range range;
    const uint8_t *TALON_NULLABLE bytes;
    uint64_t stored_size; ///< How much of `range` comes from the file. The rest is zero at load.
    unsigned protection;  ///< TL_SEGMENT_* as linked. The pages of a live image may have been changed since.
} tl_segment;

typedef struct tl_memory {
    tl_target target;
    bool live;
    size_t segment_count; ///< Of a file; the process has none here.
    const tl_segment *TALON_NULLABLE segments;
    const struct tl_fixups *TALON_NULLABLE fixups;
} tl_memory;

/// The view of this process.
extern const tl_memory tl_live_memory;

/// Null, an address, or a symbol of another image plus an addend. Only a file gives symbols, and it gives an address
/// for each symbol that it defines itself.
typedef struct tl_pointer {
    tl_address address;                ///< 0 for null and for a symbol. Never carries a signature.
    const char *TALON_NULLABLE symbol; ///< Without Mach-O's leading underscore. Lives as long as the file.
    int64_t addend;
} tl_pointer;

static inline bool tl_pointer_is_null(tl_pointer pointer) {
    return pointer.address == 0 && pointer.symbol == NULL;
}

/// How the loader signs a pointer on arm64e.
typedef struct tl_signature_rule {
    uint8_t key; ///< 0 IA, 1 IB, 2 DA, 3 DB.
    bool address_diversity;
    uint16_t discriminator;
} tl_signature_rule;

enum {
    TL_NULL_PAGE_SIZE = 4096
};

/// The bytes from `address` to the end of its segment, or NULL. `*available` is unbounded in the process.
static inline const uint8_t *TALON_NULLABLE tl_memory_span(const tl_memory *memory, tl_address address,
                                                           size_t *available) {
    if (memory->live) {
        *available = PTRDIFF_MAX;
        return address < TL_NULL_PAGE_SIZE ? NULL : (const uint8_t *)(uintptr_t)address;
    }
    for (size_t i = 0; i < memory->segment_count; i++) {
        const tl_segment *segment = &memory->segments[i];
        uint64_t offset = address - segment->range.start;
        if (offset < segment->stored_size) {
            *available = segment->stored_size - offset;
            return segment->bytes + offset;
        }
    }
    *available = 0;
    return NULL;
}

/// The `size` bytes at `address`, or NULL unless all are there. They may be misaligned, and pointers among them are
/// raw.
static inline const void *TALON_NULLABLE tl_memory_bytes(const tl_memory *memory, tl_address address, uint64_t size) {
    size_t available;
    const uint8_t *bytes = tl_memory_span(memory, address, &available);
    return size <= available ? bytes : NULL;
}

/// Copies `size` bytes. Like every read below, it returns false when the bytes are not in the view.
static inline bool tl_memory_read(const tl_memory *memory, tl_address address, void *out, size_t size) {
    const void *bytes = tl_memory_bytes(memory, address, size);
    if (bytes == NULL) {
        return false;
    }
    memcpy(out, bytes, size);
    return true;
}

static inline bool tl_memory_u16(const tl_memory *memory, tl_address address, uint16_t *out) {
    return tl_memory_read(memory, address, out, sizeof *out);
}

static inline bool tl_memory_u32(const tl_memory *memory, tl_address address, uint32_t *out) {
    return tl_memory_read(memory, address, out, sizeof *out);
}

static inline bool tl_memory_i32(const tl_memory *memory, tl_address address, int32_t *out) {
    return tl_memory_read(memory, address, out, sizeof *out);
}

static inline bool tl_memory_u64(const tl_memory *memory, tl_address address, uint64_t *out) {
    return tl_memory_read(memory, address, out, sizeof *out);
}

/// Follows the 32-bit offset at `address`, which counts from `address`. An offset of 0 gives 0.
static inline bool tl_memory_relative(const tl_memory *memory, tl_address address, tl_address *out) {
    int32_t offset;
    if (!tl_memory_i32(memory, address, &offset)) {
        return false;
    }
    *out = offset == 0 ? 0 : address + (uint64_t)(int64_t)offset;
    return true;
}

/// The string at `address`, or NULL unless it ends inside its segment.
const char *TALON_NULLABLE tl_memory_string(const tl_memory *memory, tl_address address);

/// Reads the 8-byte pointer at `address` as the loader would leave it. A word that the loader does not touch comes back
/// unchanged in `out->address`, and one in a file's zero-filled memory as null.
bool tl_memory_pointer(const tl_memory *memory, tl_address address, tl_pointer *out);

/// Whether the loader signs the pointer at `address` of an arm64e file, and how.
bool tl_memory_signature_rule(const tl_memory *memory, tl_address address, tl_signature_rule *out);

TALON_END

#endif
