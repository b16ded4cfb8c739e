// Which initializers a class has, by Swift's rules, worked out from what the compiler emitted.
#ifndef TL_OBJECT_INHERITANCE_H
#define TL_OBJECT_INHERITANCE_H

#include "meta/function.h"

TALON_BEGIN

/// Finds the initializer that `name` means for `type`, which declares it or inherits it.
///
/// Calling any other with that metatype would make an object whose own stored properties were never initialised, or
/// would trap. The error says which rule keeps it out.
talon_status tl_initializer_find(tl_arena *arena, const talon_class *type, const char *name, tl_function *function,
                                 talon_error *TALON_NULLABLE error);

/// Whether the code is what the compiler puts in place of an initializer that a class does not inherit: a trap.
bool tl_initializer_is_stub(const tl_function *function);

TALON_END

#endif
