// Joins the symbols of one declaration with what metadata says about it.
#include "image/live.h"
#include "mangle/node.h"
#include "meta/descriptor.h"
#include "meta/function_parts.h"
#include "meta/names.h"

enum {
    MAX_ALIASES = 64 ///< How many of the symbols at one address are looked at.
};

/// What newer compilers leave in place of a method that they delete.
static const char dead_method_stub[] = "_swift_dead_method_";

uint64_t tl_code_size(const tl_image *image, tl_address entry, uint64_t size) {
    tl_range range;
    if (size == 0 && entry != 0 && tl_function_containing(image, entry, &range) && range.start == entry)
        return range.size;
    return size;
}

const tl_image *tl_image_near(const tl_image *near, tl_address address) {
    return !near->memory->live || tl_range_contains(near->extent, address) ? near : tl_image_containing(address);
}

bool tl_method_symbol(tl_arena *arena, const tl_image *near, tl_pointer method, tl_hit *hit) {
    tl_image_symbol symbols[4] = {{.name = method.symbol}};
    size_t count = method.symbol ? 1 : 0;
    hit->image = method.address ? tl_image_near(near, method.address) : near;
    if (method.address && hit->image)
        count = tl_symbols_at(hit->image, method.address, symbols, TL_COUNT(symbols));
    for (size_t i = 0; i < count && i < TL_COUNT(symbols); i++) {
        if (tl_symbol_read(arena, symbols[i].name, &hit->symbol) && hit->symbol.source &&
            (hit->symbol.traits & TL_SYMBOL_METHOD_DESCRIPTOR)) {
            hit->mangled = symbols[i].name;
            hit->address = method.address;
            hit->size = 0;
            return true;
        }
    }
    return false;
}

bool tl_class_find_override(const tl_class_descriptor *cls, tl_address method, tl_override *found) {
    for (uint32_t i = 0; i < cls->overrides.count; i++)
        if (tl_class_override(cls, i, found, NULL) == TALON_OK && found->base_method.address == method)
            return true;
    return false;
}

void tl_function_set_implementation(tl_function *function, tl_address implementation, bool is_data) {
    const tl_image *image = function->code.image;
    function->is_deleted = implementation == 0;
    function->code.entry = implementation ? tl_implementation_code(image->memory, implementation, is_data) : 0;
    function->code.size = tl_code_size(image, function->code.entry, 0);
    const bool is_async = is_data && !(function->code.traits & TL_SYMBOL_COROUTINE);
    function->async_pointer = is_async ? implementation : 0;
    function->code.traits |= is_async ? TL_SYMBOL_ASYNC : 0;
}

bool tl_spelt_alike(const tl_symbol *a, const tl_symbol *b, tl_spelling spelling) {
    // Room for any ordinary name, so that the answer does not depend on the heap.
    char room[2][2048];
    tl_text first = tl_text_over(room[0], sizeof room[0]), second = tl_text_over(room[1], sizeof room[1]);
    tl_symbol_name(&first, a, spelling);
    tl_symbol_name(&second, b, spelling);
    const bool is_same = strcmp(tl_text_string(&first), tl_text_string(&second)) == 0;
    tl_text_free(&first);
    tl_text_free(&second);
    return is_same;
}

// From symbols

static uint32_t derivation(const tl_hit *hit) {
    return hit->symbol.traits & TL_SYMBOL_DERIVED;
}

/// A class's init and deinit have an outer half, which allocates or frees, and an inner one.
static bool is_inner(const tl_symbol *symbol) {
    return (symbol->kind == TL_DECLARATION_INITIALIZER || symbol->kind == TL_DECLARATION_DEINITIALIZER) &&
           !(symbol->traits & TL_SYMBOL_ALLOCATING);
}

static bool is_isolated_deinit(const tl_symbol *symbol) {
    return symbol->source->kind == TL_NODE_IMPLIED && symbol->source->variant == TL_IMPLIED_ISOLATED_DEINIT;
}

static bool is_own_entry(const tl_hit *hit) {
    return tl_symbol_is_entry(&hit->symbol) && !is_isolated_deinit(&hit->symbol);
}

/// How well a symbol can stand for the declaration.
static int rank(const tl_hit *hit) {
    if (is_own_entry(hit))
        return is_inner(&hit->symbol) ? 3 : 5;
    if (derivation(hit) == TL_SYMBOL_METHOD_DESCRIPTOR)
        return 4;
    if (hit->symbol.traits & TL_SYMBOL_WITNESS_THUNK)
        return 0;
    return hit->symbol.entity == hit->symbol.source ? 2 : 1;
}

static tl_code code_of(const tl_hit *hit, const char *name) {
    return (tl_code){.image = hit->image,
                     .name = name,
                     .mangled = hit->mangled,
                     .entry = hit->address,
                     .size = tl_code_size(hit->image, hit->address, hit->size),
                     .traits = hit->symbol.traits,
                     .kind = hit->symbol.kind,
                     .accessor = hit->symbol.accessor};
}

/// The declaration itself, with no entry yet, whichever of its symbols `best` is.
static talon_status begin_record(tl_arena *arena, const tl_hit *best, tl_function *function, talon_error *error) {
    tl_text text = {0};
    tl_symbol_name(&text, &best->symbol, TL_SPELL_NAME);
    const char *name = text.failed ? NULL : tl_arena_copy(arena, tl_text_string(&text), text.length);
    tl_text_free(&text);
    tl_symbol *symbol = tl_arena_alloc(arena, sizeof *symbol);
    const char *mangled = best->mangled;
    if (derivation(best) == TL_SYMBOL_METHOD_DESCRIPTOR)
        mangled = tl_arena_copy(arena, mangled, strlen(mangled) - strlen("Tq"));
    if (!name || !symbol || !mangled)
        return tl_fail_memory(error);
    *symbol = best->symbol;
    symbol->entity = symbol->source;
    *function = (tl_function){.symbol = symbol,
                              .code = {.image = best->image,
                                       .name = name,
                                       .mangled = mangled,
                                       .traits = (symbol->traits & ~(uint32_t)TL_SYMBOL_DERIVED) | TL_SYMBOL_CODE,
                                       .kind = symbol->kind,
                                       .accessor = symbol->accessor}};
    return TALON_OK;
}

/// Takes what the hit says about the declaration's own entries. False if it is a relative, or says nothing.
static bool take_own(tl_function *function, const tl_hit *hit) {
    // Another image with the same symbol has a copy of the module, or of an inlinable function.
    if (hit->image != function->code.image)
        return false;
    const bool inner = is_inner(&hit->symbol);
    if (is_own_entry(hit) && inner) {
        function->inner_entry = hit->address;
    } else if (is_own_entry(hit)) {
        function->code.entry = hit->address;
        function->code.size = tl_code_size(hit->image, hit->address, hit->size);
        return true;
    } else if (derivation(hit) == TL_SYMBOL_ASYNC_POINTER) {
        *(inner ? &function->inner_async_pointer : &function->async_pointer) = hit->address;
        function->code.traits |= TL_SYMBOL_ASYNC;
    } else if (derivation(hit) == TL_SYMBOL_METHOD_DESCRIPTOR) {
        function->method = hit->address;
    }
    return false;
}

static talon_status take_symbols(tl_arena *arena, const tl_hit *hits, size_t count, tl_function *function,
                                 talon_error *error) {
    tl_code *relatives = tl_arena_array(arena, count, sizeof *relatives);
    if (!relatives)
        return tl_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        if (!take_own(function, &hits[i]) && (hits[i].symbol.traits & TL_SYMBOL_CODE))
            relatives[function->relative_count++] = code_of(&hits[i], function->code.name);
    function->relatives = relatives;
    return TALON_OK;
}

// From metadata

static bool is_dead_stub(const tl_image *image, tl_address entry, size_t *alias_count) {
    tl_image_symbol symbols[MAX_ALIASES];
    *alias_count = tl_symbols_at(image, entry, symbols, MAX_ALIASES);
    for (size_t i = 0; i < *alias_count && i < MAX_ALIASES; i++)
        if (strncmp(symbols[i].name, dead_method_stub, strlen(dead_method_stub)) == 0)
            return true;
    tl_image_symbol stub;
    return *alias_count > MAX_ALIASES && tl_symbol_named(image, "_swift_dead_method_stub", &stub) &&
           stub.address == entry;
}

static const tl_node *declared_type(const tl_symbol *symbol) {
    const tl_node *declaration = tl_node_storage(symbol->source);
    return declaration->count > TL_DECLARED_TYPE ? declaration->child[TL_DECLARED_TYPE] : NULL;
}

/// 0 if `symbol` cannot override `base`; 2 if even their types are the same; else 1.
static int likeness(const tl_symbol *symbol, const tl_symbol *base) {
    if ((symbol->traits ^ base->traits) & TL_SYMBOL_STATIC)
        return 0;
    return !tl_spelt_alike(symbol, base, TL_SPELL_MEMBER)              ? 0
           : tl_node_equal(declared_type(symbol), declared_type(base)) ? 2
                                                                       : 1;
}

/// How surely the record is the function's. An address settles it, unless the linker folded several functions there or
/// the optimiser emptied the record; then the base method's name has to.
static int override_fit(tl_arena *arena, const tl_function *function, const tl_override *record, bool is_shared) {
    const tl_address implementation = record->implementation;
    const bool same_code =
        implementation != 0 && (implementation == function->code.entry || implementation == function->async_pointer);
    if (same_code && !is_shared)
        return 4;
    tl_hit base;
    if (!same_code && implementation != 0)
        return 0;
    if (!tl_method_symbol(arena, function->code.image, record->base_method, &base))
        return same_code ? 1 : 0;
    const int like = likeness(function->symbol, &base.symbol);
    if (same_code)
        return like ? 1 + like : 0;
    // An init's type has its own class in it, so it never equals that of the base.
    return like == 2 || (like == 1 && function->code.kind == TL_DECLARATION_INITIALIZER) ? 1 : 0;
}

static void find_override(tl_arena *arena, const tl_class_descriptor *cls, bool is_shared, tl_function *function) {
    int best = 0;
    for (uint32_t i = 0; i < cls->overrides.count; i++) {
        tl_override record;
        if (tl_class_override(cls, i, &record, NULL) != TALON_OK)
            continue;
        const int fit = override_fit(arena, function, &record, is_shared);
        if (fit <= best)
            continue;
        best = fit;
        function->is_override = true;
        function->is_deleted = record.implementation == 0;
        function->method = record.base_method.address;
        function->method_owner = record.base_class.address;
    }
}

static talon_status take_slot(tl_arena *arena, tl_function *function, talon_error *error) {
    const tl_image *image = function->code.image;
    tl_class_descriptor cls;
    tl_method_descriptor method;
    if (function->method) {
        TL_TRY(tl_method_descriptor_read(image->memory, function->method, &method, error));
        function->method_owner = function->owner;
        function->is_deleted = method.implementation == 0;
        // A resilient library exports the descriptor and keeps the code to itself.
        if (!function->code.entry)
            tl_function_set_implementation(function, method.implementation, method.is_data);
    }
    size_t alias_count = 0;
    const bool is_dead = function->code.entry && is_dead_stub(image, function->code.entry, &alias_count);
    if (!function->method && function->owner && function->code.kind != TL_DECLARATION_DEINITIALIZER &&
        tl_class_read(image->memory, function->owner, &cls, NULL) == TALON_OK)
        find_override(arena, &cls, alias_count > 1, function);
    if (is_dead)
        tl_function_set_implementation(function, 0, false);
    return TALON_OK;
}

static bool has_name_of(const tl_memory *memory, tl_address descriptor, const tl_node *type) {
    tl_text own = {0}, other = {0};
    tl_context_name(&other, type);
    const bool is_same = tl_qualified_name(memory, descriptor, &own, NULL) == TALON_OK && !own.failed &&
                         strcmp(tl_text_string(&own), tl_text_string(&other)) == 0;
    tl_text_free(&own);
    tl_text_free(&other);
    return is_same;
}

static talon_status take_metadata(tl_arena *arena, tl_address likely_owner, tl_function *function, talon_error *error) {
    const tl_node *owner = function->symbol->owner;
    if (!owner)
        return TALON_OK;
    // An owner that cannot be told from a namesake is left unknown.
    if (likely_owner && has_name_of(function->code.image->memory, likely_owner, owner))
        function->owner = likely_owner;
    else if (tl_descriptor_of_node(function->code.image, owner, &function->owner, NULL) == TALON_ERROR_NO_MEMORY)
        return tl_fail_memory(error);
    function->named_owner = function->owner;
    switch (tl_node_unbound(owner)->kind) {
    case TL_NODE_CLASS: return take_slot(arena, function, error);
    case TL_NODE_PROTOCOL:
        function->is_requirement = function->method != 0;
        function->method_owner = function->method ? function->owner : 0;
        return TALON_OK;
    default: return TALON_OK;
    }
}

talon_status tl_function_assemble(tl_arena *arena, const tl_hit *hits, size_t count, tl_address likely_owner,
                                  tl_function *function, talon_error *error) {
    const tl_hit *best = hits;
    for (size_t i = 1; i < count; i++)
        best = rank(&hits[i]) > rank(best) ? &hits[i] : best;
    TL_TRY(begin_record(arena, best, function, error));
    TL_TRY(take_symbols(arena, hits, count, function, error));
    return take_metadata(arena, likely_owner, function, error);
}

talon_status tl_function_require_entry(const tl_function *function, talon_error *error) {
    const char *name = function->code.name;
    if (function->code.entry)
        return TALON_OK;
    if (function->is_requirement)
        return tl_fail(error, TALON_ERROR_DELETED,
                       "%s is a protocol's requirement and has no code; name a conforming type's method", name);
    const char *cause = function->relative_count ? "left only specialised or inlined copies of" : "deleted";
    return tl_fail(error, TALON_ERROR_DELETED,
                   "the optimiser %s %s; make it public, or build its module with -Onone or -enable-testing", cause,
                   name);
}
