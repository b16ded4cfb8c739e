#include "arch/self_use.h"

#include <string.h>

typedef enum mention {
    NONE,
    READS,
    WRITES,
    STORES, ///< To the stack: either a use, or saving the register for the caller.
} mention;

static mention in_x86_64(const uint8_t *bytes, const tl_instruction *instruction) {
    enum {
        REX = 0x40,
        REX_R = 4,
        REX_B = 1,
        R13 = 5,
        MOVE_TO_MEMORY = 0x89,
        MOVE_FROM_MEMORY = 0x8b,
        PUSH_FIRST = 0x50,
        POP_LAST = 0x5f,
        TWO_BYTES = 0x0f,
    };
    const uint8_t *opcode = bytes + instruction->opcode_at;
    const size_t modrm_at = instruction->opcode_at + (*opcode == TWO_BYTES ? 2U : 1U);
    const bool has_register_in_opcode = (*opcode >= PUSH_FIRST && *opcode <= POP_LAST) || (*opcode & 0xf0) == 0xb0;
    if (instruction->opcode_at == 0 || (opcode[-1] & 0xf0) != REX || has_register_in_opcode ||
        modrm_at >= instruction->length)
        return NONE;
    const unsigned modrm = bytes[modrm_at], mode = modrm >> 6;
    const bool is_operand = (opcode[-1] & REX_B) && (modrm & 7) == R13 && mode != 0;
    const bool is_register = (opcode[-1] & REX_R) && (modrm >> 3 & 7) == R13;
    if (is_operand)
        return mode == 3 && *opcode == MOVE_TO_MEMORY     ? WRITES
               : mode != 3 || *opcode == MOVE_FROM_MEMORY ? READS
                                                          : WRITES;
    if (is_register && *opcode == MOVE_TO_MEMORY)
        return READS;
    return is_register && *opcode != TWO_BYTES ? WRITES : NONE;
}

static mention in_arm64(const uint8_t *bytes) {
    enum {
        X20 = 20,
        FRAME_POINTER = 29,
    };
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    const unsigned target = word & 31, base = word >> 5 & 31;
    const bool is_memory = (word & 0x0a000000) == 0x08000000 && (word & 0x3b000000) != 0x18000000;
    const bool is_vector = word & 1U << 26, is_pair = (word & 0x38000000) == 0x28000000;
    const bool is_move = (word & 0xffe0ffe0) == 0xaa0003e0, is_add = (word & 0xff800000) == 0x91000000;
    if ((is_move && (word >> 16 & 31) == X20) || ((is_memory || is_add) && base == X20))
        return READS;
    const bool is_operand = !is_vector && (target == X20 || (is_memory && is_pair && (word >> 10 & 31) == X20));
    if (is_memory && is_operand)
        return word & 1U << 22 ? WRITES : base >= FRAME_POINTER ? STORES : READS;
    const bool is_arithmetic = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
    return is_arithmetic && target == X20 ? WRITES : NONE;
}

tl_self_use tl_code_self_use(const tl_text_view *code) {
    unsigned stores = 0;
    bool calls = false;
    tl_instruction instruction;
    for (uint64_t at = code->address; tl_decode(code, at, &instruction); at += instruction.length) {
        const uint8_t *bytes = code->bytes + (at - code->address);
        const mention found = code->cpu == TALON_CPU_X86_64 ? in_x86_64(bytes, &instruction) : in_arm64(bytes);
        stores += found == STORES;
        // A function saves the register once at most, and only if it is going to write it.
        if (found == READS || stores > 1)
            return TL_SELF_READ;
        if (found == WRITES)
            return calls ? TL_SELF_PASSED_ON : TL_SELF_UNREAD;
        const bool leaves = instruction.flow == TL_FLOW_JUMP && instruction.target - code->address >= code->size;
        calls |= leaves || instruction.flow == TL_FLOW_CALL || instruction.flow == TL_FLOW_CALL_INDIRECT ||
                 instruction.flow == TL_FLOW_JUMP_INDIRECT;
    }
    return stores ? TL_SELF_READ : calls ? TL_SELF_PASSED_ON : TL_SELF_UNREAD;
}
