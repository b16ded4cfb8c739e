#include "call/typed.h"

#include "image/live.h"
#include "mangle/node.h"
#include "meta/runtime.h"

typedef struct typing {
    const tl_lowered *value;
    const tl_leaf *leaf; ///< The next one.
    tl_move *next;
    talon_error *error;
} typing;

static tl_move_kind kind_of(const tl_piece *piece) {
    const bool in_vector = piece->location >= TL_FRAME_FPR && piece->location < TL_FRAME_SIZE;
    if (piece->size == TL_WORD)
        return in_vector ? TL_MOVE_DOUBLE : TL_MOVE_WORD;
    if (piece->scalar == TALON_SCALAR_BOOL)
        return TL_MOVE_BOOL;
    return piece->size < TL_WORD && piece->location < TL_FRAME_SIZE && piece->location % TL_WORD == 0 ? TL_MOVE_SMALL
                                                                                                      : TL_MOVE_BYTES;
}

static talon_status type_leaf(typing *t, const talon_type *type, size_t offset) {
    const tl_leaf *leaf = t->leaf++;
    const size_t size = talon_type_get_size(type);
    if (leaf->kind == TL_LEAF_DROPPED)
        return tl_refuse_type(t->error, leaf->type, "is a parameter that this specialisation no longer takes");
    if (leaf->kind == TL_LEAF_THIN) {
        *t->next++ = (tl_move){TL_MOVE_METATYPE, .offset = (uint32_t)offset, .size = TL_WORD,
                               .type = tl_pointer_at(type, TL_METATYPE_INSTANCE)};
        return TALON_OK;
    }
    if (leaf->has_size && !leaf->is_address_only && leaf->size != size)
        return tl_refuse_type(t->error, leaf->type, "is passed in another form than the runtime stores it in");
    if (leaf->kind != TL_LEAF_DIRECT) {
        *t->next++ = (tl_move){leaf->kind == TL_LEAF_ADDRESS ? TL_MOVE_ADDRESS : TL_MOVE_BUFFERED,
                               leaf->address,
                               (uint32_t)offset,
                               (uint32_t)size,
                               leaf->buffer_offset,
                               type};
        return TALON_OK;
    }
    for (const tl_piece *piece = leaf->pieces; piece < leaf->pieces + leaf->piece_count; piece++)
        *t->next++ = (tl_move){kind_of(piece), piece->location, (uint32_t)offset + piece->offset, piece->size, 0, NULL};
    return TALON_OK;
}

static talon_status type_leaves(typing *t, const tl_node *shape, const talon_type *type, size_t offset) {
    if (shape == NULL || shape->kind != TL_NODE_TUPLE)
        return type_leaf(t, type, offset);
    if (tl_type_kind(type) != TL_METADATA_TUPLE || tl_tuple_count(type) != shape->count)
        return tl_refuse_type(t->error, shape, "is not the tuple at run time that its symbol spells");
    for (size_t i = 0; i < shape->count; i++) {
        size_t inner;
        const talon_type *element = tl_tuple_element(type, i, &inner);
        TL_TRY(type_leaves(t, shape->child[i]->child[0], element, offset + inner));
    }
    return TALON_OK;
}

static talon_status find_type(const tl_typer *typer, const tl_node *node, const talon_type **type, talon_error *error) {
    if (node->kind == TL_NODE_OPAQUE_RESULT) {
        *type = typer->opaque_result;
        return *type ? TALON_OK
                     : tl_fail(error, TALON_ERROR_UNSUPPORTED,
                               "it returns an opaque type, and is generic or has lost that type's descriptor");
    }
    if (node->kind == TL_NODE_FUNCTION_TYPE && node->variant != TL_CONVENTION_ESCAPING &&
        node->variant <= TL_CONVENTION_ESCAPING_AUTOCLOSURE) {
        tl_node *plain = tl_node_with_child(typer->arena, node, 0, node->child[0]);
        if (plain == NULL)
            return tl_fail_memory(error);
        const bool escapes = typer->for_caller || node->variant == TL_CONVENTION_ESCAPING_AUTOCLOSURE;
        plain->variant = escapes ? TL_CONVENTION_ESCAPING : TL_CONVENTION_NOESCAPE;
        node = plain;
    }
    return tl_type_from_node(node, typer->bindings, type, error);
}

talon_status tl_type_value(const tl_typer *typer, const tl_lowered *value, tl_typed *typed, talon_error *error) {
    *typed = (tl_typed){.is_inout = value->ownership == TL_OWNERSHIP_INOUT,
                        .is_in_place = tl_is_by_address(value) && value->shape == NULL};
    if (value->type == NULL)
        return TALON_OK;
    const talon_type *type;
    TL_TRY(find_type(typer, value->type, &type, error));
    if (talon_type_get_size(type) > TL_VALUE_SIZE_LIMIT)
        return tl_refuse_type(error, value->type, "is larger than 4 MB");
    size_t capacity = 1;
    bool has_address = false;
    for (size_t i = 0; i < value->leaf_count; i++) {
        capacity += value->leaves[i].piece_count ? value->leaves[i].piece_count : 1U;
        has_address |= value->leaves[i].kind == TL_LEAF_ADDRESS;
    }
    tl_move *moves = tl_arena_array(typer->arena, capacity, sizeof *moves);
    if (moves == NULL)
        return tl_fail_memory(error);
    typing t = {value, value->leaves, moves, error};
    TL_TRY(type_leaves(&t, value->shape, type, 0));
    typed->type = type;
    typed->alignment_mask = (uint8_t)(talon_type_get_alignment(type) - 1);
    typed->moves = moves;
    typed->move_count = (uint32_t)(t.next - moves);
    typed->is_copied = value->ownership == TL_OWNERSHIP_OWNED && (has_address || !tl_value_is_trivial(type));
    return TALON_OK;
}

static uint32_t reserve(tl_typed_plan *typed, size_t size) {
    const uint32_t offset = typed->scratch_size;
    typed->scratch_size += (uint32_t)tl_value_room(size);
    return offset;
}

static talon_status type_argument(const tl_typer *typer, const tl_lowered *value, tl_typed_plan *plan, tl_typed *typed,
                                  talon_error *error) {
    TL_TRY(tl_type_value(typer, value, typed, error));
    if (!typed->is_copied)
        return TALON_OK;
    if (!tl_value_is_copyable(typed->type))
        return tl_refuse_type(error, value->type, "cannot be copied, and the function consumes it");
    typed->scratch = reserve(plan, talon_type_get_size(typed->type));
    return TALON_OK;
}

talon_status tl_type_plan(const tl_typer *typer, const tl_plan *plan, bool with_self, tl_typed_plan *typed,
                          talon_error *error) {
    *typed = (tl_typed_plan){.plan = plan, .parameter_count = plan->parameter_count};
    typed->parameters = tl_arena_array(typer->arena, plan->parameter_count + 1, sizeof *typed->parameters);
    if (typed->parameters == NULL)
        return tl_fail_memory(error);
    if (with_self)
        TL_TRY(type_argument(typer, &plan->self, typed, &typed->self, error));
    for (size_t i = 0; i < plan->parameter_count; i++)
        TL_TRY(type_argument(typer, &plan->parameters[i], typed, &typed->parameters[i], error));
    TL_TRY(tl_type_value(typer, &plan->result, &typed->result, error));
    typed->result_buffer = reserve(typed, plan->result.buffer_size);
    TL_TRY(tl_type_value(typer, &plan->error, &typed->error, error));
    if (typed->error.type == NULL)
        return TALON_OK;
    typed->error.scratch = reserve(typed, talon_type_get_size(typed->error.type));
    if (typed->error.type == talon_type_get_standard(TALON_TYPE_ERROR))
        return TALON_OK;
    return tl_error_conformance(typed->error.type, &typed->error_conformance, error);
}

talon_status tl_bind_aliases(tl_arena *arena, const tl_generics *generics, tl_bindings_buffer *bindings,
                             talon_error *error) {
    const talon_type **type = bindings->types;
    for (size_t depth = 0; depth < generics->depth_count; depth++) {
        for (size_t index = 0; index < generics->counts[depth]; index++, type++) {
            const tl_node *parameter = *type ? NULL : tl_parameter_node(arena, depth, index);
            const tl_node *alias = parameter ? tl_generics_alias(generics, parameter) : NULL;
            if (alias != NULL)
                TL_TRY(tl_type_from_node(alias, &bindings->bindings, type, error));
            if (*type == NULL)
                return tl_fail_memory(error);
        }
    }
    return TALON_OK;
}

const talon_type *tl_opaque_result(const tl_plan *plan, const char *symbol) {
    static const void *cache;
    if (symbol == NULL || plan->result.type->kind != TL_NODE_OPAQUE_RESULT || plan->generics.parameter_count > 0)
        return NULL;
    // The descriptor is named after the function, or after the property of a getter.
    tl_text name = {0};
    tl_text_add(&name, symbol);
    const size_t accessor = name.length - 1 - (name.length > 1 && name.bytes[name.length - 1] == 'Z');
    if (!name.failed && name.bytes[accessor] == 'g')
        name.bytes[accessor] = 'p';
    tl_text_add(&name, "QOMQ");
    tl_image_symbol descriptor = {0};
    for (const tl_image *image = NULL; !name.failed && (image = tl_images_next(image)) != NULL;)
        if (tl_image_has_swift(image) && tl_symbol_named(image, tl_text_string(&name), &descriptor))
            break;
    tl_text_free(&name);
    const void *resolve = descriptor.address ? tl_library_symbol(&cache, "swift_getOpaqueTypeMetadata", NULL) : NULL;
    if (resolve == NULL)
        return NULL;
    typedef tl_metadata_response opaque_type(size_t request, const void *arguments, tl_address descriptor,
                                             unsigned index);
    return ((opaque_type *)tl_pointer_sign(resolve, TL_SCHEMA_C_FUNCTION, NULL))(TL_REQUEST_COMPLETE, NULL,
                                                                                 descriptor.address, 0)
        .type;
}
