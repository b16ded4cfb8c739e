// Lowers self, the parameters and the results. In order, a function takes: the addresses of its indirect results, the
// caller's actor, its parameters, self unless that has its own register, generic arguments, the address of a typed
// error, and a witness's Self.
#include "call/clone.h"
#include "call/places.h"
#include "mangle/node.h"

typedef struct lowerer {
    tl_scope *scope;
    const tl_signature *signature;
    const tl_clone *clone;
    tl_plan *plan;
    tl_places arguments;
    size_t position; ///< Of the next leaf, as a specialisation's symbol counts them.
    size_t leaf_total;
    tl_address entry;
    bool has_indirect_result, has_wide_result;
    talon_error *error;
} lowerer;

static size_t count_leaves(const tl_node *type) {
    if (type->kind != TL_NODE_TUPLE)
        return 1;
    size_t count = 0;
    for (size_t i = 0; i < type->count; i++)
        count += count_leaves(type->child[i]->child[0]);
    return count;
}

/// Fills in the leaves from `*next` on, and gives the layout of each in `layouts` and of all of `type` in `whole`.
static talon_status describe_leaves(lowerer *l, const tl_node *type, bool explodes, tl_leaf **next, tl_layout **layouts,
                                    tl_layout *whole) {
    if (!explodes || type->kind != TL_NODE_TUPLE) {
        TL_TRY(tl_clone_layout(l->scope, l->clone, &type, whole, l->error));
        const bool is_thin = type->kind == TL_NODE_METATYPE && whole->size == 0;
        *(*next)++ = (tl_leaf){.type = type,
                               .kind = is_thin ? TL_LEAF_THIN : TL_LEAF_DIRECT,
                               .has_size = !whole->is_opaque,
                               .is_address_only = whole->address_only,
                               .size = whole->size};
        *(*layouts)++ = *whole;
        return TALON_OK;
    }
    *whole = tl_layout_empty();
    for (size_t i = 0; i < type->count; i++) {
        tl_leaf *first = *next;
        tl_layout element;
        TL_TRY(describe_leaves(l, type->child[i]->child[0], true, next, layouts, &element));
        const uint64_t offset = tl_layout_append(whole, &element);
        for (; first < *next; first++)
            first->offset += offset;
    }
    return TALON_OK;
}

/// Sets the type and the leaves of a value. The layouts of the leaves live in the arena.
static talon_status describe(lowerer *l, const tl_node *type, bool explodes, tl_lowered *value, tl_layout **layouts) {
    tl_arena *arena = l->scope->namer.arena;
    explodes = explodes && type->kind == TL_NODE_TUPLE;
    value->shape = explodes ? type : NULL;
    value->leaf_count = explodes ? count_leaves(type) : 1;
    if ((l->leaf_total += value->leaf_count) > TL_PARAMETER_LIMIT)
        return tl_fail(l->error, TALON_ERROR_LIMIT, "it has more than %d parameters and results", TL_PARAMETER_LIMIT);
    value->type = tl_clone_type(arena, l->clone, type);
    value->leaves = tl_arena_array(arena, value->leaf_count + 1, sizeof *value->leaves);
    *layouts = tl_arena_array(arena, value->leaf_count + 1, sizeof **layouts);
    if (value->type == NULL || value->leaves == NULL || *layouts == NULL)
        return tl_fail_memory(l->error);
    tl_leaf *next = value->leaves;
    tl_layout *next_layout = *layouts, whole;
    return describe_leaves(l, type, explodes, &next, &next_layout, &whole);
}

/// A value that goes by address whatever its layout, which therefore need not be known.
static talon_status describe_address(lowerer *l, const tl_node *type, tl_location address, tl_lowered *value) {
    value->type = tl_clone_type(l->scope->namer.arena, l->clone, type);
    value->leaves = tl_arena_array(l->scope->namer.arena, 1, sizeof *value->leaves);
    if (value->type == NULL || value->leaves == NULL)
        return tl_fail_memory(l->error);
    value->leaf_count = 1;
    value->leaves[0] = (tl_leaf){.type = value->type, .kind = TL_LEAF_ADDRESS, .address = address};
    return TALON_OK;
}

/// Places the pieces of a layout that fits in registers.
static talon_status place_pieces(lowerer *l, tl_places *places, const tl_node *type, const tl_scalar *scalars,
                                 size_t count, tl_piece *pieces, uint8_t *piece_count) {
    for (size_t i = 0; i < count; i++) {
        // Unoptimised code puts the upper half elsewhere than optimised code does.
        if (scalars[i].is_wide && l->plan->is_async && places->target.cpu == TALON_CPU_ARM64)
            return tl_refuse_type(l->error, type,
                                  "holds a 128-bit integer, which async code on arm64 passes in two ways");
        const size_t placed = tl_place_scalar(places, scalars[i], &pieces[*piece_count]);
        if (placed == 0)
            return tl_refuse_type(l->error, type,
                                  "does not fit in the registers that are left, and compilers differ "
                                  "on where it goes then");
        *piece_count = (uint8_t)(*piece_count + placed);
    }
    return TALON_OK;
}

static talon_status place_leaf(lowerer *l, tl_leaf *leaf, const tl_layout *layout) {
    tl_scalar scalars[TL_DIRECT_REGISTER_LIMIT];
    size_t count;
    if (tl_layout_registers(layout, scalars, &count))
        return place_pieces(l, &l->arguments, leaf->type, scalars, count, leaf->pieces, &leaf->piece_count);
    leaf->kind = TL_LEAF_ADDRESS;
    leaf->address = tl_place_word(&l->arguments);
    return TALON_OK;
}

/// Applies what a specialisation did to the next leaf. True if that leaf is still passed.
static bool keeps_leaf(lowerer *l, tl_lowered *value, tl_leaf *leaf) {
    const unsigned change = tl_clone_change(l->clone, l->position++);
    if (change & (TL_CHANGE_OWNED_TO_GUARANTEED | TL_CHANGE_GUARANTEED_TO_OWNED))
        value->ownership = change & TL_CHANGE_GUARANTEED_TO_OWNED ? TL_OWNERSHIP_OWNED : TL_OWNERSHIP_BORROWED;
    if (change & TL_CHANGE_DEAD)
        leaf->kind = TL_LEAF_DROPPED;
    return !(change & TL_CHANGE_DEAD);
}

static const tl_node *array_of(tl_arena *arena, const tl_node *element) {
    const tl_node *parts[] = {tl_standard_type('a', false), element};
    return tl_node_make(arena, TL_NODE_BOUND, 2, parts);
}

static talon_status lower_parameter(lowerer *l, const tl_parameter *parameter, tl_lowered *value) {
    const tl_node *type = parameter->variadic ? array_of(l->scope->namer.arena, parameter->type) : parameter->type;
    if (type == NULL)
        return tl_fail_memory(l->error);
    value->label = parameter->label;
    value->ownership = parameter->ownership;
    if (value->ownership == TL_OWNERSHIP_INOUT) {
        TL_TRY(describe_address(l, type, 0, value));
        if (keeps_leaf(l, value, value->leaves))
            value->leaves->address = tl_place_word(&l->arguments);
        return TALON_OK;
    }
    tl_layout *layouts;
    TL_TRY(describe(l, type, true, value, &layouts));
    for (size_t i = 0; i < value->leaf_count; i++)
        if (keeps_leaf(l, value, &value->leaves[i]))
            TL_TRY(place_leaf(l, &value->leaves[i], &layouts[i]));
    return TALON_OK;
}

// ---- Results ----

static tl_places result_places(const lowerer *l) {
    return (tl_places){.target = l->scope->target, .is_result = !l->plan->is_async};
}

/// Gives each leaf its share of the pieces of the tuple in which it lies at `buffer_offset`.
static void share_pieces(tl_lowered *result, const tl_piece *pieces, size_t count) {
    for (tl_leaf *leaf = result->leaves; leaf < result->leaves + result->leaf_count; leaf++) {
        for (size_t i = 0; !leaf->is_address_only && i < count; i++) {
            const uint64_t first = leaf->buffer_offset, last = first + leaf->size;
            const uint64_t start = pieces[i].offset > first ? pieces[i].offset : first;
            const uint64_t end = pieces[i].offset + pieces[i].size < last ? pieces[i].offset + pieces[i].size : last;
            if (start < end)
                leaf->pieces[leaf->piece_count++] =
                    (tl_piece){pieces[i].location + (tl_location)(start - pieces[i].offset), (uint16_t)(start - first),
                               (uint8_t)(end - start), pieces[i].scalar};
        }
    }
}

/// The leaves that could be in registers come back as one flat tuple, and each of the others through its own address.
static talon_status lower_result(lowerer *l) {
    tl_lowered *result = &l->plan->result;
    tl_layout *layouts, direct = tl_layout_empty();
    result->ownership = TL_OWNERSHIP_OWNED;
    TL_TRY(describe(l, l->signature->result, true, result, &layouts));
    size_t indirect_count = 0, count;
    for (size_t i = 0; i < result->leaf_count; i++) {
        indirect_count += layouts[i].address_only;
        if (!layouts[i].address_only)
            result->leaves[i].buffer_offset = (uint32_t)tl_layout_append(&direct, &layouts[i]);
    }
    if (direct.size > INT32_MAX)
        return tl_refuse_type(l->error, result->type, "is larger than 2 GB");
    tl_scalar scalars[TL_DIRECT_REGISTER_LIMIT];
    const bool is_buffered = !tl_layout_registers(&direct, scalars, &count);
    // The indirect result register goes to the first address, unless there is some other result beside it.
    bool has_register = !l->plan->is_async && indirect_count <= 1 && (is_buffered || count == 0);
    tl_location buffer = 0;
    if (is_buffered) {
        buffer = has_register ? TL_FRAME_INDIRECT : tl_place_word(&l->arguments);
        has_register = false;
        result->buffer_size = result->leaf_count > 1 ? (uint32_t)direct.size : 0;
    } else {
        tl_places places = result_places(l);
        tl_piece pieces[TL_DIRECT_REGISTER_LIMIT];
        uint8_t piece_count = 0;
        TL_TRY(place_pieces(l, &places, result->type, scalars, count, pieces, &piece_count));
        if (places.stack_size > 0)
            return tl_refuse_type(l->error, result->type, "is the result of an async function, and needs the stack");
        share_pieces(result, pieces, piece_count);
        l->plan->x87_count = places.x87;
        l->has_wide_result = piece_count > count;
    }
    for (tl_leaf *leaf = result->leaves; leaf < result->leaves + result->leaf_count; leaf++) {
        if (leaf->is_address_only) {
            leaf->kind = TL_LEAF_ADDRESS;
            leaf->address = has_register ? TL_FRAME_INDIRECT : tl_place_word(&l->arguments);
        } else if (is_buffered && leaf->kind != TL_LEAF_THIN) {
            leaf->kind = result->buffer_size ? TL_LEAF_BUFFERED : TL_LEAF_ADDRESS;
            leaf->address = buffer;
        }
    }
    l->has_indirect_result = is_buffered || indirect_count > 0;
    l->position = indirect_count;
    return TALON_OK;
}

/// A typed error made of integers shares the registers of a direct result, since Swift 6.1. Any other has an address of
/// its own.
static talon_status lower_typed_error(lowerer *l) {
    tl_lowered *thrown = &l->plan->error;
    tl_layout *layout;
    tl_scalar scalars[TL_DIRECT_REGISTER_LIMIT];
    size_t count;
    thrown->ownership = TL_OWNERSHIP_OWNED;
    TL_TRY(describe(l, l->signature->thrown, false, thrown, &layout));
    bool is_direct = tl_layout_registers(layout, scalars, &count) && !l->has_indirect_result;
    for (size_t i = 0; is_direct && i < count; i++) {
        if (scalars[i].is_wide)
            return tl_refuse_type(l->error, thrown->type, "is a typed error that holds a 128-bit integer");
        is_direct = scalars[i].kind == TALON_SCALAR_INTEGER || scalars[i].kind == TALON_SCALAR_BOOL;
    }
    if (is_direct)
        TL_TRY(tl_scope_returns_errors_directly(l->scope, l->entry, &is_direct, l->error));
    if (!is_direct) {
        thrown->leaves->kind = TL_LEAF_ADDRESS;
        thrown->leaves->address = tl_place_word(&l->arguments);
        return TALON_OK;
    }
    if (count > 0 && l->has_wide_result)
        return tl_refuse_type(l->error, l->plan->result.type, "holds a 128-bit integer, beside a typed error");
    tl_places places = result_places(l);
    return place_pieces(l, &places, thrown->type, scalars, count, thrown->leaves->pieces, &thrown->leaves->piece_count);
}

// ---- Self ----

/// Whether the method takes a small value of self by address. TALON_SELF_INFERRED if that cannot be told.
static talon_self_convention infer_convention(const lowerer *l, const tl_symbol *symbol, const tl_lower_hints *hints) {
    if (symbol->kind == TL_DECLARATION_DEINITIALIZER)
        return TALON_SELF_CONSUMING;
    if (hints->self_convention != TALON_SELF_INFERRED || hints->entry == 0)
        return hints->self_convention;
    const tl_register_use use = tl_scope_register_use(l->scope, hints->entry, TL_INPUT_SELF);
    if (use == TL_USE_READ)
        return TALON_SELF_MUTATING;
    // A mutating method may only pass self on to another. A mutating getter reads it: that is how `lazy` works.
    const bool is_getter = symbol->kind == TL_DECLARATION_ACCESSOR && symbol->accessor == TL_ACCESSOR_GET;
    const bool is_telling = use == TL_USE_NEVER || (use == TL_USE_PASSED_ON && is_getter);
    return is_telling ? TALON_SELF_BORROWING : TALON_SELF_INFERRED;
}

static talon_status lower_metatype_self(lowerer *l) {
    tl_plan *plan = l->plan;
    const tl_node *metatype = tl_node_make(l->scope->namer.arena, TL_NODE_METATYPE, 1, &plan->generics.self);
    tl_layout *layout;
    if (metatype == NULL)
        return tl_fail_memory(l->error);
    TL_TRY(describe(l, metatype, false, &plan->self, &layout));
    plan->is_static = true;
    plan->self_kind = layout->size ? TALON_SELF_KIND_METATYPE : TALON_SELF_KIND_NONE;
    return TALON_OK;
}

static talon_status lower_self(lowerer *l, const tl_symbol *symbol, const tl_lower_hints *hints) {
    tl_plan *plan = l->plan;
    tl_lowered *self = &plan->self;
    const tl_node *type = plan->generics.self;
    tl_layout *layout = NULL;
    if (l->signature->self_kind == TL_SELF_METATYPE) {
        TL_TRY(lower_metatype_self(l));
    } else {
        TL_TRY(describe(l, type, false, self, &layout));
        const bool is_object =
            tl_node_unbound(type)->kind == TL_NODE_CLASS || (type->kind == TL_NODE_PARAMETER && layout->is_reference);
        plan->self_kind = is_object ? TALON_SELF_KIND_OBJECT : TALON_SELF_KIND_VALUE;
        const bool is_consumed =
            symbol->kind == TL_DECLARATION_INITIALIZER ||
            (symbol->kind == TL_DECLARATION_DEINITIALIZER && (symbol->traits & TL_SYMBOL_ALLOCATING));
        if (is_consumed || hints->self_convention == TALON_SELF_CONSUMING)
            self->ownership = TL_OWNERSHIP_OWNED;
    }
    const bool has_register = tl_clone_change(l->clone, l->position) == 0;
    if (!keeps_leaf(l, self, self->leaves) || plan->self_kind == TALON_SELF_KIND_NONE)
        return TALON_OK;
    if (plan->self_kind != TALON_SELF_KIND_VALUE) {
        const tl_location location = has_register ? TL_FRAME_SELF : tl_place_word(&l->arguments);
        self->leaves->pieces[self->leaves->piece_count++] = (tl_piece){location, 0, TL_WORD, TALON_SCALAR_INTEGER};
        return TALON_OK;
    }
    tl_scalar scalars[TL_DIRECT_REGISTER_LIMIT];
    size_t count;
    const bool fits = tl_layout_registers(layout, scalars, &count);
    const talon_self_convention convention = fits ? infer_convention(l, symbol, hints) : hints->self_convention;
    if (convention == TALON_SELF_MUTATING)
        self->ownership = TL_OWNERSHIP_INOUT;
    if (fits && convention != TALON_SELF_MUTATING) {
        plan->self_may_be_inout = convention == TALON_SELF_INFERRED;
        return place_leaf(l, self->leaves, layout);
    }
    self->leaves->kind = TL_LEAF_ADDRESS;
    self->leaves->address = has_register ? TL_FRAME_SELF : tl_place_word(&l->arguments);
    return TALON_OK;
}

// ---- Whole functions ----

static talon_status lower_formals(lowerer *l) {
    tl_plan *plan = l->plan;
    const tl_signature *signature = l->signature;
    if (signature->parameter_count > TL_PARAMETER_LIMIT)
        return tl_fail(l->error, TALON_ERROR_LIMIT, "it has more than %d parameters", TL_PARAMETER_LIMIT);
    plan->parameter_count = signature->parameter_count;
    plan->parameters = tl_arena_array(l->scope->namer.arena, plan->parameter_count + 1, sizeof *plan->parameters);
    if (plan->parameters == NULL)
        return tl_fail_memory(l->error);
    TL_TRY(lower_result(l));
    plan->takes_isolation = signature->isolation == TL_ISOLATION_CALLER;
    for (size_t i = 0; plan->takes_isolation && i < 2; i++)
        plan->isolation[i] = tl_place_word(&l->arguments);
    l->position += plan->takes_isolation;
    for (size_t i = 0; i < plan->parameter_count; i++)
        TL_TRY(lower_parameter(l, &signature->parameters[i], &plan->parameters[i]));
    return TALON_OK;
}

static talon_status lower_trailer(lowerer *l) {
    tl_plan *plan = l->plan;
    TL_TRY(tl_place_generics(l->scope, plan, &l->arguments, l->error));
    if (l->signature->thrown != NULL)
        TL_TRY(lower_typed_error(l));
    if (plan->protocol != NULL)
        tl_place_witness_self(plan, &l->arguments);
    plan->stack_size = (l->arguments.stack_size + TL_WORD - 1) & ~(uint32_t)(TL_WORD - 1);
    return TALON_OK;
}

static talon_status check_kind(const tl_symbol *symbol, const tl_signature *signature, talon_error *error) {
    const tl_node *context = tl_node_context(symbol->entity);
    if (context->kind != TL_NODE_MODULE && context->kind != TL_NODE_EXTENSION && !tl_node_is_type(context))
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "it is local to a function, so its captures are not known");
    if (signature->yields)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "it is a coroutine; use the getter and the setter");
    if (symbol->kind == TL_DECLARATION_ACCESSOR && symbol->accessor != TL_ACCESSOR_GET &&
        symbol->accessor != TL_ACCESSOR_SET)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "it is a %s accessor; use the getter and the setter",
                       tl_accessor_name(symbol->accessor));
    return TALON_OK;
}

static talon_status lower_function(lowerer *l, const tl_symbol *symbol, const tl_lower_hints *hints) {
    tl_plan *plan = l->plan;
    l->entry = hints->entry;
    TL_TRY(lower_formals(l));
    const tl_places before_self = l->arguments;
    if (l->signature->self_kind != TL_SELF_NONE)
        TL_TRY(lower_self(l, symbol, hints));
    TL_TRY(tl_clone_check_count(l->clone, l->position, l->error));
    if (l->clone->is_generic)
        plan->generics = (tl_generics){.self = plan->self.type};
    const tl_places after_self = l->arguments;
    TL_TRY(lower_trailer(l));
    if (plan->self_may_be_inout) {
        const bool self_takes_room = after_self.general != before_self.general;
        const bool is_followed =
            l->arguments.general != after_self.general || l->arguments.stack_size != after_self.stack_size;
        plan->self_is_unsettled = tl_mentions_parameter(plan->self.type, 0) ||
                                  (is_followed && (self_takes_room || after_self.stack_size != before_self.stack_size));
    }
    return TALON_OK;
}

talon_status tl_lower(tl_scope *scope, const tl_symbol *symbol, const tl_lower_hints *hints, tl_plan *plan,
                      talon_error *error) {
    tl_signature signature;
    tl_clone clone;
    TL_TRY(tl_clone_check_symbol(symbol, error));
    TL_TRY(tl_signature_read(scope->namer.arena, symbol, &signature, error));
    TL_TRY(check_kind(symbol, &signature, error));
    TL_TRY(tl_generics_enter(scope, &signature, error));
    TL_TRY(tl_clone_read(scope, symbol, &signature, &clone, error));
    const bool is_getter = symbol->kind == TL_DECLARATION_ACCESSOR && symbol->accessor == TL_ACCESSOR_GET;
    const tl_node *context = tl_node_context(symbol->entity);
    *plan = (tl_plan){.generics = scope->generics,
                      .is_async = signature.is_async || (is_getter && hints->is_async),
                      .throws = signature.throws || (is_getter && hints->getter_effect == TALON_GETTER_THROWS),
                      .may_throw = is_getter && hints->getter_effect == TALON_GETTER_UNSTATED,
                      .protocol = context->kind == TL_NODE_PROTOCOL ? context : NULL};
    lowerer l = {scope, &signature, &clone, plan, {.target = scope->target}, .error = error};
    return lower_function(&l, symbol, hints);
}

talon_status tl_plan_require_self_known(const tl_plan *plan, talon_error *error) {
    if (!plan->self_is_unsettled)
        return TALON_OK;
    return tl_fail(error, TALON_ERROR_AMBIGUOUS,
                   "its symbol does not say whether it is mutating; give the self_convention in the options");
}

talon_status tl_plan_require_settled(const tl_plan *plan, talon_error *error) {
    if (plan->is_async && plan->may_throw)
        return tl_fail(error, TALON_ERROR_AMBIGUOUS,
                       "its symbol does not say whether it throws; give the getter_effect in the options");
    return tl_plan_require_self_known(plan, error);
}

talon_status tl_lower_closure(tl_scope *scope, const tl_node *type, tl_plan *plan, talon_error *error) {
    if (type->kind != TL_NODE_FUNCTION_TYPE || type->variant > TL_CONVENTION_ESCAPING_AUTOCLOSURE)
        return tl_refuse_type(error, type, "is not the type of a Swift closure");
    if (type->flags & TL_NODE_ISOLATED_ANY)
        return tl_refuse_type(error, type, "is @isolated(any)");
    // A closure is called as a free function of its type would be.
    tl_arena *arena = scope->namer.arena;
    const tl_node *name = tl_node_make_text(arena, TL_NODE_IDENTIFIER, "closure", strlen("closure"));
    const tl_node *parts[] = {&tl_swift_module, name, NULL, type};
    const tl_node *function = name ? tl_node_make(arena, TL_NODE_FUNCTION, 4, parts) : NULL;
    if (function == NULL)
        return tl_fail_memory(error);
    tl_symbol symbol;
    tl_signature signature;
    tl_symbol_classify(function, &symbol);
    TL_TRY(tl_signature_read(arena, &symbol, &signature, error));
    *plan = (tl_plan){.is_async = signature.is_async, .throws = signature.throws};
    lowerer l = {scope, &signature, &(tl_clone){0}, plan, {.target = scope->target}, .error = error};
    return lower_function(&l, &symbol, &(tl_lower_hints){0});
}
