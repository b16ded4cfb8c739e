// Starting a program with the agent loaded into it. Each function that fails has printed why.
#ifndef CLI_LAUNCH_H
#define CLI_LAUNCH_H

#include "cli.h"

#include <sys/types.h>

TALON_BEGIN

typedef struct cli_launch cli_launch;

/// Finds `command[0]` as a shell would, and checks that the agent can be loaded into it. `job` names what the agent is
/// to do there (see agent/agent.h). `command` ends with null and must outlive the result. Null on failure.
cli_launch *TALON_NULLABLE cli_launch_create(const char *job, char *TALON_NULLABLE *TALON_NONNULL command);

void cli_launch_destroy(cli_launch *TALON_NULLABLE launch);

/// The path of the program's file.
const char *cli_launch_path(const cli_launch *launch);

/// Adds a setting for the agent. Settings keep their order, and a key may repeat. A key has no '='; a value is any
/// text. If memory runs out, starting the program fails.
void cli_launch_set(cli_launch *launch, const char *key, const char *value);

/// Adds a setting that hands the agent a duplicate of an open file; see agent_take_file(). The caller keeps `file`.
void cli_launch_set_file(cli_launch *launch, const char *key, int file);

/// Becomes the program, so that its process id, signals and status are this process's. Returns only on failure.
int cli_launch_exec(cli_launch *launch);

/// Starts the program as a child, and waits until the agent has done its job. False if the program never reached its
/// first statement; the child is then gone, and the command should return CLI_NOT_STARTED.
///
/// Until cli_launch_wait() returns, signals sent to this process go to the child.
bool cli_launch_spawn(cli_launch *launch);

/// The process id of the child that cli_launch_spawn() started.
pid_t cli_launch_child(const cli_launch *launch);

/// Waits for the child to end, and returns its status as waitpid() gives it.
int cli_launch_wait(cli_launch *launch);

/// Ends this process as the child ended: returns its exit status, or flushes the streams and dies of its signal.
int cli_launch_pass_status(int wait_status);

TALON_END

#endif
