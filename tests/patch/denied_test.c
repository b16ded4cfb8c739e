// A process that Linux forbids to write code, as iOS forbids every process.
#include "support.h"

#ifdef __linux__
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

enum {
    SET_MDWE = 65,
    REFUSE_EXEC_GAIN = 1,
};

static void *const constant_slot = (void *)plus_one;

static int deny_and_check(long armed_before) {
    tl_entry *entry = armed_before ? prepare(framed) : NULL;
    if (entry)
        assert_ok(arm(entry, count_and_pass));
    if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) != 0)
        return CHILD_SKIPS;
    assert_false(tl_code_writable());
    for (int i = 0; i < 3000; i++)
        assert_int_equal(((function *)thunk_to(leaf, i % 2 ? leaf : NULL))(i, 1), i + 1);

    tl_transaction transaction = {0};
    tl_transaction_store(&transaction, &constant_slot, plus_two);
    if (entry) {
        assert_ok(tl_transaction_commit(&transaction, &error));
        assert_refused(disarm(entry), TALON_ERROR_SYSTEM, "refuses to let Talon change the code");
        assert_int_equal(framed(3, 4), 7);
    } else {
        assert_refused(tl_entry_prepare(framed, 0, &entry, &error), TALON_ERROR_UNPATCHABLE,
                       "does not let this process");
        assert_ok(tl_transaction_commit(&transaction, &error));
        assert_true(forms_are_intact());
    }
    assert_ptr_equal(*(void *const volatile *)&constant_slot, plus_two);
    return 0;
}

static void expect_success(int status) {
    if (status == CHILD_SKIPS)
        skip();
    assert_int_equal(status, 0);
}

static void thunks_and_slots_work_and_entries_are_refused(void **state) {
    expect_success(in_child(deny_and_check, false));
}

static void the_right_can_be_given_up_later(void **state) {
    expect_success(in_child(deny_and_check, true));
}

static int run_a_copy(long unused) {
    char path[] = TALON_FIXTURES "/denied copy XXXXXX";
    const int from = open("/proc/self/exe", O_RDONLY), to = mkstemp(path);
    while (sendfile(to, from, NULL, 1 << 24) > 0)
        continue;
    fchmod(to, 0700);
    close(to);
    return execl(path, path, "--remove-self", (char *)NULL);
}

static void thunks_work_after_the_binary_is_removed_from_disk(void **state) {
    expect_success(in_child(run_a_copy, 0));
}

int main(int count, char **words) {
    forms_are_intact();
    if (count > 1)
        return unlink(words[0]) != 0 ? 1 : deny_and_check(false);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thunks_and_slots_work_and_entries_are_refused),
        cmocka_unit_test(the_right_can_be_given_up_later),
        cmocka_unit_test(thunks_work_after_the_binary_is_removed_from_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
static void only_linux_can_deny_code_writes_on_request(void **state) {
    skip();
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_linux_can_deny_code_writes_on_request)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
