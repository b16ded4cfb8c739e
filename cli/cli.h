// What a command is, and what all commands share. Each cli/cmd_NAME.c defines `const cli_command cli_NAME`.
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <talon/base.h>

#include <stdio.h>

TALON_BEGIN

enum {
    CLI_OK = 0,
    CLI_BAD_INPUT = 1,
    CLI_BAD_USAGE = 2,
    CLI_NOT_STARTED = 125
};

typedef struct cli_option {
    const char *TALON_NULLABLE name;     ///< The long name without dashes; null ends a list.
    char letter;                         ///< The short name, or 0.
    const char *TALON_NULLABLE argument; ///< What its value is called ("PATTERN"), or null if it takes none.
    const char *TALON_NULLABLE help;
} cli_option;

/// One use of an option.
typedef struct cli_setting {
    size_t option; ///< Its index in the command's options.
    const char *TALON_NULLABLE value;
} cli_setting;

typedef struct cli_arguments {
    const cli_setting *settings; ///< In the order given.
    size_t setting_count;
    char *TALON_NULLABLE *TALON_NONNULL operands; ///< Ends with null.
    size_t operand_count;
} cli_arguments;

/// Help, the man page and completions are all made from these.
typedef struct cli_command {
    const char *name;
    const char *summary;     ///< One line.
    const char *operands;    ///< "FILE METHOD".
    const char *description; ///< Paragraphs.
    const char *examples;    ///< One command a line.
    const cli_option *options;
    size_t least_operands, most_operands;
    bool runs_program; ///< Options end at the first operand, and every failure is CLI_NOT_STARTED.
    int (*run)(const cli_arguments *arguments);
} cli_command;

/// Every command, in alphabetical order. Ends with null.
extern const cli_command *const TALON_NULLABLE cli_commands[];

/// The command called `name`. If there is none, says so and returns null.
const cli_command *TALON_NULLABLE cli_command_named(const char *name);

/// The last use of an option, or null.
const cli_setting *TALON_NULLABLE cli_find(const cli_arguments *arguments, size_t option);

/// Writes `text` with control characters and broken UTF-8 escaped.
void cli_put_text(FILE *stream, const char *text);

/// Prints "talon: " and the message to standard error, escaped but for newlines. Returns `status`.
int cli_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

TALON_END

#endif
