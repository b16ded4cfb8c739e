// Objective-C classes at run time, on Apple's runtime or GCC's. Talon finds the runtime in the process when one of
// these is first called, and never links against it.
//
// A method is named `-[Till price:]` or `+[Till shared]`. talon_replace() takes an Objective-C hook class, cast to
// `const talon_class *`; talon_observe() and talon_trace_start() take these names, and patterns such as `-[Till *]`.
#ifndef TALON_OBJC_H
#define TALON_OBJC_H

#include "hook.h"
#include "observe.h"

TALON_BEGIN

/// An IMP: cast it to the method's own type, with self and the selector first, to call it.
typedef void (*talon_objc_function)(void);

/// The Objective-C class of that name, as talon_replace() and talon_objc_create() take it, or null.
TALON_API const talon_class *TALON_NULLABLE talon_objc_class_find(const char *name);

/// Replaces one method by a function whose type encoding is `types`, such as "q@:q". Offsets in it are ignored.
///
/// `*next` is set before the first call can arrive, and stays callable for ever. It reaches the hook beneath, or the
/// original. A method that the class only inherits is replaced for that class and its subclasses alone.
TALON_API talon_status talon_objc_replace_method(const char *method, talon_objc_function replacement, const char *types,
                                                 const talon_replace_options *TALON_NULLABLE options,
                                                 talon_objc_function TALON_NULLABLE *TALON_NULLABLE next,
                                                 talon_hook *TALON_NULLABLE *TALON_NONNULL hook,
                                                 talon_error *TALON_NULLABLE error);

/// For an observer of a message: copies argument `index`, counted after self and the selector, which has `size` bytes.
TALON_API talon_status talon_objc_get_argument(talon_observed *observed, size_t index, void *value, size_t size,
                                               talon_error *TALON_NULLABLE error);

/// Likewise the result, in `after`.
TALON_API talon_status talon_objc_get_result(talon_observed *observed, void *value, size_t size,
                                             talon_error *TALON_NULLABLE error);

/// Zero it and set `size`. Null stands for the defaults.
typedef struct talon_objc_bridge_options {
    size_t size; ///< sizeof(talon_objc_bridge_options).
    /// Gives the Swift object that stands for a receiver, borrowed. Without it the receiver itself must be that object,
    /// as it can be on Apple's systems. For null, the message does nothing and gives zeros.
    talon_object *TALON_NULLABLE (*TALON_NULLABLE get_self)(void *receiver, void *TALON_NULLABLE context);
    void *TALON_NULLABLE context;
} talon_objc_bridge_options;

/// Makes an IMP with the type encoding `types` that calls the Swift method `name`, such as "Shop.Till.price(_:)",
/// through its vtable slot if it has one. It lives for ever.
///
/// The method belongs to a class, and neither throws nor is async. Its arguments and result are numbers, pointers,
/// objects and plain structs, which must agree with `types`. A receiver of the wrong class stops the process.
TALON_API talon_status talon_objc_bridge(const char *name, const char *types,
                                         const talon_objc_bridge_options *TALON_NULLABLE options,
                                         talon_objc_function TALON_NULLABLE *TALON_NONNULL function,
                                         talon_error *TALON_NULLABLE error);

/// One argument of a message: the address and size of a C value.
typedef struct talon_objc_argument {
    const void *value;
    size_t size;
} talon_objc_argument;

/// Sends `+alloc` to the class `cls`, and then `initializer`, a selector such as "initWithCount:", to what that gives.
///
/// `*object` is what the initializer returns, and the caller's to release. It may be another object than the one that
/// was allocated, or null. A wrong selector, count or size is refused before anything is allocated.
TALON_API talon_status talon_objc_create(const void *cls, const char *initializer,
                                         const talon_objc_argument *TALON_NULLABLE arguments, size_t count,
                                         void *TALON_NULLABLE *TALON_NONNULL object, talon_error *TALON_NULLABLE error);

TALON_END

#endif
