// Making a prepared call.
#include "call/call.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LOCAL_SCRATCH_SIZE = 512
};

static inline const talon_class *class_of(const talon_object *object) {
#ifdef __APPLE__
    return talon_object_class(object);
#else
    return tl_pointer_at(object, TL_OBJECT_METADATA);
#endif
}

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
        actual = call->receiver == TL_CALL_ON_OBJECT ? class_of(tl_pointer_at(self.data, 0)) : expected;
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

/// What a vtable or a witness table holds now, so that hooks and overrides apply.
static inline const void *target_of(const talon_call *call, const talon_class *receiver) {
    const void *const *cell = call->cell ? call->cell : (const void *const *)((const char *)receiver + call->slot);
    return __atomic_load_n(cell, __ATOMIC_ACQUIRE);
}

const void *tl_call_load(const talon_call *call, talon_value self, const talon_value *arguments, void *result,
                         uint8_t *scratch, tl_frame *frame) {
    const bool is_passed = call->receiver == TL_CALL_ON_OBJECT || call->receiver == TL_CALL_ON_VALUE;
    // A method that turns out to be mutating finds self here.
    frame->self = (uintptr_t)self.data;
    tl_frame_load(&call->typed, !is_passed ? NULL : self.data ? self.data : scratch, arguments, result, scratch, frame);
    for (size_t i = 0; i < call->constant_count; i++)
        tl_frame_put(frame, call->constants[i].location, call->constants[i].value);
    if (call->receiver == TL_CALL_ON_CLOSURE) {
        frame->self = (uintptr_t)tl_pointer_at(self.data, TL_WORD);
        return tl_pointer_at(self.data, 0);
    }
    if (call->receiver == TL_CALL_ON_OBJECT)
        return target_of(call, class_of(tl_pointer_at(self.data, 0)));
    const talon_type *type = self.type ? self.type : call->info.self_type;
    if (call->receiver == TL_CALL_ON_TYPE)
        frame->self = (uintptr_t)type;
    return target_of(call, type);
}

static talon_status fail_thrown(const talon_call *call, const tl_frame *frame, talon_thrown **thrown,
                                talon_error *error) {
    talon_thrown *box = tl_frame_take_thrown(&call->typed, frame, frame);
    tl_fail_thrown(error, call->info.name, box);
    if (thrown != NULL)
        *thrown = box;
    else
        talon_thrown_release(box);
    return TALON_ERROR_THROWN;
}

__attribute__((noinline)) static talon_status invoke_any(const talon_call *call, talon_value self,
                                                         const talon_value *arguments, size_t count, talon_value result,
                                                         talon_thrown **thrown, talon_error *error) {
    if (call->info.is_async)
        return tl_fail(error, TALON_ERROR_MISMATCH, "cannot call %s: it is async; use talon_call_start()",
                       call->info.name);
    TL_TRY(tl_call_check(call, self, arguments, count, error));
    TL_TRY(check_result(call, result, error));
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
    const talon_status status = frame.error ? fail_thrown(call, &frame, thrown, error) : TALON_OK;
    if (status == TALON_OK)
        tl_collect(&call->typed.result, &frame, &frame, data);
    if (status == TALON_OK && result.data == NULL)
        talon_value_destroy((talon_value){call->info.result_type, data});
    if (scratch != local)
        free(scratch);
    return status;
}

/// Whether a value is plainly what is wanted. Anything else is for the full checks to judge.
static inline bool is_exactly(const tl_typed *wanted, const talon_type *type, talon_value value) {
    return value.type == type && value.data != NULL && ((uintptr_t)value.data & wanted->alignment_mask) == 0;
}

talon_status talon_call_invoke(const talon_call *call, talon_value self, const talon_value *arguments, size_t count,
                               talon_value result, talon_thrown **thrown, talon_error *error) {
    const tl_typed_plan *typed = &call->typed;
    tl_frame frame;
    const talon_class *receiver = NULL;
    bool is_plain = call->is_simple && count == typed->parameter_count && (count == 0 || arguments != NULL) &&
                    (is_exactly(&typed->result, call->info.result_type, result) ||
                     (result.type == NULL && result.data == NULL && typed->result.move_count == 0));
    if (is_plain && call->receiver == TL_CALL_ON_OBJECT) {
        is_plain =
            self.data != NULL && (self.type == call->info.self_type || tl_value_accepts(call->info.self_type, self));
        frame.self = is_plain ? (uintptr_t)tl_pointer_at(self.data, 0) : 0;
        is_plain = frame.self != 0;
        receiver = is_plain ? class_of((const talon_object *)frame.self) : NULL;
    } else {
        is_plain = is_plain && self.type == NULL && self.data == NULL;
    }
    for (size_t i = 0; is_plain && i < count; i++) {
        const tl_typed *parameter = &typed->parameters[i];
        is_plain = is_exactly(parameter, parameter->type, arguments[i]);
        if (is_plain)
            tl_pass(parameter, arguments[i].data, &frame);
    }
    if (__builtin_expect(!is_plain, 0))
        return invoke_any(call, self, arguments, count, result, thrown, error);

    frame.error = frame.x87_count = 0;
    tl_frame_call(&frame, tl_pointer_sign(target_of(call, receiver), TL_SCHEMA_C_FUNCTION, NULL), 0);
    if (__builtin_expect(frame.error != 0, 0))
        return fail_thrown(call, &frame, thrown, error);
    tl_collect(&typed->result, &frame, &frame, result.data);
    return TALON_OK;
}
