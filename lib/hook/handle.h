// The inside of a talon_hook. Use it under tl_lock().
#ifndef TL_HOOK_HANDLE_H
#define TL_HOOK_HANDLE_H

#include "hook/coverage.h"
#include "hook/relink.h"
#include "hook/route.h"

TALON_BEGIN

/// Of `nodes` and `claims`, those from the committed count on are waiting for a commit.
struct talon_hook {
    TL_ARRAY(tl_hook_node *) nodes;
    tl_relink_claims claims;
    size_t committed_nodes, committed_claims;
    uint64_t order; ///< Of its replacements, which stand at one height in all their chains.
    bool has_ended; ///< Its object died, and its nodes are gone.
    talon_coverage coverage;
    void (*TALON_NULLABLE release)(void *TALON_NULLABLE context);
    void *TALON_NULLABLE release_context;
    talon_hook *TALON_NULLABLE next_mortal;
};

/// Adds a node for `replacement`, or if that is null for the link of `spec`.
talon_status tl_hook_add_node(talon_hook *hook, tl_chain *chain, tl_replacement *TALON_NULLABLE replacement,
                              const tl_link_spec *spec, talon_error *TALON_NULLABLE error);

/// Forgets all but the first `nodes` nodes and `claims` claims, none of which may be committed.
void tl_hook_truncate(talon_hook *hook, size_t nodes, size_t claims);

/// Commits what `in` has waiting and takes `out` away, in one step. Either may be null.
talon_status tl_hook_change(talon_hook *TALON_NULLABLE in, talon_hook *TALON_NULLABLE out,
                            talon_error *TALON_NULLABLE error);

/// Ends the hook whose first node has `link`, because its object, which is not Swift's, is dying. It takes the lock.
void tl_hook_expire(const tl_link *link);

/// Frees a hook that has nothing committed. Call it without tl_lock().
void tl_hook_free(talon_hook *hook);

/// The chain that a target's routes lead into.
talon_status tl_chain_for(const tl_routes *target, const tl_slots *slots, tl_chain *TALON_NULLABLE *TALON_NONNULL chain,
                          talon_error *TALON_NULLABLE error);

/// The slots that lead straight to the function's own entry, if there are any.
talon_status tl_slots_of_function(const tl_function *function, tl_slots *slots, talon_error *TALON_NULLABLE error);

/// Claims relinks that send the target's `bypass` uses to the original of `chain`.
talon_status tl_bypasses_claim(const tl_routes *target, tl_chain *chain, tl_relink_claims *claims,
                               talon_error *TALON_NULLABLE error);

TALON_END

#endif
