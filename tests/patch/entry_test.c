// Diverting functions of every form, first alone and then with another thread in the process.
#include "support.h"

#include <execinfo.h>
#include <sys/mman.h>

static void keeps_its_results_and_fires_once(void **state) {
    const form *f = *state;
    long expected[5];
    for (long a = 0; a < 5; a++)
        expected[a] = f->code(a, 2);
    tl_entry *entry = prepare(f->code);
    // The first is in reach of a direct jump. The second, on the other side of the address space, is not.
    const void *destinations[] = {thunk_to(count_and_pass, f->code), thunk_to(count_and_pass, NULL), count_and_pass};
    for (size_t i = 0; i < TL_COUNT(destinations); i++) {
        assert_ok(arm(entry, destinations[i]));
        for (long a = 0; a < 5; a++)
            assert_int_equal(f->code(a, 2), expected[a]);
        fired = 0;
        f->code(3, 2);
        assert_int_equal(fired, f->fires);
    }
    assert_ok(disarm(entry));
    assert_true(forms_are_intact());
    fired = 0;
    assert_int_equal(f->code(3, 2), expected[3]);
    assert_int_equal(original(3, 2), expected[3]);
    assert_int_equal(fired, 0);
}

static void an_entry_is_prepared_once(void **state) {
    tl_entry *entry = prepare(framed);
    assert_ok(arm(entry, count_and_pass));
    assert_ptr_equal(prepare(framed), entry);
    uint8_t unarmed[16];
    tl_code_read_unarmed(framed, sizeof unarmed, unarmed);
    assert_ok(disarm(entry));
    assert_memory_equal(unarmed, framed, sizeof unarmed);
    assert_ok(disarm(entry));
}

static void *frames[8];
static int frame_count;

static __attribute__((noinline)) void take_trace(void) {
    frame_count = backtrace(frames, 8);
    __asm__ volatile("" ::: "memory");
}

static void a_stack_trace_passes_through_a_moved_call(void **state) {
    tl_entry *entry = prepare(calls_first);
    void *traces[2][8] = {{0}};
    on_callback = take_trace;
    for (volatile int armed = 0; armed < 2; armed++) {
        assert_ok(armed ? arm(entry, thunk_to(original, calls_first)) : TALON_OK);
        calls_first(1, 2);
        assert_true(frame_count >= 5);
        memcpy(traces[armed], frames, sizeof frames);
    }
    on_callback = NULL;
    assert_ok(disarm(entry));
    assert_memory_equal(traces[0], traces[1], sizeof frames);
}

static void code_that_cannot_be_patched_is_refused_with_the_reason(void **state) {
    static const long data[4] = {1};
    tl_entry *entry;
    assert_refused(tl_entry_prepare(loops_around_call, 0, &entry, &error), TALON_ERROR_UNPATCHABLE, "loops back");
    assert_null(entry);
    assert_refused(tl_entry_prepare((void *)64, 0, &entry, &error), TALON_ERROR_UNPATCHABLE, "no readable code");
    assert_refused(tl_entry_prepare(&frame_count, 0, &entry, &error), TALON_ERROR_UNPATCHABLE, "no readable code");
    assert_refused(tl_entry_prepare(data, 1 << 30, &entry, &error), TALON_ERROR_UNPATCHABLE, "limit of 16 MB");
#ifdef __x86_64__
    assert_refused(tl_entry_prepare(unknown_instruction, 0, &entry, &error), TALON_ERROR_UNPATCHABLE,
                   "offset 1 (06 c3");
    assert_refused(tl_entry_prepare(breakpoint, 0, &entry, &error), TALON_ERROR_UNPATCHABLE, "breakpoint");
#endif
    assert_true(forms_are_intact());
}

static bool keep_first(void *context, const tl_reference *reference) {
    *(tl_reference *)context = *reference;
    return false;
}

static void relink(const tl_reference *reference, const void *target) {
    tl_transaction transaction = {0};
    tl_transaction_relink(&transaction, reference, target);
    assert_ok(tl_transaction_commit(&transaction, &error));
}

static void a_relink_reaches_moved_code_whether_or_not_it_is_armed(void **state) {
    function *const functions[] = {relinked, relinked_loop};
    for (size_t i = 0; i < TL_COUNT(functions); i++) {
        function *code = functions[i];
        const long before = code(3, 0);
        const tl_text_view view = tl_text_view_live(code, 64);
        tl_reference reference;
        assert_ok(tl_code_walk(&view, view.address, 0, keep_first, &reference, &error));
        assert_int_equal(reference.target, (uintptr_t)plus_one);
        tl_entry *entry = prepare(code);

        relink(&reference, plus_two);
        assert_int_equal(code(3, 0), before + 1);
        assert_ok(arm(entry, count_and_pass));
        assert_int_equal(code(3, 0), before + 1);
        relink(&reference, plus_one);
        fired = 0;
        assert_int_equal(code(3, 0), before);
        assert_int_equal(fired, 1);
        relink(&reference, thunk_to(plus_two, code));
        assert_ok(disarm(entry));
        assert_int_equal(code(3, 0), before + 1);
        relink(&reference, plus_one);
        assert_true(forms_are_intact());
    }
}

static void other_code_at_the_same_address_gets_another_entry(void **state) {
    function *const versions[] = {framed, leaf, framed};
    uint8_t *page = tl_pages_map(tl_page_size(), 0, 0, 0);
    uint8_t *code = page + 16;
    tl_entry *stale = NULL;
    for (size_t i = 0; i < TL_COUNT(versions); i++) {
        // The code is replaced while its entry is armed, as when a library is unloaded.
        assert_int_equal(mprotect(page, tl_page_size(), PROT_READ | PROT_WRITE), 0);
        memcpy(code, versions[i], 32);
        tl_code_changed((uintptr_t)code, 32);
        assert_ok(tl_pages_seal(page, tl_page_size(), &error));
        if (i == 1) {
            assert_ok(disarm(stale));
            assert_memory_equal(code, leaf, 32);
            assert_refused(arm(stale, count_and_pass), TALON_ERROR_UNPATCHABLE, "unloaded or changed");
        }
        stale = prepare((function *)code);
        assert_ok(arm(stale, count_and_pass));
        fired = 0;
        assert_int_equal(((function *)code)(3, 4), 7);
        assert_int_equal(fired, 1);
    }
    tl_pages_unmap(page, tl_page_size());
    assert_ok(disarm(stale));
    assert_refused(arm(stale, count_and_pass), TALON_ERROR_UNPATCHABLE, "unloaded or changed");
}

#ifdef __x86_64__
static long answer(long a, long b) {
    return 42;
}

static void packed_functions_are_hooked_in_every_combination(void **state) {
    function *const functions[] = {tiny_first, tiny_second, tiny_third};
    const long plain[] = {2, 1, 1};
    tl_entry *entries[] = {prepare(tiny_first), prepare(tiny_second), prepare(tiny_third)};
    for (unsigned step = 0, armed = 0, seed = 1; step < 64 || armed; step++) {
        seed = seed * 1103515245 + 12345;
        const unsigned which = step < 64 ? (seed >> 16) % 3 : (unsigned)__builtin_ctz(armed);
        armed ^= 1U << which;
        assert_ok(armed >> which & 1 ? arm(entries[which], answer) : disarm(entries[which]));
        for (unsigned i = 0; i < 3; i++)
            assert_int_equal(functions[i](1, 2), armed >> i & 1 ? 42 : plain[i]);
    }
    assert_true(forms_are_intact());
}

static long arm_the_caller(long a, long b) {
    assert_ok(arm(prepare(calls_early), count_and_pass));
    return a;
}

static void a_call_under_way_returns_into_the_first_bytes(void **state) {
    fired = 0;
    assert_int_equal(calls_early(5, (long)arm_the_caller), 6);
    assert_int_equal(calls_early(5, (long)plus_two), 8);
    assert_int_equal(fired, 1);
    assert_ok(disarm(prepare(calls_early)));
}
#else
static void a_moved_call_leaves_its_own_return_address(void **state) {
    function *const functions[] = {starts_with_call, starts_with_indirect_call};
    for (size_t i = 0; i < TL_COUNT(functions); i++) {
        tl_entry *entry = prepare(functions[i]);
        assert_ok(arm(entry, thunk_to(original, functions[i])));
        assert_int_equal(call_with_x9((long)functions[i], (long)gives_link_register), (long)functions[i] + 4);
        assert_ok(disarm(entry));
    }
}
#endif

static int run(const char *name) {
    static const struct CMUnitTest others[] = {
        cmocka_unit_test(an_entry_is_prepared_once),
        cmocka_unit_test(a_stack_trace_passes_through_a_moved_call),
        cmocka_unit_test(code_that_cannot_be_patched_is_refused_with_the_reason),
        cmocka_unit_test(a_relink_reaches_moved_code_whether_or_not_it_is_armed),
        cmocka_unit_test(other_code_at_the_same_address_gets_another_entry),
#ifdef __x86_64__
        cmocka_unit_test(packed_functions_are_hooked_in_every_combination),
        cmocka_unit_test(a_call_under_way_returns_into_the_first_bytes),
#else
        cmocka_unit_test(a_moved_call_leaves_its_own_return_address),
#endif
    };
    struct CMUnitTest tests[64];
    size_t count = 0;
    for (const form *f = forms; f->name; f++)
        tests[count++] = (struct CMUnitTest){f->name, keeps_its_results_and_fires_once, .initial_state = (void *)f};
    memcpy(tests + count, others, sizeof others);
    return _cmocka_run_group_tests(name, tests, count + TL_COUNT(others), NULL, NULL);
}

int main(void) {
    forms_are_intact();
    const int failures = run("alone");
    start_company();
    return failures + run("with a thread");
}
