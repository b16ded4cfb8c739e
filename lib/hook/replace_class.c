// Replacement by subclass: each record of the hook class's override table names a slot and its new implementation.
#include "hook/group.h"

#include "base/host.h"
#include "base/options.h"
#include "hook/handle.h"
#include "hook/slots.h"
#include "image/live.h"
#include "meta/live.h"
#include "meta/names.h"

#include <talon/type.h>

typedef enum part {
    METHODS,
    INITIALIZERS,
    DEINITIALIZER,
    PARTS
} part;

typedef struct subclass {
    const talon_class *metadata, *superclass;
    const char *name;
    const tl_image *image;
    tl_class_descriptor descriptor;
} subclass;

static tl_address address_of(const subclass *hook) {
    return hook->descriptor.nominal.context.address;
}

// ---- What a hook class may not have. Inside a hook, self is not really of its class. ----

static talon_status refuse_fields(const subclass *hook, talon_error *error) {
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

static talon_status refuse_new_methods(const subclass *hook, talon_error *error) {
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
            tl_function_of_method(&arena, hook->image, address_of(hook), address, &function, NULL) == 0;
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

static talon_status read_hook(const talon_class *metadata, subclass *hook, talon_error *error) {
    const char *name = talon_type_name(metadata);
    *hook = (subclass){.metadata = metadata, .name = name, .superclass = tl_live_superclass(metadata)};
    TL_TRY(tl_class_read(&tl_live_memory, tl_live_descriptor(metadata), &hook->descriptor, error));
    if (hook->descriptor.nominal.context.is_generic)
        return tl_fail(error, TALON_ERROR_BAD_HOOK,
                       "cannot install %s: it is generic, and existing objects do not carry its type arguments; "
                       "subclass one instantiation, or replace the method by name for them all",
                       name);
    // Its chains live for ever, so its library must too. That holds on to its ancestors' libraries.
    hook->image = tl_image_containing(address_of(hook));
    if (!hook->image || !tl_image_pin(hook->image))
        return tl_fail(error, TALON_ERROR_NOT_FOUND, "cannot install %s: its library is not loaded", name);
    if (!talon_class_superclass(metadata))
        return TALON_OK; // That it overrides nothing says more.
    TL_TRY(refuse_fields(hook, error));
    return refuse_new_methods(hook, error);
}

// ---- Members ----

/// Null when every receiver that gets to `owner`'s implementation is one that the hook is for.
static const talon_class *filter_for(const subclass *hook, tl_address owner) {
    tl_context context;
    const bool is_all = tl_live_descriptor(hook->superclass) == owner &&
                        tl_context_read(&tl_live_memory, owner, &context, NULL) == TALON_OK && !context.is_generic;
    return is_all ? NULL : hook->superclass;
}

/// The function as one of its relatives or its inner entry stands for it.
static tl_function seen_at(const tl_function *function, tl_address entry, tl_address async_pointer) {
    tl_function view = *function;
    view.code.entry = entry;
    view.code.size = 0;
    view.code.mangled = NULL;
    view.code.traits &= ~(uint32_t)TL_SYMBOL_ALLOCATING;
    view.async_pointer = async_pointer;
    for (size_t i = 0; i < function->relative_count; i++)
        if (function->relatives[i].entry == entry)
            view.code = function->relatives[i];
    return view;
}

static bool refers_to(const tl_image *image, tl_address entry, tl_address one, tl_address other, const char *name) {
    tl_uses uses = {0};
    tl_body body;
    bool refers = false;
    tl_uses_of(image, entry, &uses, &body, NULL);
    for (size_t i = 0; i < uses.count && !refers; i++) {
        const tl_use *use = &uses.items[i];
        refers =
            (use->target && (use->target == one || use->target == other)) || (name && tl_use_names(image, use, name));
    }
    TL_ARRAY_FREE(&uses);
    return refers;
}

static bool has_target(const tl_group *group, tl_address entry) {
    for (size_t i = 0; i < group->targets.count; i++)
        if (group->targets.items[i].function.code.entry == entry)
            return true;
    return false;
}

/// The slot holds a thunk that changes the convention. Direct calls, `super` among them, go to the body behind it.
static talon_status add_behind_thunk(tl_group *group, const tl_function *target, const tl_function *own,
                                     const tl_member *in_slot, talon_error *error) {
    const tl_address initial = (uintptr_t)in_slot->slots.initial;
    const tl_address thunk = tl_implementation_code(&tl_live_memory, initial, in_slot->async_pointer != 0);
    const bool has_body = own->code.entry && own->code.entry != in_slot->body;
    if (has_body && !has_target(group, target->code.entry)) {
        const tl_member behind = {.only_class = in_slot->only_class,
                                  .body = own->code.entry,
                                  .async_pointer = own->async_pointer,
                                  .outer_body = in_slot->body};
        TL_TRY(tl_group_add(group, target, &behind, error));
    }
    if (has_body && refers_to(target->code.image, thunk, target->code.entry, target->async_pointer, NULL))
        return TALON_OK;
    const tl_function outer = seen_at(target, thunk, in_slot->async_pointer ? initial : 0);
    return tl_group_add(group, &outer, in_slot, error);
}

/// An init or deinit has two entries. A subclass's own calls the inner one, and so does the outer, unless it has a
/// copy.
static talon_status add_pair(tl_group *group, const subclass *hook, const tl_function *target, const tl_function *own,
                             const tl_member *outer, talon_error *error) {
    const bool has_inner = target->inner_entry && own->inner_entry;
    if (has_inner) {
        tl_function inner = seen_at(target, target->inner_entry, target->inner_async_pointer);
        inner.method = 0;
        inner.is_override = false;
        const tl_member member = {.only_class = outer->only_class,
                                  .body = own->inner_entry,
                                  .async_pointer = own->inner_async_pointer,
                                  .outer_body = outer->body};
        TL_TRY(tl_group_add(group, &inner, &member, error));
        if (!target->code.entry || refers_to(target->code.image, target->code.entry, target->inner_entry, 0, NULL))
            return TALON_OK;
    }
    const talon_route route = {.kind = TALON_ROUTE_INLINED, .reach = TALON_OUT_OF_REACH, .method = target->code.name};
    tl_addresses subclasses = {0};
    TL_TRY(tl_live_descriptors_below(tl_live_descriptor(hook->superclass), &subclasses, error));
    if (!has_inner && subclasses.count > 2)
        tl_coverage_add(&group->coverage, route, "the entry that its subclasses call was inlined or has no symbol");
    TL_ARRAY_FREE(&subclasses);
    // The hook's own allocating init serves only if it takes the class that it is given.
    if (target->code.kind == TL_DECLARATION_INITIALIZER &&
        refers_to(hook->image, outer->body, hook->descriptor.nominal.accessor, (uintptr_t)hook->metadata, NULL)) {
        tl_coverage_add(&group->coverage, route, "it was inlined into the code that allocates the object");
        return has_inner ? TALON_OK : tl_coverage_require(&group->coverage, false, error);
    }
    return tl_group_add(group, target, outer, error);
}

/// For an initializer that a class does not inherit, the compiler writes an override that only traps.
static bool only_traps(const subclass *hook, const tl_function *own) {
    const tl_address entry = own->inner_entry ? own->inner_entry : own->code.entry;
    return refers_to(hook->image, entry, 0, 0, "nimplementedInitializer");
}

static talon_status add_override(tl_group *group, const subclass *hook, const tl_override *override,
                                 const tl_method_descriptor *method, talon_error *error) {
    tl_member member = {.async_pointer = method->is_data ? override->implementation : 0};
    member.body = tl_implementation_code(&tl_live_memory, override->implementation, method->is_data);
    TL_TRY(tl_slots_describe(tl_live_descriptor(hook->superclass), override->base_class.address, method->address,
                             &member.slots, error));
    const tl_address owner = member.slots.owner, initial = (uintptr_t)member.slots.initial;
    member.only_class = filter_for(hook, owner);
    tl_function target, own;
    TL_TRY(tl_function_of_method(&group->arena, tl_image_containing(owner), owner, method->address, &target, error));
    if (method->is_coroutine && method->is_data)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "cannot hook %s: it is a coroutine whose callee allocates",
                       target.code.name);
    const bool is_in_slot = initial == target.code.entry || initial == target.async_pointer;
    const bool needs_own = method->kind == TL_METHOD_INIT || !is_in_slot || !member.body;
    if (needs_own)
        TL_TRY(tl_function_of_method(&group->arena, hook->image, address_of(hook), method->address, &own, error));
    if (!member.body) {
        member.body = own.code.entry;
        member.async_pointer = own.async_pointer;
    }
    if (method->kind == TL_METHOD_INIT && !own.inner_entry && !own.code.entry) {
        const talon_route route = {.kind = TALON_ROUTE_DIRECT, .reach = TALON_UNKNOWN, .method = target.code.name};
        tl_coverage_add(&group->coverage, route, "if %s overrides it, the optimiser deleted that", hook->name);
        return TALON_OK;
    }
    if (method->kind == TL_METHOD_INIT)
        return only_traps(hook, &own) ? TALON_OK : add_pair(group, hook, &target, &own, &member, error);
    if (!member.body && !target.code.entry && method->kind != TL_METHOD_FUNCTION)
        return TALON_OK; // An accessor that nothing calls. If all of them are gone, the group is empty.
    if (!member.body || !target.code.entry)
        return tl_fail(error, TALON_ERROR_DELETED,
                       "cannot hook %s: the optimiser deleted it, since no call goes through its slot; make it `open`, "
                       "or rebuild with $(talon flags %.*s)",
                       target.code.name, (int)strcspn(target.code.name, "."), target.code.name);
    if (initial && !is_in_slot)
        return add_behind_thunk(group, &target, &own, &member, error);
    return tl_group_add(group, &target, &member, error);
}

static talon_status add_overrides(tl_group *group, const subclass *hook, part wanted, talon_error *error) {
    size_t found = 0;
    for (uint32_t i = 0; i < hook->descriptor.overrides.count; i++) {
        tl_override override;
        tl_method_descriptor method;
        TL_TRY(tl_class_override(&hook->descriptor, i, &override, error));
        if (!override.base_method.address)
            continue;
        TL_TRY(tl_method_descriptor_read(&tl_live_memory, override.base_method.address, &method, error));
        if ((method.kind == TL_METHOD_INIT) != (wanted == INITIALIZERS))
            continue;
        found++;
        TL_TRY(add_override(group, hook, &override, &method, error));
    }
    if (group->members.count == 0 && (wanted == METHODS ? found : group->coverage.routes.count) > 0)
        return tl_fail(error, TALON_ERROR_DELETED,
                       "cannot install %s: the optimiser deleted its overrides, since no call goes through their "
                       "slots; make them and what they override `public`",
                       hook->name);
    return TALON_OK;
}

static talon_status find_deinit(tl_group *group, const talon_class *cls, tl_function *function, talon_error *error) {
    const tl_address entry = (uintptr_t)tl_pointer_strip(*tl_live_destructor_slot(cls));
    const tl_image *image = tl_image_containing(tl_live_descriptor(cls));
    tl_text name = {0};
    talon_status status = tl_qualified_name(&tl_live_memory, tl_live_descriptor(cls), &name, error);
    tl_text_add(&name, ".deinit");
    if (status == TALON_OK &&
        (tl_function_find(&group->arena, image, tl_text_string(&name), function, NULL) != TALON_OK ||
         function->owner != tl_live_descriptor(cls)))
        status = tl_function_at(&group->arena, image, entry, function, error);
    tl_text_free(&name);
    return status;
}

static talon_status add_deinit(tl_group *group, const subclass *hook, talon_error *error) {
    tl_function target, own;
    TL_TRY(find_deinit(group, hook->superclass, &target, error));
    TL_TRY(find_deinit(group, hook->metadata, &own, error));
    const tl_address owner = tl_live_descriptor(hook->superclass);
    const tl_member outer = {.slots = {owner, 0, TL_METADATA_DESTRUCTOR,
                                       tl_schema_of_slot(TL_DESTRUCTOR_DISCRIMINATOR, false),
                                       (const void *)target.code.entry},
                             .only_class = filter_for(hook, owner),
                             .body = own.code.entry};
    return add_pair(group, hook, &target, &own, &outer, error);
}

// ---- The whole class ----

static talon_status group_for(const talon_class *metadata, part wanted, tl_group **group, talon_error *error) {
    const uint64_t key = (uintptr_t)metadata + wanted;
    if ((*group = tl_group_find(key)))
        return TALON_OK;
    subclass hook;
    TL_TRY(read_hook(metadata, &hook, error));
    if (!(*group = tl_group_create(key, hook.name, hook.image)))
        return tl_fail_memory(error);
    (*group)->is_class = true;
    (*group)->hook_class = address_of(&hook);
    (*group)->superclass = hook.superclass;
    talon_status status = TALON_OK;
    if (hook.superclass && tl_live_is_swift_class(hook.superclass))
        status =
            wanted == DEINITIALIZER ? add_deinit(*group, &hook, error) : add_overrides(*group, &hook, wanted, error);
    return tl_group_finish(group, status, error);
}

static talon_status check_object(const talon_class *metadata, const talon_replace_options *options,
                                 talon_error *error) {
    const talon_class *superclass = talon_class_superclass(metadata);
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
