// A plan with the live type of each value, as moves between values in memory and a frame.
#ifndef TL_CALL_TYPED_H
#define TL_CALL_TYPED_H

#include "call/lower.h"
#include "call/witnesses.h"

TALON_BEGIN

typedef enum tl_move_kind {
    TL_MOVE_WORD,     ///< Eight bytes that fill a general register or a stack slot.
    TL_MOVE_DOUBLE,   ///< Eight bytes at the low end of a vector register.
    TL_MOVE_SMALL,    ///< Fewer bytes, at the low end of a register.
    TL_MOVE_BOOL,     ///< One bit.
    TL_MOVE_BYTES,    ///< Any others.
    TL_MOVE_ADDRESS,  ///< The location holds the address of the bytes.
    TL_MOVE_BUFFERED, ///< They are `buffer_offset` past that address.
    TL_MOVE_METATYPE, ///< Nothing is passed, and the bytes are the pointer `type`.
} tl_move_kind;

typedef struct tl_move {
    tl_move_kind kind;
    tl_location location;
    uint32_t offset; ///< In the value.
    uint32_t size;
    uint32_t buffer_offset;
    const talon_type *TALON_NULLABLE type; ///< Of the bytes, from TL_MOVE_ADDRESS on.
} tl_move;

typedef struct tl_typed {
    const talon_type *TALON_NULLABLE type; ///< Null when there is no such value.
    const tl_move *TALON_NULLABLE moves;
    uint32_t move_count;
    uint32_t scratch; ///< Where a call keeps its copy.
    uint8_t alignment_mask;
    bool is_copied; ///< The callee consumes it, so a call passes a copy.
    bool is_inout;
    bool is_in_place; ///< The whole value goes by address.
} tl_typed;

typedef struct tl_typed_plan {
    const tl_plan *plan;
    tl_typed self, result, error;
    tl_typed *TALON_NULLABLE parameters;
    size_t parameter_count;
    const void *TALON_NULLABLE error_conformance;
    uint32_t result_buffer; ///< In the scratch.
    uint32_t scratch_size;  ///< What one call needs, 16-byte aligned.
} tl_typed_plan;

/// What gives the trees of a plan their live types.
typedef struct tl_typer {
    tl_arena *arena;
    const tl_bindings *TALON_NULLABLE bindings;
    const talon_type *TALON_NULLABLE opaque_result; ///< What `some` stands for.
    bool for_caller; ///< A parameter that cannot escape takes the type of an escaping closure, which is all that C has.
} tl_typer;

/// Fails if the runtime lays the type out otherwise than the plan assumed.
talon_status tl_type_value(const tl_typer *typer, const tl_lowered *value, tl_typed *typed,
                           talon_error *TALON_NULLABLE error);

/// Types every value. `with_self` is false to leave self alone.
talon_status tl_type_plan(const tl_typer *typer, const tl_plan *plan, bool with_self, tl_typed_plan *typed,
                          talon_error *TALON_NULLABLE error);

/// Gives a type to each generic parameter that a same-type requirement fixes. The others must have theirs.
talon_status tl_bind_aliases(tl_arena *arena, const tl_generics *generics, tl_bindings_buffer *bindings,
                             talon_error *TALON_NULLABLE error);

/// The type behind the `some` result of the function `symbol`, or null if it is generic or its descriptor is hidden.
const talon_type *TALON_NULLABLE tl_opaque_result(const tl_plan *plan, const char *TALON_NULLABLE symbol);

// Moving values (moves.c)

static inline uint8_t *tl_frame_at(const tl_frame *frame, tl_location location) {
    return location < TL_FRAME_SIZE ? (uint8_t *)frame + location : frame->stack + (location - TL_FRAME_SIZE);
}

static inline void tl_frame_put(tl_frame *frame, tl_location location, const void *TALON_NULLABLE pointer) {
    memcpy(tl_frame_at(frame, location), &pointer, sizeof pointer);
}

static inline void *TALON_NULLABLE tl_frame_get(const tl_frame *frame, tl_location location) {
    return (void *)tl_pointer_at(tl_frame_at(frame, location), 0);
}

/// Fewer than eight bytes as a number. A call of memcpy would cost more than the rest of a dynamic call.
static inline uint64_t tl_load_small(const uint8_t *from, size_t size) {
    if (size == sizeof(uint32_t))
        return tl_u32_at(from, 0);
    uint64_t word = 0;
    while (size-- > 0)
        word = word << 8 | from[size];
    return word;
}

void tl_move_in(const tl_move *move, const uint8_t *data, tl_frame *frame);
void tl_move_out(const tl_move *move, const tl_frame *entry, const tl_frame *exit, uint8_t *data);

/// Puts an argument in the frame: its bytes, or its address.
static inline void tl_pass(const tl_typed *value, const void *data, tl_frame *frame) {
    for (const tl_move *move = value->moves, *end = move + value->move_count; move != end; move++) {
        if (__builtin_expect(move->kind == TL_MOVE_WORD, 1))
            memcpy(tl_frame_at(frame, move->location), (const uint8_t *)data + move->offset, TL_WORD);
        else
            tl_move_in(move, data, frame);
    }
}

/// Brings the bits of a value together at `data`, without copying what they refer to. Addresses are read from `entry`
/// and registers from `exit`.
static inline void tl_collect(const tl_typed *value, const tl_frame *entry, const tl_frame *exit, void *data) {
    for (const tl_move *move = value->moves, *end = move + value->move_count; move != end; move++) {
        if (__builtin_expect(move->kind <= TL_MOVE_DOUBLE, 1))
            memcpy((uint8_t *)data + move->offset, tl_frame_at(exit, move->location), TL_WORD);
        else
            tl_move_out(move, entry, exit, data);
    }
}

/// A borrowed view of a value in a frame. It uses `scratch` unless the value is in one piece of memory.
talon_status tl_view(const tl_typed *value, const tl_frame *entry, const tl_frame *exit, tl_arena *scratch,
                     talon_value *view, talon_error *TALON_NULLABLE error);

/// Returns the value at `data`, which it consumes, from the function that was entered with `entry`.
void tl_deliver(const tl_typed *value, void *data, const tl_frame *entry, tl_frame *exit);

/// Fills in `frame` for a call: self unless that is null, the arguments, copies of those that the callee consumes, and
/// where the results go. `scratch` must live until the call has returned.
void tl_frame_load(const tl_typed_plan *typed, const void *TALON_NULLABLE self,
                   const talon_value *TALON_NULLABLE arguments, void *result, uint8_t *scratch, tl_frame *frame);

/// What the error register holds after the call, which is zero unless it threw.
static inline uint64_t tl_frame_error(const tl_plan *plan, const tl_frame *exit) {
    return !plan->is_async ? exit->error : plan->throws ? exit->self : 0;
}

/// Takes the error of a call that threw. Null if that was a getter's, with a type that its symbol does not give.
talon_thrown *TALON_NULLABLE tl_frame_take_thrown(const tl_typed_plan *typed, const tl_frame *entry,
                                                  const tl_frame *exit);

/// Zeroed bytes at the alignment of any Swift value, or null.
void *TALON_NULLABLE tl_arena_value(tl_arena *arena, size_t size);

TALON_END

#endif
