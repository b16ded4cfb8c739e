// Who a caller is, and whether its call is a way round a hook.
#include "hook/route.h"

#include "meta/class.h"

static bool holds(const tl_image *image, tl_address entry, uint64_t size, tl_address address) {
    tl_range range = {entry, size};
    if (entry && size == 0 && (!tl_function_containing(image, entry, &range) || range.start != entry))
        range = (tl_range){entry, 1};
    return tl_range_contains(range, address);
}

/// Whether `address` runs only as part of a call of the function.
static bool is_part_of(const tl_function *function, tl_address address) {
    const tl_image *image = function->code.image;
    if (holds(image, function->code.entry, function->code.size, address))
        return true;
    const uint32_t ways_in = TL_SYMBOL_WITNESS_THUNK | TL_SYMBOL_OBJC_THUNK | TL_SYMBOL_OTHER_THUNK |
                             TL_SYMBOL_VTABLE_THUNK | TL_SYMBOL_CLOSURE | TL_SYMBOL_HELPER;
    for (size_t i = 0; i < function->relative_count; i++) {
        const tl_code *relative = &function->relatives[i];
        if (!(relative->traits & ways_in) && holds(relative->image, relative->entry, relative->size, address))
            return true;
    }
    return false;
}

bool tl_is_accounted_for(const tl_routes *routes, const tl_route_context *context, tl_address address) {
    if (tl_own_function_at(context->own, address) || is_part_of(&routes->function, address))
        return true;
    const tl_function *function = &routes->function;
    for (size_t i = 0; i < context->companion_count; i++) {
        // The accessors of one property call each other, and so do the two entries of an init or deinit.
        const tl_function *other = &context->companions[i].function;
        const bool is_sibling =
            function->code.kind != TL_DECLARATION_FUNCTION && other->code.kind == function->code.kind &&
            (function->code.kind != TL_DECLARATION_ACCESSOR || other->code.accessor == TL_ACCESSOR_MODIFY);
        if (is_sibling && is_part_of(other, address))
            return true;
    }
    return false;
}

const char *tl_name_of_code(tl_arena *arena, const tl_image *image, tl_address address) {
    tl_image_symbol found;
    tl_symbol symbol;
    tl_range range;
    tl_function function;
    const char *name;
    if (tl_symbol_containing(image, address, &found)) {
        if (!tl_symbol_read(arena, found.name, &symbol))
            return found.name;
        tl_text text = {0};
        tl_symbol_name(&text, &symbol, TL_SPELL_ENTRY);
        name = tl_arena_copy(arena, tl_text_string(&text), text.length);
        tl_text_free(&text);
    } else if (tl_function_containing(image, address, &range) &&
               tl_function_at(arena, image, range.start, &function, NULL) == TALON_OK) {
        name = function.code.name;
    } else {
        name = tl_arena_format(arena, "the code at 0x%llx in %s", (unsigned long long)(address - image->slide),
                               image->path);
    }
    return name ? name : "a function";
}

/// Whether the use of a class's metadata at `site` is followed by an allocation.
static bool allocates_after(const tl_image *image, const tl_use *user) {
    tl_uses uses = {0};
    tl_body body;
    bool allocates = !user->function || tl_uses_of(image, user->function, &uses, &body, NULL) != TALON_OK;
    for (size_t i = 0; !allocates && i < uses.count; i++) {
        const tl_use *next = &uses.items[i];
        if (next->reference.site <= user->reference.site || !tl_use_is_call(next))
            continue;
        allocates = tl_use_names(image, next, "swift_allocObject") || tl_use_names(image, next, "StackObject") ||
                    tl_use_names(image, next, "StaticObject") || tl_use_names(image, next, "cfC");
        break;
    }
    TL_ARRAY_FREE(&uses);
    return allocates;
}

static bool is_instantiated(tl_arena *arena, const tl_image *image, const tl_class_descriptor *cls) {
    tl_address targets[2] = {cls->nominal.accessor, cls->nominal.accessor};
    tl_image_symbol symbol;
    // The metadata's symbol is the accessor's with "N" for "Ma".
    if (tl_symbols_at(image, cls->nominal.accessor, &symbol, 1) > 0) {
        const char *name = tl_arena_format(arena, "%.*sN", (int)strlen(symbol.name) - 2, symbol.name);
        if (name && tl_symbol_named(image, name, &symbol))
            targets[1] = symbol.address;
    }
    tl_uses users = {0};
    bool found = tl_users_of(image, targets, 2, &users, NULL) != TALON_OK;
    for (size_t i = 0; !found && i < users.count; i++) {
        tl_function user;
        const tl_use *use = &users.items[i];
        const bool is_member = use->function && tl_function_at(arena, image, use->function, &user, NULL) == TALON_OK &&
                               user.owner == cls->nominal.context.address;
        found = !is_member && use->function != cls->nominal.accessor && allocates_after(image, use);
    }
    TL_ARRAY_FREE(&users);
    return found;
}

bool tl_is_other_hook(const tl_routes *routes, const tl_route_context *context, const tl_image *image,
                      tl_address address) {
    const tl_function *function = &routes->function;
    tl_arena arena = {0};
    tl_range range;
    tl_function caller;
    tl_class_descriptor cls;
    const bool is_hook = context->own && context->own->image == image && function->method &&
                         tl_function_containing(image, address, &range) &&
                         tl_function_at(&arena, image, range.start, &caller, NULL) == TALON_OK && caller.is_override &&
                         caller.method_owner == function->method_owner && caller.owner != function->owner &&
                         tl_class_read(image->memory, caller.owner, &cls, NULL) == TALON_OK &&
                         cls.nominal.field_count == 0 && !cls.nominal.context.is_generic &&
                         !is_instantiated(&arena, image, &cls);
    tl_arena_free(&arena);
    return is_hook;
}
