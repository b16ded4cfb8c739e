// The properties of Swift objects and structs, by name: directly in memory, or through their accessors.
//
// A read gives the caller a copy to end with talon_value_destroy(). A write borrows its value. Where the caller's type
// is not the property's, the value is converted as by `as?`, so an object suits a property that is optional or of a
// superclass; what cannot be converted is TALON_ERROR_MISMATCH. Every failure leaves the object and the destination
// untouched. As in Swift, one thread must not write a property while another uses it.
#ifndef TALON_FIELD_H
#define TALON_FIELD_H

#include "value.h"

TALON_BEGIN

/// How a stored property holds what it refers to.
typedef enum talon_holding {
    TALON_HOLDS_STRONGLY, ///< Also anything that is not a reference.
    TALON_HOLDS_WEAKLY,
    TALON_HOLDS_UNOWNED,
    TALON_HOLDS_UNSAFELY, ///< `unowned(unsafe)`
    TALON_HOLDS_NOTHING,  ///< The metatype of a struct or enum: it has one value, and takes no room.
} talon_holding;

/// A stored property of one class or struct. It owns nothing, and is valid for ever.
typedef struct talon_stored_property {
    const char *name;
    const talon_type *owner; ///< The type that declares it.
    const talon_type *type;  ///< With the generic arguments filled in; an optional for a weak one.
    size_t offset;           ///< From the start of the object or struct.
    talon_holding holding;
    bool is_var;
} talon_stored_property;

/// Finds the stored property `name` of a class, its superclasses or a struct, whatever its access level. Where a
/// subclass has one of the same name as a private one above it, it finds the subclass's.
TALON_API talon_status talon_field_find(const talon_type *type, const char *name, talon_stored_property *field,
                                        talon_error *TALON_NULLABLE error);

/// Initialises `destination` with the field of `self`, which is a struct or, as from talon_object_value(), an object.
/// An unowned reference to a dead object is an error.
TALON_API talon_status talon_field_copy(const talon_stored_property *field, talon_value self, talon_value destination,
                                        talon_error *TALON_NULLABLE error);

/// Assigns to a `var` and releases what it held. No observer runs.
TALON_API talon_status talon_field_set(const talon_stored_property *field, talon_value self, talon_value value,
                                       talon_error *TALON_NULLABLE error);

/// The field's value as Swift prints it, to be freed with free().
TALON_API talon_status talon_field_copy_description(const talon_stored_property *field, talon_value self,
                                                    talon_description_style style,
                                                    char *TALON_NULLABLE *TALON_NONNULL text,
                                                    talon_error *TALON_NULLABLE error);

/// talon_field_find() and then talon_field_copy().
TALON_API talon_status talon_object_copy_field(talon_object *object, const char *name, talon_value destination,
                                               talon_error *TALON_NULLABLE error);

/// talon_field_find() and then talon_field_set().
TALON_API talon_status talon_object_set_field(talon_object *object, const char *name, talon_value value,
                                              talon_error *TALON_NULLABLE error);

/// Reads a property through its getter, as Swift code would: overrides and hooks apply, and it may be computed, lazy or
/// wrapped. Where the optimiser left a stored property no getter, it reads the field.
TALON_API talon_status talon_object_copy_property(talon_object *object, const char *name, talon_value destination,
                                                  talon_error *TALON_NULLABLE error);

/// Writes a property through its setter, so `willSet` and `didSet` run. A property with no setter, in the source or
/// after optimisation, is an error.
TALON_API talon_status talon_object_set_property(talon_object *object, const char *name, talon_value value,
                                                 talon_error *TALON_NULLABLE error);

TALON_END

#endif
