// Names and types in metadata, as the trees of mangle/tree.h.
//
// A named type that came from a descriptor in the view has that descriptor's address in its `number`.
#ifndef TL_META_NAMES_H
#define TL_META_NAMES_H

#include "base/map.h"
#include "mangle/tree.h"
#include "meta/context.h"

TALON_BEGIN

enum {
    TL_MANGLING_MAX = 1 << 20 ///< The longest mangled type, in bytes.
};

/// Makes trees in `arena`, and remembers them by address. Set `memory` and `arena`, and zero the rest. It serves one
/// thread at a time. The trees outlive it, and point into the view.
typedef struct tl_namer {
    const tl_memory *memory;
    tl_arena *arena;
    tl_map contexts, manglings;
    unsigned depth;
} tl_namer;

void tl_namer_free(tl_namer *namer);

/// The context that `descriptor` points to: a MODULE, an EXTENSION or a named type with no generic arguments.
talon_status tl_context_node(tl_namer *namer, tl_pointer descriptor, const tl_node *TALON_NULLABLE *TALON_NONNULL node,
                             talon_error *TALON_NULLABLE error);

/// The mangled type at `mangling`, with its symbolic references resolved. One that only a function of the target can
/// give is UNRESOLVED.
talon_status tl_mangled_node(tl_namer *namer, tl_address mangling, const tl_node *TALON_NULLABLE *TALON_NONNULL node,
                             talon_error *TALON_NULLABLE error);

/// The class or protocol that an Objective-C runtime name stands for: `__C.NSView`, or the Swift one that it spells.
const tl_node *TALON_NULLABLE tl_objc_name_node(tl_arena *arena, tl_node_kind kind, const char *name);

/// A REQUIREMENT. A constraint that lifts both Copyable and Escapable gives a LIST of two.
talon_status tl_constraint_node(tl_namer *namer, const tl_constraint *constraint,
                                const tl_node *TALON_NULLABLE *TALON_NONNULL node, talon_error *TALON_NULLABLE error);

/// Appends a descriptor's name as commands take it: "Shop.Box.Item".
talon_status tl_qualified_name(const tl_memory *memory, tl_address descriptor, tl_text *out,
                               talon_error *TALON_NULLABLE error);

/// Finds the types and protocols of one image by name. Set `image` and zero the rest; it is built on first use.
typedef struct tl_type_finder {
    const tl_image *image;
    /// Optional: the name of the symbol at a descriptor, for a caller that knows them already.
    const char *TALON_NULLABLE (*TALON_NULLABLE symbol_at)(void *TALON_NULLABLE context, tl_address descriptor);
    void *TALON_NULLABLE context;
    tl_map names;
    tl_arena arena;
    struct tl_type_finder_entry *TALON_NULLABLE entries;
    size_t count;
    bool is_built;
} tl_type_finder;

/// The descriptor in the image of the named type or protocol `type`, whatever its generic arguments, or 0 if it has
/// none. Fails with TALON_ERROR_AMBIGUOUS where private or local types share the name and nothing tells them apart.
talon_status tl_type_finder_find(tl_type_finder *finder, const tl_node *type, tl_address *descriptor,
                                 talon_error *TALON_NULLABLE error);

void tl_type_finder_free(tl_type_finder *finder);

TALON_END

#endif
