// The two forms of `talon dump`, and the words that they share with `talon header`.
#ifndef CLI_DUMP_DUMP_H
#define CLI_DUMP_DUMP_H

#include "dump/output.h"

#include <talon/inspect.h>

TALON_BEGIN

/// Without `in_full`, a long list of inherited methods is summed up.
void dump_text(output *out, const talon_file_info *file, const talon_declarations *declarations, bool in_colour,
               bool in_full);
void dump_json(output *out, const talon_file_info *file, const talon_declarations *declarations);

/// Opens the file that is the first operand, and reads what the uses of `type_option` select. Returns a CLI_* status,
/// having reported any failure. Both results are the caller's to release, whatever the status.
int dump_read(const cli_arguments *arguments, size_t type_option, size_t arch_option,
              talon_file *TALON_NULLABLE *TALON_NONNULL file,
              talon_declarations *TALON_NULLABLE *TALON_NONNULL declarations);

enum {
    DUMP_DISPATCH_COUNT = 4
};

/// By the number of a TALON_DISPATCH_* bit.
extern const char *TALON_NONNULL const dump_dispatch_words[DUMP_DISPATCH_COUNT];

/// "class", "struct", "enum", "protocol", "extension" or "category".
const char *dump_kind_word(talon_declaration_kind kind);

/// "weak", "unowned" or "unowned(unsafe)"; "strong" for any other field.
const char *dump_ownership_word(talon_field_ownership ownership);

/// Writes a method as Swift declares it, through `put`. With no symbol to tell, that is its kind and number.
void dump_declaration(const talon_method_info *method, void (*put)(void *context, const char *text), void *context);

/// Starts to fetch from memory what printing `methods` will read. Their texts lie scattered over megabytes.
void dump_prefetch(talon_method_list methods, bool with_names);

TALON_END

#endif
