// What a hook class replaces, as the members of a group.
#ifndef TL_HOOK_SUBCLASS_H
#define TL_HOOK_SUBCLASS_H

#include "hook/group.h"
#include "meta/class.h"

TALON_BEGIN

typedef struct tl_subclass {
    const talon_class *metadata, *superclass;
    const char *name;
    const tl_image *image;
    tl_class_descriptor descriptor;
} tl_subclass;

static inline tl_address tl_subclass_descriptor(const tl_subclass *hook) {
    return hook->descriptor.nominal.context.address;
}

/// Adds the overrides that are initializers, or else all the others.
talon_status tl_subclass_add_overrides(tl_group *group, const tl_subclass *hook, bool initializers,
                                       talon_error *TALON_NULLABLE error);

talon_status tl_subclass_add_deinit(tl_group *group, const tl_subclass *hook, talon_error *TALON_NULLABLE error);

TALON_END

#endif
