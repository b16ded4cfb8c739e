// The runtime's own entries are patched, and not each image's references to them. So it makes no difference whether the
// runtime is shared or static, or when an image is loaded.
#include "object/allocation.h"

#include "image/live.h"
#include "meta/runtime.h"
#include "object/redirect.h"
#include "os/threads.h"
#include "patch/transaction.h"

#include <talon/type.h>

typedef void abandon_function(void *object, const talon_type *type, size_t size, size_t alignment_mask);

typedef struct runtime_entries {
    tl_entry *allocate, *deallocate, *release;
    tl_entry *abandon; ///< Frees an object whose init failed. A program with a static runtime may lack it.
} runtime_entries;

tl_allocate_function *tl_original_allocate;
tl_deallocate_function *tl_original_deallocate;
tl_release_function *tl_original_release;
static abandon_function *original_abandon;

// tl_lock() guards these. Allocating threads read the watcher without it.
static runtime_entries entries;
static bool pools_exist;
static const tl_allocation_watcher *current_watcher;

/// The object that this thread is abandoning, which some runtimes pass on to swift_deallocClassInstance.
static _Thread_local const void *abandoned;

static void *watched_allocate(const talon_type *type, size_t size, size_t alignment_mask) {
    talon_object *object = tl_pool_allocate(type, size, alignment_mask);
    const tl_allocation_watcher *watcher = __atomic_load_n(&current_watcher, __ATOMIC_ACQUIRE);
    if (watcher && talon_type_is_class(type))
        watcher->allocated(object, type, size, tl_pointer_strip(__builtin_return_address(0)));
    return object;
}

static void report_freed(talon_object *object) {
    const tl_allocation_watcher *watcher = __atomic_load_n(&current_watcher, __ATOMIC_ACQUIRE);
    if (watcher && object && object != abandoned)
        watcher->freed(object, talon_object_class(object));
}

static void watched_deallocate(void *object, size_t size, size_t alignment_mask) {
    report_freed(object);
    tl_pool_deallocate(object, size, alignment_mask);
}

static void watched_abandon(void *object, const talon_type *type, size_t size, size_t alignment_mask) {
    const void *outer = abandoned;
    report_freed(object);
    abandoned = object;
    original_abandon(object, type, size, alignment_mask);
    abandoned = outer;
}

static talon_status prepare_entry(const char *name, bool is_optional, tl_entry **entry, talon_error *error) {
    const void *function = tl_pointer_strip(tl_runtime_symbol(name));
    if (!function)
        return is_optional ? TALON_OK : tl_runtime_fail_dropped(error, name);
    const tl_image *image = tl_image_containing((uintptr_t)function);
    tl_range range = {0};
    const bool is_sized =
        image && tl_function_containing(image, (uintptr_t)function, &range) && range.start == (uintptr_t)function;
    const talon_status status = tl_entry_prepare(function, is_sized ? range.size : 0, entry, error);
    return status == TALON_OK ? status : tl_fail_within(error, status, "cannot redirect the runtime's %s", name);
}

static const void *original_of(const tl_entry *entry) {
    return entry ? tl_pointer_sign(tl_entry_original(entry), TL_SCHEMA_C_FUNCTION, NULL) : NULL;
}

talon_status tl_redirect_prepare(talon_error *error) {
    if (__atomic_load_n(&tl_original_allocate, __ATOMIC_ACQUIRE))
        return TALON_OK;
    if (!tl_runtime_get(error))
        return TALON_ERROR_NOT_FOUND;
    runtime_entries found = {0};
    TL_TRY(prepare_entry("swift_allocObject", false, &found.allocate, error));
    TL_TRY(prepare_entry("swift_deallocClassInstance", false, &found.deallocate, error));
    TL_TRY(prepare_entry("swift_release", false, &found.release, error));
    TL_TRY(prepare_entry("swift_deallocPartialClassInstance", true, &found.abandon, error));
    tl_lock();
    if (!entries.allocate) {
        entries = found;
        original_abandon = (abandon_function *)original_of(found.abandon);
        tl_original_release = (tl_release_function *)original_of(found.release);
        tl_original_deallocate = (tl_deallocate_function *)original_of(found.deallocate);
        __atomic_store_n(&tl_original_allocate, (tl_allocate_function *)original_of(found.allocate), __ATOMIC_RELEASE);
    }
    tl_unlock();
    return TALON_OK;
}

static void send(tl_transaction *transaction, tl_entry *entry, const void *destination) {
    if (entry && destination)
        tl_transaction_arm(transaction, entry, tl_pointer_strip(destination));
    else if (entry)
        tl_transaction_disarm(transaction, entry);
}

static talon_status redirect(bool has_pools, bool is_watched, talon_error *error) {
    tl_allocate_function *allocate = is_watched ? watched_allocate : has_pools ? tl_pool_allocate : NULL;
    tl_deallocate_function *deallocate = is_watched ? watched_deallocate : has_pools ? tl_pool_deallocate : NULL;
    tl_transaction transaction = {0};
    send(&transaction, entries.abandon, is_watched ? (const void *)watched_abandon : NULL);
    send(&transaction, entries.release, has_pools ? (const void *)tl_pool_release : NULL);
    send(&transaction, entries.deallocate, (const void *)deallocate);
    send(&transaction, entries.allocate, (const void *)allocate);
    return tl_transaction_commit(&transaction, error);
}

talon_status tl_redirect_for_pools(bool has_pools, talon_error *error) {
    if (has_pools != pools_exist)
        TL_TRY(redirect(has_pools, current_watcher != NULL, error));
    pools_exist = has_pools;
    return TALON_OK;
}

static talon_status set_watcher(const tl_allocation_watcher *watcher, talon_error *error) {
    if (watcher && current_watcher)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "objects are being counted already");
    if (watcher != current_watcher)
        TL_TRY(redirect(pools_exist, watcher != NULL, error));
    __atomic_store_n(&current_watcher, watcher, __ATOMIC_RELEASE);
    return TALON_OK;
}

talon_status tl_allocation_watch(const tl_allocation_watcher *watcher, talon_error *error) {
    TL_TRY(tl_redirect_prepare(error));
    tl_lock();
    const talon_status status = set_watcher(watcher, error);
    tl_unlock();
    return status;
}

talon_status tl_allocation_unwatch(talon_error *error) {
    tl_lock();
    const talon_status status = set_watcher(NULL, error);
    tl_unlock();
    return status;
}
