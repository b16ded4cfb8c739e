// The library's lock. It counts its own depth, because a recursive mutex belongs to a thread that a fork renumbers.
#include "os/threads.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_handlers = PTHREAD_ONCE_INIT;
static _Thread_local unsigned depth;

static void take(void) {
    if (depth++ == 0)
        pthread_mutex_lock(&mutex);
}

static void guard_forks(void) {
    pthread_atfork(take, tl_unlock, tl_unlock);
}

void tl_lock(void) {
    pthread_once(&fork_handlers, guard_forks);
    take();
}

void tl_unlock(void) {
    if (--depth == 0)
        pthread_mutex_unlock(&mutex);
}
