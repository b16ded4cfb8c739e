// Replacing Objective-C methods, by a subclass or by a function.
//
// `[super m]` asks the hook class's superclass, which would answer with the hook again. So the hook class is given a
// superclass of its own, between it and its target, whose methods are the exits. No object ever has that class.
#include "hook/objc.h"

#include "base/host.h"
#include "base/options.h"
#include "call/objc_types.h"
#include "hook/group.h"
#include "hook/handle.h"
#include "image/live.h"
#include "os/threads.h"

#include <talon/objc.h>

typedef struct installation {
    talon_hook *hook;
    const talon_replace_options *options;
    tl_objc_class *hook_class, *target;
    tl_group *const *groups;
    size_t group_count;
    TL_ARRAY(tl_objc_exit *) exits; ///< Of the methods that were added.
    bool is_swift;
} installation;

static bool has_node(const talon_hook *hook, const tl_hook_node *node) {
    for (size_t i = 0; hook && i < hook->nodes.count; i++)
        if (hook->nodes.items[i] == node)
            return true;
    return false;
}

static bool is_installed(const installation *self, const tl_objc_port *port, const void *code) {
    bool found = false;
    tl_lock();
    for (const tl_hook_node *node = port->chain->top; node && !found; node = node->below) {
        const talon_object *object = node->only_object.object, *wanted = self->options->object;
        found = node->link && node->link->code == tl_pointer_strip(code) && !tl_lifetime_is_over(&node->only_object) &&
                (!object || !wanted || object == wanted) && !has_node(self->options->supersedes, node);
    }
    tl_unlock();
    return found;
}

static talon_status add_replacement(installation *self, const tl_objc_message *target, const void *code,
                                    const char *types, talon_error *error) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    const char *expected = objc->method_types(target->method);
    if (!expected || !types || !tl_objc_types_agree(expected, types))
        return tl_fail(error, TALON_ERROR_MISMATCH, "%c[%s %s] has the type encoding %s, and its replacement %s",
                       target->is_class_method ? '+' : '-', objc->class_name(target->cls),
                       objc->selector_name(target->selector), expected ? expected : "none", types ? types : "none");
    tl_objc_port *port;
    tl_objc_exit *exit;
    TL_TRY(tl_objc_port_of(target, &port, error));
    if (is_installed(self, port, code))
        return tl_fail(error, TALON_ERROR_BAD_HOOK,
                       "it already replaces %s for the same objects, and a message to super cannot tell the two apart; "
                       "remove that hook first",
                       port->name);
    tl_objc_keep_loaded(code);
    TL_TRY(tl_objc_exit_of(
        port, code, self->hook_class ? tl_objc_holder(self->hook_class, target->is_class_method) : NULL, &exit, error));
    if (!TL_PUSH(&self->exits, exit))
        return tl_fail_memory(error);
    return tl_objc_add_link(self->hook, port, &(tl_link_spec){.code = code, .only_object = self->options->object},
                            error);
}

static talon_status commit(installation *self, talon_error *error) {
    tl_lock();
    const talon_status status = tl_hook_change(self->hook, self->options->supersedes, error);
    tl_unlock();
    if (status == TALON_OK && self->options->supersedes)
        tl_hook_free(self->options->supersedes);
    return status;
}

// ---- By subclass ----

static bool is_own_class(tl_objc_class *cls) {
    return cls && strstr(tl_objc_get(NULL)->class_name(cls), TL_OBJC_OWN_CLASS_SUFFIX);
}

static bool is_wanted(const installation *self, const tl_objc_message *own) {
    const char *selector = tl_objc_get(NULL)->selector_name(own->selector);
    if (own->is_class_method)
        return !self->options->object && strcmp(selector, "load") != 0 && strcmp(selector, "initialize") != 0;
    // Swift's own deinit is replaced through its destructor.
    if (strcmp(selector, "dealloc") == 0)
        return self->options->deinitializer && !self->is_swift;
    return selector[0] != '.' && (self->options->initializers || !tl_objc_is_initializer(selector));
}

/// Whether the method is a Swift trampoline that calls a patched entry. The hook then fires there, once for both
/// routes.
static bool passes_hooked_entry(const installation *self, const tl_objc_message *target) {
    if (self->group_count == 0)
        return false;
    const tl_address code = (uintptr_t)tl_objc_original_code(target);
    const tl_image *image = tl_image_containing(code);
    tl_uses uses = {0};
    tl_body body;
    if (image)
        tl_uses_of(image, code, &uses, &body, NULL);
    bool passes = false;
    for (size_t i = 0; i < uses.count; i++)
        for (size_t group = 0; group < self->group_count; group++)
            for (size_t j = 0; j < self->groups[group]->targets.count; j++) {
                const tl_routes *routes = &self->groups[group]->targets.items[j];
                passes |= routes->patches_entry && uses.items[i].target == routes->entry;
            }
    TL_ARRAY_FREE(&uses);
    return passes;
}

static talon_status add_override(const tl_objc_message *own, void *context, talon_error *error) {
    installation *self = context;
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    tl_objc_message target;
    if (!is_wanted(self, own))
        return TALON_OK;
    const talon_status status =
        tl_objc_find_selector(self->target, own->is_class_method, objc->selector_name(own->selector), &target, error);
    if (status != TALON_OK)
        return tl_fail_within(error, TALON_ERROR_BAD_HOOK, "each of its methods must be an override");
    if (passes_hooked_entry(self, &target))
        return TALON_OK;
    return add_replacement(self, &target, tl_objc_original_code(own), objc->method_types(own->method), error);
}

/// Keeps the target's own +initialize from running again.
static void initialize_nothing(void) {}

static talon_status make_superclass(const installation *self, tl_objc_class **made, talon_error *error) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    tl_text name = {0};
    tl_text_format(&name, "%s" TL_OBJC_OWN_CLASS_SUFFIX "%p", objc->class_name(self->hook_class),
                   (void *)self->hook_class);
    *made = name.failed ? NULL : objc->allocate_class(self->target, tl_text_string(&name), 0);
    tl_text_free(&name);
    if (!*made)
        return tl_fail_memory(error);
    const tl_objc_selector *initialize = objc->selector("initialize");
    objc->add_method(tl_objc_class_of(*made), initialize, (const void *)initialize_nothing, "v@:");
    objc->register_class(*made);
    // GCC's runtime passes later changes down only through classes that have their dispatch tables.
    objc->look_up(tl_objc_class_of(*made), initialize);
    objc->look_up(*made, objc->selector("class"));
    tl_objc_set_superclass(self->hook_class, *made);
    return TALON_OK;
}

/// Points the hook class's messages to super at its exits. Until it is installed those lead where the messages did.
static talon_status route_super(const installation *self, talon_error *error) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    tl_objc_prepare_change();
    tl_objc_class *between = objc->superclass(self->hook_class);
    if (!is_own_class(between))
        TL_TRY(make_superclass(self, &between, error));
    for (size_t i = 0; i < self->exits.count; i++) {
        const tl_gate *gate = self->exits.items[i]->gate;
        const tl_objc_port *port = (const tl_objc_port *)gate->chain->port;
        const tl_objc_message *message = &port->message;
        const void *code = tl_pointer_sign(gate->code, TL_SCHEMA_C_FUNCTION, NULL);
        if (tl_objc_add_method(tl_objc_holder(between, message->is_class_method), message->selector, code, port->types))
            continue;
        tl_objc_live_method *method =
            (message->is_class_method ? objc->class_method : objc->instance_method)(between, message->selector);
        if (method == message->method)
            return tl_fail(error, TALON_ERROR_SYSTEM, "the Objective-C runtime would not add a method for %s",
                           port->name);
        if (objc->method_code(method) != code)
            tl_objc_set_code(tl_objc_holder(between, message->is_class_method), method, code);
    }
    return TALON_OK;
}

static talon_status refuse_ivars(tl_objc_class *cls, talon_error *error) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    unsigned count = 0;
    void **ivars = objc->copy_ivars(cls, &count);
    tl_text names = {0};
    for (unsigned i = 0; i < count; i++)
        tl_text_format(&names, "%s%s", i ? ", " : "", objc->ivar_name(ivars[i]) ? objc->ivar_name(ivars[i]) : "?");
    if (count > 0)
        tl_fail(error, TALON_ERROR_BAD_HOOK,
                "it has instance variables (%s), for which existing objects have no room; make them static",
                tl_text_string(&names));
    tl_text_free(&names);
    free((void *)ivars);
    return count > 0 ? TALON_ERROR_BAD_HOOK : TALON_OK;
}

static talon_status add_overrides(installation *self, talon_error *error) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    tl_objc_class *target = objc->superclass(self->hook_class);
    self->target = is_own_class(target) ? objc->superclass(target) : target;
    if (!self->target)
        return TALON_OK;
    if (self->options->object && self->options->initializers)
        return tl_fail(error, TALON_ERROR_ARGUMENT,
                       "the initializers of an object that already exists cannot be replaced");
    TL_TRY(tl_objc_each_own(self->hook_class, false, add_override, self, error));
    TL_TRY(tl_objc_each_own(self->hook_class, true, add_override, self, error));
    if (self->exits.count == 0)
        return TALON_OK;
    // Making a class runs none of the program's code, so this lock is not held for long.
    tl_lock();
    const talon_status status = route_super(self, error);
    tl_unlock();
    return status;
}

static talon_status finish(installation *self, talon_status status, talon_error *error) {
    TL_ARRAY_FREE(&self->exits);
    return status == TALON_OK
               ? status
               : tl_fail_within(error, status, "cannot install %s", tl_objc_get(NULL)->class_name(self->hook_class));
}

talon_status tl_objc_add_overrides(talon_hook *hook, const talon_class *hook_class,
                                   const talon_replace_options *options, tl_group *const *groups, size_t group_count,
                                   size_t *count, talon_error *error) {
    if (!tl_objc_get(error))
        return TALON_ERROR_NOT_FOUND;
    installation self = {
        hook, options, tl_objc_unwrap(hook_class), .groups = groups, .group_count = group_count, .is_swift = true};
    const talon_status status = add_overrides(&self, error);
    *count += self.exits.count;
    return finish(&self, status, error);
}

static talon_status replace_by_class(installation *self, talon_error *error) {
    TL_TRY(refuse_ivars(self->hook_class, error));
    TL_TRY(add_overrides(self, error));
    if (self->exits.count == 0)
        return tl_fail(error, TALON_ERROR_BAD_HOOK,
                       "it overrides nothing; make it a subclass of the class to change, with each method to replace. "
                       "Initializers and dealloc count only on request, and class methods not for one object");
    return commit(self, error);
}

talon_status tl_objc_replace(talon_hook *hook, const talon_class *hook_class, const talon_replace_options *options,
                             talon_error *error) {
    if (!tl_objc_get(error))
        return TALON_ERROR_NOT_FOUND;
    installation self = {.hook = hook, .options = options, .hook_class = tl_objc_unwrap(hook_class)};
    return finish(&self, replace_by_class(&self, error), error);
}

// ---- By function ----

typedef struct function_replacement {
    installation installation;
    const void *code;
    const char *types;
} function_replacement;

static talon_status add_function(const tl_objc_message *target, void *context, talon_error *error) {
    function_replacement *self = context;
    const talon_status status = add_replacement(&self->installation, target, self->code, self->types, error);
    return status == TALON_OK ? status : tl_fail_within(error, status, "cannot install the replacement");
}

talon_status talon_objc_replace_method(const char *method, talon_objc_function replacement, const char *types,
                                       const talon_replace_options *given, talon_objc_function *next, talon_hook **hook,
                                       talon_error *error) {
    TL_DEFER_TO_HOST(talon_objc_replace_method, method, replacement, types, given, next, hook, error);
    talon_replace_options options = {0};
    TL_TRY(TL_OPTIONS_READ(&options, given, error));
    if (strchr(method, '*'))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s is a pattern, and a function replaces one method", method);
    function_replacement self = {{.hook = tl_hook_create(), .options = &options}, (const void *)replacement, types};
    if (!self.installation.hook)
        return tl_fail_memory(error);
    talon_status status = tl_objc_each_named(method, add_function, &self, error);
    if (status == TALON_OK && next) {
        const void *code = tl_pointer_sign(self.installation.exits.items[0]->gate->code, TL_SCHEMA_C_FUNCTION, NULL);
        // Calls may be reading it, if this replacement was in before.
        if ((const void *)*next != code)
            *next = (talon_objc_function)code;
    }
    if (status == TALON_OK)
        status = commit(&self.installation, error);
    TL_ARRAY_FREE(&self.installation.exits);
    return tl_hook_deliver(self.installation.hook, status, hook);
}
