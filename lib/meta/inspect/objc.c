// Objective-C classes, categories and protocols. What belongs to a Swift class joins that class's members.
#include "meta/objc.h"

#include "meta/inspect/model.h"

_Static_assert((int)TALON_OBJC_OVERRIDE == TL_OBJC_OVERRIDE && (int)TALON_OBJC_EXPOSED == TL_OBJC_EXPOSED &&
                   (int)TALON_OBJC_DYNAMIC == TL_OBJC_DYNAMIC,
               "the public bits are the reader's");

/// "__C.NSView", or the Swift name that a mangled one spells.
static const char *readable_name(tl_model *model, tl_node_kind kind, const char *name) {
    const tl_node *node = tl_model_spend(model, strlen(name)) ? tl_objc_name_node(&model->trees, kind, name) : NULL;
    return node ? tl_model_name_text(model, node) : name;
}

static tl_member *add_by_selector(tl_model *model, tl_owner *owner, const tl_objc_method *method) {
    tl_member *member = tl_member_make(model);
    if (!member)
        return NULL;
    tl_member_name(model, member, owner->info.name, method->selector);
    if (!method->exposure) {
        tl_text_format(&model->text, "%c %s", method->is_class_method ? '+' : '-', method->selector);
        member->info.declaration = tl_model_keep_text(model);
    }
    member->info.traits = method->is_class_method ? TALON_METHOD_IS_STATIC : 0;
    tl_member_add(model, owner, member);
    return member;
}

/// The optimiser may have left nothing of a Swift method but its trampoline.
static tl_member *member_by_symbol(tl_model *model, tl_owner *owner, const char *trampoline) {
    const size_t length = strlen(trampoline), suffix = strlen("To");
    tl_member *member =
        length > suffix ? tl_map_get(&model->by_symbol, tl_model_symbol_key(trampoline, length - suffix)) : NULL;
    tl_symbol parsed;
    if (member)
        return member->info.selector ? NULL : member;
    if (!tl_model_parse(model, trampoline, &parsed) || !(member = tl_member_make(model)))
        return NULL;
    tl_member_describe(model, member, owner->info.name, trampoline, &parsed);
    tl_member_add(model, owner, member);
    return member;
}

static tl_member *member_for(tl_model *model, tl_owner *owner, const tl_objc_method *method) {
    tl_member *member = method->trampoline_symbol ? member_by_symbol(model, owner, method->trampoline_symbol) : NULL;
    if (!member && method->body) {
        member = tl_member_at(model, owner, method->body);
        if (member && (member->info.selector || member->next_at_address))
            member = NULL;
    }
    if (!member && (member = add_by_selector(model, owner, method)))
        member->info.entry.address = method->body;
    return member;
}

static void add_method(tl_model *model, tl_owner *owner, tl_objc_method record) {
    const tl_objc_method *method = &record;
    // The compiler's own .cxx_construct and .cxx_destruct stand for no Swift method.
    if (record.selector[0] == '.')
        record.exposure = 0;
    tl_member *member = tl_model_spend(model, strlen(method->selector) + strlen(method->types))
                            ? member_for(model, owner, method)
                            : NULL;
    if (!member)
        return;
    talon_method_info *info = &member->info;
    info->selector = method->selector;
    info->objc_types = *method->types ? method->types : NULL;
    info->trampoline = method->implementation;
    info->objc_roles = method->exposure;
    info->objc_role = method->exposure ? tl_objc_exposure_text(method->exposure) : NULL;
    info->dispatch |= TALON_DISPATCH_OBJC;
    if (method->exposure != TL_OBJC_EXPOSED)
        info->dispatch &= ~(uint32_t)TALON_DISPATCH_DIRECT;
    info->traits |= (method->exposure == TL_OBJC_OVERRIDE ? TALON_METHOD_IS_OVERRIDE : 0) |
                    (method->exposure == TL_OBJC_DYNAMIC ? TALON_METHOD_IS_DYNAMIC : 0) |
                    (method->is_optional ? TALON_METHOD_IS_OPTIONAL : 0);
}

/// Whether a class's layout stays as it was compiled, since all its ancestors are here but NSObject.
static bool has_fixed_layout(tl_model *model, const tl_objc_container *cls) {
    const tl_objc_container *root = cls;
    for (unsigned depth = 0; root->base && depth < TL_CLASS_MAX_DEPTH && tl_model_spend(model, 1); depth++) {
        if (root->base->descriptor || root->base->instance_size > root->instance_start)
            return false;
        root = root->base;
    }
    return !root->base && (!root->base_name || strcmp(root->base_name, "NSObject") == 0);
}

static void add_ivars(tl_model *model, tl_owner *owner, const tl_objc_container *cls) {
    const bool is_fixed = has_fixed_layout(model, cls);
    tl_list fields = {0};
    for (size_t i = 0; i < cls->ivar_count; i++) {
        const tl_objc_ivar *ivar = &cls->ivars[i];
        talon_field_info *field = tl_model_alloc(model, sizeof *field);
        if (!field || !tl_model_spend(model, strlen(ivar->name) + strlen(ivar->type)))
            return;
        const int64_t offset = ivar->has_offset ? (int64_t)ivar->offset : TALON_NOT_KNOWN;
        *field = (talon_field_info){.name = ivar->name,
                                    .type = *ivar->type ? ivar->type : NULL,
                                    .offset = is_fixed ? offset : TALON_NOT_KNOWN,
                                    .compiled_offset = offset,
                                    .is_var = true,
                                    .is_reference = ivar->type[0] == '@'};
        tl_model_append(model, &fields, field);
    }
    TL_PUBLISH(owner->info.fields, fields);
    if (is_fixed)
        owner->info.size = cls->instance_size;
}

static tl_owner *declare(tl_model *model, const tl_objc_container *container) {
    const char *base = container->base_name ? readable_name(model, TL_NODE_CLASS, container->base_name) : NULL;
    const bool is_class = container->kind == TL_OBJC_CLASS, is_category = container->kind == TL_OBJC_CATEGORY;
    const char *name = is_category ? (base ? base : "<not loaded>")
                                   : readable_name(model, is_class ? TL_NODE_CLASS : TL_NODE_PROTOCOL, container->name);
    tl_owner *owner = tl_model_owner(model, &model->objc,
                                     is_class      ? TALON_DECLARATION_OBJC_CLASS
                                     : is_category ? TALON_DECLARATION_OBJC_CATEGORY
                                                   : TALON_DECLARATION_OBJC_PROTOCOL,
                                     name);
    if (!owner)
        return NULL;
    owner->info.objc_name = container->name;
    if (is_class) {
        owner->info.superclass = base;
        owner->info.metadata = container->address;
        add_ivars(model, owner, container);
    }
    return owner;
}

static void add_container(tl_model *model, const tl_objc_container *container) {
    tl_owner *owner = container->descriptor ? tl_map_get(&model->owners, container->descriptor) : NULL;
    if (container->kind == TL_OBJC_CLASS) {
        tl_model_put(model, &model->objc_names, container->address, container->name);
        if (owner && *container->name)
            owner->info.objc_name = container->name;
    }
    if (!owner && !(owner = declare(model, container)))
        return;
    for (size_t i = 0; i < container->protocol_count && model->status == TALON_OK; i++)
        tl_model_append(model, &owner->protocols, readable_name(model, TL_NODE_PROTOCOL, container->protocols[i]));
    for (size_t i = 0; i < container->method_count && model->status == TALON_OK; i++)
        add_method(model, owner, container->methods[i]);
    // A Swift extension of another file's class is a category too, and its members are listed already.
    if (owner->info.kind == TALON_DECLARATION_OBJC_CATEGORY && container->method_count && !owner->members.count &&
        !owner->protocols.count && model->status == TALON_OK)
        model->objc.count--;
}

static int compare_symbols(const void *left, const void *right) {
    const tl_image_symbol *a = left, *b = right;
    return a->address != b->address ? (a->address > b->address) - (a->address < b->address) : strcmp(a->name, b->name);
}

void tl_model_read_objc(tl_model *model, const tl_image *image) {
    const tl_objc_symbols symbols = {model->objc_symbols.items, model->objc_symbols.count};
    tl_objc_metadata metadata;
    if (symbols.count > 1)
        qsort(model->objc_symbols.items, symbols.count, sizeof *symbols.items, compare_symbols);
    if (model->status != TALON_OK ||
        !tl_model_check(model, tl_objc_read_among(model->arena, image, &symbols, &metadata, &model->error), NULL))
        return;
    for (size_t i = 0; i < metadata.container_count && model->status == TALON_OK; i++)
        add_container(model, &metadata.containers[i]);
    for (size_t i = 0; i < metadata.problem_count; i++)
        tl_model_check(model, tl_fail(&model->error, TALON_ERROR_MALFORMED, "%s", metadata.problems[i]), NULL);
}
