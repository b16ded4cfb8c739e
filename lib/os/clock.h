// Time, for measuring.
#ifndef TL_OS_CLOCK_H
#define TL_OS_CLOCK_H

#include <talon/base.h>

TALON_BEGIN

/// Nanoseconds since some fixed moment. It never goes back, and stands still while the machine sleeps.
uint64_t tl_clock_now(void);

TALON_END

#endif
