#include "call/callee_record.h"

#include <stdlib.h>

static bool mentions_dynamic_self(const tl_node *node) {
    for (size_t i = 0; node != NULL && i < node->count; i++)
        if (mentions_dynamic_self(node->child[i]))
            return true;
    return node != NULL && node->kind == TL_NODE_DYNAMIC_SELF;
}

static bool depends_on_call(const tl_node *type) {
    return tl_mentions_parameter(type, 0) || mentions_dynamic_self(type);
}

static bool has_fixed_types(const tl_plan *plan) {
    return plan->generics.parameter_count == 0 && !mentions_dynamic_self(plan->result.type);
}

/// Types all values now if none depends on the call. One that has no type fails again when it is asked for.
static talon_status type_once(tl_callee *callee, talon_error *error) {
    const tl_plan *plan = &callee->plan;
    if (!has_fixed_types(plan))
        return TALON_OK;
    const tl_typer typer = {.arena = &callee->arena, .opaque_result = callee->opaque_result};
    const talon_status status = tl_type_plan(&typer, plan, true, &callee->typed, NULL);
    callee->is_typed = status == TALON_OK;
    return status == TALON_ERROR_NO_MEMORY ? tl_fail_memory(error) : TALON_OK;
}

static talon_status lower_symbol(tl_callee *callee, const char *mangled, const tl_lower_hints *hints,
                                 talon_error *error) {
    tl_symbol symbol;
    const char *copy = tl_arena_copy(&callee->arena, mangled, strlen(mangled));
    if (copy == NULL)
        return tl_fail_memory(error);
    TL_TRY(tl_symbol_require(&callee->arena, copy, &symbol, error));
    tl_text name = {0};
    tl_symbol_name(&name, &symbol, TL_SPELL_NAME);
    callee->name = name.failed ? NULL : tl_arena_copy(&callee->arena, tl_text_string(&name), name.length);
    tl_text_free(&name);
    if (callee->name == NULL)
        return tl_fail_memory(error);
    tl_scope scope = tl_live_scope(&callee->arena);
    const talon_status status = tl_lower(&scope, &symbol, hints, &callee->plan, error);
    tl_scope_free(&scope);
    if (status != TALON_OK)
        return tl_fail_within(error, status, "cannot read the arguments of %s", callee->name);
    callee->symbol = copy;
    callee->opaque_result = tl_opaque_result(&callee->plan, copy);
    return type_once(callee, error);
}

static talon_status finish(tl_callee *made, talon_status status, tl_callee **callee) {
    if (status == TALON_OK)
        *callee = made;
    else
        tl_callee_release(made);
    return status;
}

talon_status tl_callee_create_with(const char *symbol, const tl_lower_hints *hints, tl_callee **callee,
                                   talon_error *error) {
    tl_callee *made = calloc(1, sizeof *made);
    return made ? finish(made, lower_symbol(made, symbol, hints, error), callee) : tl_fail_memory(error);
}

talon_status tl_callee_create(const char *symbol, tl_callee **callee, talon_error *error) {
    return tl_callee_create_with(symbol, &(tl_lower_hints){0}, callee, error);
}

talon_status tl_callee_of_code(const tl_code *code, tl_callee **callee, talon_error *error) {
    if (code->mangled == NULL)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "cannot read the arguments of %s: its symbol was stripped",
                       code->name);
    const tl_lower_hints hints = {.entry = code->entry, .is_async = code->traits & TL_SYMBOL_ASYNC};
    return tl_callee_create_with(code->mangled, &hints, callee, error);
}

talon_status tl_callee_of_closure(const talon_type *type, tl_callee **callee, talon_error *error) {
    tl_callee *made = calloc(1, sizeof *made);
    if (made == NULL)
        return tl_fail_memory(error);
    talon_status status = tl_plan_of_closure(&made->arena, type, &made->plan, error);
    if (status == TALON_OK) {
        made->name = talon_type_name(type);
        made->is_typed = true;
        status = tl_type_plan(&(tl_typer){.arena = &made->arena}, &made->plan, false, &made->typed, error);
    }
    return finish(made, status, callee);
}

void tl_callee_release(tl_callee *callee) {
    if (callee != NULL)
        tl_arena_free(&callee->arena);
    free(callee);
}

size_t tl_callee_argument_count(const tl_callee *callee) {
    return callee->plan.parameter_count;
}

const char *tl_callee_argument_label(const tl_callee *callee, size_t index) {
    return callee->plan.parameters[index].label;
}

bool tl_callee_consumes(const tl_callee *callee, size_t index) {
    return callee->plan.parameters[index].ownership == TL_OWNERSHIP_OWNED;
}

bool tl_callee_has_self(const tl_callee *callee) {
    return callee->plan.self.type != NULL;
}

size_t tl_callee_stack_size(const tl_callee *callee) {
    return callee->plan.stack_size;
}

// ---- Generic arguments, from a frame ----

static const talon_type *follow(const tl_source *source, const tl_frame *entry) {
    const void *start = tl_frame_get(entry, source->location);
    const talon_type *type = source->is_object && start ? talon_object_class(start) : start;
    for (size_t i = 0; type != NULL && i < source->step_count; i++) {
        tl_bindings_buffer inner;
        const talon_type *declarer = tl_type_ancestor(type, (const void *)source->steps[i].descriptor);
        const bool found = declarer && tl_bindings_of_type(declarer, &inner, NULL) == TALON_OK;
        type = found && source->steps[i].position < inner.type_count ? inner.types[source->steps[i].position] : NULL;
    }
    return type;
}

/// `has_returned` says that the objects which the function consumes may be gone.
static talon_status bind_frame(const tl_callee *callee, const tl_frame *entry, bool has_returned, tl_arena *scratch,
                               tl_bindings_buffer *bindings, talon_error *error) {
    const tl_plan *plan = &callee->plan;
    const tl_generics *generics = &plan->generics;
    TL_TRY(tl_plan_require_self_known(plan, error));
    bindings->bindings = (tl_bindings){bindings->types, generics->counts, generics->depth_count, NULL};
    if (tl_self_gives_type(plan, has_returned)) {
        const void *self = tl_frame_get(entry, plan->self.leaves->pieces->location);
        bindings->bindings.dynamic_self = plan->is_static ? self : talon_object_class(self);
    }
    for (size_t i = 0; i < generics->parameter_count; i++) {
        const tl_source *source = &plan->sources[i];
        if (source->is_known && source->is_consumed && has_returned)
            return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                           "the generic arguments of %s went with an object that it consumed", callee->name);
        bindings->types[i] = source->is_known ? follow(source, entry) : NULL;
        if (source->is_known && bindings->types[i] == NULL)
            return tl_fail(error, TALON_ERROR_MISMATCH, "this call of %s lacks a generic argument", callee->name);
    }
    return tl_bind_aliases(scratch, generics, bindings, error);
}

talon_status tl_callee_check_types(const tl_callee *callee, talon_error *error) {
    if (callee->is_typed || !has_fixed_types(&callee->plan))
        return TALON_OK;
    tl_arena arena = {0};
    tl_typed_plan typed;
    const talon_status status = tl_type_plan(&(tl_typer){.arena = &arena, .opaque_result = callee->opaque_result},
                                             &callee->plan, true, &typed, error);
    tl_arena_free(&arena);
    return status;
}

talon_status tl_callee_types(const tl_callee *callee, const tl_frame *entry, tl_arena *scratch,
                             const tl_typed_plan **typed, talon_error *error) {
    *typed = &callee->typed;
    if (callee->is_typed)
        return TALON_OK;
    tl_bindings_buffer bindings;
    TL_TRY(bind_frame(callee, entry, false, scratch, &bindings, error));
    tl_typed_plan *made = tl_arena_alloc(scratch, sizeof *made);
    if ((*typed = made) == NULL)
        return tl_fail_memory(error);
    return tl_type_plan(&(tl_typer){scratch, &bindings.bindings, callee->opaque_result, false}, &callee->plan, true,
                        made, error);
}

typedef struct reading {
    const tl_callee *callee;
    const tl_frame *entry, *exit;
    bool has_returned;
    tl_arena *scratch;
} reading;

/// `known` is the value's entry in the callee's own types, if it has those.
static talon_status read_value(reading r, const tl_lowered *lowered, const tl_typed *known, talon_value *value,
                               talon_error *error) {
    if (r.callee->is_typed)
        return tl_view(known, r.entry, r.exit, r.scratch, value, error);
    tl_bindings_buffer bindings;
    tl_typer typer = {.arena = r.scratch, .opaque_result = r.callee->opaque_result};
    if (depends_on_call(lowered->type)) {
        TL_TRY(bind_frame(r.callee, r.entry, r.has_returned, r.scratch, &bindings, error));
        typer.bindings = &bindings.bindings;
    }
    tl_typed typed;
    TL_TRY(tl_type_value(&typer, lowered, &typed, error));
    return tl_view(&typed, r.entry, r.exit, r.scratch, value, error);
}

talon_status tl_callee_self(const tl_callee *callee, const tl_frame *entry, tl_arena *scratch, talon_value *value,
                            talon_error *error) {
    if (!tl_callee_has_self(callee))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s has no self", callee->name);
    if (callee->plan.self_may_be_inout)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "nothing says whether %s is mutating, and so where its self is",
                       callee->name);
    return read_value((reading){callee, entry, entry, false, scratch}, &callee->plan.self, &callee->typed.self, value,
                      error);
}

talon_status tl_callee_argument(const tl_callee *callee, const tl_frame *entry, size_t index, tl_arena *scratch,
                                talon_value *value, talon_error *error) {
    if (index >= callee->plan.parameter_count)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s has no argument %zu", callee->name, index + 1);
    return read_value((reading){callee, entry, entry, false, scratch}, &callee->plan.parameters[index],
                      callee->is_typed ? &callee->typed.parameters[index] : NULL, value, error);
}

talon_status tl_callee_outcome(const tl_callee *callee, const tl_frame *entry, const tl_frame *exit, tl_arena *scratch,
                               talon_value *value, bool *threw, talon_error *error) {
    const tl_plan *plan = &callee->plan;
    const reading r = {callee, entry, exit, true, scratch};
    const uint64_t thrown = tl_frame_error(plan, exit);
    // A getter that does not throw leaves the error register as it found it.
    *threw = thrown != 0 && (plan->throws || (plan->may_throw && entry != exit && entry->error == 0));
    if (plan->may_throw && plan->is_async)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "nothing says whether the async getter %s throws", callee->name);
    if (!*threw)
        return read_value(r, &plan->result, &callee->typed.result, value, error);
    if (plan->error.type != NULL) {
        TL_TRY(tl_plan_require_self_known(plan, error));
        return read_value(r, &plan->error, &callee->typed.error, value, error);
    }
    if (thrown < TL_NULL_PAGE_SIZE)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "%s threw an error of a type that is not known", callee->name);
    *value = talon_thrown_get_value((const talon_thrown *)thrown);
    return TALON_OK;
}
