// The process that recompiles source patches when they are saved, and sends them to the agent.
#ifndef CLI_RUN_WATCH_H
#define CLI_RUN_WATCH_H

#include "compiler.h"

#include <sys/stat.h>

TALON_BEGIN

typedef struct run_source {
    const char *path;
    uint32_t patch;       ///< Its number among all patches.
    struct stat compiled; ///< How the file was just before it was last compiled.
} run_source;

/// Starts the watcher, which is no child of the program and ends when the program does. Returns the agent's end of
/// the socket, or -1 after a message.
int run_watch(const run_compiler *compiler, run_source *sources, size_t count);

TALON_END

#endif
