// Finding a hook's own calls of its targets. The compiler writes `super.m()` in one of four ways: a direct call; a call
// of the class's lookup function, then of its result; a call through the superclass's slot, when the method has no
// symbol that the hook may use; or a copy of the body.
#include "hook/group.h"

#include "image/inlined.h"
#include "image/live.h"
#include "meta/live.h"

enum {
    SMALL_FUNCTION = 160
};

static bool is_code(const tl_code *code, const tl_use *use) {
    return (use->target && use->target == code->entry) ||
           (use->import && code->mangled && strcmp(use->import, code->mangled) == 0);
}

/// Whether `use` imports the async pointer of the function's dispatch thunk. That thunk calls from a context of its
/// own, so the chain could not tell afterwards that the call came from the hook.
static bool imports_async_thunk(const tl_image *image, const tl_function *function, const tl_use *use) {
    const char *name = function->code.mangled;
    tl_import import;
    return function->async_pointer && name && use->reference.kind == TL_REFERENCE_LOAD &&
           tl_import_at(image, use->reference.target, &import) && strncmp(import.name, name, strlen(name)) == 0 &&
           strcmp(import.name + strlen(name), "TjTu") == 0;
}

static tl_super_form form_for(const tl_group *group, const tl_routes *target, const tl_use *use) {
    const tl_function *function = &target->function;
    if (is_code(&function->code, use) || (use->target && (use->target == target->entry || use->target == target->twin)))
        return TL_SUPER_CODE;
    if (function->async_pointer &&
        (use->target == function->async_pointer || use->reference.target == function->async_pointer))
        return TL_SUPER_ASYNC_POINTER;
    if (!group->is_class && imports_async_thunk(group->image, function, use))
        return TL_SUPER_ASYNC_POINTER;
    if (use->target && use->target == target->merged_clone)
        return TL_SUPER_OTHER_COPY;
    for (size_t i = 0; i < function->relative_count; i++) {
        const tl_code *relative = &function->relatives[i];
        if (!is_code(relative, use))
            continue;
        const bool is_async = relative->traits & TL_SYMBOL_ASYNC;
        // In a hook class, a call of the dispatch thunk is a virtual call, and not `super`.
        if ((relative->traits & TL_SYMBOL_DISPATCH_THUNK) && !group->is_class)
            return is_async ? TL_SUPER_OTHER_COPY : TL_SUPER_CODE;
        if (!tl_is_clone(relative) || ((relative->traits ^ function->code.traits) & TL_SYMBOL_ALLOCATING))
            continue;
        const bool can_add_self = group->is_class && !is_async && tl_use_is_call(use);
        return can_add_self && tl_clone_drops_only_self(relative) ? TL_SUPER_SELFLESS_CLONE : TL_SUPER_OTHER_COPY;
    }
    return TL_SUPER_NONE;
}

tl_super_form tl_super_form_of(const tl_group *group, const tl_use *use, size_t *member) {
    // Two targets may have one address. A hook's method most likely means its own.
    const tl_own_function *function = tl_own_function_at(&group->own, use->function);
    const size_t first = function ? function->root : 0;
    tl_super_form best = TL_SUPER_NONE;
    // One target's clone may be another target.
    for (size_t i = 0; i < group->targets.count && (best == TL_SUPER_NONE || best == TL_SUPER_OTHER_COPY); i++) {
        const size_t index = (first + i) % group->targets.count;
        const tl_super_form form = form_for(group, &group->targets.items[index], use);
        if (form != TL_SUPER_NONE && form != best) {
            best = form;
            *member = index;
        }
    }
    return best;
}

static bool ends_with(const char *text, const char *end) {
    const size_t length = strlen(text);
    return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

static bool refers_to_method(const tl_group *group, const tl_use *use) {
    for (size_t i = 0; use->target && i < group->members.count; i++)
        if (use->target == group->members.items[i].slots.method)
            return true;
    return false;
}

static bool names_lookup(const tl_use *use) {
    return use->import && tl_is_swift_symbol(use->import) && ends_with(use->import, "Mu");
}

bool tl_super_is_lookup(const tl_group *group, size_t index) {
    const tl_use *use = &group->own.uses.items[index];
    if (!group->is_class || !tl_use_is_call(use) || use->import)
        return group->is_class && names_lookup(use);
    tl_image_symbol symbol;
    if (tl_symbols_at(group->image, use->target, &symbol, 1) > 0)
        return tl_is_swift_symbol(symbol.name) && ends_with(symbol.name, "Mu");
    // With no name to go by: it takes the method's descriptor.
    return index > 0 && use[-1].function == use->function && refers_to_method(group, &use[-1]);
}

bool tl_super_can_relink(const tl_group *group, const tl_use *use) {
    return group->can_write_code && group->has_room && tl_can_relink(group->image, use);
}

/// Whether `use` calls the compiler's helper that makes a type from its mangled name. Stripped, it is known by what it
/// calls.
static bool instantiates_type(const tl_image *image, const tl_use *use) {
    tl_image_symbol symbol;
    if (use->import || !tl_use_is_call(use) || tl_symbols_at(image, use->target, &symbol, 1) > 0)
        return tl_use_names(image, use, "__swift_instantiateConcreteType");
    tl_uses inner = {0};
    tl_body body;
    bool found = false;
    if (tl_uses_of(image, use->target, &inner, &body, NULL) == TALON_OK)
        for (size_t i = 0; i < inner.count && !found; i++)
            found = tl_use_names(image, &inner.items[i], "swift_getTypeByMangledNameInContext");
    TL_ARRAY_FREE(&inner);
    return found;
}

/// Whether `use` gets the metadata of the hook class's superclass.
static bool gets_superclass(const tl_group *group, const tl_use *use) {
    tl_nominal nominal;
    tl_image_symbol symbol;
    if (!group->superclass || tl_nominal_read(&tl_live_memory, tl_live_descriptor(group->superclass), &nominal, NULL))
        return false;
    const tl_address metadata = (uintptr_t)group->superclass;
    if (use->target == nominal.accessor || use->target == metadata)
        return true;
    for (size_t i = 0; i < group->members.count; i++)
        if (use->reference.target == metadata + (uint64_t)group->members.items[i].slots.offset)
            return true;
    if (nominal.context.is_generic)
        return instantiates_type(group->image, use);
    const tl_image *image = use->import && ends_with(use->import, "Ma") ? tl_image_containing(nominal.accessor) : NULL;
    return image && tl_symbol_named(image, use->import, &symbol) && symbol.address == nominal.accessor;
}

static bool is_sought(const tl_use *use, const void *context) {
    const tl_group *group = context;
    size_t member;
    return tl_super_form_of(group, use, &member) != TL_SUPER_NONE || refers_to_method(group, use) || names_lookup(use);
}

// ---- Whether a hook that shows no call of the original may hold a copy of it ----

static bool seeks_nothing(const tl_use *use, const void *context) {
    (void)use;
    (void)context;
    return false;
}

static bool makes_use(const tl_own_code *own, const tl_use *wanted) {
    for (size_t i = 0; i < own->uses.count; i++)
        if (own->uses.items[i].reference.target == wanted->reference.target)
            return true;
    return false;
}

static uint64_t size_of(const tl_own_code *code) {
    uint64_t size = 0;
    for (size_t i = 0; i < code->functions.count; i++)
        size += code->functions.items[i].body.range.size;
    return size;
}

/// A copy keeps most of the calls and constants of the original, and most of its size. The runtime's calls say nothing.
/// Another image can have a copy only of what is small enough for the compiler to put in the module's file.
static bool resembles(const tl_group *group, const tl_image *home, const tl_own_code *original) {
    size_t marks = 0, present = 0;
    for (size_t i = 0; i < original->uses.count; i++) {
        const tl_use *use = &original->uses.items[i];
        if (tl_own_function_at(original, use->target) || tl_use_names(home, use, "swift_"))
            continue;
        marks++;
        present += makes_use(&group->own, use);
    }
    if (home != group->image)
        return marks == 0 && size_of(original) <= SMALL_FUNCTION && size_of(&group->own) >= size_of(original);
    return present * 2 >= marks && size_of(&group->own) * 4 >= size_of(original);
}

/// Even unoptimised code has copies of a stored property's accessors, with no debug information. Each checks the
/// access.
static tl_super_fate judge_stored(const tl_group *group) {
    for (size_t i = 0; i < group->own.uses.count; i++)
        if (tl_use_names(group->image, &group->own.uses.items[i], "swift_beginAccess"))
            return TL_SUPER_IN_PLACE;
    return TL_SUPER_UNSEEN;
}

static talon_status judge_unseen(const tl_group *group, const tl_routes *target, tl_super_fate *fate,
                                 talon_error *error) {
    const tl_image *home = target->function.code.image;
    const tl_address body = group->members.items[0].body;
    tl_debug_facts facts = {0};
    tl_debug_facts_at(group->image, body, &facts, NULL);
    // If there is a copy, debug information shows it.
    const bool is_told = facts.level == TL_DEBUG_FULL && target->function.symbol;
    const bool is_sure =
        is_told || !tl_is_optimised(group->image, body) || (!target->is_optimised && home == group->image);
    *fate = is_sure ? TL_SUPER_FOLLOWS_CHAIN : TL_SUPER_UNSEEN;
    if (is_sure || !target->is_optimised)
        return TALON_OK;
    const tl_own_query query = {home, &target->entry, 1, 0, seeks_nothing, group, NULL, false};
    tl_own_code original = {0};
    const talon_status status = tl_own_code_find(&query, &original, error);
    if (status == TALON_OK && resembles(group, home, &original))
        *fate = TL_SUPER_MAYBE_COPIED;
    // A stripped image does not name its clones, but the original is then a jump to one.
    const tl_address clone = tl_forwarded_to(home, target->entry);
    if (clone && makes_use(&group->own, &(tl_use){.reference.target = clone}))
        *fate = TL_SUPER_COPIED;
    tl_own_code_free(&original);
    return status;
}

// ---- The fate of each member ----

typedef struct evidence {
    bool has_lookup, has_fixed_lookup; ///< One that cannot be relinked is fixed.
    bool gets_superclass, is_indirect, asks_for_next;
} evidence;

static evidence gather(const tl_group *group) {
    evidence found = {0};
    for (size_t i = 0; i < group->own.uses.count; i++) {
        const tl_use *use = &group->own.uses.items[i];
        const bool is_lookup = tl_super_is_lookup(group, i);
        found.has_lookup |= is_lookup;
        found.has_fixed_lookup |= is_lookup && !tl_super_can_relink(group, use);
        found.gets_superclass = found.gets_superclass || gets_superclass(group, use);
        found.asks_for_next = found.asks_for_next || use->target == (uintptr_t)TL_CODE(talon_next) ||
                              (use->import && strcmp(use->import, "talon_next") == 0);
    }
    for (size_t i = 0; i < group->own.functions.count; i++) {
        const tl_body *body = &group->own.functions.items[i].body;
        found.is_indirect |= body->calls_indirectly || body->jumps_indirectly;
    }
    return found;
}

static talon_status judge(tl_group *group, size_t index, const evidence *found, talon_error *error) {
    tl_member *member = &group->members.items[index];
    const tl_routes *target = &group->targets.items[index];
    bool is_called = found->has_lookup || found->asks_for_next;
    member->fate = TL_SUPER_FOLLOWS_CHAIN;
    for (size_t i = 0; i < group->own.uses.count; i++) {
        const tl_use *use = &group->own.uses.items[i];
        size_t which;
        const tl_super_form form = tl_super_form_of(group, use, &which);
        // A method and its clone are two targets with one `super` between them.
        is_called |= form != TL_SUPER_NONE && group->targets.items[which].function.symbol == target->function.symbol &&
                     (which == index || target->function.symbol);
        if (form == TL_SUPER_NONE || which != index)
            continue;
        const bool is_deferred = tl_own_function_at(&group->own, use->function)->is_deferred;
        const bool can_relink = tl_super_can_relink(group, use);
        if (form == TL_SUPER_OTHER_COPY || (form == TL_SUPER_SELFLESS_CLONE && (is_deferred || !can_relink)))
            member->fate = TL_SUPER_COPIED;
        else if (!can_relink && target->patches_entry)
            member->calls_virtually = true;
        else if (!can_relink && member->fate != TL_SUPER_COPIED)
            member->fate = TL_SUPER_UNWRITABLE;
    }
    const bool through_slot =
        group->is_class ? found->has_fixed_lookup || (!is_called && found->gets_superclass) : true;
    if (member->slots.method && found->is_indirect && through_slot)
        member->calls_virtually = is_called = true;
    // An allocating init, and a deallocating deinit, reach `super` through the inner one.
    if (is_called || (target->function.code.traits & TL_SYMBOL_ALLOCATING && group->members.count > 1))
        return TALON_OK;
    if (!tl_is_stored(&target->function))
        return judge_unseen(group, target, &member->fate, error);
    member->fate = judge_stored(group);
    return TALON_OK;
}

/// Until a function has got the superclass, none of its calls can be through that class's slots. A continuation may
/// have it from before.
static bool find_ordinary_calls(tl_group *group, const tl_own_function *function) {
    if (function->is_deferred || tl_is_optimised(group->image, function->body.range.start))
        return true;
    if (!TL_PUSH(&group->before_super, function->body.range))
        return false;
    tl_range *code = &group->before_super.items[group->before_super.count - 1];
    for (size_t i = 0; i < group->own.uses.count; i++) {
        const tl_use *use = &group->own.uses.items[i];
        if (tl_range_contains(*code, use->reference.site) && gets_superclass(group, use))
            code->size = use->reference.site - code->start;
    }
    return true;
}

talon_status tl_super_find_code(tl_group *group, talon_error *error) {
    const size_t count = group->members.count;
    tl_address *roots = tl_arena_array(&group->arena, 2 * count, sizeof *roots);
    if (!roots)
        return tl_fail_memory(error);
    bool has_slots = false;
    for (size_t i = 0; i < count; i++) {
        const tl_member *member = &group->members.items[i];
        has_slots |= member->slots.method != 0;
        roots[i] = member->body;
        roots[count + i] = member->outer_body ? member->outer_body : member->body;
    }
    const tl_node *module = group->is_class ? NULL : tl_symbol_module(group->targets.items[0].function.symbol);
    const tl_own_query query = {group->image, roots, 2 * count, group->hook_class, is_sought, group, module, has_slots};
    tl_own_code own = {0};
    const talon_status status = tl_own_code_find(&query, &own, error);
    group->own = own;
    return status == TALON_OK ? status : tl_fail_within(error, status, "cannot read the code of %s", group->name);
}

talon_status tl_super_judge(tl_group *group, talon_error *error) {
    const evidence found = gather(group);
    bool calls_virtually = false;
    for (size_t i = 0; i < group->members.count; i++) {
        TL_TRY(judge(group, i, &found, error));
        calls_virtually |= group->members.items[i].calls_virtually;
    }
    if (!calls_virtually || !found.gets_superclass || found.has_lookup)
        return TALON_OK;
    for (size_t i = 0; i < group->own.functions.count; i++)
        if (!find_ordinary_calls(group, &group->own.functions.items[i]))
            return tl_fail_memory(error);
    return TALON_OK;
}
