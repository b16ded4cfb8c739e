#include "trace/summary.h"

#include "report/report.h"

#include <talon/trace.h>

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

enum {
    ROWS = 5,
    /// A larger trace is not read just for its hottest functions, since that would be a wait.
    MOST_ENTRIES_READ = 2000000,
};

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
    report_put_untraced(&r);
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
