// Where the calling thread's stack lies.
#ifndef TL_OS_STACK_H
#define TL_OS_STACK_H

#include <talon/base.h>

TALON_BEGIN

/// The stack is [low, high). False when the system does not say.
bool tl_stack_bounds(uintptr_t *low, uintptr_t *high);

TALON_END

#endif
