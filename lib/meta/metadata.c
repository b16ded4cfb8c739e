#include "meta/metadata.h"

// The search looks at all of an image's data: the padding that a sanitizer puts between variables too, and variables
// that other threads are writing. Only the words of real metadata count, and those that it uses never change.
#define READS_ANY_DATA __attribute__((no_sanitize("address", "thread")))

typedef uint64_t __attribute__((aligned(1), may_alias)) loose_word;

enum {
    /// What lies before a class's address point: the destructor and value witnesses, and since Swift 5.9 a layout
    /// string.
    SHORT_PREFIX = 2 * TL_WORD,
    LONG_PREFIX = 3 * TL_WORD,
};

typedef struct search {
    const tl_image *image;
    bool classes_only;
    bool (*visit)(tl_address descriptor, tl_address metadata, void *context);
    void *context;
} search;

/// The descriptor that the pointer at `cell` leads to, if it is in the image and of this kind; otherwise null.
static const void *descriptor_in(const tl_image *image, tl_address cell, tl_context_kind kind, size_t size,
                                 tl_address *descriptor) {
    tl_pointer pointer;
    if (!tl_memory_pointer(image->memory, cell, &pointer) || pointer.address % TL_REL)
        return NULL;
    const tl_segment *segment = tl_image_segment_at(image, pointer.address);
    if (!segment || !(segment->protection & TL_SEGMENT_READ) ||
        !tl_range_contains(segment->range, pointer.address + size - 1))
        return NULL;
    const void *record = tl_memory_bytes(image->memory, pointer.address, size);
    const uint32_t flags = record ? tl_record_u32(record, TL_CONTEXT_FLAGS) : 0;
    const bool has_static_metadata =
        !(flags & TL_CONTEXT_IS_GENERIC) || (flags >> TL_CONTEXT_KIND_FLAGS_SHIFT & TL_TYPE_HAS_KNOWN_METADATA);
    *descriptor = pointer.address;
    return (flags & TL_CONTEXT_KIND_MASK) == kind && has_static_metadata ? record : NULL;
}

/// `sizes` is the word with the class's size and address point. Its descriptor must give the same size.
static bool offer_class(const search *search, tl_address sizes_address, uint64_t sizes) {
    const tl_address metadata =
        sizes_address - tl_class_metadata_offset(search->image->memory, TL_CLASS_METADATA_CLASS_SIZE);
    tl_address descriptor;
    const void *record =
        descriptor_in(search->image, sizes_address + (TL_CLASS_METADATA_DESCRIPTOR - TL_CLASS_METADATA_CLASS_SIZE),
                      TL_CONTEXT_CLASS, TL_CLASS_SIZE, &descriptor);
    if (!record ||
        (uint64_t)tl_record_u32(record, TL_CLASS_POSITIVE_WORDS) * TL_WORD + (sizes >> 32) != (uint32_t)sizes)
        return true;
    return search->visit(descriptor, metadata, search->context);
}

static bool offer_value(const search *search, tl_address metadata, uint64_t kind) {
    tl_address descriptor;
    return !descriptor_in(search->image, metadata + TL_VALUE_METADATA_DESCRIPTOR,
                          kind == TL_METADATA_STRUCT ? TL_CONTEXT_STRUCT : TL_CONTEXT_ENUM, TL_STRUCT_SIZE,
                          &descriptor) ||
           search->visit(descriptor, metadata, search->context);
}

/// Both kinds of metadata have a word that is no pointer, and so reads the same in a file, just before the descriptor.
READS_ANY_DATA static bool search_segment(const search *search, const tl_segment *segment) {
    const bool wants_values = !search->classes_only;
    for (uint64_t at = -segment->range.start % TL_WORD; at + 2 * TL_WORD <= segment->stored_size; at += TL_WORD) {
        const uint64_t word = *(const loose_word *)(segment->bytes + at);
        if (word >> 32 == LONG_PREFIX || word >> 32 == SHORT_PREFIX) {
            const bool has_size = word % TL_WORD == 0 && (uint32_t)word >= SHORT_PREFIX + TL_CLASS_METADATA_SIZE;
            if (has_size && !offer_class(search, segment->range.start + at, word))
                return false;
        } else if (wants_values && (word == TL_METADATA_STRUCT || word == TL_METADATA_ENUM) &&
                   !offer_value(search, segment->range.start + at, word)) {
            return false;
        }
    }
    return true;
}

void tl_static_metadata_each(const tl_image *image, bool classes_only,
                             bool (*visit)(tl_address descriptor, tl_address metadata, void *context), void *context) {
    const search search = {.image = image, .classes_only = classes_only, .visit = visit, .context = context};
    for (size_t i = 0; i < image->segment_count; i++) {
        const tl_segment *segment = &image->segments[i];
        if ((segment->protection & TL_SEGMENT_WRITE) && segment->bytes && !search_segment(&search, segment))
            return;
    }
}

talon_status tl_metadata_field_offset(const tl_nominal *nominal, tl_address metadata, uint32_t index, uint64_t *offset,
                                      talon_error *error) {
    const tl_context *context = &nominal->context;
    if (context->kind == TL_CONTEXT_ENUM || index >= nominal->field_count ||
        (!nominal->field_offsets && !nominal->superclass_link))
        return tl_fail(error, TALON_ERROR_NOT_FOUND, "%s has no offset for field %u", context->name, index);
    int64_t base = 0;
    if (nominal->superclass_link) {
        tl_class_descriptor cls;
        TL_TRY(tl_class_read(context->memory, context->address, &cls, error));
        TL_TRY(tl_class_base_offset(&cls, &base, error));
    }
    const size_t size = context->kind == TL_CONTEXT_CLASS ? TL_CLASS_FIELD_OFFSET_SIZE : TL_STRUCT_FIELD_OFFSET_SIZE;
    const tl_address vector = metadata + (uint64_t)base + (uint64_t)nominal->field_offsets * TL_WORD;
    *offset = 0;
    if (!tl_memory_read(context->memory, vector + (uint64_t)index * size, offset, size))
        return tl_fail_record(error, "metadata", metadata);
    return TALON_OK;
}
