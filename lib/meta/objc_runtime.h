// The Objective-C runtime of this process, Apple's or GCC's, found when it is first needed.
//
// Call these without tl_lock() where you can: the runtime may run a class's +initialize under its own lock.
#ifndef TL_META_OBJC_RUNTIME_H
#define TL_META_OBJC_RUNTIME_H

#include "base/error.h"
#include "base/text.h"

TALON_BEGIN

typedef struct tl_objc_class tl_objc_class;
typedef struct tl_objc_selector tl_objc_selector;
typedef struct tl_objc_live_method tl_objc_live_method;

// The member of tl_objc_runtime, the runtime's name, the result and the parameters. A BOOL is one byte in both.
// clang-format off
#define TL_OBJC_FUNCTIONS(F)                                                                                           \
    F(find_class, objc_lookUpClass, tl_objc_class *TALON_NULLABLE, (const char *name))                                 \
    F(list_classes, objc_getClassList, int, (tl_objc_class *TALON_NULLABLE *TALON_NULLABLE classes, int capacity))     \
    F(allocate_class, objc_allocateClassPair, tl_objc_class *TALON_NULLABLE,                                           \
      (tl_objc_class *superclass, const char *name, size_t extra))                                                     \
    F(register_class, objc_registerClassPair, void, (tl_objc_class *cls))                                              \
    F(class_name, class_getName, const char *, (tl_objc_class *cls))                                                   \
    F(superclass, class_getSuperclass, tl_objc_class *TALON_NULLABLE, (tl_objc_class *cls))                            \
    F(instance_method, class_getInstanceMethod, tl_objc_live_method *TALON_NULLABLE,                                   \
      (tl_objc_class *cls, const tl_objc_selector *selector))                                                          \
    F(class_method, class_getClassMethod, tl_objc_live_method *TALON_NULLABLE,                                         \
      (tl_objc_class *cls, const tl_objc_selector *selector))                                                          \
    F(look_up, class_getMethodImplementation, const void *, (tl_objc_class *cls, const tl_objc_selector *selector))    \
    F(add_method, class_addMethod, uint8_t,                                                                            \
      (tl_objc_class *cls, const tl_objc_selector *selector, const void *code, const char *types))                     \
    F(copy_methods, class_copyMethodList, tl_objc_live_method *TALON_NONNULL *TALON_NULLABLE,                          \
      (tl_objc_class *cls, unsigned *count))                                                                           \
    F(copy_ivars, class_copyIvarList, void *TALON_NONNULL *TALON_NULLABLE, (tl_objc_class *cls, unsigned *count))      \
    F(ivar_name, ivar_getName, const char *TALON_NULLABLE, (void *ivar))                                               \
    F(method_selector, method_getName, const tl_objc_selector *, (tl_objc_live_method *method))                        \
    F(method_types, method_getTypeEncoding, const char *TALON_NULLABLE, (tl_objc_live_method *method))                 \
    F(method_code, method_getImplementation, const void *, (tl_objc_live_method *method))                              \
    F(set_method_code, method_setImplementation, const void *, (tl_objc_live_method *method, const void *code))        \
    F(selector, sel_registerName, const tl_objc_selector *, (const char *name))                                        \
    F(selector_name, sel_getName, const char *, (const tl_objc_selector *selector))
// clang-format on

/// Code goes in and out signed as a C function pointer.
typedef struct tl_objc_runtime {
#define TL_OBJC_MEMBER(member, symbol, result, parameters) result(*member) parameters; // NOLINT(*-parentheses)
    TL_OBJC_FUNCTIONS(TL_OBJC_MEMBER)
#undef TL_OBJC_MEMBER
    void *TALON_NULLABLE (*TALON_NULLABLE autorelease)(void *TALON_NULLABLE object); ///< Apple's alone.
} tl_objc_runtime;

/// Null, with an error, while the process has no such runtime. The functions below need it to have succeeded.
const tl_objc_runtime *TALON_NULLABLE tl_objc_get(talon_error *TALON_NULLABLE error);

/// Whether what was passed as a Swift type is a class that Swift did not compile. It needs no runtime.
bool tl_objc_is_class(const talon_type *type);

/// The class itself, where `type` may be the wrapper that Swift has for it.
tl_objc_class *tl_objc_unwrap(const talon_type *type);

/// An object's class, or a class's metaclass.
tl_objc_class *tl_objc_class_of(const void *object);

/// The superclass of a class or metaclass that has had a message.
tl_objc_class *TALON_NULLABLE tl_objc_holder_above(tl_objc_class *holder);

/// Changes a method of `holder` itself, for its subclasses too.
void tl_objc_set_code(tl_objc_class *holder, tl_objc_live_method *method, const void *code);

/// Both are classes, or both metaclasses.
bool tl_objc_inherits(tl_objc_class *cls, tl_objc_class *ancestor);

/// Adds a method to a class that is registered. False if it has one already.
bool tl_objc_add_method(tl_objc_class *cls, const tl_objc_selector *selector, const void *code, const char *types);

void tl_objc_set_superclass(tl_objc_class *cls, tl_objc_class *superclass);

/// Call it before changing a class. It says whether that can be done any number of times: GCC's runtime builds new
/// dispatch tables each time, and once there are threads it cannot free the old ones.
bool tl_objc_prepare_change(void);

/// A method as one class answers it, by itself or by inheritance.
typedef struct tl_objc_message {
    tl_objc_class *cls;
    bool is_class_method;
    const tl_objc_selector *selector;
    tl_objc_live_method *method;
} tl_objc_message;

/// The class that holds such methods: the class itself, or its metaclass.
static inline tl_objc_class *tl_objc_holder(tl_objc_class *cls, bool is_class_method) {
    return is_class_method ? tl_objc_class_of(cls) : cls;
}

/// Fails with TALON_ERROR_NOT_FOUND, and the nearest selectors, unless the class has such a method.
talon_status tl_objc_find_selector(tl_objc_class *cls, bool is_class_method, const char *selector,
                                   tl_objc_message *message, talon_error *TALON_NULLABLE error);

/// Whether `text` starts as the name of a message does, with "-[" or "+[".
static inline bool tl_objc_is_name(const char *text) {
    return (text[0] == '-' || text[0] == '+') && text[1] == '[';
}

/// By the runtime's naming rule, under which the method owns its receiver and the caller its result.
static inline bool tl_objc_is_initializer(const char *selector) {
    selector += strspn(selector, "_");
    return strncmp(selector, "init", 4) == 0 && !(selector[4] >= 'a' && selector[4] <= 'z');
}

/// Appends "-[Till price:]".
void tl_objc_print_name(tl_text *out, const tl_objc_message *message);

typedef talon_status tl_objc_visitor(const tl_objc_message *message, void *TALON_NULLABLE context,
                                     talon_error *TALON_NULLABLE error);

/// Visits the methods that `cls` itself has, each selector once, until one fails.
talon_status tl_objc_each_own(tl_objc_class *cls, bool is_class_method, tl_objc_visitor *visit,
                              void *TALON_NULLABLE context, talon_error *TALON_NULLABLE error);

/// Visits the one method that a name means, which may be inherited, or all that classes themselves have and a pattern
/// fits. Fails with TALON_ERROR_NOT_FOUND if there is none.
talon_status tl_objc_each_named(const char *pattern, tl_objc_visitor *visit, void *TALON_NULLABLE context,
                                talon_error *TALON_NULLABLE error);

/// Whether `text` fits a pattern in which * stands for any run of characters.
bool tl_objc_name_fits(const char *pattern, const char *text);

/// The names of classes that Talon makes end in this, and no pattern fits them.
#define TL_OBJC_OWN_CLASS_SUFFIX "_TalonSuper"

TALON_END

#endif
