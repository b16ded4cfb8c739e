// Generic parameters, signatures and requirements.
#include "mangle/printer.h"

enum {
    MOST_PARAMETERS_SHOWN = 128
};

/// Manglings keep no names, so parameters are A, B, C... with their depth after them.
void tl_print_parameter(const tl_printer *p, uint64_t depth, uint64_t index) {
    do {
        tl_text_put(p->out, (char)('A' + index % 26));
        index /= 26;
    } while (index);
    if (depth)
        tl_print_number(p, depth);
}

static bool is_marker(const tl_node *requirement) {
    return requirement->variant >= TL_REQUIREMENT_PACK;
}

static void print_declared_parameter(const tl_printer *p, const tl_node *generics, size_t markers, size_t depth,
                                     size_t index) {
    // The toolchain looks for the marker with depth and index exchanged.
    const uint64_t wanted = p->source ? (uint64_t)depth << 32 | index : (uint64_t)index << 32 | depth;
    const tl_node *marker = NULL;
    for (size_t i = 1; i <= markers; i++) {
        const tl_node *subject = generics->child[i]->child[0];
        if (subject->kind == TL_NODE_PARAMETER && subject->number == wanted)
            marker = generics->child[i];
    }
    if (marker)
        put(p, marker->variant == TL_REQUIREMENT_PACK ? "each " : "let ");
    tl_print_parameter(p, depth, index);
    if (marker && marker->variant == TL_REQUIREMENT_VALUE && p->source) {
        put(p, ": ");
        tl_print(p, marker->child[1]);
    }
}

size_t tl_count_depths(const tl_node *node) {
    size_t depths = node->kind == TL_NODE_PARAMETER ? (size_t)tl_parameter_depth(node) + 1 : 0;
    for (size_t i = 0; i < node->count && !tl_node_is_declaration(node); i++) {
        const size_t inner = node->child[i] ? tl_count_depths(node->child[i]) : 0;
        depths = inner > depths ? inner : depths;
    }
    return depths;
}

void tl_print_generics(const tl_printer *p, const tl_node *generics, size_t depths) {
    const tl_node *counts = generics->child[0];
    const size_t outer = depths > counts->count ? depths - counts->count : 0;
    size_t markers = 0, shown = 0;
    while (markers + 1 < generics->count && markers < MOST_PARAMETERS_SHOWN && is_marker(generics->child[markers + 1]))
        markers++;
    put(p, "<");
    for (size_t depth = 0; depth < counts->count; depth++) {
        if (depth)
            put(p, "><");
        for (size_t index = 0; index < counts->child[depth]->number; index++) {
            if (index)
                put(p, ", ");
            if (shown++ >= MOST_PARAMETERS_SHOWN) {
                put(p, "...");
                break;
            }
            print_declared_parameter(p, generics, markers, outer + depth, index);
        }
    }
    if (markers + 1 < generics->count)
        put(p, " where ");
    tl_print_joined(p, generics, markers + 1, ", ");
    put(p, ">");
}

void tl_print_requirement(const tl_printer *p, const tl_node *requirement) {
    static const char *const relations[] = {": ", ": ", " == ", ".shape == ", ": ", ": ~Swift.", "", ": "};
    tl_print(p, requirement->child[0]);
    put(p, relations[requirement->variant]);
    if (requirement->variant != TL_REQUIREMENT_INVERSE)
        tl_print(p, requirement->child[1]);
    else if (requirement->number < 2)
        put(p, requirement->number ? "Escapable" : "Copyable");
    else
        tl_text_format(p->out, "<bit %u>", (unsigned)requirement->number);
    if (requirement->variant == TL_REQUIREMENT_SAME_SHAPE)
        put(p, ".shape");
}
