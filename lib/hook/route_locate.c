// Where to take hold of a function, and what the optimiser has made of it.
#include "hook/route.h"

#include "image/inlined.h"
#include "image/live.h"
#include "meta/class.h"
#include "meta/function_parts.h"

enum {
    THUNK_SIZE = 64,
};

/// Whether self takes no register: the metatype of a value type, or a struct with nothing in it.
static bool has_empty_self(const tl_function *function) {
    tl_nominal owner;
    if (!function->owner || tl_nominal_read(function->code.image->memory, function->owner, &owner, NULL) != TALON_OK ||
        owner.context.kind == TL_CONTEXT_CLASS || owner.context.is_generic)
        return false;
    return (function->code.traits & TL_SYMBOL_STATIC) || function->code.kind == TL_DECLARATION_INITIALIZER ||
           (owner.context.kind == TL_CONTEXT_STRUCT && owner.field_count == 0);
}

bool tl_is_optimised(const tl_image *image, tl_address address) {
    tl_debug_facts facts;
    if (tl_debug_facts_at(image, address, &facts, NULL) == TALON_OK && facts.optimization != TL_OPTIMIZATION_UNKNOWN)
        return facts.optimization == TL_OPTIMIZATION_ON;
    // Unoptimised modules, and only they, link this library of ready-made specialisations.
    const char *library;
    for (size_t i = 0; (library = tl_image_needed(image, i)); i++)
        if (strstr(library, "swiftSwiftOnoneSupport"))
            return false;
    return true;
}

/// A `dynamic` function starts by asking for its replacement, so the compiler makes no copy of it.
static bool is_dynamic(const tl_image *image, tl_address entry) {
    tl_uses uses = {0};
    tl_body body;
    size_t first_call = 0;
    tl_uses_of(image, entry, &uses, &body, NULL);
    while (first_call < uses.count && !tl_use_is_call(&uses.items[first_call]))
        first_call++;
    const bool asks = first_call < uses.count && tl_use_names(image, &uses.items[first_call], "getFunctionReplacement");
    TL_ARRAY_FREE(&uses);
    return asks;
}

tl_address tl_only_callee(const tl_image *image, tl_address entry) {
    tl_uses uses = {0};
    tl_body body;
    tl_address callee = 0;
    size_t calls = 0;
    const bool is_small = tl_uses_of(image, entry, &uses, &body, NULL) == TALON_OK && body.range.size <= THUNK_SIZE;
    for (size_t i = 0; is_small && i < uses.count; i++)
        if (tl_use_is_call(&uses.items[i]) && !tl_use_names(image, &uses.items[i], "swift_") && calls++ == 0)
            callee = uses.items[i].target;
    TL_ARRAY_FREE(&uses);
    return calls == 1 ? callee : 0;
}

static bool has_traits(const tl_image *image, tl_address address, uint32_t traits) {
    tl_arena arena = {0};
    tl_image_symbol name;
    tl_symbol symbol;
    const bool has = tl_symbols_at(image, address, &name, 1) > 0 && tl_symbol_read(&arena, name.name, &symbol) &&
                     (symbol.traits & traits) == traits;
    tl_arena_free(&arena);
    return has;
}

static talon_status find_sibling(tl_routes *routes, tl_address body, talon_error *error) {
    const tl_image *image = routes->function.code.image;
    tl_uses jumps = {0}, calls = {0};
    talon_status status = tl_users_of(image, &body, 1, &jumps, error);
    for (size_t i = 0; status == TALON_OK && !routes->twin && i < jumps.count; i++) {
        const tl_address other = jumps.items[i].function;
        if (!other || other == routes->entry || tl_forwarded_to(image, other) != body ||
            has_traits(image, other, TL_SYMBOL_WITNESS_THUNK))
            continue;
        routes->sibling = other;
        status = tl_users_of(image, &other, 1, &calls, error);
        routes->twin = calls.count > 0 ? other : 0;
    }
    TL_ARRAY_FREE(&jumps);
    TL_ARRAY_FREE(&calls);
    return status;
}

/// A merged body bears the name of any one of the functions in it, so it is also looked for behind the entry.
static tl_address find_merged_clone(const tl_routes *routes) {
    const tl_function *function = &routes->function;
    for (size_t i = 0; i < function->relative_count; i++) {
        const uint32_t traits = function->relatives[i].traits;
        if ((traits & TL_SYMBOL_MERGED) && tl_is_clone(&(tl_code){.traits = traits & ~(uint32_t)TL_SYMBOL_MERGED}))
            return function->relatives[i].entry;
    }
    const tl_address callee = routes->entry ? tl_only_callee(function->code.image, routes->entry) : 0;
    const bool is_one =
        callee && has_traits(function->code.image, callee, TL_SYMBOL_MERGED | TL_SYMBOL_SIGNATURE_SPECIALIZATION);
    return is_one ? callee : 0;
}

static bool add_clones_in(tl_routes *routes, const tl_image *image, tl_arena *scratch) {
    const tl_function *function = &routes->function;
    tl_family_iterator family = tl_family_begin(image, function->code.mangled);
    const tl_query *query = tl_query_for_symbol(scratch, function->symbol);
    tl_image_symbol found;
    while (query && tl_family_next(&family, &found)) {
        tl_symbol symbol;
        if (!tl_query_may_fit(query, found.name) || !tl_symbol_read(scratch, found.name, &symbol) || !symbol.source ||
            !tl_symbol_same_source(&symbol, function->symbol) || !(symbol.traits & TL_CLONE_TRAITS))
            continue;
        tl_code clone = function->code;
        clone.image = image;
        clone.mangled = found.name;
        clone.entry = found.address;
        clone.size = found.size;
        clone.traits = symbol.traits;
        if ((clone.traits & TL_SYMBOL_CODE) && !TL_PUSH(&routes->relatives, clone))
            return false;
    }
    return query != NULL;
}

/// A module that can see the function's body makes clones of its own. It can if that is `@inlinable`, or just small.
static talon_status add_clones_elsewhere(tl_routes *routes, talon_error *error) {
    tl_function *function = &routes->function;
    if (!function->code.image->memory->live || !function->symbol || !function->code.mangled)
        return TALON_OK;
    tl_arena scratch = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < function->relative_count; i++)
        fits = TL_PUSH(&routes->relatives, function->relatives[i]);
    for (const tl_image *image = NULL; fits && (image = tl_images_next(image));)
        if (image != function->code.image && !tl_image_is_system(image) && tl_image_has_swift(image))
            fits = add_clones_in(routes, image, &scratch);
    tl_arena_free(&scratch);
    if (!fits) {
        tl_routes_free(routes);
        return tl_fail_memory(error);
    }
    function->relatives = routes->relatives.items;
    function->relative_count = routes->relatives.count;
    return TALON_OK;
}

talon_status tl_routes_locate(const tl_function *function, tl_routes *routes, talon_error *error) {
    const tl_image *image = function->code.image;
    *routes = (tl_routes){.function = *function, .entry = function->code.entry, .size = function->code.size};
    const tl_address forwarded = routes->entry ? tl_forwarded_to(image, routes->entry) : 0;
    for (size_t i = 0; i < function->relative_count; i++) {
        const tl_code *clone = &function->relatives[i];
        const bool takes_all_calls = !function->code.entry || forwarded == clone->entry;
        if (takes_all_calls && !(clone->traits & TL_SYMBOL_ASYNC) && tl_clone_drops_only_self(clone) &&
            has_empty_self(function)) {
            routes->entry = clone->entry;
            routes->size = clone->size;
        }
    }
    if (!routes->entry)
        return tl_function_require_entry(function, error);
    routes->is_optimised = tl_is_optimised(image, routes->entry) && !is_dynamic(image, routes->entry);
    routes->merged_clone = routes->is_optimised ? find_merged_clone(routes) : 0;
    const tl_address twin = routes->is_optimised ? tl_forwarded_to(image, routes->entry) : 0;
    routes->twin = twin && tl_looks_merged(image, routes->entry, twin) ? twin : 0;
    if (twin && !routes->twin && has_traits(image, twin, TL_SYMBOL_MERGED))
        TL_TRY(find_sibling(routes, twin, error));
    return add_clones_elsewhere(routes, error);
}

void tl_routes_free(tl_routes *routes) {
    TL_ARRAY_FREE(&routes->relatives);
    TL_ARRAY_FREE(&routes->bypass);
}
