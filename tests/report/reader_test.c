// The reader's C interface, on the sample of tracefile.py.
#include "expect.h"
#include "failing.h"

#include <talon/trace_reader.h>

enum {
    SAMPLE_EVENTS = 10, // two threads and four calls
    SAMPLE_NS = 900
};

typedef struct listener {
    size_t heard, wanted;
} listener;

static bool hear(void *context, const talon_trace_event *event) {
    (void)event;
    listener *l = context;
    return ++l->heard < l->wanted;
}

static talon_status read_with(talon_trace_reader *reader, listener *l) {
    return talon_trace_read(reader, &(talon_trace_read_options){sizeof(talon_trace_read_options), l, hear, NULL},
                            &error);
}

static void a_listener_can_stop_the_reading_and_the_next_starts_afresh(void **state) {
    (void)state;
    talon_trace_reader *reader;
    assert_ok(talon_trace_open(TALON_FIXTURES "/sample.trace", &reader, &error));
    listener l = {.wanted = 3};
    assert_ok(read_with(reader, &l));
    assert_int_equal(l.heard, 3);
    assert_ok(talon_trace_read(reader, NULL, &error));
    const talon_trace_profile *profile = talon_trace_get_profile(reader);
    assert_int_equal(profile->stacks[0].total_ns, SAMPLE_NS);
    assert_int_equal(profile->classes[0].allocated, 1);
    talon_trace_close(reader);
}

static void each_failed_allocation_is_an_error(void **state) {
    (void)state;
    for (size_t nth = 1, spared = 0; !spared; nth++) {
        talon_trace_reader *reader = NULL;
        listener l = {.wanted = SIZE_MAX};
        allocations_until_failure = nth;
        talon_status status = talon_trace_open(TALON_FIXTURES "/sample.trace", &reader, &error);
        if (status == TALON_OK)
            status = read_with(reader, &l);
        spared = allocations_until_failure;
        allocations_until_failure = 0;
        assert_int_equal(status, spared ? TALON_OK : TALON_ERROR_NO_MEMORY);
        assert_true(!spared || (l.heard == SAMPLE_EVENTS && nth > 20));
        talon_trace_close(reader);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listener_can_stop_the_reading_and_the_next_starts_afresh),
        cmocka_unit_test(each_failed_allocation_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
