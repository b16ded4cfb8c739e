#include "os/stack.h"

#ifdef __APPLE__

#include <pthread.h>

bool tl_stack_bounds(uintptr_t *low, uintptr_t *high) {
    *high = (uintptr_t)pthread_get_stackaddr_np(pthread_self());
    *low = *high - pthread_get_stacksize_np(pthread_self());
    return true;
}

#endif
