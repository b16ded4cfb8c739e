// The symbols of a Mach-O image: its symbol table, its export trie, and the names of its GOT slots.
#include "image/macho.h"

#include "base/text.h"

enum {
    EXPORT_KIND_MASK = 0x3,
    EXPORT_KIND_REGULAR = 0,
    EXPORT_IS_WEAK = 0x4,
    EXPORT_IS_FOREIGN = 0x8,
    EXPORT_NAMES_RATIO_LIMIT = 256, ///< How many times its own size the names of a trie may add up to.

    LIBRARY_MAIN_EXECUTABLE = -1, ///< 0 is the image itself, and lower numbers search all images.
    INDIRECT_SYMBOL_MASK = 0x3fffffff,
};

typedef struct TL_ON_DISK symbols_command {
    tl_macho_command command;
    uint32_t offset, count;
    tl_macho_extent strings;
} symbols_command;

typedef struct TL_ON_DISK dynamic_symbols_command {
    tl_macho_command command;
    uint32_t first_local, local_count, first_external, external_count, first_undefined, undefined_count;
    uint32_t obsolete[6];
    uint32_t indirect_offset, indirect_count;
} dynamic_symbols_command;

typedef struct symbol_records {
    tl_bytes records, strings;
} symbol_records;

static symbol_records own_records(const tl_image_state *state) {
    const symbols_command *command = tl_macho_find_command(state->macho.commands, TL_MACHO_SYMBOLS, sizeof *command);
    if (!command)
        return (symbol_records){0};
    return (symbol_records){tl_macho_link_edit(state, command->offset, command->count * sizeof(tl_macho_symbol)),
                            tl_macho_link_edit(state, command->strings.offset, command->strings.size)};
}

static symbol_records debug_records(tl_image_state *state) {
    const tl_bytes file = tl_macho_debug_binary(state);
    const symbols_command *command =
        tl_macho_find_command(tl_macho_commands_of(file), TL_MACHO_SYMBOLS, sizeof *command);
    if (!command)
        return (symbol_records){0};
    return (symbol_records){tl_bytes_slice(file, command->offset, command->count * sizeof(tl_macho_symbol)),
                            tl_bytes_slice(file, command->strings.offset, command->strings.size)};
}

static tl_bytes export_trie(const tl_image_state *state) {
    const tl_macho_loader_info *info = tl_macho_find_command(state->macho.commands, TL_MACHO_LOADER_INFO, sizeof *info);
    return info && info->exports.size ? tl_macho_link_edit(state, info->exports.offset, info->exports.size)
                                      : tl_macho_command_data(state, TL_MACHO_EXPORT_TRIE);
}

typedef struct trie_node {
    tl_cursor edges; ///< Each is a piece of a name and the offset of a node.
    unsigned edge_count;
    bool is_export, is_weak;
    tl_address address;
    size_t name_length;
} trie_node;

static trie_node read_node(const tl_image_state *state, tl_bytes trie, uint64_t offset) {
    trie_node node = {.edges = tl_bytes_cursor(trie, offset)};
    const uint64_t size = tl_cursor_uleb(&node.edges);
    tl_cursor export = tl_cursor_over(tl_cursor_take(&node.edges, size), size);
    const uint64_t flags = tl_cursor_uleb(&export);
    node.address = state->image.header + tl_cursor_uleb(&export);
    node.is_export = !export.failed && (flags & (EXPORT_KIND_MASK | EXPORT_IS_FOREIGN)) == EXPORT_KIND_REGULAR;
    node.is_weak = flags & EXPORT_IS_WEAK;
    node.edge_count = tl_cursor_u8(&node.edges);
    return node;
}

static bool find_export(const tl_image_state *state, const char *name, tl_address *address) {
    const tl_bytes trie = export_trie(state);
    trie_node node = read_node(state, trie, 0);
    while (*name && node.edge_count-- > 0) {
        const char *piece = tl_cursor_string(&node.edges);
        const uint64_t child = tl_cursor_uleb(&node.edges);
        const size_t length = strlen(piece);
        if (length > 0 && strncmp(name, piece, length) == 0) {
            name += length;
            node = read_node(state, trie, child);
        }
    }
    *address = node.address;
    return !*name && node.is_export;
}

tl_pointer tl_macho_bind_target(tl_image_state *state, const char *name, int64_t library, int64_t addend) {
    tl_address address;
    if (library <= 0 && library != LIBRARY_MAIN_EXECUTABLE && find_export(state, name, &address))
        return (tl_pointer){.address = address + (uint64_t)addend};
    return (tl_pointer){.symbol = tl_macho_plain_name(name), .addend = addend};
}

/// Spells a trie out as symbol records, so that one kind of table serves all lookups.
typedef struct trie_reader {
    TL_ARRAY(trie_node) path;
    TL_ARRAY(tl_macho_symbol) records;
    tl_text name, strings;
} trie_reader;

static bool add_export(tl_image_state *state, trie_reader *reader, const trie_node *node) {
    const tl_macho_symbol record = {
        .name = (uint32_t)reader->strings.length,
        .type = TL_MACHO_SYMBOL_IN_SECTION | TL_MACHO_SYMBOL_EXTERNAL,
        .section = tl_image_code_at(&state->image, node->address).size ? state->macho.code_section : 0,
        .details = node->is_weak ? TL_MACHO_WEAK_DEFINITION : 0,
        .value = node->address - state->image.slide};
    tl_text_append(&reader->strings, tl_text_string(&reader->name), reader->name.length + 1);
    return TL_PUSH(&reader->records, record);
}

static bool walk_trie(tl_image_state *state, trie_reader *reader) {
    const tl_bytes trie = export_trie(state);
    const size_t names_limit =
        trie.size < UINT32_MAX / EXPORT_NAMES_RATIO_LIMIT ? trie.size * EXPORT_NAMES_RATIO_LIMIT : UINT32_MAX;
    // A real trie has each edge once, so more edge bytes than it holds mean a cycle.
    size_t edge_bytes = 0;
    tl_text_put(&reader->strings, '\0');
    if (!TL_PUSH(&reader->path, read_node(state, trie, 0)))
        return false;
    while (reader->path.count > 0 && edge_bytes <= trie.size && reader->strings.length < names_limit) {
        trie_node *parent = &reader->path.items[reader->path.count - 1];
        if (parent->edge_count-- == 0 || parent->edges.failed) {
            reader->path.count--;
            continue;
        }
        const char *piece = tl_cursor_string(&parent->edges);
        edge_bytes += strlen(piece) + 1;
        reader->name.length = parent->name_length;
        tl_text_add(&reader->name, piece);
        trie_node node = read_node(state, trie, tl_cursor_uleb(&parent->edges));
        node.name_length = reader->name.length;
        if (reader->name.failed || (node.is_export && !add_export(state, reader, &node)) ||
            !TL_PUSH(&reader->path, node))
            return false;
    }
    return !reader->strings.failed;
}

bool tl_macho_load_dynamic_symbols(tl_image_state *state) {
    tl_image_need_sections(state);
    trie_reader reader = {0};
    const bool succeeded = walk_trie(state, &reader) && TL_RESERVE(&state->owned, 2);
    TL_ARRAY_FREE(&reader.path);
    tl_text_free(&reader.name);
    if (!succeeded) {
        TL_ARRAY_FREE(&reader.records);
        tl_text_free(&reader.strings);
        return false;
    }
    const tl_bytes records = {tl_image_keep(state, reader.records.items),
                              reader.records.count * sizeof(tl_macho_symbol)};
    const tl_bytes strings = {tl_image_keep(state, reader.strings.bytes), reader.strings.length};
    tl_symbol_table_set(&state->exports, &state->image, records, strings);
    const symbol_records own = own_records(state);
    tl_symbol_table_set(&state->imports, &state->image, own.records, own.strings);
    return true;
}

// strip leaves one local symbol as a marker, and in an executable it leaves the exports in the trie alone.
bool tl_macho_load_all_symbols(tl_image_state *state) {
    tl_image_need_sections(state);
    const dynamic_symbols_command *parts =
        tl_macho_find_command(state->macho.commands, TL_MACHO_DYNAMIC_SYMBOLS, sizeof *parts);
    symbol_records chosen = own_records(state);
    state->has_local_symbols = chosen.records.size > 0 && (!parts || parts->local_count > 1);
    if (!state->has_local_symbols) {
        const symbol_records debug = debug_records(state);
        if (debug.records.size > 0) {
            chosen = debug;
            state->has_local_symbols = true;
        } else if (!tl_image_once(state, TL_STAGE_DYNAMIC_SYMBOLS, tl_macho_load_dynamic_symbols)) {
            return false;
        } else if (chosen.records.size == 0 || state->exports.count > parts->external_count) {
            chosen.records = (tl_bytes){state->exports.records, state->exports.count * sizeof(tl_macho_symbol)};
            chosen.strings = state->exports.strings;
        }
    }
    tl_symbol_table_set(&state->symbols, &state->image, chosen.records, chosen.strings);
    return true;
}

typedef struct import_walk {
    const tl_image_state *state;
    symbol_records symbols;
    tl_bytes indirect;
    tl_import_visitor *visit;
    void *context;
} import_walk;

// The indirect symbol table names a GOT's slots in order. Unlike fixups, it outlasts loading.
static bool visit_got(const import_walk *walk, const tl_macho_section *section, tl_range range, bool is_lazy) {
    tl_cursor numbers = tl_bytes_cursor(walk->indirect, section->first_indirect_symbol * sizeof(uint32_t));
    for (uint64_t offset = 0; offset < range.size; offset += sizeof(uint64_t)) {
        const uint32_t number = tl_cursor_u32(&numbers);
        const tl_macho_symbol *symbol =
            (const tl_macho_symbol *)tl_bytes_slice(walk->symbols.records, number * sizeof *symbol, sizeof *symbol)
                .start;
        if (numbers.failed || number > INDIRECT_SYMBOL_MASK || !symbol)
            continue;
        const bool is_defined = (symbol->type & TL_MACHO_SYMBOL_KIND_MASK) == TL_MACHO_SYMBOL_IN_SECTION;
        const tl_import import = {.slot = range.start + offset,
                                  .name = tl_macho_plain_name(tl_bytes_string(walk->symbols.strings, symbol->name)),
                                  .is_got = true,
                                  .is_lazy = is_lazy,
                                  .definition = is_defined ? symbol->value + walk->state->image.slide : 0};
        if (!walk->visit(&import, walk->context))
            return false;
    }
    return true;
}

static bool visit_data(const import_walk *walk, tl_range range) {
    for (uint64_t offset = 0; offset < range.size; offset += sizeof(uint64_t)) {
        tl_pointer pointer;
        if (!tl_memory_pointer(&walk->state->own, range.start + offset, &pointer) || !pointer.symbol)
            continue;
        const tl_import import = {.slot = range.start + offset, .name = pointer.symbol, .addend = pointer.addend};
        if (!walk->visit(&import, walk->context))
            return false;
    }
    return true;
}

void tl_macho_each_import(tl_image_state *state, tl_import_visitor *visit, void *context) {
    import_walk walk = {.state = state, .symbols = own_records(state), .visit = visit, .context = context};
    walk.symbols.strings = tl_bytes_strings(walk.symbols.strings);
    const dynamic_symbols_command *parts =
        tl_macho_find_command(state->macho.commands, TL_MACHO_DYNAMIC_SYMBOLS, sizeof *parts);
    if (parts)
        walk.indirect = tl_macho_link_edit(state, parts->indirect_offset, parts->indirect_count * sizeof(uint32_t));
    tl_macho_sections sections = tl_macho_sections_of(state->macho.commands);
    bool go_on = true;
    for (const tl_macho_section *section; go_on && (section = tl_macho_next_section(&sections));) {
        const tl_address start = section->address + state->image.slide;
        const tl_range range = {start, tl_image_bytes(state, start, section->size).size};
        const unsigned type = section->flags & TL_MACHO_SECTION_TYPE_MASK;
        if (type == TL_MACHO_SECTION_POINTERS || type == TL_MACHO_SECTION_LAZY_POINTERS)
            go_on = visit_got(&walk, section, range, type == TL_MACHO_SECTION_LAZY_POINTERS);
        else if (state->own.fixups && (sections.segment->protection & TL_SEGMENT_WRITE))
            go_on = visit_data(&walk, range);
    }
}
