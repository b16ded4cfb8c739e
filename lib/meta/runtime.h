// The Swift runtime of this process, found when it is first needed. Talon never links against it.
//
// Some of these entry points use the Swift calling convention. They take no self and throw nothing, and return at most
// two words, and for such functions the convention is C's on both x86-64 and arm64.
#ifndef TL_META_RUNTIME_H
#define TL_META_RUNTIME_H

#include "base/error.h"

TALON_BEGIN

/// Asks for metadata that is complete, and waits for it.
enum {
    TL_REQUEST_COMPLETE = 0
};

typedef struct tl_metadata_response {
    const talon_type *TALON_NULLABLE type;
    size_t state;
} tl_metadata_response;

/// Text that the runtime keeps for ever. It is terminated.
typedef struct tl_runtime_text {
    const char *bytes;
    size_t length;
} tl_runtime_text;

typedef struct tl_box {
    void *object;
    void *value;
} tl_box;

// One line an entry point: the member of tl_runtime, the runtime's name, the result and the parameters.
// clang-format off
#define TL_RUNTIME_FUNCTIONS(F)                                                                                        \
    F(retain, swift_retain, void *TALON_NULLABLE, (void *TALON_NULLABLE object))                                       \
    F(release, swift_release, void, (void *TALON_NULLABLE object))                                                     \
    F(bridge_retain, swift_bridgeObjectRetain, void *TALON_NULLABLE, (void *TALON_NULLABLE object))                    \
    F(bridge_release, swift_bridgeObjectRelease, void, (void *TALON_NULLABLE object))                                  \
    F(error_retain, swift_errorRetain, void *TALON_NULLABLE, (void *TALON_NULLABLE error))                             \
    F(error_release, swift_errorRelease, void, (void *TALON_NULLABLE error))                                           \
    F(alloc_object, swift_allocObject, void *, (const talon_type *type, size_t size, size_t alignment_mask))           \
    F(alloc_box, swift_allocBox, tl_box, (const talon_type *type))                                                     \
    F(alloc_error, swift_allocError, tl_box,                                                                           \
      (const talon_type *type, const void *witness_table, void *TALON_NULLABLE value, bool take))                      \
    F(project_box, swift_projectBox, void *, (void *box))                                                              \
    F(get_error_value, swift_getErrorValue, void, (const void *error, void *scratch, void *result))                    \
    F(init_stack_object, swift_initStackObject, void *, (const talon_type *type, void *storage))                       \
    F(dealloc_object, swift_deallocObject, void, (void *object, size_t size, size_t alignment_mask))                   \
    F(slow_dealloc, swift_slowDealloc, void, (void *block, size_t size, size_t alignment_mask))                        \
    F(weak_init, swift_weakInit, void *, (void *reference, void *TALON_NULLABLE object))                               \
    F(weak_assign, swift_weakAssign, void *, (void *reference, void *TALON_NULLABLE object))                           \
    F(weak_load, swift_weakLoadStrong, void *TALON_NULLABLE, (void *reference))                                        \
    F(weak_destroy, swift_weakDestroy, void, (void *reference))                                                        \
    F(unowned_retain, swift_unownedRetain, void *TALON_NULLABLE, (void *TALON_NULLABLE object))                        \
    F(unowned_release, swift_unownedRelease, void, (void *TALON_NULLABLE object))                                      \
    F(try_retain, swift_tryRetain, void *TALON_NULLABLE, (void *object))                                               \
    F(type_name, swift_getTypeName, tl_runtime_text, (const talon_type *type, bool qualified))                         \
    F(type_in_context, swift_getTypeByMangledNameInContext, const talon_type *TALON_NULLABLE,                          \
      (const char *name, size_t length, const void *TALON_NULLABLE context, const void *TALON_NULLABLE arguments))     \
    F(type_in_environment, swift_getTypeByMangledNameInEnvironment, const talon_type *TALON_NULLABLE,                  \
      (const char *name, size_t length, const void *TALON_NULLABLE environment, const void *TALON_NULLABLE arguments)) \
    F(check_metadata_state, swift_checkMetadataState, tl_metadata_response, (size_t request, const talon_type *type))  \
    F(conforms_to_protocol, swift_conformsToProtocol, const void *TALON_NULLABLE,                                      \
      (const talon_type *type, const void *protocol))                                                                  \
    F(dynamic_cast, swift_dynamicCast, bool,                                                                           \
      (void *to, void *from, const talon_type *from_type, const talon_type *to_type, size_t flags))
// clang-format on

/// The linker of a program with a static runtime drops what the program never uses. So `weak_init`, `weak_assign` and
/// `try_retain` may be null: see tl_runtime_fail_dropped(). The standard library itself keeps the others.
typedef struct tl_runtime {
#define TL_RUNTIME_MEMBER(member, symbol, result, parameters) result(*member) parameters; // NOLINT(*-parentheses)
    TL_RUNTIME_FUNCTIONS(TL_RUNTIME_MEMBER)
#undef TL_RUNTIME_MEMBER
} tl_runtime;

/// Null until tl_runtime_get() first succeeds.
extern const tl_runtime *TALON_NULLABLE tl_runtime_found;

const tl_runtime *TALON_NULLABLE tl_runtime_search(talon_error *TALON_NULLABLE error);

/// The runtime, or null with TALON_ERROR_NOT_FOUND in `error` while the process has none. Any thread may call it;
/// after the first success it is one load. Whoever holds a Swift object or type need not check for null.
static inline const tl_runtime *TALON_NULLABLE tl_runtime_get(talon_error *TALON_NULLABLE error) {
    const tl_runtime *runtime = __atomic_load_n(&tl_runtime_found, __ATOMIC_ACQUIRE);
    return runtime ? runtime : tl_runtime_search(error);
}

/// Any other function or datum of the Swift libraries, by its name without Darwin's underscore: "swift_task_create",
/// "$sSiN". It looks among exports, also of libraries opened privately, and then in the symbol table of the image that
/// holds the runtime. Null if it is absent. Each call searches, so keep the answer.
///
/// A stripped program with a static runtime has no names at all. There it finds only what runtime.c refers to,
/// and only if Talon is linked into the program too.
void *TALON_NULLABLE tl_runtime_symbol(const char *name);

/// Fails with TALON_ERROR_UNSUPPORTED because the program was linked without the runtime's function `name`.
talon_status tl_runtime_fail_dropped(talon_error *TALON_NULLABLE error, const char *name);

TALON_END

#endif
