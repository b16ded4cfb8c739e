// Where an ELF image keeps its DWARF: in its own file, or in a separate one found by build ID or debug link.
#include "image/elf.h"

#include "image/inflate.h"

#include <limits.h>
#include <stdio.h>

static const char system_debug_folder[] = "/usr/lib/debug";

enum {
    BUILD_ID_LIMIT = 64,
    COMPRESSION_ZLIB = 1,
    DEFLATE_RATIO_LIMIT = 1032, ///< The most that the format can achieve.
};

typedef struct TL_ON_DISK compression_header {
    uint32_t method, reserved;
    uint64_t size, alignment;
} compression_header;

static uint32_t checksum(tl_bytes file) {
    const uint32_t crc32_polynomial = 0xedb88320;
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? crc32_polynomial : 0);
    }
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < file.size; i++)
        sum = sum >> 8 ^ table[(sum ^ file.start[i]) & 0xff];
    return ~sum;
}

// A debug file of another build would give wrong names, so it must prove that it belongs.
static bool try_file(tl_image_state *state, const char *path, uint32_t expected_checksum) {
    tl_bytes file;
    if (tl_mapping_open(path, &file, NULL) != TALON_OK)
        return false;
    const tl_elf_sections sections = tl_elf_sections_of(file);
    const tl_bytes id = state->elf.build_id;
    if ((tl_elf_section_named(&sections, ".symtab") || tl_elf_section_named(&sections, ".debug_info")) &&
        (id.size > 0 ? tl_elf_has_build_id(file, id) : checksum(file) == expected_checksum)) {
        state->debug_file = file;
        return true;
    }
    tl_mapping_close(&file);
    return false;
}

static bool try_build_id(tl_image_state *state) {
    const tl_bytes id = state->elf.build_id;
    if (id.size < 2 || id.size > BUILD_ID_LIMIT)
        return false;
    char digits[2 * BUILD_ID_LIMIT + 1], path[PATH_MAX];
    for (size_t i = 0; i < id.size; i++)
        snprintf(digits + 2 * i, 3, "%02x", id.start[i]);
    snprintf(path, sizeof path, "%s/.build-id/%.2s/%s.debug", system_debug_folder, digits, digits + 2);
    return try_file(state, path, 0);
}

static void try_debug_link(tl_image_state *state) {
    const tl_elf_sections sections = tl_elf_sections_of(state->file);
    const tl_bytes link = tl_elf_section_bytes(&sections, tl_elf_section_named(&sections, ".gnu_debuglink"));
    tl_cursor cursor = tl_bytes_cursor(link, 0), tail = tl_bytes_cursor(link, link.size - sizeof(uint32_t));
    const char *name = tl_cursor_string(&cursor);
    const uint32_t expected_checksum = tl_cursor_u32(&tail);
    char folder[PATH_MAX], path[PATH_MAX];
    if (!*name || strchr(name, '/') || !realpath(state->image.path, folder))
        return;
    *strrchr(folder, '/') = '\0';
    const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {system_debug_folder, ""}};
    for (size_t i = 0; i < TL_COUNT(places); i++) {
        const int length = snprintf(path, sizeof path, "%s%s%s/%s", places[i][0], folder, places[i][1], name);
        if (length < (int)sizeof path && try_file(state, path, expected_checksum))
            return;
    }
}

static bool find_debug_file(tl_image_state *state) {
    tl_image_need_sections(state);
    if (!try_build_id(state))
        try_debug_link(state);
    return true;
}

tl_elf_sections tl_elf_debug_sections(tl_image_state *state) {
    tl_image_once(state, TL_STAGE_DEBUG_FILE, find_debug_file);
    return tl_elf_sections_of(state->debug_file);
}

static talon_status decompress(tl_image_state *state, tl_bytes *bytes, talon_error *error) {
    const char *path = state->image.path;
    tl_cursor cursor = tl_bytes_cursor(*bytes, 0);
    const compression_header *header = tl_cursor_take(&cursor, sizeof *header);
    if (header && header->method != COMPRESSION_ZLIB)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "the debug information of %s is compressed, and not with zlib; "
                       "unpack it with objcopy --decompress-debug-sections",
                       path);
    if (!header || header->size / DEFLATE_RATIO_LIMIT > cursor.left)
        return tl_fail_nonsense(error, path, "compressed debug sections");
    uint8_t *plain = tl_image_keep(state, malloc(header->size + 1));
    if (!plain)
        return tl_fail_memory(error);
    if (!tl_inflate(cursor.at, cursor.left, plain, header->size))
        return tl_fail_nonsense(error, path, "compressed debug sections");
    *bytes = (tl_bytes){plain, header->size};
    return TALON_OK;
}

talon_status tl_elf_dwarf_section(tl_image_state *state, const char *name, tl_bytes *bytes, talon_error *error) {
    tl_image_need_sections(state);
    tl_elf_sections sections = tl_elf_sections_of(state->file);
    if (!tl_elf_section_named(&sections, ".debug_info"))
        sections = tl_elf_debug_sections(state);
    char full_name[32];
    snprintf(full_name, sizeof full_name, ".%s", name);
    const tl_elf_section *section = tl_elf_section_named(&sections, full_name);
    *bytes = tl_elf_section_bytes(&sections, section);
    return section && (section->flags & TL_ELF_SECTION_IS_COMPRESSED) ? decompress(state, bytes, error) : TALON_OK;
}
