// Looking inside live values that may be any bits, without running the program's code or changing anything.
//
// A caller need not set a register that the optimiser knows its callee to ignore. So what an observer finds in an
// optimised call can be left over from earlier work, and has to be checked before it is followed or retained.
#ifndef TL_CALL_PARTS_H
#define TL_CALL_PARTS_H

#include <talon/value.h>

TALON_BEGIN

/// A stored property or a case. `type` is null for a case with no payload, and for what cannot be looked into.
typedef struct tl_part {
    const char *name;
    const talon_type *TALON_NULLABLE type;
    size_t offset;
    bool has_payload;
} tl_part;

typedef struct tl_parts {
    const struct tl_parts *TALON_NULLABLE next;
    const talon_type *type;
    const char *name; ///< Unqualified.
    bool is_standard;
    size_t count;
    tl_part items[];
} tl_parts;

/// Those of a struct or enum. They live for ever. Null if the type has no record of them.
const tl_parts *TALON_NULLABLE tl_parts_of(const talon_type *type);

typedef struct tl_payload {
    _Alignas(16) uint8_t bytes[512];
} tl_payload;

/// The case that an enum holds, or null for bits that are none. `*payload` becomes a view into `room`, or no value.
const tl_part *TALON_NULLABLE tl_enum_open(const tl_parts *cases, const void *data, tl_payload *room,
                                           talon_value *payload);

/// Whether an existential holds just a reference, to an object or a boxed error.
bool tl_existential_is_reference(const talon_type *type);

/// What any other existential holds, which is readable; or no value.
talon_value tl_existential_open(const void *data);

/// The UTF-8 of a String, of which the first `wanted` bytes, or all, are readable. Null if it is bridged or no string.
const uint8_t *TALON_NULLABLE tl_string_open(const void *data, size_t wanted, size_t *count);

bool tl_is_plausible_type(const void *TALON_NULLABLE candidate);

/// With a `type`, the object must also be an instance of that class.
bool tl_is_plausible_object(const void *TALON_NULLABLE candidate, const talon_class *TALON_NULLABLE type);

/// Whether the value is readable, and each reference in it leads to an object. Bits can pass and still be stale.
bool tl_is_plausible_value(talon_value value);

TALON_END

#endif
