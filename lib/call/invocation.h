// Serving a call from Swift with a C handler.
#ifndef TL_CALL_INVOCATION_H
#define TL_CALL_INVOCATION_H

#include "call/callee_record.h"

#include <talon/handler.h>

TALON_BEGIN

typedef struct tl_handling {
    const tl_callee *callee;
    talon_handler *handler;
    void *TALON_NULLABLE context;
    const void *TALON_NULLABLE next; ///< The code of the next hook; null for a closure.
    size_t context_size;             ///< The async context that it needs.
    bool passes_everything;          ///< No caller leaves out an argument that the original ignores.
    bool reads_self;
} tl_handling;

/// Runs the handler for the call in `frame`, and says how the TL_STEP that saved the frame goes on.
tl_step tl_invocation_run(const tl_handling *handling, tl_frame *frame);

/// Sets the outcome of a closure's invocation to that of `call` on `closure`, with the same arguments.
void tl_invocation_forward(talon_invocation *invocation, const talon_call *call, talon_value closure);

/// A closure of `type` that runs a handler. When it dies it frees `owned`, and calls `release` with the context.
talon_closure tl_closure_make(const talon_type *type, const tl_handling *handling, tl_callee *TALON_NULLABLE owned,
                              void (*TALON_NULLABLE release)(void *TALON_NULLABLE context));

TALON_END

#endif
