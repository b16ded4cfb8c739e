// A mangling begins with its module and the outermost declaration, and whatever the compiler derives from a function
// begins the same way. Two bytes a symbol, a hash of that beginning, find a function's relatives in a live image
// without reading the other names again. The first few searches compare the names, which is cheaper than hashing them.
#include "base/map.h"
#include "image/live.h"
#include "meta/function_parts.h"

enum {
    SCANS_BEFORE_INDEX = 4
};

typedef struct tl_family_index {
    const struct tl_family_index *next;
    const tl_image *image;
    uint64_t generation;
    size_t count;
    const uint16_t *keys; ///< By the symbol's place in its table.
} tl_family_index;

/// Never freed, since any thread may be reading them.
static const tl_family_index *all_indexes;

/// Skips a name that is spelt out in full. Null if there is none at `text`.
static const char *after_identifier(const char *text) {
    size_t length = 0;
    if (*text < '1' || *text > '9')
        return NULL;
    while (*text >= '0' && *text <= '9' && length < UINT16_MAX)
        length = length * 10 + (size_t)(*text++ - '0');
    return text + strnlen(text, length);
}

/// The length of the beginning that relatives share. 0 for a name of another kind.
static size_t stem_length(const char *mangled) {
    if (mangled[0] != '$' || mangled[1] != 's')
        return 0;
    const char *start = mangled + 2, *module_end = after_identifier(start);
    if (!module_end)
        module_end = start + (start[0] == 's' ? 1 : start[0] == 'S' && start[1] == 'o' ? 2 : 0);
    // An abbreviated name has at least three characters, and a standard type two.
    const char *end = after_identifier(module_end);
    if (!end)
        end = module_end + strnlen(module_end, *module_end == '0' ? 3 : module_end == start ? 2 : 0);
    // An abbreviation goes on with a word of its own, which is what tells ShopTill from ShopCart.
    if (*module_end == '0' && end == module_end + 3 && end[-1] >= '1' && end[-1] <= '9')
        end = after_identifier(end - 1);
    return (size_t)(end - mangled);
}

static uint16_t key_of(const char *mangled) {
    const size_t length = stem_length(mangled);
    return length ? (uint16_t)tl_hash(mangled, length) : 0;
}

static const tl_family_index *build_index(const tl_image *image) {
    TL_ARRAY(uint16_t) keys = {0};
    tl_family_index *index = malloc(sizeof *index);
    tl_symbol_iterator iterator = tl_symbols_begin(image, TALON_SYMBOLS_DEFINED);
    tl_image_symbol symbol;
    while (index && tl_symbols_next(&iterator, &symbol)) {
        if (!TL_RESERVE(&keys, iterator.next - keys.count)) {
            free(index);
            TL_ARRAY_FREE(&keys);
            return NULL;
        }
        while (keys.count < iterator.next)
            keys.items[keys.count++] = 0;
        keys.items[keys.count - 1] = key_of(symbol.name);
    }
    if (!index)
        return NULL;
    *index = (tl_family_index){__atomic_load_n(&all_indexes, __ATOMIC_RELAXED), image, tl_image_generation(image),
                               keys.count, keys.items};
    while (!__atomic_compare_exchange_n(&all_indexes, &index->next, index, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return index;
}

/// Null when there is no memory for it; every symbol is then looked at.
static const tl_family_index *index_of(const tl_image *image) {
    for (const tl_family_index *index = __atomic_load_n(&all_indexes, __ATOMIC_ACQUIRE); index; index = index->next)
        if (index->image == image && index->generation == tl_image_generation(image))
            return index;
    return build_index(image);
}

tl_family_iterator tl_family_begin(const tl_image *image, const char *mangled) {
    tl_family_iterator iterator = {.symbols = tl_symbols_begin(image, TALON_SYMBOLS_DEFINED)};
    if (!mangled || !image->memory->live)
        return iterator;
    static size_t searches;
    iterator.prefix = mangled;
    iterator.prefix_length = stem_length(mangled);
    if (iterator.prefix_length == 0 || __atomic_fetch_add(&searches, 1, __ATOMIC_RELAXED) >= SCANS_BEFORE_INDEX) {
        iterator.index = index_of(image);
        iterator.key = key_of(mangled);
    }
    return iterator;
}

/// The place of the next symbol with `key`, from `place` on; the count if there is none.
static size_t seek(const tl_family_index *index, size_t place, uint16_t key) {
    const char *bytes = (const char *)index->keys;
    while (place < index->count && index->keys[place] != key) {
        const char *low = memchr(bytes + 2 * place + 2, key & UINT8_MAX, 2 * (index->count - place) - 2);
        place = low ? (size_t)(low - bytes) / 2 : index->count;
    }
    return place;
}

bool tl_family_next(tl_family_iterator *iterator, tl_image_symbol *symbol) {
    if (!iterator->index && iterator->prefix)
        return tl_symbols_next_starting(&iterator->symbols, iterator->prefix, iterator->prefix_length, symbol);
    if (iterator->index) {
        iterator->symbols.next = seek(iterator->index, iterator->symbols.next, iterator->key);
        if (iterator->symbols.next >= iterator->index->count)
            return false;
    }
    return tl_symbols_next(&iterator->symbols, symbol);
}
