// The length and the control flow of an x86-64 instruction. What the tables do not know is refused.
#include "arch/reader.h"
#include "arch/x86_64/encoding.h"

// What follows an opcode:
//   .  nothing         m  ModRM              j  8-bit branch     o  64-bit address    x  refused
//   b  8-bit value     B  ModRM, then b      J  32-bit branch    e  enter's 3 bytes   p  this is a prefix
//   z  16 or 32 bits   Z  ModRM, then z      g  ModRM, and b     w  16-bit value      r  this is a REX
//   v  16, 32 or 64                          G  or z, for test                        V  this is VEX or EVEX
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "rrrrrrrrrrrrrrrr"
                                     "................"
                                     "xxVmppppzZbB...."
                                     "jjjjjjjjjjjjjjjj"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "oooo....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.VVBZe.w..bx."
                                     "mmmmxxx.mmmmmmmm"
                                     "jjjjbbbbJJxj...."
                                     "p.pp..gG......mm";

static const char two_byte_forms[] = "mmmmx.....x.xm.x"
                                     "mmmmmmmmmmmmmmmm"
                                     "xxxxxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.xmxxmmmm"
                                     "JJJJJJJJJJJJJJJJ"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmxx...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

/// The opcode maps, numbered as VEX and EVEX do.
enum {
    MAP_PLAIN,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A,
    MAP_HALF_FLOAT = 5,
    MAP_HALF_FLOAT_2,
};

typedef struct parts {
    const uint8_t *at; ///< The next byte to read.
    bool short_operand, short_address, repeat, vector;
    uint8_t rex, map, opcode, modrm;
    char form;
} parts;

static void read_prefixes(parts *p, const uint8_t *limit) {
    for (; p->at < limit; p->at++) {
        const uint8_t byte = *p->at;
        const char form = one_byte_forms[byte];
        if (form != 'p' && form != 'r')
            return;
        // A REX counts only right before the opcode.
        p->rex = form == 'r' ? byte : 0;
        p->short_operand |= byte == X86_OPERAND_SIZE;
        p->short_address |= byte == X86_ADDRESS_SIZE;
        p->repeat |= byte == X86_REPEAT;
    }
}

static char read_vector_opcode(parts *p) {
    enum {
        EVEX = 0x62,
        VEX_3 = 0xc4,
        VZERO = 0x77,
        EVEX_APX_BIT = 0x08,
        EVEX_FIXED_BIT = 0x04,
    };
    const bool evex = p->opcode == EVEX;
    if (p->rex || p->short_operand || p->repeat || (evex && (p->at[0] & EVEX_APX_BIT || !(p->at[1] & EVEX_FIXED_BIT))))
        return 'x';
    p->vector = true;
    p->map = evex ? p->at[0] & 7 : p->opcode == VEX_3 ? p->at[0] & 0x1f : MAP_0F;
    p->at += evex ? 3 : p->opcode == VEX_3 ? 2 : 1;
    p->opcode = *p->at++;
    switch (p->map) {
    case MAP_0F:
        if (p->opcode == VZERO)
            return '.';
        if (two_byte_forms[p->opcode] == 'J')
            return 'x'; // Xeon Phi's branches.
        return two_byte_forms[p->opcode] == 'B' ? 'B' : 'm';
    case MAP_0F38: return 'm';
    case MAP_0F3A: return 'B';
    case MAP_HALF_FLOAT:
    case MAP_HALF_FLOAT_2: return evex ? 'm' : 'x';
    default: return 'x';
    }
}

static char read_opcode(parts *p) {
    p->opcode = *p->at++;
    if (p->opcode != X86_ESCAPE) {
        const char form = one_byte_forms[p->opcode];
        return form == 'V' ? read_vector_opcode(p) : form;
    }
    p->opcode = *p->at++;
    p->map = p->opcode == 0x38 ? MAP_0F38 : p->opcode == 0x3a ? MAP_0F3A : MAP_0F;
    if (p->map == MAP_0F)
        return two_byte_forms[p->opcode];
    p->opcode = *p->at++;
    return p->map == MAP_0F38 ? 'm' : 'B';
}

/// Gives the displacement if it is relative to the instruction pointer.
static const uint8_t *read_modrm(parts *p) {
    const uint8_t modrm = p->modrm = *p->at++;
    const unsigned mod = x86_mod(modrm);
    if (mod == X86_MOD_REGISTER)
        return NULL;
    const unsigned base = x86_rm(modrm) == X86_RM_SIB ? x86_rm(*p->at++) : x86_rm(modrm);
    const uint8_t *displacement = p->at;
    p->at += mod == 1 ? 1 : mod == 2 || base == X86_RBP ? 4 : 0;
    return x86_is_rip_relative(modrm) ? displacement : NULL;
}

/// The size of what ends the instruction, or -1.
static int immediate_size(const parts *p) {
    const int full = p->short_operand && !(p->rex & X86_REX_W) ? 2 : 4;
    switch (p->form) {
    case '.':
    case 'm': return 0;
    case 'b':
    case 'B':
    case 'j': return 1;
    case 'w': return 2;
    case 'e': return 3;
    case 'z':
    case 'Z': return full;
    case 'v': return p->rex & X86_REX_W ? 8 : full;
    case 'o': return p->short_address ? 4 : 8;
    case 'g': return x86_reg(p->modrm) < 2;
    case 'G': return x86_reg(p->modrm) < 2 ? full : 0;
    case 'J': return full == 4 ? 4 : -1; // Intel and AMD disagree about 16-bit branches.
    default: return -1;
    }
}

static tl_stack_effect arithmetic_stack_effect(const parts *p, const uint8_t *immediate) {
    if (x86_mod(p->modrm) != X86_MOD_REGISTER || x86_rm(p->modrm) != X86_RSP || p->rex != (X86_REX | X86_REX_W))
        return TL_STACK_KEEPS;
    const unsigned operation = x86_reg(p->modrm);
    if (operation != X86_ARITHMETIC_ADD && operation != X86_ARITHMETIC_SUB)
        return TL_STACK_KEEPS;
    const bool negative = x86_signed(immediate, p->opcode == X86_ARITHMETIC_8 ? 1 : 4) < 0;
    return (operation == X86_ARITHMETIC_SUB) != negative ? TL_STACK_GROWS : TL_STACK_SHRINKS;
}

static bool classify_indirect(const parts *p, tl_instruction *instruction) {
    switch (x86_reg(p->modrm)) {
    case 0:
    case 1: return true;
    case X86_INDIRECT_CALL: instruction->flow = TL_FLOW_CALL_INDIRECT; return true;
    case X86_INDIRECT_JUMP: instruction->flow = TL_FLOW_JUMP_INDIRECT; return true;
    case X86_INDIRECT_PUSH: instruction->stack = TL_STACK_GROWS; return true;
    default: return false;
    }
}

static bool classify_plain(const parts *p, const uint8_t *immediate, tl_instruction *instruction) {
    switch (p->opcode) {
    case X86_CALL: instruction->flow = TL_FLOW_CALL; break;
    case X86_JUMP:
    case X86_JUMP_SHORT: instruction->flow = TL_FLOW_JUMP; break;
    case 0xc2:
    case 0xc3:
    case 0xca:
    case 0xcb:
    case 0xcf: instruction->flow = TL_FLOW_RETURN; break;
    case 0xf4: instruction->flow = TL_FLOW_TRAP; break;
    case X86_INT3: instruction->flow = TL_FLOW_PADDING; break;
    case X86_NOP: instruction->flow = p->repeat || p->rex & X86_REX_B ? TL_FLOW_NEXT : TL_FLOW_PADDING; break;
    case X86_INDIRECT: return classify_indirect(p, instruction);
    case X86_ARITHMETIC_8:
    case X86_ARITHMETIC_32: instruction->stack = (uint8_t)arithmetic_stack_effect(p, immediate); break;
    case 0x68: // push of a constant
    case 0x6a: instruction->stack = TL_STACK_GROWS; break;
    case 0xc9: instruction->stack = TL_STACK_SHRINKS; break; // leave
    case 0x8f: return x86_reg(p->modrm) == 0;                // The rest is AMD's XOP.
    case 0xc7: return x86_reg(p->modrm) == 0 || p->form == 'J';
    default:
        if ((p->opcode & 0xf0) == X86_PUSH)
            instruction->stack = p->opcode < X86_POP ? TL_STACK_GROWS : TL_STACK_SHRINKS;
    }
    return true;
}

static void classify_escaped(const parts *p, tl_instruction *instruction) {
    if (p->opcode == 0x1f)
        instruction->flow = TL_FLOW_PADDING;
    else if (p->opcode == 0x0b || p->opcode == 0xb9 || p->opcode == 0xff) // ud2, ud1, ud0
        instruction->flow = TL_FLOW_TRAP;
}

/// May read up to `X86_MAX_LENGTH` prefixes and a whole instruction after them.
static bool decode_unchecked(const uint8_t *bytes, uint64_t address, tl_instruction *instruction) {
    enum {
        XBEGIN_MODRM = 0xf8
    };
    parts p = {.at = bytes};
    read_prefixes(&p, bytes + X86_MAX_LENGTH);
    *instruction = (tl_instruction){.address = address, .opcode_at = (uint8_t)(p.at - bytes)};
    p.form = read_opcode(&p);
    const bool has_modrm = p.form == 'm' || p.form == 'B' || p.form == 'Z' || p.form == 'g' || p.form == 'G';
    const uint8_t *field = has_modrm ? read_modrm(&p) : NULL;
    if (p.map == MAP_PLAIN && p.opcode == 0xc7 && p.modrm == XBEGIN_MODRM)
        p.form = 'J';
    const int immediate = immediate_size(&p);
    if (immediate < 0 || (field && p.short_address))
        return false;
    instruction->length = (uint8_t)(p.at + immediate - bytes);
    if (field) {
        instruction->operand = p.map == MAP_PLAIN && p.opcode == X86_LEA ? TL_OPERAND_ADDRESS : TL_OPERAND_MEMORY;
        instruction->field_size = 4;
    } else if (p.form == 'j' || p.form == 'J') {
        field = p.at;
        instruction->flow = TL_FLOW_BRANCH;
        instruction->operand = TL_OPERAND_CODE;
        instruction->field_size = (uint8_t)immediate;
    }
    if (field) {
        instruction->field_at = (uint8_t)(field - bytes);
        instruction->target = address + instruction->length + (uint64_t)x86_signed(field, instruction->field_size);
    }
    if (p.map == MAP_0F && !p.vector)
        classify_escaped(&p, instruction);
    return p.map != MAP_PLAIN || classify_plain(&p, p.at, instruction);
}

bool tl_x86_64_decode(const uint8_t *bytes, size_t size, uint64_t address, tl_instruction *instruction) {
    uint8_t padded[2 * X86_MAX_LENGTH + 2];
    if (size < sizeof padded) {
        memset(padded, 0, sizeof padded);
        bytes = memcpy(padded, bytes, size);
    }
    return decode_unchecked(bytes, address, instruction) && instruction->length <= size &&
           instruction->length <= X86_MAX_LENGTH;
}
