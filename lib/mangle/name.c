// Names as a Swift programmer writes them.
#include "base/array.h"
#include "mangle/printer.h"

const char *tl_accessor_name(tl_accessor accessor) {
    static const char *const names[] = {"getter",
                                        "setter",
                                        "modify",
                                        "read",
                                        "yieldingMutate",
                                        "yieldingBorrow",
                                        "willSet",
                                        "didSet",
                                        "init",
                                        "borrow",
                                        "mutate",
                                        "globalGetter",
                                        "materializeForSet",
                                        "unsafeAddress",
                                        "unsafeMutableAddress",
                                        "owningAddress",
                                        "owningMutableAddress",
                                        "nativeAddress",
                                        "nativeMutableAddress",
                                        "pinningAddress",
                                        "pinningMutableAddress"};
    return names[accessor];
}

static void open_detail(const tl_printer *p) {
    if (p->marked)
        put(p, TL_MAY_BLUR);
}

static void close_detail(const tl_printer *p) {
    if (p->marked)
        put(p, TL_END_OMIT);
}

static void print_base_name(const tl_printer *p, const tl_node *declaration) {
    static const char *const implied[] = {"deinit", "deinit", "deinit", "__ivar_initializer", "__ivar_destroyer"};
    switch (declaration->kind) {
    case TL_NODE_INITIALIZER: put(p, "init"); break;
    case TL_NODE_SUBSCRIPT: put(p, "subscript"); break;
    case TL_NODE_CLOSURE:
        put(p, declaration->flags & TL_NODE_IMPLICIT ? "implicitClosure#" : "closure#");
        tl_print_number(p, declaration->number + 1);
        break;
    case TL_NODE_IMPLIED:
        put(p, declaration->variant < TL_COUNT(implied) ? implied[declaration->variant] : "__initializer");
        break;
    default: {
        const tl_node *name = tl_node_base_name(declaration->child[TL_DECLARED_NAME]);
        if (name)
            put_text(p, name);
    }
    }
}

/// The function type of a declaration whose name has labels, or NULL.
static const tl_node *called_type(const tl_node *declaration) {
    const bool labelled = declaration->kind == TL_NODE_FUNCTION || declaration->kind == TL_NODE_INITIALIZER ||
                          declaration->kind == TL_NODE_SUBSCRIPT || declaration->kind == TL_NODE_MACRO;
    const tl_node *type = labelled ? tl_node_ungeneric(declaration->child[TL_DECLARED_TYPE]) : NULL;
    return type && type->kind == TL_NODE_FUNCTION_TYPE ? type : NULL;
}

static void print_labels(const tl_printer *p, const tl_node *declaration, const tl_node *type, bool typed) {
    const tl_node *labels = declaration->child[TL_DECLARED_LABELS], *parameters = type->child[TL_FUNCTION_PARAMETERS];
    if (typed && declaration->child[TL_DECLARED_TYPE]->kind == TL_NODE_GENERIC) {
        open_detail(p);
        tl_print_generics(p, declaration->child[TL_DECLARED_TYPE]->child[0], tl_count_depths(type));
        close_detail(p);
    }
    put(p, "(");
    for (size_t i = 0; i < parameters->count; i++) {
        if (labels && labels->child[i])
            put_text(p, labels->child[i]);
        else
            put(p, "_");
        put(p, ":");
        if (!typed)
            continue;
        open_detail(p);
        put(p, " ");
        tl_print(p, parameters->child[i]);
        put(p, i + 1 < parameters->count ? ", " : "");
        close_detail(p);
    }
    put(p, ")");
}

/// What follows the name in a typed spelling: effects and result, or the type of a property.
static void print_result(const tl_printer *p, const tl_node *declaration) {
    const tl_node *type = called_type(declaration);
    const bool is_storage = declaration->kind == TL_NODE_VARIABLE || declaration->kind == TL_NODE_SUBSCRIPT;
    if (!type && !is_storage)
        return;
    if (!is_storage) {
        open_detail(p);
        tl_print_effects(p, type->flags & TL_NODE_ASYNC, NULL);
        close_detail(p);
        open_detail(p);
        tl_print_effects(p, type->flags & TL_NODE_THROWS, type->child[TL_FUNCTION_THROWN]);
        close_detail(p);
    }
    const tl_node *result = type ? type->child[TL_FUNCTION_RESULT] : declaration->child[TL_DECLARED_TYPE];
    if (p->marked)
        put(p, tl_node_equal(result, &tl_empty_tuple) ? TL_MAY_OMIT : TL_MAY_BLUR);
    put(p, is_storage ? ": " : " -> ");
    tl_print(p, result);
    close_detail(p);
}

static tl_name_parts print_member(const tl_printer *p, const tl_node *node, bool typed) {
    const tl_node *declaration = tl_node_storage(node), *type = called_type(declaration);
    tl_name_parts parts;
    print_base_name(p, declaration);
    parts.base = p->out->length;
    if (type)
        print_labels(p, declaration, type, typed);
    parts.labels = p->out->length;
    if (node->kind == TL_NODE_ACCESSOR) {
        open_detail(p);
        put(p, ".");
        put(p, tl_accessor_name(node->variant));
        close_detail(p);
    }
    if (typed)
        print_result(p, declaration);
    return parts;
}

static bool is_unnamed_context(const tl_node *node) {
    return node->kind == TL_NODE_BOUND || node->kind == TL_NODE_EXTENSION || node->kind == TL_NODE_ANONYMOUS ||
           node->kind == TL_NODE_CLOSURE || node->kind == TL_NODE_EXPANSION || node->kind == TL_NODE_EXPANSION_SITE ||
           tl_node_is_helper(node);
}

void tl_context_name(tl_text *out, const tl_node *context) {
    const tl_printer p = {.out = out, .source = true};
    while (is_unnamed_context(context))
        context = context->child[0];
    if (!tl_node_is_nominal(context) && !tl_node_is_declaration(context)) {
        tl_print(&p, context);
        return;
    }
    tl_context_name(out, tl_node_context(context));
    put(&p, ".");
    print_member(&p, context, false);
}

static void print_tag(const tl_printer *p, const char *text, const tl_node *node) {
    open_detail(p);
    put(p, " [");
    put(p, text);
    if (node && node->kind == TL_NODE_LOCAL_NAME)
        tl_print_number(p, node->number + 1);
    else if (node)
        put_text(p, node);
    put(p, "]");
    close_detail(p);
}

static void print_extension_tags(const tl_printer *p, const tl_node *extension) {
    const tl_node *generics = extension->child[2], *home = extension->child[0];
    if (generics && generics->count > 1) {
        open_detail(p);
        put(p, " where ");
        tl_print_joined(p, generics, 1, ", ");
        close_detail(p);
    }
    while (home->count)
        home = home->child[0];
    // In a protocol's extension, the tag tells a default implementation from the requirement.
    if (!tl_node_equal(home, extension->child[1]) || extension->child[0]->kind == TL_NODE_PROTOCOL)
        print_tag(p, "extension in ", extension->child[1]);
}

/// All else by which two declarations of one name and type can differ.
static void print_distinctions(const tl_printer *p, const tl_node *source) {
    for (const tl_node *node = tl_node_storage(source); node->count; node = tl_node_storage(node->child[0])) {
        if (node->kind == TL_NODE_EXTENSION)
            print_extension_tags(p, node);
        const bool named = tl_node_is_nominal(node) || (node->kind >= TL_NODE_FUNCTION && node->kind <= TL_NODE_MACRO);
        for (const tl_node *name = named ? node->child[TL_DECLARED_NAME] : NULL; name;
             name = name->count ? name->child[0] : NULL) {
            if (name->kind == TL_NODE_PRIVATE_NAME)
                print_tag(p, "private ", name);
            if (name->kind == TL_NODE_LOCAL_NAME)
                print_tag(p, "#", name);
            if (name->kind == TL_NODE_OPERATOR && name->variant != TL_FIXITY_INFIX)
                print_tag(p, name->variant == TL_FIXITY_PREFIX ? "prefix" : "postfix", NULL);
        }
        if (!node->child[0])
            break;
    }
}

static void print_entry_prefix(const tl_printer *p, const tl_symbol *symbol) {
    for (const tl_node *node = symbol->entity; node != symbol->source; node = node->child[TL_DECLARED_IN]) {
        if (node->kind == TL_NODE_CLOSURE)
            tl_text_format(p->out, "%sclosure #%u in ", node->flags & TL_NODE_IMPLICIT ? "implicit " : "",
                           (unsigned)node->number + 1);
        else if (node->variant == TL_IMPLIED_DEFAULT_ARGUMENT)
            tl_text_format(p->out, "default argument %u of ", (unsigned)node->number);
        else
            put(p, "initial value of ");
    }
}

static void print_entry_tags(const tl_printer *p, const tl_symbol *symbol) {
    static const struct {
        uint32_t traits;
        const char *text;
    } tags[] = {
        {TL_SYMBOL_GENERIC_SPECIALIZATION | TL_SYMBOL_SIGNATURE_SPECIALIZATION, "specialized"},
        {TL_SYMBOL_MERGED, "merged"},
        {TL_SYMBOL_WITNESS_THUNK, "witness thunk"},
        {TL_SYMBOL_VTABLE_THUNK, "vtable thunk"},
        {TL_SYMBOL_DISPATCH_THUNK, "dispatch thunk"},
        {TL_SYMBOL_OBJC_THUNK, "@objc"},
        {TL_SYMBOL_OTHER_THUNK, "thunk"},
        {TL_SYMBOL_PARTIAL_APPLY, "partial apply"},
        {TL_SYMBOL_CONTINUATION, "continuation"},
        {TL_SYMBOL_OUTLINED, "outlined"},
        {TL_SYMBOL_ASYNC_POINTER | TL_SYMBOL_COROUTINE_POINTER, "function pointer"},
        {TL_SYMBOL_METHOD_DESCRIPTOR, "method descriptor"},
        {TL_SYMBOL_RECORD, "record"},
    };
    if (symbol->traits & TL_SYMBOL_ALLOCATING && symbol->owner->kind == TL_NODE_CLASS)
        print_tag(p, symbol->kind == TL_DECLARATION_INITIALIZER ? "allocating" : "deallocating", NULL);
    for (size_t i = 0; i < TL_COUNT(tags); i++)
        if (symbol->traits & tags[i].traits)
            print_tag(p, tags[i].text, NULL);
}

tl_name_parts tl_print_symbol_name(const tl_printer *p, const tl_symbol *symbol, tl_spelling spelling) {
    if (!symbol->source) {
        tl_print(p, symbol->root);
        return (tl_name_parts){p->out->length, p->out->length};
    }
    const bool typed = spelling == TL_SPELL_TYPED || spelling == TL_SPELL_UNIQUE;
    if (spelling == TL_SPELL_ENTRY)
        print_entry_prefix(p, symbol);
    if (typed && symbol->traits & TL_SYMBOL_STATIC) {
        open_detail(p);
        put(p, "static ");
        close_detail(p);
    }
    if (spelling != TL_SPELL_MEMBER) {
        tl_context_name(p->out, symbol->owner);
        put(p, ".");
    }
    const tl_name_parts parts = print_member(p, symbol->source, typed);
    if (spelling == TL_SPELL_UNIQUE)
        print_distinctions(p, symbol->source);
    if (spelling == TL_SPELL_ENTRY)
        print_entry_tags(p, symbol);
    return parts;
}

void tl_symbol_name(tl_text *out, const tl_symbol *symbol, tl_spelling spelling) {
    tl_print_symbol_name(&(tl_printer){.out = out, .source = true}, symbol, spelling);
}
