// Which functions a type gets, how each reaches its code, and the list of what C cannot express.
#include "dump/dump.h"
#include "header/header.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_ACCESSOR_ARGUMENTS = 3 ///< A metadata accessor takes more in an array.
};

typedef struct section {
    header *header;
    const talon_type_info *type;
    const char *prefix;
    const char *self_type, *metatype;
    table settable; ///< The properties and subscripts that have a setter or are stored, and so cannot throw.
    draft omissions;
} section;

/// An expression for the address of a symbol that a program can link to, or null.
static const char *linkable(const header *header, const char *symbol) {
    static const char letters[] = "$_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    talon_file_symbol found;
    if (!symbol || symbol[strspn(symbol, letters)] ||
        !talon_file_find_symbol(header->file, TALON_SYMBOLS_EXPORTED, symbol, &found))
        return NULL;
    return header_format("TALON_SWIFT_SYMBOL(\"%s\")", symbol);
}

static const char *claim(const section *section, const char *suffix) {
    return header_claim(&section->header->identifiers,
                        header_identifier(header_format("%s%s", section->prefix, suffix)));
}

// Functions of the type itself

static bool takes_only_types(const talon_type_info *type) {
    for (size_t i = 0; i < type->generic_parameters.count; i++)
        if (strlen(type->generic_parameters.items[i]) != 1)
            return false;
    return type->generic_parameters.count && type->generic_parameters.count <= MAX_ACCESSOR_ARGUMENTS &&
           !type->constraints.count;
}

static void put_type_function(section *section) {
    const talon_type_info *type = section->type;
    FILE *out = section->header->functions.stream;
    if (!linkable(section->header, type->accessor))
        return;
    if (type->is_generic && !takes_only_types(type)) {
        fputs("//   its metadata: its generic arguments are not just types; use talon_swift_type_named()\n",
              section->omissions.stream);
        return;
    }
    const char *name = claim(section, "_type"), *parameters = "", *types = "", *arguments = "";
    for (size_t i = 0; i < type->generic_parameters.count; i++) {
        const char *parameter = type->generic_parameters.items[i];
        parameters = header_format("%s%sconst void *%s_type", parameters, i ? ", " : "", parameter);
        types = header_format("%s, const void *", types);
        arguments = header_format("%s, %s_type", arguments, parameter);
    }
    fprintf(out, "\n// The type's metadata.\nstatic inline const void *%s(%s) {\n", name,
            *parameters ? parameters : "void");
    fprintf(out, "    return TALON_SWIFT_C(const void *, \"%s\", size_t%s)(0%s);\n}\n", type->accessor, types,
            arguments);
    if (!type->is_generic)
        section->metatype = header_format("%s()", name);
}

static void put_upcast(const section *section) {
    const char *tag = header_tag(section->header, header_record(section->header, section->type->superclass_info));
    fprintf(section->header->functions.stream,
            "\n// The same object, for the functions that it inherits.\n"
            "static inline struct %s *%s(%sself) {\n    return (struct %s *)self;\n}\n",
            tag, claim(section, "_super"), section->self_type, tag);
}

// Methods

/// Reaches a method through the vtable of `cls`, an expression for a class's metadata. Returns null or the obstacle.
static const char *route_through_vtable(const section *section, const char *cls, wrapper *wrapper) {
    const talon_method_info *method = wrapper->method;
    const char *accessor = section->type->accessor;
    const char *base =
        accessor ? linkable(section->header, header_format("%.*so", (int)strlen(accessor) - 1, accessor)) : NULL;
    // A library that may evolve exports a thunk that knows the slot, wherever a later version has it.
    wrapper->code = linkable(section->header, header_format("%sTj", wrapper->symbol));
    if (wrapper->code) {
        wrapper->dispatch = "vtable, through the library's dispatch thunk";
    } else if (method->relative_slot_offset != TALON_NOT_KNOWN && base) {
        wrapper->code = header_format("talon_swift_slot(%s, *(const uint64_t *)%s + %" PRId64 ")", cls, base,
                                      method->relative_slot_offset);
        wrapper->dispatch = "vtable, at an offset that the runtime works out";
    } else if (method->slot_offset == TALON_NOT_KNOWN || (method->traits & TALON_METHOD_HAS_THUNK)) {
        return method->traits & TALON_METHOD_IS_OVERRIDE
                   ? "call the function of the method that it overrides, which reaches it"
                   : "only the running program knows its slot";
    } else {
        wrapper->code = header_format("talon_swift_slot(%s, %" PRId64 ")", cls, method->slot_offset);
        wrapper->dispatch = header_format("vtable +%" PRId64, method->slot_offset);
    }
    return NULL;
}

static const char *route_directly(const section *section, wrapper *wrapper) {
    wrapper->code = linkable(section->header, wrapper->symbol);
    wrapper->dispatch = "direct";
    return wrapper->code ? NULL : "it is not exported; make it public";
}

static const char *obstacle(const talon_method_info *method) {
    if (method->traits & TALON_METHOD_IS_DELETED)
        return "the optimiser deleted it";
    if (method->kind == TALON_METHOD_DEINIT)
        return "it runs when the last reference is released";
    if (method->kind == TALON_METHOD_MODIFY || method->kind == TALON_METHOD_READ)
        return "it is a coroutine; use the getter and setter";
    if (method->kind == TALON_METHOD_OTHER_ACCESSOR)
        return "it is for the compiler's own use";
    if (method->selector && !(method->dispatch & (TALON_DISPATCH_VTABLE | TALON_DISPATCH_DIRECT)))
        return header_format("it is sent as the Objective-C message %s", method->selector);
    return method->entry.symbol ? NULL : "no symbol gives its signature";
}

static const char *storage_name(const talon_method_info *accessor) {
    const char *dot = strrchr(accessor->member, '.');
    return header_format("%s%.*s", accessor->traits & TALON_METHOD_IS_STATIC ? "static " : "",
                         dot ? (int)(dot - accessor->member) : 0, accessor->member);
}

/// The other entries of a class's init: through a class that is chosen at run time, and on memory that is allocated.
/// A file seldom says which inits are required. In a subclass that lacks one, its slot traps.
static void put_init_variants(const section *section, wrapper init) {
    const talon_method_info *method = init.method;
    const char *name = init.name;
    if ((method->dispatch & TALON_DISPATCH_VTABLE) && !route_through_vtable(section, "type", &init)) {
        init.name = header_claim(&section->header->identifiers, header_format("%s_of_class", name));
        init.metatype = NULL;
        header_put_wrapper(section->header, &init);
    }
    init.symbol = method->inner.symbol;
    if (!route_directly(section, &init)) {
        init.name = header_claim(&section->header->identifiers, header_format("%s_in_place", name));
        init.dispatch = "direct, to the non-allocating entry";
        header_put_wrapper(section->header, &init);
    }
}

/// Returns null, or why the method has no function.
static const char *put_method(const section *section, const talon_method_info *method, const char *suffix) {
    const char *reason = obstacle(method);
    if (reason)
        return reason;
    wrapper wrapper = {.method = method,
                       .symbol = method->entry.symbol,
                       .self_type = section->self_type,
                       .metatype = section->metatype};
    const bool is_static = method->traits & TALON_METHOD_IS_STATIC;
    if (section->type && (method->dispatch & TALON_DISPATCH_VTABLE) && method->kind != TALON_METHOD_INIT) {
        wrapper.metatype = NULL;
        reason = route_through_vtable(section, is_static ? "type" : "talon_swift_class_of(self)", &wrapper);
    } else {
        reason = route_directly(section, &wrapper);
    }
    if (reason)
        return reason;
    wrapper.name = claim(section, suffix);
    const bool may_throw = method->kind == TALON_METHOD_GETTER && !table_get(&section->settable, storage_name(method));
    wrapper.getter = may_throw ? GETTER_TRAPS : GETTER_RETURNS;
    if ((reason = header_put_wrapper(section->header, &wrapper)))
        return reason;
    if (may_throw) {
        wrapper.name = header_claim(&section->header->identifiers, header_format("%s_throwing", wrapper.name));
        wrapper.getter = GETTER_REPORTS;
        header_put_wrapper(section->header, &wrapper);
    }
    if (method->kind == TALON_METHOD_INIT && section->self_type)
        put_init_variants(section, wrapper);
    return NULL;
}

static void omit(section *section, const talon_method_info *method, const char *reason) {
    FILE *out = section->omissions.stream;
    fputs("//   ", out);
    dump_declaration(method, header_put_comment, out);
    fputs(": ", out);
    header_put_comment(out, reason);
    fputc('\n', out);
}

static void put_methods(section *section, talon_method_list methods) {
    const char **names = header_method_names(methods);
    for (size_t i = 0; section->type && i < section->type->fields.count; i++)
        if (section->type->fields.items[i]->name)
            *table_entry(&section->settable, section->type->fields.items[i]->name) = section;
    for (size_t i = 0; i < methods.count; i++)
        if (methods.items[i]->kind == TALON_METHOD_SETTER && !strchr(methods.items[i]->member, '('))
            *table_entry(&section->settable, storage_name(methods.items[i])) = section;
    const bool is_abstract = section->type && (section->type->kind == TALON_DECLARATION_PROTOCOL ||
                                               section->type->kind >= TALON_DECLARATION_OBJC_CLASS);
    for (size_t i = 0; i < methods.count; i++) {
        const talon_method_info *method = methods.items[i];
        if (!section->type)
            section->prefix = header_format("%.*s", (int)strcspn(method->name, "."), method->name);
        const char *reason = is_abstract && !method->selector ? "it is a requirement; call the conforming type's method"
                                                              : put_method(section, method, names[i]);
        if (reason)
            omit(section, method, reason);
    }
    table_clear(&section->settable);
}

void header_put_functions(header *header, const talon_type_info *type, talon_method_list methods) {
    section section = {.header = header, .type = type, .prefix = type ? type->name : ""};
    FILE *out = header->functions.stream;
    fprintf(out, "\n// ---- %s ", type ? dump_kind_word(type->kind) : "Free");
    header_put_comment(out, type ? type->name : "functions");
    fputc('\n', out);
    draft_open(&section.omissions);
    if (type && type->kind <= TALON_DECLARATION_ENUM) {
        section.prefix = header_tag(header, header_record(header, type));
        section.self_type = type->kind == TALON_DECLARATION_CLASS ? header_format("struct %s *", section.prefix) : NULL;
        put_type_function(&section);
        if (type->superclass_info)
            put_upcast(&section);
    }
    put_methods(&section, methods);
    if (ftell(section.omissions.stream) > 0)
        fputs("\n// Not available from C:\n", out);
    draft_close(&section.omissions, out);
}
