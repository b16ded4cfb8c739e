// Other threads on Linux. They are watched, never stopped: a signal would miss those that block it, and would cut short
// the sleep of the rest.
#ifdef __linux__
#include "os/threads.h"
#include "os/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/membarrier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define NEVER_HAD_THREADS __libc_single_threaded
#else
#define NEVER_HAD_THREADS false
#endif

#define TASKS "/proc/self/task"

enum {
    MILLISECOND = 1000000,

    BATCH = 128,
    STACK_SEARCH = 64 << 10,
};

uint64_t tl_thread_id(void) {
    return (uint64_t)syscall(SYS_gettid);
}

bool tl_threads_ask_if_alone(void) {
    enum {
        LINKS_WITH_ONE_TASK = 3
    };
    struct stat tasks;
    return NEVER_HAD_THREADS || (stat(TASKS, &tasks) == 0 && tasks.st_nlink == LINKS_WITH_ONE_TASK);
}

/// A process registers once for each kind, and the kernel remembers it.
static bool barrier(int command, int registration) {
    return syscall(SYS_membarrier, command, 0, 0) == 0 ||
           (syscall(SYS_membarrier, registration, 0, 0) == 0 && syscall(SYS_membarrier, command, 0, 0) == 0);
}

void tl_threads_fence(void) {
    if (!barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)) {
        // Where a sandbox forbids the call, time does the same: no core holds back a store for this long.
        struct timespec left = {.tv_nsec = MILLISECOND};
        while (syscall(SYS_nanosleep, &left, &left) != 0 && errno == EINTR)
            continue;
    }
}

void tl_threads_refetch(void) {
    if (!barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE))
        tl_threads_fence();
}

/// Whether a word on the stack could be a way back in, as the saved registers of a signal handler hold.
static bool stack_leads_into(uintptr_t stack, const tl_span *spans, size_t count) {
    uintptr_t words[512];
    for (uintptr_t at = stack; at - stack < STACK_SEARCH;) {
        const size_t size = sizeof words - at % sizeof words;
        const struct iovec to = {words, size}, from = {(void *)at, size};
        if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != (ssize_t)size)
            return false;
        for (size_t i = 0; i < size / sizeof *words; i++)
            if (tl_spans_contain(spans, count, words[i]))
                return true;
        at += size;
    }
    return false;
}

typedef enum whereabouts {
    RUNNING,
    WAITS_INSIDE,
    OUTSIDE,
} whereabouts;

/// For a thread that is not running, the kernel's line ends with its stack pointer and its program counter.
static whereabouts locate(pid_t thread, const tl_span *spans, size_t count) {
    char text[256];
    (void)snprintf(text, sizeof text, TASKS "/%d/syscall", thread);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return RUNNING;
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    char *counter = strrchr(text, ' ');
    if (!counter)
        return RUNNING;
    *counter++ = '\0';
    const char *stack = strrchr(text, ' ');
    const bool inside = tl_spans_contain(spans, count, strtoull(counter, NULL, 16)) ||
                        (stack && stack_leads_into(strtoull(stack, NULL, 16) & ~(uintptr_t)7, spans, count));
    return inside ? WAITS_INSIDE : OUTSIDE;
}

typedef struct watched {
    pid_t thread;
    whereabouts place;
    uint64_t total_then, user_then; ///< Its times when it was first seen running; 0 before.
} watched;

/// False if the thread has ended.
static bool read_times(pid_t thread, uint64_t *total, uint64_t *user) {
    enum {
        THREAD_USER_TIME = 5,
        THREAD_TOTAL_TIME = 6
    };
    uint64_t *const results[] = {user, total};
    for (unsigned kind = THREAD_USER_TIME; kind <= THREAD_TOTAL_TIME; kind++) {
        struct timespec time = {0};
        if (syscall(SYS_clock_gettime, (clockid_t)(~(unsigned)thread << 3 | kind), &time) != 0 && errno == EINVAL)
            return false;
        *results[kind - THREAD_USER_TIME] = (uint64_t)time.tv_sec * 1000 * MILLISECOND + (uint64_t)time.tv_nsec + 1;
    }
    return true;
}

/// A thread that keeps running has left a few straight instructions once it has had some time on a core. All of that
/// could have gone on one page fault, so it must also have been caught in user mode, which a timer samples, or have had
/// far longer than a fault takes.
static bool has_left(watched *w, const tl_span *spans, size_t count) {
    enum {
        SOME_TIME = MILLISECOND / 5,
        LONG_TIME = 50 * MILLISECOND
    };
    uint64_t total, user;
    if (!read_times(w->thread, &total, &user))
        return true;
    w->place = locate(w->thread, spans, count);
    if (w->place != RUNNING || !w->total_then) {
        w->total_then = w->place == RUNNING ? total : 0;
        w->user_then = user;
        return w->place == OUTSIDE;
    }
    return total - w->total_then >= (user != w->user_then ? SOME_TIME : LONG_TIME);
}

static talon_status wait_for(watched *threads, size_t left, const tl_span *spans, size_t count, talon_error *error) {
    enum {
        PATIENCE_WITH_RUNNERS = 10 ///< A busy machine gives them little time.
    };
    for (const uint64_t start = tl_clock_now(); left;) {
        const uint64_t waited = (tl_clock_now() - start) / MILLISECOND;
        for (size_t i = left; i-- > 0;) {
            if (has_left(&threads[i], spans, count))
                threads[i] = threads[--left];
            else if (waited >
                     (uint64_t)TL_HOLD_MILLISECONDS * (threads[i].place == RUNNING ? PATIENCE_WITH_RUNNERS : 1))
                return tl_fail(error, TALON_ERROR_UNPATCHABLE,
                               "thread %d may have stopped in the instructions to be replaced; try again once it runs",
                               threads[i].thread);
        }
        if (left)
            syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = MILLISECOND / 2}, NULL);
    }
    return TALON_OK;
}

static talon_status wait_for_listed(int folder, const tl_span *spans, size_t count, talon_error *error) {
    enum {
        SHORTEST_RECORD = 24
    };
    _Alignas(struct dirent64) char records[BATCH * SHORTEST_RECORD];
    const pid_t self = (pid_t)tl_thread_id();
    for (long size; (size = syscall(SYS_getdents64, folder, records, sizeof records)) != 0;) {
        if (size < 0)
            return tl_fail_errno(error, "cannot list the threads of this process");
        watched threads[BATCH];
        size_t listed = 0;
        for (long at = 0; at < size;) {
            unsigned short length;
            memcpy(&length, records + at + offsetof(struct dirent64, d_reclen), sizeof length);
            const pid_t thread = (pid_t)strtol(records + at + offsetof(struct dirent64, d_name), NULL, 10);
            if (thread > 0 && thread != self)
                threads[listed++] = (watched){.thread = thread};
            at += length;
        }
        TL_TRY(wait_for(threads, listed, spans, count, error));
    }
    return TALON_OK;
}

talon_status tl_threads_hold(const tl_span *spans, size_t count, talon_error *error) {
    if (!count)
        return TALON_OK;
    const int folder = open(TASKS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return tl_fail_errno(error, "cannot list the threads of this process");
    const talon_status status = wait_for_listed(folder, spans, count, error);
    close(folder);
    return status;
}

void tl_threads_release(void) {}

#endif
