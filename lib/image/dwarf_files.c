// The names of source files, from the head of a unit's line table.
#include "image/dwarf.h"

enum {
    CONTENT_PATH = 1,
    CONTENT_DIRECTORY = 2,
};

typedef struct row {
    const char *path;
    uint64_t directory;
} row;

/// Reads a whole table of version 5, whose head says how its rows are encoded, and returns row `number`.
static row find_described(const tl_dwarf_unit *unit, tl_cursor *cursor, unsigned offset_size, uint64_t number) {
    const unsigned column_count = tl_cursor_u8(cursor);
    const tl_cursor first_column = *cursor;
    for (unsigned i = 0; i < 2 * column_count; i++)
        tl_cursor_uleb(cursor);
    row found = {0};
    const uint64_t row_count = tl_cursor_uleb(cursor);
    cursor->failed |= row_count > cursor->left;
    for (uint64_t i = 0; i < row_count && !cursor->failed; i++) {
        tl_cursor columns = first_column;
        for (unsigned column = 0; column < column_count; column++) {
            const uint64_t content = tl_cursor_uleb(&columns);
            const tl_dwarf_value value = tl_dwarf_read_value(cursor, tl_cursor_uleb(&columns), offset_size);
            if (i == number && content == CONTENT_PATH)
                found.path = tl_dwarf_string(unit, value);
            if (i == number && content == CONTENT_DIRECTORY)
                found.directory = value.number;
        }
    }
    return found;
}

/// Reads a whole table of an older version, whose rows count from 1, and returns row `number`.
static row find_listed(tl_cursor *cursor, bool is_files, uint64_t number) {
    row found = {0};
    const char *path;
    for (uint64_t i = 1; *(path = tl_cursor_string(cursor)); i++) {
        const uint64_t directory = is_files ? tl_cursor_uleb(cursor) : 0;
        if (is_files) {
            tl_cursor_uleb(cursor); // Its time and size.
            tl_cursor_uleb(cursor);
        }
        if (i == number)
            found = (row){path, directory};
    }
    return found;
}

void tl_dwarf_file(const tl_dwarf_unit *unit, uint64_t number, const char **directory, const char **name) {
    *directory = *name = NULL;
    const tl_dwarf_value table = unit->root.values[TL_DWARF_LINE_TABLE];
    if (!table.form)
        return;
    tl_cursor cursor = tl_bytes_cursor(unit->dwarf->sections[TL_DWARF_LINE], table.number);
    const unsigned offset_size = tl_dwarf_read_length(&cursor), version = tl_cursor_u16(&cursor);
    // Sizes of addresses, the length of the head, the settings of the line program, and the sizes of its opcodes.
    tl_cursor_take(&cursor, (version >= 5 ? 2 : 0) + offset_size + (version >= 4 ? 5 : 4));
    tl_cursor_take(&cursor, tl_cursor_u8(&cursor) - 1U);
    tl_cursor directories = cursor;
    row file, folder;
    if (version >= 5) {
        find_described(unit, &cursor, offset_size, UINT64_MAX);
        file = find_described(unit, &cursor, offset_size, number);
        folder = find_described(unit, &directories, offset_size, file.directory);
    } else {
        find_listed(&cursor, false, 0);
        file = find_listed(&cursor, true, number);
        folder = find_listed(&directories, false, file.directory);
    }
    *name = file.path;
    if (file.path && file.path[0] != '/')
        *directory = folder.path ? folder.path : tl_dwarf_string(unit, unit->root.values[TL_DWARF_DIRECTORY]);
}
