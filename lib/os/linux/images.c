#include "os/images.h"

#ifdef __linux__

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static const char own_executable[] = "/proc/self/exe";

static int read_version(struct dl_phdr_info *info, size_t size, void *version) {
    (void)size;
    *(uint64_t *)version = info->dlpi_adds + info->dlpi_subs + 1;
    return 1;
}

uint64_t tl_os_images_version(void) {
    uint64_t version = 1;
    dl_iterate_phdr(read_version, &version);
    return version;
}

typedef struct walk {
    bool (*visit)(const tl_os_image *image, void *context);
    void *context;
    size_t count;
} walk;

// The loader lists an image as soon as it is mapped, but lets the unwinder find it only once it is relocated.
static bool is_unfinished(const struct dl_phdr_info *info) {
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    struct dl_find_object found;
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD)
            return _dl_find_object((void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr), &found) != 0;
#endif
    (void)info;
    return false;
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    walk *self = context;
    const tl_os_image image = {.name = info->dlpi_name ? info->dlpi_name : "",
                               .headers = info->dlpi_phdr,
                               .header_count = info->dlpi_phnum,
                               .slide = info->dlpi_addr,
                               .unload_count = info->dlpi_subs,
                               .is_executable = self->count++ == 0,
                               .is_unfinished = is_unfinished(info)};
    return !self->visit(&image, self->context);
}

bool tl_os_images_each(bool (*visit)(const tl_os_image *image, void *context), void *context) {
    return dl_iterate_phdr(visit_object, &(walk){.visit = visit, .context = context}) == 0;
}

bool tl_os_executable_path(char *path, size_t capacity) {
    const ssize_t length = readlink(own_executable, path, capacity - 1);
    if (length <= 0)
        return false;
    path[length] = '\0';
    return true;
}

// Devices are not compared, because on an overlay file system the map and stat() name different ones.
static int open_if_inode(const char *path, unsigned long long inode) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (file < 0 || (fstat(file, &status) == 0 && status.st_ino == inode))
        return file;
    close(file);
    return -1;
}

// A line reads "start-end permissions offset device inode path".
static int open_file_of_line(char *line) {
    for (int field = 0; field < 4 && line; field++)
        line = strchr(line + 1, ' ');
    if (!line)
        return -1;
    const unsigned long long inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    line[strcspn(line, "\n")] = '\0';
    const int file = open_if_inode(line, inode);
    // The executable stays reachable after it is deleted or replaced.
    return file >= 0 ? file : open_if_inode(own_executable, inode);
}

int tl_os_open_mapped_file(uint64_t address) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return -1;
    int file = -1;
    char line[PATH_MAX + 128];
    while (fgets(line, sizeof line, maps)) {
        char *rest;
        const uint64_t start = strtoull(line, &rest, 16);
        if (*rest == '-' && start <= address && address < strtoull(rest + 1, NULL, 16)) {
            file = open_file_of_line(line);
            break;
        }
    }
    fclose(maps);
    return file;
}

// Libraries are placed downwards from below the main stack. Above it lies what randomising the stack left over.
void *tl_os_place_above_images(size_t size) {
    const uintptr_t grain = 2 << 20;
    static uintptr_t next;
    if (next == 0)
        next = (getauxval(AT_EXECFN) / grain + 8) * grain;
    const uintptr_t place = next;
    next += (size / grain + 1) * grain;
    return (void *)place;
}

#endif
