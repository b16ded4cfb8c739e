// What runs on a call that cannot go straight to one place: finding the hook that takes it.
#ifndef TL_HOOK_DISPATCH_H
#define TL_HOOK_DISPATCH_H

#include "hook/chain.h"

TALON_BEGIN

typedef struct tl_exit_owner {
    tl_replacement *replacement;
    struct tl_exit_owner *TALON_NULLABLE next;
} tl_exit_owner;

/// Where one of a hook's own calls of its target leads: on to the part of the chain beneath that hook.
typedef struct tl_exit {
    tl_gate *gate;
    /// The hooks whose code holds the call. There are several when the compiler merged their bodies.
    tl_exit_owner *TALON_NULLABLE owners;
    bool is_shared;                    ///< Other code than one hook's runs it too.
    bool is_deferred;                  ///< It is in a closure or continuation, and may run after the hook has returned.
    const void *TALON_NULLABLE method; ///< The replacement's body, if the call is in one and not in what that calls.
    bool is_tail_call;
    bool checks_self; ///< It may be an ordinary direct call, which is told from `super` by its receiver.
    bool is_called;   ///< An instruction of the hook's was seen to call the original.
    /// For a call of a clone that takes no self: that clone, and a thunk that goes on with the hook's self.
    const void *TALON_NULLABLE clone;
    const void *TALON_NULLABLE with_self;
    struct tl_exit *TALON_NULLABLE next;
} tl_exit;

/// Finds what async replacements need from the runtime. Call it, without tl_lock(), before installing one.
talon_status tl_dispatch_prepare_async(talon_error *TALON_NULLABLE error);

// These decide for a gate: of a chain's head, of a node, and of an exit.
const void *tl_dispatch_head(const tl_detour *detour, tl_frame *frame);
const void *tl_dispatch_node(const tl_detour *detour, tl_frame *frame);
const void *tl_dispatch_exit(const tl_detour *detour, tl_frame *frame);

/// What the exit's gate should jump to, for the chain as it is now.
const void *tl_exit_destination(const tl_exit *exit);

TALON_END

#endif
