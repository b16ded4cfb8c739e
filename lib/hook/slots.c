// A slot never holds a replacement itself. The compiler takes a vtable to be constant, and keeps a slot's value in a
// register across any call, so whatever a slot has once held must stay right after the hooks change.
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

/// Goes by descriptors, since an override that the linker folded has the same address as an inherited method.
static bool inherits(const tl_slots *slots, tl_address descriptor) {
    tl_address owner, implementation;
    if (descriptor == slots->owner || !slots->method)
        return descriptor == slots->owner;
    return tl_slots_find_owner(descriptor, slots->method, &owner, &implementation, NULL) == TALON_OK &&
           owner == slots->owner;
}

talon_status tl_slots_queue(const tl_chain *chain, bool is_hooked, tl_transaction *transaction, bool *is_settled,
                            talon_error *error) {
    const tl_slots *slots = &chain->slots;
    const void *from = is_hooked ? slots->initial : chain->head->value;
    const void *to = is_hooked ? chain->head->value : slots->initial;
    tl_live_classes classes = {0};
    const talon_status status = tl_live_classes_below(slots->owner, &classes, error);
    *is_settled = true;
    for (size_t i = 0; status == TALON_OK && i < classes.count; i++) {
        const tl_live_class *cls = &classes.items[i];
        void **slot = tl_live_slot_at(cls->metadata, slots->offset);
        *is_settled &= cls->state != TL_CLASS_INITIALIZING;
        if (tl_pointer_strip(__atomic_load_n(slot, __ATOMIC_RELAXED)) != from || !inherits(slots, cls->descriptor))
            continue;
        tl_transaction_store_signed(transaction, slot, to, slots->schema);
        *is_settled = false;
    }
    TL_ARRAY_FREE(&classes);
    return status;
}
