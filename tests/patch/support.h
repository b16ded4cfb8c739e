// What the tests of patching share.
#ifndef TESTS_PATCH_SUPPORT_H
#define TESTS_PATCH_SUPPORT_H

#include "expect.h"
#include "forms.h"
#include "os/pages.h"
#include "os/threads.h"
#include "patch/thunk.h"
#include "patch/transaction.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static function *_Atomic original;
static atomic_long fired;
/// What form_callback() does besides adding.
static void (*on_callback)(void);

static inline long count_and_pass(long a, long b) {
    fired++;
    return original(a, b);
}

long form_callback(long a, long b) {
    if (on_callback)
        on_callback();
    __asm__ volatile("" ::: "memory");
    return a + b;
}

/// Prepares an entry, and has count_and_pass() go on to it.
static inline tl_entry *prepare(function *code) {
    tl_entry *entry;
    assert_ok(tl_entry_prepare((const void *)code, 0, &entry, &error));
    original = (function *)tl_entry_original(entry);
    return entry;
}

/// A thunk that leads to `destination`.
static inline const void *thunk_to(const void *destination, const void *near) {
    tl_thunk thunk;
    assert_ok(tl_thunk_allocate(near, &thunk, &error));
    *(const void **)thunk.record = destination;
    return thunk.code;
}

static inline talon_status arm(tl_entry *entry, const void *destination) {
    tl_transaction transaction = {0};
    tl_transaction_arm(&transaction, entry, destination);
    return tl_transaction_commit(&transaction, &error);
}

static inline talon_status disarm(tl_entry *entry) {
    tl_transaction transaction = {0};
    tl_transaction_disarm(&transaction, entry);
    return tl_transaction_commit(&transaction, &error);
}

/// All the code of forms_*.S, as it was when first asked for.
static inline bool forms_are_intact(void) {
    static uint8_t saved[8192];
    static size_t size;
    if (!size) {
        size = (size_t)((const uint8_t *)loops_around_call - (const uint8_t *)plus_one);
        assert_true(size <= sizeof saved);
        memcpy(saved, (const void *)plus_one, size);
    }
    return memcmp(saved, (const void *)plus_one, size) == 0;
}

/// The bytes that are both writable and executable. Valgrind's own come and go, so there only the forms count.
static inline size_t writable_code(void) {
    tl_regions regions;
    size_t size = 0;
    assert_ok(tl_regions_open(&regions, &error));
    for (tl_region region = {0}; tl_regions_seek(&regions, region.end, &region);) {
#ifdef TESTS_EMULATED
        if ((uintptr_t)framed - region.start >= region.end - region.start)
            continue;
#endif
        if (region.protection & TL_PAGE_WRITE && region.protection & TL_PAGE_EXECUTE)
            size += region.end - region.start;
    }
    tl_regions_close(&regions);
    return size;
}

static inline unsigned protection_at(const void *address) {
    tl_region region;
    assert_ok(tl_region_at((uintptr_t)address, &region, &error));
    return region.protection;
}

static inline void *rest(void *unused) {
    for (;;)
        pause();
    return unused;
}

/// From here on the process has another thread, asleep.
static inline void start_company(void) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, rest, NULL), 0);
    pthread_detach(thread);
}

enum {
    CHILD_SKIPS = 77
};

/// Runs `body` in a copy of this process, where a failed assertion aborts, and gives its exit status.
static inline int in_child(int (*body)(long), long argument) {
    fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        for (int number = 1; number < SIGUSR2; number++)
            signal(number, SIG_DFL);
        _exit(body(argument));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

#endif
