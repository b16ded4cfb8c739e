// A hash map from non-zero 64-bit keys to 64-bit values. All zeros is an empty one.
#ifndef TL_BASE_MAP_H
#define TL_BASE_MAP_H

#include <talon/base.h>

TALON_BEGIN

typedef struct tl_map_entry {
    uint64_t key; ///< 0 in an unused entry.
    uint64_t value;
} tl_map_entry;

/// To visit every pair, read the `capacity` entries and skip the unused ones.
typedef struct tl_map {
    tl_map_entry *TALON_NULLABLE entries;
    size_t count, capacity;
} tl_map;

/// The value of `key`, valid until the map next changes, or null.
uint64_t *TALON_NULLABLE tl_map_find(const tl_map *map, uint64_t key);

/// The value of `key` as a pointer, or null.
void *TALON_NULLABLE tl_map_get(const tl_map *map, uint64_t key);

/// Makes room, so that the next `extra` puts cannot fail.
bool tl_map_reserve(tl_map *map, size_t extra);

/// Adds or overwrites. False when memory runs out.
bool tl_map_put(tl_map *map, uint64_t key, uint64_t value);

void tl_map_remove(tl_map *map, uint64_t key);

void tl_map_free(tl_map *map);

/// A non-zero hash of some bytes. Different bytes can collide.
uint64_t tl_hash(const void *bytes, size_t length);

TALON_END

#endif
