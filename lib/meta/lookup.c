// Metadata for a type tree, from the inside out. Each step hands the runtime a short mangling in which the parts that
// are already known are generic parameters, and descriptors are symbolic references. So private types need no name,
// and the runtime does the checking of requirements and the search for witness tables.
#include "meta/lookup.h"

#include "image/live.h"
#include "mangle/name.h"
#include "meta/descriptor.h"
#include "meta/live.h"
#include "meta/names.h"
#include "meta/runtime.h"

#ifdef __arm64e__
#include <ptrauth.h>
#endif

enum {
    STEP_MAX_REFERENCES = 32,
    STEP_MAX_TYPES = 512,
    DESCRIPTOR_DISCRIMINATOR = 0xae86, ///< What arm64e signs a pointer to a descriptor with, beside its address.
};

/// What all the steps for one type share.
typedef struct resolver {
    const tl_runtime *runtime;
    const tl_bindings *bindings;
    tl_arena arena;
    talon_error *error;
} resolver;

/// One question to the runtime.
typedef struct step {
    resolver *resolver;
    tl_text mangling;
    TL_ARRAY(const talon_type *) types;
    size_t reference_count;
    struct {
        size_t position; ///< Of its offset in the mangling.
        tl_address descriptor;
    } references[STEP_MAX_REFERENCES];
} step;

/// A generic environment with one depth of plain parameters and no requirements.
typedef struct environment {
    uint32_t depth_count;
    uint16_t parameter_count;
    uint8_t parameters[STEP_MAX_TYPES];
} environment;

static talon_status resolve(resolver *self, const tl_node *node, const talon_type **type);

static talon_status fail_about(resolver *self, talon_status status, const tl_node *node, const char *why) {
    tl_text name = {0};
    tl_node_print(&name, node, TL_PRINT_SOURCE);
    tl_fail(self->error, status, "cannot get the metadata of %s: %s", tl_text_string(&name), why);
    tl_text_free(&name);
    return status;
}

// Steps

static step *step_begin(resolver *self) {
    step *made = tl_arena_array(&self->arena, 1, sizeof *made);
    if (made)
        made->resolver = self;
    return made;
}

static void step_end(step *ended) {
    tl_text_free(&ended->mangling);
    TL_ARRAY_FREE(&ended->types);
}

static talon_status add_reference(step *to, tl_address descriptor) {
    if (to->reference_count == STEP_MAX_REFERENCES)
        return tl_fail(to->resolver->error, TALON_ERROR_LIMIT, "a type has more than %d protocols",
                       STEP_MAX_REFERENCES);
    tl_text_put(&to->mangling, TL_REFERENCE_INDIRECT_CONTEXT);
    to->references[to->reference_count].position = to->mangling.length;
    to->references[to->reference_count++].descriptor = descriptor;
    tl_text_append(&to->mangling, (const char[TL_REL]){0}, TL_REL);
    return TALON_OK;
}

/// A generic parameter that stands for `type` in this step.
static talon_status stand_in(step *to, const talon_type *type, const tl_node **node) {
    size_t index = 0;
    while (index < to->types.count && to->types.items[index] != type)
        index++;
    if (index == STEP_MAX_TYPES)
        return tl_fail(to->resolver->error, TALON_ERROR_LIMIT, "a type has more than %d different parts",
                       STEP_MAX_TYPES);
    tl_node *parameter = tl_node_make(&to->resolver->arena, TL_NODE_PARAMETER, 0, NULL);
    if (!parameter || (index == to->types.count && !TL_PUSH(&to->types, type)))
        return tl_fail_memory(to->resolver->error);
    parameter->number = index;
    *node = parameter;
    return TALON_OK;
}

/// Whether the node means something only as written, as a part of the type around it.
static bool is_structure(const tl_node *node) {
    return node->kind == TL_NODE_ELEMENT || node->kind == TL_NODE_MODIFIED || node->kind == TL_NODE_PACK ||
           node->kind == TL_NODE_INTEGER;
}

/// A copy of `node` in which each type that it is made of is a stand-in.
static talon_status outline(step *to, const tl_node *node, const tl_node **copy) {
    tl_node *made = tl_node_make(&to->resolver->arena, (tl_node_kind)node->kind, node->count, node->child);
    if (!made)
        return tl_fail_memory(to->resolver->error);
    made->variant = node->variant;
    made->flags = node->flags;
    made->length = node->length;
    made->number = node->number;
    // Metadata does not tell an autoclosure from a closure.
    if (node->kind == TL_NODE_FUNCTION_TYPE && node->variant == TL_CONVENTION_AUTOCLOSURE)
        made->variant = TL_CONVENTION_NOESCAPE;
    if (node->kind == TL_NODE_FUNCTION_TYPE && node->variant == TL_CONVENTION_ESCAPING_AUTOCLOSURE)
        made->variant = TL_CONVENTION_ESCAPING;
    for (size_t i = 0; i < node->count; i++) {
        const tl_node *child = node->child[i];
        const talon_type *type;
        if (!child)
            continue;
        if (is_structure(child) || (node->kind == TL_NODE_FUNCTION_TYPE && i == TL_FUNCTION_PARAMETERS)) {
            TL_TRY(outline(to, child, &made->child[i]));
        } else {
            TL_TRY(resolve(to->resolver, child, &type));
            TL_TRY(stand_in(to, type, &made->child[i]));
        }
    }
    *copy = made;
    return TALON_OK;
}

static talon_status add_mangled(step *to, const tl_node *node) {
    if (tl_mangle_type(&to->mangling, node))
        return TALON_OK;
    return fail_about(to->resolver, TALON_ERROR_UNSUPPORTED, node, "the Swift runtime cannot look up such a type");
}

static talon_status add_known(step *to, const talon_type *type) {
    const tl_node *parameter = NULL;
    TL_TRY(stand_in(to, type, &parameter));
    return add_mangled(to, parameter);
}

static talon_status add_outline(step *to, const tl_node *node) {
    const tl_node *copy = NULL;
    TL_TRY(outline(to, node, &copy));
    return add_mangled(to, copy);
}

static talon_status add_type(step *to, const tl_node *node) {
    const talon_type *type;
    if (is_structure(node))
        return add_outline(to, node);
    TL_TRY(resolve(to->resolver, node, &type));
    return add_known(to, type);
}

/// Stores null where the runtime refuses.
static talon_status ask(step *question, const talon_type **type) {
    // A reference is a 32-bit offset, so the cells that it leads to lie in front of the mangling.
    const size_t cells_size = question->reference_count * TL_WORD, length = question->mangling.length;
    const void **cells = (const void **)tl_arena_alloc(&question->resolver->arena, cells_size + length + 1);
    environment *parameters = tl_arena_alloc(&question->resolver->arena, sizeof *parameters);
    if (!cells || !parameters || question->mangling.failed)
        return tl_fail_memory(question->resolver->error);
    char *mangling = memcpy((char *)cells + cells_size, tl_text_string(&question->mangling), length + 1);
    for (size_t i = 0; i < question->reference_count; i++) {
        cells[i] = (const void *)(uintptr_t)question->references[i].descriptor;
#ifdef __arm64e__
        cells[i] = ptrauth_sign_unauthenticated(cells[i], ptrauth_key_process_independent_data,
                                                ptrauth_blend_discriminator(&cells[i], DESCRIPTOR_DISCRIMINATOR));
#endif
        char *field = mangling + question->references[i].position;
        const int32_t offset = (int32_t)((char *)&cells[i] - field);
        memcpy(field, &offset, sizeof offset);
    }
    parameters->depth_count = 1;
    parameters->parameter_count = (uint16_t)question->types.count;
    memset(parameters->parameters, TL_GENERIC_PARAMETER_IS_KEY, question->types.count);
    *type = question->resolver->runtime->type_in_environment(mangling, length, parameters,
                                                             (const void *)question->types.items);
    return TALON_OK;
}

// Named types

static talon_status fail_requirements(resolver *self, const tl_context *context) {
    tl_namer namer = {.memory = &tl_live_memory, .arena = &self->arena};
    tl_text text = {0};
    tl_qualified_name(&tl_live_memory, context->address, &text, NULL);
    for (uint32_t i = 0; i < context->generics.constraints.count; i++) {
        tl_constraint constraint;
        const tl_node *node;
        if (tl_constraint_read(&tl_live_memory, context->generics.constraints, i, &constraint, NULL) == TALON_OK &&
            tl_constraint_node(&namer, &constraint, &node, NULL) == TALON_OK) {
            tl_text_add(&text, i == 0 ? " where " : ", ");
            tl_node_print(&text, node, TL_PRINT_SOURCE);
        }
    }
    tl_fail(self->error, TALON_ERROR_MISMATCH, "the generic arguments do not meet the requirements of %s",
            tl_text_string(&text));
    tl_text_free(&text);
    tl_namer_free(&namer);
    return TALON_ERROR_MISMATCH;
}

static talon_status check_argument_count(resolver *self, const tl_context *context, size_t count) {
    const uint32_t expected = context->is_generic ? context->generics.parameters.count : 0;
    if (count == expected)
        return TALON_OK;
    tl_text name = {0};
    tl_qualified_name(&tl_live_memory, context->address, &name, NULL);
    tl_fail(self->error, TALON_ERROR_ARGUMENT, "%s takes %u generic argument%s, not %zu", tl_text_string(&name),
            expected, expected == 1 ? "" : "s", count);
    tl_text_free(&name);
    return TALON_ERROR_ARGUMENT;
}

/// The runtime would take a type for a number, or a number for a type. `argument` is null for one known to be a type.
static talon_status check_argument_kind(resolver *self, const tl_context *context, size_t index,
                                        const tl_node *argument) {
    static const char *const words[] = {[TL_GENERIC_PARAMETER_TYPE] = "a type",
                                        [TL_GENERIC_PARAMETER_PACK] = "a pack, which cannot be spelt here",
                                        [TL_GENERIC_PARAMETER_VALUE] = "a number"};
    const tl_generic_parameter_kind expected = tl_generic_parameter_at(context, (uint32_t)index).kind;
    const tl_generic_parameter_kind given = argument && argument->kind == TL_NODE_INTEGER ? TL_GENERIC_PARAMETER_VALUE
                                            : argument && argument->kind == TL_NODE_PACK  ? TL_GENERIC_PARAMETER_PACK
                                                                                          : TL_GENERIC_PARAMETER_TYPE;
    return given == expected ? TALON_OK
                             : tl_fail(self->error, TALON_ERROR_MISMATCH, "generic argument %zu of %s must be %s",
                                       index + 1, context->name, words[expected]);
}

/// Starts the mangling of a named type. Its `count` arguments follow, and then end_named().
static talon_status begin_named(step *to, tl_address descriptor, size_t count, tl_context *context) {
    TL_TRY(tl_context_read(&tl_live_memory, descriptor, context, to->resolver->error));
    TL_TRY(check_argument_count(to->resolver, context, count));
    TL_TRY(add_reference(to, descriptor));
    tl_text_add(&to->mangling, context->kind == TL_CONTEXT_PROTOCOL ? "_p" : count ? "y" : "");
    return TALON_OK;
}

static talon_status end_named(step *question, const tl_context *context, const talon_type **type) {
    if (context->is_generic)
        tl_text_put(&question->mangling, 'G');
    TL_TRY(ask(question, type));
    return *type ? TALON_OK : fail_requirements(question->resolver, context);
}

/// Counts the generic arguments of a type and of those around it. With `to`, it adds them too, outermost first.
static talon_status each_argument(step *to, const tl_context *context, const tl_node *node, size_t *count) {
    if (node->kind == TL_NODE_BOUND || node->kind == TL_NODE_EXTENSION || tl_node_is_nominal(node))
        if (node->count > 0 && node->child[0])
            TL_TRY(each_argument(to, context, node->child[0], count));
    for (size_t i = 1; node->kind == TL_NODE_BOUND && i < node->count; i++) {
        if (to) {
            TL_TRY(check_argument_kind(to->resolver, context, *count, node->child[i]));
            TL_TRY(add_type(to, node->child[i]));
        }
        ++*count;
    }
    return TALON_OK;
}

static bool is_imported(const tl_node *node) {
    while (node->kind != TL_NODE_MODULE && node->count > 0 && node->child[0])
        node = node->child[0];
    return tl_node_has_text(node, "__C");
}

static talon_status spell_named(step *to, const tl_node *node, const talon_type **type) {
    const void *descriptor = NULL;
    // An Objective-C class has no descriptor, and its generic arguments are erased.
    if (tl_node_unbound(node)->kind == TL_NODE_CLASS && is_imported(node) && tl_live_memory.target.objc_interop)
        return add_mangled(to, tl_node_unbound(node));
    TL_TRY(tl_descriptor_from_node(node, &descriptor, to->resolver->error));
    size_t count = 0;
    tl_context context;
    TL_TRY(each_argument(NULL, NULL, node, &count));
    TL_TRY(begin_named(to, (uintptr_t)descriptor, count, &context));
    count = 0;
    TL_TRY(each_argument(to, &context, node, &count));
    return end_named(to, &context, type);
}

// Protocols

/// These leave no trace at run time.
static bool is_marker(const tl_node *protocol) {
    static const char *const markers[] = {"Sendable", "SendableMetatype", "Copyable", "Escapable", "BitwiseCopyable"};
    for (size_t i = 0; i < TL_COUNT(markers); i++)
        if (tl_node_is_standard(protocol, markers[i]))
            return true;
    return false;
}

static talon_status spell_existential(step *to, const tl_node *superclass, const tl_node *const *protocols,
                                      size_t count, bool is_class_bound) {
    for (size_t i = 0; i < count; i++) {
        const void *descriptor = NULL;
        if (is_marker(protocols[i]))
            continue;
        TL_TRY(tl_descriptor_from_node(protocols[i], &descriptor, to->resolver->error));
        TL_TRY(add_reference(to, (uintptr_t)descriptor));
        if (to->reference_count == 1)
            tl_text_put(&to->mangling, '_');
    }
    if (to->reference_count == 0)
        tl_text_put(&to->mangling, 'y');
    if (superclass)
        TL_TRY(add_type(to, superclass));
    tl_text_add(&to->mangling, superclass ? "Xc" : is_class_bound ? "Xl" : "p");
    return TALON_OK;
}

typedef struct member_search {
    const tl_runtime *runtime;
    const talon_type *base;
    tl_address protocol;
} member_search;

static bool try_protocol(tl_address protocol, void *context) {
    member_search *search = context;
    if (search->runtime->conforms_to_protocol(search->base, (const void *)(uintptr_t)protocol))
        search->protocol = protocol;
    return !search->protocol;
}

static talon_status spell_member(step *to, const tl_node *node) {
    member_search search = {.runtime = to->resolver->runtime};
    const tl_node *name = node->child[1], *base;
    TL_TRY(resolve(to->resolver, node->child[0], &search.base));
    if (node->count > 2 && node->child[2])
        TL_TRY(tl_descriptor_of_node(NULL, node->child[2], &search.protocol, to->resolver->error));
    // A mangling leaves the protocol out where the generic signature implies it.
    if (!search.protocol)
        tl_protocols_with_associated_type(name->text, name->length, try_protocol, &search);
    if (!search.protocol)
        return fail_about(to->resolver, TALON_ERROR_MISMATCH, node, "its base conforms to no protocol that has it");
    TL_TRY(stand_in(to, search.base, &base));
    tl_text_format(&to->mangling, "%u%.*s", name->length, (int)name->length, name->text);
    TL_TRY(add_reference(to, search.protocol));
    tl_text_add(&to->mangling, "Qz");
    return TALON_OK;
}

// Any type

/// Writes the mangling. A named type also asks, since it can say more about a refusal.
static talon_status spell(step *to, const tl_node *node, const talon_type **type) {
    switch (node->kind) {
    case TL_NODE_CLASS:
    case TL_NODE_STRUCT:
    case TL_NODE_ENUM:
    case TL_NODE_ALIAS:
    case TL_NODE_OTHER_NOMINAL:
    case TL_NODE_BOUND: return spell_named(to, node, type);
    case TL_NODE_PROTOCOL: return spell_existential(to, NULL, &node, 1, false);
    case TL_NODE_EXISTENTIAL:
        return spell_existential(to, node->child[0], node->child + 1, node->count - 1U,
                                 node->flags & TL_NODE_ANY_OBJECT);
    case TL_NODE_MEMBER: return spell_member(to, node);
    case TL_NODE_TUPLE:
    case TL_NODE_FUNCTION_TYPE:
    case TL_NODE_METATYPE:
    case TL_NODE_EXISTENTIAL_METATYPE: return add_outline(to, node);
    default: return add_mangled(to, node);
    }
}

static const talon_type *bound_type(const tl_bindings *bindings, const tl_node *parameter) {
    const uint32_t depth = tl_parameter_depth(parameter);
    size_t index = tl_parameter_index(parameter);
    if (!bindings || depth >= bindings->depth_count || index >= bindings->counts[depth])
        return NULL;
    for (uint32_t outer = 0; outer < depth; outer++)
        index += bindings->counts[outer];
    return bindings->types[index];
}

bool tl_type_has_unusable_block(const tl_node *node) {
    if (tl_live_memory.target.objc_interop || tl_node_is_nominal(node))
        return false;
    for (size_t i = 0; i < node->count; i++)
        if (node->child[i] && tl_type_has_unusable_block(node->child[i]))
            return true;
    return node->kind == TL_NODE_FUNCTION_TYPE &&
           (node->variant == TL_CONVENTION_BLOCK || node->variant == TL_CONVENTION_ESCAPING_BLOCK);
}

static talon_status resolve(resolver *self, const tl_node *node, const talon_type **type) {
    *type = NULL;
    if (node->kind == TL_NODE_FUNCTION_TYPE && tl_type_has_unusable_block(node))
        return fail_about(self, TALON_ERROR_UNSUPPORTED, node, "a block has no layout without Objective-C");
    if (node->kind == TL_NODE_PARAMETER) {
        *type = bound_type(self->bindings, node);
        return *type ? TALON_OK : fail_about(self, TALON_ERROR_ARGUMENT, node, "no type was given for this parameter");
    }
    if (node->kind == TL_NODE_DYNAMIC_SELF && self->bindings && self->bindings->dynamic_self) {
        *type = self->bindings->dynamic_self;
        return TALON_OK;
    }
    if (node->kind == TL_NODE_DYNAMIC_SELF || node->kind == TL_NODE_MODIFIED)
        return resolve(self, node->child[0], type);
    step *question = step_begin(self);
    if (!question)
        return tl_fail_memory(self->error);
    talon_status status = spell(question, node, type);
    if (status == TALON_OK && !*type)
        status = ask(question, type);
    step_end(question);
    if (status == TALON_OK && !*type)
        return fail_about(self, TALON_ERROR_UNSUPPORTED, node, "the Swift runtime cannot make it");
    return status;
}

talon_status tl_type_from_node(const tl_node *node, const tl_bindings *bindings, const talon_type **type,
                               talon_error *error) {
    uint64_t buffer[512];
    resolver self = {tl_runtime_get(error), bindings, tl_arena_over(buffer, sizeof buffer), error};
    if (!self.runtime)
        return TALON_ERROR_NOT_FOUND;
    const talon_type *found;
    const talon_status status = resolve(&self, node, &found);
    tl_arena_free(&self.arena);
    if (status == TALON_OK)
        *type = found;
    return status;
}

static talon_status apply(step *question, tl_address descriptor, const talon_type *const *arguments, size_t count,
                          const talon_type **type) {
    tl_context context;
    TL_TRY(begin_named(question, descriptor, count, &context));
    for (size_t i = 0; i < count; i++) {
        TL_TRY(check_argument_kind(question->resolver, &context, i, NULL));
        TL_TRY(add_known(question, arguments[i]));
    }
    return end_named(question, &context, type);
}

talon_status tl_type_from_descriptor(const void *descriptor, const talon_type *const *arguments, size_t count,
                                     const talon_type **type, talon_error *error) {
    uint64_t buffer[256];
    resolver self = {tl_runtime_get(error), NULL, tl_arena_over(buffer, sizeof buffer), error};
    if (!self.runtime)
        return TALON_ERROR_NOT_FOUND;
    step question = {.resolver = &self};
    const talon_type *found = NULL;
    const talon_status status = apply(&question, (uintptr_t)descriptor, arguments, count, &found);
    step_end(&question);
    tl_arena_free(&self.arena);
    if (status == TALON_OK)
        *type = found;
    return status;
}

talon_status tl_conformance_from_node(const talon_type *type, const tl_node *protocol, const void **witness_table,
                                      talon_error *error) {
    const void *descriptor = NULL;
    TL_TRY(tl_descriptor_from_node(protocol, &descriptor, error));
    const void *table = tl_runtime_get(NULL)->conforms_to_protocol(type, descriptor);
    if (table) {
        *witness_table = table;
        return TALON_OK;
    }
    tl_text name = {0};
    tl_context_name(&name, protocol);
    tl_fail(error, TALON_ERROR_MISMATCH, "%s does not conform to %s", talon_type_name(type), tl_text_string(&name));
    tl_text_free(&name);
    return TALON_ERROR_MISMATCH;
}
