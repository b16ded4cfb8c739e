// Symbolic references and the limits of a tree. test_demangle.py checks the rest against the toolchain.
#include "test.h"

#include "mangle/tree.h"

static tl_arena arena;
static tl_text text;

enum {
    BOX = 100,
    LID = 200,
    HIDDEN = 300,
    UNKNOWN = 400
};

/// The references in these tests point at one of the offsets above.
static const tl_node *resolve(void *context, uint8_t kind, int64_t offset) {
    (void)context;
    assert_int_equal(kind, TL_REFERENCE_CONTEXT);
    tl_node *box =
        tl_node_make_nominal(&arena, TL_NODE_STRUCT, tl_node_make_text(&arena, TL_NODE_MODULE, "Shop", 4), "Box", 3);
    box->number = BOX;
    const tl_node *wrapper =
        tl_node_make(&arena, TL_NODE_ANONYMOUS, 3,
                     (const tl_node *[]){box, tl_node_make_text(&arena, TL_NODE_IDENTIFIER, "$1", 2), NULL});
    return offset == BOX       ? box
           : offset == LID     ? tl_node_make_nominal(&arena, TL_NODE_STRUCT, box, "Lid", 3)
           : offset == HIDDEN  ? tl_node_make_nominal(&arena, TL_NODE_ENUM, wrapper, "Hidden", 6)
           : offset == UNKNOWN ? tl_node_make_text(&arena, TL_NODE_UNRESOLVED, "?", 1)
                               : NULL;
}

/// Parses `before`, a reference to `target`, and `after`.
static const tl_node *parse_around(const char *before, int32_t target, const char *after) {
    const int32_t offset = target - (int32_t)strlen(before) - 1;
    text.length = 0;
    tl_text_format(&text, "%s%c", before, TL_REFERENCE_CONTEXT);
    tl_text_append(&text, (const char *)&offset, sizeof offset);
    tl_text_add(&text, after);
    const char *mangling = tl_arena_copy(&arena, text.bytes, text.length);
    assert_int_equal(tl_mangling_length(mangling, text.length + 1), text.length);
    assert_int_equal(tl_mangling_length(mangling, text.length), SIZE_MAX);
    assert_null(tl_demangle_type(&arena, mangling, text.length, NULL, NULL));
    return tl_demangle_type(&arena, mangling, text.length, resolve, NULL);
}

static const char *printed(const tl_node *node) {
    assert_non_null(node);
    text.length = 0;
    tl_node_print(&text, node, TL_PRINT_SOURCE);
    return tl_text_string(&text);
}

static void a_reference_stands_for_what_the_resolver_gives(void **state) {
    (void)state;
    assert_string_equal(printed(parse_around("Say", BOX, "ySiGGSgXw")), "weak [Shop.Box<Swift.Int>]?");
    assert_string_equal(printed(parse_around("\xff", BOX, "")), "Shop.Box");
    assert_string_equal(printed(parse_around("", UNKNOWN, "ySi_SSG")), "?<Swift.Int, Swift.String>");
    assert_null(parse_around("", 7, ""));
}

static void a_reference_takes_one_substitution(void **state) {
    (void)state;
    assert_string_equal(printed(parse_around("", LID, "_4Mint4CoinVAaDt")),
                        "(Shop.Box.Lid, Mint.Coin, Shop.Box.Lid, Mint.Coin)");
}

static void arguments_reach_the_level_that_declares_them(void **state) {
    (void)state;
    const tl_node *lid = parse_around("", LID, "ySi_SSG");
    assert_string_equal(printed(lid), "Shop.Box<Swift.Int>.Lid<Swift.String>");
    assert_int_equal(tl_node_unbound(tl_node_unbound(lid)->child[0])->number, BOX);
    assert_string_equal(printed(parse_around("", HIDDEN, "ySi_G")), "Shop.Box<Swift.Int>.Hidden");
}

static const tl_node *parse_repeated(const char *start, const char *piece, size_t times) {
    text.length = 0;
    tl_text_add(&text, start);
    while (times-- > 0)
        tl_text_add(&text, piece);
    return tl_demangle_symbol(&arena, tl_arena_copy(&arena, text.bytes, text.length), text.length);
}

static void nesting_stops_at_the_stated_depth(void **state) {
    (void)state;
    const tl_node *deepest = parse_repeated("$sSi", "Sg", TL_NODE_MAX_DEPTH - 2);
    assert_int_equal(strlen(printed(deepest)), strlen("Swift.Int") + TL_NODE_MAX_DEPTH - 2);
    assert_null(parse_repeated("$sSi", "Sg", TL_NODE_MAX_DEPTH - 1));
    assert_null(parse_repeated("_Tt", "C", 100000));
    assert_null(parse_repeated("$s", "S2000i", 100000));
}

static void a_tree_that_doubles_at_each_step_is_refused(void **state) {
    (void)state;
    tl_text symbol = {0};
    tl_text_add(&symbol, "$sSiSg");
    for (int level = 0; level < 25; level++) {
        tl_text_format(&symbol, "_A%ctSg", 'A' + level);
        const bool parses = tl_demangle_symbol(&arena, symbol.bytes, symbol.length) != NULL;
        assert_true(level < 10 ? parses : level < 20 || !parses);
    }
    tl_text_free(&symbol);
}

static void abbreviations_cannot_take_unbounded_memory(void **state) {
    (void)state;
    static char start[100000] = "$s99990";
    memset(start + strlen(start), 'a', 99990);
    static const char *const pieces[] = {"0aaaaaaaA0", "AAoi", "Si_S2000it"};
    for (size_t i = 0; i < sizeof pieces / sizeof *pieces; i++) {
        assert_non_null(parse_repeated(start, pieces[i], 2));
        assert_null(parse_repeated(start, pieces[i], 50000));
        tl_arena_free(&arena);
    }
}

static int clean_up(void **state) {
    (void)state;
    tl_text_free(&text);
    tl_arena_free(&arena);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reference_stands_for_what_the_resolver_gives),
        cmocka_unit_test(a_reference_takes_one_substitution),
        cmocka_unit_test(arguments_reach_the_level_that_declares_them),
        cmocka_unit_test(nesting_stops_at_the_stated_depth),
        cmocka_unit_test(abbreviations_cannot_take_unbounded_memory),
        cmocka_unit_test(a_tree_that_doubles_at_each_step_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
