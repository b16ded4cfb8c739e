// What a symbol is, and which declaration gets the credit for it.
#include "mangle/name.h"
#include "mangle/node.h"

// The traits of each sort in mangle/roles.h.
enum {
    SORT_DATA = TL_SYMBOL_RECORD,
    SORT_CODE = TL_SYMBOL_RECORD | TL_SYMBOL_CODE,
    SORT_OUTLINED = TL_SYMBOL_OUTLINED | TL_SYMBOL_CODE,
    SORT_THUNK = TL_SYMBOL_OTHER_THUNK | TL_SYMBOL_CODE,
    SORT_DISPATCH_THUNK = TL_SYMBOL_DISPATCH_THUNK | TL_SYMBOL_CODE,
    SORT_WITNESS_THUNK = TL_SYMBOL_WITNESS_THUNK | TL_SYMBOL_CODE,
    SORT_VTABLE_THUNK = TL_SYMBOL_VTABLE_THUNK | TL_SYMBOL_CODE,
    SORT_OBJC_THUNK = TL_SYMBOL_OBJC_THUNK | TL_SYMBOL_CODE,
    SORT_MERGED = TL_SYMBOL_MERGED | TL_SYMBOL_CODE,
    SORT_PARTIAL_APPLY = TL_SYMBOL_PARTIAL_APPLY | TL_SYMBOL_CODE,
    SORT_CONTINUATION = TL_SYMBOL_CONTINUATION | TL_SYMBOL_ASYNC | TL_SYMBOL_CODE,
    SORT_ASYNC_POINTER = TL_SYMBOL_ASYNC_POINTER | TL_SYMBOL_ASYNC,
    SORT_COROUTINE_POINTER = TL_SYMBOL_COROUTINE_POINTER | TL_SYMBOL_COROUTINE,
    SORT_METHOD_DESCRIPTOR = TL_SYMBOL_METHOD_DESCRIPTOR,
};

#define LETTERED(name, a, b, c, operands, sort, text) [TL_ROLE_##name] = SORT_##sort,
#define OTHER(name, operands, sort, text) [TL_ROLE_##name] = SORT_##sort,
static const uint32_t role_traits[TL_ROLE_COUNT] = {TL_LETTERED_ROLES(LETTERED) TL_OTHER_ROLES(OTHER)};

typedef struct classifier {
    tl_symbol *symbol;
    bool is_data;     ///< some layer is not code
    bool synchronous; ///< some layer takes `async` away
} classifier;

static void note_sort(classifier *c, tl_role role) {
    if (!c->symbol->role)
        c->symbol->role = (uint8_t)role;
    c->symbol->traits |= role_traits[role];
    c->is_data |= !(role_traits[role] & TL_SYMBOL_CODE);
}

static bool suffix_has(const tl_node *node, const char *part) {
    const size_t length = strlen(part);
    for (size_t at = 0; at + length <= node->length; at++)
        if (memcmp(node->text + at, part, length) == 0)
            return true;
    return false;
}

static uint32_t suffix_traits(const tl_node *node) {
    if (suffix_has(node, ".resume") || suffix_has(node, ".destroy") || suffix_has(node, ".cleanup"))
        return TL_SYMBOL_SUFFIXED | TL_SYMBOL_CONTINUATION;
    if (suffix_has(node, ".cold"))
        return TL_SYMBOL_SUFFIXED | TL_SYMBOL_OUTLINED;
    return node->length > 1 && node->text[1] == 'l' && suffix_has(node, ".llvm.") ? 0 : TL_SYMBOL_SUFFIXED;
}

/// LLVM splits and merges functions after it has numbered them, so its own letters can follow the number: ".60TQ0_".
static void note_suffix(classifier *c, const tl_node *node) {
    static const struct {
        const char *letters;
        tl_role role;
    } late[] = {{"TQ", TL_ROLE_AWAIT_RESUME},
                {"TY", TL_ROLE_SUSPEND_RESUME},
                {"Tu", TL_ROLE_ASYNC_POINTER},
                {"Twc", TL_ROLE_COROUTINE_POINTER},
                {"Tm", TL_ROLE_MERGED}};
    c->symbol->traits |= suffix_traits(node);
    for (size_t i = 0; i < sizeof late / sizeof *late; i++)
        if (suffix_has(node, late[i].letters))
            note_sort(c, late[i].role);
}

static void note_specialization(classifier *c, const tl_node *node) {
    tl_symbol *symbol = c->symbol;
    const bool of_signature = node->variant == TL_SPECIALIZATION_SIGNATURE;
    const tl_node **outermost = of_signature ? &symbol->signature_clone : &symbol->generic_clone;
    if (!*outermost)
        *outermost = node;
    symbol->traits |= TL_SYMBOL_CODE;
    symbol->traits |= of_signature ? TL_SYMBOL_SIGNATURE_SPECIALIZATION : TL_SYMBOL_GENERIC_SPECIALIZATION;
    if (symbol->clones < UINT8_MAX)
        symbol->clones++;
    c->synchronous |= (node->flags & TL_NODE_ASYNC_REMOVED) != 0;
}

static bool is_async_lowered(const tl_node *type) {
    if (type->kind != TL_NODE_LOWERED_FUNCTION)
        return false;
    const tl_node *attributes = type->child[TL_LOWERED_ATTRIBUTES];
    return tl_node_has_text(attributes->child[attributes->count - 1], "@async");
}

/// Returns what the derived symbol is about.
static const tl_node *note_role(classifier *c, const tl_node *node) {
    tl_symbol *symbol = c->symbol;
    const tl_role role = node->variant;
    note_sort(c, role);
    c->synchronous |= role == TL_ROLE_OBJC_THUNK || role == TL_ROLE_HAS_SYMBOL;
    if (role == TL_ROLE_ONCE_FUNCTION)
        symbol->traits |= TL_SYMBOL_HELPER;
    if (role == TL_ROLE_DISTRIBUTED_THUNK || role == TL_ROLE_DISTRIBUTED_ACCESSOR)
        symbol->traits |= TL_SYMBOL_ASYNC;
    if (role >= TL_ROLE_REABSTRACTION && role <= TL_ROLE_SELF_REABSTRACTION && is_async_lowered(node->child[1]))
        symbol->traits |= TL_SYMBOL_ASYNC;
    if (role == TL_ROLE_VTABLE_THUNK)
        symbol->overridden = node->child[1];
    for (size_t i = 0; i < node->count; i++)
        if (node->child[i] && node->child[i]->kind == TL_NODE_CONFORMANCE)
            symbol->conformance = node->child[i];
    return node->child[role == TL_ROLE_WITNESS_THUNK];
}

/// Notes each layer around the symbol's subject, and returns the subject.
static const tl_node *unwrap(classifier *c, const tl_node *node) {
    while (node) {
        if (node->kind == TL_NODE_DERIVED) {
            node = note_role(c, node);
            continue;
        }
        if (node->kind == TL_NODE_SPECIALIZATION)
            note_specialization(c, node);
        else if (node->kind == TL_NODE_SUFFIXED)
            note_suffix(c, node);
        else if (node->kind != TL_NODE_OPAQUE_DECLARATION && node->kind != TL_NODE_CONFORMANCE &&
                 node->kind != TL_NODE_GENERIC)
            break;
        node = node->child[node->kind == TL_NODE_GENERIC];
    }
    return node;
}

static bool is_async_declaration(const tl_node *node) {
    const bool typed =
        node->kind == TL_NODE_FUNCTION || node->kind == TL_NODE_INITIALIZER || node->kind == TL_NODE_CLOSURE;
    const tl_node *type = typed ? node->child[TL_DECLARED_TYPE] : NULL;
    return type && tl_node_ungeneric(type)->kind == TL_NODE_FUNCTION_TYPE &&
           tl_node_ungeneric(type)->flags & TL_NODE_ASYNC;
}

static uint32_t entity_traits(const tl_node *entity) {
    switch (entity->kind) {
    case TL_NODE_ACCESSOR:
        return entity->variant >= TL_ACCESSOR_MODIFY && entity->variant <= TL_ACCESSOR_YIELDING_BORROW
                   ? TL_SYMBOL_CODE | TL_SYMBOL_COROUTINE
                   : TL_SYMBOL_CODE;
    case TL_NODE_IMPLIED:
        return entity->variant == TL_IMPLIED_DEALLOCATING_DEINIT ? TL_SYMBOL_CODE | TL_SYMBOL_ALLOCATING
               : entity->variant == TL_IMPLIED_ISOLATED_DEINIT   ? TL_SYMBOL_CODE | TL_SYMBOL_OTHER_THUNK
                                                                 : TL_SYMBOL_CODE;
    case TL_NODE_FUNCTION:
    case TL_NODE_INITIALIZER:
    case TL_NODE_CLOSURE:
        return TL_SYMBOL_CODE | (is_async_declaration(entity) ? TL_SYMBOL_ASYNC : 0) |
               (entity->flags & TL_NODE_ALLOCATING ? TL_SYMBOL_ALLOCATING : 0);
    default: return 0;
    }
}

static tl_declaration_kind kind_of(const tl_node *source) {
    // clang-format off
    switch (source->kind) {
    case TL_NODE_FUNCTION:    return TL_DECLARATION_FUNCTION;
    case TL_NODE_INITIALIZER: return TL_DECLARATION_INITIALIZER;
    case TL_NODE_ACCESSOR:    return TL_DECLARATION_ACCESSOR;
    case TL_NODE_VARIABLE: case TL_NODE_SUBSCRIPT: return TL_DECLARATION_STORAGE;
    case TL_NODE_IMPLIED:
        return source->variant <= TL_IMPLIED_ISOLATED_DEINIT ? TL_DECLARATION_DEINITIALIZER : TL_DECLARATION_OTHER;
    default:                  return TL_DECLARATION_OTHER;
    }
    // clang-format on
}

static bool can_be_source(const tl_node *node) {
    return node && node->kind >= TL_NODE_FUNCTION && node->kind <= TL_NODE_IMPLIED;
}

static void credit(tl_symbol *symbol, const tl_node *source) {
    for (; source->kind == TL_NODE_CLOSURE || tl_node_is_helper(source); source = source->child[TL_DECLARED_IN]) {
        symbol->traits |= source->kind == TL_NODE_CLOSURE ? TL_SYMBOL_CLOSURE : TL_SYMBOL_HELPER;
        if (!can_be_source(source->child[TL_DECLARED_IN]))
            break;
    }
    symbol->source = source;
    symbol->kind = kind_of(source);
    if (source->kind == TL_NODE_ACCESSOR)
        symbol->accessor = source->variant;
    if (source->flags & TL_NODE_STATIC)
        symbol->traits |= TL_SYMBOL_STATIC;
    const bool is_witness = symbol->traits & TL_SYMBOL_WITNESS_THUNK && symbol->conformance;
    symbol->owner =
        tl_node_unbound(is_witness ? tl_node_ungeneric(symbol->conformance->child[0]) : tl_node_context(source));
}

void tl_symbol_classify(const tl_node *root, tl_symbol *symbol) {
    *symbol = (tl_symbol){.root = root};
    classifier c = {.symbol = symbol};
    const tl_node *subject = unwrap(&c, root);
    if (can_be_source(subject)) {
        symbol->entity = subject;
        // A record about a function is not that function, and takes none of its convention.
        const uint32_t ignored = symbol->traits & TL_SYMBOL_RECORD ? TL_SYMBOL_ASYNC | TL_SYMBOL_COROUTINE : 0;
        symbol->traits |= entity_traits(subject) & ~ignored;
        credit(symbol, subject);
    } else if (subject && subject->kind != TL_NODE_SEQUENCE && subject->kind != TL_NODE_LOWERED_FUNCTION) {
        symbol->owner = tl_node_unbound(subject);
    }
    if (c.is_data)
        symbol->traits &= ~(uint32_t)TL_SYMBOL_CODE;
    if (c.synchronous)
        symbol->traits &= ~(uint32_t)TL_SYMBOL_ASYNC;
}

bool tl_symbol_read(tl_arena *arena, const char *text, tl_symbol *symbol) {
    const tl_node *root = tl_is_swift_symbol(text) ? tl_demangle_symbol(arena, text, strlen(text)) : NULL;
    if (root)
        tl_symbol_classify(root, symbol);
    return root != NULL;
}

bool tl_symbol_same_source(const tl_symbol *a, const tl_symbol *b) {
    if (!a->source || !b->source || a->kind != b->kind)
        return false;
    if (a->kind != TL_DECLARATION_INITIALIZER && a->kind != TL_DECLARATION_DEINITIALIZER)
        return tl_node_equal(a->source, b->source) && tl_node_equal(a->owner, b->owner);
    for (size_t i = 0; i < a->source->count; i++)
        if (!tl_node_equal(a->source->child[i], b->source->child[i]))
            return false;
    return tl_node_equal(a->owner, b->owner);
}

const tl_node *tl_symbol_module(const tl_symbol *symbol) {
    if (symbol->conformance)
        return symbol->conformance->child[2];
    const tl_node *node = symbol->source ? symbol->source : symbol->owner;
    while (node && node->kind != TL_NODE_MODULE)
        node = node->count ? node->child[node->kind == TL_NODE_EXTENSION] : NULL;
    return node;
}
