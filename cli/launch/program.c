#include "program.h"

#include <talon/file.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#ifdef __x86_64__
#define OWN_CPU TALON_CPU_X86_64
#else
#define OWN_CPU TALON_CPU_ARM64
#endif

#ifdef __APPLE__
#define OWN_FORMAT TALON_FORMAT_MACHO
#else
#define OWN_FORMAT TALON_FORMAT_ELF
#endif

static bool refuse(const char *name, const char *reason) {
    cli_fail(CLI_NOT_STARTED, "cannot run %s: %s", name, reason);
    return false;
}

/// Like the system's own test, this leaves the cause in errno.
static bool is_runnable(const char *path, struct stat *status) {
    if (stat(path, status) != 0)
        return false;
    if (!S_ISREG(status->st_mode)) {
        errno = S_ISDIR(status->st_mode) ? EISDIR : EACCES;
        return false;
    }
    return access(path, X_OK) == 0;
}

static bool search(const char *name, char path[static PATH_MAX], struct stat *status) {
    if (strchr(name, '/')) {
        if (!is_runnable(name, status))
            return refuse(name, strerror(errno));
        snprintf(path, PATH_MAX, "%s", name);
        return true;
    }
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/usr/bin:/bin";; folder++) {
        const int length = (int)strcspn(folder, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, folder, length ? "" : ".", name) < PATH_MAX &&
            is_runnable(path, status))
            return true;
        folder += length;
        if (!*folder)
            break;
    }
    return refuse(name, is_runnable(name, status) ? "it is not on PATH; put ./ before its name" : "it is not on PATH");
}

static const char *privilege_problem(const char *path, const struct stat *status) {
    if (status->st_mode & (S_ISUID | S_ISGID))
        return "it is setuid or setgid, and the loader puts no library into such a program; run a copy without that "
               "permission";
#ifdef __APPLE__
    (void)path;
    if (status->st_flags & SF_RESTRICTED)
        return "System Integrity Protection keeps inserted libraries out of it; run a copy that you have signed "
               "yourself, with `codesign --force --sign -`";
#else
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) >= 0)
        return "it has file capabilities, and the loader puts no library into such a program; run a copy without them";
#endif
    if (getuid() != geteuid() || getgid() != getegid())
        return "the real and effective user or group differ, so the loader would put no library into it";
    return NULL;
}

static const char *format_problem(const talon_file *file) {
    const talon_file_info *info = talon_file_get_info(file);
    if (info->format != OWN_FORMAT || info->cpu != OWN_CPU)
        return "it is built for another system or CPU than this talon; `talon dump` can still read it";
    if (info->is_static)
        return info->has_swift ? "it is linked statically, so nothing can be loaded into it; link it with "
                                 "-static-stdlib in place of -static-executable, or link Talon into it"
                               : "it is linked statically, and is not a Swift program";
    if (!info->is_executable)
        return "it is a library, not a program";
    talon_file_symbol symbol;
    if (info->format == TALON_FORMAT_ELF &&
        !talon_file_find_symbol(file, TALON_SYMBOLS_IMPORTED, "__libc_start_main", &symbol))
        return "it does not start through the C library, as Swift programs do; link Talon into it";
    return NULL;
}

static bool is_script(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    char start[2];
    const bool found = fread(start, sizeof start, 1, file) == 1 && memcmp(start, "#!", sizeof start) == 0;
    fclose(file);
    return found;
}

bool launch_program_find(const char *name, launch_program *program) {
    struct stat status;
    if (!search(name, program->path, &status))
        return false;
    const char *problem = privilege_problem(program->path, &status);
    if (problem)
        return refuse(name, problem);
    talon_file *file;
    talon_error error;
    if (talon_file_open(program->path, NULL, &file, &error) != TALON_OK)
        return refuse(name, is_script(program->path) ? "it is a script, not a Swift program; put talon in front of "
                                                       "the program that it starts"
                                                     : error.message);
    const talon_file_info *info = talon_file_get_info(file);
    program->has_swift = info->has_swift || info->links_swift;
    problem = format_problem(file);
    if (problem)
        refuse(name, problem);
    else if ((problem = info->refuses_libraries))
        cli_fail(CLI_NOT_STARTED,
                 "cannot run %s: %s, so macOS ignores DYLD_INSERT_LIBRARIES for it; build it without that, or run a "
                 "copy that you have signed with `codesign --force --sign -`",
                 name, problem);
    talon_file_close(file);
    return !problem;
}
