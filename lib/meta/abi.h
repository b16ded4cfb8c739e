// Offsets, sizes and flags of Swift's metadata on 64-bit little-endian targets.
//
// TL_X_SIZE is a record's size in bytes, and the other TL_X_ names of its group are byte offsets
// into it. "rel" marks a 32-bit offset from the field itself; "rel?" one whose low bit says that it
// leads to a cell that holds the pointer.
#ifndef TL_META_ABI_H
#define TL_META_ABI_H

enum {
    TL_WORD = 8,
    TL_REL = 4,
    TL_REL_INDIRECT = 1
};

// Context descriptors

typedef enum tl_context_kind {
    TL_CONTEXT_MODULE = 0,
    TL_CONTEXT_EXTENSION = 1,
    TL_CONTEXT_ANONYMOUS = 2,
    TL_CONTEXT_PROTOCOL = 3,
    TL_CONTEXT_OPAQUE_TYPE = 4,
    TL_CONTEXT_CLASS = 16,
    TL_CONTEXT_STRUCT = 17,
    TL_CONTEXT_ENUM = 18,
} tl_context_kind;

enum {
    TL_CONTEXT_FLAGS = 0,
    TL_CONTEXT_PARENT = 4, // rel?
    TL_CONTEXT_NAME = 8,   // rel; in an extension, the mangled name of the extended type
    TL_ANONYMOUS_SIZE = 8,
    TL_MODULE_SIZE = 12,
    TL_EXTENSION_SIZE = 12,
    TL_OPAQUE_TYPE_SIZE = 8,

    TL_CONTEXT_KIND_MASK = 0x1f,
    TL_CONTEXT_HAS_INVERTIBLE_PROTOCOLS = 0x20,
    TL_CONTEXT_IS_UNIQUE = 0x40,
    TL_CONTEXT_IS_GENERIC = 0x80,
    TL_CONTEXT_VERSION_MASK = 0xff00,
    TL_CONTEXT_KIND_FLAGS_SHIFT = 16,
};

/// The upper half of a descriptor's flags, by kind.
enum {
    TL_ANONYMOUS_HAS_MANGLED_NAME = 0x1,

    TL_PROTOCOL_ALLOWS_VALUE_TYPES = 0x1,
    TL_PROTOCOL_IS_RESILIENT = 0x2,
    TL_PROTOCOL_SPECIAL_MASK = 0xfc,

    TL_TYPE_INIT_MASK = 0x3,
    TL_TYPE_INIT_SINGLETON = 1,
    TL_TYPE_INIT_FOREIGN = 2,
    TL_TYPE_HAS_IMPORT_INFO = 0x4,
    TL_TYPE_HAS_KNOWN_METADATA = 0x8, // prespecialisations if generic, else the one metadata
    TL_TYPE_HAS_LAYOUT_STRING = 0x10,
    TL_TYPE_KNOWN_FLAGS = 0x1f,

    TL_CLASS_HAS_DEFAULT_OVERRIDES = 0x40,
    TL_CLASS_IS_ACTOR = 0x80,
    TL_CLASS_IS_DEFAULT_ACTOR = 0x100,
    TL_CLASS_SUPER_REFERENCE_SHIFT = 9,
    TL_CLASS_MEMBERS_ARE_NEGATIVE = 0x1000,
    TL_CLASS_HAS_RESILIENT_SUPER = 0x2000,
    TL_CLASS_HAS_OVERRIDES = 0x4000,
    TL_CLASS_HAS_VTABLE = 0x8000,
    TL_CLASS_KNOWN_FLAGS = 0xffdf,
};

/// How a record refers to a type.
typedef enum tl_typeref_kind {
    TL_TYPEREF_DESCRIPTOR = 0,
    TL_TYPEREF_DESCRIPTOR_CELL = 1,
    TL_TYPEREF_OBJC_NAME = 2,
    TL_TYPEREF_OBJC_CLASS_CELL = 3,
} tl_typeref_kind;

enum {
    TL_TYPEREF_KIND_MASK = 0x7,
    TL_TYPE_RECORD_KIND_MASK = 0x3, // the low bits of an entry of the types section
    TL_PROTOCOL_REFERENCE_IS_OBJC = 0x2,
};

/// The tags of the strings that follow an imported type's name.
enum {
    TL_IMPORT_ABI_NAME = 'N',
    TL_IMPORT_NAMESPACE = 'S',
    TL_IMPORT_RELATED_ENTITY = 'R'
};
enum {
    TL_IMPORT_NAMESPACE_TYPEDEF = 't'
};

enum {
    TL_TYPE_ACCESSOR = 12, // rel
    TL_TYPE_FIELDS = 16,   // rel

    TL_STRUCT_FIELD_COUNT = 20,
    TL_STRUCT_FIELD_OFFSETS = 24, // in words from the metadata's address point
    TL_STRUCT_SIZE = 28,

    TL_ENUM_PAYLOAD_CASES = 20,
    TL_ENUM_PAYLOAD_CASES_MASK = 0xffffff,
    TL_ENUM_EMPTY_CASES = 24,
    TL_ENUM_SIZE = 28,

    TL_CLASS_SUPERCLASS_NAME = 20, // rel
    TL_CLASS_NEGATIVE_WORDS = 24,  // with a resilient superclass, rel to the stored bounds
    TL_CLASS_POSITIVE_WORDS = 28,  // with a resilient superclass, the extra flags
    TL_CLASS_MEMBER_WORDS = 32,
    TL_CLASS_FIELD_COUNT = 36,
    TL_CLASS_FIELD_OFFSETS = 40,
    TL_CLASS_SIZE = 44,
    TL_CLASS_EXTRA_HAS_OBJC_STUB = 0x1,

    TL_BOUNDS_MEMBERS_OFFSET = 0, // bytes from the address point; zero until the runtime fills it in

    TL_SINGLETON_CACHE = 0,    // rel
    TL_SINGLETON_METADATA = 4, // rel; with a resilient superclass, only a pattern
    TL_SINGLETON_COMPLETION = 8,
    TL_SINGLETON_SIZE = 12,
    TL_FOREIGN_INIT_SIZE = 4,
    TL_PRESPECIALIZED_TOKEN_SIZE = 4, // after the list of a struct's or enum's prespecialisations

    TL_CLASS_PATTERN_DESTRUCTOR = 4,          // rel, in a resilient class pattern
    TL_GENERIC_CLASS_PATTERN_DESTRUCTOR = 12, // rel, in a generic class pattern

    TL_PROTOCOL_SIGNATURE_COUNT = 12,
    TL_PROTOCOL_REQUIREMENT_COUNT = 16,
    TL_PROTOCOL_ASSOCIATED_NAMES = 20, // rel; separated by spaces
    TL_PROTOCOL_SIZE = 24,
};

// Generic signatures

enum {
    TL_TYPE_GENERICS_CACHE = 0,   // rel
    TL_TYPE_GENERICS_PATTERN = 4, // rel
    TL_TYPE_GENERICS_SIZE = 8,    // what a type has before the common header

    TL_GENERICS_PARAMETER_COUNT = 0,
    TL_GENERICS_REQUIREMENT_COUNT = 2,
    TL_GENERICS_KEY_COUNT = 4,
    TL_GENERICS_FLAGS = 6,
    TL_GENERICS_SIZE = 8,
    TL_GENERICS_HAS_PACKS = 0x1,
    TL_GENERICS_HAS_CONDITIONAL_INVERSES = 0x2,
    TL_GENERICS_HAS_VALUES = 0x4,
    TL_GENERICS_KNOWN_FLAGS = 0x7,

    TL_PACKS_COUNT = 0,
    TL_PACKS_SHAPE_COUNT = 2,
    TL_PACKS_SIZE = 4,
    TL_PACK_KIND = 0,
    TL_PACK_INDEX = 2,
    TL_PACK_SHAPE = 4,
    TL_PACK_SIZE = 8,
    TL_PACK_POINTER_ON_HEAP = 0x1, // the low bit of a pack argument
    TL_VALUE_DESCRIPTOR_SIZE = 4,

    TL_GENERIC_PARAMETER_KIND_MASK = 0x3f,
    TL_GENERIC_PARAMETER_IS_KEY = 0x80,

    TL_CONSTRAINT_FLAGS = 0,
    TL_CONSTRAINT_SUBJECT = 4, // rel
    TL_CONSTRAINT_PAYLOAD = 8,
    TL_CONSTRAINT_SIZE = 12,
    TL_CONSTRAINT_KIND_MASK = 0x1f,
    TL_CONSTRAINT_IS_PACK = 0x20,
    TL_CONSTRAINT_IS_KEY = 0x80,
    TL_CONSTRAINT_IS_VALUE = 0x100,
    TL_CONSTRAINT_KNOWN_FLAGS = 0x1bf,
    TL_CONSTRAINT_LAYOUT_CLASS = 0,
    TL_CONSTRAINT_OBJC_PROTOCOL_NAME = 8, // in the Objective-C protocol that it refers to
    TL_CONSTRAINT_INVERSES_SHIFT = 16,

    TL_INVERTIBLE_COPYABLE = 0x1,
    TL_INVERTIBLE_ESCAPABLE = 0x2,
};

typedef enum tl_generic_parameter_kind {
    TL_GENERIC_PARAMETER_TYPE = 0,
    TL_GENERIC_PARAMETER_PACK = 1,
    TL_GENERIC_PARAMETER_VALUE = 2,
} tl_generic_parameter_kind;

typedef enum tl_constraint_kind {
    TL_CONSTRAINT_PROTOCOL = 0,
    TL_CONSTRAINT_SAME_TYPE = 1,
    TL_CONSTRAINT_BASE_CLASS = 2,
    TL_CONSTRAINT_SAME_CONFORMANCE = 3,
    TL_CONSTRAINT_SAME_SHAPE = 4,
    TL_CONSTRAINT_INVERSES = 5,
    TL_CONSTRAINT_LAYOUT = 0x1f,
} tl_constraint_kind;

// Methods

typedef enum tl_method_kind {
    TL_METHOD_FUNCTION = 0,
    TL_METHOD_INIT = 1,
    TL_METHOD_GETTER = 2,
    TL_METHOD_SETTER = 3,
    TL_METHOD_MODIFY = 4,
    TL_METHOD_READ = 5,
} tl_method_kind;

enum {
    TL_VTABLE_OFFSET = 0, // in words; with a resilient superclass, from the class's own members
    TL_VTABLE_COUNT = 4,
    TL_VTABLE_SIZE = 8,

    TL_METHOD_FLAGS = 0,
    TL_METHOD_IMPLEMENTATION = 4, // rel
    TL_METHOD_SIZE = 8,
    TL_METHOD_KIND_MASK = 0xf,
    TL_METHOD_IS_INSTANCE = 0x10,
    TL_METHOD_IS_DYNAMIC = 0x20,
    TL_METHOD_IS_ASYNC = 0x40, // on a coroutine it means callee-allocated instead
    TL_METHOD_KNOWN_FLAGS = 0x7f,
    TL_METHOD_DISCRIMINATOR_SHIFT = 16,

    TL_OVERRIDE_CLASS = 0,          // rel?
    TL_OVERRIDE_METHOD = 4,         // rel?
    TL_OVERRIDE_IMPLEMENTATION = 8, // rel
    TL_OVERRIDE_SIZE = 12,
    TL_DEFAULT_OVERRIDE_SIZE = 12,

    TL_ASYNC_ENTRY = 0, // rel, in an async or callee-allocated coroutine function pointer
    TL_ASYNC_CONTEXT_SIZE = 4,
    TL_ASYNC_SIZE = 8,

    TL_DESTRUCTOR_DISCRIMINATOR = 0xbbbf,
};

// Protocols and conformances

typedef enum tl_witness_kind {
    TL_WITNESS_BASE_PROTOCOL = 0,
    TL_WITNESS_FUNCTION = 1,
    TL_WITNESS_INIT = 2,
    TL_WITNESS_GETTER = 3,
    TL_WITNESS_SETTER = 4,
    TL_WITNESS_READ = 5,
    TL_WITNESS_MODIFY = 6,
    TL_WITNESS_ASSOCIATED_TYPE = 7,
    TL_WITNESS_ASSOCIATED_CONFORMANCE = 8,
} tl_witness_kind;

enum {
    TL_PROTOCOL_ENTRY_FLAGS = 0,
    TL_PROTOCOL_ENTRY_DEFAULT = 4, // rel
    TL_PROTOCOL_ENTRY_SIZE = 8,
    TL_PROTOCOL_ENTRY_KIND_MASK = 0xf,
    TL_PROTOCOL_ENTRY_IS_INSTANCE = 0x10,
    TL_PROTOCOL_ENTRY_IS_ASYNC = 0x20, // on a coroutine it means callee-allocated instead
    TL_PROTOCOL_ENTRY_KNOWN_FLAGS = 0x3f,

    TL_CONFORMANCE_PROTOCOL = 0, // rel?
    TL_CONFORMANCE_TYPE = 4,     // rel
    TL_CONFORMANCE_TABLE = 8,    // rel
    TL_CONFORMANCE_FLAGS = 12,
    TL_CONFORMANCE_SIZE = 16,
    TL_CONFORMANCE_REFERENCE_SHIFT = 3,
    TL_CONFORMANCE_IS_RETROACTIVE = 0x40,
    TL_CONFORMANCE_IS_SYNTHESIZED = 0x80,
    TL_CONFORMANCE_CONDITIONS_SHIFT = 8,
    TL_CONFORMANCE_HAS_RESILIENT_WITNESSES = 0x10000,
    TL_CONFORMANCE_HAS_GENERIC_TABLE = 0x20000,
    TL_CONFORMANCE_IS_OF_PROTOCOL = 0x40000,
    TL_CONFORMANCE_HAS_GLOBAL_ACTOR = 0x80000,
    TL_CONFORMANCE_HAS_ISOLATION_CHECK = 0x100000,
    TL_CONFORMANCE_PACKS_SHIFT = 24,
    TL_CONFORMANCE_UNKNOWN_FLAGS = 0xe00007,

    TL_RESILIENT_WITNESS_REQUIREMENT = 0,    // rel?
    TL_RESILIENT_WITNESS_IMPLEMENTATION = 4, // rel
    TL_RESILIENT_WITNESS_SIZE = 8,

    TL_GENERIC_TABLE_WORDS = 0,        // of the pattern
    TL_GENERIC_TABLE_PRIVATE_DATA = 8, // rel
    TL_GENERIC_TABLE_SIZE = 12,

    TL_GLOBAL_ACTOR_TYPE = 0, // rel
    TL_GLOBAL_ACTOR_SIZE = 8,

    TL_WITNESS_TABLE_CONFORMANCE = 0,
    TL_WITNESS_TABLE_FIRST = 8,
    TL_WITNESS_IS_MANGLED_NAME = 0x1,   // the low bit of an associated type's entry
    TL_WITNESS_NAME_IN_PROTOCOL = 0xff, // a first byte that says the name is a protocol's default
};

// Reflection records

enum {
    TL_FIELDS_TYPE_NAME = 0,
    TL_FIELDS_SUPERCLASS = 4,
    TL_FIELDS_KIND = 8,
    TL_FIELDS_RECORD_SIZE = 10,
    TL_FIELDS_COUNT = 12,
    TL_FIELDS_SIZE = 16,

    TL_FIELD_FLAGS = 0,
    TL_FIELD_TYPE = 4, // rel
    TL_FIELD_NAME = 8, // rel
    TL_FIELD_SIZE = 12,
    TL_FIELD_IS_INDIRECT = 0x1,
    TL_FIELD_IS_VAR = 0x2,
    TL_FIELD_IS_ARTIFICIAL = 0x4,
    TL_FIELD_KNOWN_FLAGS = 0x7,
};

/// What symbolic references in a mangled name lead to.
enum {
    TL_OBJC_PROTOCOL_REFERENCE_NAME = 4, // rel to a mangled name
    TL_SHAPE_TYPE = 4,                   // rel to a mangled name
    TL_SHAPE_CACHE_SIZE = 4,             // what a shape that is not unique has in front
};

// Type metadata, by offset from its address point

typedef enum tl_metadata_kind {
    TL_METADATA_CLASS = 0,
    TL_METADATA_STRUCT = 0x200,
    TL_METADATA_ENUM = 0x201,
    TL_METADATA_OPTIONAL = 0x202,
    TL_METADATA_FOREIGN_CLASS = 0x203,
    TL_METADATA_FOREIGN_REFERENCE = 0x204,
    TL_METADATA_OPAQUE = 0x300,
    TL_METADATA_TUPLE = 0x301,
    TL_METADATA_FUNCTION = 0x302,
    TL_METADATA_EXISTENTIAL = 0x303,
    TL_METADATA_METATYPE = 0x304,
    TL_METADATA_OBJC_CLASS_WRAPPER = 0x305,
    TL_METADATA_EXISTENTIAL_METATYPE = 0x306,
    TL_METADATA_EXTENDED_EXISTENTIAL = 0x307,
    TL_METADATA_FIXED_ARRAY = 0x308,
    TL_METADATA_HEAP_LOCAL = 0x400,
    TL_METADATA_HEAP_GENERIC_LOCAL = 0x500,
    TL_METADATA_ERROR_OBJECT = 0x501,
    TL_METADATA_TASK = 0x502,
    TL_METADATA_JOB = 0x503,
    TL_METADATA_LAST_KIND = 0x7ff, // a larger first word is a class's isa
} tl_metadata_kind;

enum {
    TL_METADATA_DESTRUCTOR = -16,
    TL_METADATA_VALUE_WITNESSES = -8,
    TL_METADATA_KIND = 0,

    TL_VALUE_METADATA_DESCRIPTOR = 8,
    TL_VALUE_METADATA_ARGUMENTS = 16,
    TL_WRAPPER_METADATA_CLASS = 8,
    TL_STRUCT_FIELD_OFFSET_SIZE = 4,
    TL_CLASS_FIELD_OFFSET_SIZE = 8,

    TL_CLASS_METADATA_SUPERCLASS = 8,
    TL_CLASS_METADATA_OBJC_DATA = 32,  // only with Objective-C interop
    TL_CLASS_METADATA_OBJC_WORDS = 24, // with interop, added to each offset below
    TL_CLASS_METADATA_FLAGS = 16,
    TL_CLASS_METADATA_INSTANCE_SIZE = 24,
    TL_CLASS_METADATA_ALIGN_MASK = 28,
    TL_CLASS_METADATA_CLASS_SIZE = 32,
    TL_CLASS_METADATA_ADDRESS_POINT = 36,
    TL_CLASS_METADATA_DESCRIPTOR = 40,
    TL_CLASS_METADATA_IVAR_DESTROYER = 48,
    TL_CLASS_METADATA_SIZE = 56,

    TL_CLASS_DATA_IS_SWIFT = 0x3, // the low bits of the Objective-C data word
    TL_CLASS_USES_SWIFT_REFCOUNTING = 0x2,

    TL_OBJECT_METADATA = 0,
    TL_OBJECT_REFCOUNTS = 8,
    TL_OBJECT_HEADER_SIZE = 16,
};

enum {
    TL_VALUE_WITNESS_COPY_BUFFER = 0,
    TL_VALUE_WITNESS_DESTROY = 8,
    TL_VALUE_WITNESS_INIT_COPY = 16,
    TL_VALUE_WITNESS_ASSIGN_COPY = 24,
    TL_VALUE_WITNESS_INIT_TAKE = 32,
    TL_VALUE_WITNESS_ASSIGN_TAKE = 40,
    TL_VALUE_WITNESS_GET_SINGLE_TAG = 48,
    TL_VALUE_WITNESS_STORE_SINGLE_TAG = 56,
    TL_VALUE_WITNESS_SIZE = 64,
    TL_VALUE_WITNESS_STRIDE = 72,
    TL_VALUE_WITNESS_FLAGS = 80,
    TL_VALUE_WITNESS_EXTRA_INHABITANTS = 84,
    TL_VALUE_WITNESS_GET_ENUM_TAG = 88,
    TL_VALUE_WITNESS_PROJECT_ENUM = 96,
    TL_VALUE_WITNESS_INJECT_ENUM_TAG = 104,

    TL_VALUE_ALIGN_MASK = 0xff,
    TL_VALUE_IS_NOT_TRIVIAL = 0x10000,
    TL_VALUE_IS_NOT_INLINE = 0x20000,
    TL_VALUE_IS_NOT_BITWISE_TAKABLE = 0x100000,
    TL_VALUE_HAS_ENUM_WITNESSES = 0x200000,
    TL_VALUE_IS_INCOMPLETE = 0x400000,
    TL_VALUE_IS_NOT_COPYABLE = 0x800000,
    TL_VALUE_IS_NOT_BITWISE_BORROWABLE = 0x1000000,
    TL_VALUE_IS_ADDRESSABLE = 0x2000000,
};

// The runtime's private caches. Not ABI: whatever is read through these is validated.

enum {
    TL_SINGLETON_CACHE_METADATA = 0, // set when the metadata is complete
    TL_SINGLETON_CACHE_ENTRY = 8,    // set when its initialisation starts

    TL_CACHE_READERS = 0,
    TL_CACHE_COUNT = 4,
    TL_CACHE_ELEMENTS = 8,
    TL_CACHE_SIZE = 128,
    TL_CACHE_ELEMENTS_CAPACITY = 0,
    TL_CACHE_ELEMENTS_FIRST = 8,

    TL_CACHE_ENTRY_STATE = 0,
    TL_CACHE_STATE_MASK = 0x7,
    TL_CACHE_STATE_ALLOCATING = 0,
    TL_CACHE_STATE_USABLE = 3, // the class itself is done; its arguments may not be
    TL_CACHE_STATE_COMPLETE = 4,

    TL_SINGLETON_ENTRY_METADATA = 8,
    TL_GENERIC_ENTRY_PACKS = 16, // before Swift 5.9 the metadata stood here
    TL_GENERIC_ENTRY_METADATA = 32,
    TL_WITNESS_ENTRY_TABLE = 0,
    TL_WITNESS_ENTRY_IS_PENDING = 0x1, // in place of the table, while it is being made
    TL_WITNESS_ENTRY_TYPE = 8,
    TL_WITNESS_ENTRY_CONFORMANCE = 16,
};

#endif
