// A file that appears whole or not at all.
#ifndef CLI_REPORT_OUTPUT_H
#define CLI_REPORT_OUTPUT_H

#include "cli.h"

TALON_BEGIN

/// Opens a draft that output_close() puts at `path`. "-" is standard output, and a device or pipe is written directly.
/// A private file is readable by its owner alone. Says why and returns null on failure. One is open at a time.
FILE *TALON_NULLABLE output_open(const char *path, bool is_private);

/// Keeps the file if `status` is CLI_OK and all of it was written. Returns the status that the command then has.
int output_close(FILE *stream, const char *path, int status);

TALON_END

#endif
