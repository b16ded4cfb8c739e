#include "hook/patterns.h"

#include "image/live.h"
#include "meta/function.h"

talon_status tl_pinned_add(tl_pinned_images *images, const tl_image *image, talon_error *error) {
    for (size_t i = 0; i < images->count; i++) {
        if (images->items[i] == image)
            return TALON_OK;
    }
    if (!TL_RESERVE(images, 1))
        return tl_fail_memory(error);
    if (!tl_image_pin(image))
        return TALON_OK;
    if (tl_image_has_swift(image))
        images->items[images->count++] = image;
    else
        tl_image_unpin(image);
    return TALON_OK;
}

talon_status tl_pinned_add_all(tl_pinned_images *images, talon_error *error) {
    TL_TRY(tl_images_refresh(error));
    for (const tl_image *image = tl_images_next(NULL); image; image = tl_images_next(image))
        TL_TRY(tl_pinned_add(images, image, error));
    return TALON_OK;
}

void tl_pinned_free(tl_pinned_images *images) {
    for (size_t i = 0; i < images->count; i++)
        tl_image_unpin(images->items[i]);
    TL_ARRAY_FREE(images);
}

talon_status tl_fail_no_match(const char *pattern, const tl_image *const *images, size_t count, talon_error *error) {
    tl_suggestions suggestions;
    tl_suggestions_init(&suggestions, pattern);
    for (size_t i = 0; i < count; i++)
        tl_code_suggest(images[i], &suggestions);
    tl_text near = {0};
    tl_suggestions_print(&near, &suggestions);
    tl_fail(error, TALON_ERROR_NOT_FOUND, "no function matches '%s'%s", pattern, tl_text_string(&near));
    tl_text_free(&near);
    return TALON_ERROR_NOT_FOUND;
}
