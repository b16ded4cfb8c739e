// Observers of Objective-C messages, and the values that they can ask for.
#include "hook/objc.h"

#include "call/objc_types.h"
#include "hook/observation.h"

#include <talon/objc.h>

typedef struct plan {
    tl_observation *observation;
    talon_hook *hook;
    talon_object *object;
    bool is_pattern;
    size_t count;
} plan;

static talon_status add_message(const tl_objc_message *message, void *context, talon_error *error) {
    plan *self = context;
    if (self->is_pattern && self->object &&
        (message->is_class_method || !tl_objc_inherits(tl_objc_class_of(self->object), message->cls)))
        return TALON_OK;
    tl_objc_port *port;
    TL_TRY(tl_objc_port_of(message, &port, error));
    tl_link_spec spec = {.only_object = self->object};
    tl_site *site = tl_observation_add_site(self->observation, port->name, NULL, 0, &spec);
    if (!site)
        return tl_fail_memory(error);
    tl_objc_signature signature;
    if (tl_objc_signature_read(port->types, &signature, NULL) == TALON_OK)
        site->stack_size = signature.stack_size;
    site->objc_types = port->types;
    site->why_untyped = "it is an Objective-C method; use talon_objc_get_argument() and talon_objc_get_result()";
    site->receiver = message->is_class_method || port->receiver_register < 0 ? TL_SITE_NO_OBJECT
                     : port->receiver_register == 0                          ? TL_SITE_FIRST_ARGUMENT
                                                                             : TL_SITE_SECOND_ARGUMENT;
    const char *selector = tl_objc_get(NULL)->selector_name(message->selector);
    site->self_is_consumed =
        tl_objc_is_initializer(selector) || !strcmp(selector, "dealloc") || !strcmp(selector, "release");
    self->count++;
    return tl_objc_add_link(self->hook, port, &spec, error);
}

talon_status tl_observation_add_messages(tl_observation *observation, talon_hook *hook, const char *pattern,
                                         talon_object *object, talon_error *error) {
    plan self = {observation, hook, object, .is_pattern = strchr(pattern, '*') != NULL};
    TL_TRY(tl_objc_each_named(pattern, add_message, &self, error));
    return self.count > 0 ? TALON_OK
                          : tl_fail(error, TALON_ERROR_NOT_FOUND, "%s fits no method of that object", pattern);
}

static talon_status read_signature(const talon_observed *observed, tl_objc_signature *signature, talon_error *error) {
    const tl_site *site = observed->site;
    if (!site->objc_types)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s is not an Objective-C method", site->name);
    TL_TRY(tl_objc_signature_read(site->objc_types, signature, error));
    return site->stack_size && !observed->entry->stack ? tl_fail_memory(error) : TALON_OK;
}

static talon_status load(const talon_observed *observed, const tl_objc_value *place, const tl_frame *frame, void *value,
                         size_t size, talon_error *error) {
    if (size != place->size)
        return tl_fail(error, TALON_ERROR_MISMATCH, "that value of %s has %u bytes, not %zu; its type encoding is %s",
                       observed->site->name, place->size, size, observed->site->objc_types);
    tl_objc_value_load(place, frame, value);
    return TALON_OK;
}

talon_status talon_objc_get_argument(talon_observed *observed, size_t index, void *value, size_t size,
                                     talon_error *error) {
    tl_objc_signature signature;
    TL_TRY(read_signature(observed, &signature, error));
    const size_t count = signature.count - TL_OBJC_FIRST_ARGUMENT;
    if (index >= count)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s has no argument %zu: it takes %zu, counted from 0",
                       observed->site->name, index, count);
    return load(observed, &signature.values[TL_OBJC_FIRST_ARGUMENT + index], observed->entry, value, size, error);
}

talon_status talon_objc_get_result(talon_observed *observed, void *value, size_t size, talon_error *error) {
    tl_objc_signature signature;
    TL_TRY(read_signature(observed, &signature, error));
    if (!observed->exit)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s has no result yet; read it in `after`", observed->site->name);
    return load(observed, &signature.result, signature.result.is_indirect ? observed->entry : observed->exit, value,
                size, error);
}
