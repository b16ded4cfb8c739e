// What the calling convention needs to know of a type, worked out from its tree and the descriptors behind it.
//
// It is the layout that a function's signature sees, in whichever module the function is: a generic parameter or a
// resilient type is opaque even where its size could be found. The same code serves a file and this process.
#ifndef TL_META_LAYOUT_H
#define TL_META_LAYOUT_H

#include "meta/scope.h"

#include <talon/lowering.h>

TALON_BEGIN

enum {
    TL_LAYOUT_MAX_DEPTH = 128,     ///< How deeply value types may nest.
    TL_LAYOUT_MAX_STEPS = 1 << 18, ///< How many stored properties one type may unfold to.
    TL_DIRECT_REGISTER_LIMIT = 4,
    /// No value with more scalars fits in four registers.
    TL_LAYOUT_SCALAR_LIMIT = 32,
    TL_EXTRA_INHABITANT_LIMIT = 0x7fffffff,
};

/// A run of bytes with one sort of contents. An integer run may have any length: the whole of an enum is one.
typedef struct tl_scalar {
    uint16_t offset;
    uint8_t size;
    uint8_t kind; ///< talon_scalar
    bool is_wide; ///< A 128-bit integer, which takes a pair of registers.
} tl_scalar;

typedef struct tl_layout {
    bool address_only; ///< Never in registers.
    bool is_opaque;    ///< Address-only, and only the run time knows the rest.
    bool is_large;     ///< Too big for registers; `scalars` is then incomplete.
    bool is_trivial;
    bool is_reference;
    uint8_t scalar_count;
    uint32_t alignment;
    uint32_t extra_inhabitants; ///< Bit patterns that no value has, which an enclosing enum uses for its cases.
    uint64_t size;
    tl_scalar scalars[TL_LAYOUT_SCALAR_LIMIT];
} tl_layout;

/// `type` is written in the generic signature `scope->generics`. TALON_ERROR_UNSUPPORTED names what is in the way.
talon_status tl_layout_of(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *TALON_NULLABLE error);

/// The layout of `()`, to which fields can be appended.
tl_layout tl_layout_empty(void);

/// The layout of one scalar, aligned to its size.
tl_layout tl_layout_scalar(talon_scalar kind, uint8_t size);

/// Places `field` after what `layout` holds, and returns its offset.
uint64_t tl_layout_append(tl_layout *layout, const tl_layout *field);

/// Joins the integers that share a word, and gives the pieces that then take a register each. False if the value is
/// passed by address instead. `pieces` has room for TL_DIRECT_REGISTER_LIMIT.
bool tl_layout_registers(const tl_layout *layout, tl_scalar *pieces, size_t *count);

/// Whether a value of the metatype takes no bytes, because it can only be one type.
bool tl_metatype_is_thin(const tl_scope *scope, const tl_node *metatype);

// Between the layout files

tl_layout tl_layout_opaque(void);

/// `words` words, of which the first is a pointer with the null page to spare.
tl_layout tl_layout_pointers(const tl_scope *scope, unsigned words, bool is_trivial);

/// Makes the layout `size` bytes that are passed as integers, whatever they hold.
void tl_layout_set_bytes(tl_layout *layout, uint64_t size);

tl_layout tl_layout_vector(const tl_scope *scope, const tl_layout *element, uint64_t count);

/// The layout of a type inside another, within the limits of the outermost.
talon_status tl_layout_inner(tl_scope *scope, const tl_node *type, tl_layout *layout,
                             talon_error *TALON_NULLABLE error);

/// A struct or enum, from its descriptor.
talon_status tl_layout_nominal(tl_scope *scope, const tl_node *type, tl_layout *layout,
                               talon_error *TALON_NULLABLE error);

/// An enum with one payload and `empty_cases` other cases.
tl_layout tl_layout_single_payload(const tl_layout *payload, uint64_t empty_cases);

/// Folds one payload of an enum with several into `all`, which starts empty.
void tl_layout_overlay(tl_layout *all, const tl_layout *payload);

/// An enum with several payloads whose tag follows them, as it does whenever they depend on a generic argument.
/// With no payload at all, it is the tag alone.
tl_layout tl_layout_tagged(const tl_layout *payloads, uint64_t payload_cases, uint64_t empty_cases);

/// A common type of the standard library, which a file only names. Sets `*found` if it is one.
talon_status tl_layout_standard(tl_scope *scope, const tl_node *type, tl_layout *layout, bool *found,
                                talon_error *TALON_NULLABLE error);

/// Whether `type`, written without arguments, is one of those and is not generic.
bool tl_layout_is_plain_standard(const tl_node *type);

/// Whether the type's module may change its layout, so that every signature passes it by address.
/// `fits_registers` says whether it would otherwise be passed in registers.
talon_status tl_type_is_resilient(tl_scope *scope, const tl_node *type, const tl_nominal *nominal, bool fits_registers,
                                  bool *resilient, talon_error *TALON_NULLABLE error);

TALON_END

#endif
