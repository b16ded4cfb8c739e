// Thrown errors. A talon_thrown is the box that `any Error` points to.
#include "call/witnesses.h"
#include "meta/runtime.h"

#include <stdlib.h>
#include <talon/type.h>

talon_status tl_error_conformance(const talon_type *type, const void **conformance, talon_error *error) {
    static const void *cache;
    const void *protocol = tl_library_symbol(&cache, "$ss5ErrorMp", error);
    if (protocol == NULL)
        return TALON_ERROR_NOT_FOUND;
    *conformance = tl_runtime_get(NULL)->conforms_to_protocol(type, protocol);
    if (*conformance == NULL)
        return tl_fail(error, TALON_ERROR_MISMATCH, "%s does not conform to Error", talon_type_name(type));
    return TALON_OK;
}

talon_status talon_thrown_create(talon_value value, talon_thrown **thrown, talon_error *error) {
    const void *conformance;
    TL_TRY(tl_value_require(value, error));
    value = talon_value_get_concrete(value);
    TL_TRY(tl_value_require(value, error));
    TL_TRY(tl_error_conformance(value.type, &conformance, error));
    const tl_box box = tl_runtime_get(NULL)->alloc_error(value.type, conformance, NULL, false);
    tl_value_initialize(value.type, box.value, value.data);
    *thrown = box.object;
    return TALON_OK;
}

talon_value talon_thrown_get_value(const talon_thrown *thrown) {
    // An NSError is its own box, and the runtime then gives the address of this reference to it.
    static _Thread_local void *reference;
    struct {
        void *value;
        const talon_type *type;
        const void *conformance;
    } contents;
    tl_runtime_get(NULL)->get_error_value(thrown, &reference, &contents);
    return (talon_value){contents.type, contents.value};
}

talon_status tl_fail_thrown(talon_error *error, const char *name, const talon_thrown *thrown) {
    if (error == NULL)
        return TALON_ERROR_THROWN;
    if (thrown == NULL)
        return tl_fail(error, TALON_ERROR_THROWN, "%s threw a typed error, whose type its symbol does not give", name);
    const talon_value value = talon_thrown_get_value(thrown);
    char *text = NULL;
    talon_value_copy_description(value, TALON_DESCRIPTION_PLAIN, &text, NULL);
    tl_fail(error, TALON_ERROR_THROWN, "%s threw %s%s%s", name, talon_type_name(value.type), text ? ": " : "",
            text ? text : "");
    free(text);
    return TALON_ERROR_THROWN;
}

void talon_thrown_release(talon_thrown *thrown) {
    if (thrown != NULL)
        tl_runtime_get(NULL)->error_release(thrown);
}
