// Replacement by subclass: checking a hook class, and installing its parts.
#include "hook/subclass.h"

#include "base/host.h"
#include "base/options.h"
#include "hook/handle.h"
#include "hook/objc.h"
#include "image/live.h"
#include "meta/live.h"

#include <talon/type.h>

typedef enum part {
    METHODS,
    INITIALIZERS,
    DEINITIALIZER,
    PARTS
} part;

/// The class that a hook is for. Hooking messages puts a class with no descriptor between the two.
static const talon_class *target_of(const talon_class *metadata) {
    const talon_class *superclass = tl_live_superclass(metadata);
    return superclass && !tl_live_descriptor(superclass) ? tl_live_superclass(superclass) : superclass;
}

// ---- What a hook class may not have. Inside a hook, self is not really of its class. ----

static talon_status refuse_fields(const tl_subclass *hook, talon_error *error) {
    const tl_nominal *nominal = &hook->descriptor.nominal;
    if (nominal->field_count == 0)
        return TALON_OK;
    tl_text names = {0};
    tl_field_record field;
    for (uint32_t i = 0; i < nominal->fields.count; i++)
        if (tl_field_record_read(nominal, i, &field, NULL) == TALON_OK && *field.name)
            tl_text_format(&names, "%s%s", names.length ? ", " : " (", field.name);
    tl_fail(
        error, TALON_ERROR_BAD_HOOK,
        "cannot install %s: it has stored properties%s%s, for which existing objects have no room; make them static",
        hook->name, tl_text_string(&names), names.length ? ")" : "");
    tl_text_free(&names);
    return TALON_ERROR_BAD_HOOK;
}

static talon_status refuse_new_methods(const tl_subclass *hook, talon_error *error) {
    tl_arena arena = {0};
    tl_text names = {0};
    talon_status status = TALON_OK;
    size_t count = 0;
    for (uint32_t i = 0; i < hook->descriptor.methods.count && status == TALON_OK; i++) {
        const tl_address address = tl_class_method_address(&hook->descriptor, i);
        tl_method_descriptor method;
        tl_function function;
        status = tl_method_descriptor_read(&tl_live_memory, address, &method, error);
        if (status != TALON_OK || method.kind == TL_METHOD_INIT)
            continue;
        const bool is_named =
            tl_function_of_method(&arena, hook->image, tl_subclass_descriptor(hook), address, &function, NULL) == 0;
        tl_text_format(&names, "%s%s", count++ ? ", " : "", is_named ? function.code.name : "one with no name");
    }
    if (status == TALON_OK && count > 0)
        status = tl_fail(error, TALON_ERROR_BAD_HOOK,
                         "cannot install %s: it has new methods that are not final (%s), for which existing objects "
                         "have no slot; mark them or the class `final`",
                         hook->name, tl_text_string(&names));
    tl_text_free(&names);
    tl_arena_free(&arena);
    return status;
}

static talon_status read_hook(const talon_class *metadata, tl_subclass *hook, talon_error *error) {
    const char *name = talon_type_name(metadata);
    *hook = (tl_subclass){.metadata = metadata, .name = name, .superclass = target_of(metadata)};
    TL_TRY(tl_class_read(&tl_live_memory, tl_live_descriptor(metadata), &hook->descriptor, error));
    if (hook->descriptor.nominal.context.is_generic)
        return tl_fail(error, TALON_ERROR_BAD_HOOK,
                       "cannot install %s: it is generic, and existing objects do not carry its type arguments; "
                       "subclass one instantiation, or replace the method by name for them all",
                       name);
    // Its chains live for ever, so its library must too. That holds on to its ancestors' libraries.
    hook->image = tl_image_containing(tl_subclass_descriptor(hook));
    if (!hook->image || !tl_image_pin(hook->image))
        return tl_fail(error, TALON_ERROR_NOT_FOUND, "cannot install %s: its library is not loaded", name);
    if (!talon_class_superclass(metadata))
        return TALON_OK; // That it overrides nothing says more.
    TL_TRY(refuse_fields(hook, error));
    return refuse_new_methods(hook, error);
}

// ---- The whole class ----

static talon_status group_for(const talon_class *metadata, part wanted, tl_group **group, talon_error *error) {
    const uint64_t key = (uintptr_t)metadata + wanted;
    if ((*group = tl_group_find(key)))
        return TALON_OK;
    tl_subclass hook;
    TL_TRY(read_hook(metadata, &hook, error));
    if (!(*group = tl_group_create(key, hook.name, hook.image)))
        return tl_fail_memory(error);
    (*group)->is_class = true;
    (*group)->hook_class = tl_subclass_descriptor(&hook);
    (*group)->superclass = hook.superclass;
    talon_status status = TALON_OK;
    if (hook.superclass && tl_live_is_swift_class(hook.superclass))
        status = wanted == DEINITIALIZER ? tl_subclass_add_deinit(*group, &hook, error)
                                         : tl_subclass_add_overrides(*group, &hook, wanted == INITIALIZERS, error);
    return tl_group_finish(group, status, error);
}

static talon_status check_object(const talon_class *metadata, const talon_replace_options *options,
                                 talon_error *error) {
    const talon_class *superclass = target_of(metadata);
    if (!options->object || !superclass)
        return TALON_OK;
    const talon_class *cls = talon_object_class(options->object);
    if (!talon_class_inherits(cls, superclass))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot limit %s to an object of %s, which is not a %s",
                       talon_type_name(metadata), talon_type_name(cls), talon_type_name(superclass));
    if (options->initializers)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot replace the initializers of an object that already exists");
    return TALON_OK;
}

static talon_status replace(const talon_class *metadata, const talon_replace_options *options, talon_hook *hook,
                            talon_error *error) {
    if (metadata && tl_objc_is_class(metadata))
        return tl_objc_replace(hook, metadata, options, error);
    if (!metadata || !tl_live_is_swift_class(metadata) || !tl_live_descriptor(metadata))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "a hook must be a Swift class, and %s is not",
                       metadata ? talon_type_name(metadata) : "null");
    TL_TRY(check_object(metadata, options, error));
    const bool is_wanted[PARTS] = {true, options->initializers, options->deinitializer};
    tl_group *groups[PARTS];
    size_t count = 0, members = 0;
    for (part each = METHODS; each < PARTS; each++) {
        if (!is_wanted[each])
            continue;
        TL_TRY(group_for(metadata, each, &groups[count], error));
        members += groups[count++]->members.count;
    }
    if (tl_live_memory.target.objc_interop)
        TL_TRY(tl_objc_add_overrides(hook, metadata, options, groups, count, &members, error));
    if (members == 0)
        return tl_fail(error, TALON_ERROR_BAD_HOOK,
                       "cannot install %s: it overrides nothing; make it a subclass of the class to change, with an "
                       "`override` of each method to replace. Initializers and deinit count only on request",
                       groups[0]->name);
    return tl_groups_install(hook, groups, count, options, error);
}

talon_status talon_replace(const talon_class *hook_class, const talon_replace_options *given, talon_hook **hook,
                           talon_error *error) {
    TL_DEFER_TO_HOST(talon_replace, hook_class, given, hook, error);
    talon_replace_options options = {0};
    TL_TRY(TL_OPTIONS_READ(&options, given, error));
    talon_hook *made = tl_hook_create();
    return made ? tl_hook_deliver(made, replace(hook_class, &options, made, error), hook) : tl_fail_memory(error);
}
