// Finds the symbols that a name fits, and the one declaration among them that it means.
#include "image/live.h"
#include "mangle/node.h"
#include "meta/descriptor.h"
#include "meta/function_parts.h"

talon_status tl_lookup_end(tl_lookup *self, talon_status status) {
    if (self->arena->failed || self->scratch.failed)
        status = tl_fail_memory(self->error);
    tl_arena_free(&self->scratch);
    TL_ARRAY_FREE(&self->hits);
    return status;
}

static bool is_of_namesake(tl_lookup *self, const tl_hit *hit) {
    tl_address owner = 0;
    if (self->owner && hit->symbol.owner)
        self->scratch.failed |=
            tl_descriptor_of_node(hit->image, hit->symbol.owner, &owner, NULL) == TALON_ERROR_NO_MEMORY;
    return owner && owner != self->owner;
}

/// Gathers the symbols of one image that fit. With `family`, it looks only at those that begin as that one does.
static talon_status collect_from(tl_lookup *self, const tl_image *image, const tl_query *query, const char *family) {
    tl_family_iterator iterator = tl_family_begin(image, family);
    tl_image_symbol entry;
    while (tl_family_next(&iterator, &entry)) {
        if (!tl_query_may_fit(query, entry.name))
            continue;
        tl_hit hit = {.image = image, .mangled = entry.name, .address = entry.address, .size = entry.size};
        tl_arena_reset(&self->scratch);
        if (!tl_symbol_read(&self->scratch, entry.name, &hit.symbol))
            continue;
        // A witness thunk has the requirement's types, so it may belong to a method whose spelling it does not fit.
        hit.fits = tl_query_fit(query, &hit.symbol) != TL_FIT_NONE;
        if (hit.fits ? is_of_namesake(self, &hit) : !(hit.symbol.traits & TL_SYMBOL_WITNESS_THUNK))
            continue;
        if (!tl_symbol_read(self->arena, entry.name, &hit.symbol) || !TL_PUSH(&self->hits, hit))
            return tl_fail_memory(self->error);
    }
    return TALON_OK;
}

static bool has_fit(const tl_hits *hits) {
    for (size_t i = 0; i < hits->count; i++)
        if (hits->items[i].fits)
            return true;
    return false;
}

static bool has_definition(const tl_hits *hits) {
    for (size_t i = 0; i < hits->count; i++)
        if (tl_symbol_is_entry(&hits->items[i].symbol) || (hits->items[i].symbol.traits & TL_SYMBOL_METHOD_DESCRIPTOR))
            return true;
    return false;
}

/// Gathers the symbols that fit. The toolchain's libraries are large, and are read only if the program lacks the name.
static talon_status collect(tl_lookup *self, const tl_query *query) {
    self->hits.count = 0;
    const tl_image *only = self->stays_home ? tl_image_containing(self->owner) : self->scope;
    if (only)
        return collect_from(self, only, query, NULL);
    for (int wants_system = 0; wants_system <= 1 && !has_definition(&self->hits); wants_system++)
        for (const tl_image *image = tl_scope_next(NULL, NULL); image; image = tl_scope_next(NULL, image))
            if (tl_image_is_system(image) == wants_system)
                TL_TRY(collect_from(self, image, query, NULL));
    return TALON_OK;
}

static void offer_hits(void *context, tl_search *search) {
    const tl_hits *hits = context;
    for (size_t i = 0; i < hits->count; i++)
        tl_search_offer(search, hits->items[i].mangled, i);
}

/// Makes the record of the one declaration among `hits` that `name` means.
static talon_status choose(tl_lookup *self, tl_hits *hits, const char *name, tl_function *function) {
    const tl_found *found = NULL;
    size_t count = 0;
    TL_TRY(tl_search_name(self->arena, name, offer_hits, hits, &found, &count, self->error));
    tl_hit *chosen = tl_arena_array(self->arena, count, sizeof *chosen);
    if (!chosen)
        return tl_fail_memory(self->error);
    for (size_t i = 0; i < count; i++)
        chosen[i] = hits->items[found[i].value];
    return tl_function_assemble(self->arena, chosen, count, self->likely_owner, function, self->error);
}

static bool is_in_protocol(const tl_symbol *symbol) {
    return symbol->owner && symbol->owner->kind == TL_NODE_PROTOCOL;
}

static bool is_in_extension(const tl_symbol *symbol) {
    return tl_node_context(symbol->source)->kind == TL_NODE_EXTENSION;
}

bool tl_is_default_of(const tl_symbol *member, const tl_symbol *requirement) {
    return is_in_protocol(member) && is_in_protocol(requirement) && is_in_extension(member) &&
           !is_in_extension(requirement) && tl_spelt_alike(member, requirement, TL_SPELL_TYPED);
}

static bool has_default(const tl_hits *hits, const tl_symbol *requirement) {
    for (size_t i = 0; is_in_protocol(requirement) && i < hits->count; i++)
        if (hits->items[i].fits && tl_symbol_is_entry(&hits->items[i].symbol) &&
            tl_is_default_of(&hits->items[i].symbol, requirement))
            return true;
    return false;
}

void tl_function_join_requirement(tl_function *function, tl_address requirement) {
    function->is_requirement = true;
    function->method = requirement;
    function->method_owner = function->owner;
}

/// A requirement and its default have one name, so they make one record.
static talon_status choose_joined(tl_lookup *self, const tl_hits *hits, const char *name, tl_function *function) {
    tl_hits rest = {.items = tl_arena_array(self->arena, hits->count, sizeof(tl_hit))};
    if (!rest.items)
        return tl_fail_memory(self->error);
    for (size_t i = 0; i < hits->count; i++)
        if (!has_default(hits, &hits->items[i].symbol))
            rest.items[rest.count++] = hits->items[i];
    TL_TRY(choose(self, &rest, name, function));
    for (size_t i = 0; i < hits->count; i++)
        if ((hits->items[i].symbol.traits & TL_SYMBOL_METHOD_DESCRIPTOR) &&
            tl_is_default_of(function->symbol, &hits->items[i].symbol))
            tl_function_join_requirement(function, hits->items[i].address);
    return TALON_OK;
}

/// Observers and the init accessor are called by the accessors, not in their place.
static bool gives_access(const tl_symbol *symbol) {
    return symbol->kind == TL_DECLARATION_ACCESSOR && symbol->accessor != TL_ACCESSOR_WILL_SET &&
           symbol->accessor != TL_ACCESSOR_DID_SET && symbol->accessor != TL_ACCESSOR_INIT;
}

/// Whether the hits are those of accessors, and the name did not pick one of them.
static bool names_storage(const tl_hits *hits) {
    const tl_symbol *first = NULL;
    bool differ = false;
    for (size_t i = 0; i < hits->count; i++) {
        const tl_symbol *symbol = &hits->items[i].symbol;
        if (!hits->items[i].fits)
            continue;
        if (symbol->kind != TL_DECLARATION_ACCESSOR && symbol->kind != TL_DECLARATION_STORAGE)
            return false;
        if (symbol->kind == TL_DECLARATION_ACCESSOR && !first)
            first = symbol;
        differ |= symbol->kind == TL_DECLARATION_ACCESSOR && symbol->accessor != first->accessor;
    }
    return differ;
}

static talon_status choose_accessors(tl_lookup *self, const char *name) {
    tl_hits some = {.items = tl_arena_array(self->arena, self->hits.count, sizeof(tl_hit))};
    if (!some.items)
        return tl_fail_memory(self->error);
    for (tl_accessor accessor = TL_ACCESSOR_GET; accessor <= TL_ACCESSOR_PINNING_MUTABLE_ADDRESS; accessor++) {
        some.count = 0;
        for (size_t i = 0; i < self->hits.count; i++)
            if (gives_access(&self->hits.items[i].symbol) && self->hits.items[i].symbol.accessor == accessor)
                some.items[some.count++] = self->hits.items[i];
        if (has_fit(&some) && self->count < TL_MAX_GROUP)
            TL_TRY(choose_joined(self, &some, name, &self->found[self->count++]));
    }
    return TALON_OK;
}

talon_status tl_lookup_name(tl_lookup *self, const char *name) {
    const tl_query *query = NULL;
    TL_TRY(tl_query_make(self->arena, name, TL_QUERY_NAME, &query, self->error));
    TL_TRY(collect(self, query));
    if (!has_fit(&self->hits))
        return TALON_OK;
    return self->wants_group && names_storage(&self->hits)
               ? choose_accessors(self, name)
               : choose_joined(self, &self->hits, name, &self->found[self->count++]);
}

talon_status tl_lookup_source(tl_lookup *self, const tl_image *image, const char *mangled, tl_function *function) {
    const tl_query *query = NULL;
    TL_TRY(tl_query_make(self->arena, mangled, TL_QUERY_NAME, &query, self->error));
    self->hits.count = 0;
    TL_TRY(collect_from(self, image, query, mangled));
    return choose(self, &self->hits, mangled, function);
}
