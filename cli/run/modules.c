// The options through which a patch finds the program's modules.
#include "compiler.h"

#include <dirent.h>
#include <json.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void run_compiler_add(run_compiler *compiler, const char *format, ...) {
    char **options = realloc(compiler->options, (compiler->count + 1) * sizeof *options);
    if (options)
        compiler->options = options;
    va_list arguments;
    va_start(arguments, format);
    if (options && vasprintf(&options[compiler->count], format, arguments) >= 0)
        compiler->count++;
    else
        compiler->failed = true;
    va_end(arguments);
}

void run_compiler_free(run_compiler *compiler) {
    for (size_t i = 0; i < compiler->count; i++)
        free(compiler->options[i]);
    free(compiler->options);
}

void run_compiler_add_modules(run_compiler *compiler, const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    run_compiler_add(compiler, "-I%s", folder);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *suffix = strrchr(entry->d_name, '.');
        if (!suffix || strcmp(suffix, ".swiftmodule") != 0)
            continue;
        run_compiler_add(compiler, "-Xfrontend");
        run_compiler_add(compiler, "-disable-autolink-library");
        run_compiler_add(compiler, "-Xfrontend");
        run_compiler_add(compiler, "%.*s", (int)(suffix - entry->d_name), entry->d_name);
    }
    closedir(listing);
}

static void add_clang_option(run_compiler *compiler, const char *prefix, const char *rest) {
    const size_t length = strlen(prefix);
    for (size_t i = 0; i < compiler->count; i++)
        if (strncmp(compiler->options[i], prefix, length) == 0 && strcmp(compiler->options[i] + length, rest) == 0)
            return;
    run_compiler_add(compiler, "-Xcc");
    run_compiler_add(compiler, "%s%s", prefix, rest);
}

/// Takes from one target's arguments those that locate C modules, which its Swift module cannot be imported without.
static void add_c_modules(run_compiler *compiler, const json_object *arguments) {
    static const char *const prefixes[] = {"-I", "-fmodule-map-file="};
    const char *waiting = NULL;
    for (size_t i = 0; i < json_object_array_length(arguments); i++) {
        const char *argument = json_object_get_string(json_object_array_get_idx(arguments, i));
        if (!argument || strcmp(argument, "-Xcc") == 0)
            continue;
        if (waiting)
            add_clang_option(compiler, waiting, argument);
        waiting = NULL;
        for (size_t j = 0; j < sizeof prefixes / sizeof *prefixes; j++) {
            if (strcmp(argument, prefixes[j]) == 0)
                waiting = prefixes[j];
            else if (strncmp(argument, prefixes[j], strlen(prefixes[j])) == 0)
                add_clang_option(compiler, "", argument);
        }
    }
}

static void add_swiftpm_description(run_compiler *compiler, const char *path) {
    json_object *description = json_object_from_file(path), *commands;
    if (json_object_object_get_ex(description, "swiftCommands", &commands) &&
        json_object_is_type(commands, json_type_object)) {
        const struct json_object_iterator end = json_object_iter_end(commands);
        struct json_object_iterator each = json_object_iter_begin(commands);
        for (json_object *arguments; !json_object_iter_equal(&each, &end); json_object_iter_next(&each))
            if (json_object_object_get_ex(json_object_iter_peek_value(&each), "otherArguments", &arguments) &&
                json_object_is_type(arguments, json_type_array))
                add_c_modules(compiler, arguments);
    }
    json_object_put(description);
}

void run_compiler_add_program(run_compiler *compiler, const char *program) {
    char folder[PATH_MAX], path[PATH_MAX + sizeof "/description.json"];
    compiler->program = program;
    if (!realpath(program, folder))
        return;
    strrchr(folder, '/')[1] = '\0';
    snprintf(path, sizeof path, "%sModules", folder);
    run_compiler_add_modules(compiler, path);
    run_compiler_add_modules(compiler, folder);
    snprintf(path, sizeof path, "%sdescription.json", folder);
    add_swiftpm_description(compiler, path);
}
