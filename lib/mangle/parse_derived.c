// Symbols derived from types, declarations and other symbols, as mangle/roles.h lists them.
#include "mangle/parser.h"

enum {
    MAX_OPERANDS = 6
};

#define LETTERED(name, a, b, c, operands, ...) [TL_ROLE_##name] = {operands},
#define OTHER(name, operands, ...) [TL_ROLE_##name] = {operands},
static const char role_operands[TL_ROLE_COUNT][MAX_OPERANDS + 1] = {TL_LETTERED_ROLES(LETTERED) TL_OTHER_ROLES(OTHER)};

#define CODE(a, b, c) ((a) << 16 | (b) << 8 | (c))
#define CASE(name, a, b, c, ...)                                                                                       \
    case CODE(a, b, c): return TL_ROLE_##name;

static tl_role role_of(int code) {
    switch (code) {
        TL_LETTERED_ROLES(CASE)
    default: return TL_ROLE_NONE;
    }
}

// Operands on the stack.

static const tl_node *pop_conformance(tl_parser *p) {
    const tl_node *generics = pop(p, TL_NODE_GENERICS);
    const tl_node *module = tl_pop_module(p);
    const tl_node *protocol = tl_pop_protocol(p);
    const tl_node *type = pop_type(p);
    return BUILD(p, TL_NODE_CONFORMANCE, 3, generics ? BUILD(p, TL_NODE_GENERIC, 2, generics, type) : type, protocol,
                 module);
}

static const tl_node *pop_conformance_path(tl_parser *p) {
    return pop_if(p, top(p)->kind == TL_NODE_DERIVED && top(p)->variant >= TL_ROLE_CONCRETE_CONFORMANCE &&
                         top(p)->variant <= TL_ROLE_OPAQUE_CONFORMANCE);
}

static const tl_node *parse_role(tl_parser *p, tl_role role);

static const tl_node *pop_conformance_reference(tl_parser *p) {
    const tl_node *reference = pop_variant(p, TL_NODE_DERIVED, TL_ROLE_TYPE_CONFORMANCE);
    if (!reference)
        reference = pop_variant(p, TL_NODE_DERIVED, TL_ROLE_PROTOCOL_CONFORMANCE);
    return reference ? reference : parse_role(p, TL_ROLE_RETROACTIVE_CONFORMANCE);
}

static tl_node *collect_joined(tl_parser *p, size_t base, const char *separator) {
    return with_text(tl_parser_collect(p, TL_NODE_LIST, base), separator, strlen(separator));
}

static const tl_node *pop_joined(tl_parser *p, const tl_node *(*pop_item)(tl_parser *), const char *separator) {
    const size_t base = p->gathered.count;
    return tl_gather_list(p, pop_item) ? collect_joined(p, base, separator) : NULL;
}

static const tl_node *pop_types(tl_parser *p, const char *separator) {
    const size_t base = p->gathered.count;
    while (tl_node_is_type(top(p)))
        gather(p, pop_type(p));
    return collect_joined(p, base, separator);
}

/// One name, or several as a tuple of them.
static const tl_node *pop_variable_names(tl_parser *p) {
    const size_t base = p->gathered.count;
    const tl_node *name = NULL;
    while (pop_mark(p, TL_MARK_FIRST)) {
        name = pop_name(p);
        if (!gather(p, wrap(p, TL_NODE_ELEMENT, name)))
            return NULL;
    }
    const tl_node *names = tl_parser_collect(p, TL_NODE_TUPLE, base);
    return names && names->count == 1 ? name : names;
}

static const tl_node *pop_operand(tl_parser *p, char operand) {
    // clang-format off
    switch (operand) {
    case 't': return pop_type(p);
    case 'n': return pop_if(p, tl_node_is_nominal(top(p)));
    case 'p': return tl_pop_protocol(p);
    case 'c': return pop_conformance(p);
    case 'm': return tl_pop_module(p);
    case 'x': return tl_pop_context(p);
    case 'e': return pop_if(p, top(p)->kind >= TL_NODE_MODULE && top(p)->kind <= TL_NODE_UNRESOLVED);
    case 'f': return tl_pop_everything(p);
    case 'g': return pop_any(p);
    case 'i': return pop_name(p);
    case 'v': return pop_variable_names(p);
    case 's': case 'S': return pop(p, TL_NODE_GENERICS);
    case 'T': return pop_types(p, "");
    case 'U': return pop_types(p, ", ");
    case 'a': return tl_pop_member_name(p);
    case 'L': return top(p)->kind == TL_NODE_PARAMETER ? pop_type(p) : pop_joined(p, tl_pop_member_name, ".");
    case 'l': return pop_joined(p, tl_pop_member_name, ".");
    case 'k': return pop_conformance_path(p);
    case 'K': return pop_joined(p, pop_conformance_path, ", ");
    default:  return pop_conformance_reference(p);
    }
    // clang-format on
}

// Operands in the text.

static const tl_node *parse_error_flag(tl_parser *p) {
    static const char *const flags[] = {"", " nonzero on error", " zero on error", " <invalid error flag>"};
    const int index = read_index(p);
    return index < 0 ? NULL : word_node(p, flags[index < 3 ? index : 3]);
}

static const tl_node *parse_bridging(tl_parser *p) {
    const char *start = p->at;
    if (!peek(p) || !strchr("pamo", next(p)))
        return NULL;
    while (take(p, 'n') || take(p, 'b') || take(p, 'g')) {
    }
    const size_t length = (size_t)(p->at - start);
    return take(p, '_') ? with_text(leaf(p, TL_NODE_WORD), start, length) : NULL;
}

static const tl_node *parse_value_witness(tl_parser *p) {
    static const char *const names[] = {"xxdestroy",
                                        "cpinitializeWithCopy",
                                        "caassignWithCopy",
                                        "tkinitializeWithTake",
                                        "taassignWithTake",
                                        "etgetEnumTagSinglePayload",
                                        "ststoreEnumTagSinglePayload",
                                        "CPinitializeBufferWithCopyOfBuffer",
                                        "uggetEnumTag",
                                        "updestructiveProjectEnumData",
                                        "uidestructiveInjectEnumTag",
                                        "alallocateBuffer",
                                        "dedeallocateBuffer",
                                        "XXdestroyBuffer",
                                        "XxdestroyArray",
                                        "CpinitializeBufferWithCopy",
                                        "TKinitializeBufferWithTakeOfBuffer",
                                        "TkinitializeBufferWithTake",
                                        "prprojectBuffer",
                                        "xsstoreExtraInhabitant",
                                        "xggetExtraInhabitantIndex",
                                        "CcinitializeArrayWithCopy",
                                        "TtinitializeArrayWithTakeFrontToBack",
                                        "tTinitializeArrayWithTakeBackToFront",
                                        NULL};
    const int first = next(p), second = next(p);
    for (const char *const *name = names; *name; name++)
        if ((*name)[0] == first && (*name)[1] == second)
            return word_node(p, *name + 2);
    return NULL;
}

/// Reads a run of S (set) and U (unset) and the letter that ends it; gives "{0, 2}".
static const tl_node *parse_index_set(tl_parser *p, char ending) {
    tl_text text = {0};
    const char *start = p->at;
    tl_text_put(&text, '{');
    while (take(p, 'S') || take(p, 'U'))
        if (p->at[-1] == 'S')
            tl_text_format(&text, "%s%td", text.length > 1 ? ", " : "", p->at - 1 - start);
    tl_text_put(&text, '}');
    const bool whole = p->at > start && take(p, ending) && !text.failed;
    const char *copy = whole ? tl_arena_copy(p->arena, text.bytes, text.length) : NULL;
    tl_text_free(&text);
    return word_node(p, copy);
}

/// Sets `*absent` for an optional operand that is not there.
static const tl_node *read_operand(tl_parser *p, char operand, bool *absent) {
    static const char *const derivatives[] = {"fforward-mode derivative", "rreverse-mode derivative", "ddifferential",
                                              "ppullback", NULL};
    static const char *const modes[] = {"fforward-mode", "rreverse-mode", "dnormal", "llinear", NULL};
    if (operand == 'D') {
        const int index = read_index(p);
        *absent = index == 1;
        return number_node(p, index - 2);
    }
    *absent = operand == 'q' && peek(p) != 'q';
    // clang-format off
    switch (operand) {
    case '#': return number_node(p, read_index(p));
    case 'q': return take(p, 'q') ? word_node(p, ", serialized") : NULL;
    case 'E': return parse_error_flag(p);
    case 'B': return parse_bridging(p);
    case 'W': return parse_value_witness(p);
    case 'A': return word_node(p, tl_parse_choice(p, derivatives));
    case 'F': return word_node(p, tl_parse_choice(p, modes));
    case 'P': return parse_index_set(p, 'p');
    case 'R': return parse_index_set(p, 'r');
    default:  return parse_index_set(p, 'P');
    }
    // clang-format on
}

static bool follows_letters(char operand) {
    return !is_lower(operand) ? !strchr("STULK", operand) : operand == 'q';
}

static const tl_node *parse_role(tl_parser *p, tl_role role) {
    const char *operands = role_operands[role];
    const tl_node *children[MAX_OPERANDS];
    size_t count = 0;
    while (operands[count] && !follows_letters(operands[count]))
        count++;
    for (size_t i = count; i-- > 0;) {
        children[i] = pop_operand(p, operands[i]);
        if (!children[i] && operands[i] != 's' && !(operands[i] == 'f' && p->stack.count == 1))
            return NULL;
        if (operands[i] == 'K' && !children[i]->count)
            children[i] = NULL;
    }
    for (; operands[count]; count++) {
        bool absent;
        children[count] = read_operand(p, operands[count], &absent);
        if (!children[count] && !absent)
            return NULL;
    }
    return with_variant(tl_node_make(p->arena, TL_NODE_DERIVED, count, children), (int)role);
}

static bool take_pair(tl_parser *p, const char *pair) {
    const bool found = p->end - p->at >= 2 && p->at[0] == pair[0] && p->at[1] == pair[1];
    p->at += found ? 2 : 0;
    return found;
}

static tl_role read_autodiff_role(tl_parser *p) {
    if (take(p, 'S'))
        return p->stack.count > 2 ? TL_ROLE_TYPED_SUBSET_THUNK : TL_ROLE_SUBSET_THUNK;
    return take(p, 'V')   ? TL_ROLE_DERIVATIVE_VTABLE_THUNK
           : take(p, 'O') ? TL_ROLE_REORDERING_THUNK
                          : TL_ROLE_DERIVATIVE;
}

static const tl_node *parse_outlined_variable(tl_parser *p) {
    tl_node *node = (tl_node *)parse_role(p, TL_ROLE_OUTLINED_VARIABLE);
    return take(p, 'r') ? with_variant(node, TL_ROLE_OUTLINED_OBJECT) : node;
}

const tl_node *tl_parse_derived(tl_parser *p, int letter) {
    if (letter == 'N' || letter == 'g')
        return parse_role(p, role_of(CODE(letter, 0, 0)));
    if (letter == 'w')
        return parse_role(p, TL_ROLE_VALUE_WITNESS);
    const int second = next(p);
    tl_role role = role_of(CODE(letter, second, 0));
    if (role)
        return parse_role(p, role);
    switch (CODE(letter, second, 0)) {
    case CODE('T', 'k', 0):
        return parse_role(p, take_pair(p, "mu")   ? TL_ROLE_KEY_PATH_METHOD
                             : take_pair(p, "MA") ? TL_ROLE_KEY_PATH_APPLIED_METHOD
                                                  : TL_ROLE_KEY_PATH_SETTER);
    case CODE('T', 'v', 0): return parse_outlined_variable(p);
    case CODE('T', 'J', 0): return parse_role(p, read_autodiff_role(p));
    case CODE('W', 'J', 0): return parse_role(p, TL_ROLE_DIFFERENTIABILITY);
    case CODE('M', 'd', 0):
    case CODE('M', 'R', 0):
        return p->as_toolchain ? NULL
                               : parse_role(p, second == 'd' ? TL_ROLE_MANGLED_NAME_CACHE : TL_ROLE_MANGLED_NAME);
    default:
        role = role_of(CODE(letter, second, peek(p)));
        if (role) {
            p->at++;
            return parse_role(p, role);
        }
        return letter == 'T' ? tl_parse_specialization(p, second) : NULL;
    }
}
