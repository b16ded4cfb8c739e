// Finds the Swift method behind each Objective-C one, and what the file's tables say about how it is dispatched.
#include "meta/objc_join.h"

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "mangle/name.h"
#include "meta/class.h"

enum {
    ALIAS_LIMIT = 64,
    ANY_EXPOSURE = TL_OBJC_OVERRIDE | TL_OBJC_EXPOSED | TL_OBJC_DYNAMIC,
};

static const char trampoline_suffix[] = "To", method_descriptor_suffix[] = "Tq";

typedef struct joiner {
    const tl_image *image;
    tl_map declared; ///< The keys of all methods of classes and their categories: see method_key().
    tl_map slots;    ///< The code in the vtable and override table of the current class.
    tl_map slot_names; ///< From the hash of such a method's symbol to its code, or to 0 if that was deleted.
    tl_arena scratch;
    tl_text name;
    bool out_of_memory;
} joiner;

const char *tl_objc_exposure_text(unsigned exposure) {
    static const char *const texts[] = {
        [0] = "",
        [TL_OBJC_OVERRIDE] = "override",
        [TL_OBJC_EXPOSED] = "@objc",
        [TL_OBJC_DYNAMIC] = "@objc dynamic",
        [TL_OBJC_OVERRIDE | TL_OBJC_EXPOSED] = "@objc or override",
        [TL_OBJC_OVERRIDE | TL_OBJC_DYNAMIC] = "@objc dynamic or override",
        [TL_OBJC_EXPOSED | TL_OBJC_DYNAMIC] = "@objc or @objc dynamic",
        [ANY_EXPOSURE] = "@objc, @objc dynamic or override",
    };
    return texts[exposure & ANY_EXPOSURE];
}

/// The length of a Swift symbol without `suffix`, or 0 if it does not end so.
static size_t stem_length(const char *symbol, const char *suffix) {
    const size_t length = strlen(symbol), tail = strlen(suffix);
    return symbol[0] == '$' && length > tail && strcmp(symbol + length - tail, suffix) == 0 ? length - tail : 0;
}

const tl_objc_method *tl_objc_method_for(const tl_objc_metadata *metadata, const char *symbol, tl_address entry) {
    for (size_t i = 0; i < metadata->container_count; i++) {
        const tl_objc_container *container = &metadata->containers[i];
        for (size_t j = 0; j < container->method_count; j++) {
            const tl_objc_method *method = &container->methods[j];
            const char *own = method->trampoline_symbol;
            if (symbol && own ? strlen(symbol) == stem_length(own, trampoline_suffix) && strncmp(symbol, own, strlen(symbol)) == 0
                              : entry != 0 && method->body == entry)
                return method;
        }
    }
    return NULL;
}

static const tl_objc_container *class_of(const tl_objc_container *container) {
    return container->kind == TL_OBJC_CATEGORY ? container->base : container;
}

static uint64_t method_key(const tl_objc_container *cls, const tl_objc_method *method) {
    const uint64_t parts[] = {cls->address, tl_hash(method->selector, strlen(method->selector)), method->is_class_method};
    return tl_hash(parts, sizeof parts);
}

typedef enum answer { NO, YES, UNKNOWN } answer;

static answer is_inherited(const joiner *self, const tl_objc_method *method) {
    // A category on a class of another file looks upwards from that class itself.
    const tl_objc_container *cls = class_of(method->owner) ? class_of(method->owner) : method->owner;
    for (size_t depth = 0; cls->base && depth < TL_CLASS_MAX_DEPTH; depth++) {
        cls = cls->base;
        if (tl_map_find(&self->declared, method_key(cls, method)))
            return YES;
    }
    if (!cls->base_name)
        return cls->descriptor || cls->kind == TL_OBJC_CATEGORY ? UNKNOWN : NO;
    if (strcmp(cls->base_name, "_TtCs12_SwiftObject") == 0)
        return NO;
    if (tl_objc_framework_has(cls->base_name, method->selector, method->is_class_method))
        return YES;
    return tl_objc_framework_is_complete(cls->base_name, method->selector) ? NO : UNKNOWN;
}

/// Notes a slot by its code, and by the symbols at `named` that end in `suffix`.
static void note_slot(joiner *self, tl_address code, tl_address named, const char *suffix) {
    self->out_of_memory |= code != 0 && !tl_map_put(&self->slots, code, 0);
    tl_image_symbol aliases[ALIAS_LIMIT];
    const size_t count = tl_symbols_at(self->image, named, aliases, ALIAS_LIMIT);
    for (size_t i = 0; i < count && i < ALIAS_LIMIT; i++) {
        const size_t length = stem_length(aliases[i].name, suffix);
        self->out_of_memory |= length > 0 && !tl_map_put(&self->slot_names, tl_hash(aliases[i].name, length), code);
    }
}

static void note_slots(joiner *self, tl_address descriptor) {
    const tl_memory *memory = self->image->memory;
    tl_map_free(&self->slots);
    tl_map_free(&self->slot_names);
    tl_class_descriptor cls;
    if (descriptor == 0 || tl_class_read(memory, descriptor, &cls, NULL) != TALON_OK)
        return;
    tl_method_descriptor method;
    for (uint32_t i = 0; i < cls.methods.count; i++)
        if (tl_method_descriptor_read(memory, tl_class_method_address(&cls, i), &method, NULL) == TALON_OK)
            note_slot(self, tl_implementation_code(memory, method.implementation, method.is_data), method.address,
                      method_descriptor_suffix);
    tl_override override;
    for (uint32_t i = 0; i < cls.overrides.count; i++)
        if (tl_class_override(&cls, i, &override, NULL) == TALON_OK)
            note_slot(self, override.implementation, override.implementation, "");
}

/// How well a trampoline's symbol fits the method. Linkers fold equal trampolines, and leave all their names.
static int likeness(joiner *self, const tl_objc_method *method, const char *symbol) {
    tl_symbol parsed;
    tl_arena_reset(&self->scratch);
    if (!tl_symbol_read(&self->scratch, symbol, &parsed) || !parsed.owner)
        return 0;
    self->name.length = 0;
    tl_symbol_name(&self->name, &parsed, TL_SPELL_MEMBER);
    const char *member = tl_text_string(&self->name), *selector = method->selector;
    const bool is_setter = parsed.kind == TL_DECLARATION_ACCESSOR && strstr(member, ".setter");
    selector += is_setter && strncmp(selector, "set", 3) == 0 ? 3 : 0;
    int score = (strncasecmp(selector, member, strcspn(member, "(.")) == 0) +
                (((parsed.traits & TL_SYMBOL_STATIC) != 0) == method->is_class_method);
    self->name.length = 0;
    tl_context_name(&self->name, parsed.owner);
    const char *owner = strrchr(tl_text_string(&self->name), '.');
    const tl_objc_container *cls = class_of(method->owner);
    tl_context context;
    const char *class_name = cls ? cls->name : method->owner->base_name;
    if (cls && cls->descriptor && tl_context_read(self->image->memory, cls->descriptor, &context, NULL) == TALON_OK)
        class_name = context.name;
    return score + (owner && class_name && strcmp(owner + 1, class_name) == 0 ? 3 : 0);
}

static const char *find_trampoline_symbol(joiner *self, const tl_objc_method *method) {
    tl_image_symbol aliases[ALIAS_LIMIT];
    const size_t count = tl_symbols_at(self->image, method->implementation, aliases, ALIAS_LIMIT);
    const char *best = NULL;
    int best_score = -1;
    for (size_t i = 0; i < count && i < ALIAS_LIMIT; i++) {
        const int score = !stem_length(aliases[i].name, trampoline_suffix) ? -1 : count > 1 ? likeness(self, method, aliases[i].name) : 0;
        if (score > best_score) {
            best = aliases[i].name;
            best_score = score;
        }
    }
    return best;
}

typedef struct callees {
    const tl_image *image;
    tl_address only; ///< The one function of this file that is called, or 0.
    bool has_others;
} callees;

static bool note_callee(void *context, const tl_reference *reference) {
    callees *found = context;
    if ((reference->kind != TL_REFERENCE_CALL && reference->kind != TL_REFERENCE_JUMP) ||
        !tl_range_contains(tl_image_section(found->image, TL_SECTION_TEXT), reference->target))
        return true;
    found->has_others |= found->only != 0 && found->only != reference->target;
    found->only = reference->target;
    return !found->has_others;
}

/// The one function of this file that the trampoline calls, or 0.
static tl_address only_callee(const tl_image *image, tl_address trampoline) {
    tl_range function;
    callees found = {.image = image};
    const tl_text_view code = tl_image_text_view(image, trampoline);
    if (!tl_function_containing(image, trampoline, &function) ||
        tl_code_walk(&code, trampoline, function.start + function.size, note_callee, &found, NULL) != TALON_OK)
        return 0;
    return found.has_others ? 0 : found.only;
}

/// Finds the symbol of the Swift method, with `suffix` after it, among those at `address`.
static bool has_alias(const joiner *self, const tl_objc_method *method, tl_address address, const char *suffix) {
    tl_image_symbol aliases[ALIAS_LIMIT];
    const size_t count = tl_symbols_at(self->image, address, aliases, ALIAS_LIMIT);
    const size_t length = stem_length(method->trampoline_symbol, trampoline_suffix);
    for (size_t i = 0; i < count && i < ALIAS_LIMIT; i++)
        if (strncmp(aliases[i].name, method->trampoline_symbol, length) == 0 &&
            strncmp(aliases[i].name + length, suffix, strlen(suffix) + !*suffix) == 0)
            return true;
    return false;
}

/// The code in the slot that the class gives a named method, or null if it gives none.
static const uint64_t *slot_by_name(const joiner *self, const tl_objc_method *method) {
    const char *symbol = method->trampoline_symbol;
    return tl_map_find(&self->slot_names, tl_hash(symbol, stem_length(symbol, trampoline_suffix)));
}

// The body has a slot, lies next to its trampoline or is called by it, so the file's names need no index.
static tl_address find_body(const joiner *self, const tl_objc_method *method) {
    const tl_address callee = only_callee(self->image, method->implementation);
    tl_range before;
    if (!tl_function_containing(self->image, method->implementation - 1, &before))
        before.start = 0;
    if (!method->trampoline_symbol)
        return callee && (callee == before.start || tl_map_find(&self->slots, callee)) ? callee : 0;
    const uint64_t *slot = slot_by_name(self, method);
    const tl_address places[] = {slot ? *slot : 0, before.start, callee,
                                 tl_function_next_start(self->image, method->implementation)};
    for (size_t i = 0; i < TL_COUNT(places); i++)
        if (has_alias(self, method, places[i], ""))
            return places[i];
    return has_alias(self, method, callee, "T") ? callee : 0;
}

static bool has_slot(const joiner *self, const tl_objc_method *method) {
    if (method->trampoline_symbol)
        return slot_by_name(self, method) != NULL;
    return method->body && tl_map_find(&self->slots, method->body);
}

static bool is_initializer(const tl_objc_method *method) {
    const char *selector = method->selector;
    return !method->is_class_method && strncmp(selector, "init", 4) == 0 && !(selector[4] >= 'a' && selector[4] <= 'z');
}

static unsigned exposure_of(const joiner *self, const tl_objc_method *method) {
    // The compiler adds these to initialise and destroy stored properties, and only the runtime calls them.
    if (strncmp(method->selector, ".cxx_", 5) == 0)
        return TL_OBJC_EXPOSED;
    if (has_slot(self, method))
        return TL_OBJC_EXPOSED;
    const answer inherited = is_inherited(self, method);
    if (inherited == YES)
        return TL_OBJC_OVERRIDE;
    const unsigned exposure = TL_OBJC_DYNAMIC | (inherited == UNKNOWN ? TL_OBJC_OVERRIDE : 0);
    // Swift always reaches a class's own @objc initializer through a message.
    return is_initializer(method) && method->owner->kind == TL_OBJC_CLASS ? exposure : exposure | TL_OBJC_EXPOSED;
}

static void join_container(joiner *self, tl_objc_container *container) {
    note_slots(self, container->kind == TL_OBJC_CLASS ? container->descriptor : 0);
    for (size_t i = 0; i < container->method_count; i++) {
        tl_objc_method *method = &container->methods[i];
        if (method->implementation == 0)
            continue;
        method->trampoline_symbol = find_trampoline_symbol(self, method);
        // With no name to go by, only the methods of a Swift class are sure to be Swift's.
        if (!method->trampoline_symbol && (container->kind != TL_OBJC_CLASS || container->descriptor == 0))
            continue;
        method->body = find_body(self, method);
        method->exposure = exposure_of(self, method);
    }
}

bool tl_objc_join(const tl_image *image, tl_objc_metadata *metadata) {
    joiner self = {.image = image};
    for (size_t i = 0; i < metadata->container_count; i++) {
        const tl_objc_container *container = &metadata->containers[i], *cls = class_of(container);
        for (size_t j = 0; cls && j < container->method_count; j++)
            self.out_of_memory |= !tl_map_put(&self.declared, method_key(cls, &container->methods[j]), 0);
    }
    for (size_t i = 0; i < metadata->container_count && !self.out_of_memory; i++)
        if (metadata->containers[i].method_count > 0)
            join_container(&self, &metadata->containers[i]);
    const bool succeeded = !self.out_of_memory && !self.name.failed;
    tl_map_free(&self.declared);
    tl_map_free(&self.slots);
    tl_map_free(&self.slot_names);
    tl_arena_free(&self.scratch);
    tl_text_free(&self.name);
    return succeeded && tl_objc_weigh_calls(image, metadata);
}
