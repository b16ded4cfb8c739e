#include "os/stack.h"

#ifdef __linux__

#include <pthread.h>

bool tl_stack_bounds(uintptr_t *low, uintptr_t *high) {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    void *start = NULL;
    size_t size = 0;
    const bool known = pthread_attr_getstack(&attributes, &start, &size) == 0;
    pthread_attr_destroy(&attributes);
    *low = (uintptr_t)start;
    *high = *low + size;
    return known;
}

#endif
