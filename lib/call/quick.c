// The usual call: scalars and addresses, nothing to copy, and every value plainly of the right type.
//
// Whatever is in doubt goes to tl_call_invoke_any(), before anything has been called or written.
#include "call/call.h"

/// Moves up to eight bytes, or their address, between a value and one word of the frame.
typedef struct tl_quick_move {
    const talon_type *type; ///< Of the whole value.
    uint16_t value;         ///< Where its view is among the arguments, in bytes.
    uint16_t location;
    uint16_t offset;
    uint8_t size; ///< 0 for the address.
    uint8_t alignment_mask;
} tl_quick_move;

enum {
    STACK_SIZE = 128,
    /// A part of the frame that a quick call does not use, for a value that is only to be checked.
    NOWHERE = TL_FRAME_CONTEXT,
};

// ---- Preparing ----

static bool is_quick_move(const tl_move *move, bool is_result) {
    const bool is_whole_word = move->location % TL_WORD == 0 && move->offset <= UINT16_MAX;
    if (is_result)
        return move->kind <= TL_MOVE_BOOL && is_whole_word;
    return move->kind == TL_MOVE_METATYPE ||
           (is_whole_word && (move->kind == TL_MOVE_ADDRESS || move->size <= TL_WORD));
}

static bool is_quick_value(const tl_typed *value, bool is_result) {
    bool is_quick = is_result || !value->is_copied;
    for (size_t i = 0; i < value->move_count; i++)
        is_quick &= is_quick_move(&value->moves[i], is_result);
    return is_quick;
}

static bool is_quick(const talon_call *call) {
    const tl_typed_plan *typed = &call->typed;
    bool quick = typed->scratch_size == 0 && call->plan.stack_size <= STACK_SIZE && !call->plan.is_async &&
                 typed->error.type == NULL && call->adapters == NULL && call->receiver != TL_CALL_ON_CLOSURE &&
                 !(call->needs_exact_self && call->receiver == TL_CALL_ON_OBJECT) &&
                 is_quick_value(&typed->self, false) &&
                 (typed->result.is_in_place || is_quick_value(&typed->result, true));
    for (size_t i = 0; i < typed->parameter_count; i++)
        quick &= is_quick_value(&typed->parameters[i], false);
    return quick;
}

static tl_quick_move *add_moves(tl_quick *quick, const tl_typed *value, size_t index, tl_quick_move *next) {
    const tl_quick_move check = {value->type,          (uint16_t)(index * sizeof(talon_value)), NOWHERE, 0, 0,
                                 value->alignment_mask};
    const tl_quick_move *first = next;
    for (const tl_move *move = value->moves; move < value->moves + value->move_count; move++) {
        if (move->kind == TL_MOVE_METATYPE)
            continue;
        *next = check;
        next->location = (uint16_t)move->location;
        next->offset = (uint16_t)move->offset;
        next++->size = move->kind == TL_MOVE_ADDRESS ? 0 : (uint8_t)move->size;
        quick->uses_vectors |= move->location >= TL_FRAME_FPR && move->location < TL_FRAME_SIZE;
    }
    if (next == first)
        *next++ = check;
    return next;
}

talon_status tl_quick_prepare(talon_call *call, talon_error *error) {
    const tl_typed_plan *typed = &call->typed;
    tl_quick *quick = &call->quick;
    if (!is_quick(call))
        return TALON_OK;
    size_t capacity = typed->self.move_count + 1;
    for (size_t i = 0; i < typed->parameter_count; i++)
        capacity += typed->parameters[i].move_count + 1;
    tl_quick_move *next = tl_arena_array(&call->arena, capacity, sizeof *next);
    if ((quick->self = next) == NULL)
        return tl_fail_memory(error);
    if (call->receiver == TL_CALL_ON_VALUE)
        next = add_moves(quick, &typed->self, 0, next);
    quick->arguments = next;
    for (size_t i = 0; i < typed->parameter_count; i++)
        next = add_moves(quick, &typed->parameters[i], i, next);
    quick->end = next;
    for (size_t i = 0; i < typed->result.move_count; i++)
        quick->uses_vectors |= typed->result.moves[i].location >= TL_FRAME_RESULT_FPR && !typed->result.is_in_place;
    quick->is_possible = true;
    quick->has_extras = call->constant_count > 0 || typed->result.is_in_place;
    quick->is_bare = call->receiver == TL_CALL_ON_NOTHING && typed->parameter_count == 0 && !quick->has_extras &&
                     typed->result.move_count == 0 && !call->plan.throws && !call->plan.may_throw;
    quick->shape = call->plan.stack_size | quick->uses_vectors;
    return TALON_OK;
}

// ---- Calling ----

static inline bool is_usable(const void *data, uint8_t alignment_mask) {
    return data != NULL && ((uintptr_t)data & alignment_mask) == 0;
}

static inline bool run_move(const tl_quick_move *move, const talon_type *type, const void *data, uint8_t *frame) {
    if (__builtin_expect(type != move->type || !is_usable(data, move->alignment_mask), 0))
        return false;
    const uint8_t *from = (const uint8_t *)data + move->offset;
    uint64_t word;
    if (__builtin_expect(move->size == TL_WORD, 1))
        memcpy(&word, from, sizeof word);
    else
        word = move->size ? tl_load_small(from, move->size) : (uintptr_t)from;
    memcpy(frame + move->location, &word, sizeof word);
    return true;
}

/// Whether the view's type is that of its object, and a subclass of `expected`.
static inline bool is_subclass_view(const talon_class *expected, const talon_type *type, const talon_object *object) {
    if (type == NULL || tl_type_kind(type) != TL_METADATA_CLASS || type != tl_class_of(object))
        return false;
    while (type != NULL && type != expected)
        type = tl_pointer_strip(tl_pointer_at(type, TL_CLASS_METADATA_SUPERCLASS));
    return type != NULL;
}

/// The stack follows the frame, so a location is an offset whichever it is in.
typedef struct area {
    tl_frame frame;
    uint8_t stack[STACK_SIZE];
} area;

/// Puts self in the frame, and returns the type whose vtable the call may use; for a free function, the call itself.
/// Null unless self is plainly right.
static inline const void *load_self(const talon_call *call, const talon_type *type, void *data, area *a) {
    const talon_type *expected = call->info.self_type;
    if (__builtin_expect(call->receiver == TL_CALL_ON_OBJECT, 1)) {
        const talon_object *object = data ? tl_pointer_at(data, 0) : NULL;
        a->frame.self = (uintptr_t)object;
        return object && (type == expected || is_subclass_view(expected, type, object)) ? tl_class_of(object) : NULL;
    }
    if (call->receiver != TL_CALL_ON_VALUE) {
        a->frame.self = (uintptr_t)expected;
        return data != NULL || (type != NULL && type != expected) ? NULL : expected ? (const void *)expected : call;
    }
    a->frame.self = (uintptr_t)data;
    for (const tl_quick_move *move = call->quick.self; move != call->quick.arguments; move++)
        if (!run_move(move, type, data, (uint8_t *)a))
            return NULL;
    return expected;
}

static inline bool load_arguments(const tl_quick *quick, const talon_value *arguments, area *a) {
    for (const tl_quick_move *move = quick->arguments; move != quick->end; move++) {
        if (__builtin_expect(arguments == NULL, 0))
            return false;
        const talon_value *value = (const talon_value *)((const char *)arguments + move->value);
        if (!run_move(move, value->type, value->data, (uint8_t *)a))
            return false;
    }
    return true;
}

static inline void store_result(const tl_typed *output, const area *a, uint8_t *data) {
    for (const tl_move *move = output->moves, *end = move + output->move_count; move != end; move++) {
        const uint8_t *from = (const uint8_t *)a + move->location;
        if (__builtin_expect(move->size == TL_WORD, 1))
            memcpy(data + move->offset, from, TL_WORD);
        else if (move->size == sizeof(uint32_t))
            memcpy(data + move->offset, from, sizeof(uint32_t));
        else if (move->size == 1)
            data[move->offset] = move->kind == TL_MOVE_BOOL ? *from & 1 : *from;
        else
            memcpy(data + move->offset, from, move->size);
    }
}

/// Takes self in two parts, or gcc would keep it in a vector register, at the cost of a stall in every call.
__attribute__((noinline)) static talon_status invoke_slowly(const talon_call *call, const talon_type *self_type,
                                                            void *self_data, const talon_value *arguments, size_t count,
                                                            talon_value result, talon_thrown **thrown,
                                                            talon_error *error) {
    return tl_call_invoke_any(call, (talon_value){self_type, self_data}, arguments, count, result, thrown, error);
}

talon_status talon_call_invoke(const talon_call *call, talon_value self, const talon_value *arguments, size_t count,
                               talon_value result, talon_thrown **thrown, talon_error *error) {
    const tl_quick *quick = &call->quick;
    const tl_typed *output = &call->typed.result;
    const void *receiver;
    area a;
    if (quick->is_bare && !count && !self.type && !self.data &&
        (result.type ? result.type == call->info.result_type && result.data : !result.data)) {
        ((void (*)(void))tl_pointer_sign(tl_call_target(call, NULL), TL_SCHEMA_C_FUNCTION, NULL))();
        return TALON_OK;
    }
    const bool takes_result = __builtin_expect(result.type == call->info.result_type, 1)
                                  ? is_usable(result.data, output->alignment_mask)
                                  : result.type == NULL && result.data == NULL && output->move_count == 0;
    if (!quick->is_possible || count != call->info.argument_count || !takes_result ||
        (receiver = load_self(call, self.type, self.data, &a)) == NULL || !load_arguments(quick, arguments, &a))
        return invoke_slowly(call, self.type, self.data, arguments, count, result, thrown, error);
    if (__builtin_expect(quick->has_extras, 0)) {
        a.frame.stack = a.stack;
        tl_call_load_constants(call, &a.frame);
        if (output->is_in_place)
            tl_frame_put(&a.frame, output->moves->location, result.data);
    }
    const void *code = tl_pointer_sign(tl_call_target(call, receiver), TL_SCHEMA_C_FUNCTION, NULL);
    const uint64_t box = tl_frame_call_scalars(&a.frame, code, quick->shape);
    if (__builtin_expect(box != 0, 0)) {
        a.frame.error = box;
        return tl_call_fail_thrown(call, &a.frame, thrown, error);
    }
    if (__builtin_expect(!output->is_in_place, 1))
        store_result(output, &a, result.data);
    return TALON_OK;
}
