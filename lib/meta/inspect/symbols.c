// What an image's symbols add to its metadata. Most symbols name nothing that is listed here, so their last letters
// decide which are worth parsing.
#include "mangle/node.h"
#include "meta/inspect/model.h"

/// Stands in `records` for an address that several symbols share, as folded thunks do.
static const char shared[] = "";

enum {
    CACHE_LINE = 64,
    SYMBOL_BATCH = 32,  ///< So many names are fetched from memory together.
    FUNCTIONS_AHEAD = 4 ///< A name is fetched so many functions before it is parsed.
};

typedef struct function_symbol {
    const char *name;
    tl_address address;
    uint32_t length;
    bool is_global;
} function_symbol;

typedef struct record_symbol {
    const char *name;
    tl_address address;
} record_symbol;

typedef struct reading {
    tl_model *model;
    tl_type_finder *finder;
    bool members_only;
    TL_ARRAY(function_symbol) functions;
    TL_ARRAY(record_symbol) records;
    tl_list addressors;          ///< The mutable addressors of types' variables.
    const function_symbol *last; ///< The function that `symbol` and `owner` describe, if any.
    tl_symbol symbol;
    tl_owner *owner;
} reading;

static bool ends_with(const char *name, size_t length, const char suffix[static 2]) {
    return name[length - 2] == suffix[0] && name[length - 1] == suffix[1];
}

static bool is_init_or_deinit(const char *name, size_t length) {
    return length > 2 && name[length - 2] == 'f' && strchr("CcDd", name[length - 1]);
}

static bool may_be_function(const char *name, size_t length) {
    const size_t end = length - (name[length - 1] == 'Z');
    const bool is_accessor = name[end - 2] == 'v' || name[end - 2] == 'i';
    return name[end - 1] == 'F' || is_accessor || is_init_or_deinit(name, end) || ends_with(name, end, "au") ||
           ends_with(name, end, "lu");
}

uint64_t tl_model_symbol_key(const char *symbol, size_t length) {
    return tl_hash(symbol, length - is_init_or_deinit(symbol, length));
}

const char *tl_model_record_symbol(const tl_model *model, tl_address address) {
    const char *name = address ? tl_map_get(&model->records, address) : NULL;
    return name == shared ? NULL : name;
}

bool tl_model_parse(tl_model *model, const char *text, tl_symbol *symbol) {
    tl_arena_reset(&model->scratch);
    return tl_model_spend(model, strlen(text)) && tl_symbol_read(&model->scratch, text, symbol) && symbol->source &&
           symbol->source == symbol->entity && symbol->kind >= TL_DECLARATION_FUNCTION &&
           symbol->kind <= TL_DECLARATION_ACCESSOR;
}

static const char *descriptor_symbol(void *model, tl_address descriptor) {
    return tl_model_record_symbol(model, descriptor);
}

static void note_record(reading *reading, const tl_image_symbol *symbol) {
    if (!TL_PUSH(&reading->records, (record_symbol){symbol->name, symbol->address}))
        tl_model_check(reading->model, TALON_ERROR_NO_MEMORY, NULL);
}

/// All at once, so that the map is built only at its final size.
static void index_records(reading *reading) {
    tl_model *model = reading->model;
    if (!tl_map_reserve(&model->records, reading->records.count))
        tl_model_check(model, TALON_ERROR_NO_MEMORY, NULL);
    for (size_t i = 0; i < reading->records.count && model->status == TALON_OK; i++) {
        const record_symbol *record = &reading->records.items[i];
        const char *earlier = tl_map_get(&model->records, record->address);
        tl_model_put(model, &model->records, record->address,
                     earlier && strcmp(earlier, record->name) != 0 ? shared : record->name);
    }
    TL_ARRAY_FREE(&reading->records);
}

static void keep_for_objc(tl_model *model, tl_image_symbol symbol) {
    if (model->memory->target.objc_interop && !TL_PUSH(&model->objc_symbols, symbol))
        tl_model_check(model, TALON_ERROR_NO_MEMORY, NULL);
}

static void sort_symbol(reading *reading, const tl_image_symbol *symbol) {
    const char *name = symbol->name;
    const size_t length = strnlen(name, TL_MANGLING_MAX);
    if (length < 5 || !tl_model_spend(reading->model, length / TL_WORD))
        return;
    const bool may_be_clone = symbol->is_function && name[length - 2] == '_';
    if (ends_with(name, length, "To") || ends_with(name, length, "Tq") || may_be_clone)
        keep_for_objc(reading->model, *symbol);
    if (ends_with(name, length, "TW") || ends_with(name, length, "Tq") || ends_with(name, length, "Mn") ||
        ends_with(name, length, "Mp") || ends_with(name, length, "TV"))
        note_record(reading, symbol);
    else if (ends_with(name, length, "Ma") && symbol->is_global)
        tl_model_put(reading->model, &reading->model->accessors, symbol->address, name);
    else if (symbol->is_function && may_be_function(name, length) &&
             !TL_PUSH(&reading->functions,
                      (function_symbol){name, symbol->address, (uint32_t)length, symbol->is_global}))
        tl_model_check(reading->model, TALON_ERROR_NO_MEMORY, NULL);
}

/// A client keeps copies of the library functions that it may inline, and of the accessors of imported C types.
static bool is_library_copy(const tl_symbol *symbol, const function_symbol *function) {
    const tl_node *module = tl_symbol_module(symbol);
    return !function->is_global && module && (tl_node_has_text(module, "Swift") || tl_node_has_text(module, "__C"));
}

static tl_owner *owner_of(reading *reading, const tl_symbol *symbol, const function_symbol *function) {
    tl_model *model = reading->model;
    tl_address descriptor = 0;
    const talon_status status = tl_type_finder_find(reading->finder, symbol->owner, &descriptor, NULL);
    if (status == TALON_ERROR_NO_MEMORY)
        tl_model_check(model, status, NULL);
    tl_owner *owner = descriptor ? tl_map_get(&model->owners, descriptor) : NULL;
    if (owner && owner->info.kind != TALON_DECLARATION_PROTOCOL)
        return owner;
    if (reading->members_only || (!owner && is_library_copy(symbol, function)))
        return NULL;
    return tl_model_extension(model, symbol->owner);
}

/// A property's accessors follow one another, and differ in one letter. So the last one's tree and owner serve again.
static bool reuse_last(reading *reading, const function_symbol *function) {
    const function_symbol *last = reading->last;
    const size_t letter = function->length - 1 - (function->name[function->length - 1] == 'Z');
    const char kind = function->name[letter];
    if (!last || last->length != function->length || last->is_global != function->is_global ||
        reading->symbol.kind != TL_DECLARATION_ACCESSOR || !strchr("gsM", kind) || !strchr("gsM", last->name[letter]) ||
        memcmp(last->name, function->name, letter) != 0)
        return false;
    const tl_node *storage = tl_node_storage(reading->symbol.source);
    tl_node *accessor = tl_node_with_child(&reading->model->scratch, reading->symbol.source, 0, storage);
    if (!accessor)
        return false;
    reading->symbol.accessor = kind == 'g' ? TL_ACCESSOR_GET : kind == 's' ? TL_ACCESSOR_SET : TL_ACCESSOR_MODIFY;
    accessor->variant = (uint8_t)reading->symbol.accessor;
    reading->symbol.entity = reading->symbol.source = accessor;
    return true;
}

/// Sets `symbol` and `owner`. False if the function is not one to list.
static bool identify(reading *reading, const function_symbol *function) {
    const tl_symbol *symbol = &reading->symbol;
    if (reuse_last(reading, function))
        return true;
    reading->last = NULL;
    if (!tl_model_parse(reading->model, function->name, &reading->symbol) || !tl_symbol_is_entry(symbol) ||
        !symbol->owner)
        return false;
    const bool is_member = tl_node_is_nominal(tl_node_unbound(symbol->owner));
    reading->owner = is_member ? owner_of(reading, symbol, function) : NULL;
    if (!reading->owner &&
        (symbol->owner->kind != TL_NODE_MODULE || reading->members_only || is_library_copy(symbol, function)))
        return false;
    reading->last = function;
    return true;
}

static tl_member *declare(reading *reading, const function_symbol *function) {
    tl_model *model = reading->model;
    tl_member *member = identify(reading, function) ? tl_member_make(model) : NULL;
    if (!member)
        return NULL;
    tl_member_describe(model, member, reading->owner ? reading->owner->info.name : NULL, function->name,
                       &reading->symbol);
    member->info.dispatch = TALON_DISPATCH_DIRECT;
    tl_member_add(model, reading->owner, member);
    if (reading->owner && ends_with(function->name, function->length, "au") &&
        tl_node_storage(reading->symbol.source)->kind == TL_NODE_VARIABLE)
        tl_model_append(model, &reading->addressors, member);
    // Vtables and trampolines lead only to the members of classes, and only those have two entries.
    const talon_declaration_kind kind = reading->owner ? reading->owner->info.kind : TALON_DECLARATION_STRUCT;
    if (kind == TALON_DECLARATION_CLASS || kind == TALON_DECLARATION_EXTENSION ||
        member->info.kind == TALON_METHOD_DEINIT)
        tl_model_put(model, &model->by_symbol, tl_model_symbol_key(function->name, function->length), member);
    return member;
}

static void add_function(reading *reading, const function_symbol *function) {
    tl_model *model = reading->model;
    tl_member *member = is_init_or_deinit(function->name, function->length)
                            ? tl_map_get(&model->by_symbol, tl_model_symbol_key(function->name, function->length))
                            : NULL;
    if (!member && !(member = declare(reading, function)))
        return;
    const bool is_inner =
        ends_with(function->name, function->length, "fc") || ends_with(function->name, function->length, "fd");
    talon_entry *entry = is_inner ? &member->info.inner : &member->info.entry;
    entry->symbol = function->name;
    tl_member_place(model, member, entry, function->address);
    if (member->owner && member->owner->info.kind != TALON_DECLARATION_STRUCT &&
        member->owner->info.kind != TALON_DECLARATION_ENUM)
        keep_for_objc(model,
                      (tl_image_symbol){.name = function->name, .address = function->address, .is_function = true});
    if (function->is_global && !is_inner)
        member->info.traits |= TALON_METHOD_IS_EXPORTED;
}

/// The addressor that initializes a static variable is mangled as if it were an instance's. The rare instance variable
/// that declares an addressor is told by its getter.
static void classify_addressor(tl_model *model, tl_member *addressor) {
    const char *name = addressor->info.member, *dot = strrchr(name, '.');
    if (!dot)
        return;
    tl_text_append(&model->text, name, (size_t)(dot + 1 - name));
    tl_text_add(&model->text, tl_accessor_name(TL_ACCESSOR_GET));
    const char *getter = tl_model_keep_text(model);
    bool has_getter = false, has_static_getter = false;
    size_t position = 0;
    for (const tl_member *at; (at = tl_member_named(model, addressor->owner, getter, &position));) {
        has_getter = true;
        has_static_getter |= (at->info.traits & TALON_METHOD_IS_STATIC) != 0;
    }
    if (has_static_getter || !has_getter)
        addressor->info.traits |= TALON_METHOD_IS_STATIC;
}

static bool may_be_local(const char *symbol) {
    for (const char *at = symbol; (at = strchr(at, 'L')); at++)
        if (at[1 + strspn(at + 1, "0123456789")] == '_')
            return true;
    return false;
}

/// A descriptor does not know the function that its type is local to.
static void name_local_types(tl_model *model, const tl_image *image) {
    for (size_t i = 0; i < model->types.count; i++) {
        tl_owner *owner = (tl_owner *)model->types.items[i];
        const char *symbol = owner->image == image ? tl_model_record_symbol(model, owner->info.descriptor) : NULL;
        tl_arena_reset(&model->scratch);
        const tl_node *root =
            symbol && may_be_local(symbol) ? tl_demangle_symbol(&model->scratch, symbol, strlen(symbol)) : NULL;
        const tl_node *type = root && root->kind == TL_NODE_DERIVED && root->count ? root->child[0] : NULL;
        const tl_node *at = type;
        while (at && at->count && !tl_node_is_declaration(at))
            at = at->child[0];
        if (at && tl_node_is_declaration(at) && tl_model_spend(model, type->weight)) {
            tl_context_name(&model->text, type);
            owner->info.name = tl_model_keep_text(model);
        }
    }
}

static bool may_fit_any(const tl_list *queries, const char *name) {
    for (size_t i = 0; i < queries->count; i++)
        if (tl_query_may_fit(queries->items[i], name))
            return true;
    return false;
}

static void prefetch_name(const char *name) {
    __builtin_prefetch(name);
    __builtin_prefetch((const char *)((uintptr_t)name + CACHE_LINE));
}

static void sort_symbols(reading *reading, const tl_list *only) {
    tl_symbol_iterator iterator = tl_symbols_begin(reading->finder->image, TALON_SYMBOLS_DEFINED);
    tl_image_symbol batch[SYMBOL_BATCH];
    for (size_t count = SYMBOL_BATCH; count == SYMBOL_BATCH && reading->model->status == TALON_OK;) {
        for (count = 0; count < SYMBOL_BATCH && tl_symbols_next(&iterator, &batch[count]); count++)
            prefetch_name(batch[count].name);
        for (size_t i = 0; i < count; i++)
            if (batch[i].name[0] == '$' && (!only || may_fit_any(only, batch[i].name)))
                sort_symbol(reading, &batch[i]);
    }
}

void tl_model_read_symbols(tl_model *model, tl_type_finder *finder, const tl_list *only) {
    reading reading = {.model = model, .finder = finder, .members_only = only != NULL};
    finder->symbol_at = descriptor_symbol;
    finder->context = model;
    sort_symbols(&reading, only);
    index_records(&reading);
    name_local_types(model, finder->image);
    const size_t count = reading.functions.count;
    for (size_t i = 0; i < count && model->status == TALON_OK; i++) {
        if (i + FUNCTIONS_AHEAD < count)
            prefetch_name(reading.functions.items[i + FUNCTIONS_AHEAD].name);
        add_function(&reading, &reading.functions.items[i]);
    }
    TL_ARRAY_FREE(&reading.functions);
    for (size_t i = 0; i < reading.addressors.count; i++)
        classify_addressor(model, (tl_member *)reading.addressors.items[i]);
}
