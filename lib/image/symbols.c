// Symbols by name and by address. The first few lookups scan the table, which is cheaper than indexing it; a scan also
// stands in when there is no memory for an index.
#include "image/elf.h"
#include "image/macho.h"

enum {
    SCANS_BEFORE_NAME_INDEX = 32,
    SCANS_BEFORE_ADDRESS_INDEX = 12,
    SYMBOLS_PER_BUCKET = 2,
};

static bool is_elf(const tl_symbol_table *table) {
    return table->image->memory->target.format == TALON_FORMAT_ELF;
}

void tl_symbol_table_set(tl_symbol_table *table, const tl_image *image, tl_bytes records, tl_bytes strings) {
    table->image = image;
    table->records = records.start;
    const size_t count = records.size / (is_elf(table) ? sizeof(tl_elf_symbol) : sizeof(tl_macho_symbol));
    table->count = count < UINT32_MAX ? count : 0;
    table->strings = tl_bytes_strings(strings);
}

void tl_symbol_table_free(tl_symbol_table *table) {
    free(table->by_name);
    free(table->by_address);
}

// Scans look at these two first. Both kinds of record have them in the same places.
_Static_assert(offsetof(tl_elf_symbol, name) == offsetof(tl_macho_symbol, name) &&
                   offsetof(tl_elf_symbol, value) == offsetof(tl_macho_symbol, value),
               "symbol records start alike");

typedef struct record_view {
    const uint8_t *records;
    size_t stride;
    uint64_t slide;
} record_view;

static record_view view_of(const tl_symbol_table *table) {
    if (table->count == 0)
        return (record_view){0};
    return (record_view){table->records, is_elf(table) ? sizeof(tl_elf_symbol) : sizeof(tl_macho_symbol),
                         table->image->slide};
}

static const tl_macho_symbol *record_start(record_view view, size_t index) {
    return (const tl_macho_symbol *)(view.records + index * view.stride);
}

static tl_address address_of(record_view view, size_t index) {
    return record_start(view, index)->value + view.slide;
}

// The decoders leave the name's bytes alone where they can, since a scan would otherwise fault in all the strings.

static inline bool decode_elf(const tl_symbol_table *table, size_t index, bool wants_imports, tl_image_symbol *symbol) {
    const tl_elf_symbol *record = (const tl_elf_symbol *)table->records + index;
    const unsigned type = record->info & TL_ELF_SYMBOL_TYPE_MASK, binding = record->info >> TL_ELF_BINDING_SHIFT;
    const bool is_function = type == TL_ELF_SYMBOL_FUNCTION || type == TL_ELF_SYMBOL_RESOLVER;
    if ((record->section == TL_ELF_UNDEFINED) != wants_imports || record->section == TL_ELF_ABSOLUTE ||
        record->name == 0 || record->name >= table->strings.size ||
        (!wants_imports && !is_function && type > TL_ELF_SYMBOL_OBJECT))
        return false;
    const char *name = tl_bytes_string(table->strings, record->name);
    // arm64 marks runs of code and data with $x and $d.
    if (type == TL_ELF_SYMBOL_UNTYPED && binding == TL_ELF_BINDING_LOCAL && name[0] == '$' &&
        (name[1] == 'x' || name[1] == 'd'))
        return false;
    *symbol = (tl_image_symbol){.name = name,
                                .address = wants_imports ? 0 : record->value + table->image->slide,
                                .size = record->size,
                                .is_function = is_function,
                                .is_global = binding != TL_ELF_BINDING_LOCAL,
                                .is_weak = binding == TL_ELF_BINDING_WEAK};
    return true;
}

static bool decode_macho(const tl_symbol_table *table, size_t index, bool wants_imports, tl_image_symbol *symbol) {
    const tl_macho_symbol *record = (const tl_macho_symbol *)table->records + index;
    const unsigned kind = record->type & (TL_MACHO_SYMBOL_DEBUG_MASK | TL_MACHO_SYMBOL_KIND_MASK);
    if (kind != (wants_imports ? TL_MACHO_SYMBOL_UNDEFINED : TL_MACHO_SYMBOL_IN_SECTION) || record->name == 0 ||
        record->name >= table->strings.size)
        return false;
    *symbol = (tl_image_symbol){.name = tl_bytes_string(table->strings, record->name),
                                .address = wants_imports ? 0 : record->value + table->image->slide,
                                .is_function = table->image->state->macho.section_is_code[record->section],
                                .is_global = record->type & TL_MACHO_SYMBOL_EXTERNAL,
                                .is_weak = record->details &
                                           (wants_imports ? TL_MACHO_WEAK_IMPORT : TL_MACHO_WEAK_DEFINITION)};
    return true;
}

static inline bool decode_unnamed(const tl_symbol_table *table, size_t index, bool wants_imports,
                                  tl_image_symbol *symbol) {
    return is_elf(table) ? decode_elf(table, index, wants_imports, symbol)
                         : decode_macho(table, index, wants_imports, symbol);
}

static inline bool decode(const tl_symbol_table *table, size_t index, bool wants_imports, tl_image_symbol *symbol) {
    if (!decode_unnamed(table, index, wants_imports, symbol))
        return false;
    if (!is_elf(table))
        symbol->name = tl_macho_plain_name(symbol->name);
    return true;
}

static tl_symbol_table *table_of(const tl_image *image, talon_symbol_set set) {
    static tl_symbol_table none;
    tl_image_state *state = image->state;
    if (set == TALON_SYMBOLS_DEFINED)
        return tl_image_once(state, TL_STAGE_ALL_SYMBOLS, state->format->load_all_symbols) ? &state->symbols : &none;
    if (!tl_image_once(state, TL_STAGE_DYNAMIC_SYMBOLS, state->format->load_dynamic_symbols))
        return &none;
    return set == TALON_SYMBOLS_EXPORTED ? &state->exports : &state->imports;
}

tl_symbol_iterator tl_symbols_begin(const tl_image *image, talon_symbol_set set) {
    return (tl_symbol_iterator){.table = table_of(image, set), .wants_imports = set == TALON_SYMBOLS_IMPORTED};
}

bool tl_symbols_next(tl_symbol_iterator *iterator, tl_image_symbol *symbol) {
    while (iterator->next < iterator->table->count)
        if (decode(iterator->table, iterator->next++, iterator->wants_imports, symbol))
            return true;
    return false;
}

static bool starts_with(const char *name, const char *prefix, size_t length) {
    size_t same = 0;
    while (same < length && name[same] == prefix[same])
        same++;
    return same == length;
}

bool tl_symbols_next_starting(tl_symbol_iterator *iterator, const char *prefix, size_t length,
                              tl_image_symbol *symbol) {
    const tl_symbol_table *table = iterator->table;
    const record_view view = view_of(table);
    for (size_t i = iterator->next; i < table->count; i++) {
        const char *name = tl_bytes_string(table->strings, record_start(view, i)->name);
        if (starts_with(is_elf(table) ? name : tl_macho_plain_name(name), prefix, length) &&
            decode(table, i, iterator->wants_imports, symbol)) {
            iterator->next = i + 1;
            return true;
        }
    }
    iterator->next = table->count;
    return false;
}

bool tl_image_has_local_symbols(const tl_image *image) {
    return table_of(image, TALON_SYMBOLS_DEFINED)->count > 0 && image->state->has_local_symbols;
}

// By name

/// Chains of symbols with equal hashes. A link is a symbol's index plus one.
typedef struct tl_name_index {
    size_t mask;
    uint32_t links[]; ///< The head of each chain, then each symbol's successor.
} tl_name_index;

static size_t chain_of(const tl_name_index *index, const char *name) {
    return tl_hash(name, strlen(name)) & index->mask;
}

static tl_name_index *build_name_index(const tl_symbol_table *table, bool wants_imports) {
    size_t chains = 1;
    while (chains < table->count)
        chains *= 2;
    tl_name_index *index = calloc(1, sizeof *index + (chains + table->count) * sizeof(uint32_t));
    if (!index)
        return NULL;
    index->mask = chains - 1;
    tl_image_symbol symbol;
    for (size_t i = table->count; i-- > 0;) {
        if (!decode(table, i, wants_imports, &symbol))
            continue;
        uint32_t *head = &index->links[chain_of(index, symbol.name)];
        index->links[chains + i] = *head;
        *head = (uint32_t)i + 1;
    }
    return index;
}

static const tl_name_index *name_index_of(tl_symbol_table *table, bool wants_imports) {
    tl_name_index *index = table->by_name;
    if (index || table->count == 0 || table->name_lookups++ < SCANS_BEFORE_NAME_INDEX)
        return index;
    tl_image_lock();
    if (!table->by_name)
        table->by_name = build_name_index(table, wants_imports);
    tl_image_unlock();
    return table->by_name;
}

static bool scan_for_name(const tl_symbol_table *table, bool wants_imports, const char *name, tl_image_symbol *symbol) {
    const record_view view = view_of(table);
    const size_t size = strlen(name) + 1;
    const bool may_have_underscore = table->count > 0 && !is_elf(table);
    for (size_t i = 0; i < table->count; i++) {
        size_t start = record_start(view, i)->name;
        if (start + size > table->strings.size)
            continue;
        start += may_have_underscore && table->strings.start[start] == '_';
        const uint8_t *text = table->strings.start + start;
        if (text[0] == (uint8_t)name[0] && start + size <= table->strings.size && text[size - 1] == '\0' &&
            memcmp(text, name, size) == 0 && decode(table, i, wants_imports, symbol))
            return true;
    }
    return false;
}

bool tl_symbols_find(const tl_image *image, talon_symbol_set set, const char *name, tl_image_symbol *symbol) {
    tl_symbol_table *table = table_of(image, set);
    const bool wants_imports = set == TALON_SYMBOLS_IMPORTED;
    const tl_name_index *index = name_index_of(table, wants_imports);
    if (!index)
        return scan_for_name(table, wants_imports, name, symbol);
    for (uint32_t link = index->links[chain_of(index, name)]; link; link = index->links[index->mask + link])
        if (decode(table, link - 1, wants_imports, symbol) && strcmp(symbol->name, name) == 0)
            return true;
    return false;
}

bool tl_symbol_named(const tl_image *image, const char *name, tl_image_symbol *symbol) {
    return tl_symbols_find(image, TALON_SYMBOLS_DEFINED, name, symbol);
}

// By address

/// The symbols in address order, cut into buckets of equal width. That sorts them in about linear time too.
typedef struct tl_address_index {
    record_view view;
    tl_address base;
    unsigned shift;
    size_t count, bucket_count;
    uint32_t *bucket_starts; ///< One more than there are buckets.
    uint32_t symbols[];
} tl_address_index;

static size_t bucket_of(const tl_address_index *index, tl_address address) {
    const uint64_t bucket = address < index->base ? 0 : (address - index->base) >> index->shift;
    return bucket < index->bucket_count ? bucket : index->bucket_count - 1;
}

static tl_address address_at(const tl_address_index *index, size_t place) {
    return address_of(index->view, index->symbols[place]);
}

// Shell's sort, which needs no memory, and is plain insertion for the usual few.
static void sort_bucket(record_view view, uint32_t *symbols, size_t count) {
    size_t gap = 1;
    while (gap < count / 9)
        gap = 3 * gap + 1;
    for (; gap > 0; gap /= 3) {
        for (size_t i = gap; i < count; i++) {
            const uint32_t moved = symbols[i];
            const tl_address address = address_of(view, moved);
            size_t place = i;
            for (; place >= gap; place -= gap) {
                const tl_address other = address_of(view, symbols[place - gap]);
                if (other < address || (other == address && symbols[place - gap] < moved))
                    break;
                symbols[place] = symbols[place - gap];
            }
            symbols[place] = moved;
        }
    }
}

static tl_address_index *build_address_index(const tl_symbol_table *table) {
    const size_t buckets = table->count / SYMBOLS_PER_BUCKET + 2;
    tl_address_index *index = calloc(1, sizeof *index + (table->count + buckets + 2) * sizeof(uint32_t));
    if (!index)
        return NULL;
    index->view = view_of(table);
    index->base = table->image->extent.start;
    index->bucket_count = buckets;
    while (table->image->extent.size >> index->shift >= buckets)
        index->shift++;
    // Counted two places on and filled one place on, the starts end up in their own places.
    uint32_t *starts = index->bucket_starts = index->symbols + table->count;
    tl_image_symbol symbol;
    for (size_t i = 0; i < table->count; i++)
        if (decode_unnamed(table, i, false, &symbol))
            starts[bucket_of(index, symbol.address) + 2]++;
    for (size_t bucket = 0; bucket < buckets; bucket++)
        starts[bucket + 2] += starts[bucket + 1];
    for (size_t i = 0; i < table->count; i++)
        if (decode_unnamed(table, i, false, &symbol))
            index->symbols[starts[bucket_of(index, symbol.address) + 1]++] = (uint32_t)i;
    for (size_t bucket = 0; bucket < buckets; bucket++)
        sort_bucket(index->view, index->symbols + starts[bucket], starts[bucket + 1] - starts[bucket]);
    index->count = starts[buckets];
    return index;
}

static const tl_address_index *address_index_of(tl_symbol_table *table) {
    tl_address_index *index = table->by_address;
    if (index || table->count == 0 || table->address_lookups++ < SCANS_BEFORE_ADDRESS_INDEX)
        return index;
    tl_image_lock();
    if (!table->by_address)
        table->by_address = build_address_index(table);
    tl_image_unlock();
    return table->by_address;
}

/// How many symbols start at or before `address`.
static size_t rank_of(const tl_address_index *index, tl_address address) {
    const size_t bucket = bucket_of(index, address);
    size_t low = index->bucket_starts[bucket], high = index->bucket_starts[bucket + 1];
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (address_at(index, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/// The place of the first symbol at `address` among those before place `end`, or `end`.
static size_t first_at(const tl_address_index *index, size_t end, tl_address address) {
    while (end > 0 && address_at(index, end - 1) == address)
        end--;
    return end;
}

size_t tl_symbols_at(const tl_image *image, tl_address address, tl_image_symbol *symbols, size_t capacity) {
    tl_symbol_table *table = table_of(image, TALON_SYMBOLS_DEFINED);
    const tl_address_index *index = address_index_of(table);
    if (index) {
        const size_t end = rank_of(index, address), first = first_at(index, end, address);
        for (size_t i = 0; i < end - first && i < capacity; i++)
            decode(table, index->symbols[first + i], false, &symbols[i]);
        return end - first;
    }
    size_t count = 0;
    tl_image_symbol symbol;
    const record_view view = view_of(table);
    for (size_t i = 0; i < table->count; i++)
        if (address_of(view, i) == address && decode_unnamed(table, i, false, &symbol) && count++ < capacity)
            decode(table, i, false, &symbols[count - 1]);
    return count;
}

typedef struct nearest {
    tl_image_symbol symbol;
    size_t index;
    bool found;
} nearest;

// Among aliases, the largest tells the most.
static void consider(nearest *best, const tl_symbol_table *table, size_t index, tl_address address) {
    tl_image_symbol symbol;
    if (decode_unnamed(table, index, false, &symbol) && symbol.address <= address &&
        (!best->found || symbol.address > best->symbol.address ||
         (symbol.address == best->symbol.address && symbol.size > best->symbol.size)))
        *best = (nearest){symbol, index, true};
}

bool tl_symbol_containing(const tl_image *image, tl_address address, tl_image_symbol *symbol) {
    const tl_segment *segment = tl_image_segment_at(image, address);
    if (!segment)
        return false;
    tl_symbol_table *table = table_of(image, TALON_SYMBOLS_DEFINED);
    const tl_address_index *index = address_index_of(table);
    nearest best = {0};
    const size_t end = index ? rank_of(index, address) : 0;
    for (size_t i = end ? first_at(index, end, address_at(index, end - 1)) : 0; i < end; i++)
        consider(&best, table, index->symbols[i], address);
    const record_view view = view_of(table);
    for (size_t i = 0; !index && i < table->count; i++)
        if (address_of(view, i) - best.symbol.address <= address - best.symbol.address)
            consider(&best, table, i, address);
    if (!best.found || best.symbol.address < segment->range.start ||
        (best.symbol.size > 0 && address - best.symbol.address >= best.symbol.size))
        return false;
    return decode(table, best.index, false, symbol);
}

tl_address tl_symbols_next_start(const tl_image *image, tl_address address) {
    tl_symbol_table *table = table_of(image, TALON_SYMBOLS_DEFINED);
    const tl_address_index *index = address_index_of(table);
    if (index) {
        const size_t rank = rank_of(index, address);
        return rank < index->count ? address_at(index, rank) : UINT64_MAX;
    }
    tl_address next = UINT64_MAX;
    tl_image_symbol symbol;
    const record_view view = view_of(table);
    for (size_t i = 0; i < table->count; i++)
        if (address_of(view, i) - address - 1 < next - address - 1 && decode_unnamed(table, i, false, &symbol))
            next = symbol.address;
    return next;
}
