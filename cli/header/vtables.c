// The names of methods in C, and the structs that lay out vtables.
#include "header/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD = 8,
    MAX_SLOT_OFFSET = 1 << 24
};

/// "price(of:_:)" gives price_of, and "total.getter" total_get.
static const char *plain_name(const talon_method_info *method) {
    const char *member = method->member;
    char *text = header_alloc(strlen(member) + 1), *end = text;
    for (const char *at = member; *at; at++) {
        const bool is_unlabelled = at[0] == '_' && at[1] == ':' && at > member && strchr("(:", at[-1]);
        if (!is_unlabelled)
            *end++ = *at;
    }
    const char *accessor = strrchr(text, '.');
    if (accessor && (strcmp(accessor, ".getter") == 0 || strcmp(accessor, ".setter") == 0))
        end[-(ptrdiff_t)strlen("ter")] = '\0';
    return header_identifier(header_format("x %s", text)) + strlen("x");
}

/// The last names of the types in a declaration's parameters: "(_: Swift.Int, of: [Swift.String])" gives _Int_String.
static const char *parameter_types(const talon_method_info *method) {
    const char *open = method->declaration ? strchr(method->declaration, '(') : NULL;
    char *text = header_alloc(open ? strlen(open) + 2 : 2), *end = text;
    int depth = 0;
    for (const char *at = open; at && *at && (depth += (*at == '(') - (*at == ')')) > 0;) {
        const size_t length = strcspn(at, "()[]<>,.:? ");
        if (length && at[length] != '.' && (at[length] != ':' || at[-1] == '.')) {
            *end++ = ' ';
            end = (char *)memcpy(end, at, length) + length;
        }
        at += length ? length : 1;
    }
    return header_identifier(header_format("x %s", text)) + strlen("x");
}

const char **header_method_names(talon_method_list methods) {
    const char **names = (const char **)header_alloc((methods.count + 1) * sizeof(char *));
    table counts = {0};
    for (size_t i = 0; i < methods.count; i++) {
        void **count = table_entry(&counts, names[i] = plain_name(methods.items[i]));
        *count = (void *)((uintptr_t)*count + 1);
    }
    for (size_t i = 0; i < methods.count; i++) {
        const talon_method_info *method = methods.items[i];
        if ((uintptr_t)table_get(&counts, names[i]) > 1)
            names[i] = header_format("%s%s%s", names[i], method->traits & TALON_METHOD_IS_STATIC ? "_static" : "",
                                     parameter_types(method));
    }
    table_clear(&counts);
    return names;
}

static int compare_offsets(const void *left, const void *right) {
    const int64_t a = (*(const talon_method_info *const *)left)->slot_offset,
                  b = (*(const talon_method_info *const *)right)->slot_offset;
    return (a > b) - (a < b);
}

/// The methods with a known slot after the address point, inherited ones too, in order.
static talon_method_list placed_methods(const talon_type_info *type) {
    const size_t own = type->methods.count, all = own + type->inherited.count;
    const talon_method_info **placed = (const talon_method_info **)header_alloc((all + 1) * sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < all; i++) {
        const talon_method_info *method = i < own ? type->methods.items[i] : type->inherited.items[i - own];
        if ((method->dispatch & TALON_DISPATCH_VTABLE) && method->slot_offset > 0 &&
            method->slot_offset < MAX_SLOT_OFFSET)
            placed[count++] = method;
    }
    qsort((void *)placed, count, sizeof(void *), compare_offsets);
    return (talon_method_list){placed, count};
}

const char *header_define_vtable(header *header, const record *record) {
    const talon_method_list methods = placed_methods(record->info);
    if (methods.count == 0)
        return NULL;
    FILE *out = header->layouts.stream;
    const char **names = header_method_names(methods), *last = NULL;
    const char *tag = header_claim(&header->identifiers, header_format("%s_vtable", record->tag));
    table scope = {0};
    int64_t end = 0;
    fputs("\n// The metadata of ", out);
    header_put_comment(out, record->info->name);
    fprintf(out, ", from its address point.\nstruct %s {\n", tag);
    for (size_t i = 0; i < methods.count; i++) {
        const talon_method_info *method = methods.items[i];
        if (method->slot_offset < end)
            continue;
        if (method->slot_offset > end)
            fprintf(out, "    uintptr_t %s[%" PRId64 "];\n", header_claim(&scope, "talon_swift_other"),
                    (method->slot_offset - end) / WORD);
        last = header_claim(&scope, header_identifier(names[i] + (names[i][0] == '_')));
        end = method->slot_offset + WORD;
        fprintf(out, "    const void *%s; // +%" PRId64 " ", last, method->slot_offset);
        header_put_comment(out, method->name);
        fputs(method->traits & TALON_METHOD_IS_DELETED ? ", deleted\n" : "\n", out);
    }
    fprintf(out, "};\n_Static_assert(offsetof(struct %s, %s) == %" PRId64 ", \"as in Swift\");\n", tag, last,
            end - WORD);
    table_clear(&scope);
    return tag;
}
