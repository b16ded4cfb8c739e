#include "meta/inspect/model.h"

enum {
    MAX_PROBLEMS = 1000, ///< Later ones are only counted.
    PROBLEM_COST = 256,  ///< Finding one can take a walk to the limit of nesting.
};

static void stop(tl_model *model, talon_status status) {
    if (model->status == TALON_OK)
        model->status = status;
    model->budget = 0;
}

bool tl_model_spend(tl_model *model, uint64_t amount) {
    if (amount >= model->budget) {
        stop(model, TALON_ERROR_LIMIT);
        return false;
    }
    model->budget -= amount;
    return true;
}

static void *take(tl_model *model, size_t size) {
    if (!tl_model_spend(model, size))
        return NULL;
    void *memory = tl_arena_alloc(model->arena, size);
    if (!memory)
        stop(model, TALON_ERROR_NO_MEMORY);
    return memory;
}

void *tl_model_alloc(tl_model *model, size_t size) {
    void *memory = take(model, size);
    return memory ? memset(memory, 0, size) : NULL;
}

bool tl_model_reserve(tl_model *model, tl_list *list, size_t capacity) {
    if (capacity <= list->capacity)
        return true;
    const void **items = (const void **)take(model, capacity * sizeof *items);
    if (!items)
        return false;
    if (list->count)
        memcpy((void *)items, (const void *)list->items, list->count * sizeof *items);
    list->items = items;
    list->capacity = capacity;
    return true;
}

void tl_model_append(tl_model *model, tl_list *list, const void *item) {
    if (item && (list->count < list->capacity || tl_model_reserve(model, list, list->count ? 2 * list->count : 4)))
        list->items[list->count++] = item;
}

void tl_model_put(tl_model *model, tl_map *map, uint64_t key, const void *value) {
    if (key && !tl_map_put(map, key, (uintptr_t)value))
        stop(model, TALON_ERROR_NO_MEMORY);
}

const char *tl_model_keep_text(tl_model *model) {
    const size_t length = model->text.length;
    model->text.length = 0;
    if (model->text.failed)
        stop(model, TALON_ERROR_NO_MEMORY);
    char *copy = length ? take(model, length + 1) : NULL;
    if (!copy)
        return "";
    memcpy(copy, model->text.bytes, length);
    copy[length] = '\0';
    return copy;
}

/// Trees are aligned, so `variety` tells two texts of one tree apart. Each use is charged, since each gets printed.
static const char *cached_text(tl_model *model, const tl_node *node, uintptr_t variety) {
    const uint64_t key = (uintptr_t)node | variety;
    const char *text = tl_map_get(&model->texts, key);
    if (text)
        return tl_model_spend(model, strlen(text)) ? text : "";
    if (!tl_model_spend(model, node->weight))
        return "";
    if (variety)
        tl_context_name(&model->text, node);
    else
        tl_node_print(&model->text, node, TL_PRINT_SOURCE);
    text = tl_model_keep_text(model);
    tl_model_put(model, &model->texts, key, text);
    return text;
}

const char *tl_model_type_text(tl_model *model, const tl_node *node) {
    return cached_text(model, node, 0);
}

const char *tl_model_name_text(tl_model *model, const tl_node *context) {
    return cached_text(model, context, 1);
}

bool tl_model_check(tl_model *model, talon_status status, const char *subject) {
    if (status == TALON_OK)
        return true;
    if (status == TALON_ERROR_NO_MEMORY) {
        stop(model, status);
    } else if (tl_model_spend(model, PROBLEM_COST) && model->problem_count++ < MAX_PROBLEMS) {
        tl_text_format(&model->text, "%s%s%s", subject ? subject : "", subject ? ": " : "", model->error.message);
        tl_model_append(model, &model->problems, tl_model_keep_text(model));
    }
    return false;
}

const tl_node *tl_model_type(tl_model *model, tl_address mangling, const char *subject) {
    const tl_node *node = NULL;
    return tl_model_check(model, tl_mangled_node(&model->namer, mangling, &node, &model->error), subject) ? node : NULL;
}

tl_owner *tl_model_owner(tl_model *model, tl_list *list, talon_declaration_kind kind, const char *name) {
    tl_owner *owner = tl_model_alloc(model, sizeof *owner);
    if (owner)
        owner->info =
            (talon_type_info){.kind = kind, .name = name, .size = TALON_NOT_KNOWN, .alignment = TALON_NOT_KNOWN};
    tl_model_append(model, list, owner);
    return owner;
}

tl_owner *tl_model_extension(tl_model *model, const tl_node *type) {
    tl_context_name(&model->text, type);
    const uint64_t key = tl_hash(tl_text_string(&model->text), model->text.length);
    tl_owner *owner = tl_map_get(&model->foreign, key);
    if (owner) {
        model->text.length = 0;
        return owner;
    }
    owner = tl_model_owner(model, &model->extensions, TALON_DECLARATION_EXTENSION, tl_model_keep_text(model));
    if (owner)
        tl_model_put(model, &model->foreign, key, owner);
    return owner;
}
