// Recording the calls of this process into a file, which `talon report` reads.
#ifndef TALON_TRACE_H
#define TALON_TRACE_H

#include "base.h"

TALON_BEGIN

/// Zero it and set `size`. Null stands for the defaults.
typedef struct talon_trace_options {
    size_t size; ///< sizeof(talon_trace_options).
    /// Patterns of the functions to trace, in any image. With none, the program's own Swift code is traced, and not the
    /// toolchain's or the system's.
    const char *TALON_NONNULL const *TALON_NULLABLE match;
    size_t match_count;
    const char *TALON_NONNULL const *TALON_NULLABLE skip; ///< Patterns of functions to leave out.
    size_t skip_count;
    /// Accept a pattern in `match` that fits nothing yet, because its library is loaded later.
    bool match_later;
    bool arguments;    ///< Record arguments and results. They can be secrets.
    bool objects;      ///< Record each allocation and free of a class instance.
    bool totals;       ///< Keep counts and times alone, in constant space. It excludes `arguments`.
    uint64_t max_size; ///< The most bytes that the file may take, or 0 for no limit.
    /// Told once if the recording stops early, for the size limit or a full disk. It runs inside a traced call, on any
    /// thread, and must not call Talon.
    void (*TALON_NULLABLE stopped)(const char *message);
} talon_trace_options;

/// Starts recording into a new file, readable by its owner alone, which takes the place of any file at `path`. On
/// failure that file stays. A process makes one recording at a time, which ends with it at the latest; a forked child
/// is not recorded.
TALON_API talon_status talon_trace_start(const char *path, const talon_trace_options *TALON_NULLABLE options,
                                         talon_error *TALON_NULLABLE error);

/// Ends the recording and takes its hooks out. Calls that are open end here, as far as the file is concerned.
TALON_API talon_status talon_trace_stop(talon_error *TALON_NULLABLE error);

/// What the headers of a trace say. Getting it takes no time to speak of, however large the file.
typedef struct talon_trace_receipt {
    uint64_t bytes;
    uint64_t entries; ///< Times that traced code was entered, closures included.
    uint64_t threads;
    uint64_t dropped;
    bool stopped_early;
} talon_trace_receipt;

/// For the parent of a traced process, once that has ended: notes the time in the trace, so that the calls that were
/// open last until now. `exited` says that it was not ended by a signal.
TALON_API talon_status talon_trace_close_file(const char *path, int64_t process_id, bool exited,
                                              talon_trace_receipt *receipt, talon_error *TALON_NULLABLE error);

TALON_END

#endif
