// The trace file as the recorder sees it: chunks are appended, and some stay mapped and are written in place.
//
// Any thread may call any function. Once the file has been stopped, for whatever reason, nothing more is added to it.
#ifndef TL_TRACE_WRITER_H
#define TL_TRACE_WRITER_H

#include "base/error.h"
#include "trace/format.h"

#include <pthread.h>
#include <sys/types.h>

TALON_BEGIN

/// One moment by both clocks.
typedef struct tl_moment {
    uint64_t ticks, ns;
} tl_moment;

typedef struct tl_writer {
    pthread_mutex_t lock;
    tl_trace_header *header; ///< Mapped.
    int file;
    dev_t device; ///< With `inode`, tells the file from whatever the program may put under its descriptor.
    ino_t inode;
    char *path;                 ///< Absolute, so that it outlasts a change of directory.
    char *TALON_NULLABLE draft; ///< The file's name until it is published.
    uint64_t max_size;
    uint64_t length;
    tl_moment start;
    bool knows_rate;
    bool stopped;
    /// Called once, with the lock held, when the file cannot grow.
    void (*halted)(struct tl_writer *writer, const char *message);
} tl_writer;

/// Makes the file under a name of its own, beside `path`. The caller has set `max_size` and `halted`.
talon_status tl_writer_open(tl_writer *writer, const char *path, uint32_t flags, talon_error *TALON_NULLABLE error);

/// Gives the file its name.
talon_status tl_writer_publish(tl_writer *writer, talon_error *TALON_NULLABLE error);

/// Appends a chunk with the `used` bytes at `payload`. `size` is ignored.
bool tl_writer_append(tl_writer *writer, tl_chunk_header chunk, const void *payload);

/// Appends a chunk of `size` zeros, and maps it. The disk space is taken at once, so a store to it cannot fail.
tl_chunk_header *TALON_NULLABLE tl_writer_map(tl_writer *writer, tl_chunk_header chunk);

/// `size` is the chunk's own. It is passed in because others can write to the file.
void tl_writer_unmap(tl_chunk_header *chunk, size_t size);

/// Says in the file that the recording is complete, and goes on taking chunks: for a process that is exiting.
void tl_writer_mark_finished(tl_writer *writer);

void tl_writer_stop(tl_writer *writer);

/// In the child of a fork: lets go of the descriptor, and touches nothing else.
void tl_writer_disown(tl_writer *writer);

/// A file that was never published is removed. Mapped chunks stay valid.
void tl_writer_close(tl_writer *writer);

TALON_END

#endif
