// Picks the command and parses its options. The build defines CLI_COMMANDS from the cmd_*.c files.
#include "help/help.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define CLI_COMMAND(name) extern const cli_command cli_##name;
CLI_COMMANDS
#undef CLI_COMMAND

#define CLI_COMMAND(name) &cli_##name,
const cli_command *const cli_commands[] = {CLI_COMMANDS NULL};

enum {
    MOST_OPTIONS = 32,
    FIRST_LONG_OPTION = 256,
    HELP_OPTION = 'h'
};

/// A command's options as getopt_long() takes them.
typedef struct getopt_table {
    struct option names[MOST_OPTIONS + 2];
    char letters[2 * MOST_OPTIONS + 4];
} getopt_table;

const cli_command *cli_command_named(const char *name) {
    for (size_t i = 0; cli_commands[i]; i++)
        if (strcmp(name, cli_commands[i]->name) == 0)
            return cli_commands[i];
    cli_fail(CLI_BAD_USAGE, "there is no command '%s'; `talon --help` lists them", name);
    return NULL;
}

static getopt_table table_for(const cli_command *command) {
    getopt_table table = {.names = {{"help", no_argument, NULL, HELP_OPTION}}};
    char *letter = stpcpy(table.letters, command->runs_program ? "+:h" : ":h");
    for (int i = 0; i < MOST_OPTIONS && command->options[i].name; i++) {
        const cli_option *option = &command->options[i];
        table.names[i + 1] = (struct option){option->name, option->argument != NULL, NULL, FIRST_LONG_OPTION + i};
        if (option->letter)
            *letter++ = option->letter;
        if (option->letter && option->argument)
            *letter++ = ':';
    }
    return table;
}

static int fail_usage(const cli_command *command, const char *problem, const char *word) {
    return cli_fail(command->runs_program ? CLI_NOT_STARTED : CLI_BAD_USAGE,
                    "%s%s\nusage: talon %s [OPTION]... %s\n`talon %s --help` says more", problem, word, command->name,
                    command->operands, command->name);
}

static int fail_option(const cli_command *command, int found, const char *word) {
    if (found == ':')
        return fail_usage(command, "a value must follow ", word);
    if (optopt >= FIRST_LONG_OPTION)
        return fail_usage(command, "this option takes no value: ", word);
    const char letter[] = {'-', (char)optopt, '\0'};
    return fail_usage(command, "unknown option ", optopt ? letter : word);
}

static int parse_and_run(const cli_command *command, int argc, char **argv, cli_setting *settings) {
    const getopt_table table = table_for(command);
    cli_arguments arguments = {.settings = settings};
    for (int found; (found = getopt_long(argc, argv, table.letters, table.names, NULL)) != -1;) {
        if (found == '?' || found == ':')
            return fail_option(command, found, argv[optind - 1]);
        if (found == HELP_OPTION) {
            help_print_command(command);
            return CLI_OK;
        }
        size_t index = 0;
        while (found != FIRST_LONG_OPTION + (int)index && found != command->options[index].letter)
            index++;
        settings[arguments.setting_count++] = (cli_setting){index, command->options[index].argument ? optarg : NULL};
    }
    arguments.operands = argv + optind;
    arguments.operand_count = (size_t)(argc - optind);
    if (arguments.operand_count < command->least_operands)
        return fail_usage(command, "an argument is missing", "");
    if (arguments.operand_count > command->most_operands)
        return fail_usage(command, "unexpected argument ", arguments.operands[command->most_operands]);
    return command->run(&arguments);
}

static int run_command(const cli_command *command, int argc, char **argv) {
    // Letters can be run together, so each character may be an option.
    size_t most_settings = 1;
    for (int i = 1; i < argc; i++)
        most_settings += argv[i][0] == '-' ? strlen(argv[i]) : 0;
    cli_setting *settings = calloc(most_settings, sizeof *settings);
    if (!settings)
        return cli_fail(command->runs_program ? CLI_NOT_STARTED : CLI_BAD_INPUT, "out of memory");
    const int status = parse_and_run(command, argc, argv, settings);
    free(settings);
    return status;
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        help_print_overview(stderr);
        return CLI_BAD_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        help_print_overview(stdout);
        return CLI_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("talon %s\n", talon_version());
        return CLI_OK;
    }
    const cli_command *command = cli_command_named(argv[1]);
    return command ? run_command(command, argc - 1, argv + 1) : CLI_BAD_USAGE;
}

int main(int argc, char **argv) {
    const int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail(CLI_BAD_INPUT, "cannot write the output: %s", strerror(errno));
    return status;
}
