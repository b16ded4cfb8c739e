// The bounds of functions, from the sorted table in .eh_frame_hdr and the .eh_frame records that it points to.
#include "image/elf.h"

// How a pointer is encoded: its width in the low bits, and what it counts from in the high ones.
enum {
    WIDTH_MASK = 0x07,
    WIDTH_POINTER = 0,
    WIDTH_LEB = 1,
    WIDTH_2 = 2,
    WIDTH_4 = 3,
    WIDTH_8 = 4,
    SIGNED_4_FROM_HEADER = 0x3b,
    HEADER_VERSION = 1,
};

typedef struct TL_ON_DISK table_entry {
    int32_t function, record;
} table_entry;

static uint64_t read_encoded(tl_cursor *cursor, uint8_t encoding) {
    switch (encoding & WIDTH_MASK) {
    case WIDTH_LEB: return tl_cursor_uleb(cursor);
    case WIDTH_2: return tl_cursor_u16(cursor);
    case WIDTH_4: return tl_cursor_u32(cursor);
    case WIDTH_POINTER:
    case WIDTH_8: return tl_cursor_u64(cursor);
    default: cursor->failed = true; return 0;
    }
}

bool tl_elf_load_functions(tl_image_state *state) {
    if (state->elf.unwind_header == 0)
        return true;
    tl_cursor cursor = tl_image_cursor(state, state->elf.unwind_header);
    const uint8_t version = tl_cursor_u8(&cursor), frames_encoding = tl_cursor_u8(&cursor);
    const uint8_t count_encoding = tl_cursor_u8(&cursor), table_encoding = tl_cursor_u8(&cursor);
    read_encoded(&cursor, frames_encoding);
    const uint64_t count = read_encoded(&cursor, count_encoding);
    if (cursor.failed || version != HEADER_VERSION || table_encoding != SIGNED_4_FROM_HEADER ||
        count > cursor.left / sizeof(table_entry))
        return true;
    state->elf.unwind_table = (tl_bytes){cursor.at, count * sizeof(table_entry)};
    state->function_count = count;
    return true;
}

static const table_entry *entry_at(const tl_image_state *state, size_t index) {
    return (const table_entry *)state->elf.unwind_table.start + index;
}

tl_address tl_elf_function_start(const tl_image_state *state, size_t index) {
    return state->elf.unwind_header + (uint64_t)(int64_t)entry_at(state, index)->function;
}

// The common record that a function's record refers to says, under the letter R, how addresses are encoded.
static bool read_address_encoding(tl_cursor common, uint8_t *encoding) {
    tl_cursor_take(&common, 2 * sizeof(uint32_t));
    const uint8_t version = tl_cursor_u8(&common);
    const char *letters = tl_cursor_string(&common);
    *encoding = WIDTH_POINTER;
    if (letters[0] != 'z')
        return !common.failed;
    tl_cursor_uleb(&common); // The code alignment, the data alignment, the return register, and the letters' size.
    tl_cursor_sleb(&common);
    if (version == 1)
        tl_cursor_u8(&common);
    else
        tl_cursor_uleb(&common);
    tl_cursor_uleb(&common);
    for (; *letters && !common.failed; letters++) {
        if (*letters == 'R')
            *encoding = tl_cursor_u8(&common);
        else if (*letters == 'L')
            tl_cursor_u8(&common);
        else if (*letters == 'P')
            read_encoded(&common, tl_cursor_u8(&common));
    }
    return !common.failed;
}

uint64_t tl_elf_function_size(const tl_image_state *state, size_t index) {
    const tl_address record = state->elf.unwind_header + (uint64_t)(int64_t)entry_at(state, index)->record;
    tl_cursor cursor = tl_image_cursor(state, record);
    const uint32_t length = tl_cursor_u32(&cursor), back_to_common = tl_cursor_u32(&cursor);
    uint8_t encoding;
    if (length == UINT32_MAX ||
        !read_address_encoding(tl_image_cursor(state, record + sizeof length - back_to_common), &encoding))
        return 0;
    read_encoded(&cursor, encoding);
    const uint64_t size = read_encoded(&cursor, encoding);
    return cursor.failed ? 0 : size;
}
