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

static const char trampoline_suffix[] = "To", method_descriptor_suffix[] = "Tq", merged_suffix[] = "Tm";

typedef struct joiner {
    const tl_image *image;
    const tl_objc_symbols *symbols; ///< Null for all of the image's.
    tl_map declared;                ///< The keys of all methods of classes and their categories: see method_key().
    tl_map slots;                   ///< The code in the vtable and override table of the current class.
    tl_map slot_names;              ///< The hashes of those methods' symbols, also of deleted ones.
    tl_map bodies;      ///< From the hash of the symbol of each method with a trampoline to its code, or to 0.
    tl_map name_starts; ///< See start_key().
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
            if (symbol && own
                    ? strlen(symbol) == stem_length(own, trampoline_suffix) && strncmp(symbol, own, strlen(symbol)) == 0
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
    const uint64_t parts[] = {cls->address, tl_hash(method->selector, strlen(method->selector)),
                              method->is_class_method};
    return tl_hash(parts, sizeof parts);
}

typedef enum answer {
    NO,
    YES,
    UNKNOWN
} answer;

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

/// Stores up to ALIAS_LIMIT of the symbols at `address`, and counts them.
static size_t symbols_at(const joiner *self, tl_address address, tl_image_symbol *aliases) {
    if (!self->symbols)
        return tl_symbols_at(self->image, address, aliases, ALIAS_LIMIT);
    const tl_image_symbol *items = self->symbols->items;
    size_t first = 0, count = 0;
    for (size_t end = self->symbols->count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (items[middle].address < address)
            first = middle + 1;
        else
            end = middle;
    }
    for (; count < ALIAS_LIMIT && first + count < self->symbols->count && items[first + count].address == address;
         count++)
        aliases[count] = items[first + count];
    return count;
}

/// Notes a slot by its code, and by the symbols at `named` that end in `suffix`.
static void note_slot(joiner *self, tl_address code, tl_address named, const char *suffix) {
    self->out_of_memory |= code != 0 && !tl_map_put(&self->slots, code, 0);
    tl_image_symbol aliases[ALIAS_LIMIT];
    const size_t count = symbols_at(self, named, aliases);
    for (size_t i = 0; i < count && i < ALIAS_LIMIT; i++) {
        const size_t length = stem_length(aliases[i].name, suffix);
        self->out_of_memory |= length > 0 && !tl_map_put(&self->slot_names, tl_hash(aliases[i].name, length), 0);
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
    const size_t count = symbols_at(self, method->implementation, aliases);
    const char *best = NULL;
    int best_score = -1;
    for (size_t i = 0; i < count && i < ALIAS_LIMIT; i++) {
        const int score = !stem_length(aliases[i].name, trampoline_suffix) ? -1
                          : count > 1                                      ? likeness(self, method, aliases[i].name)
                                                                           : 0;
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

static uint64_t name_key(const tl_objc_method *method) {
    return tl_hash(method->trampoline_symbol, stem_length(method->trampoline_symbol, trampoline_suffix));
}

/// What a name starts with, which tells its module.
static uint64_t start_key(const char *name) {
    uint64_t key = 1;
    memcpy(&key, name, strnlen(name, sizeof key));
    return key;
}

static void offer_body(joiner *self, const tl_image_symbol *symbol) {
    uint64_t *body = symbol->is_function && tl_map_find(&self->name_starts, start_key(symbol->name))
                         ? tl_map_find(&self->bodies, tl_hash(symbol->name, strlen(symbol->name)))
                         : NULL;
    if (body)
        *body = symbol->address;
}

/// Looks for all the bodies in one pass over the symbols, which is cheaper than indexing their names.
static void find_named_bodies(joiner *self) {
    tl_image_symbol symbol;
    tl_symbol_iterator all = tl_symbols_begin(self->image, TALON_SYMBOLS_DEFINED);
    while (!self->symbols && self->bodies.count > 0 && tl_symbols_next(&all, &symbol))
        offer_body(self, &symbol);
    for (size_t i = 0; self->symbols && self->bodies.count > 0 && i < self->symbols->count; i++)
        offer_body(self, &self->symbols->items[i]);
}

static bool is_clone_name(const tl_objc_method *method, const char *name) {
    const size_t length = method->trampoline_symbol ? stem_length(method->trampoline_symbol, trampoline_suffix) : 0;
    return length > 0 && strncmp(name, method->trampoline_symbol, length) == 0 &&
           strncmp(name + length, "Tf", 2) == 0 && stem_length(name, merged_suffix) == 0;
}

bool tl_objc_is_clone(const tl_image *image, const tl_objc_method *method, tl_address code) {
    tl_image_symbol symbol;
    return method->trampoline_symbol && tl_symbols_at(image, code, &symbol, 1) == 1 &&
           is_clone_name(method, symbol.name);
}

// With no names, the function that the trampoline calls counts only if it has a slot or lies just before.
static tl_address find_body(const joiner *self, const tl_objc_method *method) {
    const uint64_t *named = method->trampoline_symbol ? tl_map_find(&self->bodies, name_key(method)) : NULL;
    if (named && *named)
        return *named;
    const tl_address callee = only_callee(self->image, method->implementation);
    tl_image_symbol aliases[ALIAS_LIMIT];
    if (method->trampoline_symbol)
        return symbols_at(self, callee, aliases) == 1 && is_clone_name(method, aliases[0].name) ? callee : 0;
    if (!callee || tl_map_find(&self->slots, callee))
        return callee;
    tl_range before;
    const bool is_adjacent =
        tl_function_containing(self->image, method->implementation - 1, &before) && before.start == callee;
    return is_adjacent ? callee : 0;
}

static bool has_slot(joiner *self, const tl_objc_method *method) {
    if (!method->trampoline_symbol)
        return method->body && tl_map_find(&self->slots, method->body);
    // An initializer's trampoline is named after its inner entry, "fc", and its slot after the allocating one, "fC".
    const size_t length = stem_length(method->trampoline_symbol, "fcTo");
    self->name.length = 0;
    tl_text_append(&self->name, method->trampoline_symbol, length);
    tl_text_add(&self->name, "fC");
    return tl_map_find(&self->slot_names, length ? tl_hash(self->name.bytes, self->name.length) : name_key(method));
}

static unsigned exposure_of(joiner *self, const tl_objc_method *method) {
    // The compiler adds these to initialise and destroy stored properties, and only the runtime calls them.
    if (strncmp(method->selector, ".cxx_", 5) == 0)
        return TL_OBJC_EXPOSED;
    const answer inherited = is_inherited(self, method);
    // An overriding initializer is sent as a message even where its allocating entry has a slot.
    const bool is_initializer = method->trampoline_symbol && stem_length(method->trampoline_symbol, "fcTo") > 0;
    if (has_slot(self, method) && !(is_initializer && inherited == YES))
        return TL_OBJC_EXPOSED;
    if (inherited == YES)
        return TL_OBJC_OVERRIDE;
    return TL_OBJC_EXPOSED | TL_OBJC_DYNAMIC | (inherited == UNKNOWN ? TL_OBJC_OVERRIDE : 0);
}

static void note_method(joiner *self, tl_objc_method *method) {
    const tl_objc_container *cls = class_of(method->owner);
    self->out_of_memory |= cls && !tl_map_put(&self->declared, method_key(cls, method), 0);
    method->trampoline_symbol = method->implementation ? find_trampoline_symbol(self, method) : NULL;
    if (method->trampoline_symbol)
        self->out_of_memory |= !tl_map_put(&self->bodies, name_key(method), 0) ||
                               !tl_map_put(&self->name_starts, start_key(method->trampoline_symbol), 0);
}

static void join_container(joiner *self, tl_objc_container *container) {
    const bool is_swift_class = container->kind == TL_OBJC_CLASS && container->descriptor != 0;
    note_slots(self, is_swift_class ? container->descriptor : 0);
    for (size_t i = 0; i < container->method_count; i++) {
        tl_objc_method *method = &container->methods[i];
        // With no name to go by, only the methods of a Swift class are sure to be Swift's.
        if (method->implementation == 0 || !(method->trampoline_symbol || is_swift_class))
            continue;
        method->body = find_body(self, method);
        method->exposure = exposure_of(self, method);
    }
}

bool tl_objc_join(const tl_image *image, const tl_objc_symbols *symbols, tl_objc_metadata *metadata) {
    joiner self = {.image = image, .symbols = symbols};
    for (size_t i = 0; i < metadata->container_count; i++)
        for (size_t j = 0; j < metadata->containers[i].method_count; j++)
            note_method(&self, &metadata->containers[i].methods[j]);
    find_named_bodies(&self);
    for (size_t i = 0; i < metadata->container_count && !self.out_of_memory; i++)
        if (metadata->containers[i].method_count > 0)
            join_container(&self, &metadata->containers[i]);
    const bool succeeded = !self.out_of_memory && !self.name.failed;
    tl_map_free(&self.declared);
    tl_map_free(&self.slots);
    tl_map_free(&self.slot_names);
    tl_map_free(&self.bodies);
    tl_map_free(&self.name_starts);
    tl_arena_free(&self.scratch);
    tl_text_free(&self.name);
    return succeeded && tl_objc_weigh_calls(image, metadata);
}
