// The peer: asks the toolchain's StaticMirror library for every type's fields.
#include <stddef.h>

// The toolchain's header for these includes one that it does not ship.
typedef struct type_set {
    void *types;
    size_t count;
} type_set;
void *swift_static_mirror_create(int count, const char **paths, const char *arch);
type_set *swift_static_mirror_all_field_info_set_create(void *mirror);

int main(int argc, const char **argv) {
    if (argc != 3)
        return 2;
    return swift_static_mirror_all_field_info_set_create(swift_static_mirror_create(1, &argv[1], argv[2]))->count == 0;
}
