// talon header: a C header with a Swift binary's layouts, and inline functions that call into it.
#include "dump/dump.h"
#include "header/header.h"

enum {
    OPTION_TYPE,
    OPTION_ARCH
};

/// A class brings its ancestors, whose functions serve for what it inherits.
static void mark_wanted(const header *header, talon_type_list chosen) {
    for (size_t i = 0; i < chosen.count; i++) {
        record *each = header_record(header, chosen.items[i]);
        for (; each && !each->is_wanted;
             each = each->info->superclass_info ? header_record(header, each->info->superclass_info) : NULL)
            each->is_wanted = true;
    }
}

static void write_parts(header *header, const talon_declarations *chosen) {
    const talon_type_list types = header->declarations->types;
    header_index_types(header);
    mark_wanted(header, chosen->types);
    // Types get the names that they want before any function does.
    for (int pass = 0; pass < 3; pass++) {
        for (size_t i = 0; i < types.count; i++) {
            record *each = header_record(header, types.items[i]);
            if (each->is_wanted && pass == 0)
                header_tag(header, each);
            else if (each->is_wanted && pass == 1)
                header_define(header, each);
            else if (each->is_wanted)
                header_put_functions(header, each->info, each->info->methods);
        }
    }
    const talon_type_list others[] = {chosen->extensions, chosen->protocols, chosen->objc};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        for (size_t j = 0; j < others[i].count; j++)
            header_put_functions(header, others[i].items[j], others[i].items[j]->methods);
    if (chosen->functions.count)
        header_put_functions(header, NULL, chosen->functions);
}

static const char *guard_name(const talon_file_info *file, const cli_arguments *arguments) {
    const char *slash = strrchr(file->path, '/'), *words = slash ? slash + 1 : file->path;
    for (size_t i = 0; i < arguments->setting_count; i++)
        words = header_format("%s %s", words, arguments->settings[i].value);
    return header_identifier(header_format("TALON_HEADER_%s", words));
}

static void put_opening(FILE *out, const header *header, const char *guard) {
    const char *slash = strrchr(header->info->path, '/');
    fputs("// Made by `talon header` from ", out);
    header_put_comment(out, slash ? slash + 1 : header->info->path);
    fprintf(out, " (%s). It describes that build only.\n", header->info->arch);
    for (size_t i = 0; i < header->declarations->problems.count; i++) {
        fputs("// Problem: ", out);
        header_put_comment(out, header->declarations->problems.items[i]);
        fputc('\n', out);
    }
    fprintf(out, "#ifndef %s\n#define %s\n\n", guard, guard);
    header_put_type_prelude(out);
}

static void put_header(FILE *out, header *header, const char *guard) {
    const talon_file_info *file = header->info;
    put_opening(out, header, guard);
    draft_close(&header->declared, out);
    draft_close(&header->layouts, out);
    fprintf(out,
            "\n// The functions are for the file's own system, and for code whose pointers are not signed.\n"
            "#if defined(%s) && defined(%s) && %s\n",
            file->cpu == TALON_CPU_X86_64 ? "__x86_64__" : "__aarch64__",
            file->format == TALON_FORMAT_ELF ? "__ELF__" : "__APPLE__",
            strcmp(file->arch, "arm64e") == 0 ? "0" : "!defined(__arm64e__)");
    fputs("#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wunused-function\"\n\n", out);
    header_put_call_prelude(out, file);
    draft_close(&header->sequences, out);
    draft_close(&header->functions, out);
    fputs("\n#pragma GCC diagnostic pop\n#endif\n#endif\n", out);
}

static void generate(header *header, const talon_declarations *chosen, const cli_arguments *arguments) {
    draft *const drafts[] = {&header->declared, &header->layouts, &header->sequences, &header->functions};
    table *const tables[] = {&header->identifiers, &header->records, &header->by_descriptor, &header->opaque,
                             &header->shapes};
    for (size_t i = 0; i < sizeof drafts / sizeof *drafts; i++)
        draft_open(drafts[i]);
    write_parts(header, chosen);
    put_header(stdout, header, guard_name(header->info, arguments));
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        table_clear(tables[i]);
    header_free_memory();
}

static int run(const cli_arguments *arguments) {
    talon_file *file = NULL;
    talon_declarations *chosen = NULL, *all = NULL;
    talon_lowerer *lowerer = NULL;
    talon_error error;
    int status = dump_read(arguments, OPTION_TYPE, OPTION_ARCH, &file, &chosen);
    // The chosen types may hold others by value.
    if (status == CLI_OK &&
        ((cli_find(arguments, OPTION_TYPE) && talon_inspect_file(file, NULL, &all, &error) != TALON_OK) ||
         talon_lowerer_create(file, &lowerer, &error) != TALON_OK))
        status = cli_fail(CLI_BAD_INPUT, "%s", error.message);
    if (status == CLI_OK)
        generate(&(header){.file = file,
                           .info = talon_file_get_info(file),
                           .declarations = all ? all : chosen,
                           .lowerer = lowerer},
                 chosen, arguments);
    talon_lowerer_release(lowerer);
    talon_declarations_release(all);
    talon_declarations_release(chosen);
    talon_file_close(file);
    return status;
}

const cli_command cli_header = {
    .name = "header",
    .summary = "Write a C header that calls a Swift binary",
    .operands = "FILE",
    .description =
        "Prints a header for gcc and clang. It has a struct for each type's instances, with assertions on the "
        "offsets; a struct for each vtable; and an inline function for each initializer, method and accessor. "
        "What C cannot express is listed in comments.\n"
        "\n"
        "The structs need no library. A program that calls a function links FILE, and does not link Talon.",
    .examples = "talon header libShop.so > shop.h\n"
                "talon header --type Shop.Till libShop.so > till.h",
    .options =
        (const cli_option[]){
            [OPTION_TYPE] = {"type", 0, "PATTERN",
                             "Take only the types that fit, and their ancestors; may be repeated"},
            [OPTION_ARCH] = {"arch", 0, "ARCH", "Choose x86_64, arm64 or arm64e from a fat file"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
