// What exists in the process, and when. The tests run in order: each uses classes that the earlier ones left unused.
#include "expect.h"
#include "market.h"
#include "meta/live.h"
#include "meta/names.h"

#include <dlfcn.h>
#include <pthread.h>

static tl_address symbol(const char *name) {
    void *address = dlsym(RTLD_DEFAULT, name);
    if (!address)
        fail_msg("no symbol %s", name);
    return (uintptr_t)address;
}

#define TILL symbol("$s6Market4TillCMn")
#define BOX symbol("$s6Market3BoxCMn")

/// The classes below `descriptor`, each with a mark unless it is complete.
static void assert_below(tl_address descriptor, const char *expected) {
    static const char *const marks[] = {
        [TL_CLASS_COMPLETE] = " ", [TL_CLASS_UNUSED] = "? ", [TL_CLASS_INITIALIZING] = "! "};
    tl_live_classes classes = {0};
    tl_text names = {0};
    assert_ok(tl_live_classes_below(descriptor, &classes, &error));
    for (size_t i = 0; i < classes.count; i++) {
        assert_int_equal(tl_live_descriptor(classes.items[i].metadata), classes.items[i].descriptor);
        assert_ok(tl_qualified_name(&tl_live_memory, classes.items[i].descriptor, &names, &error));
        tl_text_add(&names, marks[classes.items[i].state]);
    }
    assert_string_equal(tl_text_string(&names), expected);
    tl_text_free(&names);
    TL_ARRAY_FREE(&classes);
}

static size_t count_of(tl_address descriptor, const talon_class **last) {
    tl_live_classes classes = {0};
    assert_ok(tl_live_classes_of(descriptor, &classes, &error));
    const size_t count = classes.count;
    if (count && last)
        *last = classes.items[count - 1].metadata;
    TL_ARRAY_FREE(&classes);
    return count;
}

static tl_address slot_content(const talon_class *cls, const char *method_descriptor) {
    void **slot = NULL;
    assert_ok(tl_live_slot(cls, symbol(method_descriptor), &slot, &error));
    return (uintptr_t)*slot;
}

static void static_classes_come_superclass_first(void **state) {
    const talon_class *express = (const talon_class *)symbol("$s6Market7ExpressCN"), *found = NULL;
    assert_below(TILL, "Market.Till Market.Express Market.Kiosk ");
    assert_int_equal(count_of(symbol("$s6Market7ExpressCMn"), &found), 1);
    assert_ptr_equal(found, express);
    assert_ptr_equal(tl_live_superclass(express), symbol("$s6Market4TillCN"));
    assert_null(tl_live_superclass(tl_live_superclass(express)));
    assert_int_equal(tl_live_instance_size(express), 65);
    assert_ptr_equal(*tl_live_destructor_slot(express), symbol("$s6Market7ExpressCfD"));
    assert_int_equal(slot_content(express, "$s6Market4TillC5priceyS2iFTq"), symbol("$s6Market7ExpressC5priceyS2iF"));
    assert_below(symbol("$s8Ordinary7VehicleCMn"), "Ordinary.Vehicle Market.Bicycle ");
}

static void a_method_of_another_class_has_no_slot(void **state) {
    void **slot = NULL;
    assert_refused(tl_live_slot((const talon_class *)symbol("$s6Market4TillCN"),
                                symbol("$s6Market7ExpressC5hurryyyFTq"), &slot, &error),
                   TALON_ERROR_NOT_FOUND, "neither declares nor inherits");
}

static void asking_instantiates_nothing(void **state) {
    assert_below(BOX, "Market.Tin? ");
    assert_below(BOX, "Market.Tin? ");
    assert_below(symbol("$s6Market5DatedCMn"), "Market.Dated? ");
    assert_below(symbol("$s8Evolving5ShapeCMn"), "Evolving.Shape Evolving.Polygon ");
    tl_addresses descriptors = {0};
    assert_ok(tl_live_descriptors_below(BOX, &descriptors, &error));
    assert_int_equal(descriptors.count, 3);
    TL_ARRAY_FREE(&descriptors);
}

static void the_runtime_leaves_the_slots_of_an_unused_class_alone(void **state) {
    const talon_class *tin = NULL;
    tl_class_descriptor box;
    int64_t offset = 0;
    assert_int_equal(count_of(symbol("$s6Market3TinCMn"), &tin), 1);
    assert_ok(tl_class_read(&tl_live_memory, BOX, &box, &error));
    assert_ok(tl_class_slot_offset(&box, symbol("$s6Market3BoxC5labelSiyFTq"), &offset, &error));
    void **slot = tl_live_slot_at(tin, offset), *original = *slot;
    assert_ptr_equal(original, symbol("$s6Market3BoxC5labelSiyF"));
    *slot = &box;
    assert_ptr_equal(market_use(TIN), tin);
    assert_ptr_equal(*slot, &box);
    *slot = original;
    assert_below(BOX, "Market.Box Market.Tin ");
}

static void instantiations_appear_as_they_are_made(void **state) {
    const talon_class *last = NULL, *of_string = market_use(BOX_OF_STRING);
    tl_nominal box;
    const void *const *arguments = NULL;
    size_t offset = 0;
    assert_int_equal(count_of(BOX, &last), 2);
    assert_ptr_equal(last, of_string);
    market_use(CRATE_OF_BOOL);
    assert_below(BOX, "Market.Box Market.Box Market.Box Market.Crate Market.Tin ");
    assert_ok(tl_nominal_read(&tl_live_memory, BOX, &box, &error));
    assert_ok(tl_live_generic_arguments(market_use(TIN), &box, &arguments, &error));
    assert_ptr_equal(arguments[0], symbol("$sSiN"));
    assert_ok(tl_live_field_offset(of_string, &box, 1, &offset, &error));
    assert_int_equal(offset, 24);
}

static void resilient_slots_are_known_before_and_after_first_use(void **state) {
    const tl_address diagonal = symbol("$s6Market6SquareC8diagonalSiyFTq");
    tl_class_descriptor square;
    int64_t before = 0, after = 0;
    assert_ok(tl_class_read(&tl_live_memory, symbol("$s6Market6SquareCMn"), &square, &error));
    assert_ok(tl_class_slot_offset(&square, diagonal, &before, &error));
    const talon_class *cls = market_use(SQUARE);
    assert_ok(tl_class_slot_offset(&square, diagonal, &after, &error));
    assert_int_equal(before, after);
    assert_ptr_equal(*tl_live_slot_at(cls, after), symbol("$s6Market6SquareC8diagonalSiyF"));
    assert_int_equal(slot_content(cls, "$s8Evolving5ShapeC4areaSiyFTq"), symbol("$s6Market6SquareC4areaSiyF"));
    assert_below(symbol("$s8Evolving5ShapeCMn"), "Evolving.Shape Evolving.Polygon Market.Square ");

    tl_method_descriptor outline;
    assert_ok(
        tl_method_descriptor_read(&tl_live_memory, symbol("$s8Evolving5ShapeC7outlineSiyYaFTq"), &outline, &error));
    assert_true(outline.is_async && outline.is_data && outline.is_instance && !outline.is_coroutine);
    assert_int_equal(
        tl_implementation_code(&tl_live_memory, slot_content(cls, "$s8Evolving5ShapeC7outlineSiyYaFTq"), true),
        symbol("$s6Market6SquareC7outlineSiyYaF"));
}

static void a_class_of_the_standard_library_has_the_programs_subclasses(void **state) {
    const talon_class *buffer = market_use(BUFFER);
    tl_live_classes classes = {0};
    size_t seen = 0;
    assert_ok(tl_live_classes_below(symbol("$ss13ManagedBufferCMn"), &classes, &error));
    for (size_t i = 0; i < classes.count; i++)
        seen += classes.items[i].metadata == buffer || classes.items[i].metadata == tl_live_superclass(buffer);
    assert_int_equal(seen, 2);
    TL_ARRAY_FREE(&classes);
}

static void a_library_loaded_later_is_seen_with_its_prespecialisations(void **state) {
    void *library = dlopen(TALON_FIXTURES "/libOutlet.so", RTLD_NOW | RTLD_GLOBAL);
    const talon_class *unused = NULL, *used = NULL;
    assert_non_null(library);
    assert_below(TILL, "Market.Till Market.Express Outlet.Branch Market.Kiosk ");
    assert_int_equal(count_of(symbol("$s6Outlet5StallCMn"), &unused), 1);
    assert_ptr_equal(((const talon_class *(*)(void))symbol("outlet_use"))(), unused);
    assert_int_equal(count_of(symbol("$s6Outlet5StallCMn"), &used), 1);
    assert_ptr_equal(used, unused);
}

/// The tables of the one conformance that the type has.
static tl_live_tables tables_of(tl_address type) {
    tl_addresses conformances = {0};
    tl_live_tables tables = {0};
    tl_conformance conformance;
    assert_ok(tl_live_conformances(type, &conformances, &error));
    assert_int_equal(conformances.count, 1);
    assert_ok(tl_conformance_read(&tl_live_memory, conformances.items[0], &conformance, &error));
    assert_ok(tl_live_witness_tables(&conformance, &tables, &error));
    TL_ARRAY_FREE(&conformances);
    return tables;
}

static void assert_last_table(tl_address type, size_t count, void **expected) {
    tl_live_tables tables = tables_of(type);
    assert_int_equal(tables.count, count);
    assert_ptr_equal(count ? tables.items[count - 1].words : NULL, expected);
    TL_ARRAY_FREE(&tables);
}

static void witness_tables_are_found_static_and_instantiated(void **state) {
    assert_last_table(TILL, 1, (void **)symbol("$s6Market4TillCAA6PricedAAWP"));
    assert_last_table(symbol("$s6Market6SquareCMn"), 0, NULL);
    void **named = market_name_square();
    assert_last_table(symbol("$s6Market6SquareCMn"), 1, named);
    assert_last_table(BOX, 0, NULL);
    market_nest(0);
    void **nested = market_nest(1);
    assert_last_table(BOX, 2, nested);
}

enum {
    DEEPEST = 150
};

static void *instantiate(void *is_done) {
    for (int depth = 2; depth < DEEPEST; depth++)
        market_nest(depth);
    __atomic_store_n((bool *)is_done, true, __ATOMIC_RELEASE);
    return NULL;
}

static void a_cache_can_be_read_while_it_grows(void **state) {
    const size_t before = count_of(BOX, NULL);
    bool is_done = false;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, instantiate, &is_done), 0);
    for (size_t last = before; !__atomic_load_n(&is_done, __ATOMIC_ACQUIRE);) {
        const size_t now = count_of(BOX, NULL);
        tl_live_tables tables = tables_of(BOX);
        assert_true(now >= last);
        last = now;
        TL_ARRAY_FREE(&tables);
    }
    pthread_join(thread, NULL);
    assert_int_equal(count_of(BOX, NULL), before + DEEPEST - 2);
}

static void a_cache_of_another_layout_is_refused(void **state) {
    tl_nominal box;
    tl_live_classes classes = {0};
    assert_ok(tl_nominal_read(&tl_live_memory, BOX, &box, &error));
    uint32_t *count = (uint32_t *)(uintptr_t)(box.context.generics.cache + TL_CACHE_COUNT);
    *count += 100000;
    assert_refused(tl_live_classes_of(BOX, &classes, &error), TALON_ERROR_UNSUPPORTED, "instantiations of Box");
    *count -= 100000;
    TL_ARRAY_FREE(&classes);
}

static void generic_parameters_divide_among_their_contexts(void **state) {
    tl_context pair;
    uint16_t counts[4];
    size_t depths = 0;
    assert_ok(tl_context_read(&tl_live_memory, symbol("$s6Market3BoxC4PairVMn"), &pair, &error));
    assert_ok(tl_generic_depths(&pair, counts, 4, &depths, &error));
    assert_int_equal(depths, 2);
    assert_true(counts[0] == 1 && counts[1] == 1 && pair.generics.key_count == 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(static_classes_come_superclass_first),
        cmocka_unit_test(a_method_of_another_class_has_no_slot),
        cmocka_unit_test(asking_instantiates_nothing),
        cmocka_unit_test(the_runtime_leaves_the_slots_of_an_unused_class_alone),
        cmocka_unit_test(instantiations_appear_as_they_are_made),
        cmocka_unit_test(resilient_slots_are_known_before_and_after_first_use),
        cmocka_unit_test(a_class_of_the_standard_library_has_the_programs_subclasses),
        cmocka_unit_test(a_library_loaded_later_is_seen_with_its_prespecialisations),
        cmocka_unit_test(witness_tables_are_found_static_and_instantiated),
        cmocka_unit_test(a_cache_can_be_read_while_it_grows),
        cmocka_unit_test(a_cache_of_another_layout_is_refused),
        cmocka_unit_test(generic_parameters_divide_among_their_contexts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
