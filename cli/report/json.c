// The report as JSON, a record at a time.
#include "report/report.h"

#include <json.h>
#include <stdlib.h>

typedef struct writer {
    const report *report;
    bool is_first; ///< in its list
} writer;

static json_object *checked(json_object *value) {
    if (!value)
        exit(cli_fail(CLI_BAD_INPUT, "out of memory"));
    return value;
}

static json_object *text(const char *string) {
    return string ? checked(json_object_new_string(string)) : NULL;
}

static json_object *number(uint64_t value) {
    return checked(json_object_new_uint64(value));
}

static json_object *add(json_object *record, const char *key, json_object *value) {
    const unsigned flags = JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_ADD_CONSTANT_KEY;
    return checked(json_object_object_add_ex(record, key, value, flags) == 0 ? record : NULL);
}

static json_object *record_of(const char *key, const char *name) {
    return add(checked(json_object_new_object()), key, text(name));
}

/// Writes the value and frees it.
static void put_value(const writer *w, json_object *value) {
    const char *string = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!string)
        checked(NULL);
    else
        fputs(string, w->report->out);
    json_object_put(value);
}

static void put_member(const writer *w, const char *key, json_object *value) {
    fprintf(w->report->out, ",\n\"%s\": ", key);
    put_value(w, value);
}

static void open_list(writer *w, const char *key) {
    fprintf(w->report->out, ",\n\"%s\": [", key);
    w->is_first = true;
}

static void put_item(writer *w, json_object *record) {
    fputs(w->is_first ? "\n  " : ",\n  ", w->report->out);
    w->is_first = false;
    put_value(w, record);
}

static void close_list(const writer *w) {
    fputs(w->is_first ? "]" : "\n]", w->report->out);
}

static void put_functions(writer *w) {
    size_t count;
    const talon_trace_function **functions = report_functions(w->report, &count);
    open_list(w, "functions");
    for (size_t i = 0; i < count && i < w->report->limit; i++) {
        json_object *record = record_of("name", functions[i]->name);
        add(record, "calls", number(functions[i]->calls));
        add(record, "totalNs", number(functions[i]->total_ns));
        put_item(w, add(record, "selfNs", number(functions[i]->self_ns)));
    }
    close_list(w);
    free((void *)functions);
}

static void put_objects(writer *w) {
    size_t count;
    const talon_trace_class **classes = report_classes(w->report, &count);
    open_list(w, "objects");
    for (size_t i = 0; i < count && i < w->report->limit; i++) {
        json_object *record = record_of("class", classes[i]->name);
        add(record, "allocated", number(classes[i]->allocated));
        add(record, "freed", number(classes[i]->freed));
        put_item(w, add(record, "live", number(classes[i]->live)));
    }
    close_list(w);
    free((void *)classes);
}

static void put_sites(writer *w) {
    enum {
        MOST_CALLERS = 64
    };
    const talon_trace_profile *profile = w->report->profile;
    open_list(w, "liveObjects");
    for (size_t i = 0; i < profile->site_count && i < w->report->limit; i++) {
        const talon_trace_site *site = &profile->sites[i];
        json_object *names = checked(json_object_new_array());
        const talon_trace_stack *stack = &profile->stacks[site->stack];
        for (size_t level = 0; stack->depth && level < MOST_CALLERS; level++, stack = &profile->stacks[stack->parent])
            checked(json_object_array_add(names, text(report_name(w->report, stack))) == 0 ? names : NULL);
        json_object *record = record_of("class", profile->classes[site->class_index].name);
        put_item(w, add(add(record, "live", number(site->live)), "madeIn", names));
    }
    close_list(w);
}

static bool put_event(void *context, const talon_trace_event *event) {
    writer *w = context;
    if (event->kind == TALON_TRACE_THREAD || !event->text)
        return true;
    json_object *record = record_of("name", w->report->profile->functions[event->function].name);
    add(record, "timeNs", number(event->time_ns));
    add(record, event->task ? "task" : "thread", number(event->task ? event->task : event->thread));
    add(record, "depth", number(event->depth));
    const char *key = event->kind == TALON_TRACE_ENTER   ? "arguments"
                      : event->kind == TALON_TRACE_THROW ? "thrown"
                                                         : "result";
    put_item(w, add(record, key, text(event->text)));
    return !ferror(w->report->out);
}

int report_json(const report *r) {
    const talon_trace_profile *profile = r->profile;
    writer w = {.report = r};
    if (report_read(r, NULL, NULL) != CLI_OK)
        return CLI_BAD_INPUT;
    fputs("{\n\"program\": ", r->out);
    put_value(&w, text(profile->program));
    put_member(&w, "durationNs", number(profile->duration_ns));
    put_member(&w, "dropped", number(profile->dropped));
    put_member(&w, "incomplete", text(profile->incomplete));
    put_functions(&w);
    put_objects(&w);
    put_sites(&w);
    open_list(&w, "untraced");
    for (size_t i = 0; i < profile->untraced_count; i++)
        put_item(&w, add(record_of("name", profile->untraced[i].name), "reason", text(profile->untraced[i].reason)));
    close_list(&w);
    int status = CLI_OK;
    if (profile->has_values) {
        open_list(&w, "values");
        status = report_read(r, put_event, &w);
        close_list(&w);
    }
    fputs("\n}\n", r->out);
    return status;
}
