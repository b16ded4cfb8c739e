// Binds a library to the program. What the loader would not find is looked up in symbol tables, and defined for it in a
// stub library that is loaded first.
#include <talon/library.h>

#include "base/array.h"
#include "base/map.h"
#include "hook/stub_library.h"
#include "image/live.h"
#include "mangle/name.h"
#include "meta/runtime.h"

#include <dlfcn.h>
#include <string.h>

#define UNOPTIMISED_SUPPORT "libswiftSwiftOnoneSupport.so"

enum {
    NAME_CLASSES = 4096
};

typedef struct need {
    const char *name;
    uint64_t address; ///< 0 while no loaded image is known to have it.
    bool is_exported; ///< The loader will find it by itself.
    bool is_weak;
} need;

typedef struct binding {
    const tl_image *library; ///< Its file.
    const tl_image *program;
    bool has_static_runtime;
    bool lacks_names; ///< Some imports are in no loaded image. A library that comes with this one may have them.
    TL_ARRAY(need) needs;
    tl_map unexported;                 ///< From the hash of a name to its need.
    bool wanted_classes[NAME_CLASSES]; ///< Of those names. It spares most symbols the hashing.
    TL_ARRAY(tl_definition) definitions;
    TL_ARRAY(const char *) deleted;
    tl_arena arena;
} binding;

/// A local name of C code says nothing about what it is, so only Swift's are trusted.
static bool can_stand_in(const tl_image_symbol *symbol) {
    return symbol->is_global || tl_is_swift_symbol(symbol->name) || strstr(symbol->name, "swift");
}

/// Tells most names apart for much less than a hash.
static size_t class_of(const char *name, size_t length) {
    return (length * 67 + (size_t)(uint8_t)name[length / 2] * 131 + (uint8_t)name[length / 4]) % NAME_CLASSES;
}

static talon_status list_needs(binding *state, talon_error *error) {
    tl_symbol_iterator imports = tl_symbols_begin(state->library, TALON_SYMBOLS_IMPORTED);
    for (tl_image_symbol import; tl_symbols_next(&imports, &import);) {
        const void *exported = dlsym(RTLD_DEFAULT, import.name);
        if (!TL_PUSH(&state->needs, (need){import.name, (uintptr_t)exported, exported != NULL, import.is_weak}))
            return tl_fail_memory(error);
        // The C start-up code of every library asks for a few names that nothing has.
        if (exported || (import.is_weak && !tl_is_swift_symbol(import.name)))
            continue;
        const size_t length = strlen(import.name);
        state->wanted_classes[class_of(import.name, length)] = true;
        if (!tl_map_put(&state->unexported, tl_hash(import.name, length), state->needs.count - 1))
            return tl_fail_memory(error);
    }
    return TALON_OK;
}

/// One pass that stops early costs much less than an index of a large program's names.
static void take_addresses(binding *state, const tl_image *image) {
    tl_symbol_iterator symbols = tl_symbols_begin(image, TALON_SYMBOLS_DEFINED);
    for (tl_image_symbol symbol; state->unexported.count > 0 && tl_symbols_next(&symbols, &symbol);) {
        const size_t length = strlen(symbol.name);
        if (!state->wanted_classes[class_of(symbol.name, length)])
            continue;
        const uint64_t hash = tl_hash(symbol.name, length), *index = tl_map_find(&state->unexported, hash);
        if (!index || strcmp(state->needs.items[*index].name, symbol.name) != 0 ||
            !(image->is_executable ? can_stand_in(&symbol) : tl_is_swift_symbol(symbol.name)))
            continue;
        state->needs.items[*index].address = symbol.address;
        tl_map_remove(&state->unexported, hash);
    }
}

static bool note_code_use(const tl_import *import, void *is_used_by_code) {
    *(bool *)is_used_by_code = import->is_got;
    return !import->is_got;
}

static bool is_lifetime_entry(const tl_symbol *symbol) {
    return symbol->kind == TL_DECLARATION_INITIALIZER || symbol->kind == TL_DECLARATION_DEINITIALIZER;
}

/// Whether the member's type is loaded already, and so is not in a library that comes with this one. A subclass imports
/// its superclass's metadata, which tells.
static bool is_in_program(binding *state, const tl_symbol *member) {
    tl_symbol other;
    for (const need *each = state->needs.items; each < state->needs.items + state->needs.count; each++)
        if (each->address && tl_symbol_read(&state->arena, each->name, &other) &&
            tl_node_equal(other.owner, member->owner))
            return true;
    return false;
}

/// A subclass names all that it inherits, in its vtable and in the init and deinit that the compiler writes for it. The
/// optimiser may have removed any of that from the program. A hook class has no objects, so it can do without.
static talon_status bind_deleted(binding *state, const char *name, talon_error *error) {
    tl_symbol symbol;
    if (!tl_symbol_read(&state->arena, name, &symbol) || !symbol.source || !symbol.owner ||
        !(symbol.traits & (TL_SYMBOL_CODE | TL_SYMBOL_ASYNC_POINTER | TL_SYMBOL_COROUTINE_POINTER)))
        return TALON_ERROR_NOT_FOUND;
    bool is_used_by_code = false;
    tl_imports_each(state->library, name, note_code_use, &is_used_by_code);
    const bool is_implicit = is_lifetime_entry(&symbol) && !(symbol.traits & TL_SYMBOL_ALLOCATING);
    if ((is_used_by_code && !is_implicit) || !is_in_program(state, &symbol))
        return TALON_ERROR_NOT_FOUND;
    const void *trap = tl_runtime_symbol(symbol.traits & TL_SYMBOL_ASYNC_POINTER ? "swift_deletedAsyncMethodErrorTu"
                                                                                 : "swift_deletedMethodError");
    const bool is_known_deleted = !is_lifetime_entry(&symbol) && tl_image_has_local_symbols(state->program);
    if (!TL_PUSH(&state->definitions, (tl_definition){name, trap ? (uintptr_t)trap : (uintptr_t)abort}) ||
        (is_known_deleted && !TL_PUSH(&state->deleted, name)))
        return tl_fail_memory(error);
    return TALON_OK;
}

static talon_status bind_imports(binding *state, talon_error *error) {
    TL_TRY(list_needs(state, error));
    for (const tl_image *image = state->program; image && state->unexported.count > 0; image = tl_images_next(image))
        if (!tl_image_is_system(image))
            take_addresses(state, image);
    for (size_t i = 0; i < state->needs.count; i++) {
        const need *each = &state->needs.items[i];
        if (each->address && !each->is_exported &&
            !TL_PUSH(&state->definitions, (tl_definition){each->name, each->address}))
            return tl_fail_memory(error);
        if (each->address || each->is_weak)
            continue;
        const talon_status status = bind_deleted(state, each->name, error);
        if (status == TALON_ERROR_NOT_FOUND)
            state->lacks_names = true;
        else
            TL_TRY(status);
    }
    return TALON_OK;
}

static talon_status define_all_swift_names(binding *state, talon_error *error) {
    tl_symbol_iterator symbols = tl_symbols_begin(state->program, TALON_SYMBOLS_DEFINED);
    for (tl_image_symbol symbol; tl_symbols_next(&symbols, &symbol);)
        if (can_stand_in(&symbol) && !TL_PUSH(&state->definitions, (tl_definition){symbol.name, symbol.address}))
            return tl_fail_memory(error);
    return TALON_OK;
}

static bool is_runtime_library(const char *name) {
    static const char *const prefixes[] = {"libswift", "libFoundation", "lib_Foundation", "libdispatch",
                                           "libBlocksRuntime"};
    for (size_t i = 0; i < TL_COUNT(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool has_static_runtime(const tl_image *program) {
    const char *needed;
    for (size_t i = 0; (needed = tl_image_needed(program, i)); i++)
        if (strstr(needed, "libswiftCore."))
            return false;
    return tl_image_has_swift(program);
}

/// Asking the loader instead would make it search all its folders for each library that is absent.
static bool is_loaded(const char *soname) {
    for (const tl_image *image = NULL; (image = tl_images_next(image));)
        if (strcmp(tl_image_soname(image), soname) == 0)
            return true;
    return false;
}

/// A second runtime would know none of the program's types, so empty libraries take the place of the shared one. Only
/// the generic code that unoptimised libraries call is loaded for real, on top of the program's runtime: it has no
/// state.
static talon_status keep_shared_runtime_out(binding *state, talon_error *error) {
    const char *needed;
    for (size_t i = 0; (needed = tl_image_needed(state->library, i)); i++) {
        if (!is_runtime_library(needed) || is_loaded(needed))
            continue;
        if (state->lacks_names && strcmp(needed, UNOPTIMISED_SUPPORT) == 0)
            TL_TRY(define_all_swift_names(state, error));
        else
            TL_TRY(tl_stub_library_load(needed, NULL, 0, error));
    }
    return TALON_OK;
}

static const char *readable(binding *state, const char *name, tl_text *text) {
    tl_symbol symbol;
    if (!tl_symbol_read(&state->arena, name, &symbol))
        return name;
    tl_symbol_name(text, &symbol, TL_SPELL_NAME);
    return text->failed ? name : tl_text_string(text);
}

static const char *why_missing(const binding *state) {
    if (!tl_image_has_local_symbols(state->program))
        return "the program is stripped and does not export it; use the program from before it was stripped, or link "
               "it with -Xlinker --export-dynamic";
    if (state->has_static_runtime)
        return "the program does not have it. The library may be for another version of the program; or the optimiser "
               "removed it; or it is a part of Swift's libraries that -static-stdlib left out, which the library must "
               "do without";
    return "the program does not have it. Either the library is for another version of the program, or the optimiser "
           "removed it; then build the program with -enable-testing";
}

static talon_status explain_refusal(binding *state, const char *reason, talon_error *error) {
    static const char marker[] = "undefined symbol: ";
    const char *name = strstr(reason, marker);
    if (!name)
        return tl_fail(error, TALON_ERROR_SYSTEM, "%s", reason);
    tl_text text = {0};
    tl_fail(error, TALON_ERROR_NOT_FOUND, "it needs %s, but %s", readable(state, name + strlen(marker), &text),
            why_missing(state));
    tl_text_free(&text);
    return TALON_ERROR_NOT_FOUND;
}

static talon_status bind_and_load(binding *state, const char *path, talon_error *error) {
    TL_TRY(tl_images_refresh(error));
    state->program = tl_images_next(NULL);
    state->has_static_runtime = has_static_runtime(state->program);
    TL_TRY(bind_imports(state, error));
    if (state->has_static_runtime)
        TL_TRY(keep_shared_runtime_out(state, error));
    if (state->definitions.count > 0)
        TL_TRY(tl_stub_library_load("", state->definitions.items, state->definitions.count, error));
    return dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) ? TALON_OK : explain_refusal(state, dlerror(), error);
}

talon_status talon_library_load(const char *path, talon_deleted_callback *on_deleted, void *context,
                                talon_error *error) {
    if (!strchr(path, '/'))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s is not a path; write ./%s", path, path);
    talon_file *file;
    TL_TRY(talon_file_open(path, NULL, &file, error));
    binding state = {.library = tl_file_image(file)};
    const talon_status status =
        talon_file_get_info(file)->is_executable
            ? tl_fail(error, TALON_ERROR_ARGUMENT, "it is a program, not a library; build it with -emit-library")
            : bind_and_load(&state, path, error);
    for (size_t i = 0; status == TALON_OK && on_deleted && i < state.deleted.count; i++) {
        tl_text text = {0};
        on_deleted(readable(&state, state.deleted.items[i], &text), context);
        tl_text_free(&text);
    }
    TL_ARRAY_FREE(&state.needs);
    tl_map_free(&state.unexported);
    TL_ARRAY_FREE(&state.definitions);
    TL_ARRAY_FREE(&state.deleted);
    tl_arena_free(&state.arena);
    talon_file_close(file);
    return status;
}
