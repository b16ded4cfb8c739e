// The forms that a trace can be reported in, and what they share.
#ifndef CLI_REPORT_REPORT_H
#define CLI_REPORT_REPORT_H

#include "cli.h"

#include <talon/trace_reader.h>

TALON_BEGIN

typedef enum report_order {
    REPORT_BY_TOTAL,
    REPORT_BY_SELF,
    REPORT_BY_CALLS,
    REPORT_BY_NAME
} report_order;

typedef struct report {
    talon_trace_reader *reader;
    const talon_trace_profile *profile;
    FILE *out;
    report_order order;
    size_t limit; ///< The most rows in each part of the table.
} report;

// Each form reads the trace and writes to `out`. It returns an exit status, and has said what went wrong. A failure to
// write is left on the stream.
int report_table(const report *r);
int report_tree(const report *r);
int report_calls(const report *r);
int report_json(const report *r);
int report_perfetto(const report *r);
int report_pprof(const report *r);
int report_flame(const report *r);

/// The parts of report_table(), for a trace that has been read.
void report_put_functions(const report *r);
void report_put_objects(const report *r);

/// The end of the table, which needs no reading of events.
void report_put_untraced(const report *r);

/// Reads the trace, with its progress on a terminal. `event` and `context` are as in talon_trace_read_options.
int report_read(const report *r, bool (*TALON_NULLABLE event)(void *TALON_NULLABLE, const talon_trace_event *),
                void *TALON_NULLABLE context);

/// Shows how far long work has come, if standard error is a terminal that the report is not being written to.
/// `done == total` clears the line.
void report_progress(const char *doing, uint64_t done, uint64_t total);

/// calloc() and realloc() that end the command when memory runs out.
void *report_allocate(size_t count, size_t size);
void *report_resize(void *TALON_NULLABLE items, size_t count, size_t size);

/// The functions that ran, in order. The caller frees the list.
const talon_trace_function *TALON_NONNULL *TALON_NONNULL report_functions(const report *r, size_t *count);

/// The classes that had objects, those with the most left alive first. The caller frees the list.
const talon_trace_class *TALON_NONNULL *TALON_NONNULL report_classes(const report *r, size_t *count);

/// The stacks with at least `least_ns` in total, each before those under it, and siblings in `order`. The empty stack
/// is not among them. The caller frees the list.
const talon_trace_stack *TALON_NONNULL *TALON_NONNULL report_stacks(const report *r, report_order order,
                                                                    uint64_t least_ns, size_t *count);

static inline const char *report_name(const report *r, const talon_trace_stack *stack) {
    return r->profile->functions[stack->function].name;
}

typedef struct report_figure {
    char text[32];
} report_figure;

/// "12.3 ms".
report_figure report_duration(uint64_t ns);

/// "1,234,567".
report_figure report_count(uint64_t count);

/// Writes the spaces for a call at `depth`, which counts from 1. Past a screen's width they give way to a number.
void report_indent(FILE *out, uint32_t depth);

TALON_END

#endif
