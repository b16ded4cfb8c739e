// The layouts that Talon works out from descriptors, against the runtime's, for the toolchain's own libraries.
#include "expect.h"

#include "call/call.h"
#include "image/live.h"

#include <stdio.h>

typedef struct tally {
    size_t compared, opaque, refused;
} tally;

static void compare_type(tl_scope *scope, tl_address descriptor, tally *count) {
    tl_context context;
    const tl_node *node;
    const talon_type *type;
    tl_layout layout;
    assert_ok(tl_context_read(&tl_live_memory, descriptor, &context, &error));
    if (context.kind == TL_CONTEXT_CLASS || context.is_generic ||
        tl_type_from_descriptor((const void *)descriptor, NULL, 0, &type, &error) != TALON_OK)
        return;
    assert_ok(tl_context_node(&scope->namer, (tl_pointer){.address = descriptor}, &node, &error));
    if (tl_layout_of(scope, node, &layout, &error) != TALON_OK) {
        count->refused++;
        return;
    }
    count->opaque += layout.is_opaque;
    if (layout.is_opaque)
        return;
    count->compared++;
    const uint32_t spare = tl_u32_at(tl_witnesses(type), TL_VALUE_WITNESS_EXTRA_INHABITANTS);
    // Only whether an enclosing enum finds room matters, and none has thousands of empty cases.
    const bool same_room = layout.extra_inhabitants == spare || (layout.extra_inhabitants > 4000 && spare > 4000);
    if (layout.size != talon_type_get_size(type) || layout.alignment != talon_type_get_alignment(type) || !same_room ||
        (layout.is_trivial && !tl_value_is_trivial(type)))
        fail_msg("%s: size %zu, alignment %u, %u spare; the runtime has %zu, %zu, %u", talon_type_name(type),
                 (size_t)layout.size, layout.alignment, layout.extra_inhabitants, talon_type_get_size(type),
                 talon_type_get_alignment(type), spare);
}

static void every_value_type_of_foundation_has_the_runtimes_layout(void **state) {
    (void)state;
    assert_ok(tl_images_refresh(&error));
    tally count = {0};
    for (const tl_image *image = tl_images_next(NULL); image != NULL; image = tl_images_next(image)) {
        tl_arena arena = {0};
        tl_scope scope = tl_live_scope(&arena);
        for (size_t i = 0; i < tl_image_type_count(image); i++) {
            tl_address descriptor;
            assert_ok(tl_image_type_at(image, i, &descriptor, &error));
            if (descriptor != 0)
                compare_type(&scope, descriptor, &count);
        }
        tl_scope_free(&scope);
        tl_arena_free(&arena);
    }
    printf("%zu compared, %zu resilient, %zu refused\n", count.compared, count.opaque, count.refused);
    assert_true(count.compared > 500);
    assert_true(count.refused * 20 < count.compared);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_value_type_of_foundation_has_the_runtimes_layout)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
