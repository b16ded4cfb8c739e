#include "report/output.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char target[PATH_MAX], draft[PATH_MAX];

static void remove_draft(void) {
    if (*draft)
        unlink(draft);
}

static void remove_draft_and_die(int number) {
    remove_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_draft_on_any_end(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
    atexit(remove_draft);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (signal(numbers[i], remove_draft_and_die) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

/// Sets errno on failure.
static FILE *open_draft(const char *path, mode_t mode) {
    // A link stays, and the file that it leads to is replaced.
    const bool named = realpath(path, target) || snprintf(target, sizeof target, "%s", path) < (int)sizeof target;
    const char *slash = strrchr(target, '/');
    char name[sizeof draft];
    errno = ENAMETOOLONG;
    if (!named || snprintf(name, sizeof name, "%.*s.talon-XXXXXX", slash ? (int)(slash - target + 1) : 0, target) >=
                      (int)sizeof name)
        return NULL;
    remove_draft_on_any_end();
    const int file = mkstemp(name);
    if (file < 0)
        return NULL;
    memcpy(draft, name, sizeof draft);
    fchmod(file, mode);
    return fdopen(file, "w");
}

FILE *output_open(const char *path, bool is_private) {
    if (strcmp(path, "-") == 0)
        return stdout;
    const mode_t mask = umask(0);
    umask(mask);
    struct stat existing;
    const bool exists = stat(path, &existing) == 0;
    const mode_t mode = (exists ? existing.st_mode : ~mask) & (is_private ? 0600 : 0666);
    FILE *stream = exists && !S_ISREG(existing.st_mode) ? fopen(path, "w") : open_draft(path, mode);
    if (!stream)
        cli_fail(CLI_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
    return stream;
}

int output_close(FILE *stream, const char *path, int status) {
    if (stream == stdout)
        return status;
    const bool failed = ferror(stream);
    const bool written = fclose(stream) == 0 && !failed;
    if (status == CLI_OK && (!written || (*draft && rename(draft, target) != 0)))
        status = cli_fail(CLI_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
    if (status != CLI_OK)
        remove_draft();
    *draft = '\0';
    return status;
}
