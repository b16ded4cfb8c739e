#include "help/help.h"

#include <string.h>

enum {
    MAN,
    COMPLETION
};

static const cli_option options[] = {
    [MAN] = {"man", 0, NULL, "Print the man page, in roff."},
    [COMPLETION] = {"completion", 0, "SHELL", "Print the completion script for bash or zsh."},
    {0},
};

static int print_completion(const char *shell) {
    if (strcmp(shell, "bash") == 0)
        help_print_bash_completion();
    else if (strcmp(shell, "zsh") == 0)
        help_print_zsh_completion();
    else
        return cli_fail(CLI_BAD_USAGE, "there is no completion for '%s'; choose bash or zsh", shell);
    return CLI_OK;
}

static int run(const cli_arguments *arguments) {
    const cli_setting *completion = cli_find(arguments, COMPLETION);
    if (completion)
        return print_completion(completion->value);
    if (cli_find(arguments, MAN)) {
        help_print_man_page();
    } else if (arguments->operand_count == 0) {
        help_print_overview(stdout);
    } else {
        const cli_command *command = cli_command_named(arguments->operands[0]);
        if (!command)
            return CLI_BAD_USAGE;
        help_print_command(command);
    }
    return CLI_OK;
}

const cli_command cli_help = {
    .name = "help",
    .summary = "Show help, the man page or a completion script",
    .operands = "[COMMAND]",
    .description = "Shows the options and examples of COMMAND, or lists the commands.",
    .examples = "talon help run\n"
                "talon help --man | man -l -\n"
                "source <(talon help --completion bash)",
    .options = options,
    .most_operands = 1,
    .run = run,
};
