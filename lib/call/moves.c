#include "call/typed.h"

#include "meta/runtime.h"

typedef uint64_t word_pair __attribute__((vector_size(16)));

/// Registers are stored whole, so that the load of one never waits for a narrower store.
void tl_move_in(const tl_move *move, const uint8_t *data, tl_frame *frame) {
    const uint8_t *from = data + move->offset;
    uint8_t *to = tl_frame_at(frame, move->location);
    uint64_t word;
    if (move->kind == TL_MOVE_DOUBLE) {
        memcpy(&word, from, sizeof word);
    } else if (move->kind == TL_MOVE_ADDRESS) {
        word = (uintptr_t)from;
    } else if (move->kind == TL_MOVE_SMALL || (move->kind == TL_MOVE_BOOL && move->location < TL_FRAME_SIZE)) {
        word = tl_load_small(from, move->size);
    } else {
        if (move->kind != TL_MOVE_METATYPE)
            memcpy(to, from, move->size);
        return;
    }
    if (move->location >= TL_FRAME_FPR && move->location < TL_FRAME_SIZE)
        memcpy(to, &(word_pair){word, 0}, sizeof(word_pair));
    else
        memcpy(to, &word, sizeof word);
}

void tl_move_out(const tl_move *move, const tl_frame *entry, const tl_frame *exit, uint8_t *data) {
    uint8_t *to = data + move->offset;
    const uint8_t *from;
    switch (move->kind) {
    case TL_MOVE_BOOL: *to = *tl_frame_at(exit, move->location) & 1; return;
    case TL_MOVE_METATYPE: memcpy(to, &move->type, TL_WORD); return;
    case TL_MOVE_ADDRESS: from = tl_frame_get(entry, move->location); break;
    case TL_MOVE_BUFFERED: from = (const uint8_t *)tl_frame_get(entry, move->location) + move->buffer_offset; break;
    default: from = tl_frame_at(exit, move->location);
    }
    if (move->size == sizeof(uint32_t))
        memmove(to, from, sizeof(uint32_t));
    else if (from != to && move->size > 0)
        memcpy(to, from, move->size);
}

void *tl_arena_value(tl_arena *arena, size_t size) {
    uint8_t *bytes = tl_arena_array(arena, 1, size + TL_LARGEST_ALIGNMENT);
    return bytes ? bytes + (-(uintptr_t)bytes & (TL_LARGEST_ALIGNMENT - 1)) : NULL;
}

talon_status tl_view(const tl_typed *value, const tl_frame *entry, const tl_frame *exit, tl_arena *scratch,
                     talon_value *view, talon_error *error) {
    if (value->is_in_place) {
        *view = (talon_value){value->type, tl_frame_get(entry, value->moves->location)};
        return TALON_OK;
    }
    void *data = tl_arena_value(scratch, talon_type_get_size(value->type));
    if (data == NULL)
        return tl_fail_memory(error);
    tl_collect(value, entry, exit, data);
    *view = (talon_value){value->type, data};
    return TALON_OK;
}

void tl_deliver(const tl_typed *value, void *data, const tl_frame *entry, tl_frame *exit) {
    for (const tl_move *move = value->moves; move < value->moves + value->move_count; move++) {
        uint8_t *from = (uint8_t *)data + move->offset;
        if (move->kind == TL_MOVE_ADDRESS)
            tl_value_move(move->type, tl_frame_get(entry, move->location), from);
        else if (move->kind == TL_MOVE_BUFFERED)
            memcpy((uint8_t *)tl_frame_get(entry, move->location) + move->buffer_offset, from, move->size);
        else if (move->kind == TL_MOVE_WORD || move->kind == TL_MOVE_DOUBLE)
            tl_move_in(move, data, exit);
        else if (move->kind != TL_MOVE_METATYPE) // Several of these may share a register.
            memcpy(tl_frame_at(exit, move->location), from, move->size);
    }
}

static void pass_argument(const tl_typed *value, const void *data, uint8_t *scratch, tl_frame *frame) {
    if (value->is_copied) {
        tl_value_initialize(value->type, scratch + value->scratch, data);
        data = scratch + value->scratch;
    }
    tl_pass(value, data, frame);
}

/// Tells the callee where to put the parts of a result that it returns by address.
static void aim(const tl_typed *value, uint8_t *data, uint8_t *buffer, tl_frame *frame) {
    for (const tl_move *move = value->moves; move < value->moves + value->move_count; move++)
        if (move->kind == TL_MOVE_ADDRESS || move->kind == TL_MOVE_BUFFERED)
            tl_frame_put(frame, move->location, move->kind == TL_MOVE_ADDRESS ? data + move->offset : buffer);
}

void tl_frame_load(const tl_typed_plan *typed, const void *self, const talon_value *arguments, void *result,
                   uint8_t *scratch, tl_frame *frame) {
    if (self != NULL)
        pass_argument(&typed->self, self, scratch, frame);
    // An empty value may have no address, and a callee may still ask where it is.
    for (size_t i = 0; i < typed->parameter_count; i++)
        pass_argument(&typed->parameters[i], arguments[i].data ? arguments[i].data : scratch, scratch, frame);
    aim(&typed->result, result, scratch + typed->result_buffer, frame);
    if (typed->error.type != NULL)
        aim(&typed->error, scratch + typed->error.scratch, NULL, frame);
    frame->error = 0;
    frame->x87_count = typed->plan->x87_count;
}

talon_thrown *tl_frame_take_thrown(const tl_typed_plan *typed, const tl_frame *entry, const tl_frame *exit) {
    const tl_typed *error = &typed->error;
    if (error->type == NULL) {
        const uint64_t box = tl_frame_error(typed->plan, exit);
        return box < TL_NULL_PAGE_SIZE ? NULL : (talon_thrown *)(uintptr_t)box;
    }
    if (typed->error_conformance == NULL) {
        talon_thrown *box = NULL;
        tl_collect(error, entry, exit, &box);
        return box;
    }
    const tl_box box = tl_runtime_get(NULL)->alloc_error(error->type, typed->error_conformance, NULL, false);
    if (error->is_in_place)
        tl_value_move(error->type, box.value, tl_frame_get(entry, error->moves->location));
    else
        tl_collect(error, entry, exit, box.value);
    return box.object;
}
