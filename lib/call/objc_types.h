// Objective-C type encodings, and where this machine's C convention puts the values of a message.
#ifndef TL_CALL_OBJC_TYPES_H
#define TL_CALL_OBJC_TYPES_H

#include "arch/frame.h"
#include "base/error.h"

TALON_BEGIN

enum {
    TL_OBJC_VALUE_LIMIT = 34,        ///< Self, the selector and 32 arguments.
    TL_OBJC_BYTES_LIMIT = 16 * 1024, ///< Of all values of one message together.
    TL_OBJC_FIRST_ARGUMENT = 2,
    TL_OBJC_PIECE_LIMIT = 4,
};

/// An argument or result, cut into pieces of equal size but for the last.
typedef struct tl_objc_value {
    char code; ///< The first character of its encoding: 'q', 'd', '@', '{'...
    bool is_on_stack;
    bool is_indirect; ///< Its one piece is a pointer to it.
    uint8_t piece_count;
    uint32_t size, piece_size;
    uint32_t places[TL_OBJC_PIECE_LIMIT]; ///< Offsets in a tl_frame, or among the stack arguments.
} tl_objc_value;

typedef struct tl_objc_signature {
    tl_objc_value result;
    tl_objc_value values[TL_OBJC_VALUE_LIMIT];
    size_t count;
    size_t stack_size;   ///< A multiple of 8.
    bool returns_in_x87; ///< A long double on x86-64.
} tl_objc_signature;

/// Fails for a malformed encoding, and for one that passes a vector or a struct with bit fields by value.
talon_status tl_objc_signature_read(const char *types, tl_objc_signature *signature, talon_error *TALON_NULLABLE error);

/// Whether two encodings describe the same call. Offsets, qualifiers, class names and what pointers lead to don't
/// count.
bool tl_objc_types_agree(const char *one, const char *other);

/// Which integer register holds the receiver: 1 where a pointer to the result comes first. -1 if the result is unknown.
int tl_objc_receiver_register(const char *types);

/// Copies a value out of a frame. An indirect result is found through the frame that the call was entered with.
void tl_objc_value_load(const tl_objc_value *value, const tl_frame *frame, void *out);

/// Copies a value into a frame. For an indirect one it stores `in` itself, which the callee may then change.
void tl_objc_value_store(const tl_objc_value *value, tl_frame *frame, const void *in);

/// Makes `in` the result of the call that was entered with `frame`.
void tl_objc_result_store(const tl_objc_signature *signature, tl_frame *frame, const void *in);

TALON_END

#endif
