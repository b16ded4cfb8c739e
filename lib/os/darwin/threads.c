// Other threads on Darwin. Suspending one neither needs a signal nor ends its sleep.
#ifdef __APPLE__
#include "os/threads.h"
#include "os/clock.h"

#include <mach/mach.h>
#include <pthread.h>
#include <time.h>

enum {
    MILLISECOND = 1000000,
};

/// The kernel maps the array, so listing takes nothing from the heap.
typedef struct thread_list {
    thread_act_array_t ports;
    mach_msg_type_number_t count;
} thread_list;

/// Those that are suspended, and null ports for the rest. tl_lock() guards it.
static thread_list held;

static bool list_threads(thread_list *list) {
    return task_threads(mach_task_self(), &list->ports, &list->count) == KERN_SUCCESS;
}

static void free_list(thread_list *list) {
    for (mach_msg_type_number_t i = 0; i < list->count; i++)
        if (list->ports[i] != MACH_PORT_NULL)
            mach_port_deallocate(mach_task_self(), list->ports[i]);
    if (list->count)
        vm_deallocate(mach_task_self(), (vm_address_t)list->ports, list->count * sizeof *list->ports);
    *list = (thread_list){0};
}

static bool is_self(thread_act_t thread) {
    // Not from libpthread, which may take a lock that a suspended thread holds.
    const thread_act_t self = mach_thread_self();
    mach_port_deallocate(mach_task_self(), self);
    return thread == self;
}

/// The kernel takes the thread off its core to answer. A signal to the caller can end the wait for that early.
static bool read_state(thread_act_t thread, thread_state_flavor_t flavor, void *state, mach_msg_type_number_t words) {
    kern_return_t result;
    do {
        mach_msg_type_number_t count = words;
        result = thread_get_state(thread, flavor, state, &count);
    } while (result == KERN_ABORTED);
    return result == KERN_SUCCESS;
}

/// 0 if the thread has ended.
static uintptr_t program_counter(thread_act_t thread) {
#ifdef __x86_64__
    x86_thread_state64_t state;
    return read_state(thread, x86_THREAD_STATE64, &state, x86_THREAD_STATE64_COUNT) ? state.__rip : 0;
#else
    arm_thread_state64_t state;
    if (!read_state(thread, ARM_THREAD_STATE64, &state, ARM_THREAD_STATE64_COUNT))
        return 0;
    return (uintptr_t)arm_thread_state64_get_pc(state);
#endif
}

uint64_t tl_thread_id(void) {
    uint64_t id = 0;
    pthread_threadid_np(NULL, &id);
    return id;
}

bool tl_threads_ask_if_alone(void) {
    thread_list list = {0};
    const bool alone = list_threads(&list) && list.count == 1;
    free_list(&list);
    return alone;
}

void tl_threads_fence(void) {
    thread_list list = {0};
    if (!list_threads(&list)) {
        // No core holds back a store for this long.
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
        return;
    }
    for (mach_msg_type_number_t i = 0; i < list.count; i++)
        if (!is_self(list.ports[i]))
            program_counter(list.ports[i]);
    free_list(&list);
}

/// Code changes only while the other threads are held, and each fetches anew when it leaves the kernel.
void tl_threads_refetch(void) {}

void tl_threads_release(void) {
    for (mach_msg_type_number_t i = 0; i < held.count; i++)
        if (held.ports[i] != MACH_PORT_NULL)
            thread_resume(held.ports[i]);
    free_list(&held);
}

static bool is_held(thread_act_t thread) {
    for (mach_msg_type_number_t i = 0; i < held.count; i++)
        if (held.ports[i] == thread)
            return true;
    return false;
}

/// Suspends the threads of a new list. False if there may be more, because one of them was not held before.
static bool hold_listed(void) {
    thread_list list = {0};
    if (!list_threads(&list))
        return false;
    bool complete = true;
    for (mach_msg_type_number_t i = 0; i < list.count; i++) {
        if (is_self(list.ports[i]) || thread_suspend(list.ports[i]) != KERN_SUCCESS) {
            mach_port_deallocate(mach_task_self(), list.ports[i]);
            list.ports[i] = MACH_PORT_NULL;
        } else {
            complete &= is_held(list.ports[i]);
        }
    }
    // Suspensions are counted, so those that are on both lists stay suspended.
    tl_threads_release();
    held = list;
    return complete;
}

static bool all_are_outside(const tl_span *spans, size_t count) {
    for (mach_msg_type_number_t i = 0; i < held.count && count; i++)
        if (held.ports[i] != MACH_PORT_NULL && tl_spans_contain(spans, count, program_counter(held.ports[i])))
            return false;
    return true;
}

talon_status tl_threads_hold(const tl_span *spans, size_t count, talon_error *error) {
    enum {
        LISTINGS = 8
    };
    const uint64_t deadline = tl_clock_now() + (uint64_t)TL_HOLD_MILLISECONDS * MILLISECOND;
    do {
        bool complete = false;
        for (int listing = 0; listing < LISTINGS && !complete; listing++)
            complete = hold_listed();
        if (complete && all_are_outside(spans, count))
            return TALON_OK;
        tl_threads_release();
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND / 2}, NULL);
    } while (tl_clock_now() < deadline);
    return tl_fail(error, TALON_ERROR_UNPATCHABLE,
                   "a thread may have stopped in the instructions to be replaced; try again once it runs");
}

#endif
