// A chain: the hooks of one function, newest first, and the ways into them.
//
// Calls read a chain with no lock, so nothing here is ever freed, and what they read is written with TL_PUBLISH().
// Everything else is done under tl_lock().
#ifndef TL_HOOK_CHAIN_H
#define TL_HOOK_CHAIN_H

#include "arch/detour.h"
#include "hook/hook.h"
#include "hook/lifetime.h"
#include "image/memory.h"
#include "patch/transaction.h"

TALON_BEGIN

#define TL_PUBLISH(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define TL_READ(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/// The bare address of a function.
#define TL_CODE(function) tl_pointer_strip((const void *)(function))

/// Above every hook's order: a call from outside the chain.
#define TL_ORDER_TOP UINT64_MAX

typedef struct tl_chain tl_chain;
typedef struct tl_replacement tl_replacement;

/// What an async method's slot points to.
typedef struct tl_async_pointer {
    int32_t entry;
    uint32_t context_size;
} tl_async_pointer;

/// A thunk's record that leads into a chain. `detour.code` is the destination itself whenever that needs no deciding.
typedef struct tl_gate {
    tl_detour detour;
    tl_chain *chain;
    const void *code;          ///< The thunk, which also makes this member a cell to call through.
    const void *value;         ///< What a slot holds to lead here: `code`, or the address of `async`.
    tl_async_pointer async;    ///< With the original's context size.
    void *TALON_NULLABLE user; ///< For `detour.decide`.
} tl_gate;

/// One hook's place in one chain.
typedef struct tl_hook_node {
    struct tl_hook_node *TALON_NULLABLE below;
    uint64_t order;
    const talon_class *TALON_NULLABLE only_class;
    tl_lifetime only_object;
    tl_replacement *TALON_NULLABLE replacement; ///< Either this, or the next two.
    tl_link *TALON_NULLABLE link;
    const void *TALON_NULLABLE link_code;

    tl_chain *chain;
    tl_gate *TALON_NULLABLE gate; ///< How the link above gets here, unless it can go straight to `link_code`.
    struct tl_hook_node *TALON_NULLABLE next_retired;
    uint64_t retired_at;
    bool is_leaving;
} tl_hook_node;

/// The vtable slots that lead to a function: one in its class, and in each class that inherits it.
typedef struct tl_slots {
    tl_address owner;  ///< The descriptor of the class that implements it.
    tl_address method; ///< The method descriptor of the slot. 0 for the destructor, which is never inherited.
    int64_t offset;
    tl_schema schema;
    const void *TALON_NULLABLE initial; ///< Null when there are no slots.
} tl_slots;

/// Where the receiver of a call is.
typedef enum tl_receiver {
    TL_RECEIVER_OBJECT,
    TL_RECEIVER_CLASS,
    TL_RECEIVER_FIRST_ARGUMENT, ///< An Objective-C object or class.
} tl_receiver;

struct tl_chain {
    tl_hook_node *TALON_NULLABLE top;
    uint64_t version;    ///< Grows before a node is used again, so that a call that was reading it starts over.
    tl_address function; ///< Its entry, if that is what leads here.
    const void *original;
    tl_receiver receiver;
    uint32_t context_size; ///< The original's; 0 unless it is async.
    tl_gate *head;

    // Calls come in through just one of these three.
    tl_entry *TALON_NULLABLE entry;
    tl_port *TALON_NULLABLE port;
    tl_slots slots;
    const void *TALON_NULLABLE armed_for;        ///< Where the entry jumps to, or null.
    tl_replacement *TALON_NULLABLE replacements; ///< All that were ever made for it.
    struct tl_exit *TALON_NULLABLE exits;
    struct tl_node_pool *TALON_NULLABLE pools;
    size_t count;

    // For the commit that is under way.
    bool is_changing;
    size_t future_count;
    tl_hook_node *TALON_NULLABLE arriving;
};

/// Swift code that takes a function's place.
struct tl_replacement {
    tl_chain *chain;
    const struct tl_group *group;
    const void *body;
    uint32_t context_size; ///< 0 unless it is async.
    /// A thunk that calls `body` from a frame of its own, for one that may leave by an indirect jump.
    const void *TALON_NULLABLE nested;
    bool calls_virtually;   ///< It may call the target through a slot, so such calls are told apart by who makes them.
    bool needs_gate;        ///< Its exits have to know that it is the one running.
    uint64_t highest_order; ///< That it has ever had.
    tl_replacement *TALON_NULLABLE next;
};

/// Zeroed memory that is never freed.
void *TALON_NULLABLE tl_hook_keep(size_t size);

/// The one chain that starts at a function's entry. Fails with TALON_ERROR_UNPATCHABLE if that cannot be patched.
talon_status tl_chain_of_entry(const void *function, size_t size, tl_chain *TALON_NULLABLE *TALON_NONNULL chain,
                               talon_error *TALON_NULLABLE error);

/// The one chain that only `slots` lead to.
talon_status tl_chain_of_slots(const void *function, const tl_slots *slots,
                               tl_chain *TALON_NULLABLE *TALON_NONNULL chain, talon_error *TALON_NULLABLE error);

talon_status tl_chain_of_port(tl_port *port, tl_chain *TALON_NULLABLE *TALON_NONNULL chain,
                              talon_error *TALON_NULLABLE error);

/// Visits the start of each function whose entry is patched now. It takes tl_lock().
void tl_chains_each_armed(void (*visit)(tl_address function, void *context), void *context);

/// Makes the chain, and its head, those of an async function.
void tl_chain_set_async(tl_chain *chain, uint32_t context_size);

/// A gate that a direct call near `near` can reach. It starts out leading to the original.
talon_status tl_gate_create(tl_chain *chain, const void *TALON_NULLABLE near,
                            const void *(*decide)(const tl_detour *, tl_frame *),
                            tl_gate *TALON_NULLABLE *TALON_NONNULL gate, talon_error *TALON_NULLABLE error);

/// A node that is not in the chain yet: for `replacement`, or if that is null for the link of `spec`.
talon_status tl_hook_node_create(tl_chain *chain, tl_replacement *TALON_NULLABLE replacement, const tl_link_spec *spec,
                                 tl_hook_node *TALON_NULLABLE *TALON_NONNULL created,
                                 talon_error *TALON_NULLABLE error);

/// Gives back a node that is not, or no longer, in its chain.
void tl_hook_node_retire(tl_hook_node *node);

/// Puts a node in by its order. One that is leaving with the same order goes out in the same step.
void tl_chain_insert(tl_hook_node *node);

/// Takes out the nodes that are leaving, and points every gate and link at what now comes next.
void tl_chain_rewire(tl_chain *chain);

/// The code that every call can go straight to when `alone` is the only node of its chain, or null.
const void *TALON_NULLABLE tl_hook_node_shortcut(const tl_hook_node *TALON_NULLABLE alone);

TALON_END

#endif
