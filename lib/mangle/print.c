// Trees as text: the choice of printer for a node, and the nodes that need none of their own.
#include "mangle/printer.h"

void tl_print_number(const tl_printer *p, uint64_t number) {
    char digits[20];
    size_t at = sizeof digits;
    do {
        digits[--at] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    tl_text_append(p->out, digits + at, sizeof digits - at);
}

void tl_print_joined(const tl_printer *p, const tl_node *node, size_t first, const char *separator) {
    for (size_t i = first; i < node->count; i++) {
        if (i > first)
            put(p, separator);
        tl_print(p, node->child[i]);
    }
}

static void print_suffixed(const tl_printer *p, const tl_node *node) {
    tl_print(p, node->child[0]);
    put(p, " with unmangled suffix \"");
    for (size_t i = 0; i < node->length; i++) {
        const unsigned char c = (unsigned char)node->text[i];
        if (c == '"' || c == '\\')
            tl_text_put(p->out, '\\');
        if (c < ' ' || c >= 0x7f)
            tl_text_format(p->out, "\\x%02X", c);
        else
            tl_text_put(p->out, (char)c);
    }
    put(p, "\"");
}

static void print_extension(const tl_printer *p, const tl_node *extension) {
    if (!p->source) {
        put(p, "(extension in ");
        tl_print(p, extension->child[1]);
        put(p, "):");
    }
    tl_print(p, extension->child[0]);
    if (!p->source && extension->count > 2)
        tl_print(p, extension->child[2]);
}

static void print_anonymous(const tl_printer *p, const tl_node *context) {
    tl_print(p, context->child[0]);
    if (p->source)
        return;
    put(p, ".(unknown context at ");
    tl_print(p, context->child[1]);
    put(p, ")");
    if (context->count > 2 && context->child[2] && context->child[2]->count) {
        put(p, "<");
        tl_print(p, context->child[2]);
        put(p, ">");
    }
}

static void print_element(const tl_printer *p, const tl_node *element) {
    if (element->length) {
        put_text(p, element);
        put(p, ": ");
    }
    tl_print(p, element->child[0]);
    if (element->flags & TL_NODE_VARIADIC)
        put(p, "...");
}

/// Prints each child after its piece of text.
static void print_between(const tl_printer *p, const tl_node *node, const char *const *before) {
    for (size_t i = 0; i < node->count; i++) {
        put(p, before[i]);
        tl_print(p, node->child[i]);
    }
}

static void print_part(const tl_printer *p, const tl_node *node) {
    // clang-format off
    switch (node->kind) {
    case TL_NODE_EXTENSION:      print_extension(p, node); break;
    case TL_NODE_ANONYMOUS:      print_anonymous(p, node); break;
    case TL_NODE_ELEMENT:        print_element(p, node); break;
    case TL_NODE_GENERICS:       tl_print_generics(p, node, 0); break;
    case TL_NODE_REQUIREMENT:    tl_print_requirement(p, node); break;
    case TL_NODE_DERIVED:        tl_print_derived(p, node); break;
    case TL_NODE_SPECIALIZATION: tl_print_specialization(p, node); break;
    case TL_NODE_SUFFIXED:       print_suffixed(p, node); break;
    case TL_NODE_NUMBER:         tl_print_number(p, node->number); break;
    case TL_NODE_CONFORMANCE:    print_between(p, node, (const char *const[]){"", " : ", " in "}); break;
    case TL_NODE_EXPANSION_SITE:
        print_between(p, node, (const char *const[]){"module ", " file ", " line ", " column "});
        break;
    case TL_NODE_OPAQUE_DECLARATION:
        put(p, "<<opaque return type of ");
        tl_print_joined(p, node, 0, "");
        put(p, ">>");
        break;
    case TL_NODE_LIST: case TL_NODE_SEQUENCE:
        tl_print_joined(p, node, 0, node->length ? node->text : "");
        break;
    default:
        put_text(p, node);
    }
    // clang-format on
}

void tl_print(const tl_printer *p, const tl_node *node) {
    if (!node)
        return;
    if (tl_node_is_nominal(node) || (node->kind >= TL_NODE_FUNCTION && node->kind <= TL_NODE_EXPANSION))
        tl_print_declaration(p, node);
    else if (tl_node_is_type(node))
        tl_print_type(p, node);
    else if (node->kind <= TL_NODE_RELATED_NAME)
        tl_print_name(p, node);
    else
        print_part(p, node);
}

void tl_node_print(tl_text *out, const tl_node *node, tl_print_style style) {
    tl_print(&(tl_printer){.out = out, .source = style == TL_PRINT_SOURCE}, node);
}
