// The command table, written out for people and for shells.
#ifndef CLI_HELP_HELP_H
#define CLI_HELP_HELP_H

#include "cli.h"

TALON_BEGIN

#define HELP_SUMMARY "change, watch and explain compiled Swift code"

#define HELP_NAMES                                                                                                     \
    "Methods are named as in Swift: Shop.Till.price(_:), Shop.Till.total.getter, Shop.Till.init(id:). A member of an " \
    "extension goes by the type that it extends. A mangled name works too. A PATTERN is such a name with *."

void help_print_overview(FILE *stream);

// These write to standard output.
void help_print_command(const cli_command *command);
void help_print_man_page(void);
void help_print_bash_completion(void);
void help_print_zsh_completion(void);

/// The length of the line at `text`. `*next` is set to the line after it, or to the terminator.
size_t help_line(const char *text, const char *TALON_NONNULL *TALON_NONNULL next);

TALON_END

#endif
