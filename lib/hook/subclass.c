// Each record of a hook class's override table names a slot and its new implementation.
#include "hook/subclass.h"

#include "hook/slots.h"
#include "image/live.h"
#include "meta/live.h"
#include "meta/names.h"

/// Null when every receiver that gets to `owner`'s implementation is one that the hook is for.
static const talon_class *filter_for(const tl_subclass *hook, tl_address owner) {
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

/// A hook on one instantiation has a body with its types in place of the parameters, and so has that instantiation's
/// clone of the method.
static talon_status add_specialisations(tl_group *group, const tl_subclass *hook, tl_address method,
                                        talon_error *error) {
    const size_t index = group->targets.count - 1;
    const tl_member generic = group->members.items[index];
    const tl_function target = group->targets.items[index].function;
    for (size_t i = 0; i < target.relative_count; i++) {
        if (tl_clone_fit(&group->targets.items[index], &target.relatives[i]) != TL_CLONE_LIKE_AN_OVERRIDE)
            continue;
        tl_function own;
        TL_TRY(tl_function_of_method(&group->arena, hook->image, tl_subclass_descriptor(hook), method, &own, error));
        if (!own.code.entry || own.code.entry == generic.body)
            break;
        const tl_function clone = {.code = target.relatives[i], .symbol = target.symbol, .owner = target.owner};
        TL_TRY(
            tl_group_add(group, &clone, &(tl_member){.only_class = generic.only_class, .body = own.code.entry}, error));
    }
    return TALON_OK;
}

/// An init or deinit has two entries. A subclass's own calls the inner one, and so does the outer, unless it has a
/// copy.
static talon_status add_pair(tl_group *group, const tl_subclass *hook, const tl_function *target,
                             const tl_function *own, const tl_member *outer, talon_error *error) {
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
static bool only_traps(const tl_subclass *hook, const tl_function *own) {
    const tl_address entry = own->inner_entry ? own->inner_entry : own->code.entry;
    return refers_to(hook->image, entry, 0, 0, "nimplementedInitializer");
}

static talon_status add_override(tl_group *group, const tl_subclass *hook, const tl_override *override,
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
        TL_TRY(tl_function_of_method(&group->arena, hook->image, tl_subclass_descriptor(hook), method->address, &own,
                                     error));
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
    TL_TRY(tl_group_add(group, &target, &member, error));
    return add_specialisations(group, hook, method->address, error);
}

talon_status tl_subclass_add_overrides(tl_group *group, const tl_subclass *hook, bool initializers,
                                       talon_error *error) {
    size_t found = 0;
    for (uint32_t i = 0; i < hook->descriptor.overrides.count; i++) {
        tl_override override;
        tl_method_descriptor method;
        TL_TRY(tl_class_override(&hook->descriptor, i, &override, error));
        if (!override.base_method.address)
            continue;
        TL_TRY(tl_method_descriptor_read(&tl_live_memory, override.base_method.address, &method, error));
        if ((method.kind == TL_METHOD_INIT) != initializers)
            continue;
        found++;
        TL_TRY(add_override(group, hook, &override, &method, error));
    }
    if (group->members.count == 0 && (initializers ? group->coverage.routes.count : found) > 0)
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

talon_status tl_subclass_add_deinit(tl_group *group, const tl_subclass *hook, talon_error *error) {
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
