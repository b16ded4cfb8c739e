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
    tl_import *items;
    size_t count, capacity;
} indexer;

static bool add_to_index(const tl_import *import, void *context) {
    indexer *self = context;
    if (import->is_got && self->count++ < self->capacity)
        self->items[self->count - 1] = *import;
    return true;
}

static int compare_slots(const void *left, const void *right) {
    const tl_address a = ((const tl_import *)left)->slot, b = ((const tl_import *)right)->slot;
    return (a > b) - (a < b);
}

static bool build_index(tl_image_state *state) {
    indexer self = {0};
    state->format->each_import(state, add_to_index, &self);
    self = (indexer){.items = tl_image_keep(state, calloc(self.count + 1, sizeof *self.items)), .capacity = self.count};
    if (!self.items)
        return false;
    state->format->each_import(state, add_to_index, &self);
    qsort(self.items, self.capacity, sizeof *self.items, compare_slots);
    state->got = self.items;
    state->got_count = self.capacity;
    return true;
}

static bool keep_if_at_slot(const tl_import *import, void *context) {
    tl_import *wanted = context;
    if (import->is_got && import->slot == wanted->slot)
        *wanted = *import;
    return wanted->name == NULL;
}

bool tl_import_at(const tl_image *image, tl_address slot, tl_import *import) {
    tl_image_state *state = image->state;
    *import = (tl_import){.slot = slot};
    if (tl_image_has_done(state, TL_STAGE_IMPORT_INDEX) ||
        (state->import_lookups++ >= SCANS_BEFORE_INDEX && tl_image_once(state, TL_STAGE_IMPORT_INDEX, build_index))) {
        const tl_import *found = bsearch(import, state->got, state->got_count, sizeof *found, compare_slots);
        if (found)
            *import = *found;
    } else {
        state->format->each_import(state, keep_if_at_slot, import);
    }
    return import->name != NULL;
}
