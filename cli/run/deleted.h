// The optimiser leaves a trap in the vtable slot of each member that nothing called. A patch that calls such a member
// compiles and loads, since it needs only the slot's number, and would then stop the program.
#ifndef CLI_RUN_DELETED_H
#define CLI_RUN_DELETED_H

#include "cli.h"

TALON_BEGIN

/// Whether the program at that path may have such slots. It is a cheap test, and errs toward yes.
bool run_may_have_deleted(const char *program);

/// Reads the compiler's SIL for the patch `source`. False, with a message, if it calls through such a slot.
bool run_avoids_deleted(const char *program, const char *source, FILE *sil);

TALON_END

#endif
