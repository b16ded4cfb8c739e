// Sees every object that the Swift runtime makes and frees, in every image, whenever it was loaded.
//
// The runtime's entry points are redirected while there is a watcher or a pool, and restored after the last.
#ifndef TL_OBJECT_ALLOCATION_H
#define TL_OBJECT_ALLOCATION_H

#include "base/error.h"

TALON_BEGIN

/// Both run on the thread that makes or frees the object, for class instances only (not boxes or closure contexts),
/// pooled ones included. One on the stack is never seen made, but may be seen freed. They must not call Swift code.
typedef struct tl_allocation_watcher {
    /// After allocation and before init. `caller` is the return address in the function that asked.
    void (*allocated)(talon_object *object, const talon_class *type, size_t size, const void *caller);
    /// After deinit, or after an init that failed, and before the memory is reused. The object may be older than the
    /// watcher.
    void (*freed)(talon_object *object, const talon_class *type);
} tl_allocation_watcher;

/// Starts calling `watcher`, which must be static. There is at most one.
talon_status tl_allocation_watch(const tl_allocation_watcher *watcher, talon_error *TALON_NULLABLE error);

/// Stops. A thread that is inside a callback finishes it.
talon_status tl_allocation_unwatch(talon_error *TALON_NULLABLE error);

TALON_END

#endif
