#include "expect.h"
#include "failing.h"

#include "image/live.h"
#include "meta/class.h"
#include "meta/function.h"
#include "meta/lookup.h"

#include <dlfcn.h>
#include <stdio.h>

static tl_arena arena;
static const char *const modules[] = {"Catalog", "Quick", "Lean"};

static const char *in(const char *module, const char *name) {
    return tl_arena_format(&arena, "%s.%s", module, name);
}

static tl_function named(const char *name) {
    tl_function function = {0};
    assert_ok(tl_function_find(&arena, NULL, name, &function, &error));
    return function;
}

static tl_address descriptor(const char *name) {
    const void *found = NULL;
    assert_ok(tl_descriptor_find(name, &found, &error));
    return (uintptr_t)found;
}

static tl_address address_of(const char *symbol) {
    void *address = dlsym(RTLD_DEFAULT, symbol);
    assert_non_null(address);
    return (uintptr_t)address;
}

static bool has_relative(const tl_function *function, uint32_t trait) {
    for (size_t i = 0; i < function->relative_count; i++)
        if (function->relatives[i].traits & trait)
            return true;
    return false;
}

static void a_method_has_its_symbol_slot_and_relatives(void **state) {
    const tl_function price = named("Catalog.Till.price(_:)");
    assert_string_equal(price.code.mangled, "$s7Catalog4TillC5priceyS2iF");
    assert_int_equal(price.code.entry, address_of(price.code.mangled));
    assert_int_equal(price.method, address_of("$s7Catalog4TillC5priceyS2iFTq"));
    assert_int_equal(price.owner, descriptor("Catalog.Till"));
    assert_true(price.code.size > 0 && has_relative(&price, TL_SYMBOL_CLOSURE));
    assert_int_equal(named(price.code.mangled).code.entry, price.code.entry);
    assert_int_equal(named("Catalog.Till.price").code.entry, price.code.entry);
    assert_int_equal(named("Catalog.Till.close()").method, 0);
    assert_true(named("Catalog.Till.make()").code.traits & TL_SYMBOL_STATIC);
    assert_int_equal(named("Swift.Int.taxed() -> Swift.Int [extension in Quick]").owner, address_of("$sSiMn"));
    const tl_function witnessed = named("Catalog.Ledger.price() -> Swift.Int");
    assert_true(has_relative(&witnessed, TL_SYMBOL_WITNESS_THUNK));
    assert_int_equal(named("Swift.String.uppercased()").code.entry, address_of("$sSS10uppercasedSSyF"));
}

static void init_and_deinit_have_two_entries(void **state) {
    const tl_function init = named("Catalog.Till.init()"), deinit = named("Catalog.Till.deinit");
    assert_int_equal(init.code.entry, address_of("$s7Catalog4TillCACycfC"));
    assert_int_equal(init.inner_entry, address_of("$s7Catalog4TillCACycfc"));
    assert_int_equal(deinit.code.entry, address_of("$s7Catalog4TillCfD"));
    assert_int_equal(deinit.inner_entry, address_of("$s7Catalog4TillCfd"));
    assert_int_equal(named("Catalog.Till.init(total:)").inner_entry, 0);
}

static void overrides_and_heirs_share_the_base_slot(void **state) {
    for (size_t i = 0; i < 3; i++) {
        const tl_function base = named(in(modules[i], "Till.price(_:)"));
        const tl_function override = named(in(modules[i], "Express.price(_:)"));
        const tl_function heir = named(in(modules[i], "SelfService.price(_:)"));
        const tl_function hidden = named(in(modules[i], "Vault.price(_:)"));
        assert_true(base.method && base.code.entry && !base.is_override && override.is_override);
        assert_true(override.method == base.method && heir.method == base.method && hidden.method == base.method);
        assert_true(override.code.entry != base.code.entry && heir.code.entry == override.code.entry);
        assert_string_equal(hidden.code.name, in(modules[i], "Backroom.price(_:)"));
        assert_int_equal(heir.named_owner, descriptor(in(modules[i], "SelfService")));
        assert_int_equal(heir.method_owner, base.owner);
        assert_int_equal(named(in(modules[i], "SelfService.close()")).owner, base.owner);
    }
}

static void async_functions_have_their_pointer(void **state) {
    for (size_t i = 0; i < 3; i++) {
        const char *const names[] = {"Till.fetch()", "Express.fetch()", "Till.remote.getter"};
        for (size_t j = 0; j < 3; j++) {
            const tl_function function = named(in(modules[i], names[j]));
            assert_true(function.method && (function.code.traits & TL_SYMBOL_ASYNC));
            assert_int_equal(tl_implementation_code(&tl_live_memory, function.async_pointer, true),
                             function.code.entry);
        }
    }
}

static void accessors_come_together_or_alone(void **state) {
    const tl_function *group;
    size_t count;
    const char *const names[] = {"Catalog.Till.total", "Catalog.Express.total", "Lean.Till.subscript(_:)"};
    for (size_t i = 0; i < 3; i++) {
        assert_ok(tl_function_find_group(&arena, NULL, names[i], &group, &count, &error));
        assert_int_equal(count, 3);
        for (size_t j = 0; j < count; j++)
            assert_true(group[j].code.accessor == TL_ACCESSOR_GET + j && group[j].method && group[j].code.entry);
    }
    assert_ok(tl_function_find_group(&arena, NULL, "Catalog.Till.total.setter", &group, &count, &error));
    assert_int_equal(count, 1);
    assert_int_equal(named("Catalog.Ledger.label").code.accessor, TL_ACCESSOR_GET);
}

static void requirements_are_found_with_or_without_symbols(void **state) {
    for (size_t i = 0; i < 3; i++) {
        const tl_function price = named(in(modules[i], "Priced.price()"));
        const tl_function label = named(in(modules[i], "Priced.label.getter"));
        assert_true(price.is_requirement && price.symbol && !price.code.entry);
        assert_int_equal(price.method_owner, descriptor(in(modules[i], "Priced")));
        assert_int_equal(label.method, price.method + TL_PROTOCOL_ENTRY_SIZE);
        assert_false(named(in(modules[i], "Priced.twice()")).is_requirement);
        assert_refused(tl_function_require_entry(&price, &error), TALON_ERROR_DELETED, "requirement");
        const tl_function defaulted = named(in(modules[i], "Priced.discount()"));
        assert_true(defaulted.is_requirement && defaulted.code.entry);
        assert_int_equal(defaulted.method, label.method + TL_PROTOCOL_ENTRY_SIZE);
    }
}

static void bad_names_get_a_way_out(void **state) {
    tl_function function;
    assert_refused(tl_function_find(&arena, NULL, "Catalog.Till.scan(_:)", &function, &error), TALON_ERROR_AMBIGUOUS,
                   "Swift.String");
    char *spelling = tl_arena_format(&arena, "%s", strrchr(error.message, '\n') + 3);
    assert_string_equal(named(spelling).code.name, "Catalog.Till.scan(_:)");
    assert_refused(tl_function_find(&arena, NULL, "Catalog.Express.scan(_:)", &function, &error), TALON_ERROR_AMBIGUOUS,
                   "Swift.String");
    assert_refused(tl_function_find(&arena, NULL, "Catalog.Till.prize(_:)", &function, &error), TALON_ERROR_NOT_FOUND,
                   "mean Catalog.Till.price(_:)");
    assert_refused(tl_function_find(&arena, NULL, "Lean.Backroom.audit()", &function, &error), TALON_ERROR_NOT_FOUND,
                   "is stripped");
    assert_refused(tl_function_find(&arena, NULL, "", &function, &error), TALON_ERROR_ARGUMENT, "empty");
    function = named("Quick.Till.unused()");
    assert_true(function.is_deleted);
    assert_refused(tl_function_require_entry(&function, &error), TALON_ERROR_DELETED, "the optimiser deleted");
}

static void addresses_and_slots_lead_back(void **state) {
    for (size_t i = 0; i < 3; i++) {
        const tl_function base = named(in(modules[i], "Till.fetch()"));
        const tl_function override = named(in(modules[i], "Express.fetch()"));
        const tl_image *image = base.code.image;
        tl_function found;
        assert_ok(tl_function_at(&arena, image, override.code.entry, &found, &error));
        assert_string_equal(found.code.name, override.code.name);
        assert_ok(tl_function_at(&arena, image, base.async_pointer, &found, &error));
        assert_int_equal(found.code.entry, base.code.entry);
        assert_ok(tl_function_of_method(&arena, image, base.owner, base.method, &found, &error));
        assert_int_equal(found.code.entry, base.code.entry);
        assert_ok(tl_function_of_method(&arena, image, override.named_owner, base.method, &found, &error));
        assert_int_equal(found.code.entry, override.code.entry);
        assert_refused(tl_function_at(&arena, image, base.code.entry + 1, &found, &error), TALON_ERROR_NOT_FOUND, "at");
    }
    tl_function found;
    const tl_function base = named("Catalog.Till.narrow(_:)"), wider = named("Catalog.Express.narrow(_:)");
    assert_ok(tl_function_of_method(&arena, base.code.image, wider.owner, base.method, &found, &error));
    assert_int_equal(found.code.entry, wider.code.entry);
    assert_true(has_relative(&found, TL_SYMBOL_VTABLE_THUNK));
    assert_true(wider.method != base.method);
}

static void a_file_gives_what_the_process_does(void **state) {
    const char *const names[] = {"Till.price(_:)", "Vault.price(_:)", "Express.fetch()", "Till.deinit",
                                 "Priced.price()"};
    for (size_t i = 0; i < 3; i++) {
        talon_file *file;
        assert_ok(
            talon_file_open(tl_arena_format(&arena, TALON_FIXTURES "/lib%s.so", modules[i]), NULL, &file, &error));
        for (size_t j = 0; j < sizeof names / sizeof *names; j++) {
            tl_function stored;
            const tl_function live = named(in(modules[i], names[j]));
            const uint64_t slide = live.code.image->slide;
            assert_ok(tl_function_find(&arena, tl_file_image(file), in(modules[i], names[j]), &stored, &error));
            assert_int_equal(stored.code.entry, live.code.entry ? live.code.entry - slide : 0);
            assert_int_equal(stored.method, live.method ? live.method - slide : 0);
            assert_int_equal(stored.relative_count, live.relative_count);
        }
        talon_file_close(file);
    }
}

static const tl_code *listed(const char *module, const char *match, const char *skip, size_t *count) {
    const tl_query *queries[2] = {0};
    const tl_code *list = NULL;
    bool matched = false;
    assert_ok(tl_query_make(&arena, match, TL_QUERY_PATTERN, &queries[0], &error));
    assert_ok(tl_query_make(&arena, skip, TL_QUERY_PATTERN, &queries[1], &error));
    const tl_code_filter filter = {&queries[0], 1, &queries[1], 1, &matched};
    assert_ok(tl_code_list(&arena, named(in(module, "Till.price")).code.image, &filter, &list, count, &error));
    assert_int_equal(matched, *count > 0);
    for (size_t i = 1; i < *count; i++)
        assert_true(list[i - 1].entry < list[i].entry);
    return list;
}

static void patterns_list_credited_code(void **state) {
    size_t count;
    const tl_code *list = listed("Catalog", "Catalog.Till.*", "*.scan(_:)", &count);
    bool has_closure = false, has_async_getter = false;
    for (size_t i = 0; i < count; i++) {
        assert_true(strncmp(list[i].name, "Catalog.Till.", 13) == 0 && !strstr(list[i].name, "scan"));
        has_closure |= strstr(list[i].name, "price") && (list[i].traits & TL_SYMBOL_CLOSURE);
        has_async_getter |=
            list[i].entry == named("Catalog.Till.remote").code.entry && (list[i].traits & TL_SYMBOL_ASYNC);
    }
    assert_true(has_closure && has_async_getter);
    listed("Catalog", "Nothing.*", "x", &count);
    assert_int_equal(count, 0);
}

/// The standard library has functions with no code at all, which lie at the address of the next.
static void an_empty_function_does_not_lend_its_name(void **state) {
    const tl_image *core = tl_image_containing(address_of("swift_retain"));
    const tl_code *list;
    size_t count, sized = 0;
    assert_ok(tl_code_list(&arena, core, NULL, &list, &count, &error));
    for (size_t i = 0; i < count; i++) {
        tl_image_symbol aliases[8];
        const size_t alias_count = tl_symbols_at(core, list[i].entry, aliases, 8);
        bool has_size = false, is_empty = false;
        for (size_t j = 0; j < alias_count && j < 8; j++) {
            has_size |= aliases[j].size > 0;
            is_empty |= aliases[j].size == 0 && aliases[j].name == list[i].mangled;
        }
        assert_false(has_size && is_empty);
        sized += has_size;
    }
    assert_true(sized > 1000);
}

static void a_stripped_image_is_listed_through_its_metadata(void **state) {
    const char *const expected[] = {"Lean.Backroom.method#0", "Lean.Backroom.price(_:)", "Lean.Vault.override#0",
                                    "Lean.Vault.deinit",      "Lean.Till.fetch()",       "Lean.Ledger.price()"};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        size_t count;
        const tl_code *list = listed("Lean", expected[i], "x", &count);
        const tl_function function = named(expected[i]);
        bool is_listed = false;
        for (size_t j = 0; j < count; j++)
            is_listed |= list[j].entry == function.code.entry;
        if (!is_listed)
            fail_msg("%s is not listed", expected[i]);
    }
}

static void assert_same(const tl_function *a, const tl_function *b) {
    assert_string_equal(a->code.name, b->code.name);
    assert_true(a->code.entry == b->code.entry && a->owner == b->owner && a->method == b->method);
    assert_true(a->relative_count == b->relative_count && a->is_requirement == b->is_requirement);
}

static void lack_of_memory_never_gives_a_wrong_answer(void **state) {
    const char *const names[] = {"Catalog.SelfService.price(_:)", "Quick.Express.fetch()",  "Lean.Vault.price(_:)",
                                 "Catalog.Priced.discount()",     "Lean.Priced.discount()", "Lean.Backroom.method#0"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const tl_function expected = named(names[i]);
        size_t expected_count, count = 0;
        const tl_code *list;
        assert_ok(tl_code_list(&arena, expected.code.image, NULL, &list, &expected_count, &error));
        for (size_t nth = 1, spare = 0; spare == 0; nth++) {
            tl_arena own = {0};
            tl_function found;
            allocations_until_failure = nth;
            talon_status status = tl_function_find(&own, NULL, names[i], &found, &error);
            if (status == TALON_OK)
                status = tl_code_list(&own, found.code.image, NULL, &list, &count, &error);
            spare = allocations_until_failure;
            allocations_until_failure = 0;
            if (status == TALON_OK) {
                assert_same(&found, &expected);
                assert_int_equal(count, expected_count);
            } else if (status != TALON_ERROR_NO_MEMORY || spare) {
                fail_msg("%s, allocation %zu: %s", names[i], nth, error.message);
            }
            tl_arena_free(&own);
        }
    }
}

static int load(void **state) {
    return !dlopen(TALON_FIXTURES "/libQuick.so", RTLD_NOW) || !dlopen(TALON_FIXTURES "/libLean.so", RTLD_NOW);
}

static int unload(void **state) {
    tl_arena_free(&arena);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_method_has_its_symbol_slot_and_relatives),
        cmocka_unit_test(init_and_deinit_have_two_entries),
        cmocka_unit_test(overrides_and_heirs_share_the_base_slot),
        cmocka_unit_test(async_functions_have_their_pointer),
        cmocka_unit_test(accessors_come_together_or_alone),
        cmocka_unit_test(requirements_are_found_with_or_without_symbols),
        cmocka_unit_test(bad_names_get_a_way_out),
        cmocka_unit_test(addresses_and_slots_lead_back),
        cmocka_unit_test(a_file_gives_what_the_process_does),
        cmocka_unit_test(patterns_list_credited_code),
        cmocka_unit_test(an_empty_function_does_not_lend_its_name),
        cmocka_unit_test(a_stripped_image_is_listed_through_its_metadata),
        cmocka_unit_test(lack_of_memory_never_gives_a_wrong_answer),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
