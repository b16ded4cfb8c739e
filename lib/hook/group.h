// A group: Swift functions that replace their targets together, such as the overrides of one hook class.
//
// It is worked out once, with no lock, then bound to chains under tl_lock(), and kept for ever: installing it again
// costs no analysis and no memory.
#ifndef TL_HOOK_GROUP_H
#define TL_HOOK_GROUP_H

#include "hook/dispatch.h"
#include "hook/relink.h"
#include "hook/route.h"

TALON_BEGIN

/// What becomes of a replacement's own calls of its target.
typedef enum tl_super_fate {
    TL_SUPER_FOLLOWS_CHAIN,
    TL_SUPER_UNSEEN,       ///< None is to be seen, and nothing suggests that one was inlined.
    TL_SUPER_MAYBE_COPIED, ///< None is to be seen, but the original's body may be inside the hook.
    TL_SUPER_IN_PLACE,     ///< The hook seems to use a stored property's memory.
    TL_SUPER_COPIED,       ///< The compiler inlined the original, or calls a clone of it.
    TL_SUPER_UNWRITABLE,   ///< It calls the original directly, from code that cannot be changed.
} tl_super_fate;

/// A target and its replacement.
typedef struct tl_member {
    tl_slots slots;
    const talon_class *TALON_NULLABLE only_class;
    tl_address body;
    tl_address async_pointer; ///< Of `body`, or 0.
    tl_address outer_body;    ///< A thunk around `body` that the hook class's own slot holds, or 0.

    tl_super_fate fate;
    bool calls_virtually;
    bool is_inlined_in_hook;
    tl_replacement *TALON_NULLABLE replacement;
    tl_exit *TALON_NULLABLE exit; ///< For talon_next().
} tl_member;

typedef struct tl_group {
    uint64_t key;
    const char *name;      ///< Of the hook class or the replacement.
    const tl_image *image; ///< That holds the hook's code.
    bool is_class;
    tl_address hook_class;                        ///< Its descriptor.
    const talon_class *TALON_NULLABLE superclass; ///< Of the hook class.
    tl_arena arena;
    TL_ARRAY(tl_routes) targets;
    TL_ARRAY(tl_member) members; ///< One for each target.

    tl_own_code own;
    /// Where `super` goes through slots: the stretches of the hook's code in which no call can be `super`.
    TL_ARRAY(tl_range) before_super;
    talon_coverage coverage;
    talon_coverage inlined; ///< As of `generation` of the loaded images.
    uint64_t generation;
    bool can_write_code;
    bool has_room; ///< There is memory for thunks within a direct call's reach of the hook.
    bool is_bound;
    tl_relink_claims claims;
    struct tl_group *TALON_NULLABLE next;
} tl_group;

/// The group that was kept under `key`, or null.
tl_group *TALON_NULLABLE tl_group_find(uint64_t key);

/// Null when memory runs out.
tl_group *TALON_NULLABLE tl_group_create(uint64_t key, const char *name, const tl_image *TALON_NULLABLE image);

/// Whether the class has been given as a hook, and so has no objects of its own to speak of.
bool tl_is_hook_class(tl_address descriptor);

/// For a group that was not kept.
void tl_group_free(tl_group *group);

/// Adds a target. `member` gives the members before `fate`.
talon_status tl_group_add(tl_group *group, const tl_function *target, const tl_member *member,
                          talon_error *TALON_NULLABLE error);

/// Finishes a new group, of which `status` says whether all its members went in. On success `*group` is the one kept
/// under its key, which another thread may have made first. Otherwise it is freed.
talon_status tl_group_finish(tl_group *TALON_NULLABLE *TALON_NONNULL group, talon_status status,
                             talon_error *TALON_NULLABLE error);

tl_route_context tl_group_context(const tl_group *group);

/// Adds groups to a new hook, and commits it.
talon_status tl_groups_install(talon_hook *hook, tl_group *TALON_NONNULL const *TALON_NONNULL groups, size_t count,
                               const talon_replace_options *options, talon_error *TALON_NULLABLE error);

/// Hands `made` to the caller, or frees it if `status` is a failure. Returns `status`.
talon_status tl_hook_deliver(talon_hook *made, talon_status status, talon_hook *TALON_NULLABLE *TALON_NONNULL hook);

// `super`: see super.c and exits.c.

/// How a use in the hook's code leads to a target.
typedef enum tl_super_form {
    TL_SUPER_NONE,
    TL_SUPER_CODE,
    TL_SUPER_ASYNC_POINTER,
    TL_SUPER_SELFLESS_CLONE,
    TL_SUPER_OTHER_COPY,
} tl_super_form;

/// Which target `use` leads to, and how.
tl_super_form tl_super_form_of(const tl_group *group, const tl_use *use, size_t *member);

/// Whether use `index` of the hook's code calls a class's method lookup function, as `super` does for a class from a
/// library with evolution.
bool tl_super_is_lookup(const tl_group *group, size_t index);

/// Whether the reference can be pointed at a thunk.
bool tl_super_can_relink(const tl_group *group, const tl_use *use);

/// Fills in `own`.
talon_status tl_super_find_code(tl_group *group, talon_error *TALON_NULLABLE error);

/// Fills in each member's `fate` and `calls_virtually`, once the targets' routes are known.
talon_status tl_super_judge(tl_group *group, talon_error *TALON_NULLABLE error);

/// Makes the exits of a group whose members have their replacements, and claims the relinks that lead to them. It may
/// be run again after a failure.
talon_status tl_exits_bind(tl_group *group, talon_error *TALON_NULLABLE error);

/// Makes a thunk that calls `target` from a frame of its own: see tl_nested.
talon_status tl_nested_create(const void *target, const void *TALON_NULLABLE *TALON_NONNULL code,
                              talon_error *TALON_NULLABLE error);

TALON_END

#endif
