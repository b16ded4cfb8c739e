// Closures that are passed to generic functions, which call them in a convention of their own.
#ifndef TL_CALL_ADAPTER_H
#define TL_CALL_ADAPTER_H

#include "call/call.h"

TALON_BEGIN

typedef struct tl_adapter tl_adapter;

/// Sets `call->adapters` if some parameter needs one, and refuses closures in any other generic place.
/// `scope->generics` is the function's.
talon_status tl_adapters_create(talon_call *call, tl_scope *scope, const tl_typer *typer,
                                talon_error *TALON_NULLABLE error);

void tl_adapters_release(talon_call *call);

/// Fails if a value's declared type is generic and its live type holds a closure.
talon_status tl_refuse_generic_closure(const tl_lowered *value, const tl_typed *typed,
                                       talon_error *TALON_NULLABLE error);

/// The checked arguments of a call that has adapters, with each such closure wrapped. Null when memory runs out.
talon_value *TALON_NULLABLE tl_adapt_arguments(const talon_call *call, const talon_value *arguments);

void tl_adapted_release(const talon_call *call, talon_value *adapted);

TALON_END

#endif
