#include "image/dwarf.h"

enum {
    FORM_ADDR = 0x01,
    FORM_BLOCK2 = 0x03,
    FORM_BLOCK4 = 0x04,
    FORM_DATA2 = 0x05,
    FORM_DATA4 = 0x06,
    FORM_DATA8 = 0x07,
    FORM_STRING = 0x08,
    FORM_BLOCK = 0x09,
    FORM_BLOCK1 = 0x0a,
    FORM_DATA1 = 0x0b,
    FORM_FLAG = 0x0c,
    FORM_SDATA = 0x0d,
    FORM_STRP = 0x0e,
    FORM_UDATA = 0x0f,
    FORM_REF_ADDR = 0x10,
    FORM_REF1 = 0x11,
    FORM_REF2 = 0x12,
    FORM_REF4 = 0x13,
    FORM_REF8 = 0x14,
    FORM_REF_UDATA = 0x15,
    FORM_INDIRECT = 0x16,
    FORM_SEC_OFFSET = 0x17,
    FORM_EXPRLOC = 0x18,
    FORM_FLAG_PRESENT = 0x19,
    FORM_STRX = 0x1a,
    FORM_ADDRX = 0x1b,
    FORM_REF_SUP4 = 0x1c,
    FORM_STRP_SUP = 0x1d,
    FORM_DATA16 = 0x1e,
    FORM_LINE_STRP = 0x1f,
    FORM_REF_SIG8 = 0x20,
    FORM_IMPLICIT_CONST = 0x21,
    FORM_LOCLISTX = 0x22,
    FORM_RNGLISTX = 0x23,
    FORM_REF_SUP8 = 0x24,
    FORM_STRX1 = 0x25,
    FORM_STRX4 = 0x28,
    FORM_ADDRX1 = 0x29,
    FORM_ADDRX4 = 0x2c,
    FORM_GNU_ADDR_INDEX = 0x1f01,
    FORM_GNU_STR_INDEX = 0x1f02,
    FORM_GNU_REF_ALT = 0x1f20,
    FORM_GNU_STRP_ALT = 0x1f21,
    FORM_LLVM_ADDRX_OFFSET = 0x2001,
};

enum {
    UNIT_TYPE = 2,
    UNIT_SKELETON = 4,
    UNIT_SPLIT = 5,
    UNIT_SPLIT_TYPE = 6,
    ADDRESS_SIZE = 8,
    ATTRIBUTE_LIMIT = 256, ///< For one shape.
};

/// The kinds of record in a list of .debug_rnglists.
enum {
    LIST_END,
    LIST_BASE_INDEX,
    LIST_INDEX_INDEX,
    LIST_INDEX_LENGTH,
    LIST_OFFSETS,
    LIST_BASE,
    LIST_START_END,
    LIST_START_LENGTH,
};

static tl_dwarf_attribute attribute_named(uint64_t code) {
    switch (code) {
    case 0x03: return TL_DWARF_NAME;
    case 0x6e:
    case 0x2007: return TL_DWARF_LINKAGE_NAME;
    case 0x31:
    case 0x47: return TL_DWARF_ORIGIN;
    case 0x11: return TL_DWARF_LOW;
    case 0x12: return TL_DWARF_HIGH;
    case 0x55: return TL_DWARF_RANGE_LIST;
    case 0x58: return TL_DWARF_CALL_FILE;
    case 0x59: return TL_DWARF_CALL_LINE;
    case 0x13: return TL_DWARF_LANGUAGE;
    case 0x3fe1: return TL_DWARF_IS_OPTIMIZED;
    case 0x10: return TL_DWARF_LINE_TABLE;
    case 0x1b: return TL_DWARF_DIRECTORY;
    case 0x72: return TL_DWARF_STRINGS_BASE;
    case 0x73: return TL_DWARF_ADDRESSES_BASE;
    case 0x74: return TL_DWARF_RANGES_BASE;
    case 0x76:
    case 0x2130: return TL_DWARF_SPLIT_FILE;
    default: return TL_DWARF_ATTRIBUTE_COUNT;
    }
}

/// -1 for a form whose size varies, or that is unknown.
static int form_size(uint64_t form, unsigned offset_size) {
    if (form >= FORM_STRX1 && form <= FORM_ADDRX4)
        return (int)(form - FORM_STRX1) % 4 + 1;
    switch (form) {
    case FORM_FLAG_PRESENT:
    case FORM_IMPLICIT_CONST: return 0;
    case FORM_DATA1:
    case FORM_FLAG:
    case FORM_REF1: return 1;
    case FORM_DATA2:
    case FORM_REF2: return 2;
    case FORM_DATA4:
    case FORM_REF4:
    case FORM_REF_SUP4: return 4;
    case FORM_ADDR:
    case FORM_DATA8:
    case FORM_REF8:
    case FORM_REF_SIG8:
    case FORM_REF_SUP8: return 8;
    case FORM_DATA16: return 16;
    case FORM_STRP:
    case FORM_SEC_OFFSET:
    case FORM_STRP_SUP:
    case FORM_LINE_STRP:
    case FORM_GNU_REF_ALT:
    case FORM_GNU_STRP_ALT: return (int)offset_size;
    default: return -1;
    }
}

static uint64_t read_sized(tl_cursor *cursor, int size) {
    switch (size) {
    case 0: return 1;
    case 1: return tl_cursor_u8(cursor);
    case 2: return tl_cursor_u16(cursor);
    case 3: return tl_cursor_uint(cursor, 3);
    case 4: return tl_cursor_u32(cursor);
    case 8: return tl_cursor_u64(cursor);
    default: tl_cursor_take(cursor, (uint64_t)size); return 0;
    }
}

tl_dwarf_value tl_dwarf_read_value(tl_cursor *cursor, uint64_t form, unsigned offset_size) {
    tl_dwarf_value value = {.form = form == FORM_INDIRECT ? tl_cursor_uleb(cursor) : form};
    const int size = value.form == FORM_REF_ADDR ? (int)offset_size : form_size(value.form, offset_size);
    if (size >= 0) {
        value.number = read_sized(cursor, size);
        return value;
    }
    switch (value.form) {
    case FORM_BLOCK1: tl_cursor_take(cursor, tl_cursor_u8(cursor)); break;
    case FORM_BLOCK2: tl_cursor_take(cursor, tl_cursor_u16(cursor)); break;
    case FORM_BLOCK4: tl_cursor_take(cursor, tl_cursor_u32(cursor)); break;
    case FORM_BLOCK:
    case FORM_EXPRLOC: tl_cursor_take(cursor, tl_cursor_uleb(cursor)); break;
    case FORM_STRING: value.number = (uintptr_t)tl_cursor_string(cursor); break;
    case FORM_SDATA: value.number = (uint64_t)tl_cursor_sleb(cursor); break;
    case FORM_UDATA:
    case FORM_REF_UDATA:
    case FORM_STRX:
    case FORM_ADDRX:
    case FORM_LOCLISTX:
    case FORM_RNGLISTX:
    case FORM_GNU_ADDR_INDEX:
    case FORM_GNU_STR_INDEX: value.number = tl_cursor_uleb(cursor); break;
    case FORM_LLVM_ADDRX_OFFSET: // An index and a 32-bit offset, kept as the two halves of the number.
        value.number = tl_cursor_uleb(cursor) << 32;
        value.number |= tl_cursor_u32(cursor);
        break;
    default: tl_cursor_take(cursor, UINT64_MAX);
    }
    return value;
}

unsigned tl_dwarf_read_length(tl_cursor *cursor) {
    uint64_t length = tl_cursor_u32(cursor);
    const bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = tl_cursor_u64(cursor);
    if (length > cursor->left)
        tl_cursor_take(cursor, length);
    else
        cursor->left = length;
    return is_wide ? 8 : 4;
}

// Entries

tl_cursor tl_dwarf_cursor(const tl_dwarf_unit *unit, uint64_t offset) {
    return tl_bytes_cursor(tl_bytes_slice(unit->dwarf->sections[TL_DWARF_INFO], 0, unit->end), offset);
}

const tl_dwarf_shape *tl_dwarf_next(const tl_dwarf_unit *unit, tl_cursor *cursor) {
    const uint64_t code = tl_cursor_uleb(cursor);
    if (code < unit->shapes->count && unit->shapes->items[code].attributes)
        return &unit->shapes->items[code];
    if (code != 0)
        tl_cursor_take(cursor, UINT64_MAX);
    return NULL;
}

void tl_dwarf_read(const tl_dwarf_unit *unit, tl_cursor *cursor, const tl_dwarf_shape *shape, tl_dwarf_entry *entry) {
    if (!entry && shape->size >= 0) {
        tl_cursor_take(cursor, (uint64_t)shape->size);
        return;
    }
    if (entry)
        *entry = (tl_dwarf_entry){0};
    const tl_bytes table = unit->dwarf->sections[TL_DWARF_ABBREV];
    tl_cursor attributes = tl_bytes_cursor(table, (uint64_t)(shape->attributes - table.start));
    for (uint64_t name; (name = tl_cursor_uleb(&attributes)) != 0;) {
        const uint64_t form = tl_cursor_uleb(&attributes);
        const bool is_address_sized = form == FORM_REF_ADDR && unit->version == 2;
        tl_dwarf_value value = tl_dwarf_read_value(cursor, form, is_address_sized ? ADDRESS_SIZE : unit->offset_size);
        if (form == FORM_IMPLICIT_CONST)
            value.number = (uint64_t)tl_cursor_sleb(&attributes);
        const tl_dwarf_attribute attribute = entry ? attribute_named(name) : TL_DWARF_ATTRIBUTE_COUNT;
        if (attribute != TL_DWARF_ATTRIBUTE_COUNT)
            entry->values[attribute] = value;
    }
}

static bool read_entry(const tl_dwarf_unit *unit, uint64_t offset, tl_dwarf_entry *entry) {
    tl_cursor cursor = tl_dwarf_cursor(unit, offset);
    const tl_dwarf_shape *shape = tl_dwarf_next(unit, &cursor);
    if (shape)
        tl_dwarf_read(unit, &cursor, shape, entry);
    return shape && !cursor.failed;
}

static int compare_unit(const void *key, const void *item) {
    const uint64_t offset = *(const uint64_t *)key;
    const tl_dwarf_unit *unit = item;
    return offset < unit->first_entry ? -1 : offset >= unit->end;
}

const tl_dwarf_unit *tl_dwarf_entry_at(const tl_dwarf *dwarf, uint64_t offset, tl_dwarf_entry *entry) {
    const tl_dwarf_unit *unit = bsearch(&offset, dwarf->units.items, dwarf->units.count, sizeof *unit, compare_unit);
    return unit && read_entry(unit, offset, entry) ? unit : NULL;
}

// Values

/// Item `index` of the table of `size`-byte numbers that the unit's attribute `base` locates in `section`.
static uint64_t indexed(const tl_dwarf_unit *unit, tl_dwarf_section section, tl_dwarf_attribute base, uint64_t index,
                        unsigned size) {
    tl_cursor cursor = tl_bytes_cursor(unit->dwarf->sections[section], unit->root.values[base].number + index * size);
    const uint64_t number = read_sized(&cursor, (int)size);
    return cursor.failed ? UINT64_MAX : number;
}

const char *tl_dwarf_string(const tl_dwarf_unit *unit, tl_dwarf_value value) {
    if (value.form == FORM_STRING)
        return (const char *)(uintptr_t)value.number;
    if (value.form == FORM_STRX || (value.form >= FORM_STRX1 && value.form <= FORM_STRX4))
        value.number = indexed(unit, TL_DWARF_STR_OFFSETS, TL_DWARF_STRINGS_BASE, value.number, unit->offset_size);
    else if (value.form != FORM_STRP && value.form != FORM_LINE_STRP)
        return NULL;
    const tl_bytes strings = unit->dwarf->sections[value.form == FORM_LINE_STRP ? TL_DWARF_LINE_STR : TL_DWARF_STR];
    return value.number < strings.size ? tl_bytes_string(strings, value.number) : NULL;
}

uint64_t tl_dwarf_reference(const tl_dwarf_unit *unit, tl_dwarf_value value) {
    if (value.form >= FORM_REF1 && value.form <= FORM_REF_UDATA)
        return unit->start + value.number;
    return value.form == FORM_REF_ADDR ? value.number : 0;
}

static tl_address indexed_address(const tl_dwarf_unit *unit, uint64_t index) {
    return indexed(unit, TL_DWARF_ADDR, TL_DWARF_ADDRESSES_BASE, index, ADDRESS_SIZE);
}

/// False for a value that is a plain number.
static bool read_address(const tl_dwarf_unit *unit, tl_dwarf_value value, tl_address *address) {
    *address = value.number;
    if (value.form == FORM_ADDRX || (value.form >= FORM_ADDRX1 && value.form <= FORM_ADDRX4))
        *address = indexed_address(unit, value.number);
    else if (value.form == FORM_LLVM_ADDRX_OFFSET)
        *address = indexed_address(unit, value.number >> 32) + (uint32_t)value.number;
    else
        return value.form == FORM_ADDR;
    return true;
}

// Linkers point the pieces that they dropped at 0, 1 or the top of memory.
static void add_piece(tl_dwarf_extent *extent, tl_address start, tl_address end, tl_address probe) {
    if (start <= 1 || start > end || end > INT64_MAX)
        return;
    extent->holds_probe |= start <= probe && probe < end;
    if (extent->first == 0) {
        extent->first = start;
        extent->hull = (tl_range){start, 0};
    }
    const tl_address hull_end = extent->hull.start + extent->hull.size;
    extent->hull.start = start < extent->hull.start ? start : extent->hull.start;
    extent->hull.size = (end > hull_end ? end : hull_end) - extent->hull.start;
}

static void add_old_list(tl_dwarf_extent *extent, tl_cursor list, tl_address base, tl_address probe) {
    for (;;) {
        const uint64_t start = tl_cursor_u64(&list), end = tl_cursor_u64(&list);
        if (list.failed || (start == 0 && end == 0))
            return;
        if (start == UINT64_MAX)
            base = end;
        else
            add_piece(extent, base + start, base + end, probe);
    }
}

static void add_list(tl_dwarf_extent *extent, const tl_dwarf_unit *unit, tl_cursor list, tl_address base,
                     tl_address probe) {
    for (unsigned kind; (kind = tl_cursor_u8(&list)) != LIST_END && kind <= LIST_START_LENGTH;) {
        const tl_address start = kind >= LIST_BASE      ? tl_cursor_u64(&list)
                                 : kind == LIST_OFFSETS ? base + tl_cursor_uleb(&list)
                                                        : indexed_address(unit, tl_cursor_uleb(&list));
        if (kind == LIST_BASE || kind == LIST_BASE_INDEX) {
            base = start;
            continue;
        }
        const tl_address end = kind == LIST_START_END ? tl_cursor_u64(&list)
                               : kind == LIST_INDEX_INDEX
                                   ? indexed_address(unit, tl_cursor_uleb(&list))
                                   : (kind == LIST_OFFSETS ? base : start) + tl_cursor_uleb(&list);
        if (!list.failed)
            add_piece(extent, start, end, probe);
    }
}

tl_dwarf_extent tl_dwarf_extent_of(const tl_dwarf_unit *unit, const tl_dwarf_entry *entry, tl_address probe) {
    tl_dwarf_extent extent = {0};
    tl_dwarf_value list = entry->values[TL_DWARF_RANGE_LIST];
    tl_address low, high;
    read_address(unit, (list.form ? &unit->root : entry)->values[TL_DWARF_LOW], &low);
    if (list.form == FORM_RNGLISTX)
        list.number = unit->root.values[TL_DWARF_RANGES_BASE].number +
                      indexed(unit, TL_DWARF_RNGLISTS, TL_DWARF_RANGES_BASE, list.number, unit->offset_size);
    if (list.form && unit->version < 5)
        add_old_list(&extent, tl_bytes_cursor(unit->dwarf->sections[TL_DWARF_RANGES], list.number), low, probe);
    else if (list.form)
        add_list(&extent, unit, tl_bytes_cursor(unit->dwarf->sections[TL_DWARF_RNGLISTS], list.number), low, probe);
    else if (read_address(unit, entry->values[TL_DWARF_HIGH], &high))
        add_piece(&extent, low, high, probe);
    else
        add_piece(&extent, low, low + high, probe);
    return extent;
}

// Opening

typedef struct opener {
    tl_dwarf *dwarf;
    tl_map tables;   ///< From an offset and a size of offsets to the shapes read there.
    uint64_t budget; ///< Real tables do not overlap, so this many bytes of them are enough.
    bool out_of_memory;
} opener;

static tl_dwarf_shape read_shape(tl_cursor *cursor, unsigned offset_size, tl_dwarf_shapes *shapes) {
    tl_dwarf_shape shape = {.tag = (uint16_t)tl_cursor_uleb(cursor)};
    shape.has_children = tl_cursor_u8(cursor);
    shape.attributes = cursor->at;
    shapes->has_inlined |= shape.tag == TL_DWARF_TAG_INLINED;
    for (size_t count = 0; !cursor->failed; count++) {
        const uint64_t name = tl_cursor_uleb(cursor), form = tl_cursor_uleb(cursor);
        if (name == 0)
            break;
        if (form == FORM_IMPLICIT_CONST)
            tl_cursor_sleb(cursor);
        const int size = form_size(form, offset_size);
        shape.size = size < 0 || shape.size < 0 ? -1 : shape.size + size;
        shape.has_linkage_name |= attribute_named(name) == TL_DWARF_LINKAGE_NAME;
        shapes->refers_elsewhere |= form == FORM_GNU_REF_ALT || form == FORM_GNU_STRP_ALT || form == FORM_STRP_SUP ||
                                    form == FORM_REF_SUP4 || form == FORM_REF_SUP8;
        cursor->failed |= count == ATTRIBUTE_LIMIT;
    }
    return shape;
}

static const tl_dwarf_shapes *shapes_at(opener *self, uint64_t offset, unsigned offset_size) {
    const uint64_t key = offset << 4 | offset_size;
    const tl_dwarf_shapes *known = tl_map_get(&self->tables, key);
    if (known)
        return known;
    const tl_cursor table = tl_bytes_cursor(self->dwarf->sections[TL_DWARF_ABBREV], offset);
    tl_cursor cursor = table;
    tl_dwarf_shapes ignored = {0};
    uint64_t highest = 0;
    for (uint64_t code; !cursor.failed && (code = tl_cursor_uleb(&cursor)) != 0;) {
        highest = code > highest ? code : highest;
        read_shape(&cursor, offset_size, &ignored);
    }
    const uint64_t size = table.left - cursor.left;
    if (cursor.failed || highest > size || size > self->budget)
        return NULL;
    self->budget -= size;
    tl_dwarf_shapes *shapes =
        tl_arena_array(&self->dwarf->arena, 1, sizeof *shapes + (highest + 1) * sizeof(tl_dwarf_shape));
    self->out_of_memory = !shapes || !tl_map_put(&self->tables, key, (uintptr_t)shapes);
    if (self->out_of_memory)
        return NULL;
    shapes->count = highest + 1;
    cursor = table;
    for (uint64_t code; (code = tl_cursor_uleb(&cursor)) != 0;)
        shapes->items[code] = read_shape(&cursor, offset_size, shapes);
    return shapes;
}

static bool read_unit(opener *self, tl_dwarf_unit *unit) {
    const tl_bytes info = self->dwarf->sections[TL_DWARF_INFO];
    tl_cursor cursor = tl_bytes_cursor(info, unit->start);
    unit->offset_size = tl_dwarf_read_length(&cursor);
    unit->end = (uint64_t)(cursor.at - info.start) + cursor.left;
    unit->version = tl_cursor_u16(&cursor);
    const unsigned kind = unit->version >= 5 ? tl_cursor_u8(&cursor) : 0;
    unsigned address_size = unit->version >= 5 ? tl_cursor_u8(&cursor) : 0;
    const uint64_t table = read_sized(&cursor, (int)unit->offset_size);
    if (unit->version < 5)
        address_size = tl_cursor_u8(&cursor);
    if (kind == UNIT_TYPE || kind == UNIT_SPLIT_TYPE)
        tl_cursor_take(&cursor, sizeof(uint64_t) + unit->offset_size);
    if (kind == UNIT_SKELETON || kind == UNIT_SPLIT)
        tl_cursor_u64(&cursor);
    if (cursor.failed || unit->version < 2 || unit->version > 5 || address_size != ADDRESS_SIZE)
        return false;
    unit->first_entry = tl_dwarf_offset(unit, &cursor);
    const tl_dwarf_shapes *shapes = shapes_at(self, table, unit->offset_size);
    if (!shapes)
        return false;
    unit->shapes = shapes;
    return cursor.left == 0 || read_entry(unit, unit->first_entry, &unit->root);
}

talon_status tl_dwarf_open(tl_dwarf *dwarf, tl_image_state *state, talon_error *error) {
    static const char *const names[TL_DWARF_SECTION_COUNT] = {"debug_info",        "debug_abbrev", "debug_str",
                                                              "debug_str_offsets", "debug_addr",   "debug_line",
                                                              "debug_line_str",    "debug_ranges", "debug_rnglists"};
    for (size_t i = 0; i < TL_DWARF_SECTION_COUNT && (i == 0 || dwarf->sections[TL_DWARF_INFO].size > 0); i++)
        TL_TRY(state->format->dwarf_section(state, names[i], &dwarf->sections[i], error));
    dwarf->sections[TL_DWARF_STR] = tl_bytes_strings(dwarf->sections[TL_DWARF_STR]);
    dwarf->sections[TL_DWARF_LINE_STR] = tl_bytes_strings(dwarf->sections[TL_DWARF_LINE_STR]);
    opener self = {.dwarf = dwarf, .budget = 2 * dwarf->sections[TL_DWARF_ABBREV].size};
    bool is_sound = true;
    for (uint64_t offset = 0; offset < dwarf->sections[TL_DWARF_INFO].size && is_sound && !self.out_of_memory;) {
        tl_dwarf_unit unit = {.dwarf = dwarf, .start = offset};
        is_sound = read_unit(&self, &unit);
        self.out_of_memory |= is_sound && !TL_PUSH(&dwarf->units, unit);
        offset = unit.end;
    }
    tl_map_free(&self.tables);
    if (self.out_of_memory)
        return tl_fail_memory(error);
    return is_sound ? TALON_OK : tl_fail_nonsense(error, state->image.path, "debug units");
}

void tl_dwarf_free(tl_dwarf *dwarf) {
    TL_ARRAY_FREE(&dwarf->units);
    tl_arena_free(&dwarf->arena);
}
