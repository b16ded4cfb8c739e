#include "watch.h"

#include "agent/protocol.h"
#include "launch/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_ctim st_ctimespec
#endif

enum {
    /// Looking at the path, unlike a notification, works with every way of saving and on every file system.
    LOOK_EVERY_MS = 100,
    /// How long a file must stay the same before it counts as saved.
    SETTLE_MS = 30,
    MOST_INHERITED_FILES = 1024
};

static bool is_unchanged(const char *path, const struct stat *before) {
    struct stat now;
    // An editor that saves by renaming leaves the path empty for a moment.
    return stat(path, &now) != 0 ||
           (now.st_ino == before->st_ino && now.st_size == before->st_size &&
            now.st_ctim.tv_sec == before->st_ctim.tv_sec && now.st_ctim.tv_nsec == before->st_ctim.tv_nsec);
}

/// Waits, and says whether the program is still there. The agent never writes, so any event is its end closing.
static bool program_outlives(int socket, int milliseconds) {
    return poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, milliseconds) <= 0;
}

static void send_library(int socket, uint32_t patch, int library) {
    agent_update update;
    agent_update_init(&update);
    update.patch = patch;
    struct cmsghdr *header = CMSG_FIRSTHDR(&update.message);
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof library), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &library, sizeof library);
    if (sendmsg(socket, &update.message, 0) < 0 && errno != EPIPE)
        cli_fail(0, "cannot send the patch to the program: %s", strerror(errno));
}

static void refresh(const run_compiler *compiler, run_source *source, int socket) {
    if (is_unchanged(source->path, &source->compiled))
        return;
    do {
        if (stat(source->path, &source->compiled) != 0 || !program_outlives(socket, SETTLE_MS))
            return;
    } while (!is_unchanged(source->path, &source->compiled));
    const int library = run_compile(compiler, source->path);
    if (library < 0) {
        cli_fail(0, "the previous %s stays in place", source->path);
        return;
    }
    send_library(socket, source->patch, library);
    close(library);
}

/// Keeps only standard error, so that a pipe to or from the program closes when the program closes it.
static void detach(int socket) {
    setsid();
    signal(SIGPIPE, SIG_IGN);
    const int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    for (int file = STDERR_FILENO + 1; file < MOST_INHERITED_FILES; file++)
        if (file != socket)
            close(file);
}

static _Noreturn void watch(const run_compiler *compiler, run_source *sources, size_t count, int end) {
    const int socket = fcntl(end, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    detach(socket);
    while (socket >= 0 && program_outlives(socket, LOOK_EVERY_MS))
        for (size_t i = 0; i < count; i++)
            refresh(compiler, &sources[i], socket);
    _exit(0);
}

int run_watch(const run_compiler *compiler, run_source *sources, size_t count) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return cli_fail(-1, "cannot watch the patches: %s", strerror(errno));
    // The watcher is a grandchild, so the program never meets it in wait().
    const pid_t child = process_fork();
    if (child == 0) {
        close(ends[0]);
        const pid_t watcher = fork();
        if (watcher == 0)
            watch(compiler, sources, count, ends[1]);
        _exit(watcher < 0);
    }
    close(ends[1]);
    if (child > 0 && process_wait(child) == 0)
        return ends[0];
    close(ends[0]);
    return cli_fail(-1, "cannot watch the patches: the system refused a new process");
}
