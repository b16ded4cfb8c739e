// Replacement by name. No compiler has compared the two functions, so their signatures are compared here.
#include "hook/group.h"

#include "base/host.h"
#include "base/map.h"
#include "base/options.h"
#include "call/call.h"
#include "hook/handle.h"
#include "hook/slots.h"
#include "image/live.h"
#include "mangle/signature.h"
#include "meta/live.h"
#include "meta/lookup.h"
#include "meta/names.h"
#include "meta/scope.h"

#include <talon/type.h>

typedef struct functions {
    const tl_function *items;
    size_t count;
} functions;

static bool is_class(tl_address descriptor) {
    tl_context context;
    return descriptor && tl_context_read(&tl_live_memory, descriptor, &context, NULL) == TALON_OK &&
           context.kind == TL_CONTEXT_CLASS;
}

static bool descends_from(tl_address descriptor, tl_address ancestor) {
    tl_class_descriptor cls;
    tl_pointer superclass;
    while (descriptor && descriptor != ancestor && tl_class_read(&tl_live_memory, descriptor, &cls, NULL) == TALON_OK &&
           tl_class_superclass(&cls, &superclass, NULL) == TALON_OK)
        descriptor = superclass.address;
    return descriptor && descriptor == ancestor;
}

/// Unoptimised code that takes self in its register reads it before it passes it on.
static tl_register_use self_use_of(const tl_function *function) {
    const tl_scope live = {.target = tl_live_memory.target, .read_code = tl_code_read_unarmed};
    const tl_address entry = function->code.entry;
    const tl_register_use use = entry ? tl_scope_register_use(&live, entry, TL_INPUT_SELF) : TL_USE_UNKNOWN;
    return use == TL_USE_PASSED_ON && !tl_is_optimised(function->code.image, entry) ? TL_USE_NEVER : use;
}

/// Whether self goes by address even to a method that does not mutate it, as a large or resilient value does.
static bool always_takes_address(const tl_function *function) {
    tl_arena arena = {0};
    tl_scope scope = tl_live_scope(&arena);
    const tl_lower_hints hints = {.self_convention = TALON_SELF_BORROWING};
    tl_plan plan;
    const bool takes =
        tl_lower(&scope, function->symbol, &hints, &plan, NULL) == TALON_OK && tl_is_by_address(&plan.self);
    tl_scope_free(&scope);
    tl_arena_free(&arena);
    return takes;
}

/// A symbol does not say whether a method is `mutating`, but such a one takes the address of self in the self register.
/// An optimised replacement that ignores the register may simply have no use for self.
static bool differ_in_mutating(const tl_function *target, const tl_signature *signature, const tl_function *own) {
    if (signature->self_kind != TL_SELF_INSTANCE || signature->yields ||
        (signature->self_type->kind != TL_NODE_STRUCT && signature->self_type->kind != TL_NODE_ENUM))
        return false;
    const tl_register_use theirs = self_use_of(target), ours = self_use_of(own);
    const bool differ =
        (theirs == TL_USE_NEVER && ours == TL_USE_READ) ||
        (theirs == TL_USE_READ && ours == TL_USE_NEVER && !tl_is_optimised(own->code.image, own->code.entry));
    return differ && !always_takes_address(target);
}

static const char *difference(const tl_function *target, const tl_signature *a, const tl_function *own,
                              const tl_signature *b) {
    const char *found = tl_signature_difference(a, b);
    if (found)
        return found;
    if (!target->async_pointer != !own->async_pointer)
        return "only one is async";
    if ((target->code.kind == TL_DECLARATION_INITIALIZER) != (own->code.kind == TL_DECLARATION_INITIALIZER))
        return "only one is an initializer";
    if (tl_node_equal(a->self_type, b->self_type) && differ_in_mutating(target, a, own))
        return "their code shows that only one is `mutating`";
    if (a->self_kind == TL_SELF_NONE || tl_node_equal(a->self_type, b->self_type) ||
        descends_from(target->named_owner, own->owner))
        return NULL;
    return "they are members of different types";
}

static talon_status compare(tl_arena *arena, const tl_function *target, const tl_function *own, talon_error *error) {
    if (!target->symbol || !own->symbol)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "cannot replace %s by name: %s has no symbol to give its signature; use a hook class",
                       target->code.name, target->symbol ? own->code.name : "it");
    tl_signature a, b;
    TL_TRY(tl_signature_read(arena, target->symbol, &a, error));
    TL_TRY(tl_signature_read(arena, own->symbol, &b, error));
    const char *found = difference(target, &a, own, &b);
    if (!found)
        return TALON_OK;
    tl_text both = {0};
    tl_text_add(&both, "\n  target:      ");
    tl_symbol_name(&both, target->symbol, TL_SPELL_UNIQUE);
    tl_text_add(&both, "\n  replacement: ");
    tl_symbol_name(&both, own->symbol, TL_SPELL_UNIQUE);
    tl_fail(error, TALON_ERROR_MISMATCH, "cannot replace %s with %s: %s%s", target->code.name, own->code.name, found,
            tl_text_string(&both));
    tl_text_free(&both);
    return TALON_ERROR_MISMATCH;
}

/// A method that is named through a subclass is replaced for that subclass alone.
static talon_status find_filter(const tl_function *target, const talon_class **only_class, talon_error *error) {
    if (!target->named_owner || target->named_owner == target->owner)
        return TALON_OK;
    const talon_status status = tl_type_from_descriptor((const void *)target->named_owner, NULL, 0, only_class, error);
    return status == TALON_OK ? status
                              : tl_fail_within(error, status, "cannot limit %s to a subclass", target->code.name);
}

static talon_status add_pair(tl_group *group, const tl_function *target, const tl_function *own, talon_error *error) {
    if (target->is_requirement)
        return tl_function_require_entry(target, error);
    if (target->code.kind == TL_DECLARATION_DEINITIALIZER || target->inner_entry)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "cannot replace %s by name: override it in a hook class, and ask for it to be replaced",
                       target->code.name);
    TL_TRY(compare(&group->arena, target, own, error));
    tl_routes body;
    TL_TRY(tl_routes_locate(own, &body, error));
    tl_routes_free(&body);
    if (own->code.entry == target->code.entry && own->code.entry)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot replace %s with %s: they are the same code",
                       target->code.name, own->code.name);
    tl_member member = {.body = own->code.entry ? own->code.entry : body.entry, .async_pointer = own->async_pointer};
    TL_TRY(tl_slots_of_function(target, &member.slots, error));
    TL_TRY(find_filter(target, &member.only_class, error));
    return tl_group_add(group, target, &member, error);
}

static talon_status add_pairs(tl_group *group, functions targets, functions replacements, talon_error *error) {
    if (targets.count == 1 && replacements.count == 1)
        return add_pair(group, &targets.items[0], &replacements.items[0], error);
    for (size_t i = 0; i < targets.count; i++) {
        const tl_function *target = &targets.items[i], *own = NULL;
        for (size_t j = 0; j < replacements.count; j++)
            if (replacements.items[j].code.kind == target->code.kind &&
                replacements.items[j].code.accessor == target->code.accessor)
                own = &replacements.items[j];
        // The compiler writes a modify accessor only where it needs one. The route finder says if that leaves a gap.
        if (!own && !(target->code.traits & TL_SYMBOL_COROUTINE))
            return tl_fail(error, TALON_ERROR_MISMATCH, "cannot replace %s with %s, which has no such accessor",
                           target->code.name, group->name);
        if (own && (target->code.entry || !(target->code.traits & TL_SYMBOL_COROUTINE)))
            TL_TRY(add_pair(group, target, own, error));
    }
    return TALON_OK;
}

/// A replacement that calls its target through the receiver's slot would, for a subclass that overrides the method and
/// calls `super`, run that override again, and so for ever.
static talon_status refuse_overrides(const tl_group *group, size_t index, talon_error *error) {
    const tl_member *member = &group->members.items[index];
    if (!member->calls_virtually || !member->slots.method)
        return TALON_OK;
    tl_addresses below = {0};
    talon_status status = tl_live_descriptors_below(member->slots.owner, &below, error);
    for (size_t i = 0; status == TALON_OK && i < below.count; i++) {
        tl_address owner, implementation;
        status = tl_slots_find_owner(below.items[i], member->slots.method, &owner, &implementation, error);
        if (status != TALON_OK || owner == member->slots.owner || tl_is_hook_class(owner))
            continue;
        tl_text name = {0};
        tl_qualified_name(&tl_live_memory, owner, &name, NULL);
        status = tl_fail(error, TALON_ERROR_UNSUPPORTED,
                         "cannot replace %s with %s: %s overrides it, so a call of it inside the replacement would go "
                         "back to that override; use a hook class and `super`",
                         group->targets.items[index].function.code.name, group->name, tl_text_string(&name));
        tl_text_free(&name);
    }
    TL_ARRAY_FREE(&below);
    return status;
}

static talon_status find_library(const char *path, const tl_image **found, talon_error *error) {
    TL_TRY(tl_images_refresh(error));
    for (*found = NULL; path && (*found = tl_images_next(*found));)
        if (strcmp((*found)->path, path) == 0)
            return TALON_OK;
    return path ? tl_fail(error, TALON_ERROR_NOT_FOUND, "no library is loaded as %s", path) : TALON_OK;
}

static talon_status find_both(tl_group *group, const char *target, const char *library, functions *targets,
                              functions *replacements, talon_error *error) {
    const tl_image *image;
    TL_TRY(find_library(library, &image, error));
    TL_TRY(tl_function_find_group(&group->arena, NULL, target, &targets->items, &targets->count, error));
    const talon_status status =
        tl_function_find_group(&group->arena, image, group->name, &replacements->items, &replacements->count, error);
    if (status == TALON_ERROR_NOT_FOUND && error)
        return tl_fail(error, status, "%s (the compiler may drop a replacement that is not `public`)", error->message);
    TL_TRY(status);
    group->image = replacements->items[0].code.image;
    const uint64_t identity[] = {targets->items[0].code.entry,
                                 targets->items[0].named_owner,
                                 targets->count,
                                 tl_hash(targets->items[0].code.name, strlen(targets->items[0].code.name)),
                                 (uintptr_t)group->image,
                                 replacements->items[0].code.entry,
                                 tl_hash(replacements->items[0].code.name, strlen(replacements->items[0].code.name))};
    group->key = tl_hash(identity, sizeof identity);
    return TALON_OK;
}

static talon_status group_for(const char *target, const char *replacement, const char *library, tl_group **group,
                              talon_error *error) {
    if (!(*group = tl_group_create(0, replacement, NULL)))
        return tl_fail_memory(error);
    functions targets = {0}, replacements = {0};
    talon_status status = find_both(*group, target, library, &targets, &replacements, error);
    tl_group *kept = status == TALON_OK ? tl_group_find((*group)->key) : NULL;
    if (status != TALON_OK || kept) {
        tl_group_free(*group);
        *group = kept;
        return status;
    }
    // Chains live for ever, so their code must too.
    if (!tl_image_pin((*group)->image) || !tl_image_pin(targets.items[0].code.image))
        status = tl_fail(error, TALON_ERROR_NOT_FOUND, "cannot replace %s: a library was unloaded meanwhile", target);
    return tl_group_finish(group, status == TALON_OK ? add_pairs(*group, targets, replacements, error) : status, error);
}

static talon_status check_object(const tl_function *target, talon_object *object, talon_error *error) {
    if (!is_class(target->named_owner) || (target->code.traits & (TL_SYMBOL_STATIC | TL_SYMBOL_ALLOCATING)))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot limit %s to one object: it is not a method of objects",
                       target->code.name);
    const talon_class *cls = talon_object_class(object);
    if (!tl_type_ancestor(cls, (const void *)target->named_owner))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot limit %s to an object of %s, which has no such method",
                       target->code.name, talon_type_name(cls));
    return TALON_OK;
}

static talon_status replace(const char *target, const char *replacement, const talon_replace_options *options,
                            talon_hook *hook, talon_error *error) {
    tl_group *group;
    TL_TRY(group_for(target, replacement, options->library, &group, error));
    for (size_t i = 0; i < group->members.count; i++) {
        TL_TRY(refuse_overrides(group, i, error));
        if (options->object)
            TL_TRY(check_object(&group->targets.items[i].function, options->object, error));
    }
    return tl_groups_install(hook, &group, 1, options, error);
}

talon_status talon_replace_function(const char *target, const char *replacement, const talon_replace_options *given,
                                    talon_hook **hook, talon_error *error) {
    TL_DEFER_TO_HOST(talon_replace_function, target, replacement, given, hook, error);
    talon_replace_options options = {0};
    TL_TRY(TL_OPTIONS_READ(&options, given, error));
    talon_hook *made = tl_hook_create();
    return made ? tl_hook_deliver(made, replace(target, replacement, &options, made, error), hook)
                : tl_fail_memory(error);
}
