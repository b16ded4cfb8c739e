// Method implementations that call Swift: they take the values of a message out of C's registers, and make a prepared
// call.
#include <talon/objc.h>

#include "base/options.h"
#include "call/objc_types.h"
#include "call/witnesses.h"
#include "hook/objc.h"
#include "patch/thunk.h"

#include <talon/call.h>
#include <talon/type.h>

typedef struct bridge {
    talon_call *call;
    const talon_call_info *info;
    talon_objc_bridge_options options;
    tl_objc_signature signature;
    size_t storage_size;
    void *(*autorelease)(void *object); ///< For a result that is an object.
    const struct bridge *earlier;
} bridge;

/// A thunk's record is out of a leak checker's sight, so the bridges are listed here too.
static const bridge *newest;

typedef struct bridge_record {
    const void *code;
    const bridge *bridge;
} bridge_record;

// Code in objc_steps.S, and what that calls.
void tl_objc_bridge_entry(void);
tl_step tl_objc_bridge_step(tl_frame *frame, const bridge_record *record);

static talon_value self_of(const bridge *self, talon_object **receiver) {
    if (self->info->is_static)
        return TALON_NO_VALUE;
    return (talon_value){talon_object_class(*receiver), (void *)receiver};
}

tl_step tl_objc_bridge_step(tl_frame *frame, const bridge_record *record) {
    const bridge *self = record->bridge;
    const tl_objc_signature *signature = &self->signature;
    tl_vector storage[self->storage_size / sizeof(tl_vector) + 1];
    uint8_t *result = memset(storage, 0, sizeof storage), *free_space = result + tl_value_room(signature->result.size);
    talon_value arguments[TL_OBJC_VALUE_LIMIT];
    for (size_t i = 0; i < self->info->argument_count; i++) {
        const tl_objc_value *place = &signature->values[TL_OBJC_FIRST_ARGUMENT + i];
        tl_objc_value_load(place, frame, free_space);
        arguments[i] = (talon_value){self->info->argument_types[i], free_space};
        free_space += tl_value_room(place->size);
    }
    talon_object *receiver;
    tl_objc_value_load(&signature->values[0], frame, (void *)&receiver);
    if (self->options.get_self && !self->info->is_static)
        receiver = self->options.get_self(receiver, self->options.context);
    // A message cannot fail, and Swift code on an object of another class would corrupt it.
    if (receiver && talon_call_invoke(self->call, self_of(self, &receiver), arguments, self->info->argument_count,
                                      (talon_value){self->info->result_type, result}, NULL, NULL) != TALON_OK)
        abort();
    if (self->autorelease)
        self->autorelease(*(void **)result);
    tl_objc_result_store(signature, frame, result);
    return (tl_step){0};
}

static bool is_reference(const talon_type *type) {
    if (tl_type_kind(type) == TL_METADATA_OPTIONAL)
        type = tl_type_first_argument(type);
    return talon_type_is_class(type) || tl_type_is_any_object(type);
}

static bool is_among(const talon_type *type, talon_standard_type first, talon_standard_type last) {
    for (talon_standard_type each = first; each <= last; each++)
        if (type == talon_type_get_standard(each))
            return true;
    return false;
}

static bool agrees(const tl_objc_value *place, const talon_type *type) {
    const bool is_float = strchr("fdD", place->code), is_record = strchr("{(j", place->code);
    if (is_reference(type))
        return place->code == '^' || (place->code == '@' && tl_live_memory.target.objc_interop);
    if (!tl_value_is_trivial(type) || (is_float && is_among(type, TALON_TYPE_BOOL, TALON_TYPE_UINT64)) ||
        (!is_float && !is_record && is_among(type, TALON_TYPE_FLOAT, TALON_TYPE_DOUBLE)))
        return false;
    return place->size == talon_type_get_size(type) || (is_record && place->size == talon_type_get_stride(type));
}

static talon_status check(bridge *self, talon_error *error) {
    const talon_call_info *info = self->info;
    const tl_objc_signature *signature = &self->signature;
    if (!info->self_type || !talon_type_is_class(info->self_type))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "it is not a method of a class");
    if (info->is_async || info->throws)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "it %s, which a message cannot",
                       info->throws ? "throws" : "suspends");
    if (info->argument_count != signature->count - TL_OBJC_FIRST_ARGUMENT)
        return tl_fail(error, TALON_ERROR_MISMATCH, "it takes %zu arguments, and the message has %zu",
                       info->argument_count, signature->count - TL_OBJC_FIRST_ARGUMENT);
    self->storage_size = tl_value_room(signature->result.size);
    for (size_t i = 0; i < info->argument_count; i++) {
        const tl_objc_value *place = &signature->values[TL_OBJC_FIRST_ARGUMENT + i];
        if (!agrees(place, info->argument_types[i]))
            return tl_fail(error, TALON_ERROR_MISMATCH, "its argument %zu is %s, and the message's is %c, of %u bytes",
                           i, talon_type_name(info->argument_types[i]), place->code, place->size);
        self->storage_size += tl_value_room(place->size);
    }
    if (!agrees(&signature->result, info->result_type))
        return tl_fail(error, TALON_ERROR_MISMATCH, "its result is %s, and the message's is %c, of %u bytes",
                       talon_type_name(info->result_type), signature->result.code, signature->result.size);
    if (!is_reference(info->result_type))
        return TALON_OK;
    self->autorelease = tl_live_memory.target.objc_interop && tl_objc_get(NULL) ? tl_objc_get(NULL)->autorelease : NULL;
    return self->autorelease ? TALON_OK
                             : tl_fail(error, TALON_ERROR_UNSUPPORTED,
                                       "it returns a Swift object, which only Apple's runtime can autorelease");
}

static talon_status set_up(bridge *self, const char *name, const char *types, talon_objc_function *function,
                           talon_error *error) {
    TL_TRY(tl_objc_signature_read(types, &self->signature, error));
    TL_TRY(talon_call_prepare(name, NULL, &self->call, error));
    self->info = talon_call_get_info(self->call);
    TL_TRY(check(self, error));
    tl_thunk thunk;
    TL_TRY(tl_thunk_allocate(NULL, &thunk, error));
    *(bridge_record *)thunk.record = (bridge_record){TL_CODE(tl_objc_bridge_entry), self};
    self->earlier = __atomic_exchange_n(&newest, self, __ATOMIC_RELAXED);
    *function = (talon_objc_function)tl_pointer_sign(thunk.code, TL_SCHEMA_C_FUNCTION, NULL);
    return TALON_OK;
}

talon_status talon_objc_bridge(const char *name, const char *types, const talon_objc_bridge_options *options,
                               talon_objc_function *function, talon_error *error) {
    talon_objc_bridge_options chosen = {0};
    TL_TRY(TL_OPTIONS_READ(&chosen, options, error));
    bridge *self = calloc(1, sizeof *self);
    if (!self)
        return tl_fail_memory(error);
    self->options = chosen;
    const talon_status status = set_up(self, name, types, function, error);
    if (status == TALON_OK)
        return TALON_OK;
    talon_call_release(self->call);
    free(self);
    return tl_fail_within(error, status, "cannot bridge the type encoding %s to %s", types, name);
}
