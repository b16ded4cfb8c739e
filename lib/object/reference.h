// Strong, weak and unowned references, wherever they are stored. Where Objective-C shares the process, any reference
// may be to one of its objects, and the runtime has a second set of functions that allows for that.
#ifndef TL_OBJECT_REFERENCE_H
#define TL_OBJECT_REFERENCE_H

#include "base/error.h"

TALON_BEGIN

/// `is_native` says that the variable's type is a class that Swift counts.
talon_status tl_unowned_assign(void *TALON_NULLABLE *TALON_NONNULL variable, talon_object *TALON_NULLABLE object,
                               bool is_native, talon_error *TALON_NULLABLE error);

/// Gives a strong reference, or null for nil. Fails if the object is dead, where Swift would trap.
talon_status tl_unowned_load(void *TALON_NULLABLE *TALON_NONNULL variable, bool is_native,
                             talon_object *TALON_NULLABLE *TALON_NONNULL object, talon_error *TALON_NULLABLE error);

TALON_END

#endif
