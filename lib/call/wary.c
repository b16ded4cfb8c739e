#include "call/wary.h"

#include "call/callee_record.h"
#include "call/parts.h"

talon_status tl_fail_not_passed(talon_error *error, const char *function, const char *what) {
    return tl_fail(error, TALON_ERROR_DELETED,
                   "%s ignores %s, and the optimiser let its caller leave that out; see `talon flags`", function, what);
}

static bool is_plausible_source(const void *start, bool is_object) {
    return is_object ? tl_is_plausible_object(start, NULL) : tl_is_plausible_type(start);
}

/// Checks all that binding the generic parameters follows, if the type of `value` needs that.
static talon_status check_bindings(const tl_callee *callee, const tl_lowered *value, const tl_frame *entry,
                                   bool has_returned, talon_error *error) {
    const tl_plan *plan = &callee->plan;
    if (callee->is_typed || !value->type || (value != &plan->result && !tl_mentions_parameter(value->type, 0)))
        return TALON_OK;
    if (tl_self_gives_type(plan, has_returned) &&
        !is_plausible_source(tl_frame_get(entry, plan->self.leaves->pieces->location), !plan->is_static))
        return tl_fail_not_passed(error, callee->name, "self");
    for (size_t i = 0; i < plan->generics.parameter_count; i++) {
        const tl_source *source = &plan->sources[i];
        if (source->is_known && !(source->is_consumed && has_returned) &&
            !is_plausible_source(tl_frame_get(entry, source->location), source->is_object))
            return tl_fail_not_passed(error, callee->name, "a generic argument");
    }
    return TALON_OK;
}

talon_status tl_wary_check_types(const tl_callee *callee, const tl_frame *entry, talon_error *error) {
    return check_bindings(callee, &callee->plan.result, entry, false, error);
}

talon_status tl_wary_self(const tl_callee *callee, const tl_frame *entry, tl_arena *scratch, talon_value *value,
                          talon_error *error) {
    TL_TRY(check_bindings(callee, &callee->plan.self, entry, false, error));
    TL_TRY(tl_callee_self(callee, entry, scratch, value, error));
    return tl_is_plausible_value(*value) ? TALON_OK : tl_fail_not_passed(error, callee->name, "self");
}

talon_status tl_wary_argument(const tl_callee *callee, const tl_frame *entry, size_t index, tl_arena *scratch,
                              talon_value *value, talon_error *error) {
    TL_TRY(check_bindings(callee, &callee->plan.parameters[index], entry, false, error));
    TL_TRY(tl_callee_argument(callee, entry, index, scratch, value, error));
    return tl_is_plausible_value(*value) ? TALON_OK : tl_fail_not_passed(error, callee->name, "this argument");
}

talon_status tl_wary_outcome(const tl_callee *callee, const tl_frame *entry, const tl_frame *exit, tl_arena *scratch,
                             talon_value *value, bool *threw, talon_error *error) {
    TL_TRY(check_bindings(callee, &callee->plan.result, entry, true, error));
    TL_TRY(check_bindings(callee, &callee->plan.error, entry, true, error));
    TL_TRY(tl_callee_outcome(callee, entry, exit, scratch, value, threw, error));
    return tl_is_plausible_value(*value)
               ? TALON_OK
               : tl_fail(error, TALON_ERROR_DELETED, "no caller uses the result of %s, so the optimiser dropped it",
                         callee->name);
}
