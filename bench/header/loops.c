// Times the same calls from Swift and through the generated header. Prints a name and both times in ns, a line each.
#include "counter.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    ROUNDS = 2000000,
    TRIES = 50
};

typedef int64_t loop(struct Counter_Counter *counter, int64_t rounds);
loop swift_vtable, swift_floats, swift_direct;

static int64_t c_vtable(struct Counter_Counter *counter, int64_t rounds) {
    int64_t value = 0;
    for (int64_t i = 0; i < rounds; i++)
        value = Counter_Counter_add(counter, value);
    return value;
}

static int64_t c_floats(struct Counter_Counter *counter, int64_t rounds) {
    double value = (double)rounds;
    for (int64_t i = 0; i < rounds; i++)
        value = Counter_Counter_scale_by(counter, 1, value);
    return (int64_t)value;
}

static int64_t c_direct(struct Counter_Counter *counter, int64_t rounds) {
    int64_t value = 0;
    for (int64_t i = 0; i < rounds; i++)
        value = Counter_Counter_seal(counter, value);
    return value;
}

static void keep_best(loop *run, struct Counter_Counter *counter, double *best) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (run(counter, ROUNDS) != ROUNDS)
        abort();
    clock_gettime(CLOCK_MONOTONIC, &end);
    const double each = ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / ROUNDS;
    if (*best == 0 || each < *best)
        *best = each;
}

static void compare(const char *name, loop *in_swift, loop *in_c, struct Counter_Counter *counter) {
    double swift = 0, c = 0;
    for (int i = 0; i < TRIES; i++) {
        keep_best(in_swift, counter, &swift);
        keep_best(in_c, counter, &c);
    }
    printf("%s\t%f\t%f\n", name, swift, c);
}

int main(void) {
    struct Counter_Counter *counter = Counter_Counter_init();
    compare("vtable, Int", swift_vtable, c_vtable, counter);
    compare("vtable, Doubles", swift_floats, c_floats, counter);
    compare("direct, Int", swift_direct, c_direct, counter);
    return 0;
}
