#include "call/objc_types.h"

#include "image/memory.h"

#include <stdlib.h>

enum {
    WORD = 8,
    TWO_WORDS = 16,
    NESTING_LIMIT = 64,
    MIXED = UINT8_MAX,
    X86_INTEGER_REGISTERS = 6,
    ARM64_INTEGER_REGISTERS = 8,
    FLOAT_REGISTERS = 8,
};

static const char qualifiers[] = "rnNoORVA|", offset_characters[] = "+-0123456789";

/// What the conventions need to know of a type.
typedef struct shape {
    uint64_t size, alignment;
    uint32_t integer_bytes; ///< A bit for each of the first 16 bytes that is not part of a floating-point number.
    uint8_t float_size; ///< The size of its members if all are floating-point numbers of one size; else MIXED, or 0.
    bool has_long_double;
    bool is_unknown;
} shape;

typedef struct parser {
    const char *at;
    unsigned depth;
    bool failed;
} parser;

static bool is_x86(void) {
    return tl_live_memory.target.cpu == TALON_CPU_X86_64;
}

static bool is_apple(void) {
    return tl_live_memory.target.format == TALON_FORMAT_MACHO;
}

static uint64_t aligned(uint64_t offset, uint64_t alignment) {
    return (offset + alignment - 1) / alignment * alignment;
}

static shape integer(unsigned size) {
    return (shape){.size = size, .alignment = size, .integer_bytes = (1U << size) - 1, .float_size = MIXED};
}

static shape floating(uint8_t size) {
    return (shape){.size = size, .alignment = size, .float_size = size, .has_long_double = size > WORD};
}

static void add_member(shape *whole, shape member, uint64_t offset) {
    whole->integer_bytes |= offset < TWO_WORDS ? member.integer_bytes << offset & UINT16_MAX : 0;
    whole->size = offset + member.size > whole->size ? offset + member.size : whole->size;
    whole->alignment = member.alignment > whole->alignment ? member.alignment : whole->alignment;
    whole->float_size = !whole->float_size || whole->float_size == member.float_size ? member.float_size : MIXED;
    whole->has_long_double |= member.has_long_double;
    whole->is_unknown |= member.is_unknown || whole->size > TL_OBJC_BYTES_LIMIT;
}

static shape repeated(shape element, uint64_t count) {
    shape whole = {.alignment = element.alignment, .is_unknown = count > TL_OBJC_BYTES_LIMIT};
    for (uint64_t i = 0; i < count && !whole.is_unknown; i++)
        add_member(&whole, element, i * element.size);
    return whole;
}

static bool take(parser *self, char wanted) {
    const bool is_there = *self->at == wanted;
    self->at += is_there;
    return is_there;
}

static void skip_past(parser *self, char end) {
    while (*self->at && *self->at != end)
        self->at++;
    self->failed |= !take(self, end);
}

static uint64_t read_number(parser *self) {
    const size_t digits = strspn(self->at, "0123456789");
    const uint64_t number = digits ? strtoull(self->at, NULL, 10) : 0;
    self->at += digits;
    return number;
}

static shape read_type(parser *self);

static shape read_record(parser *self, char end) {
    shape whole = {.alignment = 1};
    while (*self->at && *self->at != '=' && *self->at != end)
        self->at++;
    whole.is_unknown = !take(self, '=');
    while (!self->failed && !take(self, end)) {
        if (take(self, '"'))
            skip_past(self, '"');
        const shape member = read_type(self);
        add_member(&whole, member, end == ')' ? 0 : aligned(whole.size, member.alignment));
    }
    whole.size = aligned(whole.size, whole.alignment);
    return whole;
}

static shape read_compound(parser *self, char code) {
    const shape unknown = {.alignment = 1, .is_unknown = true};
    switch (code) {
    case '{': return read_record(self, '}');
    case '(': return read_record(self, ')');
    case '^': read_type(self); return integer(WORD);
    case 'j': return repeated(read_type(self), 2);
    case '[': {
        const uint64_t count = read_number(self);
        const shape array = repeated(read_type(self), count);
        self->failed |= !take(self, ']');
        return array;
    }
    case 'b': // GCC gives a bit field its position and type before its width.
        read_number(self);
        if (!is_apple()) {
            read_type(self);
            read_number(self);
        }
        return unknown;
    case '!': skip_past(self, ']'); return unknown;
    case '?': return unknown;
    default: self->failed = true; return unknown;
    }
}

static shape read_type(parser *self) {
    self->at += strspn(self->at, qualifiers);
    const char code = *self->at;
    self->at += code != '\0';
    switch (code) {
    case 'v': return (shape){.alignment = 1};
    case 'c':
    case 'C':
    case 'B': return integer(1);
    case 's':
    case 'S': return integer(2);
    case 'i':
    case 'I': return integer(4);
    case 'l':
    case 'L': return integer(is_apple() ? 4 : WORD);
    case 't':
    case 'T': return integer(TWO_WORDS);
    case 'f': return floating(sizeof(float));
    case 'd': return floating(sizeof(double));
    case 'D': return floating(sizeof(long double));
    case '@':
        if (!take(self, '?') && self->depth == 0 && take(self, '"'))
            skip_past(self, '"');
        return integer(WORD);
    case 'q':
    case 'Q':
    case '*':
    case '#':
    case ':': return integer(WORD);
    default: break;
    }
    const shape compound = read_compound(self, ++self->depth > NESTING_LIMIT ? '\0' : code);
    self->depth--;
    return compound;
}

/// Reads the next type of a method, and gives its text without qualifiers or offset.
static shape read_value(parser *self, const char **text, size_t *length) {
    self->at += strspn(self->at, qualifiers);
    *text = self->at;
    const shape value = read_type(self);
    *length = (size_t)(self->at - *text);
    self->at += strspn(self->at, offset_characters);
    return value;
}

bool tl_objc_types_agree(const char *one, const char *other) {
    parser left = {.at = one}, right = {.at = other};
    while (*left.at && *right.at) {
        const char *a, *b;
        size_t a_length, b_length;
        read_value(&left, &a, &a_length);
        read_value(&right, &b, &b_length);
        if (left.failed || right.failed)
            return strcmp(one, other) == 0;
        if (*a != *b || (*a != '@' && *a != '^' && (a_length != b_length || memcmp(a, b, a_length) != 0)))
            return false;
    }
    return !*left.at && !*right.at;
}

/// The registers of one direction, and how far the stack has been filled.
typedef struct placer {
    size_t integers, floats; ///< Their offsets in a frame.
    size_t integers_left, floats_left;
    size_t stack;
} placer;

static uint32_t next_register(placer *self, bool is_integer) {
    size_t *place = is_integer ? &self->integers : &self->floats;
    *(is_integer ? &self->integers_left : &self->floats_left) -= 1;
    *place += is_integer ? WORD : sizeof(tl_vector);
    return (uint32_t)(*place - (is_integer ? WORD : sizeof(tl_vector)));
}

/// Gives each piece a register, unless there are too few for all of them.
static bool place_in_registers(placer *self, tl_objc_value *value, uint64_t size, uint32_t piece_size,
                               unsigned integer_pieces) {
    const size_t count = (size + piece_size - 1) / piece_size, integers = (size_t)__builtin_popcount(integer_pieces);
    if (integers > self->integers_left || count - integers > self->floats_left)
        return false;
    value->piece_size = piece_size;
    value->piece_count = (uint8_t)count;
    for (size_t i = 0; i < count; i++)
        value->places[i] = next_register(self, integer_pieces >> i & 1);
    return true;
}

static void place_on_stack(placer *self, tl_objc_value *value, shape type, bool is_packed) {
    self->stack = aligned(self->stack, is_packed || type.alignment > WORD ? type.alignment : WORD);
    value->is_on_stack = true;
    value->piece_count = 1;
    value->piece_size = (uint32_t)type.size;
    value->places[0] = (uint32_t)self->stack;
    self->stack += is_packed ? type.size : aligned(type.size, WORD);
}

static bool is_float_group(shape type) {
    return type.float_size && type.float_size != MIXED && type.size <= (uint64_t)TL_OBJC_PIECE_LIMIT * type.float_size;
}

static bool is_in_memory(shape type) {
    return is_x86() ? type.size > TWO_WORDS || type.has_long_double : type.size > TWO_WORDS && !is_float_group(type);
}

static void place_x86(placer *self, tl_objc_value *value, shape type) {
    const unsigned integer_pieces = (type.integer_bytes & UINT8_MAX ? 1U : 0U) | (type.integer_bytes >> WORD ? 2U : 0U);
    if (is_in_memory(type) || !place_in_registers(self, value, type.size, WORD, integer_pieces))
        place_on_stack(self, value, type, false);
}

// Apple packs scalars and groups of floats on the stack, and does not start pairs at even registers.
static void place_arm64(placer *self, tl_objc_value *value, shape type) {
    value->is_indirect = is_in_memory(type);
    if (value->is_indirect)
        type = integer(WORD);
    const bool is_float = is_float_group(type), is_record = value->code == '{' || value->code == '(';
    if (!is_float && !is_apple() && type.alignment > WORD && self->integers_left % 2 != 0)
        next_register(self, true);
    if (place_in_registers(self, value, type.size, is_float ? type.float_size : WORD,
                           is_float           ? 0
                           : type.size > WORD ? 3
                                              : 1))
        return;
    *(is_float ? &self->floats_left : &self->integers_left) = 0;
    place_on_stack(self, value, type, is_apple() && (is_float || !is_record));
}

static tl_objc_value place(placer *self, char code, shape type) {
    tl_objc_value value = {.code = code, .size = (uint32_t)type.size};
    if (type.size > 0)
        (is_x86() ? place_x86 : place_arm64)(self, &value, type);
    return value;
}

static void place_result(placer *arguments, tl_objc_signature *signature, char code, shape type) {
    tl_objc_value *result = &signature->result;
    *result = (tl_objc_value){.code = code, .size = (uint32_t)type.size, .piece_count = 1, .piece_size = WORD};
    signature->returns_in_x87 = is_x86() && type.has_long_double && type.size == TWO_WORDS && !type.integer_bytes;
    if (signature->returns_in_x87) {
        result->piece_size = TWO_WORDS;
        result->places[0] = TL_FRAME_X87;
    } else if (is_in_memory(type)) {
        result->is_indirect = true;
        result->places[0] = is_x86() ? next_register(arguments, true) : TL_FRAME_INDIRECT;
    } else {
        *result = place(&(placer){TL_FRAME_RESULT_GPR, TL_FRAME_RESULT_FPR, 2, TL_OBJC_PIECE_LIMIT, 0}, code, type);
    }
}

int tl_objc_receiver_register(const char *types) {
    parser self = {.at = types};
    const shape result = read_type(&self);
    if (!is_x86())
        return 0;
    if (self.failed || (result.is_unknown && result.size <= TWO_WORDS))
        return -1;
    return result.size > TWO_WORDS && types[strspn(types, qualifiers)] != 'j';
}

talon_status tl_objc_signature_read(const char *types, tl_objc_signature *signature, talon_error *error) {
    *signature = (tl_objc_signature){0};
    placer arguments = {TL_FRAME_GPR, TL_FRAME_FPR, is_x86() ? X86_INTEGER_REGISTERS : ARM64_INTEGER_REGISTERS,
                        FLOAT_REGISTERS, 0};
    parser self = {.at = types};
    uint64_t total = 0;
    for (bool is_result = true; *self.at && !self.failed; is_result = false) {
        const char *text;
        size_t length;
        shape type = read_value(&self, &text, &length);
        if (*text == '[') // An array parameter is a pointer.
            type = integer(WORD);
        total += aligned(type.size, TWO_WORDS);
        if (self.failed)
            break;
        if (total > TL_OBJC_BYTES_LIMIT || signature->count == TL_OBJC_VALUE_LIMIT)
            return tl_fail(error, TALON_ERROR_LIMIT, "the type encoding %s has more than %d arguments or %d bytes",
                           types, TL_OBJC_VALUE_LIMIT - TL_OBJC_FIRST_ARGUMENT, TL_OBJC_BYTES_LIMIT);
        if (type.is_unknown || (*text == 'j' && type.has_long_double))
            return tl_fail(error, TALON_ERROR_UNSUPPORTED, "Talon cannot pass %.*s, in the type encoding %s, by value",
                           (int)length, text, types);
        if (is_result)
            place_result(&arguments, signature, *text, type);
        else
            signature->values[signature->count++] = place(&arguments, *text, type);
    }
    signature->stack_size = aligned(arguments.stack, WORD);
    if (self.failed || signature->count < TL_OBJC_FIRST_ARGUMENT || !strchr("@#", signature->values[0].code) ||
        signature->values[1].code != ':')
        return tl_fail(error, TALON_ERROR_ARGUMENT,
                       "%s is not the type encoding of a method, which gives the result, @, : and the arguments",
                       types);
    return TALON_OK;
}

static uint8_t *piece_in(const tl_objc_value *value, const tl_frame *frame, size_t index) {
    return (value->is_on_stack ? frame->stack : (uint8_t *)frame) + value->places[index];
}

static size_t size_of_piece(const tl_objc_value *value, size_t index) {
    const size_t left = value->size - index * value->piece_size;
    return left < value->piece_size ? left : value->piece_size;
}

static void *indirect_address(const tl_objc_value *value, const tl_frame *frame) {
    void *address;
    memcpy((void *)&address, piece_in(value, frame, 0), sizeof address);
    return address;
}

void tl_objc_value_load(const tl_objc_value *value, const tl_frame *frame, void *out) {
    if (value->is_indirect)
        memcpy(out, indirect_address(value, frame), value->size);
    for (size_t i = 0; !value->is_indirect && i < value->piece_count; i++)
        memcpy((uint8_t *)out + i * value->piece_size, piece_in(value, frame, i), size_of_piece(value, i));
}

void tl_objc_value_store(const tl_objc_value *value, tl_frame *frame, const void *in) {
    if (value->is_indirect) {
        memcpy(piece_in(value, frame, 0), (const void *)&in, sizeof in);
        return;
    }
    // Compilers count on a small integer filling its register.
    if (value->size < WORD && value->piece_count > 0 && !value->is_on_stack) {
        const bool is_negative = strchr("csil", value->code) && ((const int8_t *)in)[value->size - 1] < 0;
        memset(piece_in(value, frame, 0), is_negative ? UINT8_MAX : 0, WORD);
    }
    for (size_t i = 0; i < value->piece_count; i++)
        memcpy(piece_in(value, frame, i), (const uint8_t *)in + i * value->piece_size, size_of_piece(value, i));
}

void tl_objc_result_store(const tl_objc_signature *signature, tl_frame *frame, const void *in) {
    const tl_objc_value *result = &signature->result;
    frame->x87_count = signature->returns_in_x87;
    if (result->is_indirect)
        frame->result_gpr[0] = (uintptr_t)memcpy(indirect_address(result, frame), in, result->size);
    else
        tl_objc_value_store(result, frame, in);
}
