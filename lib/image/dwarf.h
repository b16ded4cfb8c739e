// Reads the units and entries of DWARF 2 to 5, keeping only the attributes that bear on inlining.
#ifndef TL_IMAGE_DWARF_H
#define TL_IMAGE_DWARF_H

#include "base/arena.h"
#include "image/state.h"

TALON_BEGIN

enum {
    TL_DWARF_TAG_INLINED = 0x1d,
    TL_DWARF_TAG_FUNCTION = 0x2e,
};

typedef enum tl_dwarf_section {
    TL_DWARF_INFO,
    TL_DWARF_ABBREV,
    TL_DWARF_STR,
    TL_DWARF_STR_OFFSETS,
    TL_DWARF_ADDR,
    TL_DWARF_LINE,
    TL_DWARF_LINE_STR,
    TL_DWARF_RANGES,
    TL_DWARF_RNGLISTS,
    TL_DWARF_SECTION_COUNT
} tl_dwarf_section;

typedef enum tl_dwarf_attribute {
    TL_DWARF_NAME,
    TL_DWARF_LINKAGE_NAME,
    TL_DWARF_ORIGIN, ///< The abstract instance or the declaration that this entry completes.
    TL_DWARF_LOW,
    TL_DWARF_HIGH,
    TL_DWARF_RANGE_LIST,
    TL_DWARF_CALL_FILE,
    TL_DWARF_CALL_LINE,
    TL_DWARF_LANGUAGE,
    TL_DWARF_IS_OPTIMIZED,
    TL_DWARF_LINE_TABLE,
    TL_DWARF_DIRECTORY,
    TL_DWARF_STRINGS_BASE,
    TL_DWARF_ADDRESSES_BASE,
    TL_DWARF_RANGES_BASE,
    TL_DWARF_SPLIT_FILE,
    TL_DWARF_ATTRIBUTE_COUNT
} tl_dwarf_attribute;

typedef struct tl_dwarf_value {
    uint64_t form; ///< 0 when the attribute is absent.
    uint64_t number;
} tl_dwarf_value;

typedef struct tl_dwarf_entry {
    tl_dwarf_value values[TL_DWARF_ATTRIBUTE_COUNT];
} tl_dwarf_entry;

/// The shape that entries with one abbreviation code share.
typedef struct tl_dwarf_shape {
    const uint8_t *TALON_NULLABLE attributes; ///< Pairs of a name and a form. Null for a code that is not defined.
    int32_t size;                             ///< Of the values, or -1 if it varies.
    uint16_t tag;
    bool has_children, has_linkage_name;
} tl_dwarf_shape;

typedef struct tl_dwarf_shapes {
    bool has_inlined, refers_elsewhere; ///< The latter: to a file shared with other binaries, as dwz makes.
    size_t count;
    tl_dwarf_shape items[];
} tl_dwarf_shapes;

typedef struct tl_dwarf_unit {
    const struct tl_dwarf *dwarf;
    uint64_t start, first_entry, end; ///< Offsets in .debug_info.
    unsigned version, offset_size;
    const tl_dwarf_shapes *shapes;
    tl_dwarf_entry root;
} tl_dwarf_unit;

typedef struct tl_dwarf {
    tl_bytes sections[TL_DWARF_SECTION_COUNT];
    TL_ARRAY(tl_dwarf_unit) units;
    tl_arena arena;
} tl_dwarf;

/// Finds the sections and reads the head of each unit. Free `dwarf` on failure too.
talon_status tl_dwarf_open(tl_dwarf *dwarf, tl_image_state *state, talon_error *TALON_NULLABLE error);
void tl_dwarf_free(tl_dwarf *dwarf);

/// A cursor from `offset` to the end of the unit.
tl_cursor tl_dwarf_cursor(const tl_dwarf_unit *unit, uint64_t offset);

static inline uint64_t tl_dwarf_offset(const tl_dwarf_unit *unit, const tl_cursor *cursor) {
    return unit->end - cursor->left;
}

/// Starts the next entry. Null at the end of a list of children, or when the cursor fails.
const tl_dwarf_shape *TALON_NULLABLE tl_dwarf_next(const tl_dwarf_unit *unit, tl_cursor *cursor);

/// Finishes an entry, and keeps its attributes unless `entry` is null.
void tl_dwarf_read(const tl_dwarf_unit *unit, tl_cursor *cursor, const tl_dwarf_shape *shape,
                   tl_dwarf_entry *TALON_NULLABLE entry);

/// Reads the entry at `offset` of .debug_info, and returns its unit, or null.
const tl_dwarf_unit *TALON_NULLABLE tl_dwarf_entry_at(const tl_dwarf *dwarf, uint64_t offset, tl_dwarf_entry *entry);

/// Reads one value. `offset_size` is 4 or 8.
tl_dwarf_value tl_dwarf_read_value(tl_cursor *cursor, uint64_t form, unsigned offset_size);

/// Reads the length that starts a unit or table, and narrows the cursor to it. Returns the size of offsets inside.
unsigned tl_dwarf_read_length(tl_cursor *cursor);

const char *TALON_NULLABLE tl_dwarf_string(const tl_dwarf_unit *unit, tl_dwarf_value value);

/// The offset in .debug_info that a reference names, or 0.
uint64_t tl_dwarf_reference(const tl_dwarf_unit *unit, tl_dwarf_value value);

/// The code that an entry covers, in addresses as linked.
typedef struct tl_dwarf_extent {
    tl_address first; ///< The start of the first piece listed, which for a function is its entry.
    tl_range hull;    ///< From the lowest piece to the end of the highest.
    bool holds_probe; ///< One of the pieces holds the address that was asked about.
} tl_dwarf_extent;

tl_dwarf_extent tl_dwarf_extent_of(const tl_dwarf_unit *unit, const tl_dwarf_entry *entry, tl_address probe);

/// Looks a file up by its number in the unit's line table. Both results are null if it is not there.
void tl_dwarf_file(const tl_dwarf_unit *unit, uint64_t number, const char *TALON_NULLABLE *TALON_NONNULL directory,
                   const char *TALON_NULLABLE *TALON_NONNULL name);

TALON_END

#endif
