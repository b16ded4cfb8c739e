// Building and comparing nodes.
#include "mangle/node.h"

tl_node *tl_node_make(tl_arena *arena, tl_node_kind kind, size_t count, const tl_node *const *children) {
    tl_node *node = tl_node_allocate(arena, kind, count);
    for (size_t i = 0; node && i < count; i++)
        if (!tl_node_adopt(node, i, children[i]))
            return NULL;
    return node;
}

tl_node *tl_node_make_text(tl_arena *arena, tl_node_kind kind, const char *text, size_t length) {
    tl_node *node = length <= UINT32_MAX ? tl_node_allocate(arena, kind, 0) : NULL;
    if (node && length) {
        node->text = text;
        node->length = (uint32_t)length;
    }
    return node;
}

tl_node *tl_node_make_nominal(tl_arena *arena, tl_node_kind kind, const tl_node *context, const char *name,
                              size_t length) {
    const tl_node *children[] = {context, tl_node_make_text(arena, TL_NODE_IDENTIFIER, name, length)};
    return children[0] && children[1] ? tl_node_make(arena, kind, 2, children) : NULL;
}

tl_node *tl_node_with_child(tl_arena *arena, const tl_node *node, size_t index, const tl_node *child) {
    tl_node *copy = child ? tl_node_allocate(arena, node->kind, node->count) : NULL;
    if (!copy)
        return NULL;
    *copy = *node;
    copy->depth = 1;
    copy->weight = 1;
    for (size_t i = 0; i < node->count; i++)
        if (!tl_node_adopt(copy, i, i == index ? child : node->child[i]))
            return NULL;
    return copy;
}

bool tl_node_has_text(const tl_node *node, const char *text) {
    return node->length == strlen(text) && (!node->length || memcmp(node->text, text, node->length) == 0);
}

bool tl_node_is_standard(const tl_node *type, const char *name) {
    if (type->kind == TL_NODE_BOUND)
        type = type->child[0];
    return tl_node_is_nominal(type) && type->child[1]->kind == TL_NODE_IDENTIFIER &&
           tl_node_has_text(type->child[1], name) && tl_node_equal(type->child[0], &tl_swift_module);
}

const tl_node *tl_node_unbound(const tl_node *node) {
    while (node->kind == TL_NODE_BOUND || node->kind == TL_NODE_EXTENSION)
        node = node->child[0];
    return node;
}

const tl_node *tl_node_base_name(const tl_node *name) {
    while (name && name->count)
        name = name->child[0];
    return name;
}

bool tl_node_equal(const tl_node *a, const tl_node *b) {
    if (a == b)
        return true;
    if (!a || !b || a->kind != b->kind || a->variant != b->variant || ((a->flags ^ b->flags) & ~TL_NODE_RETROACTIVE) ||
        a->count != b->count || a->length != b->length)
        return false;
    if (a->length ? memcmp(a->text, b->text, a->length) != 0 : a->number != b->number && !tl_node_is_nominal(a))
        return false;
    // Names differ more often than contexts, and come later.
    for (size_t i = a->count; i-- > 0;)
        if (!tl_node_equal(a->child[i], b->child[i]))
            return false;
    return true;
}
