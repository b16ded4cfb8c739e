// Swift objects from C: making them, counting references to them, and keeping them in the caller's memory.
//
// "create" and "copy" give the caller a reference to release. Any thread may call anything here.
#ifndef TALON_OBJECT_H
#define TALON_OBJECT_H

#include "call.h"
#include "type.h"

TALON_BEGIN

// References

/// Returns `object`. Both do nothing with null.
TALON_API talon_object *TALON_NULLABLE talon_object_retain(talon_object *TALON_NULLABLE object);
TALON_API void talon_object_release(talon_object *TALON_NULLABLE object);

/// How many references of each kind there are to an object, without those that the runtime keeps for its own accounts.
typedef struct talon_counts {
    size_t strong; ///< 0 once deinit has begun.
    /// There is one more while deinit runs, and one more for an object in the caller's memory. Each keeps the runtime
    /// from freeing it.
    size_t unowned;
    size_t weak;
    bool is_immortal; ///< The compiler made it as a constant, and its references are not counted.
} talon_counts;

/// Fails for an object that Objective-C counts. Other threads may change the counts at any moment.
TALON_API talon_status talon_object_get_counts(const talon_object *object, talon_counts *counts,
                                               talon_error *TALON_NULLABLE error);

/// A Swift `weak` variable. All zeros is nil. It must not be copied or moved while it refers to something.
typedef struct talon_weak {
    void *TALON_NULLABLE bits;
} talon_weak;

/// Makes it refer to `object`, or to nothing. Set it to null before its memory goes.
TALON_API talon_status talon_weak_set(talon_weak *weak, talon_object *TALON_NULLABLE object,
                                      talon_error *TALON_NULLABLE error);

/// A strong reference to the object, or null once its deinit has begun.
TALON_API talon_object *TALON_NULLABLE talon_weak_copy_object(talon_weak *weak);

// Construction

/// One initializer of one class, checked and ready to call. It never changes, so threads may share it.
typedef struct talon_initializer talon_initializer;

typedef enum talon_initializer_entry {
    TALON_ENTRY_ANY,            ///< The allocating one, or the other if the optimiser left only that.
    TALON_ENTRY_ALLOCATING,     ///< What `Till(id: 1)` calls.
    TALON_ENTRY_NON_ALLOCATING, ///< What `super.init(id: 1)` calls, on storage that Talon gets from the runtime.
} talon_initializer_entry;

/// All zeros, with `size` set, gives the defaults.
typedef struct talon_initializer_options {
    size_t size; ///< sizeof(talon_initializer_options)
    talon_initializer_entry entry;
    /// The initializer's own generic arguments. Those of the class are part of the class.
    const talon_type *TALON_NONNULL const *TALON_NULLABLE generic_arguments;
    size_t generic_argument_count;
} talon_initializer_options;

/// Prepares an initializer of `type`, named like `init(id:)`, `init(_: Swift.Int)` or `Shop.Till.init(id:)`.
///
/// `type` may be any class that is known at run time, so this is also how a `required` initializer is called through a
/// metatype: a name that begins with a superclass means the initializer that `type` has in its place. One that `type`
/// neither declares nor inherits is refused, since it would leave the object half built.
TALON_API talon_status talon_initializer_prepare(const talon_class *type, const char *name,
                                                 const talon_initializer_options *TALON_NULLABLE options,
                                                 talon_initializer *TALON_NULLABLE *TALON_NONNULL initializer,
                                                 talon_error *TALON_NULLABLE error);

TALON_API void talon_initializer_release(talon_initializer *TALON_NULLABLE initializer);

/// What it takes, and whether it throws or is async. The result lives as long as the initializer.
TALON_API const talon_call_info *talon_initializer_get_info(const talon_initializer *initializer);

/// Makes an object. Arguments are borrowed, and errors are those of talon_call_invoke(). When a failable initializer
/// returns nil, the status is TALON_OK and `*object` is null.
TALON_API talon_status talon_initializer_create(const talon_initializer *initializer,
                                                const talon_value *TALON_NULLABLE arguments, size_t count,
                                                talon_object *TALON_NULLABLE *TALON_NONNULL object,
                                                talon_thrown *TALON_NULLABLE *TALON_NULLABLE thrown,
                                                talon_error *TALON_NULLABLE error);

/// Starts an async initializer, as talon_call_start() does. `completion` gets the object, or an optional one.
TALON_API talon_status talon_initializer_start(const talon_initializer *initializer,
                                               const talon_value *TALON_NULLABLE arguments, size_t count,
                                               talon_completion *completion, void *TALON_NULLABLE context,
                                               talon_error *TALON_NULLABLE error);

/// talon_initializer_prepare() with the defaults, and then talon_initializer_create(). It prepares each name only once.
TALON_API talon_status talon_object_create(const talon_class *type, const char *initializer,
                                           const talon_value *TALON_NULLABLE arguments, size_t count,
                                           talon_object *TALON_NULLABLE *TALON_NONNULL object,
                                           talon_thrown *TALON_NULLABLE *TALON_NULLABLE thrown,
                                           talon_error *TALON_NULLABLE error);

// Objects in the caller's memory

/// The size and alignment of the memory that an object of the class needs. 0 for a type that is not a Swift class.
TALON_API size_t talon_class_get_instance_size(const talon_class *type);
TALON_API size_t talon_class_get_instance_alignment(const talon_class *type);

/// The life of one object in memory of the caller's, on the stack or in an arena. All zeros is one that is over.
typedef struct talon_scope {
    /// The object, borrowed from the scope. Null once the scope has let go of it.
    talon_object *TALON_NULLABLE object;
    /// The memory, for as long as Swift may use it. It may be reused only when this is null.
    void *TALON_NULLABLE storage;
} talon_scope;

/// Makes an object in the `size` bytes at `storage`, with a designated initializer that is not async. `scope` must be
/// all zeros, or over.
///
/// Storage that is too small or misaligned is refused untouched. When the initializer throws or returns nil,
/// `scope->object` is null and the scope has been ended, so that can give TALON_ERROR_ESCAPED too.
TALON_API talon_status talon_scope_begin(talon_scope *scope, void *storage, size_t size,
                                         const talon_initializer *initializer,
                                         const talon_value *TALON_NULLABLE arguments, size_t count,
                                         talon_thrown *TALON_NULLABLE *TALON_NULLABLE thrown,
                                         talon_error *TALON_NULLABLE error);

/// Releases the object, which runs its deinit, and checks that nothing refers to it any more.
///
/// A reference that escaped gives TALON_ERROR_ESCAPED. After a strong or unowned one the memory is still in use: drop
/// the reference and call this again. After a weak one the scope is over, and that reference reads nil.
///
/// With a null `error`, an escape that leaves the memory in use prints the message and aborts the program, because the
/// caller is about to reuse memory that Swift will write.
TALON_API talon_status talon_scope_end(talon_scope *scope, talon_error *TALON_NULLABLE error);

static inline void talon_scope_leave(talon_scope *scope) {
    talon_scope_end(scope, NULL);
}

/// Declares a scope that ends with its block. Declare the storage before it.
#define TALON_SCOPE(name) talon_scope name __attribute__((cleanup(talon_scope_leave))) = {NULL, NULL}

TALON_END

#endif
