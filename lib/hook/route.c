// The routes through tables, clones and accessors.
#include "hook/route.h"

#include "mangle/signature.h"
#include "meta/class.h"

enum {
    /// A thunk may jump to a twin, which jumps to a merged body.
    MOST_JUMPS = 3,
};

static void add_vtable(const tl_routes *routes, talon_coverage *coverage) {
    const tl_function *function = &routes->function;
    if ((!function->method && !function->is_override) || function->is_deleted)
        return;
    tl_class_descriptor declaring;
    int64_t offset;
    const talon_route route = tl_route(routes, TALON_ROUTE_VTABLE, TALON_REACHED, function->method);
    if (function->method &&
        tl_class_read(function->code.image->memory, function->method_owner, &declaring, NULL) == TALON_OK &&
        tl_class_slot_offset(&declaring, function->method, &offset, NULL) == TALON_OK)
        tl_coverage_add(coverage, route, "the slot at offset %lld, in its class and each that inherits it",
                        (long long)offset);
    else
        tl_coverage_add(coverage, route, "its slot, in its class and each that inherits it");
}

static bool is_dispatch_thunk(const tl_function *function, const tl_use *use) {
    for (size_t i = 0; i < function->relative_count; i++)
        if (function->relatives[i].entry == use->target && (function->relatives[i].traits & TL_SYMBOL_DISPATCH_THUNK))
            return true;
    return use->import && strlen(use->import) > 2 && strcmp(use->import + strlen(use->import) - 2, "Tj") == 0;
}

static bool is_covered_clone(const tl_routes *routes, const tl_use *use) {
    for (size_t i = 0; routes->covers_clones && i < routes->function.relative_count; i++)
        if (routes->function.relatives[i].entry == use->target && tl_is_clone(&routes->function.relatives[i]))
            return true;
    return false;
}

/// Whether the code at `entry` gets to the function in a way that a hook sees. `uses` is scratch space.
static talon_status leads_to(const tl_routes *routes, tl_address entry, int jumps, tl_uses *uses, bool *leads,
                             talon_error *error) {
    const tl_function *function = &routes->function;
    const tl_image *image = function->code.image;
    const size_t first = uses->count;
    tl_body body;
    TL_TRY(tl_uses_of(image, entry, uses, &body, error));
    const bool has_slot = function->method || function->is_override;
    *leads = has_slot && (body.calls_indirectly || body.jumps_indirectly);
    for (size_t i = first, end = uses->count; i < end && !*leads; i++) {
        const tl_use use = uses->items[i];
        const bool is_direct = use.target && (use.target == routes->entry || use.target == function->code.entry ||
                                              use.target == function->async_pointer);
        *leads = (is_direct && routes->patches_entry) || is_covered_clone(routes, &use) ||
                 (has_slot && is_dispatch_thunk(function, &use));
        // An async function or a coroutine may make the call from its continuation.
        const bool goes_on = tl_use_is_tail_call(&use) || use.reference.kind == TL_REFERENCE_ADDRESS;
        if (!*leads && !is_direct && goes_on && jumps < MOST_JUMPS && tl_image_code_at(image, use.target).size)
            TL_TRY(leads_to(routes, use.target, jumps + 1, uses, leads, error));
    }
    return TALON_OK;
}

static talon_status reaches_function(const tl_routes *routes, tl_address entry, bool *reaches, talon_error *error) {
    tl_uses uses = {0};
    *reaches = entry == routes->entry;
    const talon_status status = *reaches ? TALON_OK : leads_to(routes, entry, 0, &uses, reaches, error);
    TL_ARRAY_FREE(&uses);
    return status;
}

/// Whether a requirement's type is `own`, given that its `Self` is the conforming type.
static bool stands_for(const tl_node *required, const tl_node *own, const tl_node *conforming) {
    const bool is_self = required->kind == TL_NODE_PARAMETER && required->number == 0;
    return is_self ? tl_node_equal(tl_node_unbound(own), tl_node_unbound(conforming)) : tl_node_equal(required, own);
}

/// A witness thunk is found by its name, which overloads share.
static bool has_same_signature(tl_arena *arena, const tl_function *function, const tl_symbol *thunk) {
    tl_signature own, required;
    if (!function->symbol || !thunk->conformance ||
        tl_signature_read(arena, function->symbol, &own, NULL) != TALON_OK ||
        tl_signature_read(arena, thunk, &required, NULL) != TALON_OK)
        return false;
    const tl_node *conforming = thunk->conformance->child[0];
    bool is_same =
        own.parameter_count == required.parameter_count && stands_for(required.result, own.result, conforming);
    for (size_t i = 0; is_same && i < own.parameter_count; i++)
        is_same = stands_for(required.parameters[i].type, own.parameters[i].type, conforming);
    return is_same;
}

static talon_status add_witness(const tl_routes *routes, const tl_code *thunk, talon_coverage *coverage,
                                talon_error *error) {
    bool reaches;
    TL_TRY(reaches_function(routes, thunk->entry, &reaches, error));
    tl_symbol symbol;
    const bool is_named = thunk->mangled && tl_symbol_read(&coverage->arena, thunk->mangled, &symbol);
    tl_text protocol = {0};
    if (is_named && symbol.conformance)
        tl_context_name(&protocol, symbol.conformance->child[1]);
    else
        tl_text_add(&protocol, "a protocol");
    talon_route route = tl_route(routes, TALON_ROUTE_WITNESS, TALON_REACHED, thunk->entry);
    if (reaches) {
        tl_coverage_add(coverage, route, "its witness for %s", tl_text_string(&protocol));
    } else {
        const bool is_ours = is_named && has_same_signature(&coverage->arena, &routes->function, &symbol);
        route.reach = is_ours ? TALON_OUT_OF_REACH : TALON_UNKNOWN;
        route.caller = tl_name_of_code(&coverage->arena, thunk->image, thunk->entry);
        tl_coverage_add(coverage, route, "calls through %s go to a witness that %s", tl_text_string(&protocol),
                        routes->patches_entry ? "has its own copy of the body" : "calls it directly");
    }
    coverage->failed |= protocol.failed;
    tl_text_free(&protocol);
    return TALON_OK;
}

static bool is_hooked_too(const tl_route_context *context, const tl_code *clone) {
    for (size_t i = 0; i < context->companion_count; i++)
        if (context->companions[i].entry == clone->entry)
            return true;
    return false;
}

static talon_status add_clone(const tl_routes *routes, const tl_code *clone, const tl_route_context *context,
                              talon_coverage *coverage, talon_error *error) {
    const bool is_merged = clone->traits & TL_SYMBOL_MERGED;
    const char *kind = is_merged                                          ? "that it shares with other functions"
                       : clone->traits & TL_SYMBOL_GENERIC_SPECIALIZATION ? "specialised for its types"
                                                                          : "that takes other arguments";
    talon_route route = tl_route(routes, TALON_ROUTE_SPECIALIZED, TALON_REACHED, clone->entry);
    if (clone->entry == routes->entry || is_hooked_too(context, clone) ||
        (routes->covers_clones && !is_merged && clone->image == routes->function.code.image)) {
        tl_coverage_add(coverage, route, "its clone %s", clone->mangled);
        return TALON_OK;
    }
    tl_uses users = {0};
    const talon_status status = tl_users_of(clone->image, &clone->entry, 1, &users, error);
    for (size_t i = 0; i < users.count; i++) {
        route.address = users.items[i].reference.site;
        if (tl_is_accounted_for(routes, context, route.address))
            continue;
        // The other functions in a merged clone have thunks of their own before it.
        const tl_address caller = users.items[i].function;
        const bool may_be_thunk = is_merged && caller && tl_only_callee(clone->image, caller) == clone->entry;
        route.reach = may_be_thunk || tl_is_other_hook(routes, context, clone->image, route.address)
                          ? TALON_UNKNOWN
                          : TALON_OUT_OF_REACH;
        route.caller = tl_name_of_code(&coverage->arena, clone->image, route.address);
        tl_coverage_add(coverage, route, "%s calls a clone %s", route.caller, kind);
    }
    TL_ARRAY_FREE(&users);
    return status;
}

bool tl_is_stored(const tl_function *function) {
    tl_nominal owner;
    if (!function->symbol || !function->owner || function->code.kind != TL_DECLARATION_ACCESSOR ||
        tl_nominal_read(function->code.image->memory, function->owner, &owner, NULL) != TALON_OK ||
        owner.context.kind == TL_CONTEXT_ENUM)
        return false;
    const tl_node *storage = function->symbol->source->child[0];
    const tl_node *name = storage->kind == TL_NODE_VARIABLE ? storage->child[1] : NULL;
    if (name && name->kind == TL_NODE_PRIVATE_NAME)
        name = name->child[0];
    tl_field_record field;
    for (uint32_t i = 0; name && i < owner.fields.count; i++)
        if (tl_field_record_read(&owner, i, &field, NULL) == TALON_OK && tl_node_has_text(name, field.name))
            return true;
    return false;
}

/// Finds the modify accessor of the property that `setter` belongs to.
static bool find_modify(tl_arena *arena, const tl_function *setter, tl_function *modify) {
    const char *end = strrchr(setter->code.name, '.');
    const char *name =
        end ? tl_arena_format(arena, "%.*s.modify", (int)(end - setter->code.name), setter->code.name) : NULL;
    return name && tl_function_find(arena, setter->code.image, name, modify, NULL) == TALON_OK && modify->code.entry;
}

static talon_status add_other_accesses(const tl_routes *routes, const tl_route_context *context,
                                       talon_coverage *coverage, talon_error *error) {
    const tl_function *function = &routes->function;
    if (function->code.kind != TL_DECLARATION_ACCESSOR)
        return TALON_OK;
    if (!function->method && !function->is_override && tl_is_stored(function))
        tl_coverage_add(
            coverage,
            tl_route(routes, TALON_ROUTE_DIRECT, context->accepts_stored ? TALON_UNKNOWN : TALON_OUT_OF_REACH, 0),
            "it is a stored property that cannot be overridden, so code uses its memory in place");
    else if (tl_is_stored(function))
        tl_coverage_add(coverage, tl_route(routes, TALON_ROUTE_INLINED, TALON_UNKNOWN, 0),
                        "it is a stored property, so code that knows the object's class, as `super` does, may use its "
                        "memory in place");
    for (size_t i = 0; i < context->companion_count; i++)
        if (context->companions[i].function.code.accessor == TL_ACCESSOR_MODIFY)
            return TALON_OK;
    tl_function modify;
    if (context->covers_accessors || function->code.accessor != TL_ACCESSOR_SET ||
        !find_modify(&coverage->arena, function, &modify))
        return TALON_OK;
    tl_routes direct_only = *routes;
    direct_only.function.method = 0;
    direct_only.function.is_override = false;
    bool reaches;
    TL_TRY(reaches_function(&direct_only, modify.code.entry, &reaches, error));
    talon_route route = tl_route(routes, TALON_ROUTE_DIRECT, TALON_OUT_OF_REACH, modify.code.entry);
    route.caller = modify.code.name;
    if (!reaches && (modify.method || modify.is_override))
        tl_coverage_add(coverage, route, "%s, which `+=` and `inout` use, does not call it: hook the whole property",
                        modify.code.name);
    return TALON_OK;
}

talon_status tl_routes_find_relatives(const tl_routes *routes, const tl_route_context *context,
                                      talon_coverage *coverage, talon_error *error) {
    for (size_t i = 0; i < routes->function.relative_count; i++) {
        const tl_code *relative = &routes->function.relatives[i];
        if ((relative->traits & TL_SYMBOL_DERIVED) == TL_SYMBOL_WITNESS_THUNK)
            TL_TRY(add_witness(routes, relative, coverage, error));
        else if (tl_is_clone(relative) && tl_clone_fit(routes, relative) != TL_CLONE_FOR_OTHER_TYPES)
            TL_TRY(add_clone(routes, relative, context, coverage, error));
    }
    const tl_code merged = {
        .image = routes->function.code.image, .entry = routes->merged_clone, .traits = TL_SYMBOL_MERGED};
    return merged.entry ? add_clone(routes, &merged, context, coverage, error) : TALON_OK;
}

talon_status tl_routes_find(tl_routes *routes, const tl_route_context *context, talon_coverage *coverage,
                            talon_error *error) {
    add_vtable(routes, coverage);
    TL_TRY(tl_routes_find_direct(routes, context, coverage, error));
    TL_TRY(tl_routes_find_relatives(routes, context, coverage, error));
    TL_TRY(add_other_accesses(routes, context, coverage, error));
    return coverage->failed ? tl_fail_memory(error) : TALON_OK;
}
