// The copies of a function's body that debug information shows inside its callers.
#include "hook/route.h"

#include "image/inlined.h"
#include "image/live.h"

typedef struct search {
    const tl_routes *routes;
    const tl_route_context *context;
    talon_coverage *coverage;
    const tl_image *image;
    const tl_query *query;
    bool *in_hook;
    bool is_thunk;
} search;

/// A clone that was inlined everywhere has no symbol left, so names are matched by their declaration.
static bool is_the_function(const char *name, void *context) {
    const search *state = context;
    const tl_function *function = &state->routes->function;
    if (strcmp(name, function->code.mangled) == 0)
        return true;
    if (!tl_query_may_fit(state->query, name))
        return false;
    tl_arena arena = {0};
    tl_symbol symbol;
    const bool fits = tl_symbol_read(&arena, name, &symbol) && tl_symbol_same_source(&symbol, function->symbol) &&
                      tl_is_clone(&(tl_code){.traits = symbol.traits}) &&
                      !((symbol.traits ^ function->code.traits) & TL_SYMBOL_ALLOCATING);
    tl_arena_free(&arena);
    return fits;
}

static bool add_copy(const tl_inlined_copy *copy, void *context) {
    const search *state = context;
    tl_arena *arena = &state->coverage->arena;
    // What was inlined is only the jump to a clone, and the clone's callers are a route of their own.
    if (!copy->caller_address || (state->is_thunk && strcmp(copy->name, state->routes->function.code.mangled) == 0))
        return true;
    *state->in_hook |= tl_own_function_at(state->context->own, copy->caller_address) != NULL;
    if (tl_is_accounted_for(state->routes, state->context, copy->caller_address))
        return true;
    const tl_code inlined = {.mangled = copy->name, .traits = TL_SYMBOL_GENERIC_SPECIALIZATION};
    if (tl_clone_fit(state->routes, &inlined) == TL_CLONE_FOR_OTHER_TYPES)
        return true;
    const bool is_hook = tl_is_other_hook(state->routes, state->context, state->image, copy->caller_address);
    talon_route route = tl_route(state->routes, TALON_ROUTE_INLINED, is_hook ? TALON_UNKNOWN : TALON_OUT_OF_REACH,
                                 copy->range.size ? copy->range.start : copy->caller_address);
    route.caller = tl_name_of_code(arena, state->image, copy->caller_address);
    if (copy->file && copy->line && !strstr(copy->file, "<compiler-generated>")) {
        const bool is_relative = copy->file[0] != '/' && copy->directory;
        route.file = is_relative ? tl_arena_format(arena, "%s/%s", copy->directory, copy->file) : copy->file;
        route.line = copy->line;
    }
    tl_coverage_add(state->coverage, route, "it was inlined into %s", route.caller);
    return true;
}

static talon_status search_image(search *state, const tl_image *image, talon_error *error) {
    const tl_inlined_query query = {.matches = is_the_function, .visit = add_copy, .context = state};
    talon_error cause;
    state->image = image;
    const talon_status status = tl_inlined_each(image, &query, &cause);
    if (status == TALON_ERROR_NO_MEMORY)
        return tl_fail_memory(error);
    if (status != TALON_OK)
        tl_coverage_add(state->coverage, tl_route(state->routes, TALON_ROUTE_INLINED, TALON_UNKNOWN, 0),
                        "inlined copies cannot be ruled out: %s", cause.message);
    return TALON_OK;
}

/// Whether the function calls nothing outside its image, so that the compiler may know it to have no effects.
static bool looks_pure(const tl_routes *routes) {
    const tl_image *image = routes->function.code.image;
    tl_uses uses = {0};
    tl_body body;
    bool is_pure = tl_uses_of(image, routes->entry, &uses, &body, NULL) == TALON_OK && !body.calls_indirectly;
    for (size_t i = 0; is_pure && i < uses.count; i++)
        is_pure = !uses.items[i].import && !tl_use_names(image, &uses.items[i], "swift_");
    TL_ARRAY_FREE(&uses);
    return is_pure;
}

talon_status tl_routes_find_inlined(const tl_routes *routes, const tl_route_context *context, talon_coverage *coverage,
                                    bool *in_hook, talon_error *error) {
    const tl_function *function = &routes->function;
    const tl_image *home = function->code.image;
    tl_debug_facts facts = {0};
    *in_hook = false;
    const bool is_named = function->symbol && function->code.mangled;
    // The jump that is left of a merged function belongs to no compile unit.
    tl_debug_facts_at(home, routes->twin ? routes->twin : routes->entry, &facts, NULL);
    if (routes->is_optimised && (facts.level != TL_DEBUG_FULL || !is_named))
        tl_coverage_add(coverage, tl_route(routes, TALON_ROUTE_INLINED, TALON_UNKNOWN, 0),
                        "inlined copies cannot be ruled out: the code is optimised, and %s",
                        facts.level == TL_DEBUG_NONE ? "has no debug information"
                                                     : "its debug information does not name functions");
    else if (routes->is_optimised && routes->entry && looks_pure(routes))
        tl_coverage_add(coverage, tl_route(routes, TALON_ROUTE_INLINED, TALON_UNKNOWN, 0),
                        "it may have no side effects, and then the optimiser may have removed calls without trace");
    if (!is_named)
        return TALON_OK;
    search state = {routes,  context, coverage, home, tl_query_for_symbol(&coverage->arena, function->symbol),
                    in_hook, false};
    const tl_address forwarded = function->code.entry ? tl_forwarded_to(home, function->code.entry) : 0;
    for (size_t i = 0; i < function->relative_count; i++)
        state.is_thunk |= function->relatives[i].entry == forwarded && tl_is_clone(&function->relatives[i]);
    if (!state.query)
        return tl_fail_memory(error);
    TL_TRY(search_image(&state, home, error));
    for (const tl_image *image = NULL; home->memory->live && (image = tl_images_next(image));)
        if (image != home && !tl_image_is_system(image) && tl_image_has_swift(image))
            TL_TRY(search_image(&state, image, error));
    return coverage->failed ? tl_fail_memory(error) : TALON_OK;
}
