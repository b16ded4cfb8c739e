// Finds the binary of an Apple bundle.
#ifndef TL_IMAGE_BUNDLE_H
#define TL_IMAGE_BUNDLE_H

#include "base/error.h"

TALON_BEGIN

/// Writes the path of the binary that `folder` stands for into `path`, which holds PATH_MAX bytes.
talon_status tl_bundle_find_binary(const char *folder, char *path, talon_error *TALON_NULLABLE error);

TALON_END

#endif
