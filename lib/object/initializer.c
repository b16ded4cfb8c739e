#include "object/initializer.h"

#include "base/options.h"
#include "call/call.h"
#include "meta/live.h"
#include "meta/runtime.h"
#include "object/inheritance.h"
#include "object/memo.h"

#include <stdlib.h>

size_t talon_class_get_instance_size(const talon_class *type) {
    return tl_live_is_swift_class(type) ? tl_live_instance_size(type) : 0;
}

size_t talon_class_get_instance_alignment(const talon_class *type) {
    return tl_live_is_swift_class(type) ? tl_live_instance_alignment_mask(type) + 1 : 0;
}

static talon_status fail_no_entry(const tl_function *function, talon_initializer_entry entry, talon_error *error) {
    if (entry == TALON_ENTRY_NON_ALLOCATING && function->code.entry)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "it has no non-allocating entry: it is a convenience or async initializer, its class is "
                       "rooted in Objective-C, or the optimiser inlined that entry");
    tl_function missing = *function;
    missing.code.entry = 0;
    return tl_function_require_entry(&missing, error);
}

static talon_status prepare_calls(const tl_function *function, const talon_initializer_options *options,
                                  talon_initializer *made, talon_error *error) {
    // The function is the class's own, so the slot is needed only to let hooks apply.
    const talon_call_options call_options = {.size = sizeof call_options,
                                             .self_type = made->type,
                                             .generic_arguments = options->generic_arguments,
                                             .generic_argument_count = options->generic_argument_count,
                                             .skip_dispatch = function->is_deleted};
    if (function->code.entry && options->entry != TALON_ENTRY_NON_ALLOCATING)
        TL_TRY(tl_call_prepare_function(function, &call_options, false, &made->allocating, error));
    const bool can_allocate = tl_live_is_native(made->type) && !(function->code.traits & TL_SYMBOL_ASYNC);
    if (function->inner_entry && can_allocate && (made->allocating || options->entry != TALON_ENTRY_ALLOCATING))
        TL_TRY(tl_call_prepare_function(function, &call_options, true, &made->in_place, error));
    if (!made->allocating && !made->in_place)
        return fail_no_entry(function, options->entry, error);
    made->info = talon_call_get_info(made->allocating ? made->allocating : made->in_place);
    return TALON_OK;
}

static talon_status prepare(tl_arena *arena, const char *name, const talon_initializer_options *options,
                            talon_initializer *made, talon_error *error) {
    if (!talon_type_is_class(made->type))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "it is not a class; prepare a call to a struct's or enum's init");
    if (!tl_live_is_swift_class(made->type) || !tl_live_descriptor(made->type))
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "it is an Objective-C class; use talon_objc_create()");
    if (options->entry > TALON_ENTRY_NON_ALLOCATING)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "the entry in the options is not a talon_initializer_entry");
    made->size = tl_live_instance_size(made->type);
    made->alignment_mask = tl_live_instance_alignment_mask(made->type);
    tl_function function;
    TL_TRY(tl_initializer_find(arena, made->type, name, &function, error));
    return prepare_calls(&function, options, made, error);
}

talon_status talon_initializer_prepare(const talon_class *type, const char *name,
                                       const talon_initializer_options *options, talon_initializer **initializer,
                                       talon_error *error) {
    talon_initializer_options chosen = {0};
    TL_TRY(TL_OPTIONS_READ(&chosen, options, error));
    talon_initializer *made = calloc(1, sizeof *made);
    if (!made)
        return tl_fail_memory(error);
    made->type = type;
    tl_arena arena = {0};
    const talon_status status = prepare(&arena, name, &chosen, made, error);
    tl_arena_free(&arena);
    if (status != TALON_OK) {
        talon_initializer_release(made);
        return tl_fail_within(error, status, "cannot make a %s with %s", talon_type_name(type), name);
    }
    *initializer = made;
    return TALON_OK;
}

void talon_initializer_release(talon_initializer *initializer) {
    if (!initializer)
        return;
    talon_call_release(initializer->allocating);
    talon_call_release(initializer->in_place);
    free(initializer);
}

const talon_call_info *talon_initializer_get_info(const talon_initializer *initializer) {
    return initializer->info;
}

talon_status tl_initializer_run(const talon_initializer *initializer, talon_object *object,
                                const talon_value *arguments, size_t count, talon_object **result,
                                talon_thrown **thrown, talon_error *error) {
    return talon_call_invoke(initializer->in_place, (talon_value){initializer->type, (void *)&object}, arguments, count,
                             (talon_value){initializer->in_place->info.result_type, (void *)result}, thrown, error);
}

talon_status talon_initializer_create(const talon_initializer *initializer, const talon_value *arguments, size_t count,
                                      talon_object **object, talon_thrown **thrown, talon_error *error) {
    if (initializer->allocating)
        return talon_call_invoke(initializer->allocating, TALON_NO_VALUE, arguments, count,
                                 (talon_value){initializer->info->result_type, (void *)object}, thrown, error);
    TL_TRY(tl_call_check_arguments(initializer->in_place, arguments, count, error));
    const tl_runtime *runtime = tl_runtime_get(NULL);
    talon_object *blank = runtime->alloc_object(initializer->type, initializer->size, initializer->alignment_mask);
    const talon_status status = tl_initializer_run(initializer, blank, arguments, count, object, thrown, error);
    if (status != TALON_OK && status != TALON_ERROR_THROWN)
        runtime->slow_dealloc(blank, initializer->size, initializer->alignment_mask);
    return status;
}

talon_status talon_initializer_start(const talon_initializer *initializer, const talon_value *arguments, size_t count,
                                     talon_completion *completion, void *context, talon_error *error) {
    if (!initializer->info->is_async)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s is not async; use talon_initializer_create()",
                       initializer->info->name);
    return talon_call_start(initializer->allocating, TALON_NO_VALUE, arguments, count, completion, context, error);
}

static talon_status prepare_plainly(const talon_type *type, const char *name, void *initializer, talon_error *error) {
    return talon_initializer_prepare(type, name, NULL, (talon_initializer **)initializer, error);
}

talon_status talon_object_create(const talon_class *type, const char *initializer, const talon_value *arguments,
                                 size_t count, talon_object **object, talon_thrown **thrown, talon_error *error) {
    const void *prepared = NULL;
    TL_TRY(tl_memo_get(prepare_plainly, sizeof(talon_initializer *), type, initializer, &prepared, error));
    return talon_initializer_create(*(talon_initializer *const *)prepared, arguments, count, object, thrown, error);
}
