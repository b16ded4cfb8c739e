// Choosing the code to trace, image by image, and linking it to a recording.
#ifndef TL_TRACE_SELECTION_H
#define TL_TRACE_SELECTION_H

#include "meta/function.h"
#include "trace/recorder.h"

#include <talon/hook.h>
#include <talon/trace.h>

TALON_BEGIN

/// One thread uses it at a time.
typedef struct tl_selection {
    tl_arena arena;
    tl_code_filter filter;
    const char *TALON_NONNULL *TALON_NULLABLE patterns; ///< The texts of `match`, then of `skip`.
    tl_map numbers; ///< From the hash of a function's name and flags to its number in the file.
    size_t linked;  ///< Pieces of code.
    bool has_async;
    bool is_messages_only;
    /// Why the first function that could not be linked was not.
    const char *TALON_NULLABLE first_refusal;
} tl_selection;

/// `selection` is all zeros, and must be freed whatever the result.
talon_status tl_selection_init(tl_selection *selection, const talon_trace_options *options,
                               talon_error *TALON_NULLABLE error);
void tl_selection_free(tl_selection *selection);

/// Whether anything in `image` may be chosen.
bool tl_selection_considers(const tl_selection *selection, const tl_image *image);

/// Writes the names of what is chosen in `image` to the file, and adds its links to `hook`. What cannot be linked is
/// listed in the file with the reason.
talon_status tl_selection_add(tl_selection *selection, const tl_image *image, tl_recording *recording, talon_hook *hook,
                              talon_error *TALON_NULLABLE error);

/// Likewise for the Objective-C methods that the options' patterns fit, among the classes that are loaded now.
talon_status tl_selection_add_messages(tl_selection *selection, const talon_trace_options *options,
                                       tl_recording *recording, talon_hook *hook, talon_error *TALON_NULLABLE error);

/// Fails for the first pattern that fits nothing in `images`, which have all been added, and names what is near it.
talon_status tl_selection_check(const tl_selection *selection,
                                const tl_image *TALON_NONNULL const *TALON_NULLABLE images, size_t count,
                                talon_error *TALON_NULLABLE error);

/// Lists one thing in the file as not traced.
void tl_note_untraced(tl_recording *recording, const char *name, const char *reason);

/// The name of the image's file, without its folder.
const char *tl_image_short_name(const tl_image *image);

TALON_END

#endif
