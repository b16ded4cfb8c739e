#include "agent/trace_settings.h"
#include "launch.h"
#include "trace/summary.h"

#include <talon/demangle.h>

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define DEFAULT_OUTPUT "talon.trace"

enum {
    MATCH,
    SKIP,
    LATER,
    ARGUMENTS,
    OBJECTS,
    TOTALS,
    MAX_SIZE,
    OUTPUT,
    QUIET,
    OPTION_COUNT
};

static const cli_option options[] = {
    [MATCH] = {"match", 'm', "PATTERN", "Trace the functions that fit, in any library. '*' takes all."},
    [SKIP] = {"skip", 's', "PATTERN", "Leave out the functions that fit."},
    [LATER] = {"later", 0, NULL, "Accept patterns that fit nothing at the start, for libraries that are loaded later."},
    [ARGUMENTS] = {"args", 0, NULL, "Record arguments and results. They can be secrets."},
    [OBJECTS] = {"objects", 0, NULL, "Count allocations and frees by class, and show what is alive at exit."},
    [TOTALS] = {"totals", 0, NULL, "Keep only counts and times, in constant space, for programs that run for long."},
    [MAX_SIZE] = {"max-size", 0, "SIZE", "Stop tracing when the file has this many bytes. K, M, G or T may follow."},
    [OUTPUT] = {"output", 'o', "TRACE", "Write the trace here, and not to " DEFAULT_OUTPUT "."},
    [QUIET] = {"quiet", 'q', NULL, "Print no summary."},
    {0},
};

/// The options that go to the agent as they are.
static const char *const agent_keys[OPTION_COUNT] = {
    [MATCH] = AGENT_TRACE_MATCH,         [SKIP] = AGENT_TRACE_SKIP,       [LATER] = AGENT_TRACE_LATER,
    [ARGUMENTS] = AGENT_TRACE_ARGUMENTS, [OBJECTS] = AGENT_TRACE_OBJECTS, [TOTALS] = AGENT_TRACE_TOTALS,
};

/// Reads "4096", "64K" or "2GB". False for anything else, for 0, and for more than 64 bits.
static bool read_size(const char *text, uint64_t *size) {
    static const char units[] = "KMGT";
    if (!isdigit((unsigned char)*text))
        return false;
    char *end;
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    end += unit != NULL;
    *size = number << shift;
    return !errno && number && *size >> shift == number &&
           (!*end || !strcasecmp(end, "B") || (unit && !strcasecmp(end, "iB")));
}

static bool is_same_file(const char *first, const char *second) {
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool configure(cli_launch *launch, const cli_arguments *arguments, const char *output) {
    if (cli_find(arguments, TOTALS) && cli_find(arguments, ARGUMENTS))
        return cli_fail(false, "--totals keeps no calls, so it cannot keep their --args; leave one of them out");
    if (is_same_file(output, cli_launch_path(launch)))
        return cli_fail(false, "the trace would replace the program itself, %s; give -o another name", output);
    cli_launch_set(launch, AGENT_TRACE_OUTPUT, output);
    for (size_t i = 0; i < arguments->setting_count; i++) {
        const cli_setting *setting = &arguments->settings[i];
        if (agent_keys[setting->option])
            cli_launch_set(launch, agent_keys[setting->option], setting->value ? setting->value : "");
    }
    const cli_setting *limit = cli_find(arguments, MAX_SIZE);
    if (!limit)
        return true;
    uint64_t size;
    if (!read_size(limit->value, &size))
        return cli_fail(false, "--max-size takes a size such as 500M or 2G, not '%s'", limit->value);
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%" PRIu64, size);
    cli_launch_set(launch, AGENT_TRACE_MAX_SIZE, digits);
    return true;
}

static int run(const cli_arguments *arguments) {
    const cli_setting *chosen = cli_find(arguments, OUTPUT);
    const char *output = chosen ? chosen->value : DEFAULT_OUTPUT;
    cli_launch *launch = cli_launch_create("trace", arguments->operands);
    if (!launch || !configure(launch, arguments, output) || !cli_launch_spawn(launch)) {
        cli_launch_destroy(launch);
        return CLI_NOT_STARTED;
    }
    const pid_t child = cli_launch_child(launch);
    const int status = cli_launch_wait(launch);
    cli_launch_destroy(launch);
    trace_conclude(output, child, status, !cli_find(arguments, QUIET));
    return cli_launch_pass_status(status);
}

const cli_command cli_trace = {
    .name = "trace",
    .summary = "Run a program, and record its Swift calls",
    .operands = "-- PROGRAM [ARG]...",
    .description =
        "Records when each call begins and ends, with no rebuild, for `talon report` to show. By default it traces the "
        "program's own Swift code, in libraries that are loaded later too, and not the toolchain's. A stripped program "
        "is "
        "traced as far as its metadata names its methods.\n\n"
        "The trace is readable by its owner alone. It is whole up to the last moment, even if the program crashes or "
        "is "
        "killed. A summary on standard error says what could not be traced, and why.\n\n"
        "The program keeps its standard streams, and its exit status is returned. If Talon fails, the program does not "
        "start and the status is 125.",
    .examples = "talon trace -- ./app\n"
                "talon trace --match 'Shop.Till.*' --args -o till.trace -- ./app\n"
                "talon trace --objects -- ./app\n"
                "talon trace --totals --skip '*.getter' -- ./server",
    .options = options,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .runs_program = true,
    .run = run,
};
