// Linked into the command when the tests run under an emulator. The kernel cannot start a program for another CPU, so
// this execve() hands such a program to the emulator, as binfmt_misc would.
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int execve(const char *path, char *const argv[], char *const envp[]) {
    syscall(SYS_execve, path, argv, envp);
    if (errno != ENOEXEC)
        return -1;
    size_t count = 0;
    while (argv[count])
        count++;
    const char *words[count + 4];
    words[0] = TALON_EMULATOR;
    words[1] = "-0";
    words[2] = argv[0];
    words[3] = path;
    for (size_t i = 1; i <= count; i++)
        words[3 + i] = argv[i];
    return (int)syscall(SYS_execve, TALON_EMULATOR, words, envp);
}
