// Prepared calls, for the parts of Talon that have found the function themselves.
#ifndef TL_CALL_CALL_H
#define TL_CALL_CALL_H

#include "call/typed.h"
#include "meta/function.h"

TALON_BEGIN

/// As talon_call_prepare(), except that an initializer may be given any metatype: the caller sees to it that the class
/// inherits it. With `inner` the call goes straight to the non-allocating initializer, and takes over the caller's
/// reference to self.
talon_status tl_call_prepare_function(const tl_function *function, const talon_call_options *TALON_NULLABLE options,
                                      bool inner, talon_call *TALON_NULLABLE *TALON_NONNULL call,
                                      talon_error *TALON_NULLABLE error);

/// The checks of count and type that a call makes first.
talon_status tl_call_check_arguments(const talon_call *call, const talon_value *TALON_NULLABLE arguments, size_t count,
                                     talon_error *TALON_NULLABLE error);

// Between the files of this folder

typedef enum tl_call_receiver {
    TL_CALL_ON_NOTHING,
    TL_CALL_ON_OBJECT,
    TL_CALL_ON_TYPE, ///< Passed only if it is a class or a protocol's Self.
    TL_CALL_ON_VALUE,
    TL_CALL_ON_CLOSURE,
} tl_call_receiver;

/// A word that is the same in every call: type metadata, a witness table, or no actor.
typedef struct tl_constant_word {
    tl_location location;
    const void *TALON_NULLABLE value;
} tl_constant_word;

/// See quick.c.
typedef struct tl_quick {
    const struct tl_quick_move *TALON_NULLABLE self, *TALON_NULLABLE arguments, *TALON_NULLABLE end;
    uint32_t shape; ///< For tl_frame_call_scalars().
    bool is_possible;
    bool is_bare; ///< Nothing goes in or comes out, so the call needs no frame.
    bool uses_vectors;
    bool has_extras; ///< Constants, or the address of the result.
} tl_quick;

struct talon_call {
    tl_quick quick;
    talon_call_info info;
    tl_typed_plan typed;
    tl_call_receiver receiver;
    bool needs_exact_self;
    bool self_stays; ///< An async call leaves self where it is, since it may be mutated.
    /// The function, or its async function pointer. Unless the call is through a vtable or a closure, `*cell` has it.
    const void *TALON_NULLABLE code;
    const void *TALON_NULLABLE const *TALON_NULLABLE cell;
    int64_t slot; ///< The offset of the vtable slot.
    tl_constant_word *TALON_NULLABLE constants;
    size_t constant_count;
    const tl_node *TALON_NULLABLE owner;        ///< The type or protocol whose signature the plan is written in.
    struct tl_adapter *TALON_NULLABLE adapters; ///< One for each parameter, if any needs one.
    tl_plan plan;
    size_t references;
    tl_arena arena;
};

/// Checks self and the arguments.
talon_status tl_call_check(const talon_call *call, talon_value self, const talon_value *TALON_NULLABLE arguments,
                           size_t count, talon_error *TALON_NULLABLE error);

/// Fills in `frame`, whose `stack` has room, and returns what to call. The arguments have been checked.
const void *tl_call_load(const talon_call *call, talon_value self, const talon_value *TALON_NULLABLE arguments,
                         void *result, uint8_t *scratch, tl_frame *frame);

talon_status tl_quick_prepare(talon_call *call, talon_error *TALON_NULLABLE error);

/// As talon_call_invoke().
talon_status tl_call_invoke_any(const talon_call *call, talon_value self, const talon_value *TALON_NULLABLE arguments,
                                size_t count, talon_value result, talon_thrown *TALON_NULLABLE *TALON_NULLABLE thrown,
                                talon_error *TALON_NULLABLE error);

/// Gives the caller what the call in `frame` threw.
talon_status tl_call_fail_thrown(const talon_call *call, const tl_frame *frame,
                                 talon_thrown *TALON_NULLABLE *TALON_NULLABLE thrown,
                                 talon_error *TALON_NULLABLE error);

static inline const talon_class *tl_class_of(const talon_object *object) {
#ifdef __APPLE__
    return talon_object_class(object);
#else
    return (const talon_class *)tl_pointer_at(object, TL_OBJECT_METADATA);
#endif
}

/// What a vtable or a witness table holds now, so that hooks and overrides apply.
static inline const void *tl_call_target(const talon_call *call, const talon_class *TALON_NULLABLE receiver) {
    const void *const *cell = call->cell ? call->cell : (const void *const *)((const char *)receiver + call->slot);
    return __atomic_load_n(cell, __ATOMIC_ACQUIRE);
}

static inline void tl_call_load_constants(const talon_call *call, tl_frame *frame) {
    for (size_t i = 0; i < call->constant_count; i++)
        tl_frame_put(frame, call->constants[i].location, call->constants[i].value);
}

/// A scope for this process.
tl_scope tl_live_scope(tl_arena *arena);

/// Lowers calls to closures of a live function type.
talon_status tl_plan_of_closure(tl_arena *arena, const talon_type *type, tl_plan *plan,
                                talon_error *TALON_NULLABLE error);

/// Binds the generic parameters of `call->plan`, checks its requirements, and finds the hidden arguments.
talon_status tl_call_bind(talon_call *call, tl_scope *scope, const talon_call_options *options,
                          tl_bindings_buffer *bindings, talon_error *TALON_NULLABLE error);

TALON_END

#endif
