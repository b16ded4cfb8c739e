// Keeping the declarations that a user asked for.
#include "meta/inspect/model.h"

typedef struct selection {
    const tl_query **queries;
    bool *has_fitted;
    size_t count;
} selection;

static bool fits(const selection *selection, const char *name) {
    bool any = false;
    for (size_t i = 0; name && i < selection->count; i++)
        if (tl_query_fit_text(selection->queries[i], name) == TL_FIT_EXACT)
            any = selection->has_fitted[i] = true;
    return any;
}

static void keep_types(const selection *selection, tl_list *types) {
    size_t kept = 0;
    for (size_t i = 0; i < types->count; i++) {
        const talon_type_info *type = types->items[i];
        const bool fits_objc_name = fits(selection, type->objc_name);
        if (fits(selection, type->name) || fits_objc_name)
            types->items[kept++] = type;
    }
    types->count = kept;
}

static void keep_conformances(const selection *selection, tl_list *conformances) {
    size_t kept = 0;
    for (size_t i = 0; i < conformances->count; i++)
        if (fits(selection, ((const talon_conformance_info *)conformances->items[i])->type))
            conformances->items[kept++] = conformances->items[i];
    conformances->count = kept;
}

/// A free function stays if a pattern such as `Shop.*` fits it.
static void keep_functions(const selection *selection, tl_list *functions) {
    size_t kept = 0;
    for (size_t i = 0; i < functions->count; i++)
        if (fits(selection, ((const talon_method_info *)functions->items[i])->name))
            functions->items[kept++] = functions->items[i];
    functions->count = kept;
}

static talon_status fail_unfitted(const tl_model *model, const char *pattern, talon_error *error) {
    tl_suggestions suggestions;
    tl_text hint = {0};
    tl_suggestions_init(&suggestions, pattern);
    for (size_t i = 0; i < model->owners.capacity; i++)
        if (model->owners.entries[i].key)
            tl_suggestions_offer(&suggestions,
                                 ((const tl_owner *)(uintptr_t)model->owners.entries[i].value)->info.name);
    tl_suggestions_print(&hint, &suggestions);
    tl_fail(error, TALON_ERROR_NOT_FOUND, "no type fits %s%s", pattern,
            hint.length ? tl_text_string(&hint) : "; a name begins with its module, and * stands for anything");
    tl_text_free(&hint);
    return TALON_ERROR_NOT_FOUND;
}

talon_status tl_model_select(tl_model *model, const char *const *patterns, size_t count, talon_error *error) {
    const selection selection = {tl_arena_array(&model->trees, count, sizeof(const tl_query *)),
                                 tl_arena_array(&model->trees, count, sizeof(bool)), count};
    if (!selection.queries || !selection.has_fitted)
        return tl_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        TL_TRY(tl_query_make(&model->trees, patterns[i], TL_QUERY_PATTERN, &selection.queries[i], error));
    tl_list *const lists[] = {&model->types, &model->protocols, &model->extensions, &model->objc};
    for (size_t i = 0; i < TL_COUNT(lists); i++)
        keep_types(&selection, lists[i]);
    model->repeats.count = 0;
    keep_conformances(&selection, &model->conformances);
    keep_functions(&selection, &model->functions);
    for (size_t i = 0; i < count; i++)
        if (!selection.has_fitted[i])
            return fail_unfitted(model, patterns[i], error);
    return TALON_OK;
}
