// Swift values in C: copying, converting and printing them; strings, arrays and thrown errors.
//
// The names tell who owns what. "create", "copy" and "convert" give the caller something to destroy, release or free.
// "get" and "value" borrow. Everything here needs the Swift runtime in the process, and any thread may call it.
#ifndef TALON_VALUE_H
#define TALON_VALUE_H

#include "base.h"

TALON_BEGIN

/// A view of a Swift value: its type, and the address of its bytes. It owns nothing. For a class, the bytes are the
/// reference, so `data` points to a `talon_object *`.
typedef struct talon_value {
    const talon_type *TALON_NULLABLE type;
    void *TALON_NULLABLE data;
} talon_value;

/// No value: the self of a free function, or a result that the caller does not want.
#define TALON_NO_VALUE ((talon_value){NULL, NULL})

// Types

typedef enum talon_standard_type {
    TALON_TYPE_VOID,
    TALON_TYPE_BOOL,
    TALON_TYPE_INT,
    TALON_TYPE_INT8,
    TALON_TYPE_INT16,
    TALON_TYPE_INT32,
    TALON_TYPE_INT64,
    TALON_TYPE_UINT,
    TALON_TYPE_UINT8,
    TALON_TYPE_UINT16,
    TALON_TYPE_UINT32,
    TALON_TYPE_UINT64,
    TALON_TYPE_FLOAT,
    TALON_TYPE_DOUBLE,
    TALON_TYPE_STRING,
    TALON_TYPE_RAW_POINTER,
    TALON_TYPE_MUTABLE_RAW_POINTER,
    TALON_TYPE_ANY,
    TALON_TYPE_ERROR, ///< `any Error`
    TALON_STANDARD_TYPE_COUNT
} talon_standard_type;

/// A type of the standard library, or null in a process with no Swift runtime.
TALON_API const talon_type *TALON_NULLABLE talon_type_get_standard(talon_standard_type which);

/// The size, stride and alignment of a value of the type, as MemoryLayout gives them.
TALON_API size_t talon_type_get_size(const talon_type *type);
TALON_API size_t talon_type_get_stride(const talon_type *type);
TALON_API size_t talon_type_get_alignment(const talon_type *type);

// Views of C variables

static inline talon_value talon_bool_value(bool *value) {
    return (talon_value){talon_type_get_standard(TALON_TYPE_BOOL), value};
}

static inline talon_value talon_int_value(intptr_t *value) {
    return (talon_value){talon_type_get_standard(TALON_TYPE_INT), value};
}

static inline talon_value talon_double_value(double *value) {
    return (talon_value){talon_type_get_standard(TALON_TYPE_DOUBLE), value};
}

/// A view of the reference at `object`, whose type is the object's own class.
TALON_API talon_value talon_object_value(talon_object *TALON_NONNULL *TALON_NONNULL object);

// Any value

/// Initialises `storage`, which has the size and alignment of the value's type, with a copy of the value.
TALON_API talon_status talon_value_copy(talon_value value, void *storage, talon_error *TALON_NULLABLE error);

/// Initialises `destination` with `value as? T`, where T is its type. This wraps and unwraps optionals, `Any` and other
/// existentials, and casts classes and collections. TALON_ERROR_MISMATCH leaves `destination` untouched.
TALON_API talon_status talon_value_convert(talon_value value, talon_value destination,
                                           talon_error *TALON_NULLABLE error);

/// Initialises `destination`, whose type is an optional, with nil.
TALON_API talon_status talon_value_create_nil(talon_value destination, talon_error *TALON_NULLABLE error);

/// Stores a view of what an optional holds. False for nil, and for a value that is no optional.
TALON_API bool talon_value_get_wrapped(talon_value optional, talon_value *wrapped);

/// A view of what `Any` or another existential holds, with its own type; of an object, with its own class. Any other
/// value is returned as it is.
TALON_API talon_value talon_value_get_concrete(talon_value value);

/// Ends the life of a value that the caller owns. Its storage stays the caller's.
TALON_API void talon_value_destroy(talon_value value);

typedef enum talon_description_style {
    TALON_DESCRIPTION_PLAIN, ///< As print() and String(describing:).
    TALON_DESCRIPTION_DEBUG, ///< As debugPrint() and String(reflecting:).
} talon_description_style;

/// The value as Swift prints it, in UTF-8, to be freed with free(). It runs the type's own `description`, and does not
/// escape control characters.
TALON_API talon_status talon_value_copy_description(talon_value value, talon_description_style style,
                                                    char *TALON_NULLABLE *TALON_NONNULL text,
                                                    talon_error *TALON_NULLABLE error);

// Strings

/// A Swift.String.
typedef struct talon_string {
    uint64_t bits[2];
} talon_string;

/// Makes a string of `length` bytes of UTF-8. As in Swift, a broken sequence becomes U+FFFD.
TALON_API talon_status talon_string_create(const char *utf8, size_t length, talon_string *string,
                                           talon_error *TALON_NULLABLE error);

/// The string's UTF-8 with a terminator, to be freed with free(). `length` tells a NUL inside it from the terminator.
TALON_API talon_status talon_string_copy_utf8(talon_string string, char *TALON_NULLABLE *TALON_NONNULL utf8,
                                              size_t *TALON_NULLABLE length, talon_error *TALON_NULLABLE error);

TALON_API void talon_string_release(talon_string string);

static inline talon_value talon_string_value(talon_string *string) {
    return (talon_value){talon_type_get_standard(TALON_TYPE_STRING), string};
}

// Arrays

/// A Swift.Array. Its bytes are `storage` alone.
typedef struct talon_array {
    void *TALON_NULLABLE storage;
    const talon_type *TALON_NULLABLE type; ///< Array<Element>.
} talon_array;

/// Makes an array of copies of the `count` values at `elements`, which lie one stride apart.
TALON_API talon_status talon_array_create(const talon_type *element_type, const void *TALON_NULLABLE elements,
                                          size_t count, talon_array *array, talon_error *TALON_NULLABLE error);

TALON_API void talon_array_release(talon_array array);

static inline talon_value talon_array_value(talon_array *array) {
    return (talon_value){array->type, &array->storage};
}

/// Stores the count of an array value and a view of its first element; the others follow one stride apart. They are
/// for reading, and live as long as the array is unchanged.
TALON_API talon_status talon_array_get_elements(talon_value array, talon_value *first, size_t *count,
                                                talon_error *TALON_NULLABLE error);

// Errors

/// An error that Swift code threw, as `any Error`. A typed error is boxed in one too.
typedef struct talon_thrown talon_thrown;

/// Boxes a copy of a value whose type conforms to Error.
TALON_API talon_status talon_thrown_create(talon_value value, talon_thrown *TALON_NULLABLE *TALON_NONNULL thrown,
                                           talon_error *TALON_NULLABLE error);

/// The value that was thrown, with its own type. It lives as long as `thrown`.
TALON_API talon_value talon_thrown_get_value(const talon_thrown *thrown);

TALON_API void talon_thrown_release(talon_thrown *TALON_NULLABLE thrown);

TALON_END

#endif
