#include "hook/observation.h"

#include "base/array.h"
#include "os/threads.h"

#include <stdlib.h>
#include <string.h>

// Code in observe_stubs.S.
void tl_observe_entry(void);

// These, and `is_ending`, are under tl_lock().
static tl_observation *free_observations;
static tl_site *free_sites;
static uintptr_t last_serial;

static bool is_idle(const tl_observation *observation) {
    for (size_t i = 0; i < TL_COUNT(observation->counters); i++) {
        if (__atomic_load_n(&observation->counters[i].calls, __ATOMIC_SEQ_CST))
            return false;
    }
    return true;
}

void tl_observation_collect(tl_observation *observation) {
    tl_lock();
    const bool is_due = observation->is_ending && is_idle(observation);
    if (is_due)
        observation->is_ending = false;
    tl_unlock();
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
    tl_lock();
    *end = free_sites;
    free_sites = observation->sites;
    observation->next_free = free_observations;
    free_observations = observation;
    tl_unlock();
}

static void end_observation(void *context) {
    tl_observation *observation = context;
    __atomic_store_n(&observation->is_live, false, __ATOMIC_SEQ_CST);
    tl_threads_fence();
    tl_lock();
    observation->is_ending = true;
    tl_unlock();
    tl_observation_collect(observation);
}

tl_observation *tl_observation_create(const talon_observe_options *options, talon_hook *hook) {
    tl_lock();
    tl_observation *observation = free_observations;
    if (observation)
        free_observations = observation->next_free;
    tl_unlock();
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
    tl_lock();
    tl_site *site = free_sites;
    if (site)
        free_sites = site->next;
    const uintptr_t serial = ++last_serial;
    tl_unlock();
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
