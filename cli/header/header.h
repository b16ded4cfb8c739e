// Writes a C header for a Swift binary. Its parts grow side by side, because a function may be the first to need
// a type or a calling sequence.
#ifndef CLI_HEADER_HEADER_H
#define CLI_HEADER_HEADER_H

#include "cli.h"

#include <talon/inspect.h>
#include <talon/lowering.h>

TALON_BEGIN

// names.c. When memory runs out, these report it and end the command.

/// Zeroed memory that lasts until header_free_memory().
void *header_alloc(size_t size);
const char *header_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
void header_free_memory(void);

/// Text that is written with stdio. It must not move while it is open.
typedef struct draft {
    FILE *stream;
    char *TALON_NULLABLE text;
    size_t length;
} draft;

void draft_open(draft *draft);

/// Writes the text to `out`, and frees it.
void draft_close(draft *draft, FILE *out);

/// A map from strings, which it does not copy. All zeros is an empty one.
typedef struct table {
    void *TALON_NULLABLE root;
} table;

void *TALON_NULLABLE table_get(const table *table, const char *key);

/// The place of the key's value, which is null at first.
void *TALON_NULLABLE *TALON_NONNULL table_entry(table *table, const char *key);

void table_clear(table *table);

/// A C identifier that reads as much like `text` as it can, and is no keyword or standard macro.
const char *header_identifier(const char *text);

/// `identifier`, or else that with the first number that makes it new in `scope`.
const char *header_claim(table *scope, const char *identifier);

/// Writes text from the binary into a `//` comment, so that it cannot end that or join the next line to it.
void header_put_comment(void *stream, const char *text);

// layouts.c

typedef struct header {
    const talon_file *file;
    const talon_file_info *info;
    const talon_declarations *declarations;
    talon_lowerer *TALON_NULLABLE lowerer;
    draft declared, layouts, sequences, functions;
    table identifiers; ///< At file scope, tags too.
    table records;     ///< By the type's Swift name.
    table by_descriptor;
    table opaque;   ///< The structs that stand for other types.
    table shapes;   ///< The calling sequences so far.
    unsigned depth; ///< Of structs within structs.
} header;

/// What the header has for a class, struct or enum of the file.
typedef struct record {
    const talon_type_info *info;
    struct record *TALON_NULLABLE namesake; ///< Private types may share a name.
    const char *TALON_NULLABLE tag;         ///< Set once the struct has been declared.
    bool is_wanted, is_started, is_defined;
} record;

/// How a Swift type is spelt in C.
typedef struct c_type {
    const char *TALON_NULLABLE spelling; ///< Null if nothing stands for it.
    uint64_t size, alignment;            ///< In C, where a struct's size is its stride.
} c_type;

/// Makes a record for each of the file's types.
void header_index_types(header *header);
record *header_record(const header *header, const talon_type_info *info);

/// Declares the record's struct, and gives its tag.
const char *header_tag(header *header, record *record);

/// Defines the record's struct and a class's vtable, or says why it cannot.
void header_define(header *header, record *record);

// types.c

/// The only record that `type` can name, with or without generic arguments; otherwise null.
record *TALON_NULLABLE header_record_of_type(const header *header, const char *type);

/// The C type for a field's type. `is_reference` says that it is a class or an optional one.
c_type header_known_type(header *header, const char *type, bool is_reference);

/// The C type for a value whose size is known. Where nothing better stands for it, that is a struct of bytes.
const char *header_value_type(header *header, const talon_lowered_value *value);

/// `type` and `name`, with a space between them unless the type ends in a star.
const char *header_declarator(const char *type, const char *name);

// vtables.c

/// For each method, what follows its type in a C name: "_price_of". Types tell overloads apart, though not always.
const char *TALON_NONNULL *TALON_NONNULL header_method_names(talon_method_list methods);

/// Defines `struct TAG_vtable`, and gives that tag. Null for a class whose slots have no known offsets.
const char *TALON_NULLABLE header_define_vtable(header *header, const record *record);

// sequences.c

/// gcc allows assembly 30 operands, and counts twice one that is both read and written. So later arguments go through
/// an array, `rest`: those for floating-point registers, then those for general ones, then those for the stack.
enum {
    SEQUENCE_FLOAT_OPERANDS = 4,
    SEQUENCE_GENERAL_OPERANDS = 6,
    REST_GENERAL = 4,
    REST_STACK = 6,
    SEQUENCE_STACK_WORDS = 256, ///< The most that a function may have.
};

/// Which registers a call uses.
typedef struct shape {
    uint32_t general, floating, stack_words;
    bool has_self, has_indirect, throws;
} shape;

static inline bool shape_has_rest(shape shape) {
    return shape.stack_words || shape.floating > SEQUENCE_FLOAT_OPERANDS || shape.general > SEQUENCE_GENERAL_OPERANDS;
}

/// The inline function that makes a call of this shape.
const char *header_sequence(header *header, shape shape);

// functions.c

/// Writes the functions of a type or extension; with no `type`, the free ones.
void header_put_functions(header *header, const talon_type_info *TALON_NULLABLE type, talon_method_list methods);

// wrapper.c

/// A getter's symbol does not say whether it throws.
typedef enum getter_handling {
    GETTER_RETURNS, ///< It cannot throw.
    GETTER_TRAPS,
    GETTER_REPORTS, ///< The function gets an `error` parameter.
} getter_handling;

/// One C function to write.
typedef struct wrapper {
    const char *name;
    const talon_method_info *method;
    const char *symbol;                   ///< What to lower.
    const char *code;                     ///< An expression for the address to call. It may use `self` and `type`.
    const char *TALON_NULLABLE self_type; ///< The C type of an object.
    const char *TALON_NULLABLE metatype;  ///< An expression for self's metadata; null makes it a parameter.
    const char *dispatch;                 ///< In words.
    getter_handling getter;
} wrapper;

/// Returns null, or else why C cannot express the function; then nothing has been written.
const char *TALON_NULLABLE header_put_wrapper(header *header, const wrapper *wrapper);

// prelude.c

void header_put_type_prelude(FILE *out);
void header_put_call_prelude(FILE *out, const talon_file_info *file);

TALON_END

#endif
