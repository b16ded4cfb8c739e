#include "base/array.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 4
};

bool tl_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    size_t count = *capacity ? *capacity * 2 : FIRST_CAPACITY;
    if (count < needed)
        count = needed;
    size_t bytes;
    if (__builtin_mul_overflow(count, item_size, &bytes))
        return false;
    void *old;
    memcpy(&old, items, sizeof old);
    void *grown = realloc(old, bytes);
    if (!grown)
        return false;
    memcpy(items, &grown, sizeof grown);
    *capacity = count;
    return true;
}
