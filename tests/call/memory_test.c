// Each allocation fails in turn. The operation must then say so, leak no object, and still work afterwards.
#include "call/bakery.h"
#include "failing.h"

static void fail_each_allocation(talon_status (*operation)(void)) {
    size_t position = 1;
    for (;; position++) {
        allocations_until_failure = position;
        const talon_status status = operation();
        const bool has_failed = allocations_until_failure == 0;
        allocations_until_failure = 0;
        if (status != TALON_OK && !(has_failed && status == TALON_ERROR_NO_MEMORY))
            fail_msg("allocation %zu: %s", position, error.message);
        if (!has_failed)
            break;
    }
    assert_true(position > 2);
}

static talon_value oven, number, closure;
static const talon_type *types[2];

static void give_number(talon_invocation *invocation, void *context) {
    (void)context;
    talon_invocation_set_result(invocation, number, NULL);
}

static talon_status call_generic(void) {
    talon_call *call = NULL;
    intptr_t result = 0;
    talon_status status = talon_call_prepare(
        "Bakery.apply(_:_:)", OPTIONS(.generic_arguments = types, .generic_argument_count = 2), &call, &error);
    if (status == TALON_OK)
        status =
            talon_call_invoke(call, TALON_NO_VALUE, ARGUMENTS(number, closure), talon_int_value(&result), NULL, &error);
    talon_call_release(call);
    assert_int_equal(result, status == TALON_OK ? 3 : 0);
    return status;
}

static talon_status make_closure(void) {
    talon_closure made_closure = {0};
    const talon_status status = talon_closure_create(closure.type, give_number, NULL, NULL, &made_closure, &error);
    talon_closure_release(made_closure);
    return status;
}

static talon_status prepare_with_structs(void) {
    talon_call *call = NULL;
    const talon_status status = talon_call_prepare("Bakery.Loaf.init(cost:name:)", NULL, &call, &error);
    talon_call_release(call);
    return status;
}

static talon_status replace(void) {
    talon_hook *hook = NULL;
    const talon_status status =
        talon_replace_with_handler("Bakery.Oven.preheat(_:)", give_number, NULL, NULL, &hook, &error);
    const size_t left = allocations_until_failure;
    allocations_until_failure = 0;
    assert_ok(talon_hook_remove(hook, &error));
    allocations_until_failure = left;
    return status;
}

static talon_status lower_from_file(void) {
    static talon_file *file;
    talon_lowerer *lowerer = NULL;
    talon_lowering *lowering = NULL;
    talon_status status = file ? TALON_OK : talon_file_open(BAKERY_LIBRARY, NULL, &file, &error);
    if (status == TALON_OK)
        status = talon_lowerer_create(file, &lowerer, &error);
    if (status == TALON_OK)
        status = talon_lowering_create(lowerer, "$s6Bakery4LoafV5priceyS2iF", &lowering, &error);
    talon_lowering_release(lowering);
    talon_lowerer_release(lowerer);
    return status;
}

static void running_out_of_memory_is_an_error(void **state) {
    (void)state;
    number = INT(3);
    types[0] = types[1] = number.type;
    talon_closure made_closure;
    assert_ok(talon_closure_create(type_named("(Int) throws -> Int"), give_number, NULL, NULL, &made_closure, &error));
    closure = talon_closure_value(&made_closure);
    oven = run("Bakery.Oven.init()", NO_ARGUMENTS);
    fail_each_allocation(prepare_with_structs);
    fail_each_allocation(call_generic);
    fail_each_allocation(make_closure);
    fail_each_allocation(lower_from_file);
    fail_each_allocation(replace);
    assert_prints(run("Bakery.attempt(_:)", ARGUMENTS(oven)), "baked bread 100.0");
    talon_closure_release(made_closure);
}

int main(void) {
    const struct CMUnitTest tests[] = {BAKERY_TEST(running_out_of_memory_is_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
