#include "failing.h"
#include "store.h"

#include <semaphore.h>

static void assert_made(const char *type, const char *initializer, intptr_t argument, const char *balance) {
    talon_object *object = make(own_type(type), initializer, INT(argument));
    assert_field(object, "balance", balance);
    assert_counts(object, 1, 0, 0);
    talon_object_release(object);
}

static void assert_not_made(const char *type, const char *initializer, talon_status status, const char *words) {
    talon_object *object = NULL;
    assert_refused(talon_object_create(own_type(type), initializer, ONE(1), 1, &object, NULL, &error), status, words);
    assert_null(object);
}

static void designated_and_convenience_initializers_make_objects(void **state) {
    assert_made("Account", "init(balance:)", 7, "7");
    assert_made("Account", "init(doubling: Swift.Int)", 7, "14");
    assert_made("Account", "init(tripling:)", 7, "21");
}

static void a_subclass_has_what_it_inherits(void **state) {
    const char *const names[] = {"init(balance:)", "init(doubling:)", "init(tripling:)"};
    for (size_t i = 0; i < 3; i++) {
        talon_object *savings = make(own_type("Savings"), names[i], INT(1));
        assert_field(savings, "owner", "a name too long for a small string");
        talon_object_release(savings);
    }
}

static void a_required_initializer_goes_through_the_metatype(void **state) {
    char name[64], mangled[64];
    snprintf(name, sizeof name, "%s.Account.init(copying:)", module);
    snprintf(mangled, sizeof mangled, "$s5%s7AccountC7copyingACSi_tcfC", module);
    assert_made("Account", name, 1, "2");
    assert_made("Savings", name, 1, "2");
    const char *const names[] = {name, mangled};
    for (size_t i = 0; i < 2; i++) {
        talon_object *loan = make(own_type("Loan"), names[i], INT(1));
        assert_field(loan, "lender", "copy");
        talon_object_release(loan);
    }
    assert_made("Loan", "init(tripling:)", 1, "-1");
    assert_not_made("Node", name, TALON_ERROR_MISMATCH, "neither that class nor a superclass");
    assert_not_made("Node", mangled, TALON_ERROR_MISMATCH, "neither that class nor a superclass");
}

static void what_is_not_inherited_is_refused(void **state) {
    assert_not_made("Loan", "init(balance:)", TALON_ERROR_NOT_FOUND, "does not inherit");
    assert_not_made("Loan", "init(positive:)", TALON_ERROR_NOT_FOUND, "does not inherit");
    assert_not_made("Loan", "init(doubling:)", TALON_ERROR_NOT_FOUND, "lacks init(balance:)");
    assert_not_made("Outsider", "init(code:)", TALON_ERROR_NOT_FOUND, "cannot make");
    assert_not_made("Outsider", "init(guess:)", TALON_ERROR_NOT_FOUND, "it lacks init");
}

static talon_initializer *prepare(const char *type, const char *name, talon_initializer_entry entry) {
    const talon_initializer_options options = {.size = sizeof options, .entry = entry};
    talon_initializer *initializer = NULL;
    assert_ok(talon_initializer_prepare(own_type(type), name, &options, &initializer, &error));
    return initializer;
}

static void failing_and_throwing_leave_nothing_by_either_entry(void **state) {
    for (talon_initializer_entry entry = TALON_ENTRY_ANY; entry <= TALON_ENTRY_NON_ALLOCATING; entry++) {
        talon_initializer *failable = prepare("Savings", "init(positive:)", entry);
        talon_initializer *throwing = prepare("Savings", "init(checked:)", entry);
        talon_object *object = NULL;
        talon_thrown *thrown = NULL;
        assert_refused(talon_initializer_create(throwing, ONE(-3), 1, &object, &thrown, &error), TALON_ERROR_THROWN,
                       "negative(-3)");
        assert_ptr_equal(talon_thrown_get_value(thrown).type, own_type("Refusal"));
        talon_thrown_release(thrown);
        assert_null(object);
        assert_ok(talon_initializer_create(failable, ONE(3), 1, &object, NULL, &error));
        assert_field(object, "balance", "3");
        assert_counts(object, 1, 0, 0);
        talon_object_release(object);
        assert_ok(talon_initializer_create(failable, ONE(0), 1, &object, NULL, &error));
        assert_null(object);
        talon_initializer_release(failable);
        talon_initializer_release(throwing);
    }
}

static void generic_classes_and_initializers_are_bound(void **state) {
    talon_string text;
    assert_ok(talon_string_create("a string that lives on the heap", 31, &text, &error));
    talon_object *box = make(own_type("Box<String>"), "init(_:)", talon_string_value(&text));
    talon_object *labelled = make(own_type("Labelled"), "init(_:)", talon_string_value(&text));
    talon_string_release(text);
    assert_field(box, "item", "a string that lives on the heap");
    assert_field(labelled, "item", "a string that lives on the heap");
    talon_object_release(box);
    talon_object_release(labelled);

    const talon_type *byte = type_named("UInt8");
    const talon_initializer_options options = {sizeof options, TALON_ENTRY_ANY, &byte, 1};
    talon_initializer *initializer = NULL;
    assert_ok(talon_initializer_prepare(own_type("Savings"), "init(any:)", &options, &initializer, &error));
    assert_ok(talon_initializer_create(initializer, &(talon_value){byte, &(uint8_t){200}}, 1, &box, NULL, &error));
    assert_field(box, "balance", "200");
    talon_object_release(box);
    talon_initializer_release(initializer);
}

static talon_object *delivered;

static void deliver(talon_value result, const talon_thrown *thrown, void *done) {
    delivered = talon_object_retain(*(talon_object **)result.data);
    sem_post(done);
}

static void actors_are_made_at_once_or_asynchronously(void **state) {
    talon_object *teller = make(own_type("Teller"), "init(desk:)", INT(4));
    assert_field(teller, "desk", "4");
    talon_object_release(teller);

    static sem_t done;
    sem_init(&done, 0, 0);
    talon_initializer *initializer = prepare("Teller", "init(waitingFor:)", TALON_ENTRY_ANY);
    assert_ok(talon_initializer_start(initializer, ONE(5), 1, deliver, &done, &error));
    sem_wait(&done);
    assert_field(delivered, "desk", "5");
    talon_object_release(delivered);
    talon_initializer_release(initializer);
}

static void bad_input_makes_nothing(void **state) {
    assert_not_made("Account", "init(balanse:)", TALON_ERROR_NOT_FOUND, "Account.init(balance:)");
    assert_not_made("Account", "init", TALON_ERROR_AMBIGUOUS, "init(checked:)");
    assert_not_made("Account", "summary", TALON_ERROR_ARGUMENT, "looks like init(id:)");
    assert_not_made("Point", "init(x:y:)", TALON_ERROR_ARGUMENT, "not a class");
    assert_not_made("Guarded", "init()", TALON_ERROR_MISMATCH, "0 arguments");
    talon_object *object = NULL;
    talon_initializer *initializer = prepare("Account", "init(balance:)", TALON_ENTRY_NON_ALLOCATING);
    const talon_value wrong = talon_double_value(&(double){1});
    assert_refused(talon_initializer_create(initializer, &wrong, 1, &object, NULL, &error), TALON_ERROR_MISMATCH,
                   "Double");
    assert_null(object);
    talon_initializer_release(initializer);
    const talon_initializer_options options = {.size = sizeof options, .entry = TALON_ENTRY_NON_ALLOCATING};
    assert_refused(talon_initializer_prepare(own_type("Account"), "init(doubling:)", &options, &initializer, &error),
                   TALON_ERROR_UNSUPPORTED, "convenience");
}

static void counts_are_those_of_the_runtime(void **state) {
    size_t (*strong)(void *) = (size_t(*)(void *))dlsym(library, "swift_retainCount");
    size_t (*unowned)(void *) = (size_t(*)(void *))dlsym(library, "swift_unownedRetainCount");
    talon_object *node = make(own_type("Node"), "init(id:)", INT(1));
    talon_weak weak = {0};
    assert_ptr_equal(talon_object_retain(node), node);
    keep(node, UNOWNED);
    assert_counts(node, 2, 1, 0);
    keep(node, WEAKLY);
    assert_ok(talon_weak_set(&weak, node, &error));
    assert_counts(node, 2, 1, 2);
    assert_true(strong(node) == 2 && unowned(node) == 2);
    keep(NULL, UNOWNED);
    keep(NULL, WEAKLY);
    talon_object_release(node);
    assert_counts(node, 1, 0, 1);
    assert_ptr_equal(talon_weak_copy_object(&weak), node);
    talon_object_release(node);
    talon_object_release(node);
    assert_null(talon_weak_copy_object(&weak));
    assert_ok(talon_weak_set(&weak, NULL, &error));
}

static void lack_of_memory_never_changes_the_verdict(void **state) {
    const char *const types[] = {"Savings", "Loan", "Outsider"}, *const names[] = {"init(doubling:)", "init(doubling:)",
                                                                                   "init(guess:)"};
    for (size_t i = 0; i < 3; i++) {
        const talon_class *type = own_type(types[i]);
        for (size_t nth = 1, spare = 0; spare == 0; nth++) {
            talon_initializer *initializer = NULL;
            allocations_until_failure = nth;
            const talon_status status = talon_initializer_prepare(type, names[i], NULL, &initializer, &error);
            spare = allocations_until_failure;
            allocations_until_failure = 0;
            if (status != (i == 0 ? TALON_OK : TALON_ERROR_NOT_FOUND) && (status != TALON_ERROR_NO_MEMORY || spare))
                fail_msg("%s, allocation %zu: %d %s", types[i], nth, status, error.message);
            talon_initializer_release(initializer);
        }
    }
}

static void another_module_subclasses_and_extends(void **state) {
    load("Branch");
    const char *const names[] = {"init(balance:)", "init(doubling:)", "init(tripling:)", "init(cents:)"};
    for (size_t i = 0; i < 4; i++) {
        talon_object *offshore = make(type_named("Branch.Offshore"), names[i], INT(300));
        assert_field(offshore, "country", "nowhere in particular");
        talon_object_release(offshore);
    }
    assert_made("Account", "init(cents:)", 300, "3");
    assert_not_made("Loan", "init(cents:)", TALON_ERROR_NOT_FOUND, "lacks");
}

int main(void) {
    const struct CMUnitTest common[] = {
        STORE_TEST(designated_and_convenience_initializers_make_objects),
        STORE_TEST(a_subclass_has_what_it_inherits),
        STORE_TEST(a_required_initializer_goes_through_the_metatype),
        STORE_TEST(what_is_not_inherited_is_refused),
        STORE_TEST(failing_and_throwing_leave_nothing_by_either_entry),
        STORE_TEST(generic_classes_and_initializers_are_bound),
        STORE_TEST(actors_are_made_at_once_or_asynchronously),
        STORE_TEST(bad_input_makes_nothing),
        STORE_TEST(lack_of_memory_never_changes_the_verdict),
        STORE_TEST(counts_are_those_of_the_runtime),
    };
    const struct CMUnitTest resilient[] = {STORE_TEST(another_module_subclasses_and_extends)};
    RUN_STORE_TESTS(common, resilient);
}
