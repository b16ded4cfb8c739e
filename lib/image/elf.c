// What the loader reads of an ELF image: its header, segments and dynamic entries.
#include "image/elf.h"

enum {
    CLASS_32 = 1,
    CLASS_64 = 2,
    LITTLE_ENDIAN_ORDER = 1,
    BIG_ENDIAN_ORDER = 2,
    TYPE_OBJECT = 1,
    TYPE_EXECUTABLE = 2,
    TYPE_SHARED = 3,
    MACHINE_X86_64 = 62,
    MACHINE_ARM64 = 183,

    SEGMENT_LOAD = 1,
    SEGMENT_DYNAMIC = 2,
    SEGMENT_INTERPRETER = 3,
    SEGMENT_NOTE = 4,
    SEGMENT_UNWIND_HEADER = 0x6474e550,
    SEGMENT_EXECUTE = 1,
    SEGMENT_WRITE = 2,
    SEGMENT_READ = 4,
    SEGMENT_LIMIT = 4096,

    FLAG_1_PIE = 0x8000000,
};

typedef struct TL_ON_DISK dynamic_entry {
    uint64_t tag, value;
} dynamic_entry;

static const dynamic_entry *next_entry(tl_cursor *cursor) {
    const dynamic_entry *entry = tl_cursor_take(cursor, sizeof *entry);
    return entry && entry->tag != TL_ELF_TAG_END ? entry : NULL;
}

uint64_t tl_elf_dynamic_value(const tl_image_state *state, tl_elf_tag tag) {
    tl_cursor cursor = tl_bytes_cursor(state->elf.dynamic, 0);
    for (const dynamic_entry *entry; (entry = next_entry(&cursor));)
        if (entry->tag == tag)
            return entry->value;
    return 0;
}

// glibc slides some entries in place; other loaders, and the kernel's vDSO, leave them as linked.
static tl_cursor dynamic_cursor(const tl_image_state *state, tl_elf_tag tag) {
    const uint64_t value = tl_elf_dynamic_value(state, tag);
    if (value == 0)
        return tl_cursor_over(NULL, 0);
    return tl_image_cursor(state, tl_range_contains(state->image.extent, value) ? value : value + state->image.slide);
}

tl_bytes tl_elf_dynamic_table(const tl_image_state *state, tl_elf_tag tag, tl_elf_tag size_tag) {
    const tl_cursor cursor = dynamic_cursor(state, tag);
    return tl_bytes_slice((tl_bytes){cursor.at, cursor.left}, 0, tl_elf_dynamic_value(state, size_tag));
}

tl_bytes tl_elf_dynamic_symbols(const tl_image_state *state) {
    const tl_cursor cursor = dynamic_cursor(state, TL_ELF_TAG_SYMBOLS);
    return (tl_bytes){cursor.at, cursor.left};
}

// The last symbol ends the chain of the highest bucket. 0 if no symbol is hashed.
static uint64_t count_by_gnu_hash(tl_cursor table) {
    const uint32_t bucket_count = tl_cursor_u32(&table), first_hashed = tl_cursor_u32(&table);
    const uint64_t filter_words = tl_cursor_u32(&table);
    tl_cursor_take(&table, sizeof(uint32_t) + filter_words * sizeof(uint64_t));
    uint64_t last = 0;
    for (uint32_t i = 0; i < bucket_count && !table.failed; i++) {
        const uint32_t first = tl_cursor_u32(&table);
        last = first > last ? first : last;
    }
    if (last == 0 || last < first_hashed)
        return 0;
    tl_cursor_take(&table, (last - first_hashed) * sizeof(uint32_t));
    while (!(tl_cursor_u32(&table) & 1) && !table.failed)
        last++;
    return table.failed ? 0 : last + 1;
}

static bool load_dynamic_symbols(tl_image_state *state) {
    tl_cursor hash = dynamic_cursor(state, TL_ELF_TAG_HASH);
    tl_cursor_u32(&hash);
    uint64_t count = tl_cursor_u32(&hash);
    if (count == 0)
        count = count_by_gnu_hash(dynamic_cursor(state, TL_ELF_TAG_GNU_HASH));
    if (count == 0)
        count = tl_elf_relocated_symbol_count(state);
    const tl_bytes records = tl_bytes_slice(tl_elf_dynamic_symbols(state), 0, count * sizeof(tl_elf_symbol));
    const tl_bytes strings = tl_elf_dynamic_table(state, TL_ELF_TAG_STRINGS, TL_ELF_TAG_STRINGS_SIZE);
    tl_symbol_table_set(&state->exports, &state->image, records, strings);
    tl_symbol_table_set(&state->imports, &state->image, records, strings);
    return true;
}

static const char *dynamic_string(const tl_image_state *state, uint64_t offset) {
    const tl_bytes strings = tl_elf_dynamic_table(state, TL_ELF_TAG_STRINGS, TL_ELF_TAG_STRINGS_SIZE);
    return tl_bytes_string(tl_bytes_strings(strings), offset);
}

const char *tl_image_soname(const tl_image *image) {
    const uint64_t offset = tl_elf_dynamic_value(image->state, TL_ELF_TAG_SONAME);
    return offset ? dynamic_string(image->state, offset) : "";
}

static const char *needed(const tl_image_state *state, size_t index) {
    tl_cursor cursor = tl_bytes_cursor(state->elf.dynamic, 0);
    for (const dynamic_entry *entry; (entry = next_entry(&cursor));)
        if (entry->tag == TL_ELF_TAG_NEEDED && index-- == 0)
            return dynamic_string(state, entry->value);
    return NULL;
}

static const tl_format elf_format = {
    .load_sections = tl_elf_load_sections,
    .load_swift_version = tl_elf_load_swift_version,
    .load_dynamic_symbols = load_dynamic_symbols,
    .load_all_symbols = tl_elf_load_all_symbols,
    .load_functions = tl_elf_load_functions,
    .function_start = tl_elf_function_start,
    .function_size = tl_elf_function_size,
    .each_import = tl_elf_each_import,
    .needed = needed,
    .dwarf_section = tl_elf_dwarf_section,
};

static tl_segment make_segment(const tl_image_state *state, const tl_elf_segment *header) {
    tl_segment segment = {.range = {header->address + state->image.slide, header->memory_size},
                          .protection = (header->flags & SEGMENT_READ ? TL_SEGMENT_READ : 0U) |
                                        (header->flags & SEGMENT_WRITE ? TL_SEGMENT_WRITE : 0U) |
                                        (header->flags & SEGMENT_EXECUTE ? TL_SEGMENT_EXECUTE : 0U)};
    tl_bytes bytes = {(const uint8_t *)(uintptr_t)segment.range.start, header->file_size};
    if (!state->image.memory->live)
        bytes = tl_bytes_slice(state->file, header->offset, header->file_size);
    segment.bytes = bytes.start;
    segment.stored_size = bytes.size < header->memory_size ? bytes.size : header->memory_size;
    return segment;
}

static bool read_segments(tl_image_state *state, const tl_elf_segment *headers, size_t count) {
    tl_segment *segments = tl_image_keep(state, calloc(count + 1, sizeof *segments));
    if (!segments)
        return false;
    size_t loaded = 0;
    for (const tl_elf_segment *header = headers; header < headers + count; header++) {
        if (header->type != SEGMENT_LOAD)
            continue;
        if (loaded == 0)
            state->image.header = header->address - header->offset + state->image.slide;
        segments[loaded++] = make_segment(state, header);
    }
    tl_image_set_segments(state, segments, loaded);
    state->format = &elf_format;
    state->elf = (tl_elf_state){.program_headers = headers, .program_header_count = count};
    for (const tl_elf_segment *header = headers; header < headers + count; header++) {
        const tl_address address = header->address + state->image.slide;
        if (header->type == SEGMENT_DYNAMIC)
            state->elf.dynamic = tl_image_bytes(state, address, header->file_size);
        else if (header->type == SEGMENT_UNWIND_HEADER)
            state->elf.unwind_header = address;
        else if (header->type == SEGMENT_NOTE && state->elf.build_id.size == 0)
            state->elf.build_id = tl_elf_build_id_in(tl_image_bytes(state, address, header->file_size));
    }
    return true;
}

static const void *keep_copy(tl_image_state *state, const void *bytes, size_t size) {
    void *copy = tl_image_keep(state, malloc(size + 1));
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

// The headers and the build ID are copied, so that they can be compared after the image is gone.
bool tl_elf_open_live(tl_image_state *state, const void *program_headers, size_t count) {
    const tl_elf_segment *headers = keep_copy(state, program_headers, count * sizeof *headers);
    if (!headers || !read_segments(state, headers, count))
        return false;
    state->elf.build_id.start = keep_copy(state, state->elf.build_id.start, state->elf.build_id.size);
    return state->elf.build_id.start != NULL;
}

bool tl_elf_is_same_live(const tl_image_state *state, const void *program_headers, size_t count) {
    const tl_elf_state *elf = &state->elf;
    if (count != elf->program_header_count ||
        memcmp(program_headers, elf->program_headers, count * sizeof(tl_elf_segment)) != 0)
        return false;
    for (const tl_elf_segment *header = elf->program_headers; header < elf->program_headers + count; header++) {
        if (header->type != SEGMENT_NOTE)
            continue;
        const tl_bytes id =
            tl_elf_build_id_in(tl_image_bytes(state, header->address + state->image.slide, header->file_size));
        if (id.size > 0)
            return id.size == elf->build_id.size && memcmp(id.start, elf->build_id.start, id.size) == 0;
    }
    return elf->build_id.size == 0;
}

bool tl_elf_recognize(tl_bytes file) {
    return file.size >= 4 && memcmp(file.start, "\177ELF", 4) == 0;
}

static talon_status check_header(const tl_image_state *state, talon_error *error) {
    const char *path = state->image.path;
    const tl_elf_header *header = (const tl_elf_header *)state->file.start;
    if (state->file.size > offsetof(tl_elf_header, word_class) && header->word_class == CLASS_32)
        return tl_fail_foreign(error, path, "a 32-bit ELF file");
    if (state->file.size < sizeof *header)
        return tl_fail_cut_short(error, path, "header");
    if (header->byte_order == BIG_ENDIAN_ORDER)
        return tl_fail_foreign(error, path, "a big-endian ELF file");
    if (header->word_class != CLASS_64 || header->byte_order != LITTLE_ENDIAN_ORDER)
        return tl_fail_nonsense(error, path, "first bytes");
    if (header->machine != MACHINE_X86_64 && header->machine != MACHINE_ARM64)
        return tl_fail_foreign(error, path, "an ELF file for another processor");
    if (header->type == TYPE_OBJECT)
        return tl_fail_foreign(error, path, "an object file, which must be linked first");
    if (header->type != TYPE_EXECUTABLE && header->type != TYPE_SHARED)
        return tl_fail_foreign(error, path, "a core dump or another ELF file that cannot be loaded");
    if (header->segment_size != sizeof(tl_elf_segment) || header->segment_count > SEGMENT_LIMIT)
        return tl_fail_nonsense(error, path, "program headers");
    return TALON_OK;
}

static talon_status check_extents(const tl_image_state *state, const tl_elf_segment *segments, talon_error *error) {
    const char *path = state->image.path;
    const tl_elf_header *header = (const tl_elf_header *)state->file.start;
    if (!segments)
        return tl_fail_cut_short(error, path, "program headers");
    const tl_elf_sections sections = tl_elf_sections_of(state->file);
    const tl_elf_section *text = tl_elf_section_named(&sections, ".text");
    if (text && text->type == TL_ELF_SECTION_NO_BITS)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "%s is a separate debug file, with no code or metadata; name the binary that it belongs to, "
                       "and Talon will find this file through its debug link or build ID",
                       path);
    for (const tl_elf_segment *segment = segments; segment < segments + header->segment_count; segment++) {
        if (segment->type != SEGMENT_LOAD)
            continue;
        if (segment->memory_size > UINT64_MAX - segment->address)
            return tl_fail_nonsense(error, path, "program headers");
        if (segment->file_size && !tl_bytes_slice(state->file, segment->offset, segment->file_size).start)
            return tl_fail_cut_short(error, path, "segments");
    }
    if (!tl_bytes_slice(state->file, header->sections_offset, header->section_count * sizeof(tl_elf_section)).start)
        return tl_fail_cut_short(error, path, "section headers");
    return TALON_OK;
}

static void describe(const tl_image_state *state, talon_file_info *info) {
    const tl_elf_header *header = (const tl_elf_header *)state->file.start;
    bool has_interpreter = false;
    for (size_t i = 0; i < state->elf.program_header_count; i++)
        has_interpreter |= state->elf.program_headers[i].type == SEGMENT_INTERPRETER;
    info->is_position_independent = header->type == TYPE_SHARED;
    // Some libraries, such as the C library, can be run too; they have a soname.
    info->is_executable = header->type == TYPE_EXECUTABLE ||
                          (tl_elf_dynamic_value(state, TL_ELF_TAG_FLAGS_1) & FLAG_1_PIE) ||
                          (has_interpreter && !tl_elf_dynamic_value(state, TL_ELF_TAG_SONAME));
    info->is_static = info->is_executable && !has_interpreter;
}

talon_status tl_elf_open(tl_image_state *state, talon_file_info *info, talon_error *error) {
    TL_TRY(check_header(state, error));
    const tl_elf_header *header = (const tl_elf_header *)state->file.start;
    const tl_bytes table =
        tl_bytes_slice(state->file, header->segments_offset, header->segment_count * sizeof(tl_elf_segment));
    const tl_elf_segment *segments = (const tl_elf_segment *)table.start;
    TL_TRY(check_extents(state, segments, error));
    state->own.target = (tl_target){.cpu = header->machine == MACHINE_ARM64 ? TALON_CPU_ARM64 : TALON_CPU_X86_64,
                                    .format = TALON_FORMAT_ELF};
    if (!read_segments(state, segments, header->segment_count) || !tl_elf_load_fixups(state))
        return tl_fail_memory(error);
    describe(state, info);
    return TALON_OK;
}
