// dyld's indexed list is not safe against other threads' loads, so this keeps its own from dyld's notifications.
#include "os/images.h"

#ifdef __APPLE__

#include "base/array.h"

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TL_ARRAY(tl_os_image) images;
static bool lost_an_image;
static _Atomic uint64_t version = 1;

// The name is dyld's own string, which lasts until image_removed() has returned.
static void image_added(const struct mach_header *header, intptr_t slide) {
    Dl_info info;
    const tl_os_image image = {.name = dladdr(header, &info) && info.dli_fname ? info.dli_fname : "",
                               .headers = header,
                               .slide = (uint64_t)slide,
                               .is_executable = header->filetype == MH_EXECUTE};
    pthread_mutex_lock(&lock);
    if (!TL_PUSH(&images, image)) {
        lost_an_image = true;
    } else if (image.is_executable) {
        // Inserted libraries are reported before it.
        memmove(images.items + 1, images.items, (images.count - 1) * sizeof image);
        images.items[0] = image;
    }
    version++;
    pthread_mutex_unlock(&lock);
}

static void image_removed(const struct mach_header *header, intptr_t slide) {
    (void)slide;
    pthread_mutex_lock(&lock);
    size_t kept = 0;
    for (size_t i = 0; i < images.count; i++)
        if (images.items[i].headers != header)
            images.items[kept++] = images.items[i];
    images.count = kept;
    version++;
    pthread_mutex_unlock(&lock);
}

static void subscribe(void) {
    _dyld_register_func_for_remove_image(image_removed);
    _dyld_register_func_for_add_image(image_added);
}

uint64_t tl_os_images_version(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, subscribe);
    return version;
}

bool tl_os_images_each(bool (*visit)(const tl_os_image *image, void *context), void *context) {
    pthread_mutex_lock(&lock);
    bool complete = !lost_an_image;
    for (size_t i = 0; complete && i < images.count; i++)
        complete = visit(&images.items[i], context);
    pthread_mutex_unlock(&lock);
    return complete;
}

bool tl_os_executable_path(char *path, size_t capacity) {
    uint32_t size = (uint32_t)capacity;
    return _NSGetExecutablePath(path, &size) == 0;
}

// Mach-O maps all of its tables, so no file is ever needed.
int tl_os_open_mapped_file(uint64_t address) {
    (void)address;
    return -1;
}

void *tl_os_place_above_images(size_t size) {
    (void)size;
    return NULL;
}

#endif
