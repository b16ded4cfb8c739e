// Sweeping through one function.
//
// Compilers keep a function's blocks together, so a sweep in address order sees them all, and the only question is
// where to stop. A branch made with a stack frame stays in the function. One made without may be a tail call, and
// counts only if the sweep arrives at its target, or the code there branches back.
#include "arch/reader.h"

enum {
    MAX_DOUBTS = 64,
    MAX_TABLES = 16,
    FILL_ALIGNMENT = 16,
    NEARBY = 1 << 20,       ///< A branch that goes further leads to a part that was split off, or to another function.
    PROBE_DISTANCE = 4096,  ///< How far ahead a doubtful target is looked at.
    PROBE_LENGTH = 64,      ///< In instructions.
    UNBOUNDED_ENTRIES = 64, ///< How much is read of a jump table that has no range check.
};

typedef struct sweep {
    const tl_text_view *code;
    const tl_reader *reader;
    uint64_t entry;
    uint64_t furthest; ///< The last address that is known to be in the function.
    bool framed;       ///< The stack pointer is below its value at the entry.
    bool ever_framed;
    uint64_t last_call; ///< The end of this block's last call, if nothing known lies past it.
    bool just_pushed, framed_before_push;
    size_t doubt_count, table_count;
    uint64_t doubts[MAX_DOUBTS]; ///< Forward targets of branches that were made with no frame.
    tl_jump_table tables[MAX_TABLES];
    tl_tracker tracker;
} sweep;

static void note_stack(sweep *s, const tl_instruction *instruction) {
    const bool pushes = instruction->stack == TL_STACK_GROWS;
    if (pushes) {
        s->framed_before_push = s->framed;
        s->framed = s->ever_framed = true;
    } else if (instruction->stack == TL_STACK_SHRINKS) {
        // A push and a pop together only load a constant.
        s->framed = s->just_pushed && s->framed_before_push;
    } else if (tl_calls(instruction)) {
        s->framed = s->ever_framed;
    }
    s->just_pushed = pushes;
}

static void note_doubt(sweep *s, uint64_t now, uint64_t target) {
    size_t slot = 0;
    while (slot < s->doubt_count && s->doubts[slot] > now && s->doubts[slot] != target)
        slot++;
    if (slot == MAX_DOUBTS) {
        // Only a function's own blocks come in such numbers.
        s->furthest = target > s->furthest ? target : s->furthest;
        return;
    }
    s->doubts[slot] = target;
    s->doubt_count += slot == s->doubt_count;
}

static void note_branch(sweep *s, const tl_instruction *instruction) {
    const uint64_t target = instruction->target;
    if (target <= instruction->address || target - instruction->address > NEARBY || !tl_text_left(s->code, target))
        return;
    if (!s->framed)
        note_doubt(s, instruction->address, target);
    const bool stays = s->framed || (instruction->flow == TL_FLOW_BRANCH && !s->reader->has_conditional_tail_calls);
    if (stays && target > s->furthest)
        s->furthest = target;
}

static bool is_doubt(const sweep *s, uint64_t address) {
    for (size_t i = 0; i < s->doubt_count; i++)
        if (s->doubts[i] == address)
            return true;
    return false;
}

static bool table_target(const tl_text_view *code, const tl_jump_table *table, uint32_t index, uint64_t *target) {
    const uint64_t address = table->address + (uint64_t)index * table->entry_size;
    const void *bytes = NULL;
    if (tl_text_left(code, address) >= table->entry_size)
        bytes = tl_text_at(code, address);
    else if (code->read)
        bytes = code->read(code->context, address, table->entry_size);
    if (!bytes)
        return false;
    uint32_t entry = 0;
    memcpy(&entry, bytes, table->entry_size);
    const int64_t offset = table->entry_size == sizeof entry ? (int32_t)entry : (int64_t)entry;
    *target = table->base + ((uint64_t)offset << table->shift);
    return true;
}

static bool table_leads_to(const sweep *s, uint64_t address) {
    for (size_t i = 0; i < s->table_count && i < MAX_TABLES; i++) {
        const tl_jump_table *table = &s->tables[i];
        uint64_t target;
        for (uint32_t index = 0; index < (table->count ? table->count : UNBOUNDED_ENTRIES); index++) {
            if (!table_target(s->code, table, index, &target) || target - s->entry > NEARBY)
                break;
            if (target == address)
                return true;
        }
    }
    return false;
}

/// Whether the code at `target` branches back to before itself, as the test of a rotated loop does.
static bool branches_back(const sweep *s, uint64_t target, uint64_t swept) {
    tl_instruction instruction;
    uint64_t furthest = target;
    uint64_t at = target;
    for (int i = 0; i < PROBE_LENGTH && tl_decode(s->code, at, &instruction); i++, at += instruction.length) {
        if (tl_branches(&instruction)) {
            // A plain jump to an entry, this one or one in between, may be another function's tail call.
            const bool plain = instruction.flow == TL_FLOW_JUMP;
            if (instruction.target >= s->entry + plain && instruction.target < (plain ? swept : target))
                return true;
            if (instruction.flow == TL_FLOW_BRANCH && instruction.target > furthest)
                furthest = instruction.target;
        }
        if (tl_ends_block(&instruction) && at >= furthest)
            break;
    }
    return false;
}

uint64_t tl_skip_fill(const tl_text_view *code, uint64_t at, bool *traps) {
    enum {
        FILL_LIMIT = 64,
        INT3 = 0xcc
    };
    static const uint8_t zeros[FILL_ALIGNMENT];
    const uint64_t start = at, gap = -at % FILL_ALIGNMENT;
    // The gold linker fills with zeros, which x86-64 would decode.
    *traps = gap && tl_text_left(code, at) >= gap && memcmp(tl_text_at(code, at), zeros, gap) == 0;
    if (*traps)
        return at + gap;
    tl_instruction instruction;
    while (at - start < FILL_LIMIT && tl_decode(code, at, &instruction) && instruction.flow == TL_FLOW_PADDING) {
        *traps |= *tl_text_at(code, at) == INT3 || *tl_text_at(code, at) == 0;
        at += instruction.length;
    }
    return at;
}

static bool opens_function(const sweep *s, uint64_t at) {
    const uint64_t left = tl_text_left(s->code, at);
    return !left || s->reader->opens_function(tl_text_at(s->code, at), left);
}

/// Whether the function goes on after `last`, which does not fall through.
static bool goes_on(sweep *s, const tl_instruction *last) {
    const uint64_t at = last->address + last->length;
    bool trapped;
    const uint64_t next = tl_skip_fill(s->code, at, &trapped);
    const bool frameless = is_doubt(s, next) || is_doubt(s, at);
    s->framed = s->ever_framed && !frameless;
    if (s->furthest >= at)
        return true;
    if (trapped)
        return false;
    // No compiler jumps to the very next block.
    if (frameless && !(last->flow == TL_FLOW_JUMP && last->target == next))
        return true;
    if (s->table_count && !(s->ever_framed && opens_function(s, next)) && table_leads_to(s, next))
        return true;
    for (size_t i = 0; i < s->doubt_count; i++) {
        const uint64_t target = s->doubts[i];
        if (target >= next && target - next < PROBE_DISTANCE && branches_back(s, target, at)) {
            s->furthest = target;
            return true;
        }
    }
    return false;
}

/// Where the function ends, if `instruction` shows that; otherwise 0.
static uint64_t end_shown_by(sweep *s, const tl_instruction *instruction) {
    const uint64_t at = instruction->address + instruction->length;
    // What returns with a frame up, or builds a second one, is the next function, after a call that never returns.
    if (s->last_call && s->framed && instruction->flow == TL_FLOW_RETURN)
        return s->last_call;
    if (tl_ends_block(instruction)) {
        s->last_call = 0;
        return goes_on(s, instruction) ? 0 : at;
    }
    if (tl_calls(instruction)) {
        bool trapped;
        const uint64_t next = tl_skip_fill(s->code, at, &trapped);
        s->last_call = s->ever_framed && s->furthest < at && !is_doubt(s, next) ? at : 0;
        return trapped && s->furthest < at ? at : 0;
    }
    const bool may_open = instruction->stack == TL_STACK_GROWS ||
                          s->reader->landing_pad(tl_text_at(s->code, instruction->address), instruction->length);
    return s->last_call && may_open && opens_function(s, instruction->address) ? s->last_call : 0;
}

talon_status tl_code_find_end(const tl_text_view *code, uint64_t entry, uint64_t *end, talon_error *error) {
    sweep s;
    memset(&s, 0, offsetof(sweep, doubts));
    s.code = code;
    s.reader = tl_reader_of(code);
    s.entry = s.furthest = entry;
    tl_tracker_reset(&s.tracker);
    for (uint64_t at = entry; at - entry < TL_FUNCTION_SIZE_LIMIT;) {
        tl_instruction instruction;
        tl_reference unused;
        *end = s.last_call;
        if (!tl_decode(code, at, &instruction))
            return at == s.last_call ? TALON_OK : tl_fail_undecodable(code, entry, at, error);
        at += instruction.length;
        s.reader->track(&s.tracker, code, &instruction, &unused);
        note_stack(&s, &instruction);
        if (tl_branches(&instruction))
            note_branch(&s, &instruction);
        if (instruction.flow == TL_FLOW_JUMP_INDIRECT && s.tracker.table.entry_size)
            s.tables[s.table_count++ % MAX_TABLES] = s.tracker.table;
        *end = end_shown_by(&s, &instruction);
        if (*end)
            return TALON_OK;
    }
    return tl_fail(error, TALON_ERROR_LIMIT, "its code is longer than the limit of %d MB",
                   TL_FUNCTION_SIZE_LIMIT >> 20);
}

static bool leaves(const tl_reference *reference, uint64_t entry, uint64_t end) {
    if (reference->target == entry)
        return reference->kind != TL_REFERENCE_JUMP;
    return reference->target - entry >= end - entry;
}

talon_status tl_code_walk(const tl_text_view *code, uint64_t entry, uint64_t end, tl_reference_visitor *visit,
                          void *context, talon_error *error) {
    if (!end)
        TL_TRY(tl_code_find_end(code, entry, &end, error));
    const tl_reader *reader = tl_reader_of(code);
    tl_tracker tracker;
    tl_tracker_reset(&tracker);
    tl_instruction instruction;
    bool may_end = false;
    for (uint64_t at = entry, stop = end; at < stop; at += instruction.length) {
        bool trapped;
        if (may_end && tl_skip_fill(code, at, &trapped) >= stop)
            break;
        if (!tl_decode(code, at, &instruction))
            return tl_fail_undecodable(code, entry, at, error);
        may_end = stop - at < 2 * FILL_ALIGNMENT && (tl_ends_block(&instruction) || tl_calls(&instruction));
        tl_reference reference;
        const bool refers =
            reader->track(&tracker, code, &instruction, &reference) || tl_reference_of(&instruction, &reference);
        // Mach-O keeps x86-64 jump tables at the end of their function.
        const uint64_t table = tracker.table.address;
        if (instruction.flow == TL_FLOW_JUMP_INDIRECT && tracker.table.entry_size && table > at && table < stop)
            stop = table;
        if (refers && leaves(&reference, entry, end) && !visit(context, &reference))
            break;
    }
    return TALON_OK;
}
