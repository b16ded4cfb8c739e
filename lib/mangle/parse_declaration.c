// Declarations and their contexts.
#include "mangle/parser.h"

const tl_node *tl_pop_module(tl_parser *p) {
    const tl_node *name = pop(p, TL_NODE_IDENTIFIER);
    return name ? with_text(leaf(p, TL_NODE_MODULE), name->text, name->length) : pop(p, TL_NODE_MODULE);
}

const tl_node *tl_pop_context(tl_parser *p) {
    const tl_node_kind kind = top(p)->kind;
    if (kind == TL_NODE_IDENTIFIER)
        return tl_pop_module(p);
    return pop_if(p, (kind >= TL_NODE_MODULE && kind <= TL_NODE_OTHER_NOMINAL) || kind == TL_NODE_UNRESOLVED ||
                         kind == TL_NODE_OPAQUE_DECLARATION);
}

static const tl_node *pop_nominal(tl_parser *p, tl_node_kind kind) {
    const tl_node *name = pop_name(p);
    return BUILD(p, kind, 2, tl_pop_context(p), name);
}

const tl_node *tl_pop_protocol(tl_parser *p) {
    const tl_node *type = pop_type(p);
    if (type)
        return type->kind == TL_NODE_PROTOCOL || type->kind == TL_NODE_UNRESOLVED ? type : NULL;
    return pop_nominal(p, TL_NODE_PROTOCOL);
}

const tl_node *tl_parse_nominal(tl_parser *p, tl_node_kind kind) {
    return remember(p, pop_nominal(p, kind));
}

const tl_node *tl_parse_extension(tl_parser *p) {
    const tl_node *generics = pop(p, TL_NODE_GENERICS);
    const tl_node *module = tl_pop_module(p);
    const tl_node *type = pop_if(p, tl_node_is_nominal(top(p)) || top(p)->kind == TL_NODE_UNRESOLVED);
    return BUILD(p, TL_NODE_EXTENSION, 2, type, module, generics);
}

/// The labels that precede `type`, if it is that of a function and has any.
static const tl_node *pop_labels(tl_parser *p, const tl_node *type) {
    if (pop_mark(p, TL_MARK_EMPTY))
        return NULL;
    type = tl_node_ungeneric(type);
    if (type->kind != TL_NODE_FUNCTION_TYPE || type->variant > TL_CONVENTION_NOESCAPE)
        return NULL;
    const size_t base = p->gathered.count;
    bool labelled = false;
    for (size_t left = type->child[TL_FUNCTION_PARAMETERS]->count; left > 0; left--) {
        const tl_node *label = pop(p, TL_NODE_IDENTIFIER);
        p->failed |= !label && !pop_mark(p, TL_MARK_FIRST);
        labelled |= gather(p, label);
    }
    const tl_node *labels = tl_parser_collect(p, TL_NODE_LIST, base);
    p->failed |= !labels;
    return labelled ? labels : NULL;
}

static tl_node *pop_named(tl_parser *p, tl_node_kind kind, const tl_node *type) {
    if (!type)
        return NULL;
    const tl_node *labels = pop_labels(p, type);
    const tl_node *name = pop_name(p);
    return BUILD(p, kind, 2, tl_pop_context(p), name, labels, type);
}

static tl_node *pop_unnamed(tl_parser *p, tl_node_kind kind) {
    const tl_node *file = pop(p, TL_NODE_PRIVATE_NAME);
    const tl_node *type = pop_type(p);
    if (!type)
        return NULL;
    const tl_node *labels = pop_labels(p, type);
    return BUILD(p, kind, 1, tl_pop_context(p), file, labels, type);
}

const tl_node *tl_parse_function(tl_parser *p) {
    const tl_node *generics = pop(p, TL_NODE_GENERICS);
    const tl_node *type = tl_parse_function_type(p, TL_CONVENTION_ESCAPING);
    return pop_named(p, TL_NODE_FUNCTION, generics ? BUILD(p, TL_NODE_GENERIC, 2, generics, type) : type);
}

/// The place of the next letter in `letters`, or -1.
static int read_letter(tl_parser *p, const char *letters) {
    const int letter = next(p);
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? (int)(found - letters) : -1;
}

static const tl_node *parse_accessor(tl_parser *p, const tl_node *storage) {
    if (take(p, 'p'))
        return storage;
    // Both strings of letters are in the order of tl_accessor.
    int accessor;
    const bool is_mutable = take(p, 'a');
    if (is_mutable || take(p, 'l')) {
        const int owner = read_letter(p, "uOoP");
        accessor = owner < 0 ? -1 : TL_ACCESSOR_ADDRESS + 2 * owner + is_mutable;
    } else {
        accessor = read_letter(p, "gsMrxywWibzGm");
    }
    return accessor < 0 ? NULL : with_variant(wrap(p, TL_NODE_ACCESSOR, storage), accessor);
}

const tl_node *tl_parse_variable(tl_parser *p) {
    return parse_accessor(p, pop_named(p, TL_NODE_VARIABLE, pop_type(p)));
}

const tl_node *tl_parse_subscript(tl_parser *p) {
    return parse_accessor(p, pop_unnamed(p, TL_NODE_SUBSCRIPT));
}

static const tl_node *parse_closure(tl_parser *p, unsigned flags) {
    const tl_node *type = pop_type(p);
    tl_node *closure = BUILD(p, TL_NODE_CLOSURE, 1, tl_pop_context(p), NULL, NULL, type);
    return with_flags(with_number(closure, read_index(p)), flags);
}

static const tl_node *parse_expansion_site(tl_parser *p) {
    const tl_node *line = number_node(p, read_index(p));
    const tl_node *column = number_node(p, read_index(p));
    const tl_node *file = pop(p, TL_NODE_IDENTIFIER);
    return BUILD(p, TL_NODE_EXPANSION_SITE, 4, pop(p, TL_NODE_IDENTIFIER), file, line, column);
}

static const tl_node *parse_expansion(tl_parser *p) {
    if (take(p, 'X'))
        return parse_expansion_site(p);
    const int letter = peek(p);
    if (read_letter(p, "fuarmpceqb") < 0)
        return NULL;
    const bool attached = letter != 'f' && letter != 'u';
    const tl_node *macro = pop(p, TL_NODE_IDENTIFIER);
    const tl_node *file = letter == 'f' ? pop(p, TL_NODE_PRIVATE_NAME) : NULL;
    const tl_node *subject = attached ? pop_name(p) : NULL;
    tl_node *expansion = BUILD(p, TL_NODE_EXPANSION, attached ? 3 : 2, tl_pop_context(p), macro, subject, file);
    return with_variant(with_number(expansion, read_index(p)), letter);
}

static const tl_node *parse_implied(tl_parser *p) {
    const int implied = read_letter(p, "dDZeEAiPFW"); // in the order of tl_implied
    if (implied < 0)
        return NULL;
    tl_node *node = with_variant(wrap(p, TL_NODE_IMPLIED, tl_pop_context(p)), implied);
    return implied == TL_IMPLIED_DEFAULT_ARGUMENT ? with_number(node, read_index(p)) : node;
}

const tl_node *tl_parse_special_function(tl_parser *p) {
    if (take(p, 'C'))
        return with_flags(pop_unnamed(p, TL_NODE_INITIALIZER), TL_NODE_ALLOCATING);
    if (take(p, 'c'))
        return pop_unnamed(p, TL_NODE_INITIALIZER);
    if (take(p, 'U'))
        return parse_closure(p, 0);
    if (take(p, 'u'))
        return parse_closure(p, TL_NODE_IMPLICIT);
    if (take(p, 'm'))
        return pop_named(p, TL_NODE_MACRO, pop_type(p));
    if (take(p, 'p'))
        return pop_named(p, TL_NODE_PARAMETER_DECLARATION, pop_type(p));
    return take(p, 'M') ? parse_expansion(p) : parse_implied(p);
}

const tl_node *tl_parse_static(tl_parser *p) {
    // A declaration is never a substitution, so nothing else refers to this node yet.
    const tl_node *declaration = pop_if(p, tl_node_is_declaration(top(p)) && !(top(p)->flags & TL_NODE_STATIC));
    return with_flags((tl_node *)declaration, TL_NODE_STATIC);
}
