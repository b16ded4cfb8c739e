// Times small commits, alone and while eight threads call the function, beside the system calls that they must make.
#include "os/clock.h"
#include "os/pages.h"
#include "patch/thunk.h"
#include "patch/transaction.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

enum {
    ROUNDS = 5000,
    CYCLES = 20000,
    CALLERS = 8,
    FUNCTIONS = 3,
};

#define ON_ITS_OWN_PAGE(name)                                                                                          \
    static __attribute__((noinline, aligned(16384))) long name(long value) {                                           \
        return labs(value) + (long)__builtin_frame_address(0) % 2 + __LINE__;                                          \
    }

ON_ITS_OWN_PAGE(first)
ON_ITS_OWN_PAGE(second)
ON_ITS_OWN_PAGE(third)

static long (*const functions[FUNCTIONS])(long) = {first, second, third};
static tl_entry *entries[FUNCTIONS];
static tl_thunk thunks[FUNCTIONS];
static atomic_bool stopping;
static talon_error error;

static void require(bool holds) {
    if (!holds) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void commit(bool armed, size_t count) {
    tl_transaction transaction = {0};
    for (size_t i = 0; i < count; i++) {
        if (armed)
            tl_transaction_arm(&transaction, entries[i], thunks[i].code);
        else
            tl_transaction_disarm(&transaction, entries[i]);
    }
    tl_transaction_store(&transaction, &functions[0], (const void *)first);
    require(tl_transaction_commit(&transaction, &error) == TALON_OK);
}

static void change_protections(void) {
    for (int writable = PROT_WRITE; writable >= 0; writable -= PROT_WRITE) {
        for (size_t i = 0; i < FUNCTIONS; i++)
            mprotect((void *)functions[i], tl_page_size(), PROT_READ | PROT_EXEC | writable);
        mprotect((void *)tl_page_floor((uintptr_t)functions), tl_page_size(), PROT_READ | writable);
    }
}

static void *call(void *unused) {
    long (*volatile function)(long) = first;
    for (const long expected = function(1); !stopping;)
        require(function(1) == expected);
    return unused;
}

static uint64_t own_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

int main(void) {
    for (size_t i = 0; i < FUNCTIONS; i++) {
        require(tl_entry_prepare((const void *)functions[i], 0, &entries[i], &error) == TALON_OK &&
                tl_thunk_allocate((const void *)functions[i], &thunks[i], &error) == TALON_OK);
        *(const void **)thunks[i].record = tl_entry_original(entries[i]);
    }
    const uint64_t start = own_time();
    for (int round = 0; round < ROUNDS; round++)
        commit(round % 2 == 0, FUNCTIONS);
    const uint64_t committed = own_time();
    for (int round = 0; round < ROUNDS; round++)
        change_protections();
    printf("commit_ns=%zu floor_ns=%zu ", (size_t)(committed - start) / ROUNDS,
           (size_t)(own_time() - committed) / ROUNDS);

    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        require(pthread_create(&threads[i], NULL, call, NULL) == 0);
    const uint64_t wall = tl_clock_now(), own = own_time();
    for (int cycle = 0; cycle < 2 * CYCLES; cycle++)
        commit(cycle % 2 == 0, 1);
    printf("cycles=%d wall_ns=%zu own_ns=%zu\n", CYCLES, (size_t)(tl_clock_now() - wall), (size_t)(own_time() - own));
    stopping = true;
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
