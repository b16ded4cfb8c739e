// Apple's Objective-C metadata in a Mach-O file, joined to the Swift classes and methods that it belongs to.
#ifndef TL_META_OBJC_H
#define TL_META_OBJC_H

#include "base/arena.h"
#include "image/image.h"

TALON_BEGIN

/// How a Swift method came to have a selector. A file does not always tell, so a method has the set of those that are
/// still possible: a final `@objc` method and a dynamic one differ only in how they are called, and an override only in
/// what a superclass, often in another file, declares.
enum {
    TL_OBJC_OVERRIDE = 1 << 0, ///< It overrides a method that is sent as a message, and so is sent as one.
    TL_OBJC_EXPOSED = 1 << 1,  ///< `@objc`: Swift callers bypass the message.
    TL_OBJC_DYNAMIC = 1 << 2,  ///< `@objc dynamic`: Swift callers send the message too.
};

/// The set in words: "override", "@objc", "@objc dynamic", "@objc or @objc dynamic"... "" for the empty set.
const char *tl_objc_exposure_text(unsigned exposure);

typedef struct tl_objc_method {
    const struct tl_objc_container *owner;
    const char *selector;
    const char *types;         ///< The type encoding, or "".
    tl_address implementation; ///< 0 in a protocol. For a Swift method, its trampoline.
    bool is_class_method;
    bool is_optional;

    unsigned exposure; ///< TL_OBJC_*. Empty for a method that is written in Objective-C, and in a protocol.
    /// The trampoline's symbol. Without its final "To" it is the Swift method's.
    const char *TALON_NULLABLE trampoline_symbol;
    /// The Swift code behind the trampoline, or the specialisation of it that is left. 0 if it was inlined there and
    /// dropped, or a stripped file does not tell.
    tl_address body;
} tl_objc_method;

typedef struct tl_objc_ivar {
    const char *name;
    const char *type; ///< The type encoding, or "".
    /// As compiled. The runtime moves it when the superclass turns out larger than `instance_start`.
    uint32_t offset;
    bool has_offset; ///< False where only the running program works it out.
    uint32_t size, alignment;
} tl_objc_ivar;

typedef struct tl_objc_property {
    const char *name;
    const char *attributes; ///< As the runtime gives them: T@"NSString",C,N,V_name.
} tl_objc_property;

typedef enum tl_objc_kind {
    TL_OBJC_CLASS,
    TL_OBJC_CATEGORY,
    TL_OBJC_PROTOCOL
} tl_objc_kind;

/// A class, category or protocol. Its names are the runtime's, so a Swift one's is mangled: see tl_objc_name_node().
typedef struct tl_objc_container {
    tl_objc_kind kind;
    tl_address address; ///< Of its record; for a Swift class that is made at run time, of its descriptor.
    const char *name;   ///< "" for a generic Swift class, which is named at run time.
    /// The superclass of a class, or the class that a category extends. Null for a root class, or when it is unknown.
    const char *TALON_NULLABLE base_name;
    const struct tl_objc_container *TALON_NULLABLE base; ///< That class, when it is in this file.
    /// The descriptor of the Swift class that this is, or that this category extends, when it is in this file. Else 0.
    tl_address descriptor;
    uint32_t instance_start, instance_size; ///< Of a class, as compiled.

    tl_objc_method *TALON_NULLABLE methods;
    size_t method_count;
    const tl_objc_ivar *TALON_NULLABLE ivars;
    size_t ivar_count;
    const tl_objc_property *TALON_NULLABLE properties;
    size_t property_count;
    const char *TALON_NONNULL *TALON_NULLABLE protocols; ///< Those that it adopts.
    size_t protocol_count;
} tl_objc_container;

typedef struct tl_objc_metadata {
    /// The classes, then the categories, then the protocols. On Apple's systems every Swift class is among the classes.
    tl_objc_container *TALON_NULLABLE containers;
    size_t container_count;
    const char *TALON_NONNULL *TALON_NULLABLE problems; ///< A sentence for each record that was left out as damaged.
    size_t problem_count;
} tl_objc_metadata;

/// Reads all of a file's Objective-C metadata into `arena`. An ELF or live image has none. Fails only for lack of
/// memory.
talon_status tl_objc_read(tl_arena *arena, const tl_image *image, tl_objc_metadata *metadata,
                          talon_error *TALON_NULLABLE error);

/// Symbols that a caller has already picked from a large table, in address order: the trampolines, the method
/// descriptors, the methods of classes, and signature specialisations.
typedef struct tl_objc_symbols {
    const tl_image_symbol *TALON_NULLABLE items;
    size_t count;
} tl_objc_symbols;

/// As tl_objc_read(), which passes null for `symbols` and so searches the image's.
talon_status tl_objc_read_among(tl_arena *arena, const tl_image *image, const tl_objc_symbols *TALON_NULLABLE symbols,
                                tl_objc_metadata *metadata, talon_error *TALON_NULLABLE error);

/// The method that stands for a Swift function, given its symbol or else its entry, or null. Either may be missing. For
/// an initializer, give the non-allocating entry. The search is linear.
const tl_objc_method *TALON_NULLABLE tl_objc_method_for(const tl_objc_metadata *metadata,
                                                        const char *TALON_NULLABLE symbol, tl_address entry);

TALON_END

#endif
