// The pages of this process: what is mapped, and mapping and changing them. Each system implements all of it.
#ifndef TL_OS_PAGES_H
#define TL_OS_PAGES_H

#include "base/error.h"

TALON_BEGIN

/// The values are those of both mprotect() and vm_protect().
enum {
    TL_PAGE_READ = 1,
    TL_PAGE_WRITE = 2,
    TL_PAGE_EXECUTE = 4,
    TL_PAGE_DATA = TL_PAGE_READ | TL_PAGE_WRITE,
    TL_PAGE_CODE = TL_PAGE_READ | TL_PAGE_EXECUTE,
};

/// Mapped pages that have one protection.
typedef struct tl_region {
    uintptr_t start, end;
    unsigned protection;
} tl_region;

size_t tl_page_size(void);

static inline uintptr_t tl_page_floor(uintptr_t address) {
    return address & ~(uintptr_t)(tl_page_size() - 1);
}

static inline uintptr_t tl_page_ceiling(uintptr_t address) {
    return tl_page_floor(address + tl_page_size() - 1);
}

// ---- Asking ----

/// A few questions about the address space, fastest in rising order. It takes nothing from the heap.
typedef struct tl_regions {
    tl_region current;
    uintptr_t passed; ///< The end of the region before `current`.
    int file;
    bool parsing;
    size_t used, filled;
    char text[1024];
} tl_regions;

talon_status tl_regions_open(tl_regions *regions, talon_error *TALON_NULLABLE error);

/// The region that holds `address`, or else the first one above it. False if there is none.
bool tl_regions_seek(tl_regions *regions, uintptr_t address, tl_region *region);

void tl_regions_close(tl_regions *regions);

/// The region that holds `address`. Fails if nothing is mapped there.
talon_status tl_region_at(uintptr_t address, tl_region *region, talon_error *TALON_NULLABLE error);

/// Whether this process may change its code and run code that it wrote. False on iOS, and wherever the system turns
/// down a trial. A process can give the right up at any time, so each call asks again, at the cost of a system call.
bool tl_code_writable(void);

// ---- Mapping ----

/// Maps `size` zeroed, writable bytes so that they start between `low` and `high`, both included, and close to `near`.
/// A `near` of 0 means anywhere. Null if there is no room.
void *TALON_NULLABLE tl_pages_map(size_t size, uintptr_t near, uintptr_t low, uintptr_t high);

/// Maps `size` zeroed, writable bytes at `address` if that is free and the main thread's stack cannot grow into it.
bool tl_pages_map_at(uintptr_t address, size_t size);

void tl_pages_unmap(void *pages, size_t size);

/// Turns pages from tl_pages_map() into code, for good.
talon_status tl_pages_seal(void *pages, size_t size, talon_error *TALON_NULLABLE error);

/// Replaces pages from tl_pages_map() with a second mapping of whole pages of loaded code. It writes no code.
talon_status tl_pages_map_again(void *pages, const void *code, size_t size, talon_error *TALON_NULLABLE error);

// ---- Changing ----

/// Pages that are being changed, while other threads may go on reading and running them.
typedef struct tl_opening {
    tl_region region;              ///< Whole pages, and the protection that they have outside the change.
    uint8_t *TALON_NULLABLE bytes; ///< Where to write: the pages themselves, or a draft that replaces them on closing.
} tl_opening;

/// Sets `bytes`. On failure nothing has changed, and errno says why.
bool tl_pages_open(tl_opening *opening);

/// Makes the writes take effect, and puts the protection back. On failure the pages stay open, and errno says why.
bool tl_pages_close(tl_opening *opening);

/// Drops what this core, or an emulator, remembers of the code at `address`.
void tl_code_changed(uintptr_t address, size_t size);

TALON_END

#endif
