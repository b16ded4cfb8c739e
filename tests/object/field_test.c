#include "store.h"

static talon_object *make_node(intptr_t id) {
    return make(own_type("Node"), "init(id:)", INT(id));
}

static void set_reference(talon_object *object, const char *name, talon_object *value) {
    assert_ok(talon_object_set_field(object, name, talon_object_value(&value), &error));
}

static void set_nil(talon_object *object, const char *name) {
    talon_stored_property field;
    void *nil[2];
    assert_ok(talon_field_find(talon_object_class(object), name, &field, &error));
    assert_ok(talon_value_create_nil((talon_value){field.type, (void *)nil}, &error));
    assert_ok(talon_field_set(&field, talon_object_value(&object), (talon_value){field.type, (void *)nil}, &error));
}

static intptr_t int_property(talon_object *object, const char *name) {
    intptr_t value = -1;
    assert_ok(talon_object_copy_property(object, name, talon_int_value(&value), &error));
    return value;
}

static void every_field_prints_as_swift_prints_it(void **state) {
    talon_object *node = make_node(3);
    const char *const expected[][2] = {{"id", "3"},     {"name", "node"},     {"token", "token 3"},
                                       {"next", "nil"}, {"secret", "[4, 2]"}, {"origin", "Point(x: 1, y: 2.5)"},
                                       {"kind", "Int"}, {"parent", "nil"},    {"anything", "0"}};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        assert_field(node, expected[i][0], expected[i][1]);
    talon_object_release(node);
}

static void strong_fields_retain_and_release(void **state) {
    talon_object *node = make_node(1), *token = make(own_type("Token"), "init(id:)", INT(9)), *copy = NULL;
    set_reference(node, "token", token);
    set_reference(node, "token", token);
    assert_int_equal(living_tokens(), 1);
    assert_counts(token, 2, 0, 0);
    set_reference(node, "anything", token);
    assert_ok(talon_object_copy_field(node, "anything", (talon_value){own_type("Token"), (void *)&copy}, &error));
    assert_ptr_equal(copy, token);
    assert_counts(token, 4, 0, 0);
    talon_object_release(copy);
    talon_object_release(node);
    assert_counts(token, 1, 0, 0);
    talon_object_release(token);
}

static void weak_and_unowned_fields_count_as_such(void **state) {
    talon_object *node = make_node(1), *other = make_node(2);
    const char *const names[] = {"next", "delegate", "parent", "sibling"};
    for (size_t i = 0; i < 4; i++) {
        talon_object *copy = NULL;
        set_reference(node, names[i], other);
        set_reference(node, names[i], other);
        assert_ok(talon_object_copy_field(node, names[i], (talon_value){own_type("Node"), (void *)&copy}, &error));
        assert_ptr_equal(copy, other);
        talon_object_release(copy);
        assert_ok(talon_object_copy_property(node, names[i], (talon_value){own_type("Node"), (void *)&copy}, &error));
        assert_ptr_equal(copy, other);
        talon_object_release(copy);
    }
    assert_counts(other, 1, 1, 2);
    set_nil(node, "next");
    set_nil(node, "sibling");
    assert_counts(other, 1, 1, 1);
    talon_object_release(other);
    assert_int_equal(living_tokens(), 1);
    assert_field(node, "delegate", "nil");
    assert_refused(talon_object_copy_field(node, "parent", (talon_value){own_type("Node"), (void *)&other}, &error),
                   TALON_ERROR_NOT_FOUND, "is dead");
    set_nil(node, "parent");
    talon_object_release(node);
}

static void inherited_generic_and_struct_fields_are_found(void **state) {
    talon_string text;
    talon_stored_property field;
    assert_ok(talon_string_create("label", 5, &text, &error));
    talon_object *labelled = make(own_type("Labelled"), "init(_:)", talon_string_value(&text));
    assert_ok(talon_field_find(own_type("Labelled"), "item", &field, &error));
    assert_true(field.owner == own_type("Box<String>") && field.type == type_named("String") && field.is_var);
    assert_int_equal(field.offset, 24);
    assert_ok(talon_field_find(own_type("Box<Bool>"), "item", &field, &error));
    assert_int_equal(field.offset, 17);
    assert_refused(talon_field_set(&field, talon_object_value(&labelled), talon_bool_value(&(bool){true}), &error),
                   TALON_ERROR_MISMATCH, "self is a");
    talon_object_release(labelled);

    struct {
        int32_t x;
        double y;
    } point = {1, 2};
    assert_ok(talon_field_find(own_type("Point"), "y", &field, &error));
    assert_ok(
        talon_field_set(&field, (talon_value){own_type("Point"), &point}, talon_double_value(&(double){8}), &error));
    assert_true(point.x == 1 && point.y == 8);
}

static void accessors_run_what_direct_access_skips(void **state) {
    talon_object *node = make_node(5);
    talon_string text;
    assert_ok(talon_string_create("a name that lives on the heap", 29, &text, &error));
    assert_ok(talon_object_set_field(node, "name", talon_string_value(&text), &error));
    assert_int_equal(int_property(node, "renames"), 0);
    assert_ok(talon_object_set_property(node, "name", talon_string_value(&text), &error));
    talon_string_release(text);
    assert_int_equal(int_property(node, "renames"), 1);
    assert_int_equal(int_property(node, "id"), 5);
    assert_int_equal(int_property(node, "twice"), 10);
    assert_int_equal(int_property(node, "late"), 105);
    assert_ok(talon_object_set_property(node, "even", INT(7), &error));
    assert_int_equal(int_property(node, "even"), 6);
    talon_object_release(node);

    talon_object *savings = make(own_type("Savings"), "init(balance:)", INT(2));
    char *summary = NULL;
    assert_ok(talon_object_copy_property(savings, "summary", talon_string_value(&text), &error));
    assert_ok(talon_string_copy_utf8(text, &summary, NULL, &error));
    assert_string_equal(summary, "savings 2");
    assert_int_equal(int_property(savings, "balance"), 2);
    free(summary);
    talon_string_release(text);
    talon_object_release(savings);
}

static void closures_are_callable_and_the_rest_is_refused_by_name(void **state) {
    talon_object *awkward = make(own_type("Awkward"), "init()", TALON_NO_VALUE);
    talon_stored_property field;
    void *words[2];
    assert_ok(talon_field_find(own_type("Awkward"), "action", &field, &error));
    assert_ptr_equal(field.type, type_named("(Int) -> Int"));
    assert_ok(talon_object_copy_field(awkward, "action", (talon_value){field.type, (void *)words}, &error));
    assert_int_equal(((intptr_t(*)(intptr_t))words[0])(4), 5);
    talon_value_destroy((talon_value){field.type, (void *)words});
    assert_refused(talon_field_find(own_type("Box<() -> Int>"), "item", &field, &error), TALON_ERROR_UNSUPPORTED,
                   "only generic code");
    assert_refused(talon_object_set_field(awkward, "ticket", INT(1), &error), TALON_ERROR_UNSUPPORTED, "noncopyable");
    assert_int_equal(int_property(awkward, "hidden"), 12);
    talon_object_release(awkward);
}

static void bad_input_touches_nothing(void **state) {
    talon_object *node = make_node(5);
    const size_t size = talon_class_get_instance_size(own_type("Node"));
    void *before = memcpy(malloc(size), node, size);
    talon_stored_property field;
    double real = 1.5;
    assert_refused(talon_object_set_field(node, "id", INT(1), &error), TALON_ERROR_ARGUMENT, "Node.id: it is a let");
    assert_refused(talon_object_set_property(node, "id", INT(1), &error), TALON_ERROR_ARGUMENT, "it is a let");
    assert_refused(talon_object_set_property(node, "twice", INT(1), &error), TALON_ERROR_ARGUMENT, "no setter");
    assert_refused(talon_object_set_field(node, "name", INT(1), &error), TALON_ERROR_MISMATCH, "Swift.String");
    assert_refused(talon_object_set_field(node, "next", INT(1), &error), TALON_ERROR_MISMATCH, "Swift.Int");
    assert_refused(talon_object_set_property(node, "name", INT(1), &error), TALON_ERROR_MISMATCH, "Swift.String");
    assert_refused(talon_object_set_field(node, "name", TALON_NO_VALUE, &error), TALON_ERROR_ARGUMENT, "needs both");
    assert_refused(talon_object_copy_field(node, "id", talon_double_value(&real), &error), TALON_ERROR_MISMATCH,
                   "Double");
    assert_refused(talon_object_set_field(node, "renamed", INT(1), &error), TALON_ERROR_NOT_FOUND, "mean renames");
    assert_refused(talon_object_set_property(node, "renamed", INT(1), &error), TALON_ERROR_NOT_FOUND, "renames");
    assert_refused(talon_object_set_field(node, "late", INT(1), &error), TALON_ERROR_NOT_FOUND, "lazy or wrapped");
    assert_refused(talon_object_set_field(node, "twice", INT(1), &error), TALON_ERROR_NOT_FOUND, "no stored property");
    assert_refused(talon_field_find(own_type("Refusal"), "negative", &field, &error), TALON_ERROR_ARGUMENT, "not a");
    assert_true(real == 1.5);
    assert_memory_equal(node, before, size);
    free(before);
    talon_object_release(node);
}

static void fields_after_a_resilient_superclass_are_where_the_runtime_put_them(void **state) {
    load("Branch");
    talon_array array;
    assert_ok(talon_array_create(type_named("Int"), (intptr_t[]){1, 2}, 2, &array, &error));
    talon_object *crate = make(type_named("Branch.Crate<Int>"), "init(_:)", talon_array_value(&array));
    talon_array_release(array);
    assert_ok(talon_object_set_field(crate, "spare", INT(8), &error));
    assert_int_equal(int_property(crate, "spare"), 8);
    assert_field(crate, "spare", "Optional(8)");
    assert_field(crate, "item", "[1, 2]");
    talon_object_release(crate);
}

int main(void) {
    const struct CMUnitTest common[] = {
        STORE_TEST(every_field_prints_as_swift_prints_it),
        STORE_TEST(strong_fields_retain_and_release),
        STORE_TEST(weak_and_unowned_fields_count_as_such),
        STORE_TEST(inherited_generic_and_struct_fields_are_found),
        STORE_TEST(accessors_run_what_direct_access_skips),
        STORE_TEST(closures_are_callable_and_the_rest_is_refused_by_name),
        STORE_TEST(bad_input_touches_nothing),
    };
    const struct CMUnitTest resilient[] = {
        STORE_TEST(fields_after_a_resilient_superclass_are_where_the_runtime_put_them)};
    RUN_STORE_TESTS(common, resilient);
}
