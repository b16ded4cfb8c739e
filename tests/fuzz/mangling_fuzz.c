// Any bytes as a symbol, as a type with symbolic references, and as a name to search for. A line break ends the symbol
// and starts the name.
#include "mangle/query.h"
#include "mangle/signature.h"

#include <stdlib.h>

static const tl_node *resolve(void *context, uint8_t kind, int64_t offset) {
    tl_arena *arena = context;
    static const char *const contexts[] = {"1a1bV", "1a1bV1cC", "1a1pP", "1a1bV1d_yXZ1eO", "1a1fQryFQO", "Sa1aE1bV"};
    const size_t choice = (size_t)(offset + kind) % 8;
    if (choice >= sizeof contexts / sizeof *contexts)
        return choice % 2 ? NULL : tl_node_make_text(arena, TL_NODE_UNRESOLVED, "?", 1);
    return tl_demangle_type(arena, contexts[choice], strlen(contexts[choice]), NULL, NULL);
}

static void use_tree(tl_arena *arena, const tl_node *root, tl_text *text) {
    // A tree may unfold to a million nodes, and then only slows the search for faults.
    if (!root || root->weight > 20000)
        return;
    tl_node_print(text, root, TL_PRINT_TOOLCHAIN);
    tl_node_print(text, root, TL_PRINT_SOURCE);
    tl_mangle_type(text, root);
    tl_context_name(text, root);
    tl_symbol symbol;
    tl_symbol_classify(root, &symbol);
    tl_symbol_module(&symbol);
    for (tl_spelling spelling = TL_SPELL_MEMBER; spelling <= TL_SPELL_ENTRY; spelling++)
        tl_symbol_name(text, &symbol, spelling);
    if (symbol.source && !tl_symbol_same_source(&symbol, &symbol))
        abort();
    tl_signature signature;
    if (tl_signature_read(arena, &symbol, &signature, NULL) == TALON_OK) {
        tl_signature_print(text, &signature);
        if (tl_signature_difference(&signature, &signature))
            abort();
    }
}

static void offer(void *symbol, tl_search *search) {
    tl_search_offer(search, symbol, 0);
    tl_search_offer(search, "$s4Shop4TillC5priceyS2iF", 1);
    tl_search_offer(search, "$s4Shop4TillC5priceySiSSF", 2);
    tl_search_offer(search, "$s4Shop4TillCAA6PricedA2aDP5priceyS2iFTW", 3);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_arena arena = {0};
    tl_text text = {0};
    const char *bytes = (const char *)data, *line_break = memchr(data, '\n', size);
    const size_t length = line_break ? (size_t)(line_break - bytes) : size;
    const tl_node *root = tl_demangle_symbol(&arena, bytes, length);
    use_tree(&arena, root, &text);
    if (!root)
        use_tree(&arena, tl_demangle_type(&arena, bytes, length, resolve, &arena), &text);
    tl_mangling_length(bytes, size);

    if (line_break && (!root || root->weight < 2000)) {
        const char *name = tl_arena_copy(&arena, line_break + 1, size - length - 1);
        char *symbol = tl_arena_copy(&arena, bytes, length);
        const tl_found *found;
        const tl_query *query;
        size_t count;
        talon_error error;
        tl_symbol classified;
        tl_search_name(&arena, name, offer, symbol, &found, &count, &error);
        if (tl_query_make(&arena, name, TL_QUERY_PATTERN, &query, &error) == TALON_OK) {
            tl_query_fit_text(query, symbol);
            if (tl_symbol_read(&arena, symbol, &classified))
                tl_query_fit(query, &classified);
        }
    }
    tl_text_free(&text);
    tl_arena_free(&arena);
    return 0;
}
