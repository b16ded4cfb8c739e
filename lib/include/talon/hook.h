// Replacing methods and functions while the program runs.
//
// Every change is all or nothing: on failure no call changes and `error` says why. Any thread may install or remove a
// hook while others are calling. Hooks stack: the newest runs first, and its `super` reaches the one before.
#ifndef TALON_HOOK_H
#define TALON_HOOK_H

#include "coverage.h"

TALON_BEGIN

/// An installed replacement or observer. It stays until talon_hook_remove().
typedef struct talon_hook talon_hook;

/// Zero it and set `size`. Null stands for the defaults.
typedef struct talon_replace_options {
    size_t size; ///< sizeof(talon_replace_options).
    /// Fire only for this object. The hook ends when the object does, and does not keep it alive.
    talon_object *TALON_NULLABLE object;
    bool partial;       ///< Install even though some calls are known to be out of reach.
    bool initializers;  ///< Also replace the initializers that the hook class overrides.
    bool deinitializer; ///< Also run the hook class's `deinit` before the original one.
    /// A hook to remove in the same step. The new one takes its place in the order, so no call runs both or neither.
    /// On success that handle is freed.
    talon_hook *TALON_NULLABLE supersedes;
    /// For talon_replace_function(): look for the replacement only in the loaded library with this path.
    const char *TALON_NULLABLE library;
} talon_replace_options;

/// Installs the overrides of `hook_class` on its superclass and on every class that inherits them.
///
/// The hook class may have no stored property, no generic parameter and no new method that is not final.
TALON_API talon_status talon_replace(const talon_class *hook_class, const talon_replace_options *TALON_NULLABLE options,
                                     talon_hook *TALON_NULLABLE *TALON_NONNULL hook, talon_error *TALON_NULLABLE error);

/// Replaces any function, method or property by another with the same signature, both given by name:
/// "Shop.Ledger.total(_:)" and "Shop.Ledger.newTotal(_:)". Inside the replacement, a call of the target reaches the
/// next hook or the original.
TALON_API talon_status talon_replace_function(const char *target, const char *replacement,
                                              const talon_replace_options *TALON_NULLABLE options,
                                              talon_hook *TALON_NULLABLE *TALON_NONNULL hook,
                                              talon_error *TALON_NULLABLE error);

/// Takes the hook out and frees the handle. Calls that are already inside it finish. On failure, which only the system
/// can cause, the hook and its handle stay as they were.
TALON_API talon_status talon_hook_remove(talon_hook *TALON_NULLABLE hook, talon_error *TALON_NULLABLE error);

/// False once the one object that the hook is limited to has died.
TALON_API bool talon_hook_is_active(const talon_hook *hook);

/// The routes to the hooked methods, as far as this process can know them. It lives as long as the hook.
TALON_API const talon_coverage *talon_hook_get_coverage(const talon_hook *hook);

/// As talon_hook_remove() and talon_hook_is_active(), for a handle that several threads share in one variable. Removal
/// sets the variable to null, and null is a hook that is out.
TALON_API talon_status talon_shared_hook_remove(talon_hook *TALON_NULLABLE *TALON_NONNULL hook,
                                                talon_error *TALON_NULLABLE error);
TALON_API bool talon_shared_hook_is_active(talon_hook *TALON_NULLABLE const *TALON_NONNULL hook);

/// For platforms where code cannot be written, and `super` so cannot be redirected: what the hook that calls this
/// should call next. That is a function, or for an async method its async function pointer. Null outside a hook.
TALON_API const void *TALON_NULLABLE talon_next(void);

TALON_END

#endif
