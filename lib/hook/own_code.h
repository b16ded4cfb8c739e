// The code that makes up one hook: its methods, and the closures, continuations, clones and merged bodies that the
// compiler made of them. It needs no symbols.
#ifndef TL_HOOK_OWN_CODE_H
#define TL_HOOK_OWN_CODE_H

#include "hook/uses.h"
#include "meta/function.h"

TALON_BEGIN

typedef struct tl_own_function {
    tl_body body;
    size_t root;      ///< Which root it was first reached from.
    bool is_deferred; ///< It is reached through its address, so it may run after the root has returned.
    bool is_shared;   ///< Other code runs it too.
} tl_own_function;

typedef struct tl_own_code {
    const tl_image *image;
    TL_ARRAY(tl_own_function) functions;
    tl_uses uses; ///< All that they make.
} tl_own_code;

typedef struct tl_own_query {
    const tl_image *image;
    const tl_address *roots;
    size_t root_count;
    /// The descriptor of a class whose other members belong too, or 0.
    tl_address hook_class;
    /// Whether a use leads to something that is hooked. What it leads to is never followed.
    bool (*is_sought)(const tl_use *use, const void *context);
    const void *context;
    /// With the target's module here, helpers that only the hook uses belong too: those that are private, or in the
    /// hook's module if that is another.
    const tl_node *TALON_NULLABLE helpers_outside;
    /// Whether a target can be called through a vtable. Then all stripped code that only the hook uses belongs.
    bool has_slots;
} tl_own_query;

talon_status tl_own_code_find(const tl_own_query *query, tl_own_code *own, talon_error *TALON_NULLABLE error);

const tl_own_function *TALON_NULLABLE tl_own_function_at(const tl_own_code *TALON_NULLABLE own, tl_address address);

void tl_own_code_free(tl_own_code *own);

TALON_END

#endif
