// Working out a group, and keeping it.
#include "hook/group.h"

#include "base/map.h"
#include "os/pages.h"
#include "os/threads.h"
#include "patch/thunk.h"

static tl_map by_key;
static tl_group *all;

/// A group is worked out anew if the process gains or loses the right to write code.
static uint64_t full_key(uint64_t key, bool can_write_code) {
    return can_write_code ? key : ~key;
}

/// The system may have refused an entry for a passing reason, such as a lack of memory.
static bool is_outdated(const tl_group *group) {
    for (size_t i = 0; !group->is_bound && i < group->targets.count; i++) {
        const tl_routes *target = &group->targets.items[i];
        tl_entry *entry;
        if (target->failed_to_prepare &&
            tl_entry_prepare((const void *)target->entry, target->size, &entry, NULL) == TALON_OK)
            return true;
    }
    return false;
}

tl_group *tl_group_find(uint64_t key) {
    tl_lock();
    key = full_key(key, tl_code_writable());
    tl_group *group = tl_map_get(&by_key, key);
    if (group && is_outdated(group)) {
        tl_map_remove(&by_key, key);
        group = NULL;
    }
    tl_unlock();
    return group;
}

tl_group *tl_group_create(uint64_t key, const char *name, const tl_image *image) {
    tl_group *group = calloc(1, sizeof *group);
    if (!group)
        return NULL;
    *group = (tl_group){.key = key, .image = image, .can_write_code = tl_code_writable()};
    group->name = tl_arena_copy(&group->arena, name, strlen(name));
    if (group->name)
        return group;
    free(group);
    return NULL;
}

void tl_group_free(tl_group *group) {
    for (size_t i = 0; i < group->targets.count; i++)
        tl_routes_free(&group->targets.items[i]);
    TL_ARRAY_FREE(&group->targets);
    TL_ARRAY_FREE(&group->members);
    tl_own_code_free(&group->own);
    TL_ARRAY_FREE(&group->before_super);
    tl_coverage_clear(&group->coverage);
    tl_arena_free(&group->arena);
    free(group);
}

talon_status tl_group_add(tl_group *group, const tl_function *target, const tl_member *member, talon_error *error) {
    tl_routes routes;
    const talon_status status = tl_routes_locate(target, &routes, error);
    if (status != TALON_OK)
        return tl_fail_within(error, status, "cannot install %s", group->name);
    routes.only_class = member->only_class;
    if (!TL_RESERVE(&group->members, 1) || !TL_PUSH(&group->targets, routes)) {
        tl_routes_free(&routes);
        return tl_fail_memory(error);
    }
    group->members.items[group->members.count++] = *member;
    return TALON_OK;
}

tl_route_context tl_group_context(const tl_group *group) {
    return (tl_route_context){.own = &group->own,
                              .companions = group->targets.items,
                              .companion_count = group->targets.count,
                              .denies_code_writes = !group->can_write_code};
}

static bool is_plain_accessor(const tl_use *use, const void *context) {
    const tl_group *group = context;
    size_t index;
    if (tl_super_form_of(group, use, &index) != TL_SUPER_CODE)
        return false;
    const tl_code *code = &group->targets.items[index].function.code;
    return code->kind == TL_DECLARATION_ACCESSOR && !(code->traits & TL_SYMBOL_COROUTINE);
}

static bool calls_member(const tl_group *group, size_t index) {
    for (size_t i = 0; i < group->own.uses.count; i++) {
        size_t which;
        const tl_use *use = &group->own.uses.items[i];
        if ((tl_super_form_of(group, use, &which) == TL_SUPER_CODE && which == index) ||
            (use->target && use->target == group->members.items[index].slots.method))
            return true;
    }
    return group->members.items[index].calls_virtually;
}

/// A modify accessor may call its own getter and setter. When the hook's modify has called it as `super`, the hook has
/// had its turn, and an observer such as didSet must not fire again.
static talon_status keep_modify_inside(tl_group *group, size_t index, talon_error *error) {
    const tl_routes *modify = &group->targets.items[index];
    if (!(modify->function.code.traits & TL_SYMBOL_COROUTINE) || !calls_member(group, index))
        return TALON_OK;
    const tl_own_query query = {modify->function.code.image, &modify->entry, 1,    0,
                                is_plain_accessor,           group,          NULL, false};
    tl_own_code code = {0};
    talon_status status = tl_own_code_find(&query, &code, error);
    for (size_t i = 0; status == TALON_OK && i < code.uses.count; i++) {
        const tl_use *use = &code.uses.items[i];
        size_t which;
        if (!is_plain_accessor(use, group) || tl_own_function_at(&code, use->function)->is_shared)
            continue;
        tl_super_form_of(group, use, &which);
        tl_routes *accessor = &group->targets.items[which];
        if (accessor->patches_entry && tl_can_relink(query.image, use) && !TL_PUSH(&accessor->bypass, *use))
            status = tl_fail_memory(error);
    }
    tl_own_code_free(&code);
    return status;
}

static talon_status analyse(tl_group *group, talon_error *error) {
    if (group->members.count == 0)
        return TALON_OK;
    group->has_room = tl_thunk_has_room((const void *)group->members.items[0].body);
    TL_TRY(tl_super_find_code(group, error));
    const tl_route_context context = tl_group_context(group);
    for (size_t i = 0; i < group->targets.count; i++) {
        TL_TRY(tl_routes_find(&group->targets.items[i], &context, &group->coverage, error));
        if (group->members.items[i].async_pointer)
            TL_TRY(tl_dispatch_prepare_async(error));
    }
    TL_TRY(tl_super_judge(group, error));
    for (size_t i = 0; i < group->targets.count; i++)
        TL_TRY(keep_modify_inside(group, i, error));
    return TALON_OK;
}

talon_status tl_group_finish(tl_group **group, talon_status status, talon_error *error) {
    tl_group *made = *group, *kept = NULL;
    if (status == TALON_OK)
        status = analyse(made, error);
    if (status == TALON_OK) {
        const uint64_t key = full_key(made->key, made->can_write_code);
        tl_lock();
        kept = tl_map_get(&by_key, key);
        if (!kept && tl_map_put(&by_key, key, (uintptr_t)made)) {
            made->next = all;
            TL_PUBLISH(all, made);
            kept = made;
        }
        tl_unlock();
        status = kept ? TALON_OK : tl_fail_memory(error);
    }
    if (kept != made)
        tl_group_free(made);
    *group = kept;
    return status;
}

bool tl_is_hook_class(tl_address descriptor) {
    const tl_group *group = TL_READ(all);
    while (group && group->hook_class != descriptor)
        group = group->next;
    return group != NULL;
}

const void *talon_next(void) {
    const tl_address caller = (uintptr_t)tl_pointer_strip(__builtin_return_address(0));
    for (const tl_group *group = TL_READ(all); group; group = group->next) {
        const tl_own_function *function = TL_READ(group->is_bound) ? tl_own_function_at(&group->own, caller) : NULL;
        if (function)
            return group->members.items[function->root % group->members.count].exit->gate->value;
    }
    return NULL;
}
