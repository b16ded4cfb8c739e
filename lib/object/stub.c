// No metadata marks an initializer that is not inherited. Its code gives it away: it leads, through a few small
// functions at most, to the runtime's "use of unimplemented initializer". Swift source cannot name a stub, so no other
// initializer gets there by direct calls.
#include "arch/code.h"
#include "arch/signing.h"
#include "base/array.h"
#include "image/live.h"
#include "meta/runtime.h"
#include "object/inheritance.h"
#include "patch/entry.h"

enum {
    MAX_STUB_SIZE = 2048, ///< Unoptimised, a stub checks each of its string literals.
    MAX_STUB_DEPTH = 4,   ///< The allocating entry, a merged body, the other entry, and its merged body.
    MAX_VISITS = 64,
};

static const char *const reporters[] = {"_swift_stdlib_reportUnimplementedInitializer",
                                        "_swift_stdlib_reportUnimplementedInitializerInFile"};

typedef struct search {
    const tl_image *image;
    tl_address reporters[TL_COUNT(reporters)];
    struct {
        tl_address entry;
        unsigned depth;
    } queue[MAX_VISITS];
    size_t count, next;
    bool is_found;
} search;

static bool is_reporter_slot(const search *self, tl_address slot) {
    tl_import import;
    return tl_import_at(self->image, slot, &import) && strncmp(import.name, reporters[0], strlen(reporters[0])) == 0;
}

static void enqueue(search *self, tl_address entry, unsigned depth) {
    for (size_t i = 0; i < self->count; i++)
        if (self->queue[i].entry == entry)
            return;
    if (entry && self->count < MAX_VISITS && depth <= MAX_STUB_DEPTH) {
        self->queue[self->count].entry = entry;
        self->queue[self->count++].depth = depth;
    }
}

static bool visit(void *context, const tl_reference *reference) {
    search *self = context;
    if (reference->kind == TL_REFERENCE_CALL || reference->kind == TL_REFERENCE_JUMP) {
        self->is_found = reference->target == self->reporters[0] || reference->target == self->reporters[1];
        enqueue(self, reference->target, self->queue[self->next].depth + 1);
    } else if (reference->kind == TL_REFERENCE_CALL_CELL || reference->kind == TL_REFERENCE_JUMP_CELL) {
        self->is_found = is_reporter_slot(self, reference->target);
    }
    return !self->is_found;
}

static void search_function(search *self, tl_address entry) {
    const tl_range run = tl_image_code_at(self->image, entry);
    if (run.size == 0)
        return;
    uint8_t bytes[MAX_STUB_SIZE];
    const uint64_t left = run.start + run.size - entry, size = left < sizeof bytes ? left : sizeof bytes;
    tl_code_read_unarmed((const void *)(uintptr_t)entry, size, bytes);
    const tl_text_view view = {.cpu = TL_HOST_CPU, .bytes = bytes, .address = entry, .size = size};
    tl_reference reference;
    tl_range function;
    if (tl_code_stub(&view, entry, &reference))
        visit(self, &reference);
    else if (!tl_function_containing(self->image, entry, &function) || function.start != entry)
        tl_code_walk(&view, entry, 0, visit, self, NULL);
    else if (function.size <= size)
        tl_code_walk(&view, entry, entry + function.size, visit, self, NULL);
}

bool tl_initializer_is_stub(const tl_function *function) {
    search self = {.image = function->code.image};
    for (size_t i = 0; i < TL_COUNT(reporters); i++)
        self.reporters[i] = (uintptr_t)tl_pointer_strip(tl_runtime_symbol(reporters[i]));
    enqueue(&self, function->inner_entry, 0);
    enqueue(&self, function->code.entry, 0);
    for (; self.next < self.count && !self.is_found; self.next++)
        search_function(&self, self.queue[self.next].entry);
    return self.is_found;
}
