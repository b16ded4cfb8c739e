// Runs a test program's cases against each build of Store.swift.
#ifndef TESTS_OBJECT_STORE_H
#define TESTS_OBJECT_STORE_H

#include "expect.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <talon/field.h>
#include <talon/object.h>

static const char *module;
static void *library;

#define STORE(result, name, parameters) ((result(*) parameters)dlsym(library, "store_" name)) // NOLINT(*-parentheses)
#define INT(number) talon_int_value(&(intptr_t){number})
#define ONE(number) ((talon_value[]){INT(number)})

enum {
    STRONGLY,
    WEAKLY,
    UNOWNED
};

static inline intptr_t living_tokens(void) {
    return STORE(intptr_t, "tokens", (void))();
}

static inline void keep(talon_object *node, intptr_t how) {
    STORE(void, "keep", (talon_object *, intptr_t))(node, how);
}

static inline const talon_type *type_named(const char *name) {
    const talon_type *type = NULL;
    assert_ok(talon_type_find(name, &type, &error));
    return type;
}

static inline const talon_type *own_type(const char *name) {
    char full[128];
    snprintf(full, sizeof full, "%s.%s", module, name);
    return type_named(full);
}

static inline talon_object *make(const talon_class *type, const char *initializer, talon_value argument) {
    talon_object *object = NULL;
    assert_ok(talon_object_create(type, initializer, &argument, argument.type ? 1 : 0, &object, NULL, &error));
    assert_non_null(object);
    assert_ptr_equal(talon_object_class(object), type);
    return object;
}

static inline void assert_field(talon_object *object, const char *name, const char *expected) {
    talon_stored_property field;
    char *text = NULL;
    assert_ok(talon_field_find(talon_object_class(object), name, &field, &error));
    assert_ok(
        talon_field_copy_description(&field, talon_object_value(&object), TALON_DESCRIPTION_PLAIN, &text, &error));
    assert_string_equal(text, expected);
    free(text);
}

static inline void assert_counts(const talon_object *object, size_t strong, size_t unowned, size_t weak) {
    talon_counts counts;
    assert_ok(talon_object_get_counts(object, &counts, &error));
    assert_int_equal(counts.strong, strong);
    assert_int_equal(counts.unowned, unowned);
    assert_int_equal(counts.weak, weak);
}

static inline void *load(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, TALON_FIXTURES "/lib%s.so", name);
    void *handle = dlopen(path, RTLD_NOW);
    assert_non_null(handle);
    return handle;
}

static inline int no_token_is_left(void **state) {
    return living_tokens() != 0;
}

#define STORE_TEST(name) cmocka_unit_test_teardown(name, no_token_is_left)

/// `common` runs against both builds, and `resilient` against the one that Branch.swift is compiled with.
#define RUN_STORE_TESTS(common, resilient)                                                                             \
    int failures = 0;                                                                                                  \
    library = load(module = "Plain");                                                                                  \
    failures += cmocka_run_group_tests(common, NULL, NULL);                                                            \
    library = load(module = "Store");                                                                                  \
    failures += cmocka_run_group_tests(common, NULL, NULL);                                                            \
    return failures + cmocka_run_group_tests(resilient, NULL, NULL)

#endif
