// talon_observe(): from a name or pattern to links at every piece of code that a call can enter.
#include "hook/observation.h"

#include "base/host.h"
#include "base/map.h"
#include "base/options.h"
#include "call/call.h"
#include "hook/patterns.h"
#include "hook/route.h"
#include "hook/stage.h"
#include "hook/uses.h"
#include "meta/context.h"
#include "meta/function.h"
#include "meta/lookup.h"
#include "meta/objc_runtime.h"

typedef struct plan {
    const talon_observe_options *options;
    talon_hook *hook;
    tl_observation *observation;
    tl_arena arena;
    size_t function_count;
    bool has_siblings; ///< The accessors of a property are observed together.
    bool is_pattern;
} plan;

/// The pieces of one function. The first is its own entry, whose address is 0 if it has none.
typedef struct pieces {
    const tl_code **items;
    size_t count;
} pieces;

/// Whether calls of the function can begin at code with `traits`: its other entry, or a clone of either.
static bool is_entrance(uint32_t traits) {
    const uint32_t clone = TL_SYMBOL_GENERIC_SPECIALIZATION | TL_SYMBOL_SIGNATURE_SPECIALIZATION | TL_SYMBOL_SUFFIXED;
    return !(traits & TL_SYMBOL_DERIVED & ~clone);
}

static bool is_class_member(const tl_function *function) {
    tl_context owner;
    return function->owner && tl_context_read(&tl_live_memory, function->owner, &owner, NULL) == TALON_OK &&
           owner.kind == TL_CONTEXT_CLASS;
}

static tl_site_receiver receiver_of(const tl_function *function, const tl_code *code) {
    const bool has_metatype = (code->traits & TL_SYMBOL_STATIC) ||
                              (code->kind == TL_DECLARATION_INITIALIZER && (code->traits & TL_SYMBOL_ALLOCATING));
    if (has_metatype)
        return TL_SITE_NO_OBJECT;
    // A changed signature moves self among the arguments, or drops it.
    return is_class_member(function) && !(code->traits & TL_SYMBOL_SIGNATURE_SPECIALIZATION) ? TL_SITE_SELF_REGISTER
                                                                                             : TL_SITE_ASK_CALLEE;
}

/// A signature that cannot be read is no obstacle to observing. The reason is kept for whoever asks for a value.
static talon_status read_signature(tl_site *site, const tl_code *code, talon_error *error) {
    talon_error why;
    const talon_status status = tl_callee_of_code(code, &site->callee, &why);
    if (status == TALON_OK) {
        site->stack_size = tl_callee_stack_size(site->callee);
        return TALON_OK;
    }
    site->callee = NULL;
    site->why_untyped = tl_arena_copy(&site->observation->arena, why.message, strlen(why.message));
    return site->why_untyped && status != TALON_ERROR_NO_MEMORY ? TALON_OK : tl_fail_memory(error);
}

static bool reads_self(plan *plan, const tl_code *code) {
    tl_scope scope = tl_live_scope(&plan->arena);
    const tl_register_use use = tl_scope_register_use(&scope, code->entry, TL_INPUT_SELF);
    tl_scope_free(&scope);
    return use == TL_USE_READ;
}

static talon_status make_site(plan *plan, const tl_function *function, const tl_code *code, tl_link_spec *spec,
                              tl_site **made, talon_error *error) {
    tl_site *site = *made =
        tl_observation_add_site(plan->observation, function->code.name, (const void *)code->entry, code->size, spec);
    if (!site)
        return tl_fail_memory(error);
    site->shape = code->traits & TL_SYMBOL_ASYNC       ? TL_SITE_ASYNC
                  : code->traits & TL_SYMBOL_COROUTINE ? TL_SITE_COROUTINE
                                                       : TL_SITE_PLAIN;
    site->receiver = receiver_of(function, code);
    site->self_is_unready = code->kind == TL_DECLARATION_INITIALIZER && !(code->traits & TL_SYMBOL_ALLOCATING);
    site->self_is_consumed = site->self_is_unready || code->kind == TL_DECLARATION_DEINITIALIZER;
    site->is_optimised = code->entry && tl_is_optimised(code->image, code->entry);
    if (site->is_optimised && site->receiver == TL_SITE_SELF_REGISTER && !reads_self(plan, code))
        site->doubted_owner = (const void *)function->owner;
    return read_signature(site, code, error);
}

/// Whether the code of `from` leads to a piece of a later stage.
static talon_status forwards(const pieces *all, const tl_code *from, bool *result, talon_error *error) {
    *result = false;
    if (all->count == 1 || !from->entry)
        return TALON_OK;
    tl_uses uses = {0};
    tl_body body;
    talon_error why;
    const talon_status status = tl_uses_of(from->image, from->entry, &uses, &body, &why);
    for (size_t i = 0; i < all->count; i++) {
        const tl_code *to = all->items[i];
        for (size_t use = 0; use < uses.count && tl_stage_of(to->traits) > tl_stage_of(from->traits); use++) {
            const char *import = uses.items[use].import;
            *result |= (to->entry && uses.items[use].target == to->entry) ||
                       (import && to->mangled && strcmp(import, to->mangled) == 0);
        }
    }
    TL_ARRAY_FREE(&uses);
    return status == TALON_OK ? TALON_OK : tl_fail(error, status, "cannot observe %s: %s", from->name, why.message);
}

static talon_status list_pieces(plan *plan, const tl_function *function, bool with_clones, pieces *all,
                                talon_error *error) {
    *all = (pieces){.items = tl_arena_array(&plan->arena, function->relative_count + 1, sizeof *all->items)};
    if (!all->items)
        return tl_fail_memory(error);
    all->items[all->count++] = &function->code;
    for (size_t i = 0; with_clones && i < function->relative_count; i++) {
        if (is_entrance(function->relatives[i].traits) && function->relatives[i].entry != function->code.entry)
            all->items[all->count++] = &function->relatives[i];
    }
    return TALON_OK;
}

static talon_status add_clone(plan *plan, const tl_code *code, const tl_link_spec *spec, talon_error *error) {
    talon_error why;
    const talon_status status = tl_hook_add_entry(plan->hook, (const void *)code->entry, code->size, spec, &why);
    if (status == TALON_OK)
        return TALON_OK;
    if (status != TALON_ERROR_UNPATCHABLE || !plan->options->partial)
        return tl_fail(error, status == TALON_ERROR_UNPATCHABLE ? TALON_ERROR_UNREACHABLE : status,
                       "cannot observe a clone of %s: %s", code->name, why.message);
    const talon_route route = {.kind = TALON_ROUTE_SPECIALIZED,
                               .reach = TALON_OUT_OF_REACH,
                               .method = code->name,
                               .description = why.message,
                               .address = code->entry};
    return tl_hook_report(plan->hook, &route) ? TALON_OK : tl_fail_memory(error);
}

/// A method that is named through a subclass that inherits it fires for that subclass alone.
static talon_status limit_to_named_class(const tl_function *function, tl_link_spec *spec, talon_error *error) {
    if (!function->named_owner || function->named_owner == function->owner || spec->only_object)
        return TALON_OK;
    const talon_status status =
        tl_type_from_descriptor((const void *)function->named_owner, NULL, 0, &spec->only_class, error);
    return status == TALON_OK ? status
                              : tl_fail_within(error, status,
                                               "cannot limit an observer of %s to the subclass that it "
                                               "was named through; name the class that declares it",
                                               function->code.name);
}

static talon_status add_function(plan *plan, const tl_function *function, talon_error *error) {
    tl_link_spec spec = {.only_object = plan->options->object, .partial = plan->options->partial};
    spec.covers_accessors = plan->has_siblings;
    spec.accepts_stored = plan->is_pattern;
    TL_TRY(limit_to_named_class(function, &spec, error));
    spec.covers_clones = !spec.only_object && !spec.only_class;
    pieces all;
    TL_TRY(list_pieces(plan, function, spec.covers_clones, &all, error));
    if (all.count == 1 || function->is_requirement)
        TL_TRY(tl_function_require_entry(function, error));
    const tl_site *first = NULL;
    for (size_t i = 0; i < all.count; i++) {
        const tl_code *code = all.items[i];
        tl_site *site;
        TL_TRY(make_site(plan, function, code, &spec, &site, error));
        TL_TRY(forwards(&all, code, &site->forwards, error));
        first = first ? first : site;
        site->function = first;
        site->stage = all.count > 1 ? (uint8_t)tl_stage_of(code->traits) : 0;
        // An async call may change threads on its way to the next piece, so it fires there and not here.
        if (site->forwards && site->shape == TL_SITE_ASYNC)
            site->serial = 0;
        TL_TRY(i == 0 ? tl_hook_add_function(plan->hook, function, &spec, error) : add_clone(plan, code, &spec, error));
    }
    plan->function_count++;
    return TALON_OK;
}

static talon_status add_named(plan *plan, const char *name, talon_error *error) {
    const tl_function *functions;
    size_t count;
    TL_TRY(tl_function_find_group(&plan->arena, NULL, name, &functions, &count, error));
    plan->has_siblings = count > 1;
    for (size_t i = 0; i < count; i++) {
        // A property's accessor that the optimiser deleted is never called.
        const bool is_gone = !functions[i].code.entry && !functions[i].relative_count;
        if (!is_gone || (i + 1 == count && !plan->function_count))
            TL_TRY(add_function(plan, &functions[i], error));
    }
    return TALON_OK;
}

/// Whether the object of a limited observer can be the receiver of `function`.
static bool may_receive(const talon_object *object, const tl_function *function) {
    return receiver_of(function, &function->code) != TL_SITE_NO_OBJECT && function->owner &&
           tl_type_ancestor(talon_object_class(object), (const void *)function->owner);
}

/// Notes the function's pieces in `seen`, so that each function is added once.
static talon_status add_match(plan *plan, const tl_code *code, tl_map *seen, talon_error *error) {
    tl_function function;
    // Shared code has several names, and only its symbol tells which of them is meant.
    if ((code->traits & TL_SYMBOL_MERGED) && code->mangled)
        TL_TRY(tl_function_find(&plan->arena, code->image, code->mangled, &function, error));
    else
        TL_TRY(tl_function_at(&plan->arena, code->image, code->entry, &function, error));
    if (tl_map_find(seen, function.code.entry))
        return TALON_OK;
    if (!tl_map_reserve(seen, function.relative_count + 1))
        return tl_fail_memory(error);
    if (function.code.entry)
        tl_map_put(seen, function.code.entry, 1);
    for (size_t i = 0; i < function.relative_count; i++) {
        if (is_entrance(function.relatives[i].traits))
            tl_map_put(seen, function.relatives[i].entry, 1);
    }
    const bool is_wanted = !plan->options->object || may_receive(plan->options->object, &function);
    return is_wanted ? add_function(plan, &function, error) : TALON_OK;
}

static talon_status add_matches(plan *plan, const tl_image *image, const tl_query *query, talon_error *error) {
    const tl_code_filter filter = {.match = &query, .match_count = 1};
    const tl_code *list;
    size_t count;
    TL_TRY(tl_code_list(&plan->arena, image, &filter, &list, &count, error));
    tl_map seen = {0};
    talon_status status = TALON_OK;
    for (size_t i = 0; i < count && status == TALON_OK; i++) {
        if (is_entrance(list[i].traits & ~(uint32_t)TL_SYMBOL_MERGED) && !tl_map_find(&seen, list[i].entry))
            status = add_match(plan, &list[i], &seen, error);
    }
    tl_map_free(&seen);
    return status;
}

static talon_status add_pattern(plan *plan, const char *pattern, talon_error *error) {
    const tl_query *query;
    TL_TRY(tl_query_make(&plan->arena, pattern, TL_QUERY_PATTERN, &query, error));
    plan->has_siblings = plan->is_pattern = true;
    tl_pinned_images images = {0};
    talon_status status = tl_pinned_add_all(&images, error);
    for (size_t i = 0; i < images.count && status == TALON_OK; i++)
        status = add_matches(plan, images.items[i], query, error);
    if (status == TALON_OK && !plan->function_count)
        status = tl_fail_no_match(pattern, images.items, images.count, error);
    tl_pinned_free(&images);
    return status;
}

static talon_status install(plan *plan, const char *name, talon_error *error) {
    plan->hook = tl_hook_create();
    plan->observation = plan->hook && tl_wrap_prepare() ? tl_observation_create(plan->options, plan->hook) : NULL;
    if (!plan->observation)
        return tl_fail_memory(error);
    if (tl_objc_is_name(name))
        TL_TRY(tl_observation_add_messages(plan->observation, plan->hook, name, plan->options->object, error));
    else
        TL_TRY(strchr(name, '*') ? add_pattern(plan, name, error) : add_named(plan, name, error));
    __atomic_store_n(&plan->observation->is_live, true, __ATOMIC_SEQ_CST);
    TL_TRY(tl_hook_commit(plan->hook, error));
    plan->observation->release = plan->options->release;
    return TALON_OK;
}

talon_status talon_observe(const char *name, const talon_observe_options *given, talon_hook **hook,
                           talon_error *error) {
    TL_DEFER_TO_HOST(talon_observe, name, given, hook, error);
    talon_observe_options options = {0};
    TL_TRY(TL_OPTIONS_READ(&options, given, error));
    if (!options.before && !options.after)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot observe %s: give a `before` or an `after` callback", name);
    // Holding the thread also sets it up, which is then not left to a first call that may be in a signal handler.
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_CALLBACK);
    plan plan = {.options = &options};
    const talon_status status = install(&plan, name, error);
    if (status == TALON_OK)
        *hook = plan.hook;
    else
        talon_hook_remove(plan.hook, NULL);
    tl_arena_free(&plan.arena);
    tl_wrap_unhold(held);
    return status;
}
