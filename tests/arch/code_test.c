// The code reader on small pieces of code for both CPUs.
#include "expect.h"
#include "patch/entry.h"
#include "zydis.h"

enum {
    BASE = 0x100000
};

#define X86(literal) (&(tl_text_view){TALON_CPU_X86_64, (const uint8_t *)(literal), BASE, sizeof(literal) - 1, 0, 0})
#define ARM64(...)                                                                                                     \
    (&(tl_text_view){TALON_CPU_ARM64, (const uint8_t *)(const uint32_t[]){__VA_ARGS__}, BASE,                          \
                     sizeof((const uint32_t[]){__VA_ARGS__}), 0, 0})

#define NOP 0xd503201f
#define RET 0xd65f03c0

typedef struct found {
    size_t count;
    tl_reference items[8];
} found;

static bool collect(void *context, const tl_reference *reference) {
    found *list = context;
    assert_true(list->count < 8);
    list->items[list->count++] = *reference;
    return true;
}

static found walk(const tl_text_view *code) {
    found list = {0};
    assert_ok(tl_code_walk(code, BASE, 0, collect, &list, &error));
    return list;
}

static uint64_t size_of(const tl_text_view *code) {
    uint64_t end = 0;
    assert_ok(tl_code_find_end(code, BASE, &end, &error));
    return end - BASE;
}

#define assert_reference(reference, its_kind, offset, its_target)                                                      \
    do {                                                                                                               \
        assert_int_equal((reference).kind, its_kind);                                                                  \
        assert_int_equal((reference).site, BASE + (offset));                                                           \
        assert_int_equal((reference).target, its_target);                                                              \
    } while (0)

static void random_bytes_decode_as_zydis_decodes_them(void **state) {
    static const uint8_t leads[] = {0x0f, 0x0f, 0x66, 0x67, 0xf2, 0xf3, 0x48, 0x41, 0xc4, 0xc5, 0x62, 0x38, 0x3a, 0x05};
    uint64_t seed = 7;
    size_t agreed = 0, length;
    for (int round = 0; round < 300000; round++) {
        uint8_t bytes[18];
        for (size_t i = 0; i < sizeof bytes; i++) {
            seed = seed * 6364136223846793005U + 1442695040888963407U;
            bytes[i] = i < 4 && seed >> 63 ? leads[(seed >> 33) % sizeof leads] : (uint8_t)(seed >> 40);
        }
        const tl_text_view code = {TALON_CPU_X86_64, bytes, BASE, sizeof bytes - (size_t)round % 16, NULL, NULL};
        const verdict result = judge(&code, BASE, &length);
        if (result == DISAGREES)
            fail_msg("%02x %02x %02x %02x %02x %02x", bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], bytes[5]);
        agreed += result == AGREES;
    }
    assert_true(agreed > 150000);
}

static void an_x86_walk_reports_each_kind_of_reference(void **state) {
    const found list = walk(X86("\x50"                         // push %rax
                                "\xe8\x00\x10\x00\x00"         // call
                                "\x48\x8d\x3d\x00\x20\x00\x00" // lea
                                "\x48\x8b\x05\x00\x30\x00\x00" // mov
                                "\xff\x15\x00\x40\x00\x00"     // call *
                                "\xe8\xe1\xff\xff\xff"         // call itself
                                "\x59\x74\x06"                 // pop %rcx; je
                                "\xff\x25\x00\x50\x00\x00"     // jmp *
                                "\xe9\x00\xf0\xff\xff"         // jmp
                                "\xe8\x00\x00\x00\x00\xc3"));  // another function
    assert_int_equal(list.count, 7);
    assert_reference(list.items[0], TL_REFERENCE_CALL, 1, BASE + 6 + 0x1000);
    assert_reference(list.items[1], TL_REFERENCE_ADDRESS, 6, BASE + 13 + 0x2000);
    assert_reference(list.items[2], TL_REFERENCE_LOAD, 13, BASE + 20 + 0x3000);
    assert_reference(list.items[3], TL_REFERENCE_CALL_CELL, 20, BASE + 26 + 0x4000);
    assert_reference(list.items[4], TL_REFERENCE_CALL, 26, BASE);
    assert_reference(list.items[5], TL_REFERENCE_JUMP_CELL, 34, BASE + 40 + 0x5000);
    assert_reference(list.items[6], TL_REFERENCE_JUMP, 40, BASE + 45 - 0x1000);
}

static void a_tail_call_of_the_next_function_ends_this_one(void **state) {
    assert_int_equal(size_of(X86("\x31\xff\xeb\x00\x31\xc0\xc3")), 4);
    assert_int_equal(size_of(ARM64(0xd2800000, 0x14000001, RET)), 8);
}

static void a_rotated_loop_is_part_of_the_function(void **state) {
    assert_int_equal(size_of(X86("\xeb\x02\xff\xc0\xff\xcf\x75\xfa\xc3\x31\xc0\xc3")), 9);
}

static void a_call_that_never_returns_ends_the_function(void **state) {
    assert_int_equal(size_of(X86("\x50\xe8\x00\x10\x00\x00\xcc\xcc\x31\xc0\xc3")), 6);
    assert_int_equal(size_of(X86("\x50\xe8\x00\x10\x00\x00\x55\x48\x89\xe5\x5d\xc3")), 6);
}

static void cases_that_only_a_jump_table_leads_to_are_walked(void **state) {
    const tl_text_view *code = X86("\x48\x8d\x05\x14\x00\x00\x00"         // lea table, %rax
                                   "\x48\x63\x0c\xb8\x48\x01\xc1\xff\xe1" // movslq; add; jmp *%rcx
                                   "\xc3"                                 // case 0
                                   "\xe9\x00\x10\x00\x00"                 // case 1
                                   "\xe9\x00\x20\x00\x00"                 // another function
                                   "\xf5\xff\xff\xff\xf6\xff\xff\xff");
    const found list = walk(code);
    assert_int_equal(list.count, 2);
    assert_reference(list.items[1], TL_REFERENCE_JUMP, 17, BASE + 22 + 0x1000);
}

static void arm64_pairs_are_fused_across_branches(void **state) {
    const found list = walk(ARM64(0xb0000008,   // adrp x8, +1 page
                                  0xb4000060,   // cbz x0, +12
                                  0x91004108,   // add x8, x8, #16
                                  RET,          //
                                  0xf9401100,   // ldr x0, [x8, #32]
                                  0xaa0103e8,   // mov x8, x1
                                  0xf9401100,   // ldr x0, [x8, #32], which is no longer a pair
                                  0x17fff000)); // b
    assert_int_equal(list.count, 3);
    assert_reference(list.items[0], TL_REFERENCE_ADDRESS, 8, BASE + 0x1010);
    assert_reference(list.items[1], TL_REFERENCE_LOAD, 16, BASE + 0x1020);
    assert_int_equal(list.items[1].partner, BASE);
    assert_reference(list.items[2], TL_REFERENCE_JUMP, 28, BASE + 28 - 0x4000);
}

static void stubs_give_their_cell_or_target(void **state) {
    const struct {
        const tl_text_view *code;
        tl_reference_kind kind;
        uint64_t target;
    } stubs[] = {
        {X86("\xff\x25\x00\x10\x00\x00"), TL_REFERENCE_JUMP_CELL, BASE + 0x1006},
        {X86("\xf3\x0f\x1e\xfa\xf2\xff\x25\x00\x10\x00\x00"), TL_REFERENCE_JUMP_CELL, BASE + 0x100b},
        {X86("\xe9\x00\x10\x00\x00"), TL_REFERENCE_JUMP, BASE + 0x1005},
        {ARM64(0xb0000010, 0xf9400a11, 0x91004210, 0xd61f0220), TL_REFERENCE_JUMP_CELL, BASE + 0x1010}, // PLT
        {ARM64(0xb0000010, 0xf9400a10, 0xd61f0200), TL_REFERENCE_JUMP_CELL, BASE + 0x1010},             // Mach-O
        {ARM64(0xb0000011, 0x91004231, 0xf9400230, 0xd71f0a11), TL_REFERENCE_JUMP_CELL, BASE + 0x1010}, // arm64e
        {ARM64(0xb0000010, 0x91004210, 0xd61f0200), TL_REFERENCE_JUMP, BASE + 0x1010},                  // veneer
        {ARM64(0x58000050, 0xd61f0200, 0, 0), TL_REFERENCE_JUMP_CELL, BASE + 8},
        {ARM64(0xd503245f, 0x14000400), TL_REFERENCE_JUMP, BASE + 0x1004},
    };
    tl_reference reference;
    for (size_t i = 0; i < sizeof stubs / sizeof *stubs; i++) {
        assert_true(tl_code_stub(stubs[i].code, BASE, &reference));
        assert_int_equal(reference.kind, stubs[i].kind);
        assert_int_equal(reference.target, stubs[i].target);
    }
    assert_false(tl_code_stub(X86("\x31\xff\xe9\x00\x10\x00\x00"), BASE, &reference));
    assert_false(tl_code_stub(X86("\xff\xe0"), BASE, &reference));
    assert_false(tl_code_stub(ARM64(0xb0000000, 0x91004000, 0x14000400), BASE, &reference));
}

/// Applies the new target to `bytes`, which `code` is a view of.
static void retarget(const tl_text_view *code, void *bytes, const tl_reference *reference, uint64_t target) {
    tl_edit edits[2];
    size_t count = 0;
    assert_ok(tl_reference_encode(code, reference, target, edits, &count, &error));
    for (size_t i = 0; i < count; i++)
        memcpy((uint8_t *)bytes + (edits[i].address - BASE), edits[i].bytes, edits[i].size);
}

static void a_shortened_arm64_pair_is_lengthened_and_shortened_again(void **state) {
    const uint32_t by_lld[] = {NOP, 0x10008000, RET}, by_ld64[] = {0x10008000, NOP, RET},
                   load[] = {NOP, 0x58008000, RET};
    const uint32_t *const originals[] = {by_lld, by_ld64, load};
    for (size_t i = 0; i < 3; i++) {
        uint32_t words[3];
        memcpy(words, originals[i], sizeof words);
        const tl_text_view code = {TALON_CPU_ARM64, (const uint8_t *)words, BASE, sizeof words, NULL, NULL};
        const tl_reference reference = walk(&code).items[0];
        retarget(&code, words, &reference, BASE + 0x7654320);
        assert_reference(walk(&code).items[0], reference.kind, 4, BASE + 0x7654320);
        retarget(&code, words, &reference, reference.target);
        assert_memory_equal(words, originals[i], sizeof words);
    }
}

static void a_target_out_of_reach_is_refused(void **state) {
    tl_edit edits[2];
    size_t count;
    const tl_text_view *code = X86("\xeb\x80");
    const tl_reference reference = walk(code).items[0];
    assert_true(tl_reference_reach(code, &reference) < 128);
    assert_refused(tl_reference_encode(code, &reference, BASE + 4096, edits, &count, &error), TALON_ERROR_UNPATCHABLE,
                   "cannot name");
}

static void a_file_says_which_entries_cannot_be_patched(void **state) {
    assert_ok(tl_entry_check(X86("\x31\xc0\xc3"), BASE, 3, &error));
    assert_ok(tl_entry_check(ARM64(RET), BASE, 4, &error));
    assert_refused(tl_entry_check(X86("\xc3\x31\xc0\xc3"), BASE, 1, &error), TALON_ERROR_UNPATCHABLE, "one byte");
    assert_refused(tl_entry_check(X86("\x50\x06\xc3"), BASE, 3, &error), TALON_ERROR_UNPATCHABLE, "offset 1 (06 c3)");
    assert_refused(tl_entry_check(ARM64(0x94000400, 0xb5ffffe0, RET), BASE, 12, &error), TALON_ERROR_UNPATCHABLE,
                   "the call at offset 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_bytes_decode_as_zydis_decodes_them),
        cmocka_unit_test(an_x86_walk_reports_each_kind_of_reference),
        cmocka_unit_test(a_tail_call_of_the_next_function_ends_this_one),
        cmocka_unit_test(a_rotated_loop_is_part_of_the_function),
        cmocka_unit_test(a_call_that_never_returns_ends_the_function),
        cmocka_unit_test(cases_that_only_a_jump_table_leads_to_are_walked),
        cmocka_unit_test(arm64_pairs_are_fused_across_branches),
        cmocka_unit_test(stubs_give_their_cell_or_target),
        cmocka_unit_test(a_shortened_arm64_pair_is_lengthened_and_shortened_again),
        cmocka_unit_test(a_target_out_of_reach_is_refused),
        cmocka_unit_test(a_file_says_which_entries_cannot_be_patched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
