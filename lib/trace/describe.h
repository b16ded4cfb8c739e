// Values as short text, for a tracer.
//
// It is not Swift's own printing, which runs the program's `description` and retains what it is given. A traced
// argument may be half built, be under a lock that `description` takes, or be any bits at all, if the optimiser saw
// that the function ignores it. So this runs nothing that the program wrote, changes nothing, and probes before it
// reads.
#ifndef TL_TRACE_DESCRIBE_H
#define TL_TRACE_DESCRIBE_H

#include "base/text.h"

#include <talon/value.h>

TALON_BEGIN

/// Appends `value`: a few levels deep, and a few hundred bytes at most.
void tl_describe(tl_text *text, talon_value value);

bool tl_is_metatype(const talon_type *type);

TALON_END

#endif
