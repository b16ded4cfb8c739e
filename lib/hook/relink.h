// References in this process's code that hooks point elsewhere. Call all of it under tl_lock(), but for
// tl_relink_recall() and tl_relinks_each().
#ifndef TL_HOOK_RELINK_H
#define TL_HOOK_RELINK_H

#include "hook/chain.h"

TALON_BEGIN

/// Why a reference is repointed. The first that has users wins.
typedef enum tl_relink_purpose {
    TL_RELINK_EXIT,   ///< A hook's own call goes on beneath that hook.
    TL_RELINK_BYPASS, ///< A call that is not meant for the hooked function goes to the original.
    TL_RELINK_PURPOSES
} tl_relink_purpose;

/// There is one for each site, and it lives for ever.
typedef struct tl_relink {
    tl_reference reference; ///< As compiled.
    const tl_chain *chain;
    const void *TALON_NULLABLE target[TL_RELINK_PURPOSES];
    size_t users[TL_RELINK_PURPOSES];
    struct tl_exit *TALON_NULLABLE exit;
    struct tl_exit *TALON_NULLABLE exit_with_self; ///< Where `exit` goes on, if it is for a clone with no self.
    struct tl_lookup *TALON_NULLABLE lookup;
    const void *current, *queued;
    struct tl_relink *TALON_NULLABLE next;
} tl_relink;

/// One user's need for one relink.
typedef struct tl_relink_claim {
    tl_relink *relink;
    tl_relink_purpose purpose;
} tl_relink_claim;

typedef TL_ARRAY(tl_relink_claim) tl_relink_claims;

/// Finds or makes the record of a reference into `chain`. Null when memory runs out.
tl_relink *TALON_NULLABLE tl_relink_of(const tl_reference *reference, const tl_chain *chain);

/// Gives a reference that was read from live code the target that it was compiled with.
void tl_relink_recall(tl_reference *reference);

/// Visits every reference that may have been repointed, as it was compiled.
void tl_relinks_each(tl_reference_visitor *visit, void *context);

/// Counts the claims' users in or out. No code changes until the next tl_relinks_queue().
void tl_relink_claims_count(const tl_relink_claim *TALON_NULLABLE claims, size_t count, bool in);

/// Queues whatever makes the code agree with the counts. After a commit that succeeds, call tl_relinks_committed().
void tl_relinks_queue(tl_transaction *transaction);
void tl_relinks_committed(void);

TALON_END

#endif
