// The walk through a trace's events. read_threads.c decides which event comes next, and read_calls.c what it does to
// the stacks of threads and tasks.
//
// Time goes, as it passes, to the self time of the stack on top; totals are summed afterwards. A sync call made by an
// async one lies on its thread's stack but hangs under the task's: it is "adopted". When it ends, its time is taken
// out of the async call's self time, and given to the frame beneath it on the thread, which has no other record of it.
#ifndef TL_TRACE_READ_WALK_H
#define TL_TRACE_READ_WALK_H

#include "trace/read.h"

TALON_BEGIN

/// Bits of tl_open_call.marks.
enum {
    TL_CALL_ADOPTED = 1 << 0,
    TL_CALL_BOTTOM = 1 << 1, ///< the empty stack, which is never popped
    TL_CALL_MERGED = 1 << 2, ///< more of the call beneath it, as a clone is of its thunk: it shares that stack
    TL_CALL_COUNTED = 1 << 3,
};

typedef struct tl_open_call {
    uint32_t stack;
    uint16_t flags; ///< of its piece of code
    uint16_t marks;
    uint64_t start; ///< unset by tl_run_short_events(), whose calls never need it
} tl_open_call;

/// The open calls of a thread or a task.
typedef struct tl_track {
    TL_ARRAY(tl_open_call) calls;
    uint64_t charged; ///< the time up to which self time has been given out
    uint64_t task;    ///< 0 for a thread
} tl_track;

typedef struct tl_walked_thread {
    tl_stream stream;
    tl_track track;
    uint32_t number;
    uint64_t due;      ///< no event of its that concerns other threads comes before this
    uint64_t task;     ///< that it is running, or 0
    size_t task_depth; ///< how many open calls it had when it took that task up; 0 with no task
    /// What the next call to end gave, for the listener.
    tl_text result;
    talon_trace_event_kind ending;
    bool has_result;
} tl_walked_thread;

typedef struct tl_walk {
    talon_trace_reader *reader;
    const talon_trace_read_options *options;
    uint32_t *TALON_NULLABLE children; ///< a hash table of stacks, by parent and function
    size_t children_mask;
    uint32_t last_entered;
    tl_map tasks; ///< a task's number to its tl_track
    tl_map *live;
    /// The listener hears of a call when it is clear that no more arguments follow.
    talon_trace_event entering;
    bool is_entering, takes_arguments;
    tl_text arguments;
    bool stopped, out_of_memory;
} tl_walk;

bool tl_track_init(tl_track *track, uint64_t now);

/// Applies the short events at the front of the thread's stream that concern no listener and no other thread.
void tl_run_short_events(tl_walk *walk, tl_walked_thread *thread);

/// Whether every earlier event of the other threads must be applied before this one.
bool tl_event_is_ordered(const tl_walk *walk, const tl_walked_thread *thread, const tl_event *event);

void tl_apply_event(tl_walk *walk, tl_walked_thread *thread, const tl_event *event);

/// Tells the listener of a call that it has not heard of yet.
void tl_announce_call(tl_walk *walk);

/// Ends all the open calls of a track. `thread` is the one whose track it is, if any.
void tl_track_abandon(tl_walk *walk, tl_walked_thread *TALON_NULLABLE thread, tl_track *track, uint64_t now);

void tl_task_free(tl_track *task);

TALON_END

#endif
