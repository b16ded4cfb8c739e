// The Swift calling convention: where each argument and result of a function travels, for either CPU.
//
// This is the one lowering. Prepared calls, values in saved frames, C replacements and talon/lowering.h all read its
// plans.
#ifndef TL_CALL_LOWER_H
#define TL_CALL_LOWER_H

#include "arch/frame.h"
#include "meta/layout.h"

#include <talon/call.h>

TALON_BEGIN

enum {
    TL_PARAMETER_LIMIT = 256, ///< How many parameters a function may have, with its tuples taken apart.
    TL_SOURCE_PATH_LIMIT = 8,
};

/// A byte of a tl_frame. From TL_FRAME_SIZE on, a byte of the arguments on the stack.
typedef uint32_t tl_location;

typedef struct tl_piece {
    tl_location location;
    uint16_t offset; ///< In the leaf.
    uint8_t size;
    uint8_t scalar; ///< talon_scalar
} tl_piece;

typedef enum tl_leaf_kind {
    TL_LEAF_DIRECT,
    TL_LEAF_THIN,     ///< A metatype that is not passed, because it has only one value.
    TL_LEAF_ADDRESS,  ///< `address` holds its address.
    TL_LEAF_BUFFERED, ///< It is at `buffer_offset` from the address there, among the other elements of a result.
    TL_LEAF_DROPPED,  ///< A specialisation no longer takes it.
} tl_leaf_kind;

/// What is passed as one: a value, or an element of a tuple.
typedef struct tl_leaf {
    const tl_node *type;
    tl_leaf_kind kind;
    bool has_size;
    bool is_address_only;
    uint8_t piece_count;
    uint64_t size;
    uint64_t offset; ///< In the whole value, if that has a size.
    tl_location address;
    uint32_t buffer_offset;
    tl_piece pieces[TL_DIRECT_REGISTER_LIMIT];
} tl_leaf;

/// A parameter, self, the result or a typed error.
typedef struct tl_lowered {
    const tl_node *TALON_NULLABLE type;  ///< Null when there is no such value.
    const tl_node *TALON_NULLABLE shape; ///< The tuple that was taken apart into the leaves, or null.
    const char *TALON_NULLABLE label;
    tl_ownership ownership;
    tl_leaf *TALON_NULLABLE leaves;
    size_t leaf_count;
    uint32_t buffer_size; ///< What the BUFFERED leaves lie in.
} tl_lowered;

/// Type metadata or a witness table that is passed beside the arguments.
typedef struct tl_hidden {
    const tl_node *type;
    const tl_node *TALON_NULLABLE protocol; ///< Null for the metadata.
    tl_location location;
} tl_hidden;

/// How the callee finds the metadata of one of its generic parameters.
typedef struct tl_source {
    bool is_known;
    bool is_object;   ///< `location` holds an object, and not metadata.
    bool is_consumed; ///< That object may be gone when the function returns.
    uint8_t step_count;
    tl_location location;
    /// From that type, or its ancestor with `descriptor`, to the generic argument at `position`.
    struct {
        tl_address descriptor;
        size_t position;
    } steps[TL_SOURCE_PATH_LIMIT];
} tl_source;

typedef struct tl_plan {
    tl_generics generics;
    tl_lowered *TALON_NULLABLE parameters;
    size_t parameter_count;
    talon_self_kind self_kind;
    bool is_static;
    tl_lowered self; ///< Of a static member, the metatype.
    /// Self is a small value, and nothing says whether the method mutates it. The plan is that of a method that does
    /// not; a mutating one ignores those pieces, and takes the address in the self register.
    bool self_may_be_inout;
    /// Something follows those pieces, so the two conventions cannot both be served.
    bool self_is_unsettled;
    tl_lowered result;
    tl_lowered error; ///< Of typed throws.
    tl_hidden *TALON_NULLABLE hidden;
    size_t hidden_count;
    tl_source *TALON_NULLABLE sources; ///< One for each generic parameter.
    tl_location isolation[2];          ///< With `takes_isolation`: the caller's actor and its conformance.
    uint32_t stack_size;
    uint8_t x87_count;
    bool takes_isolation;
    bool is_async;
    bool throws;
    bool may_throw;                         ///< A getter, whose symbol does not say.
    const tl_node *TALON_NULLABLE protocol; ///< Of which the function is a requirement, or a witness of one.
} tl_plan;

/// What a symbol leaves unsaid.
typedef struct tl_lower_hints {
    tl_address entry; ///< The function's code, which may show how it takes self; or 0.
    bool is_async;    ///< For a getter.
    talon_getter_effect getter_effect;
    talon_self_convention self_convention;
} tl_lower_hints;

/// Lowers a function, method, accessor or initializer; its dispatch thunk or witness thunk; or a specialisation that
/// keeps its arguments whole. The plan lives in the scope's arena. What it cannot lower is TALON_ERROR_UNSUPPORTED.
talon_status tl_lower(tl_scope *scope, const tl_symbol *symbol, const tl_lower_hints *hints, tl_plan *plan,
                      talon_error *TALON_NULLABLE error);

/// Lowers calls to a closure of the FUNCTION_TYPE `type`. Its context goes in the self register.
/// The type may use the generic parameters of `scope->generics`, which the closure is not passed.
talon_status tl_lower_closure(tl_scope *scope, const tl_node *type, tl_plan *plan, talon_error *TALON_NULLABLE error);

/// Fails, and names the option that would say, if the plan depends on whether the method is mutating.
talon_status tl_plan_require_self_known(const tl_plan *plan, talon_error *TALON_NULLABLE error);

/// As that, and also if it depends on whether a getter throws.
talon_status tl_plan_require_settled(const tl_plan *plan, talon_error *TALON_NULLABLE error);

/// Whether the value is a single leaf that goes by address.
static inline bool tl_is_by_address(const tl_lowered *value) {
    return value->leaf_count == 1 && value->leaves[0].kind == TL_LEAF_ADDRESS;
}

TALON_END

#endif
