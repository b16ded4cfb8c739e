#include "meta/protocol.h"

talon_status tl_protocol_read(const tl_memory *memory, tl_address descriptor, tl_protocol *protocol,
                              talon_error *error) {
    TL_TRY(tl_context_read(memory, descriptor, &protocol->context, error));
    const void *record = tl_memory_bytes(memory, descriptor, TL_PROTOCOL_SIZE);
    tl_address at = protocol->context.trailer;
    if (protocol->context.kind != TL_CONTEXT_PROTOCOL || !record ||
        !tl_take_records(memory, &at, tl_record_u32(record, TL_PROTOCOL_SIGNATURE_COUNT), TL_CONSTRAINT_SIZE,
                         &protocol->signature) ||
        !tl_take_records(memory, &at, tl_record_u32(record, TL_PROTOCOL_REQUIREMENT_COUNT), TL_PROTOCOL_ENTRY_SIZE,
                         &protocol->requirements))
        return tl_fail_record(error, "protocol descriptor", descriptor);
    const tl_address names_address = tl_record_relative(record, descriptor, TL_PROTOCOL_ASSOCIATED_NAMES);
    const char *names = names_address ? tl_memory_string(memory, names_address) : "";
    if (!names)
        return tl_fail_record(error, "protocol descriptor", descriptor);
    protocol->associated_names = names;
    return TALON_OK;
}

talon_status tl_protocol_requirement_read(const tl_protocol *protocol, uint32_t index,
                                          tl_protocol_requirement *requirement, talon_error *error) {
    const tl_address address = protocol->requirements.first + (uint64_t)index * TL_PROTOCOL_ENTRY_SIZE;
    const void *record = tl_memory_bytes(protocol->context.memory, address, TL_PROTOCOL_ENTRY_SIZE);
    if (index >= protocol->requirements.count || !record)
        return tl_fail_record(error, "protocol requirement", address);
    const uint32_t flags = tl_record_u32(record, TL_PROTOCOL_ENTRY_FLAGS);
    const uint32_t kind = flags & TL_PROTOCOL_ENTRY_KIND_MASK;
    if (kind > TL_WITNESS_ASSOCIATED_CONFORMANCE || ((uint16_t)flags & ~TL_PROTOCOL_ENTRY_KNOWN_FLAGS))
        return tl_fail_unknown(error, "protocol requirement", address, flags);
    const bool is_data = (flags & TL_PROTOCOL_ENTRY_IS_ASYNC) != 0;
    *requirement =
        (tl_protocol_requirement){.address = address,
                                  .kind = (tl_witness_kind)kind,
                                  .is_instance = (flags & TL_PROTOCOL_ENTRY_IS_INSTANCE) != 0,
                                  .is_async = is_data && kind != TL_WITNESS_READ && kind != TL_WITNESS_MODIFY,
                                  .is_function = kind >= TL_WITNESS_FUNCTION && kind <= TL_WITNESS_MODIFY,
                                  .is_data = is_data,
                                  .discriminator = (uint16_t)(flags >> TL_METHOD_DISCRIMINATOR_SHIFT),
                                  .fallback = tl_record_relative(record, address, TL_PROTOCOL_ENTRY_DEFAULT)};
    return TALON_OK;
}

bool tl_protocol_requirement_index(const tl_protocol *protocol, tl_address requirement, uint32_t *index) {
    return tl_records_index(protocol->requirements, TL_PROTOCOL_ENTRY_SIZE, requirement, index);
}

static bool read_conforming_type(const void *record, tl_conformance *conformance) {
    const tl_address target = tl_record_relative(record, conformance->address, TL_CONFORMANCE_TYPE);
    if (target &&
        (conformance->type_kind == TL_TYPEREF_DESCRIPTOR_CELL || conformance->type_kind == TL_TYPEREF_OBJC_CLASS_CELL))
        return tl_memory_pointer(conformance->memory, target, &conformance->type);
    conformance->type.address = target;
    return true;
}

static bool read_trailer(uint32_t flags, tl_conformance *conformance) {
    const tl_memory *memory = conformance->memory;
    tl_address at = conformance->address + TL_CONFORMANCE_SIZE + (conformance->is_retroactive ? TL_REL : 0);
    if (!tl_take_records(memory, &at, (uint8_t)(flags >> TL_CONFORMANCE_CONDITIONS_SHIFT), TL_CONSTRAINT_SIZE,
                         &conformance->conditions))
        return false;
    at += (uint64_t)(flags >> TL_CONFORMANCE_PACKS_SHIFT) * TL_PACK_SIZE;
    if ((flags & TL_CONFORMANCE_HAS_RESILIENT_WITNESSES) &&
        !tl_take_counted_records(memory, &at, TL_RESILIENT_WITNESS_SIZE, &conformance->resilient_witnesses))
        return false;
    if (conformance->is_instantiated) {
        const void *record = tl_memory_bytes(memory, at, TL_GENERIC_TABLE_SIZE);
        if (!record)
            return false;
        conformance->table_words = tl_record_u16(record, TL_GENERIC_TABLE_WORDS);
        conformance->cache = tl_record_relative(record, at, TL_GENERIC_TABLE_PRIVATE_DATA);
        at += TL_GENERIC_TABLE_SIZE;
    }
    return !(flags & TL_CONFORMANCE_HAS_GLOBAL_ACTOR) ||
           tl_memory_relative(memory, at + TL_GLOBAL_ACTOR_TYPE, &conformance->global_actor);
}

talon_status tl_conformance_read(const tl_memory *memory, tl_address descriptor, tl_conformance *conformance,
                                 talon_error *error) {
    const void *record = tl_memory_bytes(memory, descriptor, TL_CONFORMANCE_SIZE);
    if (!record || descriptor % TL_REL)
        return tl_fail_record(error, "conformance", descriptor);
    const uint32_t flags = tl_record_u32(record, TL_CONFORMANCE_FLAGS);
    const uint32_t type_kind = flags >> TL_CONFORMANCE_REFERENCE_SHIFT & TL_TYPEREF_KIND_MASK;
    if ((flags & TL_CONFORMANCE_UNKNOWN_FLAGS) || type_kind > TL_TYPEREF_OBJC_CLASS_CELL)
        return tl_fail_unknown(error, "conformance", descriptor, flags);
    *conformance = (tl_conformance){.memory = memory,
                                    .address = descriptor,
                                    .type_kind = (tl_typeref_kind)type_kind,
                                    .table = tl_record_relative(record, descriptor, TL_CONFORMANCE_TABLE),
                                    .is_instantiated = (flags & TL_CONFORMANCE_HAS_GENERIC_TABLE) != 0,
                                    .is_retroactive = (flags & TL_CONFORMANCE_IS_RETROACTIVE) != 0};
    if (!tl_read_indirectable(memory, descriptor + TL_CONFORMANCE_PROTOCOL, 0, &conformance->protocol) ||
        !read_conforming_type(record, conformance) || !read_trailer(flags, conformance))
        return tl_fail_record(error, "conformance", descriptor);
    return TALON_OK;
}

talon_status tl_resilient_witness_read(const tl_conformance *conformance, uint32_t index, tl_resilient_witness *out,
                                       talon_error *error) {
    const tl_address address = conformance->resilient_witnesses.first + (uint64_t)index * TL_RESILIENT_WITNESS_SIZE;
    if (index >= conformance->resilient_witnesses.count ||
        !tl_read_indirectable(conformance->memory, address + TL_RESILIENT_WITNESS_REQUIREMENT, 0, &out->requirement) ||
        !tl_memory_relative(conformance->memory, address + TL_RESILIENT_WITNESS_IMPLEMENTATION, &out->witness))
        return tl_fail_record(error, "witness", address);
    return TALON_OK;
}

talon_status tl_conformance_witness(const tl_conformance *conformance, const tl_protocol *protocol, uint32_t index,
                                    tl_pointer *witness, talon_error *error) {
    tl_protocol_requirement requirement = {0};
    *witness = (tl_pointer){0};
    TL_TRY(tl_protocol_requirement_read(protocol, index, &requirement, error));
    for (uint32_t i = 0; i < conformance->resilient_witnesses.count; i++) {
        tl_resilient_witness resilient = {0};
        TL_TRY(tl_resilient_witness_read(conformance, i, &resilient, error));
        if (resilient.requirement.address == requirement.address) {
            witness->address = resilient.witness;
            return TALON_OK;
        }
    }
    const uint64_t offset = tl_witness_offset(index);
    if (conformance->table && (!conformance->is_instantiated || offset / TL_WORD < conformance->table_words) &&
        !tl_memory_pointer(conformance->memory, conformance->table + offset, witness))
        return tl_fail_record(error, "witness table", conformance->table);
    if (tl_pointer_is_null(*witness))
        witness->address = requirement.fallback;
    return TALON_OK;
}
