// Types back into manglings, for the Swift runtime to look up. Back references only save space, so there are none.
#include "mangle/node.h"

static bool mangle(tl_text *out, const tl_node *node);

static bool add(tl_text *out, const char *text) {
    tl_text_add(out, text);
    return true;
}

static bool add_index(tl_text *out, uint64_t index) {
    if (index)
        tl_text_format(out, "%llu", (unsigned long long)index - 1);
    return add(out, "_");
}

static bool add_identifier(tl_text *out, const tl_node *node) {
    // A digit would run into the length, so such a name goes as Punycode with nothing to insert.
    const bool numeric = node->length && node->text[0] >= '0' && node->text[0] <= '9';
    if (numeric)
        tl_text_format(out, "00%u_%.*s_", node->length + 1, (int)node->length, node->text);
    else if (node->length)
        tl_text_format(out, "%u%.*s", node->length, (int)node->length, node->text);
    return node->length != 0;
}

/// "y" for none, or the children from `first` on with "_" after the first of them.
static bool add_list(tl_text *out, const tl_node *node, size_t first, bool (*add_item)(tl_text *, const tl_node *)) {
    for (size_t i = first; i < node->count; i++)
        if (!add_item(out, node->child[i]) || !add(out, i == first ? "_" : ""))
            return false;
    return add(out, node->count > first ? "" : "y");
}

static bool add_standard(tl_text *out, const tl_node *type) {
    if (!tl_node_equal(type->child[0], &tl_swift_module))
        return false;
    for (int set = 0; set <= 1; set++) {
        for (int letter = 'A'; letter <= 'z'; letter++) {
            if (tl_node_equal(type, tl_standard_type((unsigned char)letter, set))) {
                tl_text_format(out, set ? "Sc%c" : "S%c", letter);
                return true;
            }
        }
    }
    return false;
}

/// A named type or context, without the generic arguments of any level.
static bool add_context(tl_text *out, const tl_node *node) {
    if (node->kind == TL_NODE_MODULE)
        return tl_node_equal(node, &tl_swift_module)      ? add(out, "s")
               : tl_node_equal(node, &tl_objc_module)     ? add(out, "So")
               : tl_node_equal(node, &tl_importer_module) ? add(out, "SC")
                                                          : add_identifier(out, node);
    if (node->kind == TL_NODE_BOUND)
        return add_context(out, node->child[0]);
    if (node->kind == TL_NODE_EXTENSION)
        return add_context(out, node->child[0]) && add_context(out, node->child[1]) &&
               (!node->child[2] || mangle(out, node->child[2])) && add(out, "E");
    static const char *const letters[] = {"C", "V", "O", "P", "a", "XY"};
    return tl_node_is_nominal(node) &&
           (add_standard(out, node) || (add_context(out, node->child[0]) && mangle(out, node->child[1]) &&
                                        add(out, letters[node->kind - TL_NODE_CLASS])));
}

static bool has_arguments(const tl_node *node) {
    while (node->kind == TL_NODE_EXTENSION || tl_node_is_nominal(node))
        node = node->child[0];
    return node->kind == TL_NODE_BOUND;
}

static bool add_argument_levels(tl_text *out, const tl_node *node) {
    const tl_node *type = tl_node_unbound(node), *outer = type->child[0];
    while (outer->kind == TL_NODE_EXTENSION)
        outer = outer->child[0];
    if (!(outer->kind == TL_NODE_MODULE ? add(out, "y") : add_argument_levels(out, outer) && add(out, "_")))
        return false;
    for (size_t i = 1; node->kind == TL_NODE_BOUND && i < node->count; i++)
        if (!mangle(out, node->child[i]))
            return false;
    return true;
}

static bool add_named_type(tl_text *out, const tl_node *type) {
    return add_context(out, type) && (!has_arguments(type) || (add_argument_levels(out, type) && add(out, "G")));
}

static bool add_element(tl_text *out, const tl_node *element) {
    return mangle(out, element->child[0]) && (!element->length || add_identifier(out, element)) &&
           add(out, element->flags & TL_NODE_VARIADIC ? "d" : "");
}

static bool add_function_type(tl_text *out, const tl_node *type) {
    static const char *const conventions[] = {"c", "XE", "XK", "XA", "Xf", "XU", "XB", "XL", "XC"};
    const tl_node *parameters = type->child[TL_FUNCTION_PARAMETERS];
    const tl_node *thrown = type->child[TL_FUNCTION_THROWN], *actor = type->child[TL_FUNCTION_ACTOR];
    const tl_node *only = parameters->count == 1 ? parameters->child[0] : NULL;
    if (only && !only->length && !only->flags && only->child[0]->kind != TL_NODE_TUPLE)
        parameters = only->child[0];
    if (!mangle(out, type->child[TL_FUNCTION_RESULT]) ||
        !(tl_node_equal(parameters, &tl_empty_tuple) ? add(out, "y") : mangle(out, parameters)))
        return false;
    add(out, type->flags & TL_NODE_ASYNC ? "Ya" : "");
    add(out, type->flags & TL_NODE_SENDABLE ? "Yb" : "");
    if (type->flags & TL_NODE_THROWS && !(thrown ? mangle(out, thrown) && add(out, "YK") : add(out, "K")))
        return false;
    if (!type->length && type->number)
        tl_text_format(out, "Yj%c", (char)type->number);
    if (actor && !(mangle(out, actor) && add(out, "Yc")))
        return false;
    add(out, type->flags & TL_NODE_ISOLATED_ANY ? "YA" : type->flags & TL_NODE_NONSENDING ? "YC" : "");
    add(out, type->flags & TL_NODE_SENDING_RESULT ? "YT" : "");
    if (!type->length)
        return add(out, conventions[type->variant]);
    return add(out, type->variant == TL_CONVENTION_C ? "XzC" : "XzB") && add_identifier(out, type);
}

static bool add_existential(tl_text *out, const tl_node *type) {
    if (!add_list(out, type, 1, add_context))
        return false;
    return type->child[0] ? mangle(out, type->child[0]) && add(out, "Xc")
                          : add(out, type->flags & TL_NODE_ANY_OBJECT ? "Xl" : "p");
}

static bool add_metatype(tl_text *out, const tl_node *type) {
    const bool plain = type->kind == TL_NODE_METATYPE;
    if (!mangle(out, type->child[0]))
        return false;
    if (type->variant)
        tl_text_format(out, plain ? "XM%c" : "Xm%c", type->variant);
    return add(out, type->variant ? "" : plain ? "m" : "Xp");
}

static bool add_parameter(tl_text *out, const tl_node *parameter) {
    const uint32_t depth = tl_parameter_depth(parameter), index = tl_parameter_index(parameter);
    if (depth)
        return add(out, "qd") && add_index(out, depth - 1) && add_index(out, index);
    return index ? add(out, "q") && add_index(out, index - 1) : add(out, "x");
}

static bool add_member(tl_text *out, const tl_node *type) {
    return type->child[0] && mangle(out, type->child[0]) && add_identifier(out, type->child[1]) &&
           (!type->child[2] || add_context(out, type->child[2])) && add(out, "Qx");
}

static bool add_builtin(tl_text *out, const tl_node *type) {
    tl_text_format(out, type->flags ? "B%c%u_" : "B%c", type->variant, type->flags);
    return true;
}

/// Subjects go as whole types where the grammar allows, which covers every form of them.
static bool add_requirement(tl_text *out, const tl_node *requirement) {
    static const char *const letters[] = {"RQ", "RB", "RS", NULL, "RL", "RI", NULL, NULL};
    const tl_node *subject = requirement->child[0];
    const bool layout = requirement->variant == TL_REQUIREMENT_LAYOUT;
    if (!letters[requirement->variant] || (layout && requirement->number != 'C'))
        return false;
    if ((!layout && requirement->child[1] && !mangle(out, requirement->child[1])) || !mangle(out, subject))
        return false;
    add(out, letters[requirement->variant]);
    return requirement->variant == TL_REQUIREMENT_INVERSE ? add_index(out, requirement->number)
                                                          : add(out, layout ? "C" : "");
}

static bool add_generics(tl_text *out, const tl_node *generics) {
    for (size_t i = 1; i < generics->count; i++)
        if (!add_requirement(out, generics->child[i]))
            return false;
    const tl_node *counts = generics->child[0];
    add(out, "r");
    for (size_t i = 0; i < counts->count; i++)
        if (!(counts->child[i]->number ? add_index(out, counts->child[i]->number - 1) : add(out, "z")))
            return false;
    return add(out, "l");
}

static bool add_children(tl_text *out, const tl_node *node, const char *letters) {
    for (size_t i = 0; i < node->count; i++)
        if (!node->child[i] || !mangle(out, node->child[i]))
            return false;
    return add(out, letters);
}

static bool add_integer(tl_text *out, const tl_node *integer) {
    const bool negative = (int64_t)integer->number < 0;
    return add(out, negative ? "$n" : "$") && add_index(out, negative ? 0 - integer->number : integer->number);
}

static bool mangle(tl_text *out, const tl_node *node) {
    static const char *const modifiers[] = {"z", "h", "n", "Yi", "Yu", "Yt", "Yg", "Yk", "Xw", "Xo", "Xu", "Xb"};
    // clang-format off
    switch (node->kind) {
    case TL_NODE_IDENTIFIER:       return add_identifier(out, node);
    case TL_NODE_PRIVATE_NAME:     return add_children(out, node, "") && add_identifier(out, node) && add(out, "LL");
    case TL_NODE_RELATED_NAME:     return add_children(out, node, (const char[]){'L', (char)node->variant, 0});
    case TL_NODE_TUPLE:            return add_list(out, node, 0, add_element) && add(out, "t");
    case TL_NODE_FUNCTION_TYPE:    return add_function_type(out, node);
    case TL_NODE_EXISTENTIAL:      return add_existential(out, node);
    case TL_NODE_CONSTRAINED:      return mangle(out, node->child[0]) && add_list(out, node, 1, add_requirement) && add(out, "XP");
    case TL_NODE_MODIFIED:         return add_children(out, node, modifiers[node->variant]);
    case TL_NODE_PARAMETER:        return add_parameter(out, node);
    case TL_NODE_EXISTENTIAL_SELF: return add(out, "qs");
    case TL_NODE_MEMBER:           return add_member(out, node);
    case TL_NODE_DYNAMIC_SELF:     return add_children(out, node, "XD");
    case TL_NODE_BUILTIN:          return add_builtin(out, node);
    case TL_NODE_BUILTIN_VECTOR:   return add_children(out, node, "Bv") && add_index(out, node->number + 1);
    case TL_NODE_BUILTIN_ARRAY:    return add_children(out, node, "BV");
    case TL_NODE_INTEGER:          return add_integer(out, node);
    case TL_NODE_PACK:             return !node->variant && add_list(out, node, 0, mangle) && add(out, "QP");
    case TL_NODE_PACK_EXPANSION:   return add_children(out, node, "Qp");
    case TL_NODE_GENERICS:         return add_generics(out, node);
    case TL_NODE_METATYPE: case TL_NODE_EXISTENTIAL_METATYPE: return add_metatype(out, node);
    default:                       return add_named_type(out, node);
    }
    // clang-format on
}

bool tl_mangle_type(tl_text *out, const tl_node *type) {
    return tl_node_is_type(type) && mangle(out, type);
}
