// The layout of structs and enums, from their reflection records.
#include "meta/layout.h"

#include "image/live.h"

/// The compiler notes the size of a type whose fields do not give it: an enum that keeps its tag in spare bits, an
/// imported type, or one with its own alignment.
enum {
    FIXED_NAME = 0, // rel
    FIXED_SIZE = 4,
    FIXED_ALIGNMENT = 8,
    FIXED_EXTRA_INHABITANTS = 16,
    FIXED_RECORD_SIZE = 20,
    FIXED_ALIGNMENT_MASK = 0xffff,
};

typedef struct subject {
    tl_scope *scope;
    const tl_node *type;
    tl_nominal nominal;
    tl_arguments arguments;
    talon_error *error;
} subject;

/// Whether the mangled name at `name` is that of the subject. A direct reference settles it without parsing.
static bool names_subject(subject *s, tl_address name) {
    const tl_memory *memory = s->scope->namer.memory;
    const uint8_t *first = tl_memory_bytes(memory, name, 1 + TL_REL + 1);
    tl_address target;
    if (first != NULL && first[0] == TL_REFERENCE_CONTEXT && first[1 + TL_REL] == 0)
        return tl_memory_relative(memory, name + 1, &target) && target == s->nominal.context.address;
    const tl_node *node;
    return tl_mangled_node(&s->scope->namer, name, &node, NULL) == TALON_OK &&
           tl_node_equal(tl_node_unbound(node), tl_node_unbound(s->type));
}

/// Takes the size, alignment and extra inhabitants from the type's fixed record, if it has one.
static bool read_fixed(subject *s, tl_layout *layout) {
    const tl_image *image = s->scope->image ? s->scope->image : tl_image_containing(s->nominal.context.address);
    const tl_range section = image ? tl_image_section(image, TL_SECTION_BUILTINS) : (tl_range){0};
    for (uint64_t at = 0; at + FIXED_RECORD_SIZE <= section.size; at += FIXED_RECORD_SIZE) {
        const void *record = tl_memory_bytes(image->memory, section.start + at, FIXED_RECORD_SIZE);
        if (record == NULL || !names_subject(s, tl_record_relative(record, section.start + at, FIXED_NAME)))
            continue;
        const uint32_t alignment = tl_record_u32(record, FIXED_ALIGNMENT) & FIXED_ALIGNMENT_MASK;
        if (alignment == 0 || (alignment & (alignment - 1)) != 0)
            return false;
        layout->alignment = alignment;
        layout->extra_inhabitants = tl_record_u32(record, FIXED_EXTRA_INHABITANTS);
        layout->size = tl_record_u32(record, FIXED_SIZE);
        return true;
    }
    return false;
}

static talon_status layout_field(subject *s, uint32_t index, tl_layout *layout) {
    tl_scope *scope = s->scope;
    tl_field_record field;
    const tl_node *declared;
    TL_TRY(tl_field_record_read(&s->nominal, index, &field, s->error));
    if (field.is_indirect || field.type == 0) {
        *layout = field.is_indirect ? tl_layout_pointers(scope, 1, false) : tl_layout_empty();
        return TALON_OK;
    }
    TL_TRY(tl_mangled_node(&scope->namer, field.type, &declared, s->error));
    const tl_node *type = s->arguments.count ? tl_substitute(scope->namer.arena, declared, &s->arguments) : declared;
    if (type == NULL)
        return tl_refuse_type(s->error, s->type, "has a field that its generic arguments do not determine");
    const bool was_abstract = scope->is_abstract;
    scope->is_abstract = type != declared;
    const talon_status status = tl_layout_inner(scope, type, layout, s->error);
    scope->is_abstract = was_abstract;
    return status;
}

static talon_status layout_struct(subject *s, tl_layout *layout) {
    const bool is_imported = tl_type_is_in_module(s->type, "__C");
    *layout = tl_layout_empty();
    for (uint32_t i = 0; i < s->nominal.field_count && !layout->is_opaque; i++) {
        tl_layout field;
        TL_TRY(layout_field(s, i, &field));
        tl_layout_append(layout, &field);
    }
    if (is_imported)
        layout->size = (layout->size + layout->alignment - 1) & ~(uint64_t)(layout->alignment - 1);
    const uint64_t size = layout->size;
    if (layout->is_opaque || !read_fixed(s, layout) || layout->size == size)
        return TALON_OK;
    if (layout->size > size && layout->is_large)
        return TALON_OK;
    return tl_refuse_type(s->error, s->type, "has bytes that its fields do not describe, as a union or bit field has");
}

static talon_status layout_enum(subject *s, tl_layout *layout) {
    const uint32_t payloads = s->nominal.payload_count, empty_cases = s->nominal.field_count - payloads;
    tl_layout all = tl_layout_empty(), payload = all;
    for (uint32_t i = 0; i < payloads && !all.is_opaque; i++) {
        TL_TRY(layout_field(s, i, &payload));
        tl_layout_overlay(&all, &payload);
    }
    if (all.is_opaque || payloads == 1) {
        *layout = all.is_opaque ? all : empty_cases ? tl_layout_single_payload(&payload, empty_cases) : payload;
        layout->is_reference = false;
        return TALON_OK;
    }
    *layout = tl_layout_tagged(&all, payloads, empty_cases);
    if (read_fixed(s, layout))
        tl_layout_set_bytes(layout, layout->size);
    else if (payloads > 1 && !s->nominal.context.is_generic && !all.address_only)
        return tl_refuse_type(s->error, s->type, "has several payloads, and no record of its size");
    return TALON_OK;
}

static talon_status layout_fields(subject *s, tl_layout *layout) {
    const bool is_enum = s->nominal.context.kind == TL_CONTEXT_ENUM;
    // The runtime lays out a type that is not generic only when something inside it is resilient.
    if ((s->nominal.context.flags & TL_TYPE_INIT_MASK) == TL_TYPE_INIT_SINGLETON) {
        *layout = tl_layout_opaque();
        return TALON_OK;
    }
    if (s->nominal.fields.count != s->nominal.field_count && !(is_enum && s->nominal.payload_count == 0))
        return tl_refuse_type(s->error, s->type,
                              "has no reflection metadata; build it without -disable-reflection-metadata");
    TL_TRY(is_enum ? layout_enum(s, layout) : layout_struct(s, layout));
    // A type that cannot be copied may have a deinit.
    layout->is_trivial &= !s->nominal.context.has_inverses;
    return TALON_OK;
}

talon_status tl_layout_nominal(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *error) {
    subject s = {.scope = scope, .type = type, .error = error};
    tl_address descriptor;
    TL_TRY(tl_scope_descriptor(scope, type, &descriptor, error));
    TL_TRY(tl_nominal_read(scope->namer.memory, descriptor, &s.nominal, error));
    TL_TRY(tl_arguments_of(type, &s.arguments, error));
    if (s.nominal.context.kind == TL_CONTEXT_CLASS) {
        *layout = tl_layout_pointers(scope, 1, false);
        return TALON_OK;
    }
    // What is wrong with the fields of a resilient type does not matter.
    const talon_status status = layout_fields(&s, layout);
    if (status != TALON_OK && status != TALON_ERROR_UNSUPPORTED && status != TALON_ERROR_NOT_FOUND)
        return status;
    tl_scalar pieces[TL_DIRECT_REGISTER_LIMIT];
    size_t count;
    const bool fits_registers = status == TALON_OK && tl_layout_registers(layout, pieces, &count);
    bool is_resilient;
    TL_TRY(tl_type_is_resilient(scope, type, &s.nominal, fits_registers, &is_resilient, error));
    if (!is_resilient)
        return status;
    *layout = tl_layout_opaque();
    return TALON_OK;
}
