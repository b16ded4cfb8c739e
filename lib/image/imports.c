// Finds the slots that the loader fills by name.
#include "image/state.h"

enum {
    SCANS_BEFORE_INDEX = 8
};

typedef struct filter {
    const char *name;
    tl_import_visitor *visit;
    void *context;
} filter;

static bool visit_if_named(const tl_import *import, void *context) {
    const filter *self = context;
    return strcmp(import->name, self->name) != 0 || self->visit(import, self->context);
}

void tl_imports_each(const tl_image *image, const char *name, tl_import_visitor *visit, void *context) {
    filter named = {name, visit, context};
    image->state->format->each_import(image->state, name ? visit_if_named : visit, name ? &named : context);
}

typedef struct indexer {
    tl_image_state *state;
    bool succeeded;
} indexer;

static bool add_to_index(const tl_import *import, void *context) {
    indexer *self = context;
    tl_image_state *state = self->state;
    if (import->slot == 0 || tl_map_find(&state->import_index, import->slot))
        return true;
    self->succeeded = TL_PUSH(&state->import_list, *import) &&
                      tl_map_put(&state->import_index, import->slot, state->import_list.count - 1);
    return self->succeeded;
}

static bool build_index(tl_image_state *state) {
    indexer self = {state, true};
    state->format->each_import(state, add_to_index, &self);
    return self.succeeded;
}

static bool keep_if_at_slot(const tl_import *import, void *context) {
    tl_import *wanted = context;
    if (import->slot == wanted->slot)
        *wanted = *import;
    return wanted->name == NULL;
}

bool tl_import_at(const tl_image *image, tl_address slot, tl_import *import) {
    tl_image_state *state = image->state;
    *import = (tl_import){.slot = slot};
    if (slot == 0)
        return false;
    if (tl_image_has_done(state, TL_STAGE_IMPORT_INDEX) ||
        (state->import_lookups++ >= SCANS_BEFORE_INDEX && tl_image_once(state, TL_STAGE_IMPORT_INDEX, build_index))) {
        const uint64_t *index = tl_map_find(&state->import_index, slot);
        if (index)
            *import = state->import_list.items[*index];
    } else {
        state->format->each_import(state, keep_if_at_slot, import);
    }
    return import->name != NULL;
}
