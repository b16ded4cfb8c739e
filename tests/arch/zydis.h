// Zydis as the judge of the x86-64 decoder.
#ifndef TESTS_ARCH_ZYDIS_H
#define TESTS_ARCH_ZYDIS_H

#include "arch/code.h"

#include <Zydis/Zydis.h>

typedef enum verdict {
    AGREES,
    BOTH_REFUSE,
    ONLY_WE_REFUSE,
    ONLY_ZYDIS_REFUSES,
    DISAGREES,
} verdict;

static inline bool flow_agrees(const ZydisDecodedInstruction *theirs, const tl_instruction *ours) {
    const bool relative = theirs->raw.imm[0].is_relative;
    switch (theirs->mnemonic) {
    case ZYDIS_MNEMONIC_CALL: return ours->flow == (relative ? TL_FLOW_CALL : TL_FLOW_CALL_INDIRECT);
    case ZYDIS_MNEMONIC_JMP: return ours->flow == (relative ? TL_FLOW_JUMP : TL_FLOW_JUMP_INDIRECT);
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ: return ours->flow == TL_FLOW_RETURN;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT: return ours->flow == TL_FLOW_TRAP;
    case ZYDIS_MNEMONIC_INT3: return ours->flow == TL_FLOW_PADDING;
    case ZYDIS_MNEMONIC_NOP: return ours->flow == TL_FLOW_PADDING || ours->flow == TL_FLOW_NEXT;
    default: return ours->flow == (relative ? TL_FLOW_BRANCH : TL_FLOW_NEXT);
    }
}

/// Compares the length, the flow and the target. `length` gets how far to go on.
static inline verdict judge(const tl_text_view *code, uint64_t address, size_t *length) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    const size_t offset = address - code->address;
    ZydisDecodedInstruction theirs;
    tl_instruction ours;
    const bool they_decode =
        ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code->bytes + offset, code->size - offset, &theirs));
    const bool we_decode = tl_decode(code, address, &ours);
    *length = they_decode ? theirs.length : 1;
    if (!they_decode || !we_decode)
        return they_decode ? ONLY_WE_REFUSE : we_decode ? ONLY_ZYDIS_REFUSES : BOTH_REFUSE;
    const bool branches = theirs.raw.imm[0].is_relative;
    const bool names_memory =
        theirs.attributes & ZYDIS_ATTRIB_HAS_MODRM && theirs.raw.modrm.mod == 0 && theirs.raw.modrm.rm == 5;
    const int64_t distance = branches ? theirs.raw.imm[0].value.s : theirs.raw.disp.value;
    const bool same_target = branches || names_memory ? ours.operand != TL_OPERAND_NONE &&
                                                            ours.target == address + theirs.length + (uint64_t)distance
                                                      : ours.operand == TL_OPERAND_NONE;
    return ours.length == theirs.length && same_target && flow_agrees(&theirs, &ours) ? AGREES : DISAGREES;
}

#endif
