#include "trace/describe.h"

#include "call/witnesses.h"
#include "hook/ledger.h"
#include "image/live.h"
#include "meta/live.h"
#include "meta/lookup.h"
#include "meta/names.h"
#include "os/probe.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_DEPTH = 4,
    MOST_ELEMENTS = 8,
    MOST_STRING_BYTES = 120,
    /// Of one value. What is begun is finished, so the text can run a little past it.
    MOST_BYTES = 300,
    MOST_PAYLOAD_BYTES = 512,
};

// A String's first word, and its second. A small string has its bytes in both.
#define TL_STRING_COUNT_MASK ((UINT64_C(1) << 48) - 1)
#define TL_STRING_IS_TAIL_ALLOCATED (UINT64_C(1) << 60)
#define TL_STRING_ADDRESS_MASK ((UINT64_C(1) << 60) - 1)
#define TL_STRING_IS_SMALL (UINT64_C(1) << 61)

#define TL_EXISTENTIAL_ALLOWS_VALUES UINT32_C(0x80000000)

enum {
    TL_STRING_SMALL_COUNT_SHIFT = 56,
    TL_STRING_SMALL_COUNT_MASK = 0xf,
    TL_STRING_BYTES = 32, ///< From the address in a tail-allocated string.

    TL_TUPLE_LABELS = 16, ///< Null, or each label followed by a space.

    TL_EXISTENTIAL_FLAGS = 8,
    TL_EXISTENTIAL_SPECIAL_MASK = 0x3f000000, ///< Set for Error.
    TL_EXISTENTIAL_CONTAINER_TYPE = 24,
};

/// A stored property or a case. `type` is null for a case with no payload, and for what cannot be shown.
typedef struct member {
    const char *name;
    const talon_type *type;
    size_t offset;
    bool has_payload;
} member;

/// What printing needs to know of a struct or enum. It is made once, and the ledger has it under the type.
typedef struct shape {
    const char *name;
    bool is_standard;
    size_t count;
    member members[];
} shape;

typedef struct printer {
    tl_text *text;
    size_t end; ///< The length of `text` at which to stop.
} printer;

static void print_value(printer *printer, const talon_type *type, const uint8_t *data, unsigned depth);

static uint64_t word_at(const void *base, ptrdiff_t offset) {
    uint64_t word;
    memcpy(&word, (const char *)base + offset, sizeof word);
    return word;
}

bool tl_is_metatype(const talon_type *type) {
    return tl_type_kind(type) == TL_METADATA_METATYPE || tl_type_kind(type) == TL_METADATA_EXISTENTIAL_METATYPE;
}

/// Whether `candidate`, which may be any bits, looks like the metadata of a class, struct or enum.
static bool is_plausible_type(uintptr_t candidate) {
    if (candidate % TL_WORD || !tl_probe(candidate - TL_WORD, TL_CLASS_METADATA_SIZE + TL_CLASS_METADATA_OBJC_WORDS))
        return false;
    const talon_type *type = (const talon_type *)candidate;
    const tl_metadata_kind kind = tl_type_kind(type);
    const bool is_value = kind == TL_METADATA_STRUCT || kind == TL_METADATA_ENUM || kind == TL_METADATA_OPTIONAL;
    if ((!is_value && kind != TL_METADATA_CLASS) ||
        !tl_probe((uintptr_t)tl_witnesses(type), TL_VALUE_WITNESS_GET_ENUM_TAG))
        return false;
    const uint64_t offset = is_value ? TL_VALUE_METADATA_DESCRIPTOR
                                     : tl_class_metadata_offset(&tl_live_memory, TL_CLASS_METADATA_DESCRIPTOR);
    const uintptr_t descriptor = (uintptr_t)tl_pointer_strip((const void *)word_at(type, (ptrdiff_t)offset));
    if (!tl_probe(descriptor, TL_STRUCT_SIZE) || !tl_image_containing(descriptor))
        return false;
    const uint32_t expected = kind == TL_METADATA_CLASS    ? TL_CONTEXT_CLASS
                              : kind == TL_METADATA_STRUCT ? TL_CONTEXT_STRUCT
                                                           : TL_CONTEXT_ENUM;
    return (tl_record_u32((const void *)descriptor, TL_CONTEXT_FLAGS) &
            (TL_CONTEXT_KIND_MASK | TL_CONTEXT_VERSION_MASK)) == expected;
}

static void read_member(const talon_type *type, const tl_nominal *nominal, uint32_t index, member *member) {
    tl_field_record field = {.name = ""};
    tl_field_record_read(nominal, index, &field, NULL);
    member->name = field.name;
    member->has_payload = field.type != 0;
    if (!field.type || field.is_indirect ||
        (nominal->context.kind == TL_CONTEXT_STRUCT &&
         tl_live_field_offset(type, nominal, index, &member->offset, NULL) != TALON_OK))
        return;
    tl_arena arena = {0};
    tl_namer namer = {.memory = &tl_live_memory, .arena = &arena};
    tl_bindings_buffer generics;
    const tl_node *node;
    if (tl_bindings_of_type(type, &generics, NULL) != TALON_OK ||
        tl_mangled_node(&namer, field.type, &node, NULL) != TALON_OK || node->kind == TL_NODE_MODIFIED ||
        tl_type_from_node(node, &generics.bindings, &member->type, NULL) != TALON_OK)
        member->type = NULL;
    tl_namer_free(&namer);
    tl_arena_free(&arena);
}

/// Null if the type has no record of its members. Two threads may both make one; the loser's is left behind.
static const shape *shape_of(const talon_type *type) {
    shape *made = tl_ledger_get(type);
    tl_nominal nominal;
    if (made || tl_nominal_read(&tl_live_memory, (uintptr_t)tl_type_descriptor(type), &nominal, NULL) != TALON_OK ||
        nominal.fields.count != nominal.field_count)
        return made;
    made = calloc(1, sizeof *made + nominal.fields.count * sizeof(member));
    if (!made)
        return NULL;
    made->name = nominal.context.name;
    made->is_standard = strncmp(talon_type_name(type), "Swift.", strlen("Swift.")) == 0;
    made->count = nominal.fields.count;
    for (uint32_t i = 0; i < nominal.fields.count; i++)
        read_member(type, &nominal, i, &made->members[i]);
    if (tl_ledger_set(type, made))
        return made;
    free(made);
    return NULL;
}

/// The fewest digits that read back as the same number, with a point whatever the locale says.
static void print_real(tl_text *text, double value, bool is_single) {
    char digits[32];
    for (int precision = is_single ? 6 : 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (is_single ? strtof(digits, NULL) == (float)value : strtod(digits, NULL) == value)
            break;
    }
    char *comma = strchr(digits, ',');
    if (comma)
        *comma = '.';
    tl_text_format(text, "%s%s", digits, digits[strspn(digits, "-0123456789")] ? "" : ".0");
}

static void print_quoted(tl_text *text, const uint8_t *bytes, size_t count) {
    size_t shown = count < MOST_STRING_BYTES ? count : MOST_STRING_BYTES;
    while (shown && shown < count && (bytes[shown] & 0xc0) == 0x80)
        shown--;
    tl_text_put(text, '"');
    for (size_t i = 0; i < shown; i++) {
        if (bytes[i] == '"' || bytes[i] == '\\')
            tl_text_format(text, "\\%c", bytes[i]);
        else if (bytes[i] == '\n')
            tl_text_add(text, "\\n");
        else if (bytes[i] < ' ')
            tl_text_format(text, "\\u{%x}", bytes[i]);
        else
            tl_text_put(text, (char)bytes[i]);
    }
    tl_text_add(text, shown < count ? "\"..." : "\"");
}

static void print_string(tl_text *text, const uint8_t *data) {
    const uint64_t count_and_flags = word_at(data, 0), object = word_at(data, TL_WORD);
    if (object & TL_STRING_IS_SMALL) {
        print_quoted(text, data, object >> TL_STRING_SMALL_COUNT_SHIFT & TL_STRING_SMALL_COUNT_MASK);
        return;
    }
    const size_t count = count_and_flags & TL_STRING_COUNT_MASK;
    const uintptr_t bytes = (object & TL_STRING_ADDRESS_MASK) + TL_STRING_BYTES;
    if ((count_and_flags & TL_STRING_IS_TAIL_ALLOCATED) &&
        tl_probe(bytes, count <= MOST_STRING_BYTES ? count : MOST_STRING_BYTES + 1))
        print_quoted(text, (const uint8_t *)bytes, count);
    else
        tl_text_add(text, "<String>");
}

static bool print_standard(tl_text *text, const talon_type *type, const uint8_t *data) {
    talon_standard_type which = TALON_TYPE_BOOL;
    while (which <= TALON_TYPE_MUTABLE_RAW_POINTER && talon_type_get_standard(which) != type)
        which++;
    if (which > TALON_TYPE_MUTABLE_RAW_POINTER)
        return false;
    const size_t size = talon_type_get_size(type) < TL_WORD ? talon_type_get_size(type) : TL_WORD;
    union {
        uint64_t bits;
        float single;
        double real;
    } value = {0};
    memcpy(&value, data, size);
    const unsigned unused_bits = (unsigned)(TL_WORD - size) * 8;
    if (which == TALON_TYPE_BOOL)
        tl_text_add(text, value.bits & 1 ? "true" : "false");
    else if (which <= TALON_TYPE_INT64)
        tl_text_format(text, "%" PRId64, (int64_t)(value.bits << unused_bits) >> unused_bits);
    else if (which <= TALON_TYPE_UINT64)
        tl_text_format(text, "%" PRIu64, value.bits);
    else if (which <= TALON_TYPE_DOUBLE)
        print_real(text, which == TALON_TYPE_FLOAT ? value.single : value.real, which == TALON_TYPE_FLOAT);
    else if (which == TALON_TYPE_STRING)
        print_string(text, data);
    else
        tl_text_format(text, "0x%" PRIx64, value.bits);
    return true;
}

/// Begins item `index` of a list. False, after an ellipsis, if there is no room for it.
static bool begin_item(const printer *printer, size_t index, unsigned depth) {
    if (index)
        tl_text_add(printer->text, ", ");
    const bool has_room = depth < MOST_DEPTH && index < MOST_ELEMENTS && printer->text->length < printer->end;
    if (!has_room)
        tl_text_add(printer->text, "...");
    return has_room;
}

static void print_array(printer *printer, const talon_type *type, uintptr_t storage, unsigned depth) {
    const talon_type *element = tl_type_first_argument(type);
    const size_t alignment = talon_type_get_alignment(element), stride = talon_type_get_stride(element);
    const uintptr_t first = storage + (TL_ARRAY_ELEMENTS + alignment - 1) / alignment * alignment;
    const size_t count = word_at((const void *)storage, TL_ARRAY_COUNT);
    tl_text_put(printer->text, '[');
    for (size_t i = 0; i < count && begin_item(printer, i, depth); i++) {
        const bool is_readable = tl_probe(first + i * stride, stride);
        print_value(printer, is_readable ? element : NULL, (const uint8_t *)(first + i * stride), depth + 1);
    }
    tl_text_put(printer->text, ']');
}

static bool print_collection(printer *printer, const talon_type *type, const char *name, const uint8_t *data,
                             unsigned depth) {
    const bool is_array = !strcmp(name, "Array") || !strcmp(name, "ContiguousArray");
    if (!is_array && strcmp(name, "Dictionary") != 0 && strcmp(name, "Set") != 0)
        return false;
    // Every collection has its count where an array does. A bridged one has tag bits, and no storage of Swift's.
    const uintptr_t storage = word_at(data, 0);
    if (storage % TL_WORD || !tl_probe(storage, TL_ARRAY_ELEMENTS))
        tl_text_format(printer->text, "<%s>", name);
    else if (is_array)
        print_array(printer, type, storage, depth);
    else
        tl_text_format(printer->text, "%s(count: %" PRIu64 ")", name, word_at((const void *)storage, TL_ARRAY_COUNT));
    return true;
}

static void print_struct(printer *printer, const talon_type *type, const shape *shape, const uint8_t *data,
                         unsigned depth) {
    if (shape->is_standard && print_collection(printer, type, shape->name, data, depth))
        return;
    if (shape->is_standard && shape->count == 1 && shape->members[0].name[0] == '_') {
        print_value(printer, shape->members[0].type, data, depth);
        return;
    }
    tl_text_format(printer->text, "%s(", shape->name);
    for (size_t i = 0; i < shape->count && begin_item(printer, i, depth); i++) {
        tl_text_format(printer->text, "%s: ", shape->members[i].name);
        print_value(printer, shape->members[i].type, data + shape->members[i].offset, depth + 1);
    }
    tl_text_put(printer->text, ')');
}

/// Taking a payload out destroys the enum, so that is done to a copy of its bytes, which owns nothing.
static void print_enum(printer *printer, const talon_type *type, const shape *shape, const uint8_t *data,
                       unsigned depth) {
    unsigned (*get_tag)(const void *, const talon_type *) = tl_witness(type, TL_VALUE_WITNESS_GET_ENUM_TAG);
    void (*project)(void *, const talon_type *) = tl_witness(type, TL_VALUE_WITNESS_PROJECT_ENUM);
    const uint32_t flags = tl_value_flags(type);
    const size_t tag = (flags & TL_VALUE_HAS_ENUM_WITNESSES) && shape->count ? get_tag(data, type) : SIZE_MAX;
    if (tag >= shape->count) {
        tl_text_format(printer->text, "<%s>", shape->name);
        return;
    }
    const member *chosen = &shape->members[tag];
    tl_text_format(printer->text, "%s.%s", shape->name, chosen->name);
    _Alignas(16) uint8_t copy[MOST_PAYLOAD_BYTES];
    if (!chosen->type || talon_type_get_size(type) > sizeof copy || depth >= MOST_DEPTH) {
        tl_text_add(printer->text, chosen->has_payload ? "(...)" : "");
        return;
    }
    memcpy(copy, data, talon_type_get_size(type));
    project(copy, type);
    const bool is_bare = tl_type_kind(chosen->type) != TL_METADATA_TUPLE;
    tl_text_add(printer->text, is_bare ? "(" : "");
    print_value(printer, chosen->type, copy, depth + 1);
    tl_text_add(printer->text, is_bare ? ")" : "");
}

static void print_tuple(printer *printer, const talon_type *type, const uint8_t *data, unsigned depth) {
    const char *label = (const char *)word_at(type, TL_TUPLE_LABELS);
    tl_text_put(printer->text, '(');
    for (size_t i = 0; i < tl_tuple_count(type) && begin_item(printer, i, depth); i++) {
        size_t offset;
        const talon_type *element = tl_tuple_element(type, i, &offset);
        const size_t length = label ? strcspn(label, " ") : 0;
        if (length)
            tl_text_format(printer->text, "%.*s: ", (int)length, label);
        label = label && label[length] ? label + length + 1 : NULL;
        print_value(printer, element, data + offset, depth + 1);
    }
    tl_text_put(printer->text, ')');
}

static bool print_existential(printer *printer, const talon_type *type, const uint8_t *data, unsigned depth) {
    const uint32_t flags = tl_record_u32(type, TL_EXISTENTIAL_FLAGS);
    if (!(flags & TL_EXISTENTIAL_ALLOWS_VALUES) || (flags & TL_EXISTENTIAL_SPECIAL_MASK)) {
        tl_text_format(printer->text, "%s@0x%" PRIx64, talon_type_name(type), word_at(data, 0));
        return true;
    }
    const talon_type *held = (const talon_type *)word_at(data, TL_EXISTENTIAL_CONTAINER_TYPE);
    if (depth >= MOST_DEPTH || !is_plausible_type((uintptr_t)held))
        return false;
    if (tl_value_flags(held) & TL_VALUE_IS_NOT_INLINE) {
        const size_t alignment = talon_type_get_alignment(held);
        data = (const uint8_t *)(word_at(data, 0) + (TL_OBJECT_HEADER_SIZE + alignment - 1) / alignment * alignment);
    }
    print_value(printer, tl_probe((uintptr_t)data, talon_type_get_size(held)) ? held : NULL, data, depth + 1);
    return true;
}

/// False if there is nothing to show but the type.
static bool print_contents(printer *printer, const talon_type *type, const uint8_t *data, unsigned depth) {
    const tl_metadata_kind kind = tl_type_kind(type);
    const shape *shape;
    talon_value wrapped;
    switch (kind) {
    case TL_METADATA_CLASS:
    case TL_METADATA_OBJC_CLASS_WRAPPER:
        tl_text_format(printer->text, "%s@0x%" PRIx64, talon_type_name(type), word_at(data, 0));
        return true;
    case TL_METADATA_OPTIONAL:
        if (talon_value_get_wrapped((talon_value){type, (void *)data}, &wrapped))
            print_value(printer, wrapped.type, wrapped.data, depth);
        else
            tl_text_add(printer->text, "nil");
        return true;
    case TL_METADATA_STRUCT:
    case TL_METADATA_ENUM:
        if (print_standard(printer->text, type, data))
            return true;
        if ((shape = shape_of(type)))
            (kind == TL_METADATA_STRUCT ? print_struct : print_enum)(printer, type, shape, data, depth);
        return shape != NULL;
    case TL_METADATA_TUPLE: print_tuple(printer, type, data, depth); return true;
    case TL_METADATA_EXISTENTIAL: return print_existential(printer, type, data, depth);
    case TL_METADATA_OPAQUE:
        if (talon_type_get_size(type) == TL_WORD)
            tl_text_format(printer->text, "0x%" PRIx64, word_at(data, 0));
        return talon_type_get_size(type) == TL_WORD;
    default: return false;
    }
}

/// The bytes at `data` are readable, unless `type` is null.
static void print_value(printer *printer, const talon_type *type, const uint8_t *data, unsigned depth) {
    if (!type)
        tl_text_put(printer->text, '?');
    else if (!print_contents(printer, type, data, depth))
        tl_text_format(printer->text, "<%.*s>", MOST_STRING_BYTES, talon_type_name(type));
}

void tl_describe(tl_text *text, talon_value value) {
    printer printer = {text, text->length + MOST_BYTES};
    const bool is_readable = value.type && tl_probe((uintptr_t)value.data, talon_type_get_size(value.type));
    print_value(&printer, is_readable ? value.type : NULL, value.data, 0);
}
