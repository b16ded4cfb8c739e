// The parts of meta/objc.h's reader that tie Objective-C methods to Swift.
#ifndef TL_META_OBJC_JOIN_H
#define TL_META_OBJC_JOIN_H

#include "meta/objc.h"

TALON_BEGIN

/// Fills in each method's exposure, trampoline symbol and body. False when memory runs out.
bool tl_objc_join(const tl_image *image, const tl_objc_symbols *TALON_NULLABLE symbols, tl_objc_metadata *metadata);

/// Whether `code` is a copy of the method's body with a changed signature, to which the optimiser sends direct calls.
bool tl_objc_is_clone(const tl_image *image, const tl_objc_method *method, tl_address code);

/// Narrows the exposure of the methods that may be either final or dynamic, by how the file's Swift code calls them.
bool tl_objc_weigh_calls(const tl_image *image, tl_objc_metadata *metadata);

/// Whether the class `name` of Apple's frameworks, or an ancestor of it, is known to have the method. Another class
/// is taken to descend from NSObject, and to be a view or a view controller if its name ends so.
bool tl_objc_framework_has(const char *name, const char *selector, bool is_class_method);

/// Whether a method that tl_objc_framework_has() does not know is sure to be absent from the class.
bool tl_objc_framework_is_complete(const char *name, const char *selector);

TALON_END

#endif
