// What each CPU owes to arch/code.h. Both are compiled everywhere.
#ifndef TL_ARCH_READER_H
#define TL_ARCH_READER_H

#include "arch/code.h"

#include <string.h>

TALON_BEGIN

/// A jump table: entry `i` leads to `base + (entries[i] << shift)`. Entries of four bytes are signed.
typedef struct tl_jump_table {
    uint64_t address, base;
    uint32_t count; ///< 0 if no range check gave it away.
    uint8_t entry_size, shift;
} tl_jump_table;

/// Which adrp last set each arm64 register.
typedef struct tl_page_registers {
    uint32_t live;     ///< One bit a register.
    uint32_t site[32]; ///< From the start of the view.
} tl_page_registers;

enum {
    TL_TRACKED_BRANCHES = 32
};

/// What a sweep through a function knows of the registers. Start it with tl_tracker_reset().
typedef struct tl_tracker {
    uint64_t address[32]; ///< The last address that was put in each register.
    uint32_t bound;       ///< One more than the constant of the last comparison.
    tl_jump_table table;  ///< Whole when an indirect jump has just been tracked and `entry_size` is not 0.
    tl_page_registers pages;
    size_t branch_count;
    struct {
        uint64_t target;
        tl_page_registers pages;
    } branches[TL_TRACKED_BRANCHES]; ///< Forward branches that were taken with a page in some register.
} tl_tracker;

static inline void tl_tracker_reset(tl_tracker *tracker) {
    memset(tracker, 0, offsetof(tl_tracker, pages.site));
    tracker->branch_count = 0;
}

/// What a scan looks for, and whom it tells.
typedef struct tl_scan {
    const tl_text_view *code;
    const uint64_t *targets;
    size_t count;
    tl_reference_visitor *visit;
    void *TALON_NULLABLE context;
} tl_scan;

typedef struct tl_reader {
    /// Takes the next instruction of a sweep into account. True if it completes a reference that no single instruction
    /// shows.
    bool (*track)(tl_tracker *tracker, const tl_text_view *code, const tl_instruction *instruction,
                  tl_reference *reference);
    /// Whether compilers put this instruction only at the start of a function.
    bool (*opens_function)(const uint8_t *bytes, size_t size);
    /// The size of the instruction that lets an indirect call land here, if there is one.
    size_t (*landing_pad)(const uint8_t *bytes, size_t size);
    bool (*stub)(const tl_text_view *code, uint64_t address, tl_reference *reference);
    /// False if the visitor stopped it.
    bool (*scan)(const tl_scan *scan);
    uint64_t (*reach)(const tl_text_view *code, const tl_reference *reference, const tl_instruction *instruction);
    /// How many edits it made; 0 if the target is out of reach or misaligned.
    size_t (*encode)(const tl_text_view *code, const tl_reference *reference, const tl_instruction *instruction,
                     uint64_t target, tl_edit *edits);
    uint8_t jump_size;
    bool has_conditional_tail_calls;
} tl_reader;

const tl_reader *tl_x86_64_reader(void);
const tl_reader *tl_arm64_reader(void);

static inline const tl_reader *tl_reader_of(const tl_text_view *code) {
    return code->cpu == TALON_CPU_X86_64 ? tl_x86_64_reader() : tl_arm64_reader();
}

bool tl_x86_64_decode(const uint8_t *bytes, size_t size, uint64_t address, tl_instruction *instruction);
bool tl_arm64_decode(const uint8_t *bytes, size_t size, uint64_t address, tl_instruction *instruction);
bool tl_x86_64_scan(const tl_scan *scan);

/// How many bytes of the view lie at and after `address`.
static inline uint64_t tl_text_left(const tl_text_view *code, uint64_t address) {
    const uint64_t offset = address - code->address;
    return offset < code->size ? code->size - offset : 0;
}

/// `address` must be in the view.
static inline const uint8_t *tl_text_at(const tl_text_view *code, uint64_t address) {
    return code->bytes + (address - code->address);
}

static inline bool tl_scan_wants(const tl_scan *scan, uint64_t target) {
    for (size_t i = 0; i < scan->count; i++)
        if (scan->targets[i] == target)
            return true;
    return false;
}

/// Whether `value` can be written as a signed number of `bits` bits.
static inline bool tl_fits_signed(int64_t value, unsigned bits) {
    return value >= -((int64_t)1 << (bits - 1)) && value < (int64_t)1 << (bits - 1);
}

/// The end of the fill between functions that starts at `at`, or `at`. `traps` says whether it is of a kind that is
/// never found inside a function.
uint64_t tl_skip_fill(const tl_text_view *code, uint64_t at, bool *traps);

/// The reference that one instruction makes by itself, if any.
bool tl_reference_of(const tl_instruction *instruction, tl_reference *reference);

/// Fails with a message that shows the bytes at `address`.
talon_status tl_fail_undecodable(const tl_text_view *code, uint64_t entry, uint64_t address,
                                 talon_error *TALON_NULLABLE error);

TALON_END

#endif
