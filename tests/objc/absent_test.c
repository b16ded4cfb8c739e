// A process with no Objective-C runtime, and type encodings, which need none.
#include "expect.h"

#include "call/objc_types.h"

#include <talon/objc.h>

static void never(talon_observed *call, void *context) {
    fail();
}

static void messages_are_refused_with_the_reason(void **state) {
    const talon_observe_options options = {.size = sizeof options, .before = never};
    talon_hook *hook;
    assert_refused(talon_observe("-[Till price:]", &options, &hook, &error), TALON_ERROR_NOT_FOUND,
                   "no Objective-C runtime");
}

static void encodings_agree_whatever_their_decoration(void **state) {
    assert_true(tl_objc_types_agree("v24@0:8@\"NSString\"16", "Vv@:@"));
    assert_true(tl_objc_types_agree("r*24@0:8^{Node=^{Node}i}16", "*@:^v"));
    assert_false(tl_objc_types_agree("{A=dd}@:", "{A=df}@:"));
    assert_false(tl_objc_types_agree("v@:", "v@:i"));
    assert_false(tl_objc_types_agree("i@:", "I@:"));
}

static void sizes_are_the_compilers(void **state) {
    struct padded {
        char first;
        union {
            short halves[3];
            double real;
        } second;
        float third;
    };
    tl_objc_signature signature;
    assert_ok(tl_objc_signature_read("{padded=c(?=[3s]d)f}@:[4i]jd", &signature, &error));
    assert_int_equal(signature.result.size, sizeof(struct padded));
    assert_int_equal(signature.values[2].size, sizeof(int *));
    assert_int_equal(signature.values[3].size, sizeof(_Complex double));
    assert_refused(tl_objc_signature_read("v@:{Opaque}", &signature, &error), TALON_ERROR_UNSUPPORTED, "{Opaque}");
    assert_refused(tl_objc_signature_read("v@:{A=[99999999999q]}", &signature, &error), TALON_ERROR_UNSUPPORTED, "{A=");
}

static void random_encodings_are_read_or_refused(void **state) {
    static const char alphabet[] = "{{}}()[]=^^@\"?qdfcDjb!:19rv";
    uint32_t seed = 1;
    size_t accepted = 0;
    for (int round = 0; round < 20000; round++) {
        char types[24] = "v@:";
        for (size_t i = round % 2 ? 3 : 0; i < 4 + (size_t)round % 19; i++)
            types[i] = alphabet[((seed = seed * 1664525 + 1013904223) >> 16) % (sizeof alphabet - 1)];
        tl_objc_signature signature;
        accepted += tl_objc_signature_read(types, &signature, NULL) == TALON_OK;
        assert_true(tl_objc_types_agree(types, types));
    }
    assert_in_range(accepted, 100, 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_are_refused_with_the_reason),
        cmocka_unit_test(encodings_agree_whatever_their_decoration),
        cmocka_unit_test(sizes_are_the_compilers),
        cmocka_unit_test(random_encodings_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
