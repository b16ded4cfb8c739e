// Times prepared calls beside libffi's calls of C functions with the same signatures, and a C handler.
#include <ffi.h>
#include <stdio.h>
#include <stdlib.h>
#include <talon/talon.h>
#include <time.h>

enum {
    CALLS = 500000,
    ROUNDS = 15,
    MOST_ARGUMENTS = 10
};

typedef struct point {
    double x, y;
} point;

static void nothing(void) {}

static intptr_t add(const intptr_t *self, intptr_t a, intptr_t b) {
    return self[2] + a + b;
}

static double scale(const void *self, double a, int32_t b, float c) {
    (void)self;
    return a * b + c;
}

static intptr_t sum(const void *self, intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f,
                    intptr_t g, intptr_t h, intptr_t i) {
    (void)self;
    return a + b + c + d + e + f + g + h + i;
}

static point flip(point p) {
    return (point){p.y, p.x};
}

static talon_error error;

static void check(talon_status status) {
    if (status == TALON_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double least(double a, double b) {
    return a < b ? a : b;
}

/// `types` starts with the result's, and then self's if there is one.
static void compare(const char *name, talon_object *object, void (*twin)(void), ffi_type **types) {
    talon_call *call;
    check(talon_call_prepare(name, NULL, &call, &error));
    const talon_call_info *info = talon_call_get_info(call);
    const talon_value self = object ? talon_object_value(&object) : TALON_NO_VALUE;
    const size_t count = info->argument_count;
    point storage[MOST_ARGUMENTS] = {{0}}, result;
    talon_value arguments[MOST_ARGUMENTS];
    void *addresses[MOST_ARGUMENTS] = {&object};
    for (size_t i = 0; i < count; i++) {
        arguments[i] = (talon_value){info->argument_types[i], &storage[i]};
        addresses[i + (object != NULL)] = &storage[i];
    }
    ffi_cif cif;
    if (ffi_prep_cif(&cif, FFI_DEFAULT_ABI, (unsigned)count + (object != NULL), types[0], types + 1) != FFI_OK)
        exit(1);
    double ours = 1e18, theirs = 1e18;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = now();
        for (int i = 0; i < CALLS; i++)
            check(talon_call_invoke(call, self, arguments, count, (talon_value){info->result_type, &result}, NULL,
                                    &error));
        const double middle = now();
        for (int i = 0; i < CALLS; i++)
            ffi_call(&cif, twin, &result, addresses);
        theirs = least(theirs, (now() - middle) / CALLS);
        ours = least(ours, (middle - start) / CALLS);
    }
    printf("  %-44s%7.1f ns %7.1f ns %6.1fx\n", name, ours, theirs, theirs / ours);
    talon_call_release(call);
}

static void answer(talon_invocation *invocation, void *context) {
    (void)context;
    talon_invocation_set_result(invocation, talon_invocation_get_argument(invocation, 0), NULL);
}

static void go_on(talon_invocation *invocation, void *context) {
    (void)context;
    talon_invocation_call_next(invocation, NULL);
}

static void time_handler(const char *title, talon_handler *handler, talon_object *meter) {
    talon_call *loop;
    talon_hook *hook = NULL;
    check(talon_call_prepare("Targets.addOften(_:_:)", NULL, &loop, &error));
    const talon_handler_options options = {.size = sizeof options, .partial = true};
    if (handler != NULL)
        check(talon_replace_with_handler("Targets.Meter.add(_:_:)", handler, NULL, &options, &hook, &error));
    const talon_value arguments[] = {talon_object_value(&meter), talon_int_value(&(intptr_t){CALLS})};
    double best = 1e18;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = now();
        check(talon_call_invoke(loop, TALON_NO_VALUE, arguments, 2, TALON_NO_VALUE, NULL, &error));
        best = least(best, (now() - start) / CALLS);
    }
    printf("  %-44s%7.1f ns\n", title, best);
    check(talon_hook_remove(hook, &error));
    talon_call_release(loop);
}

int main(void) {
    talon_call *create;
    talon_object *meter;
    check(talon_call_prepare("Targets.Meter.init()", NULL, &create, &error));
    const talon_value result = {talon_call_get_info(create)->result_type, &meter};
    check(talon_call_invoke(create, TALON_NO_VALUE, NULL, 0, result, NULL, &error));

    ffi_type *const word = &ffi_type_sint64, *const real = &ffi_type_double, *const self = &ffi_type_pointer;
    ffi_type pair = {.type = FFI_TYPE_STRUCT, .elements = (ffi_type *[]){real, real, NULL}};
    printf("%-46s%10s %10s %7s\n", "A prepared call", "Talon", "ffi_call", "ratio");
    compare("Targets.nothing()", NULL, nothing, (ffi_type *[]){&ffi_type_void, NULL});
    compare("Targets.Meter.add(_:_:)", meter, FFI_FN(add), (ffi_type *[]){word, self, word, word});
    compare("Targets.Meter.scale(_:_:_:)", meter, FFI_FN(scale),
            (ffi_type *[]){real, self, real, &ffi_type_sint32, &ffi_type_float});
    compare("Targets.Meter.sum(_:_:_:_:_:_:_:_:_:)", meter, FFI_FN(sum),
            (ffi_type *[]){word, self, word, word, word, word, word, word, word, word, word});
    compare("Targets.flip(_:)", NULL, FFI_FN(flip), (ffi_type *[]){&pair, &pair});
    puts("Swift's call of Targets.Meter.add(_:_:)");
    time_handler("not replaced", NULL, meter);
    time_handler("a C handler that sets the result", answer, meter);
    time_handler("a C handler that calls the original", go_on, meter);
    talon_value_destroy(result);
    talon_call_release(create);
    return 0;
}
