// Generic parameters and arguments in trees.
#include "meta/scope.h"

static bool collect_arguments(const tl_node *type, tl_arguments *arguments) {
    if (type->kind == TL_NODE_EXTENSION || tl_node_is_nominal(type))
        return type->child[0] == NULL || collect_arguments(type->child[0], arguments);
    if (type->kind != TL_NODE_BOUND)
        return true;
    const size_t count = type->count - 1U;
    if (!collect_arguments(type->child[0], arguments) || arguments->depth_count == TL_GENERIC_DEPTH_LIMIT ||
        count > TL_GENERIC_ARGUMENT_LIMIT - arguments->count)
        return false;
    arguments->counts[arguments->depth_count++] = (uint8_t)count;
    for (size_t i = 0; i < count; i++)
        arguments->types[arguments->count++] = type->child[i + 1];
    return true;
}

talon_status tl_arguments_of(const tl_node *type, tl_arguments *arguments, talon_error *error) {
    arguments->count = arguments->depth_count = 0;
    if (collect_arguments(type, arguments))
        return TALON_OK;
    return tl_fail(error, TALON_ERROR_LIMIT, "a type has more than %d generic arguments, or %d levels of them",
                   TL_GENERIC_ARGUMENT_LIMIT, TL_GENERIC_DEPTH_LIMIT);
}

static const tl_node *rebuild(tl_arena *arena, const tl_node *node, const tl_node *const *children) {
    tl_node *copy = tl_node_make(arena, node->kind, node->count, children);
    if (copy != NULL) {
        copy->variant = node->variant;
        copy->flags = node->flags;
        copy->length = node->length;
        copy->number = node->number;
    }
    return copy;
}

static const tl_node **copy_children(tl_arena *arena, const tl_node *node) {
    const tl_node **children = tl_arena_array(arena, node->count, sizeof *children);
    if (children != NULL)
        memcpy(children, node->child, node->count * sizeof *children);
    return children;
}

const tl_node *tl_substitute(tl_arena *arena, const tl_node *type, const tl_arguments *arguments) {
    if (type->kind == TL_NODE_PARAMETER) {
        const size_t position = tl_parameter_position(arguments->counts, arguments->depth_count, type);
        return position == SIZE_MAX ? NULL : arguments->types[position];
    }
    const tl_node **children = NULL;
    // The constraints of an extension, and the type of an enclosing function, have parameters of their own.
    const size_t count = type->kind == TL_NODE_EXTENSION ? 1 : type->kind < TL_NODE_CLASS ? 0 : type->count;
    for (size_t i = 0; i < count; i++) {
        if (type->child[i] == NULL)
            continue;
        const tl_node *child = tl_substitute(arena, type->child[i], arguments);
        if (child == type->child[i])
            continue;
        if (child == NULL || (children == NULL && (children = copy_children(arena, type)) == NULL))
            return NULL;
        children[i] = child;
    }
    return children ? rebuild(arena, type, children) : type;
}

const tl_node *tl_parameter_node(tl_arena *arena, size_t depth, size_t index) {
    tl_node *node = tl_node_make(arena, TL_NODE_PARAMETER, 0, NULL);
    if (node != NULL)
        node->number = (uint64_t)depth << 32 | index;
    return node;
}

size_t tl_parameter_position(const uint8_t *counts, size_t depth_count, const tl_node *parameter) {
    const uint32_t depth = tl_parameter_depth(parameter);
    size_t position = tl_parameter_index(parameter);
    if (depth >= depth_count || position >= counts[depth])
        return SIZE_MAX;
    for (uint32_t i = 0; i < depth; i++)
        position += counts[i];
    return position;
}

bool tl_mentions_parameter(const tl_node *node, uint32_t depth) {
    if (node == NULL)
        return false;
    if (node->kind == TL_NODE_PARAMETER)
        return tl_parameter_depth(node) >= depth;
    const size_t count = node->kind == TL_NODE_EXTENSION ? 1 : node->kind < TL_NODE_CLASS ? 0 : node->count;
    for (size_t i = 0; i < count; i++)
        if (tl_mentions_parameter(node->child[i], depth))
            return true;
    return false;
}

/// How many members lead from a type parameter to its root.
static int member_depth(const tl_node *type, const tl_node **root) {
    int depth = 0;
    for (; type->kind == TL_NODE_MEMBER && type->child[0] != NULL; type = type->child[0])
        depth++;
    *root = type;
    return depth;
}

bool tl_is_type_parameter(const tl_node *type) {
    const tl_node *root;
    member_depth(type, &root);
    return root->kind == TL_NODE_PARAMETER;
}

int tl_compare_type_parameters(const tl_node *a, const tl_node *b) {
    const tl_node *root;
    const int length = member_depth(a, &root), longer = length - member_depth(b, &root);
    if (longer != 0)
        return longer;
    if (length == 0)
        return (a->number > b->number) - (a->number < b->number);
    const int bases = tl_compare_type_parameters(a->child[0], b->child[0]);
    return bases != 0 ? bases : tl_compare_names(a->child[1], b->child[1]);
}

int tl_compare_names(const tl_node *a, const tl_node *b) {
    if (a->kind == TL_NODE_PRIVATE_NAME && a->child[0] != NULL)
        a = a->child[0];
    if (b->kind == TL_NODE_PRIVATE_NAME && b->child[0] != NULL)
        b = b->child[0];
    const uint32_t common = a->length < b->length ? a->length : b->length;
    const int order = common ? memcmp(a->text, b->text, common) : 0;
    return order != 0 ? order : (a->length > b->length) - (a->length < b->length);
}
