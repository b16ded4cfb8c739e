// Each call in turn, with its arguments and result.
#include "report/report.h"

#include <stdlib.h>
#include <string.h>

typedef struct lister {
    const report *report;
    size_t lines;
    /// A call whose line waits to see whether it ends at once, and so takes one line instead of two.
    talon_trace_event held;
    bool is_holding;
    char *arguments;
} lister;

static void put_margin(lister *l, const talon_trace_event *event) {
    char where[32];
    snprintf(where, sizeof where, "%s %llu", event->task ? "task" : "thread",
             (unsigned long long)(event->task ? event->task : event->thread));
    fprintf(l->report->out, "%9s  %-10s  ",
            event->kind == TALON_TRACE_ENTER ? "" : report_duration(event->duration_ns).text, where);
    report_indent(l->report->out, event->depth);
    l->lines++;
}

static void put_held(lister *l) {
    FILE *out = l->report->out;
    fputs(l->held.is_call ? "" : "part of ", out);
    fputs(l->report->profile->functions[l->held.function].name, out);
    if (l->held.text && *l->arguments)
        fprintf(out, " with %s", l->arguments);
    l->is_holding = false;
}

static void hold(lister *l, const talon_trace_event *event) {
    l->held = *event;
    l->is_holding = true;
    if (event->text) {
        const size_t size = strlen(event->text) + 1;
        l->arguments = memcpy(report_resize(l->arguments, size, 1), event->text, size);
    }
}

static void put_ending(lister *l, const talon_trace_event *event) {
    FILE *out = l->report->out;
    put_margin(l, event);
    if (l->is_holding)
        put_held(l);
    else
        fprintf(out, "} %s", l->report->profile->functions[event->function].name);
    if (event->kind == TALON_TRACE_LEFT_OPEN)
        fputs(" did not return", out);
    else if (event->text && (*event->text || event->kind == TALON_TRACE_THROW))
        fprintf(out, " %s %s", event->kind == TALON_TRACE_THROW ? "threw" : "->", event->text);
    fputc('\n', out);
}

static bool list_event(void *context, const talon_trace_event *event) {
    lister *l = context;
    if (event->kind == TALON_TRACE_THREAD)
        return true;
    const bool ends_held = event->kind != TALON_TRACE_ENTER && event->task == l->held.task &&
                           (event->task || event->thread == l->held.thread);
    if (l->is_holding && !ends_held) {
        put_margin(l, &l->held);
        put_held(l);
        fputs(" {\n", l->report->out);
    }
    if (event->kind == TALON_TRACE_ENTER)
        hold(l, event);
    else if (l->lines < l->report->limit)
        put_ending(l, event);
    return l->lines < l->report->limit && !ferror(l->report->out);
}

int report_calls(const report *r) {
    lister l = {.report = r};
    fprintf(r->out, "%9s  %-10s  Call\n", "Time", "On");
    const int status = report_read(r, list_event, &l);
    free(l.arguments);
    return status;
}
