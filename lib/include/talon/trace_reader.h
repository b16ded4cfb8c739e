// Reading a trace: what each function and each stack cost, and each call in turn.
#ifndef TALON_TRACE_READER_H
#define TALON_TRACE_READER_H

#include "base.h"

TALON_BEGIN

// All text here is valid UTF-8 without control characters: any that the file held are written as \xNN.

/// An open trace. It serves one thread at a time.
typedef struct talon_trace_reader talon_trace_reader;

typedef struct talon_trace_function {
    const char *name;
    uint64_t calls;
    uint64_t total_ns; ///< With what it called. Time within a recursion counts once.
    uint64_t self_ns;  ///< Without. An async function's time includes its suspensions.
} talon_trace_function;

/// One distinct stack. Stacks refer to each other by index: 0 is the empty one, and also stands for none.
typedef struct talon_trace_stack {
    uint32_t parent; ///< Always lower than this stack's own index.
    uint32_t function;
    uint32_t first_child, next_sibling;
    uint32_t depth; ///< How many functions it holds.
    uint64_t calls; ///< 0 if only closures of the function ran here.
    uint64_t total_ns, self_ns;
} talon_trace_stack;

typedef struct talon_trace_class {
    const char *name;
    uint64_t allocated, freed, live;
} talon_trace_class;

/// Objects of one class, made under one stack, that were alive at the end.
typedef struct talon_trace_site {
    uint32_t class_index;
    uint32_t stack;
    uint64_t live;
} talon_trace_site;

typedef struct talon_trace_untraced {
    const char *name, *reason;
} talon_trace_untraced;

/// All that a trace adds up to. It belongs to the reader.
typedef struct talon_trace_profile {
    const char *program;
    uint32_t process_id;
    uint64_t start_unix_ns;
    bool totals_only; ///< There are no calls to replay, and no stack but the empty one.
    bool has_values;  ///< Arguments and results were recorded.
    bool has_objects;
    talon_trace_function *TALON_NULLABLE functions; ///< Those never called too.
    size_t function_count;
    talon_trace_class *TALON_NULLABLE classes;
    size_t class_count;
    talon_trace_untraced *TALON_NULLABLE untraced;
    size_t untraced_count;
    uint64_t dropped; ///< Calls and objects that were seen but not recorded.

    // These, and the figures of functions and classes, are set by talon_trace_read().
    /// Why the trace is not the whole run, as a phrase such as "the file is cut off", or null.
    const char *TALON_NULLABLE incomplete;
    uint64_t duration_ns;
    talon_trace_stack *TALON_NULLABLE stacks;
    size_t stack_count;
    talon_trace_site *TALON_NULLABLE sites; ///< The largest first.
    size_t site_count;
} talon_trace_profile;

typedef enum talon_trace_event_kind {
    TALON_TRACE_THREAD,    ///< Comes before that thread's calls; `text` is its name, and `task` the system's id for it.
    TALON_TRACE_ENTER,     ///< `text` is the arguments.
    TALON_TRACE_RETURN,    ///< `text` is the result.
    TALON_TRACE_THROW,     ///< `text` is the error.
    TALON_TRACE_LEFT_OPEN, ///< The call had not ended when its thread or the trace did.
} talon_trace_event_kind;

/// Each ENTER is matched by one RETURN, THROW or LEFT_OPEN. They nest within a thread, or for async calls, a task.
typedef struct talon_trace_event {
    talon_trace_event_kind kind;
    uint32_t function;
    uint32_t stack, depth;           ///< Of the stack that ends in this call.
    uint32_t thread;                 ///< From 1; 0 for an async call that was left open.
    uint64_t task;                   ///< From 1; 0 for a call that is not async.
    uint64_t time_ns;                ///< Since the trace began.
    uint64_t duration_ns;            ///< Of a call that ends.
    bool is_call;                    ///< False for a closure or continuation of the function.
    const char *TALON_NULLABLE text; ///< Valid during the callback.
} talon_trace_event;

/// Zero it and set `size`.
typedef struct talon_trace_read_options {
    size_t size; ///< sizeof(talon_trace_read_options).
    void *TALON_NULLABLE context;
    /// Gets each call as it begins and ends. Returning false ends the reading early, and is no error.
    bool (*TALON_NULLABLE event)(void *TALON_NULLABLE context, const talon_trace_event *event);
    void (*TALON_NULLABLE progress)(void *TALON_NULLABLE context, uint64_t done, uint64_t total);
} talon_trace_read_options;

/// Reads the file's names, but not yet its events. A file that is cut off, or still being written, gives what it holds.
TALON_API talon_status talon_trace_open(const char *path, talon_trace_reader *TALON_NULLABLE *TALON_NONNULL reader,
                                        talon_error *TALON_NULLABLE error);

TALON_API void talon_trace_close(talon_trace_reader *TALON_NULLABLE reader);

TALON_API const talon_trace_profile *talon_trace_get_profile(const talon_trace_reader *reader);

/// Goes through the events and fills in the profile, afresh each time. It takes memory for each distinct stack, open
/// call and live object, and none for events.
TALON_API talon_status talon_trace_read(talon_trace_reader *reader,
                                        const talon_trace_read_options *TALON_NULLABLE options,
                                        talon_error *TALON_NULLABLE error);

TALON_END

#endif
