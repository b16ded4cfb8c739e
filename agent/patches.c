#include "patches.h"

#include <talon/library.h>
#include <talon/objc.h>
#include <talon/type.h>

#include <stdio.h>
#include <string.h>

const char *agent_path_of_file(int file) {
    char *path;
    return asprintf(&path, "/dev/fd/%d", file) < 0 ? NULL : path;
}

static void list_member(const char *member, void *context) {
    char *list = context;
    const size_t used = strlen(list);
    snprintf(list + used, TALON_MESSAGE_SIZE - used, "%s%s", used ? ", " : "", member);
}

talon_status agent_load(const agent_patch *patch, const char *library, talon_error *error) {
    char deleted[TALON_MESSAGE_SIZE] = "";
    const talon_status status = talon_library_load(library, patch->is_compiled ? NULL : list_member, deleted, error);
    if (status != TALON_OK)
        return agent_fail(error, status, "cannot load the patch %s: %s", patch->name, error->message);
    if (*deleted)
        agent_say("note: %s must not use these members, which the optimiser removed from the program: %s", patch->name,
                  deleted);
    return TALON_OK;
}

talon_status agent_install(const agent_patches *all, agent_replacement *replacement, const char *library,
                           talon_error *error) {
    talon_replace_options options = all->options;
    options.supersedes = replacement->hook;
    options.library = library;
    talon_hook *hook;
    talon_status status;
    if (replacement->target) {
        status = talon_replace_function(replacement->target, replacement->code, &options, &hook, error);
    } else {
        const talon_class *hook_class;
        status = library ? talon_class_find_in(library, replacement->code, &hook_class, error)
                         : talon_class_find(replacement->code, &hook_class, error);
        if (status == TALON_ERROR_NOT_FOUND && !library && (hook_class = talon_objc_class_find(replacement->code)))
            status = TALON_OK;
        if (status == TALON_OK)
            status = talon_replace(hook_class, &options, &hook, error);
    }
    if (status == TALON_OK)
        replacement->hook = hook;
    return status;
}

/// Many methods of one hook often have the same doubt about them, which is worth saying once.
static bool is_repeated(const talon_coverage *coverage, size_t index) {
    const char *description = talon_coverage_get_route(coverage, index)->description;
    for (size_t i = 0; i < index; i++)
        if (strcmp(talon_coverage_get_route(coverage, i)->description, description) == 0)
            return true;
    return false;
}

void agent_report_coverage(const agent_replacement *replacement) {
    const talon_coverage *coverage = talon_hook_get_coverage(replacement->hook);
    for (size_t i = 0; i < talon_coverage_get_count(coverage); i++) {
        const talon_route *route = talon_coverage_get_route(coverage, i);
        if (route->reach == TALON_OUT_OF_REACH && route->file) {
            agent_say("some calls of %s miss the hook: %s (%s:%u)", route->method, route->description, route->file,
                      route->line);
        } else if (route->reach == TALON_OUT_OF_REACH) {
            agent_say("some calls of %s miss the hook: %s", route->method, route->description);
        } else if (route->reach == TALON_UNKNOWN && !is_repeated(coverage, i)) {
            agent_say("note: %s: %s", route->method, route->description);
        }
    }
}
