// Type metadata, as the compiler left it in a file or as it stands in this process.
#ifndef TL_META_METADATA_H
#define TL_META_METADATA_H

#include "meta/class.h"

TALON_BEGIN

/// The offset of a TL_CLASS_METADATA_* field from TL_CLASS_METADATA_FLAGS on.
static inline uint64_t tl_class_metadata_offset(const tl_memory *memory, uint64_t field) {
    return field + (memory->target.objc_interop ? TL_CLASS_METADATA_OBJC_WORDS : 0);
}

/// Calls `visit` for the metadata that the compiler emitted into the image, until it returns false. A descriptor does
/// not lead to its metadata, so this searches the image's data. Generic types have only their prespecialisations there.
void tl_static_metadata_each(const tl_image *image, bool classes_only,
                             bool (*visit)(tl_address descriptor, tl_address metadata, void *TALON_NULLABLE context),
                             void *TALON_NULLABLE context);

/// The offset of the type's own stored property `index`, read from its metadata or a subclass's. Metadata that the
/// runtime has yet to complete has 0 for the offsets that it does not know.
talon_status tl_metadata_field_offset(const tl_nominal *nominal, tl_address metadata, uint32_t index, uint64_t *offset,
                                      talon_error *TALON_NULLABLE error);

TALON_END

#endif
