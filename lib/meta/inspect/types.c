// Classes, structs and enums: names, ancestry and generic signatures.
#include "meta/inspect/model.h"

static talon_declaration_kind declaration_kind(tl_context_kind kind) {
    return kind == TL_CONTEXT_CLASS    ? TALON_DECLARATION_CLASS
           : kind == TL_CONTEXT_STRUCT ? TALON_DECLARATION_STRUCT
           : kind == TL_CONTEXT_ENUM   ? TALON_DECLARATION_ENUM
                                       : TALON_DECLARATION_PROTOCOL;
}

tl_owner *tl_model_declare(tl_model *model, const tl_image *image, tl_address descriptor) {
    tl_context context;
    const tl_node *node = NULL;
    tl_owner *owner = tl_map_get(&model->owners, descriptor);
    if (owner || !tl_model_check(model, tl_context_read(model->memory, descriptor, &context, &model->error), NULL))
        return owner;
    // The types section also lists the opaque result types that can be replaced at run time.
    if (context.kind == TL_CONTEXT_OPAQUE_TYPE)
        return NULL;
    const bool is_protocol = context.kind == TL_CONTEXT_PROTOCOL;
    if (!is_protocol && !tl_context_is_type(&context)) {
        tl_model_check(model, tl_fail_record(&model->error, "type descriptor", descriptor), NULL);
        return NULL;
    }
    const bool is_named = tl_model_check(
        model, tl_context_node(&model->namer, (tl_pointer){.address = descriptor}, &node, &model->error), context.name);
    owner = tl_model_owner(model, is_protocol ? &model->protocols : &model->types, declaration_kind(context.kind),
                           is_named ? tl_model_name_text(model, node) : context.name);
    if (!owner)
        return NULL;
    owner->image = image;
    owner->info.descriptor = descriptor;
    owner->info.is_generic = context.is_generic;
    tl_model_put(model, &model->owners, descriptor, owner);
    return owner;
}

static void repeat_imported(tl_model *model, tl_pointer descriptor) {
    const tl_node *node = NULL;
    if (tl_model_check(model, tl_context_node(&model->namer, descriptor, &node, &model->error), NULL))
        tl_model_owner(model, &model->repeats,
                       node->kind == TL_NODE_CLASS  ? TALON_DECLARATION_CLASS
                       : node->kind == TL_NODE_ENUM ? TALON_DECLARATION_ENUM
                                                    : TALON_DECLARATION_STRUCT,
                       tl_model_name_text(model, node));
}

void tl_model_read_type_record(tl_model *model, const tl_image *image, size_t index) {
    tl_pointer descriptor;
    if (!tl_model_check(model, tl_image_type_record(image, index, &descriptor, &model->error), NULL) ||
        tl_pointer_is_null(descriptor))
        return;
    const tl_owner *earlier = descriptor.address ? tl_map_get(&model->owners, descriptor.address) : NULL;
    if (descriptor.symbol)
        repeat_imported(model, descriptor);
    else if (!earlier)
        tl_model_declare(model, image, descriptor.address);
    else if (tl_model_spend(model, strlen(earlier->info.name)))
        tl_model_append(model, &model->repeats, earlier);
}

// Ancestry

static void find_superclass(tl_model *model, tl_owner *owner, tl_type_finder *finder) {
    tl_class_descriptor cls;
    owner->is_damaged = !tl_model_check(
        model, tl_class_read(model->memory, owner->info.descriptor, &cls, &model->error), owner->info.name);
    if (owner->is_damaged)
        return;
    owner->info.is_actor = cls.is_actor;
    const tl_node *name = cls.superclass_name ? tl_model_type(model, cls.superclass_name, owner->info.name) : NULL;
    if (!name)
        return;
    owner->info.superclass = tl_model_type_text(model, name);
    tl_address descriptor = tl_node_is_nominal(tl_node_unbound(name)) ? tl_node_unbound(name)->number : 0;
    if (!descriptor && finder && tl_type_finder_find(finder, name, &descriptor, NULL) == TALON_ERROR_NO_MEMORY)
        tl_model_check(model, TALON_ERROR_NO_MEMORY, NULL);
    tl_owner *superclass = descriptor ? tl_map_get(&model->owners, descriptor) : NULL;
    if (superclass && superclass->info.kind == TALON_DECLARATION_CLASS)
        owner->superclass = superclass;
}

/// Cuts a class off from ancestors that go round in a circle, so that every later walk ends.
static void measure_depth(tl_model *model, tl_owner *owner) {
    unsigned depth = 0;
    for (const tl_owner *at = owner->superclass; at && depth < TL_CLASS_MAX_DEPTH; at = at->superclass)
        depth++;
    if (!tl_model_spend(model, depth) || depth == TL_CLASS_MAX_DEPTH) {
        tl_model_check(model, tl_fail_ancestry(&model->error, owner->info.name), NULL);
        owner->superclass = NULL;
        depth = 0;
    }
    owner->depth = (uint16_t)depth;
}

static int compare_depths(const void *left, const void *right) {
    const tl_owner *a = *(const tl_owner *const *)left, *b = *(const tl_owner *const *)right;
    if (a->depth != b->depth)
        return a->depth - b->depth;
    return (a->info.descriptor > b->info.descriptor) - (a->info.descriptor < b->info.descriptor);
}

tl_list tl_model_link_classes(tl_model *model, tl_type_finder *finder) {
    tl_list ordered = {0};
    tl_owner **types = (tl_owner **)model->types.items;
    for (size_t i = 0; i < model->types.count; i++)
        if (types[i]->info.kind == TALON_DECLARATION_CLASS && model->status == TALON_OK)
            find_superclass(model, types[i], finder);
    for (size_t i = 0; i < model->types.count && model->status == TALON_OK; i++) {
        measure_depth(model, types[i]);
        tl_model_append(model, &ordered, types[i]);
        if (types[i]->superclass) {
            types[i]->superclass->has_subclasses = true;
            types[i]->info.superclass_info = &types[i]->superclass->info;
        }
    }
    if (ordered.count > 1)
        qsort((void *)ordered.items, ordered.count, sizeof *ordered.items, compare_depths);
    return ordered;
}

// Generic signatures

const tl_node *tl_model_constraint(tl_model *model, tl_records constraints, uint32_t index, const char *subject) {
    tl_constraint constraint;
    const tl_node *node = NULL;
    talon_status status = tl_constraint_read(model->memory, constraints, index, &constraint, &model->error);
    if (status == TALON_OK)
        status = tl_constraint_node(&model->namer, &constraint, &node, &model->error);
    return tl_model_spend(model, sizeof *node * 4) && tl_model_check(model, status, subject) ? node : NULL;
}

void tl_model_append_constraint(tl_model *model, tl_list *texts, const tl_node *constraint) {
    const bool is_list = constraint->kind == TL_NODE_LIST;
    for (size_t i = 0; i < (is_list ? constraint->count : 1u) && tl_model_spend(model, constraint->weight); i++) {
        tl_node_print(&model->text, is_list ? constraint->child[i] : constraint, TL_PRINT_SOURCE);
        tl_model_append(model, texts, tl_model_keep_text(model));
    }
}

talon_text_list tl_model_constraints(tl_model *model, tl_records constraints, const char *subject) {
    tl_list texts = {0};
    talon_text_list result;
    for (uint32_t i = 0; i < constraints.count && model->status == TALON_OK; i++) {
        const tl_node *node = tl_model_constraint(model, constraints, i, subject);
        if (node)
            tl_model_append_constraint(model, &texts, node);
    }
    TL_PUBLISH(result, texts);
    return result;
}

/// A type that is nested in a generic one has that one's parameters, and perhaps none of its own.
static bool has_own_parameters(const tl_context *context, uint32_t last_depth_count) {
    tl_context parent;
    for (tl_context at = *context;; at = parent) {
        if (!at.parent.address || tl_context_read(context->memory, at.parent.address, &parent, NULL) != TALON_OK)
            return true;
        // The anonymous context of a private type repeats the type's own signature.
        if (parent.kind != TL_CONTEXT_ANONYMOUS || !parent.is_generic)
            return parent.generics.parameters.count + last_depth_count <= context->generics.parameters.count;
    }
}

static void read_parameters(tl_model *model, tl_owner *owner, const tl_context *context) {
    uint16_t counts[TL_CONTEXT_MAX_DEPTH];
    size_t depths = 0;
    if (!tl_model_check(model, tl_generic_depths(context, counts, TL_COUNT(counts), &depths, &model->error),
                        owner->info.name) ||
        depths == 0 || !has_own_parameters(context, counts[depths - 1]))
        return;
    tl_list texts = {0};
    const uint32_t first = context->generics.parameters.count - counts[depths - 1];
    for (uint32_t i = 0; i < counts[depths - 1] && model->status == TALON_OK; i++) {
        const tl_generic_parameter_kind kind = tl_generic_parameter_at(context, first + i).kind;
        const tl_node parameter = {.kind = TL_NODE_PARAMETER, .weight = 1, .number = (uint64_t)(depths - 1) << 32 | i};
        tl_text_add(&model->text, kind == TL_GENERIC_PARAMETER_PACK    ? "each "
                                  : kind == TL_GENERIC_PARAMETER_VALUE ? "let "
                                                                       : "");
        tl_node_print(&model->text, &parameter, TL_PRINT_SOURCE);
        tl_model_append(model, &texts, tl_model_keep_text(model));
    }
    TL_PUBLISH(owner->info.generic_parameters, texts);
}

void tl_model_read_type(tl_model *model, tl_owner *owner) {
    tl_nominal nominal;
    uint16_t inverses = 0;
    talon_type_info *info = &owner->info;
    if (owner->is_damaged ||
        !tl_model_check(model, tl_nominal_read(model->memory, info->descriptor, &nominal, &model->error), info->name))
        return;
    if (nominal.context.is_generic) {
        read_parameters(model, owner, &nominal.context);
        info->constraints = tl_model_constraints(model, nominal.context.generics.constraints, info->name);
    }
    tl_model_check(model, tl_nominal_inverses(&nominal, &inverses, &model->error), info->name);
    if (inverses & TL_INVERTIBLE_COPYABLE)
        tl_model_append(model, &owner->protocols, "~Swift.Copyable");
    if (inverses & TL_INVERTIBLE_ESCAPABLE)
        tl_model_append(model, &owner->protocols, "~Swift.Escapable");
    info->accessor = nominal.accessor ? tl_map_get(&model->accessors, nominal.accessor) : NULL;
    tl_model_read_fields(model, owner, &nominal);
}
