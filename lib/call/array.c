// Swift arrays, made from C and read in place.
#include "call/witnesses.h"
#include "meta/lookup.h"
#include "meta/runtime.h"

/// The runtime stops the process when it cannot allocate, so a count that cannot be meant is refused first.
static const size_t byte_limit = (size_t)1 << 40;

static talon_status array_type(const talon_type *element, const talon_type **type, talon_error *error) {
    static const void *cache;
    const void *accessor = tl_library_symbol(&cache, "$sSaMa", error);
    if (accessor == NULL)
        return TALON_ERROR_NOT_FOUND;
    typedef tl_metadata_response access(size_t request, const talon_type *element);
    *type = ((access *)tl_pointer_sign(accessor, TL_SCHEMA_C_FUNCTION, NULL))(TL_REQUEST_COMPLETE, element).type;
    return TALON_OK;
}

talon_status talon_array_create(const talon_type *element_type, const void *elements, size_t count, talon_array *array,
                                talon_error *error) {
    static const void *cache;
    if (element_type == NULL)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "an array needs the type of its elements");
    if (count > 0)
        TL_TRY(tl_value_require((talon_value){element_type, (void *)elements}, error));
    TL_TRY(tl_value_require_copyable(element_type, error));
    const size_t stride = talon_type_get_stride(element_type);
    if (count > 0 && tl_type_has_bare_closure(element_type))
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "cannot make an array of %s: a closure takes another form there",
                       talon_type_name(element_type));
    if (count > byte_limit / stride)
        return tl_fail(error, TALON_ERROR_LIMIT, "an array of %zu elements would take more than 1 TB", count);
    const talon_type *type;
    TL_TRY(array_type(element_type, &type, error));
    const void *allocate = tl_library_symbol(&cache, "$ss27_allocateUninitializedArrayySayxG_BptBwlF", error);
    if (allocate == NULL)
        return TALON_ERROR_NOT_FOUND;
    typedef tl_box allocation(size_t count, const talon_type *element);
    const tl_box made = ((allocation *)tl_pointer_sign(allocate, TL_SCHEMA_C_FUNCTION, NULL))(count, element_type);
    if (!tl_value_is_trivial(element_type)) {
        for (size_t i = 0; i < count; i++)
            tl_value_initialize(element_type, (char *)made.value + i * stride, (const char *)elements + i * stride);
    } else if (count > 0 && talon_type_get_size(element_type) > 0) {
        memcpy(made.value, elements, (count - 1) * stride + talon_type_get_size(element_type));
    }
    *array = (talon_array){made.object, type};
    return TALON_OK;
}

void talon_array_release(talon_array array) {
    talon_value_destroy(talon_array_value(&array));
}

talon_status talon_array_get_elements(talon_value array, talon_value *first, size_t *count, talon_error *error) {
    const talon_type *known;
    TL_TRY(tl_value_require(array, error));
    TL_TRY(array_type(talon_type_get_standard(TALON_TYPE_INT), &known, error));
    if (tl_type_descriptor(array.type) != tl_type_descriptor(known))
        return tl_fail(error, TALON_ERROR_MISMATCH, "%s is not an array", talon_type_name(array.type));
    const char *storage = tl_pointer_at(array.data, 0);
#ifdef __APPLE__
    const uint64_t bridged_bits = 0xff00000000000007;
    if ((uintptr_t)storage & bridged_bits)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "this %s is an NSArray, whose elements cannot be read in place",
                       talon_type_name(array.type));
#endif
    *first = (talon_value){tl_type_first_argument(array.type), (void *)(storage + TL_ARRAY_ELEMENTS)};
    *count = (size_t)tl_pointer_at(storage, TL_ARRAY_COUNT);
    return TALON_OK;
}
