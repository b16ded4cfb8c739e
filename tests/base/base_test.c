#include "test.h"

#include "base/arena.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/text.h"

#include <stdlib.h>

static void messages_escape_control_characters(void **state) {
    talon_error error;
    tl_fail(&error, TALON_ERROR_MALFORMED, "%s", "caf\xc3\xa9 \x1b[2J\n\xff\xc2\x9b");
    assert_int_equal(tl_fail_within(&error, error.status, "in %s", "x"), TALON_ERROR_MALFORMED);
    assert_string_equal(error.message, "in x: caf\xc3\xa9 \\x1b[2J\n\\xff\\xc2\\x9b");
}

static void an_overlong_message_is_cut_between_characters(void **state) {
    tl_text text = {0};
    for (int i = 0; i < 2000; i++)
        tl_text_format(&text, "%s", "\xe6\x97\xa5");
    talon_error error;
    tl_fail(&error, TALON_ERROR_LIMIT, "%s", tl_text_string(&text));
    tl_text_free(&text);
    assert_string_equal(error.message + strlen(error.message) - 6, "\xe6\x97\xa5...");
}

static void a_map_agrees_with_an_array(void **state) {
    uint64_t model[512] = {0};
    tl_map map = {0};
    unsigned seed = 1;
    for (uint64_t step = 1; step < 50000; step++) {
        const uint64_t key = 1 + (uint64_t)rand_r(&seed) % 511;
        assert_int_equal((uintptr_t)tl_map_get(&map, key), model[key]);
        model[key] = rand_r(&seed) % 2 ? step : 0;
        if (model[key])
            assert_true(tl_map_put(&map, key, step));
        else
            tl_map_remove(&map, key);
    }
    tl_map_free(&map);
}

static void arena_pieces_do_not_overlap(void **state) {
    uint64_t buffer[4];
    tl_arena arena = tl_arena_over(buffer, sizeof buffer);
    const char *pieces[2000];
    for (int i = 0; i < 2000; i++)
        pieces[i] = tl_arena_format(&arena, "%*d", i, i);
    for (int i = 0; i < 2000; i++)
        assert_int_equal(strtol(pieces[i], NULL, 10), i);
    assert_null(tl_arena_array(&arena, SIZE_MAX, 2));
    tl_arena_free(&arena);
}

static void a_cursor_stops_at_its_end(void **state) {
    tl_cursor cursor = tl_cursor_over("\xe5\x8e\x26\x7f\x01\x02", 6);
    assert_int_equal(tl_cursor_uleb(&cursor), 624485);
    assert_int_equal(tl_cursor_sleb(&cursor), -1);
    assert_false(cursor.failed);
    assert_int_equal(tl_cursor_u32(&cursor), 0);
    assert_true(cursor.failed);
}

static void text_outgrows_a_borrowed_buffer(void **state) {
    (void)state;
    char buffer[8];
    tl_text text = tl_text_over(buffer, sizeof buffer);
    tl_text_add(&text, "Shop");
    assert_ptr_equal(tl_text_string(&text), buffer);
    tl_text_add(&text, ".Till");
    assert_string_equal(tl_text_string(&text), "Shop.Till");
    tl_text_free(&text);

    text = tl_text_over(buffer, sizeof buffer);
    tl_text_add(&text, "Till");
    char *taken = tl_text_take(&text);
    assert_string_equal(taken, "Till");
    free(taken);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_outgrows_a_borrowed_buffer),
        cmocka_unit_test(messages_escape_control_characters),
        cmocka_unit_test(an_overlong_message_is_cut_between_characters),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(arena_pieces_do_not_overlap),
        cmocka_unit_test(a_cursor_stops_at_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
