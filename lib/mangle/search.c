// Finding the one declaration that a name means among many symbols.
#include "base/array.h"
#include "mangle/match.h"
#include "mangle/node.h"

enum {
    MOST_LISTED = 16
};

/// Only the candidates of the highest rank compete, so a name means a function rather than a thunk or data.
enum {
    RANK_NONE,
    RANK_LEAST,
    RANK_EXACT = 1 << 1,
    RANK_OWN = 1 << 2,      ///< not a witness thunk
    RANK_FUNCTION = 1 << 3, ///< not a property's storage
};

typedef struct candidate {
    tl_found found;
    unsigned rank;
} candidate;

struct tl_search {
    const tl_query *query;
    tl_suggestions *suggestions; ///< set for the second pass
    tl_arena *arena, scratch;
    tl_text name;
    TL_ARRAY(candidate) candidates;
    unsigned best_rank;
    bool failed;
};

static bool is_witness(const tl_symbol *symbol) {
    return symbol->traits & TL_SYMBOL_WITNESS_THUNK;
}

void tl_search_offer(tl_search *search, const char *mangled, uint64_t value) {
    if (search->suggestions) {
        tl_suggestions_offer_symbol(search->suggestions, mangled);
        return;
    }
    if (!tl_is_swift_symbol(mangled) || !tl_query_may_fit(search->query, mangled))
        return;
    candidate next = {.found = {.mangled = mangled, .value = value}};
    tl_symbol *symbol = &next.found.symbol;
    tl_arena_reset(&search->scratch);
    if (!tl_symbol_read(&search->scratch, mangled, symbol))
        return;
    // A witness thunk has the requirement's types, so it is kept until the method is known.
    const tl_fit fit = tl_query_fit_with(search->query, symbol, &search->name);
    if (!fit && !is_witness(symbol))
        return;
    if (fit)
        next.rank = RANK_LEAST | (fit == TL_FIT_EXACT ? RANK_EXACT : 0) | (is_witness(symbol) ? 0 : RANK_OWN) |
                    (symbol->kind == TL_DECLARATION_STORAGE ? 0 : RANK_FUNCTION);
    if (next.rank > search->best_rank)
        search->best_rank = next.rank;
    search->failed |= !tl_symbol_read(search->arena, mangled, symbol) || !TL_PUSH(&search->candidates, next);
}

static const tl_node *unmodified(const tl_node *type) {
    while (type && (type->kind == TL_NODE_MODIFIED || type->kind == TL_NODE_GENERIC))
        type = type->child[type->count - 1];
    return type;
}

/// Whether two types can be one, when generic parameters and their members stand for anything.
static bool can_unify(const tl_node *a, const tl_node *b) {
    a = unmodified(a);
    b = unmodified(b);
    if (!a || !b)
        return true;
    if (a->kind == TL_NODE_PARAMETER || a->kind == TL_NODE_MEMBER || b->kind == TL_NODE_PARAMETER ||
        b->kind == TL_NODE_MEMBER || b->kind == TL_NODE_OPAQUE_RESULT)
        return true;
    if (a->kind != b->kind || a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!can_unify(a->child[i], b->child[i]))
            return false;
    return a->count || tl_node_equal(a, b);
}

static bool may_witness(const tl_symbol *thunk, const tl_symbol *method) {
    if (!is_witness(thunk) || !thunk->source || thunk->kind != method->kind || thunk->accessor != method->accessor ||
        (thunk->traits ^ method->traits) & TL_SYMBOL_STATIC || !tl_node_equal(thunk->owner, method->owner))
        return false;
    const tl_node *wanted = tl_node_storage(thunk->source), *given = tl_node_storage(method->source);
    if (wanted->kind != given->kind || wanted->kind == TL_NODE_IMPLIED ||
        !tl_node_equal(tl_node_base_name(wanted->child[TL_DECLARED_NAME]),
                       tl_node_base_name(given->child[TL_DECLARED_NAME])) ||
        !tl_node_equal(wanted->child[TL_DECLARED_LABELS], given->child[TL_DECLARED_LABELS]))
        return false;
    const tl_node *a = unmodified(wanted->child[TL_DECLARED_TYPE]), *b = unmodified(given->child[TL_DECLARED_TYPE]);
    // The results of initializers differ by being failable, which a witness need not be.
    if (wanted->kind == TL_NODE_INITIALIZER && a->kind == TL_NODE_FUNCTION_TYPE && b->kind == TL_NODE_FUNCTION_TYPE)
        return can_unify(a->child[TL_FUNCTION_PARAMETERS], b->child[TL_FUNCTION_PARAMETERS]);
    return can_unify(a, b);
}

/// One candidate for each declaration of the best rank. Returns how many there are, up to `capacity`.
static size_t find_rivals(const tl_search *search, const tl_found **rivals, size_t capacity) {
    size_t count = 0;
    for (size_t i = 0; i < search->candidates.count && count < capacity; i++) {
        const candidate *next = &search->candidates.items[i];
        if (next->rank != search->best_rank)
            continue;
        size_t same = 0;
        while (same < count && !tl_symbol_same_source(&rivals[same]->symbol, &next->found.symbol))
            same++;
        if (same == count)
            rivals[count++] = &next->found;
    }
    return count;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/// The shortest spelling that fits this rival better than any other; failing that, its mangled name.
static const char *tell_apart(tl_search *search, const tl_found *const *rivals, size_t count, size_t which) {
    for (tl_spelling spelling = TL_SPELL_NAME; spelling <= TL_SPELL_UNIQUE; spelling++) {
        search->name.length = 0;
        tl_symbol_name(&search->name, &rivals[which]->symbol, spelling);
        const char *text = tl_arena_copy(&search->scratch, tl_text_string(&search->name), search->name.length);
        const tl_query *query;
        if (!text || tl_query_make(&search->scratch, text, TL_QUERY_NAME, &query, NULL) != TALON_OK)
            break;
        const tl_fit own = tl_query_fit_with(query, &rivals[which]->symbol, &search->name);
        size_t other = 0;
        while (other < count &&
               (other == which || tl_query_fit_with(query, &rivals[other]->symbol, &search->name) < own))
            other++;
        if (other == count)
            return text;
    }
    return rivals[which]->mangled;
}

static talon_status fail_ambiguous(tl_search *search, const char *name, const tl_found *const *rivals, size_t count,
                                   talon_error *error) {
    const size_t listed = count < MOST_LISTED ? count : MOST_LISTED;
    const char *spellings[MOST_LISTED];
    for (size_t i = 0; i < listed; i++)
        spellings[i] = tell_apart(search, rivals, count, i);
    qsort((void *)spellings, listed, sizeof *spellings, compare_strings);
    search->name.length = 0;
    for (size_t i = 0; i < listed; i++)
        tl_text_format(&search->name, "\n  %s", spellings[i]);
    return tl_fail(error, TALON_ERROR_AMBIGUOUS, "%s fits several declarations; choose one:%s%s", name,
                   tl_text_string(&search->name), count > listed ? "\n  and more" : "");
}

static talon_status fail_missing(tl_search *search, const char *name, tl_symbol_source source, void *context,
                                 talon_error *error) {
    tl_suggestions suggestions;
    tl_suggestions_init(&suggestions, name);
    search->suggestions = &suggestions;
    if (error)
        source(context, search);
    search->suggestions = NULL;
    search->name.length = 0;
    tl_suggestions_print(&search->name, &suggestions);
    return tl_fail(error, TALON_ERROR_NOT_FOUND, "no function is named %s%s", name,
                   suggestions.count ? tl_text_string(&search->name) : "; names look like Shop.Till.price(_:)");
}

static talon_status collect(const tl_search *search, const tl_symbol *chosen, const tl_found **found, size_t *count,
                            talon_error *error) {
    enum {
        ENTRIES,
        DERIVED,
        WITNESSES,
        UNRELATED
    };
    tl_found *results = tl_arena_array(search->arena, search->candidates.count, sizeof *results);
    if (!results)
        return tl_fail_memory(error);
    *found = results;
    *count = 0;
    for (int wanted = ENTRIES; wanted < UNRELATED; wanted++) {
        for (size_t i = 0; i < search->candidates.count; i++) {
            const tl_found *next = &search->candidates.items[i].found;
            const int group = tl_symbol_same_source(&next->symbol, chosen) ? !tl_symbol_is_entry(&next->symbol)
                              : may_witness(&next->symbol, chosen)         ? WITNESSES
                                                                           : UNRELATED;
            if (group == wanted)
                results[(*count)++] = *next;
        }
    }
    return TALON_OK;
}

talon_status tl_search_name(tl_arena *arena, const char *name, tl_symbol_source source, void *context,
                            const tl_found **found, size_t *count, talon_error *error) {
    tl_search search = {.arena = arena};
    TL_TRY(tl_query_make(arena, name, TL_QUERY_NAME, &search.query, error));
    // With room for any ordinary symbol, a failure to parse one is never for want of memory.
    enum {
        SCRATCH_SIZE = 1 << 16
    };
    if (!tl_arena_alloc(&search.scratch, SCRATCH_SIZE))
        return tl_fail_memory(error);
    source(context, &search);
    const tl_found *rivals[4 * MOST_LISTED];
    const size_t rival_count = search.best_rank ? find_rivals(&search, rivals, TL_COUNT(rivals)) : 0;
    const talon_status status = search.failed || search.name.failed ? tl_fail_memory(error)
                                : rival_count == 0 ? fail_missing(&search, name, source, context, error)
                                : rival_count > 1  ? fail_ambiguous(&search, name, rivals, rival_count, error)
                                                   : collect(&search, &rivals[0]->symbol, found, count, error);
    TL_ARRAY_FREE(&search.candidates);
    tl_text_free(&search.name);
    tl_arena_free(&search.scratch);
    return status;
}
