// Remembers what a member's name meant for a type, so that the calls which take a name search for it only once.
//
// A type lives for ever, and so does what is remembered of it. Only successes are, so the program's own names bound it.
#ifndef TL_OBJECT_MEMO_H
#define TL_OBJECT_MEMO_H

#include "base/error.h"

TALON_BEGIN

/// Fills in `size` bytes at `meaning`.
typedef talon_status tl_memo_search(const talon_type *type, const char *name, void *meaning,
                                    talon_error *TALON_NULLABLE error);

/// What `search` gave for this type and name, which it runs the first time. Any thread may call it, and none waits, so
/// threads that race may each search; what they find is all kept.
talon_status tl_memo_get(tl_memo_search *search, size_t size, const talon_type *type, const char *name,
                         const void *TALON_NULLABLE *TALON_NONNULL meaning, talon_error *TALON_NULLABLE error);

TALON_END

#endif
