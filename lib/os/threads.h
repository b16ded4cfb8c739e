// The other threads of this process, as a patcher must see them. No thread is ever sent a signal.
#ifndef TL_OS_THREADS_H
#define TL_OS_THREADS_H

#include "base/error.h"

TALON_BEGIN

/// The system's number for the calling thread, as debuggers and profilers show it.
uint64_t tl_thread_id(void);

/// Whether the calling thread is the only one. One that has just ended may still count.
bool tl_single_threaded(void);

/// The same, from the system each time.
bool tl_threads_ask_if_alone(void);

/// Returns once no thread can run an instruction that it fetched before the call.
void tl_threads_refetch(void);

/// Acts as a full memory barrier on every other thread.
void tl_threads_fence(void);

/// The addresses strictly between `after` and `before`.
typedef struct tl_span {
    uintptr_t after, before;
} tl_span;

/// `spans` are sorted, and do not overlap.
static inline bool tl_spans_contain(const tl_span *TALON_NULLABLE spans, size_t count, uintptr_t address) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (spans[middle].before <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && spans[low].after < address;
}

enum {
    TL_HOLD_MILLISECONDS = 2000
};

/// Waits until no other thread is in, or about to return into, any of the sorted `spans`, whose ways in the caller has
/// barred. Fails if one stays there for TL_HOLD_MILLISECONDS.
///
/// Where tl_pages_open() gives drafts, it also stops every other thread, so that the drafts appear at one moment. So
/// from success until tl_threads_release() the caller takes no lock, and nothing from the heap.
talon_status tl_threads_hold(const tl_span *TALON_NULLABLE spans, size_t count, talon_error *TALON_NULLABLE error);

void tl_threads_release(void);

/// The library's one lock for changing the process. A thread may take it again while it holds it. fork() waits for it,
/// so a child never sees half a change.
void tl_lock(void);
void tl_unlock(void);

TALON_END

#endif
