#include "agent/protocol.h"
#include "launch.h"
#include "run/watch.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PATCH,
    REPLACE,
    POOL,
    PARTIAL,
    INITIALIZERS,
    DEINITIALIZER,
    WATCH,
    MODULES,
    SWIFTC_OPTION,
    OPTION_COUNT
};

static const cli_option options[] = {
    [PATCH] = {"patch", 'p', "LIB", "Load a library. A .swift file is compiled first, as the module of that name."},
    [REPLACE] = {"replace", 'r', "HOOK",
                 "Install the overrides of a hook class, or replace a function with TARGET=REPLACEMENT. The last one "
                 "given runs first."},
    [POOL] = {"pool", 0, "CLASS", "Reuse the memory of the class's dead objects."},
    [PARTIAL] = {"partial", 0, NULL, "Go on even if some calls are out of a hook's reach, and list them."},
    [INITIALIZERS] = {"initializers", 0, NULL, "Also install the initializers that hook classes override."},
    [DEINITIALIZER] = {"deinit", 0, NULL, "Also run the deinit of hook classes."},
    [WATCH] = {"watch", 'w', NULL, "Recompile a source patch whenever it is saved, and swap it into the program."},
    [MODULES] = {"modules", 'I', "DIR",
                 "Let source patches import the modules in DIR. Those beside the program, and those of its SwiftPM "
                 "build, are found anyway."},
    [SWIFTC_OPTION] = {"swiftc-option", 0, "OPTION", "Pass an option to the compiler of source patches."},
    {0},
};

/// The options that go to the agent as they are.
static const char *const agent_keys[OPTION_COUNT] = {
    [REPLACE] = AGENT_RUN_REPLACE,
    [POOL] = AGENT_RUN_POOL,
    [PARTIAL] = AGENT_RUN_PARTIAL,
    [INITIALIZERS] = AGENT_RUN_INITIALIZERS,
    [DEINITIALIZER] = AGENT_RUN_DEINITIALIZER,
};

typedef struct run_plan {
    cli_launch *launch;
    run_compiler compiler;
    run_source *sources;
    size_t source_count;
    uint32_t patch_count;
} run_plan;

static bool is_source(const cli_setting *setting) {
    const char *suffix = setting->option == PATCH ? strrchr(setting->value, '.') : NULL;
    return suffix && strcmp(suffix, ".swift") == 0;
}

static size_t count_sources(const cli_arguments *arguments) {
    size_t count = 0;
    for (size_t i = 0; i < arguments->setting_count; i++)
        count += is_source(&arguments->settings[i]);
    return count;
}

static bool prepare_compiler(run_plan *plan, const cli_arguments *arguments) {
    for (size_t i = 0; i < arguments->setting_count; i++) {
        const cli_setting *setting = &arguments->settings[i];
        if (setting->option == SWIFTC_OPTION)
            run_compiler_add(&plan->compiler, "%s", setting->value);
        if (setting->option != MODULES)
            continue;
        if (access(setting->value, R_OK) != 0)
            return cli_fail(false, "cannot read the modules in %s: %s", setting->value, strerror(errno));
        run_compiler_add_modules(&plan->compiler, setting->value);
    }
    run_compiler_add_program(&plan->compiler, cli_launch_path(plan->launch));
    return true;
}

/// Hands the agent a file that one of the steps here opened, unless that step failed.
static bool hand_over(run_plan *plan, const char *key, int file) {
    if (file < 0)
        return false;
    cli_launch_set_file(plan->launch, key, file);
    close(file);
    return true;
}

static bool add_patch(run_plan *plan, const cli_setting *setting) {
    const uint32_t number = plan->patch_count++;
    char path[PATH_MAX];
    struct stat status;
    if (!realpath(setting->value, path) || stat(path, &status) != 0)
        return cli_fail(false, "cannot load the patch %s: %s", setting->value, strerror(errno));
    cli_launch_set(plan->launch, AGENT_RUN_PATCH, setting->value);
    if (!is_source(setting)) {
        cli_launch_set(plan->launch, AGENT_RUN_LIBRARY, path);
        return true;
    }
    plan->sources[plan->source_count++] = (run_source){setting->value, number, status};
    return hand_over(plan, AGENT_RUN_COMPILED, run_compile(&plan->compiler, setting->value));
}

static bool prepare(run_plan *plan, const cli_arguments *arguments) {
    const size_t source_count = count_sources(arguments);
    const bool watches = cli_find(arguments, WATCH) != NULL;
    if (watches && source_count == 0)
        return cli_fail(false, "--watch has nothing to recompile; give the patch as source, with --patch FILE.swift");
    plan->launch = cli_launch_create("run", arguments->operands);
    if (!plan->launch || (source_count > 0 && !prepare_compiler(plan, arguments)))
        return false;
    plan->sources = calloc(source_count + 1, sizeof *plan->sources);
    if (!plan->sources)
        return cli_fail(false, "out of memory");
    for (size_t i = 0; i < arguments->setting_count; i++) {
        const cli_setting *setting = &arguments->settings[i];
        if (agent_keys[setting->option])
            cli_launch_set(plan->launch, agent_keys[setting->option], setting->value ? setting->value : "");
        if (setting->option == PATCH && !add_patch(plan, setting))
            return false;
    }
    return !watches || hand_over(plan, AGENT_RUN_WATCH, run_watch(&plan->compiler, plan->sources, source_count));
}

static int run(const cli_arguments *arguments) {
    run_plan plan = {0};
    if (prepare(&plan, arguments))
        cli_launch_exec(plan.launch);
    free(plan.sources);
    run_compiler_free(&plan.compiler);
    cli_launch_destroy(plan.launch);
    return CLI_NOT_STARTED;
}

const cli_command cli_run = {
    .name = "run",
    .summary = "Run a program with some of its methods replaced",
    .operands = "-- PROGRAM [ARG]...",
    .description = "Loads the patches into PROGRAM and installs the hooks before its first statement. The program "
                   "needs no rebuild, and its children run without hooks.\n\n"
                   "Arguments, standard streams, signals and the exit status are the program's own. If Talon fails, "
                   "the program does not start and the status is 125.",
    .examples = "talon run --patch Fix.swift --replace Fix.Loud -- .build/release/app\n"
                "talon run --patch libFix.so --replace 'Shop.Ledger.total(_:)=Shop.Ledger.newTotal(_:)' -- ./app\n"
                "talon run --watch --patch Fix.swift -I modules --replace Fix.Loud -- ./server\n"
                "talon run --pool Shop.Order -- ./app",
    .options = options,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .runs_program = true,
    .run = run,
};
