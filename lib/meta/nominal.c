// What the descriptors of classes, structs and enums have in common.
#include "meta/context.h"

static void read_counts(const void *record, tl_nominal *nominal) {
    switch (nominal->context.kind) {
    case TL_CONTEXT_CLASS:
        nominal->field_count = tl_record_u32(record, TL_CLASS_FIELD_COUNT);
        nominal->field_offsets = tl_record_u32(record, TL_CLASS_FIELD_OFFSETS);
        break;
    case TL_CONTEXT_STRUCT:
        nominal->field_count = tl_record_u32(record, TL_STRUCT_FIELD_COUNT);
        nominal->field_offsets = tl_record_u32(record, TL_STRUCT_FIELD_OFFSETS);
        break;
    default:
        nominal->payload_count = tl_record_u32(record, TL_ENUM_PAYLOAD_CASES) & TL_ENUM_PAYLOAD_CASES_MASK;
        nominal->field_count = nominal->payload_count + tl_record_u32(record, TL_ENUM_EMPTY_CASES);
    }
}

static bool read_field_list(tl_address list, tl_nominal *nominal) {
    const tl_memory *memory = nominal->context.memory;
    const void *header = tl_memory_bytes(memory, list, TL_FIELDS_SIZE);
    tl_address first = list + TL_FIELDS_SIZE;
    if (!header || tl_record_u16(header, TL_FIELDS_RECORD_SIZE) != TL_FIELD_SIZE)
        return false;
    const uint32_t count = tl_record_u32(header, TL_FIELDS_COUNT);
    return count <= nominal->field_count && tl_take_records(memory, &first, count, TL_FIELD_SIZE, &nominal->fields);
}

static talon_status read_initialization(tl_nominal *nominal, talon_error *error) {
    const tl_context *context = &nominal->context;
    tl_address at = context->trailer;
    if (context->kind == TL_CONTEXT_CLASS && (context->flags & TL_CLASS_HAS_RESILIENT_SUPER)) {
        nominal->superclass_link = at;
        at += TL_REL;
    }
    switch (context->flags & TL_TYPE_INIT_MASK) {
    case 0: break;
    case TL_TYPE_INIT_FOREIGN: at += TL_FOREIGN_INIT_SIZE; break;
    case TL_TYPE_INIT_SINGLETON: {
        const void *record = tl_memory_bytes(context->memory, at, TL_SINGLETON_SIZE);
        if (!record)
            return tl_fail_record(error, "descriptor", context->address);
        nominal->lazy_cache = tl_record_relative(record, at, TL_SINGLETON_CACHE);
        *(nominal->superclass_link ? &nominal->lazy_pattern : &nominal->lazy_metadata) =
            tl_record_relative(record, at, TL_SINGLETON_METADATA);
        at += TL_SINGLETON_SIZE;
        break;
    }
    default:
        return tl_fail_unknown(error, "descriptor", context->address,
                               (uint32_t)context->flags << TL_CONTEXT_KIND_FLAGS_SHIFT);
    }
    nominal->trailer = at;
    return TALON_OK;
}

talon_status tl_nominal_read(const tl_memory *memory, tl_address descriptor, tl_nominal *nominal, talon_error *error) {
    *nominal = (tl_nominal){0};
    TL_TRY(tl_context_read(memory, descriptor, &nominal->context, error));
    const void *record = tl_memory_bytes(memory, descriptor, nominal->context.trailer - descriptor);
    if (!record || !tl_context_is_type(&nominal->context))
        return tl_fail_record(error, "type descriptor", descriptor);
    nominal->accessor = tl_record_relative(record, descriptor, TL_TYPE_ACCESSOR);
    read_counts(record, nominal);
    const tl_address list = tl_record_relative(record, descriptor, TL_TYPE_FIELDS);
    if (list && !read_field_list(list, nominal))
        return tl_fail_record(error, "field list", list);
    return read_initialization(nominal, error);
}

talon_status tl_field_record_read(const tl_nominal *nominal, uint32_t index, tl_field_record *field,
                                  talon_error *error) {
    const tl_memory *memory = nominal->context.memory;
    const tl_address address = nominal->fields.first + (uint64_t)index * TL_FIELD_SIZE;
    const void *record = index < nominal->fields.count ? tl_memory_bytes(memory, address, TL_FIELD_SIZE) : NULL;
    if (!record)
        return tl_fail_record(error, "field", address);
    const uint32_t flags = tl_record_u32(record, TL_FIELD_FLAGS);
    if (flags & ~(uint32_t)TL_FIELD_KNOWN_FLAGS)
        return tl_fail_unknown(error, "field", address, flags);
    const tl_address name_address = tl_record_relative(record, address, TL_FIELD_NAME);
    const char *name = name_address ? tl_memory_string(memory, name_address) : "";
    if (!name)
        return tl_fail_record(error, "name of the field", address);
    *field = (tl_field_record){.name = name,
                               .type = tl_record_relative(record, address, TL_FIELD_TYPE),
                               .is_var = (flags & TL_FIELD_IS_VAR) != 0,
                               .is_indirect = (flags & TL_FIELD_IS_INDIRECT) != 0,
                               .is_artificial = (flags & TL_FIELD_IS_ARTIFICIAL) != 0};
    return TALON_OK;
}

talon_status tl_nominal_inverses(const tl_nominal *nominal, uint16_t *inverses, talon_error *error) {
    const tl_context *context = &nominal->context;
    tl_address at = nominal->trailer;
    *inverses = 0;
    if (!context->has_inverses || context->kind == TL_CONTEXT_CLASS)
        return TALON_OK;
    if (context->is_generic && (context->flags & TL_TYPE_HAS_KNOWN_METADATA)) {
        tl_records prespecialized;
        if (!tl_take_counted_records(context->memory, &at, TL_REL, &prespecialized))
            return tl_fail_record(error, "descriptor", context->address);
        at += TL_PRESPECIALIZED_TOKEN_SIZE;
    }
    return tl_memory_u16(context->memory, at, inverses) ? TALON_OK
                                                        : tl_fail_record(error, "descriptor", context->address);
}
