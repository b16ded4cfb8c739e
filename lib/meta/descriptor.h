// The descriptors of types and protocols, by readable name or by tree, in one image or in the whole process.
#ifndef TL_META_DESCRIPTOR_H
#define TL_META_DESCRIPTOR_H

#include "mangle/tree.h"
#include "meta/context.h"

TALON_BEGIN

/// `image` if there is one; else, in turn, each loaded image that has Swift in it. Start with a null `previous`.
const tl_image *TALON_NULLABLE tl_scope_next(const tl_image *TALON_NULLABLE image,
                                             const tl_image *TALON_NULLABLE previous);

/// Finds the type or protocol with a name that has no generic arguments, in `image` or in the process. `Shop.Helper#2`
/// is the second of that name. With no `error` to fill in, it spends no time on suggestions.
talon_status tl_descriptor_named(const tl_image *TALON_NULLABLE image, const char *name, tl_address *descriptor,
                                 talon_error *TALON_NULLABLE error);

/// The descriptor of the named type `node`, or 0. It looks in `home` first. Unless that is a file, it then looks in the
/// whole process.
talon_status tl_descriptor_of_node(const tl_image *TALON_NULLABLE home, const tl_node *node, tl_address *descriptor,
                                   talon_error *TALON_NULLABLE error);

/// Calls `visit` for each protocol of the process that declares an associated type `name`, until it returns false.
void tl_protocols_with_associated_type(const char *name, size_t length,
                                       bool (*visit)(tl_address protocol, void *context), void *context);

TALON_END

#endif
