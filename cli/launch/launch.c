#include "launch.h"

#include "agent/protocol.h"
#include "process.h"
#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
extern char **environ;
#else
#include <sys/prctl.h>
#endif

typedef struct setting {
    char *text; ///< KEY=VALUE.
    int file;   ///< The descriptor that the value names, or -1.
} setting;

struct cli_launch {
    char **command;
    launch_program program;
    char agent[PATH_MAX];
    setting *settings;
    size_t setting_count;
    int failure; ///< The errno of a setting that could not be added.
    pid_t child;
};

/// Returns the setting, or null with the cause in `launch->failure`.
static setting *add_setting(cli_launch *launch, const char *key, const char *value) {
    setting *settings = realloc(launch->settings, (launch->setting_count + 1) * sizeof *settings);
    if (settings)
        launch->settings = settings;
    char *text;
    if (!settings || asprintf(&text, "%s=%s", key, value) < 0) {
        launch->failure = ENOMEM;
        return NULL;
    }
    settings[launch->setting_count] = (setting){text, -1};
    return &settings[launch->setting_count++];
}

void cli_launch_set(cli_launch *launch, const char *key, const char *value) {
    add_setting(launch, key, value);
}

/// Returns the duplicate, or -1.
static int add_file(cli_launch *launch, const char *key, int file) {
    const int duplicate = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (duplicate < 0) {
        launch->failure = errno;
        return -1;
    }
    char number[16];
    snprintf(number, sizeof number, "%d", duplicate);
    setting *added = add_setting(launch, key, number);
    if (added)
        return added->file = duplicate;
    close(duplicate);
    return -1;
}

void cli_launch_set_file(cli_launch *launch, const char *key, int file) {
    add_file(launch, key, file);
}

static void close_files(cli_launch *launch) {
    for (size_t i = 0; i < launch->setting_count; i++) {
        if (launch->settings[i].file >= 0)
            close(launch->settings[i].file);
        launch->settings[i].file = -1;
    }
}

static bool own_path(char path[static PATH_MAX]) {
#ifdef __APPLE__
    char given[PATH_MAX];
    uint32_t size = sizeof given;
    return _NSGetExecutablePath(given, &size) == 0 && realpath(given, path);
#else
    const ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return length > 0;
#endif
}

/// The loader splits its list at these characters, and has no way to quote them.
static bool avoid_separators(cli_launch *launch) {
#ifdef __APPLE__
    if (!strchr(launch->agent, ':'))
        return true;
    cli_fail(CLI_NOT_STARTED, "dyld cannot insert %s; install Talon in a folder without a colon", launch->agent);
    return false;
#else
    if (!strpbrk(launch->agent, " :$"))
        return true;
    char *name = strrchr(launch->agent, '/');
    *name++ = '\0';
    const int folder = open(launch->agent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d/%s", add_file(launch, AGENT_FOLDER, folder), name);
    close(folder);
    memcpy(launch->agent, path, sizeof path);
    return true;
#endif
}

/// The loader would only warn about a missing agent, and run the program without it.
static bool find_agent(cli_launch *launch) {
    char own[PATH_MAX], expected[PATH_MAX + sizeof CLI_AGENT];
    if (!own_path(own)) {
        cli_fail(CLI_NOT_STARTED, "cannot tell where talon is installed: %s", strerror(errno));
        return false;
    }
    snprintf(expected, sizeof expected, "%.*s/%s", (int)(strrchr(own, '/') - own), own, CLI_AGENT);
    if (!realpath(expected, launch->agent) || access(launch->agent, R_OK) != 0) {
        cli_fail(CLI_NOT_STARTED, "cannot read the agent %s: %s; install Talon with `make install`", expected,
                 strerror(errno));
        return false;
    }
    return avoid_separators(launch);
}

cli_launch *cli_launch_create(const char *job, char **command) {
    cli_launch *launch = calloc(1, sizeof *launch);
    if (!launch) {
        cli_fail(CLI_NOT_STARTED, "out of memory");
        return NULL;
    }
    launch->command = command;
    if (!launch_program_find(command[0], &launch->program) || !find_agent(launch)) {
        cli_launch_destroy(launch);
        return NULL;
    }
    cli_launch_set(launch, AGENT_JOB, job);
    cli_launch_set(launch, AGENT_PROGRAM, command[0]);
    if (!launch->program.has_swift)
        cli_launch_set(launch, AGENT_FIND_SWIFT, "");
    return launch;
}

void cli_launch_destroy(cli_launch *launch) {
    if (!launch)
        return;
    close_files(launch);
    for (size_t i = 0; i < launch->setting_count; i++)
        free(launch->settings[i].text);
    free(launch->settings);
    free(launch);
}

const char *cli_launch_path(const cli_launch *launch) {
    return launch->program.path;
}

static bool export_request(const cli_launch *launch) {
    char name[AGENT_VARIABLE_NAME_SIZE];
    for (size_t i = 0; i < launch->setting_count; i++) {
        const setting *each = &launch->settings[i];
        snprintf(name, sizeof name, AGENT_SETTING_VARIABLE, i);
        if (setenv(name, each->text, true) != 0 || (each->file >= 0 && fcntl(each->file, F_SETFD, 0) != 0))
            return false;
    }
    const char *others = getenv(AGENT_PRELOAD_VARIABLE);
    char *libraries;
    if (asprintf(&libraries, "%s%s%s", others ? others : "", others ? ":" : "", launch->agent) < 0)
        return false;
    const bool exported = setenv(AGENT_PRELOAD_VARIABLE, libraries, true) == 0;
    free(libraries);
    return exported;
}

static int fail_to_start(const cli_launch *launch, int cause) {
    return cli_fail(CLI_NOT_STARTED, "cannot run %s: %s", launch->command[0],
                    cause == ENOENT ? "the loader that it names does not exist" : strerror(cause));
}

int cli_launch_exec(cli_launch *launch) {
    if (launch->failure)
        return fail_to_start(launch, launch->failure);
    if (export_request(launch))
        execve(launch->program.path, launch->command, environ);
    return fail_to_start(launch, errno);
}

/// Signals are held back until they can be forwarded.
static bool start_child(cli_launch *launch) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    launch->child = process_fork();
    if (launch->child < 0)
        fail_to_start(launch, errno);
    if (launch->child > 0)
        process_forward_signals(launch->child);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (launch->child != 0)
        return launch->child > 0;
#ifndef __APPLE__
    // SIGKILL is the one signal that cannot be forwarded.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    _exit(cli_launch_exec(launch));
}

bool cli_launch_spawn(cli_launch *launch) {
    int ready[2];
    if (pipe(ready) != 0) {
        fail_to_start(launch, errno);
        return false;
    }
    fcntl(ready[0], F_SETFD, FD_CLOEXEC);
    cli_launch_set_file(launch, AGENT_READY, ready[1]);
    close(ready[1]);
    const bool forked = start_child(launch);
    close_files(launch);
    char byte;
    const bool started = forked && read(ready[0], &byte, 1) == 1;
    close(ready[0]);
    if (forked && !started) {
        const int status = cli_launch_wait(launch);
        if (WIFSIGNALED(status))
            cli_fail(CLI_NOT_STARTED, "%s ended before its first statement: %s", launch->command[0],
                     strsignal(WTERMSIG(status)));
        else if (WEXITSTATUS(status) != AGENT_NOT_STARTED)
            cli_fail(CLI_NOT_STARTED, "%s ended before its first statement, with status %d", launch->command[0],
                     WEXITSTATUS(status));
    }
    return started;
}

pid_t cli_launch_child(const cli_launch *launch) {
    return launch->child;
}

int cli_launch_wait(cli_launch *launch) {
    return process_wait(launch->child);
}

int cli_launch_pass_status(int wait_status) {
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    const int number = WTERMSIG(wait_status);
    fflush(NULL);
    // A core file of this process would overwrite the program's.
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
