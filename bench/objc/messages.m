// Nanoseconds for one message under each kind of hook that calls the original.
#include "foundation.h"

#include <stdio.h>
#include <stdlib.h>
#include <talon/objc.h>
#include <time.h>

enum {
    MESSAGES = 200000,
    ROUNDS = 200
};

@interface Till : NSObject
- (long)price:(long)count;
@end

@implementation Till
- (long)price:(long)count {
    return count;
}
@end

@interface Hook : Till
@end

@implementation Hook
- (long)price:(long)count {
    return [super price:count] + 1;
}
@end

typedef long price_function(id self, SEL selector, long count);
static IMP original;

static long replacement(id self, SEL selector, long count) {
    return ((price_function *)original)(self, selector, count) + 1;
}

/// Keeps the best time, which a busy machine disturbs least.
__attribute__((noinline)) static void measure(Till *till, long expected, double *best) {
    struct timespec start, end;
    long sum = 0;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < MESSAGES; i++)
        sum += [till price:1];
    clock_gettime(CLOCK_MONOTONIC, &end);
    if (sum != expected * MESSAGES)
        abort();
    const double taken = ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / MESSAGES;
    if (*best == 0 || taken < *best)
        *best = taken;
}

static void measure_hook(talon_status status, talon_hook **hook, Till *till, double *best) {
    if (status != TALON_OK)
        abort();
    measure(till, 2, best);
    talon_hook_remove(*hook, NULL);
}

int main(void) {
    Till *till = [Till new];
    const Method method = class_getInstanceMethod([Till class], @selector(price:));
    const talon_class *hook_class = (const talon_class *)[Hook class];
    const talon_replace_options one_object = {.size = sizeof one_object, .object = (talon_object *)till};
    double plain = 0, swizzle = 0, function = 0, subclass = 0, object = 0;
    talon_hook *hook;
    for (int round = 0; round < ROUNDS; round++) {
        measure(till, 1, &plain);
        original = method_setImplementation(method, (IMP)replacement);
        measure(till, 2, &swizzle);
        method_setImplementation(method, original);
        measure_hook(
            talon_objc_replace_method("-[Till price:]", (IMP)replacement, "q@:q", NULL, &original, &hook, NULL), &hook,
            till, &function);
        measure_hook(talon_replace(hook_class, NULL, &hook, NULL), &hook, till, &subclass);
        measure_hook(talon_replace(hook_class, &one_object, &hook, NULL), &hook, till, &object);
    }
    printf("plain %f\nswizzle %f\nfunction %f\nsubclass %f\nobject %f\n", plain, swizzle, function, subclass, object);
}
