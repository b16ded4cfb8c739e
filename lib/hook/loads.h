// Notice of Swift images that are loaded later.
#ifndef TL_HOOK_LOADS_H
#define TL_HOOK_LOADS_H

#include "image/image.h"

#include <talon/hook.h>

TALON_BEGIN

/// Runs on the thread that loads `image`, under the loader's lock, before any Swift code of the image has run.
typedef void tl_load_watcher(const tl_image *image);

/// Calls `watcher`, in place of any earlier one, for each Swift image that is loaded from now on. Fails where the
/// runtime cannot be hooked. One thread at a time calls this and tl_loads_unwatch().
talon_status tl_loads_watch(tl_load_watcher *watcher, talon_error *TALON_NULLABLE error);

/// Puts back what tl_loads_watch() changed, where the system allows that, and stops the calls.
talon_status tl_loads_unwatch(talon_error *TALON_NULLABLE error);

TALON_END

#endif
