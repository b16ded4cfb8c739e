#include "hook/relink.h"

#include "base/map.h"
#include "os/threads.h"

static tl_map by_site;
static tl_relink *all;

tl_relink *tl_relink_of(const tl_reference *reference, const tl_chain *chain) {
    tl_relink *relink = tl_map_get(&by_site, reference->site);
    if (relink || !tl_map_reserve(&by_site, 1) || !(relink = tl_hook_keep(sizeof *relink)))
        return relink;
    *relink =
        (tl_relink){.reference = *reference, .chain = chain, .current = (const void *)reference->target, .next = all};
    tl_map_put(&by_site, reference->site, (uintptr_t)relink);
    TL_PUBLISH(all, relink);
    return relink;
}

void tl_relink_recall(tl_reference *reference) {
    if (!TL_READ(all))
        return;
    tl_lock();
    const tl_relink *relink = tl_map_get(&by_site, reference->site);
    if (relink)
        *reference = relink->reference;
    tl_unlock();
}

void tl_relinks_each(tl_reference_visitor *visit, void *context) {
    for (const tl_relink *relink = TL_READ(all); relink; relink = relink->next)
        visit(context, &relink->reference);
}

void tl_relink_claims_count(const tl_relink_claim *claims, size_t count, bool in) {
    for (size_t i = 0; i < count; i++)
        claims[i].relink->users[claims[i].purpose] += in ? 1 : SIZE_MAX;
}

/// A call may still be inside a hook that was removed, and its `super` must not come out above where it went in. So an
/// exit stays until its chain is empty and there is no other thread.
static bool keeps_exit(const tl_relink *relink) {
    const tl_chain *chain = relink->chain;
    return relink->current == relink->target[TL_RELINK_EXIT] &&
           ((chain->is_changing ? chain->future_count : chain->count) > 0 || !tl_single_threaded());
}

void tl_relinks_queue(tl_transaction *transaction) {
    for (tl_relink *relink = all; relink; relink = relink->next) {
        if (relink->users[TL_RELINK_EXIT] > 0 || keeps_exit(relink))
            relink->queued = relink->target[TL_RELINK_EXIT];
        else if (relink->users[TL_RELINK_BYPASS] > 0)
            relink->queued = relink->target[TL_RELINK_BYPASS];
        else
            relink->queued = (const void *)relink->reference.target;
        if (relink->queued != relink->current)
            tl_transaction_relink(transaction, &relink->reference, relink->queued);
    }
}

void tl_relinks_committed(void) {
    for (tl_relink *relink = all; relink; relink = relink->next)
        relink->current = relink->queued;
}
