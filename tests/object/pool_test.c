#include "store.h"

#include "object/allocation.h"

#include <pthread.h>
#include <sys/wait.h>
#include <talon/pool.h>
#include <unistd.h>

enum {
    THREADS = 4,
    SHARED = 256
};

static talon_object *(*make_particle)(intptr_t);
static intptr_t (*energy_of)(talon_object *);

static talon_pool *pool_of(const talon_class *type, size_t capacity) {
    make_particle = STORE(talon_object *, "make_particle", (intptr_t));
    energy_of = STORE(intptr_t, "energy", (talon_object *));
    talon_pool *pool = NULL;
    assert_ok(talon_pool_create(type, &(talon_pool_options){sizeof(talon_pool_options), capacity}, &pool, &error));
    return pool;
}

static void assert_statistics(const talon_pool *pool, uint64_t reused, uint64_t allocated, size_t kept) {
    const talon_pool_statistics statistics = talon_pool_get_statistics(pool);
    assert_int_equal(statistics.reused, reused);
    assert_int_equal(statistics.allocated, allocated);
    assert_int_equal(statistics.kept, kept);
}

static void a_dead_objects_memory_goes_to_the_next(void **state) {
    unsigned char before[16];
    const void *allocate = dlsym(library, "swift_allocObject");
    memcpy(before, allocate, sizeof before);
    talon_pool *pool = pool_of(own_type("Node"), 0);
    talon_object *first = make(own_type("Node"), "init(id:)", INT(1));
    talon_object_release(first);
    assert_int_equal(living_tokens(), 0);
    assert_statistics(pool, 0, 1, 1);
    talon_object *second = make(own_type("Node"), "init(id:)", INT(2));
    assert_ptr_equal(second, first);
    assert_field(second, "token", "token 2");
    assert_counts(second, 1, 0, 0);
    assert_statistics(pool, 1, 1, 0);

    assert_ok(talon_pool_remove(pool, &error));
    assert_memory_equal(allocate, before, sizeof before);
    talon_object_release(second);
}

static void it_is_bounded_and_drains(void **state) {
    talon_pool *pool = pool_of(own_type("Particle"), 64);
    talon_object *objects[200];
    for (int round = 0; round < 2; round++) {
        for (intptr_t i = 0; i < 200; i++)
            objects[i] = make_particle(i);
        for (intptr_t i = 0; i < 200; i++) {
            assert_int_equal(energy_of(objects[i]), i);
            talon_object_release(objects[i]);
        }
    }
    talon_object_release(make(own_type("Photon"), "init(energy:)", INT(1)));
    assert_statistics(pool, 64, 336, 64);
    talon_pool_drain(pool);
    assert_statistics(pool, 64, 336, 0);
    talon_object_release(make_particle(1));
    assert_statistics(pool, 64, 337, 1);
    assert_ok(talon_pool_remove(pool, &error));
}

static void what_is_still_referred_to_is_not_reused(void **state) {
    talon_pool *pool = pool_of(own_type("Node"), 0);
    for (intptr_t how = WEAKLY; how <= UNOWNED; how++) {
        talon_object *node = make(own_type("Node"), "init(id:)", INT(1));
        keep(node, how);
        talon_object_release(node);
        assert_int_equal(talon_pool_get_statistics(pool).kept, 0);
        assert_true(STORE(bool, "weak_is_nil", (void))());
        keep(NULL, how);
    }
    _Alignas(16) char storage[512];
    talon_scope scope = {0};
    talon_initializer *initializer = NULL;
    assert_ok(talon_initializer_prepare(own_type("Node"), "init(id:)", NULL, &initializer, &error));
    assert_ok(talon_scope_begin(&scope, storage, sizeof storage, initializer, ONE(1), 1, NULL, &error));
    assert_ok(talon_scope_end(&scope, &error));
    talon_initializer_release(initializer);
    assert_statistics(pool, 0, 2, 0);
    assert_ok(talon_pool_remove(pool, &error));
}

static talon_object *shared[SHARED];
static bool should_stop;
static unsigned long turns, wrong;

/// Leaves each object that it makes for another thread to release.
static void *churn(void *seed) {
    for (unsigned state = (unsigned)(uintptr_t)seed; !__atomic_load_n(&should_stop, __ATOMIC_RELAXED);) {
        const intptr_t place = rand_r(&state) % SHARED;
        talon_object *old =
            __atomic_exchange_n(&shared[place], rand_r(&state) & 1 ? make_particle(place) : NULL, __ATOMIC_ACQ_REL);
        if (old && energy_of(old) != place)
            __atomic_fetch_add(&wrong, 1, __ATOMIC_RELAXED);
        talon_object_release(old);
        __atomic_fetch_add(&turns, 1, __ATOMIC_RELAXED);
    }
    return NULL;
}

static void let_them_work(void) {
    for (const unsigned long start = __atomic_load_n(&turns, __ATOMIC_RELAXED);
         __atomic_load_n(&turns, __ATOMIC_RELAXED) < start + 2000;)
        usleep(50);
}

static void threads_share_it_while_it_is_drained_and_removed(void **state) {
    const char *scale = getenv("TALON_TEST_SCALE");
    const int rounds = scale && strcmp(scale, "full") == 0 ? 2000 : 8;
    talon_pool *pool = pool_of(own_type("Particle"), 32);
    const talon_class *type = own_type("Particle");
    pthread_t threads[THREADS];
    uint64_t reused = 0;
    should_stop = false;
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, (void *)i), 0);
    for (int round = 0; round < rounds; round++) {
        let_them_work();
        talon_pool_drain(pool);
        let_them_work();
        const talon_pool_statistics statistics = talon_pool_get_statistics(pool);
        assert_true(statistics.kept <= 32);
        reused += statistics.reused;
        assert_ok(talon_pool_remove(pool, &error));
        assert_ok(talon_pool_create(type, &(talon_pool_options){sizeof(talon_pool_options), 32}, &pool, &error));
    }
    __atomic_store_n(&should_stop, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_true(reused > 0 && wrong == 0);
    for (size_t i = 0; i < SHARED; i++)
        talon_object_release(__atomic_exchange_n(&shared[i], NULL, __ATOMIC_RELAXED));
    assert_ok(talon_pool_remove(pool, &error));
}

static void *release_all(void *objects) {
    for (size_t i = 0; i < 100; i++)
        talon_object_release(((talon_object **)objects)[i]);
    return NULL;
}

static void what_dies_on_another_thread_comes_back(void **state) {
    talon_pool *pool = pool_of(own_type("Particle"), 160);
    talon_object *objects[100];
    for (int round = 0; round < 20; round++) {
        pthread_t thread;
        for (intptr_t i = 0; i < 100; i++)
            objects[i] = make_particle(i);
        assert_int_equal(pthread_create(&thread, NULL, release_all, (void *)objects), 0);
        pthread_join(thread, NULL);
    }
    // Each thread frees its last batch of ten as it ends, and gives the room back.
    assert_statistics(pool, 19 * 90, 100 + 19 * 10, 90);
    const pid_t child = fork();
    if (child == 0) {
        talon_object_release(make_particle(1));
        _exit(talon_pool_get_statistics(pool).reused != 19 * 90 + 1 || talon_pool_remove(pool, NULL) != TALON_OK);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(talon_pool_remove(pool, &error));
}

static void many_pools_keep_their_classes_apart(void **state) {
    talon_pool *pools[TALON_POOL_LIMIT], *extra = NULL;
    const talon_class *types[TALON_POOL_LIMIT];
    for (size_t i = 0; i < TALON_POOL_LIMIT; i++) {
        char name[64];
        snprintf(name, sizeof name, "Box<(a: Int, b%zu: Void)>", i);
        pools[i] = pool_of(types[i] = own_type(name), 0);
    }
    assert_refused(talon_pool_create(own_type("Node"), NULL, &extra, &error), TALON_ERROR_LIMIT, "64 pools");
    for (size_t i = 0; i < TALON_POOL_LIMIT; i++) {
        talon_stored_property item;
        assert_ok(talon_field_find(types[i], "item", &item, &error));
        for (int round = 0; round < 2; round++)
            talon_object_release(make(types[i], "init(_:)", (talon_value){item.type, &(intptr_t){1}}));
        assert_statistics(pools[i], 1, 1, 1);
        assert_ok(talon_pool_remove(pools[i], &error));
    }
}

static void bad_input_is_refused(void **state) {
    talon_pool *pool = pool_of(own_type("Node"), 0), *other = NULL;
    assert_refused(talon_pool_create(own_type("Node"), NULL, &other, &error), TALON_ERROR_ARGUMENT, "a pool already");
    assert_refused(talon_pool_create(own_type("Point"), NULL, &other, &error), TALON_ERROR_ARGUMENT, "not a class");
    assert_refused(talon_pool_create(own_type("Elements"), NULL, &other, &error), TALON_ERROR_UNSUPPORTED, "in size");
    assert_refused(talon_pool_create(own_type("Token"), &(talon_pool_options){sizeof(talon_pool_options), SIZE_MAX},
                                     &other, &error),
                   TALON_ERROR_LIMIT, "at most");
    assert_ok(talon_pool_remove(pool, &error));
    other = pool_of(own_type("Node"), 0);
    assert_ok(talon_pool_remove(pool, &error));
    assert_int_equal(talon_pool_get_statistics(pool).capacity, 0);
    assert_int_equal(talon_pool_get_statistics(other).capacity, TALON_POOL_DEFAULT_CAPACITY);
    assert_ok(talon_pool_remove(other, &error));
}

/// The GNU runtime loses a few bytes as it loads. LeakSanitizer finds this function by its name.
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:objc_malloc\n";
}

static void an_objective_c_class_is_refused(void **state) {
    void *objc = dlopen("libobjc.so.4", RTLD_NOW | RTLD_GLOBAL);
    if (!objc)
        skip();
    const talon_class *type = ((const talon_class *(*)(const char *))dlsym(objc, "objc_getClass"))("Object");
    talon_pool *pool = NULL;
    talon_initializer *initializer = NULL;
    assert_refused(talon_pool_create(type, NULL, &pool, &error), TALON_ERROR_UNSUPPORTED,
                   "cannot pool Object: it is rooted in Objective-C");
    assert_refused(talon_initializer_prepare(type, "init()", NULL, &initializer, &error), TALON_ERROR_UNSUPPORTED,
                   "Objective-C");
    assert_int_equal(talon_class_get_instance_size(type), 0);
}

static const talon_class *watched;
static int made_count, freed_count;

static void count_made(talon_object *object, const talon_class *type, size_t size, const void *caller) {
    made_count += type == watched && size == talon_class_get_instance_size(type) && caller;
}

static void count_freed(talon_object *object, const talon_class *type) {
    freed_count += type == watched;
}

static void a_watcher_sees_each_object_once(void **state) {
    static const tl_allocation_watcher watcher = {count_made, count_freed};
    talon_object *none = NULL;
    watched = own_type("Savings");
    made_count = freed_count = 0;
    assert_ok(tl_allocation_watch(&watcher, &error));
    talon_object_release(make(watched, "init(balance:)", INT(1)));
    assert_ok(talon_object_create(watched, "init(positive:)", ONE(0), 1, &none, NULL, &error));
    talon_pool *pool = pool_of(watched, 0);
    for (int round = 0; round < 2; round++)
        talon_object_release(make(watched, "init(balance:)", INT(1)));
    assert_ok(tl_allocation_unwatch(&error));
    talon_object_release(make(watched, "init(balance:)", INT(1)));
    assert_statistics(pool, 2, 1, 1);
    assert_ok(talon_pool_remove(pool, &error));
    assert_int_equal(made_count, 4);
    assert_int_equal(freed_count, 4);
}

static void a_library_loaded_later_uses_it(void **state) {
    talon_pool *pool = pool_of(own_type("Particle"), 0);
    talon_object *(*make_late)(void) = (talon_object * (*)(void)) dlsym(load("Branch"), "branch_make_particle");
    talon_object_release(make_late());
    talon_object_release(make_late());
    assert_statistics(pool, 1, 1, 1);
    assert_ok(talon_pool_remove(pool, &error));
}

int main(void) {
    const struct CMUnitTest common[] = {
        STORE_TEST(a_dead_objects_memory_goes_to_the_next),
        STORE_TEST(it_is_bounded_and_drains),
        STORE_TEST(what_is_still_referred_to_is_not_reused),
        STORE_TEST(what_dies_on_another_thread_comes_back),
        STORE_TEST(bad_input_is_refused),
        STORE_TEST(a_watcher_sees_each_object_once),
    };
    const struct CMUnitTest resilient[] = {
        STORE_TEST(a_library_loaded_later_uses_it),
        STORE_TEST(an_objective_c_class_is_refused),
        STORE_TEST(many_pools_keep_their_classes_apart),
        STORE_TEST(threads_share_it_while_it_is_drained_and_removed),
    };
    RUN_STORE_TESTS(common, resilient);
}
