// Reading machine code of either CPU, whichever one this is, from bytes that may be damaged.
#ifndef TL_ARCH_CODE_H
#define TL_ARCH_CODE_H

#include "base/error.h"

#include <talon/file.h>

TALON_BEGIN

#ifdef __x86_64__
#define TL_HOST_CPU TALON_CPU_X86_64
#else
#define TL_HOST_CPU TALON_CPU_ARM64
#endif

/// Some code, such as a whole section, and the address that it runs at. Nothing outside it is read, but through `read`.
typedef struct tl_text_view {
    talon_cpu cpu;
    const uint8_t *bytes;
    uint64_t address;
    uint64_t size;
    /// Gives the `size` bytes at an address of the same image, or null. It finds jump tables, which matter only for a
    /// function whose end is not known. May be null.
    const void *TALON_NULLABLE (*TALON_NULLABLE read)(const void *TALON_NULLABLE context, uint64_t address,
                                                      uint64_t size);
    const void *TALON_NULLABLE context;
} tl_text_view;

/// A view of this process's own code.
static inline tl_text_view tl_text_view_live(const void *start, size_t size) {
    return (tl_text_view){
        .cpu = TL_HOST_CPU, .bytes = (const uint8_t *)start, .address = (uintptr_t)start, .size = size};
}

// ---- Instructions ----

typedef enum tl_flow {
    TL_FLOW_NEXT,          ///< Goes on to the next instruction.
    TL_FLOW_CALL,          ///< To `target`.
    TL_FLOW_JUMP,          ///< To `target`.
    TL_FLOW_BRANCH,        ///< To `target`, or on.
    TL_FLOW_CALL_INDIRECT, ///< Through a register or memory.
    TL_FLOW_JUMP_INDIRECT,
    TL_FLOW_RETURN,
    TL_FLOW_TRAP,    ///< ud2, hlt, brk.
    TL_FLOW_PADDING, ///< What fills gaps: nop of any length, int3, and arm64's zero word.
} tl_flow;

/// What an instruction's `target` is.
typedef enum tl_operand {
    TL_OPERAND_NONE,
    TL_OPERAND_CODE,    ///< Where it goes.
    TL_OPERAND_ADDRESS, ///< What it puts in a register: lea, adr.
    TL_OPERAND_MEMORY,  ///< What it reads or writes.
    TL_OPERAND_PAGE,    ///< The page of an adrp.
} tl_operand;

/// What an instruction does to the stack pointer, calls and returns aside.
typedef enum tl_stack_effect {
    TL_STACK_KEEPS,
    TL_STACK_GROWS,
    TL_STACK_SHRINKS,
} tl_stack_effect;

typedef struct tl_instruction {
    uint64_t address;
    uint64_t target; ///< The address that it names relative to itself.
    uint8_t length;
    uint8_t flow;    ///< A tl_flow.
    uint8_t operand; ///< A tl_operand.
    uint8_t stack;   ///< A tl_stack_effect.
    /// On x86-64: where the opcode starts, after any prefixes, and where the displacement that gives `target` lies.
    uint8_t opcode_at, field_at, field_size;
} tl_instruction;

/// Decodes the instruction at `address`. False if it is unknown, or not wholly inside the view. Every arm64 word
/// decodes, because all those that depend on their address are known.
bool tl_decode(const tl_text_view *code, uint64_t address, tl_instruction *instruction);

/// Whether the next instruction runs only if something branches to it.
static inline bool tl_ends_block(const tl_instruction *instruction) {
    return instruction->flow == TL_FLOW_JUMP || instruction->flow == TL_FLOW_JUMP_INDIRECT ||
           instruction->flow == TL_FLOW_RETURN || instruction->flow == TL_FLOW_TRAP;
}

static inline bool tl_calls(const tl_instruction *instruction) {
    return instruction->flow == TL_FLOW_CALL || instruction->flow == TL_FLOW_CALL_INDIRECT;
}

/// Whether it jumps to `target`, always or sometimes.
static inline bool tl_branches(const tl_instruction *instruction) {
    return instruction->flow == TL_FLOW_JUMP || instruction->flow == TL_FLOW_BRANCH;
}

// ---- References ----

typedef enum tl_reference_kind {
    TL_REFERENCE_CALL,      ///< Calls `target`.
    TL_REFERENCE_JUMP,      ///< A tail call of `target`, perhaps conditional.
    TL_REFERENCE_ADDRESS,   ///< Puts `target` in a register.
    TL_REFERENCE_LOAD,      ///< Reads, or writes, the memory at `target`.
    TL_REFERENCE_CALL_CELL, ///< Calls the pointer that is stored at `target`.
    TL_REFERENCE_JUMP_CELL, ///< Jumps to it.
} tl_reference_kind;

typedef struct tl_reference {
    tl_reference_kind kind;
    uint64_t site; ///< The instruction; of an arm64 pair, the one that adds the offset into the page.
    uint64_t target;
    /// On arm64: the pair's adrp, or the nop beside an adr or ldr that the linker made of a pair. Otherwise 0.
    uint64_t partner;
    bool shortened; ///< The partner was a nop when the reference was found.
} tl_reference;

/// Returns false to stop.
typedef bool tl_reference_visitor(void *TALON_NULLABLE context, const tl_reference *reference);

enum {
    TL_FUNCTION_SIZE_LIMIT = 16 << 20
};

/// Finds where the function at `entry` ends, with no symbols, by its branches, its stack frame and its jump tables.
/// Code that only the unwinder enters, after the last ordinary block, is not counted.
talon_status tl_code_find_end(const tl_text_view *code, uint64_t entry, uint64_t *end,
                              talon_error *TALON_NULLABLE error);

/// Visits, in address order, every reference that the function at `entry` makes to something outside it, and its
/// recursive calls and uses of its own address. `end` may be 0 if unknown. Fails on an instruction that is not known.
talon_status tl_code_walk(const tl_text_view *code, uint64_t entry, uint64_t end, tl_reference_visitor *visit,
                          void *TALON_NULLABLE context, talon_error *TALON_NULLABLE error);

/// Whether the code at `address` only passes control on: a PLT entry, a Mach-O stub, a linker's veneer, or a lone jump.
/// `reference` is then a TL_REFERENCE_JUMP or a TL_REFERENCE_JUMP_CELL. A veneer that holds its target as a literal is
/// the latter, with its cell inside the code.
bool tl_code_stub(const tl_text_view *code, uint64_t address, tl_reference *reference);

/// Visits every place in the view that seems to refer to one of `targets`, in no set order, at gigabytes a second. It
/// misses nothing that tl_code_walk() would report as a call, a jump, an address or a pointer's load, but on x86-64 it
/// also finds look-alikes, and `site` may be off by a prefix: confirm by walking the function around the site.
void tl_code_scan(const tl_text_view *code, const uint64_t *targets, size_t count, tl_reference_visitor *visit,
                  void *TALON_NULLABLE context);

/// New bytes for one whole instruction.
typedef struct tl_edit {
    uint64_t address;
    uint8_t size;
    uint8_t bytes[15];
} tl_edit;

/// How far from its site a reference can point, either way: from 127 bytes for a short jump to 4 GB for an adrp.
uint64_t tl_reference_reach(const tl_text_view *code, const tl_reference *reference);

/// Encodes a reference from tl_code_walk() with another target, in `count` instructions, one or two. The kind stays, so
/// one that goes through a cell needs another cell. Fails with TALON_ERROR_UNPATCHABLE if `target` is out of reach.
talon_status tl_reference_encode(const tl_text_view *code, const tl_reference *reference, uint64_t target,
                                 tl_edit edits[TALON_NONNULL 2], size_t *count, talon_error *TALON_NULLABLE error);

TALON_END

#endif
