// The sums of a profile: from stacks, or from the totals that a recorder kept.
#include "trace/read.h"

#include <errno.h>

static uint64_t add(uint64_t a, uint64_t b) {
    return a + b >= a ? a + b : UINT64_MAX;
}

static void link_stacks(talon_trace_reader *reader) {
    talon_trace_stack *stacks = reader->stacks.items;
    stacks[0].self_ns = 0;
    for (size_t i = 0; i < reader->stacks.count; i++)
        stacks[i].first_child = 0;
    for (uint32_t i = (uint32_t)reader->stacks.count - 1; i > 0; i--) {
        talon_trace_stack *stack = &stacks[i], *parent = &stacks[stack->parent];
        // Below zero if a sync call outlasted the async one that made it, as when the recording ends.
        stack->self_ns = (int64_t)stack->self_ns < 0 ? 0 : stack->self_ns;
        stack->total_ns = add(stack->total_ns, stack->self_ns);
        parent->total_ns = add(parent->total_ns, stack->total_ns);
        stack->next_sibling = parent->first_child;
        parent->first_child = i;
    }
}

/// Goes depth first, so as to know which stacks lie within a call of their own function.
static bool sum_functions(talon_trace_reader *reader) {
    const talon_trace_stack *stacks = reader->stacks.items;
    uint32_t *open = calloc(reader->functions.count, sizeof *open);
    for (uint32_t at = open ? stacks[0].first_child : 0; at;) {
        talon_trace_function *function = &reader->functions.items[stacks[at].function];
        function->calls += stacks[at].calls;
        function->self_ns = add(function->self_ns, stacks[at].self_ns);
        if (open[stacks[at].function]++ == 0)
            function->total_ns = add(function->total_ns, stacks[at].total_ns);
        uint32_t next = stacks[at].first_child;
        for (; !next && at; at = stacks[at].parent) {
            open[stacks[at].function]--;
            next = stacks[at].next_sibling;
        }
        at = next;
    }
    const bool done = open != NULL;
    free(open);
    return done;
}

static int compare_sites(const void *first, const void *second) {
    const talon_trace_site *a = first, *b = second;
    if (a->live != b->live)
        return a->live > b->live ? -1 : 1;
    if (a->class_index != b->class_index)
        return a->class_index < b->class_index ? -1 : 1;
    return (a->stack > b->stack) - (a->stack < b->stack);
}

static bool group_sites(talon_trace_reader *reader, const tl_map *live) {
    tl_map places = {0};
    bool whole = true;
    for (size_t i = 0; i < live->capacity && whole; i++) {
        const uint64_t origin = live->entries[i].value;
        if (!live->entries[i].key)
            continue;
        const uint64_t *place = tl_map_find(&places, origin + 1);
        if (place)
            reader->sites.items[*place].live++;
        else
            whole = tl_map_put(&places, origin + 1, reader->sites.count) &&
                    TL_PUSH(&reader->sites, (talon_trace_site){(uint32_t)(origin >> 32), (uint32_t)origin, 1});
    }
    tl_map_free(&places);
    if (reader->sites.count)
        qsort(reader->sites.items, reader->sites.count, sizeof(talon_trace_site), compare_sites);
    return whole;
}

static talon_status sum_events(talon_trace_reader *reader, const talon_trace_read_options *options, uint64_t *end,
                               talon_error *error) {
    tl_map live = {0};
    talon_status status = tl_read_calls(reader, options, &live, end, error);
    link_stacks(reader);
    if (status == TALON_OK && !(sum_functions(reader) && group_sites(reader, &live)))
        status = tl_fail_memory(error);
    tl_map_free(&live);
    return status;
}

static void add_totals(talon_trace_reader *reader, const tl_chunk *chunk, tl_cursor rows, uint64_t end) {
    const size_t size = chunk->kind == TL_CHUNK_CLASS_TOTALS ? sizeof(tl_class_totals) : sizeof(tl_function_totals);
    for (uint64_t number = chunk->first; rows.left >= size; number++) {
        union {
            tl_class_totals of_class;
            tl_function_totals of_function;
        } row;
        memcpy(&row, tl_cursor_take(&rows, size), size);
        if (chunk->kind == TL_CHUNK_CLASS_TOTALS) {
            talon_trace_class *counts = &reader->classes.items[tl_class_numbered(reader, number)];
            counts->allocated = add(counts->allocated, row.of_class.allocated);
            counts->freed = add(counts->freed, row.of_class.freed);
            continue;
        }
        talon_trace_function *function = &reader->functions.items[tl_piece_numbered(reader, number)->function];
        const uint64_t since = row.of_function.open_since;
        function->calls = add(function->calls, row.of_function.calls);
        function->self_ns = add(function->self_ns, row.of_function.self_ticks);
        function->total_ns =
            add(add(function->total_ns, row.of_function.total_ticks), since && since < end ? end - since : 0);
    }
}

static talon_status sum_totals(talon_trace_reader *reader, uint64_t *end, talon_error *error) {
    const tl_chunk *chunks = reader->chunks.items;
    *end = reader->header.end_ticks;
    for (size_t i = 0; i < reader->chunks.count; i++)
        if (chunks[i].kind == TL_CHUNK_FUNCTION_TOTALS && chunks[i].ticks > *end)
            *end = chunks[i].ticks;
    tl_bytes buffer = {0};
    talon_status status = TALON_OK;
    for (size_t i = 0; i < reader->chunks.count && status == TALON_OK; i++) {
        if (chunks[i].kind != TL_CHUNK_FUNCTION_TOTALS && chunks[i].kind != TL_CHUNK_CLASS_TOTALS)
            continue;
        tl_cursor rows = {0};
        status = tl_chunk_load(reader, &chunks[i], &buffer, &rows, error);
        add_totals(reader, &chunks[i], rows, *end);
    }
    TL_ARRAY_FREE(&buffer);
    return status;
}

static const char *explain_incomplete(talon_trace_reader *reader) {
    if (reader->cut_off)
        return "the file is cut off";
    if (reader->damaged)
        return "the file is damaged";
    switch (reader->header.state) {
    case TL_TRACE_FINISHED: return NULL;
    case TL_TRACE_RECORDING:
        return reader->header.end_ticks ? "the program crashed or was killed"
                                        : "the program crashed, was killed or is still running";
    case TL_TRACE_SIZE_LIMIT: return "the recording stopped at its size limit";
    default:
        return reader->header.error_number == ENOSPC ? "the recording stopped because the disk was full"
                                                     : "the recording stopped because the file could not grow";
    }
}

static void publish(talon_trace_reader *reader, uint64_t end) {
    talon_trace_profile *profile = &reader->profile;
    for (size_t i = 0; i < reader->stacks.count; i++) {
        talon_trace_stack *stack = &reader->stacks.items[i];
        stack->total_ns = tl_ticks_to_ns(reader, stack->total_ns);
        stack->self_ns = tl_ticks_to_ns(reader, stack->self_ns);
    }
    for (size_t i = 0; i < reader->functions.count; i++) {
        talon_trace_function *function = &reader->functions.items[i];
        function->total_ns = tl_ticks_to_ns(reader, function->total_ns);
        function->self_ns = tl_ticks_to_ns(reader, function->self_ns);
    }
    for (size_t i = 0; i < reader->classes.count; i++) {
        talon_trace_class *counts = &reader->classes.items[i];
        counts->live = counts->allocated > counts->freed ? counts->allocated - counts->freed : 0;
    }
    profile->duration_ns =
        end > reader->header.start_ticks ? tl_ticks_to_ns(reader, end - reader->header.start_ticks) : 0;
    profile->incomplete = explain_incomplete(reader);
    profile->stacks = reader->stacks.items;
    profile->stack_count = reader->stacks.count;
    profile->sites = reader->sites.items;
    profile->site_count = reader->sites.count;
}

static void clear(talon_trace_reader *reader) {
    for (size_t i = 0; i < reader->functions.count; i++)
        reader->functions.items[i] = (talon_trace_function){.name = reader->functions.items[i].name};
    for (size_t i = 0; i < reader->classes.count; i++)
        reader->classes.items[i] = (talon_trace_class){.name = reader->classes.items[i].name};
    reader->stacks.count = reader->sites.count = 0;
    reader->profile.stacks = NULL;
    reader->profile.sites = NULL;
    reader->profile.stack_count = reader->profile.site_count = 0;
}

talon_status talon_trace_read(talon_trace_reader *reader, const talon_trace_read_options *options, talon_error *error) {
    talon_trace_read_options given = {0};
    if (options)
        memcpy(&given, options, options->size < sizeof given ? options->size : sizeof given);
    clear(reader);
    if (!TL_PUSH(&reader->stacks, (talon_trace_stack){.function = UINT32_MAX}))
        return tl_fail_memory(error);
    uint64_t end = 0;
    const talon_status status =
        reader->profile.totals_only ? sum_totals(reader, &end, error) : sum_events(reader, &given, &end, error);
    if (status == TALON_OK)
        publish(reader, end);
    else
        clear(reader);
    return status;
}
