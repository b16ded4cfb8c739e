// Laying out the moved instructions of a window.
#include "arch/reader.h"
#include "arch/writer.h"

#include <inttypes.h>

talon_status tl_emit_window(tl_assembly *assembly, const tl_text_view *code, const tl_window *window, uint32_t *offsets,
                            talon_error *error) {
    for (size_t i = 0; i < window->count; i++) {
        const tl_instruction *instruction = &window->moved[i];
        offsets[i] = (uint32_t)assembly->size;
        uintptr_t target = instruction->target;
        if (tl_branches(instruction) && assembly->bytes) {
            const size_t index = tl_instruction_index(window->moved, window->count, target);
            target = index < window->count ? assembly->address + offsets[index] : target;
        }
        if (!tl_emit_moved(assembly, instruction, tl_text_at(code, instruction->address), target))
            return tl_fail(error, TALON_ERROR_UNPATCHABLE, "the instruction at offset %" PRIu64 " cannot be moved",
                           instruction->address - window->entry);
        const uintptr_t next = instruction->address + instruction->length;
        const bool next_is_moved = i + 1 < window->count && window->moved[i + 1].address == next;
        if (!next_is_moved && !tl_ends_block(instruction) && !tl_calls(instruction))
            tl_emit_jump(assembly, next);
    }
    if (assembly->bytes && assembly->failed)
        return tl_fail(error, TALON_ERROR_UNPATCHABLE, "its moved instructions cannot reach what they refer to");
    return TALON_OK;
}

tl_interval tl_window_reach(const tl_window *window) {
    tl_interval reach = tl_interval_around(window->entry, TL_NEARBY);
    for (size_t i = 0; i < window->count; i++) {
        if (window->moved[i].operand == TL_OPERAND_NONE)
            continue;
        const tl_interval own = tl_interval_around(window->moved[i].target, TL_DATA_REACH);
        reach.low = own.low > reach.low ? own.low : reach.low;
        reach.high = own.high < reach.high ? own.high : reach.high;
    }
    return reach;
}
