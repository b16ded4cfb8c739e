// Reading and writing stored properties in place.
#include <talon/field.h>

#include "call/witnesses.h"
#include "meta/live.h"
#include "object/reference.h"
#include "object/temporary.h"

#include <talon/object.h>

typedef talon_status access_function(const talon_stored_property *field, void *place, talon_value value,
                                     talon_error *error);

static talon_status locate(const talon_stored_property *field, talon_value self, void **place, talon_error *error) {
    TL_TRY(tl_value_require(self, error));
    const bool is_object = talon_type_is_class(self.type);
    char *base = is_object ? *(char **)self.data : self.data;
    if (!base)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "self is null");
    const talon_type *actual = is_object ? talon_object_class((const talon_object *)base) : self.type;
    if (!talon_class_inherits(actual, field->owner))
        return tl_fail(error, TALON_ERROR_MISMATCH, "self is a %s", talon_type_name(actual));
    *place = base + field->offset;
    return TALON_OK;
}

// A weak or unowned property is the reference, in a form of its own, and then the witness tables of an existential.

static void copy_witness_tables(const talon_stored_property *field, void *to, const void *from) {
    memmove((char *)to + TL_WORD, (const char *)from + TL_WORD, talon_type_get_size(field->type) - TL_WORD);
}

static bool is_native(const talon_type *type) {
    if (tl_type_kind(type) == TL_METADATA_OPTIONAL)
        type = tl_type_first_argument(type);
    return tl_live_is_swift_class(type) && tl_live_is_native(type);
}

/// `destination` has the field's type.
static talon_status load(const talon_stored_property *field, void *place, talon_value destination, talon_error *error) {
    talon_object *object = NULL;
    switch (field->holding) {
    case TALON_HOLDS_STRONGLY: return talon_value_copy((talon_value){field->type, place}, destination.data, error);
    case TALON_HOLDS_NOTHING:
        memcpy(destination.data, (const char *)field->type + TL_METATYPE_INSTANCE, TL_WORD);
        return TALON_OK;
    case TALON_HOLDS_WEAKLY: object = talon_weak_copy_object(place); break;
    case TALON_HOLDS_UNOWNED: TL_TRY(tl_unowned_load((void **)place, is_native(field->type), &object, error)); break;
    case TALON_HOLDS_UNSAFELY: object = talon_object_retain(*(talon_object **)place); break;
    }
    copy_witness_tables(field, destination.data, place);
    *(talon_object **)destination.data = object;
    return TALON_OK;
}

/// `value` has the field's type.
static talon_status store(const talon_stored_property *field, void *place, talon_value value, talon_error *error) {
    talon_object *const *object = (talon_object *const *)value.data;
    switch (field->holding) {
    case TALON_HOLDS_STRONGLY:
        TL_TRY(tl_value_require_copyable(field->type, error));
        tl_value_assign(field->type, place, value.data);
        return TALON_OK;
    case TALON_HOLDS_NOTHING: return TALON_OK;
    case TALON_HOLDS_WEAKLY: TL_TRY(talon_weak_set(place, *object, error)); break;
    case TALON_HOLDS_UNOWNED: TL_TRY(tl_unowned_assign((void **)place, *object, is_native(field->type), error)); break;
    case TALON_HOLDS_UNSAFELY: *(talon_object **)place = *object; break;
    }
    copy_witness_tables(field, place, value.data);
    return TALON_OK;
}

static talon_status load_converting(const talon_stored_property *field, void *place, talon_value destination,
                                    talon_error *error) {
    if (destination.type == field->type)
        return load(field, place, destination, error);
    tl_temporary own;
    TL_TRY(tl_temporary_begin(&own, field->type, error));
    const talon_status loading = load(field, place, own.value, error);
    const talon_status status = loading == TALON_OK ? talon_value_convert(own.value, destination, error) : loading;
    tl_temporary_end(&own, loading == TALON_OK);
    return status;
}

static talon_status store_converting(const talon_stored_property *field, void *place, talon_value value,
                                     talon_error *error) {
    if (!field->is_var)
        return tl_fail(error, TALON_ERROR_ARGUMENT, "it is a let, and compiled code may rely on its never changing");
    if (tl_value_accepts(field->type, value))
        return store(field, place, value, error);
    tl_temporary own;
    TL_TRY(tl_temporary_begin(&own, field->type, error));
    const talon_status converting = talon_value_convert(value, own.value, error);
    const talon_status status = converting == TALON_OK ? store(field, place, own.value, error) : converting;
    tl_temporary_end(&own, converting == TALON_OK);
    return status;
}

static talon_status reach(access_function *how, const char *verb, const talon_stored_property *field, talon_value self,
                          talon_value value, talon_error *error) {
    void *place = NULL;
    talon_status status = tl_value_require(value, error);
    if (status == TALON_OK)
        status = locate(field, self, &place, error);
    if (status == TALON_OK)
        status = how(field, place, value, error);
    return status == TALON_OK
               ? status
               : tl_fail_within(error, status, "cannot %s %s.%s", verb, talon_type_name(field->owner), field->name);
}

/// Where the field is, if nothing is wrong and nothing needs converting; else null, and reach() sorts it out.
static inline void *plain_place(const talon_stored_property *field, talon_value self, talon_value value) {
    if (field->holding != TALON_HOLDS_STRONGLY || value.type != field->type || !value.data || !self.type ||
        !self.data || tl_type_kind(self.type) != TL_METADATA_CLASS || (uintptr_t)self.data % TL_WORD != 0)
        return NULL;
    const uint32_t flags = tl_value_flags(field->type);
    char *object = *(char **)self.data;
    if (!object || (flags & TL_VALUE_IS_NOT_COPYABLE) || ((uintptr_t)value.data & flags & TL_VALUE_ALIGN_MASK))
        return NULL;
    const talon_class *type = talon_object_class((const talon_object *)object);
    return type == field->owner || talon_class_inherits(type, field->owner) ? object + field->offset : NULL;
}

talon_status talon_field_copy(const talon_stored_property *field, talon_value self, talon_value destination,
                              talon_error *error) {
    const void *place = plain_place(field, self, destination);
    if (!place)
        return reach(load_converting, "read", field, self, destination, error);
    tl_value_initialize(field->type, destination.data, place);
    return TALON_OK;
}

talon_status talon_field_set(const talon_stored_property *field, talon_value self, talon_value value,
                             talon_error *error) {
    void *place = field->is_var ? plain_place(field, self, value) : NULL;
    if (!place)
        return reach(store_converting, "write", field, self, value, error);
    tl_value_assign(field->type, place, value.data);
    return TALON_OK;
}

talon_status talon_field_copy_description(const talon_stored_property *field, talon_value self,
                                          talon_description_style style, char **text, talon_error *error) {
    tl_temporary own;
    TL_TRY(tl_temporary_begin(&own, field->type, error));
    const talon_status loading = talon_field_copy(field, self, own.value, error);
    const talon_status status =
        loading == TALON_OK ? talon_value_copy_description(own.value, style, text, error) : loading;
    tl_temporary_end(&own, loading == TALON_OK);
    return status;
}

talon_status talon_object_copy_field(talon_object *object, const char *name, talon_value destination,
                                     talon_error *error) {
    talon_stored_property field;
    TL_TRY(talon_field_find(talon_object_class(object), name, &field, error));
    return talon_field_copy(&field, talon_object_value(&object), destination, error);
}

talon_status talon_object_set_field(talon_object *object, const char *name, talon_value value, talon_error *error) {
    talon_stored_property field;
    TL_TRY(talon_field_find(talon_object_class(object), name, &field, error));
    return talon_field_set(&field, talon_object_value(&object), value, error);
}
