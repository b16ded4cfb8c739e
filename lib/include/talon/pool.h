// Pools: the memory of a class's dead objects is kept and given to its next ones.
#ifndef TALON_POOL_H
#define TALON_POOL_H

#include "base.h"

TALON_BEGIN

typedef struct talon_pool talon_pool;

enum {
    TALON_POOL_DEFAULT_CAPACITY = 4096,
    TALON_POOL_LIMIT = 64 ///< How many pools there can be at once.
};

typedef struct talon_pool_options {
    size_t size;     ///< sizeof(talon_pool_options)
    size_t capacity; ///< The most blocks that the pool keeps, over all threads. 0 means the default.
} talon_pool_options;

typedef struct talon_pool_statistics {
    uint64_t reused;    ///< Objects that got a kept block.
    uint64_t allocated; ///< Objects that got new memory, because the pool had none at hand.
    size_t kept;        ///< Blocks that the pool holds now. Never more than `capacity`.
    size_t capacity;
} talon_pool_statistics;

/// Pools the objects of exactly `type`, not those of its subclasses, whichever code makes them and in whichever image.
///
/// Init and deinit run as usual. An object may die on any thread, and may outlive the pool. One that a weak or unowned
/// reference still points to when it dies is left to the runtime. A class has at most one pool.
TALON_API talon_status talon_pool_create(const talon_class *type, const talon_pool_options *TALON_NULLABLE options,
                                         talon_pool *TALON_NULLABLE *TALON_NONNULL pool,
                                         talon_error *TALON_NULLABLE error);

/// Frees every block that the pool keeps, those of other threads too. The pool stays in use.
TALON_API void talon_pool_drain(talon_pool *pool);

/// Drains the pool and ends it. Other threads may be making and releasing objects meanwhile. After the last pool the
/// runtime's code is as it was. On failure the pool stays.
///
/// The handle stays safe to use: removing or draining it again does nothing, and its statistics are zeros.
TALON_API talon_status talon_pool_remove(talon_pool *pool, talon_error *TALON_NULLABLE error);

TALON_API talon_pool_statistics talon_pool_get_statistics(const talon_pool *pool);

TALON_END

#endif
