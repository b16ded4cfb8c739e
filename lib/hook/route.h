// The route finder: every way that a call gets to a function, in a file or in this process.
#ifndef TL_HOOK_ROUTE_H
#define TL_HOOK_ROUTE_H

#include "hook/coverage.h"
#include "hook/own_code.h"

TALON_BEGIN

/// A function, and where a hook can take hold of it.
typedef struct tl_routes {
    tl_function function; ///< Its relatives include the clones in other loaded images.
    TL_ARRAY(tl_code) relatives;
    /// The code that all calls of the function's convention pass: its entry, or a clone that takes the same arguments.
    tl_address entry;
    uint64_t size;
    /// The function that has taken this one's direct calls because the compiler found the two the same, or 0.
    tl_address twin;
    /// Another function that is the same jump to the same merged body, or 0. Swift 6.0 sends the direct calls of all
    /// such to one of them.
    tl_address sibling;
    /// A body that the compiler merged out of the function's clone and the clones of others, or 0.
    tl_address merged_clone;
    bool is_optimised; ///< False only if the optimiser is known to have left it alone.

    /// The class that the hook is limited to, if the caller sets one. Clones for other instantiations then don't count.
    const talon_class *TALON_NULLABLE only_class;
    bool covers_clones; ///< See tl_link_spec.

    // tl_routes_find() fills in the rest.
    bool patches_entry, failed_to_prepare;
    const char *TALON_NULLABLE refusal; ///< Why it does not.
    tl_uses bypass;                     ///< References to `entry` that are made on behalf of another function.
} tl_routes;

/// What is known of the hook. All zeros stands for any replacement.
typedef struct tl_route_context {
    const tl_own_code *TALON_NULLABLE own;
    /// The functions that are hooked along with this one. What they do with it is not a way round the hook.
    const tl_routes *TALON_NULLABLE companions;
    size_t companion_count;
    bool denies_code_writes;
    bool covers_accessors, accepts_stored; ///< See tl_link_spec.
} tl_route_context;

/// Fails with TALON_ERROR_DELETED if the function has no code to take hold of. After a success, call tl_routes_free().
talon_status tl_routes_locate(const tl_function *function, tl_routes *routes, talon_error *TALON_NULLABLE error);

/// Adds every route to `coverage`, but for the copies that tl_routes_find_inlined() adds.
talon_status tl_routes_find(tl_routes *routes, const tl_route_context *context, talon_coverage *coverage,
                            talon_error *TALON_NULLABLE error);

/// Adds the copies that debug information shows, in this process those in other images too. `in_hook` says whether the
/// hook's own code holds one.
talon_status tl_routes_find_inlined(const tl_routes *routes, const tl_route_context *context, talon_coverage *coverage,
                                    bool *in_hook, talon_error *TALON_NULLABLE error);

void tl_routes_free(tl_routes *routes);

// For the parts of the route finder.

enum {
    TL_CLONE_TRAITS = TL_SYMBOL_GENERIC_SPECIALIZATION | TL_SYMBOL_SIGNATURE_SPECIALIZATION
};

/// False only if the code at `address` is known not to be.
bool tl_is_optimised(const tl_image *image, tl_address address);

/// The one thing that the function at `entry` calls, if it is as small as the thunk before a clone. Otherwise 0.
tl_address tl_only_callee(const tl_image *image, tl_address entry);

/// Whether the function is an accessor of a stored property.
bool tl_is_stored(const tl_function *function);

/// Whether a relative is a specialisation of the function itself, and not of a closure or thunk.
bool tl_is_clone(const tl_code *relative);

typedef enum tl_clone_relation {
    TL_CLONE_MAY_APPLY,
    TL_CLONE_FOR_OTHER_TYPES,  ///< No receiver of `only_class` gets to it.
    TL_CLONE_LIKE_AN_OVERRIDE, ///< It has the convention of an override in a subclass of `only_class`.
} tl_clone_relation;

tl_clone_relation tl_clone_fit(const tl_routes *routes, const tl_code *clone);

/// Whether a clone takes the original's arguments, less self.
bool tl_clone_drops_only_self(const tl_code *clone);

/// Whether the code at `address` is part of the hook, of the function, or of one of its companions.
bool tl_is_accounted_for(const tl_routes *routes, const tl_route_context *context, tl_address address);

/// Whether the code at `address` overrides the function in a class that stands beside the hook, looks like one, and is
/// never instantiated.
bool tl_is_other_hook(const tl_routes *routes, const tl_route_context *context, const tl_image *image,
                      tl_address address);

/// A name for the function that holds `address`, in `arena`. Never null.
const char *tl_name_of_code(tl_arena *arena, const tl_image *image, tl_address address);

/// Whether `from`, which only jumps to `to`, does so because the compiler found the two the same.
bool tl_looks_merged(const tl_image *image, tl_address from, tl_address to);

/// Adds the direct and shared routes, and sets `patches_entry` and `bypass`.
talon_status tl_routes_find_direct(tl_routes *routes, const tl_route_context *context, talon_coverage *coverage,
                                   talon_error *TALON_NULLABLE error);

/// Adds the routes through witnesses and clones.
talon_status tl_routes_find_relatives(const tl_routes *routes, const tl_route_context *context,
                                      talon_coverage *coverage, talon_error *TALON_NULLABLE error);

static inline talon_route tl_route(const tl_routes *routes, talon_route_kind kind, talon_reach reach,
                                   tl_address address) {
    return (talon_route){
        .kind = kind, .reach = reach, .method = routes->function.code.name, .description = "", .address = address};
}

TALON_END

#endif
