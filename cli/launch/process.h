// Child processes, one at a time.
#ifndef CLI_LAUNCH_PROCESS_H
#define CLI_LAUNCH_PROCESS_H

#include <sys/types.h>

/// fork(), after which the child can be waited for even if this process was started with SIGCHLD ignored.
pid_t process_fork(void);

/// Waits for the child to end, and returns its status as waitpid() gives it.
int process_wait(pid_t child);

/// Sends the signals that other processes send to this one on to `child`, until process_wait() sees it end.
/// Signals from the terminal reach the child by themselves.
void process_forward_signals(pid_t child);

#endif
