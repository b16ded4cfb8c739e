// Names, patterns and the sorts of symbols, on what swiftc makes of Shop.swift.
#include "failing.h"
#include "mangle/symbols.h"

#include <talon/demangle.h>

static const char *spelled(const tl_symbol *symbol, tl_spelling spelling) {
    text.length = 0;
    tl_symbol_name(&text, symbol, spelling);
    return tl_text_string(&text);
}

static tl_symbol classified(const char *mangled) {
    tl_symbol symbol;
    if (!tl_symbol_read(&arena, mangled, &symbol))
        fail_msg("%s does not parse", mangled);
    return symbol;
}

static size_t count_found(uint32_t traits) {
    size_t count = 0;
    for (size_t i = 0; i < found_count; i++)
        count += (found[i].symbol.traits & traits) == traits;
    return count;
}

static void declarations_go_by_their_swift_names(void **state) {
    (void)state;
    static const char *const names[] = {"Shop.Till.scale(by:_:)",
                                        "Shop.Till.total.getter",
                                        "Shop.Till.total.setter",
                                        "Shop.Till.total.modify",
                                        "Shop.Till.init(id:)",
                                        "Shop.Till.deinit",
                                        "Shop.Till.subscript(key:).getter",
                                        "Shop.Money.*(_:_:)",
                                        "Shop.Money.≈(_:_:)",
                                        "Shop.Till.größe(für:)",
                                        "Swift.Array.shelved()",
                                        "Shop.Box.map(_:)",
                                        "Shop.Till.tillShopTill(_:)",
                                        "Shop.pack(_:)",
                                        "Shop.Till.report()"};
    for (size_t i = 0; i < TL_COUNT(names); i++) {
        const tl_symbol *symbol = named(names[i]);
        assert_true(tl_symbol_is_entry(symbol));
        assert_string_equal(spelled(symbol, TL_SPELL_NAME), names[i]);
    }
    assert_string_equal(spelled(named("Shop.Till.total.getter"), TL_SPELL_MEMBER), "total.getter");
    assert_true(tl_node_has_text(tl_symbol_module(named("Swift.Array.shelved()")), "Shop"));
}

static void private_and_local_names_lose_their_discriminators(void **state) {
    (void)state;
    tl_symbol symbol = classified("$s4Shop4TillC5audit33_0123456789ABCDEF0123456789ABCDEFLLSiyF");
    assert_string_equal(spelled(&symbol, TL_SPELL_NAME), "Shop.Till.audit()");
    assert_string_equal(spelled(&symbol, TL_SPELL_UNIQUE),
                        "Shop.Till.audit() -> Swift.Int [private _0123456789ABCDEF0123456789ABCDEF]");
    symbol = classified("$s4Shop4TillC5outerypyF5LocalL_V5inneryyF");
    assert_string_equal(spelled(&symbol, TL_SPELL_NAME), "Shop.Till.outer().Local.inner()");
}

static void overloads_are_listed_with_spellings_that_tell_them_apart(void **state) {
    (void)state;
    assert_refused(
        search("Shop.Till.price(_:)"), TALON_ERROR_AMBIGUOUS,
        "choose one:\n  Shop.Till.price(_: Swift.Int) -> Swift.Int\n  Shop.Till.price(_: Swift.String) -> Swift.Int");
    assert_refused(search("Shop.Till.close()"), TALON_ERROR_AMBIGUOUS, "close() async -> Swift.Int");
    assert_refused(search("Shop.Till.count()"), TALON_ERROR_AMBIGUOUS, "\n  static Shop.Till.count() -> Swift.Int");
    assert_refused(search("Shop.Box.weigh()"), TALON_ERROR_AMBIGUOUS, "weigh() -> Swift.Int where A == Swift.Int");
    assert_refused(search("Shop.Money.+++(_:)"), TALON_ERROR_AMBIGUOUS, "[postfix]");
    assert_refused(search("Shop.Till.total"), TALON_ERROR_AMBIGUOUS,
                   ":\n  Shop.Till.total.getter\n  Shop.Till.total.modify\n  Shop.Till.total.setter");
}

static void every_entry_is_found_by_its_unique_and_mangled_names(void **state) {
    (void)state;
    size_t entries = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        const tl_symbol symbol = classified(symbols.items[i]);
        if (!tl_symbol_is_entry(&symbol))
            continue;
        assert_true(tl_symbol_same_source(named(spelled(&symbol, TL_SPELL_UNIQUE)), &symbol));
        assert_true(tl_symbol_same_source(named(symbols.items[i]), &symbol));
        entries++;
    }
    assert_true(entries > 40);
}

static void types_may_be_spelled_loosely(void **state) {
    (void)state;
    const tl_symbol *wanted = named("Shop.Till.price(_: Swift.String) -> Swift.Int");
    static const char *const spellings[] = {"Shop.Till.price(_:Swift.String)->Swift.Int", "Shop.Till.price(_: String)",
                                            "Shop.Till.price(_:String)", " Shop.Till.`price`( _ : String )  ->  Int "};
    for (size_t i = 0; i < TL_COUNT(spellings); i++)
        assert_true(tl_symbol_same_source(named(spellings[i]), wanted));
    assert_false(named("Shop.Till.close() -> Int")->traits & TL_SYMBOL_ASYNC);
    assert_true(named("Shop.Till.close() async")->traits & TL_SYMBOL_ASYNC);
    assert_false(named("Shop.Till.count() -> Int")->traits & TL_SYMBOL_STATIC);
    assert_true(named("class Shop.Till.count()")->traits & TL_SYMBOL_STATIC);
    named("Shop.Till.each(_: (Int) throws -> Void, later: @escaping () -> Void)");
    named("Shop.Till.scale");
    named("Shop.Till.subscript.setter");
    assert_refused(search("Shop.Till.price(_: Double)"), TALON_ERROR_NOT_FOUND, "did you mean Shop.Till.price(_:)");
}

static void a_search_gives_entries_first_and_the_right_witness_last(void **state) {
    (void)state;
    const tl_symbol *method = named("Shop.Till.price(_: Int)");
    assert_true(tl_symbol_is_entry(method));
    assert_int_equal(count_found(TL_SYMBOL_METHOD_DESCRIPTOR), 1);
    assert_int_equal(count_found(TL_SYMBOL_WITNESS_THUNK), 1);
    assert_non_null(strstr(spelled(&found[found_count - 1].symbol, TL_SPELL_TYPED), "Shop.Till.price(_: Swift.Int)"));
    assert_string_equal(found[0].mangled, symbols.items[found[0].value]);

    named("Shop.Till.init(id:)");
    assert_true(tl_symbol_is_entry(&found[1].symbol));
    assert_int_equal((found[0].symbol.traits ^ found[1].symbol.traits), TL_SYMBOL_ALLOCATING);
    named("Shop.largest(_:_:)");
    assert_true(count_found(TL_SYMBOL_GENERIC_SPECIALIZATION | TL_SYMBOL_CODE) > 0);
}

static void a_missing_name_gets_the_nearest(void **state) {
    (void)state;
    assert_refused(search("Shop.Till.scael(by:_:)"), TALON_ERROR_NOT_FOUND, "did you mean Shop.Till.scale(by:_:)");
    assert_refused(search("Shop.Till.scale(_:)"), TALON_ERROR_NOT_FOUND, "did you mean Shop.Till.scale(by:_:)");
    assert_refused(search("Till.scale(by:_:)"), TALON_ERROR_NOT_FOUND, "did you mean Shop.Till.scale(by:_:)");
    assert_refused(search("shop.till.totl"), TALON_ERROR_NOT_FOUND, "did you mean Shop.Till.total.getter");
    assert_refused(search("Zebra.Crossing.wait()"), TALON_ERROR_NOT_FOUND, "names look like");
    assert_refused(search(" "), TALON_ERROR_ARGUMENT, "empty");
    assert_refused(search("$s4Shop4Til"), TALON_ERROR_ARGUMENT, "mangled");

    tl_suggestions suggestions;
    tl_suggestions_init(&suggestions, "Shop.Mony.*");
    for (size_t i = 0; i < symbols.count; i++)
        tl_suggestions_offer_symbol(&suggestions, symbols.items[i]);
    assert_int_equal(suggestions.count, 3);
    assert_memory_equal(suggestions.best[0].name, "Shop.Money.", strlen("Shop.Money."));
}

static void patterns_fit_symbols_and_text_alike(void **state) {
    (void)state;
    static const char price[] = "$s4Shop4TillC5priceyS2iF", total[] = "$s4Shop4TillC5totalSivg",
                      times[] = "$s4Shop5MoneyV1moiyA2C_ACtFZ", plus[] = "$s4Shop5MoneyV1poiyA2C_ACtFZ";
    static const struct {
        const char *pattern, *mangled;
        bool fits;
    } cases[] = {{"*", price, true},
                 {"Shop.*", price, true},
                 {"*.price(_:)", price, true},
                 {"Shop.*.pr*", price, true},
                 {"*.price", price, true},
                 {"*Till", price, false},
                 {"Shop.Till", price, false},
                 {"*Int*", price, false},
                 {"*.price(x:)", price, false},
                 {"*.getter", total, true},
                 {"*.setter", total, false},
                 {"*.total", total, true},
                 {"Shop.Money.\\*(_:_:)", times, true},
                 {"Shop.Money.\\*(_:_:)", plus, false},
                 {price, price, true}};
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        talon_pattern *pattern;
        const tl_symbol symbol = classified(cases[i].mangled);
        assert_ok(talon_pattern_create(cases[i].pattern, &pattern, &error));
        if (talon_pattern_fits(pattern, cases[i].mangled) != cases[i].fits ||
            talon_pattern_fits(pattern, spelled(&symbol, TL_SPELL_NAME)) != cases[i].fits)
            fail_msg("%s and %s", cases[i].pattern, cases[i].mangled);
        talon_pattern_destroy(pattern);
    }
}

/// Tries each name whole, and each piece of it between two wildcards.
static void the_prefilter_never_drops_a_symbol_that_fits(void **state) {
    (void)state;
    for (size_t i = 0; i < symbols.count; i++) {
        const tl_symbol symbol = classified(symbols.items[i]);
        const char *name = symbol.source ? spelled(&symbol, TL_SPELL_NAME) : "";
        for (size_t start = 0; name[start]; start++) {
            tl_arena scratch = {0};
            const tl_query *query;
            const char *pattern = tl_arena_format(&scratch, "*%.*s*", start ? 9 : 999, name + start);
            assert_ok(tl_query_make(&scratch, pattern, TL_QUERY_PATTERN, &query, &error));
            if (!tl_query_fit(query, &symbol) || !tl_query_may_fit(query, symbols.items[i]))
                fail_msg("%s and %s", pattern, symbols.items[i]);
            tl_arena_free(&scratch);
        }
    }
    const tl_query *query;
    assert_ok(tl_query_make(&arena, "Shop.Till.scale(by:_:)", TL_QUERY_NAME, &query, &error));
    assert_false(tl_query_may_fit(query, "$s4Shop4TillC5priceyS2iF"));
}

static void symbols_are_sorted_and_credited(void **state) {
    (void)state;
    enum {
        CODE = TL_SYMBOL_CODE,
        ASYNC = TL_SYMBOL_ASYNC
    };
    static const struct {
        const char *mangled, *entry;
        uint32_t traits;
    } cases[] = {
        {"$s1M1CC1fyyF", "M.C.f()", CODE},
        {"$s1M1CC1fyyF.llvm.123", "M.C.f()", CODE},
        {"$s1M1CC1fyyYaFZ", "M.C.f()", CODE | ASYNC | TL_SYMBOL_STATIC},
        {"$s1M1CC1fyyYaFTu", "M.C.f() [function pointer]", ASYNC | TL_SYMBOL_ASYNC_POINTER},
        {"$s1M1CC1fyyYaFTQ0_", "M.C.f() [continuation]", CODE | ASYNC | TL_SYMBOL_CONTINUATION},
        {"$s1M1CC1fyyYaF.60TY1_", "M.C.f() [continuation]", CODE | ASYNC | TL_SYMBOL_CONTINUATION | TL_SYMBOL_SUFFIXED},
        {"$s1M1CC1fyyYaF.60Tu", "M.C.f() [function pointer]", ASYNC | TL_SYMBOL_ASYNC_POINTER | TL_SYMBOL_SUFFIXED},
        {"$s1M1CC1fyyF.60Tm", "M.C.f() [merged]", CODE | TL_SYMBOL_MERGED | TL_SYMBOL_SUFFIXED},
        {"$s1M1CC1fyyYaFTo", "M.C.f() [@objc]", CODE | TL_SYMBOL_OBJC_THUNK},
        {"$s1M1CC1fyyFTq", "M.C.f() [method descriptor]", TL_SYMBOL_METHOD_DESCRIPTOR},
        {"$s1M1CC1fyyFTj", "M.C.f() [dispatch thunk]", CODE | TL_SYMBOL_DISPATCH_THUNK},
        {"$s1M1CC1fyyFTm", "M.C.f() [merged]", CODE | TL_SYMBOL_MERGED},
        {"$s1M1CC1fyyFTv_", "M.C.f() [record]", TL_SYMBOL_RECORD},
        {"$s1M1CC1fyyFyycfU0_TA", "closure #2 in M.C.f() [partial apply]",
         CODE | TL_SYMBOL_CLOSURE | TL_SYMBOL_PARTIAL_APPLY},
        {"$s1M1CC1fyySiFfA_", "default argument 0 of M.C.f(_:)", CODE | TL_SYMBOL_HELPER},
        {"$s1M1CCAA1PA2aDP1fyyFTW", "M.C.f() [witness thunk]", CODE | TL_SYMBOL_WITNESS_THUNK},
        {"$s1M1DC1fyyFAA1CCADyyFTV", "M.D.f() [vtable thunk]", CODE | TL_SYMBOL_VTABLE_THUNK},
        {"$s1M1fyyxlFSi_Tgm5", "M.f(_:) [specialized]", CODE | TL_SYMBOL_GENERIC_SPECIALIZATION},
        {"$s1M1CCfD", "M.C.deinit [deallocating]", CODE | TL_SYMBOL_ALLOCATING},
        {"$s1M1CC1xSivM", "M.C.x.modify", CODE | TL_SYMBOL_COROUTINE},
        {"$s1M1CC1xSivM.resume.0", "M.C.x.modify [continuation]",
         CODE | TL_SYMBOL_COROUTINE | TL_SYMBOL_CONTINUATION | TL_SYMBOL_SUFFIXED},
        {"$s1M1xSivp", "M.x", 0},
        {"$s1MyycfU_", "M.closure#1", CODE | TL_SYMBOL_CLOSURE},
        {"$s1M1CCMa", "type metadata accessor for M.C", CODE | TL_SYMBOL_RECORD},
        {"$s1M1SVWOh", "outlined destroy of M.S", CODE | TL_SYMBOL_OUTLINED},
        {"$s1M1CCSgMR", "mangled name reference for M.C?", TL_SYMBOL_RECORD},
    };
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        const tl_symbol symbol = classified(cases[i].mangled);
        assert_string_equal(spelled(&symbol, TL_SPELL_ENTRY), cases[i].entry);
        if (symbol.traits != cases[i].traits)
            fail_msg("%s has traits %#x, not %#x", cases[i].mangled, symbol.traits, cases[i].traits);
    }
}

static void a_signature_clone_tells_what_became_of_each_parameter(void **state) {
    (void)state;
    const tl_symbol symbol = classified("$s1M1fyyx_SSSitlFSi_Tg5Tf4ngXd_n");
    assert_int_equal(symbol.clones, 2);
    assert_true(tl_node_is_standard(symbol.generic_clone->child[1], "Int"));
    static const unsigned changes[] = {0, TL_CHANGE_OWNED_TO_GUARANTEED | TL_CHANGE_EXPLODED, TL_CHANGE_DEAD, 0};
    assert_int_equal(symbol.signature_clone->count, 1 + TL_COUNT(changes));
    for (size_t i = 0; i < TL_COUNT(changes); i++)
        assert_int_equal(symbol.signature_clone->child[1 + i]->flags, changes[i]);
}

static void a_failed_allocation_never_passes_for_a_missing_name(void **state) {
    (void)state;
    static const char *const names[] = {"Shop.Till.price(_: Int)", "$s4Shop4TillC5priceyS2iF"};
    for (size_t i = 0; i < TL_COUNT(names); i++) {
        for (size_t nth = 1, spared = 0; !spared; nth++) {
            tl_arena own = {0};
            allocations_until_failure = nth;
            const talon_status status =
                tl_search_name(&own, names[i], offer_symbols, NULL, &found, &found_count, &error);
            spared = allocations_until_failure;
            allocations_until_failure = 0;
            assert_int_equal(status, spared ? TALON_OK : TALON_ERROR_NO_MEMORY);
            tl_arena_free(&own);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_never_passes_for_a_missing_name),
        cmocka_unit_test(declarations_go_by_their_swift_names),
        cmocka_unit_test(private_and_local_names_lose_their_discriminators),
        cmocka_unit_test(overloads_are_listed_with_spellings_that_tell_them_apart),
        cmocka_unit_test(every_entry_is_found_by_its_unique_and_mangled_names),
        cmocka_unit_test(types_may_be_spelled_loosely),
        cmocka_unit_test(a_search_gives_entries_first_and_the_right_witness_last),
        cmocka_unit_test(a_missing_name_gets_the_nearest),
        cmocka_unit_test(patterns_fit_symbols_and_text_alike),
        cmocka_unit_test(the_prefilter_never_drops_a_symbol_that_fits),
        cmocka_unit_test(symbols_are_sorted_and_credited),
        cmocka_unit_test(a_signature_clone_tells_what_became_of_each_parameter),
    };
    return cmocka_run_group_tests(tests, load_symbols, free_symbols);
}
