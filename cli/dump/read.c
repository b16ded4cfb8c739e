#include "dump/dump.h"

#include <stdlib.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

/// Reading a large app fills megabytes of fresh heap, and taking that a small page at a time is a fifth of the work.
static void prefer_large_pages(void) {
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
    enum {
        LARGE_PAGE = 2 << 20,
        EXPECTED_HEAP = 24 << 20
    };
    mallopt(M_MMAP_THRESHOLD, EXPECTED_HEAP + 2 * LARGE_PAGE);
    mallopt(M_TRIM_THRESHOLD, 2 * EXPECTED_HEAP);
    void *room = aligned_alloc(LARGE_PAGE, EXPECTED_HEAP);
    if (room)
        madvise(room, EXPECTED_HEAP, MADV_HUGEPAGE);
    free(room);
#endif
}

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
    const bool is_open = talon_file_open(arguments->operands[0], arch ? arch->value : NULL, file, &error) == TALON_OK;
    // Not sooner: opening makes a large table that it barely touches, and small pages suit that.
    prefer_large_pages();
    const bool is_read = is_open && talon_inspect_file(*file, &options, declarations, &error) == TALON_OK;
    free((void *)patterns);
    return is_read ? CLI_OK : cli_fail(CLI_BAD_INPUT, "%s", error.message);
}
