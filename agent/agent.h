// The library that `talon run` and `talon trace` load into a program, and what its jobs share.
//
// A job runs once, on the main thread: after the constructors of every image, so that the Swift runtime knows all of
// the program's types, and before main(). By then the environment is what the user gave, so children run without the
// agent. A process with no Swift in it is refused before any job runs.
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include <talon/base.h>

TALON_BEGIN

/// What the command passed to cli_launch_set(). The strings live for ever.
typedef struct agent_setting {
    const char *key, *value;
} agent_setting;

typedef struct agent_request {
    const agent_setting *settings; ///< In the order given.
    size_t count;
} agent_request;

/// The jobs "run" and "trace". When one fails, the agent prints the error and exits with 125. `request` lives for ever.
talon_status agent_run(const agent_request *request, talon_error *error);
talon_status agent_trace(const agent_request *request, talon_error *error);

/// The value of the last setting with `key`, or null.
const char *TALON_NULLABLE agent_find(const agent_request *request, const char *key);

/// The descriptor that a setting from cli_launch_set_file() stands for. It is numbered well above the program's own,
/// is closed on exec, and is the caller's to close.
int agent_take_file(const char *value);

/// Moves an open descriptor out of the program's way in the same manner, and returns its new number.
int agent_adopt_file(int file);

/// Fills in `error`, and returns `status`.
talon_status agent_fail(talon_error *error, talon_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/// Writes "talon: ", the message and a newline to standard error, without touching the program's stdio.
void agent_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

TALON_END

#endif
