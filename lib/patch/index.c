#include "patch/index.h"

#include "base/arena.h"
#include "base/map.h"

enum {
    BUCKETS = 32,
    SHELF_SIZE = BUCKETS * TL_BUCKET_SIZE,
};

static tl_arena memory;
/// From an address divided by SHELF_SIZE, plus one, to its array of buckets.
static tl_map shelves;
static uintptr_t last_key;
static tl_bucket *last_shelf;

static uintptr_t key_of(uintptr_t address) {
    return address / SHELF_SIZE + 1;
}

tl_bucket *tl_bucket_find(uintptr_t address) {
    if (key_of(address) != last_key) {
        last_key = key_of(address);
        last_shelf = tl_map_get(&shelves, last_key);
    }
    return last_shelf ? &last_shelf[address / TL_BUCKET_SIZE % BUCKETS] : NULL;
}

tl_bucket *tl_bucket_obtain(uintptr_t address) {
    if (!tl_bucket_find(address) && tl_map_reserve(&shelves, 1)) {
        last_shelf = tl_arena_array(&memory, BUCKETS, sizeof(tl_bucket));
        tl_map_put(&shelves, last_key, (uintptr_t)last_shelf);
    }
    return tl_bucket_find(address);
}

void *tl_index_allocate(size_t size) {
    return tl_arena_alloc(&memory, size);
}
