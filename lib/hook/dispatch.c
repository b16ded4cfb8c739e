// A call moves down a chain by order: each step takes the first node below a ceiling. The ceiling of a `super` call is
// the order that its hook had when this call entered it, so no hook fires twice however they are reordered meanwhile.
#include "hook/dispatch.h"

#include "hook/group.h"
#include "meta/live.h"
#include "meta/runtime.h"
#include "os/threads.h"
#include "patch/thunk.h"

#include <talon/type.h>

/// One call that is inside a replacement.
typedef struct activation {
    const tl_replacement *replacement;
    uint64_t order;
    uint64_t self;
    const uint8_t *stack;
    const void *return_address;
} activation;

// ---- Synchronous calls. Nothing tells us when one returns, so the stack pointer says which are over. ----

enum {
    REMEMBERED = 16
};

/// A ring, innermost last. Losing an old one only means that its hook's present order is used.
typedef struct activations {
    activation items[REMEMBERED];
    unsigned end, count;
    const uint8_t *lost; ///< The outermost frame of those that were overwritten.
} activations;

/// It is kept small, since a library that is opened late gets little room of this kind.
static _Thread_local activations running __attribute__((tls_model("initial-exec")));

static const void *return_address(const tl_frame *frame) {
    return tl_pointer_strip(((const void *const *)frame->stack)[-1]);
}

static activation *innermost(activations *ring, unsigned depth) {
    return &ring->items[(ring->end - 1 - depth) % REMEMBERED];
}

/// Forgets the calls that must have returned. One at this very depth goes on only if it is making a tail call.
static void forget_finished(activations *ring, const tl_frame *frame, bool is_tail_call) {
    for (; ring->count > 0; ring->count--, ring->end--) {
        const activation *last = innermost(ring, 0);
        if (last->stack > frame->stack ||
            (last->stack == frame->stack && is_tail_call && last->return_address == return_address(frame)))
            break;
    }
}

static void remember(const tl_replacement *replacement, uint64_t order, const tl_frame *frame) {
    activations *ring = &running;
    forget_finished(ring, frame, false);
    ring->end++;
    if (ring->count == REMEMBERED && innermost(ring, 0)->stack > ring->lost)
        ring->lost = innermost(ring, 0)->stack;
    ring->count += ring->count < REMEMBERED;
    *innermost(ring, 0) = (activation){replacement, order, frame->self, frame->stack, return_address(frame)};
}

// ---- Async calls. The caller sized the context for the original, so a replacement gets one of its own. ----

typedef struct async_context {
    struct async_context *parent;
    const void *resume;
} async_context;

typedef struct wrapper {
    activation call;
    _Alignas(16) async_context context;
} wrapper;

enum {
    PARENT_DISCRIMINATOR = 0xbda2,
    RESUME_DISCRIMINATOR = 0xd707,
    /// How many contexts may lie between a hook and its call of `super`.
    MOST_NESTED_CONTEXTS = 16,
};

static struct {
    void *(*allocate)(size_t size);
    void (*deallocate)(void *memory);
    const void *unwrap;
} task;

static wrapper *wrapper_of(const async_context *context) {
    return (wrapper *)((uintptr_t)context - offsetof(wrapper, context));
}

static const void *wrap(const tl_replacement *replacement, uint64_t order, tl_frame *frame) {
    wrapper *inner = task.allocate(offsetof(wrapper, context) + replacement->context_size);
    async_context *context = &inner->context;
    inner->call = (activation){.replacement = replacement, .order = order, .self = frame->self};
    context->parent = (async_context *)tl_pointer_sign(
        (const void *)frame->context, (tl_schema){TL_KEY_DA, true, PARENT_DISCRIMINATOR}, &context->parent);
    context->resume =
        tl_pointer_sign(task.unwrap, (tl_schema){TL_KEY_IA, true, RESUME_DISCRIMINATOR}, &context->resume);
    frame->context = (uintptr_t)context;
    return replacement->body;
}

static const void *unwrap(const tl_detour *detour, tl_frame *frame) {
    (void)detour;
    const async_context *context = (const async_context *)frame->context;
    const async_context *outer = tl_pointer_strip(context->parent);
    task.deallocate(wrapper_of(context));
    frame->context = (uintptr_t)outer;
    return tl_pointer_strip(outer->resume);
}

talon_status tl_dispatch_prepare_async(talon_error *error) {
    if (TL_READ(task.unwrap))
        return TALON_OK;
    void *allocate = tl_runtime_symbol("swift_task_alloc");
    void *deallocate = tl_runtime_symbol("swift_task_dealloc");
    if (!allocate || !deallocate)
        return tl_fail(error, TALON_ERROR_NOT_FOUND, "this process does not show Swift's concurrency runtime");
    tl_thunk thunk;
    TL_TRY(tl_thunk_allocate(NULL, &thunk, error));
    *(tl_detour *)thunk.record = (tl_detour){TL_CODE(tl_detour_enter), unwrap};
    tl_lock();
    if (!task.unwrap) {
        task.allocate = allocate;
        task.deallocate = deallocate;
        TL_PUBLISH(task.unwrap, thunk.code);
    }
    tl_unlock();
    return TALON_OK;
}

// ---- Choosing a node ----

static uint64_t receiver_of(const tl_chain *chain, const tl_frame *frame) {
    return chain->receiver == TL_RECEIVER_FIRST_ARGUMENT ? frame->gpr[chain->port->receiver_is_second] : frame->self;
}

static bool takes(const tl_hook_node *node, uint64_t receiver) {
    if (TL_READ(node->only_object.object))
        return tl_lifetime_is(&node->only_object, receiver);
    const talon_class *only_class = TL_READ(node->only_class);
    if (!only_class)
        return true;
    const bool is_class = node->chain->receiver == TL_RECEIVER_CLASS;
    const talon_class *cls = is_class ? (const talon_class *)receiver : talon_object_class((talon_object *)receiver);
    return cls == only_class || tl_live_inherits(cls, only_class);
}

/// The first node below `ceiling` that takes the call, and is `wanted`'s unless that is null.
static const tl_hook_node *find(const tl_chain *chain, uint64_t ceiling, const tl_replacement *wanted,
                                const tl_frame *frame, uint64_t *order) {
    const uint64_t receiver = receiver_of(chain, frame);
    for (;;) {
        const uint64_t version = TL_READ(chain->version);
        const tl_hook_node *node = TL_READ(chain->top);
        for (; node; node = TL_READ(node->below)) {
            *order = TL_READ(node->order);
            if (*order < ceiling && (!wanted || node->replacement == wanted) && takes(node, receiver))
                break;
        }
        if (TL_READ(chain->version) == version)
            return node;
    }
}

static const void *enter_below(const tl_chain *chain, uint64_t ceiling, tl_frame *frame) {
    uint64_t order = 0;
    const tl_hook_node *node = find(chain, ceiling, NULL, frame, &order);
    if (!node)
        return chain->original;
    const tl_replacement *replacement = node->replacement;
    if (!replacement)
        return node->link_code;
    if (replacement->context_size)
        return wrap(replacement, order, frame);
    remember(replacement, order, frame);
    return replacement->nested ? replacement->nested : replacement->body;
}

const void *tl_dispatch_node(const tl_detour *detour, tl_frame *frame) {
    const tl_gate *gate = (const tl_gate *)detour;
    const tl_hook_node *node = TL_READ(gate->user);
    return enter_below(gate->chain, TL_READ(node->order) + 1, frame);
}

/// Where `replacement` stands now for this receiver, or 0 if it is not in.
static uint64_t present_order(const tl_replacement *replacement, const tl_frame *frame) {
    uint64_t order = 0;
    return find(replacement->chain, TL_ORDER_TOP, replacement, frame, &order) ? order : 0;
}

static uint64_t present_or_last_order(const tl_replacement *replacement, const tl_frame *frame) {
    const uint64_t order = present_order(replacement, frame);
    return order ? order : TL_READ(replacement->highest_order);
}

/// The innermost call on this thread, or in this task, that `fits`.
static const activation *find_activation(const tl_chain *chain, const tl_frame *frame, bool is_tail_call,
                                         bool (*fits)(const activation *, const tl_frame *, const void *),
                                         const void *wanted) {
    if (TL_READ(chain->context_size)) {
        const async_context *context = (const async_context *)frame->context;
        for (int depth = 0; context && depth < MOST_NESTED_CONTEXTS; depth++) {
            if (tl_pointer_strip(context->resume) == task.unwrap && fits(&wrapper_of(context)->call, frame, wanted))
                return &wrapper_of(context)->call;
            context = tl_pointer_strip(context->parent);
        }
        return NULL;
    }
    activations *ring = &running;
    forget_finished(ring, frame, is_tail_call);
    for (unsigned depth = 0; depth < ring->count; depth++)
        if (fits(innermost(ring, depth), frame, wanted))
            return innermost(ring, depth);
    return NULL;
}

// ---- Calls from outside, among which are those of a replacement that could not be relinked ----

static bool is_in_group(const activation *call, const tl_frame *frame, const void *group) {
    (void)frame;
    return call->replacement->group == group;
}

/// The ceiling of a tail call out of a replacement that was entered from a frame of its own.
static uint64_t ceiling_of_nested(const tl_chain *chain, const tl_frame *frame) {
    activations *ring = &running;
    forget_finished(ring, frame, false);
    const activation *last = innermost(ring, 0);
    if (ring->count == 0 || last->replacement->chain != chain || !last->replacement->nested)
        return TL_ORDER_TOP;
    // It has left for good. A later call with this return address is the original's own recursion.
    ring->count--;
    ring->end--;
    return last->replacement->group->is_class && last->self != frame->self ? TL_ORDER_TOP : last->order;
}

/// Whether one method of a hook calls another through `self`. Its own is always taken for `super`, since a mistake
/// there would never end.
static bool is_ordinary_call(const tl_replacement *called, const tl_own_function *function, tl_address caller) {
    const tl_group *group = called->group;
    const size_t root = function->root % group->members.count;
    if (group->members.items[root].replacement == called)
        return false;
    for (size_t i = 0; i < group->before_super.count; i++)
        if (tl_range_contains(group->before_super.items[i], caller))
            return true;
    return false;
}

static uint64_t ceiling_of_caller(const tl_chain *chain, const tl_frame *frame) {
    const bool is_async = TL_READ(chain->context_size) != 0;
    const void *caller =
        is_async ? tl_pointer_strip(((const async_context *)frame->context)->resume) : return_address(frame);
    // A return address may lie just past its function, and a continuation is the very start of one.
    const tl_address inside = (uintptr_t)caller - !is_async;
    if (caller == TL_CODE(tl_nested_return))
        return ceiling_of_nested(chain, frame);
    for (const tl_replacement *each = TL_READ(chain->replacements); each; each = each->next) {
        const tl_own_function *function = each->calls_virtually ? tl_own_function_at(&each->group->own, inside) : NULL;
        if (!function || is_ordinary_call(each, function, inside))
            continue;
        // `super` never changes the receiver.
        const activation *call = find_activation(chain, frame, false, is_in_group, each->group);
        if (each->group->is_class && call && call->self != frame->self && !(function->is_deferred && call->stack))
            return TL_ORDER_TOP;
        const uint64_t order = present_order(each, frame);
        if (order || call || !function->is_shared)
            return order ? order : TL_READ(each->highest_order);
    }
    return TL_ORDER_TOP;
}

const void *tl_dispatch_head(const tl_detour *detour, tl_frame *frame) {
    const tl_chain *chain = TL_READ(((const tl_gate *)detour)->chain);
    return enter_below(chain, ceiling_of_caller(chain, frame), frame);
}

// ---- Calls of `super` ----

/// The exit's owner that `call` runs, if it is one. Any method of a hook class can call any other's `super`.
static const tl_replacement *owner_running(const tl_exit *exit, const activation *call, const tl_frame *frame) {
    for (const tl_exit_owner *owner = TL_READ(exit->owners); owner; owner = TL_READ(owner->next)) {
        const struct tl_group *group = owner->replacement->group;
        if (group == call->replacement->group && (exit->clone || !group->is_class || call->self == frame->self))
            return owner->replacement;
    }
    return NULL;
}

static bool runs_an_owner(const activation *call, const tl_frame *frame, const void *exit) {
    return owner_running(exit, call, frame) != NULL;
}

/// With no activation to go by. Of several owners it takes the lowest, since any other could call itself for ever.
static uint64_t ceiling_of_owners(const tl_exit *exit, const tl_frame *frame) {
    const tl_exit_owner *owner = TL_READ(exit->owners);
    if (!TL_READ(exit->is_shared))
        return present_or_last_order(owner->replacement, frame);
    uint64_t lowest = TL_ORDER_TOP;
    for (; owner && exit->is_deferred; owner = TL_READ(owner->next)) {
        const uint64_t order = present_order(owner->replacement, frame);
        if (order && order < lowest)
            lowest = order;
    }
    return lowest;
}

/// Whether the hook is known to be running, though not for this call's receiver. In one of its methods the innermost
/// activation is exact. Deeper down some may be long over, so any for this receiver, `own`, gets the benefit of the
/// doubt.
static bool is_for_another(const tl_exit *exit, const tl_frame *frame, const activation *own) {
    const tl_chain *chain = exit->gate->chain;
    if (!exit->checks_self || !(chain->context_size || (!exit->is_deferred && running.lost < frame->stack)))
        return false;
    const activation *last =
        find_activation(chain, frame, exit->is_tail_call, is_in_group, exit->owners->replacement->group);
    if (!last || !exit->method)
        return last && !own;
    return last->replacement->body == exit->method && last->self != frame->self;
}

const void *tl_dispatch_exit(const tl_detour *detour, tl_frame *frame) {
    const tl_exit *exit = TL_READ(((const tl_gate *)detour)->user);
    const activation *call = find_activation(exit->gate->chain, frame, exit->is_tail_call, runs_an_owner, exit);
    if (exit->clone) {
        if (!call)
            return exit->clone;
        frame->self = call->self;
        return exit->with_self;
    }
    uint64_t ceiling;
    if (is_for_another(exit, frame, call))
        ceiling = TL_ORDER_TOP;
    else if (!call)
        ceiling = ceiling_of_owners(exit, frame);
    else if (exit->is_deferred && call->stack) // That call may be long over, and its order with it.
        ceiling = present_or_last_order(owner_running(exit, call, frame), frame);
    else
        ceiling = call->order;
    return enter_below(exit->gate->chain, ceiling, frame);
}

const void *tl_exit_destination(const tl_exit *exit) {
    const tl_chain *chain = exit->gate->chain;
    const tl_replacement *owner = exit->owners->replacement;
    for (const tl_hook_node *node = chain->top; node; node = node->below)
        if (exit->is_shared || exit->checks_self || (node->replacement != owner && node->order < owner->highest_order))
            return TL_CODE(tl_detour_enter);
    return exit->clone ? exit->clone : chain->original;
}
