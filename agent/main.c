// The agent's way in: reads the request, hides it from the program, and runs the job just before main().
#include "agent.h"
#include "protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    talon_status (*run)(const agent_request *request, talon_error *error);
} jobs[] = {{"run", agent_run}, {"trace", agent_trace}};

static agent_request request;

static _Noreturn void refuse(const char *message) {
    agent_say("%s", message);
    _exit(AGENT_NOT_STARTED);
}

static const char *setting_variable(size_t index, char name[static AGENT_VARIABLE_NAME_SIZE]) {
    snprintf(name, AGENT_VARIABLE_NAME_SIZE, AGENT_SETTING_VARIABLE, index);
    return getenv(name);
}

static void take_settings(void) {
    char name[AGENT_VARIABLE_NAME_SIZE];
    size_t count = 0;
    while (setting_variable(count, name))
        count++;
    if (count == 0)
        return;
    agent_setting *settings = calloc(count, sizeof *settings);
    if (!settings)
        refuse("out of memory");
    for (size_t i = 0; i < count; i++) {
        char *key = strdup(setting_variable(i, name));
        if (!key)
            refuse("out of memory");
        char *value = key + strcspn(key, "=");
        if (*value)
            *value++ = '\0';
        settings[i] = (agent_setting){key, value};
        unsetenv(name);
    }
    request = (agent_request){settings, count};
}

// Edits in place, because the Swift runtime finds the arguments from the address of the environment.
static void restore_preload_variable(void) {
    char *libraries = getenv(AGENT_PRELOAD_VARIABLE);
    char *separator = libraries ? strrchr(libraries, ':') : NULL;
    if (separator)
        *separator = '\0';
    else
        unsetenv(AGENT_PRELOAD_VARIABLE);
}

static void require_swift(void) {
    if (!agent_find(&request, AGENT_FIND_SWIFT) || dlsym(RTLD_DEFAULT, "swift_retain"))
        return;
    agent_say("%s is not a Swift program: neither it nor a library that it links has Swift code; if it only starts "
              "the Swift program, put talon in front of that one",
              agent_find(&request, AGENT_PROGRAM));
    _exit(AGENT_NOT_STARTED);
}

static void run_job(void) {
    const char *job = agent_find(&request, AGENT_JOB);
    if (!job)
        return;
    const int program_errno = errno;
    const char *ready_setting = agent_find(&request, AGENT_READY);
    const int ready = ready_setting ? agent_take_file(ready_setting) : -1;
    talon_error error;
    talon_status status = agent_fail(&error, TALON_ERROR_ARGUMENT, "the agent has no job %s; reinstall Talon", job);
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (strcmp(job, jobs[i].name) == 0)
            status = jobs[i].run(&request, &error);
    if (status != TALON_OK)
        refuse(error.message);
    if (ready >= 0 && (write(ready, "", 1) != 1 || close(ready) != 0))
        refuse("the talon command has gone");
    errno = program_errno;
}

__attribute__((constructor)) static void enter(void) {
    take_settings();
    if (request.count == 0)
        return;
    restore_preload_variable();
    const char *folder = agent_find(&request, AGENT_FOLDER);
    if (folder)
        close(agent_take_file(folder));
    require_swift();
#ifdef __APPLE__
    // The runtime learns of images from dyld, which has announced all of them before any constructor runs.
    run_job();
#endif
}

#ifndef __APPLE__
// An ELF image registers its types from a constructor, and the executable's constructors run after the agent's. So does
// the set-up of a runtime that was linked statically. The job therefore waits until the C library calls main().
typedef int main_function(int argc, char **argv, char **environment);
typedef int start_function(main_function *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                           void *stack_end);

static main_function *program_main;

static int run_job_then_main(int argc, char **argv, char **environment) {
    run_job();
    return program_main(argc, argv, environment);
}

TALON_API start_function __libc_start_main;

int __libc_start_main(main_function *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end) {
    start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    program_main = main;
    return start(run_job_then_main, argc, argv, init, fini, loader_fini, stack_end);
}
#endif
