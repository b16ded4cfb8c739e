#include "hook/lifetime.h"

#include "meta/live.h"
#include "meta/runtime.h"

#include <pthread.h>
#include <talon/type.h>

enum {
    BY_ADDRESS,
    /// An unowned reference lets the object die, and keeps its address from being used again.
    BY_UNOWNED_REFERENCE,
    /// For a Swift class whose objects Objective-C counts.
    BY_OBJC_WEAK_REFERENCE,
};

static struct {
    bool (*is_deallocating)(void *object);
    void *(*store_weak)(void **place, void *object);
    void *(*load_weak)(void *const *place);
    void (*release)(void *object);
} runtime;

static void find_runtime(void) {
    runtime.is_deallocating = tl_runtime_symbol("swift_isDeallocating");
    if (!tl_live_memory.target.objc_interop)
        return;
    runtime.store_weak = tl_runtime_symbol("objc_storeWeak");
    runtime.load_weak = tl_runtime_symbol("objc_loadWeakRetained");
    runtime.release = tl_runtime_symbol("objc_release");
}

void tl_lifetime_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    tl_runtime_get(NULL);
    pthread_once(&once, find_runtime);
}

void tl_lifetime_begin(tl_lifetime *lifetime, talon_object *object, bool is_swift) {
    int kind = BY_ADDRESS;
    if (object && is_swift)
        kind = tl_live_is_native(talon_object_class(object)) ? BY_UNOWNED_REFERENCE : BY_OBJC_WEAK_REFERENCE;
    if (kind == BY_UNOWNED_REFERENCE)
        tl_runtime_get(NULL)->unowned_retain(object);
    if (kind == BY_OBJC_WEAK_REFERENCE)
        runtime.store_weak(&lifetime->weak, object);
    __atomic_store_n(&lifetime->kind, kind, __ATOMIC_RELEASE);
    __atomic_store_n(&lifetime->object, object, __ATOMIC_RELEASE);
}

/// Stands for an object that has died.
static char expired;

void tl_lifetime_expire(tl_lifetime *lifetime) {
    __atomic_store_n(&lifetime->object, (talon_object *)&expired, __ATOMIC_RELEASE);
}

// `object` stays, so that a call that is still reading the node does not take it for a hook on every object.
void tl_lifetime_end(tl_lifetime *lifetime) {
    if (lifetime->kind == BY_UNOWNED_REFERENCE)
        tl_runtime_get(NULL)->unowned_release(lifetime->object);
    if (lifetime->kind == BY_OBJC_WEAK_REFERENCE)
        runtime.store_weak(&lifetime->weak, NULL);
    __atomic_store_n(&lifetime->kind, BY_ADDRESS, __ATOMIC_RELEASE);
}

static bool weak_reference_is_gone(const tl_lifetime *lifetime) {
    if (__atomic_load_n(&lifetime->kind, __ATOMIC_ACQUIRE) != BY_OBJC_WEAK_REFERENCE)
        return false;
    void *object = runtime.load_weak(&lifetime->weak);
    runtime.release(object);
    return object == NULL;
}

bool tl_lifetime_is(const tl_lifetime *lifetime, uint64_t receiver) {
    return (uintptr_t)__atomic_load_n(&lifetime->object, __ATOMIC_ACQUIRE) == receiver &&
           !weak_reference_is_gone(lifetime);
}

bool tl_lifetime_is_over(const tl_lifetime *lifetime) {
    if (lifetime->object == (talon_object *)&expired)
        return true;
    return lifetime->kind == BY_UNOWNED_REFERENCE ? runtime.is_deallocating(lifetime->object)
                                                  : weak_reference_is_gone(lifetime);
}
