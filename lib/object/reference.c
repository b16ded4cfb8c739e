#include "object/reference.h"

#include "meta/live.h"
#include "meta/runtime.h"
#include "object/counts.h"

/// The runtime's function `symbol`, which exists only with Objective-C, as a pointer of type `type`.
#define FOR_ANY_OBJECT(type, symbol)                                                                                   \
    __extension__({                                                                                                    \
        static void *known;                                                                                            \
        if (!__atomic_load_n(&known, __ATOMIC_RELAXED))                                                                \
            __atomic_store_n(&known, tl_runtime_symbol(#symbol), __ATOMIC_RELAXED);                                    \
        (type) __atomic_load_n(&known, __ATOMIC_RELAXED);                                                              \
    })

typedef void *(*unary)(void *);
typedef void *(*binary)(void *, void *);

static bool has_objc(void) {
    return tl_live_memory.target.objc_interop;
}

talon_object *talon_object_retain(talon_object *object) {
    if (!object)
        return NULL;
    return has_objc() ? FOR_ANY_OBJECT(unary, swift_unknownObjectRetain)(object) : tl_runtime_get(NULL)->retain(object);
}

void talon_object_release(talon_object *object) {
    if (object && has_objc())
        FOR_ANY_OBJECT(unary, swift_unknownObjectRelease)(object);
    else if (object)
        tl_runtime_get(NULL)->release(object);
}

talon_status talon_weak_set(talon_weak *weak, talon_object *object, talon_error *error) {
    if (!object && !weak->bits)
        return TALON_OK;
    const binary assign =
        has_objc() ? FOR_ANY_OBJECT(binary, swift_unknownObjectWeakAssign) : tl_runtime_get(NULL)->weak_assign;
    if (!assign)
        return tl_runtime_fail_dropped(error, "swift_weakAssign");
    assign(weak, object);
    return TALON_OK;
}

talon_object *talon_weak_copy_object(talon_weak *weak) {
    if (!__atomic_load_n(&weak->bits, __ATOMIC_RELAXED))
        return NULL;
    return has_objc() ? FOR_ANY_OBJECT(unary, swift_unknownObjectWeakLoadStrong)(weak)
                      : tl_runtime_get(NULL)->weak_load(weak);
}

talon_status tl_unowned_assign(void **variable, talon_object *object, bool is_native, talon_error *error) {
    const tl_runtime *runtime = tl_runtime_get(error);
    if (!runtime)
        return TALON_ERROR_NOT_FOUND;
    if (has_objc() && !is_native) {
        FOR_ANY_OBJECT(binary, swift_unknownObjectUnownedAssign)((void *)variable, object);
        return TALON_OK;
    }
    void *old = *variable;
    runtime->unowned_retain(object);
    *variable = object;
    runtime->unowned_release(old);
    return TALON_OK;
}

talon_status tl_unowned_load(void **variable, bool is_native, talon_object **object, talon_error *error) {
    const tl_runtime *runtime = tl_runtime_get(NULL);
    if (has_objc() && !is_native) {
        *object = FOR_ANY_OBJECT(unary, swift_unknownObjectUnownedLoadStrong)((void *)variable);
        return TALON_OK;
    }
    if (!runtime->try_retain)
        return tl_runtime_fail_dropped(error, "swift_tryRetain");
    *object = *variable ? runtime->try_retain(*variable) : NULL;
    if (*variable && !*object)
        return tl_fail(error, TALON_ERROR_NOT_FOUND, "it is unowned, and the %s that it refers to is dead",
                       talon_type_name(talon_object_class(*variable)));
    return TALON_OK;
}

// Counts

static size_t bits_of(uint64_t word, unsigned shift, unsigned count) {
    return word >> shift & ((UINT64_C(1) << count) - 1);
}

tl_counts tl_counts_read(const void *object) {
    uint64_t word = __atomic_load_n(tl_counts_word(object), __ATOMIC_ACQUIRE);
    tl_counts counts = {0};
    if (tl_counts_are_immortal(word))
        return (tl_counts){.is_immortal = true};
    if (word >> TL_COUNTS_SLOW_SHIFT) {
        char *table = (char *)(bits_of(word, 0, TL_SIDE_TABLE_POINTER_BITS) << TL_SIDE_TABLE_POINTER_SHIFT);
        word = __atomic_load_n((uint64_t *)(table + TL_SIDE_TABLE_COUNTS), __ATOMIC_ACQUIRE);
        counts.weak = __atomic_load_n((uint32_t *)(table + TL_SIDE_TABLE_WEAK_COUNT), __ATOMIC_ACQUIRE);
        counts.side_table = table;
    }
    counts.unowned = bits_of(word, TL_COUNTS_UNOWNED_SHIFT, TL_COUNTS_UNOWNED_BITS);
    if (!bits_of(word, TL_COUNTS_DEINITIALIZING_SHIFT, 1))
        counts.strong = bits_of(word, TL_COUNTS_STRONG_SHIFT, TL_COUNTS_STRONG_BITS) + 1;
    return counts;
}

talon_status tl_require_native_class(const talon_type *type, const char *purpose, talon_error *error) {
    if (!talon_type_is_class(type))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot %s %s: it is not a class", purpose, talon_type_name(type));
    if (!tl_live_is_swift_class(type) || !tl_live_is_native(type))
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "cannot %s %s: it is rooted in Objective-C, so +alloc and -dealloc own its memory and its "
                       "reference count",
                       purpose, talon_type_name(type));
    return TALON_OK;
}

talon_status talon_object_get_counts(const talon_object *object, talon_counts *counts, talon_error *error) {
    TL_TRY(tl_require_native_class(talon_object_class(object), "count the references to", error));
    const tl_counts kept = tl_counts_read(object);
    // The strong references share one unowned reference until deinit ends, and the unowned ones share one weak
    // reference.
    *counts = (talon_counts){.strong = kept.strong,
                             .unowned = kept.unowned - (kept.strong > 0),
                             .weak = kept.weak - (kept.weak > 0),
                             .is_immortal = kept.is_immortal};
    return TALON_OK;
}
