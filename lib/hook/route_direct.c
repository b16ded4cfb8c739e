// The route through a function's entry, and the code that it may share with other functions.
//
// The linker folds equal functions into one address. The compiler keeps one of two equal functions, makes the other a
// jump to it, and sends the direct calls of both to the one that it kept.
#include "hook/route.h"

#include "meta/class.h"
#include "patch/entry.h"

enum {
    MOST_ALIASES = 64,
    /// Enough to pass the jumps at the end of one object file.
    MOST_NEIGHBOURS = 4096,
    LARGEST_PADDING = 64,
};

/// A function's symbol, as the table has it and as it reads.
typedef struct named {
    tl_image_symbol entry;
    tl_symbol symbol;
} named;

static bool read_named(tl_arena *arena, const tl_image *image, tl_address address, named *function) {
    return tl_symbol_containing(image, address, &function->entry) &&
           tl_symbol_read(arena, function->entry.name, &function->symbol);
}

/// The nearest function before or after `address` that is more than a jump.
static bool read_neighbour(tl_arena *arena, const tl_image *image, tl_address address, bool after, named *neighbour) {
    tl_image_symbol *found = &neighbour->entry;
    for (int i = 0; i < MOST_NEIGHBOURS; i++, address = found->address) {
        bool is_there = after && tl_symbol_containing(image, tl_function_next_start(image, address), found);
        for (tl_address back = 1; !after && !is_there && back <= LARGEST_PADDING; back++)
            is_there = tl_symbol_containing(image, address - back, found);
        if (!is_there || found->address == address)
            return false;
        if (!tl_forwarded_to(image, found->address))
            return tl_symbol_read(arena, found->name, &neighbour->symbol);
    }
    return false;
}

/// The compiler puts such a jump after all else in its section, and so after the functions that serve metadata. One
/// that a programmer wrote stands in source order. An object file has a section for its own functions, then one for
/// exports.
static bool stands_last(tl_arena *arena, const tl_image *image, const named *own) {
    named next, previous;
    if (!read_neighbour(arena, image, own->entry.address, true, &next))
        return true;
    if (!next.symbol.source)
        return false;
    if (next.entry.is_global != own->entry.is_global ||
        !tl_node_equal(tl_symbol_module(&next.symbol), tl_symbol_module(&own->symbol)))
        return true;
    return read_neighbour(arena, image, own->entry.address, false, &previous) && !previous.symbol.source &&
           previous.symbol.owner && tl_node_is_nominal(tl_node_unbound(previous.symbol.owner)) &&
           !(previous.symbol.traits & TL_SYMBOL_OUTLINED);
}

static bool looks_merged_by_name(tl_arena *arena, const tl_image *image, tl_address from, tl_address to) {
    const uint32_t meant_to_jump = TL_SYMBOL_WITNESS_THUNK | TL_SYMBOL_VTABLE_THUNK | TL_SYMBOL_PARTIAL_APPLY;
    named jump, kept;
    if (!read_named(arena, image, from, &jump) || !jump.symbol.source || (jump.symbol.traits & meant_to_jump))
        return false;
    if (read_named(arena, image, to, &kept) && kept.symbol.source &&
        ((kept.symbol.traits & TL_SYMBOL_MERGED) || tl_symbol_same_source(&jump.symbol, &kept.symbol)))
        return false;
    return stands_last(arena, image, &jump);
}

/// Two different methods, the later of which jumps back. An override that only calls `super` is meant to get there.
static bool looks_merged_by_metadata(tl_arena *arena, const tl_image *image, tl_address from, tl_address to) {
    tl_function jump, kept;
    return from > to && tl_function_at(arena, image, from, &jump, NULL) == TALON_OK &&
           tl_function_at(arena, image, to, &kept, NULL) == TALON_OK &&
           !((jump.code.traits | kept.code.traits) & TL_SYMBOL_DERIVED) && (!jump.method || jump.method != kept.method);
}

bool tl_looks_merged(const tl_image *image, tl_address from, tl_address to) {
    tl_arena arena = {0};
    const bool merged =
        tl_image_code_at(image, to).size &&
        (tl_image_has_local_symbols(image) ? looks_merged_by_name : looks_merged_by_metadata)(&arena, image, from, to);
    tl_arena_free(&arena);
    return merged;
}

/// How many methods of the image's classes are the code at `entry`.
static size_t count_methods_at(const tl_image *image, tl_address entry, tl_address async_pointer) {
    size_t count = 0;
    for (size_t i = 0; i < tl_image_type_count(image); i++) {
        tl_address descriptor = 0;
        tl_class_descriptor cls;
        if (tl_image_type_at(image, i, &descriptor, NULL) != TALON_OK || !descriptor ||
            tl_class_read(image->memory, descriptor, &cls, NULL) != TALON_OK)
            continue;
        // One override can fill several slots.
        bool overrides = false;
        tl_method_descriptor method;
        tl_override override;
        for (uint32_t j = 0; j < cls.methods.count; j++)
            if (tl_method_descriptor_read(image->memory, tl_class_method_address(&cls, j), &method, NULL) == TALON_OK)
                count += method.implementation == (method.is_data ? async_pointer : entry) && method.implementation;
        for (uint32_t j = 0; j < cls.overrides.count; j++)
            overrides |= tl_class_override(&cls, j, &override, NULL) == TALON_OK && override.implementation == entry;
        count += overrides;
    }
    return count;
}

static bool is_own_name(const tl_function *function, const char *name) {
    bool is_own = function->code.mangled && strcmp(name, function->code.mangled) == 0;
    for (size_t i = 0; i < function->relative_count && !is_own; i++)
        is_own = function->relatives[i].mangled && strcmp(name, function->relatives[i].mangled) == 0;
    return is_own;
}

/// The name of another function at the same address, or null.
static const char *folded_with(tl_arena *arena, const tl_routes *routes) {
    const tl_function *function = &routes->function;
    const tl_image *image = function->code.image;
    tl_image_symbol aliases[MOST_ALIASES];
    const size_t count = tl_symbols_at(image, routes->entry, aliases, MOST_ALIASES);
    for (size_t i = 0; count > 1 && i < count && i < MOST_ALIASES; i++) {
        tl_symbol symbol;
        if (!aliases[i].is_function || is_own_name(function, aliases[i].name) ||
            !tl_symbol_read(arena, aliases[i].name, &symbol))
            continue;
        if (function->symbol && symbol.source && tl_symbol_same_source(&symbol, function->symbol))
            continue;
        tl_text text = {0};
        tl_symbol_name(&text, &symbol, TL_SPELL_ENTRY);
        const char *name = tl_arena_copy(arena, tl_text_string(&text), text.length);
        tl_text_free(&text);
        return name ? name : aliases[i].name;
    }
    const bool has_unnamed_alias =
        !tl_image_has_local_symbols(image) && count_methods_at(image, routes->entry, function->async_pointer) > 1;
    return has_unnamed_alias ? "another method" : NULL;
}

/// Why the entry cannot be patched, or null.
static const char *refusal(tl_arena *arena, tl_routes *routes, const tl_route_context *context, talon_route_kind *kind,
                           talon_error *cause) {
    const tl_image *image = routes->function.code.image;
    const char *other = folded_with(arena, routes);
    *kind = other ? TALON_ROUTE_SHARED : TALON_ROUTE_DIRECT;
    cause->status = TALON_OK;
    if (other) {
        tl_fail(cause, TALON_ERROR_UNPATCHABLE, "the linker folded its code with that of %s", other);
    } else if (!image->memory->live) {
        const tl_text_view code = tl_image_text_view(image, routes->entry);
        tl_entry_check(&code, routes->entry, routes->size, cause);
    } else if (context->denies_code_writes) {
        tl_fail(cause, TALON_ERROR_UNPATCHABLE, "this process may not write code");
    } else {
        tl_entry *entry;
        routes->failed_to_prepare =
            tl_entry_prepare((const void *)routes->entry, routes->size, &entry, cause) != TALON_OK;
    }
    return cause->status == TALON_OK ? NULL : cause->message;
}

static const char *member_of(const char *name) {
    const size_t length = strcspn(name, "(");
    const char *member = name;
    for (size_t i = 0; i < length; i++)
        if (name[i] == '.' && (name[length] || strchr(name + i + 1, '.')))
            member = name + i + 1;
    return member;
}

/// Whether the caller is an override or a witness of the member that `name` gives, and so means that one.
static bool goes_by(const char *caller, const char *name) {
    const char *member = member_of(name);
    const char *found = strstr(caller, member);
    return found && found > caller && found[-1] == '.';
}

typedef struct finder {
    tl_routes *routes;
    const tl_route_context *context;
    talon_coverage *coverage;
    const tl_image *image;
} finder;

static talon_route route_from(const finder *state, talon_route_kind kind, const tl_use *use) {
    talon_route route = tl_route(state->routes, kind, TALON_OUT_OF_REACH, use->reference.site);
    route.caller = tl_name_of_code(&state->coverage->arena, state->image, use->reference.site);
    return route;
}

/// The start of the function that makes `use`, if that is all that it does. Such a jump may have no table's bounds.
static tl_address forwarder_of(const finder *state, const tl_use *use) {
    if (use->reference.kind != TL_REFERENCE_JUMP)
        return 0;
    const tl_address start = use->function ? use->function : use->reference.site;
    return tl_forwarded_to(state->image, start) == state->routes->entry ? start : 0;
}

static bool is_hook_code(const finder *state, const tl_use *use) {
    return tl_own_function_at(state->context->own, use->reference.site) != NULL;
}

/// Finds the functions that were merged into this one. Their calls pass the hook by, and so must any that may be
/// theirs.
static talon_status add_twins(const finder *state, const tl_uses *users, talon_error *error) {
    tl_routes *routes = state->routes;
    const char *name = routes->function.code.name;
    const char *twin = routes->sibling ? tl_name_of_code(&state->coverage->arena, state->image, routes->sibling) : NULL;
    for (size_t i = 0; i < users->count; i++) {
        const tl_use *use = &users->items[i];
        const tl_address from = is_hook_code(state, use) ? 0 : forwarder_of(state, use);
        if (!from || !tl_looks_merged(state->image, from, routes->entry))
            continue;
        talon_route route = route_from(state, TALON_ROUTE_SHARED, use);
        route.reach = routes->function.method ? TALON_UNKNOWN : TALON_OUT_OF_REACH;
        twin = route.caller;
        tl_coverage_add(state->coverage, route,
                        "%s only jumps to it, and seems to be an equal function and not a caller", twin);
        if (!TL_PUSH(&routes->bypass, *use))
            return tl_fail_memory(error);
    }
    for (size_t i = 0, twins = routes->bypass.count; twin && i < users->count; i++) {
        const tl_use *use = &users->items[i];
        bool is_twin = false;
        for (size_t j = 0; j < twins; j++)
            is_twin |= routes->bypass.items[j].reference.site == use->reference.site;
        if (is_twin || !tl_use_is_call(use) || tl_is_accounted_for(routes, state->context, use->reference.site))
            continue;
        const talon_route route = route_from(state, TALON_ROUTE_SHARED, use);
        const bool means_this = goes_by(route.caller, name), means_twin = goes_by(route.caller, twin);
        if (means_this == means_twin)
            tl_coverage_add(state->coverage, route, "%s calls code that it shares with %s", route.caller, twin);
        if ((!means_this || means_twin) && !TL_PUSH(&routes->bypass, *use))
            return tl_fail_memory(error);
    }
    return TALON_OK;
}

/// The function is itself a jump to an equal one, which has taken its direct calls.
static talon_status add_callers_of_twin(const finder *state, talon_error *error) {
    const tl_routes *routes = state->routes;
    const char *twin = tl_name_of_code(&state->coverage->arena, state->image, routes->twin);
    tl_uses users = {0};
    const talon_status status = tl_users_of(state->image, &routes->twin, 1, &users, error);
    for (size_t i = 0; i < users.count; i++) {
        const tl_use *use = &users.items[i];
        const tl_address start = use->function ? use->function : use->reference.site;
        if (!tl_use_is_call(use) || tl_is_accounted_for(routes, state->context, use->reference.site) ||
            (tl_forwarded_to(state->image, start) && tl_looks_merged(state->image, start, routes->twin)))
            continue;
        const talon_route route = route_from(state, TALON_ROUTE_SHARED, use);
        if (!goes_by(route.caller, twin) || goes_by(route.caller, routes->function.code.name))
            tl_coverage_add(state->coverage, route, "%s calls code that it shares with %s", route.caller, twin);
    }
    TL_ARRAY_FREE(&users);
    return status;
}

static bool can_bypass(const finder *state) {
    for (size_t i = 0; i < state->routes->bypass.count; i++)
        if (!tl_can_relink(state->image, &state->routes->bypass.items[i]))
            return false;
    return true;
}

static void add_missed_callers(const finder *state, const tl_uses *users, talon_route_kind kind, const char *reason) {
    const tl_routes *routes = state->routes;
    const bool has_slots = routes->function.method || routes->function.is_override;
    tl_coverage_add(state->coverage,
                    tl_route(routes, kind, has_slots ? TALON_UNKNOWN : TALON_OUT_OF_REACH, routes->entry),
                    "direct calls are out of reach: %s", reason);
    for (size_t i = 0; i < users->count; i++) {
        const tl_use *use = &users->items[i];
        if (tl_is_accounted_for(routes, state->context, use->reference.site))
            continue;
        talon_route route = route_from(state, kind, use);
        route.reach = tl_is_other_hook(routes, state->context, state->image, use->reference.site) ? TALON_UNKNOWN
                                                                                                  : TALON_OUT_OF_REACH;
        tl_coverage_add(state->coverage, route, "%s calls it directly, and %s", route.caller, reason);
    }
}

static talon_status find(const finder *state, tl_uses *users, talon_error *error) {
    tl_routes *routes = state->routes;
    talon_route_kind kind;
    talon_error cause;
    const char *reason = refusal(&state->coverage->arena, routes, state->context, &kind, &cause);
    if (cause.status == TALON_ERROR_NO_MEMORY || cause.status == TALON_ERROR_SYSTEM)
        return tl_fail(error, cause.status, "cannot hook %s: %s", routes->function.code.name, cause.message);
    if (reason || routes->is_optimised)
        TL_TRY(tl_users_of(state->image, &routes->entry, 1, users, error));
    if (!reason)
        TL_TRY(add_twins(state, users, error));
    if (!reason && !can_bypass(state)) {
        reason = "an equal function jumps to its code";
        kind = TALON_ROUTE_SHARED;
    }
    routes->patches_entry = !reason;
    if (reason) {
        routes->bypass.count = 0;
        routes->refusal = tl_arena_copy(&state->coverage->arena, reason, strlen(reason));
        state->coverage->failed |= !routes->refusal;
        add_missed_callers(state, users, kind, reason);
    } else {
        tl_coverage_add(state->coverage, tl_route(routes, TALON_ROUTE_DIRECT, TALON_REACHED, routes->entry),
                        "its entry, which direct calls, `super`, method references and key paths pass");
    }
    return routes->twin ? add_callers_of_twin(state, error) : TALON_OK;
}

talon_status tl_routes_find_direct(tl_routes *routes, const tl_route_context *context, talon_coverage *coverage,
                                   talon_error *error) {
    const finder state = {routes, context, coverage, routes->function.code.image};
    tl_uses users = {0};
    const talon_status status = find(&state, &users, error);
    TL_ARRAY_FREE(&users);
    return status;
}
