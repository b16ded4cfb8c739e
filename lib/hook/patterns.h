// What observers and the recorder both need to apply a pattern to the whole process.
#ifndef TL_HOOK_PATTERNS_H
#define TL_HOOK_PATTERNS_H

#include "base/array.h"
#include "base/error.h"
#include "image/image.h"

TALON_BEGIN

typedef TL_ARRAY(const tl_image *) tl_pinned_images;

/// Pins `image` and appends it, unless it has no Swift code, is gone or is listed already.
talon_status tl_pinned_add(tl_pinned_images *images, const tl_image *image, talon_error *TALON_NULLABLE error);

/// Does that for every image that is loaded.
talon_status tl_pinned_add_all(tl_pinned_images *images, talon_error *TALON_NULLABLE error);

void tl_pinned_free(tl_pinned_images *images);

/// Fails with TALON_ERROR_NOT_FOUND, and the names in `images` that are nearest to `pattern`.
talon_status tl_fail_no_match(const char *pattern, const tl_image *TALON_NONNULL const *TALON_NULLABLE images,
                              size_t count, talon_error *TALON_NULLABLE error);

TALON_END

#endif
