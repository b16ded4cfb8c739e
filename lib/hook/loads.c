#include "hook/loads.h"

#include "hook/hook.h"
#include "hook/wrap.h"
#include "image/live.h"
#include "meta/runtime.h"

#ifdef __APPLE__
#include "os/images.h"

#include <mach-o/dyld.h>
#endif

static tl_load_watcher *current_watcher;

static void notify(const void *address_in_image) {
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_CALLBACK);
    tl_load_watcher *watcher = __atomic_load_n(&current_watcher, __ATOMIC_ACQUIRE);
    const tl_image *image = watcher ? tl_image_containing((uintptr_t)address_in_image) : NULL;
    if (image)
        watcher(image);
    tl_wrap_unhold(held);
}

#ifdef __APPLE__

static void image_added(const struct mach_header *header, intptr_t slide) {
    (void)slide;
    notify(header);
}

// dyld first reports the images that are there, and never forgets a callback.
talon_status tl_loads_watch(tl_load_watcher *watcher, talon_error *error) {
    static bool is_registered;
    (void)error;
    if (!is_registered) {
        // Callbacks run in the order of registration, and notify() needs the list of images to have heard first.
        (void)tl_os_images_version();
        _dyld_register_func_for_add_image(image_added);
    }
    is_registered = true;
    __atomic_store_n(&current_watcher, watcher, __ATOMIC_RELEASE);
    return TALON_OK;
}

talon_status tl_loads_unwatch(talon_error *error) {
    (void)error;
    __atomic_store_n(&current_watcher, NULL, __ATOMIC_RELEASE);
    return TALON_OK;
}

#else

static talon_hook *hook;

// Code in observe_stubs.S, and what that calls.
void tl_loads_entry(void);
tl_wrap_enter tl_loads_enter;

/// The first constructor of every Swift image hands the runtime a record that lies in the image.
tl_wrap_call *tl_loads_enter(tl_frame *entry, const tl_link *link) {
    (void)link;
    notify((const void *)entry->gpr[0]);
    return NULL;
}

talon_status tl_loads_watch(tl_load_watcher *watcher, talon_error *error) {
    __atomic_store_n(&current_watcher, watcher, __ATOMIC_RELEASE);
    if (hook)
        return TALON_OK;
    const void *entry = tl_runtime_symbol("swift_addNewDSOImage");
    if (!entry)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "the Swift runtime does not name its function for new images");
    talon_hook *made = tl_hook_create();
    if (!made)
        return tl_fail_memory(error);
    talon_status status =
        tl_hook_add_entry(made, entry, 0, &(tl_link_spec){.code = (const void *)tl_loads_entry}, error);
    if (status == TALON_OK)
        status = tl_hook_commit(made, error);
    if (status == TALON_OK)
        hook = made;
    else
        talon_hook_remove(made, NULL);
    return status;
}

talon_status tl_loads_unwatch(talon_error *error) {
    __atomic_store_n(&current_watcher, NULL, __ATOMIC_RELEASE);
    TL_TRY(talon_hook_remove(hook, error));
    hook = NULL;
    return TALON_OK;
}

#endif
