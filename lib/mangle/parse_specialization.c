// Clones that the optimiser makes: for concrete types, and with changed parameters.
#include "mangle/parser.h"

/// Reads what all specialisations say about themselves, up to the digit of the pass that made them.
static bool read_attributes(tl_parser *p, unsigned *flags) {
    // Swift 5.8 to 6.0 marked dropped metatypes so.
    *flags |= !p->as_toolchain && take(p, 'm') ? TL_NODE_DROPS_ARGUMENTS : 0;
    *flags |= take(p, 'q') ? TL_NODE_SERIALIZED : 0;
    *flags |= take(p, 'a') ? TL_NODE_ASYNC_REMOVED : 0;
    *flags |= take(p, 'r') ? TL_NODE_REPRESENTED : 0;
    return is_digit(next(p));
}

/// What was gathered are the arguments; the original is all that remains on the stack.
static const tl_node *finish(tl_parser *p, size_t base, tl_specialization kind, unsigned flags) {
    if (!gather(p, tl_pop_everything(p)) && p->stack.count > 1)
        return NULL;
    return with_flags(with_variant(tl_parser_collect(p, TL_NODE_SPECIALIZATION, base), (int)kind), flags);
}

static const tl_node *parse_generic(tl_parser *p, tl_specialization kind, unsigned flags) {
    const size_t base = p->gathered.count;
    const bool partial = kind >= TL_SPECIALIZATION_PARTIAL;
    if (!read_attributes(p, &flags) || !(partial ? gather(p, pop_type(p)) : tl_gather_list(p, tl_pop_type)))
        return NULL;
    return finish(p, base, kind, flags);
}

static const tl_node *parse_digits(tl_parser *p) {
    const char *start = p->at;
    take(p, '-');
    while (is_digit(peek(p)))
        p->at++;
    return p->at > start ? with_text(leaf(p, TL_NODE_WORD), start, (size_t)(p->at - start)) : NULL;
}

/// A constant with what the text says of it. What the stack holds for it is added later.
static const tl_node *read_constant(tl_parser *p) {
    static const char *const encodings[] = {"bu8", "wu16", "cobjc", NULL};
    const int letter = next(p);
    if (letter == 'i' || letter == 'd')
        return with_variant(wrap(p, TL_NODE_CONSTANT, parse_digits(p)), letter);
    if (letter == 's')
        return with_variant(wrap(p, TL_NODE_CONSTANT, word_node(p, tl_parse_choice(p, encodings))), letter);
    return with_variant(leaf(p, TL_NODE_CONSTANT), letter);
}

/// Whether a further constant follows. "i", "d" and "s" are also changes of their own, but then nothing qualifies them.
static bool constant_follows(const tl_parser *p) {
    const int letter = peek(p), after = p->end - p->at >= 2 ? p->at[1] : 0;
    if (letter == 'i' || letter == 'd')
        return is_digit(after) || after == '-';
    if (letter == 's')
        return after == 'b' || after == 'w' || after == 'c';
    return letter == 'S' || letter == 'f' || letter == 'g' || letter == 'k';
}

static const tl_node *read_constants(tl_parser *p) {
    const size_t base = p->gathered.count;
    while (constant_follows(p))
        if (!gather(p, read_constant(p)))
            return NULL;
    tl_parser_reverse(p, base);
    return p->gathered.count > base ? with_flags(tl_parser_collect(p, TL_NODE_CHANGE, base), TL_CHANGE_CONSTANT) : NULL;
}

static const tl_node *read_change(tl_parser *p) {
    const int letter = next(p);
    unsigned change;
    // clang-format off
    switch (letter) {
    case 'p': return read_constants(p);
    case 'C': return with_flags(wrap(p, TL_NODE_CHANGE, parse_digits(p)), TL_CHANGE_SAME_CLOSURE);
    case 'n': change = 0; break;
    case 'c': change = TL_CHANGE_CLOSURE; break;
    case 'e': change = TL_CHANGE_EXISTENTIAL_TO_GENERIC; break;
    case 'd': change = TL_CHANGE_DEAD; break;
    case 'g': change = TL_CHANGE_OWNED_TO_GUARANTEED; break;
    case 'o': change = TL_CHANGE_GUARANTEED_TO_OWNED; break;
    case 'x': change = TL_CHANGE_EXPLODED; break;
    case 'i': change = TL_CHANGE_BOX_TO_VALUE; break;
    case 's': change = TL_CHANGE_BOX_TO_STACK; break;
    case 'r': change = TL_CHANGE_INOUT_TO_OUT; break;
    default:  return NULL;
    }
    // clang-format on
    if (strchr("edgo", letter)) {
        change |= take(p, 'D') ? TL_CHANGE_DEAD : 0;
        change |= take(p, 'G') ? TL_CHANGE_OWNED_TO_GUARANTEED : 0;
        change |= take(p, 'O') ? TL_CHANGE_GUARANTEED_TO_OWNED : 0;
        change |= take(p, 'X') ? TL_CHANGE_EXPLODED : 0;
    }
    return with_flags(leaf(p, TL_NODE_CHANGE), change);
}

/// The symbol that an identifier spells, or the identifier if it is none.
static const tl_node *pop_symbol_name(tl_parser *p) {
    const tl_node *name = pop(p, TL_NODE_IDENTIFIER);
    const tl_node *symbol = name ? tl_parse_nested_symbol(p, name) : NULL;
    return symbol ? symbol : name;
}

static const tl_node *complete_constant(tl_parser *p, const tl_node *constant) {
    tl_node *whole;
    if (constant->variant == 'i' || constant->variant == 'd')
        return constant;
    if (constant->variant == 's') {
        whole = BUILD(p, TL_NODE_CONSTANT, 2, constant->child[0], pop(p, TL_NODE_IDENTIFIER));
    } else if (constant->variant == 'k') {
        const tl_node *value = pop_type(p);
        const tl_node *root = pop_type(p);
        whole = BUILD(p, TL_NODE_CONSTANT, 3, pop(p, TL_NODE_IDENTIFIER), root, value);
    } else {
        whole = wrap(p, TL_NODE_CONSTANT, constant->variant == 'S' ? pop_type(p) : pop_symbol_name(p));
    }
    return with_variant(whole, constant->variant);
}

/// Adds what the stack holds for a change: a closure's name and captures, or the payloads of constants.
static const tl_node *complete_change(tl_parser *p, const tl_node *change) {
    const size_t base = p->gathered.count;
    if (change->flags == TL_CHANGE_CLOSURE) {
        while (tl_node_is_type(top(p)))
            gather(p, pop_type(p));
        if (!gather(p, pop(p, TL_NODE_IDENTIFIER)))
            return NULL;
    } else if (change->flags == TL_CHANGE_CONSTANT) {
        for (size_t i = change->count; i-- > 0;)
            if (!gather(p, complete_constant(p, change->child[i])))
                return NULL;
    } else {
        return change;
    }
    return with_flags(tl_parser_collect(p, TL_NODE_CHANGE, base), change->flags);
}

static const tl_node *parse_signature(tl_parser *p) {
    const size_t base = p->gathered.count;
    unsigned flags = 0;
    if (!read_attributes(p, &flags))
        return NULL;
    if (flags & TL_NODE_REPRESENTED)
        return finish(p, base, TL_SPECIALIZATION_SIGNATURE, flags);
    for (bool result = false; !result;) {
        result = take(p, '_');
        if (!gather(p, read_change(p)))
            return NULL;
    }
    tl_parser_reverse(p, base);
    for (size_t i = base; i < p->gathered.count; i++) {
        const tl_node *change = complete_change(p, p->gathered.items[i]);
        if (!change)
            return NULL;
        p->gathered.items[i] = change;
    }
    return finish(p, base, TL_SPECIALIZATION_SIGNATURE, flags);
}

const tl_node *tl_parse_specialization(tl_parser *p, int letter) {
    static const char letters[] = "gBGsipP"; // in the order of tl_specialization
    if (letter == 'f')
        return parse_signature(p);
    unsigned flags = 0;
    for (; letter == 't'; letter = next(p)) {
        flags = TL_NODE_DROPS_ARGUMENTS;
        read_natural(p);
    }
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? parse_generic(p, (tl_specialization)(found - letters), flags) : NULL;
}
