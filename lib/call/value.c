// Copying, converting and opening values of any type.
#include "call/witnesses.h"

#include "meta/runtime.h"

#include <talon/type.h>

enum {
    EXISTENTIAL_FLAGS = 8,
    EXISTENTIAL_PROTOCOL_COUNT = 12,
    EXISTENTIAL_SPECIAL_MASK = 0x3f000000, ///< Not zero for `any Error`.
    EXISTENTIAL_VALUE_TYPE = 24,           ///< In a container, after its buffer.
    CAST_COPIES = 0,
};

static const uint32_t existential_allows_values = 0x80000000;

const void *tl_library_symbol(const void **cache, const char *name, talon_error *error) {
    const void *symbol = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
    if (symbol != NULL)
        return symbol;
    if (tl_runtime_get(error) == NULL)
        return NULL;
    if ((symbol = tl_runtime_symbol(name)) == NULL)
        tl_fail(error, TALON_ERROR_NOT_FOUND,
                "the Swift libraries of this process lack %s; link the program against the shared ones", name);
    __atomic_store_n(cache, symbol, __ATOMIC_RELEASE);
    return symbol;
}

const talon_type *talon_type_get_standard(talon_standard_type which) {
    static const char *const manglings[TALON_STANDARD_TYPE_COUNT] = {
        [TALON_TYPE_VOID] = "yt",
        [TALON_TYPE_BOOL] = "Sb",
        [TALON_TYPE_INT] = "Si",
        [TALON_TYPE_INT8] = "s4Int8V",
        [TALON_TYPE_INT16] = "s5Int16V",
        [TALON_TYPE_INT32] = "s5Int32V",
        [TALON_TYPE_INT64] = "s5Int64V",
        [TALON_TYPE_UINT] = "Su",
        [TALON_TYPE_UINT8] = "s5UInt8V",
        [TALON_TYPE_UINT16] = "s6UInt16V",
        [TALON_TYPE_UINT32] = "s6UInt32V",
        [TALON_TYPE_UINT64] = "s6UInt64V",
        [TALON_TYPE_FLOAT] = "Sf",
        [TALON_TYPE_DOUBLE] = "Sd",
        [TALON_TYPE_STRING] = "SS",
        [TALON_TYPE_RAW_POINTER] = "SV",
        [TALON_TYPE_MUTABLE_RAW_POINTER] = "Sv",
        [TALON_TYPE_ANY] = "yp",
        [TALON_TYPE_ERROR] = "s5Error_p",
    };
    static const talon_type *known[TALON_STANDARD_TYPE_COUNT];
    if ((unsigned)which >= TALON_STANDARD_TYPE_COUNT)
        return NULL;
    const talon_type *type = __atomic_load_n(&known[which], __ATOMIC_ACQUIRE);
    const tl_runtime *runtime = type ? NULL : tl_runtime_get(NULL);
    if (runtime != NULL) {
        type = runtime->type_in_context(manglings[which], strlen(manglings[which]), NULL, NULL);
        __atomic_store_n(&known[which], type, __ATOMIC_RELEASE);
    }
    return type;
}

size_t talon_type_get_size(const talon_type *type) {
    return (size_t)tl_pointer_at(tl_witnesses(type), TL_VALUE_WITNESS_SIZE);
}

size_t talon_type_get_stride(const talon_type *type) {
    return (size_t)tl_pointer_at(tl_witnesses(type), TL_VALUE_WITNESS_STRIDE);
}

size_t talon_type_get_alignment(const talon_type *type) {
    return (tl_value_flags(type) & TL_VALUE_ALIGN_MASK) + 1;
}

talon_value talon_object_value(talon_object **object) {
    return (talon_value){*object ? talon_object_class(*object) : NULL, object};
}

bool tl_type_is_any_object(const talon_type *type) {
    return tl_type_kind(type) == TL_METADATA_EXISTENTIAL && tl_u32_at(type, EXISTENTIAL_FLAGS) == 0 &&
           tl_u32_at(type, EXISTENTIAL_PROTOCOL_COUNT) == 0;
}

bool tl_value_accepts(const talon_type *expected, talon_value value) {
    if (value.type == NULL || value.data == NULL)
        return value.type == expected && talon_type_get_size(expected) == 0;
    if (value.type == expected)
        return true;
    const talon_object *object = talon_type_is_class(value.type) ? tl_pointer_at(value.data, 0) : NULL;
    if (object == NULL)
        return false;
    if (tl_type_kind(expected) == TL_METADATA_OPTIONAL)
        expected = tl_type_first_argument(expected);
    return tl_type_is_any_object(expected) ||
           (talon_type_is_class(expected) && talon_class_inherits(talon_object_class(object), expected));
}

talon_status tl_value_check(const talon_type *expected, talon_value value, const char *what, talon_error *error) {
    if (tl_value_accepts(expected, value))
        return TALON_OK;
    if (value.type == NULL || value.data == NULL)
        return tl_fail(error, TALON_ERROR_MISMATCH, "%s must be %s, and no value was given", what,
                       talon_type_name(expected));
    return tl_fail(error, TALON_ERROR_MISMATCH, "%s must be %s, not %s; talon_value_convert() casts and wraps values",
                   what, talon_type_name(expected), talon_type_name(value.type));
}

talon_status tl_value_require_copyable(const talon_type *type, talon_error *error) {
    return tl_value_is_copyable(type)
               ? TALON_OK
               : tl_fail(error, TALON_ERROR_UNSUPPORTED, "%s cannot be copied", talon_type_name(type));
}

talon_status tl_value_require(talon_value value, talon_error *error) {
    if (value.type == NULL || (value.data == NULL && talon_type_get_size(value.type) > 0))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "a value needs both a type and the address of its bytes");
    if ((uintptr_t)value.data % talon_type_get_alignment(value.type) != 0)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "a value of %s must be aligned to %zu bytes",
                       talon_type_name(value.type), talon_type_get_alignment(value.type));
    return TALON_OK;
}

bool tl_type_has_bare_closure(const talon_type *type) {
    const tl_metadata_kind kind = tl_type_kind(type);
    size_t offset;
    for (size_t i = 0; kind == TL_METADATA_TUPLE && i < tl_tuple_count(type); i++)
        if (tl_type_has_bare_closure(tl_tuple_element(type, i, &offset)))
            return true;
    if (kind == TL_METADATA_OPTIONAL)
        return tl_type_has_bare_closure(tl_type_first_argument(type));
    // A C function pointer is one word, and is the same everywhere.
    return kind == TL_METADATA_FUNCTION && talon_type_get_size(type) > TL_WORD;
}

talon_status talon_value_copy(talon_value value, void *storage, talon_error *error) {
    TL_TRY(tl_value_require(value, error));
    TL_TRY(tl_value_require((talon_value){value.type, storage}, error));
    TL_TRY(tl_value_require_copyable(value.type, error));
    tl_value_initialize(value.type, storage, value.data);
    return TALON_OK;
}

talon_status talon_value_convert(talon_value value, talon_value destination, talon_error *error) {
    TL_TRY(tl_value_require(value, error));
    TL_TRY(tl_value_require(destination, error));
    TL_TRY(tl_value_require_copyable(value.type, error));
    const bool wraps = tl_type_kind(destination.type) == TL_METADATA_OPTIONAL &&
                       tl_type_first_argument(destination.type) == value.type;
    if (tl_type_has_bare_closure(value.type) != tl_type_has_bare_closure(destination.type) && !wraps)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "cannot convert %s to %s: a closure takes another form inside an existential",
                       talon_type_name(value.type), talon_type_name(destination.type));
    if (tl_runtime_get(NULL)->dynamic_cast(destination.data, value.data, value.type, destination.type, CAST_COPIES))
        return TALON_OK;
    return tl_fail(error, TALON_ERROR_MISMATCH, "this value of %s is not a %s", talon_type_name(value.type),
                   talon_type_name(destination.type));
}

talon_status talon_value_create_nil(talon_value destination, talon_error *error) {
    TL_TRY(tl_value_require(destination, error));
    if (tl_type_kind(destination.type) != TL_METADATA_OPTIONAL)
        return tl_fail(error, TALON_ERROR_MISMATCH, "%s is not an optional, so it cannot be nil",
                       talon_type_name(destination.type));
    const talon_type *wrapped = tl_type_first_argument(destination.type);
    typedef void store_tag(void *value, unsigned tag, unsigned empty_cases, const talon_type *type);
    ((store_tag *)tl_witness(wrapped, TL_VALUE_WITNESS_STORE_SINGLE_TAG))(destination.data, 1, 1, wrapped);
    return TALON_OK;
}

bool talon_value_get_wrapped(talon_value optional, talon_value *wrapped) {
    if (optional.type == NULL || optional.data == NULL || tl_type_kind(optional.type) != TL_METADATA_OPTIONAL)
        return false;
    const talon_type *type = tl_type_first_argument(optional.type);
    typedef unsigned get_tag(const void *value, unsigned empty_cases, const talon_type *type);
    if (((get_tag *)tl_witness(type, TL_VALUE_WITNESS_GET_SINGLE_TAG))(optional.data, 1, type) != 0)
        return false;
    *wrapped = (talon_value){type, optional.data};
    return true;
}

talon_value talon_value_get_concrete(talon_value value) {
    while (value.type != NULL && value.data != NULL && tl_type_kind(value.type) == TL_METADATA_EXISTENTIAL) {
        const uint32_t flags = tl_u32_at(value.type, EXISTENTIAL_FLAGS);
        if (!(flags & existential_allows_values))
            return talon_object_value(value.data);
        if (flags & EXISTENTIAL_SPECIAL_MASK) {
            value = talon_thrown_get_value(tl_pointer_at(value.data, 0));
            continue;
        }
        value.type = tl_pointer_at(value.data, EXISTENTIAL_VALUE_TYPE);
        const uint32_t inner = tl_value_flags(value.type), mask = inner & TL_VALUE_ALIGN_MASK;
        if (inner & TL_VALUE_IS_NOT_INLINE)
            value.data = (char *)tl_pointer_at(value.data, 0) + ((TL_OBJECT_HEADER_SIZE + mask) & ~mask);
    }
    return value.type && value.data && talon_type_is_class(value.type) ? talon_object_value(value.data) : value;
}

void talon_value_destroy(talon_value value) {
    if (value.type != NULL && value.data != NULL && !tl_value_is_trivial(value.type))
        ((void (*)(void *, const talon_type *))tl_witness(value.type, TL_VALUE_WITNESS_DESTROY))(value.data,
                                                                                                 value.type);
}
