// Hooks going in and out while other threads call, fork and set up classes.
#include "test.h"

#include "busy.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <talon/observe.h>
#include <unistd.h>

enum {
    CALLERS = 8,
    FRESH_CLASSES = 4096,
};

static atomic_bool stop;
static atomic_long wrong, hooked, failures, observed, next_class;
static long rounds = 400;
static bool is_instrumented;

static void check(long result) {
    if (result != 1 && result != 101 && result != 1001 && result != 1101)
        atomic_store(&wrong, result);
    if (result != 1 && !atomic_load_explicit(&hooked, memory_order_relaxed))
        atomic_store(&hooked, 1);
}

static void *call(void *unused) {
    while (!atomic_load(&stop)) {
        for (int i = 0; i < 200; i++) {
            check(busy_virtual(1));
            check(busy_direct(1));
            check(busy_struct(1));
        }
        sched_yield();
    }
    return NULL;
}

static void count(talon_observed *call, void *context) {
    atomic_fetch_add_explicit(&observed, 1, memory_order_relaxed);
}

static talon_status install(const char *what, talon_hook **hook, talon_error *failure) {
    if (strcmp(what, "function") == 0)
        return replace_weigh(hook, failure);
    if (strcmp(what, "observer") != 0)
        return replace_class(what, hook, failure);
    const talon_observe_options options = {.size = sizeof options, .before = count, .after = count};
    return talon_observe("Busy.Meter.read(_:)", &options, hook, failure);
}

static void *toggle(void *what) {
    talon_error failure;
    for (long i = 0; i < rounds; i++) {
        talon_hook *hook;
        talon_status status = install(what, &hook, &failure);
        if (status == TALON_OK && i % 8 == 0)
            sched_yield();
        if (status != TALON_OK || talon_hook_remove(hook, &failure) != TALON_OK) {
            fprintf(stderr, "%s\n", failure.message);
            atomic_fetch_add(&failures, 1);
        }
    }
    return NULL;
}

/// Runs `callers` threads of `work` for as long as one thread for each hook toggles it.
static void churn(void *(*work)(void *), int callers, int hooks) {
    static const char *const names[] = {"Busy.Hundred", "Busy.Thousand", "function", "observer"};
    pthread_t threads[CALLERS + 4];
    atomic_store(&stop, false);
    for (int i = 0; i < callers + hooks; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, i < callers ? work : toggle,
                                        i < callers ? NULL : (void *)names[i - callers]),
                         0);
    for (int i = callers + hooks; i-- > 0;) {
        atomic_store(&stop, i < callers);
        pthread_join(threads[i], NULL);
    }
    assert_int_equal(failures, 0);
    assert_int_equal(wrong, 0);
    assert_int_equal(busy_virtual(1) + busy_direct(1) + busy_struct(1), 3);
}

static void no_hook_fires_twice_while_they_change_places(void **state) {
    churn(call, CALLERS, 4);
    assert_true(hooked);
    assert_true(observed > 0);
}

static void *instantiate(void *unused) {
    while (!atomic_load(&stop))
        check(busy_fresh(atomic_fetch_add(&next_class, 1) % FRESH_CLASSES, 1));
    return NULL;
}

static void a_class_that_appears_during_a_removal_is_left_unhooked(void **state) {
    const long all = rounds;
    rounds = all < 400 ? all : 400;
    churn(instantiate, 2, 1);
    rounds = all;
    for (long seed = 0; seed < next_class && seed < FRESH_CLASSES; seed++)
        assert_int_equal(busy_fresh(seed, 1), 1);
}

static void *fork_and_hook(void *unused) {
    for (int i = 0; i < 20 && !atomic_load(&stop); i++) {
        const pid_t child = fork();
        if (child == 0) {
            talon_hook *hook;
            const long before = busy_virtual(1);
            _exit(replace_class("Busy.Thousand", &hook, NULL) != TALON_OK || busy_virtual(1) != before + 1000);
        }
        int status = 1;
        waitpid(child, &status, 0);
        atomic_fetch_add(&failures, status != 0);
    }
    return NULL;
}

static void a_child_forked_during_a_change_can_hook(void **state) {
    churn(fork_and_hook, 1, 1);
}

static long resident_kilobytes(void) {
    long size = 0, resident = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file)
        skip();
    assert_int_equal(fscanf(file, "%ld %ld", &size, &resident), 2);
    fclose(file);
    return resident * (sysconf(_SC_PAGESIZE) / 1024);
}

static void memory_stays_flat(void **state) {
    if (is_instrumented)
        skip(); // Sanitizers and emulators keep memory for themselves.
    const long all = rounds;
    rounds = 3000;
    toggle("Busy.Hundred");
    const long before = resident_kilobytes();
    rounds = all > 6000 ? all : 6000;
    toggle("Busy.Hundred");
    assert_in_range(resident_kilobytes(), 0, before + 256);
    rounds = all;
}

int main(void) {
    const char *scale = getenv("TALON_TEST_SCALE");
    const char *target = getenv("TALON_TARGET");
    is_instrumented = target && strcmp(target, "native") != 0 && strcmp(target, "swift-6.0") != 0;
    // An emulator translates a page again after each write to it.
    if (is_instrumented)
        rounds = 24;
    if (scale && strcmp(scale, "full") == 0)
        rounds = 100000 / 4;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_stays_flat),
        cmocka_unit_test(no_hook_fires_twice_while_they_change_places),
        cmocka_unit_test(a_child_forked_during_a_change_can_hook),
        cmocka_unit_test(a_class_that_appears_during_a_removal_is_left_unhooked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
