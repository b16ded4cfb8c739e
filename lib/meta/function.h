// Swift functions by name, by address and by pattern, in one image (a file or live) or in the whole process.
//
// Symbols give the names. Metadata adds what they lack: vtable slots, deleted methods, and in a stripped image the
// methods themselves, named like `Shop.Till.method#3`. Nothing here runs target code. Results live in the caller's
// arena.
#ifndef TL_META_FUNCTION_H
#define TL_META_FUNCTION_H

#include "image/image.h"
#include "mangle/query.h"

TALON_BEGIN

/// One run of code, and the declaration that it is credited to.
typedef struct tl_code {
    const tl_image *image;
    const char *name;                   ///< "Shop.Till.price(_:)", shared by overloads, clones, closures and thunks.
    const char *TALON_NULLABLE mangled; ///< Null when only metadata knows the code.
    tl_address entry;                   ///< Of the instructions, for an async function too.
    uint64_t size;                      ///< 0 when no table says.
    uint32_t traits;                    ///< TL_SYMBOL_*: static, async, allocating, and what sort of relative it is.
    tl_declaration_kind kind;
    tl_accessor accessor; ///< When `kind` is TL_DECLARATION_ACCESSOR.
} tl_code;

/// A declaration's function.
typedef struct tl_function {
    /// Its own entry. For a class's init that is the allocating one, and for deinit the deallocating one. `code.entry`
    /// is 0 when there is none: the optimiser deleted it or left only clones, or it is a protocol's requirement.
    tl_code code;
    const tl_symbol *TALON_NULLABLE symbol; ///< Parsed, for tl_signature_read(). Null when only metadata knows it.
    tl_address inner_entry;                 ///< The non-allocating init or the non-deallocating deinit, or 0.
    tl_address async_pointer;               ///< The async function pointer of `code.entry`, or 0.
    tl_address inner_async_pointer;         ///< That of `inner_entry`, or 0.

    /// The descriptor of the type or protocol that it is a member of, or 0. An override with no symbol that was found
    /// by name has the `symbol` and `owner` of the method that it overrides.
    tl_address owner;
    /// The descriptor of the class that the name gave: `owner`, or a subclass of it when the method is inherited.
    tl_address named_owner;
    /// The method descriptor that introduces its vtable slot, which for an override is the base method's; or a
    /// protocol's requirement descriptor. 0 when it is dispatched directly, or is in another file than this one.
    tl_address method;
    tl_address method_owner; ///< The class or protocol descriptor that holds `method`.
    bool is_override;
    bool is_requirement;
    bool is_deleted; ///< It has a vtable slot, and the optimiser took the method out of it.

    /// All other code credited to it: the inner entry, specialisations, merged bodies, witness, vtable and dispatch
    /// thunks, closures and continuations. Tell them apart by `traits`.
    const tl_code *TALON_NULLABLE relatives;
    size_t relative_count;
} tl_function;

/// Finds the one function that a readable or mangled name means, in `image`, or in the process if that is null.
///
/// A subclass's name finds what it inherits. Several overloads are TALON_ERROR_AMBIGUOUS with spellings that tell them
/// apart, and no fit is TALON_ERROR_NOT_FOUND with the nearest names. A function with no code of its own is still
/// found: see tl_function_require_entry().
talon_status tl_function_find(tl_arena *arena, const tl_image *TALON_NULLABLE image, const char *name,
                              tl_function *function, talon_error *TALON_NULLABLE error);

/// As tl_function_find(), but the name of a property or subscript gives its getter, setter and coroutines together.
talon_status tl_function_find_group(tl_arena *arena, const tl_image *TALON_NULLABLE image, const char *name,
                                    const tl_function *TALON_NULLABLE *TALON_NONNULL functions, size_t *count,
                                    talon_error *TALON_NULLABLE error);

/// Finds a member such as `init(id:)` that a live type has or inherits. It goes by the type and not by its name, so it
/// tells private namesakes and copies of a module apart.
talon_status tl_function_find_member(tl_arena *arena, const talon_type *type, const char *member, tl_function *function,
                                     talon_error *TALON_NULLABLE error);

/// Fails with TALON_ERROR_DELETED, and says why, unless the function has an entry of its own.
talon_status tl_function_require_entry(const tl_function *function, talon_error *TALON_NULLABLE error);

/// The function that is credited with the code that starts at `address`, or with the async function pointer there.
/// Where several share the address it gives the first that is an entry; tl_symbols_at() lists them all.
talon_status tl_function_at(tl_arena *arena, const tl_image *image, tl_address address, tl_function *function,
                            talon_error *TALON_NULLABLE error);

/// The implementation that the class `owner` of `image` itself gives the method descriptor `method`: the method, if
/// `owner` declares it, or else its override.
talon_status tl_function_of_method(tl_arena *arena, const tl_image *image, tl_address owner, tl_address method,
                                   tl_function *function, talon_error *TALON_NULLABLE error);

/// Replaces a live method by the override of it that the class `subclass` has or inherits, if there is one.
talon_status tl_function_for_subclass(tl_arena *arena, tl_address subclass, tl_function *function,
                                      talon_error *TALON_NULLABLE error);

/// Which code to list. With no `match`, all of it.
typedef struct tl_code_filter {
    const tl_query *TALON_NONNULL const *TALON_NULLABLE match;
    size_t match_count;
    const tl_query *TALON_NONNULL const *TALON_NULLABLE skip;
    size_t skip_count;
    /// Null, or a flag for each of `match`, set when that pattern fits something. Never cleared.
    bool *TALON_NULLABLE matched;
} tl_code_filter;

/// Lists, in address order and once an address, the code of `image` that is credited to a Swift declaration and passes
/// the filter: entries and every sort of relative, but no value witness, metadata accessor or the like. Code that
/// declarations of several names share has TL_SYMBOL_MERGED. An image with no local symbols is completed from its
/// vtables, override tables, deinitializers and witness tables.
talon_status tl_code_list(tl_arena *arena, const tl_image *image, const tl_code_filter *TALON_NULLABLE filter,
                          const tl_code *TALON_NULLABLE *TALON_NONNULL list, size_t *count,
                          talon_error *TALON_NULLABLE error);

/// Offers the name of every function of `image`, for a pattern that fitted nothing.
void tl_code_suggest(const tl_image *image, tl_suggestions *suggestions);

TALON_END

#endif
