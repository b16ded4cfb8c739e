// Sizes, fields and their offsets, and how far a file's word on them can be trusted.
#include "mangle/node.h"
#include "meta/inspect/model.h"
#include "meta/live.h"

typedef enum certainty {
    NO_LAYOUT,
    FIXED_LAYOUT,
    /// The runtime completes it. The compiler has put 0 wherever it could not tell.
    PARTIAL_LAYOUT,
    /// The compiler has filled it all in, but the runtime may move things.
    PROVISIONAL_LAYOUT,
} certainty;

static uint32_t class_u32(const tl_model *model, tl_address metadata, uint64_t field) {
    uint32_t value = 0;
    tl_memory_u32(model->memory, metadata + tl_class_metadata_offset(model->memory, field), &value);
    return value;
}

/// Objective-C classes other than NSObject have sizes that only the run time knows.
static bool may_slide(const tl_model *model, const tl_owner *owner) {
    if (class_u32(model, owner->info.metadata, TL_CLASS_METADATA_FLAGS) & TL_CLASS_USES_SWIFT_REFCOUNTING)
        return false;
    const tl_owner *root = owner;
    while (root->superclass)
        root = root->superclass;
    return !root->info.superclass || strcmp(root->info.superclass, "__C.NSObject") != 0;
}

static certainty read_class_size(tl_model *model, tl_owner *owner, const tl_nominal *nominal) {
    const uint32_t size = class_u32(model, owner->info.metadata, TL_CLASS_METADATA_INSTANCE_SIZE);
    // For old systems, Apple's compilers fill a lazy class in from the sizes that library types once had.
    if (!model->memory->live && model->memory->target.objc_interop &&
        (may_slide(model, owner) || (nominal->lazy_cache && size)))
        return PROVISIONAL_LAYOUT;
    if (!size)
        return PARTIAL_LAYOUT;
    owner->info.size = size;
    owner->info.alignment = (uint16_t)class_u32(model, owner->info.metadata, TL_CLASS_METADATA_ALIGN_MASK) + 1;
    return nominal->lazy_cache && !model->memory->live ? PARTIAL_LAYOUT : FIXED_LAYOUT;
}

/// A type that is laid out like a builtin one borrows its value witnesses from the runtime.
static void read_shared_size(talon_type_info *info, const char *symbol) {
    static const struct {
        const char *symbol;
        uint8_t size, alignment;
    } tables[] = {{"$sytWV", 0, 1},    {"$sBi8_WV", 1, 1},     {"$sBi16_WV", 2, 2},    {"$sBi32_WV", 4, 4},
                  {"$sBi64_WV", 8, 8}, {"$sBi128_WV", 16, 16}, {"$sBi256_WV", 32, 16}, {"$sBi512_WV", 64, 16},
                  {"$sBoWV", 8, 8},    {"$sBOWV", 8, 8},       {"$sBbWV", 8, 8},       {"$sBpWV", 8, 8},
                  {"$syycWV", 16, 8}};
    for (size_t i = 0; i < TL_COUNT(tables); i++) {
        if (strcmp(symbol, tables[i].symbol) == 0) {
            info->size = tables[i].size;
            info->alignment = tables[i].alignment;
        }
    }
}

static certainty read_value_size(tl_model *model, talon_type_info *info, const tl_nominal *nominal) {
    tl_pointer witnesses = {0};
    uint64_t size;
    uint32_t flags;
    tl_memory_pointer(model->memory, info->metadata - (uint64_t)-TL_METADATA_VALUE_WITNESSES, &witnesses);
    if (witnesses.symbol) {
        read_shared_size(info, witnesses.symbol);
    } else if (witnesses.address && tl_memory_u64(model->memory, witnesses.address + TL_VALUE_WITNESS_SIZE, &size) &&
               tl_memory_u32(model->memory, witnesses.address + TL_VALUE_WITNESS_FLAGS, &flags) &&
               !(flags & TL_VALUE_IS_INCOMPLETE) && size <= INT64_MAX) {
        info->size = (int64_t)size;
        info->alignment = (flags & TL_VALUE_ALIGN_MASK) + 1;
    }
    return nominal->lazy_cache && !model->memory->live ? PARTIAL_LAYOUT : FIXED_LAYOUT;
}

static void read_offset(tl_model *model, const tl_owner *owner, const tl_nominal *nominal, certainty layout,
                        uint32_t index, talon_field_info *field) {
    uint64_t offset = 0;
    size_t live_offset = 0;
    const talon_type *type = (const talon_type *)(uintptr_t)owner->info.metadata;
    const talon_status status =
        model->memory->live ? tl_live_field_offset(type, nominal, index, &live_offset, &model->error)
                            : tl_metadata_field_offset(nominal, owner->info.metadata, index, &offset, &model->error);
    offset += live_offset;
    if (status == TALON_ERROR_NOT_FOUND || !tl_model_check(model, status, owner->info.name) || offset > INT64_MAX)
        return;
    const bool leads_struct = index == 0 && owner->info.kind == TALON_DECLARATION_STRUCT;
    if (offset == 0 && layout != FIXED_LAYOUT && !leads_struct)
        return;
    field->compiled_offset = (int64_t)offset;
    if (layout != PROVISIONAL_LAYOUT)
        field->offset = (int64_t)offset;
}

static bool is_reference(const tl_node *type) {
    const bool is_optional = type->kind == TL_NODE_BOUND && type->count == 2 && tl_node_is_standard(type, "Optional");
    return tl_node_unbound(is_optional ? type->child[1] : type)->kind == TL_NODE_CLASS;
}

/// For a type that old runtimes cannot spell, such as a Mutex, a field has only a function. An accessor's symbol may
/// tell.
static const char *type_from_accessor(tl_model *model, const tl_owner *owner, const char *name) {
    static const char *const accessors[] = {"getter", "read", "yieldingBorrow"};
    for (size_t i = 0; i < TL_COUNT(accessors); i++) {
        size_t position = 0;
        tl_symbol symbol;
        const char *wanted = tl_arena_format(&model->trees, "%s.%s", name, accessors[i]);
        const tl_member *member = wanted ? tl_member_named(model, owner, wanted, &position) : NULL;
        if (!member || (member->info.traits & TALON_METHOD_IS_STATIC) || !member->described_by ||
            !tl_model_parse(model, member->described_by, &symbol) || symbol.kind != TL_DECLARATION_ACCESSOR)
            continue;
        tl_node_print(&model->text, tl_node_storage(symbol.source)->child[TL_DECLARED_TYPE], TL_PRINT_SOURCE);
        return tl_model_keep_text(model);
    }
    return NULL;
}

static void read_field_type(tl_model *model, const tl_owner *owner, tl_address mangling, talon_field_info *field) {
    const tl_node *type = tl_model_type(model, mangling, owner->info.name);
    if (type && type->kind == TL_NODE_UNRESOLVED && field->name)
        field->type = type_from_accessor(model, owner, field->name);
    if (!type || type->kind == TL_NODE_UNRESOLVED)
        return;
    if (type->kind == TL_NODE_MODIFIED && type->variant >= TL_MODIFIER_WEAK && type->variant <= TL_MODIFIER_UNMANAGED) {
        field->ownership = type->variant == TL_MODIFIER_WEAK      ? TALON_FIELD_WEAK
                           : type->variant == TL_MODIFIER_UNOWNED ? TALON_FIELD_UNOWNED
                                                                  : TALON_FIELD_UNOWNED_UNSAFE;
        type = type->child[0];
    }
    field->type = tl_model_type_text(model, type);
    field->is_reference = is_reference(type);
}

static void read_record(tl_model *model, const tl_owner *owner, const tl_nominal *nominal, uint32_t index,
                        talon_field_info *field) {
    tl_field_record record;
    if (!tl_model_check(model, tl_field_record_read(nominal, index, &record, &model->error), owner->info.name) ||
        !tl_model_spend(model, strlen(record.name)))
        return;
    field->name = *record.name ? record.name : NULL;
    field->is_var = record.is_var;
    field->is_indirect = record.is_indirect;
    if (record.type)
        read_field_type(model, owner, record.type, field);
}

void tl_model_read_fields(tl_model *model, tl_owner *owner, const tl_nominal *nominal) {
    talon_type_info *info = &owner->info;
    const certainty layout = !info->metadata                         ? NO_LAYOUT
                             : info->kind == TALON_DECLARATION_CLASS ? read_class_size(model, owner, nominal)
                                                                     : read_value_size(model, info, nominal);
    // With no reflection there are no records to bound the count.
    uint32_t count = nominal->fields.count ? nominal->fields.count : nominal->field_count;
    if (count > nominal->fields.count && count > TL_UNREFLECTED_FIELD_MAX) {
        tl_model_check(model, tl_fail_record(&model->error, "field count of the descriptor", info->descriptor),
                       info->name);
        count = 0;
    }
    tl_list fields = {0};
    for (uint32_t i = 0; i < count; i++) {
        talon_field_info *field = tl_model_alloc(model, sizeof *field);
        if (!field)
            break;
        field->offset = field->compiled_offset = TALON_NOT_KNOWN;
        if (i < nominal->fields.count)
            read_record(model, owner, nominal, i, field);
        if (layout != NO_LAYOUT && info->kind != TALON_DECLARATION_ENUM)
            read_offset(model, owner, nominal, layout, i, field);
        tl_model_append(model, &fields, field);
    }
    TL_PUBLISH(info->fields, fields);
}
