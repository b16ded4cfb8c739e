#include "expect.h"

#include "mangle/signature.h"
#include "meta/function.h"
#include "meta/lookup.h"
#include "meta/runtime.h"

#include <dlfcn.h>
#include <stdlib.h>

const talon_type *catalog_spelling(intptr_t index, const char **name);

static const talon_type *type_named(const char *name) {
    const talon_type *type = NULL;
    assert_ok(talon_type_find(name, &type, &error));
    return type;
}

static void each_spelling_gives_the_compilers_type(void **state) {
    const char *name;
    const talon_type *expected;
    intptr_t count = 0;
    while ((expected = catalog_spelling(count++, &name))) {
        if (type_named(name) != expected)
            fail_msg("%s gave %s", name, talon_type_name(type_named(name)));
        if (type_named(talon_type_name(expected)) != expected)
            fail_msg("the name %s does not lead back", talon_type_name(expected));
    }
    assert_true(count > 30);
}

static void names_are_as_a_programmer_writes_them(void **state) {
    assert_string_equal(talon_type_name(type_named("Box<Secret>")), "Catalog.Box<Catalog.Secret>");
    assert_ptr_equal(talon_class_superclass(type_named("Express")), type_named("Till"));
    assert_null(talon_class_superclass(type_named("Till")));
    assert_null(talon_class_superclass(type_named("Int")));
    assert_true(talon_class_inherits(type_named("SelfService"), type_named("Till")));
    assert_false(talon_class_inherits(type_named("Till"), type_named("Express")));
}

static void bad_names_say_what_is_wrong(void **state) {
    const talon_type *type = NULL;
    assert_refused(talon_type_find("Catalog.Tilt", &type, &error), TALON_ERROR_NOT_FOUND, "mean Catalog.Till");
    assert_refused(talon_type_find("Catalog.Box", &type, &error), TALON_ERROR_ARGUMENT, "takes 1 generic argument");
    assert_refused(talon_type_find("Int<Int>", &type, &error), TALON_ERROR_ARGUMENT, "takes 0 generic arguments");
    assert_refused(talon_type_find("Keyed<Till>", &type, &error), TALON_ERROR_MISMATCH, "Swift.Hashable");
    assert_refused(talon_type_find("[Int", &type, &error), TALON_ERROR_ARGUMENT, "expected ]");
    assert_refused(talon_type_find("Int Int", &type, &error), TALON_ERROR_ARGUMENT, "expected the end");
    assert_refused(talon_type_find("(inout Int)", &type, &error), TALON_ERROR_ARGUMENT, "expected ->");
    assert_refused(talon_type_find("Int & Int", &type, &error), TALON_ERROR_ARGUMENT, "only protocols");
    assert_refused(talon_type_find("", &type, &error), TALON_ERROR_ARGUMENT, "expected a name");
    assert_refused(talon_class_find("Ledger", &type, &error), TALON_ERROR_MISMATCH, "not a class");
    assert_refused(talon_type_find("$syyXBSgD", &type, &error), TALON_ERROR_UNSUPPORTED, "a block");
    assert_refused(talon_type_find("Box<3>", &type, &error), TALON_ERROR_MISMATCH, "must be a type");
    char deep[2001] = {0};
    memset(deep, '[', sizeof deep - 1);
    assert_refused(talon_type_find(deep, &type, &error), TALON_ERROR_LIMIT, "nested");
    memcpy(memset(deep, '?', sizeof deep - 1), "Int", 3); // NOLINT(bugprone-not-null-terminated-result)
    assert_refused(talon_type_find(deep, &type, &error), TALON_ERROR_LIMIT, "nested");
    assert_null(type);
}

static void value_generics_take_numbers(void **state) {
    const void *descriptor;
    const talon_type *type;
    if (tl_descriptor_find("Swift.InlineArray", &descriptor, NULL) != TALON_OK)
        skip();
    assert_string_equal(talon_type_name(type_named("InlineArray<3, Int>")), "Swift.InlineArray<3, Swift.Int>");
    assert_refused(talon_type_find("InlineArray<Int, Int>", &type, &error), TALON_ERROR_MISMATCH, "must be a number");
}

static void no_string_of_tokens_crashes_the_runtime(void **state) {
    static const char *const tokens[] = {"Int",     "Till", "Box",        "Counted", "Any",    "Keyed", "<",
                                         ">",       "(",    ")",          "[",       "]",      ",",     ":",
                                         "?",       "&",    "->",         ".Type",   "3",      ".Tag",  " any ",
                                         " inout ", "a:",   "@Sendable ", "Void",    " throws"};
    unsigned seed = 1, found = 0;
    for (int round = 0; round < 20000; round++) {
        char name[128] = "", *end = name;
        for (int length = 1 + rand_r(&seed) % 7; length > 0; length--)
            end = stpcpy(end, tokens[(size_t)rand_r(&seed) % (sizeof tokens / sizeof *tokens)]);
        const talon_type *type;
        found += talon_type_find(name, &type, NULL) == TALON_OK;
    }
    assert_true(found > 100);
}

static void generic_parameters_and_their_members_are_bound(void **state) {
    tl_arena arena = {0};
    tl_function function;
    tl_signature signature;
    tl_bindings_buffer buffer;
    const talon_type *type = NULL, *ledger = type_named("Ledger");
    assert_ok(tl_function_find(&arena, NULL, "Catalog.shaped", &function, &error));
    assert_ok(tl_signature_read(&arena, function.symbol, &signature, &error));
    assert_refused(tl_type_from_node(signature.parameters[0].type, NULL, &type, &error), TALON_ERROR_ARGUMENT, "given");

    assert_ok(tl_bindings_of_type(type_named("Int"), &buffer, &error));
    assert_ok(tl_bindings_push(&buffer, &ledger, 1, &error));
    const char *const expected[] = {"Ledger", "Double", "[Double?]"};
    for (size_t i = 0; i < 3; i++) {
        assert_ok(tl_type_from_node(signature.parameters[i].type, &buffer.bindings, &type, &error));
        assert_ptr_equal(type, type_named(expected[i]));
    }

    assert_ok(tl_bindings_of_type(type_named("Box<Int>.Lid<Bool>"), &buffer, &error));
    assert_int_equal(buffer.bindings.depth_count, 2);
    assert_ptr_equal(buffer.types[0], type_named("Int"));
    assert_ptr_equal(buffer.types[1], type_named("Bool"));
    tl_arena_free(&arena);
}

static void the_runtime_is_found(void **state) {
    assert_ptr_equal(tl_runtime_get(NULL)->retain, dlsym(RTLD_DEFAULT, "swift_retain"));
    assert_ptr_equal(tl_runtime_symbol("$sSiN"), type_named("Int"));
    assert_null(tl_runtime_symbol("swift_noSuchFunction"));
}

static void namesakes_are_told_apart(void **state) {
    const talon_type *type = NULL;
    assert_refused(talon_class_find_in(TALON_FIXTURES "/libQuick.so", "Till", &type, &error), TALON_ERROR_NOT_FOUND,
                   "not loaded");
    assert_non_null(dlopen(TALON_FIXTURES "/libQuick.so", RTLD_NOW | RTLD_LOCAL));
    assert_refused(talon_type_find("Till", &type, &error), TALON_ERROR_AMBIGUOUS, "Till#2 for Quick.Till");
    assert_ptr_equal(type_named("Till#2"), type_named("Quick.Till"));
    assert_refused(talon_type_find("Till#3", &type, &error), TALON_ERROR_NOT_FOUND, "#1 to #2");
    assert_ok(talon_class_find_in(TALON_FIXTURES "/libQuick.so", "Till", &type, &error));
    assert_string_equal(talon_type_name(type), "Quick.Till");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_gives_the_compilers_type),
        cmocka_unit_test(names_are_as_a_programmer_writes_them),
        cmocka_unit_test(bad_names_say_what_is_wrong),
        cmocka_unit_test(value_generics_take_numbers),
        cmocka_unit_test(no_string_of_tokens_crashes_the_runtime),
        cmocka_unit_test(generic_parameters_and_their_members_are_bound),
        cmocka_unit_test(the_runtime_is_found),
        cmocka_unit_test(namesakes_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
