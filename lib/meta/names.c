#include "meta/names.h"

#include "base/array.h"
#include "mangle/name.h"

#include <inttypes.h>

static const char objc_class_prefix[] = "OBJC_CLASS_$_";

void tl_namer_free(tl_namer *namer) {
    tl_map_free(&namer->contexts);
    tl_map_free(&namer->manglings);
}

static tl_node *text_node(tl_arena *arena, tl_node_kind kind, const char *text) {
    return tl_node_make_text(arena, kind, text, strlen(text));
}

/// Ends a step that built `made`, which is null if the arena ran out or the tree grew past its limits.
static talon_status finish(const tl_node *made, const tl_node **node, talon_error *error) {
    *node = made;
    return made ? TALON_OK : tl_fail(error, TALON_ERROR_LIMIT, "a type is nested too deeply, or memory ran out");
}

const tl_node *tl_objc_name_node(tl_arena *arena, tl_node_kind kind, const char *name) {
    const tl_node *swift = strncmp(name, "_Tt", 3) == 0 ? tl_demangle_symbol(arena, name, strlen(name)) : NULL;
    if (swift && swift->kind == TL_NODE_EXISTENTIAL && swift->count == 2)
        swift = swift->child[1];
    if (swift && tl_node_is_nominal(swift))
        return swift;
    return tl_node_make_nominal(arena, kind, text_node(arena, TL_NODE_MODULE, "__C"), name, strlen(name));
}

// Rewriting trees

typedef const tl_node *(*rewriter)(tl_arena *arena, const tl_node *node, const void *context);

/// `node` with `rewrite` applied to each child. Null if any of that fails.
static const tl_node *rewrite_children(tl_arena *arena, const tl_node *node, rewriter rewrite, const void *context) {
    if (node->count == 0)
        return node;
    const tl_node **children = tl_arena_array(arena, node->count, sizeof(const tl_node *));
    for (size_t i = 0; children && i < node->count; i++)
        if (node->child[i] && !(children[i] = rewrite(arena, node->child[i], context)))
            return NULL;
    tl_node *copy = children ? tl_node_make(arena, (tl_node_kind)node->kind, node->count, children) : NULL;
    if (copy) {
        copy->variant = node->variant;
        copy->flags = node->flags;
        copy->length = node->length;
        copy->number = node->number;
    }
    return copy;
}

static const tl_node *drop_arguments(tl_arena *arena, const tl_node *node, const void *context) {
    if (node->kind == TL_NODE_BOUND)
        return drop_arguments(arena, node->child[0], context);
    const bool is_context = tl_node_is_nominal(node) || node->kind == TL_NODE_EXTENSION;
    return is_context ? rewrite_children(arena, node, drop_arguments, context) : node;
}

/// `context` is a SHAPED node, whose later children are the arguments of its shape.
static const tl_node *fill_shape(tl_arena *arena, const tl_node *node, const void *context) {
    const tl_node *shaped = context;
    if (node->kind == TL_NODE_PARAMETER && tl_parameter_depth(node) == 0 &&
        tl_parameter_index(node) < shaped->count - 1u)
        return shaped->child[tl_parameter_index(node) + 1];
    return rewrite_children(arena, node, fill_shape, context);
}

static const tl_node *expand_shapes(tl_arena *arena, const tl_node *node, const void *context) {
    const tl_node *expanded = rewrite_children(arena, node, expand_shapes, context);
    if (!expanded || expanded->kind != TL_NODE_SHAPED || expanded->child[0]->kind != TL_NODE_CONSTRAINED)
        return expanded;
    return fill_shape(arena, expanded->child[0]->child[0], expanded);
}

// Contexts

static talon_status imported_context(tl_namer *namer, const char *symbol, const tl_node **node, talon_error *error) {
    if (strncmp(symbol, objc_class_prefix, sizeof objc_class_prefix - 1) == 0)
        return finish(tl_objc_name_node(namer->arena, TL_NODE_CLASS, symbol + sizeof objc_class_prefix - 1), node,
                      error);
    const tl_node *root = tl_demangle_symbol(namer->arena, symbol, strlen(symbol));
    if (!root || root->kind != TL_NODE_DERIVED || root->count == 0 || !root->child[0])
        return tl_fail(error, TALON_ERROR_MALFORMED, "the symbol %s stands where a Swift descriptor should", symbol);
    return finish(drop_arguments(namer->arena, root->child[0], NULL), node, error);
}

/// The name of an imported type is followed by strings that give its name in manglings, up to an empty one.
static const tl_node *name_node(tl_namer *namer, const tl_context *context, tl_node_kind *kind) {
    const char *name = context->name;
    char related = 0;
    tl_address at = 0;
    if (tl_context_is_type(context) && (context->flags & TL_TYPE_HAS_IMPORT_INFO) &&
        tl_memory_relative(namer->memory, context->address + TL_CONTEXT_NAME, &at))
        for (const char *note = name; (note = tl_memory_string(namer->memory, at += strlen(note) + 1)) && *note;) {
            if (note[0] == TL_IMPORT_ABI_NAME)
                name = note + 1;
            else if (note[0] == TL_IMPORT_NAMESPACE && note[1] == TL_IMPORT_NAMESPACE_TYPEDEF)
                *kind = TL_NODE_ALIAS;
            else if (note[0] == TL_IMPORT_RELATED_ENTITY)
                related = note[1];
        }
    const tl_node *identifier = text_node(namer->arena, TL_NODE_IDENTIFIER, name);
    if (!related || !identifier)
        return identifier;
    tl_node *wrapped = tl_node_make(namer->arena, TL_NODE_RELATED_NAME, 1, &identifier);
    if (wrapped)
        wrapped->variant = (uint8_t)related;
    return wrapped;
}

static const tl_node *nominal_node(tl_namer *namer, const tl_context *context, const tl_node *parent) {
    tl_node_kind kind = context->kind == TL_CONTEXT_CLASS    ? TL_NODE_CLASS
                        : context->kind == TL_CONTEXT_STRUCT ? TL_NODE_STRUCT
                        : context->kind == TL_CONTEXT_ENUM   ? TL_NODE_ENUM
                                                             : TL_NODE_PROTOCOL;
    const tl_node *children[] = {parent, name_node(namer, context, &kind)};
    tl_node *node = children[1] ? tl_node_make(namer->arena, kind, TL_COUNT(children), children) : NULL;
    if (node)
        node->number = context->address;
    return node;
}

static talon_status extension_node(tl_namer *namer, const tl_context *context, const tl_node *module,
                                   const tl_node **node, talon_error *error) {
    tl_address mangling = 0;
    const tl_node *extended = NULL;
    if (module->kind != TL_NODE_MODULE ||
        !tl_memory_relative(namer->memory, context->address + TL_CONTEXT_NAME, &mangling))
        return tl_fail_record(error, "extension descriptor", context->address);
    TL_TRY(tl_mangled_node(namer, mangling, &extended, error));
    const tl_node *children[] = {drop_arguments(namer->arena, extended, NULL), module, NULL};
    return finish(children[0] ? tl_node_make(namer->arena, TL_NODE_EXTENSION, TL_COUNT(children), children) : NULL,
                  node, error);
}

/// An anonymous context, which a private or local type has, stands for its parent: only debug builds name it.
static talon_status build_context(tl_namer *namer, tl_address descriptor, const tl_node **node, talon_error *error) {
    tl_context context;
    const tl_node *parent = NULL;
    TL_TRY(tl_context_read(namer->memory, descriptor, &context, error));
    if (context.kind == TL_CONTEXT_MODULE)
        return finish(text_node(namer->arena, TL_NODE_MODULE, context.name), node, error);
    if (context.kind == TL_CONTEXT_OPAQUE_TYPE)
        return finish(text_node(namer->arena, TL_NODE_UNRESOLVED, "some"), node, error);
    if (tl_pointer_is_null(context.parent))
        return tl_fail_record(error, "parent of the descriptor", descriptor);
    TL_TRY(tl_context_node(namer, context.parent, &parent, error));
    if (context.kind == TL_CONTEXT_EXTENSION)
        return extension_node(namer, &context, parent, node, error);
    return finish(context.kind == TL_CONTEXT_ANONYMOUS ? parent : nominal_node(namer, &context, parent), node, error);
}

typedef talon_status (*builder)(tl_namer *namer, tl_address address, const tl_node **node, talon_error *error);

/// Descriptors and manglings refer to each other, so both count toward one limit.
static talon_status build_once(tl_namer *namer, tl_map *built, builder build, tl_address address, const tl_node **node,
                               talon_error *error) {
    if (address && (*node = tl_map_get(built, address)))
        return TALON_OK;
    if (namer->depth >= TL_CONTEXT_MAX_DEPTH)
        return tl_fail(error, TALON_ERROR_LIMIT,
                       "the name at 0x%" PRIx64 " contains itself, or is nested more than %d deep", address,
                       TL_CONTEXT_MAX_DEPTH);
    namer->depth++;
    const talon_status status = build(namer, address, node, error);
    namer->depth--;
    if (status != TALON_OK)
        return namer->arena->failed ? tl_fail_memory(error) : status;
    return tl_map_put(built, address, (uintptr_t)*node) ? TALON_OK : tl_fail_memory(error);
}

talon_status tl_context_node(tl_namer *namer, tl_pointer descriptor, const tl_node **node, talon_error *error) {
    if (!descriptor.symbol)
        return build_once(namer, &namer->contexts, build_context, descriptor.address, node, error);
    // Descriptors are aligned, so an odd key is free for a symbol's own address.
    const uint64_t key = (uintptr_t)descriptor.symbol << 1 | 1;
    if ((*node = tl_map_get(&namer->contexts, key)))
        return TALON_OK;
    const talon_status status = imported_context(namer, descriptor.symbol, node, error);
    if (status != TALON_OK)
        return namer->arena->failed ? tl_fail_memory(error) : status;
    return tl_map_put(&namer->contexts, key, (uintptr_t)*node) ? TALON_OK : tl_fail_memory(error);
}

// Manglings

typedef struct resolution {
    tl_namer *namer;
    tl_address mangling;
    bool has_shapes;
    talon_status status;
    talon_error *error;
} resolution;

/// The mangled type that the record at `record` refers to from `offset`.
static talon_status linked_type(tl_namer *namer, tl_address record, size_t offset, const tl_node **node,
                                talon_error *error) {
    tl_address mangling;
    if (!tl_memory_relative(namer->memory, record + offset, &mangling))
        return tl_fail_record(error, "symbolic reference", record);
    return tl_mangled_node(namer, mangling, node, error);
}

static talon_status weak_context(tl_namer *namer, tl_pointer pointer, const tl_node **node, talon_error *error) {
    if (tl_pointer_is_null(pointer))
        return finish(text_node(namer->arena, TL_NODE_UNRESOLVED, "<not loaded>"), node, error);
    return tl_context_node(namer, pointer, node, error);
}

static talon_status resolve_target(resolution *state, uint8_t kind, tl_address target, const tl_node **node) {
    tl_namer *namer = state->namer;
    talon_error *error = state->error;
    tl_pointer pointer = {.address = target};
    switch (kind) {
    case TL_REFERENCE_CONTEXT: return tl_context_node(namer, pointer, node, error);
    case TL_REFERENCE_INDIRECT_CONTEXT:
        if (!tl_memory_pointer(namer->memory, target, &pointer))
            return tl_fail_record(error, "symbolic reference", target);
        return weak_context(namer, pointer, node, error);
    case TL_REFERENCE_ACCESSOR:
        return finish(text_node(namer->arena, TL_NODE_UNRESOLVED, "<known at run time>"), node, error);
    case TL_REFERENCE_SHAPE:
    case TL_REFERENCE_UNIQUE_SHAPE:
        state->has_shapes = true;
        TL_TRY(linked_type(namer, target, TL_SHAPE_TYPE + (kind == TL_REFERENCE_SHAPE ? TL_SHAPE_CACHE_SIZE : 0), node,
                           error));
        // The parser knows a shape by this kind, which the metatype of an existential lacks.
        return finish(tl_node_make(namer->arena, TL_NODE_CONSTRAINED, 1, node), node, error);
    case TL_REFERENCE_OBJC_PROTOCOL:
        TL_TRY(linked_type(namer, target, TL_OBJC_PROTOCOL_REFERENCE_NAME, node, error));
        if ((*node)->kind == TL_NODE_EXISTENTIAL && (*node)->count == 2)
            *node = (*node)->child[1];
        return TALON_OK;
    default: return tl_fail_unknown(error, "symbolic reference in the name", state->mangling, kind);
    }
}

static const tl_node *resolve(void *context, uint8_t kind, int64_t offset) {
    resolution *state = context;
    const tl_node *node = NULL;
    state->status = resolve_target(state, kind, state->mangling + (uint64_t)offset, &node);
    return state->status == TALON_OK ? node : NULL;
}

static talon_status build_mangled(tl_namer *namer, tl_address mangling, const tl_node **node, talon_error *error) {
    size_t available;
    const char *text = mangling ? (const char *)tl_memory_span(namer->memory, mangling, &available) : NULL;
    const size_t length =
        text ? tl_mangling_length(text, available < TL_MANGLING_MAX ? available : TL_MANGLING_MAX) : SIZE_MAX;
    if (length == SIZE_MAX)
        return tl_fail_record(error, "type name", mangling);
    resolution state = {.namer = namer, .mangling = mangling, .error = error};
    const tl_node *type = tl_demangle_type(namer->arena, text, length, resolve, &state);
    if (!type)
        return state.status != TALON_OK ? state.status : tl_fail_record(error, "type name", mangling);
    return finish(state.has_shapes ? expand_shapes(namer->arena, type, NULL) : type, node, error);
}

talon_status tl_mangled_node(tl_namer *namer, tl_address mangling, const tl_node **node, talon_error *error) {
    return build_once(namer, &namer->manglings, build_mangled, mangling, node, error);
}

talon_status tl_qualified_name(const tl_memory *memory, tl_address descriptor, tl_text *out, talon_error *error) {
    tl_arena arena = {0};
    tl_namer namer = {.memory = memory, .arena = &arena};
    const tl_node *node = NULL;
    const talon_status status = tl_context_node(&namer, (tl_pointer){.address = descriptor}, &node, error);
    if (status == TALON_OK)
        tl_context_name(out, node);
    tl_namer_free(&namer);
    tl_arena_free(&arena);
    return status == TALON_OK && out->failed ? tl_fail_memory(error) : status;
}

// Generic signatures

static tl_node *requirement_node(tl_arena *arena, tl_requirement variant, const tl_node *subject,
                                 const tl_node *constraint) {
    const tl_node *children[] = {subject, constraint};
    tl_node *node = tl_node_make(arena, TL_NODE_REQUIREMENT, TL_COUNT(children), children);
    if (node)
        node->variant = (uint8_t)variant;
    return node;
}

static const tl_node *inverses_node(tl_arena *arena, const tl_node *subject, uint16_t inverses) {
    const tl_node *items[2] = {NULL, NULL};
    size_t count = 0;
    for (unsigned bit = 0; bit < TL_COUNT(items); bit++) {
        if (!(inverses >> bit & 1))
            continue;
        tl_node *item = requirement_node(arena, TL_REQUIREMENT_INVERSE, subject, NULL);
        if (!item)
            return NULL;
        item->number = bit;
        items[count++] = item;
    }
    return count == 1 ? items[0] : tl_node_make(arena, TL_NODE_LIST, count, items);
}

static const tl_node *class_layout_node(tl_arena *arena, const tl_node *subject) {
    const tl_node *word = text_node(arena, TL_NODE_WORD, "AnyObject");
    tl_node *node = word ? requirement_node(arena, TL_REQUIREMENT_LAYOUT, subject, word) : NULL;
    if (node)
        node->number = 'C';
    return node;
}

static talon_status objc_protocol_node(tl_namer *namer, tl_address protocol, const tl_node **node, talon_error *error) {
    tl_pointer pointer;
    const char *name = tl_memory_pointer(namer->memory, protocol + TL_CONSTRAINT_OBJC_PROTOCOL_NAME, &pointer)
                           ? tl_memory_string(namer->memory, pointer.address)
                           : NULL;
    if (!name)
        return tl_fail_record(error, "Objective-C protocol", protocol);
    return finish(tl_objc_name_node(namer->arena, TL_NODE_PROTOCOL, name), node, error);
}

talon_status tl_constraint_node(tl_namer *namer, const tl_constraint *constraint, const tl_node **node,
                                talon_error *error) {
    const tl_node *subject = NULL, *other = NULL;
    TL_TRY(tl_mangled_node(namer, constraint->subject, &subject, error));
    if (constraint->kind == TL_CONSTRAINT_INVERSES)
        return finish(inverses_node(namer->arena, subject, constraint->inverses), node, error);
    if (constraint->kind == TL_CONSTRAINT_LAYOUT)
        return finish(class_layout_node(namer->arena, subject), node, error);
    if (constraint->kind != TL_CONSTRAINT_PROTOCOL)
        TL_TRY(tl_mangled_node(namer, constraint->type, &other, error));
    else if (constraint->is_objc)
        TL_TRY(objc_protocol_node(namer, constraint->protocol.address, &other, error));
    else
        TL_TRY(weak_context(namer, constraint->protocol, &other, error));
    const tl_requirement variant = constraint->kind == TL_CONSTRAINT_PROTOCOL     ? TL_REQUIREMENT_PROTOCOL
                                   : constraint->kind == TL_CONSTRAINT_SAME_TYPE  ? TL_REQUIREMENT_SAME_TYPE
                                   : constraint->kind == TL_CONSTRAINT_BASE_CLASS ? TL_REQUIREMENT_SUPERCLASS
                                                                                  : TL_REQUIREMENT_SAME_SHAPE;
    return finish(requirement_node(namer->arena, variant, subject, other), node, error);
}
