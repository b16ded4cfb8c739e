// Closures that are passed to generic functions.
//
// A parameter of type `(T) -> U` calls its closure with addresses, whatever T and U stand for, while a closure from
// anywhere else takes what its own type says. As Swift does, a call wraps the one in the other.
#include "call/adapter.h"

#include "call/invocation.h"

#include <stdlib.h>

struct tl_adapter {
    tl_callee formal;    ///< How the generic function calls it.
    talon_call *natural; ///< How the closure wants to be called.
};

typedef struct wrapped {
    talon_call *owner; ///< Holds the adapter.
    const tl_adapter *adapter;
    talon_closure closure;
} wrapped;

static talon_status make_adapter(tl_scope *scope, const tl_typer *typer, const tl_node *formal, const talon_type *type,
                                 tl_adapter *adapter, talon_error *error) {
    tl_callee *callee = &adapter->formal;
    *callee = (tl_callee){.name = talon_type_name(type), .is_typed = true};
    TL_TRY(tl_lower_closure(scope, formal, &callee->plan, error));
    TL_TRY(tl_type_plan(typer, &callee->plan, false, &callee->typed, error));
    TL_TRY(tl_refuse_generic_closure(&callee->plan.result, &callee->typed.result, error));
    for (size_t i = 0; i < callee->plan.parameter_count; i++)
        TL_TRY(tl_refuse_generic_closure(&callee->plan.parameters[i], &callee->typed.parameters[i], error));
    if (callee->plan.is_async)
        return tl_refuse_type(error, formal, "is a closure that is both generic and async");
    return talon_call_prepare_closure(type, &adapter->natural, error);
}

talon_status tl_refuse_generic_closure(const tl_lowered *value, const tl_typed *typed, talon_error *error) {
    if (value->type == NULL || !tl_mentions_parameter(value->type, 0) || !tl_type_has_bare_closure(typed->type))
        return TALON_OK;
    return tl_refuse_type(error, value->type, "is generic and holds a closure, which takes another form there");
}

talon_status tl_adapters_create(talon_call *call, tl_scope *scope, const tl_typer *typer, talon_error *error) {
    const tl_plan *plan = &call->plan;
    TL_TRY(tl_refuse_generic_closure(&plan->result, &call->typed.result, error));
    for (size_t i = 0; i < plan->parameter_count; i++) {
        const tl_lowered *parameter = &plan->parameters[i];
        const tl_typed *typed = &call->typed.parameters[i];
        if (parameter->type->kind != TL_NODE_FUNCTION_TYPE || typed->is_inout ||
            !tl_mentions_parameter(parameter->type, 0)) {
            TL_TRY(tl_refuse_generic_closure(parameter, typed, error));
            continue;
        }
        if (call->adapters == NULL &&
            (call->adapters = tl_arena_array(&call->arena, plan->parameter_count, sizeof(tl_adapter))) == NULL)
            return tl_fail_memory(error);
        TL_TRY(make_adapter(scope, typer, parameter->type, typed->type, &call->adapters[i], error));
    }
    return TALON_OK;
}

void tl_adapters_release(talon_call *call) {
    for (size_t i = 0; call->adapters != NULL && i < call->plan.parameter_count; i++)
        talon_call_release(call->adapters[i].natural);
}

static void forward(talon_invocation *invocation, void *context) {
    wrapped *inner = context;
    tl_invocation_forward(invocation, inner->adapter->natural, talon_closure_value(&inner->closure));
}

static void release_wrapped(void *context) {
    wrapped *inner = context;
    talon_closure_release(inner->closure);
    talon_call_release(inner->owner);
    free(inner);
}

void tl_adapted_release(const talon_call *call, talon_value *adapted) {
    talon_closure *closures = (talon_closure *)(adapted + call->plan.parameter_count);
    for (size_t i = 0; i < call->plan.parameter_count; i++)
        talon_closure_release(closures[i]);
    free(adapted);
}

talon_value *tl_adapt_arguments(const talon_call *call, const talon_value *arguments) {
    const size_t count = call->plan.parameter_count;
    talon_value *adapted = calloc(count, sizeof(talon_value) + sizeof(talon_closure));
    talon_closure *closures = adapted ? (talon_closure *)(adapted + count) : NULL;
    for (size_t i = 0; adapted != NULL && i < count; i++) {
        const tl_adapter *adapter = &call->adapters[i];
        adapted[i] = arguments[i];
        if (adapter->natural == NULL)
            continue;
        wrapped *inner = malloc(sizeof *inner);
        if (inner == NULL) {
            tl_adapted_release(call, adapted);
            return NULL;
        }
        *inner = (wrapped){(talon_call *)call, adapter, {.type = arguments[i].type}};
        __atomic_add_fetch(&inner->owner->references, 1, __ATOMIC_RELAXED);
        tl_value_initialize(arguments[i].type, &inner->closure, arguments[i].data);
        const tl_handling handling = {.callee = &adapter->formal, .handler = forward, .context = inner};
        closures[i] = tl_closure_make(arguments[i].type, &handling, NULL, release_wrapped);
        adapted[i].data = &closures[i];
    }
    return adapted;
}
