// The handler sees copies of the bits in the frame. What the caller handed over stays untouched until the call ends, so
// that the next hook can be called again, and so that the call can still be passed on if memory runs out.
#include "call/invocation.h"

#include "call/parts.h"
#include "call/steps.h"
#include "call/task.h"
#include "call/wary.h"
#include "meta/runtime.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum outcome {
    OUTCOME_NONE,
    OUTCOME_RESULT,
    OUTCOME_THROWN,
    OUTCOME_UNREAD, ///< A getter threw a typed error, which stays in the registers of `next`.
} outcome;

struct talon_invocation {
    tl_frame next; ///< The call of the next hook.
    tl_frame *entry;
    tl_handling handling;
    const tl_typed_plan *typed;
    talon_value self;
    talon_value *given, *current; ///< An argument whose data differs between the two is a copy of the handler's.
    uint8_t *scratch;
    void *result, *spare; ///< A new result is made in `spare`, since it may be a copy of the old.
    outcome outcome;
    talon_thrown *thrown;
    talon_status failure; ///< Why the call could not be opened. It is then passed on as it came.
    bool will_await, has_awaited;
    talon_handler *continuation;
    void *continuation_context;
    tl_arena arena;
    uint64_t buffer[128];
};

static talon_status open_arguments(talon_invocation *in) {
    const tl_typed_plan *typed = in->typed;
    const size_t count = typed->parameter_count;
    if ((in->given = tl_arena_alloc(&in->arena, (2 * count + 1) * sizeof(talon_value))) == NULL)
        return TALON_ERROR_NO_MEMORY;
    in->current = in->given + count;
    in->self = TALON_NO_VALUE;
    if (typed->self.type != NULL && !typed->plan->self_may_be_inout)
        TL_TRY(tl_view(&typed->self, in->entry, in->entry, &in->arena, &in->self, NULL));
    for (size_t i = 0; i < count; i++) {
        TL_TRY(tl_view(&typed->parameters[i], in->entry, in->entry, &in->arena, &in->given[i], NULL));
        in->current[i] = in->given[i];
    }
    return TALON_OK;
}

/// Takes all the memory that the call can need, except for changed arguments.
static talon_status open_call(talon_invocation *in, const tl_handling *handling, tl_frame *entry) {
    in->entry = entry;
    in->handling = *handling;
    in->outcome = OUTCOME_NONE;
    in->will_await = in->has_awaited = false;
    in->continuation = NULL;
    in->failure = TALON_OK;
    in->arena = tl_arena_over(in->buffer, sizeof in->buffer);
    const tl_plan *plan = &handling->callee->plan;
    if (plan->is_async) {
        uint8_t *stack = tl_arena_value(&in->arena, plan->stack_size);
        if (stack == NULL || (in->entry = tl_arena_value(&in->arena, sizeof *entry)) == NULL)
            return TALON_ERROR_NO_MEMORY;
        *in->entry = *entry;
        in->entry->stack = memcpy(stack, entry->stack, plan->stack_size);
    }
    if (!handling->callee->is_typed)
        TL_TRY(tl_wary_check_types(handling->callee, in->entry, NULL));
    TL_TRY(tl_callee_types(handling->callee, in->entry, &in->arena, &in->typed, NULL));
    const size_t result_size = tl_value_room(talon_type_get_size(in->typed->result.type));
    in->scratch = tl_arena_value(&in->arena, in->typed->scratch_size + 2 * result_size + plan->stack_size);
    if (in->scratch == NULL)
        return TALON_ERROR_NO_MEMORY;
    in->result = in->scratch + in->typed->scratch_size;
    in->spare = (uint8_t *)in->result + result_size;
    in->next.stack = (uint8_t *)in->spare + result_size;
    return open_arguments(in);
}

static void clear_outcome(talon_invocation *in) {
    if (in->outcome == OUTCOME_RESULT)
        talon_value_destroy((talon_value){in->typed->result.type, in->result});
    if (in->outcome == OUTCOME_THROWN)
        talon_thrown_release(in->thrown);
    in->outcome = OUTCOME_NONE;
}

/// Makes the value in `spare` the result.
static void adopt_spare(talon_invocation *in) {
    clear_outcome(in);
    void *free_storage = in->result;
    in->result = in->spare;
    in->spare = free_storage;
    in->outcome = OUTCOME_RESULT;
}

static void adopt_thrown(talon_invocation *in, talon_thrown *thrown) {
    clear_outcome(in);
    in->thrown = thrown;
    in->outcome = thrown ? OUTCOME_THROWN : OUTCOME_UNREAD;
}

/// Self and the generic arguments stay as they came.
static void load_next(talon_invocation *in) {
    uint8_t *stack = in->next.stack;
    memcpy(in->next.gpr, in->entry->gpr, TL_FRAME_STACK);
    if (in->typed->plan->self_kind == TALON_SELF_KIND_VALUE)
        memcpy(in->next.fpr, in->entry->fpr, sizeof in->next.fpr);
    if (in->typed->plan->stack_size > 0)
        memcpy(stack, in->entry->stack, in->typed->plan->stack_size);
    tl_frame_load(in->typed, in->typed->self.is_copied ? in->self.data : NULL, in->current, in->spare, in->scratch,
                  &in->next);
}

static void unload_next(talon_invocation *in, const tl_frame *exit) {
    if (tl_frame_error(in->typed->plan, exit) != 0) {
        adopt_thrown(in, tl_frame_take_thrown(in->typed, &in->next, exit));
        return;
    }
    tl_collect(&in->typed->result, &in->next, exit, in->spare);
    adopt_spare(in);
}

static void deliver_thrown(talon_invocation *in, tl_frame *exit) {
    const tl_typed_plan *typed = in->typed;
    uint64_t *error_register = typed->plan->is_async ? &exit->self : &exit->error;
    *error_register = typed->error.type ? 1 : (uintptr_t)in->thrown;
    if (typed->error.type == NULL)
        return;
    void *value = in->scratch + typed->error.scratch;
    tl_value_initialize(typed->error.type, value,
                        typed->error_conformance ? talon_thrown_get_value(in->thrown).data : (void *)&in->thrown);
    tl_deliver(&typed->error, value, in->entry, exit);
    talon_thrown_release(in->thrown);
}

/// Hands the outcome to the caller, and ends the arguments that the function consumes.
static void close_call(talon_invocation *in, tl_frame *exit) {
    const tl_typed_plan *typed = in->typed;
    for (size_t i = 0; i < typed->parameter_count; i++) {
        if (in->current[i].data != in->given[i].data)
            talon_value_destroy(in->current[i]);
        if (typed->parameters[i].is_copied)
            talon_value_destroy(in->given[i]);
    }
    if (typed->self.is_copied)
        talon_value_destroy(in->self);
    exit->x87_count = typed->plan->x87_count;
    if (typed->plan->is_async)
        exit->self = 0;
    if (in->outcome == OUTCOME_RESULT) {
        tl_deliver(&typed->result, in->result, in->entry, exit);
    } else if (in->outcome == OUTCOME_THROWN) {
        deliver_thrown(in, exit);
    } else if (in->outcome == OUTCOME_UNREAD) {
        memcpy(exit->result_gpr, in->next.result_gpr, sizeof exit->result_gpr);
        exit->error = in->next.error;
    }
    tl_arena_free(&in->arena);
}

static bool lacks_outcome(const talon_invocation *in) {
    return in->outcome == OUTCOME_NONE && in->typed->result.type != talon_type_get_standard(TALON_TYPE_VOID);
}

/// Passes the call on as it came. A closure has nowhere to pass it, and its caller is about to read the result.
static tl_step pass_on(const tl_handling *handling, const char *reason) {
    if (handling->next != NULL)
        return (tl_step){tl_pointer_strip(handling->next), 0};
    fprintf(stderr, "talon: a closure of type %s %s, so it cannot return\n", handling->callee->name, reason);
    abort();
}

/// The handler still runs, and each thing that it tries tells it what is wrong.
static tl_step run_unopened(talon_invocation *in, talon_status failure) {
    static const tl_typed_plan nothing;
    tl_arena_free(&in->arena);
    in->typed = &nothing;
    in->self = TALON_NO_VALUE;
    in->failure = failure;
    if (in->handling.next != NULL)
        in->handling.handler(in, in->handling.context);
    return pass_on(&in->handling, "ran out of memory");
}

static talon_status require_open(const talon_invocation *in, talon_error *error) {
    if (in->failure == TALON_OK || in->failure == TALON_ERROR_NO_MEMORY)
        return in->failure == TALON_OK ? TALON_OK : tl_fail_memory(error);
    if (in->failure == TALON_ERROR_DELETED)
        return tl_fail_not_passed(error, in->handling.callee->name, "a generic argument");
    return tl_fail(error, in->failure, "Talon cannot pass the types of this call of %s", in->handling.callee->name);
}

static tl_step run_async(const tl_handling *handling, tl_frame *frame) {
    talon_invocation *in = malloc(sizeof *in);
    if (in == NULL)
        return run_unopened(&(talon_invocation){.handling = *handling}, TALON_ERROR_NO_MEMORY);
    const talon_status status = open_call(in, handling, frame);
    if (status != TALON_OK) {
        const tl_step step = run_unopened(in, status);
        free(in);
        return step;
    }
    handling->handler(in, handling->context);
    const size_t stack_size = in->typed->plan->stack_size;
    if (!in->will_await && !lacks_outcome(in)) {
        close_call(in, frame);
        free(in);
        return tl_task_return(frame, stack_size);
    }
    const tl_step step = pass_on(handling, "set no result");
    in->will_await = false;
    in->has_awaited = true;
    load_next(in);
    uint8_t *stack = memcpy(frame->stack, in->next.stack, stack_size);
    *frame = in->next;
    frame->stack = stack;
    tl_task_push(frame, handling->context_size, tl_invocation_resume, in);
    return step;
}

tl_step tl_invocation_continue(tl_frame *exit) {
    talon_invocation *in = tl_task_pop(exit);
    unload_next(in, exit);
    if (in->continuation != NULL)
        in->continuation(in, in->continuation_context);
    close_call(in, exit);
    free(in);
    return tl_task_return(exit, 0);
}

tl_step tl_invocation_run(const tl_handling *handling, tl_frame *frame) {
    if (handling->callee->plan.is_async)
        return run_async(handling, frame);
    talon_invocation in;
    const talon_status status = open_call(&in, handling, frame);
    if (status != TALON_OK)
        return run_unopened(&in, status);
    handling->handler(&in, handling->context);
    if (lacks_outcome(&in)) {
        pass_on(handling, "set no result");
        talon_invocation_call_next(&in, NULL);
    }
    close_call(&in, frame);
    return (tl_step){NULL, 0};
}

void tl_invocation_forward(talon_invocation *invocation, const talon_call *call, talon_value closure) {
    talon_thrown *thrown = NULL;
    const talon_value result = {invocation->typed->result.type, invocation->spare};
    const talon_status status = talon_call_invoke(call, closure, invocation->current,
                                                  invocation->typed->parameter_count, result, &thrown, NULL);
    if (status == TALON_OK)
        adopt_spare(invocation);
    else if (status == TALON_ERROR_THROWN)
        adopt_thrown(invocation, thrown);
}

// ---- What a handler calls ----

/// An optimised caller need not pass what the original ignores, so a value with references is checked first.
static talon_value checked(const talon_invocation *in, talon_value value) {
    if (value.type == NULL || in->handling.passes_everything || tl_value_is_trivial(value.type))
        return value;
    return tl_is_plausible_value(value) ? value : (talon_value){value.type, NULL};
}

talon_value talon_invocation_get_self(const talon_invocation *invocation) {
    return invocation->handling.reads_self ? invocation->self : checked(invocation, invocation->self);
}

size_t talon_invocation_get_argument_count(const talon_invocation *invocation) {
    return invocation->typed->parameter_count;
}

talon_value talon_invocation_get_argument(const talon_invocation *invocation, size_t index) {
    return index < invocation->typed->parameter_count ? checked(invocation, invocation->current[index])
                                                      : TALON_NO_VALUE;
}

static talon_status check_value(const talon_invocation *in, const talon_type *type, talon_value value, const char *what,
                                talon_error *error) {
    talon_status status = tl_value_check(type, value, what, error);
    if (status == TALON_OK && (status = tl_value_require(value, error)) == TALON_OK)
        status = tl_value_require_copyable(type, error);
    return status == TALON_OK ? status : tl_fail_within(error, status, "in %s", in->handling.callee->name);
}

talon_status talon_invocation_set_argument(talon_invocation *invocation, size_t index, talon_value value,
                                           talon_error *error) {
    TL_TRY(require_open(invocation, error));
    if (index >= invocation->typed->parameter_count)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s has no argument at index %zu",
                       invocation->handling.callee->name, index);
    const tl_typed *parameter = &invocation->typed->parameters[index];
    talon_value *current = &invocation->current[index];
    TL_TRY(check_value(invocation, parameter->type, value, "the argument", error));
    if (parameter->is_inout || current->data != invocation->given[index].data) {
        tl_value_assign(parameter->type, current->data, value.data);
        return TALON_OK;
    }
    void *copy = tl_arena_value(&invocation->arena, talon_type_get_size(parameter->type));
    if (copy == NULL)
        return tl_fail_memory(error);
    tl_value_initialize(parameter->type, copy, value.data);
    current->data = copy;
    return TALON_OK;
}

static talon_status require_next(const talon_invocation *in, bool is_async, talon_error *error) {
    const char *name = in->handling.callee->name;
    TL_TRY(require_open(in, error));
    if (in->handling.next == NULL)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "a closure of type %s has no next hook", name);
    if (in->typed->plan->is_async != is_async)
        return tl_fail(error, TALON_ERROR_MISMATCH, "%s is %s; use talon_invocation_%s_next()", name,
                       is_async ? "not async" : "async", is_async ? "call" : "await");
    if (in->has_awaited)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "the next hook of %s can be awaited only once a call", name);
    return TALON_OK;
}

talon_status talon_invocation_call_next(talon_invocation *invocation, talon_error *error) {
    TL_TRY(require_next(invocation, false, error));
    load_next(invocation);
    tl_frame_call(&invocation->next, tl_pointer_sign(invocation->handling.next, TL_SCHEMA_C_FUNCTION, NULL),
                  invocation->typed->plan->stack_size);
    unload_next(invocation, &invocation->next);
    if (invocation->outcome == OUTCOME_RESULT)
        return TALON_OK;
    return tl_fail_thrown(error, invocation->handling.callee->name, invocation->thrown);
}

talon_status talon_invocation_await_next(talon_invocation *invocation, talon_handler *continuation, void *context,
                                         talon_error *error) {
    TL_TRY(require_next(invocation, true, error));
    invocation->will_await = true;
    invocation->continuation = continuation;
    invocation->continuation_context = context;
    return TALON_OK;
}

talon_value talon_invocation_get_result(const talon_invocation *invocation) {
    return (talon_value){invocation->typed->result.type,
                         invocation->outcome == OUTCOME_RESULT ? invocation->result : NULL};
}

const talon_thrown *talon_invocation_get_thrown(const talon_invocation *invocation) {
    return invocation->outcome == OUTCOME_THROWN ? invocation->thrown : NULL;
}

talon_status talon_invocation_set_result(talon_invocation *invocation, talon_value value, talon_error *error) {
    const talon_type *type = invocation->typed->result.type;
    TL_TRY(require_open(invocation, error));
    if (value.type == NULL && value.data == NULL && type == talon_type_get_standard(TALON_TYPE_VOID))
        value.type = type;
    TL_TRY(check_value(invocation, type, value, "the result", error));
    tl_value_initialize(type, invocation->spare, value.data);
    adopt_spare(invocation);
    return TALON_OK;
}

talon_status talon_invocation_throw(talon_invocation *invocation, talon_value value, talon_error *error) {
    const tl_typed_plan *typed = invocation->typed;
    TL_TRY(require_open(invocation, error));
    if (!typed->plan->throws)
        return tl_fail(error, TALON_ERROR_MISMATCH, "%s is not %s to throw", invocation->handling.callee->name,
                       typed->plan->may_throw ? "known, from the getter_effect of the options," : "declared");
    if (typed->error_conformance != NULL)
        TL_TRY(check_value(invocation, typed->error.type, talon_value_get_concrete(value), "the error", error));
    talon_thrown *thrown;
    TL_TRY(talon_thrown_create(value, &thrown, error));
    adopt_thrown(invocation, thrown);
    return TALON_OK;
}
