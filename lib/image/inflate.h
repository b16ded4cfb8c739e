// Unpacks zlib streams, which distributions use for debug sections. The library cannot link zlib itself.
#ifndef TL_IMAGE_INFLATE_H
#define TL_IMAGE_INFLATE_H

#include <talon/base.h>

TALON_BEGIN

/// False unless `packed` is a valid stream of exactly `plain_size` bytes.
bool tl_inflate(const uint8_t *packed, size_t packed_size, uint8_t *plain, size_t plain_size);

TALON_END

#endif
