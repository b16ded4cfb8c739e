// Collecting routes.
#ifndef TL_HOOK_COVERAGE_H
#define TL_HOOK_COVERAGE_H

#include "base/arena.h"
#include "base/array.h"

#include <talon/coverage.h>

TALON_BEGIN

/// All zeros is an empty one. Running out of memory is remembered, so check once, at the end.
struct talon_coverage {
    tl_arena arena;
    TL_ARRAY(talon_route) routes;
    bool failed;
};

/// Adds `route` with a description made from `format`, and copies of its strings. An equal route is not added again.
void tl_coverage_add(talon_coverage *coverage, talon_route route, const char *format, ...) TL_PRINTF(3);

void tl_coverage_append(talon_coverage *coverage, const talon_coverage *more);

/// Fails with TALON_ERROR_UNREACHABLE, naming the callers, if a route is out of reach and `partial` is false.
talon_status tl_coverage_require(const talon_coverage *coverage, bool partial, talon_error *TALON_NULLABLE error);

void tl_coverage_clear(talon_coverage *coverage);

TALON_END

#endif
