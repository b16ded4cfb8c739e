// Swift manglings as trees.
//
// A tree is immutable and lives in the arena that it was parsed into. Its text points into the mangled string where it
// can, so that string must outlive it. Subtrees are shared, yet any tree is safe to walk recursively: none is deeper
// than TL_NODE_MAX_DEPTH or unfolds to more than TL_NODE_MAX_WEIGHT nodes.
#ifndef TL_MANGLE_TREE_H
#define TL_MANGLE_TREE_H

#include "base/arena.h"
#include "base/text.h"

TALON_BEGIN

enum {
    TL_NODE_MAX_DEPTH = 512,
    TL_NODE_MAX_WEIGHT = 1 << 20
};

/// An arena over this many 64-bit words holds the tree of nearly any symbol.
enum {
    TL_USUAL_TREE_WORDS = 1024
};

/// What a node is. Brackets list its children; `?` marks one that may be NULL.
typedef enum tl_node_kind {
    // Declaration names.
    TL_NODE_IDENTIFIER,   ///< text
    TL_NODE_OPERATOR,     ///< text; variant: tl_fixity
    TL_NODE_PRIVATE_NAME, ///< [name?]; text: the file's discriminator
    TL_NODE_LOCAL_NAME,   ///< [name]; number: which of that name in the function, from 0
    TL_NODE_RELATED_NAME, ///< [name]; variant: the importer's letter

    // Contexts that are not declarations.
    TL_NODE_MODULE,    ///< text
    TL_NODE_EXTENSION, ///< [extended type, module, GENERICS?]
    TL_NODE_ANONYMOUS, ///< [context, name, LIST of types?]

    // Declarations with no type of their own to stand for. All may be contexts; flags: TL_NODE_STATIC.
    TL_NODE_FUNCTION,              ///< [context, name, LIST of labels?, type]; a label is an IDENTIFIER or NULL
    TL_NODE_INITIALIZER,           ///< [context, PRIVATE_NAME?, labels?, type]; flags: TL_NODE_ALLOCATING
    TL_NODE_VARIABLE,              ///< [context, name, labels?, type]
    TL_NODE_SUBSCRIPT,             ///< [context, PRIVATE_NAME?, labels?, type]
    TL_NODE_MACRO,                 ///< [context, name, labels?, type]
    TL_NODE_PARAMETER_DECLARATION, ///< [context, name, labels?, type]
    TL_NODE_CLOSURE,               ///< [context, NULL, NULL, type?]; number: which, from 0; flags: TL_NODE_IMPLICIT
    TL_NODE_ACCESSOR,              ///< [VARIABLE or SUBSCRIPT]; variant: tl_accessor
    TL_NODE_IMPLIED,               ///< [context]; variant: tl_implied; number: which default argument
    TL_NODE_EXPANSION,      ///< [context, macro name, attached to?, PRIVATE_NAME?]; variant: its letter; number: which
    TL_NODE_EXPANSION_SITE, ///< [module, file, NUMBER line, NUMBER column]

    // Named types: [context, name]. `number` is 0 unless a resolver put something there, such as a descriptor's
    // address.
    TL_NODE_CLASS,
    TL_NODE_STRUCT,
    TL_NODE_ENUM,
    TL_NODE_PROTOCOL,
    TL_NODE_ALIAS,
    TL_NODE_OTHER_NOMINAL,

    // Other types.
    TL_NODE_BOUND,         ///< [named type, argument...]; outer arguments are in that type's context, itself BOUND
    TL_NODE_TUPLE,         ///< [ELEMENT...]
    TL_NODE_FUNCTION_TYPE, ///< children: tl_function_child; variant: tl_convention; flags; text: a C type, if any
    TL_NODE_EXISTENTIAL,   ///< [superclass?, PROTOCOL...]; flags: TL_NODE_ANY_OBJECT. [NULL] alone is Any
    TL_NODE_CONSTRAINED,   ///< [existential, REQUIREMENT...]
    TL_NODE_METATYPE,      ///< [type]; variant: 0, or 't' thin, 'T' thick, 'o' Objective-C
    TL_NODE_EXISTENTIAL_METATYPE, ///< as METATYPE
    TL_NODE_MODIFIED,             ///< [type]; variant: tl_modifier
    TL_NODE_PARAMETER,            ///< a generic parameter; number: see tl_parameter_depth() and tl_parameter_index()
    TL_NODE_MEMBER,               ///< [base type, IDENTIFIER, PROTOCOL?]: an associated type
    TL_NODE_GENERIC,              ///< [GENERICS, type]: the type of a generic declaration
    TL_NODE_DYNAMIC_SELF,         ///< [class]
    TL_NODE_EXISTENTIAL_SELF,
    TL_NODE_BUILTIN,        ///< text: "Builtin.Int64"; variant: the letter after B; flags: the bits of an Int or float
    TL_NODE_BUILTIN_VECTOR, ///< [BUILTIN]; number: how many
    TL_NODE_BUILTIN_ARRAY,  ///< [count, element]
    TL_NODE_INTEGER,        ///< number, as int64_t: the argument of a value generic
    TL_NODE_PACK,           ///< [type...]; variant: 0, or 'd' and 'i' for direct and indirect SIL packs
    TL_NODE_PACK_EXPANSION, ///< [pattern, count type]
    TL_NODE_PACK_ELEMENT,   ///< [type]; number: its level
    TL_NODE_OPAQUE_RESULT,  ///< `some`, within the declaration that returns it; number: which
    TL_NODE_OPAQUE,         ///< [OPAQUE_DECLARATION or UNRESOLVED, LIST of types for each level...]; number: which
    TL_NODE_SUGAR,          ///< [type, type?]; variant: the letter after XS. Debug information only
    TL_NODE_LOWERED_FUNCTION, ///< [LIST of WORDs, GENERICS?, pattern?, invocation?, LOWERED_VALUE...]
    TL_NODE_BOX,              ///< [LIST of fields, GENERICS?, LIST of arguments?]
    TL_NODE_SHAPED,           ///< [shape, type...]: an existential given by a symbolic reference to its shape
    TL_NODE_ERROR_TYPE,
    TL_NODE_UNRESOLVED, ///< for resolvers: stands for anything and prints as its text; number is theirs

    // Parts.
    TL_NODE_ELEMENT,            ///< [type]; text: the label, if any; flags: TL_NODE_VARIADIC
    TL_NODE_GENERICS,           ///< [LIST of NUMBERs: the parameters at each depth, REQUIREMENT...]
    TL_NODE_REQUIREMENT,        ///< [subject, constraint?]; variant: tl_requirement
    TL_NODE_CONFORMANCE,        ///< [type, PROTOCOL, module]
    TL_NODE_OPAQUE_DECLARATION, ///< [declaration]
    TL_NODE_LOWERED_VALUE,      ///< [type]; text: its convention; variant and flags are the printer's
    TL_NODE_LIST,               ///< [node...]; text: what is printed between them
    TL_NODE_NUMBER,
    TL_NODE_CONSTANT, ///< [payload...]; variant: its letter. What was propagated into a clone
    TL_NODE_WORD,     ///< text that is printed as it stands
    TL_NODE_CHANGE,   ///< [payload...]; flags: tl_change. One parameter of a SIGNATURE clone

    // Symbols made from other things. mangle/name.h tells them apart for most callers.
    TL_NODE_DERIVED,        ///< variant: tl_role, whose entry in mangle/roles.h gives the children
    TL_NODE_SPECIALIZATION, ///< [original?, type or CHANGE...]; variant: tl_specialization
    TL_NODE_SUFFIXED,       ///< [symbol]; text: what a later tool appended, such as ".1"
    TL_NODE_SEQUENCE,       ///< [node...]: well-formed pieces that make no whole

    TL_NODE_MARK, ///< never in a finished tree
} tl_node_kind;

/// Bits of tl_node.flags.
enum {
    TL_NODE_STATIC = 1 << 0,
    TL_NODE_ALLOCATING = 1 << 1,
    TL_NODE_IMPLICIT = 1 << 2,
    TL_NODE_VARIADIC = 1 << 3,
    TL_NODE_ANY_OBJECT = 1 << 4,
    TL_NODE_ASYNC = 1 << 5,
    TL_NODE_THROWS = 1 << 6, ///< set for typed throws too
    TL_NODE_SENDABLE = 1 << 7,
    TL_NODE_ISOLATED_ANY = 1 << 8,
    TL_NODE_NONSENDING = 1 << 9, ///< nonisolated(nonsending): the caller's actor is a hidden first parameter
    TL_NODE_SENDING_RESULT = 1 << 10,
    TL_NODE_SERIALIZED = 1 << 11,
    TL_NODE_ASYNC_REMOVED = 1 << 12,
    TL_NODE_DROPS_ARGUMENTS = 1 << 13, ///< a generic specialisation that no longer takes some metatype
    TL_NODE_RETROACTIVE = 1 << 14,     ///< a BOUND type that relies on a retroactive conformance
    TL_NODE_REPRESENTED = 1 << 15,     ///< a specialisation that changes only how the function is represented
};

/// The children of a FUNCTION_TYPE. Parameters are always a TUPLE; the last two may be NULL.
typedef enum tl_function_child {
    TL_FUNCTION_PARAMETERS,
    TL_FUNCTION_RESULT,
    TL_FUNCTION_THROWN,
    TL_FUNCTION_ACTOR,
} tl_function_child;

typedef enum tl_convention {
    TL_CONVENTION_ESCAPING, ///< also the type of every declaration
    TL_CONVENTION_NOESCAPE,
    TL_CONVENTION_AUTOCLOSURE,
    TL_CONVENTION_ESCAPING_AUTOCLOSURE,
    TL_CONVENTION_THIN,
    TL_CONVENTION_UNCURRIED,
    TL_CONVENTION_BLOCK,
    TL_CONVENTION_ESCAPING_BLOCK,
    TL_CONVENTION_C,
} tl_convention;

typedef enum tl_modifier {
    TL_MODIFIER_INOUT,
    TL_MODIFIER_SHARED, ///< borrowing
    TL_MODIFIER_OWNED,  ///< consuming
    TL_MODIFIER_ISOLATED,
    TL_MODIFIER_SENDING,
    TL_MODIFIER_CONST,
    TL_MODIFIER_CONST_VALUE,
    TL_MODIFIER_NO_DERIVATIVE,
    TL_MODIFIER_WEAK,
    TL_MODIFIER_UNOWNED,
    TL_MODIFIER_UNMANAGED, ///< unowned(unsafe)
    TL_MODIFIER_BOX,
} tl_modifier;

typedef enum tl_fixity {
    TL_FIXITY_INFIX,
    TL_FIXITY_PREFIX,
    TL_FIXITY_POSTFIX
} tl_fixity;

typedef enum tl_accessor {
    TL_ACCESSOR_GET,
    TL_ACCESSOR_SET,
    TL_ACCESSOR_MODIFY,
    TL_ACCESSOR_READ,
    TL_ACCESSOR_YIELDING_MUTATE, ///< the callee-allocated coroutines
    TL_ACCESSOR_YIELDING_BORROW,
    TL_ACCESSOR_WILL_SET,
    TL_ACCESSOR_DID_SET,
    TL_ACCESSOR_INIT,
    TL_ACCESSOR_BORROW,
    TL_ACCESSOR_MUTATE,
    TL_ACCESSOR_GLOBAL_GET,
    TL_ACCESSOR_MATERIALIZE,
    TL_ACCESSOR_ADDRESS,
    TL_ACCESSOR_MUTABLE_ADDRESS,
    TL_ACCESSOR_OWNING_ADDRESS,
    TL_ACCESSOR_OWNING_MUTABLE_ADDRESS,
    TL_ACCESSOR_NATIVE_ADDRESS,
    TL_ACCESSOR_NATIVE_MUTABLE_ADDRESS,
    TL_ACCESSOR_PINNING_ADDRESS,
    TL_ACCESSOR_PINNING_MUTABLE_ADDRESS,
} tl_accessor;

/// Functions that have neither name nor mangled type.
typedef enum tl_implied {
    TL_IMPLIED_DEINIT,
    TL_IMPLIED_DEALLOCATING_DEINIT,
    TL_IMPLIED_ISOLATED_DEINIT,
    TL_IMPLIED_IVAR_INITIALIZER,
    TL_IMPLIED_IVAR_DESTROYER,
    // The context of these is the declaration that they serve.
    TL_IMPLIED_DEFAULT_ARGUMENT,
    TL_IMPLIED_INITIAL_VALUE,
    TL_IMPLIED_WRAPPER_BACKING,
    TL_IMPLIED_WRAPPER_FIELD,
    TL_IMPLIED_WRAPPER_PROJECTED,
} tl_implied;

typedef enum tl_requirement {
    TL_REQUIREMENT_PROTOCOL,
    TL_REQUIREMENT_SUPERCLASS,
    TL_REQUIREMENT_SAME_TYPE,
    TL_REQUIREMENT_SAME_SHAPE,
    TL_REQUIREMENT_LAYOUT,  ///< the constraint is a WORD, such as "AnyObject"; number: its letter
    TL_REQUIREMENT_INVERSE, ///< number: 0 for ~Copyable, 1 for ~Escapable
    TL_REQUIREMENT_PACK,    ///< the subject is a parameter pack
    TL_REQUIREMENT_VALUE,   ///< the subject is a value of the constraint's type
} tl_requirement;

typedef enum tl_specialization {
    TL_SPECIALIZATION_GENERIC,
    TL_SPECIALIZATION_RESILIENT,
    TL_SPECIALIZATION_NOT_REABSTRACTED, ///< keeps the convention of the generic original, less its type arguments
    TL_SPECIALIZATION_PRESPECIALIZED,
    TL_SPECIALIZATION_INLINED,
    TL_SPECIALIZATION_PARTIAL,
    TL_SPECIALIZATION_PARTIAL_NOT_REABSTRACTED,
    TL_SPECIALIZATION_SIGNATURE, ///< a CHANGE for each SIL parameter (indirect results first, self last), then the
                                 ///< result
} tl_specialization;

/// What a signature specialisation did to one parameter; 0 is nothing.
typedef enum tl_change {
    TL_CHANGE_DEAD = 1 << 0,
    TL_CHANGE_OWNED_TO_GUARANTEED = 1 << 1,
    TL_CHANGE_GUARANTEED_TO_OWNED = 1 << 2,
    TL_CHANGE_EXPLODED = 1 << 3,
    TL_CHANGE_EXISTENTIAL_TO_GENERIC = 1 << 4,
    TL_CHANGE_BOX_TO_VALUE = 1 << 5,
    TL_CHANGE_BOX_TO_STACK = 1 << 6,
    TL_CHANGE_INOUT_TO_OUT = 1 << 7,
    TL_CHANGE_CLOSURE = 1 << 8,
    TL_CHANGE_SAME_CLOSURE = 1 << 9,
    TL_CHANGE_CONSTANT = 1 << 10,
} tl_change;

typedef struct tl_node tl_node;

/// A node has text only if `length` is not 0.
struct tl_node {
    uint8_t kind; ///< tl_node_kind
    uint8_t variant;
    uint16_t flags;
    uint16_t depth;
    uint16_t count;  ///< of children
    uint32_t weight; ///< nodes in the unfolded tree
    uint32_t length; ///< of text, which has no terminator
    union {
        const char *TALON_NULLABLE text;
        uint64_t number;
    };
    const tl_node *TALON_NULLABLE child[];
};

// Parsing. Each returns NULL if the text is not a mangling, passes a limit, or the arena runs out.

/// Whether `text`, which has a terminator, starts as a Swift symbol does, with or without Mach-O's underscore.
bool tl_is_swift_symbol(const char *text);

/// Parses a symbol such as "$s4Shop4TillC5priceyS2iF", or an Objective-C runtime name such as "_TtC4Shop4Till".
const tl_node *TALON_NULLABLE tl_demangle_symbol(tl_arena *arena, const char *text, size_t length);

/// The first byte of a symbolic reference.
enum {
    TL_REFERENCE_CONTEXT = 0x01,
    TL_REFERENCE_INDIRECT_CONTEXT = 0x02,
    TL_REFERENCE_ACCESSOR = 0x09,
    TL_REFERENCE_UNIQUE_SHAPE = 0x0a,
    TL_REFERENCE_SHAPE = 0x0b,
    TL_REFERENCE_OBJC_PROTOCOL = 0x0c,
};

/// Gives the node that a symbolic reference stands for, or NULL to fail the parse. The reference points `offset` bytes
/// from the start of the mangling, which may be before it. The node may be from any arena that outlives the tree, so
/// it can be cached: a named type without generic arguments, an OPAQUE_DECLARATION, or UNRESOLVED. It may parse too.
typedef const tl_node *TALON_NULLABLE (*tl_resolver)(void *TALON_NULLABLE context, uint8_t kind, int64_t offset);

/// Parses the bare mangling of a type, as metadata holds it. With no resolver, a symbolic reference fails the parse.
/// The mangling of an extension's or anonymous context's subject, which is any declaration, is accepted too.
const tl_node *TALON_NULLABLE tl_demangle_type(tl_arena *arena, const char *text, size_t length,
                                               tl_resolver TALON_NULLABLE resolve, void *TALON_NULLABLE context);

/// The length of the mangling at `text`, whose references may hold zero bytes; SIZE_MAX if it does not end by `limit`.
size_t tl_mangling_length(const char *text, size_t limit);

// Building. Each returns NULL if the arena runs out or a limit is passed.

/// Copies the `count` children, which may be NULL. Set the other fields before sharing the node.
tl_node *TALON_NULLABLE tl_node_make(tl_arena *arena, tl_node_kind kind, size_t count,
                                     const tl_node *TALON_NULLABLE const *TALON_NULLABLE children);

/// A MODULE, IDENTIFIER, WORD or UNRESOLVED. The text is not copied.
tl_node *TALON_NULLABLE tl_node_make_text(tl_arena *arena, tl_node_kind kind, const char *text, size_t length);

/// A named type. The name is not copied. A NULL `context` gives NULL, so calls can be chained and checked once.
tl_node *TALON_NULLABLE tl_node_make_nominal(tl_arena *arena, tl_node_kind kind, const tl_node *TALON_NULLABLE context,
                                             const char *name, size_t length);

// Reading.

static inline bool tl_node_is_nominal(const tl_node *node) {
    return node->kind >= TL_NODE_CLASS && node->kind <= TL_NODE_OTHER_NOMINAL;
}
static inline bool tl_node_is_type(const tl_node *node) {
    return node->kind >= TL_NODE_CLASS && node->kind <= TL_NODE_UNRESOLVED;
}
static inline uint32_t tl_parameter_depth(const tl_node *parameter) {
    return (uint32_t)(parameter->number >> 32);
}
static inline uint32_t tl_parameter_index(const tl_node *parameter) {
    return (uint32_t)parameter->number;
}

/// Whether the node's text is exactly `text`.
bool tl_node_has_text(const tl_node *node, const char *text);

/// Whether `type`, with or without generic arguments, is the standard library's `name`: "Int", "Optional".
bool tl_node_is_standard(const tl_node *type, const char *name);

/// The named type under any BOUND and EXTENSION; any other node is returned as it is.
const tl_node *tl_node_unbound(const tl_node *node);

/// Whether two trees say the same. What resolvers stored in named types is ignored.
bool tl_node_equal(const tl_node *TALON_NULLABLE a, const tl_node *TALON_NULLABLE b);

// Writing. Text from a mangling is appended as it stands: escape it before it reaches a terminal.

typedef enum tl_print_style {
    TL_PRINT_TOOLCHAIN, ///< exactly as `swift demangle --compact`: "[Swift.Int : Swift.String]?"
    TL_PRINT_SOURCE,    ///< as that, without private discriminators and "(extension in M):", and with "[K: V]"
} tl_print_style;

void tl_node_print(tl_text *out, const tl_node *node, tl_print_style style);

/// Appends a bare mangling of `type` that the Swift runtime can look up. False if it has none (UNRESOLVED, `some`,
/// types local to a function). The runtime finds private types by descriptor only, not by this name.
bool tl_mangle_type(tl_text *out, const tl_node *type);

TALON_END

#endif
