#include "call/parts.h"

#include "call/witnesses.h"
#include "image/live.h"
#include "meta/live.h"
#include "meta/lookup.h"
#include "meta/names.h"
#include "os/probe.h"

// A String's first word, and its second. A small string has its bytes in both.
#define TL_STRING_COUNT_MASK ((UINT64_C(1) << 48) - 1)
#define TL_STRING_IS_TAIL_ALLOCATED (UINT64_C(1) << 60)
#define TL_STRING_ADDRESS_MASK ((UINT64_C(1) << 60) - 1)
#define TL_STRING_IS_SMALL (UINT64_C(1) << 61)
#define TL_STRING_IS_IMMORTAL (UINT64_C(1) << 63)

#define TL_EXISTENTIAL_ALLOWS_VALUES UINT32_C(0x80000000)

enum {
    TL_STRING_SMALL_COUNT_SHIFT = 56,
    TL_STRING_SMALL_COUNT_MASK = 0xf,
    TL_STRING_BYTES = 32, ///< From the address in a tail-allocated string.

    TL_EXISTENTIAL_FLAGS = 8,
    TL_EXISTENTIAL_SPECIAL_MASK = 0x3f000000, ///< Set for Error.
    TL_EXISTENTIAL_CONTAINER_TYPE = 24,

    BUCKETS = 509,
    MOST_DEPTH = 8,
};

static const tl_parts *parts_by_type[BUCKETS];
/// Types that have passed, so that the check is a load the next time.
static const void *plausible_types[BUCKETS];

static uintptr_t word_at(const void *base, ptrdiff_t offset) {
    return (uintptr_t)tl_pointer_at(base, offset);
}

static void read_part(const talon_type *type, const tl_nominal *nominal, uint32_t index, tl_part *part) {
    tl_field_record field = {.name = ""};
    tl_field_record_read(nominal, index, &field, NULL);
    part->name = field.name;
    part->has_payload = field.type != 0;
    if (!field.type || field.is_indirect ||
        (nominal->context.kind == TL_CONTEXT_STRUCT &&
         tl_live_field_offset(type, nominal, index, &part->offset, NULL) != TALON_OK))
        return;
    tl_arena arena = {0};
    tl_namer namer = {.memory = &tl_live_memory, .arena = &arena};
    tl_bindings_buffer generics;
    const tl_node *node;
    if (tl_bindings_of_type(type, &generics, NULL) != TALON_OK ||
        tl_mangled_node(&namer, field.type, &node, NULL) != TALON_OK || node->kind == TL_NODE_MODIFIED ||
        tl_type_from_node(node, &generics.bindings, &part->type, NULL) != TALON_OK)
        part->type = NULL;
    tl_namer_free(&namer);
    tl_arena_free(&arena);
}

const tl_parts *tl_parts_of(const talon_type *type) {
    const tl_parts **bucket = &parts_by_type[(uintptr_t)type % BUCKETS];
    for (const tl_parts *known = __atomic_load_n(bucket, __ATOMIC_ACQUIRE); known; known = known->next) {
        if (known->type == type)
            return known;
    }
    tl_nominal nominal;
    if (tl_nominal_read(&tl_live_memory, (uintptr_t)tl_type_descriptor(type), &nominal, NULL) != TALON_OK ||
        nominal.fields.count != nominal.field_count)
        return NULL;
    tl_parts *made = calloc(1, sizeof *made + nominal.fields.count * sizeof(tl_part));
    if (!made)
        return NULL;
    made->type = type;
    made->name = nominal.context.name;
    made->is_standard = strncmp(talon_type_name(type), "Swift.", strlen("Swift.")) == 0;
    made->count = nominal.fields.count;
    for (uint32_t i = 0; i < nominal.fields.count; i++)
        read_part(type, &nominal, i, &made->items[i]);
    while (!__atomic_compare_exchange_n(bucket, &made->next, made, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return made;
}

/// Taking a payload out destroys the enum, so that is done to a copy of its bytes, which owns nothing.
const tl_part *tl_enum_open(const tl_parts *cases, const void *data, tl_payload *room, talon_value *payload) {
    typedef unsigned tag_getter(const void *, const talon_type *);
    typedef void projector(void *, const talon_type *);
    const talon_type *type = cases->type;
    *payload = TALON_NO_VALUE;
    if (!(tl_value_flags(type) & TL_VALUE_HAS_ENUM_WITNESSES) || !cases->count)
        return NULL;
    const size_t tag = ((tag_getter *)tl_witness(type, TL_VALUE_WITNESS_GET_ENUM_TAG))(data, type);
    if (tag >= cases->count)
        return NULL;
    if (cases->items[tag].type && talon_type_get_size(type) <= sizeof room->bytes) {
        memcpy(room->bytes, data, talon_type_get_size(type));
        ((projector *)tl_witness(type, TL_VALUE_WITNESS_PROJECT_ENUM))(room->bytes, type);
        *payload = (talon_value){cases->items[tag].type, room->bytes};
    }
    return &cases->items[tag];
}

bool tl_existential_is_reference(const talon_type *type) {
    const uint32_t flags = tl_u32_at(type, TL_EXISTENTIAL_FLAGS);
    return !(flags & TL_EXISTENTIAL_ALLOWS_VALUES) || (flags & TL_EXISTENTIAL_SPECIAL_MASK);
}

talon_value tl_existential_open(const void *data) {
    const talon_type *held = tl_pointer_at(data, TL_EXISTENTIAL_CONTAINER_TYPE);
    if (!tl_is_plausible_type(held))
        return TALON_NO_VALUE;
    if (!(tl_value_flags(held) & TL_VALUE_IS_NOT_INLINE))
        return (talon_value){held, (void *)data};
    const size_t alignment = talon_type_get_alignment(held);
    const uintptr_t boxed = word_at(data, 0) + (TL_OBJECT_HEADER_SIZE + alignment - 1) / alignment * alignment;
    return tl_probe(boxed, talon_type_get_size(held)) ? (talon_value){held, (void *)boxed} : TALON_NO_VALUE;
}

const uint8_t *tl_string_open(const void *data, size_t wanted, size_t *count) {
    const uint64_t count_and_flags = word_at(data, 0), object = word_at(data, TL_WORD);
    if (object & TL_STRING_IS_SMALL) {
        *count = object >> TL_STRING_SMALL_COUNT_SHIFT & TL_STRING_SMALL_COUNT_MASK;
        return data;
    }
    *count = count_and_flags & TL_STRING_COUNT_MASK;
    const uintptr_t bytes = (object & TL_STRING_ADDRESS_MASK) + TL_STRING_BYTES;
    const bool is_readable =
        (count_and_flags & TL_STRING_IS_TAIL_ALLOCATED) && tl_probe(bytes, *count < wanted ? *count : wanted);
    return is_readable ? (const uint8_t *)bytes : NULL;
}

static bool has_descriptor(const talon_type *type, uint64_t offset, tl_context_kind kind) {
    if (!tl_probe((uintptr_t)type + offset, TL_WORD))
        return false;
    const void *descriptor = tl_pointer_strip(tl_pointer_at(type, (ptrdiff_t)offset));
    return tl_probe((uintptr_t)descriptor, TL_STRUCT_SIZE) && tl_image_containing((uintptr_t)descriptor) &&
           (tl_u32_at(descriptor, TL_CONTEXT_FLAGS) & (TL_CONTEXT_KIND_MASK | TL_CONTEXT_VERSION_MASK)) == kind;
}

static bool looks_like_type(const talon_type *type) {
    if ((uintptr_t)type % TL_WORD || !tl_probe((uintptr_t)type - TL_WORD, 2 * TL_WORD) ||
        !tl_probe((uintptr_t)tl_witnesses(type), TL_VALUE_WITNESS_GET_ENUM_TAG) ||
        !tl_image_containing((uintptr_t)tl_pointer_strip(tl_witness(type, TL_VALUE_WITNESS_DESTROY))))
        return false;
    const tl_metadata_kind kind = tl_type_kind(type);
    if (kind == TL_METADATA_CLASS)
        return has_descriptor(type, tl_class_metadata_offset(&tl_live_memory, TL_CLASS_METADATA_DESCRIPTOR),
                              TL_CONTEXT_CLASS);
    if (kind >= TL_METADATA_STRUCT && kind <= TL_METADATA_OPTIONAL)
        return has_descriptor(type, TL_VALUE_METADATA_DESCRIPTOR,
                              kind == TL_METADATA_STRUCT ? TL_CONTEXT_STRUCT : TL_CONTEXT_ENUM);
    return kind == TL_METADATA_FOREIGN_CLASS || kind == TL_METADATA_FOREIGN_REFERENCE ||
           (kind >= TL_METADATA_OPAQUE && kind <= TL_METADATA_FIXED_ARRAY);
}

bool tl_is_plausible_type(const void *candidate) {
    const void **known = &plausible_types[(uintptr_t)candidate % BUCKETS];
    if (!candidate || (__atomic_load_n(known, __ATOMIC_RELAXED) != candidate && !looks_like_type(candidate)))
        return false;
    __atomic_store_n(known, candidate, __ATOMIC_RELAXED);
    return true;
}

static bool is_heap_address(const void *candidate) {
    return (uintptr_t)candidate % TL_WORD == 0 && tl_probe((uintptr_t)candidate, TL_OBJECT_HEADER_SIZE);
}

bool tl_is_plausible_object(const void *candidate, const talon_class *type) {
    // Objective-C's objects can be tagged pointers, and their classes have no descriptors.
    if (tl_live_memory.target.objc_interop)
        return (uintptr_t)candidate % TL_WORD || (intptr_t)candidate < 0 || is_heap_address(candidate);
    const talon_type *found = is_heap_address(candidate) ? tl_pointer_at(candidate, TL_OBJECT_METADATA) : NULL;
    return tl_is_plausible_type(found) && tl_type_kind(found) == TL_METADATA_CLASS &&
           (!type || talon_class_inherits(found, type));
}

static bool is_plausible_string(const void *data) {
    size_t count;
    const uint64_t object = word_at(data, TL_WORD);
    const uint8_t *bytes = tl_string_open(data, 1, &count);
    if (object & TL_STRING_IS_SMALL)
        return object & TL_STRING_IS_IMMORTAL;
    if (bytes ? count && !tl_probe((uintptr_t)bytes + count - 1, 1) : word_at(data, 0) & TL_STRING_IS_TAIL_ALLOCATED)
        return false;
    return (object & TL_STRING_IS_IMMORTAL) ||
           tl_is_plausible_object((const void *)(object & TL_STRING_ADDRESS_MASK), NULL);
}

static bool is_plausible(const talon_type *type, const uint8_t *data, unsigned depth);

static bool has_plausible_parts(const talon_type *type, const uint8_t *data, unsigned depth) {
    if (type == talon_type_get_standard(TALON_TYPE_STRING))
        return is_plausible_string(data);
    const tl_parts *parts = tl_parts_of(type);
    if (parts && tl_type_kind(type) == TL_METADATA_ENUM) {
        tl_payload room;
        talon_value payload;
        return tl_enum_open(parts, data, &room, &payload) && is_plausible(payload.type, payload.data, depth + 1);
    }
    for (size_t i = 0; parts && i < parts->count; i++) {
        // The storage of a collection is not always of the class that its field declares.
        const tl_part *part = &parts->items[i];
        const bool is_storage = parts->is_standard && part->type && tl_type_kind(part->type) == TL_METADATA_CLASS;
        if (is_storage ? !is_heap_address(tl_pointer_at(data, (ptrdiff_t)part->offset))
                       : !is_plausible(part->type, data + part->offset, depth + 1))
            return false;
    }
    return true;
}

/// What cannot be looked into passes.
static bool is_plausible(const talon_type *type, const uint8_t *data, unsigned depth) {
    if (!type || depth > MOST_DEPTH)
        return true;
    const tl_metadata_kind kind = tl_type_kind(type);
    if (kind == TL_METADATA_METATYPE || kind == TL_METADATA_EXISTENTIAL_METATYPE)
        return depth > 0 || tl_is_plausible_type(tl_pointer_at(data, 0));
    if (tl_value_is_trivial(type))
        return true;
    talon_value inner;
    bool passes = true;
    switch (kind) {
    case TL_METADATA_CLASS: return tl_is_plausible_object(tl_pointer_at(data, 0), depth ? NULL : type);
    case TL_METADATA_FUNCTION: return !word_at(data, TL_WORD) || is_heap_address(tl_pointer_at(data, TL_WORD));
    case TL_METADATA_STRUCT:
    case TL_METADATA_ENUM: return has_plausible_parts(type, data, depth);
    case TL_METADATA_OPTIONAL:
        return !talon_value_get_wrapped((talon_value){type, (void *)data}, &inner) ||
               is_plausible(inner.type, inner.data, depth + 1);
    case TL_METADATA_EXISTENTIAL:
        if (tl_existential_is_reference(type))
            return tl_live_memory.target.objc_interop || is_heap_address(tl_pointer_at(data, 0));
        inner = tl_existential_open(data);
        return inner.type && is_plausible(inner.type, inner.data, depth + 1);
    case TL_METADATA_TUPLE:
        for (size_t i = 0, offset; passes && i < tl_tuple_count(type); i++) {
            const talon_type *element = tl_tuple_element(type, i, &offset);
            passes = is_plausible(element, data + offset, depth + 1);
        }
        return passes;
    default: return true;
    }
}

bool tl_is_plausible_value(talon_value value) {
    // What lies on this thread's stack needs no probe, and most views do.
    const uintptr_t page = (uintptr_t)&value / TL_NULL_PAGE_SIZE, start = (uintptr_t)value.data;
    const size_t size = talon_type_get_size(value.type);
    const bool is_beside_us = start / TL_NULL_PAGE_SIZE == page && (start + size) / TL_NULL_PAGE_SIZE == page;
    return (is_beside_us || tl_probe(start, size)) && is_plausible(value.type, value.data, 0);
}
