// Opening a trace: its header, the index of its chunks, and its names.
#include "trace/read.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char lost_name[] = "(name lost)";

/// Reads as many of `size` bytes as the file has there. False on an error.
static bool read_at(int file, void *bytes, size_t size, uint64_t offset, size_t *got) {
    for (*got = 0; *got < size;) {
        const ssize_t count = pread(file, (char *)bytes + *got, size - *got, (off_t)(offset + *got));
        if (count == 0 || (count < 0 && errno != EINTR))
            return count == 0;
        *got += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static talon_status fail_reading(const talon_trace_reader *reader, talon_error *error) {
    return tl_fail_errno(error, "cannot read %s", reader->path);
}

talon_status tl_chunk_load(talon_trace_reader *reader, const tl_chunk *chunk, tl_bytes *buffer, tl_cursor *payload,
                           talon_error *error) {
    tl_chunk_header header;
    size_t got;
    if (!TL_RESERVE(buffer, sizeof header + chunk->used))
        return tl_fail_memory(error);
    if (!read_at(reader->file, buffer->items, sizeof header + chunk->used, chunk->offset, &got))
        return fail_reading(reader, error);
    // A running program reuses the chunk that it writes to, and says so in the header before the events change.
    size_t checked;
    if (!read_at(reader->file, &header, sizeof header, chunk->offset, &checked))
        return fail_reading(reader, error);
    const bool same = got >= sizeof header && checked == sizeof header && header.stream == chunk->stream &&
                      header.first == chunk->first && header.used >= chunk->used;
    *payload = tl_cursor_over(buffer->items + sizeof header, same ? got - sizeof header : 0);
    return TALON_OK;
}

tl_cursor tl_take_string(tl_cursor *cursor) {
    const uint64_t length = tl_cursor_uleb(cursor);
    return tl_cursor_over(tl_cursor_take(cursor, length), length);
}

void tl_set_printable(tl_text *text, tl_cursor string) {
    text->length = 0;
    while (string.left) {
        const size_t safe = talon_printable_length((const char *)string.at, string.left);
        if (safe)
            tl_text_append(text, tl_cursor_take(&string, safe), safe);
        else
            tl_text_format(text, "\\x%02x", tl_cursor_u8(&string));
    }
}

uint64_t tl_ticks_to_ns(const talon_trace_reader *reader, uint64_t ticks) {
    const __uint128_t ns = (__uint128_t)ticks * 1000000000 / reader->header.ticks_per_second;
    return ns < INT64_MAX ? (uint64_t)ns : INT64_MAX;
}

static talon_status read_header(talon_trace_reader *reader, uint64_t *file_size, talon_error *error) {
    const tl_trace_header *header = &reader->header;
    struct stat status;
    size_t got;
    if (fstat(reader->file, &status) != 0)
        return fail_reading(reader, error);
    if (!S_ISREG(status.st_mode))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s is %s; give the file that `talon trace` wrote", reader->path,
                       S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    *file_size = (uint64_t)status.st_size;
    if (!read_at(reader->file, &reader->header, sizeof *header, 0, &got))
        return fail_reading(reader, error);
    if (got < TL_TRACE_MAGIC_SIZE || memcmp(header->magic, TL_TRACE_MAGIC, TL_TRACE_MAGIC_SIZE) != 0)
        return tl_fail(error, TALON_ERROR_MALFORMED, "%s is not a trace%s; record one with `talon trace`", reader->path,
                       got ? "" : " but an empty file");
    if (header->version > TL_TRACE_VERSION)
        return tl_fail(
            error, TALON_ERROR_UNSUPPORTED,
            "%s is from a newer Talon: its format is version %u, and this Talon reads up to %d; update Talon",
            reader->path, header->version, TL_TRACE_VERSION);
    if (got < sizeof *header)
        return tl_fail(error, TALON_ERROR_MALFORMED,
                       "%s is cut off within its header, so it holds no calls; copy or record it again", reader->path);
    if (!header->version || header->header_size < sizeof *header || !header->ticks_per_second)
        return tl_fail(error, TALON_ERROR_MALFORMED, "the header of %s is damaged; copy or record it again",
                       reader->path);
    return TALON_OK;
}

static int compare_chunks(const void *first, const void *second) {
    const tl_chunk *a = first, *b = second;
    // Of two chunks in one place, the fuller comes first; of two copies, the later, which is not being reused.
    const uint64_t keys[][2] = {
        {a->kind, b->kind}, {a->stream, b->stream}, {a->first, b->first}, {b->used, a->used}, {b->offset, a->offset}};
    for (size_t i = 0; i < TL_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static talon_status index_chunks(talon_trace_reader *reader, uint64_t file_size, talon_error *error) {
    reader->cut_off = file_size < reader->header.length;
    const uint64_t end = reader->cut_off ? file_size : reader->header.length;
    tl_chunk_header header;
    for (uint64_t offset = reader->header.header_size; offset + sizeof header <= end;
         offset += sizeof header + header.size) {
        size_t got;
        if (!read_at(reader->file, &header, sizeof header, offset, &got))
            return fail_reading(reader, error);
        const uint64_t left = end - offset - sizeof header;
        if (got < sizeof header || header.used > header.size || header.size % TL_TRACE_ALIGNMENT ||
            (!header.kind && !header.size) || (header.size > left && !reader->cut_off)) {
            reader->damaged = true;
            break;
        }
        const tl_chunk chunk = {offset,        header.ticks, header.kind,
                                header.stream, header.first, header.used < left ? header.used : (uint32_t)left};
        if (chunk.used && !TL_PUSH(&reader->chunks, chunk))
            return tl_fail_memory(error);
    }
    if (reader->chunks.count)
        qsort(reader->chunks.items, reader->chunks.count, sizeof(tl_chunk), compare_chunks);
    return TALON_OK;
}

typedef struct namer {
    talon_trace_reader *reader;
    tl_text text;
    tl_map functions, classes; ///< a name's hash, or the next free key after it, to its index
} namer;

static const char *copy_name(namer *n, tl_cursor string) {
    tl_set_printable(&n->text, string);
    return n->text.failed ? NULL : tl_arena_copy(&n->reader->arena, tl_text_string(&n->text), n->text.length);
}

/// Gives the index of the function or class called `string`, which is added if it is new.
static bool intern(namer *n, bool is_class, tl_cursor string, uint32_t *index) {
    talon_trace_reader *reader = n->reader;
    tl_map *known = is_class ? &n->classes : &n->functions;
    const char *name = copy_name(n, string);
    if (!name)
        return false;
    uint64_t key = tl_hash(name, n->text.length);
    for (const uint64_t *found = tl_map_find(known, key); found;
         found = tl_map_find(known, key = key % UINT64_MAX + 1)) {
        *index = (uint32_t)*found;
        if (strcmp(name, is_class ? reader->classes.items[*index].name : reader->functions.items[*index].name) == 0)
            return true;
    }
    *index = (uint32_t)known->count;
    return tl_map_put(known, key, *index) &&
           (is_class ? TL_PUSH(&reader->classes, (talon_trace_class){.name = name})
                     : TL_PUSH(&reader->functions, (talon_trace_function){.name = name}));
}

static bool add_function(namer *n, uint64_t flags, tl_cursor name) {
    tl_piece piece = {.flags = (uint32_t)flags};
    return intern(n, false, name, &piece.function) && TL_PUSH(&n->reader->pieces, piece);
}

static bool add_class(namer *n, tl_cursor name) {
    uint32_t index;
    return intern(n, true, name, &index) && TL_PUSH(&n->reader->class_numbers, index);
}

/// Reads one entry of a table, if it is whole. False when memory runs out.
static bool read_entry(namer *n, uint32_t kind, tl_cursor *table) {
    const uint64_t flags = kind == TL_CHUNK_FUNCTIONS ? tl_cursor_uleb(table) : 0;
    const tl_cursor name = tl_take_string(table);
    const tl_cursor reason = kind == TL_CHUNK_UNTRACED ? tl_take_string(table) : name;
    if (table->failed)
        return true;
    if (kind == TL_CHUNK_FUNCTIONS)
        return add_function(n, flags, name);
    if (kind == TL_CHUNK_CLASSES)
        return add_class(n, name);
    const char *text = copy_name(n, name);
    if (!text || kind == TL_CHUNK_PROGRAM) {
        n->reader->profile.program = text;
        return text != NULL;
    }
    const talon_trace_untraced untraced = {text, copy_name(n, reason)};
    return untraced.reason && TL_PUSH(&n->reader->untraced, untraced);
}

static talon_status read_tables(namer *n, tl_bytes *buffer, talon_error *error) {
    talon_trace_reader *reader = n->reader;
    for (size_t i = 0; i < reader->chunks.count && reader->chunks.items[i].kind <= TL_CHUNK_UNTRACED; i++) {
        const tl_chunk *chunk = &reader->chunks.items[i];
        const size_t expected = chunk->kind == TL_CHUNK_FUNCTIONS ? reader->pieces.count
                                : chunk->kind == TL_CHUNK_CLASSES ? reader->class_numbers.count
                                                                  : chunk->first;
        tl_cursor table = {.failed = chunk->first != expected};
        if (chunk->kind && !table.failed)
            TL_TRY(tl_chunk_load(reader, chunk, buffer, &table, error));
        while (table.left)
            if (!read_entry(n, chunk->kind, &table))
                return tl_fail_memory(error);
        reader->damaged |= table.failed;
    }
    const tl_cursor lost = tl_cursor_over(lost_name, strlen(lost_name));
    return add_function(n, 0, lost) && add_class(n, lost) ? TALON_OK : tl_fail_memory(error);
}

static talon_status read_names(talon_trace_reader *reader, talon_error *error) {
    namer n = {.reader = reader};
    tl_bytes buffer = {0};
    const talon_status status = read_tables(&n, &buffer, error);
    TL_ARRAY_FREE(&buffer);
    tl_text_free(&n.text);
    tl_map_free(&n.functions);
    tl_map_free(&n.classes);
    return status;
}

static talon_status load(talon_trace_reader *reader, const char *path, talon_error *error) {
    // Without O_NONBLOCK, a pipe with no writer would hang here instead of being refused.
    reader->file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (reader->file < 0)
        return tl_fail_errno(error, "cannot open %s", path);
    reader->path = tl_arena_copy(&reader->arena, path, strlen(path));
    if (!reader->path)
        return tl_fail_memory(error);
    uint64_t file_size = 0;
    TL_TRY(read_header(reader, &file_size, error));
    TL_TRY(index_chunks(reader, file_size, error));
    TL_TRY(read_names(reader, error));
    const tl_trace_header *header = &reader->header;
    reader->profile = (talon_trace_profile){
        .program = reader->profile.program ? reader->profile.program : "",
        .process_id = header->process_id,
        .start_unix_ns = header->start_unix_ns,
        .totals_only = header->flags & TL_TRACE_TOTALS,
        .has_values = header->flags & TL_TRACE_VALUES,
        .has_objects = header->flags & TL_TRACE_OBJECTS,
        .functions = reader->functions.items,
        .function_count = reader->functions.count,
        .classes = reader->classes.items,
        .class_count = reader->classes.count,
        .untraced = reader->untraced.items,
        .untraced_count = reader->untraced.count,
        .dropped = header->dropped,
    };
    return TALON_OK;
}

talon_status talon_trace_open(const char *path, talon_trace_reader **reader, talon_error *error) {
    talon_trace_reader *opened = calloc(1, sizeof *opened);
    if (!opened)
        return tl_fail_memory(error);
    const talon_status status = load(opened, path, error);
    if (status == TALON_OK)
        *reader = opened;
    else
        talon_trace_close(opened);
    return status;
}

void talon_trace_close(talon_trace_reader *reader) {
    if (!reader)
        return;
    if (reader->file >= 0)
        close(reader->file);
    TL_ARRAY_FREE(&reader->chunks);
    TL_ARRAY_FREE(&reader->pieces);
    TL_ARRAY_FREE(&reader->class_numbers);
    TL_ARRAY_FREE(&reader->functions);
    TL_ARRAY_FREE(&reader->classes);
    TL_ARRAY_FREE(&reader->untraced);
    TL_ARRAY_FREE(&reader->stacks);
    TL_ARRAY_FREE(&reader->sites);
    tl_arena_free(&reader->arena);
    free(reader);
}

const talon_trace_profile *talon_trace_get_profile(const talon_trace_reader *reader) {
    return &reader->profile;
}
