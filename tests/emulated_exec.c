// Linked into the command when the tests run under an emulator. The kernel cannot start a program for another CPU, so
// this execve() hands such a program to the emulator, as binfmt_misc would.
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int execve(const char *path, char *const argv[], char *const envp[]) {
    syscall(SYS_execve, path, argv, envp);
    if (errno != ENOEXEC)
        return -1;
    size_t count = 0;
    while (argv[count])
        count++;
    const char *start[] = {TALON_EMULATOR, "-0", argv[0], path};
    const char *words[sizeof start / sizeof *start + count];
    memcpy(words, start, sizeof start);
    memcpy(words + sizeof start / sizeof *start, argv + 1, count * sizeof *argv);
    return (int)syscall(SYS_execve, words[0], words, envp);
}
