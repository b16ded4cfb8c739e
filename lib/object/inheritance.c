// For each designated initializer that a subclass can see, the compiler gives it an override: the programmer's, one
// that passes the call up, or a stub that traps. Convenience initializers get none. They are inherited, as they stand,
// by a subclass that has a working override of every designated one.
#include "object/inheritance.h"

#include "image/live.h"
#include "mangle/node.h"
#include "meta/function_parts.h"
#include "meta/live.h"
#include "meta/lookup.h"
#include "meta/names.h"

typedef struct question {
    tl_arena *arena;
    const talon_class *type;
    talon_error *error;
} question;

static talon_status read_class(const question *self, const talon_class *type, tl_class_descriptor *cls) {
    return tl_class_read(&tl_live_memory, tl_live_descriptor(type), cls, self->error);
}

/// The nearest class, from the one in question up, that overrides or introduces `method`.
static talon_status find_provider(const question *self, tl_address method, const talon_class **provider) {
    for (*provider = self->type; *provider; *provider = talon_class_superclass(*provider)) {
        tl_class_descriptor cls;
        tl_override record;
        uint32_t index;
        TL_TRY(read_class(self, *provider, &cls));
        if (tl_class_method_index(&cls, method, &index) || tl_class_find_override(&cls, method, &record))
            return TALON_OK;
    }
    return tl_fail_record(self->error, "method descriptor", method);
}

static const tl_node *module_of(const question *self, const talon_class *type) {
    tl_namer namer = {.memory = &tl_live_memory, .arena = self->arena};
    const tl_node *node = NULL;
    self->arena->failed |= tl_context_node(&namer, (tl_pointer){.address = tl_live_descriptor(type)}, &node, NULL) ==
                           TALON_ERROR_NO_MEMORY;
    tl_namer_free(&namer);
    while (node && node->kind != TL_NODE_MODULE)
        node = node->child[node->kind == TL_NODE_EXTENSION ? 1 : 0];
    return node;
}

static bool is_exported(const tl_function *function) {
    const tl_image *image = tl_image_containing(function->method);
    tl_image_symbol symbol;
    return image && tl_symbols_at(image, function->method, &symbol, 1) > 0 && symbol.is_global;
}

/// Whether an ancestor's initializer, which the class in question does not override, is a convenience one.
static bool is_convenience(const question *self, const tl_function *function) {
    if (function->inner_entry || !function->symbol)
        return false;
    if (!function->method)
        return true;
    // It has a slot, and no non-allocating entry that shows. So it is a required convenience initializer if the class
    // can see it, since a designated one would have an override. Otherwise nothing tells, and it may be designated.
    const bool is_private = function->symbol->source->child[TL_DECLARED_NAME] != NULL;
    return !is_private &&
           (tl_node_equal(tl_symbol_module(function->symbol), module_of(self, self->type)) || is_exported(function));
}

/// Fails if the initializer in the slot of `method` keeps the class from inheriting what `declarer` has.
static talon_status check_slot(const question *self, const talon_class *declarer, tl_address method) {
    const talon_class *provider;
    tl_function function;
    TL_TRY(find_provider(self, method, &provider));
    const tl_address descriptor = tl_live_descriptor(provider);
    const tl_image *image = tl_image_containing(descriptor);
    if (!image)
        return tl_fail_record(self->error, "class descriptor", descriptor);
    TL_TRY(tl_function_of_method(self->arena, image, descriptor, method, &function, self->error));
    // A slot that traps for the declarer too is not one that it uses. An empty slot proves nothing, since the optimiser
    // may have inlined what was in it.
    const bool is_missing = tl_initializer_is_stub(&function)
                                ? !talon_class_inherits(declarer, provider)
                                : provider != self->type && !is_convenience(self, &function);
    if (!is_missing)
        return TALON_OK;
    const char *member = strstr(function.code.name, ".init");
    return tl_fail(self->error, TALON_ERROR_NOT_FOUND,
                   "a class inherits convenience initializers only if it has every designated one, and it lacks %s",
                   member ? member + 1 : function.code.name);
}

static talon_status check_designated_ones(const question *self, const talon_class *declarer) {
    for (const talon_class *ancestor = talon_class_superclass(self->type); ancestor;
         ancestor = talon_class_superclass(ancestor)) {
        tl_class_descriptor cls;
        TL_TRY(read_class(self, ancestor, &cls));
        for (uint32_t i = 0; i < cls.methods.count; i++) {
            tl_method_descriptor method;
            TL_TRY(tl_method_descriptor_read(&tl_live_memory, tl_class_method_address(&cls, i), &method, self->error));
            if (method.kind == TL_METHOD_INIT)
                TL_TRY(check_slot(self, declarer, method.address));
        }
    }
    return TALON_OK;
}

static talon_status check_inherited(const question *self, const tl_function *function) {
    const talon_class *declarer = tl_type_ancestor(self->type, (const void *)(uintptr_t)function->owner);
    if (function->code.kind != TL_DECLARATION_INITIALIZER)
        return tl_fail(self->error, TALON_ERROR_ARGUMENT, "it is not an initializer");
    if (!function->owner || !declarer)
        return tl_fail(self->error, TALON_ERROR_MISMATCH, "it belongs to neither that class nor a superclass");
    if (function->method)
        TL_TRY(find_provider(self, function->method, &declarer));
    if (tl_initializer_is_stub(function))
        return tl_fail(self->error, TALON_ERROR_NOT_FOUND,
                       "%s has designated initializers of its own, so it does not inherit this one; use one of those",
                       talon_type_name(declarer));
    if (declarer == self->type)
        return TALON_OK;
    if (!is_convenience(self, function))
        return tl_fail(self->error, TALON_ERROR_NOT_FOUND,
                       "it is a designated initializer of %s that the class does not inherit, and would leave the "
                       "object half built",
                       talon_type_name(declarer));
    return check_designated_ones(self, declarer);
}

/// Where "init" starts in a name that may begin with a class; null if it names something else.
static const char *member_of(const char *name) {
    const size_t end = strcspn(name, "(");
    for (const char *at = strstr(name, "init"); at && at < name + end; at = strstr(at + 1, "init"))
        if ((at == name || at[-1] == '.') && strchr("(<?!#", at[strlen("init")]))
            return at;
    return NULL;
}

/// The class that a name begins with selects nothing, but it must be true.
static talon_status check_prefix(const question *self, const char *name, const char *member) {
    const char *prefix = tl_arena_copy(self->arena, name, (size_t)(member - name) - 1);
    const talon_type *named = NULL;
    const void *descriptor = NULL;
    if (!prefix)
        return tl_fail_memory(self->error);
    TL_TRY(strchr(prefix, '<') ? talon_type_find(prefix, &named, self->error)
                               : tl_descriptor_find(prefix, &descriptor, self->error));
    if (named ? talon_class_inherits(self->type, named) : tl_type_ancestor(self->type, descriptor) != NULL)
        return TALON_OK;
    return tl_fail(self->error, TALON_ERROR_MISMATCH, "%s is neither that class nor a superclass", prefix);
}

/// A mangled name picks one initializer of some class. If it has a slot, what the class in question has there is meant.
static talon_status find_mangled(const question *self, const char *name, tl_function *function) {
    TL_TRY(tl_function_find(self->arena, NULL, name, function, self->error));
    if (!tl_type_ancestor(self->type, (const void *)(uintptr_t)function->owner))
        return TALON_OK;
    return tl_function_for_subclass(self->arena, tl_live_descriptor(self->type), function, self->error);
}

talon_status tl_initializer_find(tl_arena *arena, const talon_class *type, const char *name, tl_function *function,
                                 talon_error *error) {
    const question self = {arena, type, error};
    const char *member = member_of(name);
    if (tl_is_swift_symbol(name)) {
        TL_TRY(find_mangled(&self, name, function));
    } else {
        if (!member)
            return tl_fail(error, TALON_ERROR_ARGUMENT, "the name of an initializer looks like init(id:)");
        if (member > name)
            TL_TRY(check_prefix(&self, name, member));
        TL_TRY(tl_function_find_member(arena, type, member, function, error));
    }
    const talon_status status = check_inherited(&self, function);
    return arena->failed ? tl_fail_memory(error) : status;
}
