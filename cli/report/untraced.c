// What could not be traced, a line for each reason.
#include "report/report.h"

#include <stdlib.h>
#include <string.h>

enum {
    REASONS = 6,
    NAMES_A_REASON = 2,
};

/// Things that are not traced for one reason.
typedef struct cause {
    const talon_trace_untraced **first;
    size_t count;
} cause;

/// Reasons that differ only in their numbers, such as addresses, are one.
static int compare_reasons(const char *a, const char *b) {
    static const char digits[] = "0123456789abcdefx";
    while (*a || *b) {
        if (*a >= '0' && *a <= '9' && *b >= '0' && *b <= '9') {
            a += strspn(a, digits);
            b += strspn(b, digits);
        } else if (*a++ != *b++) {
            return a[-1] - b[-1];
        }
    }
    return 0;
}

static int by_reason(const void *first, const void *second) {
    const talon_trace_untraced *a = *(const talon_trace_untraced *const *)first,
                               *b = *(const talon_trace_untraced *const *)second;
    const int order = compare_reasons(a->reason, b->reason);
    return order ? order : (a > b) - (a < b);
}

/// In the order of the file, which begins with the program itself.
static int by_first_mention(const void *first, const void *second) {
    const talon_trace_untraced *a = *((const cause *)first)->first, *b = *((const cause *)second)->first;
    return (a > b) - (a < b);
}

static void put_cause(FILE *out, const cause *cause) {
    fputs("  ", out);
    for (size_t i = 0; i < cause->count && i < NAMES_A_REASON; i++)
        fprintf(out, "%s%s", i ? ", " : "", cause->first[i]->name);
    if (cause->count > NAMES_A_REASON)
        fprintf(out, " and %s more", report_count(cause->count - NAMES_A_REASON).text);
    fprintf(out, ": %s\n", cause->first[0]->reason);
}

void report_put_untraced(const report *r) {
    const talon_trace_profile *profile = r->profile;
    const size_t count = profile->untraced_count;
    if (!count)
        return;
    const talon_trace_untraced **sorted = report_allocate(count, sizeof *sorted);
    cause *causes = report_allocate(count, sizeof *causes);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &profile->untraced[i];
    qsort((void *)sorted, count, sizeof *sorted, by_reason);
    size_t cause_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || compare_reasons(sorted[i - 1]->reason, sorted[i]->reason) != 0)
            causes[cause_count++].first = &sorted[i];
        causes[cause_count - 1].count++;
    }
    qsort(causes, cause_count, sizeof *causes, by_first_mention);
    fputs("Not traced:\n", r->out);
    for (size_t i = 0; i < cause_count && i < REASONS; i++)
        put_cause(r->out, &causes[i]);
    if (cause_count > REASONS)
        fputs("  and more, which `talon report --json` lists\n", r->out);
    free(causes);
    free((void *)sorted);
}
