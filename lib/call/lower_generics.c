// What a generic function is passed beside its arguments.
//
// It needs the metadata of each parameter and a witness table for each conformance, and is passed only those that it
// cannot dig out of the type of self or of an argument that is an object.
#include "call/places.h"

typedef struct search {
    tl_scope *scope;
    tl_plan *plan;
    bool *is_fulfilled; ///< By the index of a requirement.
    talon_error *error;
} search;

static talon_status search_type(search *s, const tl_node *type, bool is_exact, tl_source *source);

static talon_status fulfil_conformance(search *s, const tl_node *subject, const tl_node *protocol) {
    const tl_generics *generics = &s->plan->generics;
    for (size_t i = 0; i < generics->requirement_count; i++) {
        const tl_node *wanted = generics->requirements[i];
        if (!s->is_fulfilled[i] && wanted->variant == TL_REQUIREMENT_PROTOCOL &&
            tl_compare_type_parameters(wanted->child[0], subject) == 0)
            TL_TRY(tl_protocol_implies(s->scope, protocol, wanted->child[1], &s->is_fulfilled[i], s->error));
    }
    return TALON_OK;
}

/// The witness tables that the metadata of a generic type holds.
static talon_status search_conformances(search *s, const tl_context *context, const tl_arguments *arguments) {
    for (uint32_t i = 0; i < context->generics.constraints.count; i++) {
        tl_constraint constraint;
        const tl_node *requirement;
        TL_TRY(tl_constraint_read(context->memory, context->generics.constraints, i, &constraint, s->error));
        if (constraint.kind != TL_CONSTRAINT_PROTOCOL || !constraint.is_key)
            continue;
        TL_TRY(tl_constraint_node(&s->scope->namer, &constraint, &requirement, s->error));
        const tl_node *subject = tl_substitute(s->scope->namer.arena, requirement->child[0], arguments);
        if (subject == NULL)
            return tl_fail_memory(s->error);
        if (tl_is_type_parameter(subject))
            TL_TRY(fulfil_conformance(s, subject, requirement->child[1]));
    }
    return TALON_OK;
}

static talon_status search_nominal(search *s, const tl_node *type, tl_source *source) {
    if (!tl_node_is_nominal(tl_node_unbound(type)) || !tl_mentions_parameter(type, 0) ||
        tl_type_is_in_module(type, "__C"))
        return TALON_OK;
    if (source->step_count == TL_SOURCE_PATH_LIMIT)
        return tl_refuse_type(s->error, type, "lies too deep inside another generic type");
    tl_address descriptor;
    tl_context context;
    tl_arguments arguments;
    TL_TRY(tl_scope_descriptor(s->scope, type, &descriptor, s->error));
    TL_TRY(tl_context_read(s->scope->namer.memory, descriptor, &context, s->error));
    TL_TRY(tl_arguments_of(type, &arguments, s->error));
    if (arguments.count != context.generics.parameters.count)
        return tl_refuse_type(s->error, type, "does not have the generic arguments that its descriptor asks for");
    for (uint32_t i = 0; i < arguments.count; i++) {
        tl_source longer = *source;
        longer.steps[longer.step_count].descriptor = descriptor;
        longer.steps[longer.step_count++].position = i;
        if (tl_generic_parameter_at(&context, i).is_key)
            TL_TRY(search_type(s, arguments.types[i], true, &longer));
    }
    return search_conformances(s, &context, &arguments);
}

/// Notes all that metadata from `source` gives. Unless `is_exact`, it may be that of a subclass of `type`.
static talon_status search_type(search *s, const tl_node *type, bool is_exact, tl_source *source) {
    const tl_generics *generics = &s->plan->generics;
    if (type->kind == TL_NODE_DYNAMIC_SELF)
        return search_nominal(s, type->child[0], source);
    if (!tl_is_type_parameter(type))
        return search_nominal(s, type, source);
    if (is_exact && type->kind == TL_NODE_PARAMETER) {
        const size_t position = tl_parameter_position(generics->counts, generics->depth_count, type);
        if (position == SIZE_MAX)
            return tl_refuse_type(s->error, type, "is not a generic parameter of the function");
        if (s->plan->sources[position].is_known)
            return TALON_OK;
        s->plan->sources[position] = *source;
    }
    const tl_node *superclass = tl_generics_superclass(generics, type);
    return superclass ? search_nominal(s, superclass, source) : TALON_OK;
}

static talon_status search_value(search *s, const tl_lowered *value) {
    for (size_t i = 0; i < value->leaf_count; i++) {
        const tl_leaf *leaf = &value->leaves[i];
        const bool is_metatype = leaf->type->kind == TL_NODE_METATYPE;
        if (leaf->kind != TL_LEAF_DIRECT || leaf->piece_count != 1 ||
            !(is_metatype || leaf->type->kind == TL_NODE_PARAMETER ||
              tl_node_unbound(leaf->type)->kind == TL_NODE_CLASS))
            continue;
        tl_source source = {.is_known = true,
                            .is_object = !is_metatype,
                            .is_consumed = !is_metatype && value->ownership == TL_OWNERSHIP_OWNED,
                            .location = leaf->pieces[0].location};
        TL_TRY(search_type(s, is_metatype ? leaf->type->child[0] : leaf->type, false, &source));
    }
    return TALON_OK;
}

static tl_location add_hidden(tl_plan *plan, const tl_node *type, const tl_node *protocol, tl_places *places) {
    plan->hidden[plan->hidden_count] = (tl_hidden){type, protocol, tl_place_word(places)};
    return plan->hidden[plan->hidden_count++].location;
}

static talon_status search_arguments(search *s, tl_places *places) {
    tl_plan *plan = s->plan;
    if (plan->protocol != NULL) {
        // Every witness must agree with the requirement, so only Self and its conformance count.
        plan->sources[0].is_known = true;
        return fulfil_conformance(s, plan->generics.self, plan->protocol);
    }
    if (tl_is_by_address(&plan->self) && !tl_is_type_parameter(plan->self.type) &&
        tl_mentions_parameter(plan->self.type, 0)) {
        // A value has no pointer to its type, so the type of a generic self comes along.
        tl_source source = {.is_known = true, .location = add_hidden(plan, plan->self.type, NULL, places)};
        TL_TRY(search_type(s, plan->self.type, true, &source));
    }
    TL_TRY(search_value(s, &plan->self));
    for (size_t i = 0; i < plan->parameter_count; i++)
        TL_TRY(search_value(s, &plan->parameters[i]));
    return TALON_OK;
}

static talon_status add_metadata(search *s, tl_places *places) {
    const tl_generics *generics = &s->plan->generics;
    tl_source *source = s->plan->sources;
    for (size_t depth = 0; depth < generics->depth_count; depth++) {
        for (size_t index = 0; index < generics->counts[depth]; index++, source++) {
            const tl_node *parameter = tl_parameter_node(s->scope->namer.arena, depth, index);
            if (parameter == NULL)
                return tl_fail_memory(s->error);
            if (!source->is_known && tl_generics_alias(generics, parameter) == NULL)
                *source = (tl_source){.is_known = true, .location = add_hidden(s->plan, parameter, NULL, places)};
        }
    }
    return TALON_OK;
}

talon_status tl_place_generics(tl_scope *scope, tl_plan *plan, tl_places *places, talon_error *error) {
    const tl_generics *generics = &plan->generics;
    if (generics->parameter_count == 0)
        return TALON_OK;
    tl_arena *arena = scope->namer.arena;
    search s = {scope, plan, tl_arena_array(arena, generics->requirement_count + 1, sizeof(bool)), error};
    plan->sources = tl_arena_array(arena, generics->parameter_count, sizeof *plan->sources);
    // Beyond one for each: the type of self, or the Self and the conformance of a witness.
    plan->hidden =
        tl_arena_array(arena, generics->parameter_count + generics->requirement_count + 2, sizeof(tl_hidden));
    if (s.is_fulfilled == NULL || plan->sources == NULL || plan->hidden == NULL)
        return tl_fail_memory(error);
    TL_TRY(search_arguments(&s, places));
    TL_TRY(add_metadata(&s, places));
    for (size_t i = 0; i < generics->requirement_count; i++) {
        const tl_node *requirement = generics->requirements[i];
        tl_protocol_traits traits;
        if (requirement->variant != TL_REQUIREMENT_PROTOCOL || s.is_fulfilled[i])
            continue;
        TL_TRY(tl_protocol_traits_of(scope, requirement->child[1], &traits, error));
        if (traits.has_witness_table)
            add_hidden(plan, requirement->child[0], requirement->child[1], places);
    }
    return TALON_OK;
}

void tl_place_witness_self(tl_plan *plan, tl_places *places) {
    plan->sources[0].location = add_hidden(plan, plan->generics.self, NULL, places);
    add_hidden(plan, plan->generics.self, plan->protocol, places);
}
