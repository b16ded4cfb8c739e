// Entries and claims by address. Neighbours in the program are neighbours here, so patching thousands of functions in
// a row seldom misses the cache. The caller holds tl_lock().
#ifndef TL_PATCH_INDEX_H
#define TL_PATCH_INDEX_H

#include <talon/base.h>

TALON_BEGIN

enum {
    TL_BUCKET_SIZE = 128
};

/// The lists of what starts in TL_BUCKET_SIZE aligned bytes.
typedef struct tl_bucket {
    struct tl_entry *TALON_NULLABLE entries;
    struct tl_claim *TALON_NULLABLE claims;
} tl_bucket;

/// Null if nothing was ever added near `address`.
tl_bucket *TALON_NULLABLE tl_bucket_find(uintptr_t address);

/// Null when memory runs out.
tl_bucket *TALON_NULLABLE tl_bucket_obtain(uintptr_t address);

/// Memory for what the lists hold. It is never freed.
void *TALON_NULLABLE tl_index_allocate(size_t size);

TALON_END

#endif
