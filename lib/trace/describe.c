#include "trace/describe.h"

#include "call/parts.h"
#include "call/witnesses.h"
#include "os/probe.h"

#include <talon/type.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_DEPTH = 4,
    MOST_ELEMENTS = 8,
    MOST_STRING_BYTES = 120,
    /// Of one value. What is begun is finished, so the text can run a little past it.
    MOST_BYTES = 300,

    TL_TUPLE_LABELS = 16, ///< Null, or each label followed by a space.
};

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
    size_t count;
    const uint8_t *bytes = tl_string_open(data, MOST_STRING_BYTES + 1, &count);
    if (bytes)
        print_quoted(text, bytes, count);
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

static void print_struct(printer *printer, const tl_parts *parts, const uint8_t *data, unsigned depth) {
    if (parts->is_standard && print_collection(printer, parts->type, parts->name, data, depth))
        return;
    if (parts->is_standard && parts->count == 1 && parts->items[0].name[0] == '_') {
        print_value(printer, parts->items[0].type, data, depth);
        return;
    }
    tl_text_format(printer->text, "%s(", parts->name);
    for (size_t i = 0; i < parts->count && begin_item(printer, i, depth); i++) {
        tl_text_format(printer->text, "%s: ", parts->items[i].name);
        print_value(printer, parts->items[i].type, data + parts->items[i].offset, depth + 1);
    }
    tl_text_put(printer->text, ')');
}

static void print_enum(printer *printer, const tl_parts *cases, const uint8_t *data, unsigned depth) {
    tl_payload room;
    talon_value payload;
    const tl_part *chosen = tl_enum_open(cases, data, &room, &payload);
    if (!chosen) {
        tl_text_format(printer->text, "<%s>", cases->name);
        return;
    }
    tl_text_format(printer->text, "%s.%s", cases->name, chosen->name);
    if (!payload.type || depth >= MOST_DEPTH) {
        tl_text_add(printer->text, chosen->has_payload ? "(...)" : "");
        return;
    }
    const bool is_bare = tl_type_kind(payload.type) != TL_METADATA_TUPLE;
    tl_text_add(printer->text, is_bare ? "(" : "");
    print_value(printer, payload.type, payload.data, depth + 1);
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

static bool print_reference(const printer *printer, const talon_type *type, const uint8_t *data) {
    tl_text_format(printer->text, "%.*s@0x%" PRIx64, MOST_STRING_BYTES, talon_type_name(type), word_at(data, 0));
    return true;
}

static bool print_existential(printer *printer, const talon_type *type, const uint8_t *data, unsigned depth) {
    if (tl_existential_is_reference(type))
        return print_reference(printer, type, data);
    const talon_value held = depth < MOST_DEPTH ? tl_existential_open(data) : TALON_NO_VALUE;
    if (held.type)
        print_value(printer, held.type, held.data, depth + 1);
    return held.type != NULL;
}

/// An optional shows as what it holds. A nil within one is wrapped, or it would read as the outer nil.
static void print_optional(printer *printer, talon_value value, unsigned depth) {
    unsigned layers = 0;
    for (talon_value wrapped; tl_type_kind(value.type) == TL_METADATA_OPTIONAL; value = wrapped, layers++) {
        if (talon_value_get_wrapped(value, &wrapped))
            continue;
        for (unsigned i = 0; i < layers; i++)
            tl_text_add(printer->text, "Optional(");
        tl_text_add(printer->text, "nil");
        for (unsigned i = 0; i < layers; i++)
            tl_text_put(printer->text, ')');
        return;
    }
    print_value(printer, value.type, value.data, depth);
}

/// False if there is nothing to show but the type.
static bool print_contents(printer *printer, const talon_type *type, const uint8_t *data, unsigned depth) {
    const tl_metadata_kind kind = tl_type_kind(type);
    const tl_parts *parts;
    switch (kind) {
    case TL_METADATA_CLASS:
    case TL_METADATA_OBJC_CLASS_WRAPPER: return print_reference(printer, type, data);
    case TL_METADATA_OPTIONAL: print_optional(printer, (talon_value){type, (void *)data}, depth); return true;
    case TL_METADATA_STRUCT:
    case TL_METADATA_ENUM:
        if (print_standard(printer->text, type, data))
            return true;
        if ((parts = tl_parts_of(type)))
            (kind == TL_METADATA_STRUCT ? print_struct : print_enum)(printer, parts, data, depth);
        return parts != NULL;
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
