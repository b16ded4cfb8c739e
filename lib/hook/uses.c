#include "hook/uses.h"

#include "hook/relink.h"
#include "patch/entry.h"

enum {
    /// A landing pad, a frame that is made and taken down, and the jump.
    FORWARDER_INSTRUCTIONS = 5,
    FORWARDER_SIZE = 24,
    THUNK_REACH = 16 << 20,
};

static const void *read_image(const tl_image *image, uint64_t address, uint64_t size) {
    const tl_segment *segment = tl_image_segment_at(image, address);
    const bool fits = segment && size <= segment->range.start + segment->range.size - address;
    return fits ? tl_memory_bytes(image->memory, address, size) : NULL;
}

/// Narrows `code` to `size` bytes at `entry`. Live code is copied to `buffer`, with its armed entries as they were.
static tl_text_view window(const tl_image *image, tl_text_view code, tl_address entry, uint64_t size, uint8_t *buffer) {
    code.bytes += entry - code.address;
    code.address = entry;
    code.size = size;
    if (image->memory->live) {
        tl_code_read_unarmed((const void *)entry, size, buffer);
        code.bytes = buffer;
    }
    return code;
}

/// The first few instructions at `address`.
static tl_text_view start_of(const tl_image *image, const tl_text_view *code, tl_address address,
                             uint8_t buffer[FORWARDER_SIZE]) {
    const uint64_t left = code->address + code->size - address;
    return window(image, *code, address, left < FORWARDER_SIZE ? left : FORWARDER_SIZE, buffer);
}

static void follow_cell(const tl_image *image, tl_address cell, bool wants_name, tl_use *use) {
    tl_pointer pointer = {0};
    if (cell % sizeof(uint64_t) == 0 && read_image(image, cell, sizeof(uint64_t)))
        tl_memory_pointer(image->memory, cell, &pointer);
    use->target = pointer.address;
    use->import = pointer.symbol;
    tl_import import;
    if (!wants_name || !tl_import_at(image, cell, &import))
        return;
    use->import = import.name;
    if (import.is_lazy && (!image->memory->live || tl_range_contains(image->extent, use->target)))
        use->target = import.definition;
}

static tl_use resolve(const tl_image *image, tl_address function, const tl_reference *reference) {
    tl_use use = {.reference = *reference, .function = function};
    if (image->memory->live)
        tl_relink_recall(&use.reference);
    use.target = use.reference.target;
    const tl_reference_kind kind = use.reference.kind;
    if (kind == TL_REFERENCE_LOAD || kind == TL_REFERENCE_CALL_CELL || kind == TL_REFERENCE_JUMP_CELL) {
        follow_cell(image, use.target, kind != TL_REFERENCE_LOAD, &use);
        return use;
    }
    const tl_text_view code = tl_image_text_view(image, use.target);
    tl_reference stub;
    tl_instruction first;
    if (!code.size)
        return use;
    uint8_t buffer[FORWARDER_SIZE];
    const tl_text_view start = start_of(image, &code, use.target, buffer);
    if (!tl_code_stub(&start, use.target, &stub))
        return use;
    // A lone jump is a function in its own right. Only a linker's veneer is seen through.
    if (stub.kind == TL_REFERENCE_JUMP_CELL)
        follow_cell(image, stub.target, true, &use);
    else if (tl_decode(&start, use.target, &first) && first.operand == TL_OPERAND_PAGE)
        use.target = stub.target;
    return use;
}

typedef struct collector {
    const tl_image *image;
    tl_address function;
    tl_uses *uses;
    bool failed;
} collector;

static bool collect(void *context, const tl_reference *reference) {
    collector *into = context;
    into->failed |= !TL_PUSH(into->uses, resolve(into->image, into->function, reference));
    return !into->failed;
}

static tl_address forwarded_in(const tl_image *image, const tl_text_view *code) {
    tl_address at = code->address;
    int depth = 0;
    tl_instruction instruction;
    for (int i = 0; i < FORWARDER_INSTRUCTIONS && tl_decode(code, at, &instruction); i++, at += instruction.length) {
        if (instruction.flow == TL_FLOW_JUMP) {
            const tl_reference jump = {.kind = TL_REFERENCE_JUMP, .site = at, .target = instruction.target};
            return depth == 0 ? resolve(image, code->address, &jump).target : 0;
        }
        // Only the one instruction that sets the frame pointer may stand between the push and the pop.
        const bool sets_frame = depth == 1 && instruction.stack == TL_STACK_KEEPS && i <= 2;
        if (instruction.flow != TL_FLOW_PADDING &&
            (instruction.flow != TL_FLOW_NEXT || (instruction.stack == TL_STACK_KEEPS && !sets_frame)))
            return 0;
        depth += (instruction.stack == TL_STACK_GROWS) - (instruction.stack == TL_STACK_SHRINKS);
    }
    return 0;
}

tl_address tl_forwarded_to(const tl_image *image, tl_address entry) {
    const tl_text_view code = tl_image_text_view(image, entry);
    if (!code.size)
        return 0;
    uint8_t buffer[FORWARDER_SIZE];
    const tl_text_view start = start_of(image, &code, entry, buffer);
    const tl_address target = forwarded_in(image, &start);
    tl_range function;
    const bool stays_inside = target && tl_function_containing(image, entry, &function) && function.start == entry &&
                              tl_range_contains(function, target);
    return stays_inside ? 0 : target;
}

static bool is_used_at(const tl_uses *uses, size_t first, tl_address site) {
    for (size_t i = first; i < uses->count; i++)
        if (uses->items[i].reference.site == site)
            return true;
    return false;
}

static void describe(const tl_image *image, const tl_text_view *code, const tl_uses *uses, size_t first,
                     tl_body *body) {
    *body = (tl_body){.range = {code->address, code->size},

                      .forwards_to = forwarded_in(image, code)};
    if (tl_range_contains(body->range, body->forwards_to))
        body->forwards_to = 0;
    tl_instruction instruction;
    for (tl_address at = code->address; tl_decode(code, at, &instruction); at += instruction.length) {
        body->calls_indirectly |= instruction.flow == TL_FLOW_CALL_INDIRECT && !is_used_at(uses, first, at);
        body->jumps_indirectly |= instruction.flow == TL_FLOW_JUMP_INDIRECT && !is_used_at(uses, first, at);
    }
}

/// The size of a function that no table describes.
static talon_status measure(const tl_image *image, const tl_text_view *code, tl_address entry, uint64_t *size,
                            talon_error *error) {
    enum {
        FIRST_GUESS = 1024
    };
    const uint64_t left = code->address + code->size - entry;
    for (uint64_t room = FIRST_GUESS;; room *= 16) {
        const uint64_t taken = room < left ? room : left;
        uint8_t *buffer = malloc(taken);
        if (!buffer)
            return tl_fail_memory(error);
        const tl_text_view part = window(image, *code, entry, taken, buffer);
        uint64_t end = 0;
        const talon_status status = tl_code_find_end(&part, entry, &end, error);
        free(buffer);
        *size = end - entry;
        // A branch past the part would pass for a tail call, so the function must end well inside it.
        if (taken == left || room >= TL_FUNCTION_SIZE_LIMIT || (status == TALON_OK && *size < taken / 8))
            return status;
    }
}

talon_status tl_uses_of(const tl_image *image, tl_address entry, tl_uses *uses, tl_body *body, talon_error *error) {
    const tl_text_view code = tl_image_text_view(image, entry);
    if (!code.size)
        return tl_fail(error, TALON_ERROR_MALFORMED, "there is no code at 0x%llx", (unsigned long long)entry);
    tl_range function;
    if (!tl_function_containing(image, entry, &function) || function.start != entry || function.size == 0 ||
        function.size > code.address + code.size - entry)
        TL_TRY(measure(image, &code, entry, &function.size, error));
    uint8_t *buffer = malloc(function.size);
    if (!buffer)
        return tl_fail_memory(error);
    const tl_text_view own = window(image, code, entry, function.size, buffer);
    const size_t first = uses->count;
    collector into = {image, entry, uses, false};
    const talon_status status = tl_code_walk(&own, entry, entry + function.size, collect, &into, error);
    describe(image, &own, uses, first, body);
    free(buffer);
    return into.failed ? tl_fail_memory(error) : status;
}

static bool is_among(tl_address address, const tl_address *targets, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (targets[i] == address)
            return true;
    return false;
}

static int by_site(const void *a, const void *b) {
    const tl_address first = ((const tl_use *)a)->reference.site, second = ((const tl_use *)b)->reference.site;
    return (first > second) - (first < second);
}

/// The scan also finds look-alikes, so each function that it points to is walked. With no bounds it has to be believed.
static talon_status confirm(const tl_image *image, const tl_uses *candidates, const tl_address *targets, size_t count,
                            tl_uses *uses, talon_error *error) {
    tl_range walked = {0};
    for (size_t i = 0; i < candidates->count; i++) {
        const tl_address site = candidates->items[i].reference.site;
        if (tl_range_contains(walked, site) || (i > 0 && candidates->items[i - 1].reference.site == site))
            continue;
        size_t kept = uses->count;
        tl_body body;
        const bool is_bounded = tl_function_containing(image, site, &walked);
        const talon_status status = is_bounded ? tl_uses_of(image, walked.start, uses, &body, NULL) : TALON_OK;
        if (is_bounded && status == TALON_OK) {
            for (size_t j = kept; j < uses->count; j++)
                if (is_among(uses->items[j].reference.target, targets, count))
                    uses->items[kept++] = uses->items[j];
            uses->count = kept;
            continue;
        }
        uses->count = kept;
        walked = (tl_range){0};
        if (status == TALON_ERROR_NO_MEMORY || !TL_PUSH(uses, candidates->items[i]))
            return tl_fail_memory(error);
    }
    return TALON_OK;
}

typedef struct scan {
    collector into;
    const tl_address *targets;
    size_t count;
} scan;

static bool collect_if_wanted(void *context, const tl_reference *reference) {
    scan *state = context;
    return !tl_range_contains(state->into.image->extent, reference->site) ||
           !is_among(reference->target, state->targets, state->count) || collect(&state->into, reference);
}

/// Decoding a few instructions costs less than setting up a scan of them. Only a scan follows a page to its use.
static bool may_refer_to_target(const scan *state, const tl_text_view *start) {
    tl_instruction instruction;
    for (tl_address at = start->address; tl_decode(start, at, &instruction); at += instruction.length)
        if (instruction.operand == TL_OPERAND_PAGE ||
            (instruction.operand != TL_OPERAND_NONE && is_among(instruction.target, state->targets, state->count)))
            return true;
    return false;
}

static void scan_moved_code(tl_address function, void *context) {
    scan *state = context;
    const tl_text_view code = tl_image_text_view(state->into.image, function);
    if (!code.size)
        return;
    uint8_t buffer[FORWARDER_SIZE];
    const tl_text_view start = start_of(state->into.image, &code, function, buffer);
    if (may_refer_to_target(state, &start))
        tl_code_scan(&start, state->targets, state->count, collect, &state->into);
}

talon_status tl_users_of(const tl_image *image, const tl_address *targets, size_t count, tl_uses *uses,
                         talon_error *error) {
    tl_uses candidates = {0};
    scan state = {{image, 0, &candidates, false}, targets, count};
    tl_range run;
    for (size_t i = 0; count > 0 && (run = tl_image_code(image, i)).size; i++) {
        const tl_text_view code = tl_image_text_view(image, run.start);
        tl_code_scan(&code, targets, count, collect, &state.into);
    }
    // Hooks hide some references from that scan.
    if (image->memory->live) {
        tl_chains_each_armed(scan_moved_code, &state);
        tl_relinks_each(collect_if_wanted, &state);
    }
    if (candidates.count > 1)
        qsort(candidates.items, candidates.count, sizeof *candidates.items, by_site);
    const talon_status status =
        state.into.failed ? tl_fail_memory(error) : confirm(image, &candidates, targets, count, uses, error);
    TL_ARRAY_FREE(&candidates);
    return status;
}

bool tl_can_relink(const tl_image *image, const tl_use *use) {
    const tl_text_view code = tl_image_text_view(image, use->reference.site);
    uint8_t buffer[FORWARDER_SIZE];
    const tl_text_view site = start_of(image, &code, use->reference.site, buffer);
    return tl_reference_reach(code.cpu == TALON_CPU_X86_64 ? &site : &code, &use->reference) >= THUNK_REACH;
}

bool tl_use_names(const tl_image *image, const tl_use *use, const char *part) {
    if (!tl_use_is_call(use))
        return false;
    if (use->import)
        return strstr(use->import, part) != NULL;
    tl_image_symbol symbol;
    return tl_symbols_at(image, use->target, &symbol, 1) > 0 && strstr(symbol.name, part);
}
