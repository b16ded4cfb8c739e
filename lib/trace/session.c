// Starting and stopping, and following the process meanwhile: new images, fork and exit.
#include "trace/selection.h"

#include "base/host.h"
#include "base/options.h"
#include "hook/hook.h"
#include "hook/loads.h"
#include "hook/patterns.h"
#include "image/live.h"
#include "meta/runtime.h"

enum {
    LEAST_MAX_SIZE = 4096
};

typedef struct session {
    tl_recording *recording;
    talon_hook *hook;
    tl_selection selection;
    tl_pinned_images images;
    size_t linked_images; ///< The first so many of `images` have been looked at.
} session;

/// Guards `running`. A thread that is loading an image holds the loader's lock, which the owner of this one may be
/// waiting for. So it only tries the lock, and otherwise leaves word for the owner.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool missed_load;
static session *running;

static talon_status link_new_images(session *session, talon_error *error) {
    const bool had_async = session->selection.has_async;
    while (session->linked_images < session->images.count) {
        const tl_image *image = session->images.items[session->linked_images++];
        if (tl_selection_considers(&session->selection, image))
            TL_TRY(tl_selection_add(&session->selection, image, session->recording, session->hook, error));
    }
    if (session->selection.has_async && !tl_tasks_prepare() && !had_async)
        tl_note_untraced(session->recording, "what async calls call",
                         "the runtime's name for the running task was stripped, so such calls stand on their own");
    return TALON_OK;
}

/// Null stands for any that are new. The program cannot be told of a failure, so the file is.
static void follow_load(session *session, const tl_image *image) {
    talon_error error;
    talon_status status =
        image ? tl_pinned_add(&session->images, image, &error) : tl_pinned_add_all(&session->images, &error);
    if (status == TALON_OK)
        status = link_new_images(session, &error);
    if (status == TALON_OK)
        status = tl_hook_commit(session->hook, &error);
    if (status != TALON_OK)
        tl_note_untraced(session->recording, image ? tl_image_short_name(image) : "a library", error.message);
}

static void unlock(void) {
    do {
        if (__atomic_exchange_n(&missed_load, false, __ATOMIC_SEQ_CST) && running)
            follow_load(running, NULL);
        pthread_mutex_unlock(&lock);
    } while (__atomic_load_n(&missed_load, __ATOMIC_SEQ_CST) && pthread_mutex_trylock(&lock) == 0);
}

static void image_loaded(const tl_image *image) {
    if (pthread_mutex_trylock(&lock) != 0) {
        __atomic_store_n(&missed_load, true, __ATOMIC_SEQ_CST);
        if (pthread_mutex_trylock(&lock) != 0)
            return;
    }
    if (running)
        follow_load(running, image);
    unlock();
}

/// The mapped chunks are shared with the parent, so the child must never write to them. Its links stay, and do nothing.
static void forked(void) {
    static session *volatile abandoned; // its hook is still installed
    tl_recording_forget();
    abandoned = running ? running : abandoned;
    running = NULL;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

/// Other threads and later handlers still run, and are still recorded.
static void exiting(void) {
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    if (running)
        tl_recording_mark_finished(running->recording);
    pthread_mutex_unlock(&lock);
}

static talon_status follow_process(talon_error *error) {
    static bool follows_fork, follows_exit;
    follows_fork = follows_fork || pthread_atfork(NULL, NULL, forked) == 0;
    follows_exit = follows_exit || atexit(exiting) == 0;
    return follows_fork && follows_exit && tl_wrap_prepare() ? TALON_OK : tl_fail_memory(error);
}

static talon_status name_program(tl_recording *recording, talon_error *error) {
    tl_text table = {0};
    tl_table_add_string(&table, tl_image_short_name(tl_images_next(NULL)));
    const bool is_written = tl_table_write(recording, TL_CHUNK_PROGRAM, 0, &table);
    tl_text_free(&table);
    return is_written ? TALON_OK : tl_fail_memory(error);
}

static uint32_t flags_of(const talon_trace_options *options) {
    return (options->totals ? TL_TRACE_TOTALS : 0U) | (options->arguments ? TL_TRACE_VALUES : 0U) |
           (options->objects ? TL_TRACE_OBJECTS : 0U);
}

static talon_status watch_loads(tl_recording *recording, talon_error *error) {
    talon_error why;
    const talon_status status = tl_loads_watch(image_loaded, &why);
    if (status == TALON_ERROR_NO_MEMORY)
        return tl_fail_memory(error);
    if (status != TALON_OK)
        tl_note_untraced(recording, "libraries that are loaded later", why.message);
    return TALON_OK;
}

static talon_status set_up(session *session, const char *path, const talon_trace_options *options, talon_error *error) {
    TL_TRY(follow_process(error));
    TL_TRY(tl_selection_init(&session->selection, options, error));
    session->hook = tl_hook_create();
    if (!session->hook)
        return tl_fail_memory(error);
    TL_TRY(
        tl_recording_begin(path, flags_of(options), options->max_size, options->stopped, &session->recording, error));
    TL_TRY(watch_loads(session->recording, error));
    TL_TRY(tl_pinned_add_all(&session->images, error));
    if (!session->images.count)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "there is no Swift code in this process to trace");
    TL_TRY(name_program(session->recording, error));
    TL_TRY(link_new_images(session, error));
    TL_TRY(tl_selection_add_messages(&session->selection, options, session->recording, session->hook, error));
    if (!options->match_later)
        TL_TRY(tl_selection_check(&session->selection, session->images.items, session->images.count, error));
    if (!session->selection.linked && session->selection.first_refusal)
        return tl_fail(error, TALON_ERROR_UNPATCHABLE, "no function can be traced: %s",
                       session->selection.first_refusal);
    if (options->objects)
        TL_TRY(tl_objects_start(session->recording->epoch, error));
    TL_TRY(tl_hook_commit(session->hook, error));
    return tl_writer_publish(&session->recording->writer, error);
}

/// The recording ends whatever happens. What the system refuses to take out stays, and does nothing.
static talon_status take_down(session *session, talon_error *error) {
    if (session->recording)
        tl_recording_end(session->recording);
    talon_status status = talon_hook_remove(session->hook, error);
    if (status == TALON_OK) {
        tl_pinned_free(&session->images);
        status = tl_objects_stop(error);
    }
    if (status == TALON_OK)
        status = tl_loads_unwatch(error);
    TL_ARRAY_FREE(&session->images);
    tl_selection_free(&session->selection);
    free(session);
    return status;
}

static talon_status check_options(const talon_trace_options *options, talon_error *error) {
    if ((options->match_count && !options->match) || (options->skip_count && !options->skip))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "the trace options count patterns, but point to none");
    if (options->totals && options->arguments)
        return tl_fail(error, TALON_ERROR_ARGUMENT,
                       "a trace of totals keeps no calls, so it cannot keep their arguments");
    if (options->max_size && options->max_size < LEAST_MAX_SIZE)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "the size limit of a trace must be at least %d bytes",
                       LEAST_MAX_SIZE);
    if (options->objects && !tl_runtime_get(error))
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "cannot count objects: %s", error ? error->message : "");
    return TALON_OK;
}

static talon_status start(const char *path, const talon_trace_options *options, talon_error *error) {
    if (running)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "this process is being traced into %s already; stop that first",
                       running->recording->writer.path);
    session *session = calloc(1, sizeof *session);
    if (!session)
        return tl_fail_memory(error);
    const talon_status status = set_up(session, path, options, error);
    if (status == TALON_OK)
        running = session;
    else
        take_down(session, NULL);
    return status;
}

talon_status talon_trace_start(const char *path, const talon_trace_options *given, talon_error *error) {
    TL_DEFER_TO_HOST(talon_trace_start, path, given, error);
    talon_trace_options options = {0};
    TL_TRY(TL_OPTIONS_READ(&options, given, error));
    TL_TRY(check_options(&options, error));
    const tl_wrap_held held = tl_wrap_hold(TL_WRAP_IN_CALLBACK);
    pthread_mutex_lock(&lock);
    const talon_status status = start(path, &options, error);
    unlock();
    tl_wrap_unhold(held);
    return status;
}

talon_status talon_trace_stop(talon_error *error) {
    TL_DEFER_TO_HOST(talon_trace_stop, error);
    pthread_mutex_lock(&lock);
    session *session = running;
    running = NULL;
    const talon_status status =
        session ? take_down(session, error) : tl_fail(error, TALON_ERROR_ARGUMENT, "this process is not being traced");
    unlock();
    return status;
}
