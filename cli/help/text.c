// Help for a terminal.
#include "help.h"

#include <string.h>

enum {
    WIDTH = 80,
    OPTION_COLUMN = 27,
    SUMMARY_COLUMN = 12
};

size_t help_line(const char *text, const char **next) {
    const size_t length = strcspn(text, "\n");
    *next = text + length + (text[length] == '\n');
    return length;
}

/// Fills lines with words. The cursor is at `column`, and further lines start at `indent`. An empty line ends a
/// paragraph, and a line that starts with a space stays as it is.
static void fill(FILE *stream, const char *text, int column, int indent) {
    while (*text) {
        const int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        column += fprintf(stream, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        while (text[0] == '\n' && (text[1] == '\n' || text[1] == ' ')) {
            const int kept = (int)strcspn(text + 1, "\n");
            fprintf(stream, "\n%.*s", kept, text + 1);
            text += 1 + kept;
            column = WIDTH;
        }
        text += strspn(text, " \n");
    }
    fputc('\n', stream);
}

/// Prints `text` from `column` on, after a heading that is `used` columns wide.
static void fill_beside(FILE *stream, int used, int column, const char *text) {
    if (used + 2 > column) {
        fputc('\n', stream);
        used = 0;
    }
    fprintf(stream, "%*s", column - used, "");
    fill(stream, text, column, column);
}

static void print_option(const cli_option *option) {
    int used = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    used += printf("--%s", option->name);
    if (option->argument)
        used += printf(" %s", option->argument);
    fill_beside(stdout, used, OPTION_COLUMN, option->help);
}

void help_print_command(const cli_command *command) {
    printf("usage: talon %s [OPTION]... %s\n\n", command->name, command->operands);
    fill(stdout, command->description, 0, 0);
    puts("\nOptions:");
    for (const cli_option *option = command->options; option->name; option++)
        print_option(option);
    print_option(&(cli_option){"help", 'h', NULL, "Show this help."});
    puts("\nExamples:");
    for (const char *line = command->examples, *next; *line; line = next)
        printf("  %.*s\n", (int)help_line(line, &next), line);
}

void help_print_overview(FILE *stream) {
    fputs("talon: " HELP_SUMMARY "\n\n"
          "usage: talon COMMAND [OPTION]... [ARGUMENT]...\n"
          "       talon COMMAND --help\n"
          "       talon --version\n\nCommands:\n",
          stream);
    for (size_t i = 0; cli_commands[i]; i++)
        fill_beside(stream, fprintf(stream, "  %s", cli_commands[i]->name), SUMMARY_COLUMN, cli_commands[i]->summary);
    fputc('\n', stream);
    fill(stream, HELP_NAMES, 0, 0);
    fputs("\nExamples:\n", stream);
    for (size_t i = 0; cli_commands[i]; i++) {
        const char *first = cli_commands[i]->examples, *next;
        fprintf(stream, "  %.*s\n", (int)help_line(first, &next), first);
    }
}
