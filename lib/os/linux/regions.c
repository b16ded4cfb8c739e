// What is mapped where. Linux 6.11 answers for one address; before it, and under emulators, the list is read as text.
#ifdef __linux__
#include "os/linux/regions.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

/// The start of the kernel's `struct procmap_query`, which accepts a shorter one.
typedef struct map_query {
    uint64_t size, flags, address;
    uint64_t start, end, protection;
} map_query;

enum {
    FULL_QUERY_SIZE = 104,
    COVERING_OR_NEXT = 0x10,
    PROTECTION_BITS = TL_PAGE_READ | TL_PAGE_WRITE | TL_PAGE_EXECUTE,
};

#define MAP_QUERY _IOC(_IOC_READ | _IOC_WRITE, 'f', 17, FULL_QUERY_SIZE)

static void rewind_text(tl_regions *regions) {
    regions->current = (tl_region){0};
    regions->passed = regions->used = regions->filled = 0;
}

talon_status tl_regions_open(tl_regions *regions, talon_error *error) {
    rewind_text(regions);
    regions->parsing = false;
    regions->file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (regions->file < 0)
        return tl_fail_errno(error, "cannot ask how pages are protected, for which /proc must be mounted");
    return TALON_OK;
}

void tl_regions_close(tl_regions *regions) {
    close(regions->file);
}

/// -1 at the end.
static int next_character(tl_regions *regions) {
    while (regions->used == regions->filled) {
        const ssize_t count = read(regions->file, regions->text, sizeof regions->text);
        if (count == 0 || (count < 0 && errno != EINTR))
            return -1;
        regions->used = 0;
        regions->filled = count < 0 ? 0 : (size_t)count;
    }
    return (unsigned char)regions->text[regions->used++];
}

/// Also takes the character after the number.
static uint64_t next_hex(tl_regions *regions) {
    for (uint64_t value = 0;;) {
        const int character = next_character(regions);
        if (character >= '0' && character <= '9')
            value = value << 4 | (uint64_t)(character - '0');
        else if (character >= 'a' && character <= 'f')
            value = value << 4 | (uint64_t)(character - 'a' + 10);
        else
            return value;
    }
}

/// Reads a line, "start-end rwxp offset major:minor inode path", into `current`.
static bool next_line(tl_regions *regions, tl_mapped_file *file) {
    tl_region region = {.start = next_hex(regions)};
    region.end = next_hex(regions);
    if (!region.end)
        return false;
    for (unsigned bit = TL_PAGE_READ; bit <= TL_PAGE_EXECUTE; bit <<= 1)
        region.protection |= next_character(regions) == '-' ? 0 : bit;
    regions->passed = regions->current.end;
    regions->current = region;
    next_character(regions);
    next_character(regions);
    const uint64_t offset = next_hex(regions);
    size_t length = 0;
    for (int character; (character = next_character(regions)) >= 0 && character != '\n';)
        if (file && (length || character == '/') && length + 1 < sizeof file->path)
            file->path[length++] = (char)character;
    if (file) {
        file->offset = offset;
        file->path[length] = '\0';
    }
    return true;
}

static bool seek_in_text(tl_regions *regions, uintptr_t address, tl_mapped_file *file) {
    if (address < regions->passed) {
        lseek(regions->file, 0, SEEK_SET);
        rewind_text(regions);
    }
    if (!regions->current.end && !next_line(regions, file)) {
        // Once the main thread has ended, /proc/self shows nothing. Emulators know only that name.
        const int own = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
        if (own < 0)
            return false;
        close(regions->file);
        regions->file = own;
    }
    while (regions->current.end <= address)
        if (!next_line(regions, file))
            return false;
    return true;
}

bool tl_regions_seek(tl_regions *regions, uintptr_t address, tl_region *region) {
    if (!regions->parsing) {
        struct {
            map_query query;
            uint8_t rest[FULL_QUERY_SIZE - sizeof(map_query)];
        } request = {.query = {.size = sizeof(map_query), .flags = COVERING_OR_NEXT, .address = address}};
        if (ioctl(regions->file, MAP_QUERY, &request) == 0) {
            *region = (tl_region){request.query.start, request.query.end, request.query.protection & PROTECTION_BITS};
            return true;
        }
        if (errno == ENOENT)
            return false;
        regions->parsing = true;
    }
    const bool found = seek_in_text(regions, address, NULL);
    *region = regions->current;
    return found;
}

bool tl_mapped_file_at(uintptr_t address, tl_mapped_file *file) {
    tl_regions regions;
    if (tl_regions_open(&regions, NULL) != TALON_OK)
        return false;
    const bool found = seek_in_text(&regions, address, file) && regions.current.start <= address;
    tl_regions_close(&regions);
    if (found)
        file->offset += address - regions.current.start;
    return found && file->path[0];
}

#endif
