#include "meta/runtime.h"

#include "image/live.h"

#include <dlfcn.h>
#include <pthread.h>

// What other parts ask tl_runtime_symbol() for. The weak references find these in a stripped program that links both
// Talon and the runtime statically, and keep its linker from dropping them.
#define LINKED_NAMES(N)                                                                                                \
    N(swift_addNewDSOImage)                                                                                            \
    N(swift_deallocClassInstance)                                                                                      \
    N(swift_deallocPartialClassInstance)                                                                               \
    N(swift_deletedMethodError)                                                                                        \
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

static const char marker[] = "swift_release";

const tl_runtime *tl_runtime_found;

static void *defined_in(const tl_image *image, const char *name) {
    tl_image_symbol symbol;
    return tl_symbol_named(image, name, &symbol) ? (void *)(uintptr_t)symbol.address : NULL;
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

/// The program or library that has the runtime linked into it, or null.
static const tl_image *static_host(void) {
    static const tl_image *known;
    const tl_image *host = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
    if (host || tl_images_refresh(NULL) != TALON_OK)
        return host;
    const void *release = linked(marker);
    const tl_image *program = tl_images_next(NULL);
    if (release) {
        host = tl_image_containing((uintptr_t)release);
        if (host && !host->is_executable && dlsym(RTLD_DEFAULT, marker) == release)
            host = NULL;
    } else if (program && tl_image_has_swift(program) && defined_in(program, marker)) {
        // It comes before the exports, because a library that the program loads may bring a second runtime.
        host = program;
    } else if (!exported(marker)) {
        for (const tl_image *image = program; image && !host; image = tl_images_next(image))
            host = tl_image_has_swift(image) && defined_in(image, marker) ? image : NULL;
    }
    __atomic_store_n(&known, host, __ATOMIC_RELEASE);
    return host;
}

static void *find(const tl_image *host, const char *name) {
    void *address = linked(name);
    if (address)
        return address;
    return host ? defined_in(host, name) : exported(name);
}

void *tl_runtime_symbol(const char *name) {
    void *address = linked(name);
    if (address)
        return address;
    const tl_image *host = static_host();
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
    const tl_image *host = linked(marker) ? NULL : static_host();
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
