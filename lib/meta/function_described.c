// The functions that metadata leads to, which are all that a stripped image has.
#include "meta/function_parts.h"
#include "meta/metadata.h"
#include "meta/names.h"
#include "meta/protocol.h"

typedef struct walk {
    const tl_image *image;
    tl_described_filter only;
    tl_function_visitor visit;
    void *context;
    talon_error *error;
    tl_arena scratch;
    tl_text name;
    size_t owner_length; ///< How much of `name` is the owner's, with its dot.
    talon_status status; ///< For the search of static metadata, which passes none on.
} walk;

typedef struct role {
    const char *word;
    tl_declaration_kind kind;
    tl_accessor accessor;
    uint32_t traits;
} role;

static const role method_roles[] = {
    [TL_METHOD_FUNCTION] = {"method", TL_DECLARATION_FUNCTION, 0, 0},
    [TL_METHOD_INIT] = {"init", TL_DECLARATION_INITIALIZER, 0, TL_SYMBOL_ALLOCATING},
    [TL_METHOD_GETTER] = {"getter", TL_DECLARATION_ACCESSOR, TL_ACCESSOR_GET, 0},
    [TL_METHOD_SETTER] = {"setter", TL_DECLARATION_ACCESSOR, TL_ACCESSOR_SET, 0},
    [TL_METHOD_MODIFY] = {"modify", TL_DECLARATION_ACCESSOR, TL_ACCESSOR_MODIFY, TL_SYMBOL_COROUTINE},
    [TL_METHOD_READ] = {"read", TL_DECLARATION_ACCESSOR, TL_ACCESSOR_READ, TL_SYMBOL_COROUTINE},
};

static const tl_method_kind witness_roles[] = {
    [TL_WITNESS_FUNCTION] = TL_METHOD_FUNCTION, [TL_WITNESS_INIT] = TL_METHOD_INIT,
    [TL_WITNESS_GETTER] = TL_METHOD_GETTER,     [TL_WITNESS_SETTER] = TL_METHOD_SETTER,
    [TL_WITNESS_READ] = TL_METHOD_READ,         [TL_WITNESS_MODIFY] = TL_METHOD_MODIFY,
};

static bool begin_owner(walk *self, tl_address owner) {
    self->name.length = 0;
    if (self->only.owner && owner != self->only.owner)
        return false;
    const talon_status status = tl_qualified_name(self->image->memory, owner, &self->name, NULL);
    self->name.failed |= status == TALON_ERROR_NO_MEMORY;
    if (status != TALON_OK)
        return false;
    tl_text_put(&self->name, '.');
    self->owner_length = self->name.length;
    return true;
}

static tl_function begin_function(walk *self, tl_address owner, const role *what, bool is_instance) {
    self->name.length = self->owner_length;
    const bool is_static = !is_instance && what->kind != TL_DECLARATION_INITIALIZER;
    return (tl_function){.owner = owner,
                         .named_owner = owner,
                         .code = {.image = self->image,
                                  .kind = what->kind,
                                  .accessor = what->accessor,
                                  .traits = TL_SYMBOL_CODE | what->traits | (is_static ? TL_SYMBOL_STATIC : 0)}};
}

/// Ends the name with the member's own, where its descriptor has a symbol.
static bool add_known_name(walk *self, tl_pointer method, tl_hit *hit) {
    tl_arena_reset(&self->scratch);
    if (!tl_method_symbol(&self->scratch, self->image, method, hit))
        return false;
    tl_symbol_name(&self->name, &hit->symbol, TL_SPELL_MEMBER);
    return true;
}

static talon_status emit(walk *self, tl_function *function, tl_address implementation, bool is_data) {
    tl_function_set_implementation(function, implementation, is_data);
    function->code.name = tl_text_string(&self->name);
    if (self->name.failed || self->scratch.failed)
        return tl_fail_memory(self->error);
    if (implementation && tl_image_code_at(self->image, function->code.entry).size == 0)
        return TALON_OK;
    return self->visit(function, self->context);
}

/// For a method of another file, only its symbol says what it is.
static talon_status emit_by_symbol(walk *self, tl_function function, tl_pointer method, tl_address implementation) {
    tl_hit hit;
    if (!add_known_name(self, method, &hit))
        return TALON_OK;
    function.code.kind = hit.symbol.kind;
    function.code.accessor = hit.symbol.accessor;
    function.code.traits |= hit.symbol.traits & ~(uint32_t)TL_SYMBOL_DERIVED;
    return emit(self, &function, implementation, hit.symbol.traits & TL_SYMBOL_ASYNC);
}

// Classes

static talon_status visit_method(walk *self, const tl_class_descriptor *cls, uint32_t index) {
    tl_method_descriptor method;
    tl_hit hit;
    const tl_address address = tl_class_method_address(cls, index);
    if ((self->only.method && address != self->only.method) ||
        tl_method_descriptor_read(self->image->memory, address, &method, NULL) != TALON_OK)
        return TALON_OK;
    const role *what = &method_roles[method.kind];
    tl_function function = begin_function(self, cls->nominal.context.address, what, method.is_instance);
    function.method = method.address;
    function.method_owner = function.owner;
    if (!add_known_name(self, (tl_pointer){.address = method.address}, &hit))
        tl_text_format(&self->name, "%s#%u", what->word, index);
    return emit(self, &function, method.implementation, method.is_data);
}

static talon_status visit_override(walk *self, const tl_class_descriptor *cls, uint32_t index) {
    tl_override record;
    tl_method_descriptor base = {.is_instance = true};
    tl_hit hit;
    if (tl_class_override(cls, index, &record, NULL) != TALON_OK || tl_pointer_is_null(record.base_method) ||
        (self->only.method && record.base_method.address != self->only.method))
        return TALON_OK;
    if (record.base_method.address &&
        tl_method_descriptor_read(self->image->memory, record.base_method.address, &base, NULL) != TALON_OK)
        return TALON_OK;
    tl_function function =
        begin_function(self, cls->nominal.context.address, &method_roles[base.kind], base.is_instance);
    function.is_override = true;
    function.method = record.base_method.address;
    function.method_owner = record.base_class.address;
    if (record.base_method.symbol)
        return emit_by_symbol(self, function, record.base_method, record.implementation);
    if (!add_known_name(self, record.base_method, &hit))
        tl_text_format(&self->name, "override#%u", index);
    return emit(self, &function, record.implementation, base.is_data);
}

static talon_status visit_deinit(walk *self, tl_address owner, tl_address entry) {
    static const role deinit = {"deinit", TL_DECLARATION_DEINITIALIZER, 0, TL_SYMBOL_ALLOCATING};
    tl_function function = begin_function(self, owner, &deinit, true);
    tl_text_add(&self->name, deinit.word);
    return entry ? emit(self, &function, entry, false) : TALON_OK;
}

/// The destructor of a class whose metadata the runtime makes, or 0.
static tl_address pattern_destructor(const tl_nominal *nominal) {
    const tl_address generic = nominal->context.is_generic ? nominal->context.generics.pattern : 0;
    tl_address entry = 0;
    if (generic)
        tl_memory_relative(nominal->context.memory, generic + TL_GENERIC_CLASS_PATTERN_DESTRUCTOR, &entry);
    else if (nominal->lazy_pattern)
        tl_memory_relative(nominal->context.memory, nominal->lazy_pattern + TL_CLASS_PATTERN_DESTRUCTOR, &entry);
    return entry;
}

static talon_status visit_class(walk *self, tl_address descriptor) {
    tl_class_descriptor cls;
    if (tl_class_read(self->image->memory, descriptor, &cls, NULL) != TALON_OK || !begin_owner(self, descriptor))
        return TALON_OK;
    for (uint32_t i = 0; i < cls.methods.count; i++)
        TL_TRY(visit_method(self, &cls, i));
    for (uint32_t i = 0; i < cls.overrides.count; i++)
        TL_TRY(visit_override(self, &cls, i));
    return self->only.method ? TALON_OK : visit_deinit(self, descriptor, pattern_destructor(&cls.nominal));
}

static bool visit_static_class(tl_address descriptor, tl_address metadata, void *context) {
    walk *self = context;
    tl_pointer destructor;
    if (tl_memory_pointer(self->image->memory, metadata + (uint64_t)(int64_t)TL_METADATA_DESTRUCTOR, &destructor) &&
        begin_owner(self, descriptor))
        self->status = visit_deinit(self, descriptor, destructor.address);
    return self->status == TALON_OK;
}

// Conformances

static talon_status visit_witness(walk *self, const tl_conformance *conformance, const tl_protocol *protocol,
                                  uint32_t index) {
    tl_protocol_requirement requirement;
    tl_pointer witness;
    tl_hit hit;
    if (tl_protocol_requirement_read(protocol, index, &requirement, NULL) != TALON_OK || !requirement.is_function ||
        tl_conformance_witness(conformance, protocol, index, &witness, NULL) != TALON_OK ||
        !tl_range_contains(self->image->extent, witness.address) || witness.address == requirement.fallback)
        return TALON_OK;
    const role *what = &method_roles[witness_roles[requirement.kind]];
    tl_function function = begin_function(self, conformance->type.address, what, requirement.is_instance);
    function.code.traits |= TL_SYMBOL_WITNESS_THUNK;
    if (!add_known_name(self, (tl_pointer){.address = requirement.address}, &hit))
        tl_text_format(&self->name, "%s.%s#%u", protocol->context.name, what->word, index);
    return emit(self, &function, witness.address, requirement.is_data);
}

static talon_status visit_foreign_witnesses(walk *self, const tl_conformance *conformance) {
    for (uint32_t i = 0; i < conformance->resilient_witnesses.count; i++) {
        tl_resilient_witness record;
        if (tl_resilient_witness_read(conformance, i, &record, NULL) != TALON_OK || !record.witness)
            continue;
        tl_function function = begin_function(self, conformance->type.address, &method_roles[TL_METHOD_FUNCTION], true);
        function.code.traits |= TL_SYMBOL_WITNESS_THUNK;
        TL_TRY(emit_by_symbol(self, function, record.requirement, record.witness));
    }
    return TALON_OK;
}

static talon_status visit_conformance(walk *self, tl_address descriptor) {
    tl_conformance conformance;
    tl_protocol protocol;
    if (tl_conformance_read(self->image->memory, descriptor, &conformance, NULL) != TALON_OK ||
        conformance.type_kind > TL_TYPEREF_DESCRIPTOR_CELL || !conformance.type.address ||
        !begin_owner(self, conformance.type.address))
        return TALON_OK;
    if (!conformance.protocol.address)
        return visit_foreign_witnesses(self, &conformance);
    if (tl_protocol_read(self->image->memory, conformance.protocol.address, &protocol, NULL) != TALON_OK)
        return TALON_OK;
    for (uint32_t i = 0; i < protocol.requirements.count; i++)
        TL_TRY(visit_witness(self, &conformance, &protocol, i));
    return TALON_OK;
}

/// Damaged records are passed over: `talon dump` is where they are reported.
static talon_status visit_all(walk *self) {
    const size_t type_count = tl_image_type_count(self->image);
    const size_t conformance_count = tl_image_conformance_count(self->image);
    tl_address descriptor;
    if (self->only.owner)
        TL_TRY(visit_class(self, self->only.owner));
    if (self->only.method)
        return TALON_OK;
    for (size_t i = 0; i < type_count && !self->only.owner; i++)
        if (tl_image_type_at(self->image, i, &descriptor, NULL) == TALON_OK && descriptor)
            TL_TRY(visit_class(self, descriptor));
    tl_static_metadata_each(self->image, true, visit_static_class, self);
    TL_TRY(self->status);
    for (size_t i = 0; i < conformance_count; i++)
        if (tl_image_conformance_at(self->image, i, &descriptor, NULL) == TALON_OK && descriptor)
            TL_TRY(visit_conformance(self, descriptor));
    return TALON_OK;
}

talon_status tl_described_each(const tl_image *image, tl_described_filter filter, tl_function_visitor visit,
                               void *context, talon_error *error) {
    walk self = {.image = image, .only = filter, .visit = visit, .context = context, .error = error};
    talon_status status = visit_all(&self);
    if (status == TALON_OK && (self.name.failed || self.scratch.failed))
        status = tl_fail_memory(error);
    tl_arena_free(&self.scratch);
    tl_text_free(&self.name);
    return status;
}
