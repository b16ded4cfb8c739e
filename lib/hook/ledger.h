// A map from addresses to records that any thread may use: for calls that end elsewhere than they began, and can be
// found again only by their task or their coroutine's buffer. Live keys of different
// users never collide, because they are addresses of different things.
#ifndef TL_HOOK_LEDGER_H
#define TL_HOOK_LEDGER_H

#include <talon/base.h>

TALON_BEGIN

void *TALON_NULLABLE tl_ledger_get(const void *key);

/// Null removes the key. False when memory runs out, which cannot happen for a key that is present.
bool tl_ledger_set(const void *key, void *TALON_NULLABLE value);

TALON_END

#endif
