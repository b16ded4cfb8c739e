// Methods: their names and declarations, and finding them again.
#include "mangle/node.h"
#include "mangle/signature.h"
#include "meta/inspect/model.h"

tl_member *tl_member_make(tl_model *model) {
    tl_member *member = tl_model_alloc(model, sizeof *member);
    if (member)
        member->info = (talon_method_info){
            .name = "", .member = "", .slot_offset = TALON_NOT_KNOWN, .relative_slot_offset = TALON_NOT_KNOWN};
    return member;
}

/// `model->text` holds the name, whose member begins at `start`.
static void keep_name(tl_model *model, tl_member *member, size_t start) {
    member->info.name = tl_model_keep_text(model);
    member->info.member = member->info.name + (*member->info.name ? start : 0);
}

static size_t begin_name(tl_model *model, const char *owner_name) {
    tl_text_add(&model->text, owner_name);
    tl_text_put(&model->text, '.');
    return model->text.length;
}

void tl_member_name(tl_model *model, tl_member *member, const char *owner_name, const char *text) {
    const size_t start = begin_name(model, owner_name);
    tl_text_add(&model->text, text);
    keep_name(model, member, start);
}

// Declarations

static talon_method_kind kind_of(const tl_symbol *symbol) {
    if (symbol->kind != TL_DECLARATION_ACCESSOR)
        return symbol->kind == TL_DECLARATION_INITIALIZER     ? TALON_METHOD_INIT
               : symbol->kind == TL_DECLARATION_DEINITIALIZER ? TALON_METHOD_DEINIT
                                                              : TALON_METHOD_FUNCTION;
    switch (symbol->accessor) {
    case TL_ACCESSOR_GET: return TALON_METHOD_GETTER;
    case TL_ACCESSOR_SET: return TALON_METHOD_SETTER;
    case TL_ACCESSOR_MODIFY:
    case TL_ACCESSOR_YIELDING_MUTATE: return TALON_METHOD_MODIFY;
    case TL_ACCESSOR_READ:
    case TL_ACCESSOR_YIELDING_BORROW: return TALON_METHOD_READ;
    default: return TALON_METHOD_OTHER_ACCESSOR;
    }
}

/// Appends the member's name up to its labels.
static void print_base_name(tl_text *out, const tl_member *member) {
    const char *labels = strrchr(member->info.member, '(');
    tl_text_append(out, member->info.member,
                   labels ? (size_t)(labels - member->info.member) : strlen(member->info.member));
}

static void print_constraints(tl_text *out, const tl_node *generics) {
    for (size_t i = 1; i < generics->count; i++) {
        tl_text_add(out, i > 1 ? ", " : "");
        tl_node_print(out, generics->child[i], TL_PRINT_SOURCE);
    }
}

/// As source has it: with no empty result, and with the extension's constraints left to the extension.
static void print_signature(tl_text *out, const tl_signature *signature) {
    static const char no_result[] = " -> ()";
    const size_t length = sizeof no_result - 1;
    const tl_node *extension = signature->extension_generics;
    const size_t start = out->length;
    tl_signature_print(out, signature);
    if (extension && extension->count > 1) {
        const size_t end = out->length;
        print_constraints(out, extension);
        out->length = out->failed ? start : end - (out->length - end) - strlen(" where ");
    }
    if (tl_node_equal(signature->result, &tl_empty_tuple) && out->length - start > length &&
        memcmp(out->bytes + out->length - length, no_result, length) == 0)
        out->length -= length;
}

/// The signature of a subscript is that of its getter, whichever accessor this is.
static void print_accessor(tl_model *model, const tl_member *member, const tl_symbol *symbol) {
    tl_text *out = &model->text;
    const tl_node *storage = symbol->source->child[0];
    if (storage->kind == TL_NODE_VARIABLE) {
        tl_text_add(out, "var ");
        tl_node_print(out, storage->child[TL_DECLARED_NAME], TL_PRINT_SOURCE);
        tl_text_add(out, ": ");
        tl_node_print(out, storage->child[TL_DECLARED_TYPE], TL_PRINT_SOURCE);
    } else {
        tl_symbol getter = *symbol;
        tl_node *accessor = tl_node_make(&model->scratch, TL_NODE_ACCESSOR, 1, &storage);
        tl_signature signature;
        getter.accessor = TL_ACCESSOR_GET;
        getter.entity = getter.source = accessor;
        tl_text_add(out, "subscript");
        if (accessor && tl_signature_read(&model->scratch, &getter, &signature, NULL) == TALON_OK)
            print_signature(out, &signature);
    }
    tl_text_add(out, " { ");
    tl_text_add(out, member->info.kind == TALON_METHOD_GETTER   ? "get"
                     : member->info.kind == TALON_METHOD_SETTER ? "set"
                                                                : tl_accessor_name(symbol->accessor));
    tl_text_add(out, " }");
}

/// An initializer consumes its arguments without saying so.
static void drop_default_ownership(tl_model *model, tl_signature *signature) {
    tl_parameter *parameters = tl_arena_array(&model->scratch, signature->parameter_count + 1, sizeof *parameters);
    if (!tl_model_check(model, parameters ? TALON_OK : TALON_ERROR_NO_MEMORY, NULL))
        return;
    for (size_t i = 0; i < signature->parameter_count; i++) {
        parameters[i] = signature->parameters[i];
        if (parameters[i].ownership == TL_OWNERSHIP_OWNED)
            parameters[i].ownership = TL_OWNERSHIP_BORROWED;
    }
    signature->parameters = parameters;
}

/// An initializer's result is its own type, or an optional of that.
static void print_function(tl_model *model, const tl_member *member, const tl_symbol *symbol) {
    tl_text *out = &model->text;
    tl_signature signature;
    const bool is_known = tl_signature_read(&model->scratch, symbol, &signature, NULL) == TALON_OK;
    if (member->info.kind == TALON_METHOD_INIT) {
        const bool is_failable = is_known && tl_node_is_standard(signature.result, "Optional") &&
                                 !(symbol->owner && tl_node_is_standard(symbol->owner, "Optional"));
        tl_text_add(out, is_failable ? "init?" : "init");
        signature.result = &tl_empty_tuple;
        if (is_known)
            drop_default_ownership(model, &signature);
    } else {
        tl_text_add(out, "func ");
        print_base_name(out, member);
    }
    if (is_known)
        print_signature(out, &signature);
}

static const char *extension_constraints(tl_model *model, const tl_node *declaration) {
    const tl_node *context = tl_node_context(declaration);
    const tl_node *generics = context && context->kind == TL_NODE_EXTENSION ? context->child[2] : NULL;
    if (!generics || generics->count < 2)
        return NULL;
    print_constraints(&model->text, generics);
    return tl_model_keep_text(model);
}

void tl_member_describe(tl_model *model, tl_member *member, const char *owner_name, const char *text,
                        const tl_symbol *symbol) {
    talon_method_info *info = &member->info;
    if (!tl_model_spend(model, symbol->source->weight))
        return;
    member->described_by = text;
    if (!owner_name && symbol->owner)
        tl_context_name(&model->text, symbol->owner);
    const size_t start = begin_name(model, owner_name ? owner_name : "");
    tl_symbol_name(&model->text, symbol, TL_SPELL_MEMBER);
    keep_name(model, member, start);
    info->kind = kind_of(symbol);
    info->traits |= (symbol->traits & TL_SYMBOL_STATIC ? TALON_METHOD_IS_STATIC : 0) |
                    (symbol->traits & TL_SYMBOL_ASYNC ? TALON_METHOD_IS_ASYNC : 0);
    if (info->kind == TALON_METHOD_DEINIT) {
        info->declaration = "deinit";
        return;
    }
    if (symbol->kind == TL_DECLARATION_ACCESSOR)
        print_accessor(model, member, symbol);
    else
        print_function(model, member, symbol);
    info->declaration = tl_model_keep_text(model);
    info->constraints = extension_constraints(model, symbol->source);
}

// Finding members

enum {
    HASHES_PER_LINE = 16 ///< Of a processor's cache.
};

static uint64_t key_in(const tl_owner *owner, uint64_t value) {
    return ((uintptr_t)owner * UINT64_C(0x9e3779b97f4a7c15) ^ value) | UINT64_C(1) << 63;
}

tl_member *tl_member_at(const tl_model *model, const tl_owner *owner, tl_address address) {
    return tl_map_get(&model->by_address, key_in(owner, address));
}

static uint32_t name_hash(const char *member) {
    return (uint32_t)tl_hash(member, strlen(member));
}

tl_member *tl_member_named(tl_model *model, const tl_owner *owner, const char *member, size_t *position) {
    const uint32_t hash = name_hash(member);
    const size_t count = owner->name_hashes ? owner->members.count : 0;
    if (!tl_model_spend(model, (count - *position) / HASHES_PER_LINE + 1))
        return NULL;
    for (size_t i = *position; i < count; i++) {
        tl_member *candidate = (tl_member *)owner->members.items[i];
        if (owner->name_hashes[i] == hash && strcmp(candidate->info.member, member) == 0) {
            *position = i + 1;
            return candidate;
        }
    }
    return NULL;
}

void tl_member_add(tl_model *model, tl_owner *owner, tl_member *member) {
    member->owner = owner;
    if (!owner) {
        tl_model_append(model, &model->functions, member);
        return;
    }
    const size_t count = owner->members.count, capacity = owner->members.capacity;
    tl_model_append(model, &owner->members, member);
    if (owner->members.capacity != capacity) {
        uint32_t *hashes = tl_model_alloc(model, owner->members.capacity * sizeof *hashes);
        if (hashes && owner->name_hashes)
            memcpy(hashes, owner->name_hashes, count * sizeof *hashes);
        owner->name_hashes = hashes;
    }
    if (owner->name_hashes && owner->members.count > count)
        owner->name_hashes[count] = name_hash(member->info.member);
}

void tl_member_place(tl_model *model, tl_member *member, talon_entry *entry, tl_address address) {
    const bool is_new = !entry->address;
    entry->address = address;
    // Only a class's tables refer to its methods by address.
    if (!is_new || !address || entry != &member->info.entry || !member->owner ||
        member->owner->info.kind != TALON_DECLARATION_CLASS)
        return;
    member->next_at_address = tl_member_at(model, member->owner, address);
    tl_model_put(model, &model->by_address, key_in(member->owner, address), member);
}

// Order

static uint64_t first_address(const tl_member *member) {
    const talon_method_info *info = &member->info;
    return info->entry.address ? info->entry.address : info->inner.address ? info->inner.address : info->trampoline;
}

/// Compilers lay code out in the order of the source.
static int compare_members(const void *left, const void *right) {
    const tl_member *a = *(const tl_member *const *)left, *b = *(const tl_member *const *)right;
    const uint32_t a_order = a->slot_order - 1, b_order = b->slot_order - 1;
    if (a_order != b_order)
        return a_order < b_order ? -1 : 1;
    if (first_address(a) != first_address(b))
        return first_address(a) < first_address(b) ? -1 : 1;
    const int by_name = strcmp(a->info.member, b->info.member);
    return by_name || !a->info.declaration || !b->info.declaration ? by_name
                                                                   : strcmp(a->info.declaration, b->info.declaration);
}

void tl_members_sort(tl_list *members) {
    // The sort would wait for memory one member at a time.
    for (size_t i = 0; i < members->count; i++) {
        const tl_member *member = members->items[i];
        __builtin_prefetch(&member->info.entry);
        __builtin_prefetch(&member->slot_order);
    }
    if (members->count > 1)
        qsort((void *)members->items, members->count, sizeof *members->items, compare_members);
}

void tl_members_finish(tl_owner *owner) {
    tl_members_sort(&owner->members);
    TL_PUBLISH(owner->info.methods, owner->members);
    TL_PUBLISH(owner->info.protocols, owner->protocols);
}
