// Reading a saved frame as call/callee.h does, for a call whose caller may have left registers unset: see call/parts.h.
// Generic arguments are checked before they are used, and each value before it is given out.
#ifndef TL_CALL_WARY_H
#define TL_CALL_WARY_H

#include "call/callee.h"

TALON_BEGIN

talon_status tl_wary_self(const tl_callee *callee, const tl_frame *entry, tl_arena *scratch, talon_value *value,
                          talon_error *TALON_NULLABLE error);

/// `index` is in range.
talon_status tl_wary_argument(const tl_callee *callee, const tl_frame *entry, size_t index, tl_arena *scratch,
                              talon_value *value, talon_error *TALON_NULLABLE error);

talon_status tl_wary_outcome(const tl_callee *callee, const tl_frame *entry, const tl_frame *exit, tl_arena *scratch,
                             talon_value *value, bool *threw, talon_error *TALON_NULLABLE error);

/// Checks all that tl_callee_types() follows.
talon_status tl_wary_check_types(const tl_callee *callee, const tl_frame *entry, talon_error *TALON_NULLABLE error);

/// Fails with TALON_ERROR_DELETED: the caller of `function` did not pass `what`.
talon_status tl_fail_not_passed(talon_error *TALON_NULLABLE error, const char *function, const char *what);

TALON_END

#endif
