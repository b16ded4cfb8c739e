// The control flow of an arm64 instruction, and the address that it names.
#include "arch/arm64/encoding.h"
#include "arch/reader.h"

enum {
    SHORT_BRANCH_BITS = 11
};

unsigned tl_arm64_reach_bits(uint32_t word) {
    if (ARM64_IS(word, ARM64_B_OR_BL))
        return ARM64_B_BITS;
    if (ARM64_IS(word, ARM64_TBZ))
        return ARM64_TBZ_BITS;
    if (ARM64_IS(word, ARM64_COMPARE_AND_BRANCH))
        return SHORT_BRANCH_BITS;
    return ARM64_IS(word, ARM64_ANY_ADRP) ? ARM64_ADRP_BITS : ARM64_ADR_BITS;
}

/// Where the distance of a branch or a literal load, in words, starts.
static unsigned distance_at(uint32_t word) {
    return ARM64_IS(word, ARM64_B_OR_BL) ? 0 : 5;
}

static uint64_t target_of(uint32_t word, uint64_t address) {
    if (!ARM64_IS(word, ARM64_ADR_OR_ADRP))
        return address +
               (uint64_t)arm64_signed_field(word, distance_at(word), tl_arm64_reach_bits(word) - 2) * ARM64_SIZE;
    const uint64_t distance = (uint64_t)arm64_signed_field(word, 5, 19) << 2 | arm64_field(word, 29, 2);
    return ARM64_IS(word, ARM64_ANY_ADRP) ? arm64_page(address) + distance * ARM64_PAGE_SIZE : address + distance;
}

bool tl_arm64_aim(uint32_t *word, uint64_t address, uint64_t target) {
    const bool paged = ARM64_IS(*word, ARM64_ANY_ADRP);
    const unsigned bits = tl_arm64_reach_bits(*word);
    int64_t distance = (int64_t)(paged ? arm64_page(target) - arm64_page(address) : target - address);
    if (!tl_fits_signed(distance, bits))
        return false;
    if (ARM64_IS(*word, ARM64_ADR_OR_ADRP)) {
        distance /= paged ? ARM64_PAGE_SIZE : 1;
        *word = arm64_with_field(arm64_with_field(*word, 29, 2, distance), 5, 19, distance >> 2);
        return true;
    }
    *word = arm64_with_field(*word, distance_at(*word), bits - 2, distance / ARM64_SIZE);
    return distance % ARM64_SIZE == 0;
}

static tl_flow branch_flow(uint32_t word) {
    enum {
        ALWAYS = 14,
        LINKS = 1,
        RETURNS = 2,
    };
    if (ARM64_IS(word, ARM64_B_OR_BL))
        return word >> 31 ? TL_FLOW_CALL : TL_FLOW_JUMP;
    if (ARM64_IS(word, ARM64_B_CONDITION))
        return arm64_field(word, 0, 4) >= ALWAYS ? TL_FLOW_JUMP : TL_FLOW_BRANCH;
    if (ARM64_IS(word, ARM64_CBZ) || ARM64_IS(word, ARM64_TBZ) || ARM64_IS(word, ARM64_COMPARE_AND_BRANCH))
        return TL_FLOW_BRANCH;
    if (ARM64_IS(word, ARM64_TO_REGISTER)) {
        const unsigned operation = arm64_field(word, 21, 3);
        return operation >= RETURNS ? TL_FLOW_RETURN
               : operation == LINKS ? TL_FLOW_CALL_INDIRECT
                                    : TL_FLOW_JUMP_INDIRECT;
    }
    if (ARM64_IS(word, ARM64_EXCEPTION_TRAP) && arm64_field(word, 21, 2))
        return TL_FLOW_TRAP;
    return word == ARM64_NOP ? TL_FLOW_PADDING : TL_FLOW_NEXT;
}

static tl_stack_effect stack_effect(uint32_t word) {
    if (arm64_rn(word) != ARM64_SP)
        return TL_STACK_KEEPS;
    if (ARM64_IS(word, ARM64_ADJUST_SP))
        return arm64_field(word, 30, 1) ? TL_STACK_GROWS : TL_STACK_SHRINKS;
    if (ARM64_IS(word, ARM64_ACCESS_PAIR) && arm64_field(word, 23, 1))
        return arm64_signed_field(word, 15, 7) < 0 ? TL_STACK_GROWS : TL_STACK_SHRINKS;
    if (ARM64_IS(word, ARM64_ACCESS_UPDATING))
        return arm64_signed_field(word, 12, 9) < 0 ? TL_STACK_GROWS : TL_STACK_SHRINKS;
    return TL_STACK_KEEPS;
}

bool tl_arm64_decode(const uint8_t *bytes, size_t size, uint64_t address, tl_instruction *instruction) {
    if (size < ARM64_SIZE || address % ARM64_SIZE)
        return false;
    const uint32_t word = arm64_word(bytes);
    *instruction = (tl_instruction){.address = address, .length = ARM64_SIZE};
    if (ARM64_IS(word, ARM64_BRANCH_OR_SYSTEM)) {
        const tl_flow flow = branch_flow(word);
        instruction->flow = (uint8_t)flow;
        if (flow == TL_FLOW_CALL || flow == TL_FLOW_JUMP || flow == TL_FLOW_BRANCH)
            instruction->operand = TL_OPERAND_CODE;
    } else if (ARM64_IS(word, ARM64_ADR_OR_ADRP)) {
        instruction->operand = ARM64_IS(word, ARM64_ANY_ADRP) ? TL_OPERAND_PAGE : TL_OPERAND_ADDRESS;
    } else if (ARM64_IS(word, ARM64_LOAD_LITERAL)) {
        instruction->operand = TL_OPERAND_MEMORY;
    } else if (ARM64_IS(word, ARM64_UDF)) {
        instruction->flow = word ? TL_FLOW_TRAP : TL_FLOW_PADDING;
    } else {
        instruction->stack = (uint8_t)stack_effect(word);
    }
    if (instruction->operand != TL_OPERAND_NONE)
        instruction->target = target_of(word, address);
    return true;
}
