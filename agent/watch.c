// The agent's half of --watch. Old versions of a patch stay loaded, because a thread may still be inside one.
#include "patches.h"
#include "protocol.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int watcher = -1;

/// Moves the patch's hooks among the first `count` over to `library`. Returns how many it got past.
static size_t move_hooks(agent_patches *all, size_t count, const agent_patch *patch, const char *library) {
    for (size_t i = 0; i < count; i++) {
        talon_error error;
        if (all->replacements[i].patch == patch && agent_install(all, &all->replacements[i], library, &error)) {
            agent_say("%s", error.message);
            return i;
        }
    }
    return count;
}

static void swap(agent_patches *all, agent_patch *patch, int file) {
    const char *library = agent_path_of_file(file);
    talon_error error;
    if (!library || agent_load(patch, library, &error) != TALON_OK) {
        agent_say("%s", library ? error.message : "out of memory");
        agent_say("the previous %s stays in place", patch->name);
        return;
    }
    const size_t moved = move_hooks(all, all->replacement_count, patch, library);
    if (moved < all->replacement_count) {
        const bool restored = move_hooks(all, moved, patch, patch->library) == moved;
        agent_say(restored ? "the previous %s stays in place" : "parts of two versions of %s are in place; save again",
                  patch->name);
        return;
    }
    patch->library = library;
    for (size_t i = 0; i < all->replacement_count; i++)
        if (all->replacements[i].patch == patch)
            agent_report_coverage(&all->replacements[i]);
    agent_say("swapped in %s", patch->name);
}

static void *receive_updates(void *context) {
    agent_patches *all = context;
    for (;;) {
        agent_update update;
        agent_update_init(&update);
        const ssize_t length = recvmsg(watcher, &update.message, MSG_WAITALL);
        if (length < 0 && errno == EINTR)
            continue;
        const struct cmsghdr *header = CMSG_FIRSTHDR(&update.message);
        if (length != sizeof update.patch || !header || update.patch >= all->patch_count) {
            agent_say("patches are no longer watched: the link to the watcher broke");
            return NULL;
        }
        int file;
        memcpy(&file, CMSG_DATA(header), sizeof file);
        swap(all, &all->patches[update.patch], agent_adopt_file(file));
    }
}

/// A forked child has no thread to receive updates, and must not keep the watcher alive.
static void leave_watcher(void) {
    close(watcher);
    watcher = -1;
}

talon_status agent_watch(agent_patches *all, int socket, talon_error *error) {
    watcher = socket;
    // The new thread takes none of the program's signals.
    sigset_t every, before;
    sigfillset(&every);
    pthread_sigmask(SIG_BLOCK, &every, &before);
    pthread_t thread;
    int cause = pthread_atfork(NULL, NULL, leave_watcher);
    if (cause == 0)
        cause = pthread_create(&thread, NULL, receive_updates, all);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause != 0)
        return agent_fail(error, TALON_ERROR_SYSTEM, "cannot start the thread for --watch: %s", strerror(cause));
    pthread_detach(thread);
    return TALON_OK;
}
