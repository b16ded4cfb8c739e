// Jump tables, stubs and references on x86-64.
#include "arch/reader.h"
#include "arch/x86_64/encoding.h"

enum {
    MAX_TABLE_ENTRIES = 1 << 16
};

/// A switch is `cmp $n; ja`, which may be absent, then `lea table(%rip), %a; movslq (%a,%i,4), %b; add; jmp *%b`.
static bool track(tl_tracker *tracker, const tl_text_view *code, const tl_instruction *instruction,
                  tl_reference *reference) {
    enum {
        SCALE_4 = 2,
        COMPARE_EAX = 0x3d,
        IF_ABOVE = 7,
    };
    (void)reference;
    const uint8_t *opcode = tl_text_at(code, instruction->address) + instruction->opcode_at;
    const size_t size = instruction->length - instruction->opcode_at;
    const uint8_t rex = instruction->opcode_at && x86_is_rex(opcode[-1]) ? opcode[-1] : 0;
    if (instruction->operand == TL_OPERAND_ADDRESS) {
        tracker->address[x86_reg(opcode[1]) + (rex & X86_REX_R ? 8 : 0)] = instruction->target;
    } else if (opcode[0] == X86_MOVSXD && size > 2 && x86_rm(opcode[1]) == X86_RM_SIB &&
               x86_mod(opcode[2]) == SCALE_4) {
        const uint64_t table = tracker->address[x86_rm(opcode[2]) + (rex & X86_REX_B ? 8 : 0)];
        tracker->table = (tl_jump_table){table, table, .count = tracker->bound, .entry_size = table ? 4 : 0};
    } else if (instruction->flow == TL_FLOW_NEXT) {
        const bool arithmetic = opcode[0] == X86_ARITHMETIC_8 || opcode[0] == X86_ARITHMETIC_32;
        if (opcode[0] == COMPARE_EAX || (arithmetic && x86_reg(opcode[1]) == X86_ARITHMETIC_CMP)) {
            const size_t width = opcode[0] == X86_ARITHMETIC_8 ? 1 : 4;
            const int64_t last = size > width ? x86_signed(opcode + size - width, width) : -1;
            tracker->bound = last >= 0 && last < MAX_TABLE_ENTRIES ? (uint32_t)last + 1 : 0;
        }
    } else if (instruction->flow != TL_FLOW_JUMP_INDIRECT || instruction->operand != TL_OPERAND_NONE) {
        tracker->table.entry_size = 0;
        if (instruction->flow != TL_FLOW_BRANCH || (opcode[opcode[0] == X86_ESCAPE] & 0xf) != IF_ABOVE)
            tracker->bound = 0;
    }
    return false;
}

static bool opens_function(const uint8_t *bytes, size_t size) {
    return X86_STARTS_WITH(bytes, size, "\x55" X86_MOV_RSP_TO_RBP) || X86_STARTS_WITH(bytes, size, X86_ENDBR64);
}

static size_t landing_pad(const uint8_t *bytes, size_t size) {
    return X86_STARTS_WITH(bytes, size, X86_ENDBR64) ? sizeof X86_ENDBR64 - 1 : 0;
}

static bool stub(const tl_text_view *code, uint64_t address, tl_reference *reference) {
    const uint64_t left = tl_text_left(code, address);
    if (left)
        address += landing_pad(tl_text_at(code, address), left);
    tl_instruction jump;
    return tl_decode(code, address, &jump) && (jump.flow == TL_FLOW_JUMP || jump.flow == TL_FLOW_JUMP_INDIRECT) &&
           tl_reference_of(&jump, reference);
}

static uint64_t reach(const tl_text_view *code, const tl_reference *reference, const tl_instruction *instruction) {
    (void)code;
    (void)reference;
    if (instruction->operand == TL_OPERAND_NONE)
        return 0;
    return (instruction->field_size == 1 ? INT8_MAX : INT32_MAX) - (uint64_t)instruction->length;
}

static size_t encode(const tl_text_view *code, const tl_reference *reference, const tl_instruction *instruction,
                     uint64_t target, tl_edit *edits) {
    const int64_t distance = (int64_t)(target - (reference->site + instruction->length));
    if (!tl_fits_signed(distance, 8U * instruction->field_size))
        return 0;
    *edits = (tl_edit){.address = reference->site, .size = instruction->length};
    memcpy(edits->bytes, tl_text_at(code, reference->site), instruction->length);
    memcpy(edits->bytes + instruction->field_at, &distance, instruction->field_size);
    return 1;
}

const tl_reader *tl_x86_64_reader(void) {
    static const tl_reader reader = {track, opens_function, landing_pad,   stub, tl_x86_64_scan,
                                     reach, encode,         X86_JUMP_SIZE, true};
    return &reader;
}
