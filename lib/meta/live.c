// Reading one class of this process.
#include "meta/live.h"

#include <dlfcn.h>
#include <inttypes.h>

static tl_address address_of(const talon_type *type) {
    return (tl_address)(uintptr_t)type;
}

static tl_address pointer_at(tl_address cell) {
    tl_pointer pointer = {0};
    tl_memory_pointer(&tl_live_memory, cell, &pointer);
    return pointer.address;
}

static const void *class_field(const talon_class *cls, uint64_t field) {
    return (const char *)cls + tl_class_metadata_offset(&tl_live_memory, field);
}

bool tl_live_is_swift_class(const talon_type *type) {
    const uintptr_t *words = (const uintptr_t *)type;
    if (!tl_live_memory.target.objc_interop)
        return words[TL_METADATA_KIND] == TL_METADATA_CLASS;
    return words[TL_METADATA_KIND] > TL_METADATA_LAST_KIND &&
           (words[TL_CLASS_METADATA_OBJC_DATA / TL_WORD] & TL_CLASS_DATA_IS_SWIFT);
}

tl_address tl_live_descriptor(const talon_class *cls) {
    return pointer_at((tl_address)(uintptr_t)class_field(cls, TL_CLASS_METADATA_DESCRIPTOR));
}

const talon_class *tl_live_superclass(const talon_class *cls) {
    const talon_class *superclass =
        (const talon_class *)(uintptr_t)pointer_at(address_of(cls) + TL_CLASS_METADATA_SUPERCLASS);
    return superclass && tl_live_is_swift_class(superclass) ? superclass : NULL;
}

bool tl_live_inherits(const talon_class *cls, const talon_class *ancestor) {
    const talon_class *at = cls;
    while (at && at != ancestor)
        at = tl_live_superclass(at);
    return at != NULL;
}

size_t tl_live_instance_size(const talon_class *cls) {
    return tl_record_u32(class_field(cls, TL_CLASS_METADATA_INSTANCE_SIZE), 0);
}

size_t tl_live_instance_alignment_mask(const talon_class *cls) {
    return tl_record_u16(class_field(cls, TL_CLASS_METADATA_ALIGN_MASK), 0);
}

bool tl_live_is_native(const talon_class *cls) {
    return !tl_live_memory.target.objc_interop ||
           (tl_record_u32(class_field(cls, TL_CLASS_METADATA_FLAGS), 0) & TL_CLASS_USES_SWIFT_REFCOUNTING);
}

talon_status tl_live_slot(const talon_class *cls, tl_address method, void ***slot, talon_error *error) {
    for (const talon_class *at = cls; at; at = tl_live_superclass(at)) {
        const tl_address descriptor = tl_live_descriptor(at);
        tl_class_descriptor declaring;
        uint32_t index;
        int64_t offset = 0;
        if (!descriptor)
            continue;
        TL_TRY(tl_class_read(&tl_live_memory, descriptor, &declaring, error));
        if (!tl_class_method_index(&declaring, method, &index))
            continue;
        TL_TRY(tl_class_slot_offset(&declaring, method, &offset, error));
        *slot = tl_live_slot_at(cls, offset);
        return TALON_OK;
    }
    return tl_fail(error, TALON_ERROR_NOT_FOUND,
                   "the class at %p neither declares nor inherits the method with the descriptor at 0x%" PRIx64,
                   (const void *)cls, method);
}

talon_status tl_live_generic_arguments(const talon_type *type, const tl_nominal *nominal, const void *const **arguments,
                                       talon_error *error) {
    int64_t offset = TL_VALUE_METADATA_ARGUMENTS;
    if (nominal->context.kind == TL_CONTEXT_CLASS) {
        tl_class_descriptor cls;
        TL_TRY(tl_class_read(&tl_live_memory, nominal->context.address, &cls, error));
        TL_TRY(tl_class_members_offset(&cls, &offset, error));
    }
    *arguments = (const void *const *)((const char *)type + offset);
    return TALON_OK;
}

/// When Objective-C moves a class's fields past a superclass that has grown, it updates only the ivars.
static talon_status ivar_offset(const talon_class *cls, const tl_nominal *nominal, uint32_t index, size_t *offset,
                                talon_error *error) {
    void **(*copy_ivars)(const void *, unsigned *) = dlsym(RTLD_DEFAULT, "class_copyIvarList");
    ptrdiff_t (*get_offset)(void *) = dlsym(RTLD_DEFAULT, "ivar_getOffset");
    const talon_class *declaring = cls;
    while (declaring && tl_live_descriptor(declaring) != nominal->context.address)
        declaring = tl_live_superclass(declaring);
    unsigned count = 0;
    void **ivars = declaring && copy_ivars && get_offset ? copy_ivars(declaring, &count) : NULL;
    const bool found = ivars && index < count;
    if (found)
        *offset = (size_t)get_offset(ivars[index]);
    free((void *)ivars);
    return found ? TALON_OK
                 : tl_fail(error, TALON_ERROR_NOT_FOUND, "the Objective-C runtime has no ivar for field %u of %s",
                           index, nominal->context.name);
}

talon_status tl_live_field_offset(const talon_type *type, const tl_nominal *nominal, uint32_t index, size_t *offset,
                                  talon_error *error) {
    if (nominal->context.kind == TL_CONTEXT_CLASS && !tl_live_is_native(type))
        return ivar_offset(type, nominal, index, offset, error);
    uint64_t stored = 0;
    TL_TRY(tl_metadata_field_offset(nominal, address_of(type), index, &stored, error));
    *offset = stored;
    return TALON_OK;
}
