// Allocations and frees of class instances.
#include "trace/recorder.h"

#include "object/allocation.h"

#include <talon/type.h>

enum {
    ADDRESS_UNIT = 8
};

static uint32_t watched_epoch;

/// Names a class in the file. The name comes before any thread can learn the number.
static bool add_class(tl_recording *recording, const talon_class *type, const char *name, uint32_t *number) {
    const uint64_t *known = tl_map_find(&recording->classes, (uintptr_t)type);
    *number = (uint32_t)(known ? *known : recording->classes.count);
    if (known || !name)
        return known != NULL;
    tl_text table = {0};
    tl_table_add_string(&table, name);
    const bool added =
        tl_map_reserve(&recording->classes, 1) && tl_table_write(recording, TL_CHUNK_CLASSES, *number, &table);
    tl_text_free(&table);
    return added && tl_map_put(&recording->classes, (uintptr_t)type, *number);
}

/// With no `name`, it finds only classes that have a number.
static bool look_up(tl_recording *recording, const talon_class *type, const char *name, uint32_t *number) {
    pthread_mutex_lock(&recording->tables_lock);
    const bool found = add_class(recording, type, name, number);
    pthread_mutex_unlock(&recording->tables_lock);
    return found;
}

static bool class_number(tl_stream *stream, const talon_class *type, bool may_add, uint32_t *number) {
    if (type == stream->last_class) {
        *number = stream->last_class_number;
        return true;
    }
    if (!look_up(stream->recording, type, NULL, number) &&
        !(may_add && look_up(stream->recording, type, talon_type_name(type), number)))
        return false;
    stream->last_class = type;
    stream->last_class_number = *number;
    return true;
}

static void record_allocation(tl_stream *stream, const talon_object *object, const talon_class *type) {
    uint32_t number;
    if (!class_number(stream, type, true, &number)) {
        tl_record_drop();
    } else if (stream->recording->flags & TL_TRACE_TOTALS) {
        tl_class_totals *row = tl_totals_of_class(stream, number);
        if (row)
            row->allocated++;
    } else {
        tl_tasks_announce(stream);
        tl_events_put(stream, TL_EVENT_ALLOCATE, 2, number, (uintptr_t)object / ADDRESS_UNIT, NULL);
    }
}

static void record_free(tl_stream *stream, const talon_object *object, const talon_class *type) {
    uint32_t number;
    if (!(stream->recording->flags & TL_TRACE_TOTALS)) {
        tl_events_put(stream, TL_EVENT_FREE, 1, (uintptr_t)object / ADDRESS_UNIT, 0, NULL);
    } else if (class_number(stream, type, false, &number)) {
        tl_class_totals *row = tl_totals_of_class(stream, number);
        if (row)
            row->freed++;
    }
}

/// Unlike calls, objects count inside an observer's callback too: one that is freed there would else seem to leak.
static void record(const talon_object *object, const talon_class *type, bool is_new) {
    if (tl_wrap_self.busy == TL_WRAP_IN_TALON)
        return;
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_TALON);
    tl_stream *stream = tl_stream_get(__atomic_load_n(&watched_epoch, __ATOMIC_RELAXED), is_new);
    if (stream)
        (is_new ? record_allocation : record_free)(stream, object, type);
    tl_wrap_unhold(held);
}

static void allocated(talon_object *object, const talon_class *type, size_t size, const void *caller) {
    (void)size, (void)caller;
    record(object, type, true);
}

static void freed(talon_object *object, const talon_class *type) {
    record(object, type, false);
}

talon_status tl_objects_start(uint32_t epoch, talon_error *error) {
    static const tl_allocation_watcher watcher = {.allocated = allocated, .freed = freed};
    const bool is_watching = __atomic_exchange_n(&watched_epoch, epoch, __ATOMIC_RELAXED) != 0;
    const talon_status status = is_watching ? TALON_OK : tl_allocation_watch(&watcher, error);
    if (status != TALON_OK)
        __atomic_store_n(&watched_epoch, 0, __ATOMIC_RELAXED);
    return status;
}

talon_status tl_objects_stop(talon_error *error) {
    if (!watched_epoch)
        return TALON_OK;
    TL_TRY(tl_allocation_unwatch(error));
    __atomic_store_n(&watched_epoch, 0, __ATOMIC_RELAXED);
    return TALON_OK;
}
