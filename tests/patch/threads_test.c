// Patching while other threads run, sleep, block signals, fork, or stand inside the patched bytes.
#include "support.h"

#include "os/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>

enum {
    CALLERS = 8
};

static atomic_bool stopping;
static atomic_long wrong;

static long cycles(long usual, long full) {
    const char *scale = getenv("TALON_TEST_SCALE");
    return scale && strcmp(scale, "full") == 0 ? full : usual;
}

/// Blocks every signal, which is more than libdispatch's workers do.
static void *call_for_ever(void *code) {
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV); // An emulator needs it.
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    const long expected = original(3, 4);
    for (unsigned calls = 1; !stopping; calls++) {
        wrong += ((function *)code)(3, 4) != expected;
#ifdef TESTS_EMULATED
        // Valgrind runs one thread at a time, and does not take turns by itself.
        if (calls % 4096 == 0)
            sched_yield();
#else
        (void)calls;
#endif
    }
    return NULL;
}

static size_t mapped_bytes(void) {
    tl_regions regions;
    size_t size = 0;
    assert_ok(tl_regions_open(&regions, &error));
    for (tl_region region = {0}; tl_regions_seek(&regions, region.end, &region);)
        size += region.protection == TL_PAGE_CODE ? region.end - region.start : 0;
    tl_regions_close(&regions);
    return size;
}

static void churn(function *code, long count) {
    tl_entry *entry = prepare(code);
    const void *thunk = thunk_to(count_and_pass, code);
    // Threads start while it is armed in the way that suits a single one.
    assert_ok(arm(entry, thunk));
    stopping = false;
    fired = wrong = 0;
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_for_ever, code), 0);
    while (!fired)
        sched_yield();
    size_t mapped = 0;
    for (long i = 0; i < count; i++) {
        assert_ok(disarm(entry));
        assert_ok(arm(prepare(code), thunk));
        mapped = i ? mapped : mapped_bytes();
    }
    assert_int_equal(mapped_bytes(), mapped);
    assert_ok(disarm(entry));
    stopping = true;
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(wrong, 0);
    assert_true(forms_are_intact());
}

static void eight_threads_call_while_hooks_come_and_go(void **state) {
    churn(framed, cycles(500, 100000));
    churn(leaf, cycles(200, 20000));
    churn(calls_first, cycles(200, 20000));
#ifdef __x86_64__
    churn(tiny_first, cycles(200, 20000));
#endif
}

static void *sleep_through(void *result) {
    *(int *)result =
        poll(NULL, 0, 300) == 0 && nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL) == 0 ? 0 : errno;
    stopping = true;
    return NULL;
}

static void sleepers_and_signal_handlers_are_left_alone(void **state) {
    struct sigaction before[32], after;
    for (int number = 1; number < 32; number++)
        sigaction(number, NULL, &before[number]);
    static int result = -1;
    pthread_t thread;
    stopping = false;
    assert_int_equal(pthread_create(&thread, NULL, sleep_through, &result), 0);
    for (const form *f = forms; !stopping; f = f[1].name ? f + 1 : forms) {
        assert_ok(arm(prepare(f->code), count_and_pass));
        assert_ok(disarm(prepare(f->code)));
        usleep(1000);
    }
    pthread_join(thread, NULL);
    assert_int_equal(result, 0);
    for (int number = 1; number < 32; number++) {
        sigaction(number, NULL, &after);
        assert_ptr_equal(after.sa_handler, before[number].sa_handler);
    }
}

static void *patch_for_ever(void *entry) {
    for (talon_error own; !stopping; sched_yield()) {
        tl_transaction transaction = {0};
        tl_transaction_arm(&transaction, entry, count_and_pass);
        wrong += tl_transaction_commit(&transaction, &own) != TALON_OK;
        tl_transaction_disarm(&transaction, entry);
        wrong += tl_transaction_commit(&transaction, &own) != TALON_OK;
    }
    return NULL;
}

static int patch_in_child(long unused) {
    alarm(30);
    assert_int_equal(protection_at(framed), TL_PAGE_CODE);
    assert_ok(arm(prepare(framed), count_and_pass));
    fired = 0;
    return framed(3, 4) == 7 && fired == 1 ? 0 : 1;
}

static void a_child_forked_during_commits_can_patch(void **state) {
    pthread_t thread;
    stopping = false;
    wrong = 0;
    assert_int_equal(pthread_create(&thread, NULL, patch_for_ever, prepare(framed)), 0);
    for (int i = 0; i < 20; i++)
        assert_int_equal(in_child(patch_in_child, 0), 0);
    stopping = true;
    pthread_join(thread, NULL);
    assert_int_equal(wrong, 0);
}

#if defined(__x86_64__) && defined(__linux__) && !defined(TESTS_EMULATED)
static void threads_leave_instructions_before_a_jump_covers_them(void **state) {
    churn(cramped, cycles(2, 200));
    churn(needs_island, cycles(2, 200));
}

static uintptr_t stop_at;
static atomic_bool stopped, released;

/// Single-steps the thread up to `stop_at`, and keeps it there.
static void step(int number, siginfo_t *information, void *context) {
    enum {
        TRAP_FLAG = 0x100
    };
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_EFL] |= TRAP_FLAG;
    if ((uintptr_t)registers[REG_RIP] != stop_at)
        return;
    registers[REG_EFL] &= ~TRAP_FLAG;
    stopped = true;
    while (!released)
        poll(NULL, 0, 20);
}

static void *call_stepping(void *code) {
    raise(SIGTRAP);
    return (void *)((function *)code)(3, 4);
}

static pthread_t stop_a_thread_in(function *code, size_t offset) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, NULL);
    stop_at = (uintptr_t)code + offset;
    stopped = released = false;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_stepping, code), 0);
    while (!stopped)
        usleep(100);
    return thread;
}

static long release(pthread_t thread) {
    void *result;
    released = true;
    pthread_join(thread, &result);
    return (long)result;
}

static void a_thread_stopped_inside_the_first_bytes_goes_on(void **state) {
    const struct {
        function *code;
        size_t offset;
    } places[] = {{framed, 0}, {framed, 1}, {framed, 4}, {framed, 6}, {leaf, 3}, {calls_first, 1}, {tiny_first, 2}};
    for (size_t i = 0; i < TL_COUNT(places); i++) {
        function *code = places[i].code;
        const long expected = code(3, 4);
        const pthread_t thread = stop_a_thread_in(code, places[i].offset);
        assert_ok(arm(prepare(code), count_and_pass));
        assert_int_equal(release(thread), expected);
        assert_ok(disarm(prepare(code)));
    }
}

static void a_jump_that_would_cover_a_stopped_thread_is_refused(void **state) {
    const pthread_t thread = stop_a_thread_in(cramped, 2);
    assert_refused(arm(prepare(cramped), count_and_pass), TALON_ERROR_UNPATCHABLE, "may have stopped");
    assert_true(forms_are_intact());
    assert_int_equal(release(thread), 7);
    assert_ok(arm(prepare(cramped), count_and_pass));
    assert_ok(disarm(prepare(cramped)));
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_threads_call_while_hooks_come_and_go),
        cmocka_unit_test(sleepers_and_signal_handlers_are_left_alone),
        cmocka_unit_test(a_child_forked_during_commits_can_patch),
#if defined(__x86_64__) && defined(__linux__) && !defined(TESTS_EMULATED)
        cmocka_unit_test(threads_leave_instructions_before_a_jump_covers_them),
        cmocka_unit_test(a_thread_stopped_inside_the_first_bytes_goes_on),
        cmocka_unit_test(a_jump_that_would_cover_a_stopped_thread_is_refused),
#endif
    };
    forms_are_intact();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
