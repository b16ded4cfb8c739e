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
} tl_plan;

/// What a commit changes about an entry.
typedef struct tl_entry_state {
    tl_plan *TALON_NULLABLE armed;
    uintptr_t destination;
    uint64_t hash; ///< Of the `extent` bytes, to tell when other code has taken their place.
} tl_entry_state;

struct tl_entry {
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

/// Memory that lives as long as entries do.
void *TALON_NULLABLE tl_entry_allocate(size_t size);

/// Adds the best plan for the studied code that tolerates at least `tolerance`.
talon_status tl_plan_add(tl_entry *entry, const tl_study *study, tl_tolerance tolerance,
                         tl_plan *TALON_NULLABLE *TALON_NONNULL plan, talon_error *TALON_NULLABLE error);

/// Finds or adds a plan that fits the code and tolerates `wanted`, or failing that `least`.
talon_status tl_plan_choose(tl_entry *entry, const tl_edits *TALON_NULLABLE edits, tl_tolerance wanted,
                            tl_tolerance least, tl_plan *TALON_NULLABLE *TALON_NONNULL plan,
                            talon_error *TALON_NULLABLE error);

/// What the plan's jump must go to for calls to come to `destination`: that itself, or the landing, which it adds.
talon_status tl_plan_aim(tl_plan *plan, uintptr_t destination, uintptr_t *target, talon_error *TALON_NULLABLE error);

/// Whether the entry is armed and its jump is still in memory, as it is not once the library has been loaded anew.
bool tl_entry_jump_is_present(const tl_entry *entry);

/// Notes in the claims whether the plan's bytes are replaced.
void tl_plan_mark(tl_plan *TALON_NULLABLE plan, bool replaced);

TALON_END

#endif
