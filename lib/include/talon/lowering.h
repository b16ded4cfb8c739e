// Where a function of a file takes its arguments and leaves its results, for either CPU and with no Swift runtime.
#ifndef TALON_LOWERING_H
#define TALON_LOWERING_H

#include "file.h"

TALON_BEGIN

typedef enum talon_place_kind {
    TALON_PLACE_GENERAL,  ///< An argument register (rdi rsi rdx rcx r8 r9, x0-x7) or result (rax rdx rcx r8, x0-x3).
    TALON_PLACE_VECTOR,   ///< xmm0-7 or v0-7.
    TALON_PLACE_X87,      ///< st0 or st1, for a result.
    TALON_PLACE_STACK,    ///< `index` is the offset in bytes from the stack pointer at the call.
    TALON_PLACE_INDIRECT, ///< The indirect result register: rax or x8.
    TALON_PLACE_SELF,     ///< r13 or x20.
} talon_place_kind;

typedef struct talon_place {
    talon_place_kind kind;
    uint32_t index;
} talon_place;

typedef enum talon_scalar {
    TALON_SCALAR_INTEGER, ///< Pointers, references and the bits of enums too.
    TALON_SCALAR_BOOL,    ///< Only the lowest bit of its register means anything.
    TALON_SCALAR_FLOAT,   ///< Of 2, 4, 8 or 10 bytes.
    TALON_SCALAR_VECTOR,
} talon_scalar;

/// Some bytes of a value, and where they travel.
typedef struct talon_piece {
    talon_place place;
    uint32_t place_offset; ///< Bytes from the low end of the place. Not 0 only when two pieces share a register.
    uint32_t offset;       ///< In the value.
    uint32_t size;
    talon_scalar scalar;
} talon_piece;

typedef enum talon_passing {
    TALON_PASSING_DIRECT,   ///< In `pieces`, of which an empty type has none.
    TALON_PASSING_INDIRECT, ///< The value is in memory, and its address is in `address`.
    TALON_PASSING_MIXED,    ///< A tuple of which some elements go by address. It is described no further.
} talon_passing;

typedef enum talon_ownership {
    TALON_OWNERSHIP_GUARANTEED, ///< The caller keeps it.
    TALON_OWNERSHIP_OWNED,      ///< The callee consumes an argument; the caller owns a result.
    TALON_OWNERSHIP_INOUT,
} talon_ownership;

typedef struct talon_lowered_value {
    const char *type;                 ///< Such as "Swift.Optional<Shop.Till>".
    const char *TALON_NULLABLE label; ///< A parameter's label; null for `_`.
    bool has_size;                    ///< False where only the run time knows the layout. Such a value is indirect.
    uint64_t size, alignment;
    bool is_trivial;   ///< Known to need no retain, release or destruction.
    bool is_reference; ///< One strong reference to an object, or an optional one.
    talon_ownership ownership;
    talon_passing passing;
    talon_place address;
    const talon_piece *TALON_NULLABLE pieces;
    size_t piece_count;
} talon_lowered_value;

typedef enum talon_self_kind {
    TALON_SELF_KIND_NONE,     ///< A free function, or a static member of a struct or enum.
    TALON_SELF_KIND_OBJECT,   ///< A reference, in the self register.
    TALON_SELF_KIND_METATYPE, ///< A type's metadata, in the self register.
    TALON_SELF_KIND_VALUE,    ///< A struct, enum or protocol's Self, as `self` describes.
} talon_self_kind;

/// Type metadata or a witness table that a generic function takes after its arguments.
typedef struct talon_lowered_generic {
    const char *type;                    ///< Such as "A" or "A.Element".
    const char *TALON_NULLABLE protocol; ///< Null for the metadata of `type`.
    talon_place place;
} talon_lowered_generic;

typedef struct talon_lowering {
    talon_self_kind self_kind;
    talon_lowered_value self;
    /// A symbol does not say whether a method is `mutating`. When this is set, pass self both ways: as `self`
    /// describes, and by address in the self register. The callee reads the one that it expects.
    bool self_may_be_inout;
    const talon_lowered_value *TALON_NULLABLE parameters; ///< A setter's new value is the first.
    size_t parameter_count;
    talon_lowered_value result; ///< Its pieces are in result registers; an address is passed as an argument.
    const talon_lowered_generic *TALON_NULLABLE generics;
    size_t generic_count;
    uint32_t stack_size; ///< Bytes of stack arguments.
    bool is_async;       ///< Then a result's pieces are in the argument registers of the continuation.
    /// Zero the error register (r12, x21) before the call. Non-zero after it means a throw: the register holds an owned
    /// `any Error`, unless the error is typed.
    bool throws;
    bool may_throw; ///< A getter, whose symbol does not say. Unless it is async, treating it as throwing is safe.
    bool has_typed_error;
    talon_lowered_value typed_error; ///< Like `result`.
} talon_lowering;

/// Remembers what it has learnt of a file's types. It serves one thread at a time, and must not outlive the file.
typedef struct talon_lowerer talon_lowerer;

TALON_API talon_status talon_lowerer_create(const talon_file *file,
                                            talon_lowerer *TALON_NULLABLE *TALON_NONNULL lowerer,
                                            talon_error *TALON_NULLABLE error);

TALON_API void talon_lowerer_release(talon_lowerer *TALON_NULLABLE lowerer);

/// Lowers the function that `symbol` names, for the file's CPU: a function, method, accessor or initializer, or its
/// dispatch thunk or method descriptor. The symbol need not be in the file.
///
/// A struct or enum of another module can be lowered only if it is in the standard library, or the signature passes it
/// by address anyway. TALON_ERROR_UNSUPPORTED names the type or feature that stands in the way.
TALON_API talon_status talon_lowering_create(talon_lowerer *lowerer, const char *symbol,
                                             talon_lowering *TALON_NULLABLE *TALON_NONNULL lowering,
                                             talon_error *TALON_NULLABLE error);

TALON_API void talon_lowering_release(talon_lowering *TALON_NULLABLE lowering);

TALON_END

#endif
