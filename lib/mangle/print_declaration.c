// Declarations and named types, with their contexts.
//
// A context that is a plain path goes in front, with dots: "Shop.Till.price". One that has a type or a name of several
// words goes behind: "Item #1 in Shop.make() -> ()".
#include "mangle/printer.h"

void tl_print_name(const tl_printer *p, const tl_node *name) {
    static const char *const fixities[] = {" infix", " prefix", " postfix"};
    switch (name->kind) {
    case TL_NODE_PRIVATE_NAME:
        if (p->source) {
            tl_print(p, name->child[0]);
            break;
        }
        put(p, "(");
        tl_print(p, name->child[0]);
        put(p, name->child[0] ? " in " : "in ");
        put_text(p, name);
        put(p, ")");
        break;
    case TL_NODE_LOCAL_NAME:
        tl_print(p, name->child[0]);
        put(p, " #");
        tl_print_number(p, name->number + 1);
        break;
    case TL_NODE_RELATED_NAME:
        tl_text_format(p->out, "related decl '%c' for ", name->variant);
        tl_print(p, name->child[0]);
        break;
    default:
        put_text(p, name);
        if (name->kind == TL_NODE_OPERATOR)
            put(p, fixities[name->variant]);
    }
}

static const char *accessor_word(tl_accessor accessor) {
    static const char *const words[] = {"getter",
                                        "setter",
                                        "modify",
                                        "read",
                                        "modify2",
                                        "read2",
                                        "willset",
                                        "didset",
                                        "init",
                                        "borrow",
                                        "mutate",
                                        "getter",
                                        "materializeForSet",
                                        "unsafeAddressor",
                                        "unsafeMutableAddressor",
                                        "owningAddressor",
                                        "owningMutableAddressor",
                                        "nativeOwningAddressor",
                                        "nativeOwningMutableAddressor",
                                        "nativePinningAddressor",
                                        "nativePinningMutableAddressor"};
    return words[accessor];
}

static const char *implied_words(const tl_node *node) {
    static const char *const words[] = {"deinit",
                                        "__deallocating_deinit",
                                        "__isolated_deallocating_deinit",
                                        "__ivar_initializer",
                                        "__ivar_destroyer",
                                        "default argument ",
                                        "variable initialization expression",
                                        "property wrapper backing initializer",
                                        "property wrapped field init accessor",
                                        "property wrapper init from projected value"};
    const bool frees = node->variant == TL_IMPLIED_DEALLOCATING_DEINIT || node->variant == TL_IMPLIED_ISOLATED_DEINIT;
    return frees && node->child[0]->kind != TL_NODE_CLASS ? "deinit" : words[node->variant];
}

static bool has_long_name(const tl_node *node) {
    node = tl_node_storage(node);
    if (node->kind == TL_NODE_IMPLIED)
        return tl_node_is_helper(node);
    const tl_node *name = node->child[TL_DECLARED_NAME];
    return node->kind == TL_NODE_CLOSURE || node->kind == TL_NODE_EXPANSION ||
           (name && name->kind == TL_NODE_LOCAL_NAME);
}

static void print_expansion_name(const tl_printer *p, const tl_node *node) {
    static const char *const roles[] = {"aaccessor",  "rmemberAttribute", "mmember", "ppeer", "cconformance",
                                        "eextension", "qpreamble",        "bbody",   NULL};
    const tl_node *macro = node->child[1], *subject = node->child[2];
    for (const char *const *role = roles; *role; role++)
        if (**role == (char)node->variant)
            put(p, *role + 1);
    if (subject) {
        put(p, " macro @");
        tl_print(p, macro);
    }
    put(p, subject ? " expansion #" : node->variant == 'f' ? "freestanding macro expansion #" : "unique name #");
    tl_print_number(p, node->number + 1);
    put(p, " of ");
    tl_print(p, subject ? subject : macro);
    tl_print(p, node->child[3]);
}

/// Prints what the declaration itself is called.
static void print_own_name(const tl_printer *p, const tl_node *node) {
    const bool allocates = node->flags & TL_NODE_ALLOCATING;
    switch (node->kind) {
    case TL_NODE_ACCESSOR:
        if (has_long_name(node)) {
            put(p, accessor_word(node->variant));
            put(p, " of ");
            print_own_name(p, node->child[0]);
        } else {
            print_own_name(p, node->child[0]);
            put(p, ".");
            put(p, accessor_word(node->variant));
        }
        break;
    case TL_NODE_SUBSCRIPT: put(p, "subscript"); break;
    case TL_NODE_INITIALIZER:
        if (!allocates && !p->source && node->child[TL_DECLARED_NAME]) {
            // The toolchain takes the type for a name when there is no list of labels.
            const tl_node *type = tl_node_ungeneric(node->child[TL_DECLARED_TYPE]);
            if (type->kind == TL_NODE_FUNCTION_TYPE && !type->child[TL_FUNCTION_PARAMETERS]->count)
                tl_print(p, node->child[TL_DECLARED_TYPE]);
            tl_print_name(p, node->child[TL_DECLARED_NAME]);
            put(p, ".");
        }
        put(p, allocates && node->child[TL_DECLARED_IN]->kind == TL_NODE_CLASS ? "__allocating_init" : "init");
        break;
    case TL_NODE_CLOSURE:
        put(p, node->flags & TL_NODE_IMPLICIT ? "implicit closure #" : "closure #");
        tl_print_number(p, node->number + 1);
        break;
    case TL_NODE_IMPLIED:
        put(p, implied_words(node));
        if (node->variant == TL_IMPLIED_DEFAULT_ARGUMENT)
            tl_print_number(p, node->number);
        break;
    case TL_NODE_EXPANSION: print_expansion_name(p, node); break;
    default: tl_print_name(p, node->child[TL_DECLARED_NAME]);
    }
}

static bool is_called_like_a_function(const tl_node *type) {
    type = tl_node_ungeneric(type);
    return type->kind == TL_NODE_FUNCTION_TYPE &&
           (type->variant <= TL_CONVENTION_NOESCAPE || type->variant == TL_CONVENTION_THIN ||
            type->variant == TL_CONVENTION_UNCURRIED || type->variant == TL_CONVENTION_C);
}

/// `bound` holds the generic arguments of a function that is the context of a bound type.
static void print_declared_type(const tl_printer *p, const tl_node *node, const tl_node *bound) {
    const bool is_storage = node->kind == TL_NODE_ACCESSOR || node->kind == TL_NODE_VARIABLE;
    const bool long_name = has_long_name(node);
    node = tl_node_storage(node);
    const tl_node *type = node->child[TL_DECLARED_TYPE], *labels = node->child[TL_DECLARED_LABELS];
    if (!type)
        return;
    if (is_storage || !is_called_like_a_function(type))
        put(p, " : ");
    else if (long_name || tl_type_needs_space(type))
        put(p, " ");
    if (bound) {
        put(p, "<");
        tl_print_joined(p, bound, 1, ", ");
        put(p, ">");
    }
    if (!(labels || bound) || tl_node_ungeneric(type)->kind != TL_NODE_FUNCTION_TYPE) {
        tl_print(p, type);
        return;
    }
    if (type->kind == TL_NODE_GENERIC && !bound)
        tl_print(p, type->child[0]);
    tl_print_function_type(p, tl_node_ungeneric(type), labels);
}

static const tl_node *print_path(const tl_printer *p, const tl_node *node);

/// Prints as much of a context as goes in front, and returns the rest.
static const tl_node *print_prefix(const tl_printer *p, const tl_node *context) {
    const tl_node *declared = context->kind == TL_NODE_BOUND ? context->child[0] : context;
    const bool is_static = declared->flags & TL_NODE_STATIC;
    const bool is_path = tl_node_is_nominal(context) || context->kind == TL_NODE_IMPLIED;
    if (is_path ? !(p->source && tl_node_is_nominal(context)) && has_long_name(context)
                : declared->kind >= TL_NODE_FUNCTION && declared->kind <= TL_NODE_EXPANSION && !is_static)
        return context;
    const tl_node *rest = NULL;
    if (is_path)
        rest = print_path(p, context);
    else
        tl_print(p, context);
    put(p, ".");
    return rest;
}

/// Prints the name and the contexts that go in front of it, and returns the rest.
static const tl_node *print_path(const tl_printer *p, const tl_node *node) {
    // Nearly every type is a plain name in a module.
    if (tl_node_is_nominal(node) && node->child[0]->kind == TL_NODE_MODULE && !has_long_name(node)) {
        if (p->marked)
            put(p, TL_MAY_OMIT);
        put_text(p, node->child[0]);
        put(p, ".");
        if (p->marked)
            put(p, TL_END_OMIT);
        if (node->child[1]->kind == TL_NODE_IDENTIFIER)
            put_text(p, node->child[1]);
        else
            tl_print_name(p, node->child[1]);
        return NULL;
    }
    if (p->source && tl_node_is_nominal(node) && (has_long_name(node) || tl_node_is_declaration(node->child[0]))) {
        tl_context_name(p->out, node);
        return NULL;
    }
    const tl_node *rest = has_long_name(node) ? tl_node_context(node) : print_prefix(p, tl_node_context(node));
    print_own_name(p, node);
    return rest;
}

void tl_print_declaration(const tl_printer *p, const tl_node *node) {
    const tl_node *bound = node->kind == TL_NODE_BOUND ? node : NULL;
    if (bound)
        node = node->child[0];
    if (node->flags & TL_NODE_STATIC)
        put(p, "static ");
    const tl_node *rest = print_path(p, node);
    if (node->kind <= TL_NODE_ACCESSOR && node->kind != TL_NODE_PARAMETER_DECLARATION)
        print_declared_type(p, node, bound);
    if (rest) {
        put(p, tl_node_is_helper(node) ? " of " : " in ");
        tl_print(p, rest);
    }
}
