// Putting hooks in and taking them out, all or nothing.
//
// First comes one transaction, with every write that can fail. Then the chains are rewired, with stores that cannot.
#include "hook/handle.h"

#include "hook/slots.h"
#include "os/threads.h"

#include <sched.h>

/// How often to look again for a class that was copying a slot while it changed.
enum {
    MOST_SETTLING_ROUNDS = 100
};

typedef TL_ARRAY(tl_chain *) chain_list;

static uint64_t last_order;
/// The hooks that are limited to an object.
static talon_hook *mortals;

static void touch(chain_list *chains, tl_chain *chain) {
    if (chain->is_changing)
        return;
    chain->is_changing = true;
    chain->future_count = chain->count;
    chain->arriving = NULL;
    chains->items[chains->count++] = chain;
}

static const tl_hook_node *future_alone(const tl_chain *chain) {
    if (chain->future_count != 1)
        return NULL;
    const tl_hook_node *node = chain->arriving ? chain->arriving : chain->top;
    while (node->is_leaving)
        node = node->below;
    return node;
}

/// Where the entry should jump after the change, or null.
static const void *future_destination(const tl_chain *chain) {
    const void *shortcut = tl_hook_node_shortcut(future_alone(chain));
    return shortcut ? shortcut : chain->future_count > 0 ? chain->head->code : NULL;
}

static talon_status queue_way_in(const tl_chain *chain, tl_transaction *transaction, talon_error *error) {
    bool is_settled;
    if (chain->slots.initial)
        return tl_slots_queue(chain, chain->future_count > 0, transaction, &is_settled, error);
    const void *destination = future_destination(chain);
    if (chain->entry && destination && destination != chain->armed_for)
        tl_transaction_arm(transaction, chain->entry, destination);
    if (chain->entry && !destination)
        tl_transaction_disarm(transaction, chain->entry);
    return TALON_OK;
}

static talon_status write_ways_in(const chain_list *chains, bool is_removal, talon_error *error) {
    tl_transaction transaction = {0};
    // A hook's exits are in place before any call can get to it, and a bypass outlasts the patch that it avoids.
    if (!is_removal)
        tl_relinks_queue(&transaction);
    talon_status status = TALON_OK;
    for (size_t i = 0; i < chains->count && status == TALON_OK; i++)
        status = queue_way_in(chains->items[i], &transaction, error);
    if (is_removal)
        tl_relinks_queue(&transaction);
    if (status == TALON_OK)
        status = tl_transaction_commit(&transaction, error);
    tl_transaction_discard(&transaction);
    if (status != TALON_OK)
        return status;
    tl_relinks_committed();
    for (size_t i = 0; i < chains->count; i++)
        chains->items[i]->armed_for = future_destination(chains->items[i]);
    return TALON_OK;
}

/// A class that another thread set up during the change may have copied a slot's old value.
static void settle(const tl_chain *chain) {
    bool is_settled = !chain->slots.initial || tl_single_threaded();
    for (int round = 0; !is_settled && round < MOST_SETTLING_ROUNDS; round++) {
        tl_transaction transaction = {0};
        if (round > 0)
            sched_yield();
        if (tl_slots_queue(chain, chain->count > 0, &transaction, &is_settled, NULL) == TALON_OK && !is_settled)
            tl_transaction_commit(&transaction, NULL);
        tl_transaction_discard(&transaction);
    }
}

static void plan(talon_hook *in, const talon_hook *out, chain_list *chains) {
    for (size_t i = 0; out && i < out->committed_nodes; i++) {
        tl_hook_node *node = out->nodes.items[i];
        touch(chains, node->chain);
        node->is_leaving = true;
        node->chain->future_count--;
    }
    if (in && !in->order)
        in->order = out && out->order ? out->order : ++last_order;
    for (size_t i = in ? in->committed_nodes : 0; in && i < in->nodes.count; i++) {
        tl_hook_node *node = in->nodes.items[i];
        touch(chains, node->chain);
        node->chain->future_count++;
        node->chain->arriving = node;
        TL_PUBLISH(node->order, node->replacement ? in->order : ++last_order);
    }
}

static void count_claims(const talon_hook *in, const talon_hook *out, bool forwards) {
    if (in && in->claims.count > 0)
        tl_relink_claims_count(in->claims.items + in->committed_claims, in->claims.count - in->committed_claims,
                               forwards);
    if (out)
        tl_relink_claims_count(out->claims.items, out->committed_claims, !forwards);
}

static bool is_mortal(const talon_hook *hook) {
    return hook->committed_nodes > 0 && hook->nodes.items[0]->only_object.object;
}

static void note_arrival(talon_hook *hook) {
    const bool was_mortal = is_mortal(hook);
    for (; hook->committed_nodes < hook->nodes.count; hook->committed_nodes++) {
        tl_hook_node *node = hook->nodes.items[hook->committed_nodes];
        if (node->replacement && node->replacement->highest_order < node->order)
            TL_PUBLISH(node->replacement->highest_order, node->order);
        tl_chain_insert(node);
    }
    hook->committed_claims = hook->claims.count;
    if (!was_mortal && is_mortal(hook)) {
        hook->next_mortal = mortals;
        mortals = hook;
    }
}

static void note_departure(talon_hook *hook) {
    for (talon_hook **place = &mortals; is_mortal(hook) && *place; place = &(*place)->next_mortal)
        if (*place == hook) {
            *place = hook->next_mortal;
            break;
        }
    hook->committed_nodes = hook->committed_claims = 0;
    tl_hook_truncate(hook, 0, 0);
}

static talon_status change(talon_hook *in, talon_hook *out, talon_error *error) {
    chain_list chains = {0};
    const size_t most = (in ? in->nodes.count - in->committed_nodes : 0) + (out ? out->committed_nodes : 0);
    if (!TL_RESERVE(&chains, most))
        return tl_fail_memory(error);
    plan(in, out, &chains);
    count_claims(in, out, true);
    const talon_status status = most > 0 ? write_ways_in(&chains, !in, error) : TALON_OK;
    if (status != TALON_OK)
        count_claims(in, out, false);
    for (size_t i = 0; status != TALON_OK && out && i < out->committed_nodes; i++)
        out->nodes.items[i]->is_leaving = false;
    if (status == TALON_OK && in)
        note_arrival(in);
    for (size_t i = 0; i < chains.count; i++) {
        chains.items[i]->is_changing = false;
        if (status == TALON_OK) {
            tl_chain_rewire(chains.items[i]);
            settle(chains.items[i]);
        }
    }
    if (status == TALON_OK && out)
        note_departure(out);
    TL_ARRAY_FREE(&chains);
    return status;
}

void tl_hook_expire(const tl_link *link) {
    tl_lock();
    for (const talon_hook *hook = mortals; hook; hook = hook->next_mortal)
        for (size_t i = 0; hook->nodes.items[0]->link == link && i < hook->committed_nodes; i++)
            tl_lifetime_expire(&hook->nodes.items[i]->only_object);
    tl_unlock();
}

/// Takes out the hooks whose objects have died. No call could reach them any more, so a failure here can wait.
static void sweep(const talon_hook *in, const talon_hook *out) {
    for (talon_hook *hook = mortals, *next; hook; hook = next) {
        next = hook->next_mortal;
        if (hook != in && hook != out && hook->committed_nodes == hook->nodes.count &&
            tl_lifetime_is_over(&hook->nodes.items[0]->only_object))
            hook->has_ended = change(NULL, hook, NULL) == TALON_OK;
    }
}

talon_status tl_hook_change(talon_hook *in, talon_hook *out, talon_error *error) {
    const talon_status status = change(in, out, error);
    if (status == TALON_OK)
        sweep(in, out);
    else if (in)
        tl_hook_truncate(in, in->committed_nodes, in->committed_claims);
    return status;
}
