// The routes to a method in a file.
#include "hook/route.h"

#include "meta/objc.h"

/// A trampoline's symbol is its method's with "To" after it, and may be all that is left of the method.
static const tl_objc_method *method_behind(tl_arena *arena, const tl_objc_metadata *metadata, const tl_code *code) {
    const size_t length = code->mangled ? strlen(code->mangled) : 0;
    const char *stem =
        (code->traits & TL_SYMBOL_OBJC_THUNK) && length > 2 ? tl_arena_copy(arena, code->mangled, length - 2) : NULL;
    return stem ? tl_objc_method_for(metadata, stem, 0) : NULL;
}

static talon_status add_message(const tl_routes *routes, talon_coverage *coverage, bool *has_one, talon_error *error) {
    const tl_function *function = &routes->function;
    tl_objc_metadata metadata;
    TL_TRY(tl_objc_read(&coverage->arena, function->code.image, &metadata, error));
    const tl_objc_method *method = tl_objc_method_for(&metadata, function->code.mangled, function->code.entry);
    for (size_t i = 0; !method && i < function->relative_count; i++)
        method = method_behind(&coverage->arena, &metadata, &function->relatives[i]);
    *has_one = method != NULL;
    if (method)
        tl_coverage_add(coverage, tl_route(routes, TALON_ROUTE_OBJC, TALON_REACHED, method->implementation),
                        "the message %c%s (%s), through its trampoline", method->is_class_method ? '+' : '-',
                        method->selector, tl_objc_exposure_text(method->exposure));
    return TALON_OK;
}

static talon_status add_function(const tl_function *function, tl_routes *routes, const tl_route_context *context,
                                 talon_coverage *coverage, talon_error *error) {
    bool has_message;
    TL_TRY(add_message(routes, coverage, &has_message, error));
    if (!routes->entry) {
        talon_error cause;
        tl_function_require_entry(function, &cause);
        routes->is_optimised = true;
        if (!has_message)
            tl_coverage_add(coverage, tl_route(routes, TALON_ROUTE_DIRECT, TALON_OUT_OF_REACH, 0), "%s", cause.message);
        TL_TRY(tl_routes_find_relatives(routes, context, coverage, error));
    } else {
        TL_TRY(tl_routes_find(routes, context, coverage, error));
    }
    bool in_hook;
    return tl_routes_find_inlined(routes, context, coverage, &in_hook, error);
}

/// An override may survive only inside the thunk that its slot holds.
static tl_function as_hooked(const tl_function *function) {
    tl_function hooked = *function;
    for (size_t i = 0; !hooked.code.entry && i < function->relative_count; i++)
        if ((function->relatives[i].traits & TL_SYMBOL_DERIVED) == TL_SYMBOL_VTABLE_THUNK) {
            hooked.code = function->relatives[i];
            hooked.is_override = true;
            hooked.is_deleted = false;
        }
    return hooked;
}

static talon_status explain(const tl_image *image, const char *method, talon_coverage *coverage, talon_error *error) {
    const tl_function *functions;
    size_t count;
    TL_TRY(tl_function_find_group(&coverage->arena, image, method, &functions, &count, error));
    if (functions[0].is_requirement)
        return tl_function_require_entry(&functions[0], error);
    tl_routes *routes = tl_arena_array(&coverage->arena, count, sizeof *routes);
    if (!routes)
        return tl_fail_memory(error);
    // A function with no entry is explained too, so the failure to find one is not passed on.
    for (size_t i = 0; i < count; i++) {
        const tl_function function = as_hooked(&functions[i]);
        tl_routes_locate(&function, &routes[i], NULL);
    }
    const tl_route_context context = {.companions = routes, .companion_count = count};
    talon_status status = TALON_OK;
    for (size_t i = 0; i < count && status == TALON_OK; i++) {
        status = add_function(&functions[i], &routes[i], &context, coverage, error);
        tl_routes_free(&routes[i]);
    }
    return status;
}

talon_status talon_explain(const talon_file *file, const char *method, talon_coverage **coverage, talon_error *error) {
    TL_TRY(talon_file_require_swift(file, error));
    talon_coverage *found = calloc(1, sizeof *found);
    if (!found)
        return tl_fail_memory(error);
    const talon_status status = explain(tl_file_image(file), method, found, error);
    if (status == TALON_OK)
        *coverage = found;
    else
        talon_coverage_free(found);
    return status;
}
