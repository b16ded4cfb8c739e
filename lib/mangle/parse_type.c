// Types that are built from others: tuples, functions, existentials, metatypes, builtins.
#include "mangle/parser.h"

enum {
    MAX_BUILTIN_SIZE = 4096
};

const tl_node *tl_pop_type(tl_parser *p) {
    return pop_type(p);
}

tl_node *tl_pop_type_list(tl_parser *p, tl_node_kind kind) {
    const size_t base = p->gathered.count;
    return tl_gather_list(p, tl_pop_type) ? tl_parser_collect(p, kind, base) : NULL;
}

static const tl_node *pop_element(tl_parser *p) {
    const unsigned flags = pop_mark(p, TL_MARK_VARIADIC) ? TL_NODE_VARIADIC : 0;
    const tl_node *label = pop(p, TL_NODE_IDENTIFIER);
    tl_node *element = with_flags(wrap(p, TL_NODE_ELEMENT, pop_type(p)), flags);
    return label ? with_text(element, label->text, label->length) : element;
}

const tl_node *tl_parse_tuple(tl_parser *p) {
    const size_t base = p->gathered.count;
    return tl_gather_list(p, pop_element) ? tl_parser_collect(p, TL_NODE_TUPLE, base) : NULL;
}

static const tl_node *pop_type_or_void(tl_parser *p) {
    return pop_mark(p, TL_MARK_EMPTY) ? &tl_empty_tuple : pop_type(p);
}

/// A single parameter is mangled as its type alone.
const tl_node *tl_as_parameters(tl_parser *p, const tl_node *type) {
    return !type || type->kind == TL_NODE_TUPLE ? type : wrap(p, TL_NODE_TUPLE, wrap(p, TL_NODE_ELEMENT, type));
}

tl_node *tl_parse_function_type(tl_parser *p, tl_convention convention) {
    const tl_node *thrown = NULL, *actor = NULL;
    unsigned flags = 0;
    int64_t differentiability = 0;
    for (tl_mark which = TL_MARK_SENDING_RESULT; which >= TL_MARK_ASYNC && top(p)->kind == TL_NODE_MARK; which--) {
        const tl_node *mark = pop_mark(p, which);
        if (!mark)
            continue;
        flags |= mark->flags;
        differentiability |= (int64_t)mark->number;
        if (mark->count)
            *(which == TL_MARK_THROWS ? &thrown : &actor) = mark->child[0];
    }
    const tl_node *parameters = tl_as_parameters(p, pop_type_or_void(p));
    tl_node *type = BUILD(p, TL_NODE_FUNCTION_TYPE, 2, parameters, pop_type_or_void(p), thrown, actor);
    return with_number(with_flags(with_variant(type, (int)convention), flags), differentiability);
}

tl_node *tl_parse_existential(tl_parser *p, const tl_node *superclass) {
    const size_t base = p->gathered.count;
    if (!tl_gather_list(p, tl_pop_protocol))
        return NULL;
    gather(p, superclass);
    return tl_parser_collect(p, TL_NODE_EXISTENTIAL, base);
}

const tl_node *tl_parse_modifier(tl_parser *p, tl_modifier modifier) {
    return with_variant(wrap(p, TL_NODE_MODIFIED, pop_type(p)), (int)modifier);
}

static tl_node *mark(tl_parser *p, tl_mark which, unsigned flags) {
    return with_flags(with_variant(leaf(p, TL_NODE_MARK), (int)which), flags);
}

static tl_node *typed_mark(tl_parser *p, tl_mark which, unsigned flags) {
    return with_flags(with_variant(wrap(p, TL_NODE_MARK, pop_type(p)), (int)which), flags);
}

static const tl_node *parse_differentiability(tl_parser *p) {
    const int letter = next(p);
    return letter && strchr("frdl", letter) ? with_number(mark(p, TL_MARK_DIFFERENTIABLE, 0), letter) : NULL;
}

const tl_node *tl_parse_annotation(tl_parser *p) {
    // clang-format off
    switch (next(p)) {
    case 'a': return mark(p, TL_MARK_ASYNC, TL_NODE_ASYNC);
    case 'b': return mark(p, TL_MARK_SENDABLE, TL_NODE_SENDABLE);
    case 'A': return mark(p, TL_MARK_ISOLATION, TL_NODE_ISOLATED_ANY);
    case 'C': return mark(p, TL_MARK_ISOLATION, TL_NODE_NONSENDING);
    case 'T': return mark(p, TL_MARK_SENDING_RESULT, TL_NODE_SENDING_RESULT);
    case 'c': return typed_mark(p, TL_MARK_ISOLATION, 0);
    case 'K': return typed_mark(p, TL_MARK_THROWS, TL_NODE_THROWS);
    case 'j': return parse_differentiability(p);
    case 'i': return tl_parse_modifier(p, TL_MODIFIER_ISOLATED);
    case 'k': return tl_parse_modifier(p, TL_MODIFIER_NO_DERIVATIVE);
    case 't': return tl_parse_modifier(p, TL_MODIFIER_CONST);
    case 'g': return tl_parse_modifier(p, TL_MODIFIER_CONST_VALUE);
    case 'u': return tl_parse_modifier(p, TL_MODIFIER_SENDING);
    default:  return NULL;
    }
    // clang-format on
}

bool tl_parse_c_type(tl_parser *p, tl_slice *c_type) {
    const int length = read_natural(p);
    if (length <= 0 || length > p->end - p->at)
        return false;
    *c_type = (tl_slice){p->at, (size_t)length};
    p->at += length;
    return true;
}

static const tl_node *parse_function_with_c_type(tl_parser *p) {
    const int letter = next(p);
    tl_slice c_type;
    if ((letter != 'B' && letter != 'C') || !tl_parse_c_type(p, &c_type))
        return NULL;
    tl_node *type = tl_parse_function_type(p, letter == 'B' ? TL_CONVENTION_BLOCK : TL_CONVENTION_C);
    return with_text(type, c_type.text, c_type.length);
}

static const tl_node *parse_represented_metatype(tl_parser *p, tl_node_kind kind) {
    const int letter = next(p);
    return letter && strchr("tTo", letter) ? with_variant(wrap(p, kind, pop_type(p)), letter) : NULL;
}

static const tl_node *parse_class_existential(tl_parser *p) {
    const tl_node *superclass = pop_type(p);
    return superclass ? tl_parse_existential(p, superclass) : NULL;
}

static const tl_node *pop_requirement(tl_parser *p) {
    return pop(p, TL_NODE_REQUIREMENT);
}

static const tl_node *parse_constrained(tl_parser *p) {
    const size_t base = p->gathered.count;
    const bool whole = tl_gather_list(p, pop_requirement) && gather(p, pop_type(p));
    return whole ? tl_parser_collect(p, TL_NODE_CONSTRAINED, base) : NULL;
}

/// The shape was pushed as a type, and is the deepest of a run of them.
static const tl_node *parse_shaped(tl_parser *p) {
    const size_t base = p->gathered.count;
    tl_pop_retroactive(p);
    for (const tl_node *type = pop_type(p); gather(p, type); type = pop_type(p))
        if (type->kind == TL_NODE_UNRESOLVED || type->kind == TL_NODE_CONSTRAINED)
            return tl_parser_collect(p, TL_NODE_SHAPED, base);
    return NULL;
}

static const tl_node *parse_box(tl_parser *p, bool is_generic) {
    const tl_node *generics = is_generic ? pop(p, TL_NODE_GENERICS) : NULL;
    const tl_node *arguments = generics ? tl_pop_type_list(p, TL_NODE_LIST) : NULL;
    return BUILD(p, TL_NODE_BOX, is_generic ? 3 : 1, tl_pop_type_list(p, TL_NODE_LIST), generics, arguments);
}

static const tl_node *parse_anonymous_context(tl_parser *p) {
    const tl_node *types = tl_pop_type_list(p, TL_NODE_LIST);
    const tl_node *name = pop(p, TL_NODE_IDENTIFIER);
    return BUILD(p, TL_NODE_ANONYMOUS, 3, tl_pop_context(p), name, types);
}

static const tl_node *parse_sugar(tl_parser *p) {
    const int letter = next(p);
    if (!letter || !strchr("qapDA", letter))
        return NULL;
    const bool pair = is_upper(letter);
    const tl_node *second = pair ? pop_type(p) : NULL;
    return with_variant(BUILD(p, TL_NODE_SUGAR, pair ? 2 : 1, pop_type(p), second), letter);
}

const tl_node *tl_parse_special_type(tl_parser *p) {
    // clang-format off
    switch (next(p)) {
    case 'E': return tl_parse_function_type(p, TL_CONVENTION_NOESCAPE);
    case 'A': return tl_parse_function_type(p, TL_CONVENTION_ESCAPING_AUTOCLOSURE);
    case 'K': return tl_parse_function_type(p, TL_CONVENTION_AUTOCLOSURE);
    case 'f': return tl_parse_function_type(p, TL_CONVENTION_THIN);
    case 'U': return tl_parse_function_type(p, TL_CONVENTION_UNCURRIED);
    case 'B': return tl_parse_function_type(p, TL_CONVENTION_BLOCK);
    case 'L': return tl_parse_function_type(p, TL_CONVENTION_ESCAPING_BLOCK);
    case 'C': return tl_parse_function_type(p, TL_CONVENTION_C);
    case 'z': return parse_function_with_c_type(p);
    case 'o': return tl_parse_modifier(p, TL_MODIFIER_UNOWNED);
    case 'u': return tl_parse_modifier(p, TL_MODIFIER_UNMANAGED);
    case 'w': return tl_parse_modifier(p, TL_MODIFIER_WEAK);
    case 'b': return tl_parse_modifier(p, TL_MODIFIER_BOX);
    case 'D': return wrap(p, TL_NODE_DYNAMIC_SELF, pop_type(p));
    case 'M': return parse_represented_metatype(p, TL_NODE_METATYPE);
    case 'm': return parse_represented_metatype(p, TL_NODE_EXISTENTIAL_METATYPE);
    case 'p': return wrap(p, TL_NODE_EXISTENTIAL_METATYPE, pop_type(p));
    case 'c': return parse_class_existential(p);
    case 'l': return with_flags(tl_parse_existential(p, NULL), TL_NODE_ANY_OBJECT);
    case 'P': return parse_constrained(p);
    case 'j': return parse_shaped(p);
    case 'x': return parse_box(p, false);
    case 'X': return parse_box(p, true);
    case 'Y': return tl_parse_nominal(p, TL_NODE_OTHER_NOMINAL);
    case 'Z': return parse_anonymous_context(p);
    case 'e': return leaf(p, TL_NODE_ERROR_TYPE);
    case 'S': return parse_sugar(p);
    case 'g': case 'G':
        p->at--;
        return tl_parse_derived(p, 'X');
    default:  return NULL;
    }
    // clang-format on
}

static int read_builtin_size(tl_parser *p) {
    const int size = read_index(p) - 1;
    return size > 0 && size <= MAX_BUILTIN_SIZE ? size : -1;
}

/// Its text is its name, so the width is there too: "Builtin.Int64".
static const tl_node *parse_sized_builtin(tl_parser *p, const char *name, int letter) {
    const int bits = read_builtin_size(p);
    const char *text = bits > 0 ? tl_arena_format(p->arena, "Builtin.%s%d", name, bits) : NULL;
    return text ? with_flags(with_variant(with_text(leaf(p, TL_NODE_BUILTIN), text, strlen(text)), letter),
                             (unsigned)bits)
                : NULL;
}

const tl_node *tl_parse_builtin(tl_parser *p) {
    static const char *const names[] = {
        "oBuiltin.NativeObject",
        "pBuiltin.RawPointer",
        "bBuiltin.BridgeObject",
        "BBuiltin.UnsafeValueBuffer",
        "wBuiltin.Word",
        "cBuiltin.RawUnsafeContinuation",
        "eBuiltin.Executor",
        "DBuiltin.DefaultActorStorage",
        "jBuiltin.Job",
        "dBuiltin.NonDefaultDistributedActorStorage",
        "IBuiltin.IntLiteral",
        "PBuiltin.PackIndex",
        "OBuiltin.UnknownObject",
        "tBuiltin.SILToken",
        "ABuiltin.ImplicitActor",
        "TBuiltin.TheTupleType",
        NULL,
    };
    const int letter = peek(p);
    if (take(p, 'i') || take(p, 'f'))
        return parse_sized_builtin(p, letter == 'i' ? "Int" : "FPIEEE", letter);
    if (take(p, 'v'))
        return with_number(wrap(p, TL_NODE_BUILTIN_VECTOR, pop(p, TL_NODE_BUILTIN)), read_builtin_size(p));
    if (take(p, 'V')) {
        const tl_node *element = pop_type(p);
        return BUILD(p, TL_NODE_BUILTIN_ARRAY, 2, pop_type(p), element);
    }
    const char *name = tl_parse_choice(p, names);
    return name ? with_variant(with_text(leaf(p, TL_NODE_BUILTIN), name, strlen(name)), letter) : NULL;
}

const tl_node *tl_parse_integer(tl_parser *p) {
    const bool negative = take(p, 'n');
    tl_node *integer = with_number(leaf(p, TL_NODE_INTEGER), read_index(p));
    if (integer && negative)
        integer->number = 0 - integer->number;
    return integer;
}
