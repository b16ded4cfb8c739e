#include "call/bakery.h"

static talon_value loaf(intptr_t cost) {
    return run("Bakery.Loaf.init(cost:name:)", ARGUMENTS(INT(cost), string("a name that is too long to be inline")));
}

static void a_method_is_dispatched_on_the_class_of_self(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS), fan = run("Bakery.FanOven.init()", NO_ARGUMENTS);
    talon_call *call = prepared("Bakery.Oven.minutes(_:)", NULL);
    assert_int_equal(talon_call_get_info(call)->dispatch, TALON_CALL_VTABLE);
    intptr_t minutes;
    assert_ok(talon_call_invoke(call, oven, ARGUMENTS(INT(3)), talon_int_value(&minutes), NULL, &error));
    assert_int_equal(minutes, 30);
    assert_ok(talon_call_invoke(call, fan, ARGUMENTS(INT(3)), talon_int_value(&minutes), NULL, &error));
    assert_int_equal(minutes, 21);
    talon_call_release(call);
    assert_prints(call_with("Bakery.Oven.minutes(_:)", OPTIONS(.skip_dispatch = true), fan, ARGUMENTS(INT(3))), "30");
    assert_prints(run("Bakery.Oven.rating()", NO_ARGUMENTS), "1");
    assert_prints(call_on((talon_value){fan.type, NULL}, "Bakery.Oven.rating()", NO_ARGUMENTS), "2");
    assert_ptr_equal(call_on(fan, "Bakery.FanOven.sibling()", NO_ARGUMENTS).type, fan.type);
    assert_ptr_equal(call_on(fan, "Bakery.FanOven.same()", NO_ARGUMENTS).type, fan.type);
}

static void an_override_of_a_generic_method_takes_its_slots_convention(void **state) {
    (void)state;
    const talon_value shelf = run("Bakery.NumberShelf.init()", NO_ARGUMENTS);
    assert_prints(call_on(shelf, "Bakery.NumberShelf.double(_:)", ARGUMENTS(INT(4))), "[8]");
    const talon_call_options *base = OPTIONS(.self_type = type_named("Bakery.Shelf<Int>"));
    assert_prints(call_with("Bakery.Shelf.double(_:)", base, shelf, ARGUMENTS(INT(4))), "[8]");
}

static void protocols_go_through_the_conformance_of_the_self_type(void **state) {
    (void)state;
    const talon_value roll = talon_value_get_concrete(run("Bakery.cheapest()", NO_ARGUMENTS));
    const talon_call_options *options = OPTIONS(.self_type = roll.type);
    talon_call *call = prepared("Bakery.Priced.price(_:)", options);
    assert_int_equal(talon_call_get_info(call)->dispatch, TALON_CALL_WITNESS);
    talon_call_release(call);
    assert_prints(call_with("Bakery.Priced.price(_:)", options, roll, ARGUMENTS(INT(5))), "5");
    assert_prints(call_with("Bakery.Priced.dozen()", options, loaf(2), NO_ARGUMENTS), "24");
    options = OPTIONS(.generic_arguments = &roll.type, .generic_argument_count = 1);
    assert_prints(call_with("Bakery.cheaper(_:_:)", options, TALON_NO_VALUE, ARGUMENTS(loaf(2), roll)),
                  "Loaf(cost: 1, name: \"roll\")");
    assert_prints(run("Bakery.special()", NO_ARGUMENTS), "Loaf(cost: 9, name: \"rye\")");
}

static void accessors_and_consumed_arguments_leave_the_callers_values_alone(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS), name = string("a label that lives on the heap");
    call_on(oven, "Bakery.Oven.rename(_:)", ARGUMENTS(name));
    call_on(oven, "Bakery.Oven.label.setter", ARGUMENTS(name));
    call_on(oven, "Bakery.Oven.subscript(_:).setter", ARGUMENTS(string("new "), name));
    assert_prints(call_on(oven, "Bakery.Oven.label.getter", NO_ARGUMENTS), "new a label that lives on the heap");
    assert_prints(name, "a label that lives on the heap");
    talon_call *call = prepared("Bakery.Oven.sibling()", NULL);
    assert_ok(talon_call_invoke(call, oven, NO_ARGUMENTS, TALON_NO_VALUE, NULL, &error));
    talon_call_release(call);
}

static void a_struct_is_mutated_without_being_told(void **state) {
    (void)state;
    const talon_value bread = loaf(3);
    call_on(bread, "Bakery.Loaf.raise(_:)", ARGUMENTS(INT(2)));
    assert_prints(call_on(bread, "Bakery.Loaf.price(_:)", ARGUMENTS(INT(2))), "10");
}

static void small_scalars_imported_structs_and_objects_pass(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.FanOven.init()", NO_ARGUMENTS);
    const talon_value a = {talon_type_get_standard(TALON_TYPE_INT8), &(int8_t){-3}};
    const talon_value d = {talon_type_get_standard(TALON_TYPE_FLOAT), &(float){0.25F}};
    assert_prints(call_on(oven, "Bakery.Oven.mix(_:_:_:_:)",
                          ARGUMENTS(a, talon_double_value(&(double){1.5}), talon_bool_value(&(bool){true}), d)),
                  "-4.25");
    assert_prints(run("Bakery.heat(of:_:)", ARGUMENTS(oven, oven)), "200");
    assert_prints(run("Bakery.borrow(_:)", ARGUMENTS(run("Bakery.Key.init()", NO_ARGUMENTS))), "5");

    talon_call *call = prepared("Bakery.wait(_:)", NULL);
    const talon_type *type = talon_call_get_info(call)->result_type;
    struct timespec before = {1, 2}, after;
    assert_ok(
        talon_call_invoke(call, TALON_NO_VALUE, ARGUMENTS({type, &before}), (talon_value){type, &after}, NULL, &error));
    assert_true(after.tv_sec == 2 && after.tv_nsec == 1);
    talon_call_release(call);
}

static void the_standard_library_can_be_called(void **state) {
    (void)state;
    assert_prints(call_on(string("crème brûlée"), "Swift.String.count.getter", NO_ARGUMENTS), "12");
    const talon_value numbers =
        call_with("$sS2ayxGycfC", OPTIONS(.self_type = type_named("[Int]")), TALON_NO_VALUE, NO_ARGUMENTS);
    call_with("$sSa6appendyyxnF", OPTIONS(.self_type = numbers.type, .self_convention = TALON_SELF_MUTATING), numbers,
              ARGUMENTS(INT(7)));
    assert_prints(call_with("Swift.Array.count.getter", OPTIONS(.self_type = numbers.type), numbers, NO_ARGUMENTS),
                  "1");
    const talon_value mirror = run("Swift.Mirror.init(reflecting:)", ARGUMENTS(converted(numbers, "Any")));
    assert_prints(call_on(mirror, "Swift.Mirror.description.getter", NO_ARGUMENTS), "Mirror for Array<Int>");
}

static void a_thrown_error_is_a_value_and_leaves_no_result(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS);
    talon_call *typed = prepared("Bakery.Oven.preheat(_:)", NULL),
               *getter = prepared("Bakery.Oven.checked.getter", NULL);
    talon_thrown *thrown = NULL;
    double untouched = 5;
    assert_refused(talon_call_invoke(typed, oven, ARGUMENTS(INT(20)), talon_double_value(&untouched), &thrown, &error),
                   TALON_ERROR_THROWN, "Bakery.Oven.preheat(_:) threw Bakery.Trouble: cold(degrees: 20)");
    assert_true(untouched == 5);
    assert_ptr_equal(talon_thrown_get_value(thrown).type, type_named("Bakery.Trouble"));
    assert_prints(talon_thrown_get_value(thrown), "cold(degrees: 20)");
    talon_thrown_release(thrown);
    assert_prints(call_on(oven, "Bakery.Oven.checked.getter", NO_ARGUMENTS), "200");
    call_on(oven, "Bakery.Oven.heat.setter", ARGUMENTS(INT(50)));
    assert_refused(talon_call_invoke(getter, oven, NO_ARGUMENTS, INT(0), NULL, &error), TALON_ERROR_THROWN,
                   "degrees: 50");
    talon_call_release(typed);
    talon_call_release(getter);
}

static void an_async_call_ends_in_its_completion(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS), till = run("Bakery.Till.init()", NO_ARGUMENTS);
    assert_prints(await(prepared("Bakery.Oven.prove(_:)", NULL), oven, ARGUMENTS(string("rye"))), "risen rye");
    assert_prints(await(prepared("Bakery.Oven.prove(_:)", NULL), oven, ARGUMENTS(string(""))), "cold(degrees: 4)");
    assert_prints(await(prepared("Bakery.Till.add(_:)", NULL), till, ARGUMENTS(INT(2))), "2");
    assert_prints(await(prepared("Bakery.Till.add(_:)", NULL), till, ARGUMENTS(INT(3))), "5");
    talon_call *call;
    assert_refused(talon_call_prepare("Bakery.Oven.settled.getter", NULL, &call, &error), TALON_ERROR_AMBIGUOUS,
                   "getter_effect");
    call = prepared("Bakery.Oven.settled.getter", OPTIONS(.getter_effect = TALON_GETTER_RETURNS));
    assert_refused(talon_call_invoke(call, oven, NO_ARGUMENTS, INT(0), NULL, &error), TALON_ERROR_MISMATCH,
                   "use talon_call_start()");
    assert_prints(await(call, oven, NO_ARGUMENTS), "200");
}

static void a_closure_that_swift_made_can_be_called_and_passed_on(void **state) {
    (void)state;
    const talon_value add = run("Bakery.adder(_:)", ARGUMENTS(INT(5)));
    talon_call *call;
    intptr_t sum;
    assert_ok(talon_call_prepare_closure(add.type, &call, &error));
    assert_ok(talon_call_invoke(call, add, ARGUMENTS(INT(1)), talon_int_value(&sum), NULL, &error));
    assert_int_equal(sum, 6);
    talon_call_release(call);
    assert_refused(talon_call_prepare_closure(type_named("Int"), &call, &error), TALON_ERROR_MISMATCH,
                   "not a function");
}

static void wrong_arguments_are_refused_before_anything_runs(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS), text = string("hot");
    talon_call *call = prepared("Bakery.Oven.heat.setter", NULL), *minutes = prepared("Bakery.Oven.minutes(_:)", NULL);
    const talon_value none = TALON_NO_VALUE, null_oven = {oven.type, &(void *){NULL}};
    const talon_value odd = {INT(0).type, (char *)(intptr_t[2]){0} + 1};
    const talon_status mismatch = TALON_ERROR_MISMATCH;
    assert_refused(talon_call_invoke(call, oven, NO_ARGUMENTS, none, NULL, &error), mismatch,
                   "cannot call Bakery.Oven.heat.setter: it takes 1 argument, and was given 0");
    assert_refused(talon_call_invoke(call, oven, ARGUMENTS(INT(1), INT(2)), none, NULL, &error), mismatch, "given 2");
    assert_refused(talon_call_invoke(call, oven, ARGUMENTS(text), none, NULL, &error), mismatch,
                   "argument 1 must be Swift.Int, not Swift.String");
    assert_refused(talon_call_invoke(call, oven, ARGUMENTS(none), none, NULL, &error), mismatch, "no value was given");
    assert_refused(talon_call_invoke(call, oven, ARGUMENTS(odd), none, NULL, &error), TALON_ERROR_ARGUMENT, "aligned");
    assert_refused(talon_call_invoke(call, text, ARGUMENTS(INT(1)), none, NULL, &error), mismatch,
                   "self must be Bakery.Oven, not Swift.String");
    assert_refused(talon_call_invoke(call, none, ARGUMENTS(INT(1)), none, NULL, &error), mismatch, "self must be");
    assert_refused(talon_call_invoke(call, null_oven, ARGUMENTS(INT(1)), none, NULL, &error), TALON_ERROR_ARGUMENT,
                   "null");
    assert_refused(talon_call_invoke(call, oven, ARGUMENTS(INT(1)), INT(0), NULL, &error), mismatch, "it returns ()");
    assert_refused(talon_call_invoke(minutes, oven, ARGUMENTS(INT(1)), text, NULL, &error), mismatch,
                   "it returns Swift.Int, not Swift.String");
    assert_refused(talon_call_start(minutes, oven, ARGUMENTS(INT(1)), note_outcome, NULL, &error), mismatch,
                   "not async");
    assert_prints(oven, "an oven at 200");
    assert_prints(text, "hot");
    talon_call_release(call);
    talon_call_release(minutes);
}

static void assert_unprepared(const char *name, const talon_call_options *options, talon_status status,
                              const char *words) {
    talon_call *call = NULL;
    assert_refused(talon_call_prepare(name, options, &call, &error), status, words);
    assert_null(call);
}

static void what_cannot_be_prepared_is_named(void **state) {
    (void)state;
    const talon_type *number = type_named("Int"), *closure = type_named("(Int) -> Int"),
                     *fan = type_named("Bakery.FanOven");
    assert_unprepared("Bakery.Oven.minuets(_:)", NULL, TALON_ERROR_NOT_FOUND, "Bakery.Oven.minutes(_:)");
    assert_unprepared("Bakery.each(_:)", NULL, TALON_ERROR_UNSUPPORTED, "parameter pack");
    assert_unprepared("Bakery.Oven.heat.modify", NULL, TALON_ERROR_UNSUPPORTED, "coroutine");
    assert_unprepared("Bakery.Oven.deinit", NULL, TALON_ERROR_UNSUPPORTED, "last reference");
    assert_unprepared("Bakery.consume(_:)", NULL, TALON_ERROR_UNSUPPORTED, "Bakery.Key cannot be copied");
    assert_unprepared("Bakery.kind(_:)", NULL, TALON_ERROR_UNSUPPORTED, "Swift.Int.Type? is passed in another form");
    assert_unprepared("Bakery.Shelf.double(_:)", NULL, TALON_ERROR_ARGUMENT, "self_type");
    assert_unprepared("Bakery.Priced.price(_:)", NULL, TALON_ERROR_ARGUMENT, "self_type");
    assert_unprepared("Bakery.Priced.price(_:)", OPTIONS(.self_type = number), TALON_ERROR_MISMATCH, "Priced");
    assert_unprepared("Bakery.Oven.minutes(_:)", OPTIONS(.self_type = number), TALON_ERROR_MISMATCH,
                      "Swift.Int is not");
    assert_unprepared("Bakery.Oven.init()", OPTIONS(.self_type = fan), TALON_ERROR_MISMATCH,
                      "talon_initializer_prepare");
    assert_unprepared("Bakery.cheaper(_:_:)", NULL, TALON_ERROR_MISMATCH, "takes 1 generic argument,");
    assert_unprepared("Bakery.cheaper(_:_:)", OPTIONS(.generic_arguments = &number, .generic_argument_count = 1),
                      TALON_ERROR_MISMATCH, "Priced");
    assert_unprepared("Bakery.identity(_:)", OPTIONS(.generic_arguments = &closure, .generic_argument_count = 1),
                      TALON_ERROR_UNSUPPORTED, "holds a closure");
    assert_unprepared("Bakery.Oven.rating()", &(talon_call_options){0}, TALON_ERROR_ARGUMENT, "size");

    talon_call *init = prepared("Bakery.Oven.init()", NULL);
    assert_refused(talon_call_invoke(init, (talon_value){fan, NULL}, NO_ARGUMENTS, TALON_NO_VALUE, NULL, &error),
                   TALON_ERROR_MISMATCH, "cannot serve the subclass Bakery.FanOven");
    talon_call_release(init);
}

// ---- Values ----

static void strings_keep_every_byte(void **state) {
    (void)state;
    static const char text[] = "a\0b \xf0\x9f\xa5\x96 and enough more to need the heap";
    talon_string made_string;
    char *back;
    size_t length;
    assert_ok(talon_string_create(text, sizeof text - 1, &made_string, &error));
    assert_ok(talon_string_copy_utf8(made_string, &back, &length, &error));
    assert_int_equal(length, sizeof text - 1);
    assert_memory_equal(back, text, sizeof text);
    free(back);
    talon_string_release(made_string);
    assert_prints(string("a\xff"), "a\xef\xbf\xbd");
    assert_ok(talon_value_copy_description(string("a\"\n"), TALON_DESCRIPTION_DEBUG, &back, &error));
    assert_string_equal(back, "\"a\\\"\\n\"");
    free(back);
}

static void arrays_go_in_and_come_out(void **state) {
    (void)state;
    talon_array numbers, words, empty;
    const talon_value word = string("a word that is long enough for the heap");
    const talon_string pair[] = {*(talon_string *)word.data, *(talon_string *)string("b").data};
    assert_ok(talon_array_create(INT(0).type, (intptr_t[]){1, 2, 3}, 3, &numbers, &error));
    assert_ok(talon_array_create(word.type, pair, 2, &words, &error));
    assert_ok(talon_array_create(INT(0).type, NULL, 0, &empty, &error));
    assert_prints(run("Bakery.total(_:)", ARGUMENTS(talon_array_value(&numbers))), "6");
    assert_prints(talon_array_value(&empty), "[]");
    talon_value element;
    size_t count;
    assert_ok(talon_array_get_elements(run("Bakery.shout(_:)", ARGUMENTS(talon_array_value(&words))), &element, &count,
                                       &error));
    assert_int_equal(count, 2);
    element.data = (char *)element.data + talon_type_get_stride(element.type);
    assert_prints(element, "B");
    assert_refused(talon_array_get_elements(word, &element, &count, &error), TALON_ERROR_MISMATCH, "is not an array");
    assert_refused(talon_array_create(word.type, pair, SIZE_MAX, &empty, &error), TALON_ERROR_LIMIT, "1 TB");
    talon_array_release(numbers);
    talon_array_release(words);
    talon_array_release(empty);
}

static void optionals_and_existentials_are_wrapped_and_opened(void **state) {
    (void)state;
    const talon_value some = converted(string("four"), "String?"), none = keep(some.type);
    assert_ok(talon_value_create_nil(none, &error));
    assert_prints(run("Bakery.length(_:)", ARGUMENTS(some)), "4");
    assert_prints(run("Bakery.length(_:)", ARGUMENTS(none)), "-1");
    talon_value inner;
    assert_false(talon_value_get_wrapped(none, &inner));
    assert_true(talon_value_get_wrapped(some, &inner));
    assert_prints(inner, "four");
    const talon_value fan = run("Bakery.FanOven.init()", NO_ARGUMENTS),
                      boxed = converted(converted(fan, "Bakery.Oven"), "Any");
    assert_prints(run("Bakery.name(of:)", ARGUMENTS(boxed)), "FanOven");
    assert_ptr_equal(talon_value_get_concrete(boxed).type, fan.type);
    const talon_value pair = {type_named("(String, String)"),
                              (talon_string[]){*(talon_string *)inner.data, *(talon_string *)inner.data}};
    assert_prints(talon_value_get_concrete(converted(pair, "Any")), "(\"four\", \"four\")");
    assert_refused(talon_value_convert(boxed, INT(0), &error), TALON_ERROR_MISMATCH, "is not a Swift.Int");
    assert_refused(talon_value_create_nil(INT(0), &error), TALON_ERROR_MISMATCH, "not an optional");
}

static void a_call_with_no_values_is_made_and_still_checked(void **state) {
    (void)state;
    talon_call *ring = prepared("Bakery.ring()", NULL), *jam = prepared("Bakery.jam()", NULL);
    const talon_value none = TALON_NO_VALUE;
    assert_ok(talon_call_invoke(ring, none, NO_ARGUMENTS, none, NULL, &error));
    run("Bakery.ring()", NO_ARGUMENTS);
    assert_refused(talon_call_invoke(ring, none, ARGUMENTS(INT(1)), none, NULL, &error), TALON_ERROR_MISMATCH,
                   "takes 0 arguments");
    assert_refused(talon_call_invoke(ring, INT(1), NO_ARGUMENTS, none, NULL, &error), TALON_ERROR_MISMATCH, "no self");
    assert_refused(talon_call_invoke(ring, none, NO_ARGUMENTS, INT(1), NULL, &error), TALON_ERROR_MISMATCH, "returns");
    assert_refused(talon_call_invoke(jam, none, NO_ARGUMENTS, none, NULL, &error), TALON_ERROR_THROWN, "cold");
    assert_prints(run("Bakery.ringsSoFar()", NO_ARGUMENTS), "2");
    talon_call_release(ring);
    talon_call_release(jam);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BAKERY_TEST(a_method_is_dispatched_on_the_class_of_self),
        BAKERY_TEST(an_override_of_a_generic_method_takes_its_slots_convention),
        BAKERY_TEST(protocols_go_through_the_conformance_of_the_self_type),
        BAKERY_TEST(accessors_and_consumed_arguments_leave_the_callers_values_alone),
        BAKERY_TEST(a_struct_is_mutated_without_being_told),
        BAKERY_TEST(small_scalars_imported_structs_and_objects_pass),
        BAKERY_TEST(the_standard_library_can_be_called),
        BAKERY_TEST(a_thrown_error_is_a_value_and_leaves_no_result),
        BAKERY_TEST(an_async_call_ends_in_its_completion),
        BAKERY_TEST(a_closure_that_swift_made_can_be_called_and_passed_on),
        BAKERY_TEST(wrong_arguments_are_refused_before_anything_runs),
        BAKERY_TEST(a_call_with_no_values_is_made_and_still_checked),
        BAKERY_TEST(what_cannot_be_prepared_is_named),
        BAKERY_TEST(strings_keep_every_byte),
        BAKERY_TEST(arrays_go_in_and_come_out),
        BAKERY_TEST(optionals_and_existentials_are_wrapped_and_opened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
