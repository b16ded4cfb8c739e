// Completion scripts for bash and zsh.
#include "help.h"

#include <string.h>

static bool takes_path(const cli_option *option) {
    static const char *const paths[] = {"DIR", "FILE", "LIB", "OUT", "TRACE"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        if (strstr(option->argument, paths[i]))
            return true;
    return false;
}

static void put_bash_option(const cli_option *option) {
    printf(" --%s", option->name);
    if (option->letter)
        printf(" -%c", option->letter);
}

static void put_bash_command(const cli_command *command) {
    printf("    %s)\n        runs=%s options='--help", command->name, command->runs_program ? "yes" : "");
    for (const cli_option *option = command->options; option->name; option++)
        put_bash_option(option);
    fputs("'\n        valued='", stdout);
    for (const cli_option *option = command->options; option->name; option++)
        if (option->argument)
            put_bash_option(option);
    fputs(" '\n        paths='", stdout);
    for (const cli_option *option = command->options; option->name; option++)
        if (option->argument && takes_path(option))
            put_bash_option(option);
    puts(" ' ;;");
}

void help_print_bash_completion(void) {
    fputs("# bash completion for talon\n"
          "_talon() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local runs options valued paths commands='",
          stdout);
    for (size_t i = 0; cli_commands[i]; i++)
        printf("%s ", cli_commands[i]->name);
    puts("'\n    case ${COMP_WORDS[1]} in");
    for (size_t i = 0; cli_commands[i]; i++)
        put_bash_command(cli_commands[i]);
    puts("    esac\n"
         "    COMPREPLY=()\n"
         "    if ((COMP_CWORD == 1)); then\n"
         "        COMPREPLY=($(compgen -W \"$commands --help --version\" -- \"$word\"))\n"
         "    elif [[ $runs && $previous == -- && $word != */* ]]; then\n"
         "        COMPREPLY=($(compgen -c -- \"$word\"))\n"
         "    elif [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* || $paths == *\" $previous \"* ]]; then\n"
         "        : # File names, by default.\n"
         "    elif [[ $valued == *\" $previous \"* ]]; then\n"
         "        compopt +o default 2>/dev/null\n"
         "    elif [[ $word == -* ]]; then\n"
         "        COMPREPLY=($(compgen -W \"$options\" -- \"$word\"))\n"
         "    elif [[ ${COMP_WORDS[1]} == help ]]; then\n"
         "        COMPREPLY=($(compgen -W \"$commands\" -- \"$word\"))\n"
         "    fi\n"
         "    return 0\n"
         "}\n"
         "complete -o default -F _talon talon");
}

/// Writes text that stands between single quotes, in one field of a specification.
static void put_zsh_text(const char *text) {
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text == '\n' ? ' ' : *text);
    }
}

static void put_zsh_option(const cli_option *option, const char *dashes, const char *name) {
    printf(" \\\n        '*%s%s[", dashes, name);
    put_zsh_text(option->help);
    putchar(']');
    if (option->argument) {
        putchar(':');
        put_zsh_text(option->argument);
        fputs(takes_path(option) ? ":_files" : ": ", stdout);
    }
    putchar('\'');
}

static void put_zsh_command(const cli_command *command) {
    printf("%s)\n    _arguments -S '--help[Show help.]'", command->name);
    for (const cli_option *option = command->options; option->name; option++) {
        put_zsh_option(option, "--", option->name);
        if (option->letter)
            put_zsh_option(option, "-", (char[]){option->letter, '\0'});
    }
    printf(" \\\n        '%s' ;;\n", command->runs_program ? "*::program:_normal" : "*:file:_files");
}

void help_print_zsh_completion(void) {
    puts("#compdef talon\nlocal -a commands=(");
    for (size_t i = 0; cli_commands[i]; i++) {
        printf("    '%s:", cli_commands[i]->name);
        put_zsh_text(cli_commands[i]->summary);
        puts("'");
    }
    puts(")\n"
         "if ((CURRENT == 2)); then\n"
         "    _describe command commands\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    for (size_t i = 0; cli_commands[i]; i++)
        put_zsh_command(cli_commands[i]);
    puts("esac");
}
