// The names that Swift classes and protocols have in the Objective-C runtime, such as "_TtC4Shop4Till". They keep the
// prefix notation of Swift 3.
#include "mangle/parser.h"
#include "mangle/punycode.h"

static const tl_node *read_type(tl_parser *p, unsigned depth);
static const tl_node *read_context(tl_parser *p, unsigned depth);

static const tl_node *read_text(tl_parser *p, tl_node_kind kind) {
    const bool encoded = take(p, 'X');
    tl_slice name;
    if (!tl_parse_c_type(p, &name))
        return NULL;
    if (encoded)
        name.text = tl_punycode_decode(p->arena, name.text, &name.length);
    return name.text && name.length ? with_text(leaf(p, kind), name.text, name.length) : NULL;
}

static const tl_node *read_name(tl_parser *p) {
    if (take(p, 'L')) {
        const int index = read_index(p);
        return with_number(wrap(p, TL_NODE_LOCAL_NAME, read_text(p, TL_NODE_IDENTIFIER)), index);
    }
    if (!take(p, 'P'))
        return read_text(p, TL_NODE_IDENTIFIER);
    const tl_node *file = read_text(p, TL_NODE_IDENTIFIER);
    return file ? with_text(wrap(p, TL_NODE_PRIVATE_NAME, read_text(p, TL_NODE_IDENTIFIER)), file->text, file->length)
                : NULL;
}

/// What follows "S".
static const tl_node *read_substitution(tl_parser *p) {
    if (take(p, 'o'))
        return &tl_objc_module;
    if (take(p, 'C'))
        return &tl_importer_module;
    if (peek(p) && strchr("abdfiVvPpqRrSu", peek(p)))
        return tl_standard_type((unsigned char)next(p), false);
    const int index = read_index(p);
    return index >= 0 && (size_t)index < p->substitutions.count ? p->substitutions.items[index] : NULL;
}

static tl_node *declare(tl_parser *p, tl_node_kind kind, const tl_node *context, const tl_node *name, unsigned depth) {
    const tl_node *type = read_type(p, depth + 1);
    return type ? BUILD(p, kind, 1, context, name, NULL, type) : NULL;
}

/// The function that a local class is declared in. "F" has been read.
static tl_node *read_function(tl_parser *p, unsigned depth) {
    const tl_node *context = read_context(p, depth + 1);
    const int letter = peek(p);
    if (!context)
        return NULL;
    if (take(p, 'c') || take(p, 'C'))
        return with_flags(declare(p, TL_NODE_INITIALIZER, context, NULL, depth),
                          letter == 'C' ? TL_NODE_ALLOCATING : 0);
    if (take(p, 'U') || take(p, 'u')) {
        const int index = read_index(p);
        return with_flags(with_number(declare(p, TL_NODE_CLOSURE, context, NULL, depth), index),
                          letter == 'u' ? TL_NODE_IMPLICIT : 0);
    }
    const bool is_accessor = take(p, 'g') || take(p, 's');
    const tl_node *name = read_name(p);
    tl_node *declaration =
        name ? declare(p, is_accessor ? TL_NODE_VARIABLE : TL_NODE_FUNCTION, context, name, depth) : NULL;
    return is_accessor
               ? with_variant(wrap(p, TL_NODE_ACCESSOR, declaration), letter == 'g' ? TL_ACCESSOR_GET : TL_ACCESSOR_SET)
               : declaration;
}

static const tl_node *read_context(tl_parser *p, unsigned depth) {
    if (depth >= TL_NODE_MAX_DEPTH)
        return NULL;
    if (take(p, 'Z'))
        return take(p, 'F') ? with_flags(read_function(p, depth), TL_NODE_STATIC) : NULL;
    if (take(p, 'F'))
        return read_function(p, depth);
    if (take(p, 's'))
        return &tl_swift_module;
    if (take(p, 'S'))
        return read_substitution(p);
    if (is_digit(peek(p)) || peek(p) == 'X')
        return remember(p, read_text(p, TL_NODE_MODULE));
    if (take(p, 'E')) {
        const tl_node *module = read_context(p, depth + 1);
        return module && module->kind == TL_NODE_MODULE
                   ? BUILD(p, TL_NODE_EXTENSION, 1, read_context(p, depth + 1), module, NULL)
                   : NULL;
    }
    const tl_node *type = read_type(p, depth + 1);
    return type && tl_node_is_nominal(tl_node_unbound(type)) ? type : NULL;
}

static const tl_node *read_nominal(tl_parser *p, tl_node_kind kind, unsigned depth) {
    const tl_node *context = read_context(p, depth);
    if (context && context->kind == TL_NODE_PROTOCOL && kind == TL_NODE_PROTOCOL)
        return context;
    return context ? remember(p, BUILD(p, kind, 2, context, read_name(p))) : NULL;
}

static const tl_node *read_protocol(tl_parser *p, unsigned depth) {
    return read_nominal(p, TL_NODE_PROTOCOL, depth);
}

static const tl_node *read_element(tl_parser *p, unsigned depth) {
    const tl_node *label = is_digit(peek(p)) ? read_text(p, TL_NODE_IDENTIFIER) : NULL;
    tl_node *element = wrap(p, TL_NODE_ELEMENT, read_type(p, depth));
    return label ? with_text(element, label->text, label->length) : element;
}

/// Adds items up to "_" to those gathered since there were `base`.
static const tl_node *read_list(tl_parser *p, tl_node_kind kind, size_t base, unsigned depth,
                                const tl_node *(*read_item)(tl_parser *, unsigned)) {
    while (!take(p, '_'))
        if (!gather(p, read_item(p, depth + 1)))
            return NULL;
    tl_parser_reverse(p, base);
    return tl_parser_collect(p, kind, base);
}

/// Each enclosing type has a list of arguments, outermost first.
static const tl_node *read_arguments(tl_parser *p, const tl_node *type, unsigned depth) {
    if (!type || !tl_node_is_nominal(type))
        return NULL;
    if (tl_node_is_nominal(type->child[0]))
        type = tl_node_with_child(p->arena, type, 0, read_arguments(p, type->child[0], depth + 1));
    if (!type || take(p, '_'))
        return type;
    const size_t base = p->gathered.count;
    gather(p, type);
    return read_list(p, TL_NODE_BOUND, base, depth, read_type);
}

static const tl_node *read_function_type(tl_parser *p, unsigned depth) {
    const unsigned flags = take(p, 'z') ? TL_NODE_THROWS : 0;
    const tl_node *parameters = tl_as_parameters(p, read_type(p, depth + 1));
    return parameters
               ? with_flags(BUILD(p, TL_NODE_FUNCTION_TYPE, 2, parameters, read_type(p, depth + 1), NULL, NULL), flags)
               : NULL;
}

/// A substitution can be a module too.
static const tl_node *read_substituted_type(tl_parser *p) {
    const tl_node *node = read_substitution(p);
    return node && tl_node_is_type(node) ? node : NULL;
}

static const tl_node *read_type(tl_parser *p, unsigned depth) {
    const size_t base = p->gathered.count;
    switch (depth < TL_NODE_MAX_DEPTH ? next(p) : 0) {
    case 'F':
    case 'f': return read_function_type(p, depth);
    case 'R': return with_variant(wrap(p, TL_NODE_MODIFIED, read_type(p, depth + 1)), TL_MODIFIER_INOUT);
    case 'C': return read_nominal(p, TL_NODE_CLASS, depth);
    case 'V': return read_nominal(p, TL_NODE_STRUCT, depth);
    case 'O': return read_nominal(p, TL_NODE_ENUM, depth);
    case 'S': return read_substituted_type(p);
    case 'G': return read_arguments(p, read_type(p, depth + 1), depth);
    case 'M': return wrap(p, TL_NODE_METATYPE, read_type(p, depth + 1));
    case 'T': return read_list(p, TL_NODE_TUPLE, base, depth, read_element);
    case 'P': gather(p, NULL); return read_list(p, TL_NODE_EXISTENTIAL, base, depth, read_protocol);
    default: return NULL;
    }
}

const tl_node *tl_parse_objc_name(tl_parser *p) {
    const tl_node *type = read_type(p, 0);
    if (!type || p->failed)
        return NULL;
    return p->at == p->end ? type : with_text(wrap(p, TL_NODE_SUFFIXED, type), p->at, (size_t)(p->end - p->at));
}
