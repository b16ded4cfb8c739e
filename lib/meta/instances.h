// The metadata that the runtime has made, from its private caches.
#ifndef TL_META_INSTANCES_H
#define TL_META_INSTANCES_H

#include "meta/live.h"

TALON_BEGIN

/// Appends what exists of a class that is generic or is completed on first use. Any other class adds nothing.
talon_status tl_instances_append(const tl_class_descriptor *cls, tl_live_classes *classes,
                                 talon_error *TALON_NULLABLE error);

/// Appends the subclass that key-value observing has made of each class from index `first` on.
talon_status tl_observed_subclasses_append(tl_live_classes *classes, size_t first, talon_error *TALON_NULLABLE error);

TALON_END

#endif
