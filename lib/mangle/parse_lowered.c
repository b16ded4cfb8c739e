// Function types as the compiler lowers them, which thunks and boxes are named after.
#include "mangle/parser.h"

static const char *const parameter_conventions[] = {
    "g@guaranteed", "n@in_guaranteed",   "x@owned",       "y@unowned", "i@in",
    "l@inout",      "b@inout_aliasable", "c@in_constant", "X@in_cxx",  "e@deallocating",
    "v@pack_owned", "p@pack_guaranteed", "m@pack_inout",  NULL};
static const char *const result_conventions[] = {"r@out",
                                                 "o@owned",
                                                 "d@unowned",
                                                 "u@unowned_inner_pointer",
                                                 "a@autoreleased",
                                                 "k@pack_out",
                                                 "l@guaranteed_address",
                                                 "g@guaranteed",
                                                 "m@inout",
                                                 NULL};

static bool gather_choice(tl_parser *p, const char *const *table) {
    const char *text = tl_parse_choice(p, table);
    if (text)
        p->failed |= !gather(p, word_node(p, text));
    return text != NULL;
}

#define GATHER_CHOICE(p, ...) gather_choice(p, (const char *const[]){__VA_ARGS__, NULL})

static bool gather_c_convention(tl_parser *p) {
    if (p->end - p->at < 2 || p->at[0] != 'z' || (p->at[1] != 'B' && p->at[1] != 'C'))
        return false;
    const char *name = p->at[1] == 'B' ? "block" : "c";
    p->at += 2;
    tl_slice type;
    p->failed |= !tl_parse_c_type(p, &type) ||
                 !gather(p, word_node(p, tl_arena_format(p->arena, "@convention(%s, mangledCType: \"%.*s\")", name,
                                                         (int)type.length, type.text)));
    return true;
}

static const tl_node *parse_attributes(tl_parser *p) {
    const size_t base = p->gathered.count;
    GATHER_CHOICE(p, "e@escaping");
    GATHER_CHOICE(p, "A@isolated(any)");
    GATHER_CHOICE(p, "d@differentiable", "l@differentiable(_linear)", "f@differentiable(_forward)",
                  "r@differentiable(reverse)");
    if (!GATHER_CHOICE(p, "g@callee_guaranteed", "y@callee_unowned", "x@callee_owned", "t@convention(thin)"))
        return NULL;
    if (!gather_c_convention(p))
        GATHER_CHOICE(p, "B@convention(block)", "C@convention(c)", "M@convention(method)", "O@convention(objc_method)",
                      "K@convention(closure)", "W@convention(witness_method)");
    GATHER_CHOICE(p, "A@yield_once", "I@yield_once_2", "G@yield_many");
    GATHER_CHOICE(p, "h@Sendable");
    GATHER_CHOICE(p, "H@async");
    tl_parser_reverse(p, base);
    return tl_parser_collect(p, TL_NODE_LIST, base);
}

/// Gathers a value that has no type yet, if the next letter is a convention.
static bool gather_value(tl_parser *p, int role) {
    const bool as_parameter = role == TL_LOWERED_PARAMETER || role == TL_LOWERED_YIELD;
    const char *convention = tl_parse_choice(p, as_parameter ? parameter_conventions : result_conventions);
    if (!convention)
        return false;
    unsigned flags = role <= TL_LOWERED_RESULT && take(p, 'w') ? TL_LOWERED_NO_DERIVATIVE : 0;
    if (role == TL_LOWERED_PARAMETER) {
        flags |= take(p, 'T') ? TL_LOWERED_SENDING : 0;
        flags |= take(p, 'I') ? TL_LOWERED_ISOLATED : 0;
        flags |= take(p, 'L') ? TL_LOWERED_LEADING : 0;
    }
    tl_node *value = with_text(BUILD(p, TL_NODE_LOWERED_VALUE, 0, NULL), convention, strlen(convention));
    p->failed |= !gather(p, with_flags(with_variant(value, role), flags));
    return !p->failed;
}

/// Gathers parameters, results, yields and the error, last first, with their types.
static bool gather_values(tl_parser *p) {
    const size_t base = p->gathered.count;
    while (gather_value(p, TL_LOWERED_PARAMETER)) {
    }
    while (gather_value(p, TL_LOWERED_RESULT)) {
    }
    while (take(p, 'Y'))
        if (!gather_value(p, TL_LOWERED_YIELD))
            return false;
    if ((take(p, 'z') && !gather_value(p, TL_LOWERED_ERROR)) || !take(p, '_') || p->failed)
        return false;
    tl_parser_reverse(p, base);
    for (size_t i = base; i < p->gathered.count; i++) {
        p->gathered.items[i] = tl_node_with_child(p->arena, p->gathered.items[i], 0, pop_type(p));
        if (!p->gathered.items[i])
            return false;
    }
    return true;
}

static const tl_node *pop_substitutions(tl_parser *p) {
    const tl_node *levels = tl_pop_argument_levels(p);
    return levels && levels->count == 1 ? levels->child[0] : NULL;
}

const tl_node *tl_parse_lowered_function(tl_parser *p) {
    const tl_node *pattern = NULL, *invocation = NULL;
    if (take(p, 's')) {
        const tl_node *types = pop_substitutions(p);
        pattern = BUILD(p, TL_NODE_LIST, 2, pop(p, TL_NODE_GENERICS), types);
        p->failed |= !pattern;
    }
    if (take(p, 'I')) {
        invocation = pop_substitutions(p);
        p->failed |= !invocation;
    }
    const tl_node *generics = pop(p, TL_NODE_GENERICS);
    if (generics)
        take(p, 'P');
    const tl_node *attributes = parse_attributes(p);
    const unsigned flags = take(p, 'T') ? TL_NODE_SENDING_RESULT : 0;
    const size_t base = p->gathered.count;
    if (!attributes || !gather_values(p))
        return NULL;
    gather(p, invocation);
    gather(p, pattern);
    gather(p, generics);
    gather(p, attributes);
    return with_flags(tl_parser_collect(p, TL_NODE_LOWERED_FUNCTION, base), flags);
}
