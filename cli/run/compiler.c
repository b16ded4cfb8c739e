// Runs swiftc in a private folder, of which nothing is left afterwards.
#include "compiler.h"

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

enum {
    OPEN_FOLDERS = 8
};

// clang-format off
static const char *const fixed_options[] = {
    "-emit-library", "-parse-as-library", "-whole-module-optimization", "-gline-tables-only",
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

static _Noreturn void become_compiler(const run_compiler *compiler, const char *source, const char *folder,
                                      const char *output) {
    char module[NAME_MAX + 2];
    module_name(source, module);
    const char *chosen = getenv("TALON_SWIFTC");
    const char *first[] = {chosen && *chosen ? chosen : "swiftc", "-module-name", module, "-o", output};
    const char *last[] = {"--", source, NULL};
    const size_t options_size = compiler->count * sizeof *compiler->options;
    char *words = malloc(sizeof first + sizeof fixed_options + options_size + sizeof last);
    // The standard streams belong to the program.
    if (words && dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
        setenv("TMPDIR", folder, true) == 0) {
        memcpy(words, first, sizeof first);
        memcpy(words + sizeof first, fixed_options, sizeof fixed_options);
        if (compiler->options)
            memcpy(words + sizeof first + sizeof fixed_options, compiler->options, options_size);
        memcpy(words + sizeof first + sizeof fixed_options + options_size, last, sizeof last);
        execvp(first[0], (char **)words);
    }
    _exit(cli_fail(CLI_NOT_STARTED, "cannot run %s to compile %s: %s; put it on PATH, or name it in TALON_SWIFTC",
                   first[0], source, strerror(errno)));
}

static int compile_in(const run_compiler *compiler, const char *source, const char *folder, const sigset_t *mask) {
    char output[PATH_MAX + sizeof "/patch"];
    snprintf(output, sizeof output, "%s/patch", folder);
    const pid_t child = process_fork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        become_compiler(compiler, source, folder, output);
    }
    if (child < 0)
        return cli_fail(-1, "cannot start the compiler: %s", strerror(errno));
    const int status = process_wait(child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == CLI_NOT_STARTED)
        return -1;
    if (status != 0)
        return cli_fail(-1, "%s does not compile; if a module is missing, give its folder with -I", source);
    const int library = open(output, O_RDONLY | O_CLOEXEC);
    return library >= 0 ? library : cli_fail(-1, "the compiler made no library from %s: %s", source, strerror(errno));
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
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/talon-XXXXXX", parent);

    // A signal takes effect once the folder is gone. One from the terminal also ends the compiler.
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_BLOCK, &all, &before);
    int library;
    if (mkdtemp(folder)) {
        library = compile_in(compiler, source, folder, &before);
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    } else {
        library = cli_fail(-1, "cannot make a folder in %s: %s; set TMPDIR to another", parent, strerror(errno));
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return library;
}
