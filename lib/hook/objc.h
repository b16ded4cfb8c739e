// Objective-C methods as ways into chains. They are changed only through the runtime, so its caches stay right.
#ifndef TL_HOOK_OBJC_H
#define TL_HOOK_OBJC_H

#include "hook/chain.h"
#include "meta/objc_runtime.h"

TALON_BEGIN

/// How a replacement goes on to what lies beneath it. It lives for ever.
typedef struct tl_objc_exit {
    tl_gate *gate;
    const void *replacement;
    tl_objc_class *TALON_NULLABLE hook_class; ///< Its own instances come here whether or not it is installed.
    uint64_t last_order;
    struct tl_objc_exit *TALON_NULLABLE next;
} tl_objc_exit;

/// One method of one class. It lives for ever.
typedef struct tl_objc_port {
    tl_port port;
    tl_objc_message message; ///< Its method is the class's own.
    const char *types;
    int receiver_register; ///< See tl_objc_receiver_register().
    tl_chain *chain;
    tl_objc_exit *TALON_NULLABLE exits;
    bool leads_to_chain; ///< Talon has set the method, and has not set it back.
    char name[];         ///< "-[Till price:]".
} tl_objc_port;

/// The port whose own `name` this is.
static inline const tl_objc_port *tl_objc_port_named(const char *name) {
    return (const tl_objc_port *)((uintptr_t)name - offsetof(tl_objc_port, name));
}

/// Finds or makes the port. For a method that the class only inherits, it adds one that passes the message up, since a
/// change to the inherited one would reach the superclass. Call it without tl_lock().
talon_status tl_objc_port_of(const tl_objc_message *given, tl_objc_port *TALON_NULLABLE *TALON_NONNULL port,
                             talon_error *TALON_NULLABLE error);

/// The bare address of the method's code as it is without Talon's hooks.
const void *tl_objc_original_code(const tl_objc_message *message);

/// Pins the image that holds some code, if any does, since a chain lives for ever. Call it without tl_lock().
void tl_objc_keep_loaded(const void *code);

/// Finds or makes the exit of a replacement.
talon_status tl_objc_exit_of(tl_objc_port *port, const void *replacement, tl_objc_class *TALON_NULLABLE hook_class,
                             tl_objc_exit *TALON_NULLABLE *TALON_NONNULL exit, talon_error *TALON_NULLABLE error);

/// As tl_hook_add_port(), and it reports the route. With `only_object` it checks that, and has the hook end with it.
talon_status tl_objc_add_link(talon_hook *hook, tl_objc_port *port, const tl_link_spec *spec,
                              talon_error *TALON_NULLABLE error);

/// talon_replace() for a class that Swift did not compile.
talon_status tl_objc_replace(talon_hook *hook, const talon_class *hook_class, const talon_replace_options *options,
                             talon_error *TALON_NULLABLE error);

struct tl_group;

/// For a Swift hook class on Apple's systems: adds links for its overrides that are sent as messages, but for those
/// whose messages already pass the entry of one of the groups' targets. It counts them into `*count`.
talon_status tl_objc_add_overrides(talon_hook *hook, const talon_class *hook_class,
                                   const talon_replace_options *options,
                                   struct tl_group *TALON_NONNULL const *TALON_NULLABLE groups, size_t group_count,
                                   size_t *count, talon_error *TALON_NULLABLE error);

TALON_END

#endif
