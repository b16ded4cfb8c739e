// The layout of every type that is not a struct or enum, and the arithmetic that those share.
#include "meta/layout.h"

enum {
    VECTOR_REGISTER_SIZE = 16,
    LARGEST_DIRECT_SIZE = TL_DIRECT_REGISTER_LIMIT * VECTOR_REGISTER_SIZE,
    EXISTENTIAL_BUFFER_WORDS = 3,
    FLOAT80_SIZE = 10,
};

tl_layout tl_layout_opaque(void) {
    return (tl_layout){.address_only = true, .is_opaque = true, .alignment = 1};
}

tl_layout tl_layout_empty(void) {
    return (tl_layout){.is_trivial = true, .alignment = 1};
}

tl_layout tl_layout_scalar(talon_scalar kind, uint8_t size) {
    const uint32_t storage = size == FLOAT80_SIZE ? VECTOR_REGISTER_SIZE : size;
    return (tl_layout){.is_trivial = true,
                       .scalar_count = 1,
                       .alignment = storage,
                       .extra_inhabitants = kind == TALON_SCALAR_BOOL ? UINT8_MAX - 1 : 0,
                       .size = storage,
                       .scalars = {{0, size, (uint8_t)kind, kind == TALON_SCALAR_INTEGER && size > TL_WORD}}};
}

void tl_layout_set_bytes(tl_layout *layout, uint64_t size) {
    layout->size = size;
    layout->is_large = size > LARGEST_DIRECT_SIZE;
    layout->scalar_count = size > 0 && !layout->is_large;
    layout->scalars[0] = (tl_scalar){.size = (uint8_t)size, .kind = TALON_SCALAR_INTEGER};
}

tl_layout tl_layout_pointers(const tl_scope *scope, unsigned words, bool is_trivial) {
    // Apple's systems leave the first 4 GB unmapped, and others one page.
    const uint32_t spare = scope->target.format == TALON_FORMAT_MACHO ? TL_EXTRA_INHABITANT_LIMIT : TL_NULL_PAGE_SIZE;
    tl_layout layout = {.is_trivial = is_trivial, .alignment = TL_WORD, .extra_inhabitants = spare};
    tl_layout_set_bytes(&layout, (uint64_t)words * TL_WORD);
    return layout;
}

static tl_layout reference(const tl_scope *scope) {
    tl_layout layout = tl_layout_pointers(scope, 1, false);
    layout.is_reference = true;
    return layout;
}

uint64_t tl_layout_append(tl_layout *layout, const tl_layout *field) {
    const uint64_t offset = (layout->size + field->alignment - 1) & ~(uint64_t)(field->alignment - 1);
    if (field->size > 0)
        layout->size = offset + field->size;
    layout->address_only |= field->address_only;
    layout->is_opaque |= field->is_opaque;
    layout->is_trivial &= field->is_trivial;
    if (field->alignment > layout->alignment)
        layout->alignment = field->alignment;
    if (field->extra_inhabitants > layout->extra_inhabitants)
        layout->extra_inhabitants = field->extra_inhabitants;
    layout->is_large |= field->is_large || layout->size > LARGEST_DIRECT_SIZE ||
                        layout->scalar_count + field->scalar_count > TL_LAYOUT_SCALAR_LIMIT;
    for (size_t i = 0; !layout->is_large && i < field->scalar_count; i++) {
        tl_scalar scalar = field->scalars[i];
        scalar.offset = (uint16_t)(scalar.offset + offset);
        layout->scalars[layout->scalar_count++] = scalar;
    }
    return offset;
}

static bool is_joinable(const tl_scalar *scalar) {
    return !scalar->is_wide && (scalar->kind == TALON_SCALAR_INTEGER || scalar->kind == TALON_SCALAR_BOOL);
}

bool tl_layout_registers(const tl_layout *layout, tl_scalar *pieces, size_t *count) {
    size_t registers = *count = 0;
    if (layout->address_only || layout->is_large)
        return false;
    for (size_t i = 0; i < layout->scalar_count; i++) {
        for (tl_scalar rest = layout->scalars[i]; rest.size > 0;) {
            tl_scalar piece = rest, *last = *count ? &pieces[*count - 1] : NULL;
            const uint8_t room = (uint8_t)(TL_WORD - rest.offset % TL_WORD);
            if (is_joinable(&piece) && piece.size > room)
                piece.size = room;
            rest.offset += piece.size;
            rest.size -= piece.size;
            if (last && is_joinable(last) && is_joinable(&piece) && last->offset / TL_WORD == piece.offset / TL_WORD) {
                last->size = (uint8_t)(rest.offset - last->offset);
                last->kind = TALON_SCALAR_INTEGER;
                continue;
            }
            registers += piece.is_wide ? 2 : 1;
            if (registers > TL_DIRECT_REGISTER_LIMIT)
                return false;
            pieces[(*count)++] = piece;
        }
    }
    return true;
}

tl_layout tl_layout_vector(const tl_scope *scope, const tl_layout *element, uint64_t count) {
    const uint64_t size = element->size * count;
    // A vector that no register takes whole is split: into registers if it is larger, or else into its elements.
    const bool is_whole = size >= VECTOR_REGISTER_SIZE || (size == TL_WORD && scope->target.cpu == TALON_CPU_ARM64);
    const uint8_t unit = size < VECTOR_REGISTER_SIZE ? (uint8_t)size : VECTOR_REGISTER_SIZE;
    const tl_layout part = is_whole && count > 1 ? tl_layout_scalar(TALON_SCALAR_VECTOR, unit) : *element;
    tl_layout layout = tl_layout_empty();
    while (layout.size < size)
        tl_layout_append(&layout, &part);
    layout.alignment = unit;
    layout.extra_inhabitants = 0;
    return layout;
}

/// The bytes of a tag that tells `payload_cases` payloads apart. Empty cases share tags by counting in the payload.
static uint64_t tag_size(uint64_t payload_size, uint64_t payload_cases, uint64_t empty_cases, uint64_t *tags) {
    const unsigned bits = payload_size >= 4 ? 32 : (unsigned)payload_size * 8;
    *tags = payload_cases + ((empty_cases + ((uint64_t)1 << bits) - 1) >> bits);
    return *tags <= 1 ? 0 : *tags <= UINT8_MAX + 1 ? 1 : *tags <= UINT16_MAX + 1 ? 2 : 4;
}

tl_layout tl_layout_single_payload(const tl_layout *payload, uint64_t empty_cases) {
    tl_layout layout = *payload;
    uint64_t tags, tag = 0;
    if (empty_cases > payload->extra_inhabitants)
        tag = tag_size(payload->size, 1, empty_cases - payload->extra_inhabitants, &tags);
    layout.extra_inhabitants = tag ? 0 : payload->extra_inhabitants - (uint32_t)empty_cases;
    layout.is_reference = false;
    tl_layout_set_bytes(&layout, payload->size + tag);
    return layout;
}

void tl_layout_overlay(tl_layout *all, const tl_layout *payload) {
    all->address_only |= payload->address_only;
    all->is_opaque |= payload->is_opaque;
    all->is_trivial &= payload->is_trivial;
    if (payload->size > all->size)
        all->size = payload->size;
    if (payload->alignment > all->alignment)
        all->alignment = payload->alignment;
}

tl_layout tl_layout_tagged(const tl_layout *payloads, uint64_t payload_cases, uint64_t empty_cases) {
    tl_layout layout = *payloads;
    uint64_t tags;
    const uint64_t tag = tag_size(payloads->size, payload_cases, empty_cases, &tags);
    const uint64_t unused = tag ? ((uint64_t)1 << (8 * tag)) - tags : 0;
    layout.extra_inhabitants = unused < TL_EXTRA_INHABITANT_LIMIT ? (uint32_t)unused : TL_EXTRA_INHABITANT_LIMIT;
    if (payload_cases == 0 && tag > 0)
        layout.alignment = (uint32_t)tag;
    tl_layout_set_bytes(&layout, payloads->size + tag);
    return layout;
}

bool tl_metatype_is_thin(const tl_scope *scope, const tl_node *metatype) {
    if (metatype->kind != TL_NODE_METATYPE || metatype->variant == 'T' || metatype->variant == 'o')
        return false;
    const tl_node *instance = metatype->child[0];
    if (instance->kind == TL_NODE_METATYPE)
        return tl_metatype_is_thin(scope, instance);
    return !scope->is_abstract && !tl_is_type_parameter(instance) && instance->kind != TL_NODE_DYNAMIC_SELF &&
           instance->kind != TL_NODE_OPAQUE && instance->kind != TL_NODE_OPAQUE_RESULT &&
           tl_node_unbound(instance)->kind != TL_NODE_CLASS;
}

static talon_status layout_existential(tl_scope *scope, const tl_node *type, bool is_metatype, tl_layout *layout,
                                       talon_error *error) {
    while (type->kind == TL_NODE_CONSTRAINED || type->kind == TL_NODE_EXISTENTIAL_METATYPE)
        type = type->child[0];
    if (type->kind != TL_NODE_EXISTENTIAL && type->kind != TL_NODE_PROTOCOL)
        return tl_refuse_type(error, type, "is an existential that only the run time describes");
    const bool is_list = type->kind == TL_NODE_EXISTENTIAL;
    bool is_class = is_list && (type->child[0] != NULL || (type->flags & TL_NODE_ANY_OBJECT)), has_error = false;
    unsigned tables = 0;
    for (size_t i = is_list; i < (is_list ? type->count : 1U); i++) {
        const tl_node *protocol = is_list ? type->child[i] : type;
        tl_protocol_traits traits;
        TL_TRY(tl_protocol_traits_of(scope, protocol, &traits, error));
        is_class |= traits.is_class_bound;
        tables += traits.has_witness_table;
        has_error |= tl_node_is_standard(protocol, "Error");
    }
    if (is_metatype || is_class) {
        *layout = tl_layout_pointers(scope, 1 + tables, is_metatype);
        layout->is_reference = !is_metatype && tables == 0;
    } else if (has_error && tables == 1) {
        *layout = tl_layout_pointers(scope, 1, false);
    } else {
        *layout = tl_layout_pointers(scope, EXISTENTIAL_BUFFER_WORDS + 1 + tables, false);
        layout->address_only = true;
    }
    return TALON_OK;
}

static talon_status layout_builtin(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *error) {
    const uint64_t bits = type->variant == 'w' ? 64 : type->flags;
    const bool is_natural = bits >= 8 && bits <= 128 && (bits & (bits - 1)) == 0;
    if (type->variant == 'i' && bits == 1)
        *layout = tl_layout_scalar(TALON_SCALAR_BOOL, 1);
    else if ((type->variant == 'i' || type->variant == 'w') && is_natural)
        *layout = tl_layout_scalar(TALON_SCALAR_INTEGER, (uint8_t)(bits / 8));
    else if (type->variant == 'f' && (bits == 16 || bits == 32 || bits == 64 || bits == 80))
        *layout = tl_layout_scalar(TALON_SCALAR_FLOAT, (uint8_t)(bits / 8));
    else if (type->variant == 'o' || type->variant == 'b' || type->variant == 'O')
        *layout = tl_layout_pointers(scope, 1, false);
    else if (type->variant == 'p' || type->variant == 'c' || type->variant == 'j' || type->variant == 'e')
        *layout = tl_layout_pointers(scope, type->variant == 'e' ? 2 : 1, true);
    else
        return tl_refuse_type(error, type, "is a builtin type that Talon does not pass");
    if (type->variant == 'p')
        layout->extra_inhabitants = 1;
    return TALON_OK;
}

static talon_status layout_builtin_vector(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *error) {
    tl_layout element;
    TL_TRY(tl_layout_inner(scope, type->child[0], &element, error));
    const uint64_t count = type->number;
    if (count == 0 || count > 64 || (count & (count - 1)) != 0 || element.size == 0 || element.size > TL_WORD)
        return tl_refuse_type(error, type, "is a vector that Talon does not pass");
    *layout = tl_layout_vector(scope, &element, count);
    return TALON_OK;
}

static talon_status layout_tuple(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *error) {
    *layout = tl_layout_empty();
    for (size_t i = 0; i < type->count && !layout->is_opaque; i++) {
        tl_layout element;
        TL_TRY(tl_layout_inner(scope, type->child[i]->child[0], &element, error));
        tl_layout_append(layout, &element);
    }
    return TALON_OK;
}

static talon_status layout_modified(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *error) {
    TL_TRY(tl_layout_inner(scope, type->child[0], layout, error));
    switch (type->variant) {
    case TL_MODIFIER_WEAK:
        layout->address_only = true;
        // The reference itself has no bit pattern to spare, but a witness table after it has.
        layout->extra_inhabitants = layout->size > TL_WORD ? layout->extra_inhabitants : 0;
        break;
    case TL_MODIFIER_UNOWNED:
        // Whether it can be in a register depends on whether the class may be Objective-C's.
        if (scope->target.objc_interop)
            return tl_refuse_type(error, type, "is an unowned reference, on a platform with Objective-C");
        break;
    case TL_MODIFIER_UNMANAGED: layout->is_trivial = true; break;
    default: return TALON_OK;
    }
    layout->is_reference = false;
    return TALON_OK;
}

/// A generic parameter or an associated type.
static talon_status layout_dependent(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *error) {
    if (!tl_is_type_parameter(type)) {
        if (scope->image != NULL || tl_mentions_parameter(type, 0))
            return tl_refuse_type(error, type, "is an associated type that only the run time can resolve");
        const talon_type *witness;
        TL_TRY(tl_type_from_node(type, NULL, &witness, error));
        TL_TRY(tl_node_from_type(scope->namer.arena, witness, &type, error));
        return tl_layout_inner(scope, type, layout, error);
    }
    const tl_node *alias = tl_generics_alias(&scope->generics, type);
    if (alias != NULL)
        return tl_layout_inner(scope, alias, layout, error);
    bool is_class;
    TL_TRY(tl_parameter_is_class_bound(scope, type, &is_class, error));
    *layout = is_class ? reference(scope) : tl_layout_opaque();
    return TALON_OK;
}

static talon_status layout_named(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *error) {
    if (tl_node_unbound(type)->kind == TL_NODE_CLASS) {
        *layout = reference(scope);
        return TALON_OK;
    }
    bool found;
    TL_TRY(tl_layout_standard(scope, type, layout, &found, error));
    return found ? TALON_OK : tl_layout_nominal(scope, type, layout, error);
}

static tl_layout layout_function(const tl_scope *scope, const tl_node *type) {
    switch (type->variant) {
    case TL_CONVENTION_THIN:
    case TL_CONVENTION_C: return tl_layout_pointers(scope, 1, true);
    case TL_CONVENTION_BLOCK:
    case TL_CONVENTION_ESCAPING_BLOCK: return tl_layout_pointers(scope, 1, false);
    case TL_CONVENTION_NOESCAPE:
    case TL_CONVENTION_AUTOCLOSURE: return tl_layout_pointers(scope, 2, true);
    default: return tl_layout_pointers(scope, 2, false);
    }
}

static talon_status layout_any(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *error) {
    switch (type->kind) {
    case TL_NODE_CLASS:
    case TL_NODE_STRUCT:
    case TL_NODE_ENUM:
    case TL_NODE_ALIAS:
    case TL_NODE_OTHER_NOMINAL:
    case TL_NODE_BOUND: return layout_named(scope, type, layout, error);
    case TL_NODE_TUPLE: return layout_tuple(scope, type, layout, error);
    case TL_NODE_PROTOCOL:
    case TL_NODE_EXISTENTIAL:
    case TL_NODE_CONSTRAINED: return layout_existential(scope, type, false, layout, error);
    case TL_NODE_EXISTENTIAL_METATYPE: return layout_existential(scope, type, true, layout, error);
    case TL_NODE_MODIFIED: return layout_modified(scope, type, layout, error);
    case TL_NODE_PARAMETER:
    case TL_NODE_MEMBER: return layout_dependent(scope, type, layout, error);
    case TL_NODE_BUILTIN: return layout_builtin(scope, type, layout, error);
    case TL_NODE_BUILTIN_VECTOR: return layout_builtin_vector(scope, type, layout, error);
    case TL_NODE_FUNCTION_TYPE: *layout = layout_function(scope, type); break;
    case TL_NODE_DYNAMIC_SELF: *layout = reference(scope); break;
    case TL_NODE_METATYPE:
        *layout = tl_metatype_is_thin(scope, type) ? tl_layout_empty() : tl_layout_pointers(scope, 1, true);
        break;
    case TL_NODE_OPAQUE:
    case TL_NODE_OPAQUE_RESULT: *layout = tl_layout_opaque(); break;
    case TL_NODE_PACK:
    case TL_NODE_PACK_EXPANSION: return tl_refuse_type(error, type, "is a parameter pack");
    case TL_NODE_BUILTIN_ARRAY: return tl_refuse_type(error, type, "is an inline array");
    default: return tl_refuse_type(error, type, "is a type whose layout Talon cannot work out");
    }
    return TALON_OK;
}

talon_status tl_layout_inner(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *error) {
    if (scope->depth == TL_LAYOUT_MAX_DEPTH || ++scope->steps > TL_LAYOUT_MAX_STEPS)
        return tl_fail(error, TALON_ERROR_LIMIT, "a value type nests more than %d deep, or has more than %d parts",
                       TL_LAYOUT_MAX_DEPTH, TL_LAYOUT_MAX_STEPS);
    scope->depth++;
    const talon_status status = layout_any(scope, type, layout, error);
    scope->depth--;
    return status;
}

talon_status tl_layout_of(tl_scope *scope, const tl_node *type, tl_layout *layout, talon_error *error) {
    scope->steps = 0;
    const talon_status status = tl_layout_inner(scope, type, layout, error);
    if (status != TALON_ERROR_NOT_FOUND)
        return status;
    // The function exists; a name in it that cannot be found is an obstacle, and not a misspelling.
    if (error != NULL)
        error->status = TALON_ERROR_UNSUPPORTED;
    return TALON_ERROR_UNSUPPORTED;
}
