#include "mangle/match.h"

#include "mangle/printer.h"

enum {
    SET_WORDS = (TL_MAX_QUERY + 1) / 64,
    MAX_OPEN_PARTS = 2 // a module within a parameter's type
};

bool tl_match(const char *pattern, const char *text, size_t length) {
    const char *end = text + length, *retry_pattern = NULL, *retry_text = NULL;
    while (text < end) {
        if (*pattern == *TL_WILDCARD) {
            retry_pattern = ++pattern;
            retry_text = text;
            if (!*pattern)
                return true;
        } else if (*text == ' ') {
            text++;
        } else if (*pattern && *pattern == *text) {
            pattern++;
            text++;
        } else if (retry_pattern) {
            pattern = retry_pattern;
            text = ++retry_text;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, TL_WILDCARD)];
}

/// The places in a pattern that the text so far can have led to.
typedef struct places {
    uint64_t bits[SET_WORDS];
} places;

/// Adds a place, and the one past a wildcard there. A prepared pattern never has two wildcards in a row.
static void reach(places *set, const char *pattern, size_t place) {
    set->bits[place / 64] |= UINT64_C(1) << place % 64;
    if (pattern[place] == *TL_WILDCARD)
        reach(set, pattern, place + 1);
}

static void advance(places *set, size_t words, const char *pattern, char character) {
    // Places only move up, so going down visits none twice.
    for (size_t word = words; word-- > 0;) {
        uint64_t bits = set->bits[word];
        for (set->bits[word] = 0; bits; bits &= bits - 1) {
            const size_t place = word * 64 + (size_t)__builtin_ctzll(bits);
            if (pattern[place] == *TL_WILDCARD)
                reach(set, pattern, place);
            else if (pattern[place] && pattern[place] == character)
                reach(set, pattern, place + 1);
        }
    }
}

bool tl_match_marked(const char *pattern, const char *text, size_t length, bool loosely) {
    const size_t end = strlen(pattern), words = end / 64 + 1;
    places now = {{0}}, skipping[MAX_OPEN_PARTS];
    size_t open = 0;
    reach(&now, pattern, 0);
    for (size_t i = 0; i < length; i++) {
        if ((text[i] == *TL_MAY_OMIT || text[i] == *TL_MAY_BLUR) && open < MAX_OPEN_PARTS) {
            for (size_t word = 0; word < words; word++)
                skipping[open].bits[word] = loosely || text[i] == *TL_MAY_OMIT ? now.bits[word] : 0;
            open++;
        } else if (text[i] == *TL_END_OMIT && open) {
            open--;
            for (size_t word = 0; word < words; word++)
                now.bits[word] |= skipping[open].bits[word];
        } else if (text[i] != ' ') {
            advance(&now, words, pattern, text[i]);
        }
    }
    return now.bits[end / 64] >> end % 64 & 1;
}
