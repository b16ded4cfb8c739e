// The structs that lay out instances and values.
#include "dump/dump.h"
#include "header/header.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_DEPTH = 64, ///< A struct that lies deeper within others appears there as bytes.
    MAX_ALIGNMENT = 256,
    MAX_SIZE = 1 << 30,
    WORD = 8,
};

void header_index_types(header *header) {
    const talon_declarations *all = header->declarations;
    for (size_t i = 0; i < all->types.count; i++) {
        record *made = header_alloc(sizeof *made),
               **first = (record **)table_entry(&header->records, all->types.items[i]->name);
        *made = (record){.info = all->types.items[i], .namesake = *first};
        *first = made;
        *table_entry(&header->by_descriptor, header_format("%" PRIx64, made->info->descriptor)) = made;
    }
}

record *header_record(const header *header, const talon_type_info *info) {
    char key[32];
    snprintf(key, sizeof key, "%" PRIx64, info->descriptor);
    return table_get(&header->by_descriptor, key);
}

const char *header_tag(header *header, record *record) {
    if (!record->tag) {
        record->tag = header_claim(&header->identifiers, header_identifier(record->info->name));
        fprintf(header->declared.stream, "struct %s;\n", record->tag);
    }
    return record->tag;
}

/// A struct in the making. Its text waits in drafts, since a member's type may have to be defined first.
typedef struct layout {
    header *header;
    const char *tag;
    uint64_t size, alignment;
    uint64_t end;       ///< Of the members so far.
    const char *prefix; ///< For the first member.
    table names;
    draft members, assertions;
} layout;

static void put_member(layout *layout, c_type type, const char *name, uint64_t offset) {
    FILE *out = layout->members.stream;
    const uint64_t alignment = type.spelling ? type.alignment : 1;
    if ((layout->end + alignment - 1) / alignment * alignment < offset) {
        fprintf(out, "    %sunsigned char %s[%" PRIu64 "];\n", layout->prefix,
                header_claim(&layout->names, "talon_swift_gap"), offset - layout->end);
        layout->prefix = "";
    }
    if (type.spelling)
        fprintf(out, "    %s%s;", layout->prefix, header_declarator(type.spelling, name));
    else
        fprintf(out, "    %sunsigned char %s[%" PRIu64 "];", layout->prefix, name, type.size);
    fprintf(layout->assertions.stream, "_Static_assert(offsetof(struct %s, %s) == %" PRIu64 ", \"as in Swift\");\n",
            layout->tag, name, offset);
    layout->prefix = "";
    layout->end = offset + type.size;
}

static bool is_empty(const header *header, const talon_field_info *field) {
    const record *value = field->type ? table_get(&header->records, field->type) : NULL;
    return value ? !value->namesake && value->info->size == 0 : field->type && strcmp(field->type, "()") == 0;
}

/// A generic struct with no stored property is empty, unless it has a raw layout, which the file does not show.
static bool seems_empty(const header *header, const talon_field_info *field) {
    const record *value = field->type && strchr(field->type, '<') ? header_record_of_type(header, field->type) : NULL;
    return value && value->info->kind == TALON_DECLARATION_STRUCT && value->info->fields.count == 0;
}

static c_type field_type(header *header, const talon_field_info *field) {
    return field->type && field->ownership != TALON_FIELD_WEAK
               ? header_known_type(header, field->type, field->is_reference)
               : (c_type){0};
}

static void put_field_comment(FILE *out, const talon_field_info *field) {
    fputs(" // ", out);
    if (field->ownership != TALON_FIELD_STRONG)
        fprintf(out, "%s ", dump_ownership_word(field->ownership));
    fputs(field->is_var ? "var " : "let ", out);
    header_put_comment(out, field->name ? field->name : "_");
    fputs(field->type ? ": " : "", out);
    header_put_comment(out, field->type ? field->type : "");
}

static void put_absent_field(layout *layout, const talon_field_info *field, const char *remark) {
    fputs("   ", layout->members.stream);
    put_field_comment(layout->members.stream, field);
    fprintf(layout->members.stream, " %s\n", remark);
}

/// A field has the room up to the next one. Swift may put that inside the padding that ends a struct, which C cannot.
static void put_field(layout *layout, const talon_field_info *field, const char *name, uint64_t next) {
    const uint64_t offset = (uint64_t)field->offset;
    if (offset < layout->end || offset >= next || is_empty(layout->header, field)) {
        put_absent_field(layout, field, "takes no room");
        return;
    }
    c_type type = field_type(layout->header, field);
    if (!type.spelling || type.size > next - offset || offset % type.alignment || type.alignment > layout->alignment)
        type = (c_type){.size = (next < layout->size ? next : layout->size) - offset};
    put_member(layout, type, name, offset);
    put_field_comment(layout->members.stream, field);
    fputc('\n', layout->members.stream);
}

static uint64_t stride_of(const layout *layout) {
    return (layout->size + layout->alignment - 1) / layout->alignment * layout->alignment;
}

/// The fields of a class's ancestors and then its own, or null if an offset is unknown or out of place.
static const talon_field_info **all_fields(const talon_type_info *type, size_t *count) {
    *count = 0;
    for (const talon_type_info *at = type; at; at = at->superclass_info)
        *count += at->kind == TALON_DECLARATION_ENUM ? 0 : at->fields.count;
    const talon_field_info **fields = (const talon_field_info **)header_alloc((*count + 1) * sizeof(void *));
    size_t left = *count;
    for (const talon_type_info *at = type; at && left; at = at->superclass_info) {
        for (size_t i = at->fields.count; i > 0; i--) {
            fields[--left] = at->fields.items[i - 1];
            if (fields[left]->offset == TALON_NOT_KNOWN || fields[left]->offset > type->size)
                return NULL;
        }
    }
    return fields;
}

/// Properties get their own names first, the subclass's before an ancestor's private ones.
static const char **name_fields(layout *layout, const talon_field_info **fields, size_t count) {
    const char **names = (const char **)header_alloc((count + 1) * sizeof(char *));
    for (int round = 0; round < 2; round++) {
        for (size_t i = count; i-- > 0;) {
            const char *name = header_identifier(fields[i]->name ? fields[i]->name : header_format("field%zu", i));
            if (!names[i] && (round == 1 || (fields[i]->name && strcmp(name, fields[i]->name) == 0)))
                names[i] = header_claim(&layout->names, name);
        }
    }
    return names;
}

static void put_object_header(layout *layout, const record *record, const char *vtable) {
    const talon_type_info *root = record->info;
    while (root->superclass_info)
        root = root->superclass_info;
    // On Apple's systems the word may hold more than the address, and an NSObject has no counts beside it.
    const bool is_elf = layout->header->info->format == TALON_FORMAT_ELF;
    const char *isa = vtable && is_elf ? header_format("const struct %s *", vtable) : "const void *";
    put_member(layout, (c_type){isa, WORD, WORD}, header_claim(&layout->names, "isa"), 0);
    fputc('\n', layout->members.stream);
    if ((is_elf || !root->superclass) && layout->size >= 2 * WORD) {
        put_member(layout, (c_type){"uint64_t", WORD, WORD}, header_claim(&layout->names, "refcounts"), WORD);
        fputc('\n', layout->members.stream);
    }
}

/// Swift gives every empty field the offset 0, so only the types tell which one is really there. Null if they do not.
static const talon_field_info *field_at_start(header *header, const talon_field_info **fields, size_t count) {
    const talon_field_info *found = NULL;
    size_t candidates = 0;
    for (size_t i = 0; i < count && fields[i]->offset == 0; i++) {
        const bool is_only_choice = candidates == 0 && (i + 1 == count || fields[i + 1]->offset != 0);
        if (is_empty(header, fields[i]) || (seems_empty(header, fields[i]) && !is_only_choice))
            continue;
        if (field_type(header, fields[i]).spelling)
            return fields[i];
        found = fields[i];
        candidates++;
    }
    return candidates == 1 ? found : NULL;
}

static void put_fields(layout *layout, const talon_field_info **fields, const char **names, size_t count) {
    const talon_field_info *start = field_at_start(layout->header, fields, count);
    for (size_t i = 0, later = 0; i < count; i++) {
        if (layout->end == 0 && fields[i]->offset == 0 && fields[i] != start && !is_empty(layout->header, fields[i])) {
            put_absent_field(layout, fields[i], start ? "takes no room" : "is at offset 0, or takes no room");
            continue;
        }
        for (later = later > i ? later : i + 1; later < count && fields[later]->offset <= fields[i]->offset;)
            later++;
        const bool is_last = later == count || (uint64_t)fields[later]->offset >= layout->size;
        const uint64_t next = !is_last ? (uint64_t)fields[later]->offset : stride_of(layout);
        put_field(layout, fields[i], names[i], (uint64_t)fields[i]->offset >= layout->size ? 0 : next);
    }
}

/// The cases of an enum with no payloads are numbered in order, whatever their raw values. An enum for C or
/// Objective-C is stored as its raw value instead, and shows itself by having no names for its cases.
static bool has_plain_cases(const record *record) {
    const talon_type_info *type = record->info;
    for (size_t i = 0; i < type->fields.count; i++)
        if (type->fields.items[i]->type || !type->fields.items[i]->name)
            return false;
    return type->kind == TALON_DECLARATION_ENUM && type->size == 1 && type->fields.count > 1;
}

static void put_cases(layout *layout, const record *record) {
    FILE *out = layout->assertions.stream;
    put_member(layout, (c_type){"uint8_t", 1, 1}, "tag", 0);
    fputc('\n', layout->members.stream);
    fputs("enum {\n", out);
    for (size_t i = 0; i < record->info->fields.count; i++) {
        const char *name = header_identifier(header_format("%s.%s", record->tag, record->info->fields.items[i]->name));
        fprintf(out, "    %s = %zu,\n", header_claim(&layout->header->identifiers, name), i);
    }
    fputs("};\n", out);
}

static void put_title(FILE *out, const talon_type_info *type) {
    fprintf(out, "\n// %s ", type->is_actor ? "actor" : dump_kind_word(type->kind));
    header_put_comment(out, type->name);
    fputs(type->superclass ? ": " : "", out);
    header_put_comment(out, type->superclass ? type->superclass : "");
}

static void put_layout(header *header, record *record, const talon_field_info **fields, size_t count,
                       const char *vtable) {
    const talon_type_info *type = record->info;
    const uint64_t alignment = (uint64_t)type->alignment;
    layout layout = {.header = header, .tag = record->tag, .size = (uint64_t)type->size, .alignment = alignment};
    layout.prefix = alignment > 1 && (type->kind != TALON_DECLARATION_CLASS || alignment > WORD)
                        ? header_format("_Alignas(%" PRIu64 ") ", alignment)
                        : "";
    draft_open(&layout.members);
    draft_open(&layout.assertions);
    const char **names = name_fields(&layout, fields, count);
    if (type->kind == TALON_DECLARATION_CLASS)
        put_object_header(&layout, record, vtable);
    else if (has_plain_cases(record))
        put_cases(&layout, record);
    put_fields(&layout, fields, names, count);
    if (layout.end < layout.size) {
        put_member(&layout, (c_type){.size = layout.size - layout.end}, header_claim(&layout.names, "bytes"),
                   layout.end);
        fputc('\n', layout.members.stream);
    }
    FILE *out = header->layouts.stream;
    put_title(out, type);
    fprintf(out, ", %" PRIu64 " byte%s\nstruct %s {\n", layout.size, layout.size == 1 ? "" : "s", record->tag);
    draft_close(&layout.members, out);
    fprintf(out, "};\n_Static_assert(sizeof(struct %s) == %" PRIu64 ", \"as in Swift\");\n", record->tag,
            stride_of(&layout));
    draft_close(&layout.assertions, out);
    table_clear(&layout.names);
}

static bool has_usable_size(const talon_type_info *type) {
    const int64_t least = type->kind == TALON_DECLARATION_CLASS ? WORD : 1;
    return type->size >= least && type->size <= MAX_SIZE && type->alignment >= least &&
           type->alignment <= MAX_ALIGNMENT && (type->alignment & (type->alignment - 1)) == 0;
}

void header_define(header *header, record *record) {
    if (record->is_started || header->depth == MAX_DEPTH)
        return;
    record->is_started = true;
    header_tag(header, record);
    const talon_type_info *type = record->info;
    const char *vtable = type->kind == TALON_DECLARATION_CLASS ? header_define_vtable(header, record) : NULL;
    size_t count;
    const talon_field_info **fields = has_usable_size(type) ? all_fields(type, &count) : NULL;
    if (!fields) {
        put_title(header->layouts.stream, type);
        fprintf(header->layouts.stream, "\n// struct %s has no members here: %s.\n", record->tag,
                type->size == 0 ? "it takes no room" : "only the running program knows its layout");
        return;
    }
    header->depth++;
    put_layout(header, record, fields, count, vtable);
    header->depth--;
    record->is_defined = true;
}
