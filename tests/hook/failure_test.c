// Fails each allocation and each protection change of an installation and a removal in turn.
#include "expect.h"

#include "busy.h"
#include "failing.h"
#include "os/threads.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int __real_mprotect(void *address, size_t size, int protection);

int __wrap_mprotect(void *address, size_t size, int protection) {
    if (!allocation_fails())
        return __real_mprotect(address, size, protection);
    errno = ENOMEM;
    return -1;
}

typedef struct snapshot {
    unsigned char code[3][16], metadata[96];
} snapshot;

static snapshot take(void) {
    static const char *const names[] = {"$s4Busy5MeterC4readyS2iF", "$s4Busy5MeterC5otheryS2iF",
                                        "$s4Busy7HundredC4readyS2iF"};
    snapshot taken;
    for (int i = 0; i < 3; i++)
        memcpy(taken.code[i], dlsym(RTLD_DEFAULT, names[i]), sizeof taken.code[i]);
    // With other threads, such as a sanitizer's, the hook's own code stays relinked.
    if (!tl_single_threaded())
        memset(taken.code[2], 0, sizeof taken.code[2]);
    memcpy(taken.metadata, dlsym(RTLD_DEFAULT, "$s4Busy5MeterCN"), sizeof taken.metadata);
    return taken;
}

static bool is_as(const snapshot *before, long result) {
    const snapshot now = take();
    return memcmp(&now, before, sizeof now) == 0 && busy_virtual(1) == result && busy_direct(1) == result;
}

enum {
    SOUND,
    BROKEN,
    NOTHING_FAILED
};

/// One attempt from a cold start, in which step `failing` fails. Whatever happened, the next attempt must work.
static int attempt(const talon_class *cls, long failing) {
    const snapshot original = take();
    talon_hook *hook;
    allocations_until_failure = failing + 1;
    if (talon_replace(cls, NULL, &hook, &error) != TALON_OK &&
        (!is_as(&original, 1) || talon_replace(cls, NULL, &hook, &error) != TALON_OK))
        return BROKEN;
    const snapshot hooked = take();
    if (!is_as(&hooked, 101))
        return BROKEN;
    if (talon_hook_remove(hook, &error) != TALON_OK && (!is_as(&hooked, 101) || talon_hook_remove(hook, &error)))
        return BROKEN;
    return !is_as(&original, 1) ? BROKEN : allocations_until_failure == 0 ? SOUND : NOTHING_FAILED;
}

static int explained(int outcome) {
    if (outcome == BROKEN)
        fprintf(stderr, "the last error was: %s\n", error.message);
    return outcome;
}

static void each_failure_leaves_everything_as_it_was(void **state) {
    const talon_class *cls;
    assert_ok(talon_class_find("Busy.Hundred", &cls, &error));
    assert_int_equal(busy_virtual(1), 1);
    long step = 0;
    for (int status = 0; WEXITSTATUS(status) != NOTHING_FAILED; step++) {
        const pid_t child = fork();
        if (child == 0)
            _exit(explained(attempt(cls, step)));
        waitpid(child, &status, 0);
        if (!WIFEXITED(status) || WEXITSTATUS(status) == BROKEN)
            fail_msg("failing step %ld ended with status %#x", step, status);
    }
    assert_true(step > 20);
}

static void a_superseding_hook_takes_the_old_ones_place(void **state) {
    talon_hook *old, *new;
    const talon_class *cls;
    assert_ok(replace_class("Busy.Hundred", &old, &error));
    assert_ok(talon_class_find("Busy.Thousand", &cls, &error));
    const talon_replace_options options = {.size = sizeof options, .supersedes = old};
    allocations_until_failure = 1;
    assert_refused(talon_replace(cls, &options, &new, &error), TALON_ERROR_NO_MEMORY, "memory");
    assert_int_equal(busy_virtual(1), 101);
    assert_ok(talon_replace(cls, &options, &new, &error));
    assert_int_equal(busy_virtual(1), 1001);
    assert_ok(talon_hook_remove(new, &error));
    assert_int_equal(busy_virtual(1), 1);
}

static void bad_arguments_are_refused(void **state) {
    talon_hook *hook;
    const talon_type *number;
    assert_ok(talon_type_find("Swift.Int", &number, &error));
    assert_refused(talon_replace(number, &(talon_replace_options){0}, &hook, &error), TALON_ERROR_ARGUMENT, "sizeof");
    assert_refused(talon_replace(number, NULL, &hook, &error), TALON_ERROR_ARGUMENT, "Swift class");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failure_leaves_everything_as_it_was),
        cmocka_unit_test(a_superseding_hook_takes_the_old_ones_place),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
