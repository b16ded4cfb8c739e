// Values out of saved frames, for functions and for the optimiser's clones of them.
#include "call/bakery.h"

#include "base/text.h"
#include "call/callee.h"
#include "hook/hook.h"
#include "meta/function.h"

typedef struct sighting {
    tl_callee *callee;
    tl_text text;
} sighting;

static sighting seen;

static void add(const char *what, talon_status status, talon_value value) {
    tl_text_format(&seen.text, "%s=%s ", what, status == TALON_OK ? text_of(value) : "?");
}

/// Reads every value, and makes the call itself in order to read the outcome.
tl_step spy_run(tl_frame *frame, const tl_link *link);
tl_step spy_run(tl_frame *frame, const tl_link *link) {
    tl_arena scratch = {0};
    talon_value value = TALON_NO_VALUE;
    talon_status status;
    if (tl_callee_has_self(seen.callee))
        status = tl_callee_self(seen.callee, frame, &scratch, &value, NULL), add("self", status, value);
    for (size_t i = 0; i < tl_callee_argument_count(seen.callee); i++)
        status = tl_callee_argument(seen.callee, frame, i, &scratch, &value, NULL), add("_", status, value);
    tl_frame exit = *frame;
    bool threw;
    exit.x87_count = 0;
    tl_frame_call(&exit, link->next, tl_callee_stack_size(seen.callee));
    status = tl_callee_outcome(seen.callee, frame, &exit, &scratch, &value, &threw, NULL);
    add(threw ? "threw" : "result", status, value);
    *frame = exit;
    tl_arena_free(&scratch);
    return (tl_step){NULL, 0};
}

void spy_enter(void);

/// Spies on the function's own entry, or on its first clone.
static talon_hook *spy_on(const char *name, bool wants_clone) {
    tl_arena arena = {0};
    tl_function function;
    assert_ok(tl_function_find(&arena, NULL, name, &function, &error));
    const tl_code *code = wants_clone ? NULL : &function.code;
    for (size_t i = 0; code == NULL && i < function.relative_count; i++)
        if (function.relatives[i].traits & (TL_SYMBOL_GENERIC_SPECIALIZATION | TL_SYMBOL_SIGNATURE_SPECIALIZATION))
            code = &function.relatives[i];
    assert_non_null(code);
    assert_ok(tl_callee_of_code(code, &seen.callee, &error));
    talon_hook *hook = tl_hook_create();
    assert_ok(tl_hook_add_entry(hook, (const void *)code->entry, code->size,
                                &(tl_link_spec){.code = (const void *)spy_enter}, &error));
    assert_ok(tl_hook_commit(hook, &error));
    tl_arena_free(&arena);
    return hook;
}

static void assert_saw(talon_hook *hook, const char *expected) {
    assert_ok(talon_hook_remove(hook, &error));
    assert_string_equal(tl_text_string(&seen.text), expected);
    tl_text_free(&seen.text);
    tl_callee_release(seen.callee);
}

static void a_frame_gives_self_the_arguments_and_the_outcome(void **state) {
    (void)state;
    const talon_value oven = run("Bakery.Oven.init()", NO_ARGUMENTS);
    talon_hook *hook = spy_on("Bakery.Oven.preheat(_:)", false);
    run("Bakery.attempt(_:)", ARGUMENTS(oven));
    talon_call *call = prepared("Bakery.Oven.preheat(_:)", NULL);
    talon_call_invoke(call, oven, ARGUMENTS(INT(3)), TALON_NO_VALUE, NULL, NULL);
    talon_call_release(call);
    assert_saw(hook, "self=an oven at 200 _=200 result=100.0 self=an oven at 200 _=3 threw=cold(degrees: 3) ");
}

static void a_generic_function_takes_its_types_from_each_call(void **state) {
    (void)state;
    talon_hook *hook = spy_on("Bakery.identity(_:)", false);
    const talon_value values[] = {INT(4), string("four")};
    for (size_t i = 0; i < 2; i++)
        call_with("Bakery.identity(_:)", OPTIONS(.generic_arguments = &values[i].type, .generic_argument_count = 1),
                  TALON_NO_VALUE, &values[i], 1);
    assert_saw(hook, "_=4 result=4 _=four result=four ");
}

static void clones_are_read_with_what_they_still_take(void **state) {
    (void)state;
    static const char *const clones[][2] = {
        {"Clones.first(_:_:_:)", "_=text 5 _=5.0 _=6 result=text 5 "},
        {"Clones.skipping(_:_:_:)", "_=? _=5.0 _=7 result=12 "},
        {"Clones.Worker.withoutSelf(_:)", "self=? _=8 result=64 "},
        {"Clones.Worker.withSelf(_:_:)", "self=Clones.Worker _=? _=9 result=36 "},
    };
    for (size_t i = 0; i < sizeof clones / sizeof *clones; i++) {
        talon_hook *hook = spy_on(clones[i][0], true);
        run("Clones.drive(_:)", ARGUMENTS(INT(5)));
        assert_saw(hook, clones[i][1]);
    }
}

static void code_with_no_signature_of_its_own_is_refused(void **state) {
    (void)state;
    tl_callee *callee;
    assert_refused(tl_callee_create("$s6Bakery5adderyS2icSiFS2icfU_", &callee, &error), TALON_ERROR_UNSUPPORTED,
                   "a closure");
    assert_refused(tl_callee_create("$s6Bakery4OvenC7minutesyS2iFTm", &callee, &error), TALON_ERROR_UNSUPPORTED,
                   "shared");
    assert_refused(tl_callee_create("$s6Bakery4OvenC4bakeyS2SKFTf4xn_n", &callee, &error), TALON_ERROR_UNSUPPORTED,
                   "apart");
    assert_refused(tl_callee_create("$s6Bakery4OvenCMa", &callee, &error), TALON_ERROR_UNSUPPORTED, "");
    assert_refused(tl_callee_create("main", &callee, &error), TALON_ERROR_ARGUMENT, "not a Swift symbol");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BAKERY_TEST(a_frame_gives_self_the_arguments_and_the_outcome),
        BAKERY_TEST(a_generic_function_takes_its_types_from_each_call),
        BAKERY_TEST(clones_are_read_with_what_they_still_take),
        BAKERY_TEST(code_with_no_signature_of_its_own_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
