// Calls to Swift functions from C: find one by name, prepare once, call often.
//
// A call borrows self and its arguments: Talon copies those that the callee consumes, and an `inout` one is changed in
// place. The caller owns the result, and ends it with talon_value_destroy().
#ifndef TALON_CALL_H
#define TALON_CALL_H

#include "value.h"

TALON_BEGIN

/// A prepared call. It never changes, so any number of threads may use it at once.
typedef struct talon_call talon_call;

/// How a method takes self. Its symbol does not say.
typedef enum talon_self_convention {
    TALON_SELF_INFERRED,  ///< Borrowing or mutating. Preparing fails where the two differ and Talon cannot tell.
    TALON_SELF_BORROWING, ///< An ordinary method.
    TALON_SELF_MUTATING,  ///< `mutating`
    TALON_SELF_CONSUMING, ///< `consuming`
} talon_self_convention;

/// Whether a getter throws. Its symbol does not say.
typedef enum talon_getter_effect {
    TALON_GETTER_UNSTATED, ///< Right for any getter that is not async. Preparing an async one fails.
    TALON_GETTER_RETURNS,
    TALON_GETTER_THROWS, ///< With plain `throws`.
} talon_getter_effect;

/// All zeros, with `size` set, gives the defaults.
typedef struct talon_call_options {
    size_t size; ///< sizeof(talon_call_options)
    /// The type that the method is called on. Needed for a member of a generic type or of a protocol, where it gives
    /// the generic arguments or the conformance. It may be a subclass of the method's class.
    const talon_type *TALON_NULLABLE self_type;
    /// The function's own generic arguments, in the order of its declaration, `some P` parameters last. Talon finds
    /// their conformances.
    const talon_type *TALON_NONNULL const *TALON_NULLABLE generic_arguments;
    size_t generic_argument_count;
    talon_self_convention self_convention;
    talon_getter_effect getter_effect;
    bool skip_dispatch; ///< Call the named class's own implementation, as `super` does.
} talon_call_options;

/// Prepares calls to a function, method, accessor or initializer, named as in `Shop.Till.price(_:)`.
/// The error names any type or feature of its signature that Talon cannot lower.
TALON_API talon_status talon_call_prepare(const char *name, const talon_call_options *TALON_NULLABLE options,
                                          talon_call *TALON_NULLABLE *TALON_NONNULL call,
                                          talon_error *TALON_NULLABLE error);

/// Prepares calls to closures of a function type, such as a function's result. The closure is then the call's `self`.
TALON_API talon_status talon_call_prepare_closure(const talon_type *type,
                                                  talon_call *TALON_NULLABLE *TALON_NONNULL call,
                                                  talon_error *TALON_NULLABLE error);

/// Frees a call. Async calls that were started with it go on.
TALON_API void talon_call_release(talon_call *TALON_NULLABLE call);

typedef enum talon_call_dispatch {
    TALON_CALL_DIRECT,
    TALON_CALL_VTABLE,  ///< The slot is read from self at every call, so overrides and hooks apply.
    TALON_CALL_WITNESS, ///< Through the conformance of `self_type`.
    TALON_CALL_CLOSURE,
} talon_call_dispatch;

/// What a prepared call takes and gives. Later versions may add members at the end.
typedef struct talon_call_info {
    const char *name;
    talon_call_dispatch dispatch;
    const talon_type *TALON_NULLABLE self_type; ///< Null for a free function.
    bool is_static;                             ///< Self is the type, and not a value of it. So for an initializer.
    bool is_async;
    bool throws;
    size_t argument_count; ///< A setter's new value is the first; a variadic parameter is one array.
    const talon_type *TALON_NONNULL const *TALON_NULLABLE argument_types;
    const talon_type *result_type; ///< Void for none.
} talon_call_info;

/// The result lives as long as the call.
TALON_API const talon_call_info *talon_call_get_info(const talon_call *call);

/// Calls a function that is not async.
///
/// `self` is TALON_NO_VALUE for a free function. For a static member or an initializer it is TALON_NO_VALUE too, or
/// `(talon_value){subclass, NULL}` to call it on a subclass. `result` is uninitialised storage with the result's type,
/// or TALON_NO_VALUE to discard the result.
///
/// A wrong count or type fails before anything is called or written. An object may be of a subclass. If the function
/// throws, the status is TALON_ERROR_THROWN, `error` describes what it threw, `result` stays uninitialised, and
/// `*thrown` is the caller's to release.
TALON_API talon_status talon_call_invoke(const talon_call *call, talon_value self,
                                         const talon_value *TALON_NULLABLE arguments, size_t count, talon_value result,
                                         talon_thrown *TALON_NULLABLE *TALON_NULLABLE thrown,
                                         talon_error *TALON_NULLABLE error);

/// Runs once when an async call ends, on a thread of Swift's choosing. `thrown` is null unless the function threw, and
/// then `result` is TALON_NO_VALUE. Both are borrowed until it returns.
typedef void talon_completion(talon_value result, const talon_thrown *TALON_NULLABLE thrown,
                              void *TALON_NULLABLE context);

/// Starts an async function in a new detached task, and returns. Self and the arguments are copied first; only `inout`
/// ones must live until `completion` runs, and a struct or enum self unless the options say that it is not mutated.
/// On failure `completion` never runs.
TALON_API talon_status talon_call_start(const talon_call *call, talon_value self,
                                        const talon_value *TALON_NULLABLE arguments, size_t count,
                                        talon_completion *completion, void *TALON_NULLABLE context,
                                        talon_error *TALON_NULLABLE error);

TALON_END

#endif
