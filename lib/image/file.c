#include <talon/file.h>

#include "image/bundle.h"
#include "image/elf.h"
#include "image/macho.h"

#include <limits.h>
#include <sys/stat.h>

enum {
    NEEDED_LIBRARY_LIMIT = 4096
};

struct talon_file {
    tl_image_state state;
    talon_file_info info;
    tl_bytes mapping; ///< Empty when the caller keeps the bytes.
    char path[];
};

static talon_status fail_unrecognized(tl_bytes bytes, const char *path, talon_error *error) {
    static const char *const kinds[][2] = {
        {"#!", "a script"},
        {"!<arch>", "a static library, which must be linked first"},
        {"PK\3\4", "a zip archive, which must be unpacked first"},
        {"MZ", "a Windows program"},
        {"\3757zXZ", "compressed with xz, and must be unpacked first"},
        {"\37\213", "compressed with gzip, and must be unpacked first"},
    };
    const char *kind = bytes.size == 0 ? "empty" : NULL;
    for (size_t i = 0; i < TL_COUNT(kinds) && !kind; i++)
        if (bytes.size >= strlen(kinds[i][0]) && memcmp(bytes.start, kinds[i][0], strlen(kinds[i][0])) == 0)
            kind = kinds[i][1];
    return tl_fail(error, TALON_ERROR_MALFORMED,
                   "%s is not an ELF or Mach-O binary%s%s; name an executable or a library", path,
                   kind ? ": it is " : "", kind ? kind : "");
}

static talon_status read_binary(talon_file *file, tl_bytes bytes, const char *arch, talon_error *error) {
    tl_image_state *state = &file->state;
    talon_file_info *info = &file->info;
    if (tl_elf_recognize(bytes)) {
        state->file = bytes;
        TL_TRY(tl_elf_open(state, info, error));
    } else if (tl_macho_recognize(bytes)) {
        TL_TRY(tl_macho_choose_slice(bytes, file->path, arch, &state->file, error));
        TL_TRY(tl_macho_open(state, info, error));
    } else {
        return fail_unrecognized(bytes, file->path, error);
    }
    const tl_target target = state->own.target;
    if (arch && !tl_target_is_arch(target, arch))
        return tl_fail_missing_arch(error, file->path, arch, tl_target_arch(target));
    state->image.is_executable = info->is_executable;
    info->path = file->path;
    info->arch = tl_target_arch(target);
    info->cpu = target.cpu;
    info->format = target.format;
    const char *library;
    for (size_t i = 0; i < NEEDED_LIBRARY_LIMIT && (library = tl_image_needed(&state->image, i)); i++)
        info->links_swift |= strstr(library, "libswiftCore.") != NULL;
    info->has_swift = tl_image_has_swift(&state->image);
    for (size_t kind = TL_SECTION_OBJC_CLASSES; kind <= TL_SECTION_OBJC_PROTOCOLS; kind++)
        info->has_objc |= state->sections[kind].size > 0;
    return TALON_OK;
}

talon_status tl_file_open_bytes(const void *bytes, size_t size, const char *name, const char *arch, talon_file **file,
                                talon_error *error) {
    *file = NULL;
    talon_file *self = calloc(1, sizeof *self + strlen(name) + 1);
    if (!self)
        return tl_fail_memory(error);
    tl_image_init(&self->state, memcpy(self->path, name, strlen(name) + 1));
    const talon_status status = read_binary(self, (tl_bytes){bytes, size}, arch, error);
    if (status == TALON_OK)
        *file = self;
    else
        talon_file_close(self);
    return status;
}

talon_status talon_file_open(const char *path, const char *arch, talon_file **file, talon_error *error) {
    *file = NULL;
    char binary[PATH_MAX];
    struct stat facts;
    if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) {
        TL_TRY(tl_bundle_find_binary(path, binary, error));
        path = binary;
    }
    tl_bytes mapping;
    TL_TRY(tl_mapping_open(path, &mapping, error));
    const talon_status status = tl_file_open_bytes(mapping.start, mapping.size, path, arch, file, error);
    if (status == TALON_OK)
        (*file)->mapping = mapping;
    else
        tl_mapping_close(&mapping);
    return status;
}

void talon_file_close(talon_file *file) {
    if (!file)
        return;
    tl_image_destroy(&file->state);
    tl_mapping_close(&file->mapping);
    free(file);
}

const tl_image *tl_file_image(const talon_file *file) {
    return &file->state.image;
}

const talon_file_info *talon_file_get_info(const talon_file *file) {
    return &file->info;
}

talon_status talon_file_require_swift(const talon_file *file, talon_error *error) {
    if (file->info.has_swift)
        return TALON_OK;
    return tl_fail(error, TALON_ERROR_UNSUPPORTED, "%s has no Swift in it; %s", file->path,
                   file->info.links_swift ? "it links the Swift runtime, so try the libraries that it loads"
                                          : "name a binary that was built from Swift sources");
}

static talon_file_symbol public_symbol(const tl_image_symbol *symbol) {
    return (talon_file_symbol){symbol->name, symbol->address, symbol->size, symbol->is_function, symbol->is_weak};
}

void talon_file_each_symbol(const talon_file *file, talon_symbol_set set,
                            bool (*visit)(const talon_file_symbol *symbol, void *context), void *context) {
    tl_image_symbol symbol;
    for (tl_symbol_iterator symbols = tl_symbols_begin(tl_file_image(file), set); tl_symbols_next(&symbols, &symbol);) {
        const talon_file_symbol shown = public_symbol(&symbol);
        if (!visit(&shown, context))
            return;
    }
}

bool talon_file_find_symbol(const talon_file *file, talon_symbol_set set, const char *name, talon_file_symbol *symbol) {
    tl_image_symbol found;
    if (!tl_symbols_find(tl_file_image(file), set, name, &found))
        return false;
    *symbol = public_symbol(&found);
    return true;
}
