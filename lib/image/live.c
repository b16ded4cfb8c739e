#include "image/live.h"

#include "image/elf.h"
#include "image/macho.h"
#include "os/images.h"

#include <dlfcn.h>
#include <limits.h>

/// Records are appended under the lock and never removed, so readers walk the list without it.
typedef struct record {
    tl_image_state state; ///< First, so that an image leads to its record.
    _Atomic(struct record *) next;
    const void *headers;
    atomic_bool is_loaded;
    _Atomic uint64_t generation;
    uint64_t last_seen;    ///< The last pass that found it.
    uint64_t unload_count; ///< The loader's, at that pass.
    _Atomic(void *) handle;
    char path[];
} record;

static _Atomic(record *) first_record;
static _Atomic uint64_t known_version, generation;

static record *record_of(const tl_image *image) {
    return (record *)image->state;
}

static bool is_elf(void) {
    return tl_live_memory.target.format == TALON_FORMAT_ELF;
}

static record *make_record(const tl_os_image *loaded) {
    char own_path[PATH_MAX];
    const char *path = !*loaded->name && tl_os_executable_path(own_path, sizeof own_path) ? own_path : loaded->name;
    record *self = calloc(1, sizeof *self + strlen(path) + 1);
    if (!self)
        return NULL;
    tl_image_state *state = &self->state;
    tl_image_init(state, memcpy(self->path, path, strlen(path) + 1));
    self->headers = loaded->headers;
    state->image.memory = &tl_live_memory;
    state->image.slide = loaded->slide;
    state->image.is_executable = loaded->is_executable;
    state->own.target = tl_live_memory.target;
    if (is_elf() ? tl_elf_open_live(state, loaded->headers, loaded->header_count)
                 : tl_macho_open_live(state, loaded->headers))
        return self;
    tl_image_destroy(state);
    free(self);
    return NULL;
}

// Another build of a library may be loaded at the same address under the same name, even between two refreshes.
static bool describes(const record *self, const tl_os_image *loaded) {
    if (self->headers != loaded->headers || self->state.image.slide != loaded->slide)
        return false;
    if (loaded->is_executable)
        return true;
    if (strcmp(self->path, loaded->name) != 0)
        return false;
    if (!is_elf())
        return self->is_loaded && tl_macho_is_same_live(&self->state, loaded->headers);
    return (self->is_loaded || self->state.elf.build_id.size > 0) &&
           tl_elf_is_same_live(&self->state, loaded->headers, loaded->header_count) &&
           (self->unload_count == loaded->unload_count || !tl_elf_has_other_file(&self->state));
}

typedef struct pass {
    uint64_t number;
    bool found_change, found_unfinished;
} pass;

static bool note_loaded(const tl_os_image *loaded, void *context) {
    pass *current = context;
    current->found_unfinished |= loaded->is_unfinished;
    if (loaded->is_unfinished)
        return true;
    _Atomic(record *) *link = &first_record;
    record *self;
    while ((self = *link) && !describes(self, loaded))
        link = &self->next;
    if (!self) {
        self = make_record(loaded);
        if (!self)
            return false;
        *link = self;
    }
    self->last_seen = current->number;
    self->unload_count = loaded->unload_count;
    if (!self->is_loaded) {
        self->generation = generation + 1;
        self->is_loaded = true;
        current->found_change = true;
    }
    return true;
}

talon_status tl_images_refresh(talon_error *error) {
    static uint64_t pass_count;
    const uint64_t version = tl_os_images_version();
    if (version == known_version)
        return TALON_OK;
    tl_image_lock();
    pass current = {.number = ++pass_count};
    const bool complete = tl_os_images_each(note_loaded, &current);
    for (record *self = first_record; self && complete; self = self->next) {
        if (self->is_loaded && self->last_seen != current.number) {
            self->is_loaded = false;
            current.found_change = true;
        }
    }
    generation += current.found_change;
    known_version = complete && !current.found_unfinished ? version : 0;
    tl_image_unlock();
    return complete ? TALON_OK : tl_fail_memory(error);
}

typedef struct held_load {
    record *record;
    bool (*load)(tl_image_state *state);
    bool succeeded;
} held_load;

/// The record whose image this thread is keeping loaded. The lock guards it.
static const record *held;

static bool load_if_described(const tl_os_image *loaded, void *context) {
    held_load *self = context;
    if (!describes(self->record, loaded))
        return true;
    held = self->record;
    self->succeeded = self->load(&self->record->state);
    held = NULL;
    return false;
}

bool tl_image_while_loaded(tl_image_state *state, bool (*load)(tl_image_state *state)) {
    held_load self = {record_of(&state->image), load, false};
    if (held == self.record || state->image.is_executable)
        return load(state);
    tl_os_images_each(load_if_described, &self);
    return self.succeeded;
}

uint64_t tl_images_generation(void) {
    return generation;
}

const tl_image *tl_images_next(const tl_image *image) {
    const record *self = image ? record_of(image)->next : first_record;
    while (self && !self->is_loaded)
        self = self->next;
    return self ? &self->state.image : NULL;
}

const tl_image *tl_image_containing(tl_address address) {
    tl_images_refresh(NULL);
    const tl_image *image = tl_images_next(NULL);
    while (image && !tl_image_segment_at(image, address))
        image = tl_images_next(image);
    return image;
}

bool tl_image_is_loaded(const tl_image *image) {
    return record_of(image)->is_loaded;
}

uint64_t tl_image_generation(const tl_image *image) {
    return record_of(image)->generation;
}

bool tl_image_pin(const tl_image *image) {
    if (image->is_executable)
        return true;
    void *handle = dlopen(image->path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return false;
    // The name may by now belong to another load.
    if (tl_images_refresh(NULL) != TALON_OK || !tl_image_is_loaded(image)) {
        dlclose(handle);
        return false;
    }
    record_of(image)->handle = handle;
    return true;
}

void tl_image_unpin(const tl_image *image) {
    if (!image->is_executable)
        dlclose(record_of(image)->handle);
}

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

// These go by name, because programs ship copies of them in their own folders.
static bool is_toolchain_library(const char *name) {
    static const char *const names[] = {
        "libswift_",
        "libFoundation.",
        "libFoundationEssentials.",
        "libFoundationInternationalization.",
        "libFoundationXML.",
        "lib_Foundation",
        "libFoundationNetworking.",
        "libdispatch.",
        "libBlocksRuntime.",
        "libXCTest.",
        "libTesting.",
        "lib_Testing",
        "linux-vdso.",
        "ld-linux",
        "libc.so.",
    };
    static const char overlay[] = "libswift";
    const size_t length = sizeof overlay - 1;
    return (strncmp(name, overlay, length) == 0 && name[length] >= 'A' && name[length] <= 'Z') ||
           starts_with_any(name, names, TL_COUNT(names));
}

bool tl_image_is_system(const tl_image *image) {
    static const char *const folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/System/"};
    if (image->is_executable)
        return false;
    const char *slash = strrchr(image->path, '/');
    if (is_toolchain_library(slash ? slash + 1 : image->path) || strstr(image->path, "/lib/swift/"))
        return true;
    // Linux has no Swift of its own, so a Swift library in those folders was installed by some program.
    return starts_with_any(image->path, folders, TL_COUNT(folders)) && !(is_elf() && tl_image_has_swift(image));
}
