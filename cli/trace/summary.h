// The end of `talon trace`.
#ifndef CLI_TRACE_SUMMARY_H
#define CLI_TRACE_SUMMARY_H

#include "cli.h"

#include <sys/types.h>

TALON_BEGIN

/// Closes the trace that `child` left at `path`, and with `summarize` says on standard error what it holds.
/// `wait_status` is as waitpid() gives it.
void trace_conclude(const char *path, pid_t child, int wait_status, bool summarize);

TALON_END

#endif
