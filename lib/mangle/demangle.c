// The public interface to symbols and patterns.
#include <talon/demangle.h>

#include "mangle/node.h"
#include "mangle/query.h"

#include <stdlib.h>

struct talon_demangler {
    tl_text text;
    uint64_t space[TL_USUAL_TREE_WORDS];
};

struct talon_pattern {
    tl_arena arena;
    const tl_query *query;
};

talon_demangler *talon_demangler_create(void) {
    return calloc(1, sizeof(talon_demangler));
}

void talon_demangler_destroy(talon_demangler *demangler) {
    if (demangler)
        tl_text_free(&demangler->text);
    free(demangler);
}

talon_status talon_demangle(talon_demangler *demangler, const char *symbol, size_t length, talon_demangle_style style,
                            const char **text, talon_error *error) {
    tl_arena arena = tl_arena_over(demangler->space, sizeof demangler->space);
    tl_text *out = &demangler->text;
    out->length = 0;
    out->failed = false;
    const bool full = style == TALON_DEMANGLE_FULL;
    const tl_node *root =
        full ? tl_demangle_as_toolchain(&arena, symbol, length) : tl_demangle_symbol(&arena, symbol, length);
    if (root && full) {
        tl_node_print(out, root, TL_PRINT_TOOLCHAIN);
    } else if (root) {
        tl_symbol classified;
        tl_symbol_classify(root, &classified);
        tl_symbol_name(out, &classified, style == TALON_DEMANGLE_NAME ? TL_SPELL_NAME : TL_SPELL_UNIQUE);
    }
    tl_arena_free(&arena);
    if (out->failed)
        return tl_fail_memory(error);
    if (!out->length)
        return tl_fail(error, TALON_ERROR_MALFORMED, "%.*s is not a mangled Swift name",
                       (int)(length < TALON_MESSAGE_SIZE / 2 ? length : TALON_MESSAGE_SIZE / 2), symbol);
    *text = tl_text_string(out);
    return TALON_OK;
}

talon_status talon_pattern_create(const char *text, talon_pattern **pattern, talon_error *error) {
    talon_pattern *made = calloc(1, sizeof *made);
    if (!made)
        return tl_fail_memory(error);
    const talon_status status = tl_query_make(&made->arena, text, TL_QUERY_PATTERN, &made->query, error);
    if (status == TALON_OK)
        *pattern = made;
    else
        talon_pattern_destroy(made);
    return status;
}

void talon_pattern_destroy(talon_pattern *pattern) {
    if (pattern)
        tl_arena_free(&pattern->arena);
    free(pattern);
}

bool talon_pattern_fits(const talon_pattern *pattern, const char *name) {
    if (!tl_is_swift_symbol(name))
        return tl_query_fit_text(pattern->query, name) != TL_FIT_NONE;
    uint64_t space[TL_USUAL_TREE_WORDS];
    tl_arena arena = tl_arena_over(space, sizeof space);
    tl_symbol symbol;
    const bool fits = tl_query_may_fit(pattern->query, name) && tl_symbol_read(&arena, name, &symbol) &&
                      tl_query_fit(pattern->query, &symbol) != TL_FIT_NONE;
    tl_arena_free(&arena);
    return fits;
}
