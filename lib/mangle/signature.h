// A function's formal signature, read from its symbol.
#ifndef TL_MANGLE_SIGNATURE_H
#define TL_MANGLE_SIGNATURE_H

#include "mangle/name.h"

TALON_BEGIN

typedef enum tl_ownership {
    TL_OWNERSHIP_BORROWED, ///< guaranteed: the caller keeps its reference
    TL_OWNERSHIP_OWNED,    ///< consumed by the callee
    TL_OWNERSHIP_INOUT,
} tl_ownership;

typedef struct tl_parameter {
    const char *TALON_NULLABLE label; ///< with a terminator; NULL for `_`
    const tl_node *type;              ///< without modifiers; of a variadic parameter, the element's
    tl_ownership ownership;           ///< defaults applied: an init's parameters and a setter's value are owned
    bool variadic;                    ///< passed as one Array
    bool isolated;
    bool sending;
} tl_parameter;

/// A mangling does not say whether a method of a struct or enum is `mutating` or `consuming`.
typedef enum tl_self_kind {
    TL_SELF_NONE,
    TL_SELF_INSTANCE, ///< also a class's non-allocating init, which consumes it, and deinit
    TL_SELF_METATYPE, ///< static and class members, allocating inits, and the inits of value types
} tl_self_kind;

typedef enum tl_isolation {
    TL_ISOLATION_UNSTATED, ///< a declaration's own actor is not mangled
    TL_ISOLATION_PARAMETER,
    TL_ISOLATION_GLOBAL_ACTOR,
    TL_ISOLATION_ANY,
    TL_ISOLATION_CALLER, ///< nonisolated(nonsending): a hidden first parameter, not listed in `parameters`
} tl_isolation;

/// Accessors appear as the functions that they are: a getter is (indices) -> Value, a setter (value, indices) -> (),
/// and a coroutine (indices) -> Value with `yields` set. A mangling does not say whether a getter throws or is async.
typedef struct tl_signature {
    const tl_parameter *TALON_NULLABLE parameters;
    size_t parameter_count;
    const tl_node *result;                ///< an empty TUPLE for none
    const tl_node *TALON_NULLABLE thrown; ///< the type of typed throws
    bool throws;
    bool is_async;
    bool yields;
    bool sending_result;
    tl_isolation isolation;
    const tl_node *TALON_NULLABLE global_actor;
    const tl_node *TALON_NULLABLE generics;           ///< GENERICS that the function adds to those of its context
    const tl_node *TALON_NULLABLE extension_generics; ///< GENERICS of the constrained extension that it is in
    tl_self_kind self_kind;
    const tl_node *TALON_NULLABLE self_type; ///< a named type, without generic arguments; may be a PROTOCOL
} tl_signature;

/// Reads the signature of `symbol->entity`, as declared: specialisations are not applied. Fails for what has none.
talon_status tl_signature_read(tl_arena *arena, const tl_symbol *symbol, tl_signature *signature,
                               talon_error *TALON_NULLABLE error);

/// NULL if a call made for one can be taken by the other; otherwise what differs, as a phrase: "the result types
/// differ". Labels do not count. Of self, only the kind is compared: whether one type can stand for another is the
/// caller's to judge.
const char *TALON_NULLABLE tl_signature_difference(const tl_signature *a, const tl_signature *b);

/// Appends "<A>(id: Swift.Int, _: inout A) async throws -> Swift.String".
void tl_signature_print(tl_text *out, const tl_signature *signature);

TALON_END

#endif
