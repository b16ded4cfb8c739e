// Whether a struct or enum is resilient: public, not frozen, and in a module built for library evolution.
//
// No flag says so. A resilient enum exports a record for each case, which settles it. For a struct the evidence is
// indirect: how its own getters and initializers take it, the flags of its value witness table,
// and whether its module exports what only library evolution makes.
#include "meta/layout.h"

#include "base/array.h"
#include "image/live.h"
#include "os/threads.h"

enum {
    EVIDENCE_KNOWN = 1 << 0,
    EVIDENCE_FIXED = 1 << 1,      ///< It is not resilient.
    EVIDENCE_RESILIENT = 1 << 2,  ///< It is.
    EVIDENCE_BY_ADDRESS = 1 << 3, ///< Its own code takes it by address.
    EVIDENCE_DIRECT = 1 << 4,     ///< Some of it does not.
    EVIDENCE_EVOLUTION = 1 << 5,  ///< Its module was built for library evolution.

    FIRST_TO_FLAG_RESILIENT = 603,

    /// The first word of a property descriptor. Without library evolution a stored property's is zero.
    PROPERTY_KIND_MASK = 0x7f000000,
    PROPERTY_KIND_STRUCT_FIELD = 0x01000000,
};

/// For this process, under tl_lock(). The key is the address of a descriptor or of an image's header.
static tl_map live_evidence;

static uint64_t recall(const tl_scope *scope, tl_address key) {
    tl_lock();
    const uint64_t *found = tl_map_find(scope->image ? &scope->resilience : &live_evidence, key + 1);
    const uint64_t evidence = found ? *found : 0;
    tl_unlock();
    return evidence;
}

static talon_status remember(tl_scope *scope, tl_address key, uint64_t evidence, talon_error *error) {
    tl_lock();
    const bool stored = tl_map_put(scope->image ? &scope->resilience : &live_evidence, key + 1, evidence);
    tl_unlock();
    return stored ? TALON_OK : tl_fail_memory(error);
}

static bool ends_with(const char *name, size_t length, const char *suffix) {
    const size_t size = strlen(suffix);
    return length >= size && memcmp(name + length - size, suffix, size) == 0;
}

/// The standard library is frozen but for these, and the types inside them.
static talon_status standard_evidence(const tl_node *type, uint64_t *evidence, talon_error *error) {
    static const char *const resilient[] = {"Async",
                                            "CancellationError",
                                            "CheckedContinuation",
                                            "CodingUserInfoKey",
                                            "CollectionDifference",
                                            "ContinuousClock",
                                            "DecodingError.",
                                            "DiscontiguousSlice",
                                            "EncodingError.",
                                            "KeyedDecodingContainer",
                                            "KeyedEncodingContainer",
                                            "Mirror",
                                            "RangeSet",
                                            "SuspendingClock",
                                            "TaskGroup.",
                                            "TaskPriority",
                                            "ThrowingTaskGroup.",
                                            "Unicode.CanonicalCombiningClass",
                                            "Unicode.Scalar.Properties",
                                            "Unicode._CharacterRecognizer",
                                            "Unicode._RandomAccessWordRecognizer",
                                            "Unicode._WordRecognizer",
                                            "UTF8Span.",
                                            "_StringRepresentation",
                                            "UnsafeCurrentTask"};
    tl_text text = {0};
    tl_context_name(&text, type);
    const char *name = strchr(tl_text_string(&text), '.');
    *evidence = EVIDENCE_FIXED;
    for (size_t i = 0; name != NULL && i < TL_COUNT(resilient); i++)
        if (strncmp(name + 1, resilient[i], strlen(resilient[i])) == 0)
            *evidence = EVIDENCE_RESILIENT;
    const bool failed = text.failed;
    tl_text_free(&text);
    return failed ? tl_fail_memory(error) : TALON_OK;
}

/// Dispatch thunks, enum case records, method lookup functions and descriptors of stored properties.
static bool shows_evolution(const tl_image *image) {
    tl_symbol_iterator symbols = tl_symbols_begin(image, TALON_SYMBOLS_EXPORTED);
    for (tl_image_symbol symbol; tl_symbols_next(&symbols, &symbol);) {
        if (!tl_is_swift_symbol(symbol.name))
            continue;
        const size_t length = strlen(symbol.name);
        uint32_t header;
        if (ends_with(symbol.name, length, "Tj") || ends_with(symbol.name, length, "WC") ||
            ends_with(symbol.name, length, "CMu"))
            return true;
        if (ends_with(symbol.name, length, "vpMV") && tl_memory_u32(image->memory, symbol.address, &header) &&
            (header & PROPERTY_KIND_MASK) == PROPERTY_KIND_STRUCT_FIELD)
            return true;
    }
    return false;
}

typedef struct inquiry {
    tl_scope *scope;
    const tl_image *image;
    const tl_node *type;
    const tl_nominal *nominal;
    const char *prefix; ///< What the symbols of its members start with.
    size_t prefix_length;
} inquiry;

static bool has_field(const inquiry *q, const tl_node *name) {
    tl_field_record field;
    for (uint32_t i = 0; name->kind == TL_NODE_IDENTIFIER && i < q->nominal->fields.count; i++)
        if (tl_field_record_read(q->nominal, i, &field, NULL) == TALON_OK && tl_node_has_text(name, field.name))
            return true;
    return false;
}

static uint64_t member_evidence(const inquiry *q, const tl_symbol *member, tl_address code, tl_arena *arena) {
    if (q->nominal->context.kind == TL_CONTEXT_ENUM)
        return EVIDENCE_RESILIENT;
    if (!tl_symbol_is_entry(member) || (member->traits & (TL_SYMBOL_STATIC | TL_SYMBOL_ASYNC)))
        return 0;
    if (member->kind == TL_DECLARATION_INITIALIZER) {
        tl_signature signature;
        if (tl_signature_read(arena, member, &signature, NULL) != TALON_OK ||
            tl_node_is_standard(signature.result, "Optional"))
            return 0;
        const tl_register_use use = tl_scope_register_use(q->scope, code, TL_INPUT_INDIRECT);
        return use == TL_USE_READ                               ? EVIDENCE_BY_ADDRESS
               : use == TL_USE_NEVER && q->nominal->field_count ? EVIDENCE_DIRECT
                                                                : 0;
    }
    // Any other getter might be mutating.
    if (member->kind != TL_DECLARATION_ACCESSOR || !has_field(q, member->entity->child[0]->child[1]))
        return 0;
    const tl_register_use use = tl_scope_register_use(q->scope, code, TL_INPUT_SELF);
    return use == TL_USE_READ ? EVIDENCE_BY_ADDRESS : use == TL_USE_UNKNOWN ? 0 : EVIDENCE_DIRECT;
}

/// Recent compilers flag each resilient struct as addressable, and otherwise only one that holds a string or the like.
static uint64_t witness_evidence(const inquiry *q, tl_address metadata) {
    const tl_memory *memory = q->image->memory;
    // The version of an ELF image is known only from 6.3 on.
    const unsigned version = tl_image_swift_version(q->image);
    tl_pointer table;
    uint32_t flags = 0;
    if (version == 0 || (memory->target.format == TALON_FORMAT_MACHO && version < FIRST_TO_FLAG_RESILIENT) ||
        q->nominal->lazy_cache != 0 ||
        !tl_memory_pointer(memory, metadata + (uint64_t)TL_METADATA_VALUE_WITNESSES, &table))
        return 0;
    // The tables that types share with the runtime are not flagged.
    if (table.symbol == NULL && !tl_memory_u32(memory, table.address + TL_VALUE_WITNESS_FLAGS, &flags))
        return 0;
    if (!(flags & TL_VALUE_IS_ADDRESSABLE))
        return EVIDENCE_FIXED;
    return flags & TL_VALUE_IS_NOT_TRIVIAL ? 0 : EVIDENCE_RESILIENT;
}

static bool is_same_name(const tl_node *a, const tl_node *b) {
    const tl_node *a_outer = tl_node_unbound(a->child[0]), *b_outer = tl_node_unbound(b->child[0]);
    return tl_compare_names(a->child[1], b->child[1]) == 0 &&
           tl_node_is_nominal(a_outer) == tl_node_is_nominal(b_outer) &&
           (!tl_node_is_nominal(a_outer) || is_same_name(a_outer, b_outer));
}

static uint64_t gather_evidence(const inquiry *q) {
    const bool is_enum = q->nominal->context.kind == TL_CONTEXT_ENUM;
    uint64_t evidence = 0, buffer[512];
    tl_symbol_iterator symbols = tl_symbols_begin(q->image, TALON_SYMBOLS_EXPORTED);
    for (tl_image_symbol symbol; tl_symbols_next(&symbols, &symbol);) {
        if (strncmp(symbol.name, q->prefix, q->prefix_length) != 0)
            continue;
        const char *rest = symbol.name + q->prefix_length;
        const size_t length = strlen(rest);
        if (!is_enum && strcmp(rest, "N") == 0)
            evidence |= witness_evidence(q, symbol.address);
        if (is_enum ? !ends_with(rest, length, "WC") : !ends_with(rest, length, "vg") && !ends_with(rest, length, "fC"))
            continue;
        // The members of the types inside it start the same way.
        tl_arena arena = tl_arena_over(buffer, sizeof buffer);
        tl_symbol member;
        if (tl_symbol_read(&arena, symbol.name, &member) && member.owner != NULL &&
            tl_node_is_nominal(tl_node_unbound(member.owner)) &&
            is_same_name(tl_node_unbound(member.owner), tl_node_unbound(q->type)))
            evidence |= member_evidence(q, &member, symbol.address, &arena);
        tl_arena_free(&arena);
    }
    return is_enum && evidence == 0 ? EVIDENCE_FIXED : evidence;
}

/// The exported symbol of the type's descriptor, which only a public type has.
static const char *exported_descriptor(const tl_image *image, tl_address descriptor) {
    tl_symbol_iterator symbols = tl_symbols_begin(image, TALON_SYMBOLS_EXPORTED);
    for (tl_image_symbol symbol; tl_symbols_next(&symbols, &symbol);)
        if (symbol.address == descriptor && ends_with(symbol.name, strlen(symbol.name), "Mn"))
            return symbol.name;
    return NULL;
}

static talon_status find_evidence(tl_scope *scope, const tl_node *type, const tl_nominal *nominal, uint64_t *evidence,
                                  talon_error *error) {
    const tl_image *image = scope->image ? scope->image : tl_image_containing(nominal->context.address);
    if (image == NULL)
        return tl_refuse_type(error, type, "is in no image that Talon can read");
    const char *name = exported_descriptor(image, nominal->context.address);
    *evidence = EVIDENCE_FIXED;
    if (name == NULL || tl_type_is_in_module(type, "__C"))
        return TALON_OK;
    if (nominal->context.kind == TL_CONTEXT_STRUCT && tl_type_is_in_module(type, "Swift"))
        return standard_evidence(type, evidence, error);
    uint64_t module = recall(scope, image->header);
    if (module == 0) {
        module = EVIDENCE_KNOWN | (shows_evolution(image) ? EVIDENCE_EVOLUTION : 0);
        TL_TRY(remember(scope, image->header, module, error));
    }
    const inquiry q = {scope, image, type, nominal, name, strlen(name) - strlen("Mn")};
    *evidence = module | gather_evidence(&q);
    return TALON_OK;
}

talon_status tl_type_is_resilient(tl_scope *scope, const tl_node *type, const tl_nominal *nominal, bool fits_registers,
                                  bool *resilient, talon_error *error) {
    uint64_t evidence = recall(scope, nominal->context.address);
    if (evidence == 0) {
        TL_TRY(find_evidence(scope, type, nominal, &evidence, error));
        TL_TRY(remember(scope, nominal->context.address, evidence, error));
    }
    // Going by address proves nothing about a struct that is large, or that may be so with other generic arguments.
    const bool is_telling = fits_registers && !nominal->context.is_generic;
    if (evidence & (EVIDENCE_FIXED | EVIDENCE_RESILIENT))
        *resilient = !(evidence & EVIDENCE_FIXED);
    else if (is_telling && (evidence & EVIDENCE_BY_ADDRESS))
        *resilient = true;
    else
        *resilient =
            (evidence & EVIDENCE_EVOLUTION) && (evidence & (EVIDENCE_DIRECT | EVIDENCE_BY_ADDRESS)) != EVIDENCE_DIRECT;
    return TALON_OK;
}
