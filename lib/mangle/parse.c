// The parser's main loop, its stacks, and back references.
#include "mangle/parser.h"

enum {
    INLINE_NODES = 48,
    MAX_STACK = UINT16_MAX,
    MAX_REPEAT = 2048,
    MAX_NESTING = 16,
    MAX_LENGTH = 1 << 20,
    MAX_BUDGET = 1 << 26,
    LAST_RELATIVE_REFERENCE = 0x17,
    LAST_ABSOLUTE_REFERENCE = 0x1f,
    REFERENCE_PADDING = 0xff,
};

#define MARK(which, mark_flags)                                                                                        \
    { .kind = TL_NODE_MARK, .variant = (which), .flags = (mark_flags) }
static const tl_node bottom_mark = MARK(UINT8_MAX, 0), empty_mark = MARK(TL_MARK_EMPTY, 0),
                     first_mark = MARK(TL_MARK_FIRST, 0), variadic_mark = MARK(TL_MARK_VARIADIC, 0),
                     throws_mark = MARK(TL_MARK_THROWS, TL_NODE_THROWS);
static const tl_node first_parameter = {.kind = TL_NODE_PARAMETER, .depth = 1, .weight = 1};

bool tl_parser_grow(tl_parser *p, tl_nodes *nodes) {
    const tl_node **items = NULL;
    if (nodes->capacity < MAX_STACK)
        items = (const tl_node **)tl_arena_alloc(p->arena, 4 * nodes->capacity * sizeof *items);
    if (!items) {
        p->failed = true;
        return false;
    }
    memcpy((void *)items, (const void *)nodes->items, nodes->count * sizeof *items);
    nodes->items = items;
    nodes->capacity *= 4;
    return true;
}

tl_node *tl_parser_collect(tl_parser *p, tl_node_kind kind, size_t base) {
    const size_t count = p->gathered.count - base;
    const tl_node *const *items = p->gathered.items + base;
    p->gathered.count = base;
    tl_node *node = spend(p, count * TL_BYTES_PER_CHILD) ? tl_node_allocate(p->arena, kind, count) : NULL;
    for (size_t i = 0; node && i < count; i++)
        if (!tl_node_adopt(node, i, items[count - 1 - i]))
            return NULL;
    return node;
}

void tl_parser_reverse(tl_parser *p, size_t base) {
    const tl_node **items = p->gathered.items;
    for (size_t low = base, high = p->gathered.count; low + 1 < high; low++, high--) {
        const tl_node *item = items[low];
        items[low] = items[high - 1];
        items[high - 1] = item;
    }
}

bool tl_gather_list(tl_parser *p, const tl_node *(*pop_item)(tl_parser *)) {
    if (pop_mark(p, TL_MARK_EMPTY))
        return true;
    for (bool first = false; !first;) {
        first = pop_mark(p, TL_MARK_FIRST);
        if (!gather(p, pop_item(p)))
            return false;
    }
    return true;
}

const char *tl_parse_choice(tl_parser *p, const char *const *table) {
    for (; *table; table++)
        if (take(p, **table))
            return *table + 1;
    return NULL;
}

/// The one node on the stack, or a SEQUENCE of them all. NULL if there are none.
const tl_node *tl_pop_everything(tl_parser *p) {
    if (p->stack.count <= 2)
        return pop_any(p);
    const size_t base = p->gathered.count;
    while (top(p)->kind != TL_NODE_MARK)
        gather(p, pop_any(p));
    return p->stack.count == 1 ? tl_parser_collect(p, TL_NODE_SEQUENCE, base) : NULL;
}

/// Pushes all but the last of `count` copies, which the caller yields.
static const tl_node *repeat(tl_parser *p, const tl_node *node, int count) {
    if (!node || count > MAX_REPEAT)
        return NULL;
    for (; count > 1; count--)
        append(p, &p->stack, node);
    return node;
}

static const tl_node *substitution(const tl_parser *p, size_t index) {
    return index < p->substitutions.count ? p->substitutions.items[index] : NULL;
}

static const tl_node *parse_substitutions(tl_parser *p) {
    for (;;) {
        const bool counted = is_digit(peek(p));
        const int count = read_natural(p);
        const int letter = next(p);
        if (counted && count < 0)
            return NULL;
        if (is_upper(letter))
            return repeat(p, substitution(p, (size_t)(letter - 'A')), count);
        if (letter == '_')
            return substitution(p, (size_t)(count + 1) + 26);
        const tl_node *node = is_lower(letter) ? repeat(p, substitution(p, (size_t)(letter - 'a')), count) : NULL;
        if (!node || p->failed)
            return NULL;
        append(p, &p->stack, node);
    }
}

static const tl_node *parse_standard(tl_parser *p) {
    if (take(p, 'o'))
        return &tl_objc_module;
    if (take(p, 'C'))
        return &tl_importer_module;
    if (take(p, 'g'))
        return remember(p, BUILD(p, TL_NODE_BOUND, 2, tl_standard_type('q', false), pop_type(p)));
    const int count = read_natural(p);
    const bool second_set = take(p, 'c');
    return repeat(p, tl_standard_type((unsigned char)next(p), second_set), count);
}

static const tl_node *parse_reference(tl_parser *p, int kind) {
    int32_t offset;
    if (!p->resolve || (size_t)(p->end - p->at) < sizeof offset)
        return NULL;
    memcpy(&offset, p->at, sizeof offset);
    const tl_node *node = p->resolve(p->context, (uint8_t)kind, (p->at - p->start) + (int64_t)offset);
    p->at += sizeof offset;
    const bool names_type =
        kind == TL_REFERENCE_CONTEXT || kind == TL_REFERENCE_INDIRECT_CONTEXT || kind == TL_REFERENCE_OBJC_PROTOCOL;
    return node && names_type && node->kind != TL_NODE_OPAQUE_DECLARATION ? remember(p, node) : node;
}

static const tl_node *parse_suffix(tl_parser *p) {
    const char *suffix = p->at - 1;
    p->at = p->end;
    return with_text(wrap(p, TL_NODE_SUFFIXED, tl_pop_everything(p)), suffix, (size_t)(p->end - suffix));
}

static const tl_node *parse_generic_type(tl_parser *p) {
    const tl_node *generics = pop(p, TL_NODE_GENERICS);
    return BUILD(p, TL_NODE_GENERIC, 2, generics, pop_type(p));
}

static const tl_node *parse_debugger_type(tl_parser *p) {
    const tl_node *type = pop_type(p);
    pop_mark(p, TL_MARK_EMPTY);
    return type;
}

static inline const tl_node *parse_operator(tl_parser *p) {
    const int letter = (unsigned char)*p->at++;
    // clang-format off
    switch (letter) {
    case '0': case '1': case '2': case '3': case '4': case '5': case '6': case '7': case '8': case '9':
        p->at--;
        return tl_parse_identifier(p);
    case 'H': case 'M': case 'N': case 'T': case 'W': case 'g': case 'w':
        return tl_parse_derived(p, letter);
    case 'A': return parse_substitutions(p);
    case 'B': return tl_parse_builtin(p);
    case 'C': return tl_parse_nominal(p, TL_NODE_CLASS);
    case 'D': return parse_debugger_type(p);
    case 'E': return tl_parse_extension(p);
    case 'F': return tl_parse_function(p);
    case 'G': return tl_parse_bound(p);
    case 'I': return tl_parse_lowered_function(p);
    case 'K': return &throws_mark;
    case 'L': return tl_parse_discriminator(p);
    case 'O': return tl_parse_nominal(p, TL_NODE_ENUM);
    case 'P': return tl_parse_nominal(p, TL_NODE_PROTOCOL);
    case 'Q': return tl_parse_dependent_type(p);
    case 'R': return tl_parse_requirement(p);
    case 'S': return parse_standard(p);
    case 'V': return tl_parse_nominal(p, TL_NODE_STRUCT);
    case 'X': return tl_parse_special_type(p);
    case 'Y': return tl_parse_annotation(p);
    case 'Z': return tl_parse_static(p);
    case 'a': return tl_parse_nominal(p, TL_NODE_ALIAS);
    case 'c': return tl_parse_function_type(p, TL_CONVENTION_ESCAPING);
    case 'd': return &variadic_mark;
    case 'f': return tl_parse_special_function(p);
    case 'h': return tl_parse_modifier(p, TL_MODIFIER_SHARED);
    case 'i': return tl_parse_subscript(p);
    case 'l': return tl_parse_generics(p, false);
    case 'm': return wrap(p, TL_NODE_METATYPE, pop_type(p));
    case 'n': return tl_parse_modifier(p, TL_MODIFIER_OWNED);
    case 'o': return tl_parse_operator_name(p);
    case 'p': return tl_parse_existential(p, NULL);
    case 'q': return tl_parse_parameter(p);
    case 'r': return tl_parse_generics(p, true);
    case 's': return &tl_swift_module;
    case 't': return tl_parse_tuple(p);
    case 'u': return parse_generic_type(p);
    case 'v': return tl_parse_variable(p);
    case 'x': return &first_parameter;
    case 'y': return &empty_mark;
    case 'z': return tl_parse_modifier(p, TL_MODIFIER_INOUT);
    case '_': return &first_mark;
    case '$': return tl_parse_integer(p);
    case '.': return parse_suffix(p);
    default:  return letter && letter <= LAST_RELATIVE_REFERENCE ? parse_reference(p, letter) : NULL;
    }
    // clang-format on
}

static const tl_node *parse_all(tl_parser *p) {
    append(p, &p->stack, &bottom_mark);
    while (p->at < p->end) {
        if ((unsigned char)*p->at == REFERENCE_PADDING) {
            p->at++;
            continue;
        }
        const tl_node *node = parse_operator(p);
        if (!node || p->failed)
            return NULL;
        append(p, &p->stack, node);
    }
    return p->failed ? NULL : tl_pop_everything(p);
}

/// The caller has set the fields of `p` that say how to parse.
static const tl_node *run(tl_parser *p, const char *text, size_t length, const tl_node *(*parse)(tl_parser *)) {
    const tl_node *space[3][INLINE_NODES];
    p->start = p->at = text;
    p->end = text + length;
    p->failed = false;
    p->stack = (tl_nodes){space[0], 0, INLINE_NODES};
    p->substitutions = (tl_nodes){space[1], 0, INLINE_NODES};
    p->gathered = (tl_nodes){space[2], 0, INLINE_NODES};
    p->word_count = p->literal_count = 0;
    const tl_node *root = length <= MAX_LENGTH ? parse(p) : NULL;
    p->stack.items = p->substitutions.items = p->gathered.items = NULL;
    return root;
}

static bool starts_with(const char *text, size_t length, const char *prefix) {
    return length >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

size_t tl_symbol_prefix_length(const char *text, size_t length) {
    static const char macro[] = "@__swiftmacro_";
    const size_t at = length && text[0] == '_';
    if (length >= at + 2 && text[at] == '$')
        return text[at + 1] == 's' || text[at + 1] == 'S' || text[at + 1] == 'e' ? at + 2 : 0;
    return starts_with(text, length, macro) ? sizeof macro - 1 : 0;
}

bool tl_is_swift_symbol(const char *text) {
    return tl_symbol_prefix_length(text, strnlen(text, text[0] == '@' ? 16 : 3)) != 0;
}

static const tl_node *parse_symbol(tl_arena *arena, const char *text, size_t length, bool as_toolchain,
                                   unsigned nesting, size_t *budget) {
    static const char objc[] = "_Tt";
    tl_parser p;
    p.arena = arena;
    p.resolve = NULL;
    p.as_toolchain = as_toolchain;
    p.nesting = nesting;
    p.budget = budget;
    const size_t prefix = tl_symbol_prefix_length(text, length);
    if (prefix)
        return run(&p, text + prefix, length - prefix, parse_all);
    if (starts_with(text, length, objc))
        return run(&p, text + strlen(objc), length - strlen(objc), tl_parse_objc_name);
    return NULL;
}

const tl_node *tl_parse_nested_symbol(tl_parser *outer, const tl_node *identifier) {
    if (outer->nesting >= MAX_NESTING || !spend(outer, (size_t)identifier->length * TL_BYTES_PER_CHILD))
        return NULL;
    return parse_symbol(outer->arena, identifier->text, identifier->length, outer->as_toolchain, outer->nesting + 1,
                        outer->budget);
}

const tl_node *tl_demangle_symbol(tl_arena *arena, const char *text, size_t length) {
    return parse_symbol(arena, text, length, false, 0, &(size_t){MAX_BUDGET});
}

const tl_node *tl_demangle_as_toolchain(tl_arena *arena, const char *text, size_t length) {
    return parse_symbol(arena, text, length, true, 0, &(size_t){MAX_BUDGET});
}

const tl_node *tl_demangle_type(tl_arena *arena, const char *text, size_t length, tl_resolver resolve, void *context) {
    tl_parser p;
    p.arena = arena;
    p.resolve = resolve;
    p.context = context;
    p.as_toolchain = false;
    p.nesting = 0;
    p.budget = &(size_t){MAX_BUDGET};
    const size_t prefix = tl_symbol_prefix_length(text, length);
    const tl_node *root = run(&p, text + prefix, length - prefix, parse_all);
    return root && root->kind != TL_NODE_SEQUENCE ? root : NULL;
}

size_t tl_mangling_length(const char *text, size_t limit) {
    for (size_t at = 0; at < limit; at++) {
        const unsigned char byte = (unsigned char)text[at];
        if (byte > LAST_ABSOLUTE_REFERENCE)
            continue;
        if (!byte)
            return at;
        at += byte <= LAST_RELATIVE_REFERENCE ? sizeof(int32_t) : sizeof(uint64_t);
    }
    return SIZE_MAX;
}
