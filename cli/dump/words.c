#include "dump/dump.h"

const char *const dump_dispatch_words[DUMP_DISPATCH_COUNT] = {"vtable", "witness", "direct", "objc"};

const char *dump_kind_word(talon_declaration_kind kind) {
    static const char *const words[] = {
        [TALON_DECLARATION_CLASS] = "class",
        [TALON_DECLARATION_STRUCT] = "struct",
        [TALON_DECLARATION_ENUM] = "enum",
        [TALON_DECLARATION_PROTOCOL] = "protocol",
        [TALON_DECLARATION_EXTENSION] = "extension",
        [TALON_DECLARATION_OBJC_CLASS] = "class",
        [TALON_DECLARATION_OBJC_CATEGORY] = "category",
        [TALON_DECLARATION_OBJC_PROTOCOL] = "protocol",
    };
    return words[kind];
}

const char *dump_ownership_word(talon_field_ownership ownership) {
    static const char *const words[] = {
        [TALON_FIELD_STRONG] = "strong",
        [TALON_FIELD_WEAK] = "weak",
        [TALON_FIELD_UNOWNED] = "unowned",
        [TALON_FIELD_UNOWNED_UNSAFE] = "unowned(unsafe)",
    };
    return words[ownership];
}

void dump_declaration(const talon_method_info *method, void (*put)(void *context, const char *text), void *context) {
    const uint32_t traits = method->traits;
    const bool is_objc = method->selector && !method->objc_roles;
    if (method->objc_roles)
        put(context, "@objc ");
    if (traits & TALON_METHOD_IS_OPTIONAL)
        put(context, "optional ");
    if (traits & TALON_METHOD_IS_DYNAMIC)
        put(context, "dynamic ");
    if (traits & (TALON_METHOD_IS_REQUIRED | TALON_METHOD_IS_OVERRIDE))
        put(context, traits & TALON_METHOD_IS_REQUIRED ? "required " : "override ");
    if (traits & TALON_METHOD_IS_CONVENIENCE)
        put(context, "convenience ");
    // A static method with a slot was declared with `class`.
    if ((traits & TALON_METHOD_IS_STATIC) && !is_objc)
        put(context, method->dispatch & TALON_DISPATCH_VTABLE ? "class " : "static ");
    put(context, method->declaration ? method->declaration : method->member);
    if ((traits & TALON_METHOD_IS_ASYNC) && (!method->declaration || method->kind == TALON_METHOD_GETTER))
        put(context, " async");
    if (method->constraints) {
        put(context, " where ");
        put(context, method->constraints);
    }
}

void dump_prefetch(talon_method_list methods, bool with_names) {
    for (size_t i = 0; i < methods.count; i++) {
        const talon_method_info *method = methods.items[i];
        __builtin_prefetch(method->declaration);
        __builtin_prefetch(&method->entry);
        if (with_names) {
            __builtin_prefetch(method->name);
            __builtin_prefetch(method->entry.symbol);
        }
    }
}
