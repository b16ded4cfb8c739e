// talon dump: what a binary declares, as annotated Swift or as JSON.
#include "dump/dump.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    OPTION_TYPE,
    OPTION_ARCH,
    OPTION_JSON
};

static bool wants_colour(void) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static int run(const cli_arguments *arguments) {
    static output out;
    talon_file *file = NULL;
    talon_declarations *declarations = NULL;
    const int status = dump_read(arguments, OPTION_TYPE, OPTION_ARCH, &file, &declarations);
    if (status == CLI_OK && cli_find(arguments, OPTION_JSON))
        dump_json(&out, talon_file_get_info(file), declarations);
    else if (status == CLI_OK)
        dump_text(&out, talon_file_get_info(file), declarations, wants_colour(),
                  cli_find(arguments, OPTION_TYPE) != NULL);
    output_flush(&out);
    talon_declarations_release(declarations);
    talon_file_close(file);
    return status;
}

const cli_command cli_dump = {
    .name = "dump",
    .summary = "Show a binary's types, layouts, vtables and dispatch",
    .operands = "FILE",
    .description = "Prints what an ELF or Mach-O file declares, as Swift source with notes: sizes and offsets, vtable "
                   "slots, witnesses, and how each method is dispatched. A .app or .framework folder stands for its "
                   "binary. Nothing in the file is run.\n"
                   "\n"
                   "A stripped file gives all that its metadata holds. What only the running program knows is marked "
                   "so. A damaged record is listed as a problem at the end, and the rest is still printed.",
    .examples = "talon dump libShop.so\n"
                "talon dump --type 'Shop.Till*' --json .build/release/shop\n"
                "talon dump --arch arm64 Shop.app",
    .options =
        (const cli_option[]){
            [OPTION_TYPE] = {"type", 0, "PATTERN", "Show only the types that fit; may be repeated"},
            [OPTION_ARCH] = {"arch", 0, "ARCH", "Choose x86_64, arm64 or arm64e from a fat file"},
            [OPTION_JSON] = {"json", 0, NULL, "Print JSON"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
