// Lowerings from a file, through the public API. The differential test checks them against the live ones.
#include "expect.h"

#include "base/text.h"
#include "call/lower.h"

#include <talon/talon.h>

static talon_file *file;
static talon_lowerer *lowerer;

static void print_place(tl_text *out, talon_place place) {
    static const char *const names[] = {"r", "v", "st", "stack+", "indirect", "self"};
    tl_text_format(out, place.kind < TALON_PLACE_INDIRECT ? "%s%u" : "%s", names[place.kind], place.index);
}

static void print_value(tl_text *out, const talon_lowered_value *value) {
    tl_text_format(out, "%s%s(", value->ownership == TALON_OWNERSHIP_OWNED ? "owned " : "", value->type);
    if (value->passing == TALON_PASSING_INDIRECT) {
        tl_text_put(out, '*');
        print_place(out, value->address);
    }
    for (size_t i = 0; i < value->piece_count; i++) {
        tl_text_format(out, "%s%u+%u:", i ? " " : "", value->pieces[i].offset, value->pieces[i].size);
        print_place(out, value->pieces[i].place);
    }
    tl_text_add(out, ") ");
}

static void assert_lowers(const char *symbol, const char *expected) {
    talon_lowering *lowering = NULL;
    tl_text text = {0};
    assert_ok(talon_lowering_create(lowerer, symbol, &lowering, &error));
    for (size_t i = 0; i < lowering->parameter_count; i++)
        print_value(&text, &lowering->parameters[i]);
    if (lowering->self_kind != TALON_SELF_KIND_NONE)
        print_value(&text, &lowering->self);
    for (size_t i = 0; i < lowering->generic_count; i++) {
        const talon_lowered_generic *generic = &lowering->generics[i];
        tl_text_format(&text, "<%s %s>", generic->type, generic->protocol ? generic->protocol : "type");
        print_place(&text, generic->place);
        tl_text_put(&text, ' ');
    }
    tl_text_add(&text, lowering->throws ? "throws -> " : "-> ");
    print_value(&text, &lowering->result);
    assert_string_equal(tl_text_string(&text), expected);
    tl_text_free(&text);
    talon_lowering_release(lowering);
}

static void each_value_has_its_place(void **state) {
    (void)state;
    assert_lowers("$s6Bakery4OvenC4bakeyS2SKF",
                  "Swift.String(0+8:r0 8+8:r1) Bakery.Oven(0+8:self) throws -> owned Swift.String(0+8:r0 8+8:r1) ");
    assert_lowers("$s6Bakery4LoafV5priceyS2iF",
                  "Swift.Int(0+8:r0) Bakery.Loaf(0+8:r1 8+8:r2 16+8:r3) -> owned Swift.Int(0+8:r0) ");
    assert_lowers("$s6Bakery4LoafV5raiseyySiF", "Swift.Int(0+8:r0) Bakery.Loaf(*self) -> owned ()() ");
    assert_lowers("$s6Bakery7cheaperyxx_xtAA6PricedRzlF",
                  "A(*r0) A(*r1) <A type>r2 <A Bakery.Priced>r3 -> owned A(*indirect) ");
    assert_lowers(
        "$s6Bakery1fySdSg_SftSb_SdtF",
        "Swift.Bool(0+1:r0) Swift.Double(0+8:v0) -> owned (Swift.Double?, Swift.Float)(0+8:r0 8+1:r1 12+4:v0) ");
}

static void what_the_file_cannot_tell_is_refused(void **state) {
    (void)state;
    talon_lowering *lowering;
    assert_refused(talon_lowering_create(lowerer, "$s6Bakery1fyy10Foundation4DateVF", &lowering, &error),
                   TALON_ERROR_UNSUPPORTED, "Foundation.Date is not described in this file");
    assert_lowers("$s6Bakery1fyy10Foundation4DateVzF", "Foundation.Date(*r0) -> owned ()() ");
    assert_refused(talon_lowering_create(lowerer, "printf", &lowering, &error), TALON_ERROR_ARGUMENT,
                   "not a Swift symbol");
}

/// The stack offsets of `f(Int × 8, Int8, Int16, Int)`, as each target's LLVM places them.
static void the_stack_is_laid_out_for_the_target(void **state) {
    (void)state;
    static const struct {
        talon_cpu cpu;
        talon_format format;
        uint32_t offsets[3], size;
    } targets[] = {{TALON_CPU_X86_64, TALON_FORMAT_ELF, {16, 24, 32}, 40},
                   {TALON_CPU_ARM64, TALON_FORMAT_ELF, {0, 8, 16}, 24},
                   {TALON_CPU_ARM64, TALON_FORMAT_MACHO, {0, 2, 8}, 16}};
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        tl_arena arena = {0};
        tl_scope scope = tl_scope_make(tl_file_image(file), &arena);
        scope.target = (tl_target){.cpu = targets[i].cpu, .format = targets[i].format};
        tl_symbol symbol;
        tl_plan plan;
        assert_true(tl_symbol_read(&arena, "$s6Bakery1fyySi_S7is4Int8Vs5Int16VSitF", &symbol));
        assert_ok(tl_lower(&scope, &symbol, &(tl_lower_hints){0}, &plan, &error));
        for (size_t j = 0; j < 3; j++)
            assert_int_equal(plan.parameters[8 + j].leaves->pieces->location, TL_FRAME_SIZE + targets[i].offsets[j]);
        assert_int_equal(plan.stack_size, targets[i].size);
        tl_scope_free(&scope);
        tl_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_value_has_its_place),
        cmocka_unit_test(what_the_file_cannot_tell_is_refused),
        cmocka_unit_test(the_stack_is_laid_out_for_the_target),
    };
    if (talon_file_open(BAKERY_LIBRARY, NULL, &file, NULL) != TALON_OK ||
        talon_lowerer_create(file, &lowerer, NULL) != TALON_OK)
        return 1;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    talon_lowerer_release(lowerer);
    talon_file_close(file);
    return failures;
}
