// Protocols, conformances and their witnesses.
#ifndef TL_META_PROTOCOL_H
#define TL_META_PROTOCOL_H

#include "meta/context.h"

TALON_BEGIN

typedef struct tl_protocol {
    tl_context context;
    tl_records signature;         ///< Constraints on Self and its associated types.
    tl_records requirements;      ///< One for each entry of a witness table.
    const char *associated_names; ///< Of the associated types in order, separated by spaces.
} tl_protocol;

talon_status tl_protocol_read(const tl_memory *memory, tl_address descriptor, tl_protocol *protocol,
                              talon_error *TALON_NULLABLE error);

typedef struct tl_protocol_requirement {
    tl_address address; ///< What its "method descriptor" symbol names.
    tl_witness_kind kind;
    bool is_instance;
    bool is_async;
    bool is_function;       ///< Its witness is a method, initializer or accessor.
    bool is_data;           ///< That witness is a function pointer record, as in tl_method_descriptor.
    uint16_t discriminator; ///< What arm64e signs the entry with, beside its address.
    tl_address fallback;    ///< The default witness of a resilient protocol, or 0.
} tl_protocol_requirement;

talon_status tl_protocol_requirement_read(const tl_protocol *protocol, uint32_t index,
                                          tl_protocol_requirement *requirement, talon_error *TALON_NULLABLE error);

/// Which of the protocol's requirements lies at `requirement`. False if none does.
bool tl_protocol_requirement_index(const tl_protocol *protocol, tl_address requirement, uint32_t *index);

/// Where the witness of requirement `index` stands in a table.
static inline uint64_t tl_witness_offset(uint32_t index) {
    return TL_WITNESS_TABLE_FIRST + (uint64_t)index * TL_WORD;
}

typedef struct tl_conformance {
    const tl_memory *memory;
    tl_address address;
    tl_pointer protocol; ///< Null if linked weakly and absent.
    tl_typeref_kind type_kind;
    tl_pointer type;      ///< A descriptor, or by `type_kind` an Objective-C class or its name.
    tl_address table;     ///< The witness table, or the pattern of those made at run time, or 0.
    uint32_t table_words; ///< With `is_instantiated`, the pattern's size. A finished table has every entry.
    tl_records conditions;
    tl_records resilient_witnesses; ///< They take the place of the pattern's entries.
    tl_address cache;               ///< Where the runtime keeps the tables that it has made, or 0.
    tl_address global_actor;        ///< A mangled type, if the conformance is isolated.
    bool is_instantiated;           ///< The runtime may make tables for it.
    bool is_retroactive;
} tl_conformance;

talon_status tl_conformance_read(const tl_memory *memory, tl_address descriptor, tl_conformance *conformance,
                                 talon_error *TALON_NULLABLE error);

typedef struct tl_resilient_witness {
    tl_pointer requirement; ///< In the protocol's descriptor.
    tl_address witness;
} tl_resilient_witness;

/// `index` is below `conformance->resilient_witnesses.count`.
talon_status tl_resilient_witness_read(const tl_conformance *conformance, uint32_t index, tl_resilient_witness *out,
                                       talon_error *TALON_NULLABLE error);

/// What the compiler gave as the witness of requirement `index`: a resilient witness, an entry of the table or pattern,
/// or else the protocol's default. `protocol` is the conformance's.
talon_status tl_conformance_witness(const tl_conformance *conformance, const tl_protocol *protocol, uint32_t index,
                                    tl_pointer *witness, talon_error *TALON_NULLABLE error);

TALON_END

#endif
