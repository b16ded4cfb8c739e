// What an observer can ask about a call.
#include "hook/observation.h"

#include "call/parts.h"
#include "call/wary.h"
#include "meta/lookup.h"

#include <talon/type.h>

const char *talon_observed_get_name(const talon_observed *observed) {
    return observed->site->name;
}

uint64_t *talon_observed_get_data(talon_observed *observed) {
    return observed->data;
}

talon_status talon_observed_require_signature(const talon_observed *observed, talon_error *error) {
    const tl_site *site = observed->site;
    if (site->why_untyped)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "%s", site->why_untyped);
    if (!site->callee)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "cannot read the arguments of %s: its signature is not known",
                       site->name);
    return site->stack_size && !observed->entry->stack ? tl_fail_memory(error) : TALON_OK;
}

/// Why self cannot be read at this moment, or null.
static const char *self_obstacle(const talon_observed *observed) {
    if (!observed->exit)
        return observed->site->self_is_unready ? "it is not initialised yet; `after` has it as the result" : NULL;
    return observed->site->self_is_consumed ? "the call has consumed it" : NULL;
}

static bool has_self_register(const talon_observed *observed) {
    const talon_object *self = (const talon_object *)observed->entry->self;
    const void *owner = observed->site->doubted_owner;
    return !owner || (tl_is_plausible_object(self, NULL) && tl_type_ancestor(talon_object_class(self), owner));
}

talon_status talon_observed_get_self(talon_observed *observed, talon_value *value, talon_error *error) {
    const tl_site *site = observed->site;
    const char *obstacle = self_obstacle(observed);
    if (obstacle)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot read self of %s: %s", site->name, obstacle);
    if (site->receiver == TL_SITE_SELF_REGISTER) {
        if (!has_self_register(observed))
            return tl_fail_not_passed(error, site->name, "self");
        *value = talon_object_value((talon_object **)&observed->entry->self);
        return TALON_OK;
    }
    TL_TRY(talon_observed_require_signature(observed, error));
    return (site->is_optimised ? tl_wary_self : tl_callee_self)(site->callee, observed->entry, &observed->scratch,
                                                                value, error);
}

talon_object *talon_observed_get_object(talon_observed *observed) {
    talon_value self;
    if (self_obstacle(observed))
        return NULL;
    switch (observed->site->receiver) {
    case TL_SITE_SELF_REGISTER: return has_self_register(observed) ? (talon_object *)observed->entry->self : NULL;
    case TL_SITE_FIRST_ARGUMENT: return (talon_object *)observed->entry->gpr[0];
    case TL_SITE_SECOND_ARGUMENT: return (talon_object *)observed->entry->gpr[1];
    case TL_SITE_ASK_CALLEE:
        if (talon_observed_get_self(observed, &self, NULL) == TALON_OK && talon_type_is_class(self.type))
            return *(talon_object **)self.data;
        return NULL;
    default: return NULL;
    }
}

size_t talon_observed_get_argument_count(const talon_observed *observed) {
    return observed->site->callee ? tl_callee_argument_count(observed->site->callee) : 0;
}

const char *talon_observed_get_argument_label(const talon_observed *observed, size_t index) {
    const bool is_in_range = index < talon_observed_get_argument_count(observed);
    return is_in_range ? tl_callee_argument_label(observed->site->callee, index) : NULL;
}

talon_status talon_observed_get_argument(talon_observed *observed, size_t index, talon_value *value,
                                         talon_error *error) {
    const tl_site *site = observed->site;
    TL_TRY(talon_observed_require_signature(observed, error));
    const size_t count = tl_callee_argument_count(site->callee);
    if (index >= count)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s has no argument %zu: it takes %zu, counted from 0", site->name,
                       index, count);
    if (observed->exit && tl_callee_consumes(site->callee, index))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s has consumed its argument %zu; read it in `before`", site->name,
                       index);
    return (site->is_optimised ? tl_wary_argument : tl_callee_argument)(site->callee, observed->entry, index,
                                                                        &observed->scratch, value, error);
}

talon_status talon_observed_get_outcome(talon_observed *observed, talon_value *value, bool *threw, talon_error *error) {
    const tl_site *site = observed->site;
    if (!observed->exit)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s has no result yet; read it in `after`", site->name);
    if (site->shape == TL_SITE_COROUTINE) {
        *value = (talon_value){talon_type_get_standard(TALON_TYPE_VOID), observed->data};
        *threw = false;
        return TALON_OK;
    }
    TL_TRY(talon_observed_require_signature(observed, error));
    return (site->is_optimised ? tl_wary_outcome : tl_callee_outcome)(site->callee, observed->entry, observed->exit,
                                                                      &observed->scratch, value, threw, error);
}
