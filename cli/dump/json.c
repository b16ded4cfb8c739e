// Declarations as JSON, one type, conformance or function a line. It is written as it goes: a tree of a large app's
// half a million values would take longer to build than the file takes to read.
#include "dump/dump.h"

static void put_escape(output *out, unsigned char byte) {
    char escape[8];
    // A byte that is not part of valid UTF-8 has no spelling in JSON, so it stands for the character of that number.
    snprintf(escape, sizeof escape, "\\u%04x", byte);
    output_add(out, escape);
}

/// Of printable text, only quotes and backslashes need escapes, and names seldom have either.
static void put_printable(output *out, const char *text, size_t length) {
    if (!memchr(text, '"', length) && !memchr(text, '\\', length)) {
        output_bytes(out, text, length);
        return;
    }
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"' || text[i] == '\\')
            output_add(out, "\\");
        output_bytes(out, text + i, 1);
    }
}

static void put_string(output *out, const char *text) {
    if (!text) {
        output_add(out, "null");
        return;
    }
    output_add(out, "\"");
    for (const char *at = text, *end = text + strlen(text); at < end;) {
        const size_t plain = talon_printable_length(at, (size_t)(end - at));
        put_printable(out, at, plain);
        at += plain;
        if (at < end)
            put_escape(out, (unsigned char)*at++);
    }
    output_add(out, "\"");
}

/// For a word of our own.
static void put_word(output *out, const void *word) {
    output_add(out, "\"");
    output_add(out, word);
    output_add(out, "\"");
}

/// Each of these writes `key`, which has the punctuation before the value, and then the value.
static inline void string_member(output *out, const char *key, const char *text) {
    output_add(out, key);
    put_string(out, text);
}

static inline void number_member(output *out, const char *key, int64_t number) {
    output_add(out, key);
    if (number == TALON_NOT_KNOWN)
        output_add(out, "null");
    else
        output_number(out, number);
}

/// An address is a string, since it may not fit a double.
static inline void address_member(output *out, const char *key, uint64_t address) {
    output_add(out, key);
    output_add(out, address ? "\"" : "null");
    if (address) {
        output_hex(out, address);
        output_add(out, "\"");
    }
}

static inline void bool_member(output *out, const char *key, bool value) {
    output_add(out, key);
    output_add(out, value ? "true" : "false");
}

static inline void put_items(output *out, const void *items, size_t count, output_writer write,
                             const char *before_each) {
    output_add(out, "[");
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            output_add(out, ",");
        output_add(out, before_each);
        write(out, ((const void *const *)items)[i]);
    }
    output_add(out, "]");
}

#define LIST_MEMBER(out, key, list, write) (output_add(out, key), put_items(out, (list).items, (list).count, write, ""))
#define LINES_MEMBER(out, key, list, write)                                                                            \
    (output_add(out, key), put_items(out, (list).items, (list).count, write, "\n"))

static void put_text(output *out, const void *text) {
    put_string(out, text);
}

static inline void flags_member(output *out, const char *key, uint32_t flags, const char *const *words, size_t count) {
    const char *set[32];
    size_t set_count = 0;
    for (size_t bit = 0; bit < count && flags >> bit; bit++)
        if (flags >> bit & 1)
            set[set_count++] = words[bit];
    output_add(out, key);
    put_items(out, (const void *)set, set_count, put_word, "");
}

// Members

static void put_field(output *out, const void *item) {
    const talon_field_info *field = item;
    string_member(out, "{\"name\":", field->name);
    string_member(out, ",\"type\":", field->type);
    number_member(out, ",\"offset\":", field->offset);
    number_member(out, ",\"compiledOffset\":", field->compiled_offset);
    bool_member(out, ",\"isVar\":", field->is_var);
    string_member(out, ",\"ownership\":", dump_ownership_word(field->ownership));
    output_add(out, "}");
}

static void put_case(output *out, const void *item) {
    const talon_field_info *field = item;
    string_member(out, "{\"name\":", field->name);
    string_member(out, ",\"type\":", field->type);
    bool_member(out, ",\"isIndirect\":", field->is_indirect);
    output_add(out, "}");
}

static void put_slot(output *out, const void *item) {
    const talon_method_info *method = item;
    string_member(out, "{\"name\":", method->name);
    number_member(out, ",\"slotOffset\":", method->slot_offset);
    output_add(out, "}");
}

/// Hundreds of classes may inherit the same hundreds of slots.
static void put_inherited(output *out, const void *method) {
    output_recurring(out, method, put_slot);
}

static void put_method(output *out, const void *item) {
    static const char *const kinds[] = {"method", "init", "deinit", "getter", "setter", "modify", "read", "accessor"};
    static const char *const roles[] = {"override", "exposed", "dynamic"};
    static const char *const traits[] = {"static",      "async",    "dynamic",    "override", "deleted", "required",
                                         "convenience", "exported", "hasDefault", "optional", "thunk"};
    const talon_method_info *method = item;
    string_member(out, "{\"name\":", method->name);
    flags_member(out, ",\"dispatch\":", method->dispatch, dump_dispatch_words, DUMP_DISPATCH_COUNT);
    number_member(out, ",\"slotOffset\":", method->slot_offset);
    string_member(out, ",\"selector\":", method->selector);
    flags_member(out, ",\"traits\":", method->traits, traits, sizeof traits / sizeof *traits);
    output_add(out, ",\"kind\":");
    put_word(out, kinds[method->kind]);
    string_member(out, ",\"declaration\":", method->declaration);
    address_member(out, ",\"address\":", method->entry.address);
    string_member(out, ",\"symbol\":", method->entry.symbol);
    if (method->constraints)
        string_member(out, ",\"where\":", method->constraints);
    if (method->inner.address) {
        address_member(out, ",\"innerAddress\":", method->inner.address);
        string_member(out, ",\"innerSymbol\":", method->inner.symbol);
    }
    if (method->selector) {
        flags_member(out, ",\"objc\":", method->objc_roles, roles, sizeof roles / sizeof *roles);
        string_member(out, ",\"objcTypes\":", method->objc_types);
        address_member(out, ",\"trampoline\":", method->trampoline);
    }
    output_add(out, "}");
}

// Declarations

static void put_type(output *out, const void *item) {
    const talon_type_info *type = item;
    const bool is_enum = type->kind == TALON_DECLARATION_ENUM;
    const talon_field_list none = {0};
    dump_prefetch(type->methods, true);
    string_member(out, "{\"kind\":", dump_kind_word(type->kind));
    string_member(out, ",\"name\":", type->name);
    string_member(out, ",\"superclass\":", type->superclass);
    number_member(out, ",\"instanceSize\":", type->size);
    number_member(out, ",\"alignment\":", type->alignment);
    bool_member(out, ",\"isActor\":", type->is_actor);
    bool_member(out, ",\"isGeneric\":", type->is_generic);
    LIST_MEMBER(out, ",\"genericParameters\":", type->generic_parameters, put_text);
    LIST_MEMBER(out, ",\"where\":", type->constraints, put_text);
    LIST_MEMBER(out, ",\"protocols\":", type->protocols, put_text);
    string_member(out, ",\"objcName\":", type->objc_name);
    address_member(out, ",\"descriptor\":", type->descriptor);
    address_member(out, ",\"metadata\":", type->metadata);
    LIST_MEMBER(out, ",\"fields\":", is_enum ? none : type->fields, put_field);
    if (is_enum)
        LIST_MEMBER(out, ",\"cases\":", type->fields, put_case);
    if (type->kind == TALON_DECLARATION_PROTOCOL)
        LIST_MEMBER(out, ",\"associatedTypes\":", type->associated_types, put_text);
    LIST_MEMBER(out, ",\"methods\":", type->methods, put_method);
    if (type->kind == TALON_DECLARATION_CLASS)
        LIST_MEMBER(out, ",\"inherited\":", type->inherited, put_inherited);
    output_add(out, "}");
}

/// A record that only names a type again has no members, so that none is counted twice.
static void put_repeat(output *out, const talon_type_info *type) {
    string_member(out, "{\"kind\":", dump_kind_word(type->kind));
    string_member(out, ",\"name\":", type->name);
    string_member(out, ",\"superclass\":", type->superclass);
    number_member(out, ",\"instanceSize\":", type->size);
    output_add(out, ",\"fields\":[],\"methods\":[],\"isRepeat\":true}");
}

/// One for each record of the file's list. The repeats come first, so that a table by name ends up with the full ones.
static void put_types(output *out, const talon_declarations *declarations) {
    const size_t repeats = declarations->repeats.count;
    output_add(out, ",\n\"types\":[");
    for (size_t i = 0; i < repeats + declarations->types.count; i++) {
        output_add(out, i ? ",\n" : "\n");
        if (i < repeats)
            put_repeat(out, declarations->repeats.items[i]);
        else
            put_type(out, declarations->types.items[i - repeats]);
    }
    output_add(out, "]");
}

static void put_requirement(output *out, const void *item) {
    const talon_method_info *requirement = item;
    string_member(out, "{\"requirement\":", requirement->name);
    number_member(out, ",\"slotOffset\":", requirement->slot_offset);
}

static void put_witness(output *out, const void *item) {
    const talon_witness_info *witness = item;
    if (witness->requirement) {
        output_recurring(out, witness->requirement, put_requirement);
        address_member(out, ",\"address\":", witness->address);
    } else {
        string_member(out, "{\"associatedType\":", witness->associated_type);
        string_member(out, ",\"type\":", witness->type);
    }
    bool_member(out, ",\"isDefault\":", witness->is_default);
    output_add(out, "}");
}

static void put_conformance(output *out, const void *item) {
    const talon_conformance_info *conformance = item;
    string_member(out, "{\"type\":", conformance->type);
    string_member(out, ",\"protocol\":", conformance->protocol);
    LIST_MEMBER(out, ",\"where\":", conformance->constraints, put_text);
    string_member(out, ",\"globalActor\":", conformance->global_actor);
    bool_member(out, ",\"isRetroactive\":", conformance->is_retroactive);
    address_member(out, ",\"descriptor\":", conformance->descriptor);
    address_member(out, ",\"table\":", conformance->is_instantiated ? 0 : conformance->table);
    LIST_MEMBER(out, ",\"witnesses\":", conformance->witnesses, put_witness);
    output_add(out, "}");
}

void dump_json(output *out, const talon_file_info *file, const talon_declarations *declarations) {
    string_member(out, "{\"file\":", file->path);
    string_member(out, ",\"format\":", file->format == TALON_FORMAT_ELF ? "ELF" : "Mach-O");
    string_member(out, ",\"arch\":", file->arch);
    put_types(out, declarations);
    LINES_MEMBER(out, ",\n\"protocols\":", declarations->protocols, put_type);
    LINES_MEMBER(out, ",\n\"extensions\":", declarations->extensions, put_type);
    LINES_MEMBER(out, ",\n\"objc\":", declarations->objc, put_type);
    LINES_MEMBER(out, ",\n\"conformances\":", declarations->conformances, put_conformance);
    LINES_MEMBER(out, ",\n\"functions\":", declarations->functions, put_method);
    LINES_MEMBER(out, ",\n\"problems\":", declarations->problems, put_text);
    output_add(out, "}\n");
}
