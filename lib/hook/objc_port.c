#include "hook/objc.h"

#include "base/map.h"
#include "call/objc_types.h"
#include "hook/handle.h"
#include "image/live.h"
#include "meta/live.h"
#include "os/threads.h"
#include "patch/thunk.h"

/// From a method to its newest port.
static tl_map ports;

static const void *as_function(const void *code) {
    return tl_pointer_sign(code, TL_SCHEMA_C_FUNCTION, NULL);
}

static const void *code_of(const tl_objc_port *port) {
    return tl_pointer_strip(tl_objc_get(NULL)->method_code(port->message.method));
}

void tl_objc_keep_loaded(const void *code) {
    const tl_image *image = tl_image_containing((uintptr_t)tl_pointer_strip(code));
    if (image)
        tl_image_pin(image);
}

// ---- Going on from a replacement ----

static bool runs(const tl_hook_node *node, const tl_objc_exit *exit) {
    return node->link && node->link->code == exit->replacement;
}

/// The way to `node` that tests its object, if it has one.
static const void *way_into(const tl_chain *chain, const tl_hook_node *node) {
    return !node ? chain->original : TL_READ(node->only_object.object) ? node->gate->code : node->link_code;
}

// Messages carry no record of the hook that sends them, so a replacement is in a chain at most once for each receiver.
static const void *decide_exit(const tl_detour *detour, tl_frame *frame) {
    const tl_gate *gate = (const tl_gate *)detour;
    const tl_objc_exit *exit = gate->user;
    const tl_chain *chain = gate->chain;
    const uint64_t receiver = frame->gpr[chain->port->receiver_is_second];
    for (;;) {
        const uint64_t version = TL_READ(chain->version), last_order = TL_READ(exit->last_order);
        const tl_hook_node *own = NULL, *beneath = NULL;
        for (const tl_hook_node *node = TL_READ(chain->top); node; node = TL_READ(node->below)) {
            if (runs(node, exit) &&
                (!TL_READ(node->only_object.object) || tl_lifetime_is(&node->only_object, receiver)))
                own = node;
            if (!beneath && TL_READ(node->order) < last_order && !runs(node, exit))
                beneath = node;
        }
        const void *code = own ? TL_READ(own->link->next) : way_into(chain, beneath);
        if (!own && exit->hook_class && tl_objc_inherits(tl_objc_class_of((const void *)receiver), exit->hook_class))
            code = chain->head->code;
        if (TL_READ(chain->version) == version)
            return code;
    }
}

static void aim_exit(tl_objc_exit *exit, const tl_chain *chain) {
    const tl_hook_node *lowest = NULL;
    for (const tl_hook_node *node = chain->top; node; node = node->below)
        lowest = runs(node, exit) ? node : lowest;
    if (lowest)
        TL_PUBLISH(exit->last_order, lowest->order);
    const bool is_for_all = lowest && !lowest->only_object.object;
    TL_PUBLISH(exit->gate->detour.code, is_for_all ? lowest->link->next : TL_CODE(tl_detour_enter));
}

static talon_status add_exit(tl_objc_port *port, const tl_objc_exit *model, talon_error *error) {
    tl_objc_exit *exit = tl_hook_keep(sizeof *exit);
    if (!exit)
        return tl_fail_memory(error);
    *exit = *model;
    TL_TRY(tl_gate_create(port->chain, NULL, decide_exit, &exit->gate, error));
    exit->gate->user = exit;
    aim_exit(exit, port->chain);
    exit->next = port->exits;
    port->exits = exit;
    return TALON_OK;
}

talon_status tl_objc_exit_of(tl_objc_port *port, const void *replacement, tl_objc_class *hook_class,
                             tl_objc_exit **exit, talon_error *error) {
    const tl_objc_exit model = {.replacement = tl_pointer_strip(replacement), .hook_class = hook_class};
    talon_status status = TALON_OK;
    tl_lock();
    for (*exit = port->exits;
         *exit && ((*exit)->replacement != model.replacement || (*exit)->hook_class != hook_class);)
        *exit = (*exit)->next;
    if (!*exit && (status = add_exit(port, &model, error)) == TALON_OK)
        *exit = port->exits;
    tl_unlock();
    return status;
}

// ---- Ports ----

// The method gets the chain's head, and never a hook's own code. So whoever keeps that pointer, as a cache or as the
// original of a swizzle of their own, follows every later change.
static void redirect(tl_port *base, const void *code) {
    tl_objc_port *port = (tl_objc_port *)base;
    tl_chain *chain = port->chain;
    for (tl_objc_exit *exit = port->exits; exit; exit = exit->next) {
        aim_exit(exit, chain);
        // A replacement has no use for its link, so the head can skip that.
        if (chain->top && runs(chain->top, exit) && !chain->top->only_object.object)
            TL_PUBLISH(chain->head->detour.code, exit->replacement);
    }
    if (port->leads_to_chain == (code != NULL))
        return;
    const bool may_restore = tl_objc_prepare_change();
    if (code || (may_restore && code_of(port) == chain->head->code)) {
        tl_objc_set_code(tl_objc_holder(port->message.cls, port->message.is_class_method), port->message.method,
                         as_function(code ? code : base->original));
        port->leads_to_chain = code != NULL;
    }
}

/// Passes a message up to whatever the superclass has at that moment.
typedef struct passer {
    tl_detour detour;
    tl_objc_class *superclass;
    const tl_objc_selector *selector;
} passer;

static const void *pass_up(const tl_detour *detour, tl_frame *frame) {
    (void)frame;
    const passer *self = (const passer *)detour;
    return tl_pointer_strip(tl_objc_get(NULL)->look_up(self->superclass, self->selector));
}

static bool holds(tl_objc_class *holder, const tl_objc_live_method *method) {
    unsigned count = 0;
    tl_objc_live_method **methods = tl_objc_get(NULL)->copy_methods(holder, &count);
    while (count > 0 && methods[count - 1] != method)
        count--;
    free((void *)methods);
    return count > 0;
}

static talon_status make_own(tl_objc_message *message, talon_error *error) {
    const tl_objc_runtime *objc = tl_objc_get(NULL);
    tl_objc_class *holder = tl_objc_holder(message->cls, message->is_class_method);
    // As a first message would, this has the class initialised.
    objc->look_up(holder, message->selector);
    tl_objc_live_method *inherited = message->method;
    if (holds(holder, inherited))
        return TALON_OK;
    tl_thunk thunk;
    TL_TRY(tl_thunk_allocate(NULL, &thunk, error));
    *(passer *)thunk.record =
        (passer){{TL_CODE(tl_detour_enter), pass_up}, tl_objc_holder_above(holder), message->selector};
    tl_objc_prepare_change();
    tl_objc_add_method(holder, message->selector, as_function(thunk.code), objc->method_types(inherited));
    message->method =
        (message->is_class_method ? objc->class_method : objc->instance_method)(message->cls, message->selector);
    if (message->method == inherited)
        return tl_fail(error, TALON_ERROR_SYSTEM, "the Objective-C runtime would not add %s to %s",
                       objc->selector_name(message->selector), objc->class_name(message->cls));
    return TALON_OK;
}

static talon_status make_port(const tl_objc_message *message, tl_objc_port **made, talon_error *error) {
    const char *types = tl_objc_get(NULL)->method_types(message->method);
    tl_text name = {0};
    tl_objc_print_name(&name, message);
    tl_objc_port *port =
        !name.failed && tl_map_reserve(&ports, 1) ? tl_hook_keep(sizeof *port + name.length + 1) : NULL;
    if (port)
        memcpy(port->name, name.bytes, name.length);
    tl_text_free(&name);
    if (!port)
        return tl_fail_memory(error);
    port->message = *message;
    port->types = types ? types : "";
    port->receiver_register = tl_objc_receiver_register(port->types);
    port->port =
        (tl_port){.original = code_of(port), .redirect = redirect, .receiver_is_second = port->receiver_register > 0};
    TL_TRY(tl_chain_of_port(&port->port, &port->chain, error));
    tl_map_put(&ports, (uintptr_t)message->method, (uintptr_t)port);
    *made = port;
    return TALON_OK;
}

/// False once someone else has changed the method while it had no hook. What they put there is the new original.
static bool is_current(const tl_objc_port *port) {
    return port->chain->top || code_of(port) == (port->leads_to_chain ? port->chain->head->code : port->port.original);
}

const void *tl_objc_original_code(const tl_objc_message *message) {
    tl_lock();
    const tl_objc_port *port = tl_map_get(&ports, (uintptr_t)message->method);
    const void *code = port && is_current(port) ? port->port.original : tl_objc_get(NULL)->method_code(message->method);
    tl_unlock();
    return tl_pointer_strip(code);
}

talon_status tl_objc_port_of(const tl_objc_message *given, tl_objc_port **port, talon_error *error) {
    tl_objc_message message = *given;
    TL_TRY(make_own(&message, error));
    tl_objc_keep_loaded(tl_objc_get(NULL)->method_code(message.method));
    tl_lock();
    *port = tl_map_get(&ports, (uintptr_t)message.method);
    const talon_status status = *port && is_current(*port) ? TALON_OK : make_port(&message, port, error);
    tl_unlock();
    return status;
}

// ---- Hooks on one object ----

// Code in objc_steps.S, and what that calls.
void tl_objc_dealloc_link(void);
tl_step tl_objc_dealloc_step(tl_frame *frame, const tl_link *link);

tl_step tl_objc_dealloc_step(tl_frame *frame, const tl_link *link) {
    (void)frame;
    const void *next = TL_READ(link->next);
    tl_hook_expire(link);
    return (tl_step){.code = next};
}

// The object keeps its class, so key-value observing goes on working. This link goes in first, and so runs last.
static talon_status watch_dealloc(talon_hook *hook, tl_objc_class *cls, talon_object *object, talon_error *error) {
    tl_objc_message message;
    tl_objc_port *port;
    if (hook->nodes.count > 0)
        return TALON_OK;
    TL_TRY(tl_objc_find_selector(cls, false, "dealloc", &message, error));
    TL_TRY(tl_objc_port_of(&message, &port, error));
    return tl_hook_add_port(hook, &port->port, &(tl_link_spec){.code = tl_objc_dealloc_link, .only_object = object},
                            error);
}

static talon_status add_for_object(talon_hook *hook, tl_objc_port *port, const tl_link_spec *spec, talon_error *error) {
    tl_objc_class *cls = tl_objc_class_of(spec->only_object);
    if (port->message.is_class_method || !tl_objc_inherits(cls, port->message.cls))
        return tl_fail(error, TALON_ERROR_ARGUMENT, "an object of %s never gets that message",
                       tl_objc_get(NULL)->class_name(cls));
    if (port->receiver_register < 0)
        return tl_fail(error, TALON_ERROR_UNSUPPORTED, "its type encoding %s does not tell where the receiver is",
                       port->types);
    // Swift frees its own objects without a message.
    const bool is_swift = tl_live_memory.target.objc_interop && tl_live_is_swift_class((const talon_class *)cls);
    if (is_swift)
        tl_lifetime_prepare();
    else
        TL_TRY(watch_dealloc(hook, port->message.cls, spec->only_object, error));
    TL_TRY(tl_hook_add_port(hook, &port->port, spec, error));
    if (is_swift)
        tl_lifetime_begin(&hook->nodes.items[hook->nodes.count - 1]->only_object, spec->only_object, true);
    return TALON_OK;
}

talon_status tl_objc_add_link(talon_hook *hook, tl_objc_port *port, const tl_link_spec *spec, talon_error *error) {
    const talon_status status =
        spec->only_object ? add_for_object(hook, port, spec, error) : tl_hook_add_port(hook, &port->port, spec, error);
    if (status != TALON_OK)
        return tl_fail_within(error, status, "cannot hook %s", port->name);
    const talon_route route = {.kind = TALON_ROUTE_OBJC,
                               .reach = TALON_REACHED,
                               .method = port->name,
                               .description =
                                   "the message, but not a pointer to the method that was kept before its first hook",
                               .address = (uintptr_t)port->port.original};
    return tl_hook_report(hook, &route) ? TALON_OK : tl_fail_memory(error);
}
