// Running x86-64 instructions at another address. Flags and registers end as they would have, but for r11 at an
// indirect call.
#ifdef __x86_64__
#include "arch/reader.h"
#include "arch/writer.h"
#include "arch/x86_64/encoding.h"

enum {
    WORD = 8,
    FIELD = 4,
};

#define EMIT(assembly, literal) tl_emit(assembly, literal, sizeof(literal) - 1)

/// Emits an instruction with its displacement aimed at `target`, and inside one aligned word, so that one store can
/// change it.
static void emit_aimed(tl_assembly *assembly, const uint8_t *bytes, size_t size, size_t field_at, uintptr_t target) {
    static const char nops[][4] = {"", "\x90", "\x66\x90", "\x0f\x1f\x00"};
    const size_t in_word = (assembly->size + field_at) % WORD;
    const size_t fill = in_word + FIELD > WORD ? WORD - in_word : 0;
    tl_emit(assembly, nops[fill], fill);
    const int64_t distance = (int64_t)(target - (tl_here(assembly) + size));
    assembly->failed |= !tl_fits_signed(distance, 8 * FIELD);
    tl_emit(assembly, bytes, size);
    if (assembly->bytes)
        memcpy(assembly->bytes + assembly->size - size + field_at, &distance, FIELD);
}

void tl_emit_jump(tl_assembly *assembly, uintptr_t target) {
    emit_aimed(assembly, (const uint8_t[X86_JUMP_SIZE]){X86_JUMP}, X86_JUMP_SIZE, 1, target);
}

/// Pushes the return address with a real call first, which keeps the processor's own stack of them in step.
static void emit_push_return(tl_assembly *assembly, uint64_t address) {
    EMIT(assembly, "\xe8\x08\x00\x00\x00"); // call past the address
    tl_emit(assembly, &address, sizeof address);
    EMIT(assembly, "\x48\x8d\x64\x24\x08");     // lea 8(%rsp), %rsp
    EMIT(assembly, "\xff\x35\xed\xff\xff\xff"); // push the address
}

/// Loads r11 with what the call would go to, before the stack pointer moves.
static void emit_load_callee(tl_assembly *assembly, const tl_instruction *call, const uint8_t *bytes,
                             uintptr_t target) {
    enum {
        FS = 0x64,
        GS = 0x65,
        MOV = 0x8b,
        R11 = 3
    };
    uint8_t load[X86_MAX_LENGTH + 1];
    size_t size = 0;
    for (size_t i = 0; i < call->opcode_at; i++)
        if (bytes[i] == FS || bytes[i] == GS || bytes[i] == X86_ADDRESS_SIZE)
            load[size++] = bytes[i];
    const uint8_t *opcode = bytes + call->opcode_at;
    const uint8_t rex = call->opcode_at && x86_is_rex(opcode[-1]) ? opcode[-1] : X86_REX;
    load[size++] = rex | X86_REX_W | X86_REX_R;
    load[size++] = MOV;
    load[size++] = (uint8_t)((opcode[1] & 0xc7) | R11 << 3);
    const size_t field_at = size, rest = call->length - call->opcode_at - 2U;
    memcpy(load + size, opcode + 2, rest);
    if (call->operand == TL_OPERAND_NONE)
        tl_emit(assembly, load, size + rest);
    else
        emit_aimed(assembly, load, size + rest, field_at, target);
}

/// loop and jrcxz have only a short form, so they hop to a long jump.
static void emit_hop(tl_assembly *assembly, const tl_instruction *branch, const uint8_t *bytes, uintptr_t target) {
    tl_emit(assembly, bytes, branch->length - 1U);
    tl_assembly jump = {.size = assembly->size + 1 + X86_SHORT_JUMP_SIZE};
    const size_t start = jump.size;
    tl_emit_jump(&jump, 0);
    tl_emit(assembly, (const uint8_t[]){X86_SHORT_JUMP_SIZE, X86_JUMP_SHORT, (uint8_t)(jump.size - start)}, 3);
    tl_emit_jump(assembly, target);
}

bool tl_emit_moved(tl_assembly *assembly, const tl_instruction *instruction, const uint8_t *bytes, uintptr_t target) {
    const uint8_t opcode = bytes[instruction->opcode_at];
    const uint64_t next = instruction->address + instruction->length;
    if (instruction->flow == TL_FLOW_CALL) {
        emit_push_return(assembly, next);
        tl_emit_jump(assembly, target);
    } else if (instruction->flow == TL_FLOW_CALL_INDIRECT) {
        emit_load_callee(assembly, instruction, bytes, target);
        emit_push_return(assembly, next);
        EMIT(assembly, "\x41\xff\xe3"); // jmp *%r11
    } else if (instruction->flow == TL_FLOW_JUMP) {
        tl_emit_jump(assembly, target);
    } else if (instruction->flow == TL_FLOW_BRANCH && opcode >= X86_LOOPNE && opcode <= X86_JRCXZ) {
        emit_hop(assembly, instruction, bytes, target);
    } else if (instruction->field_size == 1) {
        const uint8_t near[2 + FIELD] = {X86_ESCAPE, (uint8_t)(opcode - X86_BRANCH_SHORT + X86_BRANCH_NEAR)};
        emit_aimed(assembly, near, sizeof near, 2, target);
    } else if (instruction->field_size) {
        emit_aimed(assembly, bytes, instruction->length, instruction->field_at, target);
    } else {
        tl_emit(assembly, bytes, instruction->length);
    }
    return true;
}

#endif
