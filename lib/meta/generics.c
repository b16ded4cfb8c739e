// Puts a function's generic signature together. A symbol holds only what the function adds to its context, and the
// context's descriptor holds the rest.
#include "mangle/node.h"
#include "meta/layout.h"

enum {
    REQUIREMENT_LIMIT = 256
};

typedef struct builder {
    tl_scope *scope;
    tl_generics *generics;
    tl_context context; ///< Of the enclosing type, when it is generic.
    talon_error *error;
} builder;

static talon_status add_depth(builder *b, uint64_t count) {
    tl_generics *generics = b->generics;
    if (count == 0)
        return TALON_OK;
    if (generics->depth_count == TL_GENERIC_DEPTH_LIMIT ||
        count > TL_GENERIC_ARGUMENT_LIMIT - generics->parameter_count)
        return tl_fail(b->error, TALON_ERROR_LIMIT, "it has more than %d generic parameters, or %d levels of them",
                       TL_GENERIC_ARGUMENT_LIMIT, TL_GENERIC_DEPTH_LIMIT);
    generics->counts[generics->depth_count++] = (uint8_t)count;
    generics->parameter_count += count;
    return TALON_OK;
}

/// `named` with the parameters of the newest depth as its arguments.
static const tl_node *apply_parameters(builder *b, const tl_node *named) {
    const size_t depth = b->generics->depth_count - 1, count = b->generics->counts[depth];
    const tl_node *children[TL_GENERIC_ARGUMENT_LIMIT + 1] = {named};
    for (size_t i = 0; i < count; i++)
        if ((children[i + 1] = tl_parameter_node(b->scope->namer.arena, depth, i)) == NULL)
            return NULL;
    return tl_node_make(b->scope->namer.arena, TL_NODE_BOUND, count + 1, children);
}

/// Adds the depths of `type` and of the types around it, and gives it with its parameters as arguments.
static talon_status enter_type(builder *b, const tl_node *type, const tl_node **bound) {
    *bound = type;
    if (type->kind == TL_NODE_BOUND)
        return enter_type(b, type->child[0], bound);
    if (type->kind != TL_NODE_EXTENSION && !tl_node_is_nominal(type))
        return TALON_OK;
    const tl_node *outer;
    TL_TRY(enter_type(b, type->child[0], &outer));
    if ((*bound = tl_node_with_child(b->scope->namer.arena, type, 0, outer)) == NULL)
        return tl_fail_memory(b->error);
    if (type->kind == TL_NODE_EXTENSION || tl_type_is_in_module(type, "__C"))
        return TALON_OK;

    tl_address descriptor;
    const talon_status status = tl_scope_descriptor(b->scope, type, &descriptor, b->error);
    if (status == TALON_ERROR_NOT_FOUND && tl_layout_is_plain_standard(type))
        return TALON_OK;
    TL_TRY(status);
    TL_TRY(tl_context_read(b->scope->namer.memory, descriptor, &b->context, b->error));
    const uint32_t total = b->context.generics.parameters.count;
    if (total <= b->generics->parameter_count)
        return TALON_OK;
    if (outer->kind < TL_NODE_CLASS && outer->kind > TL_NODE_EXTENSION)
        return tl_refuse_type(b->error, type, "is generic and is local to a function");
    TL_TRY(add_depth(b, total - b->generics->parameter_count));
    *bound = apply_parameters(b, *bound);
    return *bound ? TALON_OK : tl_fail_memory(b->error);
}

static unsigned nesting(const tl_node *type, const tl_node **module) {
    unsigned depth = 0;
    for (; type->kind != TL_NODE_MODULE && type->count > 0 && type->child[0] != NULL; type = type->child[0])
        depth += tl_node_is_nominal(type);
    *module = type;
    return depth;
}

static int compare_conformances(const tl_node *a, const tl_node *b) {
    const tl_node *a_module, *b_module;
    int order = tl_compare_type_parameters(a->child[0], b->child[0]);
    if (order == 0) {
        order = (int)nesting(a->child[1], &a_module) - (int)nesting(b->child[1], &b_module);
        order = order ? order : tl_compare_names(a_module, b_module);
    }
    return order ? order : tl_compare_names(a->child[1]->child[1], b->child[1]->child[1]);
}

static talon_status class_conforms(builder *b, const tl_node *type, const tl_node *protocol, bool *conforms) {
    if (b->scope->image != NULL || tl_mentions_parameter(type, 0))
        return tl_refuse_type(b->error, type,
                              "bounds a generic parameter, and only the run time knows its conformances");
    const talon_type *live;
    const void *table;
    TL_TRY(tl_type_from_node(type, NULL, &live, b->error));
    const talon_status status = tl_conformance_from_node(live, protocol, &table, b->error);
    *conforms = status == TALON_OK;
    return status == TALON_ERROR_MISMATCH ? TALON_OK : status;
}

/// Whether the conformance `old` follows from `added`, which a more deeply nested declaration states.
static talon_status is_made_redundant(builder *b, const tl_node *old, const tl_node *added, bool *redundant) {
    *redundant = false;
    if (old->variant != TL_REQUIREMENT_PROTOCOL)
        return TALON_OK;
    if (added->variant == TL_REQUIREMENT_SAME_TYPE && !tl_is_type_parameter(added->child[1])) {
        for (const tl_node *base = old->child[0]; !*redundant; base = base->child[0]) {
            *redundant = tl_compare_type_parameters(base, added->child[0]) == 0;
            if (base->kind != TL_NODE_MEMBER)
                break;
        }
        return TALON_OK;
    }
    if (tl_compare_type_parameters(old->child[0], added->child[0]) != 0)
        return TALON_OK;
    if (added->variant == TL_REQUIREMENT_SUPERCLASS)
        return class_conforms(b, added->child[1], old->child[1], redundant);
    if (added->variant != TL_REQUIREMENT_PROTOCOL)
        return TALON_OK;
    return tl_protocol_implies(b->scope, added->child[1], old->child[1], redundant, b->error);
}

static talon_status check_requirement(builder *b, const tl_node *requirement) {
    if (requirement->variant == TL_REQUIREMENT_PACK || requirement->variant == TL_REQUIREMENT_SAME_SHAPE)
        return tl_fail(b->error, TALON_ERROR_UNSUPPORTED, "it has a parameter pack");
    if (requirement->variant == TL_REQUIREMENT_VALUE)
        return tl_fail(b->error, TALON_ERROR_UNSUPPORTED, "it has an integer generic parameter");
    if (b->generics->requirement_count == REQUIREMENT_LIMIT)
        return tl_fail(b->error, TALON_ERROR_LIMIT, "it has more than %d generic requirements", REQUIREMENT_LIMIT);
    const tl_node *constraint = requirement->count > 1 ? requirement->child[1] : NULL;
    if (!tl_is_type_parameter(requirement->child[0]) || constraint == NULL ||
        (requirement->variant == TL_REQUIREMENT_PROTOCOL && constraint->kind != TL_NODE_PROTOCOL))
        return tl_fail(b->error, TALON_ERROR_MALFORMED, "one of its generic requirements is damaged");
    return TALON_OK;
}

/// Appends a requirement. Of the first `*inherited`, it drops those that the new one implies.
static talon_status add_requirement(builder *b, const tl_node *requirement, size_t *inherited) {
    tl_generics *generics = b->generics;
    if (requirement->kind != TL_NODE_REQUIREMENT || requirement->variant == TL_REQUIREMENT_INVERSE)
        return TALON_OK;
    TL_TRY(check_requirement(b, requirement));
    if (generics->requirements == NULL &&
        !(generics->requirements = tl_arena_array(b->scope->namer.arena, REQUIREMENT_LIMIT, sizeof(tl_node *))))
        return tl_fail_memory(b->error);
    for (size_t i = *inherited; i-- > 0;) {
        bool redundant;
        TL_TRY(is_made_redundant(b, generics->requirements[i], requirement, &redundant));
        if (!redundant)
            continue;
        memmove(&generics->requirements[i], &generics->requirements[i + 1],
                (--generics->requirement_count - i) * sizeof(tl_node *));
        --*inherited;
    }
    generics->requirements[generics->requirement_count++] = requirement;
    return TALON_OK;
}

static talon_status add_requirements(builder *b, const tl_node *generics) {
    size_t inherited = b->generics->requirement_count;
    for (size_t i = 1; generics != NULL && i < generics->count; i++)
        TL_TRY(add_requirement(b, generics->child[i], &inherited));
    return TALON_OK;
}

static talon_status enter_protocol(builder *b, const tl_node *protocol) {
    tl_arena *arena = b->scope->namer.arena;
    const tl_node *parts[] = {tl_parameter_node(arena, 0, 0), protocol};
    tl_node *requirement = parts[0] ? tl_node_make(arena, TL_NODE_REQUIREMENT, 2, parts) : NULL;
    if (requirement == NULL)
        return tl_fail_memory(b->error);
    requirement->variant = TL_REQUIREMENT_PROTOCOL;
    b->generics->self = parts[0];
    size_t inherited = 0;
    TL_TRY(add_depth(b, 1));
    return add_requirement(b, requirement, &inherited);
}

static bool signature_mentions(const tl_signature *signature, uint32_t depth) {
    bool found = tl_mentions_parameter(signature->result, depth) || tl_mentions_parameter(signature->thrown, depth) ||
                 tl_mentions_parameter(signature->generics, depth);
    for (size_t i = 0; i < signature->parameter_count; i++)
        found = found || tl_mentions_parameter(signature->parameters[i].type, depth);
    return found;
}

static talon_status enter_context(builder *b, const tl_signature *signature) {
    const tl_node *type = signature->self_type;
    if (type->kind == TL_NODE_PROTOCOL)
        return enter_protocol(b, type);
    const talon_status status = enter_type(b, type, &b->generics->self);
    // Self carries a class's own arguments, so a class of another file matters only if something refers to them.
    if (status == TALON_ERROR_NOT_FOUND && b->scope->image != NULL && type->kind == TL_NODE_CLASS &&
        signature->extension_generics == NULL && !signature_mentions(signature, 0)) {
        *b->generics = (tl_generics){.self = type};
        return TALON_OK;
    }
    TL_TRY(status);
    if (b->generics->parameter_count == 0)
        return TALON_OK;
    for (uint32_t i = 0; i < b->context.generics.parameters.count; i++)
        if (tl_generic_parameter_at(&b->context, i).kind != TL_GENERIC_PARAMETER_TYPE)
            return tl_refuse_type(b->error, type, "has a parameter pack or an integer generic parameter");
    for (uint32_t i = 0; i < b->context.generics.constraints.count; i++) {
        tl_constraint constraint;
        const tl_node *requirement;
        size_t inherited = 0;
        TL_TRY(tl_constraint_read(b->context.memory, b->context.generics.constraints, i, &constraint, b->error));
        TL_TRY(tl_constraint_node(&b->scope->namer, &constraint, &requirement, b->error));
        TL_TRY(add_requirement(b, requirement, &inherited));
    }
    return TALON_OK;
}

/// Moves the conformances to the front, in the order in which their witness tables are passed.
static void sort_conformances(tl_generics *generics) {
    const tl_node **list = generics->requirements;
    for (size_t i = 1; i < generics->requirement_count; i++) {
        const tl_node *moved = list[i];
        size_t to = i;
        for (; moved->variant == TL_REQUIREMENT_PROTOCOL && to > 0; to--) {
            if (list[to - 1]->variant == TL_REQUIREMENT_PROTOCOL && compare_conformances(list[to - 1], moved) <= 0)
                break;
            list[to] = list[to - 1];
        }
        list[to] = moved;
    }
}

/// Writes into Self what an extension has fixed its parameters to.
static talon_status fix_self(builder *b) {
    tl_generics *generics = b->generics;
    tl_arguments arguments = {.types = {generics->self}, .counts = {1}, .count = 1, .depth_count = 1};
    if (generics->self->kind != TL_NODE_PARAMETER)
        TL_TRY(tl_arguments_of(generics->self, &arguments, b->error));
    for (size_t i = 0; i < arguments.count; i++) {
        const tl_node *alias = tl_generics_alias(generics, arguments.types[i]);
        if (alias != NULL)
            arguments.types[i] = alias;
    }
    generics->self = tl_substitute(b->scope->namer.arena, generics->self, &arguments);
    return generics->self ? TALON_OK : tl_fail_memory(b->error);
}

talon_status tl_generics_enter(tl_scope *scope, const tl_signature *signature, talon_error *error) {
    tl_generics *generics = &scope->generics;
    *generics = (tl_generics){0};
    builder b = {.scope = scope, .generics = generics, .error = error};
    if (signature->self_type != NULL)
        TL_TRY(enter_context(&b, signature));
    generics->context_depth_count = generics->depth_count;
    TL_TRY(add_requirements(&b, signature->extension_generics));
    TL_TRY(add_requirements(&b, signature->generics));
    // A function that only constrains the one parameter of its type repeats that parameter in its symbol.
    if (signature->generics != NULL && signature_mentions(signature, (uint32_t)generics->depth_count)) {
        const tl_node *counts = signature->generics->child[0];
        for (size_t i = 0; i < counts->count; i++)
            TL_TRY(add_depth(&b, counts->child[i]->number));
    }
    sort_conformances(generics);
    return generics->context_depth_count > 0 ? fix_self(&b) : TALON_OK;
}

const tl_node *tl_generics_alias(const tl_generics *generics, const tl_node *parameter) {
    for (size_t i = 0; i < generics->requirement_count; i++) {
        const tl_node *requirement = generics->requirements[i];
        if (requirement->variant != TL_REQUIREMENT_SAME_TYPE)
            continue;
        const tl_node *first = requirement->child[0], *second = requirement->child[1];
        if (!tl_is_type_parameter(second)) {
            if (tl_compare_type_parameters(first, parameter) == 0)
                return second;
        } else if (tl_compare_type_parameters(second, parameter) == 0 &&
                   tl_compare_type_parameters(first, second) < 0) {
            return first;
        }
    }
    return NULL;
}

const tl_node *tl_generics_superclass(const tl_generics *generics, const tl_node *parameter) {
    for (size_t i = 0; i < generics->requirement_count; i++) {
        const tl_node *requirement = generics->requirements[i];
        if (requirement->variant == TL_REQUIREMENT_SUPERCLASS &&
            tl_compare_type_parameters(requirement->child[0], parameter) == 0)
            return requirement->child[1];
    }
    return NULL;
}
