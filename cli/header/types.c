// The C types that stand for Swift's.
#include "header/header.h"

#include <inttypes.h>
#include <string.h>

enum {
    POINTER_SIZE = 8,
};

static c_type scalar_type(const char *type) {
    static const struct {
        const char *swift, *c;
        uint8_t size;
    } scalars[] = {
        {"Swift.Int", "int64_t", 8},     {"Swift.UInt", "uint64_t", 8},       {"Swift.Int64", "int64_t", 8},
        {"Swift.UInt64", "uint64_t", 8}, {"Swift.Int32", "int32_t", 4},       {"Swift.UInt32", "uint32_t", 4},
        {"Swift.Int16", "int16_t", 2},   {"Swift.UInt16", "uint16_t", 2},     {"Swift.Int8", "int8_t", 1},
        {"Swift.UInt8", "uint8_t", 1},   {"Swift.Bool", "bool", 1},           {"Swift.Double", "double", 8},
        {"Swift.Float", "float", 4},     {"Foundation.CGFloat", "double", 8}, {"CoreGraphics.CGFloat", "double", 8},
    };
    for (size_t i = 0; i < sizeof scalars / sizeof *scalars; i++)
        if (strcmp(type, scalars[i].swift) == 0)
            return (c_type){scalars[i].c, scalars[i].size, scalars[i].size};
    return (c_type){0};
}

static c_type pointer_type(const char *spelling) {
    return (c_type){spelling, POINTER_SIZE, POINTER_SIZE};
}

const char *header_declarator(const char *type, const char *name) {
    return header_format("%s%s%s", type, type[strlen(type) - 1] == '*' ? "" : " ", name);
}

/// Whether the bracket at `open` is closed by the last character of the text.
static bool closes_at_end(const char *open) {
    int depth = 0;
    for (const char *at = open; *at; at++) {
        depth += strchr("<[(", *at) ? 1 : strchr(">])", *at) && at[-1] != '-' ? -1 : 0;
        if (depth == 0)
            return at[1] == '\0';
    }
    return false;
}

/// The argument of `type` if that is `generic<argument>`; otherwise null.
static const char *argument_of(const char *type, const char *generic) {
    const size_t length = strlen(generic);
    if (strncmp(type, generic, length) != 0 || type[length] != '<' || !closes_at_end(type + length))
        return NULL;
    return header_format("%.*s", (int)(strlen(type) - length - 2), type + length + 1);
}

/// What an optional wraps; null for any other type. A function's result may end in "?" too.
static const char *wrapped_type(const char *type) {
    const size_t length = strlen(type);
    if (length < 2 || type[length - 1] != '?')
        return NULL;
    const char *wrapped = header_format("%.*s", (int)(length - 1), type);
    return !strchr("(@", type[0]) || (type[0] == '(' && closes_at_end(wrapped)) ? wrapped : NULL;
}

static record *sole_record(const header *header, const char *name) {
    record *found = table_get(&header->records, name);
    return found && !found->namesake ? found : NULL;
}

record *header_record_of_type(const header *header, const char *type) {
    const char *arguments = strchr(type, '<');
    if (arguments && !closes_at_end(arguments))
        return NULL;
    return sole_record(header, arguments ? header_format("%.*s", (int)(arguments - type), type) : type);
}

static c_type object_type(header *header, const char *type) {
    record *cls = header_record_of_type(header, type);
    if (!cls || cls->info->kind != TALON_DECLARATION_CLASS)
        return pointer_type("void *");
    return pointer_type(header_format("struct %s *", header_tag(header, cls)));
}

/// A type that is one pointer, and so is its optional.
static c_type plain_pointer_type(header *header, const char *type) {
    if (strcmp(type, "Swift.UnsafeRawPointer") == 0)
        return pointer_type("const void *");
    if (strcmp(type, "Swift.UnsafeMutableRawPointer") == 0 || strcmp(type, "Swift.OpaquePointer") == 0 ||
        (type[0] == '[' && closes_at_end(type)) || argument_of(type, "Swift.Set"))
        return pointer_type("void *");
    const char *constant = argument_of(type, "Swift.UnsafePointer");
    const char *pointee = constant ? constant : argument_of(type, "Swift.UnsafeMutablePointer");
    if (!pointee)
        return (c_type){0};
    record *value = sole_record(header, pointee);
    const char *element = strcmp(pointee, "Swift.Int8") == 0 ? "char" : scalar_type(pointee).spelling;
    if (value && value->info->kind != TALON_DECLARATION_CLASS)
        element = header_format("struct %s", header_tag(header, value));
    return pointer_type(header_format("%s%s *", constant ? "const " : "", element ? element : "void"));
}

/// Defines a struct that other headers may define too, and gives its spelling.
static const char *shared_struct(header *header, const char *type, const char *tag, const char *members) {
    const char **spelling = (const char **)table_entry(&header->opaque, tag);
    if (!*spelling) {
        FILE *out = header->layouts.stream;
        fprintf(out, "\n#ifndef TALON_SWIFT_HAS_%s\n#define TALON_SWIFT_HAS_%s\n// ", tag, tag);
        header_put_comment(out, type);
        fprintf(out, "\nstruct talon_swift_%s {\n    %s\n};\n#endif\n", tag, members);
        *spelling = header_format("struct talon_swift_%s", tag);
    }
    return *spelling;
}

/// A number has no spare value, so its optional has a flag after it.
static c_type optional_number_type(header *header, const char *type, const char *wrapped) {
    const c_type number = scalar_type(wrapped);
    if (!number.spelling || strcmp(number.spelling, "bool") == 0)
        return (c_type){0};
    return (c_type){shared_struct(header, type, header_format("optional_%s", number.spelling),
                                  header_format("%s value;\n    bool is_nil;", number.spelling)),
                    2 * number.size, number.alignment};
}

static c_type record_type(header *header, const char *type) {
    record *value = sole_record(header, type);
    if (!value || value->info->kind == TALON_DECLARATION_CLASS)
        return (c_type){0};
    header_define(header, value);
    const uint64_t size = (uint64_t)value->info->size, alignment = (uint64_t)value->info->alignment;
    if (!value->is_defined)
        return (c_type){0};
    return (c_type){header_format("struct %s", value->tag), (size + alignment - 1) / alignment * alignment, alignment};
}

c_type header_known_type(header *header, const char *type, bool is_reference) {
    const char *wrapped = wrapped_type(type), *bare = wrapped ? wrapped : type;
    const c_type pointer = plain_pointer_type(header, bare);
    if (pointer.spelling)
        return pointer;
    if (is_reference)
        return object_type(header, bare);
    if (strcmp(bare, "Swift.String") == 0)
        return (c_type){"talon_swift_string", 2 * POINTER_SIZE, POINTER_SIZE};
    if (wrapped)
        return optional_number_type(header, type, wrapped);
    const c_type scalar = scalar_type(type);
    return scalar.spelling ? scalar : record_type(header, type);
}

const char *header_value_type(header *header, const talon_lowered_value *value) {
    const c_type known = header_known_type(header, value->type, value->is_reference);
    if (known.spelling && known.size >= value->size && known.size - value->size < known.alignment)
        return known.spelling;
    // The numbers make the name mean one layout, whatever else may be spelt alike.
    const char *tag =
        header_format("%s_%" PRIu64 "_%" PRIu64, header_identifier(value->type), value->size, value->alignment);
    return shared_struct(
        header, value->type, tag,
        header_format("_Alignas(%" PRIu64 ") unsigned char bytes[%" PRIu64 "];", value->alignment, value->size));
}
