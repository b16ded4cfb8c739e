#include "trace/writer.h"

#include "arch/ticks.h"
#include "base/text.h"
#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    /// Above the descriptors that a program is likely to use, so that it gets the numbers that it would get untraced.
    HIGH_DESCRIPTOR = 900,
    NS_PER_SECOND = 1000000000,
    LEAST_MEASURED_NS = 100000,
    CLOCK_TRIES = 4,
};

static int move_high(int file) {
    const int high = file < 0 ? -1 : fcntl(file, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high < 0)
        return file;
    close(file);
    return high;
}

static bool is_ours(const tl_writer *writer, int file) {
    struct stat status;
    return fstat(file, &status) == 0 && status.st_dev == writer->device && status.st_ino == writer->inode;
}

/// Daemons close every descriptor, and the number may then be another file's.
static bool keep_open(tl_writer *writer) {
    if (is_ours(writer, writer->file))
        return true;
    const int file = move_high(open(writer->draft ? writer->draft : writer->path, O_RDWR | O_CLOEXEC));
    if (file < 0)
        return false;
    if (!is_ours(writer, file)) {
        close(file);
        errno = ESTALE;
        return false;
    }
    writer->file = file;
    return true;
}

/// Past the process's limit on files, a write would raise SIGXFSZ and end the program.
static bool within_file_limit(uint64_t end) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY || end <= limit.rlim_cur)
        return true;
    errno = EFBIG;
    return false;
}

/// Null stands for zeros.
static bool write_at(int file, const void *bytes, size_t size, uint64_t offset) {
    static char zeros[64 * 1024];
    for (size_t done = 0; done < size;) {
        const size_t left = size - done;
        const ssize_t written =
            bytes ? pwrite(file, (const char *)bytes + done, left, (off_t)(offset + done))
                  : pwrite(file, zeros, left < sizeof zeros ? left : sizeof zeros, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

/// The best of a few tries, since the thread can be interrupted between the two clocks.
static tl_moment read_clocks(void) {
    tl_moment best = {0};
    uint64_t least_gap = UINT64_MAX;
    for (int i = 0; i < CLOCK_TRIES; i++) {
        const uint64_t before = tl_ticks(), ns = tl_clock_now(), gap = tl_ticks() - before;
        if (gap < least_gap) {
            least_gap = gap;
            best = (tl_moment){before + gap / 2, ns};
        }
    }
    return best;
}

/// The rate gets more exact as time passes. It is left alone after a while, lest the machine's sleep spoil it.
static void measure_rate(tl_writer *writer) {
    if (writer->knows_rate)
        return;
    const tl_moment now = read_clocks();
    const uint64_t ns = now.ns - writer->start.ns;
    writer->knows_rate = ns > NS_PER_SECOND && writer->header->ticks_per_second;
    if (!writer->knows_rate && ns >= LEAST_MEASURED_NS)
        writer->header->ticks_per_second =
            (uint64_t)((double)(now.ticks - writer->start.ticks) * (double)NS_PER_SECOND / (double)ns);
}

static void end_as(tl_writer *writer, tl_trace_state state) {
    measure_rate(writer);
    writer->header->end_ticks = tl_ticks();
    writer->header->state = state;
}

static void halt(tl_writer *writer, tl_trace_state state) {
    const int cause = errno;
    talon_error message;
    writer->stopped = true;
    end_as(writer, state);
    if (state == TL_TRACE_SIZE_LIMIT) {
        tl_fail(&message, TALON_ERROR_LIMIT, "tracing stopped: %s has reached its size limit of %" PRIu64 " bytes",
                writer->path, writer->max_size);
    } else {
        writer->header->error_number = (uint32_t)cause;
        errno = cause;
        tl_fail_errno(&message, "tracing stopped: cannot write %s", writer->path);
    }
    writer->halted(writer, message.message);
}

static void *map_at(const tl_writer *writer, uint64_t offset, size_t size) {
    const size_t lead = (size_t)(offset % (uint64_t)getpagesize());
    char *pages = mmap(NULL, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, writer->file, (off_t)(offset - lead));
    return pages == MAP_FAILED ? NULL : pages + lead;
}

/// With the lock held. The header's length moves last, so a chunk is either whole or not there.
static bool add_locked(tl_writer *writer, const tl_chunk_header *chunk, const void *payload, tl_chunk_header **mapped) {
    const uint64_t start = writer->length, end = start + sizeof *chunk + chunk->size;
    if (writer->max_size && end > writer->max_size) {
        halt(writer, TL_TRACE_SIZE_LIMIT);
        return false;
    }
    const size_t given = payload ? chunk->used : 0;
    if (!within_file_limit(end) || !keep_open(writer) || !write_at(writer->file, chunk, sizeof *chunk, start) ||
        !write_at(writer->file, payload, given, start + sizeof *chunk) ||
        !write_at(writer->file, NULL, chunk->size - given, start + sizeof *chunk + given) ||
        (mapped && !(*mapped = map_at(writer, start, sizeof *chunk + chunk->size)))) {
        halt(writer, TL_TRACE_WRITE_FAILED);
        return false;
    }
    measure_rate(writer);
    writer->length = end;
    __atomic_store_n(&writer->header->length, end, __ATOMIC_RELEASE);
    return true;
}

/// Writes are cancellation points, and the traced code that gets here may have none.
static bool add(tl_writer *writer, const tl_chunk_header *chunk, const void *payload, tl_chunk_header **mapped) {
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&writer->lock);
    const bool added = !writer->stopped && add_locked(writer, chunk, payload, mapped);
    pthread_mutex_unlock(&writer->lock);
    pthread_setcancelstate(cancellation, &cancellation);
    return added;
}

bool tl_writer_append(tl_writer *writer, tl_chunk_header chunk, const void *payload) {
    chunk.size = (chunk.used + TL_TRACE_ALIGNMENT - 1) / TL_TRACE_ALIGNMENT * TL_TRACE_ALIGNMENT;
    return add(writer, &chunk, payload, NULL);
}

tl_chunk_header *tl_writer_map(tl_writer *writer, tl_chunk_header chunk) {
    tl_chunk_header *mapped = NULL;
    return add(writer, &chunk, NULL, &mapped) ? mapped : NULL;
}

void tl_writer_unmap(tl_chunk_header *chunk, size_t size) {
    const size_t lead = (uintptr_t)chunk % (size_t)getpagesize();
    munmap((char *)chunk - lead, lead + sizeof *chunk + size);
}

/// Sets `path` and `draft`. The draft's name is short, so that it fits wherever the real one does.
static talon_status choose_names(tl_writer *writer, const char *path, talon_error *error) {
    struct stat status;
    if (!*path)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "the name of the trace file is empty");
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot write the trace to %s: it is %s; name a regular file", path,
                       S_ISDIR(status.st_mode) ? "a folder" : "a device or a pipe");
    const char *slash = strrchr(path, '/');
    tl_text text = {0};
    tl_text_append(&text, slash ? path : ".", slash ? (size_t)(slash - path) + 1 : 1);
    char folder[PATH_MAX];
    const bool is_found = !text.failed && realpath(tl_text_string(&text), folder);
    tl_text_free(&text);
    if (!is_found)
        return tl_fail_errno(error, "cannot write the trace to %s", path);
    tl_text_format(&text, "%s/%s", folder, slash ? slash + 1 : path);
    writer->path = tl_text_take(&text);
    tl_text_format(&text, "%s/.talon-XXXXXX", folder);
    writer->draft = tl_text_take(&text);
    return writer->path && writer->draft ? TALON_OK : tl_fail_memory(error);
}

static bool write_header(tl_writer *writer, uint32_t flags) {
    struct timespec now;
    tl_trace_header header = {
        .version = TL_TRACE_VERSION,
        .header_size = sizeof header,
        .flags = flags,
        .length = sizeof header,
        .process_id = (uint32_t)getpid(),
    };
    memcpy(header.magic, TL_TRACE_MAGIC, sizeof header.magic);
    clock_gettime(CLOCK_REALTIME, &now);
    writer->start = read_clocks();
    header.start_ticks = writer->start.ticks;
    header.start_unix_ns = (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
    writer->length = sizeof header;
    if (!within_file_limit(sizeof header) || !write_at(writer->file, &header, sizeof header, 0))
        return false;
    writer->header = map_at(writer, 0, sizeof header);
    while (writer->header && !writer->header->ticks_per_second)
        measure_rate(writer);
    return writer->header != NULL;
}

talon_status tl_writer_open(tl_writer *writer, const char *path, uint32_t flags, talon_error *error) {
    writer->file = -1;
    pthread_mutex_init(&writer->lock, NULL);
    talon_status status = choose_names(writer, path, error);
    if (status == TALON_OK) {
        struct stat identity;
        writer->file = move_high(mkostemp(writer->draft, O_CLOEXEC));
        if (writer->file >= 0 && fstat(writer->file, &identity) == 0) {
            writer->device = identity.st_dev;
            writer->inode = identity.st_ino;
            if (write_header(writer, flags))
                return TALON_OK;
        }
        status = tl_fail_errno(error, "cannot write the trace to %s", path);
    }
    tl_writer_close(writer);
    return status;
}

talon_status tl_writer_publish(tl_writer *writer, talon_error *error) {
    pthread_mutex_lock(&writer->lock);
    talon_status status = TALON_OK;
    measure_rate(writer);
    if (rename(writer->draft, writer->path) == 0) {
        free(writer->draft);
        writer->draft = NULL;
    } else {
        status = tl_fail_errno(error, "cannot write the trace to %s", writer->path);
    }
    pthread_mutex_unlock(&writer->lock);
    return status;
}

static void finish(tl_writer *writer, bool stop) {
    pthread_mutex_lock(&writer->lock);
    if (!writer->stopped)
        end_as(writer, TL_TRACE_FINISHED);
    writer->stopped |= stop;
    pthread_mutex_unlock(&writer->lock);
}

void tl_writer_mark_finished(tl_writer *writer) {
    finish(writer, false);
}

void tl_writer_stop(tl_writer *writer) {
    finish(writer, true);
    tl_writer_disown(writer);
}

void tl_writer_disown(tl_writer *writer) {
    if (is_ours(writer, writer->file))
        close(writer->file);
    writer->file = -1;
}

void tl_writer_close(tl_writer *writer) {
    if (writer->draft && writer->inode)
        unlink(writer->draft);
    tl_writer_disown(writer);
    if (writer->header)
        munmap(writer->header, sizeof *writer->header);
    free(writer->path);
    free(writer->draft);
    pthread_mutex_destroy(&writer->lock);
}
