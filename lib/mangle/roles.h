// Every symbol that the compiler derives from a type, a declaration or another symbol: the variants of TL_NODE_DERIVED.
//
// One row drives parsing, printing and classification. It gives the role's name, its letters in a mangling, its
// operands, its sort (see classify.c) and its text. The operands become the node's children, in order. In the text, %N
// is a child, and a part in braces is left out when its child is NULL.
//
// Operands that come before the letters:
//   t type          n named type     p protocol        c conformance      m module         x context
//   e declaration   f symbol, if any g anything        i identifier       v variable names
//   s GENERICS, if any               S GENERICS        T types, run together               U types, with commas
//   a associated type                l path of them    L path, or a type
//   k conformance path               K list of them, NULL if empty        r conformance reference
// Operands that follow them:
//   # index         D index that may be unknown        q serialized, if so                 E error flag
//   B bridging      W value witness  A derivative      F differentiability                 P R Q index sets
#ifndef TL_MANGLE_ROLES_H
#define TL_MANGLE_ROLES_H

// clang-format off
#define TL_LETTERED_ROLES(X) \
    X(METADATA, 'N', 0, 0, "t", DATA, "type metadata for %0") \
    X(FULL_METADATA, 'M', 'f', 0, "t", DATA, "full type metadata for %0") \
    X(METADATA_PATTERN, 'M', 'P', 0, "t", DATA, "generic type metadata pattern for %0") \
    X(METADATA_ACCESSOR, 'M', 'a', 0, "t", CODE, "type metadata accessor for %0") \
    X(METADATA_CACHE, 'M', 'L', 0, "t", DATA, "lazy cache variable for type metadata for %0") \
    X(DEMANGLING_CACHE, 'M', 'D', 0, "t", DATA, "demangling cache variable for type metadata for %0") \
    X(COMPLETION, 'M', 'r', 0, "t", CODE, "type metadata completion function for %0") \
    X(INSTANTIATION, 'M', 'i', 0, "t", CODE, "type metadata instantiation function for %0") \
    X(INSTANTIATION_CACHE, 'M', 'I', 0, "t", DATA, "type metadata instantiation cache for %0") \
    X(SINGLETON_CACHE, 'M', 'l', 0, "t", DATA, "type metadata singleton initialization cache for %0") \
    X(METACLASS, 'M', 'm', 0, "t", DATA, "metaclass for %0") \
    X(TYPE_DESCRIPTOR, 'M', 'n', 0, "t", DATA, "nominal type descriptor for %0") \
    X(METHOD_LOOKUP, 'M', 'u', 0, "t", CODE, "method lookup function for %0") \
    X(OBJC_UPDATE, 'M', 'U', 0, "t", CODE, "ObjC metadata update function for %0") \
    X(OBJC_STUB, 'M', 's', 0, "t", DATA, "ObjC resilient class stub for %0") \
    X(FULL_OBJC_STUB, 'M', 't', 0, "t", DATA, "full ObjC resilient class stub for %0") \
    X(BASE_OFFSET, 'M', 'o', 0, "t", DATA, "class metadata base offset for %0") \
    X(CANONICAL_ACCESSOR, 'M', 'b', 0, "t", CODE, "canonical specialized generic type metadata accessor for %0") \
    X(CANONICAL_METACLASS, 'M', 'M', 0, "t", DATA, "specialized generic metaclass for %0") \
    X(CANONICAL_TOKEN, 'M', 'z', 0, "t", DATA, \
      "flag for loading of canonical specialized generic type metadata for %0") \
    X(NONCANONICAL_METADATA, 'M', 'N', 0, "t", DATA, "noncanonical specialized generic type metadata for %0") \
    X(NONCANONICAL_CACHE, 'M', 'J', 0, "g", DATA, \
      "cache variable for noncanonical specialized generic type metadata for %0") \
    X(CACHE, 'M', 'K', 0, "g", DATA, "metadata instantiation cache for %0") \
    X(UNIQUABLE, 'M', 'q', 0, "g", DATA, "uniquable %0") \
    X(PROTOCOL_DESCRIPTOR, 'M', 'p', 0, "p", DATA, "protocol descriptor for %0") \
    X(CONFORMANCE_DESCRIPTOR, 'M', 'c', 0, "c", DATA, "protocol conformance descriptor for %0") \
    X(SELF_CONFORMANCE, 'M', 'S', 0, "p", DATA, "protocol self-conformance descriptor for %0") \
    X(PROPERTY_DESCRIPTOR, 'M', 'V', 0, "e", DATA, "property descriptor for %0") \
    X(OPAQUE_DESCRIPTOR, 'M', 'Q', 0, "g", DATA, "opaque type descriptor for %0") \
    X(OPAQUE_ACCESSOR, 'M', 'g', 0, "g", CODE, "opaque type descriptor accessor for %0") \
    X(OPAQUE_ACCESSOR_BODY, 'M', 'h', 0, "g", CODE, "opaque type descriptor accessor impl for %0") \
    X(OPAQUE_ACCESSOR_KEY, 'M', 'j', 0, "g", DATA, "opaque type descriptor accessor key for %0") \
    X(OPAQUE_ACCESSOR_VARIABLE, 'M', 'k', 0, "g", DATA, "opaque type descriptor accessor var for %0") \
    X(FIELD_DESCRIPTOR, 'M', 'F', 0, "t", DATA, "reflection metadata field descriptor %0") \
    X(BUILTIN_DESCRIPTOR, 'M', 'B', 0, "t", DATA, "reflection metadata builtin descriptor %0") \
    X(ASSOCIATED_TYPES, 'M', 'A', 0, "c", DATA, "reflection metadata associated type descriptor %0") \
    X(SUPERCLASS_DESCRIPTOR, 'M', 'C', 0, "n", DATA, "reflection metadata superclass descriptor %0") \
    X(MODULE_DESCRIPTOR, 'M', 'X', 'M', "m", DATA, "module descriptor %0") \
    X(EXTENSION_DESCRIPTOR, 'M', 'X', 'E', "x", DATA, "extension descriptor %0") \
    X(ANONYMOUS_DESCRIPTOR, 'M', 'X', 'X', "x", DATA, "anonymous descriptor %0") \
    X(NAMED_ANONYMOUS_DESCRIPTOR, 'M', 'X', 'Y', "xi", DATA, "anonymous descriptor %0") \
    X(PARAMETER_REFERENCE, 'M', 'X', 'A', "tl", DATA, "generic parameter reference for associated type %0%1") \
    X(PROTOCOL_RECORD, 'H', 'r', 0, "p", DATA, "protocol descriptor runtime record for %0") \
    X(TYPE_RECORD, 'H', 'n', 0, "t", DATA, "nominal type descriptor runtime record for %0") \
    X(OPAQUE_RECORD, 'H', 'o', 0, "g", DATA, "opaque type descriptor runtime record for %0") \
    X(CONFORMANCE_RECORD, 'H', 'c', 0, "c", DATA, "protocol conformance descriptor runtime record for %0") \
    X(FUNCTION_RECORD, 'H', 'F', 0, "f", DATA, "accessible function runtime record for %0") \
    X(VALUE_WITNESS_TABLE, 'W', 'V', 0, "t", DATA, "value witness table for %0") \
    X(WITNESS_TABLE, 'W', 'P', 0, "c", DATA, "protocol witness table for %0") \
    X(WITNESS_PATTERN, 'W', 'p', 0, "c", DATA, "protocol witness table pattern for %0") \
    X(SELF_WITNESS_TABLE, 'W', 'S', 0, "p", DATA, "protocol self-conformance witness table for %0") \
    X(WITNESS_ACCESSOR, 'W', 'a', 0, "c", CODE, "protocol witness table accessor for %0") \
    X(GENERIC_WITNESS_TABLE, 'W', 'G', 0, "c", DATA, "generic protocol witness table for %0") \
    X(RESILIENT_WITNESS_TABLE, 'W', 'r', 0, "c", DATA, "resilient protocol witness table for %0") \
    X(WITNESS_INSTANTIATION, 'W', 'I', 0, "c", CODE, \
      "instantiation function for generic protocol witness table for %0") \
    X(LAZY_WITNESS_ACCESSOR, 'W', 'l', 0, "tc", CODE, \
      "lazy protocol witness table accessor for type %0 and conformance %1") \
    X(LAZY_WITNESS_CACHE, 'W', 'L', 0, "tc", DATA, \
      "lazy protocol witness table cache variable for type %0 and conformance %1") \
    X(ASSOCIATED_TYPE_ACCESSOR, 'W', 't', 0, "ci", CODE, "associated type metadata accessor for %1 in %0") \
    X(ASSOCIATED_WITNESS_ACCESSOR, 'W', 'T', 0, "clt", CODE, \
      "associated type witness table accessor for %1 : %2 in %0") \
    X(BASE_WITNESS_ACCESSOR, 'W', 'b', 0, "ct", CODE, "base witness table accessor for %1 in %0") \
    X(FIELD_OFFSET, 'W', 'v', 'd', "e", DATA, "direct field offset for %0") \
    X(INDIRECT_FIELD_OFFSET, 'W', 'v', 'i', "e", DATA, "indirect field offset for %0") \
    X(ENUM_CASE, 'W', 'C', 0, "e", DATA, "enum case for %0") \
    X(ONCE_FUNCTION, 'W', 'Z', 0, "xv", CODE, "one-time initialization function for %1") \
    X(ONCE_TOKEN, 'W', 'z', 0, "xv", DATA, "one-time initialization token for %1") \
    X(OUTLINED_COPY, 'W', 'O', 'y', "ts", OUTLINED, "outlined copy of %0{%1}") \
    X(OUTLINED_CONSUME, 'W', 'O', 'e', "ts", OUTLINED, "outlined consume of %0{%1}") \
    X(OUTLINED_RETAIN, 'W', 'O', 'r', "ts", OUTLINED, "outlined retain of %0") \
    X(OUTLINED_RELEASE, 'W', 'O', 's', "ts", OUTLINED, "outlined release of %0") \
    X(OUTLINED_TAKE, 'W', 'O', 'b', "ts", OUTLINED, "outlined init with take of %0") \
    X(OUTLINED_DIRECT_TAKE, 'W', 'O', 'B', "ts", OUTLINED, "outlined init with take of %0") \
    X(OUTLINED_INIT, 'W', 'O', 'c', "ts", OUTLINED, "outlined init with copy of %0") \
    X(OUTLINED_DIRECT_INIT, 'W', 'O', 'C', "ts", OUTLINED, "outlined init with copy of %0") \
    X(OUTLINED_MOVE, 'W', 'O', 'd', "ts", OUTLINED, "outlined assign with take of %0") \
    X(OUTLINED_DIRECT_MOVE, 'W', 'O', 'D', "ts", OUTLINED, "outlined assign with take of %0") \
    X(OUTLINED_ASSIGN, 'W', 'O', 'f', "ts", OUTLINED, "outlined assign with copy of %0") \
    X(OUTLINED_DIRECT_ASSIGN, 'W', 'O', 'F', "ts", OUTLINED, "outlined assign with copy of %0") \
    X(OUTLINED_DESTROY, 'W', 'O', 'h', "ts", OUTLINED, "outlined destroy of %0") \
    X(OUTLINED_DIRECT_DESTROY, 'W', 'O', 'H', "ts", OUTLINED, "outlined destroy of %0") \
    X(OUTLINED_STORE_TAG, 'W', 'O', 'i', "ts#", OUTLINED, "outlined enum tag store of %0") \
    X(OUTLINED_PROJECT, 'W', 'O', 'j', "ts#", OUTLINED, "outlined enum project data for load of %0") \
    X(OUTLINED_GET_TAG, 'W', 'O', 'g', "ts", OUTLINED, "outlined enum get tag of %0") \
    X(REQUIREMENTS_BASE, 'T', 'L', 0, "p", DATA, "protocol requirements base descriptor for %0") \
    X(ASSOCIATED_TYPE, 'T', 'l', 0, "a", DATA, "associated type descriptor for %0") \
    X(DEFAULT_ASSOCIATED_TYPE, 'T', 'M', 0, "a", CODE, "default associated type metadata accessor for %0") \
    X(ASSOCIATED_CONFORMANCE, 'T', 'n', 0, "tLp", DATA, "associated conformance descriptor for %0.%1: %2") \
    X(DEFAULT_CONFORMANCE, 'T', 'N', 0, "tLp", CODE, "default associated conformance accessor for %0.%1: %2") \
    X(BASE_CONFORMANCE, 'T', 'b', 0, "tp", DATA, "base conformance descriptor for %0: %1") \
    X(CONTINUATION_PROTOTYPE, 'T', 'C', 0, "t", CODE, "coroutine continuation prototype for %0") \
    X(METHOD_DESCRIPTOR, 'T', 'q', 0, "e", METHOD_DESCRIPTOR, "method descriptor for %0") \
    X(DISPATCH_THUNK, 'T', 'j', 0, "e", DISPATCH_THUNK, "dispatch thunk of %0") \
    X(CURRY_THUNK, 'T', 'c', 0, "e", THUNK, "curry thunk of %0") \
    X(IDENTITY_THUNK, 'T', 'T', 'I', "e", THUNK, "identity thunk of %0") \
    X(WITNESS_THUNK, 'T', 'W', 0, "ce", WITNESS_THUNK, "protocol witness for %1 in conformance %0") \
    X(SELF_WITNESS_THUNK, 'T', 'S', 0, "e", WITNESS_THUNK, "protocol self-conformance witness for %0") \
    X(VTABLE_THUNK, 'T', 'V', 0, "ee", VTABLE_THUNK, "vtable thunk for %1 dispatching to %0") \
    X(OBJC_THUNK, 'T', 'o', 0, "f", OBJC_THUNK, "@objc %0") \
    X(NATIVE_THUNK, 'T', 'O', 0, "f", THUNK, "@nonobjc %0") \
    X(DYNAMIC_THUNK, 'T', 'D', 0, "f", THUNK, "dynamic %0") \
    X(SUPER_THUNK, 'T', 'd', 0, "f", THUNK, "super %0") \
    X(DISTRIBUTED_THUNK, 'T', 'E', 0, "f", THUNK, "distributed thunk %0") \
    X(DISTRIBUTED_ACCESSOR, 'T', 'F', 0, "f", THUNK, "distributed accessor for %0") \
    X(REPLACEABLE_BODY, 'T', 'I', 0, "f", THUNK, "dynamically replaceable thunk for %0") \
    X(REPLACEABLE_KEY, 'T', 'x', 0, "f", DATA, "dynamically replaceable key for %0") \
    X(REPLACEABLE_VARIABLE, 'T', 'X', 0, "f", DATA, "dynamically replaceable variable for %0") \
    X(BACK_DEPLOYMENT_THUNK, 'T', 'w', 'b', "f", THUNK, "back deployment thunk for %0") \
    X(BACK_DEPLOYMENT_FALLBACK, 'T', 'w', 'B', "f", THUNK, "back deployment fallback for %0") \
    X(HAS_SYMBOL, 'T', 'w', 'S', "f", CODE, "#_hasSymbol query for %0") \
    X(DEFAULT_OVERRIDE, 'T', 'w', 'd', "f", THUNK, "default override of %0") \
    X(COROUTINE_POINTER, 'T', 'w', 'c', "f", COROUTINE_POINTER, "coro function pointer to %0") \
    X(ASYNC_POINTER, 'T', 'u', 0, "f", ASYNC_POINTER, "async function pointer to %0") \
    X(AWAIT_RESUME, 'T', 'Q', 0, "f#", CONTINUATION, "(%1) await resume partial function for %0") \
    X(SUSPEND_RESUME, 'T', 'Y', 0, "f#", CONTINUATION, "(%1) suspend resume partial function for %0") \
    X(MERGED, 'T', 'm', 0, "f", MERGED, "merged %0") \
    X(PARTIAL_APPLY, 'T', 'A', 0, "f", PARTIAL_APPLY, "partial apply forwarder{ for %0}") \
    X(OBJC_PARTIAL_APPLY, 'T', 'a', 0, "f", PARTIAL_APPLY, "partial apply ObjC forwarder{ for %0}") \
    X(REABSTRACTION, 'T', 'r', 0, "tts", THUNK, "reabstraction thunk {%2 }from %0 to %1") \
    X(REABSTRACTION_HELPER, 'T', 'R', 0, "tts", THUNK, "reabstraction thunk helper {%2 }from %0 to %1") \
    X(SELF_REABSTRACTION, 'T', 'y', 0, "ttts", THUNK, "reabstraction thunk {%3 }from %0 to %1 self %2") \
    X(ACTOR_THUNK, 'T', 'U', 0, "gt", THUNK, "%0 with global actor constraint %1") \
    X(COMPLETION_BLOCK, 'T', 'z', 0, "ttsE", THUNK, \
      "@objc completion handler block implementation for {%2}%0 with result type %1%3") \
    X(CHECKED_COMPLETION_BLOCK, 'T', 'Z', 0, "ttsE", THUNK, \
      "checked @objc completion handler block implementation for {%2}%0 with result type %1%3") \
    X(KEY_PATH_GETTER, 'T', 'K', 0, "gsTq", THUNK, "key path getter for %0 : {%1}%2{%3}") \
    X(KEY_PATH_EQUALITY, 'T', 'H', 0, "Usq", CODE, "key path index equality operator for {%1}(%0)") \
    X(KEY_PATH_HASH, 'T', 'h', 0, "Usq", CODE, "key path index hash operator for {%1}(%0)") \
    X(OUTLINED_METHOD, 'T', 'e', 0, "fB", OUTLINED, "outlined bridged method (%1) of %0") \
    X(SHAPE, 'X', 'g', 0, "t", DATA, "existential shape for %0") \
    X(GENERIC_SHAPE, 'X', 'G', 0, "St", DATA, "existential shape for %0 %1") \
    X(TYPE_CONFORMANCE, 'H', 'P', 0, "p", DATA, "protocol conformance ref (type's module) %0") \
    X(PROTOCOL_CONFORMANCE, 'H', 'p', 0, "p", DATA, "protocol conformance ref (protocol's module) %0") \
    X(CONCRETE_CONFORMANCE, 'H', 'C', 0, "trK", DATA, \
      "concrete protocol conformance %0 to %1{ with conditional requirements: (%2)}") \
    X(PACK_CONFORMANCE, 'H', 'X', 0, "K", DATA, "pack protocol conformance {(%0)}") \
    X(ROOT_CONFORMANCE, 'H', 'D', 0, "tpD", DATA, "dependent root protocol conformance {#%2 }%0 to %1") \
    X(INHERITED_CONFORMANCE, 'H', 'I', 0, "kpD", DATA, "dependent inherited protocol conformance {#%2 }%0 to %1") \
    X(NESTED_CONFORMANCE, 'H', 'A', 0, "ktpD", DATA, \
      "dependent associated protocol conformance {#%3 }%0 to dependent associated conformance %1%2") \
    X(OPAQUE_CONFORMANCE, 'H', 'O', 0, "kt", DATA, "opaque result conformance %0 of %1") \
    X(RETROACTIVE, 'g', 0, 0, "k#", DATA, "retroactive @ %1%0")

// Roles that their first letters do not settle.
#define TL_OTHER_ROLES(X) \
    X(RETROACTIVE_CONFORMANCE, "pm", DATA, "protocol conformance ref (retroactive) %0%1") \
    X(MANGLED_NAME_CACHE, "t", DATA, "demangling cache variable for type metadata for %0") \
    X(MANGLED_NAME, "t", DATA, "mangled name reference for %0") \
    X(VALUE_WITNESS, "tW", CODE, "%1 value witness for %0") \
    X(KEY_PATH_SETTER, "gsTq", THUNK, "key path setter for %0 : {%1}%2{%3}") \
    X(KEY_PATH_METHOD, "gsTq", THUNK, "key path unapplied method %0 : {%1}%2{%3}") \
    X(KEY_PATH_APPLIED_METHOD, "gsTq", THUNK, "key path applied method %0 : {%1}%2{%3}") \
    X(OUTLINED_VARIABLE, "f#", DATA, "outlined variable #%1 of %0") \
    X(OUTLINED_OBJECT, "f#", DATA, "outlined read-only object #%1 of %0") \
    X(DERIVATIVE, "gsAPR", THUNK, "%2 of %0 with respect to parameters %3 and results %4{ with %1}") \
    X(DERIVATIVE_VTABLE_THUNK, "gsAPR", THUNK, \
      "vtable thunk for %2 of %0 with respect to parameters %3 and results %4{ with %1}") \
    X(REORDERING_THUNK, "ttsA", THUNK, "autodiff self-reordering reabstraction thunk for %3{%2 } from %0 to %1") \
    X(SUBSET_THUNK, "gAPRQ", THUNK, \
      "autodiff subset parameters thunk for %1 from %0 with respect" \
      " to parameters %2 and results %3 to parameters %4") \
    X(TYPED_SUBSET_THUNK, "gtAPRQ", THUNK, \
      "autodiff subset parameters thunk for %2 from %0 with respect" \
      " to parameters %3 and results %4 to parameters %5 of type %1") \
    X(DIFFERENTIABILITY, "gsFPR", DATA, \
      "%2 differentiability witness for %0 with respect to parameters %3 and results %4{ with %1}")

#define TL_ROLE_CONSTANT(name, ...) TL_ROLE_##name,

typedef enum tl_role {
    TL_ROLE_NONE,
    TL_LETTERED_ROLES(TL_ROLE_CONSTANT)
    TL_OTHER_ROLES(TL_ROLE_CONSTANT)
    TL_ROLE_COUNT
} tl_role;
// clang-format on

#endif
