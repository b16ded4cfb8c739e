// The layout of these caches is not ABI. Every entry must lead back to the descriptor that it was found through, and
// anything else is refused.
#include "meta/instances.h"

#include "base/text.h"

#include <dlfcn.h>

enum {
    MAX_READERS = 1 << 16, ///< A larger value is half of a pointer, in a cache of some other layout.
};

static uint64_t load(tl_address address) {
    return __atomic_load_n((const uint64_t *)(uintptr_t)address, __ATOMIC_ACQUIRE);
}

static uint32_t load_u32(tl_address address) {
    return __atomic_load_n((const uint32_t *)(uintptr_t)address, __ATOMIC_ACQUIRE);
}

static bool is_pointer(uint64_t word) {
    return word >= TL_NULL_PAGE_SIZE && word % TL_WORD == 0;
}

static talon_status fail_layout(talon_error *error, const char *name) {
    return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                   "cannot list the instantiations of %s: this Swift runtime keeps them in a form that Talon does not "
                   "know; use a newer Talon",
                   name);
}

typedef talon_status (*entry_visitor)(tl_address entry, void *context, talon_error *error);

/// Visits the entries of a cache. The runtime frees an outgrown array only while the count of readers is zero, and
/// publishes an array before the count of entries that needs it.
static talon_status cache_each(tl_address cache, const char *name, entry_visitor visit, void *context,
                               talon_error *error) {
    if (load_u32(cache + TL_CACHE_COUNT) == 0)
        return TALON_OK;
    if (load_u32(cache + TL_CACHE_READERS) >= MAX_READERS || !is_pointer(load(cache + TL_CACHE_ELEMENTS)))
        return fail_layout(error, name);
    uint32_t *readers = (uint32_t *)(uintptr_t)(cache + TL_CACHE_READERS);
    __atomic_fetch_add(readers, 1, __ATOMIC_SEQ_CST);
    const uint32_t count = load_u32(cache + TL_CACHE_COUNT);
    const tl_address elements = load(cache + TL_CACHE_ELEMENTS);
    talon_status status =
        count <= load_u32(elements + TL_CACHE_ELEMENTS_CAPACITY) ? TALON_OK : fail_layout(error, name);
    for (uint32_t i = 0; i < count && status == TALON_OK; i++) {
        const tl_address entry = load(elements + TL_CACHE_ELEMENTS_FIRST + (uint64_t)i * TL_WORD);
        status = is_pointer(entry) ? visit(entry, context, error) : fail_layout(error, name);
    }
    __atomic_fetch_sub(readers, 1, __ATOMIC_SEQ_CST);
    return status;
}

// Classes

typedef struct class_search {
    const tl_class_descriptor *cls;
    tl_live_classes *classes;
} class_search;

static talon_status append_class(const class_search *search, tl_address metadata, tl_class_state state,
                                 talon_error *error) {
    const tl_context *context = &search->cls->nominal.context;
    const tl_live_class found = {(const talon_class *)(uintptr_t)metadata, context->address, state};
    if (!is_pointer(metadata) || tl_live_descriptor(found.metadata) != context->address)
        return fail_layout(error, context->name);
    return TL_PUSH(search->classes, found) ? TALON_OK : tl_fail_memory(error);
}

/// An entry has metadata only once it is past allocation.
static talon_status append_entry(const class_search *search, tl_address entry, size_t metadata_offset,
                                 talon_error *error) {
    const uint64_t state = load(entry + TL_CACHE_ENTRY_STATE) & TL_CACHE_STATE_MASK;
    if (state == TL_CACHE_STATE_ALLOCATING)
        return TALON_OK;
    if (state > TL_CACHE_STATE_COMPLETE)
        return fail_layout(error, search->cls->nominal.context.name);
    return append_class(search, load(entry + metadata_offset),
                        state >= TL_CACHE_STATE_USABLE ? TL_CLASS_COMPLETE : TL_CLASS_INITIALIZING, error);
}

static talon_status visit_instantiation(tl_address entry, void *context, talon_error *error) {
    const class_search *search = context;
    const tl_address packs = load(entry + TL_GENERIC_ENTRY_PACKS);
    const bool has_packs_word = packs == 0 || packs == search->cls->nominal.context.generics.packs.first;
    return append_entry(search, entry, has_packs_word ? TL_GENERIC_ENTRY_METADATA : TL_GENERIC_ENTRY_PACKS, error);
}

static talon_status append_lazy(const class_search *search, talon_error *error) {
    const tl_nominal *nominal = &search->cls->nominal;
    const tl_address complete = load(nominal->lazy_cache + TL_SINGLETON_CACHE_METADATA);
    if (complete)
        return append_class(search, complete, TL_CLASS_COMPLETE, error);
    const tl_address entry = load(nominal->lazy_cache + TL_SINGLETON_CACHE_ENTRY);
    if (entry && !is_pointer(entry))
        return fail_layout(error, nominal->context.name);
    if (!nominal->lazy_metadata)
        return entry ? append_entry(search, entry, TL_SINGLETON_ENTRY_METADATA, error) : TALON_OK;
    // The runtime never writes the slots of static metadata, so it is as good as unused until it is done.
    const bool is_done = entry && (load(entry + TL_CACHE_ENTRY_STATE) & TL_CACHE_STATE_MASK) >= TL_CACHE_STATE_USABLE;
    return append_class(search, nominal->lazy_metadata, is_done ? TL_CLASS_COMPLETE : TL_CLASS_UNUSED, error);
}

talon_status tl_instances_append(const tl_class_descriptor *cls, tl_live_classes *classes, talon_error *error) {
    const tl_context *context = &cls->nominal.context;
    class_search search = {cls, classes};
    if (!context->is_generic)
        return cls->nominal.lazy_cache ? append_lazy(&search, error) : TALON_OK;
    if (!context->generics.cache)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "cannot list the instantiations of %s: it has no cache of its own; build it without "
                       "-disable-preallocated-instantiation-caches",
                       context->name);
    return cache_each(context->generics.cache, context->name, visit_instantiation, &search, error);
}

talon_status tl_observed_subclasses_append(tl_live_classes *classes, size_t first, talon_error *error) {
    if (!tl_live_memory.target.objc_interop)
        return TALON_OK;
    const char *(*get_name)(const void *) = dlsym(RTLD_DEFAULT, "class_getName");
    const talon_class *(*look_up)(const char *) = dlsym(RTLD_DEFAULT, "objc_lookUpClass");
    tl_text name = {0};
    bool stored = true;
    for (size_t i = first, end = classes->count; i < end && stored && get_name && look_up; i++) {
        tl_live_class observed = classes->items[i];
        if (observed.state != TL_CLASS_COMPLETE || tl_live_is_native(observed.metadata))
            continue;
        name.length = 0;
        tl_text_format(&name, "NSKVONotifying_%s", get_name(observed.metadata));
        const talon_class *subclass = name.failed ? NULL : look_up(tl_text_string(&name));
        if (subclass && tl_live_is_swift_class(subclass) && tl_live_superclass(subclass) == observed.metadata) {
            observed.metadata = subclass;
            stored = TL_PUSH(classes, observed);
        }
    }
    stored = stored && !name.failed;
    tl_text_free(&name);
    return stored ? TALON_OK : tl_fail_memory(error);
}

// Witness tables

typedef struct table_search {
    const tl_conformance *conformance;
    const tl_protocol *protocol;
    tl_live_tables *tables;
} table_search;

static talon_status append_table(const table_search *search, tl_address table, tl_address type, talon_error *error) {
    tl_pointer conformance;
    if (!is_pointer(table) || !tl_memory_pointer(&tl_live_memory, table + TL_WITNESS_TABLE_CONFORMANCE, &conformance) ||
        conformance.address != search->conformance->address)
        return fail_layout(error, search->protocol->context.name);
    const tl_live_table found = {.words = (void **)(uintptr_t)table,
                                 .word_count = search->protocol->requirements.count + 1,
                                 .type = (const talon_type *)(uintptr_t)type};
    return TL_PUSH(search->tables, found) ? TALON_OK : tl_fail_memory(error);
}

static talon_status visit_table(tl_address entry, void *context, talon_error *error) {
    const table_search *search = context;
    if (load(entry + TL_WITNESS_ENTRY_CONFORMANCE) != search->conformance->address)
        return fail_layout(error, search->protocol->context.name);
    const tl_address table = load(entry + TL_WITNESS_ENTRY_TABLE);
    if (table & TL_WITNESS_ENTRY_IS_PENDING)
        return TALON_OK;
    return append_table(search, table, load(entry + TL_WITNESS_ENTRY_TYPE), error);
}

talon_status tl_live_witness_tables(const tl_conformance *conformance, tl_live_tables *tables, talon_error *error) {
    tl_protocol protocol;
    if (!conformance->protocol.address)
        return TALON_OK;
    TL_TRY(tl_protocol_read(&tl_live_memory, conformance->protocol.address, &protocol, error));
    const tl_live_table compiled = {.words = (void **)(uintptr_t)conformance->table,
                                    .word_count = conformance->is_instantiated ? conformance->table_words
                                                                               : protocol.requirements.count + 1,
                                    .is_pattern = conformance->is_instantiated};
    if (conformance->table && !TL_PUSH(tables, compiled))
        return tl_fail_memory(error);
    // A conformance that needs just one table keeps a pointer to it in place of a cache.
    table_search search = {conformance, &protocol, tables};
    const uint64_t first = conformance->cache ? load(conformance->cache) : 0;
    if (first < TL_NULL_PAGE_SIZE)
        return TALON_OK;
    if ((uint32_t)first >= MAX_READERS || !load(conformance->cache + TL_CACHE_ELEMENTS))
        return append_table(&search, first, 0, error);
    return cache_each(conformance->cache, protocol.context.name, visit_table, &search, error);
}
