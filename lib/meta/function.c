// From a name or an address to a function. Symbols are tried first; then what the named type inherits, requires or has
// only in its metadata.
#include "meta/function.h"

#include "image/live.h"
#include "meta/descriptor.h"
#include "meta/function_parts.h"
#include "meta/lookup.h"
#include "meta/names.h"

enum {
    MAX_ALIASES = 256
};

static const tl_memory *memory_of(const tl_lookup *self) {
    return self->scope ? self->scope->memory : &tl_live_memory;
}

// By address and by slot

typedef struct pick {
    tl_lookup *lookup;
    const tl_query *query; ///< What to pick, unless `address` says. With neither, the first.
    tl_address address;
    tl_function *function;
    size_t count;
} pick;

static bool is_wanted(const pick *self, const tl_function *function) {
    if (self->query)
        return tl_query_fit_text(self->query, function->code.name) == TL_FIT_EXACT;
    return !self->address || function->code.entry == self->address || function->async_pointer == self->address;
}

static talon_status pick_first(const tl_function *function, void *context) {
    pick *self = context;
    if (self->count > 0 || !is_wanted(self, function))
        return TALON_OK;
    self->count = 1;
    *self->function = *function;
    self->function->code.name = tl_arena_copy(self->lookup->arena, function->code.name, strlen(function->code.name));
    return self->function->code.name ? TALON_OK : tl_fail_memory(self->lookup->error);
}

/// The symbols at `address`, without empty functions that happen to lie where a real one starts.
static size_t aliases_at(const tl_image *image, tl_address address, tl_image_symbol symbols[MAX_ALIASES]) {
    const size_t found = tl_symbols_at(image, address, symbols, MAX_ALIASES);
    const size_t count = found < MAX_ALIASES ? found : MAX_ALIASES;
    size_t sized = 0;
    for (size_t i = 0; i < count; i++)
        if (symbols[i].size > 0)
            symbols[sized++] = symbols[i];
    return sized > 0 ? sized : count;
}

/// The function of the symbol at `address`. `*is_found` is false if there is none.
static talon_status find_at_symbol(tl_lookup *self, const tl_image *image, tl_address address, tl_function *function,
                                   bool *is_found) {
    tl_image_symbol symbols[MAX_ALIASES];
    const size_t count = aliases_at(image, address, symbols);
    tl_symbol chosen = {0};
    const char *mangled = NULL;
    for (size_t i = 0; i < count && !tl_symbol_is_entry(&chosen); i++) {
        tl_symbol symbol;
        if (tl_symbol_read(self->arena, symbols[i].name, &symbol) && symbol.source &&
            (!chosen.source || tl_symbol_is_entry(&symbol))) {
            chosen = symbol;
            mangled = symbols[i].name;
        }
    }
    *is_found = chosen.source != NULL;
    return *is_found ? tl_lookup_source(self, image, mangled, function) : TALON_OK;
}

/// Among the functions at an override's address, which the linker may have folded, the one that is that override.
static talon_status find_override_symbol(tl_lookup *self, const tl_image *image, const tl_class_descriptor *cls,
                                         tl_address method, tl_function *function, bool *is_found) {
    tl_override record;
    tl_method_descriptor base;
    if (!tl_class_find_override(cls, method, &record) || !record.implementation)
        return TALON_OK;
    TL_TRY(tl_method_descriptor_read(image->memory, method, &base, self->error));
    const tl_address entry = tl_implementation_code(image->memory, record.implementation, base.is_data);
    tl_image_symbol symbols[MAX_ALIASES];
    const size_t count = aliases_at(image, entry, symbols);
    for (size_t i = 0; i < count && !*is_found; i++) {
        tl_symbol symbol;
        if (!tl_symbol_read(self->arena, symbols[i].name, &symbol) || !symbol.source)
            continue;
        TL_TRY(tl_lookup_source(self, image, symbols[i].name, function));
        *is_found = function->owner == cls->nominal.context.address &&
                    (function->method == method || (symbol.traits & TL_SYMBOL_VTABLE_THUNK));
        // Where the body was inlined into its thunk, the thunk is all there is.
        if (*is_found && !function->code.entry && (symbol.traits & TL_SYMBOL_VTABLE_THUNK)) {
            tl_function_set_implementation(function, record.implementation, base.is_data);
            function->code.mangled = symbols[i].name;
            function->code.traits |= TL_SYMBOL_VTABLE_THUNK;
        }
    }
    return TALON_OK;
}

static talon_status find_of_method(tl_lookup *self, const tl_image *image, tl_address owner, tl_address method,
                                   tl_function *function) {
    tl_class_descriptor cls;
    uint32_t index;
    bool is_found = false;
    TL_TRY(tl_class_read(image->memory, owner, &cls, self->error));
    self->likely_owner = owner;
    TL_TRY(tl_class_method_index(&cls, method, &index)
               ? find_at_symbol(self, image, method, function, &is_found)
               : find_override_symbol(self, image, &cls, method, function, &is_found));
    if (is_found)
        return TALON_OK;
    pick search = {.lookup = self, .function = function};
    TL_TRY(tl_described_each(image, (tl_described_filter){owner, method}, pick_first, &search, self->error));
    if (search.count == 0)
        return tl_fail(self->error, TALON_ERROR_NOT_FOUND, "%s neither declares nor overrides the method at %#llx",
                       cls.nominal.context.name, (unsigned long long)method);
    return TALON_OK;
}

// Members of a named type

/// A name cut into "static ", the type, and ".price(_:)".
typedef struct member_name {
    int lead_length;
    tl_address owner;
    const char *member;
} member_name;

/// Finds the longest start of the name that is a type. `parts->owner` stays 0 if there is none.
static talon_status split_name(tl_lookup *self, const char *name, member_name *parts) {
    const size_t lead = strncmp(name, "static ", 7) == 0 ? 7 : strncmp(name, "class ", 6) == 0 ? 6 : 0;
    char *type = tl_arena_alloc(self->arena, strlen(name) + 1);
    if (!type)
        return tl_fail_memory(self->error);
    *parts = (member_name){.lead_length = (int)lead};
    size_t length = 0, depth = 0;
    for (const char *at = name + lead; *at && (depth > 0 || *at != '('); at++) {
        if (*at == '.' && depth == 0) {
            tl_address descriptor;
            type[length] = '\0';
            const talon_status status = tl_descriptor_named(self->scope, type, &descriptor, NULL);
            if (status == TALON_ERROR_NO_MEMORY)
                return tl_fail_memory(self->error);
            if (status == TALON_OK)
                *parts = (member_name){(int)lead, descriptor, at};
        }
        depth += *at == '<';
        if (depth == 0)
            type[length++] = *at;
        depth -= *at == '>' && depth > 0 && at[-1] != '-';
    }
    return TALON_OK;
}

static talon_status name_in(tl_lookup *self, const char *name, const member_name *parts, tl_address owner,
                            const char **renamed) {
    tl_text text = {0};
    tl_text_append(&text, name, (size_t)parts->lead_length);
    const talon_status status = tl_qualified_name(memory_of(self), owner, &text, self->error);
    tl_text_add(&text, parts->member);
    *renamed = text.failed ? NULL : tl_arena_copy(self->arena, tl_text_string(&text), text.length);
    tl_text_free(&text);
    return status != TALON_OK || *renamed ? status : tl_fail_memory(self->error);
}

static const tl_image *image_of(const tl_lookup *self, tl_address address) {
    return self->scope ? tl_image_near(self->scope, address) : tl_image_containing(address);
}

static tl_address superclass_of(const tl_lookup *self, tl_address descriptor) {
    tl_class_descriptor cls;
    tl_pointer superclass = {0};
    if (tl_class_read(memory_of(self), descriptor, &cls, NULL) != TALON_OK ||
        tl_class_superclass(&cls, &superclass, NULL) != TALON_OK)
        return 0;
    return superclass.address;
}

/// An override that has no symbol, because it was stripped or deleted, still takes the place of what it overrides.
static talon_status take_nearest_override(tl_lookup *self, tl_address named, tl_function *function) {
    tl_address at = named;
    for (size_t depth = 0; function->method && at && at != function->owner && depth < TL_CLASS_MAX_DEPTH; depth++) {
        tl_class_descriptor cls;
        tl_override record;
        const tl_image *image = image_of(self, at);
        TL_TRY(tl_class_read(memory_of(self), at, &cls, self->error));
        if (image && tl_class_find_override(&cls, function->method, &record)) {
            const tl_function base = *function;
            TL_TRY(find_of_method(self, image, at, base.method, function));
            if (!function->symbol && base.symbol) {
                function->symbol = base.symbol;
                function->owner = base.owner;
            }
            break;
        }
        at = superclass_of(self, at);
    }
    function->named_owner = named;
    return TALON_OK;
}

static talon_status find_described(tl_lookup *self, const char *name, tl_address owner) {
    const tl_image *image = image_of(self, owner);
    pick search = {.lookup = self, .function = &self->found[0]};
    if (!image || (tl_image_has_local_symbols(image) && !strchr(name, '#')))
        return TALON_OK;
    TL_TRY(tl_query_make(self->arena, name, TL_QUERY_NAME, &search.query, self->error));
    TL_TRY(tl_described_each(image, (tl_described_filter){.owner = owner}, pick_first, &search, self->error));
    self->count = search.count;
    return TALON_OK;
}

static talon_status find_inherited(tl_lookup *self, const char *name, const member_name *parts) {
    tl_address at = parts->owner;
    for (size_t depth = 0; at && self->count == 0 && depth < TL_CLASS_MAX_DEPTH; depth++) {
        const char *renamed = NULL;
        TL_TRY(name_in(self, name, parts, at, &renamed));
        self->owner = memory_of(self)->live ? at : 0;
        if (strcmp(renamed, name) != 0)
            TL_TRY(tl_lookup_name(self, renamed));
        self->owner = 0;
        if (self->count == 0 && (strchr(renamed, '#') || strcmp(parts->member, ".deinit") == 0))
            TL_TRY(find_described(self, renamed, at));
        at = superclass_of(self, at);
    }
    for (size_t i = 0; i < self->count; i++)
        TL_TRY(take_nearest_override(self, parts->owner, &self->found[i]));
    if (self->count > 0)
        return TALON_OK;
    const char *own_name = NULL;
    TL_TRY(name_in(self, name, parts, parts->owner, &own_name));
    return find_described(self, own_name, parts->owner);
}

static bool is_protocol(const tl_lookup *self, tl_address descriptor) {
    tl_context context;
    return descriptor && tl_context_read(memory_of(self), descriptor, &context, NULL) == TALON_OK &&
           context.kind == TL_CONTEXT_PROTOCOL;
}

/// Finds a requirement that has no symbol, and joins it with its default if that was found.
static talon_status find_requirement(tl_lookup *self, const char *name, tl_address protocol) {
    const tl_query *query = NULL;
    tl_function requirement;
    bool is_found = false;
    TL_TRY(tl_query_make(self->arena, name, TL_QUERY_NAME, &query, self->error));
    TL_TRY(tl_requirement_find(self->arena, self->scope, protocol, query, &requirement, &is_found, self->error));
    if (!is_found)
        return TALON_OK;
    if (self->count == 0) {
        self->found[self->count++] = requirement;
        return TALON_OK;
    }
    if (!tl_is_default_of(self->found[0].symbol, requirement.symbol))
        return tl_fail(self->error, TALON_ERROR_AMBIGUOUS,
                       "%s fits both a requirement and an overload of it in an extension; add the types", name);
    tl_function_join_requirement(&self->found[0], requirement.method);
    return TALON_OK;
}

static talon_status fail_unknown(tl_lookup *self, const char *name, const member_name *parts) {
    if (!self->error)
        return TALON_ERROR_NOT_FOUND;
    const tl_image *home = parts->owner ? image_of(self, parts->owner) : NULL;
    const bool is_stripped = home && !tl_image_has_local_symbols(home);
    tl_suggestions suggestions;
    tl_suggestions_init(&suggestions, name);
    for (const tl_image *image = tl_scope_next(self->scope, NULL); image; image = tl_scope_next(self->scope, image))
        if (self->scope || image == home || !tl_image_is_system(image))
            tl_code_suggest(image, &suggestions);
    tl_text text = {0};
    tl_suggestions_print(&text, &suggestions);
    if (is_stripped)
        tl_text_format(&text, " (%s is stripped; talon dump shows the names that are left)", home->path);
    else if (parts->owner && text.length == 0)
        tl_text_add(&text, "; if the source has it, the optimiser inlined it everywhere or deleted it");
    tl_fail(self->error, TALON_ERROR_NOT_FOUND, "no function is named %s in %s%s", name,
            self->scope ? self->scope->path : "this process", tl_text_string(&text));
    tl_text_free(&text);
    return TALON_ERROR_NOT_FOUND;
}

static talon_status find_named(tl_lookup *self, const char *name) {
    if (!self->scope)
        TL_TRY(tl_images_refresh(self->error));
    TL_TRY(tl_lookup_name(self, name));
    const bool is_mangled = tl_is_swift_symbol(name);
    if (self->count == 1 && !is_mangled && !self->found[0].is_requirement && is_protocol(self, self->found[0].owner))
        return find_requirement(self, name, self->found[0].owner);
    if (self->count > 0)
        return TALON_OK;
    member_name parts = {0};
    if (!is_mangled)
        TL_TRY(split_name(self, name, &parts));
    if (is_protocol(self, parts.owner))
        TL_TRY(find_requirement(self, name, parts.owner));
    else if (parts.owner)
        TL_TRY(find_inherited(self, name, &parts));
    return self->count > 0 ? TALON_OK : fail_unknown(self, name, &parts);
}

talon_status tl_function_find(tl_arena *arena, const tl_image *image, const char *name, tl_function *function,
                              talon_error *error) {
    tl_lookup self = {.arena = arena, .scope = image, .error = error};
    const talon_status status = tl_lookup_end(&self, find_named(&self, name));
    if (status == TALON_OK)
        *function = self.found[0];
    return status;
}

static talon_status find_member(tl_lookup *self, const talon_type *type, const char *member) {
    const member_name parts = {0, (uintptr_t)tl_type_descriptor(type), tl_arena_format(self->arena, ".%s", member)};
    const char *name = NULL;
    if (!parts.member)
        return tl_fail_memory(self->error);
    if (!parts.owner)
        return tl_fail(self->error, TALON_ERROR_UNSUPPORTED, "%s has no Swift members", talon_type_name(type));
    TL_TRY(tl_images_refresh(self->error));
    // Only what an extension in another module adds makes it read every image.
    self->stays_home = true;
    TL_TRY(find_inherited(self, "", &parts));
    self->stays_home = false;
    if (self->count == 0)
        TL_TRY(find_inherited(self, "", &parts));
    if (self->count > 0)
        return TALON_OK;
    TL_TRY(name_in(self, "", &parts, parts.owner, &name));
    return fail_unknown(self, name, &parts);
}

talon_status tl_function_find_member(tl_arena *arena, const talon_type *type, const char *member, tl_function *function,
                                     talon_error *error) {
    tl_lookup self = {.arena = arena, .error = error};
    const talon_status status = tl_lookup_end(&self, find_member(&self, type, member));
    if (status == TALON_OK)
        *function = self.found[0];
    return status;
}

talon_status tl_function_find_group(tl_arena *arena, const tl_image *image, const char *name,
                                    const tl_function **functions, size_t *count, talon_error *error) {
    tl_lookup self = {.arena = arena, .scope = image, .error = error, .wants_group = true};
    TL_TRY(tl_lookup_end(&self, find_named(&self, name)));
    tl_function *copy = tl_arena_array(arena, self.count, sizeof *copy);
    if (!copy)
        return tl_fail_memory(error);
    *functions = memcpy(copy, self.found, self.count * sizeof *copy);
    *count = self.count;
    return TALON_OK;
}

talon_status tl_function_at(tl_arena *arena, const tl_image *image, tl_address address, tl_function *function,
                            talon_error *error) {
    tl_lookup self = {.arena = arena, .scope = image, .error = error};
    bool is_found = false;
    const talon_status status = tl_lookup_end(&self, find_at_symbol(&self, image, address, function, &is_found));
    if (status != TALON_OK || is_found)
        return status;
    pick search = {.lookup = &self, .address = address, .function = function};
    if (address != 0 && !tl_image_has_local_symbols(image))
        TL_TRY(tl_described_each(image, (tl_described_filter){0}, pick_first, &search, error));
    return search.count > 0 ? TALON_OK
                            : tl_fail(error, TALON_ERROR_NOT_FOUND, "no known Swift function starts at %#llx in %s",
                                      (unsigned long long)(address - image->slide), image->path);
}

talon_status tl_function_of_method(tl_arena *arena, const tl_image *image, tl_address owner, tl_address method,
                                   tl_function *function, talon_error *error) {
    tl_lookup self = {.arena = arena, .scope = image, .error = error};
    return tl_lookup_end(&self, find_of_method(&self, image, owner, method, function));
}

talon_status tl_function_for_subclass(tl_arena *arena, tl_address subclass, tl_function *function, talon_error *error) {
    tl_lookup self = {.arena = arena, .error = error};
    return tl_lookup_end(&self, take_nearest_override(&self, subclass, function));
}
