#include "meta/context.h"

#include <inttypes.h>

talon_status tl_fail_record(talon_error *error, const char *what, tl_address address) {
    return tl_fail(error, TALON_ERROR_MALFORMED, "the %s at 0x%" PRIx64 " is damaged or cut short", what, address);
}

talon_status tl_fail_unknown(talon_error *error, const char *what, tl_address address, uint32_t flags) {
    return tl_fail(error, TALON_ERROR_UNSUPPORTED,
                   "the %s at 0x%" PRIx64 " has flags 0x%" PRIx32
                   " that Talon does not know; it is damaged, or needs a newer Talon",
                   what, address, flags);
}

bool tl_read_indirectable(const tl_memory *memory, tl_address address, uint32_t tag_mask, tl_pointer *out) {
    uint32_t word;
    *out = (tl_pointer){0};
    if (!tl_memory_u32(memory, address, &word))
        return false;
    const int32_t distance = (int32_t)(word & ~(tag_mask | TL_REL_INDIRECT));
    if (distance == 0)
        return true;
    const tl_address target = address + (uint64_t)(int64_t)distance;
    if (word & TL_REL_INDIRECT)
        return tl_memory_pointer(memory, target, out);
    out->address = target;
    return true;
}

bool tl_take_records(const tl_memory *memory, tl_address *at, uint32_t count, uint32_t size, tl_records *records) {
    const uint64_t total = (uint64_t)count * size;
    if (total && !tl_memory_bytes(memory, *at, total))
        return false;
    *records = (tl_records){.first = *at, .count = count};
    *at += total;
    return true;
}

// Generic signatures

static tl_address align_to_rel(tl_address address) {
    return (address + TL_REL - 1) & ~(tl_address)(TL_REL - 1);
}

static bool take_packs(const tl_memory *memory, tl_address *at, tl_generic_context *generics) {
    const void *header = tl_memory_bytes(memory, *at, TL_PACKS_SIZE);
    if (!header)
        return false;
    *at += TL_PACKS_SIZE;
    generics->shape_count = tl_record_u16(header, TL_PACKS_SHAPE_COUNT);
    return tl_take_records(memory, at, tl_record_u16(header, TL_PACKS_COUNT), TL_PACK_SIZE, &generics->packs);
}

/// A set of protocols, a running total of constraints for each, and then the constraints.
static bool skip_conditional_inverses(const tl_memory *memory, tl_address *at) {
    uint16_t set, total = 0;
    tl_records skipped;
    if (!tl_memory_u16(memory, *at, &set))
        return false;
    const tl_address last_total = *at + (uint64_t)__builtin_popcount(set) * sizeof total;
    if (set && !tl_memory_u16(memory, last_total, &total))
        return false;
    *at = align_to_rel(last_total + sizeof total);
    return tl_take_records(memory, at, total, TL_CONSTRAINT_SIZE, &skipped);
}

static bool skip_values(const tl_memory *memory, tl_address *at) {
    tl_records skipped;
    return tl_take_counted_records(memory, at, TL_VALUE_DESCRIPTOR_SIZE, &skipped);
}

bool tl_take_counted_records(const tl_memory *memory, tl_address *at, uint32_t size, tl_records *records) {
    uint32_t count;
    if (!tl_memory_u32(memory, *at, &count))
        return false;
    *at += sizeof count;
    return tl_take_records(memory, at, count, size, records);
}

static talon_status check_parameters(const tl_context *context, talon_error *error) {
    const tl_records parameters = context->generics.parameters;
    const uint8_t *bytes = tl_memory_bytes(context->memory, parameters.first, parameters.count);
    for (uint32_t i = 0; bytes && i < parameters.count; i++)
        if ((bytes[i] & ~TL_GENERIC_PARAMETER_IS_KEY) > TL_GENERIC_PARAMETER_VALUE)
            return tl_fail_unknown(error, "generic parameter", parameters.first + i, bytes[i]);
    return TALON_OK;
}

/// Reads the signature at `context->trailer`, and moves that past it.
static talon_status read_generics(tl_context *context, talon_error *error) {
    const tl_memory *memory = context->memory;
    tl_generic_context *generics = &context->generics;
    const tl_address start = context->trailer;
    const size_t prefix = tl_context_is_type(context) ? TL_TYPE_GENERICS_SIZE : 0;
    const char *record = tl_memory_bytes(memory, start, prefix + TL_GENERICS_SIZE);
    if (!record)
        return tl_fail_record(error, "generic signature", start);
    if (prefix) {
        generics->cache = tl_record_relative(record, start, TL_TYPE_GENERICS_CACHE);
        generics->pattern = tl_record_relative(record, start, TL_TYPE_GENERICS_PATTERN);
    }
    const char *header = record + prefix;
    const uint16_t flags = tl_record_u16(header, TL_GENERICS_FLAGS);
    if (flags & ~TL_GENERICS_KNOWN_FLAGS)
        return tl_fail_unknown(error, "generic signature", start, flags);
    generics->key_count = tl_record_u16(header, TL_GENERICS_KEY_COUNT);

    tl_address at = start + prefix + TL_GENERICS_SIZE;
    bool whole =
        tl_take_records(memory, &at, tl_record_u16(header, TL_GENERICS_PARAMETER_COUNT), 1, &generics->parameters);
    at = align_to_rel(at);
    whole = whole && tl_take_records(memory, &at, tl_record_u16(header, TL_GENERICS_REQUIREMENT_COUNT),
                                     TL_CONSTRAINT_SIZE, &generics->constraints);
    whole = whole && (!(flags & TL_GENERICS_HAS_PACKS) || take_packs(memory, &at, generics));
    whole = whole && (!(flags & TL_GENERICS_HAS_CONDITIONAL_INVERSES) || skip_conditional_inverses(memory, &at));
    whole = whole && (!(flags & TL_GENERICS_HAS_VALUES) || skip_values(memory, &at));
    if (!whole)
        return tl_fail_record(error, "generic signature", start);
    context->trailer = at;
    return check_parameters(context, error);
}

tl_generic_parameter tl_generic_parameter_at(const tl_context *context, uint32_t index) {
    uint8_t byte = 0;
    tl_memory_read(context->memory, context->generics.parameters.first + index, &byte, sizeof byte);
    return (tl_generic_parameter){.kind = (tl_generic_parameter_kind)(byte & TL_GENERIC_PARAMETER_KIND_MASK),
                                  .is_key = (byte & TL_GENERIC_PARAMETER_IS_KEY) != 0};
}

talon_status tl_constraint_read(const tl_memory *memory, tl_records constraints, uint32_t index,
                                tl_constraint *constraint, talon_error *error) {
    const tl_address address = constraints.first + (uint64_t)index * TL_CONSTRAINT_SIZE;
    const void *record = tl_memory_bytes(memory, address, TL_CONSTRAINT_SIZE);
    if (!record)
        return tl_fail_record(error, "generic requirement", address);
    const uint32_t flags = tl_record_u32(record, TL_CONSTRAINT_FLAGS);
    const uint32_t payload = tl_record_u32(record, TL_CONSTRAINT_PAYLOAD);
    if (flags & ~(uint32_t)TL_CONSTRAINT_KNOWN_FLAGS)
        return tl_fail_unknown(error, "generic requirement", address, flags);
    *constraint = (tl_constraint){.kind = (tl_constraint_kind)(flags & TL_CONSTRAINT_KIND_MASK),
                                  .is_key = (flags & TL_CONSTRAINT_IS_KEY) != 0,
                                  .is_pack = (flags & TL_CONSTRAINT_IS_PACK) != 0,
                                  .subject = tl_record_relative(record, address, TL_CONSTRAINT_SUBJECT)};
    switch (constraint->kind) {
    case TL_CONSTRAINT_PROTOCOL:
        constraint->is_objc = (payload & TL_PROTOCOL_REFERENCE_IS_OBJC) != 0;
        if (!tl_read_indirectable(memory, address + TL_CONSTRAINT_PAYLOAD, TL_PROTOCOL_REFERENCE_IS_OBJC,
                                  &constraint->protocol))
            return tl_fail_record(error, "generic requirement", address);
        return TALON_OK;
    case TL_CONSTRAINT_SAME_TYPE:
    case TL_CONSTRAINT_BASE_CLASS:
    case TL_CONSTRAINT_SAME_SHAPE:
        constraint->type = tl_record_relative(record, address, TL_CONSTRAINT_PAYLOAD);
        return TALON_OK;
    case TL_CONSTRAINT_INVERSES:
        constraint->inverses = (uint16_t)(payload >> TL_CONSTRAINT_INVERSES_SHIFT);
        if (constraint->inverses & ~(TL_INVERTIBLE_COPYABLE | TL_INVERTIBLE_ESCAPABLE))
            return tl_fail_unknown(error, "generic requirement", address, payload);
        return TALON_OK;
    case TL_CONSTRAINT_LAYOUT:
        return payload == TL_CONSTRAINT_LAYOUT_CLASS ? TALON_OK
                                                     : tl_fail_unknown(error, "layout requirement", address, payload);
    default: return tl_fail_unknown(error, "generic requirement", address, flags);
    }
}

// Contexts

/// What is fixed about a kind of descriptor. A size of 0 marks a kind that Talon does not know.
static const struct context_shape {
    uint8_t size;
    bool has_name, may_be_generic;
    uint16_t known_flags;
} shapes[TL_CONTEXT_KIND_MASK + 1] = {
    [TL_CONTEXT_MODULE] = {TL_MODULE_SIZE, true, false, 0},
    [TL_CONTEXT_EXTENSION] = {TL_EXTENSION_SIZE, false, true, 0},
    [TL_CONTEXT_ANONYMOUS] = {TL_ANONYMOUS_SIZE, false, true, TL_ANONYMOUS_HAS_MANGLED_NAME},
    [TL_CONTEXT_PROTOCOL] = {TL_PROTOCOL_SIZE, true, false,
                             TL_PROTOCOL_ALLOWS_VALUE_TYPES | TL_PROTOCOL_IS_RESILIENT | TL_PROTOCOL_SPECIAL_MASK},
    [TL_CONTEXT_OPAQUE_TYPE] = {TL_OPAQUE_TYPE_SIZE, false, true, UINT16_MAX},
    [TL_CONTEXT_CLASS] = {TL_CLASS_SIZE, true, true, TL_CLASS_KNOWN_FLAGS},
    [TL_CONTEXT_STRUCT] = {TL_STRUCT_SIZE, true, true, TL_TYPE_KNOWN_FLAGS},
    [TL_CONTEXT_ENUM] = {TL_ENUM_SIZE, true, true, TL_TYPE_KNOWN_FLAGS},
};

talon_status tl_context_read(const tl_memory *memory, tl_address address, tl_context *context, talon_error *error) {
    uint32_t flags;
    *context = (tl_context){.memory = memory, .address = address, .name = ""};
    if (!address || address % TL_REL || !tl_memory_u32(memory, address + TL_CONTEXT_FLAGS, &flags))
        return tl_fail_record(error, "descriptor", address);
    const struct context_shape *shape = &shapes[flags & TL_CONTEXT_KIND_MASK];
    context->kind = (tl_context_kind)(flags & TL_CONTEXT_KIND_MASK);
    context->flags = (uint16_t)(flags >> TL_CONTEXT_KIND_FLAGS_SHIFT);
    context->is_generic = (flags & TL_CONTEXT_IS_GENERIC) != 0;
    context->is_unique = (flags & TL_CONTEXT_IS_UNIQUE) != 0;
    context->has_inverses = (flags & TL_CONTEXT_HAS_INVERTIBLE_PROTOCOLS) != 0;
    context->trailer = address + shape->size;
    if (!shape->size || (flags & TL_CONTEXT_VERSION_MASK) || (context->flags & ~shape->known_flags) ||
        (context->is_generic && !shape->may_be_generic))
        return tl_fail_unknown(error, "descriptor", address, flags);

    const void *record = tl_memory_bytes(memory, address, shape->size);
    if (!record || !tl_read_indirectable(memory, address + TL_CONTEXT_PARENT, 0, &context->parent))
        return tl_fail_record(error, "descriptor", address);
    if (shape->has_name) {
        const tl_address at = tl_record_relative(record, address, TL_CONTEXT_NAME);
        const char *name = at ? tl_memory_string(memory, at) : NULL;
        if (!name)
            return tl_fail_record(error, "name of the descriptor", address);
        context->name = name;
    }
    return context->is_generic ? read_generics(context, error) : TALON_OK;
}

// An image's lists

static size_t entry_count(const tl_image *image, tl_section_kind section) {
    return tl_image_section(image, section).size / TL_REL;
}

size_t tl_image_type_count(const tl_image *image) {
    return entry_count(image, TL_SECTION_TYPES) + entry_count(image, TL_SECTION_TYPES2);
}

size_t tl_image_protocol_count(const tl_image *image) {
    return entry_count(image, TL_SECTION_PROTOCOLS);
}

size_t tl_image_conformance_count(const tl_image *image) {
    return entry_count(image, TL_SECTION_CONFORMANCES);
}

static talon_status record_at(const tl_image *image, tl_range section, size_t index, tl_pointer *descriptor,
                              talon_error *error) {
    const tl_address address = section.start + (uint64_t)index * TL_REL;
    *descriptor = (tl_pointer){0};
    if (!tl_range_contains(section, address) || !tl_read_indirectable(image->memory, address, 0, descriptor))
        return tl_fail_record(error, "list entry", address);
    return TALON_OK;
}

talon_status tl_image_type_record(const tl_image *image, size_t index, tl_pointer *descriptor, talon_error *error) {
    const tl_range first = tl_image_section(image, TL_SECTION_TYPES);
    if (index < first.size / TL_REL)
        return record_at(image, first, index, descriptor, error);
    return record_at(image, tl_image_section(image, TL_SECTION_TYPES2), index - first.size / TL_REL, descriptor, error);
}

talon_status tl_image_type_at(const tl_image *image, size_t index, tl_address *descriptor, talon_error *error) {
    tl_pointer record;
    const talon_status status = tl_image_type_record(image, index, &record, error);
    *descriptor = image->memory->live && !tl_range_contains(image->extent, record.address) ? 0 : record.address;
    return status;
}

static talon_status entry_at(const tl_image *image, tl_section_kind section, size_t index, tl_address *descriptor,
                             talon_error *error) {
    tl_pointer record;
    const talon_status status = record_at(image, tl_image_section(image, section), index, &record, error);
    *descriptor = record.address;
    return status;
}

talon_status tl_image_protocol_at(const tl_image *image, size_t index, tl_address *descriptor, talon_error *error) {
    return entry_at(image, TL_SECTION_PROTOCOLS, index, descriptor, error);
}

talon_status tl_image_conformance_at(const tl_image *image, size_t index, tl_address *descriptor, talon_error *error) {
    return entry_at(image, TL_SECTION_CONFORMANCES, index, descriptor, error);
}
