// What the parts of the recorder share: the recording, and each thread's stream into it. Assembly includes this file.
//
// Every recording has an epoch, which its links and open calls carry. They outlive it, and when their epoch is no
// longer the current one they do nothing. So a recording ends without waiting for any thread.
#ifndef TL_TRACE_RECORDER_H
#define TL_TRACE_RECORDER_H

#include "hook/wrap.h"
#include "trace/format.h"

/// Word 0 of a link's data is a tl_traced.
#define TL_RECORD_LINK_FUNCTION TL_LINK_DATA
#define TL_RECORD_LINK_EPOCH (TL_LINK_DATA + 4)

#define TL_STREAM_PLACE 0
#define TL_STREAM_DEPTH 0
#define TL_STREAM_EPOCH 4
#define TL_STREAM_LAST_TICKS 8
#define TL_STREAM_CHUNK 16
#define TL_STREAM_SHORT_LIMIT 24
#define TL_STREAM_TASK_DEPTH 28

#define TL_CHUNK_USED 8
#define TL_CHUNK_ENTRIES 20
#define TL_CHUNK_PAYLOAD 32

#ifndef __ASSEMBLER__

#include "arch/ticks.h"
#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "trace/writer.h"

TALON_BEGIN

enum {
    TL_TRACED_NUMBER_BITS = 24,
    TL_TRACED_MOST = 1 << TL_TRACED_NUMBER_BITS,
};

/// A function of one recording. It is one word, so that a link that is being reused never shows half of each.
typedef struct tl_traced {
    uint32_t number : TL_TRACED_NUMBER_BITS;
    uint32_t flags : 8; ///< TL_FUNCTION_*.
    uint32_t epoch;
} tl_traced;

/// Word 1 of a link's data is the function's symbol, or null.
enum {
    TL_RECORD_SYMBOL_WORD = 1
};

/// The mapped chunks of one thread. When it ends, the next new thread takes them over.
typedef struct tl_stream_chunks {
    struct tl_stream_chunks *TALON_NULLABLE next_spare;
    tl_chunk_header *TALON_NULLABLE events;
    TL_ARRAY(tl_chunk_header *TALON_NULLABLE) totals[2]; ///< Of functions and of classes, by page.
} tl_stream_chunks;

typedef struct tl_recording {
    tl_writer writer;
    uint32_t epoch;
    uint32_t flags; ///< TL_TRACE_*.
    uint32_t chunk_size;
    uint32_t stream_count;
    void (*TALON_NULLABLE stopped)(const char *message);

    // Under the recorder's lock.
    size_t references;
    tl_stream_chunks *TALON_NULLABLE spares;

    pthread_mutex_t tables_lock;
    tl_map classes;     ///< From metadata to its number.
    tl_map value_sites; ///< By the address of the function's symbol.
} tl_recording;

/// A depth in a thread's stack of traced calls.
typedef struct tl_place {
    uint32_t depth;
    uint32_t epoch;
} tl_place;

/// An async call that is open. The ledger maps each task to its innermost one.
typedef struct tl_task_call {
    tl_wrap_async async;
    struct tl_task_call *TALON_NULLABLE outer; ///< It may be of an earlier recording.
    const void *TALON_NULLABLE task;
    uint64_t task_number;
    tl_traced function;
    uint64_t start_ticks, inner_ticks;           ///< For totals.
    struct tl_value_call *TALON_NULLABLE values; ///< For the result.
} tl_task_call;

typedef struct tl_stream {
    tl_place place;
    uint64_t last_ticks;
    tl_chunk_header *TALON_NULLABLE chunk;
    uint32_t short_limit; ///< While the chunk's `used` is below it, a short event fits.
    uint32_t task_depth;  ///< A call entered at this depth or less may have been made by a task.

    tl_recording *TALON_NULLABLE recording;
    tl_stream_chunks *TALON_NULLABLE chunks;

    // What the last TL_EVENT_TASK said, and the state that it was worked out from.
    uint64_t said_task;
    uint32_t said_depth;
    const void *TALON_NULLABLE seen_task;
    uint64_t seen_changes;

    // For totals.
    tl_traced running;   ///< The innermost call, if the depth is not 0.
    uint64_t task_ticks; ///< When the call at `task_depth` began.
    const talon_class *TALON_NULLABLE last_class;
    uint32_t last_class_number;
} tl_stream;

_Static_assert(
    offsetof(tl_stream, place.depth) == TL_STREAM_DEPTH && offsetof(tl_stream, place.epoch) == TL_STREAM_EPOCH &&
        offsetof(tl_stream, last_ticks) == TL_STREAM_LAST_TICKS && offsetof(tl_stream, chunk) == TL_STREAM_CHUNK &&
        offsetof(tl_stream, short_limit) == TL_STREAM_SHORT_LIMIT &&
        offsetof(tl_stream, task_depth) == TL_STREAM_TASK_DEPTH && offsetof(tl_chunk_header, used) == TL_CHUNK_USED &&
        offsetof(tl_chunk_header, entries) == TL_CHUNK_ENTRIES && sizeof(tl_chunk_header) == TL_CHUNK_PAYLOAD &&
        sizeof(tl_traced) == sizeof(uint64_t) && sizeof(tl_place) == sizeof(uint64_t),
    "the assembler's offsets are those of the structures");

// recording.c

extern __attribute__((visibility("hidden"))) TL_WRAP_THREAD_LOCAL tl_stream tl_stream_self;

/// The epoch of the recording that takes events, or 0.
extern __attribute__((visibility("hidden"))) uint32_t tl_record_epoch;

/// Opens the file, and makes the recording the current one. There must be none.
talon_status tl_recording_begin(const char *path, uint32_t flags, uint64_t max_size,
                                void (*TALON_NULLABLE stopped)(const char *message),
                                tl_recording *TALON_NULLABLE *TALON_NONNULL result, talon_error *TALON_NULLABLE error);

/// For a process that is exiting: the file says that it is complete, and goes on taking events.
void tl_recording_mark_finished(tl_recording *recording);

/// Stops the file, and gives up the caller's reference.
void tl_recording_end(tl_recording *recording);

/// In the child of a fork: forgets the recording without touching its file.
void tl_recording_forget(void);

tl_stream *TALON_NULLABLE tl_stream_join(uint32_t epoch, bool counts);

/// This thread's stream into the recording of `epoch`, or null if that takes no more events. With `counts`, what is
/// lost thereby counts as dropped. The thread must be held.
static inline tl_stream *TALON_NULLABLE tl_stream_get(uint32_t epoch, bool counts) {
    tl_stream *stream = &tl_stream_self;
    if (stream->place.epoch == epoch && epoch == __atomic_load_n(&tl_record_epoch, __ATOMIC_RELAXED) && epoch)
        return stream;
    return tl_stream_join(epoch, counts);
}

/// Moves the stream's time on to now, and says by how much. Another core's counter can be a little behind, but time in
/// a stream never runs backwards.
static inline uint64_t tl_stream_advance(tl_stream *stream) {
    const uint64_t now = tl_ticks();
    const uint64_t delta = now > stream->last_ticks ? now - stream->last_ticks : 0;
    stream->last_ticks += delta;
    return delta;
}

/// Counts one dropped call. It is safe in a signal handler.
void tl_record_drop(void);

// record_events.c

/// Gives a new stream its chunk and first event. False if the file has stopped.
bool tl_events_begin(tl_stream *stream);
void tl_events_end(tl_stream *stream);

/// Writes a long event with up to two numbers, and then `text` as a string unless it is null.
void tl_events_put(tl_stream *stream, tl_event_kind kind, size_t count, uint64_t first, uint64_t second,
                   const tl_text *TALON_NULLABLE text);
void tl_events_enter(tl_stream *stream, uint32_t function);
void tl_events_exit(tl_stream *stream);

/// Appends a ULEB128 number, or a string, to the payload of a table.
void tl_table_add_number(tl_text *table, uint64_t number);
void tl_table_add_string(tl_text *table, const char *string);

/// Writes a table as one chunk, unless it is empty. False if memory ran out while it was being made.
bool tl_table_write(tl_recording *recording, tl_chunk_kind kind, uint32_t first, const tl_text *table);

// record_tasks.c

/// Counts the tasks that have got their first open call or lost their last. 0 until an async call is seen.
extern __attribute__((visibility("hidden"))) uint64_t tl_record_task_changes;

/// Looks for the concurrency runtime. False if it is absent: async calls then stand each on its own.
bool tl_tasks_prepare(void);

/// Pushes a call on the running task's stack. Null when memory runs out.
tl_task_call *TALON_NULLABLE tl_tasks_push(tl_stream *stream, tl_traced function);

/// Pops and frees it. `stream` is null if its recording has ended.
void tl_tasks_pop(tl_stream *TALON_NULLABLE stream, tl_task_call *call);

/// The call beneath `call` in the same recording.
static inline tl_task_call *TALON_NULLABLE tl_task_caller(const tl_task_call *call) {
    return call->outer && call->outer->function.epoch == call->function.epoch ? call->outer : NULL;
}

/// Whether what the thread does next may be the direct work of a task, and not of a traced call on its stack.
static inline bool tl_tasks_may_be_caller(const tl_stream *stream) {
    return stream->place.depth <= stream->task_depth && __atomic_load_n(&tl_record_task_changes, __ATOMIC_RELAXED);
}

/// The innermost open call of the task that this thread is running.
tl_task_call *TALON_NULLABLE tl_tasks_innermost(const tl_stream *stream);

/// Writes a TL_EVENT_TASK, if what the thread does next needs one.
void tl_tasks_announce(tl_stream *stream);

// record_totals.c

/// What tl_totals_exit() needs to know of the entry.
typedef struct tl_totals_frame {
    uint32_t caller : TL_TRACED_NUMBER_BITS;
    uint32_t caller_flags : 8;
    bool is_outermost;
} tl_totals_frame;

tl_totals_frame tl_totals_enter(tl_stream *stream, tl_traced function);
void tl_totals_exit(tl_stream *stream, tl_totals_frame frame);
void tl_totals_async_enter(tl_stream *stream, tl_task_call *call);
void tl_totals_async_exit(tl_stream *stream, const tl_task_call *call);
tl_class_totals *TALON_NULLABLE tl_totals_of_class(tl_stream *stream, uint32_t number);

/// Charges the time since the thread's last event to the call that is running.
void tl_totals_settle(tl_stream *stream);

void tl_totals_free(tl_stream_chunks *chunks);

// record_calls.c and record_*.S

/// The code for a link to `function`.
const void *tl_record_link_code(const tl_recording *recording, tl_traced function);

// record_values.c

/// A call whose result is still to be written.
typedef struct tl_value_call tl_value_call;

struct tl_code;

/// Notes a function, which has a symbol, whose values are to be written. False when memory runs out.
bool tl_values_expect(tl_recording *recording, const struct tl_code *code);

/// Writes the arguments of the call that has just been entered. The result is for tl_values_exit(), and may be null.
tl_value_call *TALON_NULLABLE tl_values_enter(tl_stream *stream, const char *symbol, const tl_frame *entry);

/// Writes the outcome if there are `stream` and `exit`, and frees `call`.
void tl_values_exit(tl_stream *TALON_NULLABLE stream, tl_value_call *call, const tl_frame *TALON_NULLABLE exit);

void tl_values_free(tl_recording *recording);

// record_objects.c

talon_status tl_objects_start(uint32_t epoch, talon_error *TALON_NULLABLE error);
talon_status tl_objects_stop(talon_error *TALON_NULLABLE error);

TALON_END

#endif
#endif
