// Names and patterns as users give them, matched against symbols. docs/names.md gives the forms.
#ifndef TL_MANGLE_QUERY_H
#define TL_MANGLE_QUERY_H

#include "mangle/name.h"

TALON_BEGIN

typedef struct tl_query tl_query;

typedef enum tl_query_kind {
    TL_QUERY_NAME,    ///< `*` is the operator
    TL_QUERY_PATTERN, ///< `*` is any run of characters, and `\*` the operator
} tl_query_kind;

/// Prepares any spelling of a name, or a mangled one. The query is immutable, and lives in `arena` with a copy of
/// `text`.
talon_status tl_query_make(tl_arena *arena, const char *text, tl_query_kind kind,
                           const tl_query *TALON_NULLABLE *TALON_NONNULL query, talon_error *TALON_NULLABLE error);

/// A query that fits whatever is credited to the same declaration as `symbol`, whose tree must outlive it.
const tl_query *TALON_NULLABLE tl_query_for_symbol(tl_arena *arena, const tl_symbol *symbol);

/// False only if `mangled` cannot fit. It costs a substring search or two, so call it before demangling.
bool tl_query_may_fit(const tl_query *query, const char *mangled);

typedef enum tl_fit {
    TL_FIT_NONE,
    TL_FIT_LOOSE, ///< the query leaves out labels or the accessor: "Shop.Till.price", "Shop.Till.total"
    TL_FIT_EXACT,
} tl_fit;

/// How the symbol's source fits. Thunks, clones and closures fit as their source does: choose among them by traits.
/// A symbol with no source fits nothing.
tl_fit tl_query_fit(const tl_query *query, const tl_symbol *symbol);

/// How a name that has no symbol fits: that of a type, an Objective-C method, or "Shop.Till.method#3".
tl_fit tl_query_fit_text(const tl_query *query, const char *name);

/// The few names nearest to one that was not found. Needs no clean-up.
typedef struct tl_suggestions {
    const char *wanted;
    size_t count;
    struct {
        unsigned distance;
        char name[256];
    } best[3];
} tl_suggestions;

/// `wanted` is a name or pattern, and must outlive `suggestions`.
void tl_suggestions_init(tl_suggestions *suggestions, const char *wanted);
void tl_suggestions_offer(tl_suggestions *suggestions, const char *name);

/// Offers the name of a mangled symbol, if it is code with a source.
void tl_suggestions_offer_symbol(tl_suggestions *suggestions, const char *mangled);

/// Appends "; did you mean A or B?", or nothing if no name was near.
void tl_suggestions_print(tl_text *out, const tl_suggestions *suggestions);

/// One symbol that a search found.
typedef struct tl_found {
    const char *mangled; ///< as it was offered
    uint64_t value;      ///< likewise
    tl_symbol symbol;
} tl_found;

typedef struct tl_search tl_search;

/// Calls tl_search_offer() for each symbol that there is. It runs a second time if nothing fits, for suggestions.
typedef void (*tl_symbol_source)(void *TALON_NULLABLE context, tl_search *search);

/// `mangled` may be any symbol, and must outlive the results. `value` is the caller's: an address or an index.
void tl_search_offer(tl_search *search, const char *mangled, uint64_t value);

/// Finds the one declaration that `name` means, and gives every symbol credited to it, in `arena`: its own entries
/// first, if it has any, then clones, thunks, closures and descriptors. Witness thunks that bear its name come last.
/// Several overloads are an error that lists spellings to tell them apart; none is an error with the nearest names.
talon_status tl_search_name(tl_arena *arena, const char *name, tl_symbol_source source, void *TALON_NULLABLE context,
                            const tl_found *TALON_NULLABLE *TALON_NONNULL found, size_t *count,
                            talon_error *TALON_NULLABLE error);

TALON_END

#endif
