// What every system does alike with pages: finding room near an address.
#include "os/pages.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LOWEST_ADDRESS = 1 << 20, ///< Leaves null pointers with large offsets faulting.
    CANDIDATES = 16,
    PROBES = 256,
};

size_t tl_page_size(void) {
    static _Atomic size_t known;
    size_t size = atomic_load_explicit(&known, memory_order_relaxed);
    if (!size) {
        size = (size_t)sysconf(_SC_PAGESIZE);
        atomic_store_explicit(&known, size, memory_order_relaxed);
    }
    return size;
}

talon_status tl_region_at(uintptr_t address, tl_region *region, talon_error *error) {
    tl_regions regions;
    TL_TRY(tl_regions_open(&regions, error));
    const bool mapped = tl_regions_seek(&regions, address, region) && region->start <= address;
    tl_regions_close(&regions);
    return mapped ? TALON_OK : tl_fail(error, TALON_ERROR_ARGUMENT, "nothing is mapped at 0x%" PRIxPTR, address);
}

/// The last few places that were seen.
typedef struct candidates {
    uintptr_t addresses[CANDIDATES];
    size_t count;
} candidates;

static void add_candidate(candidates *list, uintptr_t address) {
    list->addresses[list->count++ % CANDIDATES] = address;
}

static void *map_candidate(const candidates *list, size_t size) {
    for (size_t i = 1; i <= list->count && i <= CANDIDATES; i++) {
        const uintptr_t address = list->addresses[(list->count - i) % CANDIDATES];
        if (tl_pages_map_at(address, size))
            return (void *)address;
    }
    return NULL;
}

/// Takes the top of a gap, and one below `near` if it can: the heap grows up from the end of the program.
static void *map_in_gap(size_t size, uintptr_t near, uintptr_t low, uintptr_t high) {
    tl_regions regions;
    if (tl_regions_open(&regions, NULL) != TALON_OK)
        return NULL;
    candidates below = {0}, above = {0};
    for (uintptr_t gap = low; gap <= high;) {
        tl_region next;
        if (!tl_regions_seek(&regions, gap, &next))
            next.start = next.end = UINTPTR_MAX;
        if (next.start > gap && next.start - gap >= size) {
            const uintptr_t top = next.start - size < high ? next.start - size : high;
            // The top of the gap under the stack is the stack's to grow into.
            if (top >= near && gap != top)
                add_candidate(&above, gap);
            add_candidate(top < near ? &below : &above, top);
        }
        gap = next.end;
    }
    tl_regions_close(&regions);
    void *pages = map_candidate(&below, size);
    return pages ? pages : map_candidate(&above, size);
}

void *tl_pages_map(size_t size, uintptr_t near, uintptr_t low, uintptr_t high) {
    if (!near) {
        void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        return pages == MAP_FAILED ? NULL : pages;
    }
    low = tl_page_ceiling(low < LOWEST_ADDRESS ? LOWEST_ADDRESS : low);
    high = tl_page_floor(high);
    // There is usually room right under the last pages, which spares a search.
    static _Atomic uintptr_t last;
    const uintptr_t under = atomic_load_explicit(&last, memory_order_relaxed) - size;
    void *pages = under >= low && under <= high && tl_pages_map_at(under, size) ? (void *)under : NULL;
    // Another thread may take the places that were seen.
    for (int attempt = 0; attempt < 3 && !pages; attempt++)
        pages = map_in_gap(size, near, low, high);
    // An emulator's own pages are not listed, and may fill both ends of a gap.
    const uintptr_t stride = tl_page_ceiling((high - low) / PROBES + 1);
    for (uintptr_t at = low; !pages && at <= high; at += stride)
        pages = tl_pages_map_at(at, size) ? (void *)at : NULL;
    if (pages && near >= low && near <= high)
        atomic_store_explicit(&last, (uintptr_t)pages, memory_order_relaxed);
    return pages;
}

void tl_pages_unmap(void *pages, size_t size) {
    munmap(pages, size);
}

talon_status tl_pages_seal(void *pages, size_t size, talon_error *error) {
#ifdef __APPLE__
    // There the call may succeed, and running the code then kills the process.
    if (!tl_code_writable())
        return tl_fail(error, TALON_ERROR_SYSTEM, "the system does not let this process make code");
#endif
    if (mprotect(pages, size, PROT_READ | PROT_EXEC) != 0)
        return tl_fail_errno(error, "the system does not let this process make code");
    return TALON_OK;
}
