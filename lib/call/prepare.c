// Everything about a dynamic call that can be settled before the first one.
#include "call/call.h"

#include "base/options.h"
#include "call/adapter.h"
#include "image/live.h"
#include "mangle/node.h"
#include "meta/live.h"
#include "meta/runtime.h"
#include "patch/entry.h"

typedef struct preparation {
    talon_call *call;
    tl_scope scope;
    const tl_function *function;
    talon_call_options options;
    bool inner;
    talon_error *error;
} preparation;

tl_scope tl_live_scope(tl_arena *arena) {
    tl_scope scope = tl_scope_make(NULL, arena);
    scope.read_code = tl_code_read_unarmed;
    return scope;
}

static const tl_node *copy_tree(tl_arena *arena, const tl_node *node) {
    tl_node *copy = tl_node_allocate(arena, node->kind, node->count);
    if (copy == NULL)
        return NULL;
    *copy = *node;
    if (node->length > 0 && (copy->text = tl_arena_copy(arena, node->text, node->length)) == NULL)
        return NULL;
    for (size_t i = 0; i < node->count; i++)
        if ((copy->child[i] = node->child[i] ? copy_tree(arena, node->child[i]) : NULL) == NULL && node->child[i])
            return NULL;
    return copy;
}

/// Gives the symbol of the entry that will be called, with trees that live as long as the call.
static talon_status read_symbol(preparation *p, const tl_function *function, tl_symbol *symbol) {
    if (function->symbol == NULL || function->symbol->entity == NULL)
        return tl_fail(p->error, TALON_ERROR_UNSUPPORTED,
                       "its symbol, which holds its signature, was stripped; make it public or keep the symbols");
    const tl_node *entity = copy_tree(&p->call->arena, function->symbol->entity);
    if (entity == NULL)
        return tl_fail_memory(p->error);
    if (entity->kind == TL_NODE_INITIALIZER) {
        tl_node *entry = tl_node_with_child(&p->call->arena, entity, 0, entity->child[0]);
        if ((entity = entry) == NULL)
            return tl_fail_memory(p->error);
        entry->flags = p->inner ? entry->flags & (uint16_t)~TL_NODE_ALLOCATING : entry->flags | TL_NODE_ALLOCATING;
    }
    tl_symbol_classify(entity, symbol);
    return TALON_OK;
}

static talon_status find_self_type(preparation *p, const tl_signature *signature) {
    talon_call *call = p->call;
    const talon_type *given = p->options.self_type;
    call->owner = signature->self_type;
    if (call->owner == NULL)
        return given ? tl_fail(p->error, TALON_ERROR_MISMATCH, "it is a free function, so it takes no self_type")
                     : TALON_OK;
    call->info.self_type = given;
    tl_address descriptor = p->function->named_owner;
    if (call->owner->kind == TL_NODE_PROTOCOL) {
        if (given == NULL)
            return tl_fail(p->error, TALON_ERROR_ARGUMENT, "it is a member of a protocol, so it needs a self_type");
        return TALON_OK;
    }
    if (tl_type_is_in_module(call->owner, "__C"))
        return given ? TALON_OK : tl_type_from_node(call->owner, NULL, &call->info.self_type, p->error);
    if (descriptor == 0)
        TL_TRY(tl_scope_descriptor(&p->scope, call->owner, &descriptor, p->error));
    tl_context context;
    TL_TRY(tl_context_read(&tl_live_memory, descriptor, &context, p->error));
    if (given == NULL && context.is_generic)
        return tl_fail(p->error, TALON_ERROR_ARGUMENT, "%s is generic, so the options must give a self_type",
                       context.name);
    if (given == NULL)
        return tl_type_from_descriptor((const void *)descriptor, NULL, 0, &call->info.self_type, p->error);
    if (tl_type_ancestor(given, (const void *)descriptor) == NULL)
        return tl_fail(p->error, TALON_ERROR_MISMATCH,
                       "it is a member of %s, which %s is not and does not inherit from", context.name,
                       talon_type_name(given));
    return TALON_OK;
}

/// A vtable slot has the convention of the method that introduced it, which an override need not share.
static talon_status find_slot(preparation *p, tl_symbol *symbol) {
    const tl_function *function = p->function;
    tl_class_descriptor declarer;
    TL_TRY(tl_class_read(&tl_live_memory, function->method_owner, &declarer, p->error));
    TL_TRY(tl_class_slot_offset(&declarer, function->method, &p->call->slot, p->error));
    p->call->info.dispatch = TALON_CALL_VTABLE;
    if (function->method_owner == function->owner)
        return TALON_OK;
    const tl_image *image = tl_image_containing(function->method_owner);
    tl_function base;
    if (image == NULL)
        return tl_fail(p->error, TALON_ERROR_NOT_FOUND,
                       "the class that it overrides is in no image that Talon can read");
    TL_TRY(tl_function_of_method(&p->call->arena, image, function->method_owner, function->method, &base, p->error));
    if (base.symbol == NULL && !declarer.nominal.context.is_generic)
        return TALON_OK;
    tl_signature signature;
    TL_TRY(read_symbol(p, &base, symbol));
    TL_TRY(tl_signature_read(&p->call->arena, symbol, &signature, p->error));
    p->call->owner = signature.self_type;
    return TALON_OK;
}

static talon_status choose_dispatch(preparation *p, tl_symbol *symbol) {
    const tl_function *function = p->function;
    talon_call *call = p->call;
    const bool is_dispatched = function->method != 0 && !p->inner && !p->options.skip_dispatch;
    if (function->is_requirement) {
        call->info.dispatch = TALON_CALL_WITNESS;
        return TALON_OK;
    }
    if (is_dispatched && !function->is_deleted)
        return find_slot(p, symbol);
    // With the slot gone, nothing tells whether a subclass overrides the method.
    call->needs_exact_self = is_dispatched;
    const tl_address entry = p->inner ? function->inner_entry : function->code.entry;
    if (entry == 0 && p->inner)
        return tl_fail(p->error, TALON_ERROR_DELETED, "the optimiser left no non-allocating entry; make it public");
    if (entry == 0)
        return tl_function_require_entry(function, p->error);
    const tl_address pointer = p->inner ? function->inner_async_pointer : function->async_pointer;
    if (pointer == 0 && (function->code.traits & TL_SYMBOL_ASYNC))
        return tl_fail(p->error, TALON_ERROR_DELETED, "its async function pointer was stripped; make it public");
    call->code = (const void *)(pointer ? pointer : entry);
    call->cell = &call->code;
    return TALON_OK;
}

static talon_status find_witness(preparation *p) {
    talon_call *call = p->call;
    const void *table;
    tl_protocol protocol;
    uint32_t index;
    TL_TRY(tl_conformance_from_node(call->info.self_type, call->owner, &table, p->error));
    TL_TRY(tl_protocol_read(&tl_live_memory, p->function->method_owner, &protocol, p->error));
    if (!tl_protocol_requirement_index(&protocol, p->function->method, &index))
        return tl_fail(p->error, TALON_ERROR_MALFORMED, "its descriptor is not among those of its protocol");
    call->cell = (const void *const *)((const char *)table + tl_witness_offset(index));
    if (*call->cell == NULL || *call->cell == tl_runtime_symbol("swift_deletedMethodError") ||
        *call->cell == tl_runtime_symbol("swift_deletedAsyncMethodErrorTu"))
        return tl_fail(p->error, TALON_ERROR_DELETED,
                       "the optimiser removed the witness of %s; make the protocol public",
                       talon_type_name(call->info.self_type));
    return TALON_OK;
}

static talon_status type_call(talon_call *call, const tl_typer *typer, talon_error *error) {
    const tl_plan *plan = &call->plan;
    TL_TRY(tl_type_plan(typer, plan, !plan->is_static, &call->typed, error));
    const talon_type **types = tl_arena_array(&call->arena, plan->parameter_count + 1, sizeof *types);
    if (types == NULL)
        return tl_fail_memory(error);
    for (size_t i = 0; i < plan->parameter_count; i++)
        types[i] = call->typed.parameters[i].type;
    call->info.is_static = plan->is_static;
    call->info.is_async = plan->is_async;
    call->info.throws = plan->throws;
    call->info.argument_count = plan->parameter_count;
    call->info.argument_types = types;
    call->info.result_type = call->typed.result.type;
    return TALON_OK;
}

static talon_status lower_call(preparation *p, const tl_symbol *symbol) {
    talon_call *call = p->call;
    tl_plan *plan = &call->plan;
    const tl_lower_hints hints = {.entry = p->function->code.entry,
                                  .is_async = p->function->code.traits & TL_SYMBOL_ASYNC,
                                  .getter_effect = p->options.getter_effect,
                                  .self_convention = p->options.self_convention};
    if (symbol->kind == TL_DECLARATION_DEINITIALIZER)
        return tl_fail(p->error, TALON_ERROR_UNSUPPORTED, "a deinit runs when the last reference is released");
    TL_TRY(tl_lower(&p->scope, symbol, &hints, plan, p->error));
    TL_TRY(tl_plan_require_settled(plan, p->error));
    if (p->inner)
        plan->self.ownership = TL_OWNERSHIP_BORROWED;
    call->receiver = plan->is_static ? TL_CALL_ON_TYPE
                     : plan->self_kind == TALON_SELF_KIND_OBJECT && talon_type_is_class(call->info.self_type)
                         ? TL_CALL_ON_OBJECT
                     : plan->self_kind == TALON_SELF_KIND_NONE ? TL_CALL_ON_NOTHING
                                                               : TL_CALL_ON_VALUE;
    call->self_stays = call->receiver == TL_CALL_ON_VALUE &&
                       (hints.self_convention == TALON_SELF_INFERRED || hints.self_convention == TALON_SELF_MUTATING);
    return TALON_OK;
}

/// An override may promise a subclass of what the slot's first method returns.
static void refine_result(talon_call *call, const tl_signature *named) {
    const talon_type *type;
    if (call->info.dispatch == TALON_CALL_VTABLE && tl_node_unbound(named->result)->kind == TL_NODE_CLASS &&
        talon_type_is_class(call->info.result_type) && !tl_mentions_parameter(named->result, 0) &&
        tl_type_from_node(named->result, NULL, &type, NULL) == TALON_OK)
        call->info.result_type = type;
}

static talon_status prepare(preparation *p) {
    talon_call *call = p->call;
    tl_symbol symbol;
    tl_signature named;
    tl_bindings_buffer bindings;
    call->info.name = tl_arena_copy(&call->arena, p->function->code.name, strlen(p->function->code.name));
    if (call->info.name == NULL)
        return tl_fail_memory(p->error);
    TL_TRY(read_symbol(p, p->function, &symbol));
    TL_TRY(tl_signature_read(&call->arena, &symbol, &named, p->error));
    TL_TRY(find_self_type(p, &named));
    TL_TRY(choose_dispatch(p, &symbol));
    TL_TRY(lower_call(p, &symbol));
    TL_TRY(tl_call_bind(call, &p->scope, &p->options, &bindings, p->error));
    if (p->function->is_requirement)
        TL_TRY(find_witness(p));
    const tl_typer typer = {&call->arena, &bindings.bindings, tl_opaque_result(&call->plan, p->function->code.mangled),
                            true};
    TL_TRY(type_call(call, &typer, p->error));
    refine_result(call, &named);
    TL_TRY(tl_adapters_create(call, &p->scope, &typer, p->error));
    return tl_quick_prepare(call, p->error);
}

static talon_call *create_call(void) {
    talon_call *call = calloc(1, sizeof *call);
    if (call != NULL)
        call->references = 1;
    return call;
}

talon_status tl_call_prepare_function(const tl_function *function, const talon_call_options *options, bool inner,
                                      talon_call **call, talon_error *error) {
    preparation p = {.function = function, .inner = inner, .error = error};
    TL_TRY(TL_OPTIONS_READ(&p.options, options, error));
    if ((p.call = create_call()) == NULL)
        return tl_fail_memory(error);
    p.scope = tl_live_scope(&p.call->arena);
    const talon_status status = prepare(&p);
    tl_scope_free(&p.scope);
    if (status != TALON_OK) {
        talon_call_release(p.call);
        return tl_fail_within(error, status, "cannot call %s", function->code.name);
    }
    *call = p.call;
    return TALON_OK;
}

/// A class's initializer that is given a subclass builds only the part of the object that it knows.
static talon_status restrict_initializer(const tl_function *function, talon_call *call, talon_error *error) {
    if (function->code.kind != TL_DECLARATION_INITIALIZER || call->owner->kind != TL_NODE_CLASS)
        return TALON_OK;
    call->needs_exact_self = true;
    if (function->owner == 0 || tl_type_descriptor(call->info.self_type) == (const void *)function->owner)
        return TALON_OK;
    return tl_fail(error, TALON_ERROR_MISMATCH,
                   "cannot call %s: it is not declared by %s; talon_initializer_prepare() follows inheritance",
                   call->info.name, talon_type_name(call->info.self_type));
}

talon_status talon_call_prepare(const char *name, const talon_call_options *options, talon_call **call,
                                talon_error *error) {
    tl_arena arena = {0};
    tl_function function;
    talon_call *prepared = NULL;
    talon_status status = tl_function_find(&arena, NULL, name, &function, error);
    if (status == TALON_OK)
        status = tl_call_prepare_function(&function, options, false, &prepared, error);
    if (status == TALON_OK)
        status = restrict_initializer(&function, prepared, error);
    tl_arena_free(&arena);
    if (status == TALON_OK)
        *call = prepared;
    else
        talon_call_release(prepared);
    return status;
}

static talon_status prepare_closure(talon_call *call, const talon_type *type, talon_error *error) {
    TL_TRY(tl_plan_of_closure(&call->arena, type, &call->plan, error));
    call->info = (talon_call_info){.name = talon_type_name(type), .dispatch = TALON_CALL_CLOSURE, .self_type = type};
    call->receiver = TL_CALL_ON_CLOSURE;
    tl_scope scope = tl_live_scope(&call->arena);
    tl_bindings_buffer bindings;
    const talon_status status = tl_call_bind(call, &scope, &(talon_call_options){0}, &bindings, error);
    tl_scope_free(&scope);
    TL_TRY(status);
    TL_TRY(type_call(call, &(tl_typer){.arena = &call->arena, .for_caller = true}, error));
    return tl_quick_prepare(call, error);
}

talon_status talon_call_prepare_closure(const talon_type *type, talon_call **call, talon_error *error) {
    talon_call *prepared = create_call();
    if (prepared == NULL)
        return tl_fail_memory(error);
    const talon_status status = prepare_closure(prepared, type, error);
    if (status != TALON_OK) {
        talon_call_release(prepared);
        return tl_fail_within(error, status, "cannot call a closure");
    }
    *call = prepared;
    return TALON_OK;
}

void talon_call_release(talon_call *call) {
    if (call == NULL || __atomic_sub_fetch(&call->references, 1, __ATOMIC_ACQ_REL) != 0)
        return;
    tl_adapters_release(call);
    tl_arena_free(&call->arena);
    free(call);
}

const talon_call_info *talon_call_get_info(const talon_call *call) {
    return &call->info;
}

talon_status tl_plan_of_closure(tl_arena *arena, const talon_type *type, tl_plan *plan, talon_error *error) {
#ifdef TL_POINTER_AUTH
    (void)arena, (void)type, (void)plan;
    return tl_fail(error, TALON_ERROR_UNSUPPORTED, "on arm64e a closure is signed with a hash that only swiftc knows");
#else
    if (type == NULL || tl_type_kind(type) != TL_METADATA_FUNCTION)
        return tl_fail(error, TALON_ERROR_MISMATCH, "%s is not a function type", type ? talon_type_name(type) : "null");
    const tl_node *node;
    TL_TRY(tl_node_from_type(arena, type, &node, error));
    tl_scope scope = tl_live_scope(arena);
    const talon_status status = tl_lower_closure(&scope, node, plan, error);
    tl_scope_free(&scope);
    return status;
#endif
}
