// What the dynamic loader knows about the images of this process.
#ifndef TL_OS_IMAGES_H
#define TL_OS_IMAGES_H

#include <talon/base.h>

TALON_BEGIN

typedef struct tl_os_image {
    const char *name;    ///< As the loader knows it. Valid during the visit only.
    const void *headers; ///< The ELF program headers, or the Mach-O header.
    size_t header_count; ///< How many program headers there are.
    uint64_t slide;
    uint64_t unload_count; ///< How many images the process has unloaded so far, on Linux.
    bool is_executable;
    bool is_unfinished; ///< Some thread is still loading it, so its pointers may not be relocated yet.
} tl_os_image;

/// A number, never 0, that changes whenever an image is loaded or unloaded. The first call may take the loader's lock.
uint64_t tl_os_images_version(void);

/// Visits each loaded image, the executable first. None is unloaded meanwhile, and `visit` must not call the loader.
/// False if `visit` returned false, or memory ran out. tl_os_images_version() must have been called before.
bool tl_os_images_each(bool (*visit)(const tl_os_image *image, void *context), void *context);

/// The executable's path, in `path`. False if the system does not tell.
bool tl_os_executable_path(char *path, size_t capacity);

/// Opens for reading the very file that is mapped at `address`, wherever it has moved. -1 if it is gone or unknown.
int tl_os_open_mapped_file(uint64_t address);

/// A place where `size` bytes are likely to be free, above every image, or null. Calls must not overlap.
void *TALON_NULLABLE tl_os_place_above_images(size_t size);

TALON_END

#endif
