// Growable arrays on the heap. All zeros is an empty one.
#ifndef TL_BASE_ARRAY_H
#define TL_BASE_ARRAY_H

#include <talon/base.h>

#include <stdlib.h>

TALON_BEGIN

#define TL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define TL_ARRAY(type)                                                                                                 \
    struct {                                                                                                           \
        __typeof__(type) *TALON_NULLABLE items;                                                                        \
        size_t count, capacity;                                                                                        \
    }

/// Makes room for `extra` more items. False when memory runs out, and then the array is as it was.
#define TL_RESERVE(array, extra)                                                                                       \
    ((extra) <= (array)->capacity - (array)->count ||                                                                  \
     tl_array_grow(&(array)->items, &(array)->capacity, (array)->count + (extra), sizeof *(array)->items))

/// Appends one item. False when memory runs out.
#define TL_PUSH(array, ...) (TL_RESERVE(array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

#define TL_ARRAY_FREE(array)                                                                                           \
    (free((void *)(array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/// `items` is the address of the array's pointer.
bool tl_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

TALON_END

#endif
