// The patches and hooks of `talon run`. One thread at a time uses them: the main one, and later the watcher's.
#ifndef AGENT_PATCHES_H
#define AGENT_PATCHES_H

#include "agent.h"

#include <talon/hook.h>

TALON_BEGIN

typedef struct agent_patch {
    const char *name;    ///< As the user gave it.
    const char *library; ///< The path of its current library.
    bool is_compiled;    ///< From source, by the command, which has checked that it calls no deleted member.
} agent_patch;

typedef struct agent_replacement {
    const char *TALON_NULLABLE target;       ///< Null if `code` is a hook class.
    const char *code;                        ///< The name of the hook class, or of the replacing function.
    const agent_patch *TALON_NULLABLE patch; ///< Where `code` is. Known only while patches are watched.
    talon_hook *TALON_NULLABLE hook;
} agent_replacement;

typedef struct agent_patches {
    agent_patch *patches;
    size_t patch_count;
    agent_replacement *replacements;
    size_t replacement_count;
    talon_replace_options options;
} agent_patches;

/// The path through which the loader and Talon can read a library that has no name. `file` stays open for ever, so
/// that no two libraries get the same path. Null when memory runs out.
const char *TALON_NULLABLE agent_path_of_file(int file);

/// Loads `library`, which is a version of the patch.
talon_status agent_load(const agent_patch *patch, const char *library, talon_error *error);

/// Installs the replacement in place of its current hook, if it has one. Its code is looked for in `library` only, or
/// everywhere if that is null.
talon_status agent_install(const agent_patches *all, agent_replacement *replacement, const char *TALON_NULLABLE library,
                           talon_error *error);

/// Says which calls the replacement's hook misses, or may miss.
void agent_report_coverage(const agent_replacement *replacement);

/// Starts the thread that swaps in each library that arrives on `socket`.
talon_status agent_watch(agent_patches *all, int socket, talon_error *error);

TALON_END

#endif
