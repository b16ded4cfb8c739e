// The job of `talon run`: patches first, then hooks, then pools.
#include "patches.h"
#include "protocol.h"

#include <talon/pool.h>
#include <talon/type.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static agent_patches all;

static talon_status fail_memory(talon_error *error) {
    return agent_fail(error, TALON_ERROR_NO_MEMORY, "out of memory");
}

static talon_status load_patch(const char *name, const agent_setting *where, talon_error *error) {
    const bool is_compiled = strcmp(where->key, AGENT_RUN_COMPILED) == 0;
    const char *library = is_compiled ? agent_path_of_file(agent_take_file(where->value)) : where->value;
    if (!library)
        return fail_memory(error);
    all.patches[all.patch_count] = (agent_patch){name, library, is_compiled};
    return agent_load(&all.patches[all.patch_count++], library, error);
}

/// The '=' between TARGET and REPLACEMENT. One in an operator's name or a constraint has no name right after it.
static const char *find_separator(const char *text) {
    for (const char *sign = text; (sign = strchr(sign, '=')); sign++)
        if (isalpha((unsigned char)sign[1]) || !isascii(sign[1]) || (sign[1] && strchr("_$`", sign[1])))
            return sign;
    return NULL;
}

/// Learns which patch holds the code, since its next version will be loaded beside this one.
static talon_status install_watched(agent_replacement *replacement, talon_error *error) {
    for (size_t i = 0; i < all.patch_count; i++) {
        const talon_status status = agent_install(&all, replacement, all.patches[i].library, error);
        if (status == TALON_OK)
            replacement->patch = &all.patches[i];
        if (status != TALON_ERROR_NOT_FOUND)
            return status;
    }
    return agent_install(&all, replacement, NULL, error);
}

static talon_status replace(const char *text, bool is_watched, talon_error *error) {
    agent_replacement *replacement = &all.replacements[all.replacement_count++];
    const char *separator = find_separator(text);
    replacement->code = separator ? separator + 1 : text;
    if (separator && !(replacement->target = strndup(text, (size_t)(separator - text))))
        return fail_memory(error);
    if (!separator && (strchr(text, '(') && !strchr(text, '<')))
        return agent_fail(error, TALON_ERROR_ARGUMENT,
                          "--replace %s names a function, not a hook class; write --replace 'TARGET=REPLACEMENT'",
                          text);
    const talon_status status =
        is_watched ? install_watched(replacement, error) : agent_install(&all, replacement, NULL, error);
    if (status == TALON_OK)
        agent_report_coverage(replacement);
    return status;
}

static talon_status pool(const char *name, talon_error *error) {
    const talon_class *type;
    talon_pool *made;
    const talon_status status = talon_class_find(name, &type, error);
    return status == TALON_OK ? talon_pool_create(type, NULL, &made, error) : status;
}

talon_status agent_run(const agent_request *request, talon_error *error) {
    all.patches = calloc(request->count, sizeof *all.patches);
    all.replacements = calloc(request->count, sizeof *all.replacements);
    if (!all.patches || !all.replacements)
        return fail_memory(error);
    all.options = (talon_replace_options){.size = sizeof all.options,
                                          .partial = agent_find(request, AGENT_RUN_PARTIAL),
                                          .initializers = agent_find(request, AGENT_RUN_INITIALIZERS),
                                          .deinitializer = agent_find(request, AGENT_RUN_DEINITIALIZER)};
    const char *watch = agent_find(request, AGENT_RUN_WATCH);
    const int socket = watch ? agent_take_file(watch) : -1;

    const agent_setting *const first = request->settings, *const end = first + request->count;
    talon_status status = TALON_OK;
    for (const agent_setting *each = first; each + 1 < end && status == TALON_OK; each++)
        if (strcmp(each->key, AGENT_RUN_PATCH) == 0)
            status = load_patch(each->value, each + 1, error);
    for (const agent_setting *each = first; each < end && status == TALON_OK; each++)
        if (strcmp(each->key, AGENT_RUN_REPLACE) == 0)
            status = replace(each->value, watch, error);
    for (const agent_setting *each = first; each < end && status == TALON_OK; each++)
        if (strcmp(each->key, AGENT_RUN_POOL) == 0)
            status = pool(each->value, error);
    return watch && status == TALON_OK ? agent_watch(&all, socket, error) : status;
}
