// The dynamic relocations of ELF: RELA, REL and Android's packed form. RELR needs no reading, because the words that it
// names already hold their addresses as linked.
#include "image/elf.h"

typedef struct relocation_types {
    uint32_t absolute, copy, got, jump_slot, relative;
} relocation_types;

static const relocation_types types_by_cpu[] = {
    [TALON_CPU_X86_64] = {.absolute = 1, .copy = 5, .got = 6, .jump_slot = 7, .relative = 8},
    [TALON_CPU_ARM64] = {.absolute = 257, .copy = 1024, .got = 1025, .jump_slot = 1026, .relative = 1027},
};

enum {
    GROUP_SHARES_INFO = 1,
    GROUP_SHARES_STEP = 2,
    GROUP_SHARES_ADDEND = 4,
    GROUP_HAS_ADDEND = 8,
};

typedef struct walk {
    const tl_image_state *state;
    const relocation_types *types;
    tl_bytes symbols, strings;
    bool (*visit)(struct walk *walk, const tl_elf_relocation *relocation);
    void *context;
    bool is_damaged;
} walk;

static walk start_walk(const tl_image_state *state, bool (*visit)(walk *, const tl_elf_relocation *), void *context) {
    return (walk){.state = state,
                  .types = &types_by_cpu[state->own.target.cpu],
                  .symbols = tl_elf_dynamic_symbols(state),
                  .strings = tl_bytes_strings(tl_elf_dynamic_table(state, TL_ELF_TAG_STRINGS, TL_ELF_TAG_STRINGS_SIZE)),
                  .visit = visit,
                  .context = context};
}

static tl_bytes find_table(walk *self, tl_elf_tag tag, tl_elf_tag size_tag) {
    const tl_bytes table = tl_elf_dynamic_table(self->state, tag, size_tag);
    self->is_damaged |= table.size != tl_elf_dynamic_value(self->state, size_tag);
    return table;
}

static bool walk_with_addends(walk *self, tl_bytes table, size_t first) {
    const tl_elf_relocation *items = (const tl_elf_relocation *)table.start;
    for (size_t i = first; i < table.size / sizeof *items; i++)
        if (!self->visit(self, &items[i]))
            return false;
    return true;
}

// The addend is in the word itself, where a live image has lost it.
static bool walk_without_addends(walk *self, tl_bytes table) {
    const size_t size = offsetof(tl_elf_relocation, addend);
    for (size_t offset = 0; offset + size <= table.size; offset += size) {
        tl_elf_relocation relocation = {0};
        memcpy(&relocation, table.start + offset, size);
        uint64_t word;
        if (!self->state->image.memory->live && tl_memory_u64(&self->state->own, relocation.offset, &word))
            relocation.addend = (int64_t)word;
        if (!self->visit(self, &relocation))
            return false;
    }
    return true;
}

static uint64_t packed_number(tl_cursor *cursor) {
    return (uint64_t)tl_cursor_sleb(cursor);
}

static bool walk_packed(walk *self, tl_bytes table) {
    if (table.size == 0)
        return true;
    tl_cursor cursor = tl_bytes_cursor(table, 0);
    const void *magic = tl_cursor_take(&cursor, 4);
    uint64_t left = packed_number(&cursor), offset = packed_number(&cursor), info = 0, addend = 0;
    // A group takes no bytes for each member, so only the size of the image bounds the count.
    const uint64_t room = self->state->image.memory->live ? self->state->image.extent.size : self->state->file.size;
    cursor.failed |= !magic || memcmp(magic, "APS2", 4) != 0 || left > room / sizeof(uint64_t);
    while (left > 0 && !cursor.failed) {
        const uint64_t count = packed_number(&cursor), flags = packed_number(&cursor);
        const uint64_t step = flags & GROUP_SHARES_STEP ? packed_number(&cursor) : 0;
        info = flags & GROUP_SHARES_INFO ? packed_number(&cursor) : info;
        if (!(flags & GROUP_HAS_ADDEND))
            addend = 0;
        else if (flags & GROUP_SHARES_ADDEND)
            addend += packed_number(&cursor);
        cursor.failed |= count > left;
        for (uint64_t i = 0; i < count && !cursor.failed; i++, left--) {
            offset += flags & GROUP_SHARES_STEP ? step : packed_number(&cursor);
            info = flags & GROUP_SHARES_INFO ? info : packed_number(&cursor);
            if ((flags & GROUP_HAS_ADDEND) && !(flags & GROUP_SHARES_ADDEND))
                addend += packed_number(&cursor);
            const tl_elf_relocation relocation = {offset, (uint32_t)info, (uint32_t)(info >> 32), (int64_t)addend};
            if (!cursor.failed && !self->visit(self, &relocation))
                return false;
        }
    }
    self->is_damaged |= cursor.failed;
    return true;
}

/// Visits all but the first `skipped` relocations of the RELA table, until the visitor returns false.
static bool walk_all(walk *self, size_t skipped) {
    const tl_bytes plt = find_table(self, TL_ELF_TAG_PLT, TL_ELF_TAG_PLT_SIZE);
    const bool plt_has_addends = tl_elf_dynamic_value(self->state, TL_ELF_TAG_PLT_KIND) != TL_ELF_TAG_REL;
    tl_bytes main = find_table(self, TL_ELF_TAG_RELA, TL_ELF_TAG_RELA_SIZE);
    // Some linkers count the PLT's relocations into both tables.
    if (main.start && plt.start && plt.start >= main.start && plt.start + plt.size == main.start + main.size)
        main.size -= plt.size;
    return (plt_has_addends ? walk_with_addends(self, plt, 0) : walk_without_addends(self, plt)) &&
           walk_with_addends(self, main, skipped) &&
           walk_without_addends(self, find_table(self, TL_ELF_TAG_REL, TL_ELF_TAG_REL_SIZE)) &&
           walk_packed(self, find_table(self, TL_ELF_TAG_ANDROID_RELA, TL_ELF_TAG_ANDROID_RELA_SIZE));
}

static const tl_elf_symbol *symbol_of(walk *self, const tl_elf_relocation *relocation) {
    const tl_elf_symbol *symbol =
        (const tl_elf_symbol *)tl_bytes_slice(self->symbols, relocation->symbol * sizeof *symbol, sizeof *symbol).start;
    if (symbol && symbol->name < self->strings.size)
        return symbol;
    self->is_damaged = true;
    return NULL;
}

static bool fills_pointer(const walk *self, const tl_elf_relocation *relocation) {
    const uint32_t type = relocation->type;
    return relocation->symbol != 0 &&
           (type == self->types->absolute || type == self->types->got || type == self->types->jump_slot);
}

static int64_t addend_of(const walk *self, const tl_elf_relocation *relocation) {
    return relocation->type == self->types->jump_slot ? 0 : relocation->addend;
}

static bool add_fixup(walk *self, const tl_elf_relocation *relocation) {
    tl_fixups *fixups = self->context;
    if (relocation->type == self->types->relative)
        return tl_fixups_set(fixups, relocation->offset, (tl_pointer){.address = (tl_address)relocation->addend});
    const bool is_copy = relocation->type == self->types->copy;
    const tl_elf_symbol *symbol = is_copy || fills_pointer(self, relocation) ? symbol_of(self, relocation) : NULL;
    if (!symbol)
        return true;
    const char *name = tl_bytes_string(self->strings, symbol->name);
    if (is_copy)
        return TL_PUSH(&fixups->stand_ins, (tl_stand_in){{relocation->offset, symbol->size ? symbol->size : 1}, name});
    const int64_t addend = addend_of(self, relocation);
    if (symbol->section != TL_ELF_UNDEFINED)
        return tl_fixups_set(fixups, relocation->offset, (tl_pointer){.address = symbol->value + (uint64_t)addend});
    // An undefined function has a value when its stub serves as its address.
    if (symbol->value != 0 && !TL_PUSH(&fixups->stand_ins, (tl_stand_in){{symbol->value, 1}, name}))
        return false;
    return tl_fixups_set(fixups, relocation->offset, (tl_pointer){.symbol = name, .addend = addend});
}

static int compare_stand_ins(const void *left, const void *right) {
    const tl_address a = ((const tl_stand_in *)left)->range.start, b = ((const tl_stand_in *)right)->range.start;
    return (a > b) - (a < b);
}

bool tl_elf_load_fixups(tl_image_state *state) {
    tl_fixups *fixups = &state->fixups;
    walk self = start_walk(state, add_fixup, fixups);
    const tl_bytes table = find_table(&self, TL_ELF_TAG_RELA, TL_ELF_TAG_RELA_SIZE);
    const tl_elf_relocation *items = (const tl_elf_relocation *)table.start;
    size_t sorted = 0;
    while (sorted < table.size / sizeof *items && items[sorted].type == self.types->relative &&
           (sorted == 0 || items[sorted - 1].offset < items[sorted].offset))
        sorted++;
    fixups->sorted = items;
    fixups->sorted_count = sorted;
    if (!tl_map_reserve(&fixups->value_index, table.size / sizeof *items - sorted) || !walk_all(&self, sorted))
        return false;
    if (fixups->stand_ins.count > 0)
        qsort(fixups->stand_ins.items, fixups->stand_ins.count, sizeof(tl_stand_in), compare_stand_ins);
    if (self.is_damaged)
        tl_image_note_damage(state, "some relocations cannot be read");
    state->own.fixups = fixups;
    return true;
}

typedef struct import_walk {
    tl_import_visitor *visit;
    void *context;
} import_walk;

static bool visit_import(walk *self, const tl_elf_relocation *relocation) {
    const tl_elf_symbol *symbol = fills_pointer(self, relocation) ? symbol_of(self, relocation) : NULL;
    if (!symbol)
        return true;
    const uint64_t slide = self->state->image.slide;
    const tl_import import = {.slot = relocation->offset + slide,
                              .name = tl_bytes_string(self->strings, symbol->name),
                              .addend = addend_of(self, relocation),
                              .is_got = relocation->type != self->types->absolute,
                              .is_lazy = relocation->type == self->types->jump_slot,
                              .definition = symbol->section == TL_ELF_UNDEFINED ? 0 : symbol->value + slide};
    const import_walk *outer = self->context;
    return outer->visit(&import, outer->context);
}

void tl_elf_each_import(tl_image_state *state, tl_import_visitor *visit, void *context) {
    import_walk outer = {visit, context};
    walk self = start_walk(state, visit_import, &outer);
    walk_all(&self, tl_elf_dynamic_value(state, TL_ELF_TAG_RELATIVE_COUNT));
}

static bool count_symbol(walk *self, const tl_elf_relocation *relocation) {
    size_t *count = self->context;
    if (relocation->symbol >= *count)
        *count = (size_t)relocation->symbol + 1;
    return true;
}

size_t tl_elf_relocated_symbol_count(const tl_image_state *state) {
    size_t count = 0;
    walk self = start_walk(state, count_symbol, &count);
    walk_all(&self, 0);
    return count;
}
