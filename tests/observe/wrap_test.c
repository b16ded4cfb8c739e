// Observers on C functions, which can do what Swift's cannot: longjmp, swap stacks, and ask the unwinder.
#include "test.h"

#include "hook/observation.h"
#include "image/live.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#ifdef __clang__
#define TARGET static __attribute__((noinline))
#else
#define TARGET static __attribute__((noipa))
#endif
/// Calls through a pointer that the compiler cannot see through.
#define CALL(function) (*(__typeof__(function) *volatile *)&(__typeof__(function) *){function})

typedef struct counts {
    size_t before, after, released;
} counts;

static void clobber(void) {
    volatile long double wide = 3;
    volatile double narrow = 5;
    char text[64];
    snprintf(text, sizeof text, "%Lf %f %f %f", wide * wide + wide, narrow, narrow + 1, narrow + 2);
    errno = ENOTTY;
}

static void count_before(talon_observed *call, void *context) {
    *talon_observed_get_data(call) = 77;
    __atomic_add_fetch(&((counts *)context)->before, 1, __ATOMIC_RELAXED);
    errno = ENOTTY;
}

static void count_after(talon_observed *call, void *context) {
    __atomic_add_fetch(&((counts *)context)->after, *talon_observed_get_data(call) == 77, __ATOMIC_RELAXED);
    errno = ENOTTY;
}

static void noisy_before(talon_observed *call, void *context) {
    count_before(call, context);
    clobber();
}

static void noisy_after(talon_observed *call, void *context) {
    count_after(call, context);
    clobber();
}

static void count_release(void *context) {
    __atomic_add_fetch(&((counts *)context)->released, 1, __ATOMIC_SEQ_CST);
}

/// With a `reach` of 0, calls keep their place on the stack whatever the caller's frame pointer is.
static talon_hook *observe_with(const void *function, counts *counts, talon_observer before, talon_observer after,
                                uintptr_t reach) {
    talon_error error = {0};
    talon_hook *hook = tl_hook_create();
    const talon_observe_options options = {.before = before, .after = after, .context = counts};
    assert_true(tl_wrap_prepare());
    tl_observation *observation = tl_observation_create(&options, hook);
    tl_link_spec spec = {0};
    assert_non_null(tl_observation_add_site(observation, "target", function, 0, &spec));
    spec.data[TL_WRAP_REACH_WORD] = (void *)reach;
    observation->release = count_release;
    __atomic_store_n(&observation->is_live, true, __ATOMIC_SEQ_CST);
    tl_range code;
    assert_true(tl_function_containing(tl_image_containing((uintptr_t)function), (uintptr_t)function, &code));
    if (tl_hook_add_entry(hook, function, code.size, &spec, &error) != TALON_OK ||
        tl_hook_commit(hook, &error) != TALON_OK)
        fail_msg("%s", error.message);
    return hook;
}

/// Each test runs twice, with its state saying how far real frames reach.
static talon_hook *observe(void **state, const void *function, counts *counts) {
    return observe_with(function, counts, count_before, count_after, (uintptr_t)*state);
}

static void finish(talon_hook *hook, const counts *counts, size_t before, size_t after) {
    assert_int_equal(talon_hook_remove(hook, NULL), TALON_OK);
    assert_int_equal(counts->before, before);
    assert_int_equal(counts->after, after);
    assert_int_equal(counts->released, 1);
}

typedef struct big {
    long words[40];
} big;

TARGET big mix(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, double p, double q,
               double r, double s, double t, double u, double v, double w, double x, big in) {
    in.words[0] += a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
    in.words[39] += (long)(p + 2 * q + 3 * r + 4 * s + 5 * t + 6 * u + 7 * v + 8 * w + 9 * x);
    return in;
}

static void arguments_and_indirect_results_pass_through(void **state) {
    big in;
    for (long i = 0; i < 40; i++)
        in.words[i] = i * i;
    const big expected = CALL(mix)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9, in);
    counts first = {0}, second = {0};
    talon_hook *inner = observe_with(mix, &first, noisy_before, noisy_after, (uintptr_t)*state);
    talon_hook *outer = observe_with(mix, &second, noisy_before, noisy_after, (uintptr_t)*state);
    const big got = CALL(mix)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9, in);
    assert_memory_equal(&got, &expected, sizeof got);
    finish(inner, &first, 1, 1);
    finish(outer, &second, 1, 1);
}

TARGET _Complex long double spread(long double value) {
    return __builtin_complex(value / 3, value * 7);
}

static void long_double_results_pass_through(void **state) {
    const _Complex long double expected = CALL(spread)(1);
    counts counts = {0};
    talon_hook *hook = observe_with(spread, &counts, noisy_before, noisy_after, (uintptr_t)*state);
    for (int i = 0; i < 20; i++)
        assert_true(CALL(spread)(1) == expected);
    finish(hook, &counts, 20, 20);
}

TARGET int swap_errno(int next) {
    const int found = errno;
    errno = next;
    return found;
}

static void errno_passes_both_ways(void **state) {
    counts counts = {0};
    talon_hook *hook = observe(state, swap_errno, &counts);
    errno = EDOM;
    const int found = CALL(swap_errno)(ERANGE), left = errno;
    assert_int_equal(found, EDOM);
    assert_int_equal(left, ERANGE);
    finish(hook, &counts, 1, 1);
}

static void call_the_target(talon_observed *call, void *context) {
    count_before(call, context);
    CALL(swap_errno)(0);
}

static void a_callback_that_calls_the_target_does_not_recurse(void **state) {
    counts counts = {0};
    talon_hook *hook = observe_with(swap_errno, &counts, call_the_target, NULL, (uintptr_t)*state);
    CALL(swap_errno)(0);
    finish(hook, &counts, 1, 0);
}

static uintptr_t deepest;

/// Runs `at_bottom` under `depth` calls of itself.
TARGET long descend(long depth, void (*at_bottom)(void)) {
    if (depth)
        return CALL(descend)(depth - 1, at_bottom) * 3 % 1000 + 1;
    deepest = (uintptr_t)__builtin_frame_address(0);
    if (at_bottom)
        at_bottom();
    return 1;
}

static void deep_recursion_takes_little_more_stack(void **state) {
    const long depth = 30000, expected = CALL(descend)(depth, NULL);
    const uintptr_t unobserved = deepest;
    counts counts = {0};
    talon_hook *hook = observe(state, descend, &counts);
    assert_int_equal(CALL(descend)(depth, NULL), expected);
    assert_in_range(unobserved - deepest, 0, 1 << 20);
    finish(hook, &counts, (size_t)depth + 1, (size_t)depth + 1);
}

static size_t frames_in_descend;
static bool reached_the_test;

static void the_unwinder_sees_every_caller(void **state);

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *unused) {
    (void)unused;
    frames_in_descend += _Unwind_GetRegionStart(context) == (uintptr_t)descend;
    reached_the_test |= _Unwind_GetRegionStart(context) == (uintptr_t)the_unwinder_sees_every_caller;
    return _URC_NO_REASON;
}

static void walk_the_stack(void) {
    frames_in_descend = reached_the_test = 0;
    _Unwind_Backtrace(note_frame, NULL);
}

static void the_unwinder_sees_every_caller(void **state) {
    counts first = {0}, second = {0};
    talon_hook *inner = observe(state, descend, &first), *outer = observe(state, descend, &second);
    CALL(descend)(5, walk_the_stack);
    assert_int_equal(frames_in_descend, 6);
    assert_true(reached_the_test);
    finish(inner, &first, 6, 6);
    finish(outer, &second, 6, 6);
}

static void exit_thread(void) {
    pthread_exit(&deepest);
}

static void *descend_and_exit(void *unused) {
    CALL(descend)(3, exit_thread);
    return unused;
}

static void a_thread_may_exit_inside_observed_calls(void **state) {
    counts counts = {0};
    talon_hook *hook = observe(state, descend, &counts);
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_create(&thread, NULL, descend_and_exit, NULL), 0);
    assert_int_equal(pthread_join(thread, &result), 0);
    assert_ptr_equal(result, &deepest);
    finish(hook, &counts, 4, 0);
}

static jmp_buf way_out;

static void jump_out(void) {
    longjmp(way_out, 1);
}

static void *jump_and_go_on(void *unused) {
    if (!setjmp(way_out))
        CALL(descend)(3, jump_out);
    CALL(descend)(1, NULL);
    return unused;
}

static void calls_that_longjmp_left_end_with_their_thread(void **state) {
    counts counts = {0};
    talon_hook *hook = observe(state, descend, &counts);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, jump_and_go_on, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    finish(hook, &counts, 6, 2);
}

static ucontext_t main_context, fiber_context;
static long fiber_result;

static void to_main(void) {
    swapcontext(&fiber_context, &main_context);
}

static void to_fiber(void) {
    swapcontext(&main_context, &fiber_context);
}

static void run_fiber(void) {
    fiber_result = CALL(descend)(2, to_main);
}

static void calls_on_two_stacks_may_overlap(void **state) {
    static char stack[256 * 1024];
    const long expected = CALL(descend)(2, NULL);
    counts counts = {0};
    talon_hook *hook = observe(state, descend, &counts);
    getcontext(&fiber_context);
    fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber_context.uc_link = &main_context;
    makecontext(&fiber_context, run_fiber, 0);
    CALL(descend)(1, to_fiber);
    CALL(descend)(6, NULL);
    to_fiber();
    assert_int_equal(fiber_result, expected);
    finish(hook, &counts, 12, 12);
}

static pid_t child;

static void split(void) {
    child = fork();
}

static void both_sides_of_a_fork_return(void **state) {
    counts counts = {0};
    talon_hook *hook = observe(state, descend, &counts);
    CALL(descend)(2, split);
    if (child == 0)
        _exit(talon_hook_remove(hook, NULL) == TALON_OK && counts.after == 3 && counts.released == 1 ? 0 : 1);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    finish(hook, &counts, 3, 3);
}

static talon_hook *hook_to_remove;
static counts counts_at_removal, *watched_counts;

static void remove_the_hook(void) {
    talon_hook_remove(hook_to_remove, NULL);
    counts_at_removal = *watched_counts;
}

static void the_context_outlives_calls_under_way(void **state) {
    counts counts = {0};
    watched_counts = &counts;
    hook_to_remove = observe(state, descend, &counts);
    CALL(descend)(2, remove_the_hook);
    assert_int_equal(counts_at_removal.released, 0);
    CALL(descend)(2, NULL);
    finish(NULL, &counts, 3, 3);
}

static bool stop_calling;

static void *keep_calling(void *expected) {
    while (!__atomic_load_n(&stop_calling, __ATOMIC_RELAXED)) {
        if (CALL(swap_errno)(0) != 0)
            return NULL;
    }
    return expected;
}

static void observers_come_and_go_under_calls(void **state) {
    const char *scale = getenv("TALON_TEST_SCALE");
    const size_t rounds = scale && !strcmp(scale, "full") ? 100000 : 40;
    counts *all = calloc(rounds, sizeof *all);
    pthread_t threads[3];
    stop_calling = false;
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_calling, &stop_calling), 0);
    for (size_t i = 0; i < rounds; i++)
        assert_int_equal(talon_hook_remove(observe(state, swap_errno, &all[i]), NULL), TALON_OK);
    __atomic_store_n(&stop_calling, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < 3; i++) {
        void *result;
        assert_int_equal(pthread_join(threads[i], &result), 0);
        assert_non_null(result);
    }
    for (size_t i = 0; i < rounds; i++)
        finish(NULL, &all[i], all[i].after, all[i].before);
    free(all);
}

#define BOTH_WAYS(test)                                                                                                \
    {#test " in place", test, NULL, NULL, NULL}, {                                                                     \
#test " framed", test, NULL, NULL, (void *)4096                                                                \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(arguments_and_indirect_results_pass_through),
        BOTH_WAYS(long_double_results_pass_through),
        BOTH_WAYS(errno_passes_both_ways),
        BOTH_WAYS(a_callback_that_calls_the_target_does_not_recurse),
        BOTH_WAYS(deep_recursion_takes_little_more_stack),
        BOTH_WAYS(the_unwinder_sees_every_caller),
        BOTH_WAYS(a_thread_may_exit_inside_observed_calls),
        BOTH_WAYS(calls_that_longjmp_left_end_with_their_thread),
        BOTH_WAYS(calls_on_two_stacks_may_overlap),
        BOTH_WAYS(both_sides_of_a_fork_return),
        BOTH_WAYS(the_context_outlives_calls_under_way),
        cmocka_unit_test(observers_come_and_go_under_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
