#include "call/clone.h"

#include "base/array.h"

enum {
    FOLLOWED_CHANGES = TL_CHANGE_DEAD | TL_CHANGE_OWNED_TO_GUARANTEED | TL_CHANGE_GUARANTEED_TO_OWNED,
    /// The optimiser leaves a value of many fields in memory. Its count and ours agree up to here.
    MOST_SCALARS = 4,
};

static talon_status refuse(talon_error *error, const char *what) {
    return tl_fail(error, TALON_ERROR_UNSUPPORTED, "it is %s, whose arguments its symbol does not describe", what);
}

talon_status tl_clone_check_symbol(const tl_symbol *symbol, talon_error *error) {
    static const struct {
        uint32_t traits;
        const char *what;
    } refused[] = {
        {TL_SYMBOL_CLOSURE | TL_SYMBOL_PARTIAL_APPLY, "a closure"},
        {TL_SYMBOL_MERGED, "a body shared by several functions"},
        {TL_SYMBOL_CONTINUATION, "the continuation of a function"},
        {TL_SYMBOL_VTABLE_THUNK | TL_SYMBOL_OBJC_THUNK | TL_SYMBOL_OTHER_THUNK, "a thunk"},
        {TL_SYMBOL_HELPER | TL_SYMBOL_OUTLINED | TL_SYMBOL_RECORD | TL_SYMBOL_COROUTINE_POINTER, "a compiler's helper"},
    };
    for (size_t i = 0; i < TL_COUNT(refused); i++)
        if (symbol->traits & refused[i].traits)
            return refuse(error, refused[i].what);
    if (symbol->entity == NULL || symbol->kind == TL_DECLARATION_NONE || symbol->kind > TL_DECLARATION_ACCESSOR)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "it is not a function");
    return TALON_OK;
}

static talon_status read_generic(tl_scope *scope, const tl_node *node, const tl_signature *signature, tl_clone *clone,
                                 talon_error *error) {
    const tl_generics *generics = &scope->generics;
    if (node->variant != TL_SPECIALIZATION_GENERIC || (node->flags & TL_NODE_DROPS_ARGUMENTS) ||
        node->count - 1U != generics->parameter_count || signature->thrown != NULL ||
        (signature->result->kind == TL_NODE_TUPLE && tl_mentions_parameter(signature->result, 0)))
        return refuse(error, "a generic specialisation");
    clone->is_generic = true;
    clone->arguments.count = generics->parameter_count;
    clone->arguments.depth_count = generics->depth_count;
    memcpy(clone->arguments.counts, generics->counts, sizeof generics->counts);
    for (size_t i = 0; i < generics->parameter_count; i++) {
        if (!tl_node_is_type(node->child[i + 1]) || tl_mentions_parameter(node->child[i + 1], 0))
            return refuse(error, "a partial specialisation");
        clone->arguments.types[i] = node->child[i + 1];
    }
    return TALON_OK;
}

talon_status tl_clone_read(tl_scope *scope, const tl_symbol *symbol, const tl_signature *signature, tl_clone *clone,
                           talon_error *error) {
    *clone = (tl_clone){.changes = symbol->signature_clone};
    if (symbol->clones == 0)
        return TALON_OK;
    if (symbol->clones != (symbol->generic_clone != NULL) + (symbol->signature_clone != NULL) ||
        (symbol->traits & TL_SYMBOL_WITNESS_THUNK) || (symbol->clones == 2 && symbol->root == symbol->generic_clone))
        return refuse(error, "a specialisation of a specialisation");
    if (symbol->generic_clone != NULL)
        TL_TRY(read_generic(scope, symbol->generic_clone, signature, clone, error));
    if (clone->changes == NULL)
        return TALON_OK;
    // The optimiser may drop the generic arguments of such a clone without a trace in its symbol.
    if ((scope->generics.parameter_count > 0 && !clone->is_generic) ||
        (clone->changes->flags & (TL_NODE_ASYNC_REMOVED | TL_NODE_REPRESENTED)))
        return refuse(error, "a specialisation");
    for (size_t i = 1; i < clone->changes->count; i++) {
        const unsigned change = clone->changes->child[i]->flags;
        // The last is the result's, and a dead one is not returned.
        if ((change & ~(unsigned)FOLLOWED_CHANGES) || ((change & TL_CHANGE_DEAD) && i + 1 == clone->changes->count))
            return refuse(error, "a specialisation that takes a parameter apart");
    }
    return TALON_OK;
}

const tl_node *tl_clone_type(tl_arena *arena, const tl_clone *clone, const tl_node *type) {
    return clone->is_generic ? tl_substitute(arena, type, &clone->arguments) : type;
}

talon_status tl_clone_layout(tl_scope *scope, const tl_clone *clone, const tl_node **type, tl_layout *layout,
                             talon_error *error) {
    const tl_node *declared = *type;
    TL_TRY(tl_layout_of(scope, declared, layout, error));
    if (!clone->is_generic)
        return TALON_OK;
    if ((*type = tl_clone_type(scope->namer.arena, clone, declared)) == NULL)
        return tl_fail_memory(error);
    if (!layout->address_only)
        return TALON_OK;
    scope->is_abstract = true;
    const talon_status status = tl_layout_of(scope, *type, layout, error);
    scope->is_abstract = false;
    TL_TRY(status);
    if (layout->is_opaque || (!layout->address_only && !layout->is_large && layout->scalar_count > MOST_SCALARS))
        return tl_refuse_type(error, *type, "may or may not be in registers in a specialisation");
    return TALON_OK;
}

unsigned tl_clone_change(const tl_clone *clone, size_t position) {
    return clone->changes && position + 2 < clone->changes->count ? clone->changes->child[position + 1]->flags : 0;
}

talon_status tl_clone_check_count(const tl_clone *clone, size_t count, talon_error *error) {
    return clone->changes && clone->changes->count != count + 2 ? refuse(error, "a specialisation") : TALON_OK;
}
