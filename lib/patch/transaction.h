// Changes to this process that all happen, in the order given, or none does. Other threads may run meanwhile.
#ifndef TL_PATCH_TRANSACTION_H
#define TL_PATCH_TRANSACTION_H

#include "arch/code.h"
#include "arch/signing.h"
#include "base/array.h"
#include "patch/entry.h"

TALON_BEGIN

/// All zeros is an empty one. Queueing changes nothing and cannot fail: the commit reports a lack of memory. To forget
/// what was queued since some moment, set `steps.count` back.
typedef struct tl_transaction {
    struct {
        struct tl_step *TALON_NULLABLE items;
        size_t count, capacity;
    } steps;
    bool failed;
} tl_transaction;

/// Stores `value`, atomically and with release order, in the aligned pointer at `slot`, whatever its page's protection.
void tl_transaction_store(tl_transaction *transaction, const void *slot, const void *TALON_NULLABLE value);

/// Likewise for a slot that arm64e signs. `value` may be signed in any way, or bare.
void tl_transaction_store_signed(tl_transaction *transaction, const void *slot, const void *TALON_NULLABLE value,
                                 tl_schema schema);

/// Points a reference in this process's code at `target`; to undo that, relink it to `reference->target`. It may lie in
/// the moved instructions of an entry, armed or not, and then both copies change. If that entry is armed, a call made
/// during the commit may pass it by.
///
/// Each instruction changes atomically, but a thread may run between the two of an arm64 pair: relink those while no
/// thread is in the function.
void tl_transaction_relink(tl_transaction *transaction, const tl_reference *reference, const void *target);

/// Sends every call of the entry's function to the bare address `destination`, with all registers and the stack as the
/// caller left them, but x16. That is one direct jump where it can be, so take a thunk near the function. An armed
/// entry just changes its destination.
void tl_transaction_arm(tl_transaction *transaction, tl_entry *entry, const void *destination);

/// Restores every byte. It does nothing to an entry that is not armed, or whose library has been unloaded.
void tl_transaction_disarm(tl_transaction *transaction, tl_entry *entry);

/// Makes the changes and leaves the transaction empty. On failure none was made. Every page ends with the protection
/// that it had. It takes tl_lock(), so it is not for signal handlers.
talon_status tl_transaction_commit(tl_transaction *transaction, talon_error *TALON_NULLABLE error);

/// Leaves the transaction empty, without making the changes.
void tl_transaction_discard(tl_transaction *transaction);

TALON_END

#endif
