// Open addressing with linear probing, at most three quarters full.
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 16
};

static uint64_t mix(uint64_t value) {
    value *= 0x9e3779b97f4a7c15U;
    return value ^ value >> 32;
}

/// The entry that holds `key`, or the unused one where it would go.
static tl_map_entry *probe(const tl_map *map, uint64_t key) {
    const size_t mask = map->capacity - 1;
    size_t at = mix(key) & mask;
    while (map->entries[at].key != key && map->entries[at].key != 0)
        at = (at + 1) & mask;
    return &map->entries[at];
}

uint64_t *tl_map_find(const tl_map *map, uint64_t key) {
    if (map->count == 0)
        return NULL;
    tl_map_entry *entry = probe(map, key);
    return entry->key ? &entry->value : NULL;
}

void *tl_map_get(const tl_map *map, uint64_t key) {
    const uint64_t *value = tl_map_find(map, key);
    return value ? (void *)(uintptr_t)*value : NULL;
}

bool tl_map_reserve(tl_map *map, size_t extra) {
    if (extra > SIZE_MAX / 8)
        return false;
    size_t capacity = map->capacity ? map->capacity : FIRST_CAPACITY;
    while (map->count + extra > capacity / 4 * 3)
        capacity *= 2;
    if (capacity == map->capacity)
        return true;
    const tl_map grown = {calloc(capacity, sizeof *map->entries), map->count, capacity};
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *probe(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

bool tl_map_put(tl_map *map, uint64_t key, uint64_t value) {
    if (!tl_map_reserve(map, 1) && !tl_map_find(map, key))
        return false;
    tl_map_entry *entry = probe(map, key);
    map->count += entry->key == 0;
    *entry = (tl_map_entry){key, value};
    return true;
}

void tl_map_remove(tl_map *map, uint64_t key) {
    if (!tl_map_find(map, key))
        return;
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(probe(map, key) - map->entries);
    // Later entries of the run move back, so that no probe meets a gap before its key.
    for (size_t at = (hole + 1) & mask; map->entries[at].key; at = (at + 1) & mask) {
        const size_t home = mix(map->entries[at].key) & mask;
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].key = 0;
    map->count--;
}

void tl_map_free(tl_map *map) {
    free(map->entries);
    *map = (tl_map){0};
}

uint64_t tl_hash(const void *bytes, size_t length) {
    const char *at = bytes;
    uint64_t hash = mix(length + 1);
    for (; length >= sizeof hash; length -= sizeof hash, at += sizeof hash) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        hash = mix(hash ^ word);
    }
    uint64_t tail = 0;
    for (size_t i = 0; i < length; i++)
        tail = tail << 8 | (uint8_t)at[i];
    hash = mix(mix(hash ^ tail));
    return hash ? hash : 1;
}
