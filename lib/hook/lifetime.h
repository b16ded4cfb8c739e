// Knowing one object from all others, without keeping it alive.
#ifndef TL_HOOK_LIFETIME_H
#define TL_HOOK_LIFETIME_H

#include <talon/base.h>

TALON_BEGIN

/// All zeros stands for no object. It must not move. Any thread may test it while one thread begins or ends it.
typedef struct tl_lifetime {
    talon_object *TALON_NULLABLE object;
    void *TALON_NULLABLE weak;
    int kind;
} tl_lifetime;

/// Call it before beginning with a Swift object, and without tl_lock(): it asks the loader for names.
void tl_lifetime_prepare(void);

/// An object that is not Swift's is only remembered by its address: call tl_lifetime_expire() when it dies.
void tl_lifetime_begin(tl_lifetime *lifetime, talon_object *TALON_NULLABLE object, bool is_swift);
void tl_lifetime_expire(tl_lifetime *lifetime);
void tl_lifetime_end(tl_lifetime *lifetime);

/// Whether `receiver` is the object, and not a later one at its address.
bool tl_lifetime_is(const tl_lifetime *lifetime, uint64_t receiver);

bool tl_lifetime_is_over(const tl_lifetime *lifetime);

TALON_END

#endif
