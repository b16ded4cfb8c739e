// C handlers as links of a chain.
#include "base/host.h"
#include "base/options.h"
#include "call/invocation.h"
#include "call/task.h"
#include "hook/hook.h"
#include "os/threads.h"

#include <stdlib.h>

void tl_handler_link(void);
tl_step tl_handler_link_run(tl_frame *frame, const tl_link *link);

/// A thread may be inside a link long after its removal, so these are kept, and shared by all hooks of one function.
typedef struct lowered {
    struct lowered *older;
    tl_callee *callee;
    tl_lower_hints hints;
    size_t context_size;
    bool reads_self;
} lowered;

enum {
    DATA_LOWERED,
    DATA_HANDLER,
    DATA_CONTEXT
};

static lowered *newest;

tl_step tl_handler_link_run(tl_frame *frame, const tl_link *link) {
    const lowered *function = link->data[DATA_LOWERED];
    const tl_handling handling = {function->callee,         (talon_handler *)link->data[DATA_HANDLER],
                                  link->data[DATA_CONTEXT], __atomic_load_n(&link->next, __ATOMIC_ACQUIRE),
                                  function->context_size,   false,
                                  function->reads_self};
    return tl_invocation_run(&handling, frame);
}

static const lowered *find_lowered(const tl_function *function, const tl_lower_hints *hints) {
    for (const lowered *known = __atomic_load_n(&newest, __ATOMIC_ACQUIRE); known != NULL; known = known->older)
        if (known->hints.entry == hints->entry && known->hints.self_convention == hints->self_convention &&
            known->hints.getter_effect == hints->getter_effect &&
            strcmp(known->callee->symbol, function->code.mangled) == 0)
            return known;
    return NULL;
}

/// Fails now for what would otherwise fail in every call.
static talon_status check_callee(const tl_callee *callee, talon_error *error) {
    const tl_plan *plan = &callee->plan;
    TL_TRY(tl_plan_require_settled(plan, error));
    if (plan->is_async && plan->self_may_be_inout && plan->stack_size > 0)
        return tl_fail(error, TALON_ERROR_AMBIGUOUS,
                       "its symbol does not say whether it is mutating; give the self_convention in the options");
    if (plan->is_async)
        TL_TRY(tl_tasks_require(error));
    return tl_callee_check_types(callee, error);
}

static talon_status lower(const tl_function *function, const talon_handler_options *options, const lowered **found,
                          talon_error *error) {
    const tl_lower_hints hints = {function->code.entry, function->code.traits & TL_SYMBOL_ASYNC, options->getter_effect,
                                  options->self_convention};
    if ((*found = find_lowered(function, &hints)) != NULL)
        return TALON_OK;
    if (hints.is_async && function->async_pointer == 0)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "its async function pointer was stripped");
    lowered *made = calloc(1, sizeof *made);
    if (made == NULL)
        return tl_fail_memory(error);
    talon_status status = tl_callee_create_with(function->code.mangled, &hints, &made->callee, error);
    if (status == TALON_OK)
        status = check_callee(made->callee, error);
    if (status != TALON_OK) {
        tl_callee_release(made->callee);
        free(made);
        return status;
    }
    made->hints = hints;
    const tl_scope scope = tl_live_scope(&made->callee->arena);
    made->reads_self = tl_scope_register_use(&scope, hints.entry, TL_INPUT_SELF) == TL_USE_READ;
    made->context_size = hints.is_async ? tl_u32_at((const void *)function->async_pointer, TL_ASYNC_CONTEXT_SIZE) : 0;
    tl_lock();
    made->older = newest;
    __atomic_store_n(&newest, made, __ATOMIC_RELEASE);
    tl_unlock();
    *found = made;
    return TALON_OK;
}

static talon_status describe_link(const tl_function *function, const talon_handler_options *options, tl_link_spec *spec,
                                  talon_error *error) {
    if (function->is_requirement)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "it is a requirement; name the method of a type that conforms");
    if (function->code.kind == TL_DECLARATION_DEINITIALIZER || function->inner_entry != 0)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "a class's init and deinit each have two entries; use a hook class or an observer");
    if (function->code.mangled == NULL)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "its symbol, which holds its signature, was stripped");
    const lowered *found;
    TL_TRY(lower(function, options, &found, error));
    spec->data[DATA_LOWERED] = (void *)found;
    if (function->named_owner == 0 || function->named_owner == function->owner)
        return TALON_OK;
    return tl_type_from_descriptor((const void *)function->named_owner, NULL, 0, &spec->only_class, error);
}

static talon_status install(talon_hook *hook, const tl_function *function, const talon_handler_options *options,
                            tl_link_spec *spec, talon_error *error) {
    if (!function->is_requirement)
        TL_TRY(tl_function_require_entry(function, error));
    const talon_status status = describe_link(function, options, spec, error);
    if (status != TALON_OK)
        return tl_fail_within(error, status, "cannot replace %s", function->code.name);
    TL_TRY(tl_hook_add_function(hook, function, spec, error));
    return tl_hook_commit(hook, error);
}

talon_status talon_replace_with_handler(const char *name, talon_handler *handler, void *context,
                                        const talon_handler_options *options, talon_hook **hook, talon_error *error) {
    TL_DEFER_TO_HOST(talon_replace_with_handler, name, handler, context, options, hook, error);
    talon_handler_options chosen = {0};
    TL_TRY(TL_OPTIONS_READ(&chosen, options, error));
    if (handler == NULL)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot replace %s: the handler is null", name);
    tl_link_spec spec = {.code = tl_pointer_strip((const void *)tl_handler_link),
                         .data = {[DATA_HANDLER] = (void *)handler, [DATA_CONTEXT] = context},
                         .only_object = chosen.object,
                         .partial = chosen.partial};
    talon_hook *made = tl_hook_create();
    if (made == NULL)
        return tl_fail_memory(error);
    tl_arena arena = {0};
    tl_function function;
    talon_status status = tl_function_find(&arena, NULL, name, &function, error);
    if (status == TALON_OK)
        status = install(made, &function, &chosen, &spec, error);
    tl_arena_free(&arena);
    if (status == TALON_OK)
        *hook = made;
    else
        talon_hook_remove(made, NULL);
    return status;
}
