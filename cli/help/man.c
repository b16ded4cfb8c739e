// The man page, in roff.
#include "help.h"

#include <string.h>

static void put_escaped(const char *text, size_t length) {
    // A full stop or an apostrophe would start a request.
    if (length > 0 && (text[0] == '.' || text[0] == '\''))
        fputs("\\&", stdout);
    for (size_t i = 0; i < length; i++) {
        switch (text[i]) {
        case '\\': fputs("\\e", stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '`': fputs("\\(ga", stdout); break;
        default: putchar(text[i]);
        }
    }
}

static void put_words(const char *text) {
    put_escaped(text, strlen(text));
}

static void put_lines(const char *text) {
    for (const char *line = text, *next; *line; line = next) {
        const size_t length = help_line(line, &next);
        put_escaped(line, length);
        puts(length > 0 ? "" : ".PP");
    }
}

static void put_synopsis(const cli_command *command) {
    printf("\\fBtalon %s\\fR [\\fIOPTION\\fR]... ", command->name);
    put_words(command->operands);
    puts("\n.br");
}

static void put_option(const cli_option *option) {
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-", stdout);
    put_words(option->name);
    if (option->argument) {
        fputs("\\fR \\fI", stdout);
        put_words(option->argument);
    }
    puts("\\fR");
    put_lines(option->help);
}

static void put_command(const cli_command *command) {
    printf(".SS talon %s\n", command->name);
    put_lines(command->description);
    for (const cli_option *option = command->options; option->name; option++)
        put_option(option);
    puts(".PP\nExamples:\n.PP\n.RS 4\n.EX");
    put_lines(command->examples);
    puts(".EE\n.RE");
}

void help_print_man_page(void) {
    printf(".TH TALON 1 \"\" \"Talon %s\" \"User Commands\"\n.nh\n.ad l\n", talon_version());
    puts(".SH NAME\ntalon \\- " HELP_SUMMARY "\n.SH SYNOPSIS");
    for (size_t i = 0; cli_commands[i]; i++)
        put_synopsis(cli_commands[i]);
    puts("\\fBtalon \\-\\-version\\fR\n.SH DESCRIPTION");
    put_lines("Talon replaces, traces and explains the methods of Swift programs, with no rebuild. A hook fires on "
              "every call, or Talon says which calls it cannot reach and why.\n\n" HELP_NAMES);
    puts(".SH COMMANDS");
    for (size_t i = 0; cli_commands[i]; i++)
        put_command(cli_commands[i]);
    puts(".SH \"EXIT STATUS\"");
    put_lines("A command that runs a program ends as the program does, or with 125 if Talon failed and the program did "
              "not start. The other commands return 0 for success, 1 for bad input and 2 for bad usage.");
    puts(".SH ENVIRONMENT\n"
         ".TP\n.B TALON_SWIFTC\nThe compiler for source patches. The default is the swiftc on PATH.\n"
         ".TP\n.B TMPDIR\nWhere temporary files are made.\n"
         ".TP\n.B NO_COLOR\nTurns colour off.");
}
