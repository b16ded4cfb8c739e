// Building a talon_hook out of links. Replacements, observers and tracing all go this way:
//
//     tl_hook_create(), then tl_hook_add_*() for each function, then tl_hook_commit().
//
// Nothing changes before the commit, and an add that fails leaves the hook as it was. More may be added and committed
// later. talon_hook_remove() takes out what was committed and discards the rest. One thread uses a hook at a time.
#ifndef TL_HOOK_HOOK_H
#define TL_HOOK_HOOK_H

#include "hook/link.h"

#include <talon/hook.h>

TALON_BEGIN

struct tl_function;

typedef struct tl_link_spec {
    const void *code; ///< See tl_link.
    void *TALON_NULLABLE data[TL_LINK_DATA_WORDS];
    /// Calls whose receiver is not an instance of this class, or for a class method a subclass of it, pass the link by.
    const talon_class *TALON_NULLABLE only_class;
    /// Likewise for one object, which the hook does not keep alive.
    talon_object *TALON_NULLABLE only_object;
    /// The caller adds entries for the method's specialisations itself, so they count as reached.
    bool covers_clones;
    bool covers_accessors; ///< Likewise for a setter's modify accessor.
    bool accepts_stored;   ///< Report a stored property that is used in place, but don't fail on it.
    bool partial;          ///< Accept routes that are out of reach.
} tl_link_spec;

/// Null when memory runs out.
talon_hook *TALON_NULLABLE tl_hook_create(void);

/// Has `release` called once, after the hook is out. Threads may still be inside its links then.
void tl_hook_on_remove(talon_hook *hook, void (*release)(void *TALON_NULLABLE context), void *TALON_NULLABLE context);

/// Adds a link that fires once on every call of a function of this process. It finds the routes, adds them to the
/// hook's coverage, and fails if one is out of reach. Where the entry cannot be patched it uses slots alone.
talon_status tl_hook_add_function(talon_hook *hook, const struct tl_function *function, const tl_link_spec *spec,
                                  talon_error *TALON_NULLABLE error);

/// Adds a link at the code that starts at `entry`, of any convention, with no route finding: this is the cheap way for
/// thousands of functions. `size` may be 0 if unknown. Fails with TALON_ERROR_UNPATCHABLE and the reason. The caller
/// keeps the image pinned.
talon_status tl_hook_add_entry(talon_hook *hook, const void *entry, size_t size, const tl_link_spec *spec,
                               talon_error *TALON_NULLABLE error);

/// A way into a chain that someone else writes, such as an Objective-C method. It lives for ever.
typedef struct tl_port {
    const void *original;    ///< What the last link goes on to. It takes the receiver as its first C argument.
    bool receiver_is_second; ///< A pointer to the result comes before it.
    /// Makes calls go to `code`, or as they first did if that is null. It runs under the hooks' lock after each commit
    /// or removal that touches the chain, and cannot fail.
    void (*redirect)(struct tl_port *port, const void *TALON_NULLABLE code);
} tl_port;

talon_status tl_hook_add_port(talon_hook *hook, tl_port *port, const tl_link_spec *spec,
                              talon_error *TALON_NULLABLE error);

/// Installs all that was added since the last commit, or on failure discards it.
talon_status tl_hook_commit(talon_hook *hook, talon_error *TALON_NULLABLE error);

/// Adds a route to the hook's coverage, with copies of its strings.
bool tl_hook_report(talon_hook *hook, const talon_route *route);

TALON_END

#endif
