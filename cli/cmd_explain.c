// talon explain: the routes to a method, and whether a hook reaches each.
#include "cli.h"

#include <talon/coverage.h>

#include <json.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARCH,
    JSON
};

static const char *const reach_words[] = {
    [TALON_REACHED] = "reached", [TALON_OUT_OF_REACH] = "missed", [TALON_UNKNOWN] = "unknown"};

static void print_text(const talon_coverage *coverage) {
    static const char *const verdicts[] = {
        [TALON_REACHED] = "A hook fires on every call.",
        [TALON_OUT_OF_REACH] =
            "A hook would miss some calls, so it is refused. With --partial it takes the routes that are reached.",
        [TALON_UNKNOWN] = "A hook goes in, and fires on every call that this file shows. There may be others.",
    };
    const char *method = "";
    for (size_t i = 0; i < talon_coverage_get_count(coverage); i++) {
        const talon_route *route = talon_coverage_get_route(coverage, i);
        if (strcmp(method, route->method) != 0) {
            cli_put_text(stdout, method = route->method);
            putchar('\n');
        }
        printf("  %-8s %-12s ", reach_words[route->reach], talon_route_kind_name(route->kind));
        cli_put_text(stdout, route->description);
        if (route->file) {
            fputs(" at ", stdout);
            cli_put_text(stdout, route->file);
            printf(":%u", route->line);
        }
        putchar('\n');
    }
    const talon_reach reach = talon_coverage_get_reach(coverage);
    puts(verdicts[reach]);
    if (reach != TALON_REACHED)
        puts("`talon flags MODULE` prints the compiler flags that keep the optimiser from hiding calls.");
}

/// Names come from the file, and need not be valid UTF-8.
static json_object *json_text(const char *text) {
    char *escaped = NULL;
    size_t length;
    FILE *stream = text ? open_memstream(&escaped, &length) : NULL;
    if (!stream)
        return NULL;
    cli_put_text(stream, text);
    json_object *value = fclose(stream) == 0 ? json_object_new_string(escaped) : NULL;
    free(escaped);
    return value;
}

static json_object *route_as_json(const talon_route *route) {
    json_object *object = json_object_new_object();
    json_object_object_add(object, "method", json_text(route->method));
    json_object_object_add(object, "kind", json_text(talon_route_kind_name(route->kind)));
    json_object_object_add(object, "reach", json_text(reach_words[route->reach]));
    json_object_object_add(object, "description", json_text(route->description));
    json_object_object_add(object, "caller", json_text(route->caller));
    json_object_object_add(object, "file", json_text(route->file));
    json_object_object_add(object, "line", route->line ? json_object_new_uint64(route->line) : NULL);
    json_object_object_add(object, "address", route->address ? json_object_new_uint64(route->address) : NULL);
    return object;
}

static void print_json(const talon_coverage *coverage) {
    json_object *report = json_object_new_object(), *routes = json_object_new_array();
    for (size_t i = 0; i < talon_coverage_get_count(coverage); i++)
        json_object_array_add(routes, route_as_json(talon_coverage_get_route(coverage, i)));
    json_object_object_add(report, "reach", json_text(reach_words[talon_coverage_get_reach(coverage)]));
    json_object_object_add(report, "routes", routes);
    puts(json_object_to_json_string_ext(report, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(report);
}

static int run(const cli_arguments *arguments) {
    const cli_setting *arch = cli_find(arguments, ARCH);
    talon_error error;
    talon_file *file = NULL;
    talon_coverage *coverage = NULL;
    const bool is_found =
        talon_file_open(arguments->operands[0], arch ? arch->value : NULL, &file, &error) == TALON_OK &&
        talon_explain(file, arguments->operands[1], &coverage, &error) == TALON_OK;
    if (is_found)
        (cli_find(arguments, JSON) ? print_json : print_text)(coverage);
    talon_coverage_free(coverage);
    talon_file_close(file);
    return is_found ? CLI_OK : cli_fail(CLI_BAD_INPUT, "%s", error.message);
}

const cli_command cli_explain = {
    .name = "explain",
    .summary = "Say which calls of a method a hook would reach",
    .operands = "FILE METHOD",
    .description = "Lists each way that a call gets to METHOD in an ELF or Mach-O file: vtable slots, protocol "
                   "witnesses, direct calls, clones, shared code, Objective-C messages and, from debug information, "
                   "each caller that inlined it.\n\n"
                   "A route is reached, missed, or unknown when the file does not say whether such calls exist. The "
                   "name of a property stands for all its accessors.",
    .examples = "talon explain .build/release/shop 'Shop.Till.price(_:)'\n"
                "talon explain --json libShop.so Shop.Till.total",
    .options = (const cli_option[]){[ARCH] = {"arch", 0, "ARCH", "The slice of a fat file: x86_64, arm64 or arm64e"},
                                    [JSON] = {"json", 0, NULL, "Print JSON"},
                                    {0}},
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
