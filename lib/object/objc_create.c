// Objects of classes that are rooted in Objective-C. Such a class may override +alloc, and its initializer owns what it
// is given: it may release that and return another object, or nil.
#include <talon/objc.h>

#include "call/objc_types.h"
#include "image/memory.h"
#include "meta/objc_runtime.h"

enum {
    STORAGE_ALIGNMENT = 16
};

static talon_status check_arguments(const tl_objc_signature *signature, const talon_objc_argument *arguments,
                                    size_t count, talon_error *error) {
    const size_t expected = signature->count - TL_OBJC_FIRST_ARGUMENT;
    if (count != expected || (count > 0 && !arguments))
        return tl_fail(error, TALON_ERROR_MISMATCH, "it takes %zu arguments, not %zu", expected, arguments ? count : 0);
    for (size_t i = 0; i < count; i++) {
        const size_t size = signature->values[TL_OBJC_FIRST_ARGUMENT + i].size;
        if (arguments[i].size != size || !arguments[i].value)
            return tl_fail(error, TALON_ERROR_MISMATCH, "its argument %zu has %zu bytes, not %zu", i, size,
                           arguments[i].value ? arguments[i].size : 0);
    }
    return TALON_OK;
}

static void *send(void *receiver, const tl_objc_selector *selector, const tl_objc_signature *signature,
                  const talon_objc_argument *arguments) {
    // The stack arguments, then copies of those that go by reference. No heap, since an exception may pass through.
    _Alignas(STORAGE_ALIGNMENT) uint8_t storage[TL_OBJC_BYTES_LIMIT + STORAGE_ALIGNMENT];
    size_t used = signature->stack_size;
    tl_frame frame = {.stack = memset(storage, 0, used)};
    tl_objc_value_store(&signature->values[0], &frame, (const void *)&receiver);
    tl_objc_value_store(&signature->values[1], &frame, (const void *)&selector);
    for (size_t i = TL_OBJC_FIRST_ARGUMENT; i < signature->count; i++) {
        const void *value = arguments[i - TL_OBJC_FIRST_ARGUMENT].value;
        if (signature->values[i].is_indirect) {
            used = (used + STORAGE_ALIGNMENT - 1) / STORAGE_ALIGNMENT * STORAGE_ALIGNMENT;
            value = memcpy(storage + used, value, signature->values[i].size);
            used += signature->values[i].size;
        }
        tl_objc_value_store(&signature->values[i], &frame, value);
    }
    tl_frame_call(&frame, tl_objc_get(NULL)->look_up(tl_objc_class_of(receiver), selector), signature->stack_size);
    return (void *)frame.result_gpr[0];
}

static talon_status create(tl_objc_class *cls, const char *initializer, const talon_objc_argument *arguments,
                           size_t count, void **object, talon_error *error) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    tl_objc_message alloc, init;
    tl_objc_signature signature;
    TL_TRY(tl_objc_find_selector(cls, true, "alloc", &alloc, error));
    TL_TRY(tl_objc_find_selector(cls, false, initializer, &init, error));
    const char *types = objc->method_types(init.method);
    TL_TRY(tl_objc_signature_read(types ? types : "", &signature, error));
    if (!tl_objc_is_initializer(initializer) || signature.result.code != '@')
        return tl_fail(error, TALON_ERROR_ARGUMENT,
                       "it is no initializer, which starts with init and returns an object");
    TL_TRY(check_arguments(&signature, arguments, count, error));
    void *(*allocate)(tl_objc_class *, const tl_objc_selector *) = objc->look_up(tl_objc_class_of(cls), alloc.selector);
    void *fresh = allocate(cls, alloc.selector);
    *object = fresh ? send(fresh, init.selector, &signature, arguments) : NULL;
    return TALON_OK;
}

talon_status talon_objc_create(const void *cls, const char *initializer, const talon_objc_argument *arguments,
                               size_t count, void **object, talon_error *error) {
    *object = NULL;
    if (!cls || !(tl_objc_is_class(cls) || tl_live_memory.target.objc_interop))
        return tl_fail(error, TALON_ERROR_ARGUMENT,
                       "that is no Objective-C class; for a Swift one, use talon_object_create()");
    if (!tl_objc_get(error))
        return TALON_ERROR_NOT_FOUND;
    const talon_status status = create(tl_objc_unwrap(cls), initializer, arguments, count, object, error);
    return status == TALON_OK ? status
                              : tl_fail_within(error, status, "cannot create a %s with %s",
                                               tl_objc_get(NULL)->class_name(tl_objc_unwrap(cls)), initializer);
}
