// Starting and stopping from C, while threads call, signals arrive and allocations fail.
#include "expect.h"
#include "failing.h"

#include <talon/observe.h>
#include <talon/trace.h>
#include <talon/trace_reader.h>

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

/// Calls Plugin.answer(_:) twice, and gives 42.
long plugin_run(void);

static const char *const answer = "Plugin.answer(_:)";
static const talon_trace_options only_answer = {.size = sizeof only_answer, .match = &answer, .match_count = 1};
static char folder[] = "/tmp/talon-session-XXXXXX";

static int enter_folder(void **state) {
    (void)state;
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static int remove_folder(void **state) {
    (void)state;
    unlink("trace");
    return rmdir(folder);
}

static size_t count_entries(const char *path) {
    size_t count = 0;
    DIR *listing = opendir(path);
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

/// The calls of Plugin.answer(_:) in a trace that must be whole.
static uint64_t read_calls(uint64_t *dropped) {
    talon_trace_reader *reader;
    assert_ok(talon_trace_open("trace", &reader, &error));
    assert_ok(talon_trace_read(reader, NULL, &error));
    const talon_trace_profile *profile = talon_trace_get_profile(reader);
    assert_null(profile->incomplete);
    uint64_t calls = 0;
    for (size_t i = 0; i < profile->function_count; i++)
        calls += strcmp(profile->functions[i].name, answer) == 0 ? profile->functions[i].calls : 0;
    *dropped = profile->dropped;
    talon_trace_close(reader);
    return calls;
}

static void a_start_that_runs_out_of_memory_leaves_nothing(void **state) {
    (void)state;
    const talon_trace_options options = {.size = sizeof options, .arguments = true, .objects = true};
    const size_t empty = count_entries(".");
    size_t failures = 0;
    for (size_t nth = 1, left = 0; !left; nth++) {
        allocations_until_failure = nth;
        const talon_status status = talon_trace_start("trace", &options, &error);
        left = allocations_until_failure;
        allocations_until_failure = 0;
        assert_int_equal(plugin_run(), 42);
        failures += status != TALON_OK;
        if (status == TALON_OK) {
            uint64_t dropped;
            assert_ok(talon_trace_stop(&error));
            assert_int_equal(read_calls(&dropped), 2);
            unlink("trace");
        }
        assert_int_equal(count_entries("."), empty);
    }
    assert_true(failures > 10);
}

static void count_call(talon_observed *call, void *count) {
    (void)call;
    ++*(size_t *)count;
}

static void an_observer_that_runs_out_of_memory_leaves_nothing(void **state) {
    (void)state;
    size_t failures = 0;
    for (size_t nth = 1, left = 0; !left; nth++) {
        size_t count = 0;
        talon_hook *hook = NULL;
        const talon_observe_options options = {.size = sizeof options, .after = count_call, .context = &count};
        allocations_until_failure = nth;
        const talon_status status = talon_observe(answer, &options, &hook, NULL);
        left = allocations_until_failure;
        allocations_until_failure = 0;
        assert_int_equal(plugin_run(), 42);
        assert_int_equal(count, status == TALON_OK ? 2 : 0);
        assert_int_equal(talon_hook_remove(hook, NULL), TALON_OK);
        failures += status != TALON_OK;
    }
    assert_true(failures > 5);
}

static bool stop_calling;

static void *keep_calling(void *success) {
    while (!__atomic_load_n(&stop_calling, __ATOMIC_RELAXED)) {
        if (plugin_run() != 42)
            return NULL;
    }
    return success;
}

static void recordings_come_and_go_under_calls(void **state) {
    (void)state;
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_calling, &stop_calling), 0);
    for (unsigned round = 0; round < 12; round++) {
        talon_trace_options options = only_answer;
        options.totals = round % 3 == 1;
        options.arguments = round % 3 == 2;
        uint64_t dropped;
        assert_ok(talon_trace_start("trace", &options, &error));
        plugin_run();
        assert_ok(talon_trace_stop(&error));
        assert_true(read_calls(&dropped) >= 2);
    }
    __atomic_store_n(&stop_calling, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < 2; i++) {
        void *result;
        assert_int_equal(pthread_join(threads[i], &result), 0);
        assert_non_null(result);
    }
}

static volatile sig_atomic_t handled;

static void call_from_handler(int number) {
    (void)number;
    handled += plugin_run() == 42;
}

static void every_call_from_a_signal_handler_is_recorded_or_counted(void **state) {
    (void)state;
    assert_ok(talon_trace_start("trace", &only_answer, &error));
    uint64_t runs = plugin_run() == 42, dropped;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = call_from_handler, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (handled < 100)
        runs += plugin_run() == 42;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    signal(SIGALRM, SIG_IGN);
    assert_ok(talon_trace_stop(&error));
    const uint64_t recorded = read_calls(&dropped);
    assert_int_equal(recorded + dropped, 2 * (runs + (uint64_t)handled));
    assert_true(dropped <= 2 * (uint64_t)handled);
}

static void *run_once(void *success) {
    return plugin_run() == 42 ? success : NULL;
}

static void threads_that_come_and_go_reuse_one_chunk(void **state) {
    (void)state;
    assert_ok(talon_trace_start("trace", &only_answer, &error));
    for (size_t i = 0; i < 200; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, run_once, NULL), 0);
        assert_int_equal(pthread_join(thread, NULL), 0);
    }
    assert_ok(talon_trace_stop(&error));
    uint64_t dropped;
    talon_trace_receipt receipt;
    assert_int_equal(read_calls(&dropped), 400);
    assert_ok(talon_trace_close_file("trace", getpid(), true, &receipt, &error));
    assert_int_equal(receipt.threads, 200);
    assert_int_equal(receipt.entries, 400);
    assert_in_range(receipt.bytes, 1, 128 * 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_that_runs_out_of_memory_leaves_nothing),
        cmocka_unit_test(an_observer_that_runs_out_of_memory_leaves_nothing),
        cmocka_unit_test(every_call_from_a_signal_handler_is_recorded_or_counted),
        cmocka_unit_test(threads_that_come_and_go_reuse_one_chunk),
        cmocka_unit_test(recordings_come_and_go_under_calls),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
