#include "image/mapping.h"

#include "os/images.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static talon_status map(int descriptor, const char *name, bool is_loaded, tl_bytes *mapping, talon_error *error) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return tl_fail_errno(error, "cannot read %s", name);
    if (!S_ISREG(status.st_mode))
        return tl_fail(error, TALON_ERROR_MALFORMED, "%s is not a regular file; name an executable or a library", name);
    if (status.st_size == 0)
        return TALON_OK;
    void *place = is_loaded ? tl_os_place_above_images((size_t)status.st_size) : NULL;
    const void *start = mmap(place, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start == MAP_FAILED)
        return tl_fail_errno(error, "cannot read %s", name);
    *mapping = (tl_bytes){start, (size_t)status.st_size};
    return TALON_OK;
}

static talon_status adopt(int descriptor, const char *name, bool is_loaded, tl_bytes *mapping, talon_error *error) {
    *mapping = (tl_bytes){0};
    if (descriptor < 0)
        return tl_fail_errno(error, "cannot open %s", name);
    const talon_status status = map(descriptor, name, is_loaded, mapping, error);
    close(descriptor);
    return status;
}

int tl_open_for_mapping(const char *path) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

talon_status tl_mapping_open(const char *path, tl_bytes *mapping, talon_error *error) {
    return adopt(tl_open_for_mapping(path), path, false, mapping, error);
}

tl_bytes tl_mapping_of_loaded(int descriptor) {
    tl_bytes mapping;
    adopt(descriptor, "", true, &mapping, NULL);
    return mapping;
}

void tl_mapping_close(tl_bytes *mapping) {
    if (mapping->start)
        munmap((void *)mapping->start, mapping->size);
    *mapping = (tl_bytes){0};
}

void tl_cursor_skip_past(tl_cursor *cursor, const char *text) {
    const uint8_t *found = cursor->left ? memmem(cursor->at, cursor->left, text, strlen(text)) : NULL;
    tl_cursor_take(cursor, found ? (size_t)(found - cursor->at) + strlen(text) : SIZE_MAX);
}
