// Installing groups of replacements.
#include "hook/group.h"

#include "hook/handle.h"
#include "image/live.h"
#include "meta/runtime.h"
#include "os/threads.h"

static bool leaves_by_jump(const tl_group *group) {
    for (size_t i = 0; i < group->own.functions.count; i++)
        if (group->own.functions.items[i].body.jumps_indirectly)
            return true;
    for (size_t i = 0; i < group->own.uses.count; i++) {
        size_t member;
        const tl_use *use = &group->own.uses.items[i];
        if (tl_use_is_tail_call(use) && tl_super_form_of(group, use, &member) != TL_SUPER_NONE &&
            !tl_super_can_relink(group, use))
            return true;
    }
    return false;
}

static talon_status make_replacement(const tl_group *group, const tl_routes *target, tl_member *member,
                                     talon_error *error) {
    tl_chain *chain;
    TL_TRY(tl_chain_for(target, &member->slots, &chain, error));
    tl_replacement *replacement = tl_hook_keep(sizeof *replacement);
    if (!replacement)
        return tl_fail_memory(error);
    const tl_async_pointer *async = (const tl_async_pointer *)member->async_pointer;
    *replacement = (tl_replacement){.chain = chain,
                                    .group = group,
                                    .body = (const void *)member->body,

                                    .context_size = async ? async->context_size : 0,
                                    .calls_virtually = member->calls_virtually,
                                    .next = chain->replacements};
    if (member->calls_virtually && !async && leaves_by_jump(group))
        TL_TRY(tl_nested_create(replacement->body, &replacement->nested, error));
    TL_PUBLISH(chain->replacements, replacement);
    member->replacement = replacement;
    return TALON_OK;
}

static talon_status bind(tl_group *group, talon_error *error) {
    if (group->is_bound)
        return TALON_OK;
    group->claims.count = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        tl_member *member = &group->members.items[i];
        if (!member->replacement)
            TL_TRY(make_replacement(group, &group->targets.items[i], member, error));
        TL_TRY(tl_bypasses_claim(&group->targets.items[i], member->replacement->chain, &group->claims, error));
    }
    TL_TRY(tl_exits_bind(group, error));
    TL_PUBLISH(group->is_bound, true);
    return TALON_OK;
}

/// An image that was loaded since the last look may have inlined a target too.
static talon_status find_inlined(tl_group *group, talon_error *error) {
    const uint64_t generation = tl_images_generation();
    if (group->generation == generation)
        return TALON_OK;
    tl_coverage_clear(&group->inlined);
    const tl_route_context context = tl_group_context(group);
    for (size_t i = 0; i < group->members.count; i++)
        TL_TRY(tl_routes_find_inlined(&group->targets.items[i], &context, &group->inlined,
                                      &group->members.items[i].is_inlined_in_hook, error));
    group->generation = generation;
    return TALON_OK;
}

static bool belongs_to(const talon_hook *hook, const tl_hook_node *node) {
    for (size_t i = 0; hook && i < hook->committed_nodes; i++)
        if (hook->nodes.items[i] == node)
            return true;
    return false;
}

/// Whether some call that the new hook takes would also come to `node`.
static bool overlaps(const tl_hook_node *node, const talon_replace_options *options) {
    const talon_object *object = node->only_object.object;
    return !belongs_to(options->supersedes, node) &&
           (!object || ((!options->object || object == options->object) && !tl_lifetime_is_over(&node->only_object)));
}

/// The compiler has declined to inline the original into another hook of the same image, and so likely into this one.
static bool is_known_out_of_line(const tl_group *group, const tl_chain *chain) {
    for (const tl_exit *exit = chain->exits; exit; exit = exit->next)
        if (exit->is_called && exit->owners->replacement->group->image == group->image)
            return true;
    return false;
}

static void report_skipping(talon_hook *hook, const tl_group *group, size_t index) {
    const tl_member *member = &group->members.items[index];
    tl_super_fate fate = member->is_inlined_in_hook ? TL_SUPER_COPIED : member->fate;
    if (fate == TL_SUPER_MAYBE_COPIED && is_known_out_of_line(group, member->replacement->chain))
        fate = TL_SUPER_UNSEEN;
    static const char *const reasons[] = {
        [TL_SUPER_UNSEEN] = "shows no call of it; if the compiler inlined one, that skips the earlier hook",
        [TL_SUPER_MAYBE_COPIED] = "shows no call of it but may hold an inlined copy, which would skip the earlier hook",
        [TL_SUPER_IN_PLACE] = "seems to use the stored property's memory in place, which would skip the earlier hook",
        [TL_SUPER_COPIED] = "has a copy of the original where it calls `super`, which would skip the earlier hook",
        [TL_SUPER_UNWRITABLE] =
            "has a `super` that cannot be redirected here, so only Talon.next reaches the earlier hook",
    };
    if (fate == TL_SUPER_FOLLOWS_CHAIN)
        return;
    // No compiler flag changes a use in place, which is a direct route wherever it is.
    const talon_route_kind kind = fate == TL_SUPER_IN_PLACE ? TALON_ROUTE_DIRECT : TALON_ROUTE_SUPER;
    talon_route route = tl_route(&group->targets.items[index], kind,
                                 fate == TL_SUPER_UNSEEN ? TALON_UNKNOWN : TALON_OUT_OF_REACH, member->body);
    route.caller = group->name;
    tl_coverage_add(&hook->coverage, route, "%s %s", group->name, reasons[fate]);
}

static talon_status check_chain(talon_hook *hook, const tl_group *group, size_t index,
                                const talon_replace_options *options, talon_error *error) {
    const tl_replacement *replacement = group->members.items[index].replacement;
    bool has_earlier = false;
    for (const tl_hook_node *node = replacement->chain->top; node; node = node->below) {
        if (!overlaps(node, options))
            continue;
        if (node->replacement == replacement)
            return tl_fail(error, TALON_ERROR_BAD_HOOK,
                           "cannot install %s: it is already in for %s, and its `super` can lead to only one place; "
                           "remove that hook first, or limit each to an object of its own",
                           group->name,
                           node->only_object.object ? "an object that this would take too" : "every object");
        has_earlier |= !options->supersedes || node->order < options->supersedes->order;
    }
    if (has_earlier)
        report_skipping(hook, group, index);
    return TALON_OK;
}

static talon_status add_group(talon_hook *hook, tl_group *group, const talon_replace_options *options,
                              talon_error *error) {
    TL_TRY(find_inlined(group, error));
    tl_coverage_append(&hook->coverage, &group->coverage);
    tl_coverage_append(&hook->coverage, &group->inlined);
    TL_TRY(tl_coverage_require(&hook->coverage, options->partial, error));
    TL_TRY(bind(group, error));
    for (size_t i = 0; i < group->members.count; i++) {
        const tl_member *member = &group->members.items[i];
        const tl_link_spec spec = {.only_class = member->only_class, .only_object = options->object};
        // One object's hook leaves class methods alone.
        if (options->object && member->replacement->chain->receiver == TL_RECEIVER_CLASS)
            continue;
        TL_TRY(check_chain(hook, group, i, options, error));
        TL_TRY(tl_hook_add_node(hook, member->replacement->chain, member->replacement, &spec, error));
    }
    for (size_t i = 0; i < group->claims.count; i++)
        if (!TL_PUSH(&hook->claims, group->claims.items[i]))
            return tl_fail_memory(error);
    return tl_coverage_require(&hook->coverage, options->partial, error);
}

talon_status tl_groups_install(talon_hook *hook, tl_group *const *groups, size_t count,
                               const talon_replace_options *options, talon_error *error) {
    TL_TRY(tl_images_refresh(error));
    if (options->object)
        tl_lifetime_prepare();
    tl_runtime_get(NULL); // It asks the loader, which must not be done under the lock.
    tl_lock();
    talon_status status = TALON_OK;
    for (size_t i = 0; i < count && status == TALON_OK; i++)
        status = add_group(hook, groups[i], options, error);
    if (status == TALON_OK && hook->nodes.count == 0)
        status =
            tl_fail(error, TALON_ERROR_BAD_HOOK,
                    "cannot limit %s to one object: it replaces only methods of the class itself", groups[0]->name);
    if (status == TALON_OK && (status = tl_hook_change(hook, options->supersedes, error)) != TALON_OK)
        tl_fail_within(error, status, "cannot install %s", groups[0]->name);
    tl_unlock();
    if (status == TALON_OK && options->supersedes)
        tl_hook_free(options->supersedes);
    return status;
}

talon_status tl_hook_deliver(talon_hook *made, talon_status status, talon_hook **hook) {
    if (status == TALON_OK)
        *hook = made;
    else
        talon_hook_remove(made, NULL);
    return status;
}
