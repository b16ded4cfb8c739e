// A jump at the entry must not catch the function's own loops, nor lie where a branch or a return arrives.
#include "arch/window.h"
#include "arch/reader.h"
#include "arch/x86_64/encoding.h"
#include "base/array.h"

#include <inttypes.h>

enum {
    FUNCTION_ALIGNMENT = 16
};

typedef TL_ARRAY(tl_instruction) instruction_list;

size_t tl_instruction_index(const tl_instruction *instructions, size_t count, uint64_t address) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (instructions[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && instructions[low].address == address ? low : count;
}

/// Where the padding that starts at `at` ends. Nops that do not lead up to an aligned address are someone's code.
static uint64_t end_of_padding(const tl_text_view *code, uint64_t at) {
    const uint64_t aligned = (at + FUNCTION_ALIGNMENT - 1) & ~(uint64_t)(FUNCTION_ALIGNMENT - 1);
    bool traps;
    const uint64_t end = tl_skip_fill(code, at, &traps);
    return end >= aligned ? aligned : traps || end % 4 == 0 ? end : at;
}

/// Takes instructions until they cover a jump. On x86-64 that includes a jump after an opening push of one byte, which
/// is where one goes while other threads run.
static talon_status find_run(const tl_text_view *code, tl_window *window, talon_error *error) {
    const uint64_t needed = window->pad + tl_reader_of(code)->jump_size;
    uint64_t wanted = needed, size = 0;
    while (size < wanted) {
        tl_instruction *instruction = &window->few[window->run];
        const bool known = tl_decode(code, window->entry + size, instruction);
        if (size >= needed && (!known || tl_calls(instruction)))
            break;
        if (!known)
            return tl_fail_undecodable(code, window->entry, window->entry + size, error);
        if (size == 0 && code->cpu == TALON_CPU_X86_64 && *tl_text_at(code, window->entry) == X86_INT3)
            return tl_fail(error, TALON_ERROR_UNPATCHABLE, "it starts with a breakpoint; clear that in the debugger");
        wanted += size == window->pad && instruction->length == 1 && instruction->stack == TL_STACK_GROWS;
        window->run++;
        size += instruction->length;
        if (tl_ends_block(instruction) && size < wanted)
            size = end_of_padding(code, window->entry + size) - window->entry;
        if (tl_ends_block(instruction) || tl_calls(instruction))
            break;
    }
    window->room = (uint8_t)size;
    window->count = window->run;
    return TALON_OK;
}

/// How far from the entry the instructions only build the stack frame. No loop can start among those.
static uint64_t prologue_size(const tl_text_view *code, const tl_window *window) {
    for (size_t i = window->pad ? 1 : 0; i < window->run; i++) {
        const tl_instruction *instruction = &window->few[i];
        const bool sets_frame_pointer =
            code->cpu == TALON_CPU_X86_64 && i > 0 && window->few[i - 1].stack == TL_STACK_GROWS &&
            X86_STARTS_WITH(tl_text_at(code, instruction->address), instruction->length, X86_MOV_RSP_TO_RBP);
        const bool pushes_constant = code->cpu == TALON_CPU_X86_64 && instruction->length > 1 &&
                                     (*tl_text_at(code, instruction->address) & 0xf0) == 0x60;
        if ((instruction->stack != TL_STACK_GROWS && !sets_frame_pointer) || pushes_constant)
            return instruction->address - window->entry;
    }
    return window->room;
}

/// Tells loops from recursive tail calls, which take the frame down before they jump.
typedef struct loop_finder {
    bool unwound, just_pushed;
} loop_finder;

static bool loops_to_entry(loop_finder *finder, const tl_window *window, const tl_instruction *instruction) {
    const bool loops = tl_branches(instruction) && instruction->target - window->entry <= window->pad &&
                       !(finder->unwound && instruction->flow == TL_FLOW_JUMP);
    if (instruction->flow != TL_FLOW_NEXT && instruction->flow != TL_FLOW_PADDING)
        finder->unwound = false;
    else if (instruction->stack == TL_STACK_SHRINKS && !finder->just_pushed)
        finder->unwound = true;
    finder->just_pushed = instruction->stack == TL_STACK_GROWS;
    return loops;
}

/// Shrinks the room to the first branch target in it. Data may follow a function's last block, so an unknown
/// instruction that nothing leads to ends the search.
static talon_status find_branches(const tl_text_view *code, tl_window *window, uint64_t *end, bool *loops,
                                  talon_error *error) {
    loop_finder finder = {0};
    uint64_t reached = window->entry, at = window->entry;
    for (tl_instruction instruction; at < *end; at += instruction.length) {
        if (!tl_decode(code, at, &instruction)) {
            if (at <= reached)
                return tl_fail_undecodable(code, window->entry, at, error);
            *end = at;
            break;
        }
        *loops |= loops_to_entry(&finder, window, &instruction);
        if (at <= reached && !tl_ends_block(&instruction) && reached < at + instruction.length)
            reached = at + instruction.length;
        if (!tl_branches(&instruction))
            continue;
        const uint64_t offset = instruction.target - window->entry;
        if (offset > window->pad && offset < window->room)
            window->room = (uint8_t)offset;
        if (instruction.target > reached && instruction.target < *end)
            reached = instruction.target;
    }
    return TALON_OK;
}

/// Marks every instruction from which control can come to a marked one.
static void mark_predecessors(const instruction_list *body, bool *marked) {
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = body->count; i-- > 0;) {
            const tl_instruction *instruction = &body->items[i];
            bool leads = !tl_ends_block(instruction) && i + 1 < body->count && marked[i + 1];
            if (tl_branches(instruction) && instruction->target > body->items[0].address) {
                const size_t target = tl_instruction_index(body->items, body->count, instruction->target);
                leads |= target < body->count && marked[target];
            }
            changed |= leads && !marked[i];
            marked[i] |= leads;
        }
    }
}

/// A call returns to, and a jump table leads to, the function's own bytes, from where the loop would meet the jump.
static talon_status check_loop(const tl_text_view *code, const instruction_list *body, const bool *marked,
                               talon_error *error) {
    tl_tracker tracker;
    tl_tracker_reset(&tracker);
    for (size_t i = 0; i < body->count; i++) {
        const tl_instruction *instruction = &body->items[i];
        tl_reference unused;
        tl_reader_of(code)->track(&tracker, code, instruction, &unused);
        const bool switches = instruction->flow == TL_FLOW_JUMP_INDIRECT && tracker.table.entry_size;
        if (switches || (marked[i] && tl_calls(instruction)))
            return tl_fail(error, TALON_ERROR_UNPATCHABLE,
                           "it loops back to its first instruction, and the %s at offset %" PRIu64
                           " keeps that loop from being moved",
                           switches ? "jump table" : "call", instruction->address - body->items[0].address);
    }
    return TALON_OK;
}

static talon_status take_loop(const tl_text_view *code, tl_window *window, instruction_list *body, talon_error *error) {
    bool *marked = calloc(body->count, sizeof *marked);
    if (!marked)
        return tl_fail_memory(error);
    loop_finder finder = {0};
    for (size_t i = 0; i < body->count; i++)
        marked[i] = loops_to_entry(&finder, window, &body->items[i]);
    mark_predecessors(body, marked);
    const talon_status status = check_loop(code, body, marked, error);
    if (status == TALON_OK) {
        window->count = 0;
        for (size_t i = 0; i < body->count; i++)
            if (marked[i] || i < window->run)
                body->items[window->count++] = body->items[i];
        window->moved = body->items;
        *body = (instruction_list){0};
    }
    free(marked);
    return status;
}

static talon_status find_loop(const tl_text_view *code, tl_window *window, uint64_t end, talon_error *error) {
    instruction_list body = {0};
    talon_status status = TALON_OK;
    tl_instruction instruction;
    for (uint64_t at = window->entry;
         status == TALON_OK && (at < end || body.count < window->run) && tl_decode(code, at, &instruction);
         at += instruction.length) {
        if (body.count == TL_MOVED_LOOP_LIMIT)
            status = tl_fail(error, TALON_ERROR_UNPATCHABLE,
                             "it loops back to its first instruction, and has more than the %d that can be moved",
                             TL_MOVED_LOOP_LIMIT);
        else if (!TL_PUSH(&body, instruction))
            status = tl_fail_memory(error);
    }
    if (status == TALON_OK && body.count)
        status = take_loop(code, window, &body, error);
    TL_ARRAY_FREE(&body);
    return status;
}

talon_status tl_window_find(const tl_text_view *code, uint64_t entry, uint64_t end, bool thorough, tl_window *window,
                            talon_error *error) {
    const tl_reader *reader = tl_reader_of(code);
    const uint64_t left = tl_text_left(code, entry);
    window->entry = entry;
    window->end = end;
    window->pad = left ? (uint8_t)reader->landing_pad(tl_text_at(code, entry), left) : 0;
    window->run = 0;
    window->moved = window->few;
    TL_TRY(find_run(code, window, error));
    const uint64_t prologue = prologue_size(code, window);
    if (prologue >= window->pad + reader->jump_size && (!thorough || prologue == window->room)) {
        window->room = (uint8_t)prologue;
        return TALON_OK;
    }
    if (!end)
        TL_TRY(tl_code_find_end(code, entry, &end, error));
    bool loops = false;
    TL_TRY(find_branches(code, window, &end, &loops, error));
    return loops ? find_loop(code, window, end, error) : TALON_OK;
}

void tl_window_free(tl_window *window) {
    if (window->moved != window->few)
        free(window->moved);
    window->moved = window->few;
}
