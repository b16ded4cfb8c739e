// A pool is a cache in front of the runtime's allocator. Every block came from there and may go back there, so missing
// the pool is always harmless, and an object may outlive it.
//
// Each thread has a shelf of blocks for each pool, which it uses with no atomic operation. Full shelves pass between
// threads through the pool's depot. The bound is kept by permits: a shelf, or a batch in the depot, needs one.
//
// To reach another thread's shelves, a drain closes the pool's gate, makes every thread pass a memory barrier, and
// waits for those that are marked busy. A thread marks itself first and reads the gate second.
#include <talon/pool.h>

#include "arch/signing.h"
#include "base/host.h"
#include "base/options.h"
#include "meta/live.h"
#include "meta/runtime.h"
#include "object/counts.h"
#include "object/redirect.h"
#include "os/threads.h"

#include <pthread.h>
#include <sched.h>

enum {
    SLOT_BITS = 7,
    SLOT_COUNT = 1 << SLOT_BITS,
    MAX_BATCH = 64,
    MIN_BATCHES = 16, ///< A small pool has small batches, so that several threads can have one.
    MAX_CAPACITY = 1 << 28,
};

_Static_assert(SLOT_COUNT >= 2 * TALON_POOL_LIMIT, "the table of gates stays half empty");

/// A gate that is closed, and that a search goes past.
#define CLOSED ((const talon_class *)1)

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/// A dead object. Its class stays in place, and a link takes the place of its reference counts.
typedef struct block {
    const talon_class *type;
    union {
        struct block *next;
        uint64_t counts;
    };
} block;

/// Only its thread writes it. Statistics read the counts meanwhile.
typedef struct shelf {
    block *first;
    uint32_t count;
    uint32_t room; ///< The pool's batch if the shelf has a permit, else 0.
    uint64_t reused, allocated;
} shelf;

/// Never freed: when its thread ends, another takes it over.
typedef struct thread_cache {
    shelf shelves[SLOT_COUNT];
    bool is_busy;
    bool is_taken;
    struct thread_cache *next;
} thread_cache;

typedef struct pool_state {
    _Alignas(64) const talon_class *type; ///< Null in a slot that has no pool.
    size_t size, alignment_mask;
    size_t capacity;
    uint32_t batch;
    const talon_pool *handle; ///< Not an address: a serial number and the slot, so a stale one fits no later pool.
    // Threads change what follows, so it has its own cache line.
    _Alignas(64) bool is_depot_locked;
    size_t spare_permits;
    size_t depot_count;
    block **depot; ///< Chains of `batch` blocks.
} pool_state;

/// An open-addressed table from class to slot. The slot is also that of the pool and of each thread's shelf.
static const talon_class *gates[SLOT_COUNT];
static pool_state pools[SLOT_COUNT];
static size_t pool_count;

static thread_cache *all_caches;
static pthread_key_t exit_key;
static _Thread_local thread_cache *own_cache __attribute__((tls_model("initial-exec")));
static _Thread_local bool has_exited;

static size_t home_slot(const talon_class *type) {
    return (uint32_t)((uint32_t)(uintptr_t)type * UINT32_C(0x9e3779b1)) >> (32 - SLOT_BITS);
}

/// SLOT_COUNT if the class has no open pool.
static inline size_t slot_of(const talon_class *type) {
    for (size_t i = 0, slot = home_slot(type); i < SLOT_COUNT; i++, slot = (slot + 1) % SLOT_COUNT) {
        const talon_class *gate = __atomic_load_n(&gates[slot], __ATOMIC_ACQUIRE);
        if (gate == type)
            return slot;
        if (!gate)
            break;
    }
    return SLOT_COUNT;
}

/// If it returns true, the thread may use the slot's pool and shelf. Either way leave() must follow.
static inline bool enter(thread_cache *cache, size_t slot, const talon_class *type) {
    STORE(cache->is_busy, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return __atomic_load_n(&gates[slot], __ATOMIC_ACQUIRE) == type;
}

static inline void leave(thread_cache *cache) {
    __atomic_store_n(&cache->is_busy, false, __ATOMIC_RELEASE);
}

// Shelves and the depot

static inline void *take_block(shelf *from) {
    block *taken = from->first;
    from->first = taken->next;
    STORE(from->count, from->count - 1);
    STORE(from->reused, from->reused + 1);
    taken->counts = TL_COUNTS_NEW;
    return taken;
}

static inline void put_block(shelf *onto, block *dead) {
    dead->next = onto->first;
    onto->first = dead;
    STORE(onto->count, onto->count + 1);
}

/// Nobody who allocates ever waits: a thread that finds the depot locked uses the runtime instead.
static bool try_lock_depot(pool_state *pool) {
    return !__atomic_exchange_n(&pool->is_depot_locked, true, __ATOMIC_ACQUIRE);
}

static void unlock_depot(pool_state *pool) {
    __atomic_store_n(&pool->is_depot_locked, false, __ATOMIC_RELEASE);
}

/// Exchanges an empty shelf for a batch from the depot.
static void refill(pool_state *pool, shelf *empty) {
    if (LOAD(pool->depot_count) == 0 || !try_lock_depot(pool))
        return;
    if (pool->depot_count > 0) {
        if (empty->room > 0)
            __atomic_fetch_add(&pool->spare_permits, 1, __ATOMIC_RELAXED);
        STORE(pool->depot_count, pool->depot_count - 1);
        empty->first = pool->depot[pool->depot_count];
        empty->room = pool->batch;
        STORE(empty->count, pool->batch);
    }
    unlock_depot(pool);
}

/// Gets a new permit for a shelf that is full or has none. What it holds goes to the depot under the old one.
static void make_room(pool_state *pool, shelf *full) {
    if (LOAD(pool->spare_permits) == 0 || !try_lock_depot(pool))
        return;
    if (LOAD(pool->spare_permits) > 0) {
        __atomic_fetch_sub(&pool->spare_permits, 1, __ATOMIC_RELAXED);
        if (full->count > 0) {
            pool->depot[pool->depot_count] = full->first;
            STORE(pool->depot_count, pool->depot_count + 1);
        }
        full->first = NULL;
        full->room = pool->batch;
        STORE(full->count, 0);
    }
    unlock_depot(pool);
}

static void free_chain(pool_state *pool, block *chain) {
    while (chain) {
        block *next = chain->next;
        tl_runtime_get(NULL)->slow_dealloc(chain, pool->size, pool->alignment_mask);
        chain = next;
    }
    __atomic_fetch_add(&pool->spare_permits, 1, __ATOMIC_RELAXED);
}

static void clear_shelf(pool_state *pool, shelf *cleared) {
    STORE(cleared->count, 0);
    if (cleared->room > 0)
        free_chain(pool, cleared->first);
    cleared->first = NULL;
    cleared->room = 0;
}

// Threads

static thread_cache *first_cache(void) {
    return __atomic_load_n(&all_caches, __ATOMIC_ACQUIRE);
}

static void end_thread(void *value) {
    thread_cache *cache = value;
    own_cache = NULL;
    has_exited = true;
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
        const talon_class *type = LOAD(gates[slot]);
        if (type && type != CLOSED && enter(cache, slot, type))
            clear_shelf(&pools[slot], &cache->shelves[slot]);
        leave(cache);
    }
    __atomic_store_n(&cache->is_taken, false, __ATOMIC_RELEASE);
}

/// The other threads do not exist in the child. What one of them was moving is lost, rather than used twice.
static void after_fork_in_child(void) {
    for (thread_cache *cache = all_caches; cache; cache = cache->next) {
        if (cache->is_busy)
            memset(cache->shelves, 0, sizeof cache->shelves);
        cache->is_busy = false;
        cache->is_taken = cache == own_cache;
    }
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
        if (pools[slot].is_depot_locked)
            pools[slot].depot_count = 0;
        pools[slot].is_depot_locked = false;
    }
}

static thread_cache *claim_cache(void) {
    for (thread_cache *cache = first_cache(); cache; cache = cache->next)
        if (!LOAD(cache->is_taken) && !__atomic_exchange_n(&cache->is_taken, true, __ATOMIC_ACQUIRE))
            return cache;
    thread_cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        return NULL;
    cache->is_taken = true;
    cache->next = LOAD(all_caches);
    while (!__atomic_compare_exchange_n(&all_caches, &cache->next, cache, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        continue;
    return cache;
}

/// Null when there is no memory for one, and while the thread is ending.
static thread_cache *cache_of_this_thread(void) {
    if (own_cache || has_exited)
        return own_cache;
    thread_cache *cache = claim_cache();
    if (cache && pthread_setspecific(exit_key, cache) != 0)
        __atomic_store_n(&cache->is_taken, false, __ATOMIC_RELEASE);
    else
        own_cache = cache;
    return own_cache;
}

// In place of the runtime's functions

__attribute__((noinline)) static void *allocate_slowly(const talon_type *type, size_t size, size_t alignment_mask) {
    const size_t slot = slot_of(type);
    thread_cache *cache = slot < SLOT_COUNT ? cache_of_this_thread() : NULL;
    void *object = NULL;
    if (cache && enter(cache, slot, type)) {
        shelf *own = &cache->shelves[slot];
        if (!own->first)
            refill(&pools[slot], own);
        if (own->first && size <= pools[slot].size)
            object = take_block(own);
        else
            STORE(own->allocated, own->allocated + 1);
    }
    if (cache)
        leave(cache);
    return object ? object : tl_original_allocate(type, size, alignment_mask);
}

void *tl_pool_allocate(const talon_type *type, size_t size, size_t alignment_mask) {
    const size_t slot = home_slot(type);
    thread_cache *cache = own_cache;
    if (!LOAD(gates[slot]))
        return tl_original_allocate(type, size, alignment_mask);
    if (LIKELY(cache)) {
        shelf *own = &cache->shelves[slot];
        if (LIKELY(enter(cache, slot, type) && own->first && size <= pools[slot].size)) {
            void *object = take_block(own);
            leave(cache);
            return object;
        }
        leave(cache);
    }
    return allocate_slowly(type, size, alignment_mask);
}

static const talon_class *class_of(const block *dead) {
    return tl_pointer_strip(dead->type);
}

__attribute__((noinline)) static void deallocate_slowly(block *dead, size_t size, size_t alignment_mask) {
    const size_t slot = slot_of(class_of(dead));
    thread_cache *cache = slot < SLOT_COUNT ? cache_of_this_thread() : NULL;
    bool is_kept = false;
    if (cache && enter(cache, slot, class_of(dead))) {
        shelf *own = &cache->shelves[slot];
        if (own->count == own->room)
            make_room(&pools[slot], own);
        is_kept = own->count < own->room;
        if (is_kept)
            put_block(own, dead);
    }
    if (cache)
        leave(cache);
    if (!is_kept)
        tl_original_deallocate(dead, size, alignment_mask);
}

void tl_pool_deallocate(void *object, size_t size, size_t alignment_mask) {
    block *dead = object;
    const size_t slot = home_slot(class_of(dead));
    thread_cache *cache = own_cache;
    // A weak or unowned reference, or a place on the stack, shows in the counts. The runtime deals with those.
    if (!LOAD(gates[slot]) || __atomic_load_n(&dead->counts, __ATOMIC_ACQUIRE) != TL_COUNTS_FORGOTTEN) {
        tl_original_deallocate(object, size, alignment_mask);
        return;
    }
    if (LIKELY(cache)) {
        shelf *own = &cache->shelves[slot];
        if (LIKELY(enter(cache, slot, class_of(dead)) && own->count < own->room)) {
            put_block(own, dead);
            leave(cache);
            return;
        }
        leave(cache);
    }
    deallocate_slowly(dead, size, alignment_mask);
}

/// Half the cost of a pooled object's life is the atomic exchange in its last release, which an unshared object does
/// not need. Every release in the process comes here, so the common ones are done on the spot and cost no more.
void tl_pool_release(void *object) {
    const uint64_t one_strong = UINT64_C(1) << TL_COUNTS_STRONG_SHIFT;
    if ((intptr_t)object <= 0)
        return;
    uint64_t word = __atomic_load_n(tl_counts_word(object), __ATOMIC_ACQUIRE);
    while ((int64_t)word >= (int64_t)one_strong)
        if (__atomic_compare_exchange_n(tl_counts_word(object), &word, word - one_strong, true, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            return;
    if (word == TL_COUNTS_NEW && slot_of(class_of(object)) < SLOT_COUNT)
        tl_release_unshared(object, word);
    else if (!tl_counts_are_immortal(word))
        tl_original_release(object);
}

// The life of a pool. All of this holds tl_lock().

static size_t slot_of_pool(const pool_state *pool) {
    return (size_t)(pool - pools);
}

static void open_gate(const pool_state *pool) {
    __atomic_store_n(&gates[slot_of_pool(pool)], pool->type, __ATOMIC_RELEASE);
}

/// Afterwards no thread uses the pool until its gate opens again.
static void close_and_empty(pool_state *pool) {
    const size_t slot = slot_of_pool(pool);
    __atomic_store_n(&gates[slot], CLOSED, __ATOMIC_SEQ_CST);
    tl_threads_fence();
    for (thread_cache *cache = first_cache(); cache; cache = cache->next) {
        while (__atomic_load_n(&cache->is_busy, __ATOMIC_ACQUIRE))
            sched_yield();
        clear_shelf(pool, &cache->shelves[slot]);
    }
    while (pool->depot_count > 0)
        free_chain(pool, pool->depot[--pool->depot_count]);
}

/// Clears the gates that no pool's search has to pass, so that classes with no pool find an empty one at once.
static void tidy_gates(void) {
    bool is_needed[SLOT_COUNT] = {0};
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
        for (size_t at = home_slot(pools[slot].type); pools[slot].type && at != slot; at = (at + 1) % SLOT_COUNT)
            is_needed[at] = true;
        is_needed[slot] |= pools[slot].type != NULL;
    }
    for (size_t slot = 0; slot < SLOT_COUNT; slot++)
        if (!is_needed[slot])
            STORE(gates[slot], NULL);
}

static talon_status watch_threads(talon_error *error) {
    static bool has_key, has_fork_handler;
    has_key = has_key || pthread_key_create(&exit_key, end_thread) == 0;
    has_fork_handler = has_fork_handler || (has_key && pthread_atfork(NULL, NULL, after_fork_in_child) == 0);
    return has_fork_handler ? TALON_OK : tl_fail_memory(error);
}

static talon_status add_pool(const talon_class *type, size_t capacity, talon_pool **added, talon_error *error) {
    if (slot_of(type) < SLOT_COUNT)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "it has a pool already; remove that first");
    if (pool_count == TALON_POOL_LIMIT)
        return tl_fail(error, TALON_ERROR_LIMIT, "there are %d pools already", TALON_POOL_LIMIT);
    TL_TRY(watch_threads(error));
    const size_t share = capacity / MIN_BATCHES, batch = share > MAX_BATCH ? MAX_BATCH : share > 0 ? share : 1;
    block **depot = (block **)calloc(capacity / batch, sizeof *depot);
    const talon_status status = depot ? tl_redirect_for_pools(true, error) : tl_fail_memory(error);
    if (status != TALON_OK) {
        free((void *)depot);
        return status;
    }
    size_t slot = home_slot(type);
    while (pools[slot].type)
        slot = (slot + 1) % SLOT_COUNT;
    static uintptr_t serial;
    *added = (talon_pool *)(++serial << SLOT_BITS | slot);
    pools[slot] = (pool_state){.type = type,
                               .handle = *added,
                               .size = tl_live_instance_size(type),
                               .alignment_mask = tl_live_instance_alignment_mask(type),
                               .capacity = capacity,
                               .batch = (uint32_t)batch,
                               .spare_permits = capacity / batch,
                               .depot = depot};
    pool_count++;
    open_gate(&pools[slot]);
    return TALON_OK;
}

/// These have elements after their stored properties, so their objects differ in size.
static bool has_elements(const talon_class *type) {
    static const char *const roots[] = {"Swift.ManagedBuffer<", "Swift.__ContiguousArrayStorageBase",
                                        "Swift.__RawDictionaryStorage", "Swift.__RawSetStorage",
                                        "Swift.__StringStorage"};
    for (; type; type = talon_class_superclass(type))
        for (size_t i = 0; i < TL_COUNT(roots); i++)
            if (strncmp(talon_type_name(type), roots[i], strlen(roots[i])) == 0)
                return true;
    return false;
}

talon_status talon_pool_create(const talon_class *type, const talon_pool_options *options, talon_pool **pool,
                               talon_error *error) {
    TL_DEFER_TO_HOST(talon_pool_create, type, options, pool, error);
    talon_pool_options chosen = {0};
    TL_TRY(TL_OPTIONS_READ(&chosen, options, error));
    const size_t capacity = chosen.capacity ? chosen.capacity : TALON_POOL_DEFAULT_CAPACITY;
    if (capacity > MAX_CAPACITY)
        return tl_fail(error, TALON_ERROR_LIMIT, "a pool keeps at most %d blocks", MAX_CAPACITY);
    TL_TRY(tl_require_native_class(type, "pool", error));
    talon_status status = has_elements(type)
                              ? tl_fail(error, TALON_ERROR_UNSUPPORTED, "its objects hold elements, and differ in size")
                              : tl_redirect_prepare(error);
    if (status == TALON_OK) {
        tl_lock();
        status = add_pool(type, capacity, pool, error);
        tl_unlock();
    }
    return status == TALON_OK ? status : tl_fail_within(error, status, "cannot pool %s", talon_type_name(type));
}

/// Null for a pool that has been removed.
static pool_state *state_of(const talon_pool *handle) {
    pool_state *pool = &pools[(uintptr_t)handle % SLOT_COUNT];
    return pool->handle == handle ? pool : NULL;
}

void talon_pool_drain(talon_pool *pool) {
    TL_DEFER_VOID_TO_HOST(talon_pool_drain, pool);
    tl_lock();
    pool_state *state = state_of(pool);
    if (state) {
        close_and_empty(state);
        open_gate(state);
    }
    tl_unlock();
}

static talon_status remove_pool(pool_state *pool, talon_error *error) {
    TL_TRY(tl_redirect_for_pools(pool_count > 1, error));
    close_and_empty(pool);
    for (thread_cache *cache = first_cache(); cache; cache = cache->next)
        cache->shelves[slot_of_pool(pool)] = (shelf){0};
    free((void *)pool->depot);
    *pool = (pool_state){0};
    pool_count--;
    tidy_gates();
    return TALON_OK;
}

talon_status talon_pool_remove(talon_pool *pool, talon_error *error) {
    TL_DEFER_TO_HOST(talon_pool_remove, pool, error);
    tl_lock();
    pool_state *state = state_of(pool);
    const talon_status status = state ? remove_pool(state, error) : TALON_OK;
    tl_unlock();
    return status;
}

static talon_pool_statistics add_up(pool_state *pool) {
    // With the depot locked no batch moves, so none is counted twice.
    while (!try_lock_depot(pool))
        sched_yield();
    talon_pool_statistics statistics = {.kept = pool->depot_count * pool->batch, .capacity = pool->capacity};
    for (thread_cache *cache = first_cache(); cache; cache = cache->next) {
        shelf *each = &cache->shelves[slot_of_pool(pool)];
        statistics.reused += LOAD(each->reused);
        statistics.allocated += LOAD(each->allocated);
        statistics.kept += LOAD(each->count);
    }
    unlock_depot(pool);
    return statistics;
}

talon_pool_statistics talon_pool_get_statistics(const talon_pool *pool) {
    TL_DEFER_TO_HOST(talon_pool_get_statistics, pool);
    tl_lock();
    pool_state *state = state_of(pool);
    const talon_pool_statistics statistics = state ? add_up(state) : (talon_pool_statistics){0};
    tl_unlock();
    return statistics;
}
