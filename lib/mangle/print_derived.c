// Symbols that are made from others: the roles of mangle/roles.h, and specialisations.
#include "base/array.h"
#include "mangle/printer.h"

#define LETTERED(name, a, b, c, operands, sort, text) [TL_ROLE_##name] = (text),
#define OTHER(name, operands, sort, text) [TL_ROLE_##name] = (text),
static const char *const role_texts[TL_ROLE_COUNT] = {TL_LETTERED_ROLES(LETTERED) TL_OTHER_ROLES(OTHER)};

static void print_template(const tl_printer *p, const char *text, const tl_node *node) {
    while (*text) {
        const char *plain = text;
        while (*text && *text != '%' && *text < '{')
            text++;
        tl_text_append(p->out, plain, (size_t)(text - plain));
        if (*text == '%') {
            tl_print(p, node->child[text[1] - '0']);
            text += 2;
        } else if (*text == '{' && !node->child[strchr(text, '%')[1] - '0']) {
            text = strchr(text, '}');
        } else if (*text) {
            text++;
        }
    }
}

void tl_print_derived(const tl_printer *p, const tl_node *node) {
    print_template(p, role_texts[node->variant], node);
}

static void print_constant(const tl_printer *p, const tl_node *constant) {
    put(p, "[Constant Propagated ");
    if (constant->variant == 's') {
        // An underscore shields text that starts with a digit or another underscore.
        const tl_node *text = constant->child[1];
        const size_t shield = text->text[0] == '_';
        print_template(p, "String : %0'", constant);
        tl_text_append(p->out, text->text + shield, text->length - shield);
        put(p, "']");
        return;
    }
    tl_printer inner = *p;
    inner.no_sugar |= constant->variant == 'f' || constant->variant == 'g';
    print_template(&inner,
                   constant->variant == 'f'   ? "Function : %0]"
                   : constant->variant == 'g' ? "Global : %0]"
                   : constant->variant == 'i' ? "Integer : %0]"
                   : constant->variant == 'd' ? "Float : %0]"
                   : constant->variant == 'k' ? "KeyPath : %0<%1,%2>]"
                                              : "Struct : %0]",
                   constant);
}

static void print_change(const tl_printer *p, const tl_node *change) {
    static const struct {
        tl_change change;
        const char *text;
    } simple[] = {
        {TL_CHANGE_EXISTENTIAL_TO_GENERIC, "Existential To Protocol Constrained Generic"},
        {TL_CHANGE_DEAD, "Dead"},
        {TL_CHANGE_OWNED_TO_GUARANTEED, "Owned To Guaranteed"},
        {TL_CHANGE_GUARANTEED_TO_OWNED, "Guaranteed To Owned"},
        {TL_CHANGE_EXPLODED, "Exploded"},
        {TL_CHANGE_BOX_TO_VALUE, "Value Promoted from Box"},
        {TL_CHANGE_BOX_TO_STACK, "Stack Promoted from Box"},
        {TL_CHANGE_INOUT_TO_OUT, "InOut Converted to Out"},
    };
    const char *separator = "";
    for (size_t i = 0; i < TL_COUNT(simple); i++) {
        if (change->flags & simple[i].change) {
            put(p, separator);
            put(p, simple[i].text);
            separator = " and ";
        }
    }
    if (change->flags == TL_CHANGE_SAME_CLOSURE)
        print_template(p, "[Same As Argument %0]", change);
    if (change->flags == TL_CHANGE_CLOSURE) {
        print_template(p, "[Closure Propagated : %0, Argument Types : [", change);
        tl_print_joined(p, change, 1, "");
        put(p, "]");
    }
    for (size_t i = 0; change->flags == TL_CHANGE_CONSTANT && i < change->count; i++)
        print_constant(p, change->child[i]);
}

static void print_arguments(const tl_printer *p, const tl_node *node) {
    const char *separator = "";
    if (node->flags & TL_NODE_SERIALIZED) {
        put(p, "serialized");
        separator = ", ";
    }
    for (size_t i = 1; i < node->count; i++) {
        const tl_node *argument = node->child[i];
        if (argument->kind == TL_NODE_CHANGE && !argument->flags)
            continue;
        put(p, separator);
        separator = ", ";
        if (argument->kind != TL_NODE_CHANGE) {
            put(p, node->variant >= TL_SPECIALIZATION_PARTIAL ? "Signature = " : "");
            tl_print(p, argument);
            continue;
        }
        if (i + 1 < node->count)
            tl_text_format(p->out, "Arg[%zu] = ", i - 1);
        else
            put(p, "Return = ");
        print_change(p, argument);
    }
}

void tl_print_specialization(const tl_printer *p, const tl_node *node) {
    static const char *const kinds[] = {"generic specialization <",
                                        "generic specialization <",
                                        "generic not re-abstracted specialization <",
                                        "generic pre-specialization <",
                                        "inlined generic function <",
                                        "generic partial specialization <",
                                        "generic not-reabstracted partial specialization <",
                                        "function signature specialization <"};
    if (node->flags & TL_NODE_REPRESENTED) {
        put(p, "representation changed of ");
    } else {
        put(p, kinds[node->variant]);
        print_arguments(p, node);
        put(p, "> of ");
    }
    tl_print(p, node->child[0]);
}
