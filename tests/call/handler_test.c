#include "call/bakery.h"

#define HANDLER_OPTIONS(...) (&(talon_handler_options){.size = sizeof(talon_handler_options), __VA_ARGS__})

static talon_hook *replaced(const char *name, talon_handler *handler, void *context) {
    talon_hook *hook = NULL;
    assert_ok(talon_replace_with_handler(name, handler, context, NULL, &hook, &error));
    return hook;
}

static intptr_t int_of(talon_value value) {
    return *(intptr_t *)value.data;
}

/// The context is a talon_value.
static void give(talon_invocation *invocation, void *context) {
    talon_invocation_set_result(invocation, *(talon_value *)context, NULL);
}

static void raise_error(talon_invocation *invocation, void *context) {
    talon_invocation_throw(invocation, *(talon_value *)context, NULL);
}

static void count_call(talon_invocation *invocation, void *context) {
    (void)invocation;
    ++*(int *)context;
}

static void add_a_loaf_and_a_minute(talon_invocation *invocation, void *context) {
    (void)context;
    assert_prints(talon_invocation_get_self(invocation), "an oven at 200");
    assert_ok(talon_invocation_set_argument(invocation, 0,
                                            INT(int_of(talon_invocation_get_argument(invocation, 0)) + 1), &error));
    assert_null(talon_invocation_get_result(invocation).data);
    assert_ok(talon_invocation_call_next(invocation, &error));
    assert_ok(
        talon_invocation_set_result(invocation, INT(int_of(talon_invocation_get_result(invocation)) + 1), &error));
}

static talon_value minutes_in(talon_value oven) {
    return run("Bakery.minutes(in:_:)", ARGUMENTS(oven, INT(2)));
}

static void handlers_stack_and_come_off_in_any_order(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS), fan = run("Bakery.FanOven.init()", NO_ARGUMENTS);
    talon_hook *inner = replaced("Bakery.Oven.minutes(_:)", add_a_loaf_and_a_minute, NULL);
    assert_prints(minutes_in(oven), "31");
    talon_hook *outer = replaced("Bakery.Oven.minutes(_:)", add_a_loaf_and_a_minute, NULL);
    assert_prints(minutes_in(oven), "42");
    assert_prints(minutes_in(fan), "14");
    assert_ok(talon_hook_remove(inner, &error));
    assert_prints(minutes_in(oven), "31");
    assert_ok(talon_hook_remove(outer, &error));
    assert_prints(minutes_in(oven), "20");
}

static void a_handler_can_be_limited_to_one_object(void **state) {
    (void)state;
    const talon_value one = run("Bakery.Oven.init()", NO_ARGUMENTS), other = run("Bakery.Oven.init()", NO_ARGUMENTS);
    talon_value five = INT(5);
    talon_hook *hook;
    assert_ok(talon_replace_with_handler("Bakery.Oven.minutes(_:)", give, &five,
                                         HANDLER_OPTIONS(.object = *(talon_object **)one.data), &hook, &error));
    assert_prints(minutes_in(one), "5");
    assert_prints(minutes_in(other), "20");
    assert_ok(talon_hook_remove(hook, &error));
}

static void with_no_outcome_only_a_call_that_needs_a_result_goes_on(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS);
    int calls = 0;
    talon_hook *minutes = replaced("Bakery.Oven.minutes(_:)", count_call, &calls);
    talon_hook *rename = replaced("Bakery.Oven.rename(_:)", count_call, &calls);
    assert_prints(minutes_in(oven), "20");
    call_on(oven, "Bakery.Oven.rename(_:)", ARGUMENTS(string("a name that the handler has to release")));
    assert_prints(call_on(oven, "Bakery.Oven.label.getter", NO_ARGUMENTS), "plain");
    assert_int_equal(calls, 2);
    assert_ok(talon_hook_remove(minutes, &error));
    assert_ok(talon_hook_remove(rename, &error));
}

static talon_value trouble(void) {
    talon_call *call = prepared("Bakery.Oven.preheat(_:)", NULL);
    talon_thrown *thrown = NULL;
    talon_call_invoke(call, run("Bakery.Oven.init()", NO_ARGUMENTS), ARGUMENTS(INT(9)), TALON_NO_VALUE, &thrown, NULL);
    const talon_value value = converted(talon_thrown_get_value(thrown), "Bakery.Trouble");
    talon_thrown_release(thrown);
    talon_call_release(call);
    return value;
}

static void retry_cooler(talon_invocation *invocation, void *context) {
    (void)context;
    assert_refused(talon_invocation_call_next(invocation, &error), TALON_ERROR_THROWN, "burnt(\"bread\")");
    assert_prints(talon_thrown_get_value(talon_invocation_get_thrown(invocation)), "burnt(\"bread\")");
    call_on(talon_invocation_get_self(invocation), "Bakery.Oven.heat.setter", ARGUMENTS(INT(180)));
    assert_ok(talon_invocation_call_next(invocation, &error));
    assert_null(talon_invocation_get_thrown(invocation));
}

static void swift_catches_what_a_handler_throws(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS);
    talon_value cold = trouble();
    const char *const names[] = {"Bakery.Oven.bake(_:)", "Bakery.Oven.preheat(_:)"};
    for (size_t i = 0; i < 2; i++) {
        talon_hook *hook = replaced(names[i], raise_error, &cold);
        assert_prints(run("Bakery.attempt(_:)", ARGUMENTS(oven)), "caught cold(degrees: 9)");
        assert_ok(talon_hook_remove(hook, &error));
    }
    talon_hook *hook = replaced("Bakery.Oven.bake(_:)", retry_cooler, NULL);
    call_on(oven, "Bakery.Oven.heat.setter", ARGUMENTS(INT(400)));
    assert_prints(run("Bakery.attempt(_:)", ARGUMENTS(oven)), "baked bread 100.0");
    assert_ok(talon_hook_remove(hook, &error));
}

static void misuse(talon_invocation *invocation, void *context) {
    const talon_value text = string("ten"), cold = *(talon_value *)context;
    assert_refused(talon_invocation_set_result(invocation, text, &error), TALON_ERROR_MISMATCH,
                   "in Bakery.Oven.minutes(_:): the result must be Swift.Int, not Swift.String");
    assert_refused(talon_invocation_set_argument(invocation, 0, text, &error), TALON_ERROR_MISMATCH,
                   "must be Swift.Int");
    assert_refused(talon_invocation_set_argument(invocation, 1, INT(1), &error), TALON_ERROR_ARGUMENT, "at index 1");
    assert_refused(talon_invocation_throw(invocation, cold, &error), TALON_ERROR_MISMATCH, "not declared to throw");
    assert_refused(talon_invocation_await_next(invocation, NULL, NULL, &error), TALON_ERROR_MISMATCH, "call_next");
    assert_null(talon_invocation_get_argument(invocation, 1).type);
}

static void wrong_values_and_targets_are_refused(void **state) {
    (void)state;
    talon_value cold = trouble();
    talon_hook *hook = replaced("Bakery.Oven.minutes(_:)", misuse, &cold);
    assert_prints(minutes_in(run("Bakery.Oven.init()", NO_ARGUMENTS)), "20");
    assert_ok(talon_hook_remove(hook, &error));
    static const char *const refused[][2] = {{"Bakery.Oven.init()", "hook class"},
                                             {"Bakery.Priced.price(_:)", "requirement"},
                                             {"Bakery.each(_:)", "parameter pack"},
                                             {"Bakery.consume(_:)", "cannot be copied"}};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        assert_refused(talon_replace_with_handler(refused[i][0], give, NULL, NULL, &hook, &error),
                       TALON_ERROR_UNSUPPORTED, refused[i][1]);
    talon_thrown *thrown;
    assert_refused(talon_thrown_create(INT(1), &thrown, &error), TALON_ERROR_MISMATCH, "does not conform to Error");
}

static void swap_dough(talon_invocation *invocation, void *context) {
    talon_invocation_set_argument(invocation, 0, *(talon_value *)context, NULL);
    talon_invocation_await_next(invocation, NULL, NULL, NULL);
}

static void await_then_give(talon_invocation *invocation, void *context) {
    talon_invocation_await_next(invocation, give, context, NULL);
}

static void async_methods_are_answered_at_once_or_awaited(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS);
    struct {
        talon_handler *handler;
        talon_value value;
        const char *expected;
    } cases[] = {{give, string("instant"), "instant"},
                 {raise_error, trouble(), "caught cold(degrees: 9)"},
                 {swap_dough, string("spelt"), "risen spelt"},
                 {swap_dough, string(""), "caught cold(degrees: 4)"},
                 {await_then_give, string("changed"), "changed"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        talon_hook *hook = replaced("Bakery.Oven.prove(_:)", cases[i].handler, &cases[i].value);
        assert_prints(await(prepared("Bakery.attemptLater(_:)", NULL), TALON_NO_VALUE, ARGUMENTS(oven)),
                      cases[i].expected);
        assert_ok(talon_hook_remove(hook, &error));
    }
}

/// Calls that never suspend would overflow the stack unless each one is a true tail call.
static void async_handlers_with_stack_arguments_leave_the_stack_level(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS);
    talon_value two = INT(2);
    talon_handler *const handlers[] = {give, await_then_give};
    for (size_t i = 0; i < 2; i++) {
        talon_hook *hook = replaced("Bakery.Oven.sum", handlers[i], &two);
        assert_prints(await(prepared("Bakery.sumOften(_:_:)", NULL), TALON_NO_VALUE, ARGUMENTS(oven, INT(100000))),
                      "200000");
        assert_ok(talon_hook_remove(hook, &error));
    }
}

// ---- Closures ----

static void exclaim(talon_invocation *invocation, void *context) {
    (void)context;
    char text[64];
    snprintf(text, sizeof text, "%.60s!", text_of(talon_invocation_get_argument(invocation, 0)));
    assert_refused(talon_invocation_call_next(invocation, &error), TALON_ERROR_ARGUMENT, "no next hook");
    assert_ok(talon_invocation_set_result(invocation, string(text), &error));
}

static void note_release(void *context) {
    *(bool *)context = true;
}

static talon_value closure_for(const char *function, const talon_call_options *options, size_t index,
                               talon_handler *handler, void *context) {
    talon_call *call = prepared(function, options);
    talon_closure closure;
    assert_ok(talon_closure_create(talon_call_get_info(call)->argument_types[index], handler, context, NULL, &closure,
                                   &error));
    talon_call_release(call);
    const talon_value value = keep(closure.type);
    assert_ok(talon_value_copy(talon_closure_value(&closure), value.data, &error));
    talon_closure_release(closure);
    return value;
}

static void c_functions_serve_as_closures(void **state) {
    (void)state;
    talon_value cold = trouble(), three = INT(3);
    assert_prints(run("Bakery.twice(_:)", ARGUMENTS(closure_for("Bakery.twice(_:)", NULL, 0, exclaim, NULL))), "a!!");
    assert_prints(await(prepared("Bakery.later(_:)", NULL), TALON_NO_VALUE,
                        ARGUMENTS(closure_for("Bakery.later(_:)", NULL, 0, give, &three))),
                  "6");

    const talon_type *types[] = {type_named("Int"), type_named("String")};
    const talon_call_options *options = OPTIONS(.generic_arguments = types, .generic_argument_count = 2);
    const talon_value show = closure_for("Bakery.apply(_:_:)", options, 1, exclaim, NULL);
    const talon_value fail = closure_for("Bakery.apply(_:_:)", options, 1, raise_error, &cold);
    assert_prints(call_with("Bakery.apply(_:_:)", options, TALON_NO_VALUE, ARGUMENTS(INT(7), show)), "7!");
    talon_call *call = prepared("Bakery.apply(_:_:)", options);
    assert_refused(talon_call_invoke(call, TALON_NO_VALUE, ARGUMENTS(INT(7), fail), TALON_NO_VALUE, NULL, &error),
                   TALON_ERROR_THROWN, "cold(degrees: 9)");
    talon_call_release(call);

    bool is_released = false;
    talon_closure closure;
    assert_ok(talon_closure_create(show.type, exclaim, &is_released, note_release, &closure, &error));
    assert_false(is_released);
    talon_closure_release(closure);
    assert_true(is_released);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BAKERY_TEST(handlers_stack_and_come_off_in_any_order),
        BAKERY_TEST(a_handler_can_be_limited_to_one_object),
        BAKERY_TEST(with_no_outcome_only_a_call_that_needs_a_result_goes_on),
        BAKERY_TEST(swift_catches_what_a_handler_throws),
        BAKERY_TEST(wrong_values_and_targets_are_refused),
        BAKERY_TEST(async_methods_are_answered_at_once_or_awaited),
        BAKERY_TEST(async_handlers_with_stack_arguments_leave_the_stack_level),
        BAKERY_TEST(c_functions_serve_as_closures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
