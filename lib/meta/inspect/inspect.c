// The steps of reading a file or a live type, in order.
#include "image/live.h"
#include "meta/inspect/model.h"
#include "meta/live.h"
#include "meta/lookup.h"

enum {
    /// The work allowed, roughly in bytes of result. Real files take less than their own size.
    BASE_BUDGET = 64 << 20,
    BUDGET_PER_BYTE = 16,
};

typedef struct result {
    talon_declarations declarations; ///< First, so that a pointer to either is one to both.
    tl_arena arena;
} result;

static uint64_t budget_for(const tl_image *image) {
    uint64_t size = 0;
    for (size_t i = 0; i < image->segment_count; i++)
        size = image->segments[i].stored_size > size ? image->segments[i].stored_size : size;
    return BASE_BUDGET + size * BUDGET_PER_BYTE;
}

static result *begin(tl_model *model, const tl_memory *memory, uint64_t budget) {
    result *made = calloc(1, sizeof *made);
    if (made) {
        *model = (tl_model){.memory = memory, .arena = &made->arena, .budget = budget};
        model->namer = (tl_namer){.memory = memory, .arena = &model->trees};
    }
    return made;
}

static tl_owner *owner_at(const tl_list *owners, size_t index) {
    return (tl_owner *)owners->items[index];
}

static void read_types(tl_model *model, const tl_list *ordered) {
    for (size_t i = 0; i < ordered->count && model->status == TALON_OK; i++) {
        tl_owner *owner = owner_at(ordered, i);
        tl_model_read_type(model, owner);
        if (owner->info.kind == TALON_DECLARATION_CLASS)
            tl_model_read_vtable(model, owner);
    }
    for (size_t i = 0; i < model->protocols.count && model->status == TALON_OK; i++)
        tl_model_read_protocol(model, owner_at(&model->protocols, i));
}

static void finish_members(tl_model *model, const tl_list *ordered) {
    tl_model_mark_witnesses(model);
    for (size_t i = 0; i < ordered->count && model->status == TALON_OK; i++) {
        if (owner_at(ordered, i)->info.kind == TALON_DECLARATION_CLASS) {
            tl_model_classify_initializers(owner_at(ordered, i));
            tl_model_list_inherited(model, owner_at(ordered, i));
        }
    }
    const tl_list *const lists[] = {&model->types, &model->protocols, &model->extensions, &model->objc};
    for (size_t i = 0; i < TL_COUNT(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            tl_members_finish(owner_at(lists[i], j));
    tl_members_sort(&model->functions);
    if (model->problem_count > model->problems.count) {
        tl_text_format(&model->text, "and %zu more problems", model->problem_count - model->problems.count);
        tl_model_append(model, &model->problems, tl_model_keep_text(model));
    }
}

static void free_model(tl_model *model) {
    tl_map *const maps[] = {&model->owners,       &model->foreign,    &model->by_symbol,   &model->by_address,
                            &model->compared,     &model->records,    &model->accessors,   &model->texts,
                            &model->requirements, &model->objc_names, &model->slot_indexes};
    for (size_t i = 0; i < TL_COUNT(maps); i++)
        tl_map_free(maps[i]);
    TL_ARRAY_FREE(&model->objc_symbols);
    tl_namer_free(&model->namer);
    tl_arena_free(&model->trees);
    tl_arena_free(&model->scratch);
    tl_text_free(&model->text);
}

static talon_status end(tl_model *model, result *made, talon_status status, talon_declarations **declarations,
                        talon_error *error) {
    if (model->status == TALON_ERROR_LIMIT)
        status =
            tl_fail(error, model->status,
                    "the metadata describes more than %d times its own size, which no compiler's does; it is damaged",
                    BUDGET_PER_BYTE);
    else if (model->status != TALON_OK || model->scratch.failed || model->trees.failed)
        status = tl_fail_memory(error);
    talon_declarations *out = &made->declarations;
    TL_PUBLISH(out->types, model->types);
    TL_PUBLISH(out->repeats, model->repeats);
    TL_PUBLISH(out->protocols, model->protocols);
    TL_PUBLISH(out->extensions, model->extensions);
    TL_PUBLISH(out->objc, model->objc);
    TL_PUBLISH(out->conformances, model->conformances);
    TL_PUBLISH(out->functions, model->functions);
    TL_PUBLISH(out->problems, model->problems);
    free_model(model);
    if (status == TALON_OK)
        *declarations = out;
    else
        talon_declarations_release(out);
    return status;
}

void talon_declarations_release(talon_declarations *declarations) {
    if (!declarations)
        return;
    tl_arena_free(&((result *)declarations)->arena);
    free(declarations);
}

// Files

typedef talon_status (*list_reader)(const tl_image *image, size_t index, tl_address *descriptor, talon_error *error);

static tl_address listed(tl_model *model, const tl_image *image, list_reader read, size_t index) {
    tl_address descriptor = 0;
    tl_model_check(model, read(image, index, &descriptor, &model->error), NULL);
    return descriptor;
}

static void declare_all(tl_model *model, const tl_image *image) {
    for (size_t i = 0, count = tl_image_type_count(image); i < count && model->status == TALON_OK; i++)
        tl_model_read_type_record(model, image, i);
    for (size_t i = 0, count = tl_image_protocol_count(image); i < count && model->status == TALON_OK; i++) {
        const tl_address descriptor = listed(model, image, tl_image_protocol_at, i);
        if (descriptor)
            tl_model_declare(model, image, descriptor);
    }
}

static bool note_metadata(tl_address descriptor, tl_address metadata, void *context) {
    tl_owner *owner = tl_map_get(&((tl_model *)context)->owners, descriptor);
    if (owner && !owner->info.is_generic)
        owner->info.metadata = metadata;
    return true;
}

static void read_image(tl_model *model, const tl_image *image) {
    tl_type_finder finder = {.image = image};
    if (image->damage)
        tl_model_check(model, tl_fail(&model->error, TALON_ERROR_MALFORMED, "%s", image->damage), NULL);
    declare_all(model, image);
    tl_static_metadata_each(image, false, note_metadata, model);
    tl_model_read_symbols(model, &finder, NULL);
    const tl_list ordered = tl_model_link_classes(model, &finder);
    tl_type_finder_free(&finder);
    read_types(model, &ordered);
    tl_model_read_objc(model, image);
    for (size_t i = 0, count = tl_image_conformance_count(image); i < count && model->status == TALON_OK; i++) {
        const tl_address descriptor = listed(model, image, tl_image_conformance_at, i);
        if (descriptor)
            tl_model_read_conformance(model, image, descriptor);
    }
    finish_members(model, &ordered);
}

talon_status talon_inspect_file(const talon_file *file, const talon_inspect_options *options,
                                talon_declarations **declarations, talon_error *error) {
    const tl_image *image = tl_file_image(file);
    tl_model model;
    *declarations = NULL;
    if (options && (options->size < sizeof *options || (options->type_count && !options->types)))
        return tl_fail(
            error, TALON_ERROR_ARGUMENT,
            "the options are incomplete: set `size` to sizeof(talon_inspect_options), and `types` with `type_count`");
    TL_TRY(talon_file_require_swift(file, error));
    result *made = begin(&model, image->memory, budget_for(image));
    if (!made)
        return tl_fail_memory(error);
    read_image(&model, image);
    const bool selects = options && options->type_count && model.status == TALON_OK;
    const talon_status status =
        selects ? tl_model_select(&model, options->types, options->type_count, error) : TALON_OK;
    return end(&model, made, status, declarations, error);
}

// Live types

static tl_owner *declare_live(tl_model *model, tl_address descriptor) {
    const tl_image *image = tl_image_containing(descriptor);
    if (!image)
        tl_model_check(model, tl_fail(&model->error, TALON_ERROR_NOT_FOUND, "a descriptor lies in no loaded image"),
                       NULL);
    return image ? tl_model_declare(model, image, descriptor) : NULL;
}

/// Declares the type and its ancestors, lists their conformances, and declares the protocols of those.
static void declare_lineage(tl_model *model, const talon_type *type, tl_addresses *conformances) {
    const bool is_class = tl_live_is_swift_class(type);
    for (const talon_type *at = type; at; at = is_class ? tl_live_superclass(at) : NULL) {
        const tl_address descriptor = is_class ? tl_live_descriptor(at) : (uintptr_t)tl_type_descriptor(at);
        tl_owner *owner = descriptor ? declare_live(model, descriptor) : NULL;
        if (!owner)
            continue;
        owner->info.metadata = (uintptr_t)at;
        tl_model_check(model, tl_live_conformances(descriptor, conformances, &model->error), owner->info.name);
    }
    for (size_t i = 0; i < conformances->count; i++) {
        tl_conformance conformance;
        if (tl_conformance_read(model->memory, conformances->items[i], &conformance, NULL) == TALON_OK &&
            conformance.protocol.address)
            declare_live(model, conformance.protocol.address);
    }
}

/// Adds a query for the members of each of `owners` that is in `image`.
static void add_queries(tl_model *model, const tl_list *owners, const tl_image *image, tl_list *queries) {
    for (size_t i = 0; i < owners->count; i++) {
        const tl_owner *owner = owner_at(owners, i);
        const tl_query *query = NULL;
        if (owner->image != image)
            continue;
        const char *pattern = tl_arena_format(&model->trees, "%s.*", owner->info.name);
        if (tl_model_check(model,
                           pattern ? tl_query_make(&model->trees, pattern, TL_QUERY_PATTERN, &query, &model->error)
                                   : TALON_ERROR_NO_MEMORY,
                           owner->info.name))
            tl_model_append(model, queries, query);
    }
}

static void read_lineage(tl_model *model, const talon_type *type) {
    tl_addresses conformances = {0};
    tl_list ordered = {0};
    declare_lineage(model, type, &conformances);
    for (const tl_image *image = NULL; (image = tl_images_next(image)) && model->status == TALON_OK;) {
        tl_type_finder finder = {.image = image};
        tl_list queries = {0};
        add_queries(model, &model->types, image, &queries);
        add_queries(model, &model->protocols, image, &queries);
        if (queries.count)
            tl_model_read_symbols(model, &finder, &queries);
        tl_type_finder_free(&finder);
    }
    for (size_t i = 1; i < model->types.count; i++)
        owner_at(&model->types, i - 1)->superclass = owner_at(&model->types, i);
    ordered = tl_model_link_classes(model, NULL);
    read_types(model, &ordered);
    for (size_t i = 0; i < conformances.count; i++) {
        const tl_image *image = tl_image_containing(conformances.items[i]);
        if (image)
            tl_model_read_conformance(model, image, conformances.items[i]);
    }
    TL_ARRAY_FREE(&conformances);
    finish_members(model, &ordered);
}

talon_status talon_inspect_type(const talon_type *type, talon_declarations **declarations, talon_error *error) {
    tl_model model;
    *declarations = NULL;
    if (!tl_live_is_swift_class(type) && !tl_type_descriptor(type))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot inspect %s: it is not a class, struct or enum of Swift's",
                       talon_type_name(type));
    result *made = begin(&model, &tl_live_memory, UINT64_MAX);
    if (!made)
        return tl_fail_memory(error);
    read_lineage(&model, type);
    const talon_status status = model.types.count || model.status != TALON_OK
                                    ? TALON_OK
                                    : tl_fail(error, TALON_ERROR_UNSUPPORTED, "cannot inspect %s: %s",
                                              talon_type_name(type), model.error.message);
    return end(&model, made, status, declarations, error);
}

talon_status talon_inspect_object(const talon_object *object, talon_declarations **declarations, talon_error *error) {
    return talon_inspect_type(talon_object_class(object), declarations, error);
}
