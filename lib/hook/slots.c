// A slot holds one of three things: what it started with, which leads to the entry; the chain's head, when the entry is
// not patched; or a replacement itself, when that is the only hook and takes every call on the class.
#include "hook/slots.h"

#include "meta/live.h"

static talon_status implementation_in(const tl_class_descriptor *cls, tl_address method, bool *found,
                                      tl_address *implementation, talon_error *error) {
    uint32_t index;
    *found = true;
    if (tl_class_method_index(cls, method, &index)) {
        tl_method_descriptor declared;
        TL_TRY(tl_method_descriptor_read(&tl_live_memory, method, &declared, error));
        *implementation = declared.implementation;
        return TALON_OK;
    }
    for (index = 0; index < cls->overrides.count; index++) {
        tl_override override;
        TL_TRY(tl_class_override(cls, index, &override, error));
        *implementation = override.implementation;
        if (override.base_method.address == method)
            return TALON_OK;
    }
    *found = false;
    return TALON_OK;
}

talon_status tl_slots_find_owner(tl_address descriptor, tl_address method, tl_address *owner,
                                 tl_address *implementation, talon_error *error) {
    for (int depth = 0; descriptor && depth < TL_CLASS_MAX_DEPTH; depth++) {
        tl_class_descriptor cls;
        bool found;
        TL_TRY(tl_class_read(&tl_live_memory, descriptor, &cls, error));
        TL_TRY(implementation_in(&cls, method, &found, implementation, error));
        *owner = descriptor;
        if (found)
            return TALON_OK;
        tl_pointer superclass;
        TL_TRY(tl_class_superclass(&cls, &superclass, error));
        descriptor = superclass.address;
    }
    return tl_fail(error, TALON_ERROR_NOT_FOUND, "no ancestor of the class declares the method");
}

talon_status tl_slots_describe(tl_address owner, tl_address method_owner, tl_address method, tl_slots *slots,
                               talon_error *error) {
    tl_class_descriptor declaring;
    tl_method_descriptor declared;
    tl_address implementation;
    *slots = (tl_slots){.method = method};
    TL_TRY(tl_class_read(&tl_live_memory, method_owner, &declaring, error));
    TL_TRY(tl_method_descriptor_read(&tl_live_memory, method, &declared, error));
    TL_TRY(tl_class_slot_offset(&declaring, method, &slots->offset, error));
    TL_TRY(tl_slots_find_owner(owner, method, &slots->owner, &implementation, error));
    slots->schema = tl_schema_of_slot(declared.discriminator, declared.is_data);
    slots->initial = (const void *)implementation;
    return TALON_OK;
}

static bool could_be_ours(const tl_chain *chain, const void *value) {
    if (value == chain->slots.initial || value == chain->head->value)
        return true;
    for (const tl_replacement *each = chain->replacements; each; each = each->next)
        if (value == each->value)
            return true;
    return false;
}

/// Goes by descriptors, since a hook class's own slot and a folded override hold the same values as an inherited one.
static bool inherits(const tl_slots *slots, tl_address descriptor) {
    tl_address owner, implementation;
    if (descriptor == slots->owner || !slots->method)
        return descriptor == slots->owner;
    return tl_slots_find_owner(descriptor, slots->method, &owner, &implementation, NULL) == TALON_OK &&
           owner == slots->owner;
}

talon_status tl_slots_queue(const tl_chain *chain, size_t count, const tl_hook_node *alone, tl_transaction *transaction,
                            bool *is_settled, talon_error *error) {
    const tl_slots *slots = &chain->slots;
    *is_settled = true;
    if (!slots->initial)
        return TALON_OK;
    const tl_replacement *shortcut = alone ? tl_hook_node_shortcut(alone) : NULL;
    const void *otherwise = count > 0 && !chain->entry ? chain->head->value : slots->initial;
    tl_live_classes classes = {0};
    const talon_status status = tl_live_classes_below(slots->owner, &classes, error);
    for (size_t i = 0; status == TALON_OK && i < classes.count; i++) {
        const tl_live_class *cls = &classes.items[i];
        void **slot = tl_live_slot_at(cls->metadata, slots->offset);
        const void *value = tl_pointer_strip(__atomic_load_n(slot, __ATOMIC_RELAXED));
        const bool takes_all = shortcut && (!alone->only_class || tl_live_inherits(cls->metadata, alone->only_class));
        const void *wanted = takes_all ? shortcut->value : otherwise;
        *is_settled &= cls->state != TL_CLASS_INITIALIZING;
        if (value == wanted || !could_be_ours(chain, value) || !inherits(slots, cls->descriptor))
            continue;
        tl_transaction_store_signed(transaction, slot, wanted, slots->schema);
        *is_settled = false;
    }
    TL_ARRAY_FREE(&classes);
    return status;
}
