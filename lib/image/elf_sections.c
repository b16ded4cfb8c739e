// What only the file of an ELF image holds, since the loader does not map it: section headers and the full symbol
// table.
#include "image/elf.h"

#include "os/images.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NOTE_BUILD_ID = 3,
    NOTE_ALIGNMENT = 4,
    INDEX_IS_IN_FIRST_SECTION = 0xffff,
};

tl_bytes tl_elf_section_bytes(const tl_elf_sections *sections, const tl_elf_section *section) {
    if (!section || section->type == TL_ELF_SECTION_NO_BITS)
        return (tl_bytes){0};
    return tl_bytes_slice(sections->file, section->offset, section->size);
}

tl_elf_sections tl_elf_sections_of(tl_bytes file) {
    tl_elf_sections sections = {.file = file};
    const tl_elf_header *header = (const tl_elf_header *)file.start;
    if (file.size < sizeof *header || !tl_elf_recognize(file) || header->sections_offset == 0 ||
        header->section_size != sizeof(tl_elf_section))
        return sections;
    const tl_cursor table = tl_bytes_cursor(file, header->sections_offset);
    const tl_elf_section *items = (const tl_elf_section *)table.at;
    if (table.left < sizeof *items)
        return sections;
    const uint64_t count = header->section_count ? header->section_count : items[0].size;
    const uint64_t names = header->names_section == INDEX_IS_IN_FIRST_SECTION ? items[0].link : header->names_section;
    if (count > table.left / sizeof *items || names >= count)
        return sections;
    sections.items = items;
    sections.names = tl_bytes_strings(tl_elf_section_bytes(&sections, &items[names]));
    sections.count = sections.names.size ? count : 0;
    return sections;
}

const tl_elf_section *tl_elf_section_named(const tl_elf_sections *sections, const char *name) {
    for (size_t i = 0; i < sections->count; i++)
        if (strcmp(tl_bytes_string(sections->names, sections->items[i].name), name) == 0)
            return &sections->items[i];
    return NULL;
}

static const uint8_t *take_padded(tl_cursor *cursor, uint64_t size) {
    return tl_cursor_take(cursor, (size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT);
}

tl_bytes tl_elf_build_id_in(tl_bytes notes) {
    static const char owner[] = "GNU";
    for (tl_cursor cursor = tl_bytes_cursor(notes, 0); cursor.left > 0;) {
        const uint32_t name_size = tl_cursor_u32(&cursor), size = tl_cursor_u32(&cursor), type = tl_cursor_u32(&cursor);
        const uint8_t *name = take_padded(&cursor, name_size), *id = take_padded(&cursor, size);
        if (!cursor.failed && type == NOTE_BUILD_ID && name_size == sizeof owner && !memcmp(name, owner, sizeof owner))
            return (tl_bytes){id, size};
    }
    return (tl_bytes){0};
}

bool tl_elf_has_build_id(tl_bytes file, tl_bytes id) {
    const tl_elf_sections sections = tl_elf_sections_of(file);
    for (size_t i = 0; i < sections.count; i++) {
        if (sections.items[i].type != TL_ELF_SECTION_NOTE)
            continue;
        const tl_bytes found = tl_elf_build_id_in(tl_elf_section_bytes(&sections, &sections.items[i]));
        if (found.size > 0)
            return found.size == id.size && memcmp(found.start, id.start, id.size) == 0;
    }
    return false;
}

static bool has_same_segments(const tl_image_state *state, tl_bytes file) {
    const tl_elf_header *header = (const tl_elf_header *)file.start;
    if (file.size < sizeof *header)
        return false;
    const size_t size = state->elf.program_header_count * sizeof(tl_elf_segment);
    const tl_bytes table = tl_bytes_slice(file, header->segments_offset, size);
    return table.start && memcmp(table.start, state->elf.program_headers, size) == 0;
}

static void copy_part(uint8_t *copy, tl_bytes file, uint64_t offset, uint64_t size) {
    if (tl_bytes_slice(file, offset, size).start)
        memcpy(copy + offset, file.start + offset, size);
}

/// Trades a mapping for a copy of all that the loader left out of it.
static tl_bytes copy_unloaded_parts(tl_bytes file) {
    const tl_elf_sections sections = tl_elf_sections_of(file);
    uint8_t *copy = mmap(NULL, file.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const tl_bytes result = copy == MAP_FAILED ? (tl_bytes){0} : (tl_bytes){copy, file.size};
    if (result.start) {
        const tl_elf_header *header = (const tl_elf_header *)file.start;
        copy_part(copy, file, 0, sizeof *header);
        copy_part(copy, file, header->sections_offset, sections.count * sizeof *sections.items);
        for (size_t i = 0; i < sections.count; i++)
            if (!(sections.items[i].flags & TL_ELF_SECTION_IS_LOADED))
                copy_part(copy, file, sections.items[i].offset, sections.items[i].size);
    }
    tl_mapping_close(&file);
    return result;
}

static uint64_t identity_of(int descriptor) {
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return 0;
    const uint64_t parts[] = {status.st_ino, (uint64_t)status.st_size, (uint64_t)status.st_mtime};
    return tl_hash(parts, sizeof parts);
}

bool tl_elf_has_other_file(const tl_image_state *state) {
    if (state->elf.build_id.size > 0 || state->elf.file_identity == 0)
        return false;
    const int descriptor = tl_os_open_mapped_file(state->image.header);
    if (descriptor < 0)
        return false;
    const uint64_t identity = identity_of(descriptor);
    close(descriptor);
    return identity != state->elf.file_identity;
}

// A build ID proves cheaply that the file at the path is still the one that was loaded. Otherwise the system must say.
static void map_live_file(tl_image_state *state) {
    const tl_bytes id = state->elf.build_id;
    tl_bytes file = tl_mapping_of_loaded(id.size > 0 ? tl_open_for_mapping(state->image.path) : -1);
    if (!has_same_segments(state, file) || !tl_elf_has_build_id(file, id)) {
        tl_mapping_close(&file);
        const int descriptor = tl_os_open_mapped_file(state->image.header);
        state->elf.file_identity = identity_of(descriptor);
        file = tl_mapping_of_loaded(descriptor);
    }
    if (!has_same_segments(state, file))
        tl_mapping_close(&file);
    // Swift's crash reporter takes the lowest mapping of a file for the image, and would lose its symbols.
    state->file = file.start && (uintptr_t)file.start < state->image.header ? copy_unloaded_parts(file) : file;
}

/// Whether a live image has neither code nor section headers, as a stub library has not. Its file would add nothing.
static bool is_bare(const tl_image_state *state) {
    for (size_t i = 0; i < state->image.segment_count; i++)
        if (state->image.segments[i].protection & TL_SEGMENT_EXECUTE)
            return false;
    const tl_elf_header *header =
        (const tl_elf_header *)tl_image_bytes(state, state->image.header, sizeof *header).start;
    return header && header->sections_offset == 0;
}

bool tl_elf_load_sections(tl_image_state *state) {
    if (state->image.memory->live && !is_bare(state))
        map_live_file(state);
    const tl_elf_sections sections = tl_elf_sections_of(state->file);
    state->code_count = 0;
    for (size_t i = 0; i < sections.count; i++) {
        const tl_elf_section *section = &sections.items[i];
        if (!(section->flags & TL_ELF_SECTION_IS_LOADED))
            continue;
        const char *name = tl_bytes_string(sections.names, section->name);
        const tl_range range = {section->address + state->image.slide, section->size};
        tl_image_add_section(state, name, strlen(name), range);
        if (section->flags & TL_ELF_SECTION_IS_CODE)
            tl_image_add_code(state, range);
    }
    if (state->code_count > 0)
        return true;
    for (size_t i = 0; i < state->image.segment_count; i++) {
        const tl_segment *segment = &state->image.segments[i];
        if (segment->protection & TL_SEGMENT_EXECUTE)
            tl_image_add_code(state, (tl_range){segment->range.start, segment->stored_size});
    }
    tl_elf_read_registration(state);
    return true;
}

static bool use_symbols_of(tl_image_state *state, tl_elf_sections sections) {
    for (size_t i = 0; i < sections.count; i++) {
        const tl_elf_section *section = &sections.items[i];
        if (section->type != TL_ELF_SECTION_SYMBOLS || section->link >= sections.count)
            continue;
        tl_symbol_table_set(&state->symbols, &state->image, tl_elf_section_bytes(&sections, section),
                            tl_elf_section_bytes(&sections, &sections.items[section->link]));
        return state->symbols.count > 0;
    }
    return false;
}

bool tl_elf_load_all_symbols(tl_image_state *state) {
    tl_image_need_sections(state);
    state->has_local_symbols =
        use_symbols_of(state, tl_elf_sections_of(state->file)) || use_symbols_of(state, tl_elf_debug_sections(state));
    if (!state->has_local_symbols) {
        tl_image_once(state, TL_STAGE_DYNAMIC_SYMBOLS, state->format->load_dynamic_symbols);
        const tl_bytes records = {state->exports.records, state->exports.count * sizeof(tl_elf_symbol)};
        tl_symbol_table_set(&state->symbols, &state->image, records, state->exports.strings);
    }
    return true;
}
