// What a clone's name says about its convention.
#include "hook/route.h"

#include "mangle/signature.h"
#include "meta/lookup.h"

bool tl_is_clone(const tl_code *relative) {
    return (relative->traits & TL_CLONE_TRAITS) &&
           !(relative->traits & TL_SYMBOL_DERIVED & ~(uint32_t)(TL_CLONE_TRAITS | TL_SYMBOL_SUFFIXED));
}

bool tl_clone_drops_only_self(const tl_code *clone) {
    tl_arena arena = {0};
    tl_symbol symbol;
    bool fits = tl_is_clone(clone) && clone->mangled && tl_symbol_read(&arena, clone->mangled, &symbol) &&
                symbol.clones == 1 && symbol.signature_clone && symbol.owner && tl_node_is_type(symbol.owner);
    // The children are the original, a change for each parameter with self last, and one for the result.
    for (uint16_t i = 1; fits && i < symbol.signature_clone->count; i++)
        fits = symbol.signature_clone->child[i]->flags == (i + 2 == symbol.signature_clone->count ? TL_CHANGE_DEAD : 0);
    tl_arena_free(&arena);
    return fits;
}

/// A clone passes closures and tuples as generic code does, whatever their types.
static bool is_plain(const tl_node *type) {
    if (type->kind == TL_NODE_FUNCTION_TYPE || type->kind == TL_NODE_METATYPE ||
        (type->kind == TL_NODE_TUPLE && type->count))
        return false;
    for (uint16_t i = 0; type->kind == TL_NODE_BOUND && i < type->count; i++)
        if (type->child[i] && !is_plain(type->child[i]))
            return false;
    return true;
}

static bool has_plain_signature(tl_arena *arena, const tl_symbol *symbol) {
    tl_signature signature;
    bool is = tl_signature_read(arena, symbol, &signature, NULL) == TALON_OK && !signature.generics &&
              !signature.yields && !signature.thrown && is_plain(signature.result);
    for (size_t i = 0; is && i < signature.parameter_count; i++)
        is = is_plain(signature.parameters[i].type);
    return is;
}

/// One that is sure to be passed in registers: a class, or such a type of the standard library as Int or String.
static bool is_small(const tl_node *type) {
    return type->kind == TL_NODE_CLASS || (type->kind == TL_NODE_STRUCT && type->child[0]->kind == TL_NODE_MODULE &&
                                           tl_node_has_text(type->child[0], "Swift"));
}

static tl_clone_relation relate(tl_arena *arena, const tl_routes *routes, const tl_code *clone) {
    const talon_class *instantiation = tl_type_ancestor(routes->only_class, (const void *)routes->function.owner);
    tl_bindings_buffer bound;
    tl_symbol symbol;
    if (!instantiation || tl_bindings_of_type(instantiation, &bound, NULL) != TALON_OK || bound.type_count == 0 ||
        !tl_symbol_read(arena, clone->mangled, &symbol) || !symbol.generic_clone ||
        symbol.generic_clone->variant != TL_SPECIALIZATION_GENERIC || symbol.generic_clone->count <= bound.type_count)
        return TL_CLONE_MAY_APPLY;
    bool is_like = symbol.clones == 1 && !(symbol.generic_clone->flags & TL_NODE_DROPS_ARGUMENTS) &&
                   !(clone->traits & TL_SYMBOL_ASYNC) && has_plain_signature(arena, &symbol);
    for (size_t i = 0; i < bound.type_count; i++) {
        const tl_node *argument = symbol.generic_clone->child[i + 1];
        const talon_type *type;
        if (tl_type_from_node(argument, NULL, &type, NULL) != TALON_OK)
            return TL_CLONE_MAY_APPLY;
        if (type != bound.types[i])
            return TL_CLONE_FOR_OTHER_TYPES;
        is_like &= is_small(argument);
    }
    return is_like ? TL_CLONE_LIKE_AN_OVERRIDE : TL_CLONE_MAY_APPLY;
}

tl_clone_relation tl_clone_fit(const tl_routes *routes, const tl_code *clone) {
    if (!routes->only_class || !clone->mangled || !tl_is_clone(clone))
        return TL_CLONE_MAY_APPLY;
    tl_arena arena = {0};
    const tl_clone_relation relation = relate(&arena, routes, clone);
    tl_arena_free(&arena);
    return relation;
}
