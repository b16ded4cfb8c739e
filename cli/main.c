// Picks the command and parses its options. The build defines CLI_COMMANDS from the cmd_*.c files.
#include "cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define CLI_COMMAND(name) extern const cli_command cli_##name;
CLI_COMMANDS
#undef CLI_COMMAND

#define CLI_COMMAND(name) &cli_##name,
static const cli_command *const commands[] = {CLI_COMMANDS NULL};

enum {
    MOST_OPTIONS = 32,
    FIRST_LONG_OPTION = 256
};

static int parse_and_run(const cli_command *command, int argc, char **argv, cli_setting *settings) {
    const int usage = command->runs_program ? CLI_NOT_STARTED : CLI_BAD_USAGE;
    struct option options[MOST_OPTIONS + 1] = {{0}};
    char letters[2 * MOST_OPTIONS + 3] = "+:";
    char *letter = letters + 2;
    for (int i = 0; command->options[i].name; i++) {
        const cli_option *option = &command->options[i];
        options[i] = (struct option){option->name, option->argument != NULL, NULL, FIRST_LONG_OPTION + i};
        if (option->letter)
            *letter++ = option->letter;
        if (option->letter && option->argument)
            *letter++ = ':';
    }
    cli_arguments arguments = {.settings = settings};
    for (int found; (found = getopt_long(argc, argv, letters + !command->runs_program, options, NULL)) != -1;) {
        if (found == '?' || found == ':')
            return cli_fail(usage, "%s: %s", argv[optind - 1], found == '?' ? "unknown option" : "needs a value");
        size_t index = 0;
        while (found != options[index].val && found != command->options[index].letter)
            index++;
        settings[arguments.setting_count++] = (cli_setting){index, optarg};
    }
    arguments.operands = argv + optind;
    arguments.operand_count = (size_t)(argc - optind);
    if (arguments.operand_count < command->least_operands || arguments.operand_count > command->most_operands)
        return cli_fail(usage, "usage: talon %s [OPTION]... %s", command->name, command->operands);
    const int status = command->run(&arguments);
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail(CLI_BAD_INPUT, "cannot write the output: %s", strerror(errno));
    return status;
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc > 1 && commands[i]; i++) {
        if (strcmp(argv[1], commands[i]->name) != 0)
            continue;
        cli_setting settings[argc];
        return parse_and_run(commands[i], argc - 1, argv + 1, settings);
    }
    return cli_fail(CLI_BAD_USAGE, "usage: talon COMMAND [OPTION]...");
}
