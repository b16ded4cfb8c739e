// Signatures, on what swiftc makes of Shop.swift.
#include "mangle/signature.h"
#include "mangle/symbols.h"

static tl_signature signature_of(const char *name) {
    tl_signature signature;
    assert_ok(tl_signature_read(&arena, named(name), &signature, &error));
    return signature;
}

static void signatures_have_ownership_effects_and_generics(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"Shop.Till.pay", "(_: Swift.Int..., from: inout [Swift.String: Swift.Int], note: consuming Swift.String) "
                          "async throws(Shop.Refusal) -> ()"},
        {"Shop.Till.each", "(_: (Swift.Int) throws -> (), later: @escaping () -> ()) throws -> ()"},
        {"Shop.Till.init(id:)", "(id: consuming Swift.String) -> Shop.Till"},
        {"Shop.Till.deinit", "() -> ()"},
        {"Shop.Till.total.getter", "() -> Swift.Int"},
        {"Shop.Till.total.modify", "() yields Swift.Int"},
        {"Shop.Till.next.setter", "(_: consuming Shop.Till?) -> ()"},
        {"Shop.Till.subscript(key:).getter", "(key: Swift.String) -> Swift.Int?"},
        {"Shop.Till.subscript(key:).setter", "(_: consuming Swift.Int?, key: consuming Swift.String) -> ()"},
        {"Shop.Box.map(_:)", "<A1 where A1: Swift.Hashable>(_: (A) -> A1) -> Shop.Box<A1>"},
        {"Shop.Box.weigh() where A == Int", "() -> Swift.Int where A == Swift.Int"},
        {"Shop.hand", "(to: isolated Shop.Clerk, _: consuming Shop.Till) -> ()"},
        {"Shop.mixed", "<A, each B>(_: A, _: repeat B) -> ()"},
    };
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        const tl_signature signature = signature_of(cases[i][0]);
        text.length = 0;
        tl_signature_print(&text, &signature);
        assert_string_equal(tl_text_string(&text), cases[i][1]);
    }
    assert_int_equal(signature_of("Shop.hand").isolation, TL_ISOLATION_PARAMETER);
}

static void self_follows_the_declaration(void **state) {
    (void)state;
    assert_int_equal(signature_of("Shop.hand").self_kind, TL_SELF_NONE);
    assert_int_equal(signature_of("Shop.Till.scale").self_kind, TL_SELF_INSTANCE);
    assert_int_equal(signature_of("static Shop.Till.count()").self_kind, TL_SELF_METATYPE);
    assert_true(tl_node_is_standard(signature_of("Swift.Array.shelved()").self_type, "Array"));
}

static void a_difference_is_named(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"Shop.Till.price(_: Int)", "Shop.Till.größe(für:)", NULL},
        {"Shop.Till.count() -> Int", "Shop.Till.total.getter", NULL},
        {"Shop.Till.price(_: Int)", "Shop.Till.price(_: String)", "the types of a parameter differ"},
        {"Shop.Till.price(_: Int)", "Shop.Till.scale", "the numbers of parameters differ"},
        {"Shop.Till.close() -> Int", "Shop.Till.close() async", "only one of them is async"},
        {"Shop.Till.close() -> Int", "Shop.Till.outer()", "the result types differ"},
        {"Shop.Till.close() -> Int", "static Shop.Till.count()", "they do not take the same kind of self"},
        {"Shop.Till.total.getter", "Shop.Till.total.modify", "only one of them is a coroutine"},
        {"Shop.Till.report()", "Shop.Till.summary()", "each has an opaque result type of its own"},
        {"Shop.Box.weigh() -> Int", "Shop.Box.weigh() where A == Int", "the constraints of their extensions differ"},
    };
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        const tl_signature a = signature_of(cases[i][0]), b = signature_of(cases[i][1]);
        const char *difference = tl_signature_difference(&a, &b);
        assert_string_equal(difference ? difference : "none", cases[i][2] ? cases[i][2] : "none");
    }
}

static void what_is_not_a_function_has_none(void **state) {
    (void)state;
    tl_symbol symbol;
    tl_signature signature;
    assert_true(tl_symbol_read(&arena, "$s4Shop4TillCMa", &symbol));
    assert_refused(tl_signature_read(&arena, &symbol, &signature, &error), TALON_ERROR_UNSUPPORTED,
                   "type metadata accessor for Shop.Till");
}

static void every_parameter_type_survives_being_mangled_again(void **state) {
    (void)state;
    size_t types = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        tl_symbol symbol;
        tl_signature signature;
        assert_true(tl_symbol_read(&arena, symbols.items[i], &symbol));
        if (tl_signature_read(&arena, &symbol, &signature, NULL) != TALON_OK)
            continue;
        for (size_t k = 0; k < signature.parameter_count; k++, types++) {
            const tl_node *type = signature.parameters[k].type;
            text.length = 0;
            if (!tl_mangle_type(&text, type) ||
                !tl_node_equal(type, tl_demangle_type(&arena, text.bytes, text.length, NULL, NULL)))
                fail_msg("parameter %zu of %s became %s", k, symbols.items[i], tl_text_string(&text));
        }
    }
    assert_true(types > 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signatures_have_ownership_effects_and_generics),
        cmocka_unit_test(self_follows_the_declaration),
        cmocka_unit_test(a_difference_is_named),
        cmocka_unit_test(what_is_not_a_function_has_none),
        cmocka_unit_test(every_parameter_type_survives_being_mangled_again),
    };
    return cmocka_run_group_tests(tests, load_symbols, free_symbols);
}
