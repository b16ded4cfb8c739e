// Live type metadata from a descriptor or a demangled type. talon/type.h has the lookup by readable name.
//
// All of these run the target's metadata accessors, so they work on this process only, and give complete metadata.
#ifndef TL_META_LOOKUP_H
#define TL_META_LOOKUP_H

#include "base/error.h"
#include "image/image.h"

#include <talon/type.h>

TALON_BEGIN

struct tl_node;

/// What the generic parameters in a type stand for.
typedef struct tl_bindings {
    /// One type a parameter, outermost depth first. Null for a pack, a value, or a parameter that is fixed to a type.
    const talon_type *TALON_NULLABLE const *TALON_NULLABLE types;
    /// How many parameters each depth has.
    const uint8_t *TALON_NULLABLE counts;
    size_t depth_count;
    /// What `Self` means in a class, or null.
    const talon_type *TALON_NULLABLE dynamic_self;
} tl_bindings;

enum {
    TL_GENERIC_ARGUMENT_LIMIT = 64,
    TL_GENERIC_DEPTH_LIMIT = 16,
};

/// Bindings with room for their contents. Don't copy one: `bindings` points into it.
typedef struct tl_bindings_buffer {
    tl_bindings bindings;
    const talon_type *TALON_NULLABLE types[TL_GENERIC_ARGUMENT_LIMIT];
    uint8_t counts[TL_GENERIC_DEPTH_LIMIT];
    size_t type_count;
} tl_bindings_buffer;

/// The generic arguments of a class, struct or enum, with those of the types around it, and `type` as Self. A type that
/// is not generic has none. For a method that a class inherits, pass the ancestor that declares it.
talon_status tl_bindings_of_type(const talon_type *type, tl_bindings_buffer *buffer, talon_error *TALON_NULLABLE error);

/// Adds one more depth: the arguments of a generic method.
talon_status tl_bindings_push(tl_bindings_buffer *buffer, const talon_type *TALON_NONNULL const *types, size_t count,
                              talon_error *TALON_NULLABLE error);

/// The type that `descriptor` declares. A generic one takes an argument for each parameter, those of the types around
/// it first. The runtime checks the requirements and finds the witness tables.
talon_status tl_type_from_descriptor(const void *descriptor,
                                     const talon_type *TALON_NONNULL const *TALON_NULLABLE arguments, size_t count,
                                     const talon_type *TALON_NULLABLE *TALON_NONNULL type,
                                     talon_error *TALON_NULLABLE error);

/// The type that a demangled tree spells, private and local types included. `bindings` may be null if it has no generic
/// parameter. Ownership and `inout` around it are ignored.
talon_status tl_type_from_node(const struct tl_node *node, const tl_bindings *TALON_NULLABLE bindings,
                               const talon_type *TALON_NULLABLE *TALON_NONNULL type, talon_error *TALON_NULLABLE error);

/// Whether the type has a block in it and the process has no Objective-C. The runtime would make its metadata with no
/// value witnesses, and crash on whatever uses that.
bool tl_type_has_unusable_block(const struct tl_node *node);

/// The witness table of `type` for the protocol that a demangled tree names. TALON_ERROR_MISMATCH if it doesn't
/// conform.
talon_status tl_conformance_from_node(const talon_type *type, const struct tl_node *protocol,
                                      const void *TALON_NULLABLE *TALON_NONNULL witness_table,
                                      talon_error *TALON_NULLABLE error);

/// The descriptor of the nominal type or protocol that a demangled tree names, whatever its generic arguments.
talon_status tl_descriptor_from_node(const struct tl_node *node, const void *TALON_NULLABLE *TALON_NONNULL descriptor,
                                     talon_error *TALON_NULLABLE error);

/// The descriptor of the nominal type or protocol with a readable name that has no generic arguments: `Shop.Box`.
talon_status tl_descriptor_find(const char *name, const void *TALON_NULLABLE *TALON_NONNULL descriptor,
                                talon_error *TALON_NULLABLE error);

/// The loaded library or executable at `path`.
talon_status tl_image_of_library(const char *path, const tl_image *TALON_NULLABLE *TALON_NONNULL image,
                                 talon_error *TALON_NULLABLE error);

/// The descriptor of a class, struct or enum; null for any other type.
const void *TALON_NULLABLE tl_type_descriptor(const talon_type *type);

/// `type` itself or the superclass of it that `descriptor` declares; else null.
const talon_type *TALON_NULLABLE tl_type_ancestor(const talon_type *type, const void *descriptor);

TALON_END

#endif
