// The generic arguments of a prepared call.
#include "call/call.h"

static talon_status bind_context(const talon_call *call, tl_scope *scope, tl_bindings_buffer *bindings,
                                 talon_error *error) {
    const tl_generics *generics = &call->plan.generics;
    const talon_type *self = call->info.self_type;
    *bindings = (tl_bindings_buffer){.bindings = {bindings->types, bindings->counts, 0, self}};
    if (call->owner == NULL)
        return TALON_OK;
    if (call->owner->kind == TL_NODE_PROTOCOL)
        return tl_bindings_push(bindings, &self, 1, error);
    if (generics->context_depth_count == 0)
        return TALON_OK;
    tl_address descriptor;
    TL_TRY(tl_scope_descriptor(scope, call->owner, &descriptor, error));
    TL_TRY(tl_bindings_of_type(tl_type_ancestor(self, (const void *)descriptor), bindings, error));
    bindings->bindings.dynamic_self = self;
    return TALON_OK;
}

static talon_status bind_own(const tl_generics *generics, const talon_call_options *options,
                             tl_bindings_buffer *bindings, talon_error *error) {
    size_t wanted = 0;
    for (size_t depth = generics->context_depth_count; depth < generics->depth_count; depth++)
        wanted += generics->counts[depth];
    if (options->generic_argument_count != wanted || (wanted > 0 && options->generic_arguments == NULL))
        return tl_fail(error, TALON_ERROR_MISMATCH, "it takes %zu generic argument%s, and the options give %zu", wanted,
                       wanted == 1 ? "" : "s", options->generic_arguments ? options->generic_argument_count : 0);
    for (size_t i = 0; i < wanted; i++)
        if (options->generic_arguments[i] == NULL)
            return tl_fail(error, TALON_ERROR_ARGUMENT, "generic argument %zu is null", i + 1);
    const talon_type *const *next = options->generic_arguments;
    for (size_t depth = generics->context_depth_count; depth < generics->depth_count; next += generics->counts[depth++])
        TL_TRY(tl_bindings_push(bindings, next, generics->counts[depth], error));
    return TALON_OK;
}

static talon_status check_requirement(tl_scope *scope, const tl_node *requirement, const tl_bindings *bindings,
                                      talon_error *error) {
    const talon_type *subject, *other;
    TL_TRY(tl_type_from_node(requirement->child[0], bindings, &subject, error));
    if (requirement->variant == TL_REQUIREMENT_PROTOCOL) {
        tl_protocol_traits traits;
        const void *table;
        TL_TRY(tl_protocol_traits_of(scope, requirement->child[1], &traits, error));
        return traits.has_witness_table ? tl_conformance_from_node(subject, requirement->child[1], &table, error)
                                        : TALON_OK;
    }
    if (requirement->variant == TL_REQUIREMENT_LAYOUT) {
        if (talon_type_is_class(subject) || tl_type_is_any_object(subject))
            return TALON_OK;
        return tl_fail(error, TALON_ERROR_MISMATCH, "%s must be a class", talon_type_name(subject));
    }
    TL_TRY(tl_type_from_node(requirement->child[1], bindings, &other, error));
    const bool inherits = requirement->variant == TL_REQUIREMENT_SUPERCLASS;
    if (subject == other || (inherits && talon_type_is_class(subject) && talon_class_inherits(subject, other)))
        return TALON_OK;
    return tl_fail(error, TALON_ERROR_MISMATCH, "%s must %s %s", talon_type_name(subject),
                   inherits ? "inherit from" : "be the same type as", talon_type_name(other));
}

talon_status tl_call_bind(talon_call *call, tl_scope *scope, const talon_call_options *options,
                          tl_bindings_buffer *bindings, talon_error *error) {
    const tl_plan *plan = &call->plan;
    TL_TRY(bind_context(call, scope, bindings, error));
    TL_TRY(bind_own(&plan->generics, options, bindings, error));
    for (size_t i = 0; i < plan->generics.requirement_count; i++)
        TL_TRY(check_requirement(scope, plan->generics.requirements[i], &bindings->bindings, error));

    tl_constant_word *next = call->constants = tl_arena_array(&call->arena, plan->hidden_count + 2, sizeof *next);
    if (next == NULL)
        return tl_fail_memory(error);
    for (const tl_hidden *hidden = plan->hidden; hidden != NULL && hidden < plan->hidden + plan->hidden_count;
         hidden++) {
        const talon_type *type;
        TL_TRY(tl_type_from_node(hidden->type, &bindings->bindings, &type, error));
        *next = (tl_constant_word){hidden->location, type};
        if (hidden->protocol != NULL)
            TL_TRY(tl_conformance_from_node(type, hidden->protocol, &next->value, error));
        next++;
    }
    for (size_t i = 0; plan->takes_isolation && i < 2; i++)
        *next++ = (tl_constant_word){plan->isolation[i], NULL};
    call->constant_count = (size_t)(next - call->constants);
    return TALON_OK;
}
