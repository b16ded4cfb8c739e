// What the forms of report share: reading, ordering and figures.
#include "report/report.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PROGRESS_DELAY_MS = 400,
    PROGRESS_PERIOD_MS = 100,
    DEEPEST_INDENT = 48,
};

void *report_resize(void *items, size_t count, size_t size) {
    void *resized = count < SIZE_MAX / size ? realloc(items, (count + 1) * size) : NULL;
    if (!resized)
        exit(cli_fail(CLI_BAD_INPUT, "out of memory"));
    return resized;
}

void *report_allocate(size_t count, size_t size) {
    return memset(report_resize(NULL, count, size), 0, count * size);
}

void report_progress(const char *doing, uint64_t done, uint64_t total) {
    static uint64_t next_ms;
    static bool shown;
    if (done >= total) {
        if (shown)
            fputs("\r\033[K", stderr);
        shown = false;
        return;
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
    if (!next_ms)
        next_ms = isatty(STDERR_FILENO) ? ms + PROGRESS_DELAY_MS : UINT64_MAX;
    if (ms < next_ms)
        return;
    next_ms = ms + PROGRESS_PERIOD_MS;
    shown = true;
    fprintf(stderr, "\rtalon: %s: %.0f%%\033[K", doing, 100.0 * (double)done / (double)total);
}

static void show_reading(void *context, uint64_t done, uint64_t total) {
    (void)context;
    report_progress("reading the trace", done, total);
}

int report_read(const report *r, bool (*event)(void *, const talon_trace_event *), void *context) {
    // Text that is written during the reading shows its own progress, on a terminal or in a pager.
    const bool is_visible = event && r->out == stdout;
    const talon_trace_read_options options = {sizeof options, context, event, is_visible ? NULL : show_reading};
    talon_error error;
    const talon_status status = talon_trace_read(r->reader, &options, &error);
    report_progress("", 0, 0);
    return status == TALON_OK ? CLI_OK : cli_fail(CLI_BAD_INPUT, "%s", error.message);
}

/// What qsort() orders: the larger key first, then by name.
typedef struct ranked {
    uint64_t keys[2];
    const char *name;
    const void *item;
} ranked;

static int compare_ranked(const void *first, const void *second) {
    const ranked *a = first, *b = second;
    for (size_t i = 0; i < 2; i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] > b->keys[i] ? -1 : 1;
    return strcmp(a->name, b->name);
}

static uint64_t key_for(report_order order, uint64_t total_ns, uint64_t self_ns, uint64_t calls) {
    return order == REPORT_BY_TOTAL   ? total_ns
           : order == REPORT_BY_SELF  ? self_ns
           : order == REPORT_BY_CALLS ? calls
                                      : 0;
}

const talon_trace_function **report_functions(const report *r, size_t *count) {
    ranked *ranks = report_allocate(r->profile->function_count, sizeof *ranks);
    *count = 0;
    for (size_t i = 0; i < r->profile->function_count; i++) {
        const talon_trace_function *f = &r->profile->functions[i];
        if (f->calls || f->total_ns)
            ranks[(*count)++] = (ranked){{key_for(r->order, f->total_ns, f->self_ns, f->calls)}, f->name, f};
    }
    qsort(ranks, *count, sizeof *ranks, compare_ranked);
    const talon_trace_function **functions = (const talon_trace_function **)report_allocate(*count, sizeof *functions);
    for (size_t i = 0; i < *count; i++)
        functions[i] = ranks[i].item;
    free(ranks);
    return functions;
}

const talon_trace_class **report_classes(const report *r, size_t *count) {
    ranked *ranks = report_allocate(r->profile->class_count, sizeof *ranks);
    *count = 0;
    for (size_t i = 0; i < r->profile->class_count; i++) {
        const talon_trace_class *c = &r->profile->classes[i];
        if (c->allocated || c->freed)
            ranks[(*count)++] = (ranked){{c->live, c->allocated}, c->name, c};
    }
    qsort(ranks, *count, sizeof *ranks, compare_ranked);
    const talon_trace_class **classes = (const talon_trace_class **)report_allocate(*count, sizeof *classes);
    for (size_t i = 0; i < *count; i++)
        classes[i] = ranks[i].item;
    free(ranks);
    return classes;
}

const talon_trace_stack **report_stacks(const report *r, report_order order, uint64_t least_ns, size_t *count) {
    const talon_trace_stack *stacks = r->profile->stacks;
    // The list grows from the front, and the stacks still to visit wait at its back, the next one first.
    size_t waiting = r->profile->stack_count;
    const talon_trace_stack **list = (const talon_trace_stack **)report_resize(NULL, waiting, sizeof *list);
    ranked *ranks = report_allocate(r->profile->function_count, sizeof *ranks); // siblings differ in function
    *count = 0;
    for (const talon_trace_stack *parent = stacks;;) {
        size_t children = 0;
        for (const talon_trace_stack *s = stacks + parent->first_child; s != stacks; s = stacks + s->next_sibling)
            if (s->total_ns >= least_ns)
                ranks[children++] = (ranked){{key_for(order, s->total_ns, s->self_ns, s->calls)}, report_name(r, s), s};
        qsort(ranks, children, sizeof *ranks, compare_ranked);
        while (children > 0)
            list[--waiting] = ranks[--children].item;
        if (waiting == r->profile->stack_count)
            break;
        parent = list[(*count)++] = list[waiting++];
    }
    free(ranks);
    return list;
}

report_figure report_duration(uint64_t ns) {
    static const char *const units[] = {"us", "ms", "s"};
    report_figure figure;
    size_t unit = 0;
    uint64_t size = 1000;
    for (; unit < 2 && ns >= 1000 * size - size / 2; size *= 1000)
        unit++;
    // Three digits, in whole numbers because a list of calls formats millions of these.
    const unsigned decimals = ns < 10 * size - size / 200 ? 2 : ns < 100 * size - size / 20 ? 1 : 0;
    const uint64_t scale = decimals == 2 ? 100 : decimals == 1 ? 10 : 1;
    const unsigned long long rounded = (ns + size / scale / 2) / (size / scale);
    if (ns < 1000)
        snprintf(figure.text, sizeof figure.text, "%u ns", (unsigned)ns);
    else if (decimals)
        snprintf(figure.text, sizeof figure.text, "%llu.%0*u %s", rounded / scale, (int)decimals,
                 (unsigned)(rounded % scale), units[unit]);
    else
        snprintf(figure.text, sizeof figure.text, "%llu %s", rounded, units[unit]);
    return figure;
}

report_figure report_count(uint64_t count) {
    char digits[24];
    report_figure figure = {{0}};
    const int length = snprintf(digits, sizeof digits, "%llu", (unsigned long long)count);
    for (int i = 0, at = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            figure.text[at++] = ',';
        figure.text[at++] = digits[i];
    }
    return figure;
}

void report_indent(FILE *out, uint32_t depth) {
    fprintf(out, "%*s", 2 * (int)((depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT) - 1), "");
    if (depth > DEEPEST_INDENT)
        fprintf(out, "[%u] ", depth);
}
