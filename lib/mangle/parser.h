// The parser's state and tools. A mangling is postfix: each operator pops its operands from a stack and yields a node.
//
// Every function that returns a node returns NULL on failure, and the builders pass a NULL on, so a production is
// checked once. A pop that finds something else on top returns NULL and leaves the stack alone.
#ifndef TL_MANGLE_PARSER_H
#define TL_MANGLE_PARSER_H

#include "mangle/node.h"

#pragma GCC visibility push(hidden)

enum {
    TL_MAX_WORDS = 26,
    TL_PENDING_LITERALS = 16
};

typedef struct tl_slice {
    const char *text;
    size_t length;
} tl_slice;

typedef struct tl_nodes {
    const tl_node **items;
    size_t count, capacity;
} tl_nodes;

typedef struct tl_parser {
    const char *start, *at, *end;
    tl_arena *arena;
    tl_resolver resolve;
    void *context;
    bool failed; ///< a stack could not grow
    bool as_toolchain;
    unsigned nesting; ///< of symbols that are spelled inside others
    size_t *budget;   ///< see spend(); symbols inside this one share it
    tl_nodes stack, substitutions;
    tl_nodes gathered; ///< the children of nodes being built
    // Few identifiers refer to earlier words, so literals are split into words only when one does.
    size_t word_count, literal_count;
    tl_slice words[TL_MAX_WORDS], literals[TL_PENDING_LITERALS];
} tl_parser;

/// The variants of TL_NODE_MARK. Those from ASYNC on annotate a function type, in the order that they are mangled.
typedef enum tl_mark {
    TL_MARK_EMPTY,
    TL_MARK_FIRST,
    TL_MARK_VARIADIC,
    TL_MARK_ASYNC,
    TL_MARK_SENDABLE,
    TL_MARK_THROWS,
    TL_MARK_DIFFERENTIABLE,
    TL_MARK_ISOLATION,
    TL_MARK_SENDING_RESULT,
} tl_mark;

// The text.

static inline bool is_digit(int c) {
    return c >= '0' && c <= '9';
}

static inline bool is_upper(int c) {
    return c >= 'A' && c <= 'Z';
}

static inline bool is_lower(int c) {
    return c >= 'a' && c <= 'z';
}

static inline int peek(const tl_parser *p) {
    return p->at < p->end ? (unsigned char)*p->at : 0;
}

static inline int next(tl_parser *p) {
    return p->at < p->end ? (unsigned char)*p->at++ : 0;
}

static inline bool take(tl_parser *p, char c) {
    if (p->at == p->end || *p->at != c)
        return false;
    p->at++;
    return true;
}

/// A decimal number, or -1.
static inline int read_natural(tl_parser *p) {
    if (!is_digit(peek(p)))
        return -1;
    int64_t value = 0;
    while (is_digit(peek(p))) {
        value = value * 10 + (*p->at++ - '0');
        if (value > INT32_MAX - 2)
            return -1;
    }
    return (int)value;
}

/// "_" is 0 and "N_" is N + 1; anything else is -1.
static inline int read_index(tl_parser *p) {
    if (take(p, '_'))
        return 0;
    const int value = read_natural(p);
    return value >= 0 && take(p, '_') ? value + 1 : -1;
}

/// The text that a table of "xtext" entries, ended by NULL, gives the next letter; the letter is taken if it has one.
const char *tl_parse_choice(tl_parser *p, const char *const *table);

// The stacks.

bool tl_parser_grow(tl_parser *p, tl_nodes *nodes);

static inline void append(tl_parser *p, tl_nodes *nodes, const tl_node *node) {
    if (nodes->count < nodes->capacity || tl_parser_grow(p, nodes))
        nodes->items[nodes->count++] = node;
}

static inline const tl_node *remember(tl_parser *p, const tl_node *node) {
    append(p, &p->substitutions, node);
    return node;
}

/// The bottom of the stack is a mark that nothing pops, so there is always a top.
static inline const tl_node *top(const tl_parser *p) {
    return p->stack.items[p->stack.count - 1];
}

static inline const tl_node *pop_if(tl_parser *p, bool wanted) {
    return wanted ? p->stack.items[--p->stack.count] : NULL;
}

static inline const tl_node *pop_any(tl_parser *p) {
    return pop_if(p, top(p)->kind != TL_NODE_MARK);
}

static inline const tl_node *pop(tl_parser *p, tl_node_kind kind) {
    return pop_if(p, top(p)->kind == kind);
}

static inline const tl_node *pop_variant(tl_parser *p, tl_node_kind kind, unsigned variant) {
    return pop_if(p, top(p)->kind == kind && top(p)->variant == variant);
}

static inline const tl_node *pop_mark(tl_parser *p, tl_mark mark) {
    return pop_variant(p, TL_NODE_MARK, mark);
}

static inline const tl_node *pop_type(tl_parser *p) {
    return pop_if(p, tl_node_is_type(top(p)));
}

static inline const tl_node *pop_name(tl_parser *p) {
    return pop_if(p, top(p)->kind <= TL_NODE_RELATED_NAME);
}

// Building.

/// A few letters can ask for much memory: a long word again, or a type two thousand times. Whatever is not bounded by
/// the text that asks for it is paid for here.
static inline bool spend(tl_parser *p, size_t bytes) {
    p->failed |= bytes > *p->budget;
    *p->budget -= p->failed ? *p->budget : bytes;
    return !p->failed;
}

enum {
    TL_BYTES_PER_CHILD = sizeof(tl_node) + 2 * sizeof(tl_node *)
};

/// The first `required` children must not be NULL.
static inline tl_node *build(tl_parser *p, tl_node_kind kind, size_t required, size_t count,
                             const tl_node *const *children) {
    tl_node *node = tl_node_allocate(p->arena, kind, count);
    if (!node)
        return NULL;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        if ((i < required && !children[i]) || !tl_node_adopt(node, i, children[i]))
            return NULL;
    return node;
}

/// At most one of the children may be an expression that pops, since their order of evaluation is not fixed.
#define BUILD(p, kind, required, ...)                                                                                  \
    build(p, kind, required, sizeof((const tl_node *[]){__VA_ARGS__}) / sizeof(tl_node *),                             \
          (const tl_node *[]){__VA_ARGS__})

static inline tl_node *wrap(tl_parser *p, tl_node_kind kind, const tl_node *child) {
    return build(p, kind, 1, 1, &child);
}

static inline tl_node *with_variant(tl_node *node, int variant) {
    if (node)
        node->variant = (uint8_t)variant;
    return node;
}

static inline tl_node *with_flags(tl_node *node, unsigned flags) {
    if (node)
        node->flags |= (uint16_t)flags;
    return node;
}

/// Fails if `number` is negative.
static inline tl_node *with_number(tl_node *node, int64_t number) {
    if (!node || number < 0)
        return NULL;
    node->number = (uint64_t)number;
    return node;
}

static inline tl_node *with_text(tl_node *node, const char *text, size_t length) {
    if (node && length) {
        node->text = text;
        node->length = (uint32_t)length;
    }
    return node;
}

static inline tl_node *leaf(tl_parser *p, tl_node_kind kind) {
    return tl_node_allocate(p->arena, kind, 0);
}

static inline tl_node *number_node(tl_parser *p, int64_t number) {
    return with_number(leaf(p, TL_NODE_NUMBER), number);
}

static inline tl_node *word_node(tl_parser *p, const char *text) {
    return text ? with_text(leaf(p, TL_NODE_WORD), text, strlen(text)) : NULL;
}

/// Adds a child, which is popped and so comes before those gathered so far. Returns whether it is there.
static inline bool gather(tl_parser *p, const tl_node *child) {
    append(p, &p->gathered, child);
    return child && !p->failed;
}

/// A node of what was gathered since there were `base`, last first.
tl_node *tl_parser_collect(tl_parser *p, tl_node_kind kind, size_t base);

/// Reverses what was gathered since there were `base`, for children that were read from left to right.
void tl_parser_reverse(tl_parser *p, size_t base);

/// Pops "y", or "item _ item...", and gathers the items.
bool tl_gather_list(tl_parser *p, const tl_node *(*pop_item)(tl_parser *));

// parse.c
const tl_node *tl_parse_nested_symbol(tl_parser *outer, const tl_node *identifier);
const tl_node *tl_pop_everything(tl_parser *p);

// parse_name.c
const tl_node *tl_parse_identifier(tl_parser *p);
const tl_node *tl_parse_operator_name(tl_parser *p);
const tl_node *tl_parse_discriminator(tl_parser *p);

// parse_declaration.c
const tl_node *tl_pop_module(tl_parser *p);
const tl_node *tl_pop_context(tl_parser *p);
const tl_node *tl_pop_protocol(tl_parser *p);
const tl_node *tl_parse_nominal(tl_parser *p, tl_node_kind kind);
const tl_node *tl_parse_extension(tl_parser *p);
const tl_node *tl_parse_function(tl_parser *p);
const tl_node *tl_parse_variable(tl_parser *p);
const tl_node *tl_parse_subscript(tl_parser *p);
const tl_node *tl_parse_special_function(tl_parser *p);
const tl_node *tl_parse_static(tl_parser *p);

// parse_type.c
const tl_node *tl_pop_type(tl_parser *p);
tl_node *tl_pop_type_list(tl_parser *p, tl_node_kind kind);
const tl_node *tl_parse_tuple(tl_parser *p);
const tl_node *tl_as_parameters(tl_parser *p, const tl_node *type);
tl_node *tl_parse_function_type(tl_parser *p, tl_convention convention);
tl_node *tl_parse_existential(tl_parser *p, const tl_node *superclass);
const tl_node *tl_parse_modifier(tl_parser *p, tl_modifier modifier);
const tl_node *tl_parse_annotation(tl_parser *p);
const tl_node *tl_parse_special_type(tl_parser *p);
const tl_node *tl_parse_builtin(tl_parser *p);
const tl_node *tl_parse_integer(tl_parser *p);
bool tl_parse_c_type(tl_parser *p, tl_slice *c_type);

// parse_generic.c
const tl_node *tl_parse_parameter(tl_parser *p);
const tl_node *tl_pop_member_name(tl_parser *p);
const tl_node *tl_parse_dependent_type(tl_parser *p);
const tl_node *tl_parse_requirement(tl_parser *p);
const tl_node *tl_parse_generics(tl_parser *p, bool counted);
const tl_node *tl_parse_bound(tl_parser *p);
bool tl_pop_retroactive(tl_parser *p);
tl_node *tl_pop_argument_levels(tl_parser *p);

// parse_lowered.c
const tl_node *tl_parse_lowered_function(tl_parser *p);

// parse_derived.c
const tl_node *tl_parse_derived(tl_parser *p, int letter);

// parse_specialization.c; "T" and `letter` have been read.
const tl_node *tl_parse_specialization(tl_parser *p, int letter);

// parse_objc.c; the "_Tt" has been read.
const tl_node *tl_parse_objc_name(tl_parser *p);

#pragma GCC visibility pop

#endif
