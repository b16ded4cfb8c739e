// One set of hooks in a process that has two copies of the library.
//
// A program may have Talon linked in statically, and be run under `talon run`, which loads the shared library. The copy
// that the loader finds by name is the host. Each public function that changes the process, or takes a handle from one
// that does, starts with TL_DEFER_TO_HOST().
#ifndef TL_BASE_HOST_H
#define TL_BASE_HOST_H

#include <talon/base.h>

TALON_BEGIN

/// Null when this copy is the host. That is settled on first use, and the answer for `name` is kept in `*cache`.
void *TALON_NULLABLE tl_host_function(const char *name, void *TALON_NULLABLE *TALON_NONNULL cache);

#define TL_HOST_OF(function) ((__typeof__(&(function)))tl_host_function(#function, &tl_host_cache))

/// Returns what the host's `function` does, if another copy is the host.
#define TL_DEFER_TO_HOST(function, ...)                                                                                \
    do {                                                                                                               \
        static void *tl_host_cache;                                                                                    \
        if (TL_HOST_OF(function))                                                                                      \
            return TL_HOST_OF(function)(__VA_ARGS__);                                                                  \
    } while (0)

/// Likewise for a function with no result.
#define TL_DEFER_VOID_TO_HOST(function, ...)                                                                           \
    do {                                                                                                               \
        static void *tl_host_cache;                                                                                    \
        if (TL_HOST_OF(function)) {                                                                                    \
            TL_HOST_OF(function)(__VA_ARGS__);                                                                         \
            return;                                                                                                    \
        }                                                                                                              \
    } while (0)

TALON_END

#endif
