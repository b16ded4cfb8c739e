// talon flags: the compiler flags that keep a module optimised and every call of its functions within a hook's reach.
#include "cli.h"

#include <ctype.h>
#include <string.h>

enum {
    SWIFTPM,
    MANIFEST
};

enum {
    LONGEST_MODULE = 1024
};

typedef struct flag {
    const char *recipient;
    const char *text; ///< Null for one that is left out.
} flag;

static void print_flags(FILE *stream, const flag *flags, size_t count, const char *separator, const char *before,
                        const char *after) {
    for (size_t i = 0; i < count; i++)
        if (flags[i].text)
            fprintf(stream, "%s%s%s%s%s%s%s%s", i ? separator : "", before, flags[i].recipient, after, separator,
                    before, flags[i].text, after);
}

static bool is_module_name(const char *name, bool *is_ascii) {
    const size_t length = strlen(name);
    *is_ascii = true;
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)name[i];
        *is_ascii &= byte < 0x80;
        if (byte < 0x80 && byte != '_' && !(i > 0 ? isalnum(byte) : isalpha(byte)))
            return false;
    }
    return length > 0 && length <= LONGEST_MODULE && talon_printable_length(name, length) == length;
}

/// Whether the compiler that `talon run` would use lists the option. Swift 6.0 lacks some.
static bool compiler_has(const char *option) {
    FILE *help = popen("\"${TALON_SWIFTC:-swiftc}\" -frontend -help-hidden 2> /dev/null", "r");
    bool is_listed = false;
    for (char line[512]; help && fgets(line, sizeof line, help);)
        is_listed |= strstr(line, option) != NULL;
    if (help)
        pclose(help);
    return is_listed;
}

static int run(const cli_arguments *arguments) {
    const char *module = arguments->operands[0];
    bool is_ascii;
    if (!is_module_name(module, &is_ascii))
        return cli_fail(CLI_BAD_INPUT,
                        "'%.100s' is not a module's name, which has only letters, digits and underscores", module);
    // The compiler matches this against mangled names. One in another script is mangled otherwise, and goes without.
    char never_inline[LONGEST_MODULE + 64];
    snprintf(never_inline, sizeof never_inline, "-sil-inline-never-functions=s%zu%s", strlen(module), module);
    const char *never_merge = "-disable-llvm-merge-functions-pass";
    const flag flags[] = {
        // Every function that can be `dynamic` is, so none is inlined, specialised, folded to a constant or deleted.
        {"-Xfrontend", "-enable-implicit-dynamic"},
        // The rest covers those that cannot: @inlinable functions, and those that the compiler writes.
        {"-Xllvm", is_ascii ? never_inline : NULL},
        {"-Xllvm", "-sil-disable-pass=function-signature-opts"},
        {"-Xllvm", "-cgscc-inline-replay=/dev/null"},
        {"-Xllvm", "-cgscc-inline-replay-scope=Module"},
        {"-Xllvm", "-cgscc-inline-replay-fallback=NeverInline"},
        {"-Xllvm", "-swiftmergefunc-threshold=0"},
        {"-Xfrontend", compiler_has(never_merge) ? never_merge : NULL},
    };
    const size_t count = sizeof flags / sizeof *flags;
    const bool is_manifest = cli_find(arguments, MANIFEST), is_swiftpm = cli_find(arguments, SWIFTPM);
    if (is_manifest && is_swiftpm)
        return cli_fail(CLI_BAD_USAGE, "give --swiftpm or --manifest, not both");
    if (!is_manifest) {
        print_flags(stdout, flags, count, " ", is_swiftpm ? "-Xswiftc " : "", "");
        putchar('\n');
        fflush(stdout);
    }
    if (is_swiftpm)
        return CLI_OK;
    // Standard output holds only what a shell should substitute.
    FILE *stream = is_manifest ? stdout : stderr;
    if (!is_manifest)
        fprintf(stream, "talon: for SwiftPM, give the target %s ", module);
    fputs("swiftSettings: [.unsafeFlags([", stream);
    print_flags(stream, flags, count, ", ", "\"", "\"");
    fputs("])]\n", stream);
    return CLI_OK;
}

const cli_command cli_flags = {
    .name = "flags",
    .summary = "Print the compiler flags that keep a module fully hookable",
    .operands = "MODULE",
    .description =
        "With these flags MODULE is still optimised, but the compiler makes no copy of its functions that a "
        "hook would miss.\n\n"
        "They go to standard output as swiftc takes them, and to standard error as a setting for the "
        "module's target in Package.swift. They suit the swiftc on PATH, or the one that TALON_SWIFTC names.",
    .examples = "swiftc -O $(talon flags Shop) -module-name Shop Shop.swift\n"
                "swift build -c release $(talon flags --swiftpm Shop)",
    .options = (const cli_option[]){[SWIFTPM] = {"swiftpm", 0, NULL, "Print only the arguments for `swift build`"},
                                    [MANIFEST] = {"manifest", 0, NULL, "Print only the setting for Package.swift"},
                                    {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
