// Replacing and observing messages, on the real runtime and GNUstep's NSObject.
#include "expect.h"
#include "foundation.h"
#include "leaks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <talon/objc.h>

typedef struct Box {
    long sides[5];
} Box;

static int deallocations, hooked_deallocations, notifications;

// Each hook appends a digit to the result, so a result spells the order in which they ran.
@interface Till : NSObject {
    long total;
}
- (long)price:(long)count;
+ (long)rate;
- (Box)box:(long)side scale:(double)scale;
- (long)total;
- (void)setTotal:(long)value;
- (long)countDown:(long)from;
- (long)fail;
@end

@implementation Till
- (long)price:(long)count {
    return count;
}
+ (long)rate {
    return 7;
}
- (Box)box:(long)side scale:(double)scale {
    return (Box){{side, (long)(side * scale), 0, 0, 5}};
}
- (long)total {
    return total;
}
- (void)setTotal:(long)value {
    total = value;
}
- (long)countDown:(long)from {
    return from == 0 ? 0 : [self countDown:from - 1];
}
- (long)fail {
    @throw self;
}
- (void)dealloc {
    deallocations++;
    [super dealloc];
}
@end

@interface Heir : Till
@end
@implementation Heir
@end
// Its own method gives it its own copy of that part of GCC's dispatch table.
@interface Sibling : Till
@end
@implementation Sibling
- (long)total {
    return 0;
}
@end

@interface Empty : Till
@end
@implementation Empty
@end

@interface Own : Till
@end
@implementation Own
- (long)price:(long)count {
    return [super price:count] * 10 + 9;
}
@end

@interface One : Till
@end
@implementation One
- (long)price:(long)count {
    return [super price:count] * 10 + 1;
}
@end

@interface Two : Till
@end
@implementation Two
- (long)price:(long)count {
    return [super price:count] * 10 + 2;
}
@end

@interface Three : Till
@end
@implementation Three
- (long)price:(long)count {
    return [super price:count] * 10 + 3;
}
@end

@interface HeirHook : Heir
@end
@implementation HeirHook
- (long)price:(long)count {
    return [super price:count] * 10 + 4;
}
@end

@interface Wide : Till
@end
@implementation Wide
+ (long)rate {
    return [super rate] * 10 + 1;
}
- (Box)box:(long)side scale:(double)scale {
    Box box = [super box:side scale:scale];
    box.sides[4]++;
    return box;
}
- (void)setTotal:(long)value {
    [super setTotal:value * 2];
}
- (long)countDown:(long)from {
    return [super countDown:from] + 1;
}
- (long)fail {
    return [super fail] + 1;
}
- (id)init {
    self = [super init];
    [super setTotal:50];
    return self;
}
- (void)dealloc {
    hooked_deallocations++;
    [super dealloc];
}
@end

@interface FixedHash : NSObject
@end
@implementation FixedHash
- (unsigned long)hash {
    return [super hash] ? 42 : 0;
}
@end

@interface Watcher : NSObject
@end
@implementation Watcher
- (void)observeValueForKeyPath:(id)path ofObject:(id)object change:(id)change context:(void *)context {
    notifications++;
}
@end

@interface Misspelt : Till
@end
@implementation Misspelt
- (long)price:(long)count {
    return 0;
}
- (long)prise:(long)count {
    return 0;
}
@end

@interface Fat : Till {
    int extra, more;
}
@end
@implementation Fat
@end

static talon_status try_hook(Class hook_class, talon_replace_options options, talon_hook **hook) {
    options.size = sizeof options;
    return talon_replace((const talon_class *)hook_class, &options, hook, &error);
}

static talon_hook *hook_with(Class hook_class, talon_replace_options options) {
    talon_hook *hook;
    assert_ok(try_hook(hook_class, options, &hook));
    return hook;
}

static talon_hook *hook_on(id object, Class hook_class) {
    return hook_with(hook_class, (talon_replace_options){.object = (talon_object *)object});
}

static talon_hook *hook(Class hook_class) {
    return hook_on(nil, hook_class);
}

static void unhook(talon_hook *hook) {
    assert_ok(talon_hook_remove(hook, &error));
}

static Till *till, *heir, *sibling, *own;

static void super_reaches_the_original_and_removal_restores_the_method(void **state) {
    const Method method = class_getInstanceMethod([Till class], @selector(price:));
    const IMP before = method_getImplementation(method);
    assert_int_equal([sibling price:5], 5);
    talon_hook *one = hook([One class]);
    assert_int_equal([till price:5], 51);
    assert_int_equal([sibling price:5], 51);
    assert_int_equal([heir price:5], 51);
    assert_int_equal([own price:5], 519);
    const talon_route *route = talon_coverage_get_route(talon_hook_get_coverage(one), 0);
    assert_int_equal(route->kind, TALON_ROUTE_OBJC);
    assert_string_equal(route->method, "-[Till price:]");
    // Registering a class makes the runtime link all classes again.
    objc_registerClassPair(objc_allocateClassPair([Till class], "Late", 0));
    Till *late = [objc_getClass("Late") new];
    assert_int_equal([late price:5], 51);
    [late release];
    unhook(one);
    assert_int_equal([till price:5], 5);
    assert_int_equal([sibling price:5], 5);
    assert_ptr_equal(method_getImplementation(method), before);
}

static void hooks_stack_and_leave_in_any_order(void **state) {
    for (int first = 0; first < 3; first++) {
        static const long without[] = {523, 513, 512}, alone[] = {53, 51, 52};
        talon_hook *hooks[] = {hook([One class]), NULL, NULL};
        hooks[1] = hook([Two class]);
        hooks[2] = hook([Three class]);
        assert_int_equal([till price:5], 5123);
        unhook(hooks[first]);
        assert_int_equal([till price:5], without[first]);
        unhook(hooks[(first + 1) % 3]);
        assert_int_equal([till price:5], alone[first]);
        unhook(hooks[(first + 2) % 3]);
        assert_int_equal([till price:5], 5);
    }
}

static void an_instance_of_a_hook_class_stays_an_ordinary_subclass(void **state) {
    unhook(hook([Three class]));
    talon_hook *one = hook([One class]);
    Till *three = [Three new];
    assert_int_equal([three price:5], 513);
    [three release];
    unhook(one);
}

static void an_inherited_method_is_hooked_for_the_subclass_alone(void **state) {
    talon_hook *on_heir = hook([HeirHook class]);
    assert_int_equal([heir price:5], 54);
    assert_int_equal([till price:5], 5);
    assert_int_equal([sibling price:5], 5);
    talon_hook *on_base = hook([One class]);
    assert_int_equal([heir price:5], 514);
    unhook(on_heir);
    assert_int_equal([heir price:5], 51);
    unhook(on_base);
    assert_int_equal([heir price:5], 5);
}

static void class_methods_structs_recursion_and_exceptions(void **state) {
    talon_hook *wide = hook([Wide class]);
    assert_int_equal([Till rate], 71);
    assert_int_equal([Heir rate], 71);
    const Box box = [till box:3 scale:2.0];
    assert_true(box.sides[0] == 3 && box.sides[1] == 6 && box.sides[4] == 6);
    assert_int_equal([till countDown:4], 5);
    id caught = nil;
    @try {
        [till fail];
    } @catch (id thrown) {
        caught = thrown;
    }
    assert_ptr_equal(caught, till);
    unhook(wide);
    assert_int_equal([Till rate], 7);
}

static void initializers_and_dealloc_count_only_on_request(void **state) {
    for (int asked = 0; asked < 2; asked++) {
        talon_hook *wide =
            hook_with([Wide class], (talon_replace_options) { .initializers = asked, .deinitializer = asked });
        hooked_deallocations = deallocations = 0;
        Till *fresh = [Till new];
        assert_int_equal([fresh total], asked ? 50 : 0);
        [fresh release];
        assert_int_equal(hooked_deallocations, asked);
        assert_int_equal(deallocations, 1);
        unhook(wide);
    }
}

static talon_hook *early_hook;

// No other test sends these a message.
@interface Bystander : Till
@end
@implementation Bystander
- (long)price:(long)count {
    return [super price:count] * 10 + 7;
}
@end

@interface Early : Till
@end
@implementation Early
+ (void)initialize {
    if (self == [Early class])
        early_hook = hook(objc_getClass("EarlyHook"));
}
- (long)price:(long)count {
    return 1;
}
@end

@interface EarlyHook : Early
@end
@implementation EarlyHook
- (long)price:(long)count {
    return [super price:count] * 10 + 2;
}
@end

static void a_hook_can_go_in_from_the_initialize_of_its_target(void **state) {
    Till *early = [Early new], *bystander = [Bystander new];
    assert_int_equal([early price:5], 12);
    assert_int_equal([bystander price:5], 57);
    unhook(early_hook);
    assert_int_equal([early price:5], 1);
    [early release];
    [bystander release];
}

static void a_method_of_foundation(void **state) {
    const unsigned long before = [till hash];
    talon_hook *fixed = hook([FixedHash class]);
    assert_int_equal([till hash], 42);
    unhook(fixed);
    assert_int_equal([till hash], before);
}

static void one_object_hooks_leave_other_objects_alone(void **state) {
    talon_hook *hooks[] = {hook_on(till, [One class]), NULL, NULL, NULL};
    hooks[1] = hook([Two class]);
    hooks[2] = hook_on(heir, [One class]);
    hooks[3] = hook_on(till, [Wide class]);
    assert_int_equal([till price:5], 512);
    assert_int_equal([heir price:5], 521);
    assert_int_equal([sibling price:5], 52);
    assert_int_equal([till box:1 scale:1].sides[4], 6);
    assert_int_equal([heir box:1 scale:1].sides[4], 5);
    assert_int_equal([Till rate], 7);
    assert_ptr_equal(*(Class *)till, [Till class]);
    for (size_t i = 0; i < 4; i++)
        unhook(hooks[i]);
}

static void a_one_object_hook_ends_with_its_object(void **state) {
    Till *mortal = [Till new];
    talon_hook *one = hook_on(mortal, [One class]);
    talon_hook *wide =
        hook_with([Wide class], (talon_replace_options) { .object = (talon_object *)mortal, .deinitializer = true });
    assert_int_equal([mortal retainCount], 1);
    assert_true(talon_hook_is_active(one));
    hooked_deallocations = deallocations = 0;
    [mortal release];
    assert_true(hooked_deallocations == 1 && deallocations == 1);
    assert_false(talon_hook_is_active(one) || talon_hook_is_active(wide));
    Till *successor = [Till new]; // The allocator usually gives it the same address.
    assert_int_equal([successor price:5], 5);
    [successor release];
    unhook(one);
    unhook(wide);
}

static void key_value_observing_works_before_and_after_a_one_object_hook(void **state) {
    Watcher *watcher = [Watcher new];
    id key = [NSString stringWithUTF8String:"total"];
    for (int observes_first = 0; observes_first < 2; observes_first++) {
        Till *watched = [Till new];
        talon_hook *wide = observes_first ? NULL : hook_on(watched, [Wide class]);
        [watched addObserver:watcher forKeyPath:key options:0 context:NULL];
        assert_ptr_not_equal(*(Class *)watched, [Till class]);
        wide = wide ? wide : hook_on(watched, [Wide class]);
        notifications = 0;
        [watched setTotal:4];
        assert_true([watched total] == 8 && notifications == 1);
        unhook(wide);
        [watched setTotal:4];
        assert_true([watched total] == 4 && notifications == 2);
        [watched removeObserver:watcher forKeyPath:key];
        [watched release];
    }
    [watcher release];
}

typedef long price_function(id self, SEL selector, long count);
static talon_objc_function next_price;
static IMP swizzled_price;

static long price_by_function(id self, SEL selector, long count) {
    return ((price_function *)next_price)(self, selector, count) * 10 + 6;
}

static long price_by_swizzle(id self, SEL selector, long count) {
    return ((price_function *)swizzled_price)(self, selector, count) * 10 + 8;
}

static talon_status try_function(const char *method, const char *types, talon_hook **hook) {
    return talon_objc_replace_method(method, (talon_objc_function)price_by_function, types, NULL, &next_price, hook,
                                     &error);
}

static void a_function_replaces_a_method_and_can_supersede(void **state) {
    talon_hook *one = hook([One class]), *function;
    assert_ok(try_function("-[Till price:]", "q@:q", &function));
    assert_int_equal([till price:5], 516);
    talon_hook *again = hook_with([One class], (talon_replace_options) { .supersedes = one });
    assert_true([till price:5] == 561 || [till price:5] == 516);
    unhook(again);
    assert_int_equal([till price:5], 56);
    unhook(function);
}

static void other_peoples_swizzles_survive(void **state) {
    const Method method = class_getInstanceMethod([Till class], @selector(price:));
    talon_hook *one = hook([One class]);
    swizzled_price = method_setImplementation(method, (IMP)price_by_swizzle);
    assert_int_equal([till price:5], 518);
    unhook(one);
    assert_int_equal([till price:5], 58);
    one = hook([One class]);
    assert_int_equal([till price:5], 581);
    unhook(one);
    method_setImplementation(method, swizzled_price);
    assert_int_equal([till price:5], 5);
}

static void bad_hooks_are_refused_and_change_nothing(void **state) {
    const talon_replace_options plain = {0};
    talon_hook *made;
    assert_refused(try_hook([Misspelt class], plain, &made), TALON_ERROR_BAD_HOOK,
                   "Till has no instance method prise:");
    assert_says("did you mean price:");
    assert_refused(try_hook([Fat class], plain, &made), TALON_ERROR_BAD_HOOK, "instance variables (extra, more)");
    assert_refused(try_hook([Empty class], plain, &made), TALON_ERROR_BAD_HOOK, "overrides nothing");
    assert_refused(try_hook([HeirHook class], (talon_replace_options) { .object = (talon_object *)till }, &made),
                   TALON_ERROR_ARGUMENT, "an object of Till never gets");
    Class mistyped = objc_allocateClassPair([Till class], "Mistyped", 0);
    class_addMethod(mistyped, @selector(price:), (IMP)price_by_function, "d24@0:8q16");
    objc_registerClassPair(mistyped);
    assert_refused(try_hook(mistyped, plain, &made), TALON_ERROR_MISMATCH,
                   "q24@0:8q16, and its replacement d24@0:8q16");
    assert_refused(try_function("-[Till price:]", "q@:i", &made), TALON_ERROR_MISMATCH, "q@:i");
    assert_refused(try_function("-[Til price:]", "q@:q", &made), TALON_ERROR_NOT_FOUND, "did you mean Till");
    assert_refused(try_function("-[Till rate]", "q@:", &made), TALON_ERROR_NOT_FOUND, "it has +[Till rate]");
    assert_refused(try_function("Till.price", "q@:q", &made), TALON_ERROR_ARGUMENT, "write -[Till price:]");
    assert_int_equal([till price:5], 5);
    talon_hook *one = hook([One class]);
    assert_refused(try_hook([One class], plain, &made), TALON_ERROR_BAD_HOOK, "already replaces -[Till price:]");
    assert_int_equal([till price:5], 51);
    unhook(one);
}

static char seen[512];

static void note(talon_observed *call, void *is_after) {
    long number = 0;
    Box box;
    if (!is_after)
        talon_objc_get_argument(call, 0, &number, sizeof number, NULL);
    else if (talon_objc_get_result(call, &box, sizeof box, NULL) == TALON_OK)
        number = box.sides[1];
    else
        talon_objc_get_result(call, &number, sizeof number, NULL);
    const size_t length = strlen(seen);
    snprintf(seen + length, sizeof seen - length, "%s%s%ld%s ", is_after ? "" : talon_observed_get_name(call),
             is_after ? "=" : "", number, talon_observed_get_object(call) == (talon_object *)till ? "" : "'");
}

static void note_before(talon_observed *call, void *context) {
    note(call, NULL);
}

static void note_after(talon_observed *call, void *context) {
    note(call, call);
}

static talon_hook *observe(const char *pattern, id object) {
    const talon_observe_options options = {
        .size = sizeof options, .before = note_before, .after = note_after, .object = (talon_object *)object};
    talon_hook *made;
    assert_ok(talon_observe(pattern, &options, &made, &error));
    seen[0] = '\0';
    return made;
}

static void observers_see_values_and_stack_with_replacements(void **state) {
    talon_hook *inner = observe("-[Till price:]", nil), *one = hook([One class]), *outer = observe("-[Till *]", till);
    assert_int_equal([till price:5], 51);
    [heir price:6];
    [till box:3 scale:4.0];
    assert_string_equal(seen, "-[Till price:]5 -[Till price:]5 =5 =51 -[Till price:]6' =6' -[Till box:scale:]3 =12 ");
    unhook(inner);
    unhook(one);
    unhook(outer);
    talon_hook *rate = observe("+[Heir rate]", nil);
    assert_int_equal([Till rate] + [Heir rate], 14);
    assert_string_equal(seen, "+[Heir rate]0' =7' ");
    unhook(rate);
}

static bool stop;

static void *keep_calling(void *unused) {
    while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
        long result = [till price:5];
        while (result > 9 && (result % 10 == 1 || result % 10 == 2))
            result /= 10;
        if (result != 5)
            abort();
    }
    return NULL;
}

static void threads_call_while_hooks_come_and_go(void **state) {
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_calling, NULL), 0);
    for (int round = 0; round < (getenv("TALON_TEST_SCALE") ? 100000 : 1000); round++) {
        talon_hook *one = hook([One class]), *two = hook_on(round % 3 ? nil : till, [Two class]);
        unhook(round % 2 ? one : two);
        unhook(round % 2 ? two : one);
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal([till price:5], 5);
}

int main(void) {
    [NSAutoreleasePool new];
    till = [Till new];
    heir = [Heir new];
    sibling = [Sibling new];
    own = [Own new];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(super_reaches_the_original_and_removal_restores_the_method),
        cmocka_unit_test(hooks_stack_and_leave_in_any_order),
        cmocka_unit_test(an_instance_of_a_hook_class_stays_an_ordinary_subclass),
        cmocka_unit_test(an_inherited_method_is_hooked_for_the_subclass_alone),
        cmocka_unit_test(class_methods_structs_recursion_and_exceptions),
        cmocka_unit_test(initializers_and_dealloc_count_only_on_request),
        cmocka_unit_test(a_hook_can_go_in_from_the_initialize_of_its_target),
        cmocka_unit_test(a_method_of_foundation),
        cmocka_unit_test(one_object_hooks_leave_other_objects_alone),
        cmocka_unit_test(a_one_object_hook_ends_with_its_object),
        cmocka_unit_test(key_value_observing_works_before_and_after_a_one_object_hook),
        cmocka_unit_test(a_function_replaces_a_method_and_can_supersede),
        cmocka_unit_test(other_peoples_swizzles_survive),
        cmocka_unit_test(bad_hooks_are_refused_and_change_nothing),
        cmocka_unit_test(observers_see_values_and_stack_with_replacements),
        cmocka_unit_test(threads_call_while_hooks_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
