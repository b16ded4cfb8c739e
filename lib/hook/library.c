// Binds a library to the program. What the loader would not find is looked up in symbol tables, and defined for it in a
// stub library that is loaded first.
#include <talon/library.h>

#include "base/array.h"
#include "hook/stub_library.h"
#include "image/live.h"
#include "mangle/name.h"

#include <dlfcn.h>
#include <string.h>

#define UNOPTIMISED_SUPPORT "libswiftSwiftOnoneSupport.so"

typedef struct binding {
    const tl_image *library; ///< Its file.
    const tl_image *program;
    bool has_static_runtime;
    bool lacks_names; ///< Some imports are in no loaded image. A library that comes with this one may have them.
    TL_ARRAY(tl_definition) definitions;
    TL_ARRAY(const char *) deleted;
    tl_arena arena;
} binding;

/// A local name of C code says nothing about what it is, so only Swift's are trusted.
static bool can_stand_in(const tl_image_symbol *symbol) {
    return symbol->is_global || tl_is_swift_symbol(symbol->name) || strstr(symbol->name, "swift");
}

/// The address that a symbol table gives the name, or 0.
static uint64_t find_unexported(const char *name) {
    tl_image_symbol symbol;
    for (const tl_image *image = tl_images_next(NULL); image; image = tl_images_next(image)) {
        const bool is_own = image->is_executable || (tl_is_swift_symbol(name) && !tl_image_is_system(image));
        if (is_own && tl_symbol_named(image, name, &symbol) && can_stand_in(&symbol))
            return symbol.address;
    }
    return 0;
}

static uint64_t find_anywhere(const char *name) {
    const void *exported = dlsym(RTLD_DEFAULT, name);
    return exported ? (uintptr_t)exported : find_unexported(name);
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
    tl_symbol_iterator imports = tl_symbols_begin(state->library, TALON_SYMBOLS_IMPORTED);
    tl_symbol other;
    for (tl_image_symbol import; tl_symbols_next(&imports, &import);)
        if (tl_symbol_read(&state->arena, import.name, &other) && other.owner &&
            tl_node_equal(other.owner, member->owner) && find_anywhere(import.name))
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
    const uint64_t trap = find_anywhere(symbol.traits & TL_SYMBOL_ASYNC_POINTER ? "swift_deletedAsyncMethodErrorTu"
                                                                                : "swift_deletedMethodError");
    const bool is_known_deleted = !is_lifetime_entry(&symbol) && tl_image_has_local_symbols(state->program);
    if (!TL_PUSH(&state->definitions, (tl_definition){name, trap ? trap : (uintptr_t)abort}) ||
        (is_known_deleted && !TL_PUSH(&state->deleted, name)))
        return tl_fail_memory(error);
    return TALON_OK;
}

static talon_status bind_imports(binding *state, talon_error *error) {
    tl_symbol_iterator imports = tl_symbols_begin(state->library, TALON_SYMBOLS_IMPORTED);
    for (tl_image_symbol import; tl_symbols_next(&imports, &import);) {
        if (dlsym(RTLD_DEFAULT, import.name))
            continue;
        const uint64_t address = find_unexported(import.name);
        if (address) {
            if (!TL_PUSH(&state->definitions, (tl_definition){import.name, address}))
                return tl_fail_memory(error);
        } else if (!import.is_weak) {
            const talon_status status = bind_deleted(state, import.name, error);
            if (status == TALON_ERROR_NOT_FOUND)
                state->lacks_names = true;
            else
                TL_TRY(status);
        }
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

/// A second runtime would know none of the program's types, so empty libraries take the place of the shared one. Only
/// the generic code that unoptimised libraries call is loaded for real, on top of the program's runtime: it has no
/// state.
static talon_status keep_shared_runtime_out(binding *state, talon_error *error) {
    const char *needed;
    for (size_t i = 0; (needed = tl_image_needed(state->library, i)); i++) {
        if (!is_runtime_library(needed) || dlopen(needed, RTLD_LAZY | RTLD_NOLOAD))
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
    TL_ARRAY_FREE(&state.definitions);
    TL_ARRAY_FREE(&state.deleted);
    tl_arena_free(&state.arena);
    talon_file_close(file);
    return status;
}
