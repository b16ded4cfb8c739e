// What the files of this folder share about nodes.
#ifndef TL_MANGLE_NODE_H
#define TL_MANGLE_NODE_H

#include "mangle/roles.h"
#include "mangle/tree.h"

TALON_BEGIN

/// A leaf with text, for static storage.
#define TL_TEXT_NODE(node_kind, literal)                                                                               \
    { .kind = (node_kind), .depth = 1, .weight = 1, .length = sizeof(literal) - 1, .text = (literal) }

extern const tl_node tl_swift_module, tl_objc_module, tl_importer_module, tl_empty_tuple;

/// The type that "S" and `letter` stand for, or "Sc" and `letter` in the second set.
const tl_node *TALON_NULLABLE tl_standard_type(unsigned char letter, bool second_set);

/// As tl_demangle_symbol(), but refuses the few forms that the toolchain's own demangler leaves alone.
const tl_node *TALON_NULLABLE tl_demangle_as_toolchain(tl_arena *arena, const char *text, size_t length);

/// The length of the prefix that marks `text` as a current Swift symbol, or 0.
size_t tl_symbol_prefix_length(const char *text, size_t length);

/// The children of a declaration.
enum {
    TL_DECLARED_IN,
    TL_DECLARED_NAME,
    TL_DECLARED_LABELS,
    TL_DECLARED_TYPE
};

/// The children of a LOWERED_FUNCTION.
enum {
    TL_LOWERED_ATTRIBUTES,
    TL_LOWERED_GENERICS,
    TL_LOWERED_PATTERN,
    TL_LOWERED_INVOCATION,
    TL_LOWERED_VALUES
};

/// The variant of a LOWERED_VALUE.
enum {
    TL_LOWERED_PARAMETER,
    TL_LOWERED_RESULT,
    TL_LOWERED_YIELD,
    TL_LOWERED_ERROR
};

/// The flags of a LOWERED_VALUE.
enum {
    TL_LOWERED_NO_DERIVATIVE = 1,
    TL_LOWERED_SENDING = 2,
    TL_LOWERED_ISOLATED = 4,
    TL_LOWERED_LEADING = 8
};

/// A node whose children the caller fills in with tl_node_adopt().
static inline tl_node *TALON_NULLABLE tl_node_allocate(tl_arena *arena, tl_node_kind kind, size_t count) {
    tl_node *node = count <= UINT16_MAX ? tl_arena_alloc(arena, sizeof *node + count * sizeof(tl_node *)) : NULL;
    if (node)
        *node = (tl_node){.kind = (uint8_t)kind, .depth = 1, .count = (uint16_t)count, .weight = 1};
    return node;
}

/// False if that takes the node past a limit.
static inline bool tl_node_adopt(tl_node *node, size_t index, const tl_node *TALON_NULLABLE child) {
    node->child[index] = child;
    if (!child)
        return true;
    if (child->depth >= node->depth)
        node->depth = (uint16_t)(child->depth + 1);
    node->weight += child->weight + child->length / 64; // long text weighs more, which bounds what is printed
    return node->depth <= TL_NODE_MAX_DEPTH && node->weight <= TL_NODE_MAX_WEIGHT;
}

/// A copy of `node` with one child changed. NULL if `child` is.
tl_node *TALON_NULLABLE tl_node_with_child(tl_arena *arena, const tl_node *node, size_t index,
                                           const tl_node *TALON_NULLABLE child);

static inline bool tl_node_is_declaration(const tl_node *node) {
    return node->kind >= TL_NODE_FUNCTION && node->kind <= TL_NODE_EXPANSION_SITE;
}

/// Whether this is a default argument, an initial value or the like, whose context is the declaration that it serves.
static inline bool tl_node_is_helper(const tl_node *node) {
    return node->kind == TL_NODE_IMPLIED && node->variant >= TL_IMPLIED_DEFAULT_ARGUMENT;
}

/// The variable or subscript of an accessor; any other node is returned as it is.
static inline const tl_node *tl_node_storage(const tl_node *node) {
    return node->kind == TL_NODE_ACCESSOR ? node->child[0] : node;
}

static inline const tl_node *tl_node_context(const tl_node *declaration) {
    return tl_node_storage(declaration)->child[TL_DECLARED_IN];
}

/// The type of a declaration, under its generic signature.
static inline const tl_node *tl_node_ungeneric(const tl_node *type) {
    while (type->kind == TL_NODE_GENERIC)
        type = type->child[1];
    return type;
}

/// The IDENTIFIER or OPERATOR in a declaration's name; NULL if it is only a discriminator.
const tl_node *TALON_NULLABLE tl_node_base_name(const tl_node *TALON_NULLABLE name);

TALON_END

#endif
