// Short ways to call the functions of Bakery.swift.
#ifndef TESTS_CALL_BAKERY_H
#define TESTS_CALL_BAKERY_H

#include "expect.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <talon/talon.h>

#define ARGUMENTS(...) (talon_value[]){__VA_ARGS__}, sizeof((talon_value[]){__VA_ARGS__}) / sizeof(talon_value)
#define NO_ARGUMENTS NULL, 0
#define OPTIONS(...) (&(talon_call_options){.size = sizeof(talon_call_options), __VA_ARGS__})
#define INT(number) talon_int_value(&(intptr_t){number})

static inline const talon_type *type_named(const char *name) {
    const talon_type *type = NULL;
    assert_ok(talon_type_find(name, &type, &error));
    return type;
}

static inline talon_call *prepared(const char *name, const talon_call_options *options) {
    talon_call *call = NULL;
    assert_ok(talon_call_prepare(name, options, &call, &error));
    return call;
}

/// Values that a test has made. They are destroyed when it ends.
static struct {
    talon_value values[64];
    size_t count;
} made;

/// Uninitialised storage, which the caller must fill.
static inline talon_value keep(const talon_type *type) {
    assert_true(made.count < sizeof made.values / sizeof *made.values);
    return made.values[made.count++] = (talon_value){type, malloc(talon_type_get_size(type) + 1)};
}

static inline talon_value string(const char *text) {
    const talon_value value = keep(talon_type_get_standard(TALON_TYPE_STRING));
    assert_ok(talon_string_create(text, strlen(text), value.data, &error));
    return value;
}

static inline talon_value converted(talon_value value, const char *type) {
    const talon_value result = keep(type_named(type));
    assert_ok(talon_value_convert(value, result, &error));
    return result;
}

static inline talon_value call_with(const char *name, const talon_call_options *options, talon_value self,
                                    const talon_value *arguments, size_t count) {
    talon_call *call = prepared(name, options);
    const talon_value result = keep(talon_call_get_info(call)->result_type);
    assert_ok(talon_call_invoke(call, self, arguments, count, result, NULL, &error));
    talon_call_release(call);
    return result;
}

static inline talon_value call_on(talon_value self, const char *name, const talon_value *arguments, size_t count) {
    return call_with(name, NULL, self, arguments, count);
}

static inline talon_value run(const char *name, const talon_value *arguments, size_t count) {
    return call_on(TALON_NO_VALUE, name, arguments, count);
}

/// Lasts until the next call.
static inline const char *text_of(talon_value value) {
    static char text[256];
    char *description = NULL;
    assert_ok(talon_value_copy_description(value, TALON_DESCRIPTION_PLAIN, &description, &error));
    snprintf(text, sizeof text, "%s", description);
    free(description);
    return text;
}

#define assert_prints(value, expected) assert_string_equal(text_of(value), expected)

typedef struct waiter {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    char *text;
} waiter;

static inline void note_outcome(talon_value result, const talon_thrown *thrown, void *context) {
    waiter *w = context;
    pthread_mutex_lock(&w->mutex);
    talon_value_copy_description(thrown ? talon_thrown_get_value(thrown) : result, TALON_DESCRIPTION_PLAIN, &w->text,
                                 NULL);
    pthread_cond_signal(&w->changed);
    pthread_mutex_unlock(&w->mutex);
}

/// Makes an async call, and gives the description of what it returned or threw. The call is released at once.
static inline talon_value await(talon_call *call, talon_value self, const talon_value *arguments, size_t count) {
    static waiter w = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL};
    assert_ok(talon_call_start(call, self, arguments, count, note_outcome, &w, &error));
    talon_call_release(call);
    pthread_mutex_lock(&w.mutex);
    while (w.text == NULL)
        pthread_cond_wait(&w.changed, &w.mutex);
    const talon_value text = string(w.text);
    free(w.text);
    w.text = NULL;
    pthread_mutex_unlock(&w.mutex);
    return text;
}

static inline void destroy_made(void) {
    for (; made.count > 0; made.count--) {
        talon_value_destroy(made.values[made.count - 1]);
        free(made.values[made.count - 1].data);
    }
}

/// The teardown of every test: with its values gone, no oven may be left.
static inline int leaves_no_oven(void **state) {
    (void)state;
    destroy_made();
    const intptr_t live = *(intptr_t *)run("Bakery.liveOvens()", NO_ARGUMENTS).data;
    destroy_made();
    return live != 0;
}

#define BAKERY_TEST(name) cmocka_unit_test_teardown(name, leaves_no_oven)

#endif
