#include "hook/ledger.h"

#include "base/map.h"

#include <pthread.h>

enum {
    STRIPE_BITS = 5,
    STRIPE_COUNT = 1 << STRIPE_BITS
};

static struct stripe {
    _Alignas(128) pthread_mutex_t lock;
    tl_map map;
} stripes[STRIPE_COUNT];

static void lock_all(void) {
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        pthread_mutex_lock(&stripes[i].lock);
}

static void unlock_all(void) {
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        pthread_mutex_unlock(&stripes[i].lock);
}

static void set_up(void) {
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        pthread_mutex_init(&stripes[i].lock, NULL);
    pthread_atfork(lock_all, unlock_all, unlock_all);
}

static struct stripe *lock_stripe(const void *key) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    struct stripe *stripe = &stripes[(uint64_t)(uintptr_t)key * 0xd6e8feb86659fd93 >> (64 - STRIPE_BITS)];
    pthread_mutex_lock(&stripe->lock);
    return stripe;
}

void *tl_ledger_get(const void *key) {
    struct stripe *stripe = lock_stripe(key);
    void *value = tl_map_get(&stripe->map, (uintptr_t)key);
    pthread_mutex_unlock(&stripe->lock);
    return value;
}

bool tl_ledger_set(const void *key, void *value) {
    struct stripe *stripe = lock_stripe(key);
    uint64_t *present = tl_map_find(&stripe->map, (uintptr_t)key);
    bool stored = true;
    if (!value)
        tl_map_remove(&stripe->map, (uintptr_t)key);
    else if (present)
        *present = (uintptr_t)value;
    else
        stored = tl_map_put(&stripe->map, (uintptr_t)key, (uintptr_t)value);
    pthread_mutex_unlock(&stripe->lock);
    return stored;
}
