// Finding a type of an image by the name that a symbol gives it.
#include "meta/names.h"

#include "mangle/name.h"

#include <stdlib.h>

typedef struct tl_type_finder_entry {
    tl_address descriptor;
    const tl_node *declared; ///< The type as its descriptor's symbol spells it, once that has been looked for.
    uint32_t next;           ///< Of the same name; an index plus one.
    bool has_looked;
} entry;

/// Hashes what a descriptor and a symbol agree on: the module and the names of types. Descriptors know nothing of the
/// files of private types, or of the functions around local ones.
static uint64_t outline_hash(const tl_node *type) {
    uint64_t hash = 0;
    for (const tl_node *at = type; at; at = at->count ? at->child[0] : NULL) {
        const tl_node *name = at->kind == TL_NODE_MODULE ? at : tl_node_is_nominal(at) ? at->child[1] : NULL;
        for (; name && name->count > 0; name = name->child[0])
            hash += name->kind == TL_NODE_RELATED_NAME ? name->variant : 0;
        if (name)
            hash = (hash << 7 | hash >> 57) * 31 + tl_hash(name->text, name->length);
    }
    return hash | 1;
}

/// A damaged record is no reason to lose the others: it is left out.
static talon_status add(tl_type_finder *finder, tl_namer *namer, tl_map *seen, tl_address descriptor,
                        talon_error *error) {
    const tl_node *node = NULL;
    if (tl_map_find(seen, descriptor))
        return TALON_OK;
    if (!tl_map_put(seen, descriptor, 0))
        return tl_fail_memory(error);
    const talon_status status = tl_context_node(namer, (tl_pointer){.address = descriptor}, &node, NULL);
    if (status != TALON_OK)
        return status == TALON_ERROR_NO_MEMORY ? tl_fail_memory(error) : TALON_OK;
    if (!tl_node_is_nominal(node))
        return TALON_OK;
    const uint64_t hash = outline_hash(node);
    const uint64_t *first = tl_map_find(&finder->names, hash);
    finder->entries[finder->count++] = (entry){.descriptor = descriptor, .next = first ? (uint32_t)*first : 0};
    return tl_map_put(&finder->names, hash, finder->count) ? TALON_OK : tl_fail_memory(error);
}

static talon_status build(tl_type_finder *finder, talon_error *error) {
    const size_t types = tl_image_type_count(finder->image), all = types + tl_image_protocol_count(finder->image);
    tl_type_finder_free(finder);
    finder->entries = calloc(all + 1, sizeof *finder->entries);
    if (!finder->entries || !tl_map_reserve(&finder->names, all))
        return tl_fail_memory(error);
    tl_namer namer = {.memory = finder->image->memory, .arena = &finder->arena};
    tl_map seen = {0};
    talon_status status = tl_map_reserve(&seen, all) ? TALON_OK : tl_fail_memory(error);
    for (size_t i = 0; i < all && status == TALON_OK; i++) {
        tl_address descriptor = 0;
        if (i < types)
            tl_image_type_at(finder->image, i, &descriptor, NULL);
        else
            tl_image_protocol_at(finder->image, i - types, &descriptor, NULL);
        if (descriptor)
            status = add(finder, &namer, &seen, descriptor, error);
    }
    tl_map_free(&seen);
    tl_namer_free(&namer);
    tl_arena_reset(&finder->arena);
    finder->is_built = status == TALON_OK;
    return status;
}

static const tl_node *declared_type(tl_type_finder *finder, entry *candidate) {
    if (!candidate->has_looked) {
        tl_image_symbol symbol;
        const char *name = NULL;
        if (finder->symbol_at)
            name = finder->symbol_at(finder->context, candidate->descriptor);
        else if (tl_symbols_at(finder->image, candidate->descriptor, &symbol, 1))
            name = symbol.name;
        const tl_node *root = name ? tl_demangle_symbol(&finder->arena, name, strlen(name)) : NULL;
        candidate->declared = root && root->kind == TL_NODE_DERIVED && root->count ? root->child[0] : NULL;
        candidate->has_looked = true;
    }
    return candidate->declared;
}

/// Whether two contexts are one, whatever generic arguments either has.
static bool same_context(const tl_node *a, const tl_node *b) {
    while (a->kind == TL_NODE_BOUND)
        a = a->child[0];
    while (b->kind == TL_NODE_BOUND)
        b = b->child[0];
    if (a->kind != b->kind || !(tl_node_is_nominal(a) || a->kind == TL_NODE_EXTENSION))
        return tl_node_equal(a, b);
    return tl_node_equal(a->child[1], b->child[1]) && same_context(a->child[0], b->child[0]);
}

static talon_status fail_ambiguous(const tl_node *type, talon_error *error) {
    tl_text name = {0};
    tl_context_name(&name, type);
    tl_fail(error, TALON_ERROR_AMBIGUOUS, "several private or local types are named %s, and no symbol tells them apart",
            tl_text_string(&name));
    tl_text_free(&name);
    return TALON_ERROR_AMBIGUOUS;
}

talon_status tl_type_finder_find(tl_type_finder *finder, const tl_node *type, tl_address *descriptor,
                                 talon_error *error) {
    const tl_node *named = tl_node_unbound(type);
    *descriptor = 0;
    if (!tl_node_is_nominal(named))
        return TALON_OK;
    if (named->number) {
        *descriptor = tl_image_segment_at(finder->image, named->number) ? named->number : 0;
        return TALON_OK;
    }
    if (!finder->is_built)
        TL_TRY(build(finder, error));
    const uint64_t *first = tl_map_find(&finder->names, outline_hash(named));
    size_t nameless = 0;
    for (uint64_t at = first ? *first : 0; at; at = finder->entries[at - 1].next) {
        entry *candidate = &finder->entries[at - 1];
        const tl_node *declared = at == *first && !candidate->next ? named : declared_type(finder, candidate);
        if (declared == named || (declared && same_context(declared, named))) {
            *descriptor = candidate->descriptor;
            return TALON_OK;
        }
        if (!declared) {
            *descriptor = candidate->descriptor;
            nameless++;
        }
    }
    if (finder->arena.failed)
        return tl_fail_memory(error);
    if (nameless <= 1)
        return TALON_OK;
    // Each object file that uses an imported C type may describe it again.
    tl_context context;
    if (tl_context_read(finder->image->memory, *descriptor, &context, NULL) == TALON_OK && !context.is_unique)
        return TALON_OK;
    *descriptor = 0;
    return fail_ambiguous(named, error);
}

void tl_type_finder_free(tl_type_finder *finder) {
    free(finder->entries);
    tl_map_free(&finder->names);
    tl_arena_free(&finder->arena);
    finder->entries = NULL;
    finder->count = 0;
    finder->is_built = false;
}
