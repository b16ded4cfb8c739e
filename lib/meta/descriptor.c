#include "meta/descriptor.h"

#include "base/array.h"
#include "image/live.h"
#include "mangle/query.h"
#include "meta/lookup.h"
#include "meta/names.h"
#include "meta/protocol.h"

#include <pthread.h>
#include <sys/stat.h>

const tl_image *tl_scope_next(const tl_image *image, const tl_image *previous) {
    if (image)
        return previous ? NULL : image;
    do
        previous = tl_images_next(previous);
    while (previous && !tl_image_has_swift(previous));
    return previous;
}

static size_t declaration_count(const tl_image *image) {
    return tl_image_type_count(image) + tl_image_protocol_count(image);
}

/// Types come first, then protocols. 0 for an entry that is damaged.
static tl_address declaration_at(const tl_image *image, size_t type_count, size_t index) {
    tl_address descriptor = 0;
    const talon_status status = index < type_count ? tl_image_type_at(image, index, &descriptor, NULL)
                                                   : tl_image_protocol_at(image, index - type_count, &descriptor, NULL);
    return status == TALON_OK ? descriptor : 0;
}

// By readable name

/// How well a type's full name fits what was asked for. Only the best that there are count.
typedef enum closeness {
    NO_FIT,
    SAME_ENDS,      ///< Shop.Local for a type inside a function or another type of Shop.
    WITHOUT_MODULE, ///< Till for Shop.Till.
    STANDARD,       ///< Int for Swift.Int.
    SAME,
} closeness;

typedef struct candidate {
    const tl_image *image;
    tl_address descriptor;
} candidate;

typedef struct name_search {
    const char *name;
    const char *last; ///< Its last component.
    closeness best;
    TL_ARRAY(candidate) candidates;
    tl_text full;
} name_search;

static closeness compare_names(const char *name, const char *last, const char *full) {
    if (strcmp(full, name) == 0)
        return SAME;
    const char *dot = strchr(full, '.');
    if (dot && strcmp(dot + 1, name) == 0)
        return strncmp(full, "Swift.", strlen("Swift.")) == 0 ? STANDARD : WITHOUT_MODULE;
    const size_t prefix = (size_t)(last - name);
    return prefix > 0 && strncmp(full, name, prefix) == 0 && strchr(full + prefix, '(') &&
                   strcmp(strrchr(full, '.') + 1, last) == 0
               ? SAME_ENDS
               : NO_FIT;
}

/// An image lists a generic type again for each of its prespecialisations.
static bool is_repeat(const name_search *search, tl_address descriptor) {
    for (size_t i = 0; i < search->candidates.count; i++)
        if (search->candidates.items[i].descriptor == descriptor)
            return true;
    return false;
}

/// Rules most types out by their own name. An imported one goes by another name, which only reading it in full gives.
static bool may_fit(const name_search *search, const tl_memory *memory, tl_address descriptor, bool is_type) {
    uint32_t flags;
    tl_address name_address;
    if (!tl_memory_u32(memory, descriptor + TL_CONTEXT_FLAGS, &flags) ||
        !tl_memory_relative(memory, descriptor + TL_CONTEXT_NAME, &name_address))
        return false;
    if (is_type && (flags >> TL_CONTEXT_KIND_FLAGS_SHIFT & TL_TYPE_HAS_IMPORT_INFO))
        return true;
    const char *name = tl_memory_string(memory, name_address);
    return name && name[0] == search->last[0] && strcmp(name, search->last) == 0;
}

static talon_status search_image(name_search *search, const tl_image *image, talon_error *error) {
    const size_t type_count = tl_image_type_count(image), count = declaration_count(image);
    for (size_t i = 0; i < count; i++) {
        const tl_address descriptor = declaration_at(image, type_count, i);
        if (!descriptor || !may_fit(search, image->memory, descriptor, i < type_count) || is_repeat(search, descriptor))
            continue;
        search->full.length = 0;
        const talon_status status = tl_qualified_name(image->memory, descriptor, &search->full, NULL);
        const closeness fit = compare_names(search->name, search->last, tl_text_string(&search->full));
        if (status == TALON_ERROR_NO_MEMORY || search->full.failed)
            return tl_fail_memory(error);
        if (status != TALON_OK || fit == NO_FIT || fit < search->best)
            continue;
        // Each image that uses a type from C describes it again.
        if (fit == search->best && strncmp(tl_text_string(&search->full), "__C.", strlen("__C.")) == 0)
            continue;
        if (fit > search->best)
            search->candidates.count = 0;
        search->best = fit;
        if (!TL_PUSH(&search->candidates, (candidate){image, descriptor}))
            return tl_fail_memory(error);
    }
    return TALON_OK;
}

static talon_status fail_unknown(const tl_image *scope, const char *name, talon_error *error) {
    if (!error)
        return TALON_ERROR_NOT_FOUND;
    tl_suggestions suggestions;
    tl_suggestions_init(&suggestions, name);
    tl_text text = {0};
    for (const tl_image *image = tl_scope_next(scope, NULL); image; image = tl_scope_next(scope, image)) {
        const size_t type_count = tl_image_type_count(image), count = declaration_count(image);
        for (size_t i = 0; i < count; i++) {
            const tl_address descriptor = declaration_at(image, type_count, i);
            text.length = 0;
            if (descriptor && tl_qualified_name(image->memory, descriptor, &text, NULL) == TALON_OK)
                tl_suggestions_offer(&suggestions, tl_text_string(&text));
        }
    }
    text.length = 0;
    tl_suggestions_print(&text, &suggestions);
    tl_fail(error, TALON_ERROR_NOT_FOUND, "no type is named %s in %s%s", name, scope ? scope->path : "this process",
            tl_text_string(&text));
    tl_text_free(&text);
    return TALON_ERROR_NOT_FOUND;
}

static talon_status fail_ambiguous(name_search *search, talon_error *error) {
    tl_text *text = &search->full;
    text->length = 0;
    for (size_t i = 0; error && i < search->candidates.count; i++) {
        const candidate *one = &search->candidates.items[i];
        tl_text_format(text, "\n  %s#%zu for ", search->name, i + 1);
        tl_qualified_name(one->image->memory, one->descriptor, text, NULL);
        tl_text_format(text, " at %#llx in %s", (unsigned long long)(one->descriptor - one->image->slide),
                       one->image->path);
    }
    return tl_fail(error, TALON_ERROR_AMBIGUOUS, "%zu types are named %s; give the module, or write:%s",
                   search->candidates.count, search->name, tl_text_string(text));
}

static talon_status choose(name_search *search, const tl_image *scope, const char *ordinal, tl_address *descriptor,
                           talon_error *error) {
    for (const tl_image *image = tl_scope_next(scope, NULL); image; image = tl_scope_next(scope, image))
        TL_TRY(search_image(search, image, error));
    const size_t count = search->candidates.count;
    if (count == 0)
        return fail_unknown(scope, search->name, error);
    if (count > 1 && !ordinal)
        return fail_ambiguous(search, error);
    char *end = NULL;
    const unsigned long number = ordinal ? strtoul(ordinal, &end, 10) : 1;
    if (number < 1 || number > count || (end && *end))
        return tl_fail(error, TALON_ERROR_NOT_FOUND, "there is no %s#%s: that name has #1 to #%zu", search->name,
                       ordinal, count);
    *descriptor = search->candidates.items[number - 1].descriptor;
    return TALON_OK;
}

talon_status tl_descriptor_named(const tl_image *image, const char *name, tl_address *descriptor, talon_error *error) {
    if (!image)
        TL_TRY(tl_images_refresh(error));
    const char *hash = strrchr(name, '#');
    char *bare = strndup(name, hash ? (size_t)(hash - name) : strlen(name));
    if (!bare)
        return tl_fail_memory(error);
    const char *dot = strrchr(bare, '.');
    name_search search = {.name = bare, .last = dot ? dot + 1 : bare};
    const talon_status status = choose(&search, image, hash ? hash + 1 : NULL, descriptor, error);
    TL_ARRAY_FREE(&search.candidates);
    tl_text_free(&search.full);
    free(bare);
    return status;
}

talon_status tl_descriptor_find(const char *name, const void **descriptor, talon_error *error) {
    tl_address address = 0;
    TL_TRY(tl_descriptor_named(NULL, name, &address, error));
    *descriptor = (const void *)(uintptr_t)address;
    return TALON_OK;
}

// By tree

typedef struct live_finder {
    tl_type_finder finder;
    uint64_t generation;
} live_finder;

static pthread_mutex_t finders_lock = PTHREAD_MUTEX_INITIALIZER;
static tl_map finders; ///< From a live image to its live_finder.

static live_finder *finder_of(const tl_image *image) {
    live_finder *entry = tl_map_get(&finders, (uintptr_t)image);
    if (!entry) {
        if (!tl_map_reserve(&finders, 1))
            return NULL;
        entry = calloc(1, sizeof *entry);
        if (!entry)
            return NULL;
        tl_map_put(&finders, (uintptr_t)image, (uintptr_t)entry);
    } else if (entry->generation == tl_image_generation(image)) {
        return entry;
    }
    tl_type_finder_free(&entry->finder);
    *entry = (live_finder){{.image = image}, tl_image_generation(image)};
    return entry;
}

static talon_status find_in(const tl_image *image, const tl_node *node, tl_address *descriptor, talon_error *error) {
    if (!image->memory->live) {
        tl_type_finder finder = {.image = image};
        const talon_status status = tl_type_finder_find(&finder, node, descriptor, error);
        tl_type_finder_free(&finder);
        return status;
    }
    pthread_mutex_lock(&finders_lock);
    live_finder *entry = finder_of(image);
    const talon_status status =
        entry ? tl_type_finder_find(&entry->finder, node, descriptor, error) : tl_fail_memory(error);
    pthread_mutex_unlock(&finders_lock);
    return status;
}

talon_status tl_descriptor_of_node(const tl_image *home, const tl_node *node, tl_address *descriptor,
                                   talon_error *error) {
    node = tl_node_unbound(node);
    *descriptor = tl_node_is_nominal(node) ? node->number : 0;
    if (*descriptor || !tl_node_is_nominal(node))
        return TALON_OK;
    if (home) {
        TL_TRY(find_in(home, node, descriptor, error));
        if (*descriptor || !home->memory->live)
            return TALON_OK;
    }
    TL_TRY(tl_images_refresh(error));
    for (const tl_image *image = tl_scope_next(NULL, NULL); image && !*descriptor; image = tl_scope_next(NULL, image))
        if (image != home)
            TL_TRY(find_in(image, node, descriptor, error));
    return TALON_OK;
}

talon_status tl_descriptor_from_node(const tl_node *node, const void **descriptor, talon_error *error) {
    tl_address address;
    TL_TRY(tl_descriptor_of_node(NULL, node, &address, error));
    if (address) {
        *descriptor = (const void *)(uintptr_t)address;
        return TALON_OK;
    }
    if (!error)
        return TALON_ERROR_NOT_FOUND;
    tl_text name = {0};
    tl_node_print(&name, node, TL_PRINT_SOURCE);
    tl_fail(error, TALON_ERROR_NOT_FOUND, "no loaded image has metadata for %s", tl_text_string(&name));
    tl_text_free(&name);
    return TALON_ERROR_NOT_FOUND;
}

static bool lists_word(const char *words, const char *word, size_t length) {
    while (*words) {
        const size_t size = strcspn(words, " ");
        if (size == length && memcmp(words, word, length) == 0)
            return true;
        words += size + (words[size] == ' ');
    }
    return false;
}

void tl_protocols_with_associated_type(const char *name, size_t length, bool (*visit)(tl_address, void *),
                                       void *context) {
    for (const tl_image *image = tl_scope_next(NULL, NULL); image; image = tl_scope_next(NULL, image)) {
        const size_t count = tl_image_protocol_count(image);
        for (size_t i = 0; i < count; i++) {
            const tl_address descriptor = declaration_at(image, 0, i);
            tl_protocol protocol;
            if (descriptor && tl_protocol_read(image->memory, descriptor, &protocol, NULL) == TALON_OK &&
                lists_word(protocol.associated_names, name, length) && !visit(descriptor, context))
                return;
        }
    }
}

static bool same_file(const struct stat *file, const char *path) {
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

talon_status tl_image_of_library(const char *path, const tl_image **image, talon_error *error) {
    TL_TRY(tl_images_refresh(error));
    // The newest wins, because a path can be loaded again after its file is replaced.
    const tl_image *by_name = NULL, *by_file = NULL;
    struct stat file;
    const bool exists = stat(path, &file) == 0;
    for (const tl_image *each = tl_images_next(NULL); each; each = tl_images_next(each)) {
        const char *slash = strrchr(each->path, '/');
        if (strcmp(each->path, path) == 0 || (!exists && slash && strcmp(slash + 1, path) == 0))
            by_name = each;
        else if (exists && same_file(&file, each->path))
            by_file = each;
    }
    if (!by_name && !by_file)
        return tl_fail(error, TALON_ERROR_NOT_FOUND, "%s is not loaded in this process", path);
    *image = by_name ? by_name : by_file;
    return TALON_OK;
}
