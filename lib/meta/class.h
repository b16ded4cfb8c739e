// Class descriptors: the methods that a class adds to its vtable, and those that it overrides.
#ifndef TL_META_CLASS_H
#define TL_META_CLASS_H

#include "meta/context.h"

TALON_BEGIN

enum {
    TL_CLASS_MAX_DEPTH = 4096 ///< How many ancestors a class may have.
};

typedef struct tl_class_descriptor {
    tl_nominal nominal;
    tl_address superclass_name; ///< A mangled type; 0 for a root class.
    tl_records methods;         ///< The method descriptors: see tl_class_method_address().
    tl_records overrides;
    uint32_t vtable_words;   ///< The first method's slot, in words from what tl_class_base_offset() gives.
    uint32_t member_words;   ///< What it adds to its superclass's metadata.
    uint32_t positive_words; ///< The metadata's size after its address point; 0 with resilient ancestry.
    tl_address bounds;       ///< With resilient ancestry, where the runtime notes the position of its members.
    bool is_actor;
    bool is_default_actor;
} tl_class_descriptor;

talon_status tl_class_read(const tl_memory *memory, tl_address descriptor, tl_class_descriptor *out,
                           talon_error *TALON_NULLABLE error);

/// The superclass's descriptor: an address or, in a file, a symbol. It is null for a root class, and where
/// `superclass_name` spells the superclass out, as it does for an Objective-C class.
talon_status tl_class_superclass(const tl_class_descriptor *cls, tl_pointer *descriptor,
                                 talon_error *TALON_NULLABLE error);

/// The offset in metadata that the class's `vtable_words` and `field_offsets` count from. It is 0 unless the class has
/// resilient ancestry. Then it fails with TALON_ERROR_NOT_FOUND in a file that lacks one of the ancestors.
talon_status tl_class_base_offset(const tl_class_descriptor *cls, int64_t *offset, talon_error *TALON_NULLABLE error);

/// The offset in metadata of the class's own members, which begin with its generic arguments. Fails as above.
talon_status tl_class_members_offset(const tl_class_descriptor *cls, int64_t *offset,
                                     talon_error *TALON_NULLABLE error);

/// Fails with TALON_ERROR_LIMIT, for a walk up from the class `name` that reached TL_CLASS_MAX_DEPTH.
talon_status tl_fail_ancestry(talon_error *TALON_NULLABLE error, const char *name);

typedef struct tl_method_descriptor {
    tl_address address;
    tl_method_kind kind;
    bool is_instance;
    bool is_dynamic;
    bool is_async;
    bool is_coroutine;
    bool is_data; ///< The slot holds a function pointer record (TL_ASYNC_*): async, or a callee-allocated coroutine.
    uint16_t discriminator;    ///< What arm64e signs the slot with, beside its address.
    tl_address implementation; ///< What the slot starts with; 0 if the optimiser deleted the method.
} tl_method_descriptor;

static inline tl_address tl_class_method_address(const tl_class_descriptor *cls, uint32_t index) {
    return cls->methods.first + (uint64_t)index * TL_METHOD_SIZE;
}

talon_status tl_method_descriptor_read(const tl_memory *memory, tl_address address, tl_method_descriptor *method,
                                       talon_error *TALON_NULLABLE error);

/// Which of the class's method descriptors lies at `method`. False if none does.
bool tl_class_method_index(const tl_class_descriptor *cls, tl_address method, uint32_t *index);

/// The offset from the address point of the slot for one of the class's method descriptors, in its own metadata and in
/// every subclass's. Fails as tl_class_base_offset() does.
talon_status tl_class_slot_offset(const tl_class_descriptor *cls, tl_address method, int64_t *offset,
                                  talon_error *TALON_NULLABLE error);

typedef struct tl_override {
    tl_pointer
        base_class; ///< The descriptor of the class that introduced the method. Null if linked weakly and absent.
    tl_pointer base_method;    ///< The method descriptor there.
    tl_address implementation; ///< 0 if the optimiser deleted it.
} tl_override;

/// `index` is below `cls->overrides.count`.
talon_status tl_class_override(const tl_class_descriptor *cls, uint32_t index, tl_override *out,
                               talon_error *TALON_NULLABLE error);

/// The code behind an implementation: itself, or with `is_data` the entry of the record that it points to. 0 if that
/// cannot be read.
tl_address tl_implementation_code(const tl_memory *memory, tl_address implementation, bool is_data);

TALON_END

#endif
