// Mapping and changing pages on Darwin.
//
// No page may be writable and executable at once there, and the page being patched may hold the code that patches it.
// So code is changed in a draft, which is then mapped over it.
#ifdef __APPLE__
#include "os/pages.h"

#include <TargetConditionals.h>
#include <errno.h>
#include <libkern/OSCacheControl.h>
#include <mach/mach.h>
#include <string.h>
#include <unistd.h>

_Static_assert(TL_PAGE_READ == VM_PROT_READ && TL_PAGE_WRITE == VM_PROT_WRITE && TL_PAGE_EXECUTE == VM_PROT_EXECUTE,
               "protections are passed on as they are");

static bool succeeded(kern_return_t result) {
    if (result == KERN_PROTECTION_FAILURE)
        errno = EACCES;
    else if (result != KERN_SUCCESS)
        errno = result == KERN_NO_SPACE || result == KERN_RESOURCE_SHORTAGE ? ENOMEM : EINVAL;
    return result == KERN_SUCCESS;
}

talon_status tl_regions_open(tl_regions *regions, talon_error *error) {
    (void)regions;
    (void)error;
    return TALON_OK;
}

bool tl_regions_seek(tl_regions *regions, uintptr_t address, tl_region *region) {
    enum {
        ANY_DEPTH = 1024 ///< The shared cache is a map inside the map, and only the inner one has true protections.
    };
    (void)regions;
    vm_address_t start = address;
    vm_size_t size = 0;
    natural_t depth = ANY_DEPTH;
    vm_region_submap_short_info_data_64_t information;
    mach_msg_type_number_t count = VM_REGION_SUBMAP_SHORT_INFO_COUNT_64;
    if (vm_region_recurse_64(mach_task_self(), &start, &size, &depth, (vm_region_recurse_info_t)&information, &count) !=
        KERN_SUCCESS)
        return false;
    *region = (tl_region){start, start + size, (unsigned)information.protection & (unsigned)VM_PROT_ALL};
    return true;
}

void tl_regions_close(tl_regions *regions) {
    (void)regions;
}

#if TARGET_OS_IPHONE && !TARGET_OS_SIMULATOR && !TARGET_OS_MACCATALYST
bool tl_code_writable(void) {
    return false;
}
#else
/// libSystem exports it, but the SDK has no header for it.
int csops(pid_t process, unsigned operation, void *result, size_t size);

/// A trial cannot tell: under the hardened runtime the change succeeds, and running the page kills the process.
bool tl_code_writable(void) {
    enum {
        GET_STATUS = 0,
        SIGNING_ENFORCED = 0x1000,
    };
    uint32_t status = 0;
    return csops(getpid(), GET_STATUS, &status, sizeof status) == 0 && !(status & SIGNING_ENFORCED);
}
#endif

/// The main thread's stack is mapped whole from the start, so nothing can be in its way.
bool tl_pages_map_at(uintptr_t address, size_t size) {
    vm_address_t pages = address;
    return vm_allocate(mach_task_self(), &pages, size, VM_FLAGS_FIXED) == KERN_SUCCESS;
}

static bool map_over(vm_address_t to, vm_address_t from, size_t size, boolean_t copy, vm_prot_t *protection) {
    vm_prot_t most;
    return succeeded(vm_remap(mach_task_self(), &to, size, 0, VM_FLAGS_FIXED | VM_FLAGS_OVERWRITE, mach_task_self(),
                              from, copy, protection, &most, VM_INHERIT_COPY));
}

talon_status tl_pages_map_again(void *pages, const void *code, size_t size, talon_error *error) {
    vm_prot_t protection = VM_PROT_NONE;
    if (map_over((vm_address_t)pages, (vm_address_t)code, size, FALSE, &protection) &&
        (protection & VM_PROT_EXECUTE ||
         succeeded(vm_protect(mach_task_self(), (vm_address_t)pages, size, FALSE, TL_PAGE_CODE))))
        return TALON_OK;
    return tl_fail_errno(error, "this process can neither write code nor map Talon's own a second time");
}

bool tl_pages_open(tl_opening *opening) {
    const tl_region *region = &opening->region;
    const size_t size = region->end - region->start;
    vm_address_t bytes = region->start;
    if (!(region->protection & TL_PAGE_EXECUTE)) {
        // A private copy may be written even where the mapping's maximum protection forbids it.
        if (!succeeded(vm_protect(mach_task_self(), bytes, size, FALSE, TL_PAGE_DATA | VM_PROT_COPY)))
            return false;
    } else {
        if (!succeeded(tl_code_writable() ? vm_allocate(mach_task_self(), &bytes, size, VM_FLAGS_ANYWHERE)
                                          : KERN_PROTECTION_FAILURE))
            return false;
        memcpy((void *)bytes, (const void *)region->start, size);
    }
    opening->bytes = (uint8_t *)bytes;
    return true;
}

bool tl_pages_close(tl_opening *opening) {
    const tl_region *region = &opening->region;
    const size_t size = region->end - region->start;
    const vm_address_t bytes = (vm_address_t)opening->bytes;
    if (!succeeded(vm_protect(mach_task_self(), bytes, size, FALSE, (vm_prot_t)region->protection)))
        return false;
    if (bytes != region->start) {
        vm_prot_t protection = VM_PROT_NONE;
        if (!map_over(region->start, bytes, size, TRUE, &protection)) {
            vm_protect(mach_task_self(), bytes, size, FALSE, TL_PAGE_DATA);
            return false;
        }
        vm_deallocate(mach_task_self(), bytes, size);
        tl_code_changed(region->start, size);
    }
    opening->bytes = NULL;
    return true;
}

void tl_code_changed(uintptr_t address, size_t size) {
    sys_icache_invalidate((void *)address, size);
}

#endif
