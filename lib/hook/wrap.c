#include "hook/wrap.h"

#include "os/stack.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __ELF__
#include <unwind.h>
#endif

enum {
    SLAB_BYTES = 64 * 1024,
    /// Records are threaded on the free list a few at a time, so that a slab's pages are touched only when needed.
    REFILL_BYTES = 4096,
    FRAMED_FRACTION = 16,
    FRAMED_MOST_BYTES = 1 << 20,
    COPY_OVERRUN = 32,
    /// Copying costs time, so code that keeps no frame pointers itself gets a real frame only when that is cheap.
    FAR_REACH = 4096,
    NEAR_REACH = 128,
    /// Below the first stack argument, as tl_wrap_entry lays them out.
    ENTRY_RETURN_ADDRESS = 8,
    ENTRY_SAVED_REGISTER = 32,
};

/// The header takes the place of the first record.
struct tl_wrap_slab {
    struct tl_wrap_slab *next;
    size_t record_bytes;
    size_t used;
};

// Code in wrap_*.S.
void tl_wrap_resume(void);
extern const void *const tl_wrap_returned_in_place;

const void *tl_wrap_resumed(tl_frame *exit);

TL_WRAP_THREAD_LOCAL tl_wrap_thread tl_wrap_self;

static pthread_key_t exit_key;
static bool has_exit_key;
static uint64_t taken_seats = 1; ///< A bit for each. Seat 0 stands for none.

static tl_wrap_call *record_at(struct tl_wrap_slab *slab, size_t offset) {
    return (tl_wrap_call *)((char *)slab + offset);
}

/// A thread can end inside wrapped calls. Code that runs after this, in other destructors, sets the thread up anew.
static void end_thread(void *value) {
    tl_wrap_thread *thread = value;
    thread->busy = TL_WRAP_IN_TALON;
    for (struct tl_wrap_slab *slab = thread->slabs; slab; slab = slab->next) {
        for (size_t offset = slab->record_bytes; offset < slab->used; offset += slab->record_bytes) {
            tl_wrap_call *call = record_at(slab, offset);
            if (call->leave)
                call->leave(call, NULL);
        }
    }
    if (thread->at_exit)
        thread->at_exit();
    while (thread->slabs) {
        struct tl_wrap_slab *slab = thread->slabs;
        thread->slabs = slab->next;
        munmap(slab, SLAB_BYTES);
    }
    if (thread->seat < TL_WRAP_SHARED_SEAT)
        __atomic_and_fetch(&taken_seats, ~(UINT64_C(1) << thread->seat), __ATOMIC_RELEASE);
    *thread = (tl_wrap_thread){0};
}

static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
}

bool tl_wrap_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    return has_exit_key;
}

static uint32_t take_seat(void) {
    uint64_t taken = __atomic_load_n(&taken_seats, __ATOMIC_RELAXED);
    while (~taken) {
        const uint32_t seat = (uint32_t)__builtin_ctzll(~taken);
        if (__atomic_compare_exchange_n(&taken_seats, &taken, taken | UINT64_C(1) << seat, true, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED))
            return seat;
    }
    return TL_WRAP_SHARED_SEAT;
}

void tl_wrap_set_up(tl_wrap_thread *thread) {
    const int error_number = errno;
    const uint32_t busy = thread->busy;
    thread->busy = TL_WRAP_IN_TALON;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->error_number = &errno;
    if (!thread->seat)
        thread->seat = take_seat();
    if (tl_wrap_prepare())
        pthread_setspecific(exit_key, thread);
    uintptr_t low, high;
    if (tl_stack_bounds(&low, &high)) {
        const size_t share = (high - low) / FRAMED_FRACTION;
        thread->framed_low = high - (share < FRAMED_MOST_BYTES ? share : FRAMED_MOST_BYTES);
        thread->framed_high = high - COPY_OVERRUN;
    }
    errno = error_number;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->busy = busy;
}

/// The newest slab of records of this size if it has room, else a new one. mmap() is safe in a signal handler.
static struct tl_wrap_slab *slab_with_room(tl_wrap_thread *thread, size_t record_bytes) {
    struct tl_wrap_slab *slab = thread->slabs;
    while (slab && slab->record_bytes != record_bytes)
        slab = slab->next;
    if (slab && slab->used < SLAB_BYTES)
        return slab;
    slab = mmap(NULL, SLAB_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab == MAP_FAILED)
        return NULL;
    *slab = (struct tl_wrap_slab){.next = thread->slabs, .record_bytes = record_bytes, .used = record_bytes};
    thread->slabs = slab;
    return slab;
}

bool tl_wrap_refill(tl_wrap_thread *thread, tl_wrap_size size) {
    struct tl_wrap_slab *slab =
        slab_with_room(thread, size == TL_WRAP_SMALL ? sizeof(tl_wrap_call) : TL_WRAP_LARGE_BYTES);
    if (!slab)
        return false;
    do {
        tl_wrap_call *call = record_at(slab, slab->used);
        call->thread = thread;
        tl_wrap_end(thread, call, size);
        slab->used += slab->record_bytes;
    } while (slab->used % REFILL_BYTES);
    return true;
}

void *tl_wrap_reach(const void *entry, size_t size) {
#ifdef __x86_64__
    // A prologue that sets the frame pointer; or an entry that is already patched, and so no longer tells.
    static const uint8_t move_rsp_to_rbp[] = {0x48, 0x89, 0xe5};
    enum {
        JUMP = 0xe9,
        SEARCHED_BYTES = 48,
        SURELY_THERE = 4
    };
    const size_t searched = !size ? SURELY_THERE : size < SEARCHED_BYTES ? size : SEARCHED_BYTES;
    if (entry && *(const uint8_t *)entry != JUMP && !memmem(entry, searched, move_rsp_to_rbp, sizeof move_rsp_to_rbp))
        return (void *)NEAR_REACH;
#else
    (void)entry, (void)size;
#endif
    return (void *)FAR_REACH;
}

tl_wrap_call *tl_wrap_tail_caller(const tl_frame *entry) {
    const void *const *return_address = (const void *const *)(entry->stack - ENTRY_RETURN_ADDRESS);
    return *return_address == tl_wrap_returned_in_place ? *(tl_wrap_call **)(entry->stack - ENTRY_SAVED_REGISTER)
                                                        : NULL;
}

tl_wrap_call *tl_wrap_tail_caller_of(const tl_wrap_call *call) {
    return call->return_address == tl_wrap_returned_in_place ? call->saved_register : NULL;
}

#ifdef __ELF__

// Whoever unwinds has loaded an unwinder, so Talon need not link one.
#pragma weak _Unwind_GetGR

_Unwind_Reason_Code tl_wrap_personality(int version, _Unwind_Action actions, uint64_t exception_class,
                                        struct _Unwind_Exception *exception, struct _Unwind_Context *context);

/// Gives up the call that an exception or a thread's cancellation is passing through. The record stays readable until
/// the unwinder has stepped out of the frame, because nothing else on this thread runs before then.
_Unwind_Reason_Code tl_wrap_personality(int version, _Unwind_Action actions, uint64_t exception_class,
                                        struct _Unwind_Exception *exception, struct _Unwind_Context *context) {
#ifdef __x86_64__
    const int record_register = 3; // rbx
#else
    const int record_register = 19;
#endif
    (void)version, (void)exception_class, (void)exception;
    if ((actions & _UA_CLEANUP_PHASE) && _Unwind_GetGR) {
        tl_wrap_call *call = (tl_wrap_call *)_Unwind_GetGR(context, record_register);
        if (call->leave)
            call->leave(call, NULL);
    }
    return _URC_CONTINUE_UNWIND;
}

#endif

void tl_wrap_await(const tl_frame *entry, tl_wrap_async *call, tl_wrap_async_leave *leave) {
    tl_async_context *context = (tl_async_context *)entry->context;
    call->leave = leave;
    tl_async_context_link(&call->way_back, context->parent, context->resume);
    tl_async_context_link(context, call, (const void *)tl_wrap_resume);
}

const void *tl_wrap_resumed(tl_frame *exit) {
    tl_async_context *context = (tl_async_context *)exit->context;
    tl_wrap_async *call = (tl_wrap_async *)tl_pointer_strip(context->parent);
    tl_async_context_link(context, call->way_back.parent, call->way_back.resume);
    call->leave(call, exit);
    return tl_pointer_sign(context->resume, TL_SCHEMA_C_FUNCTION, NULL);
}
