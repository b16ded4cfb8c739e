// Generic parameters, their associated types, signatures and arguments.
#include "mangle/parser.h"

static const tl_node *parameter(tl_parser *p, int depth, int index) {
    return depth < 0 || index < 0 ? NULL : with_number(leaf(p, TL_NODE_PARAMETER), (int64_t)depth << 32 | index);
}

/// An index plus one, or -1.
static int read_later_index(tl_parser *p) {
    const int index = read_index(p);
    return index < 0 ? -1 : index + 1;
}

const tl_node *tl_parse_parameter(tl_parser *p) {
    if (take(p, 'z'))
        return parameter(p, 0, 0);
    if (take(p, 's'))
        return leaf(p, TL_NODE_EXISTENTIAL_SELF);
    if (!take(p, 'd'))
        return parameter(p, 0, read_later_index(p));
    const int depth = read_later_index(p);
    return parameter(p, depth, read_index(p));
}

/// A MEMBER with no base yet.
const tl_node *tl_pop_member_name(tl_parser *p) {
    const tl_node *protocol = pop_if(p, top(p)->kind == TL_NODE_PROTOCOL || top(p)->kind == TL_NODE_UNRESOLVED);
    const tl_node *name = pop(p, TL_NODE_IDENTIFIER);
    return name ? BUILD(p, TL_NODE_MEMBER, 0, NULL, name, protocol) : NULL;
}

/// One associated type of `base`, or a path of them. With no `base`, it is on the stack beneath the names.
static const tl_node *pop_member(tl_parser *p, const tl_node *base, bool is_path) {
    const size_t first = p->gathered.count;
    if (!(is_path ? tl_gather_list(p, tl_pop_member_name) : gather(p, tl_pop_member_name(p))) ||
        p->gathered.count == first)
        return NULL;
    const tl_node *type = base ? base : pop_type(p);
    while (type && p->gathered.count > first)
        type = tl_node_with_child(p->arena, p->gathered.items[--p->gathered.count], 0, type);
    return remember(p, type);
}

static const tl_node *pop_member_of(tl_parser *p, const tl_node *base, bool is_path) {
    return base ? pop_member(p, base, is_path) : NULL;
}

bool tl_pop_retroactive(tl_parser *p) {
    bool any = false;
    while (pop_variant(p, TL_NODE_DERIVED, TL_ROLE_RETROACTIVE))
        any = true;
    return any;
}

/// Pops "y types _ types...": a LIST with a LIST of types for each level of nesting, outermost first.
tl_node *tl_pop_argument_levels(tl_parser *p) {
    const unsigned flags = tl_pop_retroactive(p) ? TL_NODE_RETROACTIVE : 0;
    const size_t levels = p->gathered.count;
    do {
        const size_t types = p->gathered.count;
        while (tl_node_is_type(top(p)))
            gather(p, pop_type(p));
        if (!gather(p, tl_parser_collect(p, TL_NODE_LIST, types)))
            return NULL;
    } while (pop_mark(p, TL_MARK_FIRST));
    return pop_mark(p, TL_MARK_EMPTY) ? with_flags(tl_parser_collect(p, TL_NODE_LIST, levels), flags) : NULL;
}

/// A node whose children are `first` and then those of `lists`.
static tl_node *concatenate(tl_parser *p, tl_node_kind kind, const tl_node *first, const tl_node *const *lists,
                            size_t count) {
    const size_t base = p->gathered.count;
    while (count-- > 0)
        for (size_t i = lists[count]->count; i-- > 0;)
            gather(p, lists[count]->child[i]);
    return gather(p, first) ? tl_parser_collect(p, kind, base) : NULL;
}

static size_t count_enclosing_types(const tl_node *node) {
    size_t count = 0;
    for (; node->count; node = node->child[0])
        count += tl_node_is_nominal(node);
    return count;
}

static bool has_argument_level(const tl_node *node, size_t levels_left) {
    switch (node->kind) {
    case TL_NODE_EXTENSION:
    case TL_NODE_VARIABLE:
    case TL_NODE_SUBSCRIPT:
    case TL_NODE_CLOSURE: return false;
    case TL_NODE_IMPLIED: return !tl_node_is_helper(node);
    case TL_NODE_ANONYMOUS: // a function has a level, and the wrapper of a private type has none
        return levels_left > count_enclosing_types(node);
    default: return true;
    }
}

/// Gives `node` and its contexts the first `left` levels of arguments.
static const tl_node *bind(tl_parser *p, const tl_node *node, const tl_node *levels, size_t left) {
    if (!node->count)
        return NULL;
    const tl_node *arguments = has_argument_level(node, left) ? levels->child[--left] : NULL;
    if (left > 0)
        node = tl_node_with_child(p->arena, node, 0, bind(p, node->child[0], levels, left));
    if (!node || !arguments || !arguments->count)
        return node;
    if (node->kind == TL_NODE_ANONYMOUS)
        return BUILD(p, TL_NODE_ANONYMOUS, 1, node->child[0], node->child[1], arguments);
    if (!tl_node_is_nominal(node) && node->kind != TL_NODE_FUNCTION && node->kind != TL_NODE_INITIALIZER)
        return NULL;
    return with_flags(concatenate(p, TL_NODE_BOUND, node, &arguments, 1),
                      left + 1 == levels->count ? levels->flags : 0);
}

const tl_node *tl_parse_bound(tl_parser *p) {
    const tl_node *levels = tl_pop_argument_levels(p);
    const tl_node *type = pop_if(p, tl_node_is_nominal(top(p)) || top(p)->kind == TL_NODE_UNRESOLVED);
    if (!levels || !type || !spend(p, (size_t)type->depth * TL_BYTES_PER_CHILD))
        return NULL;
    const tl_node *bound = bind(p, type, levels, levels->count);
    // A resolver may know fewer contexts than the compiler did.
    if (!bound && p->resolve)
        bound = concatenate(p, TL_NODE_BOUND, type, levels->child, levels->count);
    return remember(p, bound);
}

static const tl_node *parse_opaque(tl_parser *p) {
    const int index = read_index(p);
    const tl_node *levels = tl_pop_argument_levels(p);
    return levels ? remember(p, with_number(concatenate(p, TL_NODE_OPAQUE, pop_any(p), &levels, 1), index)) : NULL;
}

static const tl_node *parse_pack_expansion(tl_parser *p) {
    const tl_node *count = pop_type(p);
    return BUILD(p, TL_NODE_PACK_EXPANSION, 2, pop_type(p), count);
}

static const tl_node *parse_lowered_pack(tl_parser *p) {
    const int letter = next(p);
    return letter == 'd' || letter == 'i' ? with_variant(tl_pop_type_list(p, TL_NODE_PACK), letter) : NULL;
}

const tl_node *tl_parse_dependent_type(tl_parser *p) {
    const int letter = next(p);
    // clang-format off
    switch (letter) {
    case 'z': case 'Z': return pop_member_of(p, parameter(p, 0, 0), letter == 'Z');
    case 'y': case 'Y': return pop_member_of(p, tl_parse_parameter(p), letter == 'Y');
    case 'x': case 'X': case 'a': return pop_member(p, NULL, letter == 'X');
    case 'O': return wrap(p, TL_NODE_OPAQUE_DECLARATION, tl_pop_context(p));
    case 'o': return parse_opaque(p);
    case 'r': return leaf(p, TL_NODE_OPAQUE_RESULT);
    case 'R': return with_number(leaf(p, TL_NODE_OPAQUE_RESULT), read_later_index(p));
    case 'p': return parse_pack_expansion(p);
    case 'e': return with_number(wrap(p, TL_NODE_PACK_ELEMENT, pop_type(p)), read_index(p));
    case 'P': return tl_pop_type_list(p, TL_NODE_PACK);
    case 'S': return parse_lowered_pack(p);
    default:  return NULL;
    }
    // clang-format on
}

static const tl_node *parse_layout(tl_parser *p) {
    static const char *const names[] = {"CAnyObject",
                                        "U_UnknownLayout",
                                        "R_RefCountedObject",
                                        "N_NativeRefCountedObject",
                                        "D_NativeClass",
                                        "T_Trivial",
                                        "E_Trivial",
                                        "e_Trivial",
                                        "M_TrivialAtMost",
                                        "m_TrivialAtMost",
                                        "B",
                                        "S",
                                        NULL};
    const int letter = peek(p);
    const char *name = tl_parse_choice(p, names);
    if (!name || !strchr("EeMmS", letter))
        return word_node(p, name);
    const bool aligned = letter == 'E' || letter == 'M';
    const int size = read_index(p);
    const int alignment = aligned ? read_index(p) : 0;
    if (size < 0 || alignment < 0)
        return NULL;
    return word_node(p, aligned ? tl_arena_format(p->arena, "%s(%d, %d)", name, size, alignment)
                                : tl_arena_format(p->arena, "%s(%d)", name, size));
}

/// How a requirement gives its subject.
typedef enum subject_form {
    SUBJECT_PARAMETER,
    SUBJECT_MEMBER,
    SUBJECT_PATH,
    SUBJECT_TYPE,
    SUBJECT_FORMS
} subject_form;

static const tl_node *parse_subject(tl_parser *p, subject_form form) {
    if (form == SUBJECT_TYPE)
        return pop_type(p);
    const tl_node *base = tl_parse_parameter(p);
    return form == SUBJECT_PARAMETER ? base : pop_member_of(p, base, form == SUBJECT_PATH);
}

const tl_node *tl_parse_requirement(tl_parser *p) {
    // A group for each tl_requirement, with a letter for each subject_form. With no letter, a parameter conforms.
    static const char letters[] = "-pPQ"
                                  "bcCB"
                                  "stTS"
                                  "h---"
                                  "lmML"
                                  "ijJI"
                                  "v---"
                                  "V---";
    const char *found = is_lower(peek(p)) || is_upper(peek(p)) ? strchr(letters, peek(p)) : NULL;
    const size_t place = found ? (size_t)(found - letters) : 0;
    p->at += found != NULL;
    const tl_requirement kind = (tl_requirement)(place / SUBJECT_FORMS);
    int number = kind == TL_REQUIREMENT_INVERSE ? read_index(p) : 0;
    const tl_node *subject = parse_subject(p, (subject_form)(place % SUBJECT_FORMS));
    const bool unary = kind == TL_REQUIREMENT_INVERSE || kind == TL_REQUIREMENT_PACK;
    if (kind == TL_REQUIREMENT_LAYOUT)
        number = peek(p);
    const tl_node *constraint = unary                             ? NULL
                                : kind == TL_REQUIREMENT_PROTOCOL ? tl_pop_protocol(p)
                                : kind == TL_REQUIREMENT_LAYOUT   ? parse_layout(p)
                                                                  : pop_type(p);
    return with_number(with_variant(BUILD(p, TL_NODE_REQUIREMENT, unary ? 1 : 2, subject, constraint), (int)kind),
                       number);
}

const tl_node *tl_parse_generics(tl_parser *p, bool counted) {
    const size_t base = p->gathered.count;
    if (!counted && !gather(p, number_node(p, 1)))
        return NULL;
    while (counted && !take(p, 'l'))
        if (!gather(p, number_node(p, take(p, 'z') ? 0 : read_later_index(p))))
            return NULL;
    tl_parser_reverse(p, base);
    const tl_node *counts = tl_parser_collect(p, TL_NODE_LIST, base);
    while (top(p)->kind == TL_NODE_REQUIREMENT)
        gather(p, pop_any(p));
    return gather(p, counts) ? tl_parser_collect(p, TL_NODE_GENERICS, base) : NULL;
}
