// What a protocol asks of the types that conform to it, as far as that changes how they are passed.
#include "base/array.h"
#include "meta/protocol.h"
#include "meta/scope.h"

enum {
    PROTOCOL_LIMIT = 256 ///< How many protocols one type parameter may conform to, inherited ones included.
};

/// The protocols of one type parameter.
typedef struct conformances {
    const tl_node *protocols[PROTOCOL_LIMIT];
    size_t count;
    bool is_class_bound;
    const tl_node *unread; ///< A protocol of the standard library that a file only names.
} conformances;

static bool is_named(const tl_node *protocol, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (tl_node_has_text(protocol->child[1], names[i]))
            return true;
    return false;
}

static bool is_marker(const tl_node *protocol) {
    static const char *const markers[] = {"Sendable",  "SendableMetatype", "Copyable",
                                          "Escapable", "BitwiseCopyable",  "UnsafeSendable"};
    return tl_type_is_in_module(protocol, "Swift") && is_named(protocol, markers, TL_COUNT(markers));
}

/// The concurrency library's protocols are mangled as those of Swift.
static bool is_standard(const tl_node *protocol) {
    return tl_type_is_in_module(protocol, "Swift") || tl_type_is_in_module(protocol, "_Concurrency");
}

/// Reads a protocol's descriptor. `*found` is false for one whose traits need none.
static talon_status read_protocol(tl_scope *scope, const tl_node *node, tl_protocol *protocol, bool *found,
                                  tl_protocol_traits *traits, talon_error *error) {
    static const char *const class_bound[] = {"Actor", "AnyActor", "Executor", "SerialExecutor", "TaskExecutor"};
    *found = false;
    if (node->kind != TL_NODE_PROTOCOL)
        return tl_refuse_type(error, node, "is not a protocol");
    *traits = (tl_protocol_traits){.is_class_bound = tl_type_is_in_module(node, "__C")};
    if (traits->is_class_bound || is_marker(node))
        return TALON_OK;
    tl_address descriptor;
    const talon_status status = tl_scope_descriptor(scope, node, &descriptor, error);
    if (status == TALON_ERROR_NOT_FOUND && scope->image != NULL && is_standard(node)) {
        *traits = (tl_protocol_traits){true, is_named(node, class_bound, TL_COUNT(class_bound))};
        return TALON_OK;
    }
    TL_TRY(status);
    TL_TRY(tl_protocol_read(scope->namer.memory, descriptor, protocol, error));
    *traits = (tl_protocol_traits){true, !(protocol->context.flags & TL_PROTOCOL_ALLOWS_VALUE_TYPES)};
    *found = true;
    return TALON_OK;
}

talon_status tl_protocol_traits_of(tl_scope *scope, const tl_node *protocol, tl_protocol_traits *traits,
                                   talon_error *error) {
    tl_protocol record;
    bool found;
    return read_protocol(scope, protocol, &record, &found, traits, error);
}

static bool contains(const conformances *set, const tl_node *protocol) {
    for (size_t i = 0; i < set->count; i++)
        if (tl_node_equal(set->protocols[i], protocol))
            return true;
    return false;
}

static talon_status add_requirement(conformances *set, const tl_node *requirement, talon_error *error) {
    if (requirement->variant == TL_REQUIREMENT_SUPERCLASS || requirement->variant == TL_REQUIREMENT_LAYOUT)
        set->is_class_bound = true;
    if (requirement->variant != TL_REQUIREMENT_PROTOCOL || contains(set, requirement->child[1]))
        return TALON_OK;
    if (set->count == PROTOCOL_LIMIT)
        return tl_fail(error, TALON_ERROR_LIMIT, "a type parameter has more than %d protocols", PROTOCOL_LIMIT);
    set->protocols[set->count++] = requirement->child[1];
    return TALON_OK;
}

/// Whether `subject`, written in a protocol, is the type `parameter` when Self is `base`.
static bool is_same_path(const tl_node *subject, const tl_node *parameter, const tl_node *base) {
    if (parameter == base)
        return subject->kind == TL_NODE_PARAMETER;
    return subject->kind == TL_NODE_MEMBER && tl_compare_names(subject->child[1], parameter->child[1]) == 0 &&
           is_same_path(subject->child[0], parameter->child[0], base);
}

/// Adds what `node`, a protocol of `base`, requires of `parameter`, which is `base` or a member of it. Null stands for
/// both.
static talon_status add_signature(tl_scope *scope, const tl_node *node, const tl_node *parameter, const tl_node *base,
                                  conformances *set, talon_error *error) {
    tl_protocol protocol;
    tl_protocol_traits traits;
    bool found;
    TL_TRY(read_protocol(scope, node, &protocol, &found, &traits, error));
    if (parameter == base) {
        set->is_class_bound |= traits.is_class_bound;
        if (!found && traits.has_witness_table)
            set->unread = node;
    }
    for (uint32_t i = 0; found && i < protocol.signature.count; i++) {
        tl_constraint constraint;
        const tl_node *requirement;
        TL_TRY(tl_constraint_read(scope->namer.memory, protocol.signature, i, &constraint, error));
        if (constraint.kind == TL_CONSTRAINT_SAME_TYPE || constraint.kind == TL_CONSTRAINT_INVERSES)
            continue;
        TL_TRY(tl_constraint_node(&scope->namer, &constraint, &requirement, error));
        if (is_same_path(requirement->child[0], parameter, base))
            TL_TRY(add_requirement(set, requirement, error));
    }
    return TALON_OK;
}

static talon_status add_inherited(tl_scope *scope, conformances *set, talon_error *error) {
    for (size_t i = 0; i < set->count; i++)
        TL_TRY(add_signature(scope, set->protocols[i], NULL, NULL, set, error));
    return TALON_OK;
}

talon_status tl_protocol_implies(tl_scope *scope, const tl_node *protocol, const tl_node *ancestor, bool *implies,
                                 talon_error *error) {
    *implies = tl_node_equal(protocol, ancestor);
    if (*implies)
        return TALON_OK;
    conformances set = {.protocols = {protocol}, .count = 1};
    TL_TRY(add_inherited(scope, &set, error));
    *implies = contains(&set, ancestor);
    if (!*implies && set.unread != NULL && is_standard(ancestor))
        return tl_refuse_type(error, set.unread, "is not described in this file, so what it inherits is not known");
    return TALON_OK;
}

/// Adds to `set` all that is required of `parameter`. `bases` holds the same for each type that it is a member of,
/// nearest first.
static talon_status gather(tl_scope *scope, const tl_node *parameter, const conformances *bases, conformances *set,
                           talon_error *error) {
    for (size_t i = 0; i < scope->generics.requirement_count; i++) {
        const tl_node *requirement = scope->generics.requirements[i];
        if (tl_compare_type_parameters(requirement->child[0], parameter) == 0)
            TL_TRY(add_requirement(set, requirement, error));
    }
    for (const tl_node *member = parameter; member->kind == TL_NODE_MEMBER; member = member->child[0], bases++)
        for (size_t i = 0; i < bases->count; i++)
            TL_TRY(add_signature(scope, bases->protocols[i], parameter, member->child[0], set, error));
    return add_inherited(scope, set, error);
}

/// Fills `sets[0]` for `parameter`, and the rest for its bases.
static talon_status gather_path(tl_scope *scope, const tl_node *parameter, conformances *sets, talon_error *error) {
    if (parameter->kind == TL_NODE_MEMBER)
        TL_TRY(gather_path(scope, parameter->child[0], sets + 1, error));
    return gather(scope, parameter, sets + 1, sets, error);
}

talon_status tl_parameter_is_class_bound(tl_scope *scope, const tl_node *parameter, bool *is_bound,
                                         talon_error *error) {
    size_t length = 1;
    for (const tl_node *base = parameter; base->kind == TL_NODE_MEMBER; base = base->child[0])
        length++;
    conformances *sets = calloc(length, sizeof *sets);
    if (sets == NULL)
        return tl_fail_memory(error);
    const talon_status status = gather_path(scope, parameter, sets, error);
    *is_bound = sets[0].is_class_bound;
    free(sets);
    return status;
}
