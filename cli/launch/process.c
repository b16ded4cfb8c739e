#include "process.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t recipient;
static struct sigaction before_forwarding[NSIG];
static void (*before_fork)(int);

pid_t process_fork(void) {
    fflush(NULL);
    before_fork = signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child <= 0)
        signal(SIGCHLD, before_fork);
    return child;
}

/// Faults are this process's own, and job control works on the whole group.
static bool is_forwarded(int number) {
    static const int kept[] = {SIGKILL, SIGSTOP, SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU,
                               SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,  SIGTRAP, SIGSYS};
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        if (number == kept[i])
            return false;
    return true;
}

static bool is_from_terminal(const siginfo_t *information) {
#ifdef SI_KERNEL
    // The sender's id is also 0 for a process outside this one's container.
    return information->si_code == SI_KERNEL;
#else
    return information->si_pid == 0;
#endif
}

static void forward(int number, siginfo_t *information, void *context) {
    (void)context;
    const int interrupted_errno = errno;
    const pid_t sender = information->si_pid;
    if (!is_from_terminal(information) && sender != recipient && sender != getpid())
        kill(recipient, number);
    errno = interrupted_errno;
}

void process_forward_signals(pid_t child) {
    recipient = child;
    const struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (int number = 1; number < NSIG; number++)
        if (is_forwarded(number))
            sigaction(number, &action, &before_forwarding[number]);
}

int process_wait(pid_t child) {
    if (child == recipient) {
        // The child is left unreaped at first, so that no signal can go to another process that gets its id.
        siginfo_t information;
        while (waitid(P_PID, (id_t)child, &information, WEXITED | WNOWAIT) != 0 && errno == EINTR)
            continue;
        for (int number = 1; number < NSIG; number++)
            if (is_forwarded(number))
                sigaction(number, &before_forwarding[number], NULL);
        recipient = 0;
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    signal(SIGCHLD, before_fork);
    return status;
}
