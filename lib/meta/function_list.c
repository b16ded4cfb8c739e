// All the Swift code of an image, for tracing.
#include "base/map.h"
#include "meta/function_parts.h"

enum {
    RADIX_BITS = 11
};

/// A place where code starts, by one of its names.
typedef struct start {
    tl_address address;
    uint64_t size;
    const char *mangled; ///< Null for one that metadata gave.
    const tl_code *described;
} start;

typedef struct listing {
    tl_arena *arena;
    const tl_image *image;
    const tl_code_filter *filter;
    talon_error *error;
    TL_ARRAY(start) starts;
    tl_map async_entries;
    tl_arena scratch;
    tl_text name;
} listing;

// Gathering

static bool ends_with(const char *text, const char *end) {
    const size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && memcmp(text + length - end_length, end, end_length) == 0;
}

static talon_status gather_symbols(listing *self) {
    tl_symbol_iterator iterator = tl_symbols_begin(self->image, TALON_SYMBOLS_DEFINED);
    tl_image_symbol symbol;
    while (tl_symbols_next(&iterator, &symbol)) {
        bool has_room = true;
        if (symbol.is_function && tl_range_contains(self->image->extent, symbol.address)) {
            has_room = TL_PUSH(&self->starts, (start){symbol.address, symbol.size, symbol.name, NULL});
        } else if (tl_is_swift_symbol(symbol.name) && ends_with(symbol.name, "Tu")) {
            // A getter's mangling does not say that it is async, but its async function pointer does.
            const tl_address entry = tl_implementation_code(self->image->memory, symbol.address, true);
            has_room = !entry || tl_map_put(&self->async_entries, entry, 1);
        }
        if (!has_room)
            return tl_fail_memory(self->error);
    }
    return TALON_OK;
}

static talon_status gather_described(const tl_function *function, void *context) {
    listing *self = context;
    if (!function->code.entry)
        return TALON_OK;
    tl_code *code = tl_arena_alloc(self->arena, sizeof *code);
    const char *name = tl_arena_copy(self->arena, function->code.name, strlen(function->code.name));
    if (!code || !name || !TL_PUSH(&self->starts, (start){function->code.entry, function->code.size, NULL, code}))
        return tl_fail_memory(self->error);
    *code = function->code;
    code->name = name;
    return TALON_OK;
}

/// A stable radix sort, so that at each address symbols stay ahead of what metadata gave.
static talon_status sort_starts(listing *self) {
    const size_t count = self->starts.count;
    const tl_range extent = self->image->extent;
    start *from = self->starts.items, *to = malloc(count * sizeof *to + 1);
    if (!to)
        return tl_fail_memory(self->error);
    for (unsigned shift = 0; shift < 64 && extent.size >> shift != 0; shift += RADIX_BITS) {
        size_t positions[(1 << RADIX_BITS) + 1] = {0};
        for (size_t i = 0; i < count; i++)
            positions[((from[i].address - extent.start) >> shift) % (1 << RADIX_BITS) + 1]++;
        for (size_t digit = 1; digit < 1 << RADIX_BITS; digit++)
            positions[digit] += positions[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[positions[((from[i].address - extent.start) >> shift) % (1 << RADIX_BITS)]++] = from[i];
        start *sorted = to;
        to = from;
        from = sorted;
    }
    free(to);
    self->starts.items = from;
    self->starts.capacity = count;
    return TALON_OK;
}

// Filtering

static bool may_pass(const tl_code_filter *filter, const char *mangled) {
    for (size_t i = 0; filter && i < filter->match_count; i++)
        if (tl_query_may_fit(filter->match[i], mangled))
            return true;
    return !filter || filter->match_count == 0;
}

static bool fits(const tl_query *query, const tl_symbol *symbol, const char *name) {
    return (symbol ? tl_query_fit(query, symbol) : tl_query_fit_text(query, name)) != TL_FIT_NONE;
}

/// Judges a symbol, or without one a name.
static bool passes(const tl_code_filter *filter, const tl_symbol *symbol, const char *name) {
    if (!filter)
        return true;
    bool is_matched = filter->match_count == 0;
    for (size_t i = 0; i < filter->match_count; i++) {
        if ((is_matched && (!filter->matched || filter->matched[i])) || !fits(filter->match[i], symbol, name))
            continue;
        is_matched = true;
        if (filter->matched)
            filter->matched[i] = true;
    }
    for (size_t i = 0; is_matched && i < filter->skip_count; i++)
        is_matched = !fits(filter->skip[i], symbol, name);
    return is_matched;
}

// One address

/// Whether the code after `one` is a continuation of it, which is all that shows an async getter with no pointer.
static bool is_continued(const listing *self, const start *one, size_t alias_count) {
    const start *next = one + alias_count;
    const size_t length = strlen(one->mangled);
    return next < self->starts.items + self->starts.count && next->mangled &&
           strncmp(next->mangled, one->mangled, length) == 0 &&
           (strncmp(next->mangled + length, "TY", 2) == 0 || strncmp(next->mangled + length, "TQ", 2) == 0);
}

/// Fills in `code`, and sets its name, if `one` is credited code that passes the filter.
static talon_status take_symbol(listing *self, const start *one, tl_symbol *symbol, tl_code *code) {
    if (!tl_is_swift_symbol(one->mangled) || !may_pass(self->filter, one->mangled) ||
        !tl_symbol_read(&self->scratch, one->mangled, symbol) || !symbol->source ||
        !(symbol->traits & TL_SYMBOL_CODE) || !passes(self->filter, symbol, ""))
        return TALON_OK;
    self->name.length = 0;
    tl_symbol_name(&self->name, symbol, TL_SPELL_NAME);
    *code = (tl_code){.image = self->image,
                      .name = tl_arena_copy(self->arena, tl_text_string(&self->name), self->name.length),
                      .mangled = one->mangled,
                      .entry = one->address,
                      .size = tl_code_size(self->image, one->address, one->size),
                      .traits = symbol->traits,
                      .kind = symbol->kind,
                      .accessor = symbol->accessor};
    return code->name && !self->name.failed ? TALON_OK : tl_fail_memory(self->error);
}

static bool has_other_name(listing *self, const start *aliases, size_t count, const tl_code *code) {
    for (size_t i = 0; i < count; i++) {
        tl_symbol symbol;
        if (!aliases[i].mangled) {
            if (!code->mangled && strcmp(aliases[i].described->name, code->name) != 0)
                return true;
        } else if (aliases[i].mangled != code->mangled) {
            self->name.length = 0;
            if (!tl_symbol_read(&self->scratch, aliases[i].mangled, &symbol))
                return true;
            tl_symbol_name(&self->name, &symbol, TL_SPELL_NAME);
            if (strcmp(tl_text_string(&self->name), code->name) != 0)
                return true;
        }
    }
    return false;
}

/// Leaves the name of `code` null if nothing at this address is wanted.
static talon_status take_address(listing *self, const start *aliases, size_t count, tl_code *code) {
    code->name = NULL;
    tl_arena_reset(&self->scratch);
    for (size_t i = 0; i < count && !code->name; i++) {
        tl_symbol symbol;
        if (aliases[i].mangled)
            TL_TRY(take_symbol(self, &aliases[i], &symbol, code));
        else if (!aliases[0].mangled && passes(self->filter, NULL, aliases[i].described->name))
            *code = *aliases[i].described;
    }
    if (!code->name)
        return TALON_OK;
    if (code->mangled && code->kind == TL_DECLARATION_ACCESSOR &&
        (tl_map_find(&self->async_entries, code->entry) || (aliases[0].mangled && is_continued(self, aliases, count))))
        code->traits |= TL_SYMBOL_ASYNC;
    if (count > 1 && has_other_name(self, aliases, count, code))
        code->traits |= TL_SYMBOL_MERGED;
    return TALON_OK;
}

/// Drops the empty functions that happen to lie where a real one starts.
static void drop_empty_aliases(listing *self) {
    start *starts = self->starts.items;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < self->starts.count; first = end) {
        bool has_size = false;
        for (; end < self->starts.count && starts[end].address == starts[first].address; end++)
            has_size |= starts[end].mangled && starts[end].size > 0;
        for (size_t i = first; i < end; i++)
            if (!has_size || starts[i].size > 0)
                starts[kept++] = starts[i];
    }
    self->starts.count = kept;
}

static talon_status make_list(listing *self, const tl_code **list, size_t *count) {
    TL_TRY(gather_symbols(self));
    if (!tl_image_has_local_symbols(self->image))
        TL_TRY(tl_described_each(self->image, (tl_described_filter){0}, gather_described, self, self->error));
    TL_TRY(sort_starts(self));
    drop_empty_aliases(self);
    // Pages of this that stay unused are never touched.
    tl_code *codes = tl_arena_alloc(self->arena, (self->starts.count + 1) * sizeof *codes);
    if (!codes)
        return tl_fail_memory(self->error);
    size_t taken = 0;
    const start *starts = self->starts.items;
    for (size_t first = 0, end = 0; first < self->starts.count; first = end) {
        while (end < self->starts.count && starts[end].address == starts[first].address)
            end++;
        TL_TRY(take_address(self, &starts[first], end - first, &codes[taken]));
        taken += codes[taken].name != NULL;
    }
    if (self->scratch.failed || self->name.failed)
        return tl_fail_memory(self->error);
    *list = codes;
    *count = taken;
    return TALON_OK;
}

talon_status tl_code_list(tl_arena *arena, const tl_image *image, const tl_code_filter *filter, const tl_code **list,
                          size_t *count, talon_error *error) {
    listing self = {.arena = arena, .image = image, .filter = filter, .error = error};
    const talon_status status = make_list(&self, list, count);
    TL_ARRAY_FREE(&self.starts);
    tl_map_free(&self.async_entries);
    tl_arena_free(&self.scratch);
    tl_text_free(&self.name);
    return status;
}

static talon_status suggest_described(const tl_function *function, void *context) {
    tl_suggestions_offer(context, function->code.name);
    return TALON_OK;
}

void tl_code_suggest(const tl_image *image, tl_suggestions *suggestions) {
    tl_symbol_iterator iterator = tl_symbols_begin(image, TALON_SYMBOLS_DEFINED);
    tl_image_symbol symbol;
    while (tl_symbols_next(&iterator, &symbol))
        if (symbol.is_function)
            tl_suggestions_offer_symbol(suggestions, symbol.name);
    if (!tl_image_has_local_symbols(image))
        tl_described_each(image, (tl_described_filter){0}, suggest_described, suggestions, NULL);
}
