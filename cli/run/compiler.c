// Runs swiftc in a private folder, of which nothing is left afterwards.
#include "compiler.h"

#include "deleted.h"
#include "launch/process.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    OPEN_FOLDERS = 8
};

// clang-format off
static const char *const fixed_options[] = {
    "-parse-as-library", "-whole-module-optimization", "-gline-tables-only",
    // The optimiser would inline the program's methods past their hooks, and take `self` for an object of the hook class.
    "-Onone",
    // These copies of generic functions are in a library that an optimised program with a static runtime lacks.
    "-Xllvm", "-sil-disable-pass=use-prespecialized",
    // A patch may subclass and use what the program's author did not open up.
    "-Xfrontend", "-disable-access-control", "-Xfrontend", "-disable-testable-attr-requires-testable-module",
#ifdef __APPLE__
    "-Xlinker", "-undefined", "-Xlinker", "dynamic_lookup",
#endif
};
// clang-format on

static void module_name(const char *source, char name[static NAME_MAX + 2]) {
    const char *slash = strrchr(source, '/'), *stem = slash ? slash + 1 : source;
    const int length = (int)(strlen(stem) - strlen(".swift"));
    snprintf(name, NAME_MAX + 2, "%s%.*s", isdigit((unsigned char)*stem) || length == 0 ? "_" : "", length, stem);
    for (char *each = name; *each; each++)
        if (isascii(*each) && !isalnum((unsigned char)*each))
            *each = '_';
}

typedef struct compilation {
    const run_compiler *compiler;
    const char *source;
    char folder[PATH_MAX];
    char output[PATH_MAX + sizeof "/patch"];
    sigset_t mask; ///< The signals that were blocked when the command started.
} compilation;

static const char **append(const char **end, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        *end++ = words[i];
    return end;
}

static _Noreturn void become_compiler(const compilation *job, const char *mode, bool is_quiet) {
    char module[NAME_MAX + 2];
    module_name(job->source, module);
    const char *chosen = getenv("TALON_SWIFTC");
    const char *first[] = {chosen && *chosen ? chosen : "swiftc", mode, "-module-name", module, "-o", job->output};
    const char *last[] = {"--", job->source, NULL};
    const char **words =
        calloc(COUNT(first) + COUNT(fixed_options) + job->compiler->count + COUNT(last), sizeof *words);
    // Standard input and output belong to the program.
    const int nothing = open("/dev/null", O_RDWR);
    if (words && dup2(nothing, STDIN_FILENO) >= 0 && (!is_quiet || dup2(nothing, STDERR_FILENO) >= 0) &&
        dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 && setenv("TMPDIR", job->folder, true) == 0) {
        const char **end = append(append(words, first, COUNT(first)), fixed_options, COUNT(fixed_options));
        append(append(end, (const char *const *)job->compiler->options, job->compiler->count), last, COUNT(last));
        sigprocmask(SIG_SETMASK, &job->mask, NULL);
        execvp(first[0], (char **)words);
    }
    _exit(cli_fail(CLI_NOT_STARTED, "cannot run %s to compile %s: %s; put it on PATH, or name it in TALON_SWIFTC",
                   first[0], job->source, strerror(errno)));
}

/// Returns the compiler's output as an open file that has no name, or -1 after a message.
static int emit(const compilation *job, const char *mode, bool is_quiet) {
    const pid_t child = process_fork();
    if (child == 0)
        become_compiler(job, mode, is_quiet);
    if (child < 0)
        return cli_fail(-1, "cannot start the compiler: %s", strerror(errno));
    const int status = process_wait(child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == CLI_NOT_STARTED)
        return -1;
    if (status != 0)
        return cli_fail(-1, "%s does not compile; if a module is missing, give its folder with -I", job->source);
    const int file = open(job->output, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return cli_fail(-1, "the compiler made nothing of %s: %s", job->source, strerror(errno));
    unlink(job->output);
    return file;
}

static bool avoids_deleted(const compilation *job) {
    const char *program = job->compiler->program;
    if (!run_may_have_deleted(program))
        return true;
    // Its warnings have been shown once already.
    const int file = emit(job, "-emit-silgen", true);
    FILE *sil = file >= 0 ? fdopen(file, "r") : NULL;
    if (!sil)
        return cli_fail(false, "cannot check which members %s uses", job->source);
    const bool avoids = run_avoids_deleted(program, job->source, sil);
    fclose(sil);
    return avoids;
}

static int compile(const compilation *job) {
    const int library = emit(job, "-emit-library", false);
    if (library < 0 || avoids_deleted(job))
        return library;
    close(library);
    return -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    remove(path);
    return 0;
}

int run_compile(const run_compiler *compiler, const char *source) {
    if (compiler->failed)
        return cli_fail(-1, "out of memory");
    const char *chosen = getenv("TMPDIR"), *parent = chosen && *chosen ? chosen : "/tmp";
    compilation job = {.compiler = compiler, .source = source};
    snprintf(job.folder, sizeof job.folder, "%s/talon-XXXXXX", parent);

    // A signal takes effect once the folder is gone. One from the terminal also ends the compiler.
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_BLOCK, &all, &job.mask);
    int library;
    if (mkdtemp(job.folder)) {
        snprintf(job.output, sizeof job.output, "%s/patch", job.folder);
        library = compile(&job);
        nftw(job.folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    } else {
        library = cli_fail(-1, "cannot make a folder in %s: %s; set TMPDIR to another", parent, strerror(errno));
    }
    sigprocmask(SIG_SETMASK, &job.mask, NULL);
    return library;
}
