/// The trace file, as the recorder writes it and the reader takes it. docs/trace-format.md explains the rules; this
/// header is the one place for the numbers. All is little-endian. The macros are also read by the assembler.
#ifndef TALON_TRACE_FORMAT_H
#define TALON_TRACE_FORMAT_H

#define TL_TRACE_MAGIC "TALONTRC"
#define TL_TRACE_MAGIC_SIZE 8
#define TL_TRACE_VERSION 1
/// Chunks begin at multiples of this.
#define TL_TRACE_ALIGNMENT 8

/// An event's first byte tells its form. Events are byte-aligned.
///
///     exit, 2 bytes     delta:15 | 0
///     enter, 4 bytes    function:18 | delta:12 | 01
///     long              kind:6 | 11, then delta and the kind's fields as ULEB128
#define TL_EVENT_EXIT_MASK 1
#define TL_EVENT_EXIT_TAG 0
#define TL_EVENT_EXIT_SIZE 2
#define TL_EVENT_EXIT_DELTA_SHIFT 1
#define TL_EVENT_EXIT_DELTA_BITS 15
#define TL_EVENT_TAG_MASK 3
#define TL_EVENT_ENTER_TAG 1
#define TL_EVENT_ENTER_SIZE 4
#define TL_EVENT_ENTER_DELTA_SHIFT 2
#define TL_EVENT_ENTER_DELTA_BITS 12
#define TL_EVENT_ENTER_FUNCTION_SHIFT 14
#define TL_EVENT_ENTER_FUNCTION_BITS 18
#define TL_EVENT_LONG_TAG 3
#define TL_EVENT_LONG_KIND_SHIFT 2

#ifndef __ASSEMBLER__

#include <stdint.h>

/// Bits of tl_trace_header.flags.
enum {
    /// Counts only: there are TL_CHUNK_*_TOTALS chunks and no events.
    TL_TRACE_TOTALS = 1 << 0,
    TL_TRACE_VALUES = 1 << 1,
    TL_TRACE_OBJECTS = 1 << 2,
};

/// Why the recording ended.
typedef enum tl_trace_state {
    /// It has not: the program is running, or crashed, or was killed.
    TL_TRACE_RECORDING = 0,
    TL_TRACE_FINISHED = 1,
    TL_TRACE_SIZE_LIMIT = 2,
    /// The file could not grow; tl_trace_header.error_number says why.
    TL_TRACE_WRITE_FAILED = 3,
} tl_trace_state;

typedef struct tl_trace_header {
    char magic[TL_TRACE_MAGIC_SIZE];
    uint32_t version;
    /// The offset of the first chunk.
    uint32_t header_size;
    uint32_t flags;
    /// A tl_trace_state.
    uint32_t state;
    /// The end of the last whole chunk. A shorter file was cut off; bytes past it mean nothing.
    uint64_t length;
    uint64_t ticks_per_second;
    uint64_t start_ticks;
    /// Zero until someone has seen the recording end. Events can follow it while the process exits.
    uint64_t end_ticks;
    /// The wall clock at start_ticks, in nanoseconds since 1970.
    uint64_t start_unix_ns;
    /// Calls and objects that were seen and not recorded, those after the recording stopped included.
    uint64_t dropped;
    uint32_t process_id;
    uint32_t error_number;
} tl_trace_header;

/// A string is its ULEB128 length and that many bytes, with no terminator. It is meant as UTF-8 but can be anything.
typedef enum tl_chunk_kind {
    /// One string: the program's name.
    TL_CHUNK_PROGRAM = 1,
    /// Functions numbered from `first`: ULEB128 TL_FUNCTION_* flags, then the name. Equal names are one function.
    TL_CHUNK_FUNCTIONS = 2,
    /// Classes numbered from `first`: the name.
    TL_CHUNK_CLASSES = 3,
    /// What was asked for and is not traced: two strings each, the name and the reason.
    TL_CHUNK_UNTRACED = 4,
    /// Events of the thread `stream`.
    TL_CHUNK_EVENTS = 5,
    /// tl_function_totals for the functions numbered from `first`. Rows of one function in several chunks add up.
    TL_CHUNK_FUNCTION_TOTALS = 6,
    /// tl_class_totals for the classes numbered from `first`, which add up likewise.
    TL_CHUNK_CLASS_TOTALS = 7,
} tl_chunk_kind;

/// Precedes `size` bytes of payload, of which the first `used` count. Chunks of unknown kinds are skipped.
typedef struct tl_chunk_header {
    uint32_t kind;
    /// A multiple of TL_TRACE_ALIGNMENT.
    uint32_t size;
    uint32_t used;
    /// Events: the thread, numbered from 1 and never reused.
    uint32_t stream;
    /// Events: the chunk's place in its stream, from 0. File order is not stream order, and a place can occur twice.
    /// Tables: the number of the first entry.
    uint32_t first;
    /// Events: how many of them begin a function, so that a summary need not decode them.
    uint32_t entries;
    /// Events: what the first delta is added to. Function totals: the time of the last change.
    uint64_t ticks;
} tl_chunk_header;

enum {
    TL_FUNCTION_ASYNC = 1 << 0,
    /// A closure, thunk or continuation: its time is the named function's, but entering it is not a call.
    TL_FUNCTION_PART = 1 << 1,
    /// One call can pass through several pieces of code: a thunk, the entry, a clone. They have rising stages. Entering
    /// code is not a new call if its caller has the same name and a lower stage, and is no TL_FUNCTION_PART.
    TL_FUNCTION_STAGE_SHIFT = 2,
    TL_FUNCTION_STAGE_MASK = 7 << TL_FUNCTION_STAGE_SHIFT,
};

/// Whether entering code with `flags` is a call. `caller_flags` matter only if the caller has the same name.
static inline int tl_function_is_call(uint64_t flags, int caller_has_same_name, uint64_t caller_flags) {
    if (flags & TL_FUNCTION_PART)
        return 0;
    return !caller_has_same_name || (caller_flags & TL_FUNCTION_PART) ||
           (caller_flags & TL_FUNCTION_STAGE_MASK) >= (flags & TL_FUNCTION_STAGE_MASK);
}

/// The kinds of long events, with the fields that follow the delta.
typedef enum tl_event_kind {
    /// function
    TL_EVENT_ENTER = 0,
    /// No fields.
    TL_EVENT_EXIT = 1,
    /// The system's thread id, and the thread's name as a string. The first event of a stream.
    TL_EVENT_THREAD = 2,
    /// No fields. The thread has ended, and its open calls with it.
    TL_EVENT_THREAD_END = 3,
    /// task, function. Pushes a call on the task's stack; the thread's stack is untouched.
    TL_EVENT_ASYNC_ENTER = 4,
    /// task. Pops that stack, on whichever thread. A task's number is not used again once its stack is empty.
    TL_EVENT_ASYNC_EXIT = 5,
    /// task, or 0 for none. Until the thread's next such event, calls that it enters at its present depth were made by
    /// the innermost open call of that task.
    TL_EVENT_TASK = 6,
    /// A string. Follows the enter event, sync or async, that it describes.
    TL_EVENT_ARGUMENTS = 7,
    /// A string. Comes just before the exit event, sync or async, that it describes.
    TL_EVENT_RESULT = 8,
    /// As TL_EVENT_RESULT, for a call that threw.
    TL_EVENT_THROWN = 9,
    /// class, address / 8. The thread's stack says where the object was made.
    TL_EVENT_ALLOCATE = 10,
    /// address / 8. Means nothing if no live object has that address: it was made before the recording.
    TL_EVENT_FREE = 11,
} tl_event_kind;

typedef struct tl_function_totals {
    uint64_t calls;
    /// Of outermost activations that have returned.
    uint64_t total_ticks;
    uint64_t self_ticks;
    /// When the outermost open activation began, or 0. The time from then to the trace's end belongs to the total.
    uint64_t open_since;
} tl_function_totals;

typedef struct tl_class_totals {
    uint64_t allocated;
    uint64_t freed;
} tl_class_totals;

#endif
#endif
