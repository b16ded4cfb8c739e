// Matching text against what a user wrote. Spaces in the text never count.
#ifndef TL_MANGLE_MATCH_H
#define TL_MANGLE_MATCH_H

#include "mangle/query.h"

TALON_BEGIN

/// Stands for `*` in a prepared pattern.
#define TL_WILDCARD "\4"

enum {
    TL_MAX_QUERY = 16383
};

bool tl_match(const char *pattern, const char *text, size_t length);

/// As tl_match(), for text with the printer's marks around optional parts. Those that TL_MAY_BLUR opens are optional
/// only when `loosely` is set.
bool tl_match_marked(const char *pattern, const char *text, size_t length, bool loosely);

/// As tl_query_fit(), with the caller's memory for the symbol's name. `scratch->failed` says if that ran out.
tl_fit tl_query_fit_with(const tl_query *query, const tl_symbol *symbol, tl_text *scratch);

TALON_END

#endif
