// The life of a recording, and how threads join and leave it.
#include "trace/recorder.h"

enum {
    CHUNK_BYTES = 64 * 1024,
    LEAST_CHUNK_BYTES = 4096,
    /// Under a size limit, one thread's chunk takes at most this fraction of the file.
    LEAST_CHUNKS_IN_LIMIT = 16,
};

TL_WRAP_THREAD_LOCAL tl_stream tl_stream_self;
uint32_t tl_record_epoch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tl_recording *current;
/// That of `current`. Unlike tl_record_epoch it stays when the file stops early, so that what is lost is counted.
static uint32_t current_epoch;
static uint32_t last_epoch;
/// Calls that were dropped where the thread could not join the recording. They reach the file at the next chance.
static uint64_t unreported_drops;

static void report_drops(tl_recording *recording, uint64_t count) {
    if (__atomic_load_n(&unreported_drops, __ATOMIC_RELAXED))
        count += __atomic_exchange_n(&unreported_drops, 0, __ATOMIC_RELAXED);
    __atomic_add_fetch(&recording->writer.header->dropped, count, __ATOMIC_RELAXED);
}

void tl_record_drop(void) {
    const tl_stream *stream = &tl_stream_self;
    if (stream->place.epoch && stream->place.epoch == __atomic_load_n(&current_epoch, __ATOMIC_RELAXED))
        report_drops(stream->recording, 1);
    else
        __atomic_add_fetch(&unreported_drops, 1, __ATOMIC_RELAXED);
}

static void halted(tl_writer *writer, const char *message) {
    const tl_recording *recording = (tl_recording *)writer;
    __atomic_store_n(&tl_record_epoch, 0, __ATOMIC_RELAXED);
    if (!recording->stopped)
        return;
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_CALLBACK);
    recording->stopped(message);
    tl_wrap_unhold(held);
}

static void destroy(tl_recording *recording) {
    while (recording->spares) {
        tl_stream_chunks *chunks = recording->spares;
        recording->spares = chunks->next_spare;
        if (chunks->events)
            tl_writer_unmap(chunks->events, recording->chunk_size);
        tl_totals_free(chunks);
        free(chunks);
    }
    tl_values_free(recording);
    tl_map_free(&recording->classes);
    pthread_mutex_destroy(&recording->tables_lock);
    tl_writer_close(&recording->writer);
    free(recording);
}

static void release(tl_recording *recording, tl_stream_chunks *chunks) {
    pthread_mutex_lock(&lock);
    if (chunks) {
        chunks->next_spare = recording->spares;
        recording->spares = chunks;
    }
    const bool was_last = --recording->references == 0;
    pthread_mutex_unlock(&lock);
    if (was_last)
        destroy(recording);
}

static void leave(tl_stream *stream) {
    const tl_stream old = *stream;
    stream->place.epoch = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *stream = (tl_stream){0};
    if (old.recording)
        release(old.recording, old.chunks);
}

static bool takes_events(const tl_stream *stream) {
    return stream->place.epoch && stream->place.epoch == __atomic_load_n(&tl_record_epoch, __ATOMIC_RELAXED);
}

static void end_thread(void) {
    tl_stream *stream = &tl_stream_self;
    if (takes_events(stream) && stream->chunk)
        tl_events_end(stream);
    leave(stream);
}

/// Takes a reference to the recording of `epoch` if it is still the current one, and a set of chunks.
static bool attach(tl_stream *stream, uint32_t epoch) {
    pthread_mutex_lock(&lock);
    if (current && current->epoch == epoch) {
        stream->chunks = current->spares ? current->spares : calloc(1, sizeof *stream->chunks);
        if (stream->chunks) {
            current->spares = stream->chunks->next_spare;
            current->references++;
            stream->recording = current;
        } else {
            report_drops(current, 1);
        }
    }
    pthread_mutex_unlock(&lock);
    return stream->recording != NULL;
}

tl_stream *tl_stream_join(uint32_t epoch, bool counts) {
    tl_stream *stream = &tl_stream_self;
    const uint32_t wanted = __atomic_load_n(&current_epoch, __ATOMIC_RELAXED);
    if (stream->recording && stream->place.epoch != wanted)
        leave(stream);
    if (!epoch || epoch != wanted)
        return NULL;
    if (!stream->recording) {
        if (!attach(stream, epoch))
            return NULL;
        tl_wrap_self.at_exit = end_thread;
        const bool is_ready = (stream->recording->flags & TL_TRACE_TOTALS) || tl_events_begin(stream);
        stream->place.epoch = epoch;
        if (is_ready && takes_events(stream))
            return stream;
    }
    if (counts)
        report_drops(stream->recording, 1);
    return NULL;
}

talon_status tl_recording_begin(const char *path, uint32_t flags, uint64_t max_size,
                                void (*stopped)(const char *message), tl_recording **result, talon_error *error) {
    tl_recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return tl_fail_memory(error);
    recording->writer.max_size = max_size;
    recording->writer.halted = halted;
    const talon_status status = tl_writer_open(&recording->writer, path, flags, error);
    if (status != TALON_OK) {
        free(recording);
        return status;
    }
    pthread_mutex_init(&recording->tables_lock, NULL);
    recording->flags = flags;
    recording->stopped = stopped;
    recording->references = 1;
    recording->chunk_size = CHUNK_BYTES;
    while (max_size && recording->chunk_size > LEAST_CHUNK_BYTES &&
           recording->chunk_size > max_size / LEAST_CHUNKS_IN_LIMIT)
        recording->chunk_size /= 2;

    pthread_mutex_lock(&lock);
    recording->epoch = ++last_epoch;
    current = recording;
    __atomic_store_n(&unreported_drops, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&current_epoch, recording->epoch, __ATOMIC_RELAXED);
    __atomic_store_n(&tl_record_epoch, recording->epoch, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock);
    *result = recording;
    return TALON_OK;
}

void tl_recording_mark_finished(tl_recording *recording) {
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_TALON);
    // A signal handler that exits may have interrupted this very thread's writing.
    if (held.busy != TL_WRAP_IN_TALON) {
        if (takes_events(&tl_stream_self) && (recording->flags & TL_TRACE_TOTALS))
            tl_totals_settle(&tl_stream_self);
        report_drops(recording, 0);
        tl_writer_mark_finished(&recording->writer);
    }
    tl_wrap_unhold(held);
}

void tl_recording_end(tl_recording *recording) {
    tl_recording_mark_finished(recording);
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_TALON);
    pthread_mutex_lock(&lock);
    current = NULL;
    __atomic_store_n(&current_epoch, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&tl_record_epoch, 0, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock);
    tl_writer_stop(&recording->writer);
    leave(&tl_stream_self);
    release(recording, NULL);
    tl_wrap_unhold(held);
}

void tl_recording_forget(void) {
    if (current)
        tl_writer_disown(&current->writer);
    current = NULL;
    current_epoch = tl_record_epoch = 0;
    tl_stream_self = (tl_stream){0};
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
