// The job of `talon trace`: start recording, and leave the rest to the library.
#include "agent.h"
#include "trace_settings.h"

#include <talon/trace.h>

#include <stdlib.h>
#include <string.h>

static size_t collect(const agent_request *request, const char *key, const char **values) {
    size_t count = 0;
    for (size_t i = 0; i < request->count; i++) {
        if (strcmp(request->settings[i].key, key) == 0)
            values[count++] = request->settings[i].value;
    }
    return count;
}

static void say_stopped(const char *message) {
    agent_say("%s; the program goes on", message);
}

talon_status agent_trace(const agent_request *request, talon_error *error) {
    const char **patterns = calloc(request->count + 1, sizeof *patterns);
    if (!patterns)
        return agent_fail(error, TALON_ERROR_NO_MEMORY, "out of memory");
    const char *max_size = agent_find(request, AGENT_TRACE_MAX_SIZE);
    talon_trace_options options = {
        .size = sizeof options,
        .match = patterns,
        .match_count = collect(request, AGENT_TRACE_MATCH, patterns),
        .match_later = agent_find(request, AGENT_TRACE_LATER) != NULL,
        .arguments = agent_find(request, AGENT_TRACE_ARGUMENTS) != NULL,
        .objects = agent_find(request, AGENT_TRACE_OBJECTS) != NULL,
        .totals = agent_find(request, AGENT_TRACE_TOTALS) != NULL,
        .max_size = max_size ? strtoull(max_size, NULL, 10) : 0,
        .stopped = say_stopped,
    };
    options.skip = patterns + options.match_count;
    options.skip_count = collect(request, AGENT_TRACE_SKIP, patterns + options.match_count);
    const talon_status status = talon_trace_start(agent_find(request, AGENT_TRACE_OUTPUT), &options, error);
    free((void *)patterns);
    if (status != TALON_ERROR_NOT_FOUND)
        return status;
    const talon_error cause = *error;
    return agent_fail(error, status, "%s\nIf it is in a library that the program loads later, pass --later.",
                      cause.message);
}
