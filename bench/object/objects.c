// Times each way to make and use an object, and prints "name nanoseconds" for each.
#include <talon/field.h>
#include <talon/object.h>
#include <talon/pool.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    COUNT = 200000,
    ROUNDS = 40,
    BURST = 1000
};

void particles_churn(intptr_t count);
void particles_churn_bystanders(intptr_t count);
talon_object *particles_make(intptr_t energy);
intptr_t particles_mirror(talon_object *particle, intptr_t count);
void *swift_retain(void *object);
void swift_release(void *object);

typedef void work(intptr_t count);

static talon_error error;
static const talon_class *particle_class;
static talon_initializer *initializer;
static talon_object *particle;

static void check(talon_status status) {
    if (status != TALON_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void share(intptr_t count) {
    while (count-- > 0)
        swift_release(swift_retain(particle));
}

static void bursts(intptr_t count) {
    talon_object *objects[BURST];
    for (; count > 0; count -= BURST) {
        for (intptr_t i = 0; i < BURST; i++)
            objects[i] = particles_make(i);
        for (intptr_t i = 0; i < BURST; i++)
            swift_release(objects[i]);
    }
}

static void create_prepared(intptr_t count) {
    const talon_value argument = talon_int_value(&count);
    for (talon_object *object; count > 0; count--) {
        check(talon_initializer_create(initializer, &argument, 1, &object, NULL, &error));
        talon_object_release(object);
    }
}

static void create_by_name(intptr_t count) {
    const talon_value argument = talon_int_value(&count);
    for (talon_object *object; count > 0; count--) {
        check(talon_object_create(particle_class, "init(energy:)", &argument, 1, &object, NULL, &error));
        talon_object_release(object);
    }
}

static void create_on_stack(intptr_t count) {
    const talon_value argument = talon_int_value(&count);
    _Alignas(16) char storage[64];
    for (talon_scope scope = {0}; count > 0; count--) {
        check(talon_scope_begin(&scope, storage, sizeof storage, initializer, &argument, 1, NULL, &error));
        check(talon_scope_end(&scope, &error));
    }
}

static void read_found(intptr_t count) {
    talon_stored_property field;
    intptr_t charge;
    const talon_value self = talon_object_value(&particle), destination = talon_int_value(&charge);
    check(talon_field_find(particle_class, "charge", &field, &error));
    while (count-- > 0)
        check(talon_field_copy(&field, self, destination, &error));
}

static void read_by_name(intptr_t count) {
    for (intptr_t charge; count > 0; count--)
        check(talon_object_copy_field(particle, "charge", talon_int_value(&charge), &error));
}

static void read_by_getter(intptr_t count) {
    for (intptr_t charge; count > 0; count--)
        check(talon_object_copy_property(particle, "charge", talon_int_value(&charge), &error));
}

static void read_by_mirror(intptr_t count) {
    particles_mirror(particle, count);
}

typedef struct job {
    work *what;
    intptr_t count;
    double nanoseconds;
} job;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void *run(void *argument) {
    job *self = argument;
    const double start = now();
    self->what(self->count);
    self->nanoseconds = (now() - start) / (double)self->count;
    return NULL;
}

/// The mean over the threads, which all run at once. There is always a second thread, so malloc takes its locks.
static double measure(work *what, intptr_t count, int thread_count) {
    pthread_t threads[2];
    job jobs[2] = {{what, count, 0}, {what, count, 0}};
    for (int i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, run, &jobs[i]) != 0)
            exit(1);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return (jobs[0].nanoseconds + jobs[1].nanoseconds) / thread_count;
}

static void report(const char *name, const char *variant, work *what, intptr_t count, int thread_count) {
    printf("%s%s %.2f\n", name, variant, measure(what, count, thread_count));
}

static void report_allocation(const char *variant) {
    report("one", variant, particles_churn, COUNT, 1);
    report("two", variant, particles_churn, COUNT, 2);
    report("bursts", variant, bursts, COUNT, 1);
    report("share", variant, share, COUNT, 1);
    report("bystander", variant, particles_churn_bystanders, COUNT, 1);
}

int main(void) {
    check(talon_class_find("Particles.Particle", &particle_class, &error));
    check(talon_initializer_prepare(particle_class, "init(energy:)", NULL, &initializer, &error));
    particle = particles_make(1);
    for (int round = 0; round < ROUNDS; round++) {
        talon_pool *pool;
        report_allocation("");
        check(talon_pool_create(particle_class, NULL, &pool, &error));
        report_allocation("-pooled");
        check(talon_pool_remove(pool, &error));
        report("prepared", "", create_prepared, COUNT, 1);
        report("named", "", create_by_name, COUNT, 1);
        report("stack", "", create_on_stack, COUNT, 1);
        report("field", "", read_found, COUNT, 1);
        report("field-named", "", read_by_name, COUNT, 1);
        report("getter-named", "", read_by_getter, COUNT, 1);
        report("mirror", "", read_by_mirror, COUNT / 50, 1);
    }
    return 0;
}
