// Preparing names and patterns, and fitting symbols to them.
#include "base/array.h"
#include "mangle/match.h"
#include "mangle/printer.h"

enum {
    MAX_CLUES = 4,
    USUAL_NAME = 4096
};

struct tl_query {
    const char *pattern; ///< without spaces, and with TL_WILDCARD for `*`
    bool detailed;       ///< it may give types or more, which only the long spelling can match
    tl_symbol symbol;    ///< has a root if the query is for one symbol's declaration
    size_t clue_count;
    const char *clues[MAX_CLUES]; ///< each is in the text of every symbol that fits
};

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_word_character(char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || (unsigned char)c >= 0x80;
}

static bool node_contains(const tl_node *node, const char *word) {
    return node && strstr(node->child[1]->text, word);
}

/// Whether `word` can be in a name and yet not in the mangling.
static bool can_be_implied(const char *word) {
    static const char keywords[] = "Swift Builtin Any AnyObject Synthesized deinit subscript closure implicitClosure "
                                   "ivar initializer destroyer static class";
    for (int letter = 'A'; letter <= 'z'; letter++)
        if (node_contains(tl_standard_type((unsigned char)letter, false), word) ||
            node_contains(tl_standard_type((unsigned char)letter, true), word))
            return true;
    for (int accessor = 0; accessor <= TL_ACCESSOR_PINNING_MUTABLE_ADDRESS; accessor++)
        if (strstr(tl_accessor_name((tl_accessor)accessor), word))
            return true;
    return strstr(keywords, word) != NULL;
}

/// A mangling can abbreviate a word of an identifier, but only by pointing at the same word spelled out earlier. So
/// every word of a name, and every part of one, is somewhere in the symbol. The last words are the rarest.
static bool find_clues(tl_arena *arena, tl_query *query, const char *name) {
    const char *constraints = strstr(name, " where ");
    size_t end = strcspn(name, "(<:[");
    if (constraints && constraints < name + end)
        end = (size_t)(constraints - name);
    while (end > 0 && query->clue_count < MAX_CLUES) {
        size_t start = end;
        while (start > 0 && name[start - 1] >= 'a' && is_letter(name[start - 1]))
            start--;
        while (start > 0 && name[start - 1] < 'a' && is_letter(name[start - 1]))
            start--;
        if (end - start >= 2) {
            const char *word = tl_arena_copy(arena, name + start, end - start);
            if (!word)
                return false;
            if (!can_be_implied(word))
                query->clues[query->clue_count++] = word;
        }
        end = start < end ? start : end - 1;
    }
    return true;
}

/// If a word that the printer writes otherwise starts at `at`, appends the printer's and returns the user's length.
static size_t respell(tl_text *out, const char *text, const char *at) {
    static const struct {
        const char *written, *printed;
    } words[] = {{"any ", ""},
                 {"@escaping ", ""},
                 {"class ", "static"},
                 {"borrowing ", "__shared"},
                 {"consuming ", "__owned"},
                 {"Swift.Void", "()"},
                 {"Void", "()"}};
    if (at > text && (is_word_character(at[-1]) || at[-1] == '.'))
        return 0;
    for (size_t i = 0; i < TL_COUNT(words); i++) {
        const size_t length = strlen(words[i].written);
        if (strncmp(at, words[i].written, length) != 0)
            continue;
        const bool is_type = at[length - 1] != ' ';
        if (is_type && (is_word_character(at[length]) || at[length] == '.' || !memchr(text, '(', (size_t)(at - text))))
            continue;
        tl_text_add(out, words[i].printed);
        return length;
    }
    return 0;
}

static const char *prepare_pattern(tl_arena *arena, const char *text, tl_query_kind kind) {
    tl_text out = {0};
    for (const char *at = text; *at; at++) {
        const size_t respelled = respell(&out, text, at);
        if (respelled)
            at += respelled - 1;
        else if (at[0] == '\\' && at[1] == '*')
            tl_text_put(&out, *++at);
        else if (*at == '*' && kind == TL_QUERY_PATTERN)
            tl_text_add(&out, out.length && out.bytes[out.length - 1] == *TL_WILDCARD ? "" : TL_WILDCARD);
        else if ((unsigned char)*at > ' ' && *at != '`')
            tl_text_put(&out, *at);
    }
    const char *pattern = out.failed ? NULL : tl_arena_copy(arena, tl_text_string(&out), out.length);
    tl_text_free(&out);
    return pattern;
}

/// Whether the text goes beyond a name with labels. A wildcard in a plain name must not reach into types.
static bool is_detailed(const char *text) {
    if (strpbrk(text, "<>[, ") || strstr(text, ")throws") || strstr(text, ")async"))
        return true;
    // A colon that ends a label is followed by another label and its colon, or by the closing parenthesis.
    for (const char *at = strchr(text, ':'); at; at = strchr(at, ':')) {
        const char *label = ++at;
        while (is_word_character(*at))
            at++;
        if (*at != '*' && *at != (at == label ? ')' : ':'))
            return true;
    }
    return false;
}

const tl_query *tl_query_for_symbol(tl_arena *arena, const tl_symbol *symbol) {
    tl_query *query = tl_arena_array(arena, 1, sizeof *query);
    if (!query)
        return NULL;
    tl_text name = {0};
    tl_symbol_name(&name, symbol, TL_SPELL_NAME);
    query->symbol = *symbol;
    query->pattern = name.failed ? NULL : prepare_pattern(arena, tl_text_string(&name), TL_QUERY_NAME);
    const bool whole = query->pattern && (!symbol->source || find_clues(arena, query, tl_text_string(&name)));
    tl_text_free(&name);
    return whole ? query : NULL;
}

static talon_status make_mangled(tl_arena *arena, const char *text, const tl_query **query, talon_error *error) {
    // A trial on the stack tells a bad name from a lack of memory.
    uint64_t space[TL_USUAL_TREE_WORDS];
    tl_arena trial = tl_arena_over(space, sizeof space);
    tl_symbol symbol;
    const bool is_symbol = tl_symbol_read(&trial, text, &symbol);
    tl_arena_free(&trial);
    if (!is_symbol)
        return tl_fail(error, TALON_ERROR_ARGUMENT,
                       "%s starts like a mangled name but is not one; give the whole symbol, or a name such as "
                       "Shop.Till.price(_:)",
                       text);
    const char *copy = tl_arena_copy(arena, text, strlen(text));
    *query = copy && tl_symbol_read(arena, copy, &symbol) ? tl_query_for_symbol(arena, &symbol) : NULL;
    return *query ? TALON_OK : tl_fail_memory(error);
}

talon_status tl_query_make(tl_arena *arena, const char *text, tl_query_kind kind, const tl_query **query,
                           talon_error *error) {
    if (tl_is_swift_symbol(text))
        return make_mangled(arena, text, query, error);
    if (strlen(text) > TL_MAX_QUERY)
        return tl_fail(error, TALON_ERROR_LIMIT, "the name %.60s... is longer than %d bytes; give its mangled form",
                       text, TL_MAX_QUERY);
    tl_query *made = tl_arena_array(arena, 1, sizeof *made);
    const char *pattern = made ? prepare_pattern(arena, text, kind) : NULL;
    if (!pattern)
        return tl_fail_memory(error);
    if (!*pattern)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "the name is empty; give one such as Shop.Till.price(_:)");
    made->pattern = pattern;
    made->detailed = is_detailed(text);
    // After a wildcard, words can belong to a type or an effect, which a mangling need not spell out.
    const bool has_clues = !strchr(pattern, *TL_WILDCARD) || !made->detailed;
    if (has_clues && !find_clues(arena, made, text))
        return tl_fail_memory(error);
    *query = made;
    return TALON_OK;
}

bool tl_query_may_fit(const tl_query *query, const char *mangled) {
    for (size_t i = 0; i < query->clue_count; i++)
        if (!strstr(mangled, query->clues[i]))
            return false;
    return true;
}

/// Tries the name without its accessor, without its labels, and without both. It overwrites the labels.
static bool fits_in_part(const char *pattern, char *name, size_t length, tl_name_parts parts) {
    const bool has_labels = parts.labels > parts.base, has_accessor = length > parts.labels;
    if ((has_accessor && tl_match(pattern, name, parts.labels)) || (has_labels && tl_match(pattern, name, parts.base)))
        return true;
    memset(name + parts.base, ' ', parts.labels - parts.base);
    return has_labels && has_accessor && tl_match(pattern, name, length);
}

tl_fit tl_query_fit_with(const tl_query *query, const tl_symbol *symbol, tl_text *scratch) {
    if (query->symbol.root)
        return tl_symbol_same_source(&query->symbol, symbol) ? TL_FIT_EXACT : TL_FIT_NONE;
    if (!symbol->source)
        return TL_FIT_NONE;
    tl_printer printer = {.out = scratch, .source = true};
    scratch->length = 0;
    const tl_name_parts parts = tl_print_symbol_name(&printer, symbol, TL_SPELL_NAME);
    if (scratch->failed)
        return TL_FIT_NONE;
    if (tl_match(query->pattern, scratch->bytes, scratch->length))
        return TL_FIT_EXACT;
    if (fits_in_part(query->pattern, scratch->bytes, scratch->length, parts))
        return TL_FIT_LOOSE;
    if (!query->detailed)
        return TL_FIT_NONE;
    printer.marked = true;
    scratch->length = 0;
    tl_print_symbol_name(&printer, symbol, TL_SPELL_UNIQUE);
    if (!tl_match_marked(query->pattern, scratch->bytes, scratch->length, true))
        return TL_FIT_NONE;
    return tl_match_marked(query->pattern, scratch->bytes, scratch->length, false) ? TL_FIT_EXACT : TL_FIT_LOOSE;
}

tl_fit tl_query_fit(const tl_query *query, const tl_symbol *symbol) {
    char space[USUAL_NAME];
    tl_text scratch = tl_text_over(space, sizeof space);
    const tl_fit fit = tl_query_fit_with(query, symbol, &scratch);
    tl_text_free(&scratch);
    return fit;
}

static size_t length_without_accessor(const char *name, size_t length) {
    for (int accessor = 0; accessor <= TL_ACCESSOR_DID_SET; accessor++) {
        const char *word = tl_accessor_name((tl_accessor)accessor);
        const size_t size = strlen(word);
        if (length > size && name[length - size - 1] == '.' && strcmp(name + length - size, word) == 0)
            return length - size - 1;
    }
    return length;
}

tl_fit tl_query_fit_text(const tl_query *query, const char *name) {
    const size_t length = strlen(name);
    if (tl_match(query->pattern, name, length))
        return TL_FIT_EXACT;
    const size_t labelled = length_without_accessor(name, length);
    size_t base = labelled;
    if (base && name[base - 1] == ')')
        while (base > 0 && name[--base] != '(') {
        }
    const bool fits = (labelled < length && tl_match(query->pattern, name, labelled)) ||
                      (base && base < labelled && tl_match(query->pattern, name, base));
    return fits ? TL_FIT_LOOSE : TL_FIT_NONE;
}
