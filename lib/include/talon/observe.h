// Watching calls without changing them. An observer needs no signature, and stacks with replacements.
#ifndef TALON_OBSERVE_H
#define TALON_OBSERVE_H

#include "hook.h"
#include "value.h"

TALON_BEGIN

/// One call, as a callback sees it. It and every value read from it are valid until the callback returns.
typedef struct talon_observed talon_observed;

/// Runs on the thread of the call. What it calls is neither observed nor traced, and errno is put back after it.
typedef void (*talon_observer)(talon_observed *observed, void *TALON_NULLABLE context);

/// Zero it and set `size`, and at least one callback.
typedef struct talon_observe_options {
    size_t size; ///< sizeof(talon_observe_options).
    talon_observer TALON_NULLABLE before;
    /// Runs when the call returns or throws: for an async function at its final return, and for a `_read` or `_modify`
    /// at the end of the access. It also runs for calls that were under way when the hook was removed.
    talon_observer TALON_NULLABLE after;
    void *TALON_NULLABLE context;
    /// Gets `context` once the hook is removed and its last call has ended. Not called if talon_observe() fails.
    void (*TALON_NULLABLE release)(void *TALON_NULLABLE context);
    /// Fire only for this object. The hook ends when the object does, and does not keep it alive.
    talon_object *TALON_NULLABLE object;
    bool partial; ///< Install even though some calls are known to be out of reach.
} talon_observe_options;

/// Observes the function or property `name`, such as "Shop.Till.price(_:)", or all that a pattern such as
/// "Shop.Till.*" fits in the images loaded now. All or nothing. talon_hook_remove() ends it.
TALON_API talon_status talon_observe(const char *name, const talon_observe_options *options,
                                     talon_hook *TALON_NULLABLE *TALON_NONNULL hook, talon_error *TALON_NULLABLE error);

/// The function's name: "Shop.Till.price(_:)".
TALON_API const char *talon_observed_get_name(const talon_observed *observed);

/// A word that belongs to this call and this observer. It starts as 0, and `after` finds what `before` left in it.
TALON_API uint64_t *talon_observed_get_data(talon_observed *observed);

/// The receiver of a class's instance method, borrowed; null for any other function, and where self cannot be read.
TALON_API talon_object *TALON_NULLABLE talon_observed_get_object(talon_observed *observed);

// The functions below need the function's signature, which comes from its symbol. They fail with
// TALON_ERROR_UNSUPPORTED where it is stripped or cannot be lowered. Each value is a borrowed view.

/// Succeeds if the signature is known, and otherwise says why it is not.
TALON_API talon_status talon_observed_require_signature(const talon_observed *observed,
                                                        talon_error *TALON_NULLABLE error);

/// Self, of any type. For a static member or an allocating initializer it is a metatype.
TALON_API talon_status talon_observed_get_self(talon_observed *observed, talon_value *value,
                                               talon_error *TALON_NULLABLE error);

/// 0 when the signature is not known.
TALON_API size_t talon_observed_get_argument_count(const talon_observed *observed);

/// Null for `_`, and for an index that is out of range.
TALON_API const char *TALON_NULLABLE talon_observed_get_argument_label(const talon_observed *observed, size_t index);

/// In `after`, an `inout` argument has its new value, and one that the function consumed is an error.
TALON_API talon_status talon_observed_get_argument(talon_observed *observed, size_t index, talon_value *value,
                                                   talon_error *TALON_NULLABLE error);

/// For `after`: the result, or with `*threw` the error that was thrown, with its own type.
TALON_API talon_status talon_observed_get_outcome(talon_observed *observed, talon_value *value, bool *threw,
                                                  talon_error *TALON_NULLABLE error);

TALON_END

#endif
