#include "meta/scope.h"

#include "base/array.h"
#include "image/live.h"
#include "meta/runtime.h"

enum {
    FIRST_WITH_DIRECT_ERRORS = 601
};

tl_scope tl_scope_make(const tl_image *file, tl_arena *arena) {
    const tl_memory *memory = file ? file->memory : &tl_live_memory;
    return (tl_scope){.image = file,
                      .target = memory->target,
                      .namer = {.memory = memory, .arena = arena},
                      .finder = {.image = file}};
}

void tl_scope_free(tl_scope *scope) {
    tl_namer_free(&scope->namer);
    tl_type_finder_free(&scope->finder);
    tl_map_free(&scope->resilience);
}

static talon_status fail_about(talon_error *error, talon_status status, const tl_node *type, const char *reason) {
    if (error == NULL)
        return status;
    tl_text name = {0};
    tl_node_print(&name, type, TL_PRINT_SOURCE);
    status = name.failed ? tl_fail_memory(error) : tl_fail(error, status, "%s %s", tl_text_string(&name), reason);
    tl_text_free(&name);
    return status;
}

talon_status tl_refuse_type(talon_error *error, const tl_node *type, const char *reason) {
    return fail_about(error, TALON_ERROR_UNSUPPORTED, type, reason);
}

talon_status tl_scope_descriptor(tl_scope *scope, const tl_node *type, tl_address *descriptor, talon_error *error) {
    const tl_node *named = tl_node_unbound(type);
    *descriptor = tl_node_is_nominal(named) ? named->number : 0;
    if (*descriptor != 0)
        return TALON_OK;
    if (scope->image == NULL) {
        const void *found = NULL;
        TL_TRY(tl_descriptor_from_node(type, &found, error));
        *descriptor = (uintptr_t)found;
        return TALON_OK;
    }
    TL_TRY(tl_type_finder_find(&scope->finder, type, descriptor, error));
    if (*descriptor == 0)
        return fail_about(error, TALON_ERROR_NOT_FOUND, named, "is not described in this file");
    return TALON_OK;
}

/// Whether `target` is a stub that leads to the runtime's reference counting or allocation.
static bool is_runtime_call(const void *context, uint64_t target) {
    static const char *const prefixes[] = {"swift_retain", "swift_release", "swift_bridgeObject", "swift_allocObject"};
    const tl_text_view code = tl_image_text_view(context, target);
    tl_reference stub;
    tl_import import;
    if (!tl_code_stub(&code, target, &stub) || stub.kind != TL_REFERENCE_JUMP_CELL ||
        !tl_import_at(context, stub.target, &import))
        return false;
    for (size_t i = 0; i < TL_COUNT(prefixes); i++)
        if (strncmp(import.name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

tl_register_use tl_scope_register_use(const tl_scope *scope, tl_address entry, tl_input_register which) {
    const tl_image *image = scope->image ? scope->image : tl_image_containing(entry);
    if (image == NULL)
        return TL_USE_UNKNOWN;
    tl_register_question question = {tl_image_text_view(image, entry), scope->read_code, is_runtime_call, which};
    question.code.context = image;
    return tl_register_use_at(&question, entry);
}

talon_status tl_scope_returns_errors_directly(const tl_scope *scope, tl_address entry, bool *is_direct,
                                              talon_error *error) {
    const tl_image *image = scope->image ? scope->image : entry ? tl_image_containing(entry) : tl_images_next(NULL);
    const unsigned version = image ? tl_image_swift_version(image) : 0;
    *is_direct = version >= FIRST_WITH_DIRECT_ERRORS;
    if (version != 0)
        return TALON_OK;
    if (scope->image != NULL || scope->target.format != TALON_FORMAT_ELF)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "it throws a typed error, which Swift 6.0 and 6.1 return differently, and its file does not say "
                       "which compiled it");
    // Without a stable ABI, code runs only on the runtime of its own release. This function came with 6.1.
    *is_direct = tl_runtime_symbol("swift_getFixedArrayTypeMetadata") != NULL;
    return TALON_OK;
}

const char *tl_type_spelling(tl_arena *arena, const tl_node *type) {
    tl_text text = {0};
    tl_node_print(&text, type, TL_PRINT_SOURCE);
    const char *spelling = text.failed ? NULL : tl_arena_copy(arena, tl_text_string(&text), text.length);
    tl_text_free(&text);
    return spelling;
}

bool tl_type_is_in_module(const tl_node *type, const char *module) {
    while (type != NULL && type->kind != TL_NODE_MODULE) {
        const size_t outer = type->kind == TL_NODE_EXTENSION ? 1 : 0;
        type = type->count > outer ? type->child[outer] : NULL;
    }
    return type != NULL && tl_node_has_text(type, module);
}

talon_status tl_node_from_type(tl_arena *arena, const talon_type *type, const tl_node **node, talon_error *error) {
    tl_runtime_text (*mangled_name)(const talon_type *) = NULL;
    *(void **)&mangled_name = tl_runtime_symbol("swift_getMangledTypeName");
    const tl_runtime_text name = mangled_name ? mangled_name(type) : (tl_runtime_text){"", 0};
    *node = name.length ? tl_demangle_type(arena, name.bytes, name.length, NULL, NULL) : NULL;
    if (*node == NULL && arena->failed)
        return tl_fail_memory(error);
    if (*node == NULL)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "the runtime gives no mangled name for %s",
                       talon_type_name(type));
    return TALON_OK;
}
