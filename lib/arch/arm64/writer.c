// Moving and diverting arm64 code. A diversion replaces one instruction, so it is safe whatever other threads do.
#ifdef __aarch64__
#include "arch/writer.h"
#include "arch/arm64/encoding.h"

#define ARM64_PUSH_IP0 0xf81f0ff0U // str x16, [sp, #-16]!
#define ARM64_POP_IP0 0xf84107f0U  // ldr x16, [sp], #16
#define ARM64_MOV 0xaa0003e0U      // With the source at bit 16.
#define ARM64_PLAIN_BLR 0xfffffc1fU, 0xd63f0000U

enum {
    JUMP_WORDS = 3
};

static void emit(tl_assembly *assembly, uint32_t word) {
    tl_emit(assembly, &word, sizeof word);
}

static void emit_aimed(tl_assembly *assembly, uint32_t word, uintptr_t target) {
    assembly->failed |= !tl_arm64_aim(&word, tl_here(assembly), target);
    emit(assembly, word);
}

static void emit_address(tl_assembly *assembly, unsigned to, uintptr_t address) {
    emit_aimed(assembly, ARM64_ADRP | to, address);
    emit(assembly, arm64_with_field(ARM64_ADD | to << 5 | to, 10, 12, (int64_t)address));
}

/// Only another function can be out of a branch's reach, and on the way to one x16 is free.
static void emit_far_jump(tl_assembly *assembly, uintptr_t target) {
    uint32_t branch = ARM64_B;
    if (tl_arm64_aim(&branch, tl_here(assembly), target)) {
        emit(assembly, branch);
        emit(assembly, ARM64_NOP);
    } else {
        emit_address(assembly, ARM64_IP0, target);
    }
    emit(assembly, ARM64_BR | ARM64_IP0 << 5);
}

void tl_emit_jump(tl_assembly *assembly, uintptr_t target) {
    emit_aimed(assembly, ARM64_B, target);
}

static void emit_literal_load(tl_assembly *assembly, uint32_t word, uintptr_t address) {
    // By the top two bits: ldr w, ldr x, ldrsw, prfm; and ldr s, d, q.
    static const uint32_t general[] = {0xb9400000U, ARM64_LDR, 0xb9800000U},
                          vector[] = {0xbd400000U, 0xfd400000U, 0x3dc00000U};
    const unsigned to = arm64_rd(word), kind = word >> 30;
    if (kind == 3 || (!arm64_is_vector_access(word) && to == ARM64_SP)) {
        emit(assembly, ARM64_NOP);
    } else if (arm64_is_vector_access(word)) {
        emit(assembly, ARM64_PUSH_IP0);
        emit_address(assembly, ARM64_IP0, address);
        emit(assembly, vector[kind] | ARM64_IP0 << 5 | to);
        emit(assembly, ARM64_POP_IP0);
    } else {
        emit_address(assembly, to, address);
        emit(assembly, general[kind] | to << 5 | to);
    }
}

static bool emit_branch(tl_assembly *assembly, uint32_t word, uintptr_t target) {
    if (ARM64_IS(word, ARM64_COMPARE_AND_BRANCH))
        return false;
    const uint32_t opposite = word ^ (ARM64_IS(word, ARM64_B_CONDITION) ? 1 : 1U << 24);
    emit_aimed(assembly, opposite, tl_here(assembly) + (1 + JUMP_WORDS) * ARM64_SIZE);
    emit_far_jump(assembly, target);
    return true;
}

bool tl_emit_moved(tl_assembly *assembly, const tl_instruction *instruction, const uint8_t *bytes, uintptr_t target) {
    const uint32_t word = arm64_word(bytes);
    if (instruction->flow == TL_FLOW_CALL_INDIRECT) {
        emit(assembly, ARM64_MOV | arm64_rn(word) << 16 | ARM64_IP0);
        emit_address(assembly, ARM64_LR, instruction->address + ARM64_SIZE);
        emit(assembly, ARM64_BR | ARM64_IP0 << 5);
        return ARM64_IS(word, ARM64_PLAIN_BLR);
    }
    if (instruction->flow == TL_FLOW_BRANCH)
        return emit_branch(assembly, word, target);
    if (instruction->flow == TL_FLOW_CALL)
        emit_address(assembly, ARM64_LR, instruction->address + ARM64_SIZE);
    switch (instruction->operand) {
    case TL_OPERAND_CODE: emit_far_jump(assembly, target); break;
    case TL_OPERAND_PAGE: emit_aimed(assembly, word, target); break;
    case TL_OPERAND_MEMORY: emit_literal_load(assembly, word, target); break;
    case TL_OPERAND_ADDRESS:
        // As the target of an add, register 31 is the stack pointer.
        if (arm64_rd(word) != ARM64_SP)
            emit_address(assembly, arm64_rd(word), target);
        break;
    default: emit(assembly, word);
    }
    return true;
}

bool tl_diversions_offer(const tl_text_view *code, const tl_window *window, tl_tolerance tolerance,
                         tl_diversion_visitor *visit, void *context) {
    (void)tolerance;
    const uint32_t first = arm64_word(code->bytes + (window->entry - code->address));
    const uintptr_t site = window->entry + window->pad;
    const tl_diversion diversion = {
        .site = site,
        .size = ARM64_SIZE,
        .span = ARM64_SIZE,
        .tolerance = TL_TOLERATES_ALL,
        .undo = first == ARM64_PACIASP   ? ARM64_AUTIASP
                : first == ARM64_PACIBSP ? ARM64_AUTIBSP
                                         : 0,
        .reach = tl_interval_around(site, ((uintptr_t)1 << (ARM64_B_BITS - 1)) - ARM64_SIZE),
    };
    return visit(context, &diversion);
}

void tl_diversion_encode(const tl_diversion *diversion, uintptr_t target, uint8_t *site, uint8_t *island) {
    (void)island;
    tl_emit_jump(&(tl_assembly){.bytes = site, .address = diversion->site}, target);
}

bool tl_diversion_suits(const tl_diversion *diversion, uintptr_t target) {
    (void)diversion;
    (void)target;
    return true;
}

uintptr_t tl_emit_landing(tl_assembly *assembly, const tl_diversion *diversion) {
    const uintptr_t cell = tl_here(assembly) + 4 * ARM64_SIZE;
    emit(assembly, diversion->undo ? diversion->undo : ARM64_NOP);
    emit_aimed(assembly, ARM64_LDR_LITERAL | ARM64_IP0, cell);
    emit(assembly, ARM64_BR | ARM64_IP0 << 5);
    emit(assembly, 0);
    tl_emit(assembly, &(uintptr_t){0}, sizeof cell);
    return cell;
}

#endif
