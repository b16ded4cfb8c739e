// Where the names and generic parameters in a type's tree get their meaning: a file or this process, and a signature.
#ifndef TL_META_SCOPE_H
#define TL_META_SCOPE_H

#include "arch/register_use.h"
#include "mangle/signature.h"
#include "meta/lookup.h"
#include "meta/names.h"

TALON_BEGIN

/// A function's whole generic signature: that of its type, its extension and itself.
typedef struct tl_generics {
    uint8_t counts[TL_GENERIC_DEPTH_LIMIT]; ///< The parameters at each depth.
    size_t depth_count;
    size_t context_depth_count; ///< How many of the depths belong to the enclosing type.
    size_t parameter_count;
    /// REQUIREMENT nodes. Conformances come in the compiler's order, and none of them implies another.
    const tl_node *TALON_NONNULL *TALON_NULLABLE requirements;
    size_t requirement_count;
    /// The enclosing type with its parameters as arguments, or a protocol's Self. Null for a free function.
    const tl_node *TALON_NULLABLE self;
} tl_generics;

/// It serves one thread at a time. Its trees live in `namer.arena`.
typedef struct tl_scope {
    const tl_image *TALON_NULLABLE image; ///< A file, or null for this process.
    tl_target target;
    tl_namer namer;
    tl_type_finder finder;
    tl_map resilience; ///< For a file: what is known, by the address of a descriptor or of the image.
    tl_code_reader *TALON_NULLABLE read_code; ///< For this process.
    tl_generics generics;
    // The state of one tl_layout_of().
    unsigned depth, steps;
    bool is_abstract; ///< Inside a generic argument, where every metatype is a pointer.
} tl_scope;

tl_scope tl_scope_make(const tl_image *TALON_NULLABLE file, tl_arena *arena);

/// Frees the scope's tables, but not its trees.
void tl_scope_free(tl_scope *scope);

/// The descriptor of a named type or protocol. TALON_ERROR_NOT_FOUND if it is not in the file or process.
talon_status tl_scope_descriptor(tl_scope *scope, const tl_node *type, tl_address *descriptor,
                                 talon_error *TALON_NULLABLE error);

tl_register_use tl_scope_register_use(const tl_scope *scope, tl_address entry, tl_input_register which);

/// Whether the compiler of the code at `entry`, or if that is 0 of the program, returns small typed errors in
/// registers.
talon_status tl_scope_returns_errors_directly(const tl_scope *scope, tl_address entry, bool *is_direct,
                                              talon_error *TALON_NULLABLE error);

/// Fails with TALON_ERROR_UNSUPPORTED: the type's name, a space, and `reason`.
talon_status tl_refuse_type(talon_error *TALON_NULLABLE error, const tl_node *type, const char *reason);

/// The type's name in the arena, or null.
const char *TALON_NULLABLE tl_type_spelling(tl_arena *arena, const tl_node *type);

/// Whether the named type or protocol is declared in `module`, at any depth.
bool tl_type_is_in_module(const tl_node *type, const char *module);

/// The tree of a live type.
talon_status tl_node_from_type(tl_arena *arena, const talon_type *type,
                               const tl_node *TALON_NULLABLE *TALON_NONNULL node, talon_error *TALON_NULLABLE error);

// Generic parameters in trees (substitute.c)

/// The arguments of a named type and of the types around it, outermost first.
typedef struct tl_arguments {
    const tl_node *TALON_NULLABLE types[TL_GENERIC_ARGUMENT_LIMIT];
    uint8_t counts[TL_GENERIC_DEPTH_LIMIT];
    size_t count, depth_count;
} tl_arguments;

talon_status tl_arguments_of(const tl_node *type, tl_arguments *arguments, talon_error *TALON_NULLABLE error);

/// `type` with each parameter replaced by its argument. Null past a limit, or if a parameter has no argument.
const tl_node *TALON_NULLABLE tl_substitute(tl_arena *arena, const tl_node *type, const tl_arguments *arguments);

const tl_node *TALON_NULLABLE tl_parameter_node(tl_arena *arena, size_t depth, size_t index);

/// The position of a PARAMETER among all depths; SIZE_MAX if there is no such one.
size_t tl_parameter_position(const uint8_t *counts, size_t depth_count, const tl_node *parameter);

/// Whether a generic parameter of `depth` or deeper occurs anywhere in the tree.
bool tl_mentions_parameter(const tl_node *TALON_NULLABLE node, uint32_t depth);

/// Whether `type` is a generic parameter, or an associated type of one.
bool tl_is_type_parameter(const tl_node *type);

/// The compiler's order of type parameters: negative, zero or positive.
int tl_compare_type_parameters(const tl_node *a, const tl_node *b);

/// The order of the bytes of two identifiers or modules.
int tl_compare_names(const tl_node *a, const tl_node *b);

// Generic signatures (generics.c)

/// Sets `scope->generics` to the signature of a function. Packs and value generics are refused.
talon_status tl_generics_enter(tl_scope *scope, const tl_signature *signature, talon_error *TALON_NULLABLE error);

/// What a same-type requirement makes of a type parameter: a concrete type or an earlier parameter. Otherwise null.
const tl_node *TALON_NULLABLE tl_generics_alias(const tl_generics *generics, const tl_node *parameter);

/// The class that a type parameter must inherit from, or null.
const tl_node *TALON_NULLABLE tl_generics_superclass(const tl_generics *generics, const tl_node *parameter);

// Protocols (protocol_traits.c)

typedef struct tl_protocol_traits {
    bool has_witness_table; ///< False for marker and Objective-C protocols.
    bool is_class_bound;
} tl_protocol_traits;

talon_status tl_protocol_traits_of(tl_scope *scope, const tl_node *protocol, tl_protocol_traits *traits,
                                   talon_error *TALON_NULLABLE error);

/// Whether `protocol` is `ancestor` or refines it.
talon_status tl_protocol_implies(tl_scope *scope, const tl_node *protocol, const tl_node *ancestor, bool *implies,
                                 talon_error *TALON_NULLABLE error);

/// Whether the signature, or a protocol in it, lets only classes stand for a type parameter.
talon_status tl_parameter_is_class_bound(tl_scope *scope, const tl_node *parameter, bool *is_bound,
                                         talon_error *TALON_NULLABLE error);

TALON_END

#endif
