// Which classes inherit from which, and which types have which conformances, in the images of this process.
//
// An image is indexed when a query first needs it. The toolchain's and the system's libraries cannot mention a type of
// the program's, so a query about one of those never touches them.
#include "image/live.h"
#include "meta/instances.h"
#include "meta/names.h"
#include "os/threads.h"

typedef struct pair {
    tl_address key, value;
    uint32_t next;
} pair;

/// Pairs of addresses, chained by the hash of their key. A key may have many values.
typedef struct relation {
    TL_ARRAY(pair) pairs;
    uint32_t *buckets; ///< Each is an index plus one, as `next` is. Null until the relation is complete.
    unsigned shift;
} relation;

typedef struct image_index {
    const tl_image *image;
    uint64_t generation;
    bool is_system;
    relation subclasses;   ///< From a class's descriptor to those of its direct subclasses.
    relation metadata;     ///< From a class's descriptor to its static metadata.
    relation conformances; ///< From a type's descriptor to its conformances.
} image_index;

// Guarded by tl_lock().
static TL_ARRAY(image_index) indexes;
static uint64_t indexed_generation;

static size_t bucket_of(const relation *relation, tl_address key) {
    return (key * UINT64_C(0x9e3779b97f4a7c15)) >> relation->shift;
}

static bool relate(relation *relation, tl_address key, tl_address value) {
    return TL_PUSH(&relation->pairs, (pair){key, value, 0});
}

/// Chains the pairs so that each key gives its values in the order in which they were added.
static bool seal(relation *relation) {
    unsigned bits = 1;
    while ((size_t)1 << bits < relation->pairs.count)
        bits++;
    relation->shift = 64 - bits;
    relation->buckets = calloc((size_t)1 << bits, sizeof *relation->buckets);
    for (size_t i = relation->pairs.count; relation->buckets && i > 0; i--) {
        uint32_t *bucket = &relation->buckets[bucket_of(relation, relation->pairs.items[i - 1].key)];
        relation->pairs.items[i - 1].next = *bucket;
        *bucket = (uint32_t)i;
    }
    return relation->buckets != NULL;
}

/// The first pair with `key` after `previous`, which may be null.
static const pair *next_related(const relation *relation, tl_address key, const pair *previous) {
    uint32_t at = previous ? previous->next : relation->buckets[bucket_of(relation, key)];
    while (at && relation->pairs.items[at - 1].key != key)
        at = relation->pairs.items[at - 1].next;
    return at ? &relation->pairs.items[at - 1] : NULL;
}

static bool append_related(const relation *relation, tl_address key, tl_addresses *values) {
    for (const pair *at = NULL; (at = next_related(relation, key, at));)
        if (!TL_PUSH(values, at->value))
            return false;
    return true;
}

static bool has_value(const relation *relation, tl_address value) {
    for (size_t i = relation->pairs.count; i > 0; i--)
        if (relation->pairs.items[i - 1].value == value)
            return true;
    return false;
}

static void clear(relation *relation) {
    TL_ARRAY_FREE(&relation->pairs);
    free(relation->buckets);
    relation->buckets = NULL;
}

// Indexing one image

/// A superclass that is spelled out, as the standard library's are in code for older runtimes.
static talon_status find_named_superclass(tl_address mangling, tl_address *superclass, talon_error *error) {
    tl_arena arena = {0};
    tl_namer namer = {.memory = &tl_live_memory, .arena = &arena};
    const tl_node *name = NULL;
    talon_status status = tl_mangled_node(&namer, mangling, &name, error);
    for (size_t i = 0; i < indexes.count && status == TALON_OK && !*superclass; i++) {
        tl_type_finder finder = {.image = indexes.items[i].image};
        status = tl_type_finder_find(&finder, name, superclass, error);
        tl_type_finder_free(&finder);
    }
    tl_namer_free(&namer);
    tl_arena_free(&arena);
    return status;
}

/// Reads only the superclass, so that the descriptors of thousands of unrelated classes cost little.
static talon_status relate_class(image_index *index, tl_address descriptor, talon_error *error) {
    const void *record = (const void *)(uintptr_t)descriptor;
    if ((tl_record_u32(record, TL_CONTEXT_FLAGS) & TL_CONTEXT_KIND_MASK) != TL_CONTEXT_CLASS ||
        !tl_record_relative(record, descriptor, TL_CLASS_SUPERCLASS_NAME))
        return TALON_OK;
    tl_class_descriptor cls;
    tl_pointer superclass;
    TL_TRY(tl_class_read(&tl_live_memory, descriptor, &cls, error));
    TL_TRY(tl_class_superclass(&cls, &superclass, error));
    if (cls.nominal.context.is_generic && (cls.nominal.context.flags & TL_TYPE_HAS_KNOWN_METADATA) &&
        has_value(&index->subclasses, descriptor))
        return TALON_OK;
    const char *spelling = (const char *)(uintptr_t)cls.superclass_name;
    if (!superclass.address && *spelling > TL_REFERENCE_INDIRECT_CONTEXT && strncmp(spelling, "So", 2) != 0)
        TL_TRY(find_named_superclass(cls.superclass_name, &superclass.address, error));
    return !superclass.address || relate(&index->subclasses, superclass.address, descriptor) ? TALON_OK
                                                                                             : tl_fail_memory(error);
}

typedef struct metadata_search {
    relation *relation;
    bool stored;
} metadata_search;

static bool relate_metadata(tl_address descriptor, tl_address metadata, void *context) {
    metadata_search *search = context;
    return search->stored = relate(search->relation, descriptor, metadata);
}

static talon_status finish(relation *relation, talon_status status, talon_error *error) {
    if (status == TALON_OK && !seal(relation))
        status = tl_fail_memory(error);
    if (status != TALON_OK)
        clear(relation);
    return status;
}

static talon_status index_subclasses(image_index *index, talon_error *error) {
    talon_status status = TALON_OK;
    if (index->subclasses.buckets)
        return TALON_OK;
    for (size_t i = 0, count = tl_image_type_count(index->image); i < count && status == TALON_OK; i++) {
        tl_address descriptor;
        status = tl_image_type_at(index->image, i, &descriptor, error);
        if (descriptor)
            status = relate_class(index, descriptor, error);
    }
    return finish(&index->subclasses, status, error);
}

static talon_status index_metadata(image_index *index, talon_error *error) {
    metadata_search search = {&index->metadata, true};
    if (index->metadata.buckets)
        return TALON_OK;
    tl_static_metadata_each(index->image, true, relate_metadata, &search);
    return finish(&index->metadata, search.stored ? TALON_OK : tl_fail_memory(error), error);
}

static talon_status relate_conformance(image_index *index, tl_address descriptor, talon_error *error) {
    tl_conformance conformance;
    TL_TRY(tl_conformance_read(&tl_live_memory, descriptor, &conformance, error));
    return conformance.type_kind > TL_TYPEREF_DESCRIPTOR_CELL ||
                   relate(&index->conformances, conformance.type.address, descriptor)
               ? TALON_OK
               : tl_fail_memory(error);
}

static talon_status index_conformances(image_index *index, talon_error *error) {
    talon_status status = TALON_OK;
    if (index->conformances.buckets)
        return TALON_OK;
    for (size_t i = 0, count = tl_image_conformance_count(index->image); i < count && status == TALON_OK; i++) {
        tl_address descriptor;
        status = tl_image_conformance_at(index->image, i, &descriptor, error);
        if (descriptor)
            status = relate_conformance(index, descriptor, error);
    }
    return finish(&index->conformances, status, error);
}

// The list of images

static void drop_unloaded(void) {
    size_t kept = 0;
    for (size_t i = 0; i < indexes.count; i++) {
        image_index *index = &indexes.items[i];
        if (tl_image_is_loaded(index->image) && tl_image_generation(index->image) == index->generation) {
            indexes.items[kept++] = *index;
            continue;
        }
        clear(&index->subclasses);
        clear(&index->metadata);
        clear(&index->conformances);
    }
    indexes.count = kept;
}

static bool is_listed(const tl_image *image) {
    for (size_t i = 0; i < indexes.count; i++)
        if (indexes.items[i].image == image)
            return true;
    return false;
}

static talon_status list_images(talon_error *error) {
    const uint64_t generation = tl_images_generation();
    if (generation == indexed_generation)
        return TALON_OK;
    drop_unloaded();
    for (const tl_image *image = NULL; (image = tl_images_next(image));) {
        const uint64_t appeared = tl_image_generation(image);
        if (appeared <= indexed_generation || is_listed(image))
            continue;
        if (!TL_PUSH(&indexes,
                     (image_index){.image = image, .generation = appeared, .is_system = tl_image_is_system(image)}))
            return tl_fail_memory(error);
    }
    indexed_generation = generation;
    return TALON_OK;
}

// Queries

typedef struct query {
    tl_address descriptor;
    bool is_system; ///< The descriptor is in a system image.
    void *results;
} query;

static bool concerns(const query *query, const image_index *index) {
    return query->is_system || !index->is_system;
}

static talon_status run(talon_status (*answer)(const query *, talon_error *), tl_address descriptor, void *results,
                        talon_error *error) {
    TL_TRY(tl_images_refresh(error));
    const tl_image *image = tl_image_containing(descriptor);
    const query query = {descriptor, image && tl_image_is_system(image), results};
    tl_lock();
    talon_status status = list_images(error);
    if (status == TALON_OK)
        status = answer(&query, error);
    tl_unlock();
    return status;
}

static talon_status find_descriptors(const query *query, talon_error *error) {
    tl_addresses *found = query->results;
    const size_t first = found->count;
    for (size_t i = 0; i < indexes.count; i++)
        if (concerns(query, &indexes.items[i]))
            TL_TRY(index_subclasses(&indexes.items[i], error));
    if (!TL_PUSH(found, query->descriptor))
        return tl_fail_memory(error);
    for (size_t next = first; next < found->count; next++)
        for (size_t i = 0; i < indexes.count; i++)
            if (indexes.items[i].subclasses.pairs.count &&
                !append_related(&indexes.items[i].subclasses, found->items[next], found))
                return tl_fail_memory(error);
    return TALON_OK;
}

static bool is_among(const tl_live_classes *classes, size_t first, const talon_class *metadata) {
    for (size_t i = first; i < classes->count; i++)
        if (classes->items[i].metadata == metadata)
            return true;
    return false;
}

/// A lazy class is static and in its cache too, and so is a prespecialisation once it has been used.
static talon_status find_metadata(const query *query, talon_error *error) {
    tl_live_classes *classes = query->results;
    const size_t first = classes->count;
    tl_class_descriptor cls;
    TL_TRY(tl_class_read(&tl_live_memory, query->descriptor, &cls, error));
    TL_TRY(tl_instances_append(&cls, classes, error));
    for (size_t i = 0; i < indexes.count; i++) {
        image_index *index = &indexes.items[i];
        if (!tl_range_contains(index->image->extent, query->descriptor))
            continue;
        TL_TRY(index_metadata(index, error));
        for (const pair *at = NULL; (at = next_related(&index->metadata, query->descriptor, at));) {
            const tl_live_class found = {(const talon_class *)(uintptr_t)at->value, at->key, TL_CLASS_COMPLETE};
            if (!is_among(classes, first, found.metadata) && !TL_PUSH(classes, found))
                return tl_fail_memory(error);
        }
    }
    return TALON_OK;
}

static talon_status find_classes(const query *base, talon_error *error) {
    tl_addresses descriptors = {0};
    query each = *base;
    each.results = &descriptors;
    talon_status status = find_descriptors(&each, error);
    each.results = base->results;
    for (size_t i = 0; i < descriptors.count && status == TALON_OK; i++) {
        each.descriptor = descriptors.items[i];
        status = find_metadata(&each, error);
    }
    TL_ARRAY_FREE(&descriptors);
    return status;
}

static talon_status find_conformances(const query *query, talon_error *error) {
    for (size_t i = 0; i < indexes.count; i++) {
        image_index *index = &indexes.items[i];
        if (!concerns(query, index))
            continue;
        TL_TRY(index_conformances(index, error));
        if (!append_related(&index->conformances, query->descriptor, query->results))
            return tl_fail_memory(error);
    }
    return TALON_OK;
}

talon_status tl_live_descriptors_below(tl_address descriptor, tl_addresses *descriptors, talon_error *error) {
    return run(find_descriptors, descriptor, descriptors, error);
}

talon_status tl_live_classes_below(tl_address descriptor, tl_live_classes *classes, talon_error *error) {
    const size_t first = classes->count;
    TL_TRY(run(find_classes, descriptor, classes, error));
    return tl_observed_subclasses_append(classes, first, error);
}

talon_status tl_live_classes_of(tl_address descriptor, tl_live_classes *classes, talon_error *error) {
    const size_t first = classes->count;
    TL_TRY(run(find_metadata, descriptor, classes, error));
    return tl_observed_subclasses_append(classes, first, error);
}

talon_status tl_live_conformances(tl_address descriptor, tl_addresses *conformances, talon_error *error) {
    return run(find_conformances, descriptor, conformances, error);
}
