// Swift closures whose body is a C handler. The context is a heap object that holds the handler and the lowering.
#include "call/invocation.h"
#include "call/steps.h"
#include "call/task.h"
#include "meta/runtime.h"

typedef struct closure_context {
    uint8_t header[TL_OBJECT_HEADER_SIZE];
    tl_handling handling;
    tl_callee *owned;
    void (*release)(void *context);
} closure_context;

/// The metadata of a closure's context, from its destructor on. `kind` is the address point.
static const struct {
    void (*destroy)(void);
    const void *value_witnesses;
    uintptr_t kind;
    uint32_t first_capture;
    const void *capture_descriptor;
} context_metadata = {tl_closure_destroy, NULL, TL_METADATA_HEAP_LOCAL, TL_OBJECT_HEADER_SIZE, NULL};

talon_closure tl_closure_make(const talon_type *type, const tl_handling *handling, tl_callee *owned,
                              void (*release)(void *context)) {
    closure_context *object = tl_runtime_get(NULL)->alloc_object((const talon_type *)&context_metadata.kind,
                                                                 sizeof *object, _Alignof(closure_context) - 1);
    object->handling = *handling;
    object->handling.passes_everything = true;
    object->owned = owned;
    object->release = release;
    const bool is_async = handling->callee->plan.is_async;
    return (talon_closure){is_async ? (const void *)tl_closure_entry_pointer : (const void *)tl_closure_enter, object,
                           type};
}

talon_status talon_closure_create(const talon_type *type, talon_handler *handler, void *context,
                                  void (*release)(void *context), talon_closure *closure, talon_error *error) {
    if (handler == NULL)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "a closure needs a handler");
    tl_callee *callee;
    const talon_status status = tl_callee_of_closure(type, &callee, error);
    if (status != TALON_OK)
        return tl_fail_within(error, status, "cannot make a closure");
    *closure = tl_closure_make(type, &(tl_handling){.callee = callee, .handler = handler, .context = context}, callee,
                               release);
    return TALON_OK;
}

void talon_closure_release(talon_closure closure) {
    if (closure.context != NULL)
        tl_runtime_get(NULL)->release(closure.context);
}

tl_step tl_closure_run(tl_frame *entry) {
    return tl_invocation_run(&((const closure_context *)entry->self)->handling, entry);
}

tl_step tl_closure_free(tl_frame *entry) {
    closure_context *object = (closure_context *)entry->self;
    if (object->release != NULL)
        object->release(object->handling.context);
    tl_callee_release(object->owned);
    tl_runtime_get(NULL)->dealloc_object(object, sizeof *object, _Alignof(closure_context) - 1);
    entry->x87_count = 0;
    return (tl_step){NULL, 0};
}
