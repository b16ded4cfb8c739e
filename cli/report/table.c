// The table of functions and objects, and the tree of stacks.
#include "report/report.h"

#include <stdlib.h>
#include <string.h>

enum {
    SITES_SHOWN = 3, // for each class
    CALLERS_SHOWN = 4,
};

static int width_of(uint64_t largest, const char *heading) {
    const size_t width = strlen(report_count(largest).text);
    return (int)(width > strlen(heading) ? width : strlen(heading));
}

static int put_heading(const report *r) {
    uint64_t most = 0;
    for (size_t i = 0; i < r->profile->function_count; i++)
        most = r->profile->functions[i].calls > most ? r->profile->functions[i].calls : most;
    const int width = width_of(most, "Calls");
    fprintf(r->out, "%*s  %9s  %9s  Function\n", width, "Calls", "Total", "Self");
    return width;
}

static void put_figures(const report *r, int width, uint64_t calls, uint64_t total_ns, uint64_t self_ns) {
    fprintf(r->out, "%*s  %9s  %9s  ", width, report_count(calls).text, report_duration(total_ns).text,
            report_duration(self_ns).text);
}

static void put_remainder(const report *r, size_t count, size_t shown) {
    if (count > shown)
        fprintf(r->out, "and %s more\n", report_count(count - shown).text);
}

void report_put_functions(const report *r) {
    size_t count;
    const talon_trace_function **functions = report_functions(r, &count);
    const int width = put_heading(r);
    for (size_t i = 0; i < count && i < r->limit; i++) {
        put_figures(r, width, functions[i]->calls, functions[i]->total_ns, functions[i]->self_ns);
        fprintf(r->out, "%s\n", functions[i]->name);
    }
    put_remainder(r, count, r->limit);
    if (!count)
        fputs("No traced function was called.\n", r->out);
    free((void *)functions);
}

static void put_sites(const report *r, const talon_trace_class *class) {
    const talon_trace_profile *profile = r->profile;
    uint64_t left = class->live;
    for (size_t i = 0, shown = 0; i < profile->site_count && shown < SITES_SHOWN && left; i++) {
        const talon_trace_site *site = &profile->sites[i];
        if (&profile->classes[site->class_index] != class)
            continue;
        fprintf(r->out, "%s%s %s made %s", shown++ ? "" : "\n", report_count(site->live).text, class->name,
                site->stack ? "in " : "outside any traced function\n");
        const talon_trace_stack *stack = &profile->stacks[site->stack];
        for (size_t level = 0; stack->depth && level <= CALLERS_SHOWN; level++, stack = &profile->stacks[stack->parent])
            fprintf(r->out, "%s%s\n", level ? "    called by " : "", report_name(r, stack));
        left -= site->live;
    }
    if (left && left < class->live)
        fprintf(r->out, "%s %s made elsewhere\n", report_count(left).text, class->name);
}

void report_put_objects(const report *r) {
    size_t count;
    const talon_trace_class **classes = report_classes(r, &count);
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = classes[i]->allocated > most ? classes[i]->allocated : most;
    const int width = width_of(most, "Allocated");
    fprintf(r->out, "\n%*s  %*s  %*s  Class\n", width, "Allocated", width, "Freed", width, "Live");
    for (size_t i = 0; i < count && i < r->limit; i++)
        fprintf(r->out, "%*s  %*s  %*s  %s\n", width, report_count(classes[i]->allocated).text, width,
                report_count(classes[i]->freed).text, width, report_count(classes[i]->live).text, classes[i]->name);
    put_remainder(r, count, r->limit);
    if (r->profile->site_count)
        fputs("\nAlive at the end:\n", r->out);
    for (size_t i = 0; i < count && i < r->limit; i++)
        put_sites(r, classes[i]);
    free((void *)classes);
}

int report_table(const report *r) {
    if (report_read(r, NULL, NULL) != CLI_OK)
        return CLI_BAD_INPUT;
    report_put_functions(r);
    if (r->profile->has_objects)
        report_put_objects(r);
    if (r->profile->untraced_count)
        fputc('\n', r->out);
    report_put_untraced(r);
    return CLI_OK;
}

int report_tree(const report *r) {
    if (report_read(r, NULL, NULL) != CLI_OK)
        return CLI_BAD_INPUT;
    size_t count;
    const talon_trace_stack **stacks = report_stacks(r, r->order, 0, &count);
    const int width = put_heading(r);
    for (size_t i = 0; i < count && i < r->limit && !ferror(r->out); i++) {
        put_figures(r, width, stacks[i]->calls, stacks[i]->total_ns, stacks[i]->self_ns);
        report_indent(r->out, stacks[i]->depth);
        fprintf(r->out, "%s%s\n", report_name(r, stacks[i]), stacks[i]->calls ? "" : " (closures)");
    }
    put_remainder(r, count, r->limit);
    free((void *)stacks);
    return CLI_OK;
}
