// Swift's variant of Punycode (RFC 3492), in which identifiers outside ASCII are mangled.
#ifndef TL_MANGLE_PUNYCODE_H
#define TL_MANGLE_PUNYCODE_H

#include "base/arena.h"

TALON_BEGIN

/// The UTF-8 text of `*length` encoded bytes; `*length` becomes its length. NULL if they are malformed.
const char *TALON_NULLABLE tl_punycode_decode(tl_arena *arena, const char *encoded, size_t *length);

TALON_END

#endif
