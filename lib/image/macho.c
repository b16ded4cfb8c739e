// The load commands of a Mach-O image: its segments, sections and function starts.
#include "image/macho.h"

static const uint32_t command_is_required = 0x80000000, section_is_all_code = 0x80000000;

enum {
    TYPE_OBJECT = 1,
    TYPE_EXECUTABLE = 2,
    TYPE_LIBRARY = 6,
    TYPE_BUNDLE = 8,
    TYPE_DEBUG = 10,
    FLAG_PIE = 0x200000,
    SECTION_HAS_CODE = 0x400,
    SEGMENT_LIMIT = 4096,
    IMAGE_INFO_SWIFT_VERSION = 5, ///< The byte of __objc_imageinfo that is not 0 when Swift made the image. The
                                  ///< compiler's minor and major versions follow.
};

typedef struct TL_ON_DISK encryption_command {
    tl_macho_command command;
    tl_macho_extent encrypted;
    uint32_t system;
} encryption_command;

typedef struct TL_ON_DISK library_command {
    tl_macho_command command;
    uint32_t name_offset;
} library_command;

static const tl_macho_command *take_command(tl_cursor *commands) {
    const tl_macho_command *command = tl_cursor_take(commands, sizeof *command);
    if (command && command->size >= sizeof *command && tl_cursor_take(commands, command->size - sizeof *command))
        return command;
    commands->failed = true;
    return NULL;
}

const void *tl_macho_next_command(tl_cursor *commands, tl_macho_command_kind kind, size_t size) {
    for (const tl_macho_command *command; (command = take_command(commands));)
        if ((command->kind & ~command_is_required) == kind && command->size >= size)
            return command;
    return NULL;
}

const void *tl_macho_find_command(tl_bytes commands, tl_macho_command_kind kind, size_t size) {
    tl_cursor cursor = tl_bytes_cursor(commands, 0);
    return tl_macho_next_command(&cursor, kind, size);
}

tl_bytes tl_macho_commands_of(tl_bytes slice) {
    const tl_macho_header *header = (const tl_macho_header *)slice.start;
    return slice.size < sizeof *header ? (tl_bytes){0} : tl_bytes_slice(slice, sizeof *header, header->commands_size);
}

static const tl_macho_segment *next_segment(tl_cursor *commands) {
    return tl_macho_next_command(commands, TL_MACHO_SEGMENT, sizeof(tl_macho_segment));
}

tl_macho_sections tl_macho_sections_of(tl_bytes commands) {
    return (tl_macho_sections){.commands = tl_bytes_cursor(commands, 0)};
}

const tl_macho_section *tl_macho_next_section(tl_macho_sections *sections) {
    for (;;) {
        const tl_macho_segment *segment = sections->segment;
        if (segment && sections->next < segment->section_count &&
            sections->next < (segment->command.size - sizeof *segment) / sizeof(tl_macho_section))
            return &segment->sections[sections->next++];
        sections->next = 0;
        sections->segment = next_segment(&sections->commands);
        if (!sections->segment)
            return NULL;
    }
}

tl_bytes tl_macho_link_edit(const tl_image_state *state, uint64_t offset, uint64_t size) {
    return tl_bytes_slice(state->macho.link_edit, offset - state->macho.link_edit_offset, size);
}

tl_bytes tl_macho_command_data(const tl_image_state *state, tl_macho_command_kind kind) {
    const tl_macho_data_command *command = tl_macho_find_command(state->macho.commands, kind, sizeof *command);
    return command ? tl_macho_link_edit(state, command->data.offset, command->data.size) : (tl_bytes){0};
}

const tl_segment *tl_macho_segment_numbered(const tl_image_state *state, uint64_t index) {
    index -= state->macho.has_page_zero;
    return index < state->image.segment_count ? &state->image.segments[index] : NULL;
}

static bool load_sections(tl_image_state *state) {
    tl_macho_sections sections = tl_macho_sections_of(state->macho.commands);
    state->code_count = 0;
    size_t number = 1;
    for (const tl_macho_section *section; (section = tl_macho_next_section(&sections)); number++) {
        const tl_range range = {section->address + state->image.slide, section->size};
        tl_image_add_section(state, section->name, strnlen(section->name, sizeof section->name), range);
        const bool is_code = section->flags & (section_is_all_code | SECTION_HAS_CODE);
        if (is_code)
            tl_image_add_code(state, range);
        if (is_code && number < TL_COUNT(state->macho.section_is_code)) {
            state->macho.section_is_code[number] = true;
            state->macho.code_section = (uint8_t)number;
        }
        if (strncmp(section->name, "__objc_imageinfo", sizeof section->name) == 0) {
            tl_cursor version = tl_image_cursor(state, range.start + IMAGE_INFO_SWIFT_VERSION);
            state->has_swift |= tl_cursor_u8(&version) != 0;
            state->swift_version = tl_cursor_u8(&version);
            state->swift_version += 100U * tl_cursor_u8(&version);
        }
    }
    return true;
}

static bool load_swift_version(tl_image_state *state) {
    tl_image_need_sections(state);
    return true;
}

static bool load_functions(tl_image_state *state) {
    tl_cursor cursor = tl_bytes_cursor(tl_macho_command_data(state, TL_MACHO_FUNCTION_STARTS), 0);
    state->macho.function_starts.count = 0;
    tl_address address = state->image.header;
    for (uint64_t step; (step = tl_cursor_uleb(&cursor)) != 0 && step <= UINT64_MAX - address;) {
        address += step;
        if (!TL_PUSH(&state->macho.function_starts, address))
            return false;
    }
    state->function_count = state->macho.function_starts.count;
    return true;
}

static tl_address function_start(const tl_image_state *state, size_t index) {
    return state->macho.function_starts.items[index];
}

static uint64_t function_size(const tl_image_state *state, size_t index) {
    const tl_address start = function_start(state, index);
    const tl_range code = tl_image_code_at(&state->image, start);
    if (index + 1 < state->function_count && tl_range_contains(code, function_start(state, index + 1)))
        return function_start(state, index + 1) - start;
    return code.size ? code.start + code.size - start : 0;
}

static const char *needed(const tl_image_state *state, size_t index) {
    static const tl_macho_command_kind kinds[] = {TL_MACHO_LIBRARY, TL_MACHO_WEAK_LIBRARY};
    for (size_t i = 0; i < TL_COUNT(kinds); i++) {
        tl_cursor cursor = tl_bytes_cursor(state->macho.commands, 0);
        for (const library_command *library; (library = tl_macho_next_command(&cursor, kinds[i], sizeof *library));) {
            const tl_bytes bytes = {(const uint8_t *)library, library->command.size};
            tl_cursor name = tl_bytes_cursor(bytes, library->name_offset);
            if (index-- == 0)
                return tl_cursor_string(&name);
        }
    }
    return NULL;
}

static const tl_format macho_format = {
    .load_sections = load_sections,
    .load_swift_version = load_swift_version,
    .load_dynamic_symbols = tl_macho_load_dynamic_symbols,
    .load_all_symbols = tl_macho_load_all_symbols,
    .load_functions = load_functions,
    .function_start = function_start,
    .function_size = function_size,
    .each_import = tl_macho_each_import,
    .needed = needed,
    .dwarf_section = tl_macho_dwarf_section,
};

static tl_segment make_segment(const tl_image_state *state, const tl_macho_segment *command) {
    tl_segment segment = {.range = {command->address + state->image.slide, command->size},
                          .protection =
                              command->protection & (TL_SEGMENT_READ | TL_SEGMENT_WRITE | TL_SEGMENT_EXECUTE)};
    tl_bytes bytes = {(const uint8_t *)(uintptr_t)segment.range.start, command->file_size};
    if (!state->image.memory->live)
        bytes = tl_bytes_slice(state->file, command->offset, command->file_size);
    segment.bytes = bytes.start;
    segment.stored_size = bytes.size < command->size ? bytes.size : command->size;
    return segment;
}

static bool read_segments(tl_image_state *state, tl_bytes commands) {
    size_t count = 0;
    for (tl_cursor cursor = tl_bytes_cursor(commands, 0); next_segment(&cursor);)
        count++;
    tl_segment *segments = tl_image_keep(state, calloc(count + 1, sizeof *segments));
    if (!segments)
        return false;
    state->format = &macho_format;
    state->macho.commands = commands;
    count = 0;
    tl_cursor cursor = tl_bytes_cursor(commands, 0);
    for (const tl_macho_segment *command; (command = next_segment(&cursor));) {
        if (count == 0 && !state->macho.has_page_zero && command->protection == 0 && command->file_size == 0) {
            state->macho.has_page_zero = true;
            continue;
        }
        const tl_segment segment = segments[count++] = make_segment(state, command);
        if (strncmp(command->name, "__TEXT", sizeof command->name) == 0)
            state->image.header = segment.range.start;
        if (strncmp(command->name, "__LINKEDIT", sizeof command->name) == 0) {
            state->macho.link_edit = (tl_bytes){segment.bytes, segment.stored_size};
            state->macho.link_edit_offset = command->offset;
        }
    }
    tl_image_set_segments(state, segments, count);
    return true;
}

static tl_bytes live_commands(const void *header) {
    return tl_macho_commands_of((tl_bytes){header, PTRDIFF_MAX});
}

bool tl_macho_open_live(tl_image_state *state, const void *header) {
    const tl_bytes commands = live_commands(header);
    state->macho.commands_hash = tl_hash(commands.start, commands.size);
    return read_segments(state, commands);
}

bool tl_macho_is_same_live(const tl_image_state *state, const void *header) {
    const tl_bytes commands = live_commands(header);
    return state->macho.commands_hash == tl_hash(commands.start, commands.size);
}

static talon_status check_kind(const tl_image_state *state, talon_error *error) {
    const char *path = state->image.path;
    const uint32_t type = ((const tl_macho_header *)state->file.start)->type;
    if (type == TYPE_OBJECT)
        return tl_fail_foreign(error, path, "an object file, which must be linked first");
    if (type == TYPE_DEBUG)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "%s is a separate debug file, with no code; name the binary that it belongs to, and Talon will "
                       "find the dSYM bundle beside it",
                       path);
    if (type != TYPE_EXECUTABLE && type != TYPE_LIBRARY && type != TYPE_BUNDLE)
        return tl_fail_foreign(error, path, "a core dump or another Mach-O file that cannot be loaded");
    return TALON_OK;
}

static talon_status check_commands(const tl_image_state *state, tl_bytes commands, talon_error *error) {
    const char *path = state->image.path;
    if (!commands.start)
        return tl_fail_cut_short(error, path, "load commands");
    tl_cursor cursor = tl_bytes_cursor(commands, 0);
    for (uint32_t left = ((const tl_macho_header *)state->file.start)->command_count; left > 0; left--)
        if (!take_command(&cursor))
            return tl_fail_nonsense(error, path, "load commands");
    cursor = tl_bytes_cursor(commands, 0);
    size_t count = 0;
    for (const tl_macho_segment *segment; (segment = next_segment(&cursor));) {
        if (++count > SEGMENT_LIMIT || segment->size > UINT64_MAX - segment->address)
            return tl_fail_nonsense(error, path, "segments");
        if (segment->file_size && !tl_bytes_slice(state->file, segment->offset, segment->file_size).start)
            return tl_fail_cut_short(error, path, "segments");
    }
    const encryption_command *encryption = tl_macho_find_command(commands, TL_MACHO_ENCRYPTION, sizeof *encryption);
    if (encryption && encryption->system != 0)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "%s is encrypted, as apps from the App Store are; use a build that is not, such as the one in "
                       "its Xcode archive",
                       path);
    return TALON_OK;
}

talon_status tl_macho_open(tl_image_state *state, talon_file_info *info, talon_error *error) {
    const tl_macho_header *header = (const tl_macho_header *)state->file.start;
    const tl_bytes commands = tl_macho_commands_of(state->file);
    TL_TRY(check_kind(state, error));
    TL_TRY(check_commands(state, commands, error));
    state->own.target = tl_macho_target(header);
    if (!read_segments(state, commands))
        return tl_fail_memory(error);
    state->fixups.file_start = state->file.start;
    state->fixups.header = state->image.header;
    TL_TRY(tl_macho_load_chains(state, error));
    if (!tl_macho_load_binds(state))
        return tl_fail_memory(error);
    state->own.fixups = &state->fixups;
    info->is_executable = header->type == TYPE_EXECUTABLE;
    info->is_static = info->is_executable && !tl_macho_find_command(commands, TL_MACHO_LOADER, 0);
    info->is_position_independent = !info->is_executable || (header->flags & FLAG_PIE);
    info->refuses_libraries = info->is_executable ? tl_macho_restriction(state) : NULL;
    return TALON_OK;
}
