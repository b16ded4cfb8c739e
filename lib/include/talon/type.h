// The Swift types of this process, by name.
#ifndef TALON_TYPE_H
#define TALON_TYPE_H

#include "base.h"

TALON_BEGIN

/// Finds a type in any loaded image, whether it is public or not.
///
/// `name` is spelt as in Swift: `Shop.Till`, `Shop.Till.Drawer`, `Shop.Box<Swift.Int>`, `[String: Int?]`,
/// `(Int, label: Bool)`, `(Int) throws -> Bool`, `any Shop.Priced`, `Shop.Till.Type`. The module may be left out of a
/// name that the standard library has, or that only one module has. A mangled name works too. A name that fits several
/// types is an error that tells them apart, and one that fits nothing suggests the nearest.
TALON_API talon_status talon_type_find(const char *name, const talon_type *TALON_NULLABLE *TALON_NONNULL type,
                                       talon_error *TALON_NULLABLE error);

/// As talon_type_find(), and the type must be a class or an actor.
TALON_API talon_status talon_class_find(const char *name, const talon_class *TALON_NULLABLE *TALON_NONNULL type,
                                        talon_error *TALON_NULLABLE error);

/// As talon_class_find(), for a class that the loaded library or executable at `library` declares. It tells apart two
/// copies of one module. The name has no generic arguments.
TALON_API talon_status talon_class_find_in(const char *library, const char *name,
                                           const talon_class *TALON_NULLABLE *TALON_NONNULL type,
                                           talon_error *TALON_NULLABLE error);

/// The name with its modules, such as `Shop.Box<Swift.Int>`. The text lives for ever.
TALON_API const char *talon_type_name(const talon_type *type);

/// Whether `type` is a class or an actor.
TALON_API bool talon_type_is_class(const talon_type *type);

/// The superclass; null for a root class and for a type that is not a class.
TALON_API const talon_class *TALON_NULLABLE talon_class_superclass(const talon_class *type);

/// Whether `type` is `ancestor` or inherits from it.
TALON_API bool talon_class_inherits(const talon_class *type, const talon_class *ancestor);

/// The class of an object, as `type(of:)` gives it.
TALON_API const talon_class *talon_object_class(const talon_object *object);

TALON_END

#endif
