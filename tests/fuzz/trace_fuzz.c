// Any bytes as a trace. It is read twice, because a listener keeps the reader off its fast path.
#include <talon/trace_reader.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct tally {
    const talon_trace_profile *profile;
    int64_t open_calls;
} tally;

static void require(bool condition) {
    if (!condition)
        abort();
}

static void require_printable(const char *text) {
    require(talon_printable_length(text, strlen(text)) == strlen(text));
}

static bool listen(void *context, const talon_trace_event *event) {
    tally *t = context;
    if (event->text)
        require_printable(event->text);
    if (event->kind == TALON_TRACE_THREAD)
        return true;
    t->open_calls += event->kind == TALON_TRACE_ENTER ? 1 : -1;
    require(t->open_calls >= 0 && event->depth > 0 && event->function < t->profile->function_count);
    return true;
}

/// Checks what the exporters rely on.
static void check(const talon_trace_profile *profile) {
    for (size_t i = 0; i < profile->function_count; i++)
        require_printable(profile->functions[i].name);
    for (size_t i = 1; i < profile->stack_count; i++) {
        const talon_trace_stack *stack = &profile->stacks[i], *parent = &profile->stacks[stack->parent];
        require(stack->parent < i && stack->function < profile->function_count && stack->depth == parent->depth + 1);
        require(stack->self_ns <= stack->total_ns && stack->total_ns <= parent->total_ns);
    }
    for (size_t i = 0; i < profile->site_count; i++)
        require(profile->sites[i].stack < profile->stack_count && profile->sites[i].class_index < profile->class_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *file;
    char path[32];
    file = file ? file : tmpfile();
    require(file && pwrite(fileno(file), data, size, 0) == (ssize_t)size && ftruncate(fileno(file), (off_t)size) == 0);
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    talon_trace_reader *reader;
    talon_error error;
    if (talon_trace_open(path, &reader, &error) != TALON_OK)
        return 0;
    tally t = {.profile = talon_trace_get_profile(reader)};
    require(talon_trace_read(reader, NULL, &error) == TALON_OK);
    check(t.profile);
    const talon_trace_read_options options = {.size = sizeof options, .context = &t, .event = listen};
    require(talon_trace_read(reader, &options, &error) == TALON_OK && t.open_calls == 0);
    check(t.profile);
    talon_trace_close(reader);
    return 0;
}
