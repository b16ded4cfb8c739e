// Finding a program, and judging whether the loader would put the agent into it.
#ifndef CLI_LAUNCH_PROGRAM_H
#define CLI_LAUNCH_PROGRAM_H

#include "cli.h"

#include <limits.h>

TALON_BEGIN

typedef struct launch_program {
    char path[PATH_MAX];
    bool has_swift; ///< If not, one of its libraries still may.
} launch_program;

/// False, with a message, if there is no such program or it would run without the agent.
bool launch_program_find(const char *name, launch_program *program);

TALON_END

#endif
