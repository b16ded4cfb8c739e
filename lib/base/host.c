#include "base/host.h"

#include <dlfcn.h>

enum {
    UNSETTLED,
    HOST,
    GUEST
};

static int role;

/// Compares images, since this copy's own references to a public name may be bound to the other's.
static int find_role(void) {
    const void *found = dlsym(RTLD_DEFAULT, "talon_replace");
    Dl_info own, other;
    const bool is_elsewhere = found && dladdr(found, &other) && dladdr(&role, &own) && own.dli_fbase != other.dli_fbase;
    int settled = UNSETTLED;
    __atomic_compare_exchange_n(&role, &settled, is_elsewhere ? GUEST : HOST, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    return __atomic_load_n(&role, __ATOMIC_RELAXED);
}

void *tl_host_function(const char *name, void **cache) {
    const int known = __atomic_load_n(&role, __ATOMIC_RELAXED);
    if ((known == UNSETTLED ? find_role() : known) == HOST)
        return NULL;
    void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!function)
        __atomic_store_n(cache, function = dlsym(RTLD_DEFAULT, name), __ATOMIC_RELAXED);
    return function;
}
