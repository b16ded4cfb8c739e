// Pairs of instructions, jump tables, stubs and references on arm64.
#include "arch/reader.h"
#include "arch/arm64/encoding.h"

enum {
    FIRST_SAVED = 19,
    CALLER_SAVED = ((1 << FIRST_SAVED) - 1) | 1 << ARM64_LR,
    MAX_PAIR_DISTANCE = 64 << 10,
    MAX_ROW = 256,
};

/// 0, which is padding, outside the view.
static uint32_t word_at(const tl_text_view *code, uint64_t address) {
    return tl_text_left(code, address) >= ARM64_SIZE ? arm64_word(tl_text_at(code, address)) : 0;
}

/// The unit of the offset in an add, a load or a store that can complete an adrp; otherwise 0.
static unsigned offset_scale(uint32_t word) {
    if (ARM64_IS(word, ARM64_ADD_OFFSET))
        return 1;
    if (!ARM64_IS(word, ARM64_ACCESS_OFFSET))
        return 0;
    return arm64_is_vector_access(word) && arm64_field(word, 23, 1) ? 16 : 1U << arm64_field(word, 30, 2);
}

static uint64_t page_offset(uint32_t word) {
    return (uint64_t)arm64_field(word, 10, 12) * offset_scale(word);
}

/// The general registers that an instruction sets, one bit each. Rare forms may be missed.
static uint32_t written_registers(uint32_t word) {
    const uint32_t first = 1U << arm64_rd(word);
    if (ARM64_IS(word, ARM64_BRANCH_OR_SYSTEM))
        return ARM64_MATCH(word, 0xfff00000U, 0xd5300000U) ? first : 0; // mrs
    if (ARM64_IS(word, ARM64_SCALAR_OR_VECTOR)) {
        const bool converts = ARM64_MATCH(word, 0x5f20fc00U, 0x1e200000U); // To or from an integer.
        const unsigned operation = arm64_field(word, 16, 3);
        const bool to_integer = converts && operation != 2 && operation != 3 && operation != 7;
        return to_integer || ARM64_MATCH(word, 0xbfe0ec00U, 0x0e002c00U) ? first : 0; // umov, smov
    }
    if (!ARM64_IS(word, ARM64_LOAD_OR_STORE))
        return ARM64_MATCH(word, 0x1fe00000U, 0x1a400000U) ? 0 : first; // ccmp keeps flags there.
    if (arm64_is_vector_access(word))
        return 0;
    if (ARM64_IS(word, ARM64_ACCESS_PAIR))
        return arm64_field(word, 22, 1) ? first | 1U << arm64_field(word, 10, 5) : 0;
    return ARM64_IS(word, ARM64_LOAD_LITERAL) || arm64_field(word, 22, 2) ? first : 0;
}

static bool complete_pair(const tl_page_registers *pages, const tl_text_view *code, uint64_t site, uint32_t word,
                          tl_reference *reference) {
    tl_instruction adrp;
    if (!(pages->live >> arm64_rn(word) & 1) || !offset_scale(word) ||
        !tl_decode(code, code->address + pages->site[arm64_rn(word)], &adrp))
        return false;
    *reference = (tl_reference){.kind = ARM64_IS(word, ARM64_ADD_OFFSET) ? TL_REFERENCE_ADDRESS : TL_REFERENCE_LOAD,
                                .site = site,
                                .target = adrp.target + page_offset(word),
                                .partner = adrp.address};
    return true;
}

/// A linker that shortens a pair leaves a nop beside it, which gives the room to make a pair again.
static bool shortened_pair(const tl_text_view *code, const tl_instruction *instruction, uint32_t word,
                           tl_reference *reference) {
    const uint64_t before = instruction->address - ARM64_SIZE, after = instruction->address + ARM64_SIZE;
    const bool loads_pointer = ARM64_MATCH(word, 0xff000000U, ARM64_LDR_LITERAL);
    if ((instruction->operand != TL_OPERAND_ADDRESS && !loads_pointer) || !tl_reference_of(instruction, reference))
        return false;
    // ld64 puts the nop after an adr, and lld before. In a row of such pairs, the first tells which way they lean.
    uint64_t first = instruction->address;
    while (!loads_pointer && instruction->address - first < MAX_ROW && word_at(code, first - ARM64_SIZE) == ARM64_NOP &&
           ARM64_IS(word_at(code, first - 2 * ARM64_SIZE), ARM64_ADR_OR_ADRP))
        first -= 2 * ARM64_SIZE;
    if (word_at(code, first - ARM64_SIZE) == ARM64_NOP)
        reference->partner = before;
    else if (!loads_pointer && word_at(code, after) == ARM64_NOP)
        reference->partner = after;
    reference->shortened = reference->partner != 0;
    return true;
}

/// Carries the pages along forward branches, since the block before a target need not lead to it.
static void follow_branches(tl_tracker *tracker, const tl_instruction *instruction) {
    const uint64_t next = instruction->address + ARM64_SIZE;
    if (tl_branches(instruction) && tracker->pages.live && instruction->target >= next &&
        instruction->target - next < MAX_PAIR_DISTANCE && tracker->branch_count < TL_TRACKED_BRANCHES) {
        tracker->branches[tracker->branch_count].target = instruction->target;
        tracker->branches[tracker->branch_count++].pages = tracker->pages;
    }
    // What a jump leaves stays: the next block may be a loop's body, or a case of a switch.
    if (instruction->flow == TL_FLOW_RETURN)
        tracker->pages.live = 0;
    for (size_t i = tracker->branch_count; i-- > 0;) {
        if (tracker->branches[i].target != next)
            continue;
        if (tl_ends_block(instruction) || !tracker->pages.live)
            tracker->pages = tracker->branches[i].pages;
        tracker->branches[i] = tracker->branches[--tracker->branch_count];
    }
}

static bool track_pages(tl_tracker *tracker, const tl_text_view *code, const tl_instruction *instruction, uint32_t word,
                        tl_reference *reference) {
    tl_page_registers *pages = &tracker->pages;
    const bool paired = pages->live && complete_pair(pages, code, instruction->address, word, reference);
    if (instruction->operand == TL_OPERAND_PAGE && arm64_rd(word) != ARM64_SP) {
        pages->live |= 1U << arm64_rd(word);
        pages->site[arm64_rd(word)] = (uint32_t)(instruction->address - code->address);
    } else if (tl_calls(instruction)) {
        pages->live &= ~(uint32_t)CALLER_SAVED;
    } else if (pages->live) {
        pages->live &= ~written_registers(word);
    }
    follow_branches(tracker, instruction);
    return paired;
}

/// A switch is `cmp; b.hi`, which may be absent, then a load from the table, an add to a base address, and `br`.
static void track_table(tl_tracker *tracker, const tl_instruction *instruction, uint32_t word) {
    enum {
        IF_HIGHER = 8
    };
    tl_jump_table *table = &tracker->table;
    if (ARM64_IS(word, ARM64_COMPARE_CONSTANT)) {
        tracker->bound = arm64_field(word, 10, 12) + 1;
    } else if (ARM64_IS(word, ARM64_ACCESS_INDEXED) && tracker->address[arm64_rn(word)] && word >> 30 < 3) {
        *table = (tl_jump_table){tracker->address[arm64_rn(word)], .count = tracker->bound};
        table->entry_size = (uint8_t)(1 << (word >> 30));
    } else if (ARM64_IS(word, ARM64_ADD_REGISTERS) && table->entry_size) {
        const uint64_t first = tracker->address[arm64_rn(word)];
        table->shift = table->entry_size < 4 ? 2 : 0;
        table->base = first ? first : tracker->address[arm64_field(word, 16, 5)];
    } else if (instruction->flow != TL_FLOW_NEXT && instruction->flow != TL_FLOW_PADDING &&
               instruction->flow != TL_FLOW_JUMP_INDIRECT) {
        table->entry_size = 0;
        if (!ARM64_IS(word, ARM64_B_CONDITION) || arm64_field(word, 0, 4) != IF_HIGHER)
            tracker->bound = 0;
    }
}

static bool track(tl_tracker *tracker, const tl_text_view *code, const tl_instruction *instruction,
                  tl_reference *reference) {
    const uint32_t word = word_at(code, instruction->address);
    const bool refers = track_pages(tracker, code, instruction, word, reference) ||
                        (instruction->operand != TL_OPERAND_NONE && shortened_pair(code, instruction, word, reference));
    track_table(tracker, instruction, word);
    if (refers && reference->kind == TL_REFERENCE_ADDRESS)
        tracker->address[arm64_rd(word)] = reference->target;
    else if (ARM64_IS(word, ARM64_ACCESS_INDEXED))
        tracker->address[arm64_rd(word)] = 0;
    return refers;
}

static bool opens_function(const uint8_t *bytes, size_t size) {
    const uint32_t word = size >= ARM64_SIZE ? arm64_word(bytes) : 0;
    const bool lands_calls = ARM64_IS(word, ARM64_ANY_BTI) && arm64_field(word, 6, 1);
    // A frame opens with a pair that is pushed, or is stored right after the stack pointer has moved.
    const bool moves = ARM64_IS(word, ARM64_ADJUST_SP) && size >= 2 * ARM64_SIZE;
    const uint32_t store = moves ? arm64_word(bytes + ARM64_SIZE) : word;
    const bool saves = ARM64_IS(store, ARM64_ACCESS_PAIR) && arm64_rn(store) == ARM64_SP &&
                       arm64_field(store, 22, 3) == (moves ? 4 : 6) && (!moves || arm64_rd(store) >= FIRST_SAVED);
    return lands_calls || saves || word == ARM64_PACIASP || word == ARM64_PACIBSP;
}

static size_t landing_pad(const uint8_t *bytes, size_t size) {
    const uint32_t word = size >= ARM64_SIZE ? arm64_word(bytes) : 0;
    return ARM64_IS(word, ARM64_ANY_BTI) || word == ARM64_PACIASP || word == ARM64_PACIBSP ? ARM64_SIZE : 0;
}

/// Linkers load x16 or x17 with the target or with its cell, in up to four instructions, and branch to it.
static bool stub(const tl_text_view *code, uint64_t address, tl_reference *reference) {
    enum {
        LONGEST = 6
    };
    struct {
        uint64_t value;
        bool known, loaded;
    } scratch[2] = {{0}};
    tl_instruction instruction;
    for (uint64_t at = address; at - address < LONGEST * ARM64_SIZE && tl_decode(code, at, &instruction);
         at += ARM64_SIZE) {
        const uint32_t word = word_at(code, at);
        const unsigned to = arm64_rd(word) - ARM64_IP0, from = arm64_rn(word) - ARM64_IP0;
        if (ARM64_IS(word, ARM64_ANY_BTI) || word == ARM64_NOP || word == ARM64_AUTIA1716)
            continue;
        if (instruction.flow == TL_FLOW_JUMP)
            return !scratch[0].known && !scratch[1].known && tl_reference_of(&instruction, reference);
        if (instruction.flow == TL_FLOW_JUMP_INDIRECT && from < 2 && scratch[from].known) {
            *reference = (tl_reference){.kind = scratch[from].loaded ? TL_REFERENCE_JUMP_CELL : TL_REFERENCE_JUMP,
                                        .site = at,
                                        .target = scratch[from].value};
            return true;
        }
        if (to >= 2 || instruction.flow != TL_FLOW_NEXT)
            return false;
        const bool loads = ARM64_IS(word, ARM64_LOAD_POINTER);
        if (instruction.operand != TL_OPERAND_NONE)
            scratch[to].value = instruction.target;
        else if ((loads || ARM64_IS(word, ARM64_ADD_OFFSET)) && from < 2 && scratch[from].known &&
                 !scratch[from].loaded)
            scratch[to].value = scratch[from].value + page_offset(word);
        else
            return false;
        scratch[to].known = true;
        scratch[to].loaded = loads || instruction.operand == TL_OPERAND_MEMORY;
    }
    return false;
}

/// Reports the uses of the adrp at `start`, following its register for as long as it holds the page.
static bool scan_pair(const tl_scan *scan, uint64_t start) {
    tl_tracker tracker;
    tl_tracker_reset(&tracker);
    const uint32_t only = 1U << arm64_rd(word_at(scan->code, start));
    tl_instruction instruction;
    for (uint64_t at = start; at - start < MAX_PAIR_DISTANCE && tl_decode(scan->code, at, &instruction);
         at += ARM64_SIZE) {
        const uint32_t word = word_at(scan->code, at);
        tl_reference reference;
        if (at != start && instruction.operand == TL_OPERAND_PAGE)
            instruction.operand = TL_OPERAND_NONE;
        if (track_pages(&tracker, scan->code, &instruction, word, &reference) &&
            tl_scan_wants(scan, reference.target) && !scan->visit(scan->context, &reference))
            return false;
        if (!(tracker.pages.live & only) && !tracker.branch_count)
            break;
    }
    return true;
}

static bool scan_word(const tl_scan *scan, uint64_t at) {
    tl_instruction instruction;
    tl_reference reference;
    if (!tl_decode(scan->code, at, &instruction))
        return true;
    if (instruction.operand == TL_OPERAND_PAGE) {
        for (size_t i = 0; i < scan->count; i++)
            if (arm64_page(scan->targets[i]) == instruction.target)
                return scan_pair(scan, at);
        return true;
    }
    const bool refers = shortened_pair(scan->code, &instruction, word_at(scan->code, at), &reference) ||
                        tl_reference_of(&instruction, &reference);
    return !refers || !tl_scan_wants(scan, reference.target) || scan->visit(scan->context, &reference);
}

/// Works out, with no branch, 14 bits of what a word would name as each class of instruction, and looks those up.
static bool scan(const tl_scan *scan) {
    enum {
        KEYS = 1 << 14,
        BY_WORD = 1,
        BY_SHORT_WORD = 2,
        BY_PAGE = 4,
    };
    uint8_t wanted[KEYS] = {0}, classes[256];
    for (size_t i = 0; i < scan->count; i++) {
        wanted[scan->targets[i] / ARM64_SIZE % KEYS] |= BY_WORD | BY_SHORT_WORD;
        wanted[scan->targets[i] / ARM64_PAGE_SIZE % KEYS] |= BY_PAGE;
    }
    for (uint32_t top = 0; top < sizeof classes; top++) {
        const uint32_t word = top << 24;
        const bool near = ARM64_IS(word, ARM64_B_CONDITION) || ARM64_IS(word, ARM64_CBZ) || ARM64_IS(word, ARM64_TBZ) ||
                          ARM64_IS(word, ARM64_LOAD_LITERAL) || ARM64_IS(word, ARM64_ADR_OR_ADRP);
        classes[top] = ARM64_IS(word, ARM64_B_OR_BL)    ? BY_WORD
                       : ARM64_IS(word, ARM64_ANY_ADRP) ? BY_PAGE
                       : near                           ? BY_SHORT_WORD
                                                        : 0;
    }
    const tl_text_view code = *scan->code;
    for (uint64_t offset = -code.address % ARM64_SIZE; offset + ARM64_SIZE <= code.size; offset += ARM64_SIZE) {
        const uint32_t word = arm64_word(code.bytes + offset);
        const uint64_t at = code.address + offset, index = at / ARM64_SIZE;
        const uint32_t pages = (word >> 5) << 2 | arm64_field(word, 29, 2);
        const unsigned found = (wanted[(index + word) % KEYS] & BY_WORD) |
                               (wanted[(index + (word >> 5)) % KEYS] & BY_SHORT_WORD) |
                               (wanted[(at / ARM64_PAGE_SIZE + pages) % KEYS] & BY_PAGE);
        if (found & classes[word >> 24] && !scan_word(scan, at))
            return false;
    }
    return true;
}

static uint64_t reach(const tl_text_view *code, const tl_reference *reference, const tl_instruction *instruction) {
    if (reference->partner)
        return ((uint64_t)1 << (ARM64_ADRP_BITS - 1)) - 2 * ARM64_PAGE_SIZE;
    if (instruction->operand == TL_OPERAND_NONE)
        return 0;
    return ((uint64_t)1 << (tl_arm64_reach_bits(word_at(code, reference->site)) - 1)) - ARM64_SIZE;
}

static tl_edit edit_of(uint64_t address, uint32_t word) {
    tl_edit edit = {.address = address, .size = ARM64_SIZE};
    memcpy(edit.bytes, &word, sizeof word);
    return edit;
}

static size_t encode_pair(uint64_t first, uint32_t adrp, uint64_t second, uint32_t low, uint64_t target,
                          tl_edit *edits) {
    const unsigned scale = offset_scale(low);
    if (!ARM64_IS(adrp, ARM64_ANY_ADRP) || !scale || target % scale || !tl_arm64_aim(&adrp, first, target))
        return 0;
    edits[0] = edit_of(first, adrp);
    edits[1] = edit_of(second, arm64_with_field(low, 10, 12, (int64_t)(target % ARM64_PAGE_SIZE / scale)));
    return 2;
}

static size_t encode(const tl_text_view *code, const tl_reference *reference, const tl_instruction *instruction,
                     uint64_t target, tl_edit *edits) {
    (void)instruction;
    const uint64_t site = reference->site, partner = reference->partner;
    uint32_t word = word_at(code, site);
    if (!partner) {
        const bool reached = tl_arm64_aim(&word, site, target);
        edits[0] = edit_of(site, word);
        return reached;
    }
    const uint64_t first = partner < site ? partner : site, second = partner < site ? site : partner;
    if (!reference->shortened)
        return encode_pair(first, word_at(code, first), second, word_at(code, second), target, edits);
    // It is short whenever it can be, so that its own target gives its own bytes back.
    const unsigned rd = arm64_rd(word);
    const bool loads = reference->kind == TL_REFERENCE_LOAD;
    word = (loads ? ARM64_LDR_LITERAL : ARM64_ADR) | rd;
    if (!tl_arm64_aim(&word, site, target))
        return encode_pair(first, ARM64_ADRP | rd, second, (loads ? ARM64_LDR : ARM64_ADD) | rd << 5 | rd, target,
                           edits);
    edits[0] = edit_of(site, word);
    edits[1] = edit_of(partner, ARM64_NOP);
    return 2;
}

const tl_reader *tl_arm64_reader(void) {
    static const tl_reader reader = {track, opens_function, landing_pad, stub, scan, reach, encode, ARM64_SIZE, false};
    return &reader;
}
