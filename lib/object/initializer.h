// What a prepared initializer holds.
#ifndef TL_OBJECT_INITIALIZER_H
#define TL_OBJECT_INITIALIZER_H

#include <talon/object.h>

TALON_BEGIN

struct talon_initializer {
    const talon_class *type;
    const talon_call_info *info;
    talon_call *TALON_NULLABLE allocating; ///< Null if the caller asked for the other entry, or there is only that.
    talon_call *TALON_NULLABLE in_place;   ///< The non-allocating entry, which takes over the object that it is given.
    size_t size, alignment_mask;           ///< Of an object.
};

/// Runs the non-allocating entry on `object`, which has only its header, with arguments that have been checked. An
/// initializer that throws or returns nil has released the object. Any other failure means that it never ran.
talon_status tl_initializer_run(const talon_initializer *initializer, talon_object *object,
                                const talon_value *TALON_NULLABLE arguments, size_t count,
                                talon_object *TALON_NULLABLE *TALON_NONNULL result,
                                talon_thrown *TALON_NULLABLE *TALON_NULLABLE thrown, talon_error *TALON_NULLABLE error);

TALON_END

#endif
