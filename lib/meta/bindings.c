// The generic arguments that a type's metadata holds.
#include "meta/live.h"
#include "meta/lookup.h"

static talon_status fail_limit(talon_error *error) {
    return tl_fail(error, TALON_ERROR_LIMIT, "there are more than %d generic arguments, or %d levels of them",
                   TL_GENERIC_ARGUMENT_LIMIT, TL_GENERIC_DEPTH_LIMIT);
}

talon_status tl_bindings_of_type(const talon_type *type, tl_bindings_buffer *buffer, talon_error *error) {
    buffer->bindings = (tl_bindings){.types = buffer->types, .counts = buffer->counts, .dynamic_self = type};
    buffer->type_count = 0;
    const void *descriptor = tl_type_descriptor(type);
    if (!descriptor)
        return TALON_OK;
    tl_nominal nominal;
    TL_TRY(tl_nominal_read(&tl_live_memory, (uintptr_t)descriptor, &nominal, error));
    if (!nominal.context.is_generic)
        return TALON_OK;

    const tl_generic_context *generics = &nominal.context.generics;
    uint16_t counts[TL_GENERIC_DEPTH_LIMIT];
    size_t depth_count;
    const void *const *words;
    if (generics->parameters.count > TL_GENERIC_ARGUMENT_LIMIT)
        return fail_limit(error);
    TL_TRY(tl_generic_depths(&nominal.context, counts, TL_GENERIC_DEPTH_LIMIT, &depth_count, error));
    TL_TRY(tl_live_generic_arguments(type, &nominal, &words, error));
    words += generics->shape_count;
    for (uint32_t i = 0; i < generics->parameters.count; i++) {
        const tl_generic_parameter parameter = tl_generic_parameter_at(&nominal.context, i);
        buffer->types[i] = parameter.is_key && parameter.kind == TL_GENERIC_PARAMETER_TYPE ? *words : NULL;
        words += parameter.is_key;
    }
    for (size_t i = 0; i < depth_count; i++)
        buffer->counts[i] = (uint8_t)counts[i];
    buffer->bindings.depth_count = depth_count;
    buffer->type_count = generics->parameters.count;
    return TALON_OK;
}

talon_status tl_bindings_push(tl_bindings_buffer *buffer, const talon_type *const *types, size_t count,
                              talon_error *error) {
    if (count > TL_GENERIC_ARGUMENT_LIMIT - buffer->type_count ||
        buffer->bindings.depth_count == TL_GENERIC_DEPTH_LIMIT)
        return fail_limit(error);
    buffer->bindings.types = buffer->types;
    buffer->bindings.counts = buffer->counts;
    buffer->counts[buffer->bindings.depth_count++] = (uint8_t)count;
    for (size_t i = 0; i < count; i++)
        buffer->types[buffer->type_count++] = types[i];
    return TALON_OK;
}
