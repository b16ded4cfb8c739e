#include "meta/objc_runtime.h"

#include "image/live.h"
#include "meta/live.h"
#include "os/threads.h"

#include <dlfcn.h>

/// A class as compilers lay it out for GCC's runtime, which has no function that changes a superclass.
typedef struct gcc_class {
    struct gcc_class *metaclass, *superclass;
    const char *name;
    long version, flags, instance_size;
    void *ivars, *methods, *dispatch_table;
    struct gcc_class *first_subclass, *next_sibling;
} gcc_class;

typedef struct gcc_method {
    const void *selector, *types, *code;
} gcc_method;

enum {
    GCC_CLASS_IS_IN_CONSTRUCTION = 0x10
};

typedef struct found_runtime {
    tl_objc_runtime functions;
    // Apple's, and GNUstep's own.
    tl_objc_class *(*class_of)(const void *object);
    tl_objc_class *(*set_superclass)(tl_objc_class *cls, tl_objc_class *superclass);
    // GCC's.
    void **mutex;
    int (*lock)(void *mutex), (*unlock)(void *mutex);
    void (*add_thread)(void);
    void (*rebuild_tables)(gcc_class *cls);
    void **empty_table; ///< What all classes share until their first message.
} found_runtime;

static found_runtime runtime;
static bool is_found;

static bool read_functions(void *library, found_runtime *found) {
    bool is_whole = true;
#define READ(member, symbol, result, parameters)                                                                       \
    is_whole &= (found->functions.member = dlsym(library, #symbol)) != NULL;
    TL_OBJC_FUNCTIONS(READ)
#undef READ
    found->functions.autorelease = dlsym(library, "objc_autorelease");
    found->class_of = dlsym(library, "object_getClass");
    found->set_superclass = dlsym(library, "class_setSuperclass");
    found->mutex = dlsym(library, "__objc_runtime_mutex");
    found->lock = dlsym(library, "objc_mutex_lock");
    found->unlock = dlsym(library, "objc_mutex_unlock");
    found->add_thread = dlsym(library, "objc_thread_add");
    found->rebuild_tables = dlsym(library, "__objc_update_dispatch_table_for_class");
    found->empty_table = dlsym(library, "__objc_uninstalled_dtable");
    const bool is_gcc = found->mutex && found->lock && found->unlock && found->add_thread && found->rebuild_tables &&
                        found->empty_table;
    return is_whole && (found->set_superclass || is_gcc);
}

// The runtime may have come with a library that was opened privately. It stays open, as its classes must.
static bool search(found_runtime *found) {
    if (tl_images_refresh(NULL) == TALON_OK) {
        for (const tl_image *image = tl_images_next(NULL); image; image = tl_images_next(image)) {
            void *library = strstr(image->path, "/libobjc.") ? dlopen(image->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
            if (library)
                return read_functions(library, found);
        }
    }
    return read_functions(RTLD_DEFAULT, found);
}

const tl_objc_runtime *tl_objc_get(talon_error *error) {
    if (__atomic_load_n(&is_found, __ATOMIC_ACQUIRE))
        return &runtime.functions;
    found_runtime found;
    if (!search(&found)) {
        tl_fail(error, TALON_ERROR_NOT_FOUND,
                "this process has no Objective-C runtime; load the class's library first");
        return NULL;
    }
    tl_lock();
    if (!is_found)
        runtime = found;
    __atomic_store_n(&is_found, true, __ATOMIC_RELEASE);
    tl_unlock();
    return &runtime.functions;
}

static uintptr_t first_word(const void *record) {
    return *(const uintptr_t *)record;
}

bool tl_objc_is_class(const talon_type *type) {
    return first_word(type) == TL_METADATA_OBJC_CLASS_WRAPPER ||
           (first_word(type) > TL_METADATA_LAST_KIND && !tl_live_is_swift_class(type));
}

tl_objc_class *tl_objc_unwrap(const talon_type *type) {
    if (first_word(type) == TL_METADATA_OBJC_CLASS_WRAPPER)
        return (tl_objc_class *)first_word((const char *)type + TL_WRAPPER_METADATA_CLASS);
    return (tl_objc_class *)type;
}

tl_objc_class *tl_objc_class_of(const void *object) {
    return runtime.class_of ? runtime.class_of(object) : (tl_objc_class *)first_word(object);
}

// GCC's own function misreads the metaclasses that clang compiles.
tl_objc_class *tl_objc_holder_above(tl_objc_class *holder) {
    return runtime.set_superclass ? runtime.functions.superclass(holder)
                                  : (tl_objc_class *)((gcc_class *)holder)->superclass;
}

bool tl_objc_inherits(tl_objc_class *cls, tl_objc_class *ancestor) {
    while (cls && cls != ancestor)
        cls = tl_objc_holder_above(cls);
    return cls != NULL;
}

// GCC's method_setImplementation() writes into the class's dispatch table alone. So subclasses need theirs built again,
// and for a class still in its +initialize it would write into the table that all such classes share.
void tl_objc_set_code(tl_objc_class *holder, tl_objc_live_method *method, const void *code) {
    if (runtime.set_superclass) {
        runtime.functions.set_method_code(method, code);
        return;
    }
    gcc_class *cls = (gcc_class *)holder;
    runtime.lock(*runtime.mutex);
    if (cls->dispatch_table == *runtime.empty_table) {
        ((gcc_method *)method)->code = code;
        runtime.rebuild_tables(cls);
    } else {
        runtime.functions.set_method_code(method, code);
    }
    for (gcc_class *subclass = cls->first_subclass; subclass; subclass = subclass->next_sibling)
        runtime.rebuild_tables(subclass);
    runtime.unlock(*runtime.mutex);
}

bool tl_objc_add_method(tl_objc_class *cls, const tl_objc_selector *selector, const void *code, const char *types) {
    // clang sets this flag with another meaning, and GCC's runtime would then add the method without registering it.
    if (!runtime.set_superclass) {
        runtime.lock(*runtime.mutex);
        ((gcc_class *)cls)->flags &= ~(long)GCC_CLASS_IS_IN_CONSTRUCTION;
        runtime.unlock(*runtime.mutex);
    }
    return runtime.functions.add_method(cls, selector, code, types);
}

// The runtime derives every superclass from these lists again whenever it loads a class, so they must follow.
static void move_gcc_class(gcc_class *cls, gcc_class *superclass) {
    gcc_class **place = &cls->superclass->first_subclass;
    while (*place && *place != cls)
        place = &(*place)->next_sibling;
    if (*place)
        *place = cls->next_sibling;
    cls->next_sibling = superclass->first_subclass;
    superclass->first_subclass = cls;
    __atomic_store_n(&cls->superclass, superclass, __ATOMIC_RELEASE);
}

void tl_objc_set_superclass(tl_objc_class *cls, tl_objc_class *superclass) {
    if (runtime.set_superclass) {
        runtime.set_superclass(cls, superclass);
        return;
    }
    runtime.lock(*runtime.mutex);
    move_gcc_class((gcc_class *)cls, (gcc_class *)superclass);
    move_gcc_class(((gcc_class *)cls)->metaclass, ((gcc_class *)superclass)->metaclass);
    runtime.unlock(*runtime.mutex);
}

// GCC's runtime frees a dispatch table under the threads that are reading it, unless it was told that they exist.
bool tl_objc_prepare_change(void) {
    static bool has_told;
    if (runtime.set_superclass || tl_single_threaded())
        return true;
    if (!__atomic_load_n(&has_told, __ATOMIC_ACQUIRE))
        runtime.add_thread();
    __atomic_store_n(&has_told, true, __ATOMIC_RELEASE);
    return false;
}
