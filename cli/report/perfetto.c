// The trace for Perfetto: a slice for each call, on the track of its thread or, if it is async, of its task.
#include "report/report.h"

#include "perfetto.pb-c.h"

#include <stdlib.h>

// Perfetto's constants.
enum {
    SLICE_BEGIN = 1,
    SLICE_END = 2,
    STATE_CLEARED = 1,
    NEEDS_STATE = 2,
};

/// Track ids, which are small so that they pack small: 1 is the process, and threads and tasks take turns after it.
enum {
    PROCESS_TRACK = 1
};

typedef struct exporter {
    const report *report;
    bool *named; ///< for each function, whether a packet has given its name
    uint8_t *bytes;
    size_t capacity;
} exporter;

static void put_packet(exporter *e, Perfetto__Packet *packet) {
    Perfetto__Trace trace = PERFETTO__TRACE__INIT;
    packet->sequence = 1;
    trace.n_packet = 1;
    trace.packet = &packet;
    const size_t size = perfetto__trace__get_packed_size(&trace);
    if (size > e->capacity) {
        e->capacity = 2 * size;
        e->bytes = report_resize(e->bytes, e->capacity, 1);
    }
    fwrite(e->bytes, 1, perfetto__trace__pack(&trace, e->bytes), e->report->out);
}

static void put_track(exporter *e, Perfetto__Track *track) {
    Perfetto__Packet packet = PERFETTO__PACKET__INIT;
    packet.track = track;
    packet.flags = track->process ? STATE_CLEARED : 0;
    put_packet(e, &packet);
}

static uint64_t track_of(const talon_trace_event *event) {
    return event->task && event->kind != TALON_TRACE_THREAD ? 2 * event->task + 1 : 2 * (uint64_t)event->thread + 2;
}

static void put_thread(exporter *e, const talon_trace_event *event) {
    Perfetto__Thread thread = PERFETTO__THREAD__INIT;
    Perfetto__Track track = PERFETTO__TRACK__INIT;
    thread.process = (int32_t)e->report->profile->process_id;
    thread.id = (int32_t)event->task;
    thread.name = *event->text ? (char *)event->text : NULL;
    track.id = track_of(event);
    track.thread = &thread;
    put_track(e, &track);
}

static void put_task(exporter *e, const talon_trace_event *event) {
    char name[32];
    snprintf(name, sizeof name, "Task %llu", (unsigned long long)event->task);
    Perfetto__Track track = PERFETTO__TRACK__INIT;
    track.id = track_of(event);
    track.name = name;
    track.has_parent = true;
    track.parent = PROCESS_TRACK;
    put_track(e, &track);
}

static void put_slice_edge(exporter *e, const talon_trace_event *event) {
    const bool begins = event->kind == TALON_TRACE_ENTER;
    Perfetto__Note note = PERFETTO__NOTE__INIT, *notes = &note;
    note.name = begins ? "arguments" : event->kind == TALON_TRACE_THROW ? "thrown" : "result";
    note.value = event->kind == TALON_TRACE_LEFT_OPEN ? "did not return" : (char *)event->text;

    Perfetto__Event edge = PERFETTO__EVENT__INIT;
    edge.type = begins ? SLICE_BEGIN : SLICE_END;
    edge.track = track_of(event);
    edge.has_name = begins;
    edge.name = event->function + 1;
    edge.n_notes = note.value != NULL;
    edge.notes = &notes;

    Perfetto__Name name = PERFETTO__NAME__INIT;
    Perfetto__Names names = PERFETTO__NAMES__INIT;
    name.id = edge.name;
    name.text = (char *)e->report->profile->functions[event->function].name;
    names.event = &name;

    Perfetto__Packet packet = PERFETTO__PACKET__INIT;
    packet.has_timestamp = true;
    packet.timestamp = event->time_ns;
    packet.flags = NEEDS_STATE;
    packet.event = &edge;
    packet.names = e->named[event->function] ? NULL : &names;
    e->named[event->function] = true;
    put_packet(e, &packet);
}

static bool export_event(void *context, const talon_trace_event *event) {
    exporter *e = context;
    if (event->kind == TALON_TRACE_ENTER && event->task && event->depth == 1)
        put_task(e, event);
    if (event->kind == TALON_TRACE_THREAD)
        put_thread(e, event);
    else
        put_slice_edge(e, event);
    return !ferror(e->report->out);
}

int report_perfetto(const report *r) {
    exporter e = {.report = r, .named = report_allocate(r->profile->function_count, sizeof(bool))};
    Perfetto__Process process = PERFETTO__PROCESS__INIT;
    Perfetto__Track track = PERFETTO__TRACK__INIT;
    process.id = (int32_t)r->profile->process_id;
    process.name = (char *)r->profile->program;
    track.id = PROCESS_TRACK;
    track.process = &process;
    put_track(&e, &track);
    const int status = report_read(r, export_event, &e);
    free(e.named);
    free(e.bytes);
    return status;
}
