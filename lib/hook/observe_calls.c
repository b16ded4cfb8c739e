// What happens when an observed function is entered and left.
#include "hook/observation.h"

#include "arch/signing.h"
#include "hook/ledger.h"

#include <stdlib.h>
#include <string.h>

enum {
    SCRATCH_BYTES = 256,
    /// More observers than this on one function are not told apart from recursion.
    MOST_FORWARDERS_SEARCHED = 64,
};

/// What `after` needs of a call.
typedef struct pending {
    tl_site *site;
    tl_observation *observation;
    uint32_t seat;
    uint64_t data;
    tl_frame entry; ///< Its `stack` is a copy on the heap, if the site has stack arguments.
} pending;

typedef struct plain_call {
    tl_wrap_call wrap;
    /// For a site that forwards: the one further out on this thread, and the last stage that this call has reached.
    struct plain_call *outer_forwarder;
    const void *function;
    uint8_t stage;
    pending pending;
} plain_call;

typedef struct async_call {
    tl_wrap_async wrap;
    pending pending;
} async_call;

/// What a caller resumes a `_read` or `_modify` with. Its convention is C's on both CPUs.
typedef void continuation(void *buffer, uintptr_t is_aborted);

/// An access that has yielded. The ledger has it under its coroutine's buffer.
typedef struct access {
    struct access *inner; ///< The observer beneath this one, on the same access.
    continuation *resume;
    pending pending;
} access;

_Static_assert(sizeof(plain_call) <= TL_WRAP_LARGE_BYTES, "it fits a large record");

tl_wrap_enter tl_observe_enter;

static TL_WRAP_THREAD_LOCAL plain_call *innermost_forwarder;

static inline void count(tl_observation *observation, uint32_t seat, size_t change) {
    size_t *calls = &observation->counters[seat].calls;
    if (__builtin_expect(seat == TL_WRAP_SHARED_SEAT, false))
        __atomic_add_fetch(calls, change, __ATOMIC_SEQ_CST);
    else
        __atomic_store_n(calls, __atomic_load_n(calls, __ATOMIC_RELAXED) + change, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void count_out(tl_observation *observation, uint32_t seat) {
    count(observation, seat, (size_t)-1);
    if (__builtin_expect(!__atomic_load_n(&observation->is_live, __ATOMIC_RELAXED), false))
        tl_observation_collect(observation);
}

/// Keeps the site as it is until count_out(). False if the link's hook is gone.
static inline bool count_in(uint32_t seat, const tl_site *site, const tl_link *link) {
    tl_observation *observation = __atomic_load_n(&site->observation, __ATOMIC_ACQUIRE);
    count(observation, seat, 1);
    const uintptr_t serial = (uintptr_t)__atomic_load_n(&link->data[TL_OBSERVE_SERIAL_WORD], __ATOMIC_RELAXED);
    if (__atomic_load_n(&observation->is_live, __ATOMIC_ACQUIRE) &&
        __atomic_load_n(&site->serial, __ATOMIC_ACQUIRE) == serial &&
        __atomic_load_n(&site->observation, __ATOMIC_RELAXED) == observation)
        return true;
    count_out(observation, seat);
    return false;
}

static inline __attribute__((always_inline)) void notify(talon_observer observer, void *context, const tl_site *site,
                                                         const tl_frame *entry, const tl_frame *exit, uint64_t *data) {
    uint64_t scratch[SCRATCH_BYTES / sizeof(uint64_t)];
    talon_observed observed = {site, entry, exit, data, tl_arena_over(scratch, sizeof scratch)};
    observer(&observed, context);
    if (__builtin_expect(observed.scratch.blocks != NULL, false))
        tl_arena_free(&observed.scratch);
}

/// The function may overwrite its stack arguments, and an async one pops them. Without a copy, `stack` is null.
static inline void keep(pending *call, tl_site *site, uint32_t seat, const tl_frame *entry) {
    call->site = site;
    call->observation = site->observation;
    call->seat = seat;
    call->data = 0;
    // Word by word, as they were just stored: a wider load would wait until those stores reach the cache.
    _Pragma("GCC unroll 16") for (size_t at = 0; at < offsetof(tl_frame, stack); at += sizeof(uint64_t)) *
        (uint64_t *)((char *)&call->entry + at) = *(const volatile uint64_t *)((const char *)entry + at);
    memcpy(call->entry.fpr, entry->fpr, sizeof entry->fpr);
    call->entry.stack = NULL;
    if (__builtin_expect(site->stack_size != 0, false) && (call->entry.stack = malloc(site->stack_size)))
        memcpy(call->entry.stack, entry->stack, site->stack_size);
}

/// For a call that may end on another thread. Whoever adds up the counters meets the shared one last, so it cannot miss
/// the call in both.
static void leave_the_thread(pending *call) {
    count(call->observation, TL_WRAP_SHARED_SEAT, 1);
    count(call->observation, call->seat, (size_t)-1);
    call->seat = TL_WRAP_SHARED_SEAT;
}

/// With no `exit`, the call is given up.
static inline __attribute__((always_inline)) void finish(pending *call, const tl_frame *exit) {
    tl_observation *observation = call->observation;
    if (exit && observation->after)
        notify(observation->after, observation->context, call->site, &call->entry, exit, &call->data);
    if (__builtin_expect(call->entry.stack != NULL, false))
        free(call->entry.stack);
    count_out(observation, call->seat);
}

static void end_access(void *buffer, uintptr_t is_aborted) {
    static const tl_frame no_results;
    tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_TALON);
    access *open = tl_ledger_get(buffer);
    tl_ledger_set(buffer, open->inner);
    tl_wrap_unhold(held);

    open->resume(buffer, is_aborted);

    held = tl_wrap_hold(TL_WRAP_IN_CALLBACK);
    finish(&open->pending, &no_results);
    free(open);
    tl_wrap_unhold(held);
}

/// Puts end_access() in place of the continuation that a coroutine has returned. False if it cannot, and then the call
/// ends at its yield. On arm64e the continuation is signed for its type, which is not known here.
static bool await_end_of_access(const pending *call, tl_frame *exit) {
#ifdef TL_POINTER_AUTH
    (void)call, (void)exit, (void)end_access;
    return false;
#else
    const void *buffer = (const void *)call->entry.gpr[0];
    access *open = malloc(sizeof *open);
    if (!open)
        return false;
    *open = (access){.inner = tl_ledger_get(buffer), .resume = (continuation *)exit->result_gpr[0], .pending = *call};
    if (!tl_ledger_set(buffer, open)) {
        free(open);
        return false;
    }
    leave_the_thread(&open->pending);
    exit->result_gpr[0] = (uintptr_t)end_access;
    return true;
#endif
}

static void leave_plain(tl_wrap_call *wrap, tl_frame *exit) {
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_CALLBACK);
    plain_call *call = (plain_call *)wrap;
    tl_site *site = call->pending.site;
    if (site->forwards)
        innermost_forwarder = exit ? call->outer_forwarder : NULL;
    if (!__atomic_load_n(&site->returns_no_x87, __ATOMIC_RELAXED) && exit && !exit->x87_count)
        __atomic_store_n(&site->returns_no_x87, true, __ATOMIC_RELAXED);
    if (site->shape != TL_SITE_COROUTINE || !exit || !site->observation->after ||
        !await_end_of_access(&call->pending, exit))
        finish(&call->pending, exit);
    tl_wrap_end(held.thread, wrap, TL_WRAP_LARGE);
    tl_wrap_unhold(held);
}

static void leave_async(tl_wrap_async *wrap, tl_frame *exit) {
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_CALLBACK);
    finish(&((async_call *)wrap)->pending, exit);
    free(wrap);
    tl_wrap_unhold(held);
}

/// Whether this entry only goes on with a call that has fired at an earlier site.
static bool is_forwarded(const tl_site *site) {
    plain_call *call = innermost_forwarder;
    for (size_t i = 0; call && call->function != site->function; i++)
        call = i < MOST_FORWARDERS_SEARCHED ? call->outer_forwarder : NULL;
    if (!call || call->stage >= site->stage)
        return false;
    call->stage = site->forwards ? site->stage : UINT8_MAX;
    return true;
}

/// Where memory runs out, neither callback runs, so that each `before` has its `after`.
static inline __attribute__((always_inline)) tl_wrap_call *enter(tl_wrap_thread *thread, tl_site *site,
                                                                 const tl_frame *entry) {
    tl_observation *observation = site->observation;
    const bool is_watched = !site->stage || !is_forwarded(site);
    const bool needs_return = is_watched && (observation->after || site->forwards);
    plain_call *plain = NULL;
    async_call *async = NULL;
    if (needs_return && site->shape == TL_SITE_ASYNC)
        async = malloc(sizeof *async);
    else if (needs_return)
        plain = (plain_call *)tl_wrap_begin(thread, TL_WRAP_LARGE, leave_plain);

    // The record is complete before `before` runs, which may end the thread.
    uint64_t own_data = 0;
    pending *call = plain ? &plain->pending : async ? &async->pending : NULL;
    if (call)
        keep(call, site, thread->seat, entry);
    if (observation->before && (needs_return ? call != NULL : is_watched))
        notify(observation->before, observation->context, site, entry, NULL, call ? &call->data : &own_data);

    if (async) {
        leave_the_thread(call);
        tl_wrap_await(entry, &async->wrap, leave_async);
    }
    if (!call)
        count_out(observation, thread->seat);
    if (!plain)
        return NULL;
    if (__atomic_load_n(&site->returns_no_x87, __ATOMIC_RELAXED))
        plain->wrap.on_return = tl_wrap_return_without_x87;
    if (site->forwards) {
        plain->outer_forwarder = innermost_forwarder;
        plain->function = site->function;
        plain->stage = site->stage;
        innermost_forwarder = plain;
    }
    return &plain->wrap;
}

tl_wrap_call *tl_observe_enter(tl_frame *entry, const tl_link *link) {
    if (tl_wrap_self.busy)
        return NULL;
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_CALLBACK);
    tl_site *site = __atomic_load_n(&link->data[TL_OBSERVE_SITE_WORD], __ATOMIC_RELAXED);
    tl_wrap_call *call = count_in(held.thread->seat, site, link) ? enter(held.thread, site, entry) : NULL;
    tl_wrap_unhold(held);
    return call;
}
