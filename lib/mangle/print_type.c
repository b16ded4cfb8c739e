// Types other than plain named ones.
#include "mangle/printer.h"

/// Whether "?" or ".Type" can follow without parentheses.
static bool is_simple(const tl_node *type) {
    switch (type->kind) {
    case TL_NODE_EXISTENTIAL: return !type->child[0] && type->count <= (type->flags & TL_NODE_ANY_OBJECT ? 1 : 2);
    case TL_NODE_FUNCTION_TYPE:
    case TL_NODE_LOWERED_FUNCTION:
    case TL_NODE_CONSTRAINED:
    case TL_NODE_PACK_EXPANSION:
    case TL_NODE_PACK_ELEMENT:
    case TL_NODE_OPAQUE:
    case TL_NODE_OPAQUE_RESULT: return false;
    case TL_NODE_MODIFIED: return type->variant == TL_MODIFIER_BOX;
    default: return true;
    }
}

static void print_operand(const tl_printer *p, const tl_node *type, const char *suffix) {
    const bool simple = is_simple(type);
    if (!simple)
        put(p, "(");
    tl_print(p, type);
    if (!simple)
        put(p, ")");
    put(p, suffix);
}

static inline void print_enclosed(const tl_printer *p, const char *open, const tl_node *node, size_t first,
                                  const char *separator, const char *close) {
    put(p, open);
    tl_print_joined(p, node, first, separator);
    put(p, close);
}

bool tl_type_needs_space(const tl_node *type) {
    if (type->kind != TL_NODE_FUNCTION_TYPE)
        return type->kind != TL_NODE_GENERIC;
    return type->variant > TL_CONVENTION_NOESCAPE && type->variant != TL_CONVENTION_UNCURRIED;
}

static void print_bound(const tl_printer *p, const tl_node *type) {
    const tl_node *generic = type->child[0];
    const bool sugar = !p->no_sugar && (p->source || !(type->flags & TL_NODE_RETROACTIVE));
    if (tl_node_is_declaration(generic)) {
        tl_print_declaration(p, type);
    } else if (sugar && type->count == 2 && generic->kind == TL_NODE_ENUM && tl_node_is_standard(generic, "Optional")) {
        print_operand(p, type->child[1], "?");
    } else if (sugar && type->count == 2 && generic->kind == TL_NODE_STRUCT && tl_node_is_standard(generic, "Array")) {
        print_enclosed(p, "[", type, 1, "", "]");
    } else if (sugar && type->count == 3 && tl_node_is_standard(generic, "Dictionary")) {
        print_enclosed(p, "[", type, 1, p->source ? ": " : " : ", "]");
    } else if (sugar && generic->kind == TL_NODE_PROTOCOL) {
        print_enclosed(p, "", type, 1, "", " as ");
        tl_print(p, generic);
    } else {
        tl_print(p, generic);
        print_enclosed(p, "<", type, 1, ", ", ">");
    }
}

static void print_function_attributes(const tl_printer *p, const tl_node *type) {
    static const char *const conventions[] = {"",
                                              "",
                                              "@autoclosure ",
                                              "@autoclosure ",
                                              "@convention(thin) ",
                                              "",
                                              "@convention(block",
                                              "@escaping @convention(block",
                                              "@convention(c"};
    put(p, conventions[type->variant]);
    if (type->length) {
        put(p, ", mangledCType: \"");
        put_text(p, type);
        put(p, "\"");
    }
    if (type->variant >= TL_CONVENTION_BLOCK)
        put(p, ") ");
    if (type->flags & TL_NODE_ISOLATED_ANY)
        put(p, "@isolated(any) ");
    if (type->child[TL_FUNCTION_ACTOR]) {
        put(p, "@");
        tl_print(p, type->child[TL_FUNCTION_ACTOR]);
        put(p, " ");
    }
    if (!type->length && type->number)
        put(p, type->number == 'f'   ? "@differentiable(_forward) "
               : type->number == 'r' ? "@differentiable(reverse) "
               : type->number == 'l' ? "@differentiable(_linear) "
                                     : "@differentiable ");
    if (type->flags & TL_NODE_NONSENDING)
        put(p, "nonisolated(nonsending) ");
    if (type->flags & TL_NODE_SENDABLE)
        put(p, "@Sendable ");
}

void tl_print_effects(const tl_printer *p, unsigned flags, const tl_node *thrown) {
    if (flags & TL_NODE_ASYNC)
        put(p, " async");
    if (flags & TL_NODE_THROWS)
        put(p, " throws");
    if (thrown) {
        put(p, "(");
        tl_print(p, thrown);
        put(p, ")");
    }
}

void tl_print_function_type(const tl_printer *p, const tl_node *type, const tl_node *labels) {
    const tl_node *parameters = type->child[TL_FUNCTION_PARAMETERS];
    print_function_attributes(p, type);
    put(p, "(");
    for (size_t i = 0; i < parameters->count; i++) {
        if (i)
            put(p, ", ");
        if (labels && labels->child[i])
            put_text(p, labels->child[i]);
        if (labels)
            put(p, labels->child[i] ? ": " : "_: ");
        tl_print(p, parameters->child[i]);
    }
    put(p, ")");
    tl_print_effects(p, type->flags, type->child[TL_FUNCTION_THROWN]);
    put(p, " -> ");
    if (type->flags & TL_NODE_SENDING_RESULT)
        put(p, "sending ");
    tl_print(p, type->child[TL_FUNCTION_RESULT]);
}

static void print_existential(const tl_printer *p, const tl_node *type) {
    const tl_node *superclass = type->child[0];
    if (superclass) {
        tl_print(p, superclass);
        put(p, " & ");
    }
    tl_print_joined(p, type, 1, " & ");
    if (type->flags & TL_NODE_ANY_OBJECT)
        put(p, type->count > 1 ? " & Swift.AnyObject" : "Swift.AnyObject");
    else if (!superclass && type->count == 1)
        put(p, "Any");
}

static void print_metatype(const tl_printer *p, const tl_node *type) {
    const tl_node *instance = type->child[0];
    if (type->variant)
        put(p, type->variant == 't' ? "@thin " : type->variant == 'T' ? "@thick " : "@objc_metatype ");
    if (type->kind == TL_NODE_EXISTENTIAL_METATYPE) {
        tl_print(p, instance);
        put(p, ".Type");
        return;
    }
    const bool of_existential = instance->kind == TL_NODE_EXISTENTIAL || instance->kind == TL_NODE_EXISTENTIAL_METATYPE;
    print_operand(p, instance, of_existential ? ".Protocol" : ".Type");
}

static void print_modified(const tl_printer *p, const tl_node *type) {
    static const char *const modifiers[] = {"inout ",   "__shared ", "__owned ",         "isolated ",
                                            "sending ", "_const ",   "@const ",          "@noDerivative ",
                                            "weak ",    "unowned ",  "unowned(unsafe) ", "@box "};
    put(p, modifiers[type->variant]);
    tl_print(p, type->child[0]);
}

static void print_member(const tl_printer *p, const tl_node *type) {
    const tl_node *qualifiers[] = {type->child[0], p->source || type->count < 3 ? NULL : type->child[2]};
    for (size_t i = 0; i < 2; i++) {
        tl_print(p, qualifiers[i]);
        if (qualifiers[i])
            put(p, ".");
    }
    put_text(p, type->child[1]);
}

static void print_generic(const tl_printer *p, const tl_node *type) {
    tl_print(p, type->child[0]);
    if (tl_type_needs_space(type->child[1]))
        put(p, " ");
    tl_print(p, type->child[1]);
}

static void print_sugar(const tl_printer *p, const tl_node *type) {
    if (type->variant == 'q') {
        print_operand(p, type->child[0], "?");
        return;
    }
    const bool parentheses = type->variant == 'p';
    print_enclosed(p, parentheses ? "(" : "[", type, 0,
                   type->variant == 'D'   ? " : "
                   : type->variant == 'A' ? " of "
                                          : "",
                   parentheses ? ")" : "]");
}

static void print_lowered_value(const tl_printer *p, const tl_node *value) {
    if (value->variant >= TL_LOWERED_YIELD)
        put(p, value->variant == TL_LOWERED_YIELD ? "@yields " : "@error ");
    put_text(p, value);
    put(p, " ");
    // The toolchain prints these two only when the parameter has no other attribute after them.
    const unsigned later = value->flags & ~(unsigned)TL_LOWERED_NO_DERIVATIVE;
    if (!(later & (later - 1))) {
        put(p, value->flags & TL_LOWERED_NO_DERIVATIVE ? "@noDerivative " : "");
        put(p, later == TL_LOWERED_SENDING    ? "sending "
               : later == TL_LOWERED_ISOLATED ? "isolated "
               : later == TL_LOWERED_LEADING  ? "sil_implicit_leading_param "
                                              : "");
    }
    tl_print(p, value->child[0]);
}

static void print_lowered_function(const tl_printer *p, const tl_node *type) {
    const tl_node *pattern = type->child[TL_LOWERED_PATTERN], *invocation = type->child[TL_LOWERED_INVOCATION];
    print_enclosed(p, "", type->child[TL_LOWERED_ATTRIBUTES], 0, " ", " ");
    if (type->child[TL_LOWERED_GENERICS]) {
        tl_print(p, type->child[TL_LOWERED_GENERICS]);
        put(p, " ");
    }
    if (pattern) {
        put(p, "@substituted ");
        tl_print(p, pattern->child[0]);
        put(p, " ");
    }
    size_t at = TL_LOWERED_VALUES;
    for (int results = 0; results <= 1; results++) {
        put(p, !results ? "(" : type->flags & TL_NODE_SENDING_RESULT ? " -> sending (" : " -> (");
        for (size_t first = at; at < type->count && (results || type->child[at]->variant == TL_LOWERED_PARAMETER);
             at++) {
            put(p, at > first ? ", " : "");
            print_lowered_value(p, type->child[at]);
        }
        put(p, ")");
    }
    if (pattern)
        print_enclosed(p, " for <", pattern->child[1], 0, "", ">");
    if (invocation)
        print_enclosed(p, " for <", invocation, 0, "", ">");
}

static void print_box(const tl_printer *p, const tl_node *box) {
    const tl_node *fields = box->child[0];
    tl_print(p, box->child[1]);
    put(p, box->child[1] ? " {" : "{");
    for (size_t i = 0; i < fields->count; i++) {
        const tl_node *field = fields->child[i];
        const bool is_mutable = field->kind == TL_NODE_MODIFIED && field->variant == TL_MODIFIER_INOUT;
        put(p, i ? ", " : " ");
        put(p, is_mutable ? "var " : "let ");
        tl_print(p, is_mutable ? field->child[0] : field);
    }
    put(p, " }");
    if (box->child[2])
        print_enclosed(p, " <", box->child[2], 0, ", ", ">");
}

/// The types that are fixed text around their children.
static void print_plain(const tl_printer *p, const tl_node *type) {
    switch (type->kind) {
    case TL_NODE_CONSTRAINED:
    case TL_NODE_SHAPED:
        put(p, type->kind == TL_NODE_CONSTRAINED && !p->marked ? "any " : ""); // a query drops that word
        tl_print(p, type->child[0]);
        print_enclosed(p, "<", type, 1, ", ", ">");
        break;
    case TL_NODE_BUILTIN_VECTOR:
        tl_text_format(p->out, "Builtin.Vec%ux%s", (unsigned)type->number, type->child[0]->text + strlen("Builtin."));
        break;
    case TL_NODE_BUILTIN_ARRAY: print_enclosed(p, "Builtin.FixedArray<", type, 0, ", ", ">"); break;
    case TL_NODE_INTEGER: tl_text_format(p->out, "%lld", (long long)type->number); break;
    case TL_NODE_PACK:
        put(p, type->variant == 'd' ? "@direct " : type->variant == 'i' ? "@indirect " : "");
        print_enclosed(p, "Pack{", type, 0, ", ", "}");
        break;
    case TL_NODE_PACK_EXPANSION:
        put(p, "repeat ");
        tl_print(p, type->child[0]);
        break;
    case TL_NODE_PACK_ELEMENT:
        tl_text_format(p->out, "/* level: %u */ each ", (unsigned)type->number);
        tl_print(p, type->child[0]);
        break;
    case TL_NODE_OPAQUE:
        tl_print(p, type->child[0]);
        put(p, ".");
        tl_print_number(p, type->number);
        break;
    default: put_text(p, type);
    }
}

void tl_print_type(const tl_printer *p, const tl_node *type) {
    // clang-format off
    switch (type->kind) {
    case TL_NODE_BOUND:            print_bound(p, type); break;
    case TL_NODE_TUPLE:            print_enclosed(p, "(", type, 0, ", ", ")"); break;
    case TL_NODE_FUNCTION_TYPE:    tl_print_function_type(p, type, NULL); break;
    case TL_NODE_EXISTENTIAL:      print_existential(p, type); break;
    case TL_NODE_MODIFIED:         print_modified(p, type); break;
    case TL_NODE_PARAMETER:        tl_print_parameter(p, tl_parameter_depth(type), tl_parameter_index(type)); break;
    case TL_NODE_MEMBER:           print_member(p, type); break;
    case TL_NODE_GENERIC:          print_generic(p, type); break;
    case TL_NODE_SUGAR:            print_sugar(p, type); break;
    case TL_NODE_LOWERED_FUNCTION: print_lowered_function(p, type); break;
    case TL_NODE_BOX:              print_box(p, type); break;
    case TL_NODE_OPAQUE_RESULT:    put(p, "some"); break;
    case TL_NODE_ERROR_TYPE:       put(p, "<ERROR TYPE>"); break;
    case TL_NODE_DYNAMIC_SELF: case TL_NODE_EXISTENTIAL_SELF: put(p, "Self"); break;
    case TL_NODE_METATYPE: case TL_NODE_EXISTENTIAL_METATYPE: print_metatype(p, type); break;
    default:                       print_plain(p, type);
    }
    // clang-format on
}
