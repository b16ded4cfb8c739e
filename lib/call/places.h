// Hands out registers and stack slots in the order of a function's arguments or results.
#ifndef TL_CALL_PLACES_H
#define TL_CALL_PLACES_H

#include "call/lower.h"

TALON_BEGIN

/// Set `target` and `is_result`, and zero the rest.
typedef struct tl_places {
    tl_target target;
    bool is_result; ///< In result registers. An async function's results are its continuation's arguments.
    uint8_t general, vector, x87;
    uint32_t stack_size;
} tl_places;

/// The place of a pointer.
tl_location tl_place_word(tl_places *places);

/// Places one piece from tl_layout_registers(), and stores it as one, or for a 128-bit integer as two. Returns how
/// many; 0 if compilers disagree on where it goes.
size_t tl_place_scalar(tl_places *places, tl_scalar scalar, tl_piece *pieces);

/// Adds what a generic function is passed beside its arguments, and finds the source of each generic parameter.
/// Self and the parameters must be placed already.
talon_status tl_place_generics(tl_scope *scope, tl_plan *plan, tl_places *places, talon_error *TALON_NULLABLE error);

/// Adds the two arguments that end every call of a protocol's requirement.
void tl_place_witness_self(tl_plan *plan, tl_places *places);

TALON_END

#endif
