// What the parts of the printer share.
#ifndef TL_MANGLE_PRINTER_H
#define TL_MANGLE_PRINTER_H

#include "mangle/name.h"
#include "mangle/node.h"

#pragma GCC visibility push(hidden)

typedef struct tl_printer {
    tl_text *out;
    bool source;   ///< TL_PRINT_SOURCE
    bool no_sugar; ///< "Swift.Optional<T>" for "T?"
    bool marked;   ///< puts the marks below around what a user need not write
} tl_printer;

#define TL_MAY_OMIT "\1" // opens a part that adds nothing, such as a type's module
#define TL_MAY_BLUR "\2" // opens a part without which a name fits only loosely
#define TL_END_OMIT "\3" // closes either

static inline void put(const tl_printer *p, const char *text) {
    tl_text_add(p->out, text);
}

static inline void put_text(const tl_printer *p, const tl_node *node) {
    if (node->length)
        tl_text_append(p->out, node->text, node->length);
}

void tl_print_number(const tl_printer *p, uint64_t number);

/// Prints nothing for NULL.
void tl_print(const tl_printer *p, const tl_node *node);

/// Prints the children from `first` on.
void tl_print_joined(const tl_printer *p, const tl_node *node, size_t first, const char *separator);

// print_declaration.c
void tl_print_name(const tl_printer *p, const tl_node *name);
void tl_print_declaration(const tl_printer *p, const tl_node *node);

// print_type.c
void tl_print_type(const tl_printer *p, const tl_node *type);
void tl_print_function_type(const tl_printer *p, const tl_node *type, const tl_node *labels);
void tl_print_effects(const tl_printer *p, unsigned flags, const tl_node *thrown);
bool tl_type_needs_space(const tl_node *type);

// print_generic.c
void tl_print_parameter(const tl_printer *p, uint64_t depth, uint64_t index);
/// One more than the depth of the deepest generic parameter in `node`.
size_t tl_count_depths(const tl_node *node);
/// A declaration's signature leaves out the depths of its context, so it is taken to end at `depths` if that is more.
void tl_print_generics(const tl_printer *p, const tl_node *generics, size_t depths);
void tl_print_requirement(const tl_printer *p, const tl_node *requirement);

// print_derived.c
void tl_print_derived(const tl_printer *p, const tl_node *node);
void tl_print_specialization(const tl_printer *p, const tl_node *node);

// name.c

/// Where the parts of a name end in the text: "Shop.Till.subscript" `base` "(_:)" `labels` ".getter".
typedef struct tl_name_parts {
    size_t base, labels;
} tl_name_parts;

tl_name_parts tl_print_symbol_name(const tl_printer *p, const tl_symbol *symbol, tl_spelling spelling);

#pragma GCC visibility pop

#endif
