// What the metadata of any live type says about it.
#include "base/map.h"
#include "meta/live.h"
#include "meta/lookup.h"
#include "meta/runtime.h"

#include <dlfcn.h>
#include <pthread.h>

static uint64_t word_at(const void *base, uint64_t offset) {
    return *(const uint64_t *)((const char *)base + offset);
}

bool talon_type_is_class(const talon_type *type) {
    const uint64_t kind = word_at(type, TL_METADATA_KIND);
    return kind == TL_METADATA_CLASS || kind > TL_METADATA_LAST_KIND || kind == TL_METADATA_OBJC_CLASS_WRAPPER;
}

const talon_class *talon_class_superclass(const talon_class *type) {
    return tl_live_is_swift_class(type) ? tl_live_superclass(type) : NULL;
}

bool talon_class_inherits(const talon_class *type, const talon_class *ancestor) {
    return type == ancestor || (tl_live_is_swift_class(type) && tl_live_inherits(type, ancestor));
}

const talon_class *talon_object_class(const talon_object *object) {
    if (!tl_live_memory.target.objc_interop)
        return (const talon_class *)(uintptr_t)word_at(object, TL_OBJECT_METADATA);
    // There the first word has flags in it, or the object is a tagged pointer, or its class is one of KVO's.
    static const talon_class *(*object_type)(const talon_object *);
    if (!__atomic_load_n(&object_type, __ATOMIC_RELAXED))
        __atomic_store_n(&object_type, (__typeof__(object_type))tl_runtime_symbol("swift_getObjectType"),
                         __ATOMIC_RELAXED);
    return object_type(object);
}

const void *tl_type_descriptor(const talon_type *type) {
    if (tl_live_is_swift_class(type))
        return (const void *)(uintptr_t)tl_live_descriptor(type);
    const uint64_t kind = word_at(type, TL_METADATA_KIND);
    tl_pointer descriptor = {0};
    if (kind == TL_METADATA_STRUCT || kind == TL_METADATA_ENUM || kind == TL_METADATA_OPTIONAL)
        tl_memory_pointer(&tl_live_memory, (uintptr_t)type + TL_VALUE_METADATA_DESCRIPTOR, &descriptor);
    return (const void *)(uintptr_t)descriptor.address;
}

const talon_type *tl_type_ancestor(const talon_type *type, const void *descriptor) {
    while (type && tl_type_descriptor(type) != descriptor)
        type = talon_class_superclass(type);
    return type;
}

/// The length of what the runtime prints at `text` and a Swift programmer would not write, or 0.
static size_t noise_length(const char *text) {
    const char *end = NULL;
    if (strncmp(text, "(unknown context at $", strlen("(unknown context at $")) == 0)
        end = strstr(text, ").");
    else if (strncmp(text, "(extension in ", strlen("(extension in ")) == 0)
        end = strstr(text, "):");
    return end ? (size_t)(end + 2 - text) : 0;
}

static char *without_noise(const char *name) {
    char *plain = malloc(strlen(name) + 1), *out = plain;
    if (!plain)
        return NULL;
    while (*name) {
        const size_t noise = noise_length(name);
        name += noise;
        if (!noise)
            *out++ = *name++;
    }
    *out = '\0';
    return plain;
}

/// The name of a class of the GNU Objective-C runtime, which Swift knows nothing of; null for any other type.
static const char *gnu_class_name(const talon_type *type) {
    if (tl_live_memory.target.objc_interop || word_at(type, TL_METADATA_KIND) <= TL_METADATA_LAST_KIND)
        return NULL;
    const char *(*get_name)(const talon_type *) = (__typeof__(get_name))dlsym(RTLD_DEFAULT, "class_getName");
    return get_name ? get_name(type) : "an Objective-C class";
}

const char *talon_type_name(const talon_type *type) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static tl_map plain_names;
    const char *foreign = gnu_class_name(type);
    const tl_runtime *runtime = foreign ? NULL : tl_runtime_get(NULL);
    if (!runtime)
        return foreign ? foreign : "a Swift type";
    const char *name = runtime->type_name(type, true).bytes;
    if (!strchr(name, '('))
        return name;
    pthread_mutex_lock(&lock);
    const char *plain = tl_map_get(&plain_names, (uintptr_t)type);
    if (!plain && tl_map_reserve(&plain_names, 1)) {
        plain = without_noise(name);
        tl_map_put(&plain_names, (uintptr_t)type, (uintptr_t)plain);
    }
    pthread_mutex_unlock(&lock);
    return plain ? plain : name;
}
