// One call of talon_observe(): its callbacks, and the pieces of code that it is linked to.
//
// A thread can reach a link after its hook is gone, so observations and sites are never freed, only used again. A
// thread first counts itself into the observation, and then checks that the site is still the one that its link was
// made for. The callbacks' context is released when the hook is gone and that count is 0. Calls use no fence between
// counting and checking, which would double their cost; removal has every thread run one instead.
#ifndef TL_HOOK_OBSERVATION_H
#define TL_HOOK_OBSERVATION_H

#include "call/callee.h"
#include "hook/hook.h"
#include "hook/wrap.h"

#include <talon/observe.h>

TALON_BEGIN

enum {
    /// Words of a link's data.
    TL_OBSERVE_SITE_WORD = 0,
    TL_OBSERVE_SERIAL_WORD = 1,
};

typedef struct tl_observation tl_observation;

typedef enum tl_site_shape {
    TL_SITE_PLAIN,
    TL_SITE_ASYNC,
    TL_SITE_COROUTINE,
} tl_site_shape;

/// Where the object that receives a call is.
typedef enum tl_site_receiver {
    TL_SITE_NO_OBJECT,
    TL_SITE_SELF_REGISTER,
    TL_SITE_FIRST_ARGUMENT,
    TL_SITE_SECOND_ARGUMENT,
    TL_SITE_ASK_CALLEE,
} tl_site_receiver;

typedef struct tl_site {
    tl_observation *observation;
    uintptr_t serial; ///< 0 in a free site.
    struct tl_site *TALON_NULLABLE next;

    const char *name;
    tl_callee *TALON_NULLABLE callee;
    const char *TALON_NULLABLE why_untyped; ///< When there is no `callee`.
    const char *TALON_NULLABLE objc_types;  ///< Of a message.
    size_t stack_size;
    tl_site_shape shape;
    tl_site_receiver receiver;
    /// The descriptor of self's class, if the code may ignore self, and so its callers may leave the register unset.
    const void *TALON_NULLABLE doubted_owner;
    bool is_optimised;
    bool self_is_unready; ///< An initializer's is, before it has run.
    bool self_is_consumed;
    /// Learnt at the first return, since it is the same for all.
    bool returns_no_x87;

    /// One call can pass through several sites of one function, in the order of their stages. Only the first fires.
    const void *TALON_NULLABLE function;
    uint8_t stage;
    bool forwards; ///< Its code calls a site of a later stage.
} tl_site;

struct tl_observation {
    bool is_live;
    talon_observer TALON_NULLABLE before, after;
    void *TALON_NULLABLE context;
    void (*TALON_NULLABLE release)(void *TALON_NULLABLE context);

    bool is_ending;
    tl_site *TALON_NULLABLE sites;
    tl_arena arena; ///< Holds the sites' strings.
    tl_observation *TALON_NULLABLE next_free;

    /// Calls under way, by the seat of their thread. Those that may end on another thread count in the shared one.
    struct {
        _Alignas(64) size_t calls;
    } counters[TL_WRAP_SHARED_SEAT + 1];
};

struct talon_observed {
    const tl_site *site;
    const tl_frame *entry;
    const tl_frame *TALON_NULLABLE exit; ///< Null in `before`.
    uint64_t *data;
    tl_arena scratch;
};

/// Makes an observation that ends when `hook` is removed. Null when memory runs out.
tl_observation *TALON_NULLABLE tl_observation_create(const talon_observe_options *options, talon_hook *hook);

/// Makes a site that is all zeros but for its name and its place in the observation, and sets the code and data of
/// `spec` to lead to it. `entry` and `size` are those of tl_wrap_reach(). The code may have any convention.
tl_site *TALON_NULLABLE tl_observation_add_site(tl_observation *observation, const char *name,
                                                const void *TALON_NULLABLE entry, size_t size, tl_link_spec *spec);

/// Adds the Objective-C methods that a name or pattern fits to `hook`, as sites of the observation.
talon_status tl_observation_add_messages(tl_observation *observation, talon_hook *hook, const char *pattern,
                                         talon_object *TALON_NULLABLE object, talon_error *TALON_NULLABLE error);

/// Frees what an observation holds, if it has ended and no call is under way.
void tl_observation_collect(tl_observation *observation);

TALON_END

#endif
