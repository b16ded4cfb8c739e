#include "mangle/signature.h"

#include "mangle/printer.h"

static tl_parameter read_parameter(const tl_node *type, tl_ownership usual) {
    tl_parameter parameter = {.ownership = usual};
    bool stated = false;
    for (; type->kind == TL_NODE_MODIFIED && type->variant < TL_MODIFIER_WEAK; type = type->child[0]) {
        parameter.isolated |= type->variant == TL_MODIFIER_ISOLATED;
        parameter.sending |= type->variant == TL_MODIFIER_SENDING;
        if (type->variant > TL_MODIFIER_OWNED)
            continue;
        stated = true;
        parameter.ownership = type->variant == TL_MODIFIER_INOUT   ? TL_OWNERSHIP_INOUT
                              : type->variant == TL_MODIFIER_OWNED ? TL_OWNERSHIP_OWNED
                                                                   : TL_OWNERSHIP_BORROWED;
    }
    if (!stated && parameter.sending)
        parameter.ownership = TL_OWNERSHIP_OWNED;
    // A closure that does not escape lives in the caller's frame, so nothing can own it.
    if (type->kind == TL_NODE_FUNCTION_TYPE &&
        (type->variant == TL_CONVENTION_NOESCAPE || type->variant == TL_CONVENTION_AUTOCLOSURE))
        parameter.ownership = TL_OWNERSHIP_BORROWED;
    parameter.type = type;
    return parameter;
}

/// The parameters are `value`, if there is one, and then those of the function type `type`, if there is one.
static bool read_parameters(tl_arena *arena, const tl_node *value, const tl_node *type, const tl_node *labels,
                            tl_ownership usual, tl_signature *signature) {
    const tl_node *elements = type ? type->child[TL_FUNCTION_PARAMETERS] : &tl_empty_tuple;
    signature->parameter_count = (size_t)elements->count + (value != NULL);
    if (!signature->parameter_count)
        return true;
    tl_parameter *next = tl_arena_array(arena, signature->parameter_count, sizeof *next);
    signature->parameters = next;
    if (!next)
        return false;
    if (value)
        *next++ = read_parameter(value, usual);
    for (size_t i = 0; i < elements->count; i++, next++) {
        const tl_node *element = elements->child[i], *label = labels ? labels->child[i] : NULL;
        *next = read_parameter(element->child[0], usual);
        next->variadic = element->flags & TL_NODE_VARIADIC;
        if (next->isolated)
            signature->isolation = TL_ISOLATION_PARAMETER;
        next->label = label ? tl_arena_copy(arena, label->text, label->length) : NULL;
        if (label && !next->label)
            return false;
    }
    return true;
}

static void read_effects(const tl_node *type, tl_signature *signature) {
    signature->result = type->child[TL_FUNCTION_RESULT];
    signature->thrown = type->child[TL_FUNCTION_THROWN];
    signature->global_actor = type->child[TL_FUNCTION_ACTOR];
    signature->throws = type->flags & TL_NODE_THROWS;
    signature->is_async = type->flags & TL_NODE_ASYNC;
    signature->sending_result = type->flags & TL_NODE_SENDING_RESULT;
    signature->isolation = signature->global_actor              ? TL_ISOLATION_GLOBAL_ACTOR
                           : type->flags & TL_NODE_ISOLATED_ANY ? TL_ISOLATION_ANY
                           : type->flags & TL_NODE_NONSENDING   ? TL_ISOLATION_CALLER
                                                                : TL_ISOLATION_UNSTATED;
}

static void read_self(const tl_node *entity, tl_signature *signature) {
    const tl_node *context = tl_node_context(entity), *type = tl_node_unbound(context);
    if (context->kind == TL_NODE_EXTENSION)
        signature->extension_generics = context->child[2];
    if (!tl_node_is_nominal(type) || entity->kind == TL_NODE_CLOSURE)
        return;
    signature->self_type = type;
    signature->self_kind = entity->flags & (TL_NODE_STATIC | TL_NODE_ALLOCATING) ? TL_SELF_METATYPE : TL_SELF_INSTANCE;
}

/// Whether the mangling gives all that the function takes.
static bool has_signature(const tl_node *entity) {
    if (entity->kind == TL_NODE_IMPLIED)
        return !tl_node_is_helper(entity);
    if (entity->kind == TL_NODE_ACCESSOR) {
        if (entity->variant > TL_ACCESSOR_WILL_SET && entity->variant != TL_ACCESSOR_GLOBAL_GET)
            return false;
        entity = entity->child[0];
        if (entity->kind == TL_NODE_VARIABLE)
            return true;
    } else if (entity->kind != TL_NODE_FUNCTION && entity->kind != TL_NODE_INITIALIZER &&
               entity->kind != TL_NODE_CLOSURE) {
        return false;
    }
    const tl_node *type = entity->child[TL_DECLARED_TYPE];
    return type && tl_node_ungeneric(type)->kind == TL_NODE_FUNCTION_TYPE;
}

static talon_status fail_unsigned(const tl_symbol *symbol, talon_error *error) {
    tl_text name = {0};
    tl_symbol_name(&name, symbol, TL_SPELL_ENTRY);
    tl_fail(error, TALON_ERROR_UNSUPPORTED,
            "the symbol of %s does not give a signature; name a function, initializer, getter or setter",
            tl_text_string(&name));
    tl_text_free(&name);
    return TALON_ERROR_UNSUPPORTED;
}

talon_status tl_signature_read(tl_arena *arena, const tl_symbol *symbol, tl_signature *signature, talon_error *error) {
    const tl_node *entity = symbol->entity;
    if (!entity || !has_signature(entity))
        return fail_unsigned(symbol, error);
    *signature = (tl_signature){.result = &tl_empty_tuple};
    read_self(entity, signature);
    if (entity->kind == TL_NODE_IMPLIED)
        return TALON_OK;

    const tl_node *declaration = tl_node_storage(entity), *type = declaration->child[TL_DECLARED_TYPE];
    if (type->kind == TL_NODE_GENERIC)
        signature->generics = type->child[0];
    type = tl_node_ungeneric(type);
    const tl_node *function = declaration->kind == TL_NODE_VARIABLE ? NULL : type;
    if (function)
        read_effects(function, signature);
    else // the type of a weak or unowned property says so, but its accessors take a strong reference
        signature->result = type->kind == TL_NODE_MODIFIED ? type->child[0] : type;

    const bool is_accessor = entity->kind == TL_NODE_ACCESSOR, sets = is_accessor && entity->variant == TL_ACCESSOR_SET;
    const tl_node *value = sets || (is_accessor && entity->variant == TL_ACCESSOR_WILL_SET) ? signature->result : NULL;
    if (value)
        signature->result = &tl_empty_tuple;
    signature->yields =
        is_accessor && entity->variant >= TL_ACCESSOR_MODIFY && entity->variant <= TL_ACCESSOR_YIELDING_BORROW;
    const tl_ownership usual = sets || entity->kind == TL_NODE_INITIALIZER ? TL_OWNERSHIP_OWNED : TL_OWNERSHIP_BORROWED;
    return read_parameters(arena, value, function, declaration->child[TL_DECLARED_LABELS], usual, signature)
               ? TALON_OK
               : tl_fail_memory(error);
}

static bool mentions_opaque_result(const tl_node *type) {
    for (size_t i = 0; i < type->count; i++)
        if (type->child[i] && mentions_opaque_result(type->child[i]))
            return true;
    return type->kind == TL_NODE_OPAQUE_RESULT;
}

static const char *parameter_difference(const tl_signature *a, const tl_signature *b) {
    if (a->parameter_count != b->parameter_count)
        return "the numbers of parameters differ";
    for (size_t i = 0; i < a->parameter_count; i++) {
        const tl_parameter *x = &a->parameters[i], *y = &b->parameters[i];
        if (!tl_node_equal(x->type, y->type) || x->variadic != y->variadic)
            return "the types of a parameter differ";
        if (x->ownership != y->ownership)
            return "the ownership of a parameter differs";
        if (x->isolated != y->isolated)
            return "their isolation differs";
    }
    return NULL;
}

const char *tl_signature_difference(const tl_signature *a, const tl_signature *b) {
    if (a->self_kind != b->self_kind)
        return "they do not take the same kind of self";
    const char *difference = parameter_difference(a, b);
    if (difference)
        return difference;
    if (!tl_node_equal(a->result, b->result))
        return "the result types differ";
    if (a->result != b->result && mentions_opaque_result(a->result))
        return "each has an opaque result type of its own";
    if (a->throws != b->throws)
        return "only one of them throws";
    if (!tl_node_equal(a->thrown, b->thrown))
        return "the types that they throw differ";
    if (a->is_async != b->is_async)
        return "only one of them is async";
    if (a->yields != b->yields)
        return "only one of them is a coroutine";
    if (a->isolation != b->isolation || !tl_node_equal(a->global_actor, b->global_actor))
        return "their isolation differs";
    if (!tl_node_equal(a->generics, b->generics))
        return "their generic parameters or constraints differ";
    // An extension of another module's type may carry its generic parameters and no constraint.
    const tl_node *x = a->extension_generics, *y = b->extension_generics;
    return tl_node_equal(x && x->count > 1 ? x : NULL, y && y->count > 1 ? y : NULL)
               ? NULL
               : "the constraints of their extensions differ";
}

static void print_parameter(const tl_printer *p, const tl_parameter *parameter) {
    put(p, parameter->label ? parameter->label : "_");
    put(p, ": ");
    put(p, parameter->isolated ? "isolated " : "");
    put(p, parameter->ownership == TL_OWNERSHIP_INOUT   ? "inout "
           : parameter->ownership == TL_OWNERSHIP_OWNED ? "consuming "
                                                        : "");
    const bool escapes = parameter->type->kind == TL_NODE_FUNCTION_TYPE && parameter->ownership != TL_OWNERSHIP_INOUT &&
                         (parameter->type->variant == TL_CONVENTION_ESCAPING ||
                          parameter->type->variant == TL_CONVENTION_ESCAPING_AUTOCLOSURE);
    put(p, escapes ? "@escaping " : "");
    tl_print(p, parameter->type);
    put(p, parameter->variadic ? "..." : "");
}

static size_t count_depths(const tl_signature *signature) {
    size_t depths = tl_count_depths(signature->result);
    for (size_t i = 0; i < signature->parameter_count; i++) {
        const size_t used = tl_count_depths(signature->parameters[i].type);
        depths = used > depths ? used : depths;
    }
    return depths;
}

void tl_signature_print(tl_text *out, const tl_signature *signature) {
    const tl_printer p = {.out = out, .source = true};
    put(&p, signature->isolation == TL_ISOLATION_CALLER ? "nonisolated(nonsending) " : "");
    if (signature->generics)
        tl_print_generics(&p, signature->generics, count_depths(signature));
    put(&p, "(");
    for (size_t i = 0; i < signature->parameter_count; i++) {
        put(&p, i ? ", " : "");
        print_parameter(&p, &signature->parameters[i]);
    }
    put(&p, ")");
    tl_print_effects(&p, (signature->is_async ? TL_NODE_ASYNC : 0U) | (signature->throws ? TL_NODE_THROWS : 0U),
                     signature->thrown);
    put(&p, signature->yields ? " yields " : " -> ");
    tl_print(&p, signature->result);
    if (signature->extension_generics && signature->extension_generics->count > 1) {
        put(&p, " where ");
        tl_print_joined(&p, signature->extension_generics, 1, ", ");
    }
}
