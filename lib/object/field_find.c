// A stored property's place and type, from the reflection records of its type and the live metadata.
#include <talon/field.h>

#include "call/witnesses.h"
#include "mangle/query.h"
#include "meta/live.h"
#include "meta/lookup.h"
#include "meta/names.h"
#include "meta/runtime.h"
#include "object/memo.h"

typedef struct search {
    const char *name;
    tl_suggestions suggestions;
    const char *backing;      ///< The stored property behind a lazy or wrapped one of that name.
    const talon_type *unread; ///< A class on the way whose fields have no names.
    talon_error *error;
} search;

/// Whether the type is `T.Type` for a T that has no subtypes.
static bool is_thin_metatype(const tl_node *type) {
    if (type->kind != TL_NODE_METATYPE)
        return false;
    while (type->kind == TL_NODE_METATYPE)
        type = type->child[0];
    const tl_node_kind kind = (tl_node_kind)tl_node_unbound(type)->kind;
    return kind != TL_NODE_CLASS && kind != TL_NODE_PARAMETER && kind != TL_NODE_MEMBER &&
           kind != TL_NODE_OTHER_NOMINAL;
}

static bool has_thin_element(const tl_node *type) {
    for (size_t i = 0; type->kind == TL_NODE_TUPLE && i < type->count; i++)
        if (is_thin_metatype(type->child[i]->child[0]) || has_thin_element(type->child[i]->child[0]))
            return true;
    return false;
}

static bool is_generic(const tl_node *type) {
    for (size_t i = 0; i < type->count; i++)
        if (type->child[i] && is_generic(type->child[i]))
            return true;
    return type->kind == TL_NODE_PARAMETER;
}

static talon_status read_holding(const tl_node *type, talon_holding *holding, talon_error *error) {
    if (tl_type_has_unusable_block(type))
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "a block has no layout without Objective-C");
    if (has_thin_element(type))
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "its tuple has a metatype that takes no room, so it is not laid out as values of its type are");
    *holding = is_thin_metatype(type)                 ? TALON_HOLDS_NOTHING
               : type->kind != TL_NODE_MODIFIED       ? TALON_HOLDS_STRONGLY
               : type->variant == TL_MODIFIER_WEAK    ? TALON_HOLDS_WEAKLY
               : type->variant == TL_MODIFIER_UNOWNED ? TALON_HOLDS_UNOWNED
                                                      : TALON_HOLDS_UNSAFELY;
    return TALON_OK;
}

static talon_status read_type(const tl_nominal *nominal, tl_address mangling, talon_stored_property *field,
                              talon_error *error) {
    uint64_t buffer[256];
    tl_arena arena = tl_arena_over(buffer, sizeof buffer);
    tl_namer namer = {.memory = &tl_live_memory, .arena = &arena};
    const tl_node *node = NULL;
    talon_status status = tl_mangled_node(&namer, mangling, &node, error);
    if (status == TALON_OK)
        status = read_holding(node, &field->holding, error);
    const bool is_substituted = status == TALON_OK && is_generic(node);
    const bool is_computed = status == TALON_OK && node->kind == TL_NODE_UNRESOLVED;
    tl_namer_free(&namer);
    tl_arena_free(&arena);
    TL_TRY(status);

    const void *const *arguments = NULL;
    if (nominal->context.is_generic)
        TL_TRY(tl_live_generic_arguments(field->owner, nominal, &arguments, error));
    const char *text = (const char *)(uintptr_t)mangling;
    field->type = tl_runtime_get(NULL)->type_in_context(text, tl_mangling_length(text, PTRDIFF_MAX),
                                                        (const void *)(uintptr_t)nominal->context.address,
                                                        (const void *)arguments);
    if (!field->type)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "the Swift runtime cannot make its type");
    // The record of a noncopyable field leads to a function, which says Void so that Mirror leaves the field alone.
    if (is_computed && field->type == talon_type_get_standard(TALON_TYPE_VOID))
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "its type is noncopyable");
    if (is_substituted && tl_type_has_bare_closure(field->type))
        return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                       "generic code keeps a closure there, in a form that only generic code can call");
    return TALON_OK;
}

static bool is_backing(const char *stored, const char *name) {
    static const char lazy[] = "$__lazy_storage_$_";
    return (stored[0] == '_' && strcmp(stored + 1, name) == 0) ||
           (strncmp(stored, lazy, strlen(lazy)) == 0 && strcmp(stored + strlen(lazy), name) == 0);
}

/// Looks among the properties that `owner` itself declares, and sets the name of `field` if it finds the one.
static talon_status search_own(search *self, const talon_type *owner, talon_stored_property *field) {
    tl_nominal nominal;
    TL_TRY(tl_nominal_read(&tl_live_memory, (uintptr_t)tl_type_descriptor(owner), &nominal, self->error));
    if (nominal.fields.count < nominal.field_count)
        self->unread = owner;
    for (uint32_t i = 0; i < nominal.fields.count; i++) {
        tl_field_record record;
        TL_TRY(tl_field_record_read(&nominal, i, &record, self->error));
        if (!*record.name)
            self->unread = owner;
        if (!*record.name || record.is_artificial || !record.type)
            continue;
        if (strcmp(record.name, self->name) == 0) {
            *field = (talon_stored_property){.name = record.name, .owner = owner, .is_var = record.is_var};
            TL_TRY(tl_live_field_offset(owner, &nominal, i, &field->offset, self->error));
            return read_type(&nominal, record.type, field, self->error);
        }
        if (self->suggestions.wanted) {
            tl_suggestions_offer(&self->suggestions, record.name);
            self->backing = is_backing(record.name, self->name) ? record.name : self->backing;
        }
    }
    return TALON_OK;
}

static talon_status search_all(search *self, const talon_type *type, talon_stored_property *field) {
    for (; type && tl_type_descriptor(type) && !field->name; type = talon_class_superclass(type))
        TL_TRY(search_own(self, type, field));
    return TALON_OK;
}

static talon_status fail_unknown(search *self, const talon_type *type) {
    talon_stored_property none = {0};
    tl_suggestions_init(&self->suggestions, self->name);
    TL_TRY(search_all(self, type, &none));
    tl_text advice = {0};
    tl_suggestions_print(&advice, &self->suggestions);
    if (self->backing) {
        advice.length = 0;
        tl_text_format(&advice, "; it is lazy or wrapped, so use its accessors, or the field %s", self->backing);
    } else if (self->unread) {
        tl_text_format(&advice, "; %s was built without reflection metadata, so use its accessors",
                       talon_type_name(self->unread));
    } else if (advice.length == 0) {
        tl_text_add(&advice, "; if it is computed, use its accessors");
    }
    tl_fail(self->error, TALON_ERROR_NOT_FOUND, "%s has no stored property %s%s", talon_type_name(type), self->name,
            tl_text_string(&advice));
    tl_text_free(&advice);
    return TALON_ERROR_NOT_FOUND;
}

static talon_status find(const talon_type *type, const char *name, void *field, talon_error *error) {
    if (!tl_runtime_get(error))
        return TALON_ERROR_NOT_FOUND;
    tl_context context;
    const void *descriptor = tl_type_descriptor(type);
    if (descriptor)
        TL_TRY(tl_context_read(&tl_live_memory, (uintptr_t)descriptor, &context, error));
    if (!descriptor || context.kind == TL_CONTEXT_ENUM)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "%s has no stored properties: it is not a Swift class or struct",
                       talon_type_name(type));
    search self = {.name = name, .error = error};
    talon_stored_property found = {0};
    const talon_status status = search_all(&self, type, &found);
    if (status != TALON_OK)
        return tl_fail_within(error, status, "cannot use %s.%s", talon_type_name(type), name);
    if (!found.name)
        return error ? fail_unknown(&self, type) : TALON_ERROR_NOT_FOUND;
    *(talon_stored_property *)field = found;
    return TALON_OK;
}

talon_status talon_field_find(const talon_type *type, const char *name, talon_stored_property *field,
                              talon_error *error) {
    const void *found = NULL;
    TL_TRY(tl_memo_get(find, sizeof *field, type, name, &found, error));
    *field = *(const talon_stored_property *)found;
    return TALON_OK;
}
