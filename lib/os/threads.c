// What every system does alike with threads.
#include "os/threads.h"
#include "os/clock.h"

#include <pthread.h>

bool tl_single_threaded(void) {
    enum {
        ANSWER_LIFETIME = 1000000 ///< In nanoseconds. Only "no" is kept, which is always safe to act on.
    };
    static _Thread_local uint64_t seen_company;
    const uint64_t now = seen_company ? tl_clock_now() : 0;
    if (seen_company && now - seen_company < ANSWER_LIFETIME)
        return false;
    seen_company = tl_threads_ask_if_alone() ? 0 : tl_clock_now();
    return !seen_company;
}

// The lock counts its own depth, because a recursive mutex belongs to a thread that a fork renumbers.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_handlers = PTHREAD_ONCE_INIT;
static _Thread_local unsigned depth;
static int cancel_state; ///< The holder's own, which is put off so that no change is left half made.

static void take(void) {
    if (depth++ > 0)
        return;
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    pthread_mutex_lock(&mutex);
    cancel_state = state;
}

static void guard_forks(void) {
    pthread_atfork(take, tl_unlock, tl_unlock);
}

void tl_lock(void) {
    pthread_once(&fork_handlers, guard_forks);
    take();
}

void tl_unlock(void) {
    if (--depth > 0)
        return;
    int state = cancel_state;
    pthread_mutex_unlock(&mutex);
    pthread_setcancelstate(state, &state);
}
