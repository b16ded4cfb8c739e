// Pointing a hook's own calls of its targets at the rest of the chain.
#include "hook/group.h"

#include "hook/handle.h"
#include "patch/thunk.h"

/// How many words of stack arguments a call from a frame of our own passes on.
enum {
    NESTED_WORDS = 64
};

typedef struct lookup_answer {
    const talon_class *cls;
    tl_address method;
    tl_schema schema;
    tl_exit *exit;
    struct lookup_answer *next;
} lookup_answer;

/// The record of the thunk that stands in for one call of a method lookup function.
typedef struct tl_lookup {
    tl_bound bound;
    const void *code;
    const void *const *original; ///< The cell that holds the real function.
    const void *direct;          ///< That cell, for a direct call.
    lookup_answer *answers;
} tl_lookup;

static const void *look_up(const void *cls, const void *method, const tl_bound *bound) {
    const tl_lookup *lookup = (const tl_lookup *)bound;
    for (const lookup_answer *answer = TL_READ(lookup->answers); answer; answer = answer->next)
        if (answer->method == (uintptr_t)tl_pointer_strip(method) && answer->cls == cls)
            return tl_pointer_sign(answer->exit->gate->value, answer->schema, NULL);
    const void *(*original)(const void *, const void *) =
        tl_pointer_sign(*lookup->original, TL_SCHEMA_C_FUNCTION, NULL);
    return original(cls, method);
}

talon_status tl_nested_create(const void *target, const void **code, talon_error *error) {
    tl_thunk thunk;
    TL_TRY(tl_thunk_allocate(NULL, &thunk, error));
    *(tl_nested *)thunk.record = (tl_nested){TL_CODE(tl_nested_enter), target, NESTED_WORDS};
    *code = thunk.code;
    return TALON_OK;
}

static talon_status add_owner(tl_exit *exit, tl_replacement *replacement, bool is_shared, talon_error *error) {
    tl_exit_owner **end = &exit->owners;
    for (; *end && (*end)->replacement != replacement; end = &(*end)->next)
        is_shared = true;
    if (!*end) {
        tl_exit_owner *owner = tl_hook_keep(sizeof *owner);
        if (!owner)
            return tl_fail_memory(error);
        owner->replacement = replacement;
        TL_PUBLISH(*end, owner);
    }
    for (tl_exit_owner *owner = exit->owners; is_shared && owner; owner = owner->next)
        owner->replacement->needs_gate = true;
    if (is_shared)
        TL_PUBLISH(exit->is_shared, true);
    return TALON_OK;
}

/// Adds `replacement` to the exit in `*place`, which is first made from `model` if there is none.
static talon_status join_exit(tl_exit **place, tl_replacement *replacement, const void *near, const tl_exit *model,
                              talon_error *error) {
    if (*place)
        return add_owner(*place, replacement, model->is_shared, error);
    tl_chain *chain = replacement->chain;
    tl_exit *exit = tl_hook_keep(sizeof *exit);
    if (!exit)
        return tl_fail_memory(error);
    *exit = *model;
    TL_TRY(tl_gate_create(chain, near, tl_dispatch_exit, &exit->gate, error));
    TL_TRY(add_owner(exit, replacement, model->is_shared, error));
    TL_PUBLISH(exit->gate->user, exit);
    exit->gate->detour.code = tl_exit_destination(exit);
    exit->next = chain->exits;
    *place = chain->exits = exit;
    return TALON_OK;
}

/// What a reference must point at to lead to `gate`.
static const void *target_for(const tl_use *use, const tl_gate *gate, tl_address async_pointer) {
    const bool is_pointer = async_pointer && (use->target == async_pointer || use->reference.target == async_pointer);
    const tl_reference_kind kind = use->reference.kind;
    const bool through_cell = kind == TL_REFERENCE_CALL_CELL || kind == TL_REFERENCE_JUMP_CELL ||
                              (kind == TL_REFERENCE_LOAD && use->reference.target != async_pointer);
    const void *const *cell = is_pointer ? &gate->value : &gate->code;
    return through_cell ? (const void *)cell : *cell;
}

static talon_status claim(tl_relink_claims *claims, tl_relink *relink, tl_relink_purpose purpose, talon_error *error) {
    return TL_PUSH(claims, (tl_relink_claim){relink, purpose}) ? TALON_OK : tl_fail_memory(error);
}

static tl_exit model_for(const tl_group *group, const tl_use *use) {
    const tl_own_function *function = tl_own_function_at(&group->own, use->function);
    return (tl_exit){.is_shared = function->is_shared,
                     .is_deferred = function->is_deferred,
                     .is_tail_call = tl_use_is_call(use) ? tl_use_is_tail_call(use) : function->body.jumps_indirectly};
}

/// A final method, or a class's own, is called directly, just as `super` is. Telling them apart takes a gate, so
/// optimised code pays only for a call that is out of the ordinary. In one image the optimiser may leave self unset.
static bool may_be_ordinary_call(const tl_group *group, const tl_use *use, size_t index) {
    const tl_routes *target = &group->targets.items[index];
    const tl_declaration_kind kind = target->function.code.kind;
    if (!group->is_class || kind == TL_DECLARATION_INITIALIZER || kind == TL_DECLARATION_DEINITIALIZER)
        return false;
    if (!tl_is_optimised(group->image, use->function))
        return true;
    const size_t root = tl_own_function_at(&group->own, use->function)->root % group->members.count;
    const uint32_t traits = group->targets.items[root].function.code.traits;
    size_t calls = 0, which;
    for (size_t i = 0; i < group->own.uses.count; i++)
        calls += tl_super_form_of(group, &group->own.uses.items[i], &which) == TL_SUPER_CODE && which == index;
    const bool is_odd = ((traits ^ target->function.code.traits) & TL_SYMBOL_STATIC) ||
                        (kind == TL_DECLARATION_FUNCTION && (root != index || calls > 1));
    return is_odd && (!target->is_optimised || group->image != target->function.code.image);
}

static talon_status bind_call(tl_group *group, const tl_use *use, size_t index, tl_super_form form,
                              talon_error *error) {
    tl_replacement *replacement = group->members.items[index].replacement;
    tl_relink *relink = tl_relink_of(&use->reference, replacement->chain);
    if (!relink)
        return tl_fail_memory(error);
    // One instruction leads into one chain. The hook of an equal function has it, and this one's calls go with that.
    if (relink->exit && relink->exit->gate->chain != replacement->chain)
        return tl_fail(error, TALON_ERROR_BAD_HOOK,
                       "cannot install %s: the compiler merged its code with that of another function's hook; rebuild "
                       "it with the flags that talon flags prints",
                       group->name);
    tl_exit model = model_for(group, use);
    model.is_called = true;
    model.checks_self = form == TL_SUPER_CODE && may_be_ordinary_call(group, use, index);
    for (size_t i = 0; model.checks_self && i < group->members.count; i++) {
        group->members.items[i].replacement->needs_gate = true;
        if (group->members.items[i].body == use->function)
            model.method = (const void *)use->function;
    }
    if (form == TL_SUPER_SELFLESS_CLONE) {
        const tl_exit inner = {.is_shared = model.is_shared};
        TL_TRY(join_exit(&relink->exit_with_self, replacement, NULL, &inner, error));
        model.clone = (const void *)use->target;
        if (!relink->exit)
            TL_TRY(tl_nested_create(relink->exit_with_self->gate->code, &model.with_self, error));
    }
    TL_TRY(join_exit(&relink->exit, replacement, (const void *)use->reference.site, &model, error));
    // An imported pointer may be that of the target's dispatch thunk.
    tl_address async_pointer = group->targets.items[index].function.async_pointer;
    if (form == TL_SUPER_ASYNC_POINTER && use->reference.target != async_pointer)
        async_pointer = use->target;
    relink->target[TL_RELINK_EXIT] = target_for(use, relink->exit->gate, async_pointer);
    return claim(&group->claims, relink, TL_RELINK_EXIT, error);
}

static talon_status add_answer(tl_lookup *lookup, const tl_group *group, const tl_member *member, const tl_exit *model,
                               talon_error *error) {
    tl_exit *exit = NULL;
    bool is_answered = false;
    for (const lookup_answer *answer = lookup->answers; answer; answer = answer->next) {
        if (answer->exit->gate->chain == member->replacement->chain)
            exit = answer->exit;
        is_answered |= answer->method == member->slots.method && answer->cls == group->superclass;
    }
    TL_TRY(join_exit(&exit, member->replacement, NULL, model, error));
    lookup_answer *answer = is_answered ? NULL : tl_hook_keep(sizeof *answer);
    if (!answer)
        return is_answered ? TALON_OK : tl_fail_memory(error);
    *answer = (lookup_answer){group->superclass, member->slots.method, member->slots.schema, exit, lookup->answers};
    answer->schema.uses_address = false;
    TL_PUBLISH(lookup->answers, answer);
    return TALON_OK;
}

static talon_status bind_lookup(tl_group *group, const tl_use *use, talon_error *error) {
    const tl_own_function *function = tl_own_function_at(&group->own, use->function);
    const size_t own = function->root % group->members.count;
    tl_relink *relink = tl_relink_of(&use->reference, group->members.items[own].replacement->chain);
    if (!relink)
        return tl_fail_memory(error);
    if (!relink->lookup) {
        tl_thunk thunk;
        TL_TRY(tl_thunk_allocate((const void *)use->reference.site, &thunk, error));
        tl_lookup *lookup = relink->lookup = thunk.record;
        const tl_reference *call = &use->reference;
        const bool through_cell = call->kind == TL_REFERENCE_CALL_CELL || call->kind == TL_REFERENCE_JUMP_CELL;
        *lookup = (tl_lookup){.bound = {TL_CODE(tl_bound_enter), look_up},
                              .code = thunk.code,
                              .original = through_cell ? (const void *const *)call->target : &lookup->direct,
                              .direct = (const void *)call->target};
        relink->target[TL_RELINK_EXIT] = through_cell ? (const void *)&lookup->code : thunk.code;
    }
    tl_exit model = model_for(group, use);
    model.is_tail_call = function->body.jumps_indirectly;
    // The answer found last is asked about first, so the function's own method goes in last.
    for (size_t i = 1; i <= group->members.count; i++) {
        const tl_member *member = &group->members.items[(own + i) % group->members.count];
        if (member->slots.method)
            TL_TRY(add_answer(relink->lookup, group, member, &model, error));
    }
    return claim(&group->claims, relink, TL_RELINK_EXIT, error);
}

talon_status tl_exits_bind(tl_group *group, talon_error *error) {
    for (size_t i = 0; i < group->members.count; i++) {
        tl_member *member = &group->members.items[i];
        TL_TRY(join_exit(&member->exit, member->replacement, NULL, &(tl_exit){.is_deferred = true}, error));
    }
    for (size_t i = 0; i < group->own.uses.count; i++) {
        const tl_use *use = &group->own.uses.items[i];
        size_t member;
        const tl_super_form form = tl_super_form_of(group, use, &member);
        const bool is_call = form != TL_SUPER_NONE && form != TL_SUPER_OTHER_COPY;
        if ((!is_call && !tl_super_is_lookup(group, i)) || !tl_super_can_relink(group, use))
            continue;
        TL_TRY(is_call ? bind_call(group, use, member, form, error) : bind_lookup(group, use, error));
    }
    return TALON_OK;
}

talon_status tl_bypasses_claim(const tl_routes *target, tl_chain *chain, tl_relink_claims *claims, talon_error *error) {
    for (size_t i = 0; i < target->bypass.count; i++) {
        const tl_use *use = &target->bypass.items[i];
        tl_relink *relink = tl_relink_of(&use->reference, chain);
        if (!relink)
            return tl_fail_memory(error);
        if (!relink->target[TL_RELINK_BYPASS]) {
            tl_gate *gate;
            TL_TRY(tl_gate_create(chain, (const void *)use->reference.site, tl_dispatch_head, &gate, error));
            relink->target[TL_RELINK_BYPASS] = target_for(use, gate, 0);
        }
        TL_TRY(claim(claims, relink, TL_RELINK_BYPASS, error));
    }
    return TALON_OK;
}
