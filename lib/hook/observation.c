#include "hook/observation.h"

#include "base/array.h"
#include "os/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Code in observe_stubs.S.
void tl_observe_entry(void);

/// Guards the free lists and `is_ending`. Nothing is called while it is held.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tl_observation *free_observations;
static tl_site *free_sites;
static uintptr_t last_serial;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

static void guard_fork(void) {
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static bool is_idle(const tl_observation *observation) {
    for (size_t i = 0; i < TL_COUNT(observation->counters); i++) {
        if (__atomic_load_n(&observation->counters[i].calls, __ATOMIC_SEQ_CST))
            return false;
    }
    return true;
}

void tl_observation_collect(tl_observation *observation) {
    take_lock();
    const bool is_due = observation->is_ending && is_idle(observation);
    if (is_due)
        observation->is_ending = false;
    drop_lock();
    if (!is_due)
        return;

    if (observation->release)
        observation->release(observation->context);
    tl_site **end = &observation->sites;
    for (; *end; end = &(*end)->next) {
        __atomic_store_n(&(*end)->serial, 0, __ATOMIC_RELAXED);
        tl_callee_release((*end)->callee);
    }
    tl_arena_free(&observation->arena);
    take_lock();
    *end = free_sites;
    free_sites = observation->sites;
    observation->next_free = free_observations;
    free_observations = observation;
    drop_lock();
}

static void end_observation(void *context) {
    tl_observation *observation = context;
    __atomic_store_n(&observation->is_live, false, __ATOMIC_SEQ_CST);
    tl_threads_fence();
    take_lock();
    observation->is_ending = true;
    drop_lock();
    tl_observation_collect(observation);
}

tl_observation *tl_observation_create(const talon_observe_options *options, talon_hook *hook) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_fork);
    take_lock();
    tl_observation *observation = free_observations;
    if (observation)
        free_observations = observation->next_free;
    drop_lock();
    if (!observation) {
        if (posix_memalign((void **)&observation, _Alignof(tl_observation), sizeof *observation) != 0)
            return NULL;
        memset(observation, 0, sizeof *observation);
    }
    // The counters stay: a latecomer to the last use may be in one of them for a moment.
    observation->before = options->before;
    observation->after = options->after;
    observation->context = options->context;
    observation->release = NULL;
    observation->sites = NULL;
    tl_hook_on_remove(hook, end_observation, observation);
    return observation;
}

tl_site *tl_observation_add_site(tl_observation *observation, const char *name, const void *entry, size_t size,
                                 tl_link_spec *spec) {
    const char *kept_name = tl_arena_copy(&observation->arena, name, strlen(name));
    if (!kept_name)
        return NULL;
    take_lock();
    tl_site *site = free_sites;
    if (site)
        free_sites = site->next;
    const uintptr_t serial = ++last_serial;
    drop_lock();
    if (!site && !(site = malloc(sizeof *site)))
        return NULL;
    memset(&site->next, 0, sizeof *site - offsetof(tl_site, next));
    site->name = kept_name;
    site->next = observation->sites;
    observation->sites = site;
    __atomic_store_n(&site->observation, observation, __ATOMIC_RELEASE);
    __atomic_store_n(&site->serial, serial, __ATOMIC_RELEASE);

    spec->code = (const void *)tl_observe_entry;
    spec->data[TL_OBSERVE_SITE_WORD] = site;
    spec->data[TL_OBSERVE_SERIAL_WORD] = (void *)serial;
    spec->data[TL_WRAP_REACH_WORD] = tl_wrap_reach(entry, size);
    return site;
}
