// Transactions and thunks, also when allocations and the system fail. The linker routes those calls through here.
#include "support.h"

#include <errno.h>
#include <sys/mman.h>

static long countdown = -1; ///< The call that brings it to 0 fails.
static bool stays_broken, protections_only;

static bool kernel_is_old;

#ifdef __linux__
static bool fails(bool is_protection) {
    if (protections_only && !is_protection)
        return false;
    if (countdown == 0 ? !stays_broken : countdown < 0 || --countdown)
        return false;
    errno = ENOMEM;
    return true;
}

#define FAILING(type, name, failure, is_protection, parameters, ...)                                                   \
    type __real_##name parameters;                                                                                     \
    type __wrap_##name parameters;                                                                                     \
    type __wrap_##name parameters {                                                                                    \
        return fails(is_protection) ? (failure) : __real_##name(__VA_ARGS__);                                          \
    }

FAILING(void *, malloc, NULL, false, (size_t size), size)
FAILING(void *, calloc, NULL, false, (size_t count, size_t size), count, size)
FAILING(void *, realloc, NULL, false, (void *old, size_t size), old, size)
FAILING(void *, mmap, MAP_FAILED, false, (void *at, size_t size, int protection, int flags, int file, off_t offset), at,
        size, protection, flags, file, offset)
FAILING(int, mprotect, -1, true, (void *at, size_t size, int protection), at, size, protection)

int __real_ioctl(int file, unsigned long request, void *argument);
int __wrap_ioctl(int file, unsigned long request, void *argument);
int __wrap_ioctl(int file, unsigned long request, void *argument) {
    errno = ENOTTY;
    return kernel_is_old ? -1 : __real_ioctl(file, request, argument);
}

#endif

static const void **page_with(int protection) {
    const void **page = tl_pages_map(tl_page_size(), 0, 0, 0);
    assert_int_equal(mprotect(page, tl_page_size(), protection), 0);
    return page;
}

static void stores_happen_in_order_and_each_page_keeps_its_protection(void **state) {
    static const int protections[] = {PROT_READ, PROT_READ | PROT_WRITE, PROT_READ | PROT_EXEC};
    const void **pages[TL_COUNT(protections)];
    tl_transaction transaction = {0};
    for (size_t i = 0; i < TL_COUNT(pages); i++) {
        pages[i] = page_with(protections[i]);
        tl_transaction_store(&transaction, pages[i] + 1, "first");
        tl_transaction_store_signed(&transaction, pages[i] + 1, &pages[i], TL_SCHEMA_BARE);
        assert_null(pages[i][1]);
    }
    assert_ok(tl_transaction_commit(&transaction, &error));
    for (size_t i = 0; i < TL_COUNT(pages); i++) {
        assert_ptr_equal(pages[i][1], &pages[i]);
        assert_int_equal(protection_at(pages[i]), protections[i]);
    }
    // A protection that the program has changed since is the one that it gets back.
    assert_int_equal(mprotect(pages[0], tl_page_size(), PROT_READ | PROT_WRITE), 0);
    tl_transaction_store(&transaction, pages[0], NULL);
    assert_ok(tl_transaction_commit(&transaction, &error));
    assert_int_equal(protection_at(pages[0]), TL_PAGE_DATA);
}

static void one_bad_step_stops_them_all(void **state) {
    const void **good = page_with(PROT_READ), **gone = page_with(PROT_NONE);
    FILE *file = tmpfile();
    assert_int_equal(ftruncate(fileno(file), (off_t)tl_page_size()), 0);
    char path[64];
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    FILE *read_only = fopen(path, "r");
    const void *shared = mmap(NULL, tl_page_size(), PROT_READ, MAP_SHARED, fileno(read_only), 0);
    const struct {
        const void *slot;
        talon_status status;
        const char *words;
    } bad[] = {
        {gone, TALON_ERROR_ARGUMENT, "not mapped"},
        {(const char *)good + 4, TALON_ERROR_ARGUMENT, "not aligned"},
#ifdef __linux__
        {shared, TALON_ERROR_SYSTEM, "refuses to let Talon change the data"},
#endif
    };
    (void)shared;
    for (size_t i = 0; i < TL_COUNT(bad); i++) {
        tl_transaction transaction = {0};
        tl_transaction_arm(&transaction, prepare(framed), count_and_pass);
        tl_transaction_store(&transaction, good, good);
        tl_transaction_store(&transaction, bad[i].slot, good);
        assert_refused(tl_transaction_commit(&transaction, &error), bad[i].status, bad[i].words);
        assert_null(*good);
        assert_true(forms_are_intact());
        assert_int_equal(protection_at(good), TL_PAGE_READ);
        assert_int_equal(protection_at(framed), TL_PAGE_CODE);
    }
    fclose(read_only);
    fclose(file);
}

static bool keep_first(void *context, const tl_reference *reference) {
    *(tl_reference *)context = *reference;
    return false;
}

static talon_status hook_every_form(const void **slot, const tl_reference *reference) {
    tl_transaction transaction = {0};
    talon_status status = TALON_OK;
    for (const form *f = forms; f->name && status == TALON_OK; f++) {
        tl_entry *entry;
        tl_thunk thunk;
        status = tl_entry_prepare(f->code, 0, &entry, &error);
        // A short function that could not map a page takes a jump that may crowd out its neighbour.
        if (status == TALON_ERROR_UNPATCHABLE && strstr(error.message, "no room for a jump")) {
            status = TALON_OK;
            continue;
        }
        if (status == TALON_OK)
            status = tl_thunk_allocate(f->code, &thunk, &error);
        if (status == TALON_OK) {
            *(const void **)thunk.record = f->code == framed ? (const void *)plus_one : tl_entry_original(entry);
            tl_transaction_arm(&transaction, entry, thunk.code);
        }
    }
    tl_transaction_store(&transaction, slot, slot);
    tl_transaction_relink(&transaction, reference, plus_two);
    if (status == TALON_OK)
        return tl_transaction_commit(&transaction, &error);
    tl_transaction_discard(&transaction);
    return status;
}

enum {
    ALL_CALLS_PASSED = 3,
    WITH_THREAD = 1 << 16,
};

static int fail_one_call(long which) {
    const void **slot = page_with(PROT_READ);
    const size_t writable = writable_code();
    const tl_text_view view = tl_text_view_live(relinked, 16);
    tl_reference reference;
    assert_ok(tl_code_walk(&view, view.address, 0, keep_first, &reference, &error));
    if (which & WITH_THREAD)
        start_company();
    countdown = which % WITH_THREAD;
    const talon_status status = hook_every_form(slot, &reference);
    const bool failed_a_call = countdown == 0;
    countdown = -1;
    if (status != TALON_OK && !(stays_broken && protections_only)) {
        assert_true(forms_are_intact());
        assert_null(*slot);
        assert_int_equal(writable_code(), writable);
        assert_int_equal(protection_at(slot), TL_PAGE_READ);
    }
    if (status != TALON_OK) {
        assert_true(forms_are_intact());
        assert_ok(hook_every_form(slot, &reference));
    }
    assert_ptr_equal(*slot, slot);
    assert_int_equal(framed(5, 5), 6);
    assert_int_equal(relinked(5, 5), 7);
    for (const form *f = forms; f->name; f++)
        f->code(3, 2);
    return failed_a_call ? 0 : ALL_CALLS_PASSED;
}

static void fail_each_call_in_turn(long mode) {
#ifndef __linux__
    skip(); // The linker cannot wrap calls.
#endif
    long which = 1;
    for (int status; (status = in_child(fail_one_call, which | mode)) != ALL_CALLS_PASSED; which++)
        if (status != 0)
            fail_msg("failing call %ld gave %d", which, status);
    assert_true(which > 8);
}

static void each_allocation_and_protection_change_may_fail(void **state) {
    fail_each_call_in_turn(0);
#ifndef TESTS_EMULATED
    fail_each_call_in_turn(WITH_THREAD);
#endif
}

static void protection_changes_may_fail_for_good(void **state) {
    stays_broken = protections_only = true;
    fail_each_call_in_turn(0);
    stays_broken = protections_only = false;
}

static void it_all_works_where_the_list_of_mappings_is_read_as_text(void **state) {
    kernel_is_old = true;
    assert_int_equal(in_child(fail_one_call, WITH_THREAD - 1), ALL_CALLS_PASSED);
#ifndef TESTS_EMULATED
    assert_int_equal(in_child(fail_one_call, 2 * WITH_THREAD - 1), ALL_CALLS_PASSED);
#endif
    stores_happen_in_order_and_each_page_keeps_its_protection(state);
    kernel_is_old = false;
}

#if defined(__linux__) && !defined(TESTS_EMULATED)
static void *patch_as_orphan(void *unused) {
    while (access("/proc/self/exe", F_OK) == 0)
        usleep(1000);
    _exit(fail_one_call(WITH_THREAD - 1));
}

static int end_main_thread(long unused) {
    pthread_t thread;
    pthread_create(&thread, NULL, patch_as_orphan, NULL);
    pthread_exit(NULL);
}

static void it_all_works_after_the_main_thread_has_ended(void **state) {
    assert_int_equal(in_child(end_main_thread, 0), ALL_CALLS_PASSED);
}
#endif

/// Returns the scratch register, where a thunk leaves its record.
long scratch_register(void) __asm__("scratch_register");
#ifdef __x86_64__
__asm__(".text; scratch_register: movq %r11, %rax; ret");
#else
__asm__(".text\n.p2align 2\nscratch_register: mov x0, x17\nret");
#endif

static int check_thunks(long count) {
    for (long i = 0; i < count; i++) {
        tl_thunk thunk;
        const char *near = i % 3 == 0 ? NULL : i % 3 == 1 ? (const char *)framed : (const char *)stdout;
        assert_ok(tl_thunk_allocate(near, &thunk, &error));
        assert_memory_equal(thunk.record, (char[TL_THUNK_RECORD_SIZE]){0}, TL_THUNK_RECORD_SIZE);
        memset(thunk.record, 0xff, TL_THUNK_RECORD_SIZE);
        *(const void **)thunk.record = scratch_register;
        assert_ptr_equal(((long (*)(void))thunk.code)(), thunk.record);
        assert_ptr_equal(tl_thunk_record(thunk.code), thunk.record);
        assert_true(!near || labs(near - (const char *)thunk.record) < (TL_HOST_CPU == TALON_CPU_ARM64 ? 112L : 2032)
                                                                           << 20);
    }
    assert_null(tl_thunk_record(framed));
    return 0;
}

static void thunks_give_their_own_record_and_lie_in_reach(void **state) {
    const size_t writable = writable_code();
    check_thunks(5000);
    assert_true(tl_code_writable());
    assert_int_equal(writable_code(), writable);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        // These come first, so that their children start with nothing prepared.
        cmocka_unit_test(each_allocation_and_protection_change_may_fail),
        cmocka_unit_test(protection_changes_may_fail_for_good),
        cmocka_unit_test(it_all_works_where_the_list_of_mappings_is_read_as_text),
#if defined(__linux__) && !defined(TESTS_EMULATED)
        cmocka_unit_test(it_all_works_after_the_main_thread_has_ended),
#endif
        cmocka_unit_test(stores_happen_in_order_and_each_page_keeps_its_protection),
        cmocka_unit_test(one_bad_step_stops_them_all),
        cmocka_unit_test(thunks_give_their_own_record_and_lie_in_reach),
    };
    forms_are_intact();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
