// Compiling source patches against the modules of a program.
#ifndef CLI_RUN_COMPILER_H
#define CLI_RUN_COMPILER_H

#include "cli.h"

TALON_BEGIN

/// The options that every patch of one run is compiled with. All zeros is an empty list.
typedef struct run_compiler {
    char *TALON_NONNULL *TALON_NULLABLE options;
    size_t count;
    const char *TALON_NULLABLE program;
    bool failed; ///< Memory ran out, so nothing will compile.
} run_compiler;

void run_compiler_add(run_compiler *compiler, const char *format, ...) __attribute__((format(printf, 2, 3)));

/// Lets patches import the modules in `folder`. Their code is taken from the running program, never linked in again.
void run_compiler_add_modules(run_compiler *compiler, const char *folder);

/// Sets the program, whose path must outlive `compiler`. Adds the modules beside it, and all those of the SwiftPM build
/// that it is part of.
void run_compiler_add_program(run_compiler *compiler, const char *program);

/// Compiles a patch as the module that its file is named after. Returns the library as an open file that has no name,
/// or -1 after a message if the patch does not compile or calls a member that the program has lost.
int run_compile(const run_compiler *compiler, const char *source);

void run_compiler_free(run_compiler *compiler);

TALON_END

#endif
