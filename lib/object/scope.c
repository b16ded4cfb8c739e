// An object in the caller's memory starts with one unowned reference too many, as one that the compiler puts on the
// stack does, so the runtime never frees it. When all is done with it, that reference is the only one left.
#include "call/call.h"
#include "meta/runtime.h"
#include "object/counts.h"
#include "object/initializer.h"

#include <stdio.h>
#include <stdlib.h>

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static talon_status fail_in_use(const talon_scope *scope, tl_counts counts, talon_error *error) {
    const char *name = talon_type_name(talon_object_class(scope->storage));
    if (counts.is_immortal)
        return tl_fail(error, TALON_ERROR_ESCAPED, "the %s at %p was made immortal, so its memory can never be reused",
                       name, scope->storage);
    if (counts.strong > 0)
        return tl_fail(error, TALON_ERROR_ESCAPED,
                       "%zu strong reference%s to the %s at %p escaped its scope, so deinit has not run; keep the "
                       "memory, drop what escaped, and end the scope again",
                       counts.strong, plural(counts.strong), name, scope->storage);
    return tl_fail(error, TALON_ERROR_ESCAPED,
                   "%zu unowned reference%s to the %s at %p escaped its scope, or its deinit is still running "
                   "elsewhere; keep the memory, drop what escaped, and end the scope again",
                   counts.unowned - 1, plural(counts.unowned - 1), name, scope->storage);
}

__attribute__((noinline)) static talon_status check_escapes(talon_scope *scope, talon_error *error) {
    const tl_counts counts = tl_counts_read(scope->storage);
    if (counts.is_immortal || counts.strong > 0 || counts.unowned > 1) {
        talon_error unread;
        const talon_status status = fail_in_use(scope, counts, error ? error : &unread);
        if (error)
            return status;
        fprintf(stderr, "talon: %s\n", unread.message);
        abort();
    }
    void *storage = scope->storage;
    scope->storage = NULL;
    if (!counts.side_table)
        return TALON_OK;
    // Weak references point to the side table, and never touch a dead object. The last unowned reference would give up
    // the table's own weak count, and free the object. Talon does only the first.
    void *weak = counts.side_table;
    tl_runtime_get(NULL)->weak_destroy((void *)&weak);
    if (counts.weak <= 1)
        return TALON_OK;
    return tl_fail(error, TALON_ERROR_ESCAPED,
                   "%zu weak reference%s to the %s at %p escaped its scope; the object is gone, what escaped reads "
                   "nil, and the memory may be reused",
                   counts.weak - 1, plural(counts.weak - 1), talon_type_name(talon_object_class(storage)), storage);
}

talon_status talon_scope_end(talon_scope *scope, talon_error *error) {
    talon_object *object = scope->object;
    scope->object = NULL;
    if (object && __atomic_load_n(tl_counts_word(object), __ATOMIC_ACQUIRE) == TL_COUNTS_NEW_IN_PLACE)
        tl_release_unshared(object, TL_COUNTS_NEW_IN_PLACE);
    else if (object)
        tl_runtime_get(NULL)->release(object);
    if (scope->storage && __atomic_load_n(tl_counts_word(scope->storage), __ATOMIC_ACQUIRE) != TL_COUNTS_FORGOTTEN)
        return check_escapes(scope, error);
    scope->storage = NULL;
    return TALON_OK;
}

__attribute__((noinline)) static talon_status refuse(const talon_scope *scope, const void *storage, size_t size,
                                                     const talon_initializer *initializer, talon_error *error) {
    const char *name = talon_type_name(initializer->type);
    TL_TRY(tl_require_native_class(initializer->type, "put in the caller's memory a", error));
    if (initializer->info->is_async)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "cannot make a %s in the caller's memory: %s is async", name,
                       initializer->info->name);
    if (!initializer->in_place)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "cannot make a %s in the caller's memory: %s has no non-allocating entry, because it is a "
                       "convenience initializer or the optimiser inlined it; use a public designated one",
                       name, initializer->info->name);
    if (scope->storage)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "the scope is still in use; end it, or set a new one to zeros");
    if (size < initializer->size)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "a %s needs %zu bytes, and the storage has %zu", name,
                       initializer->size, size);
    return tl_fail(error, TALON_ERROR_ARGUMENT, "a %s needs storage that is aligned to %zu bytes, and %p is not", name,
                   initializer->alignment_mask + 1, storage);
}

talon_status talon_scope_begin(talon_scope *scope, void *storage, size_t size, const talon_initializer *initializer,
                               const talon_value *arguments, size_t count, talon_thrown **thrown, talon_error *error) {
    const uintptr_t address = (uintptr_t)storage;
    if (!initializer->in_place || scope->storage || size < initializer->size || address == 0 ||
        (address & initializer->alignment_mask) != 0)
        return refuse(scope, storage, size, initializer, error);
    TL_TRY(tl_call_check_arguments(initializer->in_place, arguments, count, error));
    talon_object *blank = tl_runtime_get(NULL)->init_stack_object(initializer->type, storage);
    *scope = (talon_scope){.storage = storage};
    const talon_status status = tl_initializer_run(initializer, blank, arguments, count, &scope->object, thrown, error);
    if (status != TALON_OK && status != TALON_ERROR_THROWN)
        scope->storage = NULL;
    if (scope->object)
        return status;
    const talon_status ending = talon_scope_end(scope, error);
    return ending != TALON_OK ? ending : status;
}
