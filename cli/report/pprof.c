// The profile for pprof: a sample for each distinct stack, with its calls and self time.
#include "report/report.h"

#include "pprof.pb-c.h"

#include <stdlib.h>
#include <zlib.h>

/// The first strings of the profile. The names of functions follow, then those of classes.
enum {
    STRING_NONE,
    STRING_CALLS,
    STRING_COUNT,
    STRING_TIME,
    STRING_NANOSECONDS,
    STRING_LIVE,
    STRING_PROGRAM,
    FIXED_STRINGS
};

enum {
    MAPPING = 1,
    /// A sample lists its whole stack, so one deeper than twice this keeps only so many calls at each end.
    KEPT_AT_EACH_END = 256,
    BATCH_SIZE = 1 << 16,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
};

typedef struct exporter {
    ProtobufCBuffer sink; ///< first, so that append() can find the rest
    const report *report;
    z_stream gzip;
    size_t batched;
    uint8_t batch[BATCH_SIZE], compressed[BATCH_SIZE];
} exporter;

static void compress_batch(exporter *e, int flush) {
    e->gzip.next_in = e->batch;
    e->gzip.avail_in = (uInt)e->batched;
    e->batched = 0;
    do {
        e->gzip.next_out = e->compressed;
        e->gzip.avail_out = sizeof e->compressed;
        deflate(&e->gzip, flush);
        fwrite(e->compressed, 1, sizeof e->compressed - e->gzip.avail_out, e->report->out);
    } while (e->gzip.avail_out == 0);
}

static void append(ProtobufCBuffer *sink, size_t length, const uint8_t *bytes) {
    exporter *e = (exporter *)sink;
    for (size_t i = 0; i < length; i++) {
        if (e->batched == sizeof e->batch)
            compress_batch(e, Z_NO_FLUSH);
        e->batch[e->batched++] = bytes[i];
    }
}

static void put_preamble(exporter *e) {
    const talon_trace_profile *source = e->report->profile;
    char *strings[FIXED_STRINGS] = {
        "", "calls", "count", "time", "nanoseconds", "live_objects", (char *)source->program};
    Pprof__Measure calls = PPROF__MEASURE__INIT, time = calls, live = calls, *measures[] = {&calls, &time, &live};
    calls.name = STRING_CALLS;
    time.name = STRING_TIME;
    live.name = STRING_LIVE;
    calls.unit = live.unit = STRING_COUNT;
    time.unit = STRING_NANOSECONDS;
    Pprof__Mapping mapping = PPROF__MAPPING__INIT, *mappings = &mapping;
    mapping.id = MAPPING;
    mapping.file = STRING_PROGRAM;
    mapping.has_functions = true;

    Pprof__Profile profile = PPROF__PROFILE__INIT;
    profile.n_measures = source->site_count ? 3 : 2;
    profile.measures = measures;
    profile.n_mappings = 1;
    profile.mappings = &mappings;
    profile.n_strings = FIXED_STRINGS;
    profile.strings = strings;
    profile.start_ns = (int64_t)source->start_unix_ns;
    profile.duration_ns = (int64_t)source->duration_ns;
    profile.default_measure = STRING_TIME;
    pprof__profile__pack_to_buffer(&profile, &e->sink);
}

/// Gives the function and the location numbered `id` their name. Ids count from 1, in the order of these calls.
static void put_name(exporter *e, uint64_t id, const char *name) {
    Pprof__Function function = PPROF__FUNCTION__INIT, *functions = &function;
    function.id = id;
    function.name = (int64_t)id - 1 + FIXED_STRINGS;
    Pprof__Line line = PPROF__LINE__INIT;
    line.function = id;
    Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
    location.id = id;
    location.mapping = MAPPING;
    location.line = &line;

    Pprof__Profile profile = PPROF__PROFILE__INIT;
    profile.n_functions = profile.n_locations = profile.n_strings = 1;
    profile.functions = &functions;
    profile.locations = &locations;
    profile.strings = (char **)&name;
    pprof__profile__pack_to_buffer(&profile, &e->sink);
}

/// `leaf` is a location to put on top of the stack, or 0. `outer` leads from each stack to its outer calls that are
/// kept.
static void put_sample(exporter *e, uint64_t leaf, uint32_t stack, const uint32_t *outer, int64_t *values) {
    const talon_trace_stack *stacks = e->report->profile->stacks;
    uint64_t locations[2 * KEPT_AT_EACH_END + 1];
    size_t count = 0;
    if (leaf)
        locations[count++] = leaf;
    for (size_t taken = 1; stack; taken++) {
        locations[count++] = (uint64_t)stacks[stack].function + 1;
        stack = taken == KEPT_AT_EACH_END ? outer[stacks[stack].parent] : stacks[stack].parent;
    }
    Pprof__Sample sample = PPROF__SAMPLE__INIT, *samples = &sample;
    sample.n_locations = count;
    sample.locations = locations;
    sample.n_values = e->report->profile->site_count ? 3 : 2;
    sample.values = values;
    Pprof__Profile profile = PPROF__PROFILE__INIT;
    profile.n_samples = 1;
    profile.samples = &samples;
    pprof__profile__pack_to_buffer(&profile, &e->sink);
}

static void put_samples(exporter *e) {
    const talon_trace_profile *profile = e->report->profile;
    uint32_t *outer = report_allocate(profile->stack_count, sizeof *outer);
    for (uint32_t i = 1; i < profile->stack_count; i++) {
        const talon_trace_stack *stack = &profile->stacks[i];
        outer[i] = stack->depth <= KEPT_AT_EACH_END ? i : outer[stack->parent];
        put_sample(e, 0, i, outer, (int64_t[]){(int64_t)stack->calls, (int64_t)stack->self_ns, 0});
        if (i % 4096 == 0)
            report_progress("writing the profile", i, profile->stack_count);
    }
    report_progress("", 0, 0);
    for (size_t i = 0; i < profile->site_count; i++) {
        const talon_trace_site *site = &profile->sites[i];
        put_sample(e, profile->function_count + site->class_index + 1, site->stack, outer,
                   (int64_t[]){0, 0, (int64_t)site->live});
    }
    for (size_t i = 0; profile->totals_only && i < profile->function_count; i++) {
        const talon_trace_function *function = &profile->functions[i];
        if (function->calls || function->self_ns)
            put_sample(e, i + 1, 0, outer, (int64_t[]){(int64_t)function->calls, (int64_t)function->self_ns, 0});
    }
    free(outer);
}

int report_pprof(const report *r) {
    static exporter e;
    const talon_trace_profile *profile = r->profile;
    if (report_read(r, NULL, NULL) != CLI_OK)
        return CLI_BAD_INPUT;
    e = (exporter){.sink = {append}, .report = r};
    if (deflateInit2(&e.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return cli_fail(CLI_BAD_INPUT, "out of memory");
    put_preamble(&e);
    for (size_t i = 0; i < profile->function_count; i++)
        put_name(&e, i + 1, profile->functions[i].name);
    for (size_t i = 0; i < profile->class_count; i++)
        put_name(&e, profile->function_count + i + 1, profile->classes[i].name);
    put_samples(&e);
    compress_batch(&e, Z_FINISH);
    deflateEnd(&e.gzip);
    return CLI_OK;
}
