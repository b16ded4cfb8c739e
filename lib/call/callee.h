// A function of this process, lowered once, so that typed values can be read from its saved frames.
#ifndef TL_CALL_CALLEE_H
#define TL_CALL_CALLEE_H

#include "arch/frame.h"
#include "base/arena.h"

#include <talon/value.h>

TALON_BEGIN

struct tl_code;

/// Any thread may read through it.
typedef struct tl_callee tl_callee;

/// Lowers the function with the mangled name `symbol`: a function, method, accessor, initializer or deinitializer,
/// or a dispatch thunk or method descriptor of one. Generic ones take their types from each frame. A specialisation is
/// followed where its symbol settles its arguments; others, closures and the like are refused by name. It calls into
/// the Swift runtime, and takes some tens of microseconds.
talon_status tl_callee_create(const char *symbol, tl_callee *TALON_NULLABLE *TALON_NONNULL callee,
                              talon_error *TALON_NULLABLE error);

/// As that, and better where the code is at hand: it tells an async getter, and often whether a method is mutating.
talon_status tl_callee_of_code(const struct tl_code *code, tl_callee *TALON_NULLABLE *TALON_NONNULL callee,
                               talon_error *TALON_NULLABLE error);

void tl_callee_release(tl_callee *TALON_NULLABLE callee);

size_t tl_callee_argument_count(const tl_callee *callee);

/// The label of an argument, or null for `_`.
const char *TALON_NULLABLE tl_callee_argument_label(const tl_callee *callee, size_t index);

/// Whether the callee consumes an argument, which therefore must not be read once it has run.
bool tl_callee_consumes(const tl_callee *callee, size_t index);

bool tl_callee_has_self(const tl_callee *callee);

// Each function below gives a borrowed view, into the frame, the program's memory or `scratch`. `entry` holds the
// registers at the function's entry, and its `stack` must be set.

/// Self. For a static member or an allocating initializer the view is of a metatype.
talon_status tl_callee_self(const tl_callee *callee, const tl_frame *entry, tl_arena *scratch, talon_value *value,
                            talon_error *TALON_NULLABLE error);

talon_status tl_callee_argument(const tl_callee *callee, const tl_frame *entry, size_t index, tl_arena *scratch,
                                talon_value *value, talon_error *TALON_NULLABLE error);

/// The result, or with `*threw` the error that was thrown, unboxed. `exit` holds the saved results and may be the same
/// frame as `entry`; for an async function it holds the arguments of the continuation. By then an async function's
/// stack arguments are gone: copy tl_callee_stack_size() bytes at entry, and point `entry->stack` to the copy.
talon_status tl_callee_outcome(const tl_callee *callee, const tl_frame *entry, const tl_frame *exit, tl_arena *scratch,
                               talon_value *value, bool *threw, talon_error *TALON_NULLABLE error);

size_t tl_callee_stack_size(const tl_callee *callee);

TALON_END

#endif
