// The life of an image, and its segments and sections.
#include "image/state.h"

#include <pthread.h>

static pthread_mutex_t lock;

// Also runs in the child of a fork, where the holder may be gone. What it left half done is not marked done.
static void make_lock(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

static void prepare_lock(void) {
    make_lock();
    pthread_atfork(NULL, NULL, make_lock);
}

void tl_image_lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_lock);
    pthread_mutex_lock(&lock);
}

void tl_image_unlock(void) {
    pthread_mutex_unlock(&lock);
}

bool tl_image_run_stage(tl_image_state *state, tl_stage stage, bool (*load)(tl_image_state *state)) {
    tl_image_lock();
    const bool done = tl_image_has_done(state, stage) ||
                      (state->image.memory->live ? tl_image_while_loaded(state, load) : load(state));
    if (done)
        atomic_fetch_or_explicit(&state->stages_done, 1U << stage, memory_order_release);
    tl_image_unlock();
    return done;
}

void tl_image_init(tl_image_state *state, const char *path) {
    state->image = (tl_image){.memory = &state->own, .path = path, .state = state};
}

void tl_image_destroy(tl_image_state *state) {
    if (state->debug_index)
        state->free_debug_index(state->debug_index);
    tl_fixups_free(&state->fixups);
    tl_mapping_close(&state->debug_file);
    for (size_t i = 0; i < state->owned.count; i++)
        free(state->owned.items[i]);
    TL_ARRAY_FREE(&state->owned);
    tl_symbol_table_free(&state->symbols);
    tl_symbol_table_free(&state->exports);
    tl_symbol_table_free(&state->imports);
    TL_ARRAY_FREE(&state->macho.function_starts);
}

void *tl_image_keep(tl_image_state *state, void *block) {
    if (block && TL_PUSH(&state->owned, block))
        return block;
    free(block);
    return NULL;
}

void tl_image_set_segments(tl_image_state *state, const tl_segment *segments, size_t count) {
    state->image.segments = state->own.segments = segments;
    state->image.segment_count = state->own.segment_count = count;
    tl_address low = UINT64_MAX, high = 0;
    for (size_t i = 0; i < count; i++) {
        const tl_range range = segments[i].range;
        low = range.start < low ? range.start : low;
        high = range.start + range.size > high ? range.start + range.size : high;
    }
    state->image.extent = count ? (tl_range){low, high - low} : (tl_range){0};
}

tl_bytes tl_image_bytes(const tl_image_state *state, tl_address address, uint64_t size) {
    const uint8_t *start = tl_memory_bytes(&state->own, address, size);
    return (tl_bytes){start, start ? size : 0};
}

tl_cursor tl_image_cursor(const tl_image_state *state, tl_address address) {
    size_t available;
    const uint8_t *start = tl_memory_span(&state->own, address, &available);
    return tl_cursor_over(start, available);
}

const char *tl_image_needed(const tl_image *image, size_t index) {
    return image->state->format->needed(image->state, index);
}

const tl_segment *tl_image_segment_at(const tl_image *image, tl_address address) {
    if (!tl_range_contains(image->extent, address))
        return NULL;
    for (size_t i = 0; i < image->segment_count; i++)
        if (tl_range_contains(image->segments[i].range, address))
            return &image->segments[i];
    return NULL;
}

// By talon_format.
static const char *const section_names[TL_SECTION_COUNT][2] = {
    [TL_SECTION_TYPES] = {"swift5_type_metadata", "__swift5_types"},
    [TL_SECTION_TYPES2] = {"swift5_type_metadata_2", "__swift5_types2"},
    [TL_SECTION_PROTOCOLS] = {"swift5_protocols", "__swift5_protos"},
    [TL_SECTION_CONFORMANCES] = {"swift5_protocol_conformances", "__swift5_proto"},
    [TL_SECTION_FIELDS] = {"swift5_fieldmd", "__swift5_fieldmd"},
    [TL_SECTION_TYPE_REFERENCES] = {"swift5_typeref", "__swift5_typeref"},
    [TL_SECTION_REFLECTION_STRINGS] = {"swift5_reflstr", "__swift5_reflstr"},
    [TL_SECTION_ASSOCIATED_TYPES] = {"swift5_assocty", "__swift5_assocty"},
    [TL_SECTION_BUILTINS] = {"swift5_builtin", "__swift5_builtin"},
    [TL_SECTION_CAPTURES] = {"swift5_capture", "__swift5_capture"},
    [TL_SECTION_MULTI_PAYLOAD_ENUMS] = {"swift5_mpenum", "__swift5_mpenum"},
    [TL_SECTION_REPLACEMENTS] = {"swift5_replace", "__swift5_replace"},
    [TL_SECTION_OBJC_CLASSES] = {NULL, "__objc_classlist"},
    [TL_SECTION_OBJC_CATEGORIES] = {NULL, "__objc_catlist"},
    [TL_SECTION_OBJC_STUB_CATEGORIES] = {NULL, "__objc_catlist2"},
    [TL_SECTION_OBJC_PROTOCOLS] = {NULL, "__objc_protolist"},
    [TL_SECTION_OBJC_SELECTOR_REFERENCES] = {NULL, "__objc_selrefs"},
    [TL_SECTION_OBJC_STUBS] = {NULL, "__objc_stubs"},
    [TL_SECTION_TEXT] = {".text", "__text"},
};

void tl_image_add_section(tl_image_state *state, const char *name, size_t length, tl_range range) {
    const talon_format format = state->own.target.format;
    const char *swift_prefix = format == TALON_FORMAT_ELF ? "swift5_" : "__swift5_";
    if (length >= strlen(swift_prefix) && memcmp(name, swift_prefix, strlen(swift_prefix)) == 0)
        state->has_swift = true;
    for (size_t kind = 0; kind < TL_SECTION_COUNT; kind++) {
        const char *known = section_names[kind][format];
        if (!known || strlen(known) != length || memcmp(known, name, length) != 0 || range.size == 0)
            continue;
        if (tl_image_bytes(state, range.start, range.size).start)
            state->sections[kind] = range;
        else
            tl_image_note_damage(state, "a section lies outside the file's segments");
    }
}

void tl_image_add_code(tl_image_state *state, tl_range range) {
    if (range.size == 0 || !tl_image_bytes(state, range.start, range.size).start)
        return;
    if (state->code_count < TL_CODE_RUN_LIMIT) {
        state->code[state->code_count++] = range;
        return;
    }
    tl_range *last = &state->code[TL_CODE_RUN_LIMIT - 1];
    const uint64_t joined = range.start + range.size - last->start;
    if (range.start > last->start && tl_image_bytes(state, last->start, joined).start)
        last->size = joined;
}

tl_range tl_image_section(const tl_image *image, tl_section_kind kind) {
    tl_image_need_sections(image->state);
    return image->state->sections[kind];
}

bool tl_image_has_swift(const tl_image *image) {
    tl_image_need_sections(image->state);
    return image->state->has_swift;
}

unsigned tl_image_swift_version(const tl_image *image) {
    tl_image_once(image->state, TL_STAGE_SWIFT_VERSION, image->state->format->load_swift_version);
    return image->state->swift_version;
}

tl_range tl_image_code(const tl_image *image, size_t index) {
    tl_image_need_sections(image->state);
    return index < image->state->code_count ? image->state->code[index] : (tl_range){0};
}

tl_range tl_image_code_at(const tl_image *image, tl_address address) {
    tl_image_need_sections(image->state);
    for (size_t i = 0; i < image->state->code_count; i++)
        if (tl_range_contains(image->state->code[i], address))
            return image->state->code[i];
    return (tl_range){0};
}

static const void *read_own(const void *state, uint64_t address, uint64_t size) {
    return tl_image_bytes(state, address, size).start;
}

tl_text_view tl_image_text_view(const tl_image *image, tl_address address) {
    const tl_range code = tl_image_code_at(image, address);
    return (tl_text_view){.cpu = image->memory->target.cpu,
                          .bytes = read_own(image->state, code.start, code.size),
                          .address = code.start,
                          .size = code.size,
                          .read = read_own,
                          .context = image->state};
}

talon_status tl_fail_cut_short(talon_error *error, const char *path, const char *part) {
    return tl_fail(error, TALON_ERROR_MALFORMED, "%s is cut short: it ends before the end of its %s; get a whole copy",
                   path, part);
}

talon_status tl_fail_nonsense(talon_error *error, const char *path, const char *part) {
    return tl_fail(error, TALON_ERROR_MALFORMED, "%s is damaged: its %s make no sense; get a fresh copy", path, part);
}

talon_status tl_fail_foreign(talon_error *error, const char *path, const char *what) {
    return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                   "%s is %s; Talon reads 64-bit executables and libraries for x86_64 and arm64", path, what);
}
