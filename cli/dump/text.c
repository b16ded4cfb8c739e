// Declarations as Swift source, with a comment on each line for what the binary adds.
#include "dump/dump.h"

enum {
    NOTE_COLUMN = 64,
    MAX_INHERITED = 32, ///< More are summed up, unless the type was asked for by name.
};

typedef enum style {
    PLAIN,
    KEYWORD,
    TITLE,
    NOTE,
    PROBLEM,
} style;

typedef struct page {
    output *out;
    bool in_colour, in_full;
    uint64_t line_start; ///< Moved on past escape sequences, which take no room.
    bool has_note;
} page;

static inline void set_style(page *page, style style) {
    static const char *const codes[] = {
        [PLAIN] = "\033[0m", [KEYWORD] = "\033[35m", [TITLE] = "\033[1m", [NOTE] = "\033[36m", [PROBLEM] = "\033[31m"};
    if (!page->in_colour)
        return;
    output_add(page->out, codes[style]);
    page->line_start += strlen(codes[style]);
}

static void put(void *context, const char *text) {
    output_text(((page *)context)->out, text);
}

static void put_styled(page *page, style style, const char *text) {
    set_style(page, style);
    put(page, text);
    set_style(page, PLAIN);
}

static inline void put_keyword(page *page, const char *word) {
    set_style(page, KEYWORD);
    output_add(page->out, word);
    set_style(page, PLAIN);
}

static void put_list(page *page, const char *lead, talon_text_list list) {
    for (size_t i = 0; i < list.count; i++) {
        output_add(page->out, i ? ", " : lead);
        put(page, list.items[i]);
    }
}

/// Starts the line's comment, or the next part of it.
static void begin_note(page *page) {
    static const char spaces[NOTE_COLUMN + 1] = "                                                                ";
    if (!page->has_note) {
        const uint64_t column = output_position(page->out) - page->line_start;
        output_bytes(page->out, spaces, column + 2 < NOTE_COLUMN ? NOTE_COLUMN - column : 2);
        set_style(page, NOTE);
        output_add(page->out, "// ");
    } else {
        output_add(page->out, ", ");
    }

    page->has_note = true;
}

static inline void note(page *page, const char *text) {
    begin_note(page);
    output_add(page->out, text);
}

static inline void note_address(page *page, const char *label, uint64_t address) {
    if (!address)
        return;
    note(page, label);
    output_hex(page->out, address);
}

static void note_number(page *page, const char *label, int64_t number) {
    note(page, label);
    output_number(page->out, number);
}

static void end_line(page *page) {
    if (page->has_note)
        set_style(page, PLAIN);
    output_add(page->out, "\n");
    page->line_start = output_position(page->out);
    page->has_note = false;
}

static void line(page *page, const char *text) {
    output_add(page->out, text);
    end_line(page);
}

// Members

static void put_field(page *page, const talon_type_info *type, const talon_field_info *field) {
    const bool is_case = type->kind == TALON_DECLARATION_ENUM;
    output_add(page->out, "    ");
    if (field->ownership != TALON_FIELD_STRONG || field->is_indirect) {
        put_keyword(page, field->is_indirect ? "indirect" : dump_ownership_word(field->ownership));
        output_add(page->out, " ");
    }
    put_keyword(page, is_case ? "case " : field->is_var ? "var " : field->name ? "let " : "");
    put(page, field->name ? field->name : "_");
    if (field->type) {
        const bool needs_parentheses = is_case && !(field->type[0] == '(' && !strstr(field->type, ") -> "));
        output_add(page->out, !is_case ? ": " : needs_parentheses ? "(" : "");
        put(page, field->type);
        output_add(page->out, needs_parentheses ? ")" : "");
    }
    if (field->offset != TALON_NOT_KNOWN)
        note_number(page, "offset ", field->offset);
    else if (!is_case)
        note(page, "offset known at run time");
    if (field->offset == TALON_NOT_KNOWN && field->compiled_offset != TALON_NOT_KNOWN)
        note_number(page, "compiled as ", field->compiled_offset);
    if (!field->type && !is_case)
        note(page, field->name ? "type known at run time" : "no reflection");
    end_line(page);
}

static void note_dispatch(page *page, const talon_method_info *method, bool is_requirement) {
    for (unsigned bit = 0; bit < DUMP_DISPATCH_COUNT; bit++) {
        const uint32_t way = method->dispatch & 1u << bit;
        if (!way)
            continue;
        note(page, dump_dispatch_words[bit]);
        if (way == TALON_DISPATCH_OBJC && method->objc_roles) {
            output_add(page->out, " ");
            put(page, method->selector);
            output_add(page->out, " (");
            output_add(page->out, method->objc_role);
            output_add(page->out,
                       method->objc_roles == TALON_OBJC_EXPOSED ? ": Swift callers bypass the message)" : ")");
        } else if (way == TALON_DISPATCH_VTABLE && method->slot_offset == TALON_NOT_KNOWN) {
            output_add(page->out, " (offset known at run time)");
        } else if (way == TALON_DISPATCH_VTABLE || (is_requirement && method->slot_offset != TALON_NOT_KNOWN)) {
            output_add(page->out, method->slot_offset < 0 ? " " : " +");
            output_number(page->out, method->slot_offset);
        }
    }
}

static void note_entries(page *page, const talon_type_info *type, const talon_method_info *method) {
    const bool is_init = method->kind == TALON_METHOD_INIT;
    const bool has_two = method->inner.address || (type && type->kind == TALON_DECLARATION_CLASS &&
                                                   (is_init || method->kind == TALON_METHOD_DEINIT));

    if (method->selector && !method->objc_roles && method->objc_types) {
        note(page, "types ");
        put(page, method->objc_types);
    }
    if (method->traits & TALON_METHOD_IS_DELETED)
        note(page, "deleted");
    if (method->traits & TALON_METHOD_HAS_THUNK)
        note(page, "through a thunk");
    if (method->traits & TALON_METHOD_HAS_DEFAULT)
        note(page, "has a default");
    note_address(page, method->objc_roles ? "trampoline " : "", method->trampoline);
    note_address(page,
                 !has_two  ? (method->trampoline ? "body " : "")
                 : is_init ? "allocating "
                           : "deallocating ",
                 method->entry.address);
    note_address(page, is_init ? "non-allocating " : "non-deallocating ", method->inner.address);
}

static void put_method(page *page, const talon_type_info *type, const talon_method_info *method) {
    output_add(page->out, type ? "    " : "");
    dump_declaration(method, put, page);
    note_dispatch(page, method, type && type->kind == TALON_DECLARATION_PROTOCOL);
    note_entries(page, type, method);
    end_line(page);
}

static bool has_same_owner(const talon_method_info *a, const talon_method_info *b) {
    const size_t length = (size_t)(a->member - a->name);
    return length == (size_t)(b->member - b->name) && memcmp(a->name, b->name, length) == 0;
}

/// Writes a method's name without its member, as far as a line has room.
static void put_owner(page *page, const talon_method_info *method) {
    char owner[512];
    snprintf(owner, sizeof owner, "%.*s", method->member > method->name ? (int)(method->member - method->name - 1) : 0,
             method->name);
    put(page, owner);
}

/// Hundreds of classes may inherit the same hundreds of slots, so those get a line for each run from one ancestor.
static void put_all_inherited(page *page, talon_method_list inherited) {
    for (size_t first = 0, end; first < inherited.count; first = end) {
        const talon_method_info *method = inherited.items[first];
        end = first + 1;
        while (!page->in_full && inherited.count > MAX_INHERITED && end < inherited.count &&
               has_same_owner(method, inherited.items[end]))
            end++;
        output_add(page->out, "    ");
        set_style(page, NOTE);
        output_add(page->out, "// inherited ");
        page->has_note = true;
        if (end == first + 1) {
            put(page, method->name);
            note_dispatch(page, method, false);
            if (method->traits & TALON_METHOD_IS_DELETED)
                note(page, "deleted");
        } else {
            output_number(page->out, (int64_t)(end - first));
            output_add(page->out, " methods of ");
            put_owner(page, method);
            if (method->slot_offset != TALON_NOT_KNOWN && inherited.items[end - 1]->slot_offset != TALON_NOT_KNOWN) {
                note_number(page, "vtable +", method->slot_offset);
                output_add(page->out, " to +");
                output_number(page->out, inherited.items[end - 1]->slot_offset);
            }
        }
        end_line(page);
    }
}

// Types

static void put_heading(page *page, const talon_type_info *type) {
    const bool is_category = type->kind == TALON_DECLARATION_OBJC_CATEGORY;
    if (type->kind >= TALON_DECLARATION_OBJC_CLASS)
        put_keyword(page, "@objc ");
    put_keyword(page, type->is_actor ? "actor" : is_category ? "extension" : dump_kind_word(type->kind));
    output_add(page->out, " ");
    put_styled(page, TITLE, type->name);
    put_list(page, "<", type->generic_parameters);
    output_add(page->out, type->generic_parameters.count ? ">" : "");
    if (type->superclass) {
        output_add(page->out, ": ");
        put(page, type->superclass);
    }
    put_list(page, type->superclass ? ", " : ": ", type->protocols);
    put_list(page, " where ", type->constraints);
    output_add(page->out, " {");
    const bool is_class = type->kind == TALON_DECLARATION_CLASS;
    if (type->size != TALON_NOT_KNOWN)
        note_number(page, is_class ? "instance size " : "size ", type->size);
    else if (type->kind <= TALON_DECLARATION_ENUM || type->kind == TALON_DECLARATION_OBJC_CLASS)
        note(page, is_class ? "instance size known at run time" : "size known at run time");
    if (type->objc_name && (is_category || (is_class && strncmp(type->objc_name, "_Tt", 3) != 0))) {
        note(page, is_category ? "category " : "Objective-C name ");
        put(page, type->objc_name);
    }
    end_line(page);
}

static void put_type(page *page, const talon_type_info *type) {
    dump_prefetch(type->methods, false);
    end_line(page);
    put_heading(page, type);
    for (size_t i = 0; i < type->associated_types.count; i++) {
        put_keyword(page, "    associatedtype ");
        put(page, type->associated_types.items[i]);
        end_line(page);
    }
    for (size_t i = 0; i < type->fields.count; i++)
        put_field(page, type, type->fields.items[i]);
    if (type->fields.count && type->methods.count)
        end_line(page);
    for (size_t i = 0; i < type->methods.count; i++)
        put_method(page, type, type->methods.items[i]);
    put_all_inherited(page, type->inherited);
    line(page, "}");
}

static void put_types(page *page, talon_type_list types) {
    for (size_t i = 0; i < types.count; i++)
        put_type(page, types.items[i]);
}

// Conformances

static void put_witness(page *page, const talon_witness_info *witness) {
    output_add(page->out, "    ");
    if (witness->requirement) {
        dump_declaration(witness->requirement, put, page);
        note_dispatch(page, witness->requirement, true);
        note_address(page, "", witness->address);
    } else {
        put_keyword(page, "typealias ");
        put(page, witness->associated_type);
        output_add(page->out, witness->type ? " = " : "");
        put(page, witness->type ? witness->type : "");
        if (!witness->type)
            note(page, "known at run time");
    }
    if (witness->is_default)
        note(page, "default");
    end_line(page);
}

static void put_conformance(page *page, const talon_conformance_info *conformance) {
    end_line(page);
    put_keyword(page, "extension ");
    put_styled(page, TITLE, conformance->type);
    output_add(page->out, conformance->is_retroactive ? ": @retroactive " : ": ");
    if (conformance->global_actor) {
        output_add(page->out, "@");
        put(page, conformance->global_actor);
        output_add(page->out, " ");
    }
    put(page, conformance->protocol);
    put_list(page, " where ", conformance->constraints);
    output_add(page->out, conformance->witnesses.count ? " {" : " {}");
    if (conformance->is_instantiated)
        note(page, "witness table made at run time");
    else
        note_address(page, "witness table ", conformance->table);
    end_line(page);
    for (size_t i = 0; i < conformance->witnesses.count; i++)
        put_witness(page, conformance->witnesses.items[i]);
    if (conformance->witnesses.count)
        line(page, "}");
}

// The file

static void put_count(page *page, size_t count, const char *noun) {
    output_add(page->out, ", ");
    output_number(page->out, (int64_t)count);
    output_add(page->out, noun);
    output_add(page->out, count == 1 ? "" : "s");
}

static void put_summary(page *page, const talon_file_info *file, const talon_declarations *declarations) {
    set_style(page, NOTE);
    page->has_note = true;
    output_add(page->out, "// ");
    put(page, file->path);
    output_add(page->out, file->format == TALON_FORMAT_ELF ? ": ELF " : ": Mach-O ");
    output_add(page->out, file->arch);
    put_count(page, declarations->types.count, " type");
    if (declarations->repeats.count)
        put_count(page, declarations->repeats.count, " repeated type record");
    put_count(page, declarations->protocols.count, " protocol");
    put_count(page, declarations->conformances.count, " conformance");
    if (declarations->problems.count)
        put_count(page, declarations->problems.count, " problem");
    end_line(page);
}

static void put_functions(page *page, talon_method_list functions) {
    for (size_t i = 0; i < functions.count; i++) {
        if (i == 0 || !has_same_owner(functions.items[i], functions.items[i - 1])) {
            end_line(page);
            set_style(page, NOTE);
            page->has_note = true;
            output_add(page->out, "// Functions of ");
            put_owner(page, functions.items[i]);
            end_line(page);
        }
        put_method(page, NULL, functions.items[i]);
    }
}

void dump_text(output *out, const talon_file_info *file, const talon_declarations *declarations, bool in_colour,
               bool in_full) {
    page page = {.out = out, .in_colour = in_colour, .in_full = in_full};
    put_summary(&page, file, declarations);
    put_types(&page, declarations->types);
    put_types(&page, declarations->protocols);
    put_types(&page, declarations->extensions);
    put_types(&page, declarations->objc);
    for (size_t i = 0; i < declarations->conformances.count; i++)
        put_conformance(&page, declarations->conformances.items[i]);
    put_functions(&page, declarations->functions);
    if (declarations->problems.count)
        end_line(&page);
    for (size_t i = 0; i < declarations->problems.count; i++) {
        put_styled(&page, PROBLEM, "// problem: ");
        put(&page, declarations->problems.items[i]);
        end_line(&page);
    }
}
