// The start of a function: which bytes a jump may replace, and which instructions must then run elsewhere.
#ifndef TL_ARCH_WINDOW_H
#define TL_ARCH_WINDOW_H

#include "arch/code.h"

TALON_BEGIN

enum {
    TL_WINDOW_INSTRUCTIONS = 12,
    TL_WINDOW_BYTES = 32,       ///< No jump, and no instruction that one displaces, ends further from the entry.
    TL_MOVED_LOOP_LIMIT = 4096, ///< In instructions.
};

typedef struct tl_window {
    uint64_t entry;
    uint64_t end; ///< Of the function, as it was given.
    /// Bytes that must stay, because indirect calls may land only on them: endbr64, bti, paciasp.
    uint8_t pad;
    /// How far from the entry bytes may be replaced. A branch or a return leads to the byte there, or it is another's.
    uint8_t room;
    /// How many of `moved` are the straight run from the entry.
    uint8_t run;
    /// In address order: that run, and every instruction from which a loop leads back to the entry.
    tl_instruction *moved;
    size_t count;
    tl_instruction few[TL_WINDOW_INSTRUCTIONS];
} tl_window;

/// `end` may be 0 if unknown. Unless `thorough`, `room` may be less than there is, once it is enough for a jump. Fails
/// with the reason if the function cannot be diverted.
talon_status tl_window_find(const tl_text_view *code, uint64_t entry, uint64_t end, bool thorough, tl_window *window,
                            talon_error *TALON_NULLABLE error);

void tl_window_free(tl_window *window);

/// The position of the instruction at `address` among `count` in address order, or `count`.
size_t tl_instruction_index(const tl_instruction *instructions, size_t count, uint64_t address);

TALON_END

#endif
