// Making any prepared call, with every check. quick.c serves the usual ones.
#include "call/adapter.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LOCAL_SCRATCH_SIZE = 512
};

static talon_status check_argument(const talon_call *call, size_t index, talon_value value, talon_error *error) {
    const tl_typed *parameter = &call->typed.parameters[index];
    const bool is_aligned = ((uintptr_t)value.data & parameter->alignment_mask) == 0;
    if (is_aligned && (value.type == parameter->type || !parameter->is_inout) &&
        tl_value_accepts(parameter->type, value))
        return TALON_OK;
    char what[48];
    const char *label = call->plan.parameters[index].label;
    snprintf(what, sizeof what, label ? "argument %zu (%.24s:)" : "argument %zu", index + 1, label);
    TL_TRY(tl_value_check(parameter->type, value, what, error));
    TL_TRY(tl_value_require(value, error));
    return tl_fail(error, TALON_ERROR_MISMATCH, "%s is inout, so it must be exactly %s, not %s", what,
                   talon_type_name(parameter->type), talon_type_name(value.type));
}

talon_status tl_call_check_arguments(const talon_call *call, const talon_value *arguments, size_t count,
                                     talon_error *error) {
    const size_t wanted = call->info.argument_count;
    if (count != wanted || (count > 0 && arguments == NULL))
        return tl_fail(error, TALON_ERROR_MISMATCH, "cannot call %s: it takes %zu argument%s, and was given %zu",
                       call->info.name, wanted, wanted == 1 ? "" : "s", arguments ? count : 0);
    for (size_t i = 0; i < count; i++) {
        const talon_status status = check_argument(call, i, arguments[i], error);
        if (status != TALON_OK)
            return tl_fail_within(error, status, "cannot call %s", call->info.name);
    }
    return TALON_OK;
}

static talon_status check_self(const talon_call *call, talon_value self, talon_error *error) {
    const talon_type *expected = call->info.self_type, *actual = self.type;
    if (call->receiver == TL_CALL_ON_NOTHING)
        return self.type || self.data ? tl_fail(error, TALON_ERROR_MISMATCH, "it is a free function, and takes no self")
                                      : TALON_OK;
    if (call->receiver == TL_CALL_ON_TYPE) {
        if (self.data != NULL)
            return tl_fail(error, TALON_ERROR_MISMATCH, "it is called on a type, so self must have no data");
        if (actual == NULL || actual == expected)
            return TALON_OK;
        if (!talon_type_is_class(actual) || !talon_type_is_class(expected) || !talon_class_inherits(actual, expected))
            return tl_fail(error, TALON_ERROR_MISMATCH, "it is called on the type %s, not on %s",
                           talon_type_name(expected), talon_type_name(actual));
    } else {
        TL_TRY(tl_value_check(expected, self, "self", error));
        TL_TRY(tl_value_require(self, error));
        if (call->receiver != TL_CALL_ON_VALUE && tl_pointer_at(self.data, 0) == NULL)
            return tl_fail(error, TALON_ERROR_ARGUMENT, "self is null");
        actual = call->receiver == TL_CALL_ON_OBJECT ? tl_class_of(tl_pointer_at(self.data, 0)) : expected;
    }
    if (call->needs_exact_self && actual != expected)
        return tl_fail(error, TALON_ERROR_MISMATCH, "it was prepared for %s alone, and cannot serve the subclass %s",
                       talon_type_name(expected), talon_type_name(actual));
    return TALON_OK;
}

talon_status tl_call_check(const talon_call *call, talon_value self, const talon_value *arguments, size_t count,
                           talon_error *error) {
    const talon_status status = check_self(call, self, error);
    if (status != TALON_OK)
        return tl_fail_within(error, status, "cannot call %s", call->info.name);
    return tl_call_check_arguments(call, arguments, count, error);
}

static talon_status check_result(const talon_call *call, talon_value result, talon_error *error) {
    const talon_type *type = call->info.result_type;
    if (result.type == NULL && result.data == NULL)
        return TALON_OK;
    talon_status status = tl_value_require(result, error);
    if (status == TALON_OK && result.type != type &&
        !(talon_type_is_class(type) && talon_type_is_class(result.type) && talon_class_inherits(type, result.type)))
        status = tl_fail(error, TALON_ERROR_MISMATCH, "it returns %s, not %s", talon_type_name(type),
                         talon_type_name(result.type));
    return status == TALON_OK ? status : tl_fail_within(error, status, "cannot call %s", call->info.name);
}

const void *tl_call_load(const talon_call *call, talon_value self, const talon_value *arguments, void *result,
                         uint8_t *scratch, tl_frame *frame) {
    const bool is_passed = call->receiver == TL_CALL_ON_OBJECT || call->receiver == TL_CALL_ON_VALUE;
    // A method that turns out to be mutating finds self here.
    frame->self = (uintptr_t)self.data;
    tl_frame_load(&call->typed, !is_passed ? NULL : self.data ? self.data : scratch, arguments, result, scratch, frame);
    tl_call_load_constants(call, frame);
    if (call->receiver == TL_CALL_ON_CLOSURE) {
        frame->self = (uintptr_t)tl_pointer_at(self.data, TL_WORD);
        return tl_pointer_at(self.data, 0);
    }
    if (call->receiver == TL_CALL_ON_OBJECT)
        return tl_call_target(call, tl_class_of(tl_pointer_at(self.data, 0)));
    const talon_type *type = self.type ? self.type : call->info.self_type;
    if (call->receiver == TL_CALL_ON_TYPE)
        frame->self = (uintptr_t)type;
    return tl_call_target(call, type);
}

talon_status tl_call_fail_thrown(const talon_call *call, const tl_frame *frame, talon_thrown **thrown,
                                 talon_error *error) {
    talon_thrown *box = tl_frame_take_thrown(&call->typed, frame, frame);
    tl_fail_thrown(error, call->info.name, box);
    if (thrown != NULL)
        *thrown = box;
    else
        talon_thrown_release(box);
    return TALON_ERROR_THROWN;
}

static talon_status invoke_checked(const talon_call *call, talon_value self, const talon_value *arguments,
                                   talon_value result, talon_thrown **thrown, talon_error *error) {
    // In order: what the plan needs, the stack arguments, and a result that nobody wants.
    const size_t spare = call->typed.scratch_size + tl_value_room(call->plan.stack_size);
    const size_t size = spare + (result.data ? 0 : talon_type_get_size(call->info.result_type));
    _Alignas(TL_LARGEST_ALIGNMENT) uint8_t local[LOCAL_SCRATCH_SIZE];
    uint8_t *scratch = size < sizeof local ? local : malloc(size + 1);
    if (scratch == NULL)
        return tl_fail_memory(error);
    void *data = result.data ? result.data : scratch + spare;

    tl_frame frame;
    frame.stack = scratch + call->typed.scratch_size;
    const void *code = tl_call_load(call, self, arguments, data, scratch, &frame);
    tl_frame_call(&frame, tl_pointer_sign(code, TL_SCHEMA_C_FUNCTION, NULL), call->plan.stack_size);
    const talon_status status = frame.error ? tl_call_fail_thrown(call, &frame, thrown, error) : TALON_OK;
    if (status == TALON_OK)
        tl_collect(&call->typed.result, &frame, &frame, data);
    if (status == TALON_OK && result.data == NULL)
        talon_value_destroy((talon_value){call->info.result_type, data});
    if (scratch != local)
        free(scratch);
    return status;
}

talon_status tl_call_invoke_any(const talon_call *call, talon_value self, const talon_value *arguments, size_t count,
                                talon_value result, talon_thrown **thrown, talon_error *error) {
    if (call->info.is_async)
        return tl_fail(error, TALON_ERROR_MISMATCH, "cannot call %s: it is async; use talon_call_start()",
                       call->info.name);
    TL_TRY(tl_call_check(call, self, arguments, count, error));
    TL_TRY(check_result(call, result, error));
    if (call->adapters == NULL)
        return invoke_checked(call, self, arguments, result, thrown, error);
    talon_value *adapted = tl_adapt_arguments(call, arguments);
    if (adapted == NULL)
        return tl_fail_memory(error);
    const talon_status status = invoke_checked(call, self, adapted, result, thrown, error);
    tl_adapted_release(call, adapted);
    return status;
}
