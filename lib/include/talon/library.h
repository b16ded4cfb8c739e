// Loading a patch into a program that was not built to take one.
#ifndef TALON_LIBRARY_H
#define TALON_LIBRARY_H

#include "base.h"

TALON_BEGIN

/// Is told the name of a method or accessor that a class of the library inherits, but that the optimiser removed from
/// the program. Calling it stops the program.
typedef void talon_deleted_callback(const char *member, void *TALON_NULLABLE context);

/// Loads a library for good, as dlopen() would, and binds it also to the names that the program does not export.
///
/// That needs the program's symbol table. If the program has the Swift runtime linked in, the library uses that one,
/// and no second runtime is loaded. The error names what the library needs and the program lacks, or gives the loader's
/// reason. On macOS the loader binds to an executable's public names by itself, and only to those.
TALON_API talon_status talon_library_load(const char *path, talon_deleted_callback *TALON_NULLABLE on_deleted,
                                          void *TALON_NULLABLE context, talon_error *TALON_NULLABLE error);

TALON_END

#endif
