// The life of a talon_hook, and adding links to one.
#include "hook/handle.h"

#include "base/host.h"
#include "hook/slots.h"
#include "image/live.h"
#include "meta/class.h"
#include "os/pages.h"
#include "os/threads.h"

#include <talon/type.h>

talon_hook *tl_hook_create(void) {
    return calloc(1, sizeof(talon_hook));
}

void tl_hook_on_remove(talon_hook *hook, void (*release)(void *context), void *context) {
    hook->release = release;
    hook->release_context = context;
}

talon_status tl_hook_add_node(talon_hook *hook, tl_chain *chain, tl_replacement *replacement, const tl_link_spec *spec,
                              talon_error *error) {
    if (!TL_RESERVE(&hook->nodes, 1))
        return tl_fail_memory(error);
    TL_TRY(tl_hook_node_create(chain, replacement, spec, &hook->nodes.items[hook->nodes.count], error));
    hook->nodes.count++;
    return TALON_OK;
}

void tl_hook_truncate(talon_hook *hook, size_t nodes, size_t claims) {
    while (hook->nodes.count > nodes)
        tl_hook_node_retire(hook->nodes.items[--hook->nodes.count]);
    hook->claims.count = claims;
}

static uint32_t context_size_at(tl_address async_pointer) {
    return async_pointer ? ((const tl_async_pointer *)async_pointer)->context_size : 0;
}

talon_status tl_slots_of_function(const tl_function *function, tl_slots *slots, talon_error *error) {
    *slots = (tl_slots){0};
    if (!function->method || function->is_requirement || function->is_deleted)
        return TALON_OK;
    TL_TRY(tl_slots_describe(function->owner, function->method_owner, function->method, slots, error));
    const tl_address initial = (uintptr_t)slots->initial;
    if (initial != function->code.entry && initial != function->async_pointer)
        slots->initial = NULL;
    return TALON_OK;
}

talon_status tl_chain_for(const tl_routes *target, const tl_slots *slots, tl_chain **chain, talon_error *error) {
    const tl_function *function = &target->function;
    if (target->patches_entry)
        TL_TRY(tl_chain_of_entry((const void *)target->entry, target->size, chain, error));
    else if (slots->initial)
        TL_TRY(tl_chain_of_slots((const void *)target->entry, slots, chain, error));
    else
        return tl_fail(error, TALON_ERROR_UNPATCHABLE, "cannot hook %s: it is in no vtable, and %s",
                       function->code.name, target->refusal);
    const bool takes_class =
        (function->code.traits & TL_SYMBOL_STATIC) ||
        (function->code.kind == TL_DECLARATION_INITIALIZER && (function->code.traits & TL_SYMBOL_ALLOCATING));
    if (takes_class && (*chain)->receiver != TL_RECEIVER_CLASS)
        (*chain)->receiver = TL_RECEIVER_CLASS;
    if (function->async_pointer)
        tl_chain_set_async(*chain, context_size_at(function->async_pointer));
    return TALON_OK;
}

static talon_status find_routes(tl_routes *target, const tl_function *function, const tl_link_spec *spec,
                                talon_coverage *coverage, talon_error *error) {
    const tl_route_context context = {.denies_code_writes = !tl_code_writable(),

                                      .covers_accessors = spec->covers_accessors,
                                      .accepts_stored = spec->accepts_stored};
    const talon_status located = tl_routes_locate(function, target, error);
    if (spec->covers_clones && located != TALON_ERROR_NO_MEMORY) {
        target->entry = function->code.entry;
        target->size = function->code.size;
    } else if (located != TALON_OK) {
        return located;
    }
    target->covers_clones = spec->covers_clones;
    target->only_class = spec->only_object ? talon_object_class(spec->only_object) : spec->only_class;
    if (target->entry)
        TL_TRY(tl_routes_find(target, &context, coverage, error));
    else
        TL_TRY(tl_routes_find_relatives(target, &context, coverage, error));
    bool in_hook;
    TL_TRY(tl_routes_find_inlined(target, &context, coverage, &in_hook, error));
    return tl_coverage_require(coverage, spec->partial, error);
}

static talon_status add_link(talon_hook *hook, const tl_routes *target, const talon_coverage *coverage,
                             const tl_link_spec *spec, talon_error *error) {
    if (target->entry) {
        tl_slots slots;
        tl_chain *chain;
        TL_TRY(tl_slots_of_function(&target->function, &slots, error));
        TL_TRY(tl_chain_for(target, &slots, &chain, error));
        TL_TRY(tl_bypasses_claim(target, chain, &hook->claims, error));
        TL_TRY(tl_hook_add_node(hook, chain, NULL, spec, error));
    }
    tl_coverage_append(&hook->coverage, coverage);
    return hook->coverage.failed ? tl_fail_memory(error) : TALON_OK;
}

talon_status tl_hook_add_function(talon_hook *hook, const tl_function *function, const tl_link_spec *spec,
                                  talon_error *error) {
    // A chain lives for ever, so its function must too.
    if (!tl_image_pin(function->code.image))
        return tl_fail(error, TALON_ERROR_NOT_FOUND, "cannot hook %s: its library was unloaded", function->code.name);
    if (spec->only_object)
        tl_lifetime_prepare();
    tl_routes target = {0};
    talon_coverage coverage = {0};
    talon_status status = find_routes(&target, function, spec, &coverage, error);
    if (status == TALON_OK) {
        tl_lock();
        const size_t nodes = hook->nodes.count, claims = hook->claims.count, routes = hook->coverage.routes.count;
        status = add_link(hook, &target, &coverage, spec, error);
        if (status != TALON_OK) {
            tl_hook_truncate(hook, nodes, claims);
            hook->coverage.routes.count = routes;
            hook->coverage.failed = false;
        }
        tl_unlock();
    }
    tl_routes_free(&target);
    tl_coverage_clear(&coverage);
    return status;
}

talon_status tl_hook_add_entry(talon_hook *hook, const void *entry, size_t size, const tl_link_spec *spec,
                               talon_error *error) {
    if (spec->only_object)
        tl_lifetime_prepare();
    tl_chain *chain;
    tl_lock();
    talon_status status = tl_chain_of_entry(entry, size, &chain, error);
    if (status == TALON_OK)
        status = tl_hook_add_node(hook, chain, NULL, spec, error);
    tl_unlock();
    return status;
}

talon_status tl_hook_add_port(talon_hook *hook, tl_port *port, const tl_link_spec *spec, talon_error *error) {
    tl_chain *chain;
    tl_lock();
    talon_status status = tl_chain_of_port(port, &chain, error);
    if (status == TALON_OK)
        status = tl_hook_add_node(hook, chain, NULL, spec, error);
    tl_unlock();
    return status;
}

talon_status tl_hook_commit(talon_hook *hook, talon_error *error) {
    tl_lock();
    const talon_status status = tl_hook_change(hook, NULL, error);
    tl_unlock();
    return status;
}

bool tl_hook_report(talon_hook *hook, const talon_route *route) {
    tl_coverage_add(&hook->coverage, *route, "%s", route->description);
    return !hook->coverage.failed;
}

void tl_hook_free(talon_hook *hook) {
    if (hook->release)
        hook->release(hook->release_context);
    TL_ARRAY_FREE(&hook->nodes);
    TL_ARRAY_FREE(&hook->claims);
    tl_coverage_clear(&hook->coverage);
    free(hook);
}

talon_status talon_shared_hook_remove(talon_hook **place, talon_error *error) {
    TL_DEFER_TO_HOST(talon_shared_hook_remove, place, error);
    tl_lock();
    talon_hook *hook = *place;
    const talon_status status = hook ? tl_hook_change(NULL, hook, error) : TALON_OK;
    if (status == TALON_OK)
        *place = NULL;
    tl_unlock();
    if (status != TALON_OK)
        return tl_fail_within(error, status, "cannot remove the hook");
    if (hook)
        tl_hook_free(hook);
    return TALON_OK;
}

talon_status talon_hook_remove(talon_hook *hook, talon_error *error) {
    return talon_shared_hook_remove(&hook, error);
}

bool talon_shared_hook_is_active(talon_hook *const *place) {
    TL_DEFER_TO_HOST(talon_shared_hook_is_active, place);
    tl_lock();
    const talon_hook *hook = *place;
    const bool is_active = hook && !hook->has_ended &&
                           (hook->committed_nodes == 0 || !tl_lifetime_is_over(&hook->nodes.items[0]->only_object));
    tl_unlock();
    return is_active;
}

bool talon_hook_is_active(const talon_hook *hook) {
    return talon_shared_hook_is_active((talon_hook *const *)&hook);
}

const talon_coverage *talon_hook_get_coverage(const talon_hook *hook) {
    TL_DEFER_TO_HOST(talon_hook_get_coverage, hook);
    return &hook->coverage;
}
