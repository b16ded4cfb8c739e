// Closing the trace of a process that has ended, from outside.
#include "arch/ticks.h"
#include "base/error.h"
#include "trace/format.h"

#include <talon/trace.h>

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool close_header(int file, int64_t process_id, bool exited, tl_trace_header *header) {
    if (pread(file, header, sizeof *header, 0) != sizeof *header ||
        memcmp(header->magic, TL_TRACE_MAGIC, sizeof header->magic) != 0 || header->process_id != process_id)
        return false;
    if (header->state != TL_TRACE_RECORDING)
        return true;
    header->end_ticks = tl_ticks();
    header->state = exited ? TL_TRACE_FINISHED : TL_TRACE_RECORDING;
    return pwrite(file, header, sizeof *header, 0) == sizeof *header;
}

static void count_chunks(int file, const tl_trace_header *header, talon_trace_receipt *receipt) {
    tl_chunk_header chunk;
    for (uint64_t at = header->header_size; at < header->length; at += sizeof chunk + chunk.size) {
        if (pread(file, &chunk, sizeof chunk, (off_t)at) != sizeof chunk)
            return;
        if (chunk.kind != TL_CHUNK_EVENTS || !chunk.used)
            continue;
        receipt->entries += chunk.entries;
        receipt->threads += chunk.first == 0;
    }
}

talon_status talon_trace_close_file(const char *path, int64_t process_id, bool exited, talon_trace_receipt *receipt,
                                    talon_error *error) {
    const int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return tl_fail_errno(error, "cannot open the trace %s", path);
    tl_trace_header header;
    const bool is_ours = close_header(file, process_id, exited, &header);
    if (is_ours) {
        *receipt = (talon_trace_receipt){
            .bytes = header.length,
            .dropped = header.dropped,
            .stopped_early = header.state == TL_TRACE_SIZE_LIMIT || header.state == TL_TRACE_WRITE_FAILED,
        };
        count_chunks(file, &header, receipt);
    }
    close(file);
    return is_ours ? TALON_OK
                   : tl_fail(error, TALON_ERROR_MALFORMED,
                             "%s was replaced while the program ran, so its trace is lost", path);
}
