// Mapping and changing pages on Linux. Code stays executable while it is open, so other threads need not stop.
#ifdef __linux__
#include "os/linux/regions.h"
#include "os/threads.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// Older headers lack these.
enum {
    POPULATE_WRITE = 23,
    REMAP_AND_KEEP = 4,
};

bool tl_code_writable(void) {
    static void *trial;
    tl_lock();
    if (!trial)
        trial = tl_pages_map(tl_page_size(), 0, 0, 0);
    const bool allowed = trial && mprotect(trial, tl_page_size(), PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
    if (allowed && mprotect(trial, tl_page_size(), PROT_NONE) != 0) {
        tl_pages_unmap(trial, tl_page_size());
        trial = NULL;
    }
    tl_unlock();
    return allowed;
}

static bool is_in_way_of_stack(uintptr_t address, size_t size) {
    const uintptr_t largest = (uintptr_t)1 << 30, margin = 4 << 20;
    const uintptr_t stack = getauxval(AT_RANDOM); // The kernel puts those bytes near the top of the first stack.
    if (address > stack || stack - address > size + largest + margin)
        return false;
    struct rlimit limit;
    const uintptr_t depth = getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < largest ? limit.rlim_cur : largest;
    return stack - address < size + depth + margin;
}

bool tl_pages_map_at(uintptr_t address, size_t size) {
    if (is_in_way_of_stack(address, size))
        return false;
    // A plain hint, since kernels and emulators that do not know MAP_FIXED_NOREPLACE treat it as one anyway.
    void *pages = mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages != MAP_FAILED && pages != (void *)address)
        munmap(pages, size);
    return pages == (void *)address;
}

static bool map_from_file(void *pages, const void *code, size_t size) {
    tl_mapped_file source;
    if (!tl_mapped_file_at((uintptr_t)code, &source))
        return false;
    const int file = open(source.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat status;
    const bool mapped =
        fstat(file, &status) == 0 && (uint64_t)status.st_size >= source.offset + size &&
        mmap(pages, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, (off_t)source.offset) == pages;
    close(file);
    return mapped && memcmp(pages, code, size) == 0;
}

talon_status tl_pages_map_again(void *pages, const void *code, size_t size, talon_error *error) {
    if (size % tl_page_size() || (uintptr_t)code % tl_page_size())
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "this process cannot write code, and its pages of %zu KB are too large for precompiled thunks",
                       tl_page_size() >> 10);
    // If the file has been replaced or removed, Linux 5.13 can still copy the mapping itself.
    if (map_from_file(pages, code, size) ||
        mremap((void *)code, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | REMAP_AND_KEEP, pages) == pages)
        return TALON_OK;
    return tl_fail_errno(error, "this process can neither write code nor map Talon's own a second time");
}

bool tl_pages_open(tl_opening *opening) {
    enum {
        MANY_PAGES = 8
    };
    const tl_region *region = &opening->region;
    const size_t size = region->end - region->start;
    if (mprotect((void *)region->start, size, (int)region->protection | PROT_READ | PROT_WRITE) != 0)
        return false;
    // One call copies them all for less than a fault on each would.
    if (size >= MANY_PAGES * tl_page_size())
        madvise((void *)region->start, size, POPULATE_WRITE);
    opening->bytes = (uint8_t *)region->start;
    return true;
}

bool tl_pages_close(tl_opening *opening) {
    const tl_region *region = &opening->region;
    if (mprotect((void *)region->start, region->end - region->start, (int)region->protection) != 0)
        return false;
    opening->bytes = NULL;
    return true;
}

/// Valgrind does not notice changes to code that came from a file. It takes four rotations that add up to nothing,
/// and one more instruction that does nothing, as a request.
static void discard_translations(uintptr_t address, size_t size) {
    enum {
        DISCARD_TRANSLATIONS = 0x1002
    };
    const volatile uint64_t request[6] = {DISCARD_TRANSLATIONS, address, size};
#ifdef __x86_64__
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                     :
                     : "a"(request)
                     : "rdx", "cc", "memory");
#else
    __asm__ volatile("mov x4, %0; ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61;"
                     "orr x10, x10, x10"
                     :
                     : "r"(request)
                     : "x3", "x4", "memory");
#endif
}

void tl_code_changed(uintptr_t address, size_t size) {
    __builtin___clear_cache((char *)address, (char *)address + size);
    discard_translations(address, size);
}

#endif
