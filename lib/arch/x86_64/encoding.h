// The x86-64 opcodes and fields that are known by name.
#ifndef TL_ARCH_X86_64_ENCODING_H
#define TL_ARCH_X86_64_ENCODING_H

#include <talon/base.h>

#include <string.h>

enum {
    X86_MAX_LENGTH = 15,
    X86_JUMP_SIZE = 5,
    X86_SHORT_JUMP_SIZE = 2,

    X86_ESCAPE = 0x0f,
    X86_REX = 0x40,
    X86_REX_B = 0x01,
    X86_REX_R = 0x04,
    X86_REX_W = 0x08,
    X86_PUSH = 0x50, ///< Plus the register.
    X86_POP = 0x58,
    X86_MOVSXD = 0x63,
    X86_OPERAND_SIZE = 0x66,
    X86_ADDRESS_SIZE = 0x67,
    X86_BRANCH_SHORT = 0x70, ///< Plus the condition.
    X86_BRANCH_NEAR = 0x80,  ///< Likewise, after X86_ESCAPE.
    X86_ARITHMETIC_32 = 0x81,
    X86_ARITHMETIC_8 = 0x83,
    X86_LEA = 0x8d,
    X86_NOP = 0x90,
    X86_INT3 = 0xcc,
    X86_LOOPNE = 0xe0, ///< Then loope, loop and jrcxz, which have no long form.
    X86_JRCXZ = 0xe3,
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_JUMP_SHORT = 0xeb,
    X86_REPEAT = 0xf3,
    X86_INDIRECT = 0xff, ///< The ModRM's register field says what it does.

    X86_INDIRECT_CALL = 2,
    X86_INDIRECT_JUMP = 4,
    X86_INDIRECT_PUSH = 6,
    X86_ARITHMETIC_ADD = 0,
    X86_ARITHMETIC_SUB = 5,
    X86_ARITHMETIC_CMP = 7,

    X86_RSP = 4,
    X86_RBP = 5,
    X86_MOD_REGISTER = 3,
    X86_RM_SIB = 4,
};

#define X86_ENDBR64 "\xf3\x0f\x1e\xfa"
#define X86_MOV_RSP_TO_RBP "\x48\x89\xe5"

/// Whether `size` bytes start with those of a string literal.
#define X86_STARTS_WITH(bytes, size, literal)                                                                          \
    ((size) >= sizeof(literal) - 1 && memcmp(bytes, literal, sizeof(literal) - 1) == 0)

static inline unsigned x86_mod(uint8_t modrm) {
    return modrm >> 6;
}

static inline unsigned x86_reg(uint8_t modrm) {
    return modrm >> 3 & 7;
}

static inline unsigned x86_rm(uint8_t modrm) {
    return modrm & 7;
}

static inline bool x86_is_rip_relative(uint8_t modrm) {
    return (modrm & 0xc7) == X86_RBP;
}

static inline bool x86_is_rex(uint8_t byte) {
    return (byte & 0xf0) == X86_REX;
}

/// A displacement or immediate of one or four bytes.
static inline int64_t x86_signed(const uint8_t *bytes, size_t size) {
    if (size == 1)
        return bytes[0] - (bytes[0] & 0x80 ? 256 : 0);
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

#endif
