// Each allocation of opening and reading a file fails in turn. The answer is then an error, or still the right one.
#include "failing.h"
#include "test.h"

#include "image/inlined.h"

static bool count_copy(const tl_inlined_copy *copy, void *count) {
    ++*(size_t *)count;
    return true;
}

/// A sum over all that was read from the file, or 0 after an error.
static size_t read_everything(const char *path) {
    talon_file *file;
    talon_error error;
    size_t sum = 0;
    talon_status status = talon_file_open(path, NULL, &file, &error);
    for (int round = 0; status == TALON_OK && round < 40; round++) {
        tl_image_symbol symbol, found;
        assert_true(tl_symbol_named(tl_file_image(file), "$s8Inlining8checkoutySiAA4TillCF", &symbol));
        assert_true(tl_symbol_containing(tl_file_image(file), symbol.address + 1, &found));
        sum += found.address;
    }
    const tl_inlined_query query = {.visit = count_copy, .context = &sum};
    if (status == TALON_OK)
        status = tl_inlined_each(tl_file_image(file), &query, &error);
    talon_file_close(file);
    assert_true(status == TALON_OK || status == TALON_ERROR_NO_MEMORY);
    return status == TALON_OK ? sum : 0;
}

static void a_failed_allocation_never_gives_a_wrong_answer(void **path) {
    const size_t expected = read_everything(*path);
    size_t errors = 0, nth = 0;
    assert_int_not_equal(expected, 0);
    do {
        allocations_until_failure = ++nth;
        const size_t sum = read_everything(*path);
        assert_true(sum == 0 || sum == expected);
        errors += sum == 0;
    } while (allocations_until_failure == 0);
    allocations_until_failure = 0;
    assert_in_range(errors, 5, nth - 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(a_failed_allocation_never_gives_a_wrong_answer, TALON_FIXTURES "/libInlining.so"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
