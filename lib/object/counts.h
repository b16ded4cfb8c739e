// The reference counts in an object's header. The runtime keeps this layout private, and has not changed it since
// Swift 5.0; the tests compare it with what the runtime's own functions report.
#ifndef TL_OBJECT_COUNTS_H
#define TL_OBJECT_COUNTS_H

#include "arch/method.h"
#include "arch/signing.h"
#include "meta/live.h"

#include <talon/object.h>

TALON_BEGIN

enum {
    TL_COUNTS_UNOWNED_SHIFT = 1,
    TL_COUNTS_UNOWNED_BITS = 31,
    TL_COUNTS_DEINITIALIZING_SHIFT = 32,
    TL_COUNTS_STRONG_SHIFT = 33, ///< It counts the strong references after the first.
    TL_COUNTS_STRONG_BITS = 30,
    TL_COUNTS_SLOW_SHIFT = 63, ///< The object is immortal, or the word leads to a side table.

    TL_SIDE_TABLE_POINTER_BITS = 62,
    TL_SIDE_TABLE_POINTER_SHIFT = 3,
    TL_SIDE_TABLE_COUNTS = 16,
    TL_SIDE_TABLE_WEAK_COUNT = 24,
};

/// One strong reference, the unowned one that the strong ones share, and the bit that spares Objective-C's clean-up.
#define TL_COUNTS_NEW UINT64_C(3)
/// The same for an object that the runtime must not free, which has one more unowned reference.
#define TL_COUNTS_NEW_IN_PLACE (TL_COUNTS_NEW + (1 << TL_COUNTS_UNOWNED_SHIFT))
/// An object at the end of deinit that nothing refers to in any way.
#define TL_COUNTS_FORGOTTEN (TL_COUNTS_NEW | UINT64_C(1) << TL_COUNTS_DEINITIALIZING_SHIFT)

static inline uint64_t *tl_counts_word(const void *object) {
    return (uint64_t *)((uintptr_t)object + TL_OBJECT_REFCOUNTS);
}

/// Releases an object whose word, read with acquire order, was one of the two new ones. The caller has the only
/// reference of any kind, so no other thread can touch the counts, and the runtime's atomic exchange is not needed.
static inline void tl_release_unshared(void *object, uint64_t word) {
    const talon_class *type = tl_pointer_strip(*(const talon_class *const *)object);
    __atomic_store_n(tl_counts_word(object), word | UINT64_C(1) << TL_COUNTS_DEINITIALIZING_SHIFT, __ATOMIC_RELAXED);
    tl_method_call(object, tl_pointer_sign(*tl_live_destructor_slot(type), TL_SCHEMA_C_FUNCTION, NULL));
}

static inline bool tl_counts_are_immortal(uint64_t word) {
    return word >> TL_COUNTS_SLOW_SHIFT && (uint32_t)word == UINT32_MAX;
}

/// The counts as the runtime keeps them, with the references that it holds for itself.
typedef struct tl_counts {
    size_t strong; ///< 0 once deinit has begun.
    size_t unowned;
    size_t weak;
    bool is_immortal;
    void *TALON_NULLABLE side_table;
} tl_counts;

tl_counts tl_counts_read(const void *object);

/// Fails unless Swift itself allocates and counts the objects of `type`. `purpose` ends "cannot ...": "pool".
talon_status tl_require_native_class(const talon_type *type, const char *purpose, talon_error *TALON_NULLABLE error);

TALON_END

#endif
