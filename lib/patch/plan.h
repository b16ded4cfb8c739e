// The inside of an entry: its moved code, and the ways to divert it that have been found. The caller holds tl_lock().
#ifndef TL_PATCH_PLAN_H
#define TL_PATCH_PLAN_H

#include "base/array.h"
#include "patch/claims.h"

TALON_BEGIN

/// A diversion with its bytes claimed.
typedef struct tl_plan {
    struct tl_plan *TALON_NULLABLE next;
    tl_diversion diversion;
    tl_claim site;
    tl_claim *TALON_NULLABLE island;
    /// Where the jump goes when it cannot go straight to the destination, and the cell that then holds that; or 0.
    uintptr_t landing, cell;
    /// If the jump ends in bytes of the next function: the plan that diverts that one, to its landing, for as long as
    /// this is armed. Those bytes then stay the same, whether or not anyone hooks it.
    struct tl_plan *TALON_NULLABLE support;
} tl_plan;

/// What a commit changes about an entry.
typedef struct tl_entry_state {
    tl_plan *TALON_NULLABLE armed;
    uintptr_t destination; ///< 0 while it is armed only as a support.
    uintptr_t target;      ///< Of the jump.
    bool supports;         ///< The function before rests on the jump.
    uint64_t hash;         ///< Of the `extent` bytes, to tell when other code has taken their place.
} tl_entry_state;

struct tl_entry {
    tl_entry *TALON_NULLABLE next; ///< In its bucket, the newest first.
    uintptr_t address, original;
    uint32_t size;       ///< Of the function.
    uint32_t extent;     ///< From the entry to the end of its last moved instruction.
    uint32_t moved_size; ///< What is set aside at `original`.
    bool in_commit;      ///< The commit under way has changed `state`.
    tl_entry_state state;
    tl_plan *TALON_NULLABLE plans;
};

/// Relinked instructions that the commit under way has yet to write.
typedef TL_ARRAY(tl_edit) tl_edits;

/// Copies code as it would be with no entry armed and with `edits` made.
void tl_code_read_edited(const tl_edits *TALON_NULLABLE edits, uintptr_t address, size_t size, uint8_t *bytes);

/// A function's code as tl_code_read_edited() gives it, and its window.
typedef struct tl_study {
    tl_text_view code;
    uint8_t *TALON_NULLABLE copy;
    tl_window window;
} tl_study;

/// End it whether or not this succeeds.
talon_status tl_study_begin(tl_study *study, const tl_entry *entry, const tl_edits *TALON_NULLABLE edits, bool thorough,
                            talon_error *TALON_NULLABLE error);

void tl_study_end(tl_study *study);

/// The hash of the bytes that the entry has moved.
uint64_t tl_entry_hash(const tl_entry *entry, const tl_edits *TALON_NULLABLE edits);

/// Writes the moved code of a study to `bytes`, which has `entry->moved_size` of them.
talon_status tl_entry_emit(const tl_entry *entry, const tl_study *study, uint8_t *bytes,
                           talon_error *TALON_NULLABLE error);

/// Steps through the entries that have moved any byte of `edit`. Start `position` at 0.
tl_entry *TALON_NULLABLE tl_entry_next_over(const tl_edit *edit, size_t *position);

/// Finds the entry at `address`, or makes it and moves its window. If `study` is not null and the entry is new, that
/// is left begun, and `*studied` is set.
talon_status tl_entry_obtain(uintptr_t address, size_t size, tl_entry *TALON_NULLABLE *TALON_NONNULL entry,
                             tl_study *TALON_NULLABLE study, bool *TALON_NULLABLE studied,
                             talon_error *TALON_NULLABLE error);

/// What a plan is wanted for.
typedef struct tl_needs {
    bool alone; ///< No other thread exists.
    const tl_edits *TALON_NULLABLE edits;
    const tl_study *TALON_NULLABLE study; ///< One that is at hand.
    unsigned depth;                       ///< Of supports.
} tl_needs;

/// The plan that is armed, or else the best that fits the code, which it adds if need be.
talon_status tl_plan_choose(tl_entry *entry, tl_needs needs, tl_plan *TALON_NULLABLE *TALON_NONNULL plan,
                            talon_error *TALON_NULLABLE error);

/// Sets `state->target` to what the armed plan's jump must go to: the destination itself, or the landing, which it
/// adds.
talon_status tl_plan_aim(tl_entry_state *state, talon_error *TALON_NULLABLE error);

/// Forgets the jump of an entry whose library has been unloaded, and perhaps loaded anew. `mapped` says whether there
/// is code at the entry.
void tl_entry_check_jump(tl_entry *entry, bool mapped);

/// Notes in the claims whether the plan's bytes are replaced.
void tl_plan_mark(tl_plan *TALON_NULLABLE plan, bool replaced);

TALON_END

#endif
