// How a generic signature's parameters divide among the contexts that introduce them.
#include "meta/names.h"

/// The running totals of parameters, innermost context first.
typedef struct totals {
    uint16_t items[TL_CONTEXT_MAX_DEPTH];
    size_t count;
} totals;

static void note(totals *totals, uint32_t total) {
    const bool is_new = total > 0 && (totals->count == 0 || total < totals->items[totals->count - 1]);
    if (is_new && totals->count < TL_CONTEXT_MAX_DEPTH)
        totals->items[totals->count++] = (uint16_t)total;
}

/// An extension's parent is a module, and the extended type may be in another file. But its mangling binds each
/// generic type in it to that type's own parameters.
static void note_bound(totals *totals, const tl_node *type, uint32_t total) {
    for (const tl_node *at = type; at && at->count > 0; at = at->child[0]) {
        if (at->kind == TL_NODE_BOUND && at->count - 1u <= total) {
            total -= at->count - 1u;
            note(totals, total);
        }
    }
}

static talon_status note_extension(totals *totals, const tl_context *extension, talon_error *error) {
    tl_arena arena = {0};
    tl_namer namer = {.memory = extension->memory, .arena = &arena};
    const tl_node *extended = NULL;
    tl_address mangling = 0;
    tl_memory_relative(extension->memory, extension->address + TL_CONTEXT_NAME, &mangling);
    const talon_status status = tl_mangled_node(&namer, mangling, &extended, error);
    if (status == TALON_OK)
        note_bound(totals, extended, extension->generics.parameters.count);
    tl_namer_free(&namer);
    tl_arena_free(&arena);
    return status;
}

talon_status tl_generic_depths(const tl_context *context, uint16_t *counts, size_t capacity, size_t *depth_count,
                               talon_error *error) {
    totals totals;
    tl_context at = *context;
    totals.count = 0;
    for (unsigned depth = 0; at.is_generic; depth++) {
        if (depth == TL_CONTEXT_MAX_DEPTH)
            return tl_fail(error, TALON_ERROR_LIMIT, "%s contains itself, or is nested more than %d deep",
                           context->name, TL_CONTEXT_MAX_DEPTH);
        note(&totals, at.generics.parameters.count);
        if (at.kind == TL_CONTEXT_EXTENSION && at.generics.parameters.count > 1)
            TL_TRY(note_extension(&totals, &at, error));
        if (!at.parent.address)
            break;
        TL_TRY(tl_context_read(context->memory, at.parent.address, &at, error));
    }
    if (totals.count > capacity)
        return tl_fail(error, TALON_ERROR_LIMIT, "%s has more than %zu levels of generic parameters", context->name,
                       capacity);
    for (size_t i = 0; i < totals.count; i++)
        counts[i] = (uint16_t)(totals.items[totals.count - 1 - i] - (i ? totals.items[totals.count - i] : 0));
    *depth_count = totals.count;
    return TALON_OK;
}
