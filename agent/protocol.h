// How the command talks to the agent: through environment variables, which the agent takes out again.
#ifndef AGENT_PROTOCOL_H
#define AGENT_PROTOCOL_H

#include <stdint.h>
#include <sys/socket.h>

/// The loader's list of libraries to load first. The agent is added last, after a colon if the variable was set.
#ifdef __APPLE__
#define AGENT_PRELOAD_VARIABLE "DYLD_INSERT_LIBRARIES"
#else
#define AGENT_PRELOAD_VARIABLE "LD_PRELOAD"
#endif

/// One variable a setting, numbered from 0, with the value KEY=VALUE.
#define AGENT_SETTING_VARIABLE "TALON_AGENT_%zu"

/// Settings of the agent itself.
#define AGENT_JOB "agent.job"
#define AGENT_PROGRAM "agent.program"       ///< The program's name, for messages.
#define AGENT_FIND_SWIFT "agent.find-swift" ///< The program's own file has no Swift, so one of its libraries must.
#define AGENT_READY "agent.ready"           ///< A pipe that gets one byte once the job is done.
#define AGENT_FOLDER "agent.folder"         ///< The folder through which the agent was loaded; it is closed at once.

/// Settings of the job "run". Patches are numbered in the order given, from 0.
#define AGENT_RUN_PATCH "patch"               ///< The patch's name, as the user gave it. One of the next two follows.
#define AGENT_RUN_LIBRARY "library"           ///< The absolute path of its library.
#define AGENT_RUN_COMPILED "compiled"         ///< Its library, as an open file with no name.
#define AGENT_RUN_REPLACE "replace"           ///< HOOKCLASS or TARGET=REPLACEMENT.
#define AGENT_RUN_POOL "pool"                 ///< A class.
#define AGENT_RUN_PARTIAL "partial"           ///< See talon_replace_options.
#define AGENT_RUN_INITIALIZERS "initializers" ///< Likewise.
#define AGENT_RUN_DEINITIALIZER "deinit"      ///< Likewise.
#define AGENT_RUN_WATCH "watch"               ///< A socket, on which each message is an agent_update.

enum {
    AGENT_NOT_STARTED = 125,
    AGENT_VARIABLE_NAME_SIZE = 40
};

/// A patch's number, with the open file of its new library as control data. It points into itself.
typedef struct agent_update {
    uint32_t patch;
    struct iovec data;
    struct msghdr message;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} agent_update;

static inline void agent_update_init(agent_update *update) {
    *update = (agent_update){.data = {&update->patch, sizeof update->patch}};
    update->message = (struct msghdr){.msg_iov = &update->data,
                                      .msg_iovlen = 1,
                                      .msg_control = update->control,
                                      .msg_controllen = sizeof update->control};
}

#endif
