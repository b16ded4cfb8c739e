// What compiled Swift declares: types with their layouts and vtables, protocols, conformances and functions, from a
// file or from a type of this process. Nothing is guessed: what cannot be told is null or TALON_NOT_KNOWN.
//
// Names come from the binary, so pass them through talon_printable_length() on their way to a terminal. Later versions
// may add members at the end of each struct.
#ifndef TALON_INSPECT_H
#define TALON_INSPECT_H

#include "file.h"

TALON_BEGIN

enum {
    /// In place of a size or an offset that only the running program knows.
    TALON_NOT_KNOWN = -1
};

/// `count` pointers to `type`.
#define TALON_LIST(type)                                                                                               \
    struct {                                                                                                           \
        const type *TALON_NONNULL const *TALON_NULLABLE items;                                                         \
        size_t count;                                                                                                  \
    }

typedef TALON_LIST(char) talon_text_list;

// Methods

typedef enum talon_method_kind {
    TALON_METHOD_FUNCTION,
    TALON_METHOD_INIT,
    TALON_METHOD_DEINIT,
    TALON_METHOD_GETTER,
    TALON_METHOD_SETTER,
    TALON_METHOD_MODIFY,
    TALON_METHOD_READ,
    TALON_METHOD_OTHER_ACCESSOR, ///< An observer, an addressor or the like.
} talon_method_kind;

/// Bits of talon_method_info.dispatch: the ways in which calls get to a method.
enum {
    TALON_DISPATCH_VTABLE = 1 << 0,  ///< Through a slot of the class. An optimiser may still call it directly.
    TALON_DISPATCH_WITNESS = 1 << 1, ///< Through the witness table of a conformance.
    TALON_DISPATCH_DIRECT = 1 << 2,
    TALON_DISPATCH_OBJC = 1 << 3, ///< By an Objective-C message.
};

/// Bits of talon_method_info.traits. A missing bit means that the binary does not say so.
enum {
    TALON_METHOD_IS_STATIC = 1 << 0,
    TALON_METHOD_IS_ASYNC = 1 << 1,
    TALON_METHOD_IS_DYNAMIC = 1 << 2,
    TALON_METHOD_IS_OVERRIDE = 1 << 3,
    TALON_METHOD_IS_DELETED = 1 << 4, ///< The optimiser removed it, and its slot traps.
    TALON_METHOD_IS_REQUIRED = 1 << 5,
    TALON_METHOD_IS_CONVENIENCE = 1 << 6,
    TALON_METHOD_IS_EXPORTED = 1 << 7, ///< Its symbol is global: a library exports it.
    TALON_METHOD_HAS_DEFAULT = 1 << 8, ///< A requirement of a resilient protocol that has a default witness.
    TALON_METHOD_IS_OPTIONAL = 1 << 9, ///< An optional requirement of an Objective-C protocol.
    /// An override whose convention differs from its base's, so that the base's slot holds a thunk.
    TALON_METHOD_HAS_THUNK = 1 << 10,
};

/// Bits of talon_method_info.objc_roles: how a Swift method came to have a selector. Where a file does not tell, all
/// that are possible are set. A method that is written in Objective-C has none.
enum {
    TALON_OBJC_OVERRIDE = 1 << 0, ///< It overrides a method that is sent as a message, and so is sent as one.
    TALON_OBJC_EXPOSED = 1 << 1,  ///< `@objc`: Swift's own calls bypass the message.
    TALON_OBJC_DYNAMIC = 1 << 2,  ///< `@objc dynamic`: Swift sends the message too.
};

typedef struct talon_entry {
    uint64_t address;                  ///< Of its instructions; 0 if it has none.
    const char *TALON_NULLABLE symbol; ///< Mangled.
} talon_entry;

typedef struct talon_method_info {
    const char *name;   ///< "Shop.Till.price(_:)", or with no symbol "Shop.Till.method#3".
    const char *member; ///< The end of `name`: "price(_:)".
    /// "func price(_: Swift.Int) -> Swift.Int", with no modifiers. Null with no symbol.
    const char *TALON_NULLABLE declaration;
    /// "A: Swift.Equatable", for a member of a constrained extension.
    const char *TALON_NULLABLE constraints;
    talon_method_kind kind;
    uint32_t dispatch, traits;
    /// Of its vtable slot from the metadata's address point, or of a requirement's entry in a witness table.
    int64_t slot_offset;
    /// Of a slot that a class with resilient ancestry adds, from where the runtime puts that class's members.
    int64_t relative_slot_offset;
    talon_entry entry; ///< For a class's init the allocating one, and for its deinit the deallocating one.
    talon_entry inner; ///< The non-allocating init, or the deinit that does not free.
    uint32_t objc_roles;
    const char *TALON_NULLABLE objc_role; ///< Those in words, such as "@objc dynamic".
    const char *TALON_NULLABLE selector;
    const char *TALON_NULLABLE objc_types; ///< The type encoding.
    uint64_t trampoline;                   ///< What the message runs, which calls `entry` or `inner`.
} talon_method_info;

typedef TALON_LIST(talon_method_info) talon_method_list;

// Types

typedef enum talon_field_ownership {
    TALON_FIELD_STRONG, ///< Also any value.
    TALON_FIELD_WEAK,
    TALON_FIELD_UNOWNED,
    TALON_FIELD_UNOWNED_UNSAFE,
} talon_field_ownership;

/// A stored property, an ivar, or a case of an enum.
typedef struct talon_field_info {
    const char *TALON_NULLABLE name; ///< Null if the module was built without reflection.
    const char *TALON_NULLABLE type; ///< As declared, or an ivar's encoding. Null also for a case with no payload.
    int64_t offset;
    /// Where the compiler put it, if the runtime may move it: past an Objective-C superclass, say. Else as `offset`.
    int64_t compiled_offset;
    talon_field_ownership ownership;
    bool is_var;
    bool is_indirect;
    bool is_reference; ///< Its type is a class, or an optional of one.
} talon_field_info;

typedef TALON_LIST(talon_field_info) talon_field_list;

typedef enum talon_declaration_kind {
    TALON_DECLARATION_CLASS,
    TALON_DECLARATION_STRUCT,
    TALON_DECLARATION_ENUM,
    TALON_DECLARATION_PROTOCOL,
    TALON_DECLARATION_EXTENSION, ///< Members of a protocol's extensions, or of a type that another image declares.
    TALON_DECLARATION_OBJC_CLASS,
    TALON_DECLARATION_OBJC_CATEGORY,
    TALON_DECLARATION_OBJC_PROTOCOL,
} talon_declaration_kind;

typedef struct talon_type_info talon_type_info;
struct talon_type_info {
    talon_declaration_kind kind;
    const char *name;                      ///< "Shop.Box", without generic arguments.
    const char *TALON_NULLABLE objc_name;  ///< What Objective-C calls a class; a category's own name.
    const char *TALON_NULLABLE superclass; ///< With its generic arguments.
    /// The superclass's declaration, if it is among these.
    const talon_type_info *TALON_NULLABLE superclass_info;
    bool is_actor;
    bool is_generic;                    ///< It, or a type around it, has generic parameters.
    talon_text_list generic_parameters; ///< Its own: "A", "each B", "let C". Metadata does not keep their names.
    talon_text_list constraints;        ///< "A: Swift.Equatable".
    talon_text_list protocols;          ///< Those that it conforms to or inherits, and "~Swift.Copyable".
    talon_text_list associated_types;
    int64_t size; ///< Of a class's instance with its header, or of a value.
    int64_t alignment;
    talon_field_list fields; ///< Its own; an enum's cases.
    /// Its own, overrides included: those with a slot in slot order, then the rest. A protocol's requirements.
    talon_method_list methods;
    /// The ancestors' methods whose slots it does not override, as far as they are known.
    talon_method_list inherited;
    uint64_t descriptor, metadata;       ///< Addresses, or 0.
    const char *TALON_NULLABLE accessor; ///< The symbol of the function that gives its metadata, if that is exported.
};

typedef TALON_LIST(talon_type_info) talon_type_list;

// Conformances

typedef struct talon_witness_info {
    const talon_method_info *TALON_NULLABLE requirement; ///< Null for an associated type.
    const char *TALON_NULLABLE associated_type;
    const char *TALON_NULLABLE type; ///< What the associated type stands for.
    uint64_t address;                ///< Of the witness's instructions; 0 if it is elsewhere or deleted.
    bool is_default;                 ///< The protocol supplies it.
} talon_witness_info;

typedef struct talon_conformance_info {
    const char *type, *protocol;
    const char *TALON_NULLABLE global_actor;
    talon_text_list constraints;
    TALON_LIST(talon_witness_info) witnesses;
    bool is_retroactive;
    bool is_instantiated; ///< The runtime builds its table.
    uint64_t descriptor, table;
} talon_conformance_info;

// Reading

typedef struct talon_declarations {
    talon_type_list types; ///< Classes, structs and enums.
    /// The other records of the file's list of types: each names one of `types` again, or a type of another image, of
    /// which only the kind and name are known. The compiler adds one for each prespecialisation of a generic type.
    talon_type_list repeats;
    talon_type_list protocols, extensions;
    talon_type_list objc; ///< The classes, categories and protocols that belong to none of `types`.
    TALON_LIST(talon_conformance_info) conformances;
    talon_method_list functions; ///< Those that belong to no type.
    talon_text_list problems;    ///< One for each record that is damaged or unknown. All else is still there.
} talon_declarations;

typedef struct talon_inspect_options {
    size_t size; ///< sizeof(talon_inspect_options).
    /// Names or patterns: only the types and protocols that fit one, and their conformances, are kept. A pattern that
    /// fits nothing is TALON_ERROR_NOT_FOUND, with the nearest names.
    const char *TALON_NONNULL const *TALON_NULLABLE types;
    size_t type_count;
} talon_inspect_options;

/// Reads all that a file declares. Release the result before closing the file.
TALON_API talon_status talon_inspect_file(const talon_file *file, const talon_inspect_options *TALON_NULLABLE options,
                                          talon_declarations *TALON_NULLABLE *TALON_NONNULL declarations,
                                          talon_error *TALON_NULLABLE error);

/// Describes a class, struct or enum of this process, with the sizes and offsets that the runtime has worked out.
/// `types` holds the type and then its Swift superclasses, and `conformances` theirs. No code of the program is run.
TALON_API talon_status talon_inspect_type(const talon_type *type,
                                          talon_declarations *TALON_NULLABLE *TALON_NONNULL declarations,
                                          talon_error *TALON_NULLABLE error);

/// As talon_inspect_type(), for the object's class.
TALON_API talon_status talon_inspect_object(const talon_object *object,
                                            talon_declarations *TALON_NULLABLE *TALON_NONNULL declarations,
                                            talon_error *TALON_NULLABLE error);

TALON_API void talon_declarations_release(talon_declarations *TALON_NULLABLE declarations);

TALON_END

#endif
