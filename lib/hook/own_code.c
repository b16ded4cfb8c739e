// It starts at the roots and follows every reference to code of the same image. It stops at what symbols or metadata
// credit to another declaration. Code with no name, or with a name that a merge may have given it, belongs for as long
// as it leads to something sought, and is shared if code from outside refers to it.
#include "hook/own_code.h"

#include "base/map.h"
#include "meta/class.h"

enum {
    /// How many calls through unnamed code may lie between a hook and a closure of its own.
    MOST_UNNAMED_CALLS = 4,
    MOST_FUNCTIONS = 8192,
};

typedef enum kinship {
    FOREIGN,
    HELPER, ///< Another declaration, which belongs only if nothing else uses it.
    UNNAMED,
    NAMED,
} kinship;

typedef struct candidate {
    tl_address entry;
    tl_address async_pointer; ///< What it was reached through, or 0.
    tl_own_function function;
    size_t first_use, end_use;
    unsigned unnamed_calls;
    kinship kinship;
    bool is_in_helper;
    bool has_no_symbol;
    bool matters; ///< It is named as the hook's, or leads to something sought.
} candidate;

typedef struct search {
    const tl_own_query *query;
    tl_arena arena;
    TL_ARRAY(candidate) found;
    TL_ARRAY(tl_symbol) declarations; ///< Of the roots.
    tl_map index;                     ///< From an entry or an async pointer to its place in `found`, plus one.
    tl_uses uses;
} search;

static candidate *candidate_at(const search *state, tl_address address) {
    const uint64_t *place = address ? tl_map_find(&state->index, address) : NULL;
    return place && *place ? &state->found.items[*place - 1] : NULL;
}

/// Whether a `defer` block, a nested function or a local type's member is written inside `root` or the hook class.
static bool lies_within(const search *state, const tl_symbol *root, const tl_node *node) {
    for (; node && node->count > 0; node = node->child[0])
        if (tl_node_equal(node, root->source) || (state->query->hook_class && tl_node_equal(node, root->owner)))
            return true;
    return false;
}

/// Whether a function that the hook calls could have been written for it alone.
static bool may_be_helper(const search *state, const tl_symbol *symbol) {
    const tl_node *foreign = state->query->helpers_outside;
    if (!foreign || !symbol->source || state->declarations.count == 0)
        return false;
    const tl_node *module = tl_symbol_module(symbol), *declaration = symbol->source;
    if (declaration->kind == TL_NODE_ACCESSOR)
        declaration = declaration->child[0];
    const bool is_private =
        declaration->count > 1 && declaration->child[1] && declaration->child[1]->kind == TL_NODE_PRIVATE_NAME;
    return tl_node_equal(module, tl_symbol_module(&state->declarations.items[0])) &&
           (is_private || !tl_node_equal(module, foreign));
}

static bool is_credited_to_hook(const search *state, const tl_symbol *symbol) {
    for (size_t i = 0; i < state->declarations.count; i++) {
        const tl_symbol *root = &state->declarations.items[i];
        if (tl_symbol_same_source(root, symbol) || lies_within(state, root, symbol->source) ||
            (state->query->hook_class && tl_node_equal(root->owner, symbol->owner)))
            return true;
    }
    return false;
}

static kinship kinship_by_name(search *state, const char *name) {
    tl_symbol symbol;
    if (!tl_symbol_read(&state->arena, name, &symbol))
        return FOREIGN;
    // A merged body or a forwarder bears any one of its users' names, and a clone may have taken in a closure.
    if (symbol.traits & (TL_SYMBOL_MERGED | TL_SYMBOL_SIGNATURE_SPECIALIZATION | TL_SYMBOL_GENERIC_SPECIALIZATION))
        return (symbol.traits & TL_SYMBOL_MERGED) || !symbol.source || !is_credited_to_hook(state, &symbol) ? UNNAMED
                                                                                                            : NAMED;
    if (symbol.source && is_credited_to_hook(state, &symbol))
        return NAMED;
    const uint32_t borrowed = TL_SYMBOL_CLOSURE | TL_SYMBOL_PARTIAL_APPLY | TL_SYMBOL_CONTINUATION | TL_SYMBOL_OUTLINED;
    return symbol.traits & borrowed ? UNNAMED : may_be_helper(state, &symbol) ? HELPER : FOREIGN;
}

static kinship kinship_of(search *state, tl_address entry) {
    const tl_image *image = state->query->image;
    tl_image_symbol symbol;
    const bool has_symbol = tl_symbols_at(image, entry, &symbol, 1) > 0;
    const kinship by_name = has_symbol ? kinship_by_name(state, symbol.name) : UNNAMED;
    // When every root is a stripped thunk, there is no name to compare an exported method's with.
    if (has_symbol && (by_name != FOREIGN || state->declarations.count > 0 || !state->query->hook_class))
        return by_name;
    tl_function method;
    if (tl_image_has_local_symbols(image) || tl_function_at(&state->arena, image, entry, &method, NULL) != TALON_OK)
        return by_name;
    return method.owner == state->query->hook_class ? NAMED : FOREIGN;
}

/// The entry that an async function pointer at `address` leads to, or 0 if that does not look like one.
static tl_address entry_behind(const tl_image *image, tl_address address) {
    const tl_segment *segment = tl_image_segment_at(image, address);
    uint32_t context_size = 0;
    if (address % 4 != 0 || !segment || !tl_range_contains(segment->range, address + TL_ASYNC_SIZE - 1) ||
        !tl_memory_u32(image->memory, address + TL_ASYNC_CONTEXT_SIZE, &context_size))
        return 0;
    const tl_address entry = tl_implementation_code(image->memory, address, true);
    const bool is_plausible = context_size >= 16 && context_size % 16 == 0 && context_size < (1U << 24);
    return is_plausible && tl_image_code_at(image, entry).size ? entry : 0;
}

static bool add(search *state, candidate next) {
    const uint64_t place = next.kinship == FOREIGN ? 0 : state->found.count + 1;
    return tl_map_put(&state->index, next.entry, place) &&
           (!next.async_pointer || tl_map_put(&state->index, next.async_pointer, place)) &&
           (place == 0 || TL_PUSH(&state->found, next));
}

static bool follow(search *state, size_t from, const tl_use *use) {
    const tl_image *image = state->query->image;
    const candidate *parent = &state->found.items[from];
    if (!use->target || use->reference.kind == TL_REFERENCE_LOAD || tl_map_find(&state->index, use->target) ||
        state->query->is_sought(use, state->query->context))
        return true;
    candidate next = {.entry = use->target, .function = parent->function};
    if (!tl_image_code_at(image, use->target).size) {
        next.async_pointer = use->target;
        next.entry = tl_use_is_call(use) ? 0 : entry_behind(image, use->target);
        if (!next.entry || tl_map_find(&state->index, next.entry))
            return true;
    }
    tl_image_symbol symbol;
    next.has_no_symbol = tl_symbols_at(image, next.entry, &symbol, 1) == 0;
    next.kinship = kinship_of(state, next.entry);
    // When the compiler finds two functions the same, it makes one of them a jump to the other.
    if (next.kinship == FOREIGN && parent->function.body.forwards_to == next.entry)
        next.kinship = UNNAMED;
    next.is_in_helper = next.kinship == HELPER || (parent->is_in_helper && next.kinship != NAMED);
    next.function.is_deferred |= !tl_use_is_call(use);
    next.unnamed_calls = next.kinship == NAMED ? 0 : parent->unnamed_calls + tl_use_is_call(use);
    return next.unnamed_calls > MOST_UNNAMED_CALLS || add(state, next);
}

static talon_status add_roots(search *state, talon_error *error) {
    const tl_own_query *query = state->query;
    for (size_t i = 0; i < query->root_count; i++) {
        tl_image_symbol name;
        tl_symbol symbol;
        if (tl_symbols_at(query->image, query->roots[i], &name, 1) > 0 &&
            tl_symbol_read(&state->arena, name.name, &symbol) && symbol.source &&
            !TL_PUSH(&state->declarations, symbol))
            return tl_fail_memory(error);
        if (!candidate_at(state, query->roots[i]) &&
            !add(state, (candidate){.entry = query->roots[i], .function.root = i, .kinship = NAMED}))
            return tl_fail_memory(error);
    }
    return TALON_OK;
}

static talon_status explore(search *state, talon_error *error) {
    for (size_t i = 0; i < state->found.count; i++) {
        if (i == MOST_FUNCTIONS)
            return tl_fail(error, TALON_ERROR_LIMIT, "its code reaches more than %d functions", MOST_FUNCTIONS);
        candidate *each = &state->found.items[i];
        each->first_use = state->uses.count;
        const talon_status status =
            tl_uses_of(state->query->image, each->entry, &state->uses, &each->function.body, error);
        // What only looked like a function need not decode.
        if (status == TALON_ERROR_NO_MEMORY || (status != TALON_OK && each->kinship == NAMED))
            return status;
        const size_t first = each->first_use, end = each->end_use = state->uses.count;
        for (size_t j = first; j < end; j++)
            if (!follow(state, i, &state->uses.items[j]))
                return tl_fail_memory(error);
    }
    return TALON_OK;
}

static void mark_what_matters(search *state) {
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = state->found.count; i-- > 0;) {
            candidate *each = &state->found.items[i];
            for (size_t j = each->first_use; !each->matters && j < each->end_use; j++) {
                const tl_use *use = &state->uses.items[j];
                const candidate *callee = candidate_at(state, use->target);
                each->matters = (callee && callee->matters) || state->query->is_sought(use, state->query->context);
                changed |= each->matters;
            }
        }
    }
}

static bool is_inside(const search *state, tl_address site) {
    for (size_t i = 0; i < state->found.count; i++)
        if (tl_range_contains(state->found.items[i].function.body.range, site))
            return true;
    return false;
}

static void spread_sharing(search *state) {
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < state->found.count; i++) {
            const candidate *each = &state->found.items[i];
            for (size_t j = each->first_use; each->function.is_shared && j < each->end_use; j++) {
                candidate *callee = candidate_at(state, state->uses.items[j].target);
                if (callee && !callee->function.is_shared)
                    callee->function.is_shared = changed = true;
            }
        }
    }
}

/// A call through a slot refers to nothing, so any stripped closure, nested function or continuation may hold one.
static bool may_call_through_slot(const search *state, const candidate *each) {
    return state->query->has_slots && each->has_no_symbol;
}

/// Looks for references from outside to the unnamed code that matters.
static talon_status mark_what_is_shared(search *state, talon_error *error) {
    TL_ARRAY(tl_address) targets = {0};
    tl_uses users = {0};
    bool fits = true;
    for (size_t i = 0; i < state->found.count; i++) {
        const candidate *each = &state->found.items[i];
        if ((each->matters || may_call_through_slot(state, each)) && each->kinship != NAMED)
            fits = fits && TL_PUSH(&targets, each->entry) &&
                   (!each->async_pointer || TL_PUSH(&targets, each->async_pointer));
    }
    talon_status status = fits ? TALON_OK : tl_fail_memory(error);
    if (fits && targets.count > 0)
        status = tl_users_of(state->query->image, targets.items, targets.count, &users, error);
    for (size_t i = 0; i < users.count; i++)
        if (!is_inside(state, users.items[i].reference.site))
            candidate_at(state, users.items[i].reference.target)->function.is_shared = true;
    // A function that something jumps to under another name is that other function's body too.
    for (size_t i = 0; i < state->found.count; i++) {
        candidate *twin = candidate_at(state, state->found.items[i].function.body.forwards_to);
        if (twin && twin->kinship == UNNAMED && kinship_of(state, twin->entry) == FOREIGN)
            twin->function.is_shared = true;
    }
    spread_sharing(state);
    TL_ARRAY_FREE(&targets);
    TL_ARRAY_FREE(&users);
    return status;
}

static talon_status keep(const search *state, tl_own_code *own, talon_error *error) {
    for (size_t i = 0; i < state->found.count; i++) {
        const candidate *each = &state->found.items[i];
        // A closure with no name is kept even if it seems not to matter: it may call through a slot.
        const bool is_closure = each->function.is_deferred && each->unnamed_calls == 0;
        const bool is_private = may_call_through_slot(state, each) && !each->function.is_shared;
        if ((each->kinship != NAMED && !each->matters && !is_closure && !is_private) ||
            (each->is_in_helper && each->function.is_shared))
            continue;
        if (!TL_PUSH(&own->functions, each->function))
            return tl_fail_memory(error);
        for (size_t j = each->first_use; j < each->end_use; j++)
            if (!TL_PUSH(&own->uses, state->uses.items[j]))
                return tl_fail_memory(error);
    }
    return TALON_OK;
}

static talon_status run(search *state, tl_own_code *own, talon_error *error) {
    TL_TRY(add_roots(state, error));
    TL_TRY(explore(state, error));
    mark_what_matters(state);
    TL_TRY(mark_what_is_shared(state, error));
    return keep(state, own, error);
}

talon_status tl_own_code_find(const tl_own_query *query, tl_own_code *own, talon_error *error) {
    search state = {.query = query};
    own->image = query->image;
    const talon_status status = run(&state, own, error);
    tl_arena_free(&state.arena);
    TL_ARRAY_FREE(&state.found);
    TL_ARRAY_FREE(&state.declarations);
    tl_map_free(&state.index);
    TL_ARRAY_FREE(&state.uses);
    return status;
}

const tl_own_function *tl_own_function_at(const tl_own_code *own, tl_address address) {
    for (size_t i = 0; own && i < own->functions.count; i++)
        if (tl_range_contains(own->functions.items[i].body.range, address))
            return &own->functions.items[i];
    return NULL;
}

void tl_own_code_free(tl_own_code *own) {
    TL_ARRAY_FREE(&own->functions);
    TL_ARRAY_FREE(&own->uses);
}
