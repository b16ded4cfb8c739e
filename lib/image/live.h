// The images loaded in this process.
//
// A record is never freed, so a `const tl_image *` may be kept for ever and compared. Its memory may be read only
// while the image is loaded: pin it if another thread could unload it. Its segments, the places of its sections,
// tl_image_has_swift(), tl_image_is_system() and its DWARF need no pin; an image that went before they were read has
// none.

#ifndef TL_IMAGE_LIVE_H
#define TL_IMAGE_LIVE_H

#include "image/image.h"

TALON_BEGIN

/// Brings the list up to date with the loader. It costs some tens of nanoseconds when nothing has changed, and may be
/// called from an image's constructor.
talon_status tl_images_refresh(talon_error *TALON_NULLABLE error);

/// A number that grows whenever a refresh finds that images came or went.
uint64_t tl_images_generation(void);

/// The loaded image after `image`, as of the last refresh. NULL gives the first, which is the executable.
/// One that another thread is still relocating is left out.
const tl_image *TALON_NULLABLE tl_images_next(const tl_image *TALON_NULLABLE image);

/// The loaded image that has a segment at `address`, or NULL. It refreshes the list first.
const tl_image *TALON_NULLABLE tl_image_containing(tl_address address);

/// Whether the image was loaded at the last refresh.
bool tl_image_is_loaded(const tl_image *image);

/// The generation in which the image appeared. A library that is unloaded and loaded again may get its old record back,
/// with a later generation.
uint64_t tl_image_generation(const tl_image *image);

/// Keeps the image loaded until the matching tl_image_unpin(), and waits for a load that another thread has under way.
/// False if it is gone. Both take the loader's lock, so hold no lock that an image's constructor might want.
bool tl_image_pin(const tl_image *image);
void tl_image_unpin(const tl_image *image);

/// Whether the image belongs to the operating system or the Swift toolchain, and not to the program.
bool tl_image_is_system(const tl_image *image);

TALON_END

#endif
