// talon demangle: mangled names as text, from arguments or as a filter.
#include "cli.h"

#include <talon/demangle.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_NAME,
    OPTION_UNIQUE
};

enum {
    BUFFER_SIZE = 1 << 20 // also the longest symbol that the filter demangles
};

static const char macro_prefix[] = "@__swiftmacro_";
static const char symbol_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$.";

typedef struct translator {
    talon_demangler *demangler;
    talon_demangle_style style;
} translator;

/// Prints the text of a symbol. False if it is none.
static bool translate(const translator *t, const char *symbol, size_t length) {
    const char *text;
    if (talon_demangle(t->demangler, symbol, length, t->style, &text, NULL) != TALON_OK)
        return false;
    cli_put_text(stdout, text);
    return true;
}

/// Takes a symbol with the underscore that Mach-O adds, or without the "$" that a shell took.
static bool translate_argument(const translator *t, const char *argument) {
    if (argument[0] != 's' && argument[0] != 'S') {
        argument += strncmp(argument, "__", 2) == 0;
        return translate(t, argument, strlen(argument));
    }
    char *symbol;
    if (asprintf(&symbol, "$%s", argument) < 0)
        return false;
    const bool translated = translate(t, symbol, strlen(symbol));
    free(symbol);
    return translated;
}

/// The length of the prefix of a symbol at `at`, or 0. The text has a terminator.
static size_t prefix_length(const char *at) {
    if (*at == '@')
        return strncmp(at, macro_prefix, strlen(macro_prefix)) == 0 ? strlen(macro_prefix) : 0;
    const size_t underscore = *at == '_';
    if (at[underscore] == '$' && (at[underscore + 1] == 's' || at[underscore + 1] == 'S' || at[underscore + 1] == 'e'))
        return underscore + 2;
    return underscore && at[1] == 'T' ? 2 : 0;
}

/// Copies the text with its symbols demangled. `text[length]` is 0.
static void translate_text(const translator *t, const char *text, size_t length) {
    const char *end = text + length, *copied = text;
    for (const char *at = text; at < end;) {
        const size_t prefix = prefix_length(at);
        if (!prefix) {
            at += *at == '\n' ? 1 : 1 + strcspn(at + 1, "_$@");
            continue;
        }
        const char *symbol = at;
        at += prefix + strspn(at + prefix, symbol_characters);
        fwrite(copied, 1, (size_t)(symbol - copied), stdout);
        copied = translate(t, symbol, (size_t)(at - symbol)) ? at : symbol;
    }
    fwrite(copied, 1, (size_t)(end - copied), stdout);
}

/// Reads whatever has arrived, so that it keeps up with a log, and holds back only a symbol that may go on.
static int filter(const translator *t) {
    static char buffer[BUFFER_SIZE + 1];
    static char output[1 << 16];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    size_t held = 0;
    for (bool more = true; more && !ferror(stdout);) {
        const ssize_t got = read(STDIN_FILENO, buffer + held, BUFFER_SIZE - held);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return cli_fail(CLI_BAD_INPUT, "cannot read standard input: %s", strerror(errno));
        more = got > 0;
        const size_t length = held + (size_t)got;
        size_t ready = length;
        while (more && ready > 0 && buffer[ready - 1] && strchr(symbol_characters, buffer[ready - 1]))
            ready--;
        ready -= more && ready > 0 && buffer[ready - 1] == '@';
        if (ready == 0 && length == BUFFER_SIZE)
            ready = length;
        const char first_held = buffer[ready];
        buffer[ready] = '\0';
        translate_text(t, buffer, ready);
        fflush(stdout);
        buffer[ready] = first_held;
        held = length - ready;
        memmove(buffer, buffer + ready, held);
    }
    return CLI_OK;
}

static int run(const cli_arguments *arguments) {
    const translator t = {talon_demangler_create(), cli_find(arguments, OPTION_UNIQUE) ? TALON_DEMANGLE_UNIQUE_NAME
                                                    : cli_find(arguments, OPTION_NAME) ? TALON_DEMANGLE_NAME
                                                                                       : TALON_DEMANGLE_FULL};
    if (!t.demangler)
        return cli_fail(CLI_BAD_INPUT, "out of memory");
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (!translate_argument(&t, arguments->operands[i]))
            cli_put_text(stdout, arguments->operands[i]);
        putchar('\n');
    }
    const int status = arguments->operand_count ? CLI_OK : filter(&t);
    talon_demangler_destroy(t.demangler);
    return status;
}

const cli_command cli_demangle = {
    .name = "demangle",
    .summary = "Turn mangled Swift names into text",
    .operands = "[SYMBOL]...",
    .description = "Prints each SYMBOL as `swift demangle --compact` does. What is not a Swift symbol is printed as it "
                   "is. With no SYMBOL, copies standard input to standard output and demangles the symbols in it.",
    .examples = "talon demangle '$s4Shop4TillC5priceyS2iF'\n"
                "nm libShop.so | talon demangle --name",
    .options =
        (const cli_option[]){
            [OPTION_NAME] = {"name", 0, NULL, "Print the name that other commands take: Shop.Till.price(_:)"},
            [OPTION_UNIQUE] = {"unique", 0, NULL, "Print a name with types, which tells overloads apart"},
            {0},
        },
    .most_operands = SIZE_MAX,
    .run = run,
};
