// Context descriptors: modules, extensions, protocols and types, in a file or in this process.
//
// Nothing here needs symbols, allocates or runs target code. A record that is damaged gives TALON_ERROR_MALFORMED, and
// one with a kind or flag that Talon does not know gives TALON_ERROR_UNSUPPORTED. meta/names.h gives names and types.
#ifndef TL_META_CONTEXT_H
#define TL_META_CONTEXT_H

#include "base/error.h"
#include "image/image.h"
#include "meta/abi.h"

TALON_BEGIN

/// `count` records that lie one after another, all of them readable.
typedef struct tl_records {
    tl_address first;
    uint32_t count;
} tl_records;

/// A generic signature. It includes the parameters and requirements of the contexts around it, outermost first.
typedef struct tl_generic_context {
    tl_records parameters;  ///< One byte each: see tl_generic_parameter_at().
    tl_records constraints; ///< See tl_constraint_read().
    tl_records packs;
    uint16_t shape_count; ///< The arguments begin with this many pack lengths.
    uint16_t key_count;   ///< Words of arguments: pack lengths, then key parameters, then witness tables.
    tl_address cache;     ///< Of a type: where the runtime keeps its instantiations, or 0.
    tl_address pattern;   ///< Of a type: what they are made from.
} tl_generic_context;

typedef struct tl_context {
    const tl_memory *memory;
    tl_address address;
    tl_context_kind kind;
    uint16_t flags; ///< Those of its kind: TL_TYPE_*, TL_CLASS_*, TL_PROTOCOL_*.
    bool is_generic;
    bool is_unique;    ///< False for an imported C type, of which each user has a descriptor.
    bool has_inverses; ///< It is ~Copyable or ~Escapable.
    tl_pointer parent;
    const char *name; ///< Unqualified; empty for a context that has none.
    tl_generic_context generics;
    tl_address trailer; ///< What follows the fixed part and the generic signature.
} tl_context;

talon_status tl_context_read(const tl_memory *memory, tl_address address, tl_context *context,
                             talon_error *TALON_NULLABLE error);

static inline bool tl_context_is_type(const tl_context *context) {
    return context->kind >= TL_CONTEXT_CLASS;
}

// An image's lists. Each entry is read by itself, so a damaged one costs only that one.

size_t tl_image_type_count(const tl_image *image);
size_t tl_image_protocol_count(const tl_image *image);
size_t tl_image_conformance_count(const tl_image *image);

/// The address of a descriptor; 0 for an entry that is padding, or that refers to another image. A generic type is
/// listed again for each of its prespecialisations.
talon_status tl_image_type_at(const tl_image *image, size_t index, tl_address *descriptor,
                              talon_error *TALON_NULLABLE error);
talon_status tl_image_protocol_at(const tl_image *image, size_t index, tl_address *descriptor,
                                  talon_error *TALON_NULLABLE error);
talon_status tl_image_conformance_at(const tl_image *image, size_t index, tl_address *descriptor,
                                     talon_error *TALON_NULLABLE error);

/// An entry of the list of types as it stands, whichever image it leads to.
talon_status tl_image_type_record(const tl_image *image, size_t index, tl_pointer *descriptor,
                                  talon_error *TALON_NULLABLE error);

// Generic signatures

typedef struct tl_generic_parameter {
    tl_generic_parameter_kind kind;
    bool is_key; ///< It has a word among the arguments. One that is fixed to another type has none.
} tl_generic_parameter;

/// `index` counts through all depths, and is below `context->generics.parameters.count`.
tl_generic_parameter tl_generic_parameter_at(const tl_context *context, uint32_t index);

enum {
    TL_CONTEXT_MAX_DEPTH = 256 ///< How deeply contexts may nest.
};

/// Stores how many parameters each depth of the signature has, outermost first, and how many depths there are.
talon_status tl_generic_depths(const tl_context *context, uint16_t *counts, size_t capacity, size_t *depth_count,
                               talon_error *TALON_NULLABLE error);

/// One requirement of a generic signature. tl_constraint_node() gives it as a tree.
typedef struct tl_constraint {
    tl_constraint_kind kind;
    bool is_key; ///< It has a witness table among the arguments.
    bool is_pack;
    bool is_objc;        ///< `protocol` is an Objective-C protocol.
    tl_address subject;  ///< A mangled type.
    tl_address type;     ///< A mangled type: of SAME_TYPE, BASE_CLASS and SAME_SHAPE.
    tl_pointer protocol; ///< Of PROTOCOL.
    uint16_t inverses;   ///< Of INVERSES: TL_INVERTIBLE_*.
} tl_constraint;

talon_status tl_constraint_read(const tl_memory *memory, tl_records constraints, uint32_t index,
                                tl_constraint *constraint, talon_error *TALON_NULLABLE error);

// Classes, structs and enums. meta/class.h has what only classes have.

typedef struct tl_nominal {
    tl_context context;
    tl_address accessor;        ///< The function that returns the metadata.
    tl_records fields;          ///< Empty also when the module was built without reflection.
    uint32_t field_count;       ///< Its own stored properties, or its cases.
    uint32_t payload_count;     ///< Of an enum: the cases with a payload, which come first.
    uint32_t field_offsets;     ///< Where the offsets are, in words: see meta/metadata.h.
    tl_address lazy_cache;      ///< Of a type that is not generic and is completed on first use; otherwise 0.
    tl_address lazy_metadata;   ///< Its metadata, unless the runtime has to allocate that.
    tl_address lazy_pattern;    ///< What the runtime then makes it from.
    tl_address superclass_link; ///< Of a class with resilient ancestry: where it refers to its superclass.
    tl_address trailer;         ///< What follows the records on initialisation.
} tl_nominal;

/// Fails for a context that is not a class, struct or enum.
talon_status tl_nominal_read(const tl_memory *memory, tl_address descriptor, tl_nominal *nominal,
                             talon_error *TALON_NULLABLE error);

/// The TL_INVERTIBLE_* protocols that the type does not conform to unconditionally.
talon_status tl_nominal_inverses(const tl_nominal *nominal, uint16_t *inverses, talon_error *TALON_NULLABLE error);

typedef struct tl_field_record {
    const char *name; ///< Empty if the module was built without reflection names.
    tl_address type;  ///< A mangled type; 0 for a case with no payload.
    bool is_var;
    bool is_indirect;
    bool is_artificial; ///< The compiler added it, as it does an actor's queue.
} tl_field_record;

/// `index` is below `nominal->fields.count`.
talon_status tl_field_record_read(const tl_nominal *nominal, uint32_t index, tl_field_record *field,
                                  talon_error *TALON_NULLABLE error);

// For the readers of records

/// Fails with TALON_ERROR_MALFORMED: "the `what` at 0x... is damaged".
talon_status tl_fail_record(talon_error *TALON_NULLABLE error, const char *what, tl_address address);

/// Fails with TALON_ERROR_UNSUPPORTED, and shows the flags.
talon_status tl_fail_unknown(talon_error *TALON_NULLABLE error, const char *what, tl_address address, uint32_t flags);

/// Follows a 32-bit offset whose low bit says that it leads to a cell with the pointer. `tag_mask` has further low bits
/// that are not part of the offset.
bool tl_read_indirectable(const tl_memory *memory, tl_address address, uint32_t tag_mask, tl_pointer *out);

/// Takes `count` records of `size` bytes from `*at`, and moves it past them. False unless all are readable.
bool tl_take_records(const tl_memory *memory, tl_address *at, uint32_t count, uint32_t size, tl_records *records);

/// As tl_take_records(), where a 32-bit count comes first.
bool tl_take_counted_records(const tl_memory *memory, tl_address *at, uint32_t size, tl_records *records);

/// Which of the records, each of `size` bytes, lies at `address`. False if none does.
static inline bool tl_records_index(tl_records records, uint32_t size, tl_address address, uint32_t *index) {
    const uint64_t distance = address - records.first;
    *index = (uint32_t)(distance / size);
    return distance % size == 0 && distance / size < records.count;
}

/// Values inside a record whose bytes are known to be there.
static inline uint32_t tl_record_u32(const void *record, size_t offset) {
    uint32_t value;
    memcpy(&value, (const char *)record + offset, sizeof value);
    return value;
}

static inline uint16_t tl_record_u16(const void *record, size_t offset) {
    uint16_t value;
    memcpy(&value, (const char *)record + offset, sizeof value);
    return value;
}

/// Follows the 32-bit offset at `offset` in the record that lies at `address`. An offset of 0 gives 0.
static inline tl_address tl_record_relative(const void *record, tl_address address, size_t offset) {
    const int32_t distance = (int32_t)tl_record_u32(record, offset);
    return distance ? address + offset + (uint64_t)(int64_t)distance : 0;
}

TALON_END

#endif
