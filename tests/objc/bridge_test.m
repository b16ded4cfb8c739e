// Messages that land in Swift, and objects that are made through +alloc.
#include "expect.h"
#include "foundation.h"
#include "leaks.h"

#include <talon/objc.h>
#include <talon/object.h>
#include <talon/pool.h>
#include <talon/type.h>

typedef struct Point {
    double x, y;
} Point;

typedef struct Wide {
    long a, b, c, d, e;
} Wide;

typedef struct Mixed {
    float first;
    int second;
    float third;
} Mixed;

long hook_calls(void);
long add_from_swift(const void *counter);

@interface Face : NSObject {
  @public
    talon_object *counter;
}
@end
@implementation Face
@end

@interface Face (Bridged)
- (long)add:(long)amount;
- (double)mix:(signed char)a b:(float)b c:(long)c d:(double)d e:(int)e f:(long)f g:(long)g h:(short)h i:(long)i;
- (Point)flip:(Point)point;
- (Wide)reverse:(Wide)wide;
- (signed char)limit;
@end

static talon_object *counter_of(void *receiver, void *context) {
    return ((Face *)receiver)->counter;
}

static talon_status try_bridge(const char *name, const char *types, talon_objc_function *function) {
    const talon_objc_bridge_options options = {.size = sizeof options, .get_self = counter_of};
    return talon_objc_bridge(name, types, &options, function, &error);
}

static void bridge(SEL selector, const char *name, const char *types) {
    talon_objc_function function;
    assert_ok(try_bridge(name, types, &function));
    assert_true(class_addMethod([Face class], selector, function, types));
}

static const talon_class *swift_class(const char *name) {
    const talon_class *cls;
    assert_ok(talon_class_find(name, &cls, &error));
    return cls;
}

static Face *face_of(const char *class_name) {
    Face *face = [Face new];
    assert_ok(talon_object_create(swift_class(class_name), "init()", NULL, 0, &face->counter, NULL, &error));
    return face;
}

static void release(Face *face) {
    talon_object_release(face->counter);
    [face release];
}

static void a_message_lands_in_swift_with_self_and_every_kind_of_value(void **state) {
    bridge(@selector(add:), "Bridged.Counter.add(_:)", "q@:q");
    bridge(@selector(mix:b:c:d:e:f:g:h:i:), "Bridged.Counter.mix(_:_:_:_:_:_:_:_:_:)", "d@:cfqdiqqsq");
    bridge(@selector(flip:), "Bridged.Counter.flip(_:)", "{Point=dd}@:{Point=dd}");
    bridge(@selector(reverse:), "Bridged.Counter.reverse(_:)", "{Wide=qqqqq}@:{Wide=qqqqq}");
    bridge(@selector(limit), "Bridged.Counter.limit()", "c@:");
    Face *face = face_of("Bridged.Counter"), *doubler = face_of("Bridged.Doubler"), *empty = [Face new];
    assert_int_equal([face add:3], 3);
    assert_int_equal([face add:4], 7);
    assert_int_equal([doubler add:4], 8);
    assert_int_equal([empty add:4], 0);
    assert_true([face mix:-1 b:0.5f c:10 d:0.25 e:100 f:1000 g:10000 h:-20 i:100000] == 111096.75);
    const Point point = [face flip:(Point){1, 2}];
    assert_true(point.x == 2 && point.y == 8);
    const Wide wide = [face reverse:(Wide){1, 2, 3, 4, 5}], expected = {5, 4, 7, 2, 1};
    assert_memory_equal(&wide, &expected, sizeof wide);
    assert_true([face limit] == -3);
    release(face);
    release(doubler);
    [empty release];
}

// On Apple's systems the receiver is the Swift object. Here only a lookup from a given class can send to one.
static void the_receiver_itself_can_be_self(void **state) {
    talon_objc_function function;
    assert_ok(talon_objc_bridge("Bridged.Counter.add(_:)", "q@:q", NULL, &function, &error));
    Face *face = face_of("Bridged.Counter");
    assert_int_equal(((long (*)(void *, SEL, long))function)(face->counter, @selector(add:), 6), 6);
    assert_int_equal(add_from_swift(face->counter), 7);
    release(face);
}

static void a_method_with_both_routes_fires_its_hook_once_on_each(void **state) {
    Face *face = face_of("Bridged.Counter");
    talon_hook *hook;
    assert_ok(talon_replace(swift_class("Bridged.Counting"), NULL, &hook, &error));
    assert_int_equal([face add:2], 2);
    assert_int_equal(hook_calls(), 1);
    assert_int_equal(add_from_swift(face->counter), 3);
    assert_int_equal(hook_calls(), 2);
    assert_ok(talon_hook_remove(hook, &error));
    release(face);
}

static void a_bridge_that_would_misread_its_values_is_refused(void **state) {
    talon_objc_function function;
    assert_refused(try_bridge("Bridged.Counter.add(_:)", "q@:d", &function), TALON_ERROR_MISMATCH, "0 is Swift.Int");
    assert_refused(try_bridge("Bridged.Counter.add(_:)", "i@:q", &function), TALON_ERROR_MISMATCH, "its result is");
    assert_refused(try_bridge("Bridged.Counter.add(_:)", "q@:", &function), TALON_ERROR_MISMATCH, "takes 1 arguments");
    assert_refused(try_bridge("Bridged.Counter.name()", "{S=qq}@:", &function), TALON_ERROR_MISMATCH, "Swift.String");
    assert_refused(try_bridge("Bridged.Counter.risky()", "v@:", &function), TALON_ERROR_UNSUPPORTED, "throws");
    assert_refused(try_bridge("Bridged.Counter.add(_:)", "qq", &function), TALON_ERROR_ARGUMENT,
                   "not the type encoding");
    assert_refused(try_bridge("Bridged.Counter.add(_:)", "q@:{A=q", &function), TALON_ERROR_ARGUMENT, "not the type");
}

// ---- Construction ----

static int allocations, live;
static bool refuses_to_allocate;
static id shared;

@interface Made : NSObject {
  @public
    long double sum;
}
@end

@implementation Made
+ (id)alloc {
    allocations++;
    live += !refuses_to_allocate;
    return refuses_to_allocate ? nil : [super alloc];
}
- (id)initWith:(signed char)a
         mixed:(Mixed)b
          wide:(Wide)c
         point:(Point)d
          long:(long double)e
          more:(long)f
           and:(short)g
          last:(long)h {
    self = [super init];
    sum = a + b.first + b.second + b.third + c.a + c.e + d.x + d.y + e + f + g + h;
    return self;
}
- (id)initFailing {
    [self release];
    return nil;
}
- (id)initShared {
    [self release];
    return [shared retain];
}
- (id)initialize {
    return self;
}
- (void)dealloc {
    live--;
    [super dealloc];
}
@end

#define ARGUMENT(type, ...)                                                                                            \
    { &(type){__VA_ARGS__}, sizeof(type) }

static talon_status create(const char *initializer, const talon_objc_argument *arguments, size_t count, id *object) {
    return talon_objc_create([Made class], initializer, arguments, count, (void **)object, &error);
}

static void construction_goes_through_alloc_and_passes_every_kind_of_value(void **state) {
    const talon_objc_argument arguments[] = {ARGUMENT(signed char, -1),
                                             ARGUMENT(Mixed, 0.5f, 20, 0.25f),
                                             ARGUMENT(Wide, 100, 0, 0, 0, 200),
                                             ARGUMENT(Point, 1000, 2000),
                                             ARGUMENT(long double, 0.125L),
                                             ARGUMENT(long, 10000),
                                             ARGUMENT(short, -5),
                                             ARGUMENT(long, 100000)};
    Made *made;
    allocations = 0;
    assert_ok(create("initWith:mixed:wide:point:long:more:and:last:", arguments, 8, &made));
    assert_true(made->sum == 113314.875L);
    assert_true(allocations == 1 && [made retainCount] == 1);
    [made release];
    assert_int_equal(live, 0);
}

static void construction_returns_what_init_returns_and_leaks_nothing(void **state) {
    id object;
    assert_ok(create("init", NULL, 0, &shared));
    assert_ok(create("initShared", NULL, 0, &object));
    assert_true(object == shared && [shared retainCount] == 2 && live == 1);
    [object release];
    [shared release];
    assert_ok(create("initFailing", NULL, 0, &object));
    assert_true(object == nil && live == 0);
    refuses_to_allocate = true;
    assert_ok(create("init", NULL, 0, &object));
    refuses_to_allocate = false;
    assert_null(object);
}

static void a_class_cluster_of_foundation_is_constructed(void **state) {
    NSString *string;
    const talon_objc_argument text = ARGUMENT(const char *, "hello");
    assert_ok(talon_objc_create([NSString class], "initWithUTF8String:", &text, 1, (void **)&string, &error));
    assert_int_equal([string length], 5);
    [string release];
}

static void bad_construction_allocates_nothing(void **state) {
    id object;
    const talon_objc_argument narrow = ARGUMENT(int, 0);
    allocations = 0;
    assert_refused(create("initFaling", NULL, 0, &object), TALON_ERROR_NOT_FOUND, "did you mean initFailing");
    assert_refused(create("initialize", NULL, 0, &object), TALON_ERROR_ARGUMENT, "no initializer");
    assert_refused(create("init", &narrow, 1, &object), TALON_ERROR_MISMATCH, "takes 0 arguments, not 1");
    assert_refused(talon_objc_create([NSString class], "initWithUTF8String:", &narrow, 1, (void **)&object, &error),
                   TALON_ERROR_MISMATCH, "has 8 bytes, not 4");
    assert_refused(talon_objc_create(swift_class("Bridged.Counter"), "init", NULL, 0, (void **)&object, &error),
                   TALON_ERROR_ARGUMENT, "talon_object_create()");
    assert_int_equal(allocations, 0);
}

static void pools_and_stack_objects_refuse_such_classes(void **state) {
    const talon_class *cls = (const talon_class *)[Made class];
    talon_pool *pool;
    talon_initializer *initializer;
    assert_refused(talon_pool_create(cls, NULL, &pool, &error), TALON_ERROR_UNSUPPORTED, "+alloc");
    assert_refused(talon_initializer_prepare(cls, "init()", NULL, &initializer, &error), TALON_ERROR_UNSUPPORTED,
                   "talon_objc_create()");
}

int main(void) {
    [NSAutoreleasePool new];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_lands_in_swift_with_self_and_every_kind_of_value),
        cmocka_unit_test(the_receiver_itself_can_be_self),
        cmocka_unit_test(a_method_with_both_routes_fires_its_hook_once_on_each),
        cmocka_unit_test(a_bridge_that_would_misread_its_values_is_refused),
        cmocka_unit_test(construction_goes_through_alloc_and_passes_every_kind_of_value),
        cmocka_unit_test(construction_returns_what_init_returns_and_leaks_nothing),
        cmocka_unit_test(a_class_cluster_of_foundation_is_constructed),
        cmocka_unit_test(bad_construction_allocates_nothing),
        cmocka_unit_test(pools_and_stack_objects_refuse_such_classes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
