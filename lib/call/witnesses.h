// The value witnesses of live types, and what else of their metadata a value needs.
#ifndef TL_CALL_WITNESSES_H
#define TL_CALL_WITNESSES_H

#include "arch/signing.h"
#include "base/error.h"
#include "meta/abi.h"

#include <string.h>
#include <talon/value.h>

TALON_BEGIN

enum {
    TL_TUPLE_COUNT = 8,
    TL_TUPLE_ELEMENTS = 24,
    TL_TUPLE_ELEMENT_OFFSET = 8, ///< After the element's type.
    TL_TUPLE_ELEMENT_SIZE = 16,
    TL_METATYPE_INSTANCE = 8,
    TL_ARRAY_COUNT = 16, ///< In the storage of an array.
    TL_ARRAY_ELEMENTS = 32,
    TL_LARGEST_ALIGNMENT = 16,
    TL_VALUE_SIZE_LIMIT = 4 << 20, ///< Of one argument or result.
};

/// `size`, rounded up so that any value may follow.
static inline size_t tl_value_room(size_t size) {
    return (size + TL_LARGEST_ALIGNMENT - 1) & ~(size_t)(TL_LARGEST_ALIGNMENT - 1);
}

static inline const void *TALON_NULLABLE tl_pointer_at(const void *base, ptrdiff_t offset) {
    const void *pointer;
    memcpy(&pointer, (const char *)base + offset, sizeof pointer);
    return pointer;
}

static inline uint32_t tl_u32_at(const void *base, ptrdiff_t offset) {
    uint32_t value;
    memcpy(&value, (const char *)base + offset, sizeof value);
    return value;
}

static inline tl_metadata_kind tl_type_kind(const talon_type *type) {
    const uintptr_t word = (uintptr_t)tl_pointer_at(type, TL_METADATA_KIND);
    return word > TL_METADATA_LAST_KIND ? TL_METADATA_CLASS : (tl_metadata_kind)word;
}

/// The first generic argument of a struct or enum: what an Optional wraps, or an Array's element.
static inline const talon_type *tl_type_first_argument(const talon_type *type) {
    return (const talon_type *)tl_pointer_at(type, TL_VALUE_METADATA_ARGUMENTS);
}

static inline size_t tl_tuple_count(const talon_type *tuple) {
    return tl_u32_at(tuple, TL_TUPLE_COUNT);
}

static inline const talon_type *tl_tuple_element(const talon_type *tuple, size_t index, size_t *offset) {
    const ptrdiff_t element = TL_TUPLE_ELEMENTS + (ptrdiff_t)index * TL_TUPLE_ELEMENT_SIZE;
    *offset = tl_u32_at(tuple, element + TL_TUPLE_ELEMENT_OFFSET);
    return (const talon_type *)tl_pointer_at(tuple, element);
}

static inline const void *tl_witnesses(const talon_type *type) {
    return tl_pointer_strip(tl_pointer_at(type, TL_METADATA_VALUE_WITNESSES));
}

/// TL_VALUE_*
static inline uint32_t tl_value_flags(const talon_type *type) {
    return tl_u32_at(tl_witnesses(type), TL_VALUE_WITNESS_FLAGS);
}

static inline bool tl_value_is_trivial(const talon_type *type) {
    return !(tl_value_flags(type) & TL_VALUE_IS_NOT_TRIVIAL);
}

static inline bool tl_value_is_copyable(const talon_type *type) {
    return !(tl_value_flags(type) & TL_VALUE_IS_NOT_COPYABLE);
}

/// The witness at a TL_VALUE_WITNESS_* offset, as a C function pointer.
static inline const void *tl_witness(const talon_type *type, ptrdiff_t which) {
    return tl_pointer_sign(tl_pointer_at(tl_witnesses(type), which), TL_SCHEMA_C_FUNCTION, NULL);
}

/// Runs one of the four witnesses that initialise or assign `to` from `from`.
static inline void tl_value_transfer(ptrdiff_t which, const talon_type *type, void *to, const void *from) {
    ((void *(*)(void *, const void *, const talon_type *))tl_witness(type, which))(to, from, type);
}

static inline void tl_value_initialize(const talon_type *type, void *to, const void *from) {
    tl_value_transfer(TL_VALUE_WITNESS_INIT_COPY, type, to, from);
}

static inline void tl_value_assign(const talon_type *type, void *to, const void *from) {
    tl_value_transfer(TL_VALUE_WITNESS_ASSIGN_COPY, type, to, from);
}

/// Initialises `to`, and leaves `from` uninitialised.
static inline void tl_value_move(const talon_type *type, void *to, void *from) {
    tl_value_transfer(TL_VALUE_WITNESS_INIT_TAKE, type, to, from);
}

/// Whether `value` can stand where `expected` is wanted: it has that type, or is an object of that class or a subclass,
/// where an optional of the class or AnyObject may be wanted too.
bool tl_value_accepts(const talon_type *expected, talon_value value);

/// Fails with TALON_ERROR_MISMATCH unless tl_value_accepts(): "`what` must be X, not Y".
talon_status tl_value_check(const talon_type *expected, talon_value value, const char *what,
                            talon_error *TALON_NULLABLE error);

/// Fails with TALON_ERROR_ARGUMENT unless the view has a type, and data that is aligned for it.
talon_status tl_value_require(talon_value value, talon_error *TALON_NULLABLE error);

bool tl_type_is_any_object(const talon_type *type);

/// Fails with TALON_ERROR_THROWN, and says what the function `name` threw. Null stands for an error that cannot be
/// read.
talon_status tl_fail_thrown(talon_error *TALON_NULLABLE error, const char *name,
                            const talon_thrown *TALON_NULLABLE thrown);

/// Fails, with the type's name, for a type that cannot be copied.
talon_status tl_value_require_copyable(const talon_type *type, talon_error *TALON_NULLABLE error);

/// Whether the type is a closure, or an optional or tuple with one. In generic storage those take another form.
bool tl_type_has_bare_closure(const talon_type *type);

/// The conformance of `type` to Error, or TALON_ERROR_MISMATCH.
talon_status tl_error_conformance(const talon_type *type, const void *TALON_NULLABLE *TALON_NONNULL conformance,
                                  talon_error *TALON_NULLABLE error);

/// A function or datum of the Swift libraries, looked up once and kept in `*cache`. Null, with an error, if absent.
const void *TALON_NULLABLE tl_library_symbol(const void *TALON_NULLABLE *TALON_NONNULL cache, const char *name,
                                             talon_error *TALON_NULLABLE error);

TALON_END

#endif
