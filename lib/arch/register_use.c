#include "arch/register_use.h"

#include <string.h>

enum {
    PATH_LIMIT = 64,
    INSTRUCTION_LIMIT = 2048,
    LONGEST_INSTRUCTION = 16,
};

typedef enum effect {
    EFFECT_NONE,
    EFFECT_READS,
    EFFECT_WRITES,
    EFFECT_MAYBE_READS, ///< It may be saving the register for its caller, or be using it.
    EFFECT_UNKNOWN,
} effect;

// ---- x86-64 ----

static bool x86_has_operands(uint8_t opcode) {
    return (opcode < 0x40 && (opcode & 7) < 4) || opcode == 0x63 || opcode == 0x69 || opcode == 0x6b ||
           (opcode >= 0x80 && opcode <= 0x8f) || opcode == 0xc0 || opcode == 0xc1 || opcode == 0xc6 || opcode == 0xc7 ||
           (opcode >= 0xd0 && opcode <= 0xdf) || opcode == 0xf6 || opcode == 0xf7 || opcode >= 0xfe;
}

/// Whether the memory operand that starts with `modrm` is addressed through `number`.
static bool x86_addresses_with(const uint8_t *modrm, uint8_t rex, unsigned number) {
    const unsigned mod = modrm[0] >> 6, rm = modrm[0] & 7U;
    const unsigned base = rm == 4 ? modrm[1] & 7U : rm;
    if (rm == 4 && ((modrm[1] >> 3 & 7U) | (rex & 2U) << 2) == number)
        return true;
    return !(mod == 0 && base == 5) && (base | (rex & 1U) << 3) == number;
}

/// An instruction of the one-byte map, or a widening move, that names the register as `reg`, `rm` or both.
static effect x86_operand_effect(unsigned opcode, bool is_reg, bool is_rm) {
    switch (opcode) {
    case 0x31:
    case 0x33: return is_reg && is_rm ? EFFECT_WRITES : EFFECT_READS;
    case 0x88:
    case 0x89: return is_reg ? EFFECT_READS : EFFECT_WRITES;
    case 0xc7: return EFFECT_WRITES;
    case 0x63:
    case 0x8b:
    case 0x8d:
    case 0x0fb6:
    case 0x0fb7:
    case 0x0fbe:
    case 0x0fbf: return is_rm ? EFFECT_READS : EFFECT_WRITES;
    default: return EFFECT_UNKNOWN;
    }
}

static effect x86_effect(const uint8_t *bytes, const tl_instruction *instruction, unsigned number) {
    const uint8_t *at = bytes + instruction->opcode_at;
    if (bytes[0] == 0xc4 || bytes[0] == 0xc5 || bytes[0] == 0x62)
        return EFFECT_UNKNOWN;
    // The decoder may count the escape byte with the prefixes.
    at -= at > bytes && at[-1] == 0x0f;
    const uint8_t rex = at > bytes && (at[-1] & 0xf0) == 0x40 ? at[-1] : 0;
    if ((at[0] & 0xf8) == 0x58 || (at[0] & 0xf8) == 0xb8)
        return ((at[0] & 7U) | (rex & 1U) << 3) == number ? EFFECT_WRITES : EFFECT_NONE;
    const bool is_escaped = at[0] == 0x0f;
    const unsigned opcode = is_escaped ? 0x0f00U | at[1] : at[0];
    const uint8_t *modrm = at + 1 + is_escaped + (opcode == 0x0f38 || opcode == 0x0f3a);
    if (modrm >= bytes + instruction->length || (is_escaped ? (at[1] & 0xf0) == 0x80 : !x86_has_operands(at[0])))
        return EFFECT_NONE;
    const bool is_memory = *modrm < 0xc0;
    if (is_memory && x86_addresses_with(modrm, rex, number))
        return EFFECT_READS;
    // Moves and logic on vector registers, and the groups whose `reg` field extends the opcode.
    const bool is_vector = opcode == 0x0f10 || opcode == 0x0f11 || opcode == 0x0f28 || opcode == 0x0f29 ||
                           opcode == 0x0f57 || opcode == 0x0f6f || opcode == 0x0f7f || opcode == 0x0fef;
    const bool is_group = (opcode >= 0x80 && opcode <= 0x83) || (opcode >= 0xc0 && opcode <= 0xff);
    const bool is_reg = !is_vector && !is_group && ((*modrm >> 3 & 7U) | (rex & 4U) << 1) == number;
    const bool is_rm = !is_vector && !is_memory && ((*modrm & 7U) | (rex & 1U) << 3) == number;
    return is_reg || is_rm ? x86_operand_effect(opcode, is_reg, is_rm) : EFFECT_NONE;
}

// ---- arm64 ----

enum {
    ARM64_FRAME_POINTER = 29,
    ARM64_STACK_POINTER = 31
};

static effect arm64_memory_effect(uint32_t word, unsigned number) {
    const unsigned rt = word & 31, rn = word >> 5 & 31, rt2 = word >> 10 & 31;
    const bool is_literal = (word & 0x3b000000) == 0x18000000, is_pair = (word & 0x3a000000) == 0x28000000;
    const bool is_vector = word >> 26 & 1, is_load = is_literal || (word >> 22 & (is_pair ? 1 : 3)) != 0;
    if (!is_literal && rn == number)
        return EFFECT_READS;
    if (is_vector || (rt != number && !(is_pair && rt2 == number)))
        return EFFECT_NONE;
    if (is_load)
        return EFFECT_WRITES;
    if (number < 19 || (rn != ARM64_STACK_POINTER && rn != ARM64_FRAME_POINTER))
        return EFFECT_READS;
    return is_pair && rt == 20 && rt2 == 19 ? EFFECT_NONE : EFFECT_MAYBE_READS;
}

static effect arm64_effect(uint32_t word, unsigned number) {
    const bool is_rd = (word & 31) == number, is_rn = (word >> 5 & 31) == number, is_rm = (word >> 16 & 31) == number;
    if ((word & 0x0a000000) == 0x08000000)
        return arm64_memory_effect(word, number);
    if ((word & 0x1f000000) == 0x10000000 || (word & 0x1f800000) == 0x12800000) // adr, adrp; movz, movn, movk
        return is_rd ? EFFECT_WRITES : EFFECT_NONE;
    if ((word & 0x1c000000) == 0x10000000) // Arithmetic with an immediate.
        return is_rn ? EFFECT_READS : is_rd ? EFFECT_WRITES : EFFECT_NONE;
    if ((word & 0x1e000000) == 0x0a000000) // Logic, addition and moves between registers.
        return is_rn || is_rm ? EFFECT_READS : is_rd ? EFFECT_WRITES : EFFECT_NONE;
    if ((word & 0x7c000000) == 0x34000000) // cbz, cbnz, tbz, tbnz
        return is_rd ? EFFECT_READS : EFFECT_NONE;
    if ((word & 0x1c000000) == 0x14000000) // Other branches and system instructions.
        return EFFECT_NONE;
    return is_rd || is_rn || is_rm ? EFFECT_UNKNOWN : EFFECT_NONE;
}

// ---- Paths ----

typedef struct walk {
    const tl_text_view *code;
    const tl_register_question *question;
    uint64_t starts[PATH_LIMIT];
    size_t start_count, budget;
    tl_register_use use;
} walk;

static void note(walk *w, tl_register_use use) {
    if (use > w->use)
        w->use = use;
}

static void add_path(walk *w, uint64_t start) {
    for (size_t i = 0; i < w->start_count; i++)
        if (w->starts[i] == start)
            return;
    if (w->start_count == PATH_LIMIT)
        note(w, TL_USE_UNKNOWN);
    else
        w->starts[w->start_count++] = start;
}

static effect step(walk *w, uint64_t address, tl_instruction *instruction) {
    const uint64_t offset = address - w->code->address;
    if (offset >= w->code->size || w->budget == 0)
        return EFFECT_UNKNOWN;
    w->budget--;
    uint8_t bytes[LONGEST_INSTRUCTION + 4] = {0};
    const size_t size = w->code->size - offset < LONGEST_INSTRUCTION ? w->code->size - offset : LONGEST_INSTRUCTION;
    if (w->question->read != NULL)
        w->question->read(w->code->bytes + offset, size, bytes);
    else
        memcpy(bytes, w->code->bytes + offset, size);
    const tl_text_view one = {.cpu = w->code->cpu, .bytes = bytes, .address = address, .size = size};
    if (!tl_decode(&one, address, instruction))
        return EFFECT_UNKNOWN;
    if (instruction->flow == TL_FLOW_PADDING || instruction->flow == TL_FLOW_TRAP)
        return EFFECT_NONE;
    if (one.cpu == TALON_CPU_X86_64)
        return x86_effect(bytes, instruction, w->question->which == TL_INPUT_SELF ? 13 : 0);
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return arm64_effect(word, w->question->which == TL_INPUT_SELF ? 20 : 8);
}

static void follow(walk *w, uint64_t address) {
    for (tl_instruction instruction;; address += instruction.length) {
        const effect found = step(w, address, &instruction);
        if (found == EFFECT_READS || found == EFFECT_UNKNOWN || found == EFFECT_MAYBE_READS)
            note(w, found == EFFECT_READS ? TL_USE_READ : TL_USE_UNKNOWN);
        if (found != EFFECT_NONE && found != EFFECT_MAYBE_READS)
            return;
        const bool is_call = instruction.flow == TL_FLOW_CALL || instruction.flow == TL_FLOW_CALL_INDIRECT;
        const bool is_harmless = (instruction.flow == TL_FLOW_CALL || instruction.flow == TL_FLOW_JUMP) &&
                                 w->question->ignores(w->code->context, instruction.target);
        if (!is_harmless && (is_call || instruction.flow == TL_FLOW_JUMP_INDIRECT))
            note(w, TL_USE_PASSED_ON);
        if (!is_harmless && (instruction.flow == TL_FLOW_JUMP || instruction.flow == TL_FLOW_BRANCH))
            add_path(w, instruction.target);
        // A call preserves self, but not the indirect result register.
        if (tl_ends_block(&instruction) || (is_call && w->question->which == TL_INPUT_INDIRECT))
            return;
    }
}

tl_register_use tl_register_use_at(const tl_register_question *question, uint64_t entry) {
    walk w = {&question->code, question, {entry}, 1, INSTRUCTION_LIMIT, TL_USE_NEVER};
    for (size_t i = 0; i < w.start_count && w.use != TL_USE_READ; i++)
        follow(&w, w.starts[i]);
    return w.use;
}
