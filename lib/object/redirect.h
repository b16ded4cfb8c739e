// What the runtime's allocation is redirected to, and how that gets back to the runtime.
#ifndef TL_OBJECT_REDIRECT_H
#define TL_OBJECT_REDIRECT_H

#include "base/error.h"

TALON_BEGIN

typedef void *tl_allocate_function(const talon_type *type, size_t size, size_t alignment_mask);
typedef void tl_deallocate_function(void *object, size_t size, size_t alignment_mask);
typedef void tl_release_function(void *TALON_NULLABLE object);

/// swift_allocObject, swift_deallocClassInstance and swift_release as they were. Set before the first redirection, and
/// never changed.
extern tl_allocate_function *TALON_NULLABLE tl_original_allocate;
extern tl_deallocate_function *TALON_NULLABLE tl_original_deallocate;
extern tl_release_function *TALON_NULLABLE tl_original_release;

/// They stand in for those: see pool.c.
tl_allocate_function tl_pool_allocate;
tl_deallocate_function tl_pool_deallocate;
tl_release_function tl_pool_release;

/// Finds the runtime's functions and gets them ready. It takes the loader's lock, so call it before tl_lock().
talon_status tl_redirect_prepare(talon_error *TALON_NULLABLE error);

/// Says whether there are pools, and redirects or restores the runtime to suit. The caller holds tl_lock().
talon_status tl_redirect_for_pools(bool has_pools, talon_error *TALON_NULLABLE error);

TALON_END

#endif
