// Running C code before a function and after it returns, with nothing known of its signature or convention.
//
// A link's code is a stub made by TL_WRAP_STUB. It saves the argument registers and calls a tl_wrap_enter. If that
// gives a tl_wrap_call, the rest of the chain is called, not jumped to, and the record's `leave` runs on the way back.
//
// The return address moves into the record, and the record into a callee-saved register, so the stack neither moves nor
// grows. Unwind tables describe that, for exceptions and debuggers. Walkers of frame pointers, Swift's crash reporter
// among them, read no tables. For them, when the caller's frame pointer is near, the return address stays where it is,
// and the call is made from a real frame that holds a copy of all below that pointer, and so of the stack arguments.
// Only the top sixteenth of a thread's stack is used that way, which bounds what deep recursion loses.
#ifndef TL_HOOK_WRAP_H
#define TL_HOOK_WRAP_H

#include "arch/frame.h"
#include "hook/link.h"

/// The word of tl_link.data that holds tl_wrap_reach(). The others are the client's.
#define TL_WRAP_REACH_WORD 3
#define TL_WRAP_LINK_REACH (TL_LINK_DATA + 8 * TL_WRAP_REACH_WORD)

#define TL_WRAP_CALL_NEXT_FREE 0
#define TL_WRAP_CALL_THREAD 8
#define TL_WRAP_CALL_RETURN_ADDRESS 16
#define TL_WRAP_CALL_SAVED_REGISTER 24
#define TL_WRAP_CALL_ON_RETURN 32
#define TL_WRAP_CALL_LEAVE 40
#define TL_WRAP_CALL_DATA 48

#define TL_WRAP_THREAD_BUSY 0
#define TL_WRAP_THREAD_FREE_SMALL 8
#define TL_WRAP_THREAD_FRAMED_LOW 24
#define TL_WRAP_THREAD_FRAMED_HIGH 32

/// Values of tl_wrap_thread.busy besides 0. While it is set, wrapped functions run as if they were not.
#define TL_WRAP_IN_CALLBACK 1
/// Talon's own bookkeeping, which only a signal handler can interrupt with a wrapped call.
#define TL_WRAP_IN_TALON 2

#ifdef __ASSEMBLER__
// clang-format off

// Defines the link code `name`, which calls the tl_wrap_enter `function`.
.macro TL_WRAP_STUB name, function
TL_FUNCTION \name
    TL_LANDING_PAD
#if defined(__x86_64__)
    leaq \function(%rip), %r10
#elif defined(__APPLE__)
    adrp x16, \function@PAGE
    add x16, x16, \function@PAGEOFF
#else
    adrp x16, \function
    add x16, x16, :lo12:\function
#endif
#ifdef __x86_64__
    jmp TL_SYMBOL(tl_wrap_entry)
#else
    b TL_SYMBOL(tl_wrap_entry)
#endif
TL_END \name
.endm

// Defines a constant pointer to a place inside a function, where Mach-O allows no symbol.
.macro TL_WRAP_ADDRESS name, place
#ifdef __APPLE__
    .const_data
    .p2align 3
    .globl _\name
    .private_extern _\name
_\name:
#else
    .section .data.rel.ro, "aw"
    .p2align 3
    .globl \name
    .hidden \name
\name:
#endif
    .quad \place
.endm

// clang-format on
#else

#include "call/task.h"

TALON_BEGIN

typedef struct tl_wrap_call tl_wrap_call;
typedef struct tl_wrap_thread tl_wrap_thread;

/// Gives a record from tl_wrap_begin() to see the return, or null to be done with the call. It must keep errno.
typedef tl_wrap_call *TALON_NULLABLE tl_wrap_enter(tl_frame *entry, const tl_link *link);

/// `exit` holds the results. It is null when an exception or the thread's end took the call away, and then the thread
/// may have lost its other thread-local data. It must keep errno, and call tl_wrap_end().
typedef void tl_wrap_leave(tl_wrap_call *call, tl_frame *TALON_NULLABLE exit);

/// A call that has not returned. A large record goes on past this header.
struct tl_wrap_call {
    tl_wrap_call *TALON_NULLABLE next_free;
    tl_wrap_thread *thread;
    const void *return_address;
    tl_wrap_call *TALON_NULLABLE saved_register; ///< The caller's value. A record only if the caller is a wrapper.
    void (*on_return)(void);                     ///< Assembly: tl_wrap_return, unless the client has better.
    tl_wrap_leave *TALON_NULLABLE leave;         ///< Null in a free record.
    uint64_t data[2];
};

typedef enum tl_wrap_size {
    TL_WRAP_SMALL,
    TL_WRAP_LARGE,
} tl_wrap_size;

enum {
    TL_WRAP_LARGE_BYTES = 512,
    TL_WRAP_SHARED_SEAT = 64,
};

/// Free records are a list and not a stack, so that longjmp() and swapcontext() cannot make two calls share one.
struct tl_wrap_thread {
    volatile uint32_t busy;
    /// Below TL_WRAP_SHARED_SEAT, no other living thread has it, so it can index counters that need no atomic
    /// operation. 0 until the thread is set up.
    uint32_t seat;
    tl_wrap_call *TALON_NULLABLE free[2];
    uintptr_t framed_low, framed_high; ///< The part of the stack in which real frames may be made.
    int *error_number;                 ///< &errno.
    struct tl_wrap_slab *TALON_NULLABLE slabs;
    void (*TALON_NULLABLE at_exit)(void); ///< The recorder's. It runs after every open call has been given up.
};

_Static_assert(offsetof(tl_wrap_call, next_free) == TL_WRAP_CALL_NEXT_FREE &&
                   offsetof(tl_wrap_call, thread) == TL_WRAP_CALL_THREAD &&
                   offsetof(tl_wrap_call, return_address) == TL_WRAP_CALL_RETURN_ADDRESS &&
                   offsetof(tl_wrap_call, saved_register) == TL_WRAP_CALL_SAVED_REGISTER &&
                   offsetof(tl_wrap_call, on_return) == TL_WRAP_CALL_ON_RETURN &&
                   offsetof(tl_wrap_call, leave) == TL_WRAP_CALL_LEAVE &&
                   offsetof(tl_wrap_call, data) == TL_WRAP_CALL_DATA &&
                   offsetof(tl_wrap_thread, busy) == TL_WRAP_THREAD_BUSY &&
                   offsetof(tl_wrap_thread, free[TL_WRAP_SMALL]) == TL_WRAP_THREAD_FREE_SMALL &&
                   offsetof(tl_wrap_thread, framed_low) == TL_WRAP_THREAD_FRAMED_LOW &&
                   offsetof(tl_wrap_thread, framed_high) == TL_WRAP_THREAD_FRAMED_HIGH,
               "the assembler's offsets are those of the structures");

#define TL_WRAP_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

extern __attribute__((visibility("hidden"))) TL_WRAP_THREAD_LOCAL tl_wrap_thread tl_wrap_self;

/// Ways back, for tl_wrap_call.on_return. The second is quicker, for functions known to return nothing in the x87.
void tl_wrap_return(void);
void tl_wrap_return_without_x87(void);

/// Call it before any link is installed. False when the system is out of thread keys or memory.
bool tl_wrap_prepare(void);

/// How far off a caller's frame pointer may be for the function at `entry` to get a real frame.
void *tl_wrap_reach(const void *TALON_NULLABLE entry, size_t size);

void tl_wrap_set_up(tl_wrap_thread *thread);
bool tl_wrap_refill(tl_wrap_thread *thread, tl_wrap_size size);

/// What tl_wrap_hold() saved.
typedef struct tl_wrap_held {
    tl_wrap_thread *thread;
    uint32_t busy, seat;
    int *error_place;
    int error_number;
} tl_wrap_held;

/// Marks this thread busy, and saves errno, until tl_wrap_unhold(). Holds nest.
static inline tl_wrap_held tl_wrap_hold(uint32_t busy) {
    tl_wrap_thread *thread = &tl_wrap_self;
    if (__builtin_expect(!thread->seat, false))
        tl_wrap_set_up(thread);
    const tl_wrap_held held = {thread, thread->busy, thread->seat, thread->error_number, *thread->error_number};
    thread->busy = busy;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return held;
}

static inline void tl_wrap_unhold(tl_wrap_held held) {
    if (__builtin_expect(*held.error_place != held.error_number, false))
        *held.error_place = held.error_number;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    held.thread->busy = held.busy;
}

/// A record, or null when memory runs out. The thread must be held, as for tl_wrap_end().
static inline tl_wrap_call *TALON_NULLABLE tl_wrap_begin(tl_wrap_thread *thread, tl_wrap_size size,
                                                         tl_wrap_leave *leave) {
    if (__builtin_expect(!thread->free[size], false) && !tl_wrap_refill(thread, size))
        return NULL;
    tl_wrap_call *call = thread->free[size];
    thread->free[size] = call->next_free;
    call->on_return = tl_wrap_return;
    call->leave = leave;
    return call;
}

static inline void tl_wrap_end(tl_wrap_thread *thread, tl_wrap_call *call, tl_wrap_size size) {
    call->leave = NULL;
    call->next_free = thread->free[size];
    thread->free[size] = call;
}

/// The wrapped call that has just ended in a jump to the function being entered, or null. Only for a tl_wrap_enter.
tl_wrap_call *TALON_NULLABLE tl_wrap_tail_caller(const tl_frame *entry);

/// Likewise, the wrapped call whose tail call `call` is.
tl_wrap_call *TALON_NULLABLE tl_wrap_tail_caller_of(const tl_wrap_call *call);

typedef struct tl_wrap_async tl_wrap_async;

/// `exit` holds the arguments of the continuation. It may free `call`, and must keep errno.
typedef void tl_wrap_async_leave(tl_wrap_async *call, tl_frame *exit);

/// An async call that has not returned. It begins as an async context does, so backtraces go on through it.
struct tl_wrap_async {
    tl_async_context way_back;
    tl_wrap_async_leave *leave;
};

/// For a tl_wrap_enter of an async function, which must then return null: has `leave` run at the final return, on
/// whichever thread that is. The context keeps its size, because only its way back is changed.
void tl_wrap_await(const tl_frame *entry, tl_wrap_async *call, tl_wrap_async_leave *leave);

TALON_END

#endif
#endif
