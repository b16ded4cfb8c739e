// Reading and writing properties through their accessors.
#include <talon/field.h>

#include "call/call.h"
#include "image/live.h"
#include "meta/function.h"
#include "meta/lookup.h"
#include "object/memo.h"
#include "object/temporary.h"

/// Fails with TALON_ERROR_NOT_FOUND or TALON_ERROR_DELETED if the class has no such accessor to call.
static talon_status prepare_accessor(const talon_class *type, const char *name, const char *accessor, talon_call **call,
                                     talon_error *error) {
    tl_arena arena = {0};
    tl_function function;
    const talon_call_options options = {.size = sizeof options, .self_type = type};
    const char *member = tl_arena_format(&arena, "%s.%s", name, accessor);
    talon_status status =
        member ? tl_function_find_member(&arena, type, member, &function, error) : tl_fail_memory(error);
    if (status == TALON_OK)
        status = tl_function_require_entry(&function, error);
    if (status == TALON_OK && (function.code.traits & TL_SYMBOL_STATIC))
        status = tl_fail(error, TALON_ERROR_ARGUMENT, "%s is static; prepare a call to it", function.code.name);
    if (status == TALON_OK)
        status = tl_call_prepare_function(&function, &options, false, call, error);
    tl_arena_free(&arena);
    return status;
}

static bool is_absent(talon_status status) {
    return status == TALON_ERROR_NOT_FOUND || status == TALON_ERROR_DELETED;
}

/// Whether a getter that cannot be found would only have read the field. In a stripped image it may be there unnamed,
/// and be an override.
static bool is_plain(const talon_class *type, const talon_stored_property *field) {
    for (; field->is_var && type != field->owner; type = talon_class_superclass(type)) {
        const tl_image *image = tl_image_containing((uintptr_t)tl_type_descriptor(type));
        if (!image || !tl_image_has_local_symbols(image))
            return false;
    }
    return true;
}

static talon_status call_getter(const talon_call *getter, talon_value self, talon_value destination,
                                talon_error *error) {
    const talon_type *type = talon_call_get_info(getter)->result_type;
    if (destination.type == type)
        return talon_call_invoke(getter, self, NULL, 0, destination, NULL, error);
    tl_temporary own;
    TL_TRY(tl_temporary_begin(&own, type, error));
    const talon_status calling = talon_call_invoke(getter, self, NULL, 0, own.value, NULL, error);
    const talon_status status = calling == TALON_OK ? talon_value_convert(own.value, destination, error) : calling;
    tl_temporary_end(&own, calling == TALON_OK);
    return status;
}

static talon_status call_setter(const talon_call *setter, talon_value self, talon_value value, talon_error *error) {
    const talon_type *type = talon_call_get_info(setter)->argument_types[0];
    if (tl_value_accepts(type, value))
        return talon_call_invoke(setter, self, &value, 1, TALON_NO_VALUE, NULL, error);
    tl_temporary own;
    TL_TRY(tl_temporary_begin(&own, type, error));
    const talon_status converting = talon_value_convert(value, own.value, error);
    const talon_status status = converting == TALON_OK
                                    ? talon_call_invoke(setter, self, &own.value, 1, TALON_NO_VALUE, NULL, error)
                                    : converting;
    tl_temporary_end(&own, converting == TALON_OK);
    return status;
}

/// The getter is null where the field is to be read instead.
static talon_status find_getter(const talon_type *type, const char *name, void *getter, talon_error *error) {
    talon_stored_property field;
    *(talon_call **)getter = NULL;
    const talon_status status = prepare_accessor(type, name, "getter", (talon_call **)getter, error);
    const bool reads_field =
        is_absent(status) && talon_field_find(type, name, &field, NULL) == TALON_OK && is_plain(type, &field);
    return reads_field ? TALON_OK : status;
}

static talon_status find_setter(const talon_type *type, const char *name, void *setter, talon_error *error) {
    talon_stored_property field;
    talon_call *getter = NULL;
    const talon_status status = prepare_accessor(type, name, "setter", (talon_call **)setter, error);
    if (!is_absent(status))
        return status;
    if (talon_field_find(type, name, &field, NULL) == TALON_OK)
        return field.is_var ? tl_fail(error, TALON_ERROR_DELETED,
                                      "its setter was optimised away or stripped; talon_object_set_field() writes it "
                                      "without running observers")
                            : tl_fail(error, TALON_ERROR_ARGUMENT, "it is a let");
    if (status == TALON_ERROR_DELETED || prepare_accessor(type, name, "getter", &getter, NULL) != TALON_OK)
        return status;
    talon_call_release(getter);
    return tl_fail(error, TALON_ERROR_ARGUMENT, "it has a getter and no setter");
}

static talon_status read_property(talon_object *object, const char *name, talon_value destination, talon_error *error) {
    const void *found = NULL;
    TL_TRY(tl_memo_get(find_getter, sizeof(talon_call *), talon_object_class(object), name, &found, error));
    const talon_call *getter = *(talon_call *const *)found;
    return getter ? call_getter(getter, talon_object_value(&object), destination, error)
                  : talon_object_copy_field(object, name, destination, error);
}

static talon_status write_property(talon_object *object, const char *name, talon_value value, talon_error *error) {
    const void *found = NULL;
    TL_TRY(tl_memo_get(find_setter, sizeof(talon_call *), talon_object_class(object), name, &found, error));
    return call_setter(*(talon_call *const *)found, talon_object_value(&object), value, error);
}

static talon_status reach(talon_status (*how)(talon_object *, const char *, talon_value, talon_error *),
                          const char *verb, talon_object *object, const char *name, talon_value value,
                          talon_error *error) {
    talon_status status = tl_value_require(value, error);
    if (status == TALON_OK)
        status = how(object, name, value, error);
    return status == TALON_OK ? status
                              : tl_fail_within(error, status, "cannot %s %s.%s", verb,
                                               talon_type_name(talon_object_class(object)), name);
}

talon_status talon_object_copy_property(talon_object *object, const char *name, talon_value destination,
                                        talon_error *error) {
    return reach(read_property, "get", object, name, destination, error);
}

talon_status talon_object_set_property(talon_object *object, const char *name, talon_value value, talon_error *error) {
    return reach(write_property, "set", object, name, value, error);
}
