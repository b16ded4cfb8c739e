// One pass over the DWARF notes which functions each unit inlined. A query then reads only the units that have its
// function, and none at all in the usual case that there are no copies.
#include "image/inlined.h"

#include "image/dwarf.h"

enum {
    LANGUAGE_SWIFT = 0x1e,
    ORIGIN_CHAIN_LIMIT = 16,
    TAG_IMPORTED_DECLARATION = 0x08,
    TAG_LABEL = 0x0a,
    TAG_MODULE = 0x1e,
    TAG_IMPORTED_MODULE = 0x3a,
    TAG_CALL_SITE = 0x48,
    TAG_GNU_CALL_SITE = 0x4109,
};

/// A function that one unit inlined at least once.
typedef struct inlinee {
    const char *name;
    uint64_t origin; ///< The entry that its copies refer to.
    size_t unit;
    size_t earlier; ///< One more than the index of the last inlinee whose name has the same hash, or 0.
} inlinee;

typedef struct tl_debug_index {
    tl_dwarf dwarf;
    tl_debug_facts *facts; ///< For each unit.
    tl_debug_facts swift_facts;
    tl_map facts_by_address; ///< Answers already given, as one more than the unit's index, or 0.
    bool has_inlinees;
    TL_ARRAY(inlinee) inlinees; ///< In the order of their units.
    tl_map by_name;             ///< From a hash to one more than the index of the last inlinee with it.
} tl_debug_index;

static void free_index(tl_debug_index *index) {
    tl_dwarf_free(&index->dwarf);
    TL_ARRAY_FREE(&index->inlinees);
    tl_map_free(&index->by_name);
    tl_map_free(&index->facts_by_address);
    free(index);
}

/// Whether an entry of this kind comes with line tables alone. Any other means that linkage names are there.
static bool is_bare(unsigned tag) {
    return tag == TL_DWARF_TAG_FUNCTION || tag == TL_DWARF_TAG_INLINED || tag == TAG_IMPORTED_DECLARATION ||
           tag == TAG_LABEL || tag == TAG_MODULE || tag == TAG_IMPORTED_MODULE || tag == TAG_CALL_SITE ||
           tag == TAG_GNU_CALL_SITE;
}

static tl_debug_level level_of(const tl_dwarf_unit *unit) {
    if (unit->root.values[TL_DWARF_SPLIT_FILE].form)
        return TL_DEBUG_NONE;
    tl_cursor cursor = tl_dwarf_cursor(unit, unit->first_entry);
    for (bool is_root = true; cursor.left > 0 && !unit->shapes->refers_elsewhere; is_root = false) {
        const tl_dwarf_shape *shape = tl_dwarf_next(unit, &cursor);
        if (!shape)
            continue;
        if (!(is_root || is_bare(shape->tag)) || shape->has_linkage_name)
            return TL_DEBUG_FULL;
        tl_dwarf_read(unit, &cursor, shape, NULL);
    }
    return TL_DEBUG_LINE_TABLES;
}

static bool describe_units(tl_debug_index *index) {
    index->facts = tl_arena_array(&index->dwarf.arena, index->dwarf.units.count + 1, sizeof *index->facts);
    if (!index->facts)
        return false;
    tl_debug_facts *all = &index->swift_facts;
    for (size_t i = 0; i < index->dwarf.units.count; i++) {
        const tl_dwarf_unit *unit = &index->dwarf.units.items[i];
        const tl_dwarf_value *root = unit->root.values;
        // The Swift compiler always marks optimised units; most others never do.
        const bool is_swift = root[TL_DWARF_LANGUAGE].number == LANGUAGE_SWIFT;
        const tl_debug_facts facts = index->facts[i] =
            (tl_debug_facts){level_of(unit), root[TL_DWARF_IS_OPTIMIZED].number ? TL_OPTIMIZATION_ON
                                             : is_swift                         ? TL_OPTIMIZATION_OFF
                                                                                : TL_OPTIMIZATION_UNKNOWN};
        if (!is_swift || !(root[TL_DWARF_HIGH].form || root[TL_DWARF_RANGE_LIST].form))
            continue;
        if (all->optimization == TL_OPTIMIZATION_UNKNOWN || facts.level < all->level)
            all->level = facts.level;
        if (all->optimization != TL_OPTIMIZATION_ON)
            all->optimization = facts.optimization;
    }
    return true;
}

/// Call with the lock held.
static talon_status open_index(tl_image_state *state, talon_error *error) {
    if (state->debug_index)
        return TALON_OK;
    tl_debug_index *index = calloc(1, sizeof *index);
    if (!index)
        return tl_fail_memory(error);
    talon_status status = tl_dwarf_open(&index->dwarf, state, error);
    if (status == TALON_OK && !describe_units(index))
        status = tl_fail_memory(error);
    if (status != TALON_OK) {
        free_index(index);
        return status;
    }
    state->debug_index = index;
    state->free_debug_index = free_index;
    return TALON_OK;
}

static tl_debug_facts facts_at(tl_debug_index *index, tl_address linked) {
    const uint64_t *known = tl_map_find(&index->facts_by_address, linked);
    uint64_t found = known ? *known : 0;
    for (size_t i = 0; !known && !found && i < index->dwarf.units.count; i++) {
        const tl_dwarf_unit *unit = &index->dwarf.units.items[i];
        found = tl_dwarf_extent_of(unit, &unit->root, linked).holds_probe ? i + 1 : 0;
    }
    if (!known && index->dwarf.units.count > 0)
        tl_map_put(&index->facts_by_address, linked, found);
    return found ? index->facts[found - 1] : (tl_debug_facts){0};
}

talon_status tl_debug_facts_at(const tl_image *image, tl_address address, tl_debug_facts *facts, talon_error *error) {
    *facts = (tl_debug_facts){0};
    tl_image_lock();
    const talon_status status = open_index(image->state, error);
    if (status == TALON_OK && address == 0)
        *facts = image->state->debug_index->swift_facts;
    else if (status == TALON_OK && address != image->slide)
        *facts = facts_at(image->state->debug_index, address - image->slide);
    tl_image_unlock();
    return status;
}

typedef struct names {
    const char *linkage, *plain;
} names;

static bool read_names(const tl_dwarf *dwarf, uint64_t offset, names *found) {
    *found = (names){0};
    for (int steps = 0; offset != 0 && !found->linkage; steps++) {
        tl_dwarf_entry entry;
        const tl_dwarf_unit *unit = tl_dwarf_entry_at(dwarf, offset, &entry);
        if (!unit || steps == ORIGIN_CHAIN_LIMIT)
            return false;
        found->linkage = tl_dwarf_string(unit, entry.values[TL_DWARF_LINKAGE_NAME]);
        found->plain = found->plain ? found->plain : tl_dwarf_string(unit, entry.values[TL_DWARF_NAME]);
        offset = tl_dwarf_reference(unit, entry.values[TL_DWARF_ORIGIN]);
    }
    return true;
}

/// A real function around the current entry.
typedef struct holder {
    uint64_t offset;
    size_t depth;
} holder;

/// Walks the inlined copies of one unit.
typedef struct walk {
    const tl_dwarf_unit *unit;
    tl_cursor cursor;
    size_t depth;
    TL_ARRAY(holder) holders;
    bool out_of_memory;
    tl_dwarf_entry copy;
    uint64_t origin;
} walk;

static walk start_walk(const tl_dwarf_unit *unit) {
    return (walk){.unit = unit, .cursor = tl_dwarf_cursor(unit, unit->first_entry)};
}

static bool next_copy(walk *self) {
    while (self->cursor.left > 0 && !self->out_of_memory) {
        const uint64_t offset = tl_dwarf_offset(self->unit, &self->cursor);
        const tl_dwarf_shape *shape = tl_dwarf_next(self->unit, &self->cursor);
        if (!shape) {
            self->depth -= self->depth > 0;
            self->holders.count -=
                self->holders.count && self->holders.items[self->holders.count - 1].depth == self->depth;
            continue;
        }
        if (shape->tag == TL_DWARF_TAG_FUNCTION && shape->has_children)
            self->out_of_memory = !TL_PUSH(&self->holders, (holder){offset, self->depth});
        self->depth += shape->has_children;
        const bool is_copy = shape->tag == TL_DWARF_TAG_INLINED && self->holders.count > 0;
        tl_dwarf_read(self->unit, &self->cursor, shape, is_copy ? &self->copy : NULL);
        if (is_copy && !self->cursor.failed &&
            (self->origin = tl_dwarf_reference(self->unit, self->copy.values[TL_DWARF_ORIGIN])) != 0)
            return true;
    }
    return false;
}

static talon_status finish_walk(walk *self, const tl_image *image, talon_error *error) {
    TL_ARRAY_FREE(&self->holders);
    if (self->out_of_memory)
        return tl_fail_memory(error);
    return self->cursor.failed ? tl_fail_nonsense(error, image->path, "debug entries") : TALON_OK;
}

static bool add_inlinee(tl_debug_index *index, inlinee added) {
    const uint64_t hash = tl_hash(added.name, strlen(added.name));
    added.earlier = (uintptr_t)tl_map_get(&index->by_name, hash);
    return TL_PUSH(&index->inlinees, added) && tl_map_put(&index->by_name, hash, index->inlinees.count);
}

static talon_status index_unit(const tl_image *image, size_t unit, talon_error *error) {
    tl_debug_index *index = image->state->debug_index;
    walk self = start_walk(&index->dwarf.units.items[unit]);
    tl_map seen = {0};
    while (next_copy(&self)) {
        if (tl_map_find(&seen, self.origin))
            continue;
        names found;
        if (!read_names(&index->dwarf, self.origin, &found))
            tl_cursor_take(&self.cursor, UINT64_MAX);
        self.out_of_memory = !tl_map_put(&seen, self.origin, 0) ||
                             (found.linkage && !add_inlinee(index, (inlinee){found.linkage, self.origin, unit, 0}));
    }
    tl_map_free(&seen);
    return finish_walk(&self, image, error);
}

/// Call with the lock held. The inlinees never change afterwards.
static talon_status need_inlinees(const tl_image *image, talon_error *error) {
    TL_TRY(open_index(image->state, error));
    tl_debug_index *index = image->state->debug_index;
    if (index->has_inlinees)
        return TALON_OK;
    index->inlinees.count = 0;
    tl_map_free(&index->by_name);
    for (size_t i = 0; i < index->dwarf.units.count; i++)
        if (index->dwarf.units.items[i].shapes->has_inlined)
            TL_TRY(index_unit(image, i, error));
    index->has_inlinees = true;
    return TALON_OK;
}

/// False for a copy inside a function that the linker dropped.
static bool describe_copy(const tl_image *image, const walk *self, tl_inlined_copy *copy) {
    const uint64_t offset = self->holders.items[self->holders.count - 1].offset;
    tl_dwarf_entry function;
    if (!tl_dwarf_entry_at(self->unit->dwarf, offset, &function))
        return false;
    const tl_address entry = tl_dwarf_extent_of(self->unit, &function, 0).first;
    copy->caller_address = entry + image->slide;
    if (entry == 0 || tl_image_code_at(image, copy->caller_address).size == 0)
        return false;
    names caller;
    read_names(self->unit->dwarf, offset, &caller);
    copy->caller = caller.linkage ? caller.linkage : caller.plain;
    copy->range = tl_dwarf_extent_of(self->unit, &self->copy, 0).hull;
    copy->range.start += copy->range.start ? image->slide : 0;
    copy->line = (uint32_t)self->copy.values[TL_DWARF_CALL_LINE].number;
    tl_dwarf_file(self->unit, self->copy.values[TL_DWARF_CALL_FILE].number, &copy->directory, &copy->file);
    return true;
}

typedef struct selection {
    tl_map origins; ///< To their names.
    TL_ARRAY(size_t) units;
} selection;

static bool consider(selection *chosen, const tl_inlined_query *query, const inlinee *candidate) {
    if ((query->name && strcmp(query->name, candidate->name) != 0) ||
        (query->matches && !query->matches(candidate->name, query->context)))
        return true;
    const bool has_unit = chosen->units.count > 0 && chosen->units.items[chosen->units.count - 1] == candidate->unit;
    return (has_unit || TL_PUSH(&chosen->units, candidate->unit)) &&
           tl_map_put(&chosen->origins, candidate->origin, (uintptr_t)candidate->name);
}

/// Lists the units from last to first.
static bool choose(const tl_debug_index *index, const tl_inlined_query *query, selection *chosen) {
    size_t next = index->inlinees.count;
    if (query->name)
        next = (uintptr_t)tl_map_get(&index->by_name, tl_hash(query->name, strlen(query->name)));
    while (next > 0) {
        const inlinee *candidate = &index->inlinees.items[next - 1];
        if (!consider(chosen, query, candidate))
            return false;
        next = query->name ? candidate->earlier : next - 1;
    }
    return true;
}

talon_status tl_inlined_each(const tl_image *image, const tl_inlined_query *query, talon_error *error) {
    tl_image_lock();
    talon_status status = need_inlinees(image, error);
    tl_image_unlock();
    if (status != TALON_OK)
        return status;
    const tl_debug_index *index = image->state->debug_index;
    selection chosen = {0};
    if (!choose(index, query, &chosen))
        status = tl_fail_memory(error);
    for (bool go_on = true; go_on && status == TALON_OK && chosen.units.count > 0;) {
        walk self = start_walk(&index->dwarf.units.items[chosen.units.items[--chosen.units.count]]);
        while (go_on && next_copy(&self)) {
            tl_inlined_copy copy = {.name = tl_map_get(&chosen.origins, self.origin)};
            if (copy.name && describe_copy(image, &self, &copy))
                go_on = query->visit(&copy, query->context);
        }
        status = finish_walk(&self, image, error);
    }
    tl_map_free(&chosen.origins);
    TL_ARRAY_FREE(&chosen.units);
    return status;
}
