// Class metadata and witness tables in this process. Nothing here runs the program's code or instantiates anything,
// and any thread may call any function. Descriptors are addresses in tl_live_memory.
#ifndef TL_META_LIVE_H
#define TL_META_LIVE_H

#include "base/array.h"
#include "meta/metadata.h"
#include "meta/protocol.h"

TALON_BEGIN

// One class

/// Whether `type` is the metadata of a class that Swift compiled, or a copy of that, as KVO makes. The functions of
/// this group take only such a class.
bool tl_live_is_swift_class(const talon_type *type);

/// 0 for a subclass that the Objective-C runtime made.
tl_address tl_live_descriptor(const talon_class *cls);

/// Null for a root class and below an Objective-C class. May be null too while the class is not complete.
const talon_class *TALON_NULLABLE tl_live_superclass(const talon_class *cls);

/// Whether `cls` is `ancestor` or inherits from it.
bool tl_live_inherits(const talon_class *cls, const talon_class *ancestor);

size_t tl_live_instance_size(const talon_class *cls);
size_t tl_live_instance_alignment_mask(const talon_class *cls);

/// False for a class whose objects Objective-C allocates and counts.
bool tl_live_is_native(const talon_class *cls);

/// The slot of the deallocating deinit. On arm64e it is signed with TL_DESTRUCTOR_DISCRIMINATOR.
static inline void *TALON_NULLABLE *TALON_NONNULL tl_live_destructor_slot(const talon_class *cls) {
    return (void **)((uintptr_t)cls + (uintptr_t)(intptr_t)TL_METADATA_DESTRUCTOR);
}

/// The slot at an offset from tl_class_slot_offset().
static inline void *TALON_NULLABLE *TALON_NONNULL tl_live_slot_at(const talon_class *cls, int64_t offset) {
    return (void **)((uintptr_t)cls + (uintptr_t)offset);
}

/// Finds which of `cls` and its ancestors has the method descriptor `method`, and gives its slot in `cls`.
talon_status tl_live_slot(const talon_class *cls, tl_address method,
                          void *TALON_NULLABLE *TALON_NULLABLE *TALON_NONNULL slot, talon_error *TALON_NULLABLE error);

// One class, struct or enum

/// The `key_count` words of generic arguments that `nominal` declares. `type` is its metadata, or a subclass's.
talon_status tl_live_generic_arguments(const talon_type *type, const tl_nominal *nominal,
                                       const void *TALON_NULLABLE const *TALON_NULLABLE *TALON_NONNULL arguments,
                                       talon_error *TALON_NULLABLE error);

/// The offset of stored property `index` of `nominal`. `type` is its complete metadata, or a subclass's. It allows for
/// an Objective-C superclass that has grown since the class was compiled.
talon_status tl_live_field_offset(const talon_type *type, const tl_nominal *nominal, uint32_t index, size_t *offset,
                                  talon_error *TALON_NULLABLE error);

// The classes that exist now

typedef enum tl_class_state {
    TL_CLASS_COMPLETE,
    /// Compiled into its image with a finished vtable, but not yet used. The runtime will fill in its superclass,
    /// generic arguments and layout, and leave the slots alone.
    TL_CLASS_UNUSED,
    /// Some thread is initialising it, and may still write its slots.
    TL_CLASS_INITIALIZING,
} tl_class_state;

typedef struct tl_live_class {
    const talon_class *metadata;
    tl_address descriptor; ///< For a KVO subclass, that of the class that it stands in for.
    tl_class_state state;
} tl_live_class;

typedef TL_ARRAY(tl_live_class) tl_live_classes;

/// Appends every existing metadata of the class `descriptor` and of its subclasses: static ones, those completed on
/// first use, each generic instantiation, and KVO's subclasses. A class comes after its superclass. It sees the images
/// loaded so far, and takes tl_lock().
talon_status tl_live_classes_below(tl_address descriptor, tl_live_classes *classes, talon_error *TALON_NULLABLE error);

typedef TL_ARRAY(tl_address) tl_addresses;

/// Appends `descriptor` and the descriptor of each of its subclasses, whether or not they have metadata yet.
talon_status tl_live_descriptors_below(tl_address descriptor, tl_addresses *descriptors,
                                       talon_error *TALON_NULLABLE error);

/// Appends the existing metadata of just the class `descriptor`.
talon_status tl_live_classes_of(tl_address descriptor, tl_live_classes *classes, talon_error *TALON_NULLABLE error);

// Witness tables

/// Appends the conformance descriptors, from any image, of the type `descriptor`. Inherited ones are not included.
talon_status tl_live_conformances(tl_address descriptor, tl_addresses *conformances, talon_error *TALON_NULLABLE error);

typedef struct tl_live_table {
    void *TALON_NULLABLE *TALON_NONNULL words; ///< See tl_witness_offset(). A static table is read-only.
    uint32_t word_count;                       ///< A pattern may be shorter than its protocol.
    const talon_type *TALON_NULLABLE type;     ///< The instantiation of a generic type that it was made for.
    bool is_pattern;                           ///< Tables made from now on start as copies of it.
} tl_live_table;

typedef TL_ARRAY(tl_live_table) tl_live_tables;

/// Appends the conformance's static table or pattern, and each table that the runtime has made so far.
talon_status tl_live_witness_tables(const tl_conformance *conformance, tl_live_tables *tables,
                                    talon_error *TALON_NULLABLE error);

TALON_END

#endif
