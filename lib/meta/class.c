#include "meta/class.h"

#include "mangle/tree.h"

#include <inttypes.h>

static bool read_tables(tl_class_descriptor *cls) {
    const tl_context *context = &cls->nominal.context;
    tl_address at = cls->nominal.trailer;
    if (context->flags & TL_CLASS_HAS_VTABLE) {
        if (!tl_memory_u32(context->memory, at + TL_VTABLE_OFFSET, &cls->vtable_words))
            return false;
        at += TL_VTABLE_COUNT;
        if (!tl_take_counted_records(context->memory, &at, TL_METHOD_SIZE, &cls->methods))
            return false;
    }
    return !(context->flags & TL_CLASS_HAS_OVERRIDES) ||
           tl_take_counted_records(context->memory, &at, TL_OVERRIDE_SIZE, &cls->overrides);
}

talon_status tl_class_read(const tl_memory *memory, tl_address descriptor, tl_class_descriptor *out,
                           talon_error *error) {
    *out = (tl_class_descriptor){0};
    TL_TRY(tl_nominal_read(memory, descriptor, &out->nominal, error));
    const tl_context *context = &out->nominal.context;
    const void *record = tl_memory_bytes(memory, descriptor, TL_CLASS_SIZE);
    if (context->kind != TL_CONTEXT_CLASS || !record || !read_tables(out))
        return tl_fail_record(error, "class descriptor", descriptor);
    if (context->flags & TL_CLASS_MEMBERS_ARE_NEGATIVE)
        return tl_fail_unknown(error, "class descriptor", descriptor,
                               (uint32_t)context->flags << TL_CONTEXT_KIND_FLAGS_SHIFT);
    out->superclass_name = tl_record_relative(record, descriptor, TL_CLASS_SUPERCLASS_NAME);
    out->member_words = tl_record_u32(record, TL_CLASS_MEMBER_WORDS);
    if (out->nominal.superclass_link)
        out->bounds = tl_record_relative(record, descriptor, TL_CLASS_NEGATIVE_WORDS);
    else
        out->positive_words = tl_record_u32(record, TL_CLASS_POSITIVE_WORDS);
    out->is_actor = (context->flags & TL_CLASS_IS_ACTOR) != 0;
    out->is_default_actor = (context->flags & TL_CLASS_IS_DEFAULT_ACTOR) != 0;
    return TALON_OK;
}

static bool follow(const tl_memory *memory, tl_address at, bool through_cell, tl_pointer *descriptor) {
    tl_address target;
    if (!tl_memory_relative(memory, at, &target))
        return false;
    if (through_cell && target)
        return tl_memory_pointer(memory, target, descriptor);
    descriptor->address = target;
    return true;
}

talon_status tl_class_superclass(const tl_class_descriptor *cls, tl_pointer *descriptor, talon_error *error) {
    const tl_context *context = &cls->nominal.context;
    bool whole = true;
    *descriptor = (tl_pointer){0};
    if (cls->nominal.superclass_link) {
        const unsigned kind = (unsigned)(context->flags >> TL_CLASS_SUPER_REFERENCE_SHIFT) & TL_TYPEREF_KIND_MASK;
        if (kind > TL_TYPEREF_OBJC_CLASS_CELL)
            return tl_fail_unknown(error, "superclass reference", cls->nominal.superclass_link, kind);
        if (kind <= TL_TYPEREF_DESCRIPTOR_CELL)
            whole =
                follow(context->memory, cls->nominal.superclass_link, kind == TL_TYPEREF_DESCRIPTOR_CELL, descriptor);
    } else if (cls->superclass_name) {
        // A mangled class begins with the class itself; its generic arguments follow.
        uint8_t first;
        whole = tl_memory_read(context->memory, cls->superclass_name, &first, sizeof first);
        if (whole && (first == TL_REFERENCE_CONTEXT || first == TL_REFERENCE_INDIRECT_CONTEXT))
            whole = follow(context->memory, cls->superclass_name + sizeof first, first == TL_REFERENCE_INDIRECT_CONTEXT,
                           descriptor);
    }
    return whole ? TALON_OK : tl_fail_record(error, "superclass of the class", context->address);
}

/// The position of a resilient class's members, if the runtime has worked it out; otherwise 0.
static int64_t stored_members_offset(const tl_class_descriptor *cls) {
    if (!cls->nominal.context.memory->live || !cls->bounds)
        return 0;
    return __atomic_load_n((const int64_t *)(uintptr_t)(cls->bounds + TL_BOUNDS_MEMBERS_OFFSET), __ATOMIC_ACQUIRE);
}

talon_status tl_class_members_offset(const tl_class_descriptor *cls, int64_t *offset, talon_error *error) {
    const tl_context *context = &cls->nominal.context;
    tl_class_descriptor ancestor = *cls;
    // Each class's members follow its superclass's, so add up sizes until an ancestor knows its own position.
    int64_t between = 0;
    for (unsigned depth = 0; depth < TL_CLASS_MAX_DEPTH; depth++) {
        const int64_t known = ancestor.nominal.superclass_link
                                  ? stored_members_offset(&ancestor)
                                  : ((int64_t)ancestor.positive_words - ancestor.member_words) * TL_WORD;
        if (known || !ancestor.nominal.superclass_link) {
            *offset = known + between;
            return known > 0 ? TALON_OK : tl_fail_record(error, "class descriptor", ancestor.nominal.context.address);
        }
        tl_pointer superclass;
        TL_TRY(tl_class_superclass(&ancestor, &superclass, error));
        if (!superclass.address)
            return tl_fail(error, TALON_ERROR_NOT_FOUND,
                           "the layout of class %s depends on a superclass that only the running program has",
                           context->name);
        TL_TRY(tl_class_read(context->memory, superclass.address, &ancestor, error));
        between += (int64_t)ancestor.member_words * TL_WORD;
    }
    return tl_fail_ancestry(error, context->name);
}

talon_status tl_fail_ancestry(talon_error *error, const char *name) {
    return tl_fail(error, TALON_ERROR_LIMIT, "class %s inherits from itself, or has more than %d ancestors", name,
                   TL_CLASS_MAX_DEPTH);
}

talon_status tl_class_base_offset(const tl_class_descriptor *cls, int64_t *offset, talon_error *error) {
    *offset = 0;
    return cls->nominal.superclass_link ? tl_class_members_offset(cls, offset, error) : TALON_OK;
}

talon_status tl_method_descriptor_read(const tl_memory *memory, tl_address address, tl_method_descriptor *method,
                                       talon_error *error) {
    const void *record = tl_memory_bytes(memory, address, TL_METHOD_SIZE);
    if (!record)
        return tl_fail_record(error, "method descriptor", address);
    const uint32_t flags = tl_record_u32(record, TL_METHOD_FLAGS);
    const uint32_t kind = flags & TL_METHOD_KIND_MASK;
    if (kind > TL_METHOD_READ || ((uint16_t)flags & ~TL_METHOD_KNOWN_FLAGS))
        return tl_fail_unknown(error, "method descriptor", address, flags);
    const bool is_coroutine = kind == TL_METHOD_MODIFY || kind == TL_METHOD_READ;
    *method = (tl_method_descriptor){.address = address,
                                     .kind = (tl_method_kind)kind,
                                     .is_instance = (flags & TL_METHOD_IS_INSTANCE) != 0,
                                     .is_dynamic = (flags & TL_METHOD_IS_DYNAMIC) != 0,
                                     .is_async = (flags & TL_METHOD_IS_ASYNC) && !is_coroutine,
                                     .is_coroutine = is_coroutine,
                                     .is_data = (flags & TL_METHOD_IS_ASYNC) != 0,
                                     .discriminator = (uint16_t)(flags >> TL_METHOD_DISCRIMINATOR_SHIFT),
                                     .implementation = tl_record_relative(record, address, TL_METHOD_IMPLEMENTATION)};
    return TALON_OK;
}

bool tl_class_method_index(const tl_class_descriptor *cls, tl_address method, uint32_t *index) {
    return tl_records_index(cls->methods, TL_METHOD_SIZE, method, index);
}

talon_status tl_class_slot_offset(const tl_class_descriptor *cls, tl_address method, int64_t *offset,
                                  talon_error *error) {
    uint32_t index;
    if (!tl_class_method_index(cls, method, &index))
        return tl_fail(error, TALON_ERROR_MALFORMED, "class %s has no method descriptor at 0x%" PRIx64,
                       cls->nominal.context.name, method);
    TL_TRY(tl_class_base_offset(cls, offset, error));
    *offset += ((int64_t)cls->vtable_words + index) * TL_WORD;
    return TALON_OK;
}

talon_status tl_class_override(const tl_class_descriptor *cls, uint32_t index, tl_override *out, talon_error *error) {
    const tl_memory *memory = cls->nominal.context.memory;
    const tl_address address = cls->overrides.first + (uint64_t)index * TL_OVERRIDE_SIZE;
    if (index >= cls->overrides.count ||
        !tl_read_indirectable(memory, address + TL_OVERRIDE_CLASS, 0, &out->base_class) ||
        !tl_read_indirectable(memory, address + TL_OVERRIDE_METHOD, 0, &out->base_method) ||
        !tl_memory_relative(memory, address + TL_OVERRIDE_IMPLEMENTATION, &out->implementation))
        return tl_fail_record(error, "override record", address);
    return TALON_OK;
}

tl_address tl_implementation_code(const tl_memory *memory, tl_address implementation, bool is_data) {
    tl_address code = implementation;
    if (implementation && is_data && !tl_memory_relative(memory, implementation + TL_ASYNC_ENTRY, &code))
        return 0;
    return code;
}
