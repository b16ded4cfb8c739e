#include "meta/runtime.h"

#include "base/array.h"
#include "image/live.h"

#include <dlfcn.h>
#include <pthread.h>

// What other parts ask tl_runtime_symbol() for. The weak references find these in a stripped program that links both
// Talon and the runtime statically, and keep its linker from dropping them.
#define LINKED_NAMES(N)                                                                                                \
    N(swift_addNewDSOImage)                                                                                            \
    N(swift_deallocClassInstance)                                                                                      \
    N(swift_deallocPartialClassInstance)                                                                               \
    N(swift_deletedAsyncMethodErrorTu)                                                                                 \
    N(swift_deletedMethodError)                                                                                        \
    N(swift_getFixedArrayTypeMetadata)                                                                                 \
    N(swift_getMangledTypeName)                                                                                        \
    N(swift_getOpaqueTypeMetadata)                                                                                     \
    N(swift_task_create)                                                                                               \
    N(swift_isDeallocating)                                                                                            \
    N(swift_task_alloc)                                                                                                \
    N(swift_task_dealloc)                                                                                              \
    N(swift_task_getCurrent)                                                                                           \
    N(_swift_stdlib_reportUnimplementedInitializer)                                                                    \
    N(_swift_stdlib_reportUnimplementedInitializerInFile)

// The same for the standard library's own symbols, each without the "$" that it starts with.
#define LINKED_MANGLINGS(M)                                                                                            \
    M(sSaMa)                                                                                                           \
    M(ss5ErrorMp)                                                                                                      \
    M(sSS10describingSSx_tclufC)                                                                                       \
    M(sSS10reflectingSSx_tclufC)                                                                                       \
    M(sSS11utf8CStrings15ContiguousArrayVys4Int8VGvg)                                                                  \
    M(ss27_allocateUninitializedArrayySayxG_BptBwlF)                                                                   \
    M(sSS18_fromUTF8RepairingySS6result_Sb11repairsMadetSRys5UInt8VGFZ)

#ifdef __ELF__
#define DECLARE_AS(symbol, name)                                                                                       \
    extern void linked_##symbol(void) __asm__(name) __attribute__((weak, visibility("default")));
#define DECLARE(symbol) DECLARE_AS(symbol, #symbol)
#ifdef __clang__
#define DECLARE_MANGLING(symbol) DECLARE_AS(symbol, "$" #symbol)
#else
// gcc passes the name on as it is, and to its assembler a bare "$" starts a number.
#define DECLARE_MANGLING(symbol) DECLARE_AS(symbol, "\"$" #symbol "\"")
#endif
#define DECLARE_MEMBER(member, symbol, result, parameters) DECLARE(symbol)
TL_RUNTIME_FUNCTIONS(DECLARE_MEMBER)
LINKED_NAMES(DECLARE)
LINKED_MANGLINGS(DECLARE_MANGLING)
#define LINKED(symbol) linked_##symbol
#else
// Darwin's linker wants even a weak reference defined somewhere, and its runtime is always a shared library.
#define LINKED(symbol) NULL
#endif

/// What the linker or loader bound a weak reference to, or null.
static void *linked(const char *name) {
#define TRY(symbol)                                                                                                    \
    if (strcmp(name, #symbol) == 0)                                                                                    \
        return (void *)LINKED(symbol);
#define TRY_MEMBER(member, symbol, result, parameters) TRY(symbol)
    TL_RUNTIME_FUNCTIONS(TRY_MEMBER)
    LINKED_NAMES(TRY)
    if (*name++ != '$')
        return NULL;
    LINKED_MANGLINGS(TRY)
    return NULL;
}

static const char prefix[] = "swift_", marker[] = "swift_release";

const tl_runtime *tl_runtime_found;

/// A program or library that has the runtime linked into it.
typedef struct static_runtime {
    const tl_image *image;
    TL_ARRAY(tl_image_symbol) entries; ///< The symbols that start with `prefix`, taken in one pass over the table.
} static_runtime;

static bool has_prefix(const char *name) {
    return name[0] == prefix[0] && strncmp(name, prefix, strlen(prefix)) == 0;
}

static void *defined_in(const static_runtime *host, const char *name) {
    tl_image_symbol symbol;
    if (!has_prefix(name))
        return tl_symbol_named(host->image, name, &symbol) ? (void *)(uintptr_t)symbol.address : NULL;
    for (size_t i = 0; i < host->entries.count; i++)
        if (strcmp(host->entries.items[i].name, name) == 0)
            return (void *)(uintptr_t)host->entries.items[i].address;
    return NULL;
}

static void free_host(static_runtime *host) {
    if (host)
        TL_ARRAY_FREE(&host->entries);
    free(host);
}

/// Leaves `*host` null unless the image defines the runtime. False when memory runs out.
static bool read_host(const tl_image *image, static_runtime **host) {
    if (!image || !tl_image_has_swift(image))
        return true;
    static_runtime *made = calloc(1, sizeof *made);
    tl_symbol_iterator iterator = tl_symbols_begin(image, TALON_SYMBOLS_DEFINED);
    tl_image_symbol symbol;
    bool has_room = made != NULL;
    while (has_room && tl_symbols_next_starting(&iterator, prefix, strlen(prefix), &symbol))
        has_room = TL_PUSH(&made->entries, symbol);
    if (has_room && defined_in(made, marker)) {
        made->image = image;
        *host = made;
    } else {
        free_host(made);
    }
    return has_room;
}

/// Also sees libraries that were opened with RTLD_LOCAL.
static void *exported(const char *name) {
    void *address = dlsym(RTLD_DEFAULT, name);
    if (address || tl_images_refresh(NULL) != TALON_OK)
        return address;
    for (const tl_image *image = tl_images_next(NULL); image && !address; image = tl_images_next(image)) {
        void *handle =
            !image->is_executable && tl_image_has_swift(image) ? dlopen(image->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (handle) {
            address = dlsym(handle, name);
            dlclose(handle);
        }
    }
    return address;
}

static bool search_for_host(static_runtime **host) {
    const void *release = linked(marker);
    if (release)
        return dlsym(RTLD_DEFAULT, marker) == release || read_host(tl_image_containing((uintptr_t)release), host);
    // The program comes before the exports, because a library that it loads may bring a second runtime.
    const tl_image *image = tl_images_next(NULL);
    bool has_room = read_host(image, host);
    if (!has_room || *host || exported(marker))
        return has_room;
    while (has_room && image && !*host) {
        image = tl_images_next(image);
        has_room = read_host(image, host);
    }
    return has_room;
}

/// Stores null if the runtime is a shared library, or absent.
static talon_status find_host(const static_runtime **host, talon_error *error) {
    static static_runtime *known;
    static_runtime *found = __atomic_load_n(&known, __ATOMIC_ACQUIRE), *earlier = NULL;
    *host = found;
    // Once the runtime has been found, the answer is settled.
    if (found || (__atomic_load_n(&tl_runtime_found, __ATOMIC_ACQUIRE) && !linked(marker)))
        return TALON_OK;
    TL_TRY(tl_images_refresh(error));
    if (!search_for_host(&found))
        return tl_fail_memory(error);
    if (found && !__atomic_compare_exchange_n(&known, &earlier, found, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        free_host(found);
    *host = earlier ? earlier : found;
    return TALON_OK;
}

static void *find(const static_runtime *host, const char *name) {
    void *address = linked(name);
    if (address)
        return address;
    return host ? defined_in(host, name) : exported(name);
}

void *tl_runtime_symbol(const char *name) {
    void *address = linked(name);
    if (address)
        return address;
    const static_runtime *host;
    if (find_host(&host, NULL) != TALON_OK)
        return NULL;
    address = find(host, name);
    return address || !host ? address : exported(name);
}

talon_status tl_runtime_fail_dropped(talon_error *error, const char *name) {
    return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                   "the program's static Swift runtime was linked without %s; link the program with Talon, or with "
                   "the shared runtime",
                   name);
}

static bool may_be_dropped(const char *name) {
    return strcmp(name, "swift_weakInit") == 0 || strcmp(name, "swift_weakAssign") == 0 ||
           strcmp(name, "swift_tryRetain") == 0;
}

static talon_status fill(tl_runtime *runtime, talon_error *error) {
    const static_runtime *host = NULL;
    if (!linked(marker))
        TL_TRY(find_host(&host, error));
    if (!find(host, marker))
        return tl_fail(error, TALON_ERROR_NOT_FOUND,
                       "this process has no Swift runtime that Talon can find; load a Swift library first, and do not "
                       "strip a program that has the runtime linked statically");
#define FILL(member, symbol, result, parameters)                                                                       \
    runtime->member = (__typeof__(runtime->member))find(host, #symbol);                                                \
    if (!runtime->member && !may_be_dropped(#symbol))                                                                  \
        return tl_runtime_fail_dropped(error, #symbol);
    TL_RUNTIME_FUNCTIONS(FILL)
    return TALON_OK;
}

const tl_runtime *tl_runtime_search(talon_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static tl_runtime runtime;
    // The search takes the loader's lock, so it runs outside ours.
    tl_runtime found;
    if (fill(&found, error) != TALON_OK)
        return NULL;
    pthread_mutex_lock(&lock);
    if (!__atomic_load_n(&tl_runtime_found, __ATOMIC_RELAXED)) {
        runtime = found;
        __atomic_store_n(&tl_runtime_found, &runtime, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
    return &runtime;
}
