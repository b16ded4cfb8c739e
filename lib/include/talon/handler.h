// Plain C functions in the place of Swift ones: as replacements for methods, and as closures.
#ifndef TALON_HANDLER_H
#define TALON_HANDLER_H

#include "call.h"
#include "hook.h"

TALON_BEGIN

/// One call that a handler is serving. It and the views that it gives live until the handler returns, or after
/// talon_invocation_await_next() until the continuation does.
typedef struct talon_invocation talon_invocation;

/// Runs in place of the function, on the caller's thread. The call returns or throws whatever was set last, by the
/// handler or by the next hook. If the function has a result and none was set, the call goes on to the next hook.
typedef void talon_handler(talon_invocation *invocation, void *TALON_NULLABLE context);

/// Zero it and set `size`. Null stands for the defaults.
typedef struct talon_handler_options {
    size_t size;                         ///< sizeof(talon_handler_options)
    talon_object *TALON_NULLABLE object; ///< Fire only for this object.
    bool partial;                        ///< Install even though some calls are known to be out of reach.
    talon_self_convention self_convention;
    talon_getter_effect getter_effect;
} talon_handler_options;

/// Replaces a function, method, getter or setter, named as in `Shop.Till.price(_:)`, by `handler`. It
/// stacks with other hooks, and stays until talon_hook_remove().
TALON_API talon_status talon_replace_with_handler(const char *name, talon_handler *handler,
                                                  void *TALON_NULLABLE context,
                                                  const talon_handler_options *TALON_NULLABLE options,
                                                  talon_hook *TALON_NULLABLE *TALON_NONNULL hook,
                                                  talon_error *TALON_NULLABLE error);

/// A Swift closure: its function and its context.
typedef struct talon_closure {
    const void *TALON_NULLABLE function;
    void *TALON_NULLABLE context;
    const talon_type *TALON_NULLABLE type; ///< Not among the closure's own bytes.
} talon_closure;

/// Makes a closure of the function type `type` that runs `handler`. `release` is called with `context` when Swift and
/// the caller have both let go of it. There is no next hook: if the type has a result and the handler neither sets it
/// nor throws, the process is stopped, because Swift would go on with uninitialised memory.
TALON_API talon_status talon_closure_create(const talon_type *type, talon_handler *handler,
                                            void *TALON_NULLABLE context,
                                            void (*TALON_NULLABLE release)(void *TALON_NULLABLE context),
                                            talon_closure *closure, talon_error *TALON_NULLABLE error);

TALON_API void talon_closure_release(talon_closure closure);

static inline talon_value talon_closure_value(talon_closure *closure) {
    return (talon_value){closure->type, closure};
}

// Inside a handler
//
// An optimised caller may leave out what the original ignores. A number is then arbitrary, and a view of anything else
// has null data. If that was a generic argument, there are no views, changes fail, and the call goes on as it came.

/// Self; for a static member or an initializer, a metatype. TALON_NO_VALUE for a free function, and for a small struct
/// or enum if neither its code nor the options tell whether the method is mutating.
TALON_API talon_value talon_invocation_get_self(const talon_invocation *invocation);

TALON_API size_t talon_invocation_get_argument_count(const talon_invocation *invocation);

/// An argument, or TALON_NO_VALUE past the last. Read it only, unless it is `inout`.
TALON_API talon_value talon_invocation_get_argument(const talon_invocation *invocation, size_t index);

/// Gives the next hook a copy of `value` as the argument, or assigns to an `inout` one. An earlier view of it ends.
TALON_API talon_status talon_invocation_set_argument(talon_invocation *invocation, size_t index, talon_value value,
                                                     talon_error *TALON_NULLABLE error);

/// Calls the next hook or the original, any number of times, and sets the outcome to its own.
/// TALON_ERROR_THROWN if that threw.
TALON_API talon_status talon_invocation_call_next(talon_invocation *invocation, talon_error *TALON_NULLABLE error);

/// For an async function: calls the next hook once the handler has returned, and then `continuation`, which finds its
/// outcome set and may change it.
TALON_API talon_status talon_invocation_await_next(talon_invocation *invocation,
                                                   talon_handler *TALON_NULLABLE continuation,
                                                   void *TALON_NULLABLE context, talon_error *TALON_NULLABLE error);

/// The result so far. Its type is always there, and its data is null until one is set, and after a throw.
TALON_API talon_value talon_invocation_get_result(const talon_invocation *invocation);

/// What the call will throw, or null.
TALON_API const talon_thrown *TALON_NULLABLE talon_invocation_get_thrown(const talon_invocation *invocation);

/// Makes the call return a copy of `value`.
TALON_API talon_status talon_invocation_set_result(talon_invocation *invocation, talon_value value,
                                                   talon_error *TALON_NULLABLE error);

/// Makes the call throw a copy of `value`. The function must be one that throws, and with typed throws, that type.
TALON_API talon_status talon_invocation_throw(talon_invocation *invocation, talon_value value,
                                              talon_error *TALON_NULLABLE error);

TALON_END

#endif
