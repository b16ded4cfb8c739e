// The peer: asks the toolchain's StaticMirror library for every type's fields, and prints how long that took in ms.
#include <stdio.h>
#include <time.h>

// The toolchain's header for these includes one that it does not ship.
typedef struct type_set {
    void *types;
    size_t count;
} type_set;
void *swift_static_mirror_create(int count, const char **paths, const char *arch);
type_set *swift_static_mirror_all_field_info_set_create(void *mirror);

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

int main(int argc, const char **argv) {
    if (argc != 3)
        return 2;
    const double start = now_ms();
    void *mirror = swift_static_mirror_create(1, &argv[1], argv[2]);
    const type_set *types = swift_static_mirror_all_field_info_set_create(mirror);
    printf("%f %zu\n", now_ms() - start, types->count);
    return 0;
}
