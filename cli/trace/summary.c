#include "trace/summary.h"

#include "report/report.h"

#include <talon/trace.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    ROWS = 5,
    REASONS = 6,
    NAMES_A_REASON = 2,
    /// A larger trace is not read just for its hottest functions, since that would be a wait.
    MOST_ENTRIES_READ = 2000000,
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

static void put_cause(const cause *cause) {
    fputs("  ", stderr);
    for (size_t i = 0; i < cause->count && i < NAMES_A_REASON; i++)
        fprintf(stderr, "%s%s", i ? ", " : "", cause->first[i]->name);
    if (cause->count > NAMES_A_REASON)
        fprintf(stderr, " and %s more", report_count(cause->count - NAMES_A_REASON).text);
    fprintf(stderr, ": %s\n", cause->first[0]->reason);
}

static void put_untraced(const talon_trace_profile *profile) {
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
    fputs("Not traced:\n", stderr);
    for (size_t i = 0; i < cause_count && i < REASONS; i++)
        put_cause(&causes[i]);
    if (cause_count > REASONS)
        fputs("  and more, which `talon report --json` lists\n", stderr);
    free(causes);
    free((void *)sorted);
}

static void put_headline(const char *path, const talon_trace_receipt *receipt, const talon_trace_profile *read) {
    fputs("talon: wrote ", stderr);
    cli_put_text(stderr, path);
    fprintf(stderr, ", %s bytes: ", report_count(receipt->bytes).text);
    if (!read) {
        fprintf(stderr, "%s calls and closures; see `talon report`\n", report_count(receipt->entries).text);
        return;
    }
    uint64_t calls = 0, functions = 0;
    for (size_t i = 0; i < read->function_count; i++) {
        calls += read->functions[i].calls;
        functions += read->functions[i].calls != 0;
    }
    fprintf(stderr, "%s call%s of %s function%s in %s\n", report_count(calls).text, calls == 1 ? "" : "s",
            report_count(functions).text, functions == 1 ? "" : "s", report_duration(read->duration_ns).text);
}

static void summarize_trace(const char *path, const talon_trace_receipt *receipt, int wait_status) {
    talon_trace_reader *reader;
    talon_error error;
    if (talon_trace_open(path, &reader, &error) != TALON_OK) {
        cli_fail(0, "%s", error.message);
        return;
    }
    const report r = {reader, talon_trace_get_profile(reader), stderr, REPORT_BY_SELF, ROWS};
    const bool is_read = (receipt->entries <= MOST_ENTRIES_READ || r.profile->has_objects) &&
                         talon_trace_read(reader, NULL, NULL) == TALON_OK;
    put_headline(path, receipt, is_read ? r.profile : NULL);
    if (WIFSIGNALED(wait_status))
        cli_fail(0, "the program was ended by signal %d (%s), and the trace ends there", WTERMSIG(wait_status),
                 strsignal(WTERMSIG(wait_status)));
    if (receipt->dropped)
        cli_fail(0, "%s calls or objects were not recorded%s", report_count(receipt->dropped).text,
                 receipt->stopped_early ? ", because the tracing stopped early" : "");
    if (is_read)
        report_put_functions(&r);
    if (is_read && r.profile->has_objects)
        report_put_objects(&r);
    put_untraced(r.profile);
    talon_trace_close(reader);
}

void trace_conclude(const char *path, pid_t child, int wait_status, bool summarize) {
    // The command's status is the program's, even if nobody takes what is written here.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    talon_trace_receipt receipt;
    talon_error error;
    if (talon_trace_close_file(path, child, WIFEXITED(wait_status), &receipt, &error) != TALON_OK)
        cli_fail(0, "%s", error.message);
    else if (summarize)
        summarize_trace(path, &receipt, wait_status);
}
