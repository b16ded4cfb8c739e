#include "dump/dump.h"

#include <stdlib.h>

int dump_read(const cli_arguments *arguments, size_t type_option, size_t arch_option, talon_file **file,
              talon_declarations **declarations) {
    const char **patterns = calloc(arguments->setting_count + 1, sizeof *patterns);
    if (!patterns)
        return cli_fail(CLI_BAD_INPUT, "out of memory");
    talon_inspect_options options = {.size = sizeof options, .types = patterns};
    for (size_t i = 0; i < arguments->setting_count; i++)
        if (arguments->settings[i].option == type_option)
            patterns[options.type_count++] = arguments->settings[i].value;
    const cli_setting *arch = cli_find(arguments, arch_option);
    talon_error error;
    const bool is_read = talon_file_open(arguments->operands[0], arch ? arch->value : NULL, file, &error) == TALON_OK &&
                         talon_inspect_file(*file, &options, declarations, &error) == TALON_OK;
    free((void *)patterns);
    return is_read ? CLI_OK : cli_fail(CLI_BAD_INPUT, "%s", error.message);
}
