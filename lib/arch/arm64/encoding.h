// The arm64 instructions and fields that are known by name.
#ifndef TL_ARCH_ARM64_ENCODING_H
#define TL_ARCH_ARM64_ENCODING_H

#include <talon/base.h>

#include <string.h>

// Each class is a mask and the bits under it.
#define ARM64_IS(word, class) ARM64_MATCH(word, class)
#define ARM64_MATCH(word, mask, bits) (((word) & (mask)) == (bits))

#define ARM64_B_OR_BL 0x7c000000U, 0x14000000U
#define ARM64_B_CONDITION 0xff000000U, 0x54000000U
#define ARM64_CBZ 0x7e000000U, 0x34000000U // And cbnz.
#define ARM64_TBZ 0x7e000000U, 0x36000000U // And tbnz.
#define ARM64_TO_REGISTER 0xfe000000U, 0xd6000000U
#define ARM64_COMPARE_AND_BRANCH 0x7e000000U, 0x74000000U
#define ARM64_BRANCH_OR_SYSTEM 0x1c000000U, 0x14000000U
#define ARM64_ADR_OR_ADRP 0x1f000000U, 0x10000000U
#define ARM64_ANY_ADRP 0x9f000000U, 0x90000000U
#define ARM64_LOAD_LITERAL 0x3b000000U, 0x18000000U
#define ARM64_LOAD_OR_STORE 0x0a000000U, 0x08000000U
#define ARM64_ACCESS_OFFSET 0x3b000000U, 0x39000000U   // ldr or str, [base, #unsigned]
#define ARM64_ACCESS_INDEXED 0x3f200c00U, 0x38200800U  // ldr or str, [base, index]
#define ARM64_ACCESS_UPDATING 0x3b200400U, 0x38000400U // [base, #n]! or [base], #n
#define ARM64_ACCESS_PAIR 0x3a000000U, 0x28000000U
#define ARM64_LOAD_POINTER 0xffc00000U, 0xf9400000U
#define ARM64_ADD_OFFSET 0xffc00000U, 0x91000000U
#define ARM64_ADD_REGISTERS 0xff000000U, 0x8b000000U
#define ARM64_ADJUST_SP 0xbf8003ffU, 0x910003ffU
#define ARM64_COMPARE_CONSTANT 0x7fc0001fU, 0x7100001fU
#define ARM64_SCALAR_OR_VECTOR 0x0e000000U, 0x0e000000U
#define ARM64_ANY_BTI 0xffffff3fU, 0xd503241fU
#define ARM64_EXCEPTION_TRAP 0xff800000U, 0xd4000000U // With bits 21 and 22: brk and hlt.
#define ARM64_UDF 0xffff0000U, 0x00000000U

#define ARM64_B 0x14000000U
#define ARM64_BR 0xd61f0000U
#define ARM64_ADR 0x10000000U
#define ARM64_ADRP 0x90000000U
#define ARM64_ADD 0x91000000U
#define ARM64_LDR 0xf9400000U
#define ARM64_LDR_LITERAL 0x58000000U
#define ARM64_NOP 0xd503201fU
#define ARM64_PACIASP 0xd503233fU
#define ARM64_PACIBSP 0xd503237fU
#define ARM64_AUTIA1716 0xd503219fU
#define ARM64_AUTIASP 0xd50323bfU
#define ARM64_AUTIBSP 0xd50323ffU

enum {
    ARM64_SIZE = 4,
    ARM64_PAGE_SIZE = 4096,
    ARM64_IP0 = 16,
    ARM64_IP1 = 17,
    ARM64_LR = 30,
    ARM64_SP = 31,
    ARM64_B_BITS = 28,   ///< The reach of b and bl, as the bits of a signed distance.
    ARM64_ADR_BITS = 21, ///< Also of literal loads and most conditional branches.
    ARM64_TBZ_BITS = 16,
    ARM64_ADRP_BITS = 33,
};

static inline uint32_t arm64_word(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint32_t arm64_field(uint32_t word, unsigned low, unsigned width) {
    return word >> low & ((1U << width) - 1);
}

static inline int64_t arm64_signed_field(uint32_t word, unsigned low, unsigned width) {
    const int64_t sign = (int64_t)1 << (width - 1);
    return ((int64_t)arm64_field(word, low, width) ^ sign) - sign;
}

static inline uint32_t arm64_with_field(uint32_t word, unsigned low, unsigned width, int64_t value) {
    const uint32_t mask = ((1U << width) - 1) << low;
    return (word & ~mask) | ((uint32_t)value << low & mask);
}

static inline unsigned arm64_rd(uint32_t word) {
    return arm64_field(word, 0, 5);
}

static inline unsigned arm64_rn(uint32_t word) {
    return arm64_field(word, 5, 5);
}

static inline bool arm64_is_vector_access(uint32_t word) {
    return arm64_field(word, 26, 1);
}

static inline uint64_t arm64_page(uint64_t address) {
    return address & ~(uint64_t)(ARM64_PAGE_SIZE - 1);
}

/// The reach of an instruction that names an address relative to itself.
unsigned tl_arm64_reach_bits(uint32_t word);

/// Makes the instruction `word`, placed at `address`, name `target`. False if it cannot.
bool tl_arm64_aim(uint32_t *word, uint64_t address, uint64_t target);

#endif
