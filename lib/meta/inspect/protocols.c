// Protocols and their requirements.
#include "meta/inspect/model.h"

#include <stdio.h>

static const struct {
    talon_method_kind kind;
    const char *word;
} requirement_kinds[] = {
    [TL_WITNESS_FUNCTION] = {TALON_METHOD_FUNCTION, "method"}, [TL_WITNESS_INIT] = {TALON_METHOD_INIT, "init"},
    [TL_WITNESS_GETTER] = {TALON_METHOD_GETTER, "getter"},     [TL_WITNESS_SETTER] = {TALON_METHOD_SETTER, "setter"},
    [TL_WITNESS_READ] = {TALON_METHOD_READ, "read"},           [TL_WITNESS_MODIFY] = {TALON_METHOD_MODIFY, "modify"},
};

void tl_model_name_requirement(tl_model *model, tl_member *requirement, tl_address address) {
    const char *symbol = requirement->info.declaration ? NULL : tl_model_record_symbol(model, address);
    tl_symbol parsed;
    if (symbol && tl_model_parse(model, symbol, &parsed) &&
        (parsed.traits & (TL_SYMBOL_WITNESS_THUNK | TL_SYMBOL_METHOD_DESCRIPTOR)))
        tl_member_describe(model, requirement, requirement->owner->info.name, symbol, &parsed);
}

static tl_member *add_function(tl_model *model, tl_owner *owner, const tl_protocol_requirement *requirement,
                               uint32_t index) {
    char text[32];
    tl_member *member = tl_member_make(model);
    if (!member)
        return NULL;
    snprintf(text, sizeof text, "%s#%u", requirement_kinds[requirement->kind].word, index);
    tl_member_name(model, member, owner->info.name, text);
    member->info.kind = requirement_kinds[requirement->kind].kind;
    member->info.dispatch = TALON_DISPATCH_WITNESS;
    member->info.traits =
        (requirement->is_instance || requirement->kind == TL_WITNESS_INIT ? 0 : TALON_METHOD_IS_STATIC) |
        (requirement->is_async ? TALON_METHOD_IS_ASYNC : 0) | (requirement->fallback ? TALON_METHOD_HAS_DEFAULT : 0);
    member->info.slot_offset = (int64_t)tl_witness_offset(index);
    member->slot_order = index + 1;
    tl_member_add(model, owner, member);
    tl_model_name_requirement(model, member, requirement->address);
    return member;
}

/// Takes the next of the names that spaces separate. An associated type stands among the requirements as a member
/// that has only that name.
static tl_member *add_associated_type(tl_model *model, const char **names, tl_list *list) {
    const size_t length = strcspn(*names, " ");
    tl_member *member = tl_member_make(model);
    if (!member)
        return NULL;
    tl_text_append(&model->text, *names, length);
    *names += length + ((*names)[length] == ' ');
    member->info.member = tl_model_keep_text(model);
    tl_model_append(model, list, member->info.member);
    return member;
}

static void read_requirements(tl_model *model, tl_owner *owner, const tl_protocol *protocol) {
    const char *names = protocol->associated_names;
    tl_list associated = {0};
    owner->requirements = tl_model_alloc(model, (size_t)protocol->requirements.count * sizeof(tl_member *));
    if (!owner->requirements)
        return;
    owner->requirement_count = protocol->requirements.count;
    for (uint32_t i = 0; i < owner->requirement_count && model->status == TALON_OK; i++) {
        tl_protocol_requirement requirement = {0};
        if (!tl_model_check(model, tl_protocol_requirement_read(protocol, i, &requirement, &model->error),
                            owner->info.name))
            continue;
        if (requirement.is_function)
            owner->requirements[i] = add_function(model, owner, &requirement, i);
        else if (requirement.kind == TL_WITNESS_ASSOCIATED_TYPE)
            owner->requirements[i] = add_associated_type(model, &names, &associated);
    }
    TL_PUBLISH(owner->info.associated_types, associated);
}

/// What is required of Self itself is what the protocol inherits.
static void read_signature(tl_model *model, tl_owner *owner, const tl_protocol *protocol) {
    tl_list constraints = {0};
    for (uint32_t i = 0; i < protocol->signature.count && model->status == TALON_OK; i++) {
        const tl_node *node = tl_model_constraint(model, protocol->signature, i, owner->info.name);
        if (!node)
            continue;
        if (node->kind == TL_NODE_REQUIREMENT && node->child[0]->kind == TL_NODE_PARAMETER && node->child[1] &&
            node->variant != TL_REQUIREMENT_SAME_TYPE)
            tl_model_append(model, &owner->protocols, tl_model_type_text(model, node->child[1]));
        else
            tl_model_append_constraint(model, &constraints, node);
    }
    TL_PUBLISH(owner->info.constraints, constraints);
}

void tl_model_read_protocol(tl_model *model, tl_owner *owner) {
    tl_protocol protocol;
    if (!tl_model_check(model, tl_protocol_read(model->memory, owner->info.descriptor, &protocol, &model->error),
                        owner->info.name))
        return;
    read_signature(model, owner, &protocol);
    read_requirements(model, owner, &protocol);
}
