// Settles what the tables leave open about a method, by reading the code that calls it.
//
// A method that sends its own selector to `super` is an override. One whose body is called directly is not dynamic. One
// whose selector Swift code sends is, unless a protocol or another class of the file could account for that message.
#include "meta/objc_join.h"

#include "base/array.h"
#include "base/map.h"

enum {
    ARM64_REGISTER_MASK = 0x1f,
    ARM64_SELECTOR_REGISTER = 1,
    X86_LOAD_TO_RSI_OPCODE = 0x8b,
    X86_LOAD_TO_RSI_OPERANDS = 0x35,
};

typedef struct weigher {
    const tl_image *image;
    tl_map by_selector; ///< From the hash of a selector to its one method, or to 0 if it has several.
    tl_map by_target;   ///< From a body, a selector's cell or a selector's stub to an open method.
    tl_map seen;        ///< The functions in `callers`.
    TL_ARRAY(tl_range) callers;
    bool has_objc_code;
    bool out_of_memory;

    tl_text_view code;
    tl_range caller;
    bool caller_is_swift;
    const char *selector; ///< What was last loaded as the second argument.
    bool sends_to_super;
    const tl_objc_method *subject; ///< The method whose own code is being read, if any.
} weigher;

static uint64_t key_of(const char *selector) {
    return tl_hash(selector, strlen(selector));
}

static bool is_open(const tl_objc_method *method) {
    return (method->exposure & TL_OBJC_EXPOSED) && method->exposure != TL_OBJC_EXPOSED;
}

static const char *selector_in(const tl_image *image, tl_address cell) {
    tl_pointer pointer;
    return tl_range_contains(tl_image_section(image, TL_SECTION_OBJC_SELECTOR_REFERENCES), cell) &&
                   tl_memory_pointer(image->memory, cell, &pointer)
               ? tl_memory_string(image->memory, pointer.address)
               : NULL;
}

static bool loads_second_argument(const weigher *self, tl_address site) {
    const uint8_t *bytes = tl_memory_bytes(self->image->memory, site, sizeof(uint32_t));
    if (bytes && self->code.cpu == TALON_CPU_ARM64)
        return (bytes[0] & ARM64_REGISTER_MASK) == ARM64_SELECTOR_REGISTER;
    return bytes && bytes[1] == X86_LOAD_TO_RSI_OPCODE && bytes[2] == X86_LOAD_TO_RSI_OPERANDS;
}

/// The name of the function of another image that a reference leads to, or "".
static const char *imported_name(const weigher *self, tl_reference reference) {
    if (reference.kind == TL_REFERENCE_CALL || reference.kind == TL_REFERENCE_JUMP) {
        const tl_text_view stubs = tl_image_text_view(self->image, reference.target);
        if (!tl_code_stub(&stubs, reference.target, &reference))
            return "";
    }
    tl_pointer pointer;
    return tl_memory_pointer(self->image->memory, reference.target, &pointer) && pointer.symbol ? pointer.symbol : "";
}

static const char *stub_selector(const weigher *self, tl_address stub) {
    static const char prefix[] = "objc_msgSend$";
    tl_image_symbol symbol;
    return tl_symbols_at(self->image, stub, &symbol, 1) > 0 && strncmp(symbol.name, prefix, sizeof prefix - 1) == 0
               ? symbol.name + sizeof prefix - 1
               : NULL;
}

static void note_message(weigher *self, const char *selector) {
    tl_objc_method *method = tl_map_get(&self->by_selector, key_of(selector));
    if (method && self->caller_is_swift && is_open(method))
        method->exposure &= ~(unsigned)TL_OBJC_EXPOSED;
}

static bool weigh_reference(void *context, const tl_reference *reference) {
    weigher *self = context;
    if (reference->kind == TL_REFERENCE_LOAD && loads_second_argument(self, reference->site))
        self->selector = selector_in(self->image, reference->target);
    if (reference->kind == TL_REFERENCE_LOAD || reference->kind == TL_REFERENCE_ADDRESS)
        return true;
    const char *selector = self->selector, *callee = selector ? imported_name(self, *reference) : "";
    self->selector = NULL;
    if (self->subject) {
        self->sends_to_super =
            strcmp(callee, "objc_msgSendSuper2") == 0 && selector && strcmp(selector, self->subject->selector) == 0;
        return !self->sends_to_super;
    }
    tl_objc_method *called = tl_map_get(&self->by_target, reference->target);
    if (selector && strcmp(callee, "objc_msgSend") == 0)
        note_message(self, selector);
    else if (called && tl_range_contains(tl_image_section(self->image, TL_SECTION_OBJC_STUBS), reference->target))
        note_message(self, called->selector);
    else if (called && reference->kind == TL_REFERENCE_CALL && self->caller.start != called->implementation &&
             self->caller.start != called->body)
        called->exposure = TL_OBJC_EXPOSED;
    return true;
}

static void walk(weigher *self, tl_range function) {
    self->caller = function;
    self->selector = NULL;
    self->code = tl_image_text_view(self->image, function.start);
    tl_code_walk(&self->code, function.start, function.start + function.size, weigh_reference, self, NULL);
}

static bool sends_to_super(weigher *self, const tl_objc_method *method) {
    const tl_address places[] = {method->body, method->implementation};
    tl_range function;
    self->subject = method;
    self->sends_to_super = false;
    for (size_t i = 0; i < TL_COUNT(places) && !self->sends_to_super; i++)
        if (tl_function_containing(self->image, places[i], &function))
            walk(self, function);
    self->subject = NULL;
    return self->sends_to_super;
}

/// Where direct calls of the method go. 0 if the linker folded that with another function, whose calls go there too.
static tl_address direct_target(const tl_image *image, const tl_objc_method *method) {
    const tl_text_view code = tl_image_text_view(image, method->body);
    tl_reference jump;
    if (code.size > 0 && tl_code_stub(&code, method->body, &jump) && tl_objc_is_clone(image, method, jump.target))
        return jump.target;
    return tl_symbols_at(image, method->body, NULL, 0) <= 1 ? method->body : 0;
}

static void add_target(weigher *self, tl_address address, const tl_objc_method *method) {
    self->out_of_memory |= address != 0 && !tl_map_put(&self->by_target, address, (uintptr_t)method);
}

static void note_method(weigher *self, tl_objc_method *method) {
    self->has_objc_code |= method->implementation != 0 && method->exposure == 0;
    if ((method->exposure & TL_OBJC_OVERRIDE) && method->exposure != TL_OBJC_OVERRIDE && sends_to_super(self, method))
        method->exposure = TL_OBJC_OVERRIDE;
    const uint64_t key = key_of(method->selector);
    if (method->exposure != TL_OBJC_OVERRIDE || !method->owner->base)
        self->out_of_memory |=
            !tl_map_put(&self->by_selector, key, tl_map_find(&self->by_selector, key) ? 0 : (uintptr_t)method);
    if (is_open(method))
        add_target(self, direct_target(self->image, method), method);
}

static void add_selector_target(weigher *self, tl_address address, const char *selector) {
    const tl_objc_method *method = selector ? tl_map_get(&self->by_selector, key_of(selector)) : NULL;
    if (method && is_open(method))
        add_target(self, address, method);
}

static bool note_caller(void *context, const tl_reference *reference) {
    weigher *self = context;
    tl_range function;
    if (tl_function_containing(self->image, reference->site, &function) && function.start &&
        !tl_map_find(&self->seen, function.start))
        self->out_of_memory = !tl_map_put(&self->seen, function.start, 0) || !TL_PUSH(&self->callers, function);
    return !self->out_of_memory;
}

static void find_callers(weigher *self) {
    const tl_range cells = tl_image_section(self->image, TL_SECTION_OBJC_SELECTOR_REFERENCES);
    for (uint64_t offset = 0; offset < cells.size; offset += sizeof(uint64_t))
        add_selector_target(self, cells.start + offset, selector_in(self->image, cells.start + offset));
    const tl_range stubs = tl_image_section(self->image, TL_SECTION_OBJC_STUBS);
    for (tl_address stub = stubs.start; tl_range_contains(stubs, stub) && tl_image_code_at(self->image, stub).size;
         stub = tl_function_next_start(self->image, stub))
        add_selector_target(self, stub, stub_selector(self, stub));
    TL_ARRAY(uint64_t) targets = {0};
    for (size_t i = 0; i < self->by_target.capacity; i++)
        if (self->by_target.entries[i].key)
            self->out_of_memory |= !TL_PUSH(&targets, self->by_target.entries[i].key);
    const tl_text_view text = tl_image_text_view(self->image, tl_image_section(self->image, TL_SECTION_TEXT).start);
    if (!self->out_of_memory && targets.count > 0 && text.size > 0)
        tl_code_scan(&text, targets.items, targets.count, note_caller, self);
    TL_ARRAY_FREE(&targets);
}

static bool is_swift(const weigher *self, tl_address function) {
    tl_image_symbol symbol;
    if (!self->has_objc_code)
        return true;
    return tl_symbols_at(self->image, function, &symbol, 1) > 0 && symbol.name[0] == '$';
}

bool tl_objc_weigh_calls(const tl_image *image, tl_objc_metadata *metadata) {
    weigher self = {.image = image};
    for (size_t i = 0; i < metadata->container_count; i++)
        for (size_t j = 0; j < metadata->containers[i].method_count; j++)
            note_method(&self, &metadata->containers[i].methods[j]);
    find_callers(&self);
    for (size_t i = 0; i < self.callers.count; i++) {
        self.caller_is_swift = is_swift(&self, self.callers.items[i].start);
        walk(&self, self.callers.items[i]);
    }
    tl_map_free(&self.by_selector);
    tl_map_free(&self.by_target);
    tl_map_free(&self.seen);
    TL_ARRAY_FREE(&self.callers);
    return !self.out_of_memory;
}
