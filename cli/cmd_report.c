// talon report: a trace as a table, a tree, or a file for another viewer.
#include "report/output.h"
#include "report/report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// The options before OPTION_SORT choose the form.
enum {
    OPTION_TREE,
    OPTION_CALLS,
    OPTION_JSON,
    OPTION_PERFETTO,
    OPTION_PPROF,
    OPTION_FLAME,
    OPTION_SORT,
    OPTION_LIMIT
};

static const cli_option options[] = {
    [OPTION_TREE] = {"tree", 0, NULL,
                     "Show who called whom, with equal stacks merged; as --calls if there are arguments"},
    [OPTION_CALLS] = {"calls", 0, NULL, "Show each call in turn, with any arguments and result"},
    [OPTION_JSON] = {"json", 0, NULL, "Print JSON"},
    [OPTION_PERFETTO] = {"perfetto", 0, "OUT", "Write a timeline of threads and tasks for Perfetto"},
    [OPTION_PPROF] = {"pprof", 0, "OUT", "Write a profile for pprof"},
    [OPTION_FLAME] = {"flame", 0, "OUT.svg", "Write a flame graph that zooms and searches in a browser"},
    [OPTION_SORT] = {"sort", 0, "KEY", "Order rows by total (the default), self, calls or name"},
    [OPTION_LIMIT] = {"limit", 0, "N", "Show only the first N rows, or the N widest frames"},
    {0},
};

static const struct {
    int (*write)(const report *);
    bool needs_calls;
} forms[] = {
    [OPTION_TREE] = {report_tree, true},    [OPTION_CALLS] = {report_calls, true},
    [OPTION_JSON] = {report_json, false},   [OPTION_PERFETTO] = {report_perfetto, true},
    [OPTION_PPROF] = {report_pprof, false}, [OPTION_FLAME] = {report_flame, true},
};

static int choose_form(const cli_arguments *arguments, const cli_setting **form) {
    *form = NULL;
    for (size_t i = 0; i < arguments->setting_count; i++) {
        const cli_setting *setting = &arguments->settings[i];
        if (setting->option >= OPTION_SORT)
            continue;
        if (*form)
            return cli_fail(
                CLI_BAD_USAGE,
                "--%s and --%s each choose the form of the report; give one, and run it again for the other",
                options[(*form)->option].name, options[setting->option].name);
        *form = setting;
    }
    return CLI_OK;
}

static int choose_rows(const cli_arguments *arguments, report *r) {
    static const char *const keys[] = {"total", "self", "calls", "name"};
    const cli_setting *sort = cli_find(arguments, OPTION_SORT), *limit = cli_find(arguments, OPTION_LIMIT);
    while (sort && strcmp(sort->value, keys[r->order]) != 0)
        if (r->order++ == REPORT_BY_NAME)
            return cli_fail(CLI_BAD_USAGE, "cannot sort by %s; the keys are total, self, calls and name", sort->value);
    r->limit = limit ? strtoull(limit->value, NULL, 10) : SIZE_MAX;
    if (limit && (!r->limit || limit->value[strspn(limit->value, "0123456789")]))
        return cli_fail(CLI_BAD_USAGE, "--limit takes a number of rows above 0, not %s", limit->value);
    return CLI_OK;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int write_form(report *r, const char *trace, const cli_setting *form) {
    if (forms[form->option].needs_calls && r->profile->totals_only)
        return cli_fail(CLI_BAD_INPUT,
                        "%s holds only totals, and --%s needs each call; record it again without --totals", trace,
                        options[form->option].name);
    // Merged stacks have no place for the values that the user asked to record.
    if (form->option == OPTION_TREE && r->profile->has_values)
        return report_calls(r);
    if (!form->value)
        return forms[form->option].write(r);
    if (is_same_file(trace, form->value))
        return cli_fail(CLI_BAD_USAGE, "%s is the trace itself; give another name for the output", form->value);
    r->out = output_open(form->value, form->option == OPTION_PERFETTO && r->profile->has_values);
    return r->out ? output_close(r->out, form->value, forms[form->option].write(r)) : CLI_BAD_INPUT;
}

static int run(const cli_arguments *arguments) {
    const char *trace = arguments->operands[0];
    const cli_setting *form;
    report r = {.out = stdout};
    if (choose_form(arguments, &form) != CLI_OK || choose_rows(arguments, &r) != CLI_OK)
        return CLI_BAD_USAGE;
    talon_error error;
    if (talon_trace_open(trace, &r.reader, &error) != TALON_OK)
        return cli_fail(CLI_BAD_INPUT, "%s", error.message);
    r.profile = talon_trace_get_profile(r.reader);
    const int status = form ? write_form(&r, trace, form) : report_table(&r);
    fflush(stdout);
    if (status == CLI_OK && r.profile->incomplete)
        cli_fail(CLI_OK, "%s is not the whole run: %s. The report has what it holds", trace, r.profile->incomplete);
    if (status == CLI_OK && r.profile->dropped)
        cli_fail(CLI_OK, "%s calls or objects were not recorded", report_count(r.profile->dropped).text);
    talon_trace_close(r.reader);
    return status;
}

const cli_command cli_report = {
    .name = "report",
    .summary = "Show or export a trace",
    .operands = "TRACE",
    .description = "Prints a table of the functions in TRACE, with their calls, their total time, and their self time, "
                   "which leaves out the traced functions that they called. Objects and where the live ones were made "
                   "follow, if they were recorded. An OUT of - is standard output.",
    .examples = "talon report app.trace --sort self --limit 20\n"
                "talon report app.trace --tree\n"
                "talon report app.trace --flame app.svg",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
