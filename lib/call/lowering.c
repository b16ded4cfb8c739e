// Plans for the functions of a file, in the terms of talon/lowering.h.
#include "call/lower.h"

#include <stdlib.h>

struct talon_lowerer {
    tl_scope scope;
    tl_arena arena;
};

/// The public record comes first, so that a pointer to it is one to this.
typedef struct owned_lowering {
    talon_lowering lowering;
    tl_arena arena;
} owned_lowering;

typedef struct translation {
    tl_scope *scope;
    tl_arena *arena;
    talon_error *error;
} translation;

static talon_place place_of(tl_location location, uint32_t *offset) {
    static const struct {
        tl_location start;
        uint32_t unit;
        talon_place_kind kind;
    } areas[] = {
        {TL_FRAME_X87, sizeof(tl_vector), TALON_PLACE_X87},
        {TL_FRAME_RESULT_FPR, sizeof(tl_vector), TALON_PLACE_VECTOR},
        {TL_FRAME_FPR, sizeof(tl_vector), TALON_PLACE_VECTOR},
        {TL_FRAME_RESULT_GPR, TL_WORD, TALON_PLACE_GENERAL},
        {TL_FRAME_SELF, TL_WORD, TALON_PLACE_SELF},
        {TL_FRAME_INDIRECT, TL_WORD, TALON_PLACE_INDIRECT},
        {TL_FRAME_GPR, TL_WORD, TALON_PLACE_GENERAL},
    };
    *offset = 0;
    if (location >= TL_FRAME_SIZE)
        return (talon_place){TALON_PLACE_STACK, location - TL_FRAME_SIZE};
    size_t i = 0;
    while (location < areas[i].start)
        i++;
    *offset = (location - areas[i].start) % areas[i].unit;
    return (talon_place){areas[i].kind, (location - areas[i].start) / areas[i].unit};
}

static talon_place place_of_word(tl_location location) {
    uint32_t offset;
    return place_of(location, &offset);
}

/// Whether the leaves lie in one buffer just as they do in the tuple.
static bool is_whole_buffer(const tl_lowered *value) {
    for (size_t i = 0; i < value->leaf_count; i++)
        if (value->leaves[i].kind != TL_LEAF_BUFFERED || value->leaves[i].buffer_offset != value->leaves[i].offset)
            return false;
    return value->leaf_count > 0;
}

static talon_status translate_pieces(translation *t, const tl_lowered *value, talon_lowered_value *out) {
    talon_piece *pieces = tl_arena_array(t->arena, value->leaf_count * TL_DIRECT_REGISTER_LIMIT + 1, sizeof *pieces);
    if ((out->pieces = pieces) == NULL)
        return tl_fail_memory(t->error);
    for (const tl_leaf *leaf = value->leaves; leaf < value->leaves + value->leaf_count; leaf++) {
        if (leaf->kind != TL_LEAF_DIRECT && leaf->kind != TL_LEAF_THIN) {
            out->passing = TALON_PASSING_MIXED;
            out->piece_count = 0;
            return TALON_OK;
        }
        for (const tl_piece *piece = leaf->pieces; piece < leaf->pieces + leaf->piece_count; piece++) {
            talon_piece *next = &pieces[out->piece_count++];
            *next = (talon_piece){
                .offset = (uint32_t)leaf->offset + piece->offset, .size = piece->size, .scalar = piece->scalar};
            next->place = place_of(piece->location, &next->place_offset);
        }
    }
    return TALON_OK;
}

static talon_status translate_value(translation *t, const tl_lowered *value, talon_lowered_value *out) {
    static const talon_ownership ownerships[] = {[TL_OWNERSHIP_BORROWED] = TALON_OWNERSHIP_GUARANTEED,
                                                 [TL_OWNERSHIP_OWNED] = TALON_OWNERSHIP_OWNED,
                                                 [TL_OWNERSHIP_INOUT] = TALON_OWNERSHIP_INOUT};
    *out = (talon_lowered_value){.type = "()", .ownership = ownerships[value->ownership]};
    if (value->type == NULL)
        return TALON_OK;
    out->type = tl_type_spelling(t->arena, value->type);
    out->label = value->label ? tl_arena_copy(t->arena, value->label, strlen(value->label)) : NULL;
    if (out->type == NULL || (value->label != NULL && out->label == NULL))
        return tl_fail_memory(t->error);
    // The type of an inout parameter need not be one that can be laid out.
    tl_layout layout;
    const talon_status status = tl_layout_of(t->scope, value->type, &layout, NULL);
    if (status == TALON_ERROR_NO_MEMORY)
        return tl_fail_memory(t->error);
    if ((out->has_size = status == TALON_OK && !layout.is_opaque)) {
        out->size = layout.size;
        out->alignment = layout.alignment;
        out->is_trivial = layout.is_trivial;
        out->is_reference = layout.is_reference;
    }
    if (!tl_is_by_address(value) && !is_whole_buffer(value))
        return translate_pieces(t, value, out);
    out->passing = TALON_PASSING_INDIRECT;
    out->address = place_of_word(value->leaves->address);
    return TALON_OK;
}

static talon_status translate_generics(translation *t, const tl_plan *plan, talon_lowering *out) {
    talon_lowered_generic *generics = tl_arena_array(t->arena, plan->hidden_count + 1, sizeof *generics);
    if ((out->generics = generics) == NULL)
        return tl_fail_memory(t->error);
    for (; out->generic_count < plan->hidden_count; out->generic_count++) {
        const tl_hidden *hidden = &plan->hidden[out->generic_count];
        talon_lowered_generic *next = &generics[out->generic_count];
        *next = (talon_lowered_generic){tl_type_spelling(t->arena, hidden->type),
                                        hidden->protocol ? tl_type_spelling(t->arena, hidden->protocol) : NULL,
                                        place_of_word(hidden->location)};
        if (next->type == NULL || (hidden->protocol != NULL && next->protocol == NULL))
            return tl_fail_memory(t->error);
    }
    return TALON_OK;
}

static talon_status translate(translation *t, const tl_plan *plan, talon_lowering *out) {
    talon_lowered_value *parameters = tl_arena_array(t->arena, plan->parameter_count + 1, sizeof *parameters);
    if (parameters == NULL)
        return tl_fail_memory(t->error);
    *out = (talon_lowering){.self_kind = plan->self_kind,
                            .self_may_be_inout = plan->self_may_be_inout,
                            .parameters = parameters,
                            .parameter_count = plan->parameter_count,
                            .stack_size = plan->stack_size,
                            .is_async = plan->is_async,
                            .throws = plan->throws,
                            .may_throw = plan->may_throw,
                            .has_typed_error = plan->error.type != NULL};
    for (size_t i = 0; i < plan->parameter_count; i++)
        TL_TRY(translate_value(t, &plan->parameters[i], &parameters[i]));
    TL_TRY(translate_value(t, &plan->self, &out->self));
    TL_TRY(translate_value(t, &plan->result, &out->result));
    TL_TRY(translate_value(t, &plan->error, &out->typed_error));
    return translate_generics(t, plan, out);
}

/// What the file shows of a function beside its symbol: its code, and for a getter an async function pointer.
static talon_status read_hints(tl_scope *scope, const char *name, const tl_symbol *symbol, tl_lower_hints *hints,
                               talon_error *error) {
    const char *pointer = tl_arena_format(scope->namer.arena, "%sTu", name);
    if (pointer == NULL)
        return tl_fail_memory(error);
    tl_image_symbol found;
    *hints = (tl_lower_hints){.is_async = tl_symbol_named(scope->image, pointer, &found)};
    if (tl_symbol_is_entry(symbol) && tl_symbol_named(scope->image, name, &found))
        hints->entry = found.address;
    return TALON_OK;
}

static talon_status lower(tl_scope *scope, const char *name, owned_lowering *out, talon_error *error) {
    tl_symbol symbol;
    tl_lower_hints hints;
    tl_plan plan;
    if ((name = tl_arena_copy(scope->namer.arena, name, strlen(name))) == NULL)
        return tl_fail_memory(error);
    TL_TRY(tl_symbol_require(scope->namer.arena, name, &symbol, error));
    if (symbol.clones > 0)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "it is a specialisation, which is private to its module");
    TL_TRY(read_hints(scope, name, &symbol, &hints, error));
    TL_TRY(tl_lower(scope, &symbol, &hints, &plan, error));
    if (plan.self_is_unsettled)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "nothing in the file says whether it is mutating");
    if (plan.takes_isolation)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "it takes its caller's actor as a hidden argument");
    return translate(&(translation){scope, &out->arena, error}, &plan, &out->lowering);
}

talon_status talon_lowerer_create(const talon_file *file, talon_lowerer **lowerer, talon_error *error) {
    talon_lowerer *made = calloc(1, sizeof *made);
    if (made == NULL)
        return tl_fail_memory(error);
    made->scope = tl_scope_make(tl_file_image(file), &made->arena);
    *lowerer = made;
    return TALON_OK;
}

void talon_lowerer_release(talon_lowerer *lowerer) {
    if (lowerer == NULL)
        return;
    tl_scope_free(&lowerer->scope);
    tl_arena_free(&lowerer->arena);
    free(lowerer);
}

talon_status talon_lowering_create(talon_lowerer *lowerer, const char *symbol, talon_lowering **lowering,
                                   talon_error *error) {
    owned_lowering *made = calloc(1, sizeof *made);
    if (made == NULL)
        return tl_fail_memory(error);
    talon_status status = lower(&lowerer->scope, symbol, made, error);
    // The trees are not kept: they would pile up over a large file.
    tl_namer_free(&lowerer->scope.namer);
    tl_arena_reset(&lowerer->arena);
    lowerer->scope.namer = (tl_namer){.memory = lowerer->scope.image->memory, .arena = &lowerer->arena};
    if (status == TALON_OK) {
        *lowering = &made->lowering;
        return TALON_OK;
    }
    talon_lowering_release(&made->lowering);
    if (status == TALON_ERROR_NOT_FOUND && error != NULL)
        error->status = TALON_ERROR_UNSUPPORTED;
    return status == TALON_ERROR_NOT_FOUND ? TALON_ERROR_UNSUPPORTED : status;
}

void talon_lowering_release(talon_lowering *lowering) {
    if (lowering != NULL)
        tl_arena_free(&((owned_lowering *)lowering)->arena);
    free(lowering);
}
