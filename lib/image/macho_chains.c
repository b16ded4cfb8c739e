// Chained fixups: each pointer holds its own target or import number, and the distance to the next pointer.
#include "image/macho.h"

enum {
    FORMAT_64 = 2,
    FORMAT_64_OFFSET = 6,
    FORMAT_ARM64E_USERLAND = 9,
    FORMAT_ARM64E_USERLAND_24 = 12,

    IMPORTS_PLAIN = 1,
    IMPORTS_WITH_ADDEND = 2,
    IMPORTS_WIDE = 3,

    PAGE_HAS_NO_CHAIN = 0xffff,
};

typedef struct TL_ON_DISK chains_header {
    uint32_t version, starts_offset, imports_offset, names_offset, import_count, imports_format, names_format;
} chains_header;

typedef struct TL_ON_DISK segment_starts {
    uint32_t size;
    uint16_t page_size, format;
    uint64_t segment_offset;
    uint32_t highest_pointer;
    uint16_t page_count;
} segment_starts;

/// A run of bits in a link.
typedef struct field {
    unsigned shift, width;
} field;

static const field plain_is_bind = {63, 1}, plain_next = {51, 12}, plain_target = {0, 36}, plain_top_byte = {36, 8},
                   plain_import = {0, 24}, plain_addend = {24, 8};
static const field arm_is_signed = {63, 1}, arm_is_bind = {62, 1}, arm_next = {51, 11}, arm_target = {0, 43},
                   arm_top_byte = {43, 8}, arm_import = {0, 16}, arm_import_24 = {0, 24}, arm_addend = {32, 19};
static const field signed_target = {0, 32}, signed_discriminator = {32, 16}, signed_uses_address = {48, 1},
                   signed_key = {49, 2};

static uint64_t bits(uint64_t link, field part) {
    return link >> part.shift & ((UINT64_C(1) << part.width) - 1);
}

static bool is_arm64e(unsigned format) {
    return format == TL_CHAIN_FORMAT_ARM64E || format == FORMAT_ARM64E_USERLAND || format == FORMAT_ARM64E_USERLAND_24;
}

static bool bind(const tl_fixups *fixups, uint64_t import, uint64_t addend, tl_pointer *pointer) {
    if (import >= fixups->chain_imports.count)
        return false;
    *pointer = fixups->chain_imports.items[import];
    if (pointer->symbol)
        pointer->addend = (int64_t)((uint64_t)pointer->addend + addend);
    else
        pointer->address += addend;
    return true;
}

bool tl_chain_pointer(const tl_fixups *fixups, uint64_t link, tl_pointer *pointer) {
    const unsigned format = fixups->chain_format;
    const tl_address base = format == FORMAT_64 || format == TL_CHAIN_FORMAT_ARM64E ? 0 : fixups->header;
    if (!is_arm64e(format)) {
        if (bits(link, plain_is_bind))
            return bind(fixups, bits(link, plain_import), bits(link, plain_addend), pointer);
        pointer->address = (base + bits(link, plain_target)) | bits(link, plain_top_byte) << 56;
        return true;
    }
    const bool is_signed = bits(link, arm_is_signed);
    if (bits(link, arm_is_bind)) {
        const uint64_t sign = UINT64_C(1) << (arm_addend.width - 1);
        return bind(fixups, bits(link, format == FORMAT_ARM64E_USERLAND_24 ? arm_import_24 : arm_import),
                    is_signed ? 0 : (bits(link, arm_addend) ^ sign) - sign, pointer);
    }
    pointer->address = is_signed ? fixups->header + bits(link, signed_target)
                                 : (base + bits(link, arm_target)) | bits(link, arm_top_byte) << 56;
    return true;
}

bool tl_chain_signature_rule(const tl_fixups *fixups, uint64_t link, tl_signature_rule *rule) {
    if (!is_arm64e(fixups->chain_format) || !bits(link, arm_is_signed))
        return false;
    *rule = (tl_signature_rule){.key = (uint8_t)bits(link, signed_key),
                                .address_diversity = bits(link, signed_uses_address),
                                .discriminator = (uint16_t)bits(link, signed_discriminator)};
    return true;
}

bool tl_chain_mark(tl_image_state *state, const tl_segment *segment, uint64_t offset) {
    tl_fixups *fixups = &state->fixups;
    if (!fixups->is_link && !(fixups->is_link = calloc(state->file.size / TL_CHAIN_GRAIN / 8 + 1, 1)))
        return false;
    const bool is_arm = is_arm64e(fixups->chain_format);
    for (;;) {
        uint64_t link;
        const uint8_t *bytes =
            tl_bytes_slice((tl_bytes){segment->bytes, segment->stored_size}, offset, sizeof link).start;
        // Real chains never meet, and stopping where they do keeps the work linear.
        if (!bytes || tl_fixups_is_link(fixups, bytes) || (bytes - fixups->file_start) % TL_CHAIN_GRAIN != 0) {
            tl_image_note_damage(state, "a chain of fixups is broken");
            return true;
        }
        const size_t grain = (size_t)(bytes - fixups->file_start) / TL_CHAIN_GRAIN;
        fixups->is_link[grain / 8] |= (uint8_t)(1U << grain % 8);
        memcpy(&link, bytes, sizeof link);
        const uint64_t step = is_arm ? bits(link, arm_next) * sizeof link : bits(link, plain_next) * TL_CHAIN_GRAIN;
        if (step == 0)
            return true;
        offset += step;
    }
}

// The highest library numbers are negative, and say how to search.
static int64_t library_number(uint64_t value, unsigned width) {
    const uint64_t limit = UINT64_C(1) << width;
    return value > limit - 16 ? (int64_t)value - (int64_t)limit : (int64_t)value;
}

static bool read_imports(tl_image_state *state, tl_bytes data, const chains_header *header) {
    const tl_bytes names =
        tl_bytes_strings(tl_bytes_slice(data, header->names_offset, data.size - header->names_offset));
    tl_cursor cursor = tl_bytes_cursor(data, header->imports_offset);
    const bool is_wide = header->imports_format == IMPORTS_WIDE;
    const field library = {0, is_wide ? 16 : 8}, name = is_wide ? (field){32, 32} : (field){9, 23};
    for (uint32_t i = 0; i < header->import_count; i++) {
        const uint64_t word = tl_cursor_uint(&cursor, is_wide ? 8 : 4);
        const int64_t addend = is_wide                                         ? (int64_t)tl_cursor_u64(&cursor)
                               : header->imports_format == IMPORTS_WITH_ADDEND ? (int32_t)tl_cursor_u32(&cursor)
                                                                               : 0;
        if (cursor.failed || bits(word, name) >= names.size)
            tl_image_note_damage(state, "the table of imports is damaged");
        if (cursor.failed)
            break;
        const tl_pointer target = tl_macho_bind_target(state, tl_bytes_string(names, bits(word, name)),
                                                       library_number(bits(word, library), library.width), addend);
        if (!TL_PUSH(&state->fixups.chain_imports, target))
            return false;
    }
    return true;
}

static talon_status read_segment(tl_image_state *state, const tl_segment *segment, tl_cursor cursor,
                                 talon_error *error) {
    const segment_starts *starts = tl_cursor_take(&cursor, sizeof *starts);
    if (!segment || !starts || cursor.left / sizeof(uint16_t) < starts->page_count) {
        tl_image_note_damage(state, "the starts of the fixup chains are damaged");
        return TALON_OK;
    }
    const unsigned format = starts->format, earlier = state->fixups.chain_format;
    if ((format != FORMAT_64 && format != FORMAT_64_OFFSET && !is_arm64e(format)) || (earlier && earlier != format))
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "%s has chained fixups of format %u, which Talon does not know; it reads those of programs and "
                       "libraries, not of kernels, firmware or the shared cache",
                       state->image.path, format);
    state->fixups.chain_format = format;
    for (uint64_t page = 0; page < starts->page_count; page++) {
        const uint16_t first = tl_cursor_u16(&cursor);
        if (first != PAGE_HAS_NO_CHAIN && !tl_chain_mark(state, segment, page * starts->page_size + first))
            return tl_fail_memory(error);
    }
    return TALON_OK;
}

talon_status tl_macho_load_chains(tl_image_state *state, talon_error *error) {
    if (!tl_macho_find_command(state->macho.commands, TL_MACHO_CHAINED_FIXUPS, 0))
        return TALON_OK;
    const tl_bytes data = tl_macho_command_data(state, TL_MACHO_CHAINED_FIXUPS);
    const chains_header *header = (const chains_header *)data.start;
    if (data.size < sizeof *header || header->version != 0 || header->names_format != 0 ||
        header->imports_format < IMPORTS_PLAIN || header->imports_format > IMPORTS_WIDE)
        return tl_fail_nonsense(error, state->image.path, "chained fixups");
    if (!read_imports(state, data, header))
        return tl_fail_memory(error);
    tl_cursor cursor = tl_bytes_cursor(data, header->starts_offset);
    const uint32_t segment_count = tl_cursor_u32(&cursor);
    for (uint32_t i = 0; i < segment_count && i <= state->image.segment_count; i++) {
        const uint64_t offset = tl_cursor_u32(&cursor);
        if (offset != 0)
            TL_TRY(read_segment(state, tl_macho_segment_numbered(state, i),
                                tl_bytes_cursor(data, header->starts_offset + offset), error));
    }
    if (cursor.failed)
        tl_image_note_damage(state, "the starts of the fixup chains are damaged");
    return TALON_OK;
}
