// A class's slots: those that it inherits, overrides and adds, each joined to the member that a symbol made.
#include "meta/inspect/model.h"

#include <stdio.h>

/// Sorts the slots that a class adds after those that it overrides, where no offset says so.
static const uint32_t unplaced_order = UINT32_C(1) << 30;

typedef struct slot {
    uint64_t key; ///< The method descriptor that introduces it, or the hash of that one's symbol; 0 if unknown.
    int64_t offset;
    tl_member *member;
    size_t name_length;
} slot;

typedef struct vtable {
    tl_model *model;
    tl_owner *owner;
    tl_class_descriptor cls;
} vtable;

static const struct {
    talon_method_kind kind;
    const char *word;
} method_kinds[] = {
    [TL_METHOD_FUNCTION] = {TALON_METHOD_FUNCTION, "method"}, [TL_METHOD_INIT] = {TALON_METHOD_INIT, "init"},
    [TL_METHOD_GETTER] = {TALON_METHOD_GETTER, "getter"},     [TL_METHOD_SETTER] = {TALON_METHOD_SETTER, "setter"},
    [TL_METHOD_MODIFY] = {TALON_METHOD_MODIFY, "modify"},     [TL_METHOD_READ] = {TALON_METHOD_READ, "read"},
};

/// The key of the function that a method descriptor's symbol stands for.
static uint64_t descriptor_key(const char *symbol) {
    const size_t length = strlen(symbol), suffix = strlen("Tq");
    return tl_model_symbol_key(symbol, length > suffix ? length - suffix : length);
}

static tl_member *add_numbered(vtable *table, const char *word, uint32_t index) {
    char text[32];
    tl_member *member = tl_member_make(table->model);
    if (!member)
        return NULL;
    snprintf(text, sizeof text, "%s#%u", word, index);
    tl_member_name(table->model, member, table->owner->info.name, text);
    tl_member_add(table->model, table->owner, member);
    return member;
}

/// A member of this class that is declared as `symbol` is, whichever class that belongs to.
static tl_member *add_described(vtable *table, const char *symbol) {
    tl_symbol parsed;
    tl_member *member = tl_model_parse(table->model, symbol, &parsed) ? tl_member_make(table->model) : NULL;
    if (member) {
        tl_member_describe(table->model, member, table->owner->info.name, symbol, &parsed);
        tl_member_add(table->model, table->owner, member);
    }
    return member;
}

static slot *occupy(tl_model *model, tl_member *member, uint64_t key, int64_t offset, uint32_t order) {
    slot *made = tl_model_alloc(model, sizeof *made);
    if (made)
        *made = (slot){key, offset, member, strlen(member->info.name)};
    // An override whose convention differs from its base's has a slot of its own too, and goes by that.
    if (!member->slot_order) {
        member->slot_order = offset == TALON_NOT_KNOWN ? order : (uint32_t)(offset / TL_WORD) + 1;
        member->info.slot_offset = offset;
        member->info.dispatch = TALON_DISPATCH_VTABLE;
    }
    return made;
}

static void take_traits(tl_member *member, const tl_method_descriptor *method) {
    member->info.kind = method_kinds[method->kind].kind;
    member->info.traits |= (method->is_instance || method->kind == TL_METHOD_INIT ? 0 : TALON_METHOD_IS_STATIC) |
                           (method->is_async ? TALON_METHOD_IS_ASYNC : 0);
}

static void implement(vtable *table, tl_member *member, tl_address implementation, bool is_data) {
    if (!implementation)
        member->info.traits |= TALON_METHOD_IS_DELETED;
    else if (!member->info.entry.address)
        tl_member_place(table->model, member, &member->info.entry,
                        tl_implementation_code(table->model->memory, implementation, is_data));
}

/// The one member without a slot whose entry is at `code` and, if that is given, has this name.
static tl_member *free_member_at(const vtable *table, tl_address code, const char *name) {
    tl_member *found = NULL;
    for (tl_member *at = code ? tl_member_at(table->model, table->owner, code) : NULL;
         at && tl_model_spend(table->model, 1); at = at->next_at_address) {
        if (!at->info.entry.symbol || at->slot_order || (name && strcmp(at->info.member, name) != 0))
            continue;
        if (found)
            return NULL;
        found = at;
    }
    return found;
}

// The class's own slots

static tl_member *own_member(vtable *table, const tl_method_descriptor *method, uint32_t index) {
    tl_model *model = table->model;
    const char *symbol = tl_model_record_symbol(model, method->address);
    tl_member *member =
        symbol ? tl_map_get(&model->by_symbol, descriptor_key(symbol))
               : free_member_at(table, tl_implementation_code(model->memory, method->implementation, method->is_data),
                                NULL);
    if (member && member->owner == table->owner && member->info.kind == method_kinds[method->kind].kind)
        return member;
    member = symbol ? add_described(table, symbol) : NULL;
    return member ? member : add_numbered(table, method_kinds[method->kind].word, index);
}

static void read_methods(vtable *table) {
    tl_model *model = table->model;
    int64_t base = 0;
    const talon_status status = tl_class_base_offset(&table->cls, &base, &model->error);
    if (status != TALON_ERROR_NOT_FOUND)
        tl_model_check(model, status, table->owner->info.name);
    for (uint32_t i = 0; i < table->cls.methods.count && model->status == TALON_OK; i++) {
        tl_method_descriptor method;
        const tl_address address = tl_class_method_address(&table->cls, i);
        if (!tl_model_check(model, tl_method_descriptor_read(model->memory, address, &method, &model->error),
                            table->owner->info.name))
            continue;
        tl_member *member = own_member(table, &method, i);
        if (!member)
            return;
        take_traits(member, &method);
        member->info.traits |= method.is_dynamic ? TALON_METHOD_IS_DYNAMIC : 0;
        implement(table, member, method.implementation, method.is_data);
        if (table->cls.nominal.superclass_link)
            member->info.relative_slot_offset = ((int64_t)table->cls.vtable_words + i) * TL_WORD;
        const int64_t offset =
            status == TALON_OK ? base + ((int64_t)table->cls.vtable_words + i) * TL_WORD : TALON_NOT_KNOWN;
        tl_model_append(model, &table->owner->slots, occupy(model, member, address, offset, unplaced_order + i));
        tl_model_put(model, &model->slot_indexes, address, (const void *)table->owner->slots.count);
    }
}

// Inherited slots

/// The words of static metadata that the class has from its ancestors.
static tl_range inherited_words(const vtable *table) {
    const uint64_t start = tl_class_metadata_offset(table->model->memory, TL_CLASS_METADATA_SIZE);
    int64_t end = 0;
    if (!table->owner->info.metadata || tl_class_members_offset(&table->cls, &end, NULL) != TALON_OK ||
        (uint64_t)end <= start || !tl_memory_bytes(table->model->memory, table->owner->info.metadata, (uint64_t)end) ||
        !tl_model_spend(table->model, (uint64_t)end))
        return (tl_range){0};
    return (tl_range){table->owner->info.metadata + start, (uint64_t)end - start};
}

/// With its superclass in another file, a class still has that one's methods in its static metadata, by symbol.
static void inherit_imported(vtable *table) {
    tl_model *model = table->model;
    const tl_range words = inherited_words(table);
    for (tl_address at = words.start; tl_range_contains(words, at); at += TL_WORD) {
        tl_pointer pointer;
        tl_symbol symbol;
        if (!tl_memory_pointer(model->memory, at, &pointer) || !pointer.symbol ||
            !tl_model_parse(model, pointer.symbol, &symbol) || !symbol.owner)
            continue;
        tl_member *member = tl_member_make(model);
        if (!member)
            return;
        tl_member_describe(model, member, NULL, pointer.symbol, &symbol);
        tl_model_append(model, &table->owner->slots,
                        occupy(model, member, 0, (int64_t)(at - table->owner->info.metadata), 0));
    }
}

static void inherit(vtable *table) {
    tl_owner *owner = table->owner;
    const tl_list *inherited = owner->superclass ? &owner->superclass->slots : NULL;
    if (!inherited && !table->model->memory->live)
        inherit_imported(table);
    if (!inherited || !inherited->count ||
        !tl_model_reserve(table->model, &owner->slots, inherited->count + table->cls.methods.count))
        return;
    memcpy((void *)owner->slots.items, (const void *)inherited->items, inherited->count * sizeof *inherited->items);
    owner->slots.count = inherited->count;
}

/// Where the slot with this key, or else with this offset, is among the class's, from 1; otherwise 0.
static size_t find_slot(const vtable *table, uint64_t key, int64_t offset) {
    const tl_list *slots = &table->owner->slots;
    const size_t position = key ? (uintptr_t)tl_map_get(&table->model->slot_indexes, key) : 0;
    if (position)
        return position <= slots->count && ((const slot *)slots->items[position - 1])->key == key ? position : 0;
    for (size_t i = 0; i < slots->count && tl_model_spend(table->model, 1); i++) {
        const slot *each = slots->items[i];
        if (key ? each->key == key : each->offset == offset)
            return i + 1;
    }
    return 0;
}

// Overrides

/// The offset of the one inherited slot that holds `implementation`, for a base class that is in another file.
static int64_t find_offset(const vtable *table, tl_address implementation) {
    const tl_range words = implementation ? inherited_words(table) : (tl_range){0};
    int64_t found = TALON_NOT_KNOWN;
    for (tl_address at = words.start; tl_range_contains(words, at); at += TL_WORD) {
        tl_pointer pointer;
        if (!tl_memory_pointer(table->model->memory, at, &pointer) || pointer.address != implementation)
            continue;
        if (found != TALON_NOT_KNOWN)
            return TALON_NOT_KNOWN;
        found = (int64_t)(at - table->owner->info.metadata);
    }
    return found;
}

/// The member that a slot reaches through a thunk, or whose code has other names too.
static tl_member *member_behind(vtable *table, tl_address code, const tl_member *base) {
    tl_model *model = table->model;
    const char *thunk = tl_model_record_symbol(model, code);
    tl_symbol parsed;
    tl_member wanted = {.info = base->info};
    if (thunk && tl_model_parse(model, thunk, &parsed))
        tl_member_describe(model, &wanted, "", thunk, &parsed);
    size_t position = 0;
    for (tl_member *at;
         wanted.info.declaration && (at = tl_member_named(model, table->owner, wanted.info.member, &position));)
        if (at->info.declaration && strcmp(at->info.declaration, wanted.info.declaration) == 0)
            return at;
    return NULL;
}

static tl_member *overriding_member(vtable *table, tl_address code, const tl_member *base, uint32_t index) {
    tl_member *member = free_member_at(table, code, base->info.declaration ? base->info.member : NULL);
    if (!member)
        member = member_behind(table, code, base);
    if (!member && base->described_by)
        member = add_described(table, base->described_by);
    return member ? member : add_numbered(table, "override", index);
}

/// Describes the overridden method, as far as its slot, its descriptor or that one's symbol tell. Returns whether the
/// slot holds a function pointer record.
static bool describe_base(vtable *table, const tl_override *override, const slot *inherited, tl_member *base) {
    tl_model *model = table->model;
    tl_symbol parsed;
    tl_method_descriptor method;
    if (inherited)
        *base = *inherited->member;
    else if (override->base_method.symbol && tl_model_parse(model, override->base_method.symbol, &parsed))
        tl_member_describe(model, base, "", override->base_method.symbol, &parsed);
    if (override->base_method.address &&
        tl_model_check(model,
                       tl_method_descriptor_read(model->memory, override->base_method.address, &method, &model->error),
                       table->owner->info.name)) {
        take_traits(base, &method);
        return method.is_data;
    }
    // A getter's symbol does not say whether it is async.
    return (base->info.traits & TALON_METHOD_IS_ASYNC) ||
           !tl_image_code_at(table->owner->image, override->implementation).size;
}

static void read_override(vtable *table, const tl_override *override, uint32_t index) {
    tl_model *model = table->model;
    tl_list *slots = &table->owner->slots;
    const char *symbol = override->base_method.symbol;
    const uint64_t key = symbol ? descriptor_key(symbol) : override->base_method.address;
    size_t position = find_slot(table, key, 0);
    const slot *inherited = position ? slots->items[position - 1] : NULL;
    const int64_t offset = inherited ? inherited->offset : find_offset(table, override->implementation);
    if (!position && offset != TALON_NOT_KNOWN)
        position = find_slot(table, 0, offset);

    tl_member base = {.info = {.name = "", .member = ""}};
    const bool is_data = describe_base(table, override, inherited, &base);
    const tl_address code = tl_implementation_code(model->memory, override->implementation, is_data);
    tl_member *member = overriding_member(table, code, &base, index);
    if (!member)
        return;
    if (!member->info.declaration) {
        member->info.kind = base.info.kind;
        member->info.traits |= base.info.traits & (TALON_METHOD_IS_STATIC | TALON_METHOD_IS_ASYNC);
    }
    member->info.traits |=
        TALON_METHOD_IS_OVERRIDE | (is_data && member->info.kind == TALON_METHOD_GETTER ? TALON_METHOD_IS_ASYNC : 0);
    if (!member->slot_order)
        implement(table, member, override->implementation, is_data);
    if (code && code != member->info.entry.address)
        member->info.traits |= TALON_METHOD_HAS_THUNK;
    const slot *made = occupy(model, member, key, offset, index + 1);
    if (position && made)
        slots->items[position - 1] = made;
    else
        tl_model_append(model, slots, made);
}

static void read_overrides(vtable *table) {
    tl_model *model = table->model;
    for (uint32_t i = 0; i < table->cls.overrides.count && tl_model_spend(model, TL_OVERRIDE_SIZE); i++) {
        tl_override override = {0};
        if (tl_model_check(model, tl_class_override(&table->cls, i, &override, &model->error),
                           table->owner->info.name) &&
            !tl_pointer_is_null(override.base_method))
            read_override(table, &override, i);
    }
}

// Deinitializers and initializers

static tl_address find_destructor(const vtable *table) {
    const tl_nominal *nominal = &table->cls.nominal;
    const tl_memory *memory = table->model->memory;
    tl_pointer pointer = {0};
    if (table->owner->info.metadata)
        tl_memory_pointer(memory, table->owner->info.metadata - (uint64_t)-TL_METADATA_DESTRUCTOR, &pointer);
    else if (nominal->context.generics.pattern)
        tl_memory_relative(memory, nominal->context.generics.pattern + TL_GENERIC_CLASS_PATTERN_DESTRUCTOR,
                           &pointer.address);
    else if (nominal->lazy_pattern)
        tl_memory_relative(memory, nominal->lazy_pattern + TL_CLASS_PATTERN_DESTRUCTOR, &pointer.address);
    return pointer.address;
}

/// The runtime calls the deallocating deinit through the word that precedes the value witnesses.
static void read_deinit(vtable *table) {
    const tl_address destructor = find_destructor(table);
    size_t position = 0;
    tl_member *member = tl_member_named(table->model, table->owner, "deinit", &position);
    if (!destructor || (!member && !(member = tl_member_make(table->model))))
        return;
    if (!member->owner) {
        tl_member_name(table->model, member, table->owner->info.name, "deinit");
        member->info.kind = TALON_METHOD_DEINIT;
        member->info.declaration = "deinit";
        tl_member_add(table->model, table->owner, member);
    }
    implement(table, member, destructor, false);
    member->slot_order = UINT32_MAX;
    member->info.slot_offset = TL_METADATA_DESTRUCTOR;
    member->info.dispatch = TALON_DISPATCH_VTABLE;
}

void tl_model_read_vtable(tl_model *model, tl_owner *owner) {
    vtable table = {.model = model, .owner = owner};
    if (owner->is_damaged || tl_class_read(model->memory, owner->info.descriptor, &table.cls, NULL) != TALON_OK)
        return;
    inherit(&table);
    read_methods(&table);
    read_overrides(&table);
    read_deinit(&table);
}

void tl_model_list_inherited(tl_model *model, tl_owner *owner) {
    const tl_list slots = owner->slots;
    tl_list inherited = {0};
    if (!owner->has_subclasses) {
        inherited = (tl_list){.items = slots.items, .capacity = slots.capacity};
        owner->slots = (tl_list){0};
    }
    if (!owner->info.superclass || !tl_model_reserve(model, &inherited, slots.count))
        return;
    for (size_t i = 0; i < slots.count; i++) {
        const slot *each = slots.items[i];
        if (each->member->owner != owner && tl_model_spend(model, each->name_length))
            inherited.items[inherited.count++] = each->member;
    }
    TL_PUBLISH(owner->info.inherited, inherited);
}

/// Whether the class adds a slot for an init, or else for a method that is no override.
static bool adds_slot(const tl_owner *owner, bool for_init) {
    for (size_t i = 0; i < owner->members.count; i++) {
        const talon_method_info *method = owner->members.items[i];
        if ((method->dispatch & TALON_DISPATCH_VTABLE) && method->kind != TALON_METHOD_DEINIT &&
            (for_init ? method->kind == TALON_METHOD_INIT
                      : method->kind != TALON_METHOD_INIT && !(method->traits & TALON_METHOD_IS_OVERRIDE)))
            return true;
    }
    return false;
}

/// Whether the non-allocating entry would be here if there were one. An optimiser or linker drops those that it can.
static bool keeps_inner_entry(const tl_owner *owner, const talon_method_info *init) {
    return (init->traits & TALON_METHOD_IS_EXPORTED) && owner->image && !owner->image->is_executable;
}

/// A designated init has a non-allocating entry, and a slot unless the optimiser has pruned a private class's vtable.
void tl_model_classify_initializers(tl_owner *owner) {
    const bool needs_required = owner->has_subclasses || adds_slot(owner, false),
               inits_have_slots = adds_slot(owner, true);
    for (size_t i = 0; i < owner->members.count; i++) {
        talon_method_info *init = (talon_method_info *)owner->members.items[i];
        if (init->kind != TALON_METHOD_INIT)
            continue;
        const bool has_slot = init->dispatch & TALON_DISPATCH_VTABLE;
        const bool is_convenience = init->entry.symbol && !init->inner.symbol && !init->selector &&
                                    (keeps_inner_entry(owner, init) || (!has_slot && inits_have_slots));
        if (is_convenience)
            init->traits |= TALON_METHOD_IS_CONVENIENCE;
        if (has_slot && (is_convenience || (needs_required && (init->dispatch & TALON_DISPATCH_WITNESS))))
            init->traits |= TALON_METHOD_IS_REQUIRED;
    }
    for (size_t i = 0; owner->superclass && i < owner->slots.count && i < owner->superclass->slots.count; i++) {
        const slot *base = owner->superclass->slots.items[i], *own = owner->slots.items[i];
        if (own != base)
            own->member->info.traits |= base->member->info.traits & TALON_METHOD_IS_REQUIRED;
    }
}
