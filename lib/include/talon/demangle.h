// Swift symbols as text.
#ifndef TALON_DEMANGLE_H
#define TALON_DEMANGLE_H

#include <talon/base.h>

TALON_BEGIN

typedef enum talon_demangle_style {
    /// What `swift demangle --compact` prints: "Shop.Till.price(Swift.Int) -> Swift.Int".
    TALON_DEMANGLE_FULL,
    /// The name that Talon's commands take and print: "Shop.Till.price(_:)". A clone, thunk or closure gets the name of
    /// its source function.
    TALON_DEMANGLE_NAME,
    /// A name that also tells overloads apart: "Shop.Till.price(_: Swift.Int) -> Swift.Int".
    TALON_DEMANGLE_UNIQUE_NAME,
} talon_demangle_style;

/// Keeps its memory from one symbol to the next. It serves one thread at a time.
typedef struct talon_demangler talon_demangler;

/// Null when memory runs out.
TALON_API talon_demangler *TALON_NULLABLE talon_demangler_create(void);

TALON_API void talon_demangler_destroy(talon_demangler *TALON_NULLABLE demangler);

/// Demangles the `length` bytes at `symbol`. `*text` is terminated, and valid until the demangler's next use.
///
/// Fails with TALON_ERROR_MALFORMED if that is not a Swift symbol. Names can hold any character, so pass the text
/// through talon_printable_length() on its way to a terminal.
TALON_API talon_status talon_demangle(talon_demangler *demangler, const char *symbol, size_t length,
                                      talon_demangle_style style, const char *TALON_NULLABLE *TALON_NONNULL text,
                                      talon_error *TALON_NULLABLE error);

/// A name or pattern, such as "Shop.Till.*", ready to be matched. Any thread may use it.
typedef struct talon_pattern talon_pattern;

TALON_API talon_status talon_pattern_create(const char *text, talon_pattern *TALON_NULLABLE *TALON_NONNULL pattern,
                                            talon_error *TALON_NULLABLE error);

TALON_API void talon_pattern_destroy(talon_pattern *TALON_NULLABLE pattern);

/// Whether `name` fits. It is a mangled symbol, or a readable name of a function or type.
TALON_API bool talon_pattern_fits(const talon_pattern *pattern, const char *name);

TALON_END

#endif
