// The Swift symbols of the fixture, and finding them by name.
#ifndef TESTS_MANGLE_SYMBOLS_H
#define TESTS_MANGLE_SYMBOLS_H

#include "expect.h"

#include "base/array.h"
#include "mangle/query.h"

#include <stdio.h>

TALON_BEGIN

static tl_arena arena;
static tl_text text;
static TL_ARRAY(const char *) symbols;

static int load_symbols(void *TALON_NULLABLE *TALON_NONNULL state) {
    (void)state;
    FILE *list = fopen(TALON_FIXTURES "/Shop.symbols", "r");
    for (char word[4096]; list && fscanf(list, "%4095s", word) == 1;)
        if (tl_is_swift_symbol(word) && !TL_PUSH(&symbols, tl_arena_copy(&arena, word, strlen(word))))
            break;
    return list && fclose(list) == 0 && symbols.count ? 0 : 1;
}

static int free_symbols(void *TALON_NULLABLE *TALON_NONNULL state) {
    (void)state;
    TL_ARRAY_FREE(&symbols);
    tl_text_free(&text);
    tl_arena_free(&arena);
    return 0;
}

static void offer_symbols(void *TALON_NULLABLE context, tl_search *search) {
    (void)context;
    for (size_t i = 0; i < symbols.count; i++)
        tl_search_offer(search, symbols.items[i], i);
}

static const tl_found *TALON_NULLABLE found;
static size_t found_count;

static talon_status search(const char *name) {
    return tl_search_name(&arena, name, offer_symbols, NULL, &found, &found_count, &error);
}

static const tl_symbol *named(const char *name) {
    assert_ok(search(name));
    return &found[0].symbol;
}

TALON_END

#endif
