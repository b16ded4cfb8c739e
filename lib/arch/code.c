// Single instructions and references, for whichever CPU a view holds.
#include "arch/reader.h"

#include <inttypes.h>
#include <stdio.h>

bool tl_decode(const tl_text_view *code, uint64_t address, tl_instruction *instruction) {
    const uint64_t left = tl_text_left(code, address);
    if (!left)
        return false;
    return code->cpu == TALON_CPU_X86_64 ? tl_x86_64_decode(tl_text_at(code, address), left, address, instruction)
                                         : tl_arm64_decode(tl_text_at(code, address), left, address, instruction);
}

talon_status tl_fail_undecodable(const tl_text_view *code, uint64_t entry, uint64_t address, talon_error *error) {
    enum {
        SHOWN = 6
    };
    const uint64_t left = tl_text_left(code, address);
    if (!left)
        return tl_fail(error, TALON_ERROR_UNPATCHABLE, "its code runs out at offset %" PRIu64, address - entry);
    char bytes[3 * SHOWN + 1];
    for (size_t i = 0; i < SHOWN && i < left; i++)
        (void)snprintf(bytes + 3 * i, 4, " %02x", tl_text_at(code, address)[i]);
    return tl_fail(error, TALON_ERROR_UNPATCHABLE,
                   "the instruction at offset %" PRIu64 " (%s) is not one that Talon knows", address - entry,
                   bytes + 1);
}

static tl_reference_kind kind_of(const tl_instruction *instruction) {
    switch (instruction->flow) {
    case TL_FLOW_CALL: return TL_REFERENCE_CALL;
    case TL_FLOW_JUMP:
    case TL_FLOW_BRANCH: return TL_REFERENCE_JUMP;
    case TL_FLOW_CALL_INDIRECT: return TL_REFERENCE_CALL_CELL;
    case TL_FLOW_JUMP_INDIRECT: return TL_REFERENCE_JUMP_CELL;
    default: return instruction->operand == TL_OPERAND_ADDRESS ? TL_REFERENCE_ADDRESS : TL_REFERENCE_LOAD;
    }
}

bool tl_reference_of(const tl_instruction *instruction, tl_reference *reference) {
    if (instruction->operand == TL_OPERAND_NONE || instruction->operand == TL_OPERAND_PAGE ||
        instruction->flow == TL_FLOW_PADDING)
        return false;
    *reference =
        (tl_reference){.kind = kind_of(instruction), .site = instruction->address, .target = instruction->target};
    return true;
}

bool tl_code_stub(const tl_text_view *code, uint64_t address, tl_reference *reference) {
    return tl_reader_of(code)->stub(code, address, reference);
}

void tl_code_scan(const tl_text_view *code, const uint64_t *targets, size_t count, tl_reference_visitor *visit,
                  void *context) {
    if (count)
        tl_reader_of(code)->scan(&(tl_scan){code, targets, count, visit, context});
}

uint64_t tl_reference_reach(const tl_text_view *code, const tl_reference *reference) {
    tl_instruction instruction;
    return tl_decode(code, reference->site, &instruction) ? tl_reader_of(code)->reach(code, reference, &instruction)
                                                          : 0;
}

talon_status tl_reference_encode(const tl_text_view *code, const tl_reference *reference, uint64_t target,
                                 tl_edit edits[2], size_t *count, talon_error *error) {
    const tl_reader *reader = tl_reader_of(code);
    tl_instruction instruction;
    const uint64_t reach =
        tl_decode(code, reference->site, &instruction) ? reader->reach(code, reference, &instruction) : 0;
    if (!reach)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "the instruction at 0x%" PRIx64 " refers to no address",
                       reference->site);
    *count = reader->encode(code, reference, &instruction, target, edits);
    if (!*count)
        return tl_fail(error, TALON_ERROR_UNPATCHABLE,
                       "the instruction at 0x%" PRIx64 " cannot name 0x%" PRIx64 ": it reaches %" PRIu64 " bytes",
                       reference->site, target, reach);
    return TALON_OK;
}
