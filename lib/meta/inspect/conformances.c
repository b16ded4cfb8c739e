// Conformances and their witnesses.
#include "meta/inspect/model.h"

#include "mangle/node.h"

typedef struct conformance {
    talon_conformance_info info; ///< First, so that a pointer to either is one to both.
    tl_owner *type;
} conformance;

typedef struct reading {
    tl_model *model;
    const tl_image *image;
    tl_conformance record;
    conformance *made;
    tl_list witnesses;
} reading;

static const char *associated_type_text(reading *reading, tl_address witness) {
    tl_address mangling = witness & ~(tl_address)TL_WITNESS_IS_MANGLED_NAME;
    uint8_t first = 0;
    if (!(witness & TL_WITNESS_IS_MANGLED_NAME))
        return NULL;
    tl_memory_read(reading->model->memory, mangling, &first, sizeof first);
    const tl_node *type =
        tl_model_type(reading->model, mangling + (first == TL_WITNESS_NAME_IN_PROTOCOL), reading->made->info.type);
    return type && type->kind != TL_NODE_UNRESOLVED ? tl_model_type_text(reading->model, type) : NULL;
}

/// A requirement with no dispatch is an associated type.
static void add_witness(reading *reading, tl_member *requirement, tl_address witness, bool is_data, bool is_default) {
    tl_model *model = reading->model;
    talon_witness_info *info = tl_model_alloc(model, sizeof *info);
    if (!info || !tl_model_spend(model, strlen(requirement->info.member)))
        return;
    info->is_default = is_default;
    if (requirement->info.dispatch) {
        info->requirement = &requirement->info;
        info->address = tl_implementation_code(model->memory, witness, is_data);
        if (requirement->owner)
            tl_model_name_requirement(model, requirement, info->address);
    } else {
        info->associated_type = requirement->info.member;
        info->type = associated_type_text(reading, witness);
    }
    tl_model_append(model, &reading->witnesses, info);
}

static void read_with_protocol(reading *reading, const tl_owner *owner) {
    tl_model *model = reading->model;
    tl_protocol protocol;
    if (tl_protocol_read(model->memory, owner->info.descriptor, &protocol, NULL) != TALON_OK)
        return;
    for (uint32_t i = 0;
         i < owner->requirement_count && tl_model_spend(model, reading->record.resilient_witnesses.count + 1); i++) {
        tl_protocol_requirement requirement = {0};
        tl_pointer witness;
        if (!owner->requirements[i] || tl_protocol_requirement_read(&protocol, i, &requirement, NULL) != TALON_OK)
            continue;
        if (!tl_model_check(model, tl_conformance_witness(&reading->record, &protocol, i, &witness, &model->error),
                            reading->made->info.type))
            return;
        add_witness(reading, owner->requirements[i], witness.address, requirement.is_data,
                    witness.address && witness.address == requirement.fallback);
    }
}

// Protocols of other files, whose requirements are known only by their symbols

/// The identifier in an associated type's symbol.
static const tl_node *associated_name(const tl_node *root) {
    if (!root || root->kind != TL_NODE_DERIVED || root->variant != TL_ROLE_ASSOCIATED_TYPE)
        return NULL;
    return root->child[0]->kind == TL_NODE_MEMBER ? root->child[0]->child[1] : NULL;
}

static tl_member *describe_requirement(tl_model *model, const char *symbol) {
    tl_symbol parsed = {0};
    tl_member *member = tl_member_make(model);
    if (!member)
        return NULL;
    if (tl_model_parse(model, symbol, &parsed)) {
        // A witness thunk's owner is the conforming type, but its declaration's context is the protocol.
        parsed.owner = tl_node_context(parsed.source);
        tl_member_describe(model, member, NULL, symbol, &parsed);
        member->info.dispatch = TALON_DISPATCH_WITNESS;
        return member;
    }
    const tl_node *name = associated_name(parsed.root);
    if (name)
        tl_text_append(&model->text, name->text, name->length);
    member->info.member = tl_model_keep_text(model);
    return member;
}

/// Null for what is neither a function nor an associated type.
static tl_member *imported_requirement(tl_model *model, const char *symbol) {
    tl_member *member = tl_map_get(&model->requirements, (uintptr_t)symbol);
    if (!member && (member = describe_requirement(model, symbol)))
        tl_model_put(model, &model->requirements, (uintptr_t)symbol, member);
    return member && *member->info.member ? member : NULL;
}

static bool is_record(const reading *reading, const tl_member *requirement, tl_address witness) {
    return (requirement->info.traits & TALON_METHOD_IS_ASYNC) ||
           (requirement->info.dispatch && !tl_image_code_at(reading->image, witness).size);
}

static void read_resilient(reading *reading) {
    tl_model *model = reading->model;
    for (uint32_t i = 0;
         i < reading->record.resilient_witnesses.count && tl_model_spend(model, TL_RESILIENT_WITNESS_SIZE); i++) {
        tl_resilient_witness entry = {0};
        if (!tl_model_check(model, tl_resilient_witness_read(&reading->record, i, &entry, &model->error),
                            reading->made->info.type))
            return;
        tl_member *requirement =
            entry.requirement.symbol ? imported_requirement(model, entry.requirement.symbol) : NULL;
        if (requirement)
            add_witness(reading, requirement, entry.witness, is_record(reading, requirement, entry.witness), false);
    }
}

/// Only the table's symbol tells how long it is, and only the thunks' what they stand for.
static void read_by_symbols(reading *reading) {
    tl_model *model = reading->model;
    const tl_address table = reading->record.table;
    tl_image_symbol symbol;
    if (!table || !tl_symbols_at(reading->image, table, &symbol, 1))
        return;
    const uint64_t size = symbol.size;
    for (uint64_t offset = TL_WITNESS_TABLE_FIRST;
         size ? offset < size : !tl_symbols_at(reading->image, table + offset, NULL, 0); offset += TL_WORD) {
        tl_pointer witness;
        if (!tl_model_spend(model, TL_WORD) || !tl_memory_bytes(model->memory, table + offset, TL_WORD) ||
            !tl_memory_pointer(model->memory, table + offset, &witness))
            return;
        const bool is_data = !tl_image_code_at(reading->image, witness.address).size;
        const char *thunk =
            tl_model_record_symbol(model, tl_implementation_code(model->memory, witness.address, is_data));
        tl_member *requirement = thunk ? imported_requirement(model, thunk) : NULL;
        if (requirement && requirement->info.dispatch) {
            requirement->info.slot_offset = (int64_t)offset;
            add_witness(reading, requirement, witness.address, is_data, false);
        }
    }
}

// The conformance itself

static const char *context_text(tl_model *model, tl_pointer descriptor) {
    const tl_node *node = NULL;
    if (tl_pointer_is_null(descriptor))
        return "<not loaded>";
    return tl_model_check(model, tl_context_node(&model->namer, descriptor, &node, &model->error), NULL)
               ? tl_model_name_text(model, node)
               : NULL;
}

static const char *conforming_type_text(tl_model *model, const tl_conformance *record) {
    if (record->type_kind <= TL_TYPEREF_DESCRIPTOR_CELL || !record->type.address)
        return context_text(model, record->type);
    const char *name = record->type_kind == TL_TYPEREF_OBJC_NAME ? tl_memory_string(model->memory, record->type.address)
                                                                 : tl_map_get(&model->objc_names, record->type.address);
    const tl_node *node = name ? tl_objc_name_node(&model->trees, TL_NODE_CLASS, name) : NULL;
    if (!node)
        tl_model_check(model, tl_fail_record(&model->error, "class of the conformance", record->address), NULL);
    return node ? tl_model_name_text(model, node) : NULL;
}

static const tl_owner *protocol_of(tl_model *model, tl_address descriptor) {
    tl_owner *owner = descriptor ? tl_map_get(&model->owners, descriptor) : NULL;
    return owner && owner->info.kind == TALON_DECLARATION_PROTOCOL ? owner : NULL;
}

void tl_model_read_conformance(tl_model *model, const tl_image *image, tl_address descriptor) {
    reading reading = {.model = model, .image = image};
    const tl_conformance *record = &reading.record;
    if (!tl_model_check(model, tl_conformance_read(model->memory, descriptor, &reading.record, &model->error), NULL))
        return;
    const char *type = conforming_type_text(model, record), *protocol = context_text(model, record->protocol);
    if (!type || !protocol || !(reading.made = tl_model_alloc(model, sizeof *reading.made)))
        return;
    talon_conformance_info *info = &reading.made->info;
    const tl_node *actor = record->global_actor ? tl_model_type(model, record->global_actor, type) : NULL;
    *info = (talon_conformance_info){.type = type,
                                     .protocol = protocol,
                                     .global_actor = actor ? tl_model_type_text(model, actor) : NULL,
                                     .constraints = tl_model_constraints(model, record->conditions, type),
                                     .is_retroactive = record->is_retroactive,
                                     .is_instantiated = record->is_instantiated,
                                     .descriptor = descriptor,
                                     .table = record->table};
    if (record->type_kind <= TL_TYPEREF_DESCRIPTOR_CELL && record->type.address)
        reading.made->type = tl_map_get(&model->owners, record->type.address);
    if (reading.made->type)
        info->type = reading.made->type->info.name;
    if (reading.made->type && reading.made->type->info.kind != TALON_DECLARATION_PROTOCOL && !record->conditions.count)
        tl_model_append(model, &reading.made->type->protocols, protocol);

    const tl_owner *owner = protocol_of(model, record->protocol.address);
    if (owner)
        read_with_protocol(&reading, owner);
    else if (record->resilient_witnesses.count)
        read_resilient(&reading);
    else if (!record->is_instantiated || record->table_words > 1)
        read_by_symbols(&reading);
    TL_PUBLISH(info->witnesses, reading.witnesses);
    tl_model_append(model, &model->conformances, reading.made);
}

// Which methods the witnesses call

/// Whether a method's type can satisfy a requirement's, in which generic parameters stand for anything.
static bool may_satisfy(const tl_node *wanted, const tl_node *given) {
    if (!wanted || !given)
        return wanted == given;
    if (wanted->kind == TL_NODE_PARAMETER || wanted->kind == TL_NODE_MEMBER || given->kind == TL_NODE_PARAMETER ||
        given->kind == TL_NODE_OPAQUE_RESULT)
        return true;
    if (wanted->kind == TL_NODE_MODIFIED || given->kind == TL_NODE_MODIFIED)
        return may_satisfy(wanted->kind == TL_NODE_MODIFIED ? wanted->child[0] : wanted,
                           given->kind == TL_NODE_MODIFIED ? given->child[0] : given);
    if (wanted->kind != given->kind || wanted->count != given->count)
        return false;
    if (wanted->count == 0 || tl_node_is_nominal(wanted))
        return tl_node_equal(wanted, given);
    for (size_t i = 0; i < (wanted->kind == TL_NODE_FUNCTION_TYPE ? TL_FUNCTION_THROWN : wanted->count); i++)
        if (!may_satisfy(wanted->child[i], given->child[i]))
            return false;
    return true;
}

/// What must agree: all of a function's or property's type, but only the parameters of an init, which may be failable.
static const tl_node *compared_type(tl_arena *arena, const tl_member *member) {
    tl_symbol symbol;
    if (!member->described_by || !tl_symbol_read(arena, member->described_by, &symbol) || !symbol.source)
        return NULL;
    const tl_node *declaration = tl_node_storage(symbol.source);
    const tl_node *type =
        declaration->count > TL_DECLARED_TYPE ? tl_node_ungeneric(declaration->child[TL_DECLARED_TYPE]) : NULL;
    return type && type->kind == TL_NODE_FUNCTION_TYPE && member->info.kind == TALON_METHOD_INIT
               ? type->child[TL_FUNCTION_PARAMETERS]
               : type;
}

static bool satisfies(tl_model *model, const tl_member *method, const tl_member *requirement) {
    if ((method->info.traits ^ requirement->info.traits) & TALON_METHOD_IS_STATIC)
        return false;
    if (!method->info.declaration || strcmp(method->info.declaration, requirement->info.declaration) == 0)
        return method->info.declaration != NULL;
    tl_arena_reset(&model->scratch);
    const tl_node *wanted = tl_map_get(&model->compared, (uintptr_t)requirement);
    if (!wanted && (wanted = compared_type(&model->trees, requirement)))
        tl_model_put(model, &model->compared, (uintptr_t)requirement, wanted);
    const tl_node *given = compared_type(&model->scratch, method);
    return wanted && given && tl_model_spend(model, (uint64_t)wanted->weight + given->weight) &&
           may_satisfy(wanted, given);
}

static void mark_witness(tl_model *model, const tl_owner *type, const tl_member *requirement) {
    for (const tl_owner *owner = type; owner && tl_model_spend(model, 1); owner = owner->superclass) {
        bool found = false;
        size_t position = 0;
        for (tl_member *at; (at = tl_member_named(model, owner, requirement->info.member, &position));) {
            if (satisfies(model, at, requirement)) {
                at->info.dispatch |= TALON_DISPATCH_WITNESS;
                found = true;
            }
        }
        if (found)
            return;
    }
}

void tl_model_mark_witnesses(tl_model *model) {
    for (size_t i = 0; i < model->conformances.count; i++) {
        const conformance *each = model->conformances.items[i];
        const char *name = each->info.type;
        const tl_owner *type = each->type ? each->type : tl_map_get(&model->foreign, tl_hash(name, strlen(name)));
        for (size_t j = 0; type && j < each->info.witnesses.count; j++) {
            const talon_witness_info *witness = each->info.witnesses.items[j];
            if (witness->requirement && witness->requirement->declaration && !witness->is_default)
                mark_witness(model, type, (const tl_member *)witness->requirement);
        }
    }
}
