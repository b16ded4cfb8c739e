// Frozen types of the standard library. Their layouts are ABI, and a file that uses one holds only its name.
#include "meta/layout.h"

#include "base/array.h"

typedef enum shape {
    SHAPE_INTEGER, ///< `size` bytes.
    SHAPE_FLOAT,   ///< `size` bytes.
    SHAPE_BOOL,
    SHAPE_BITS,    ///< `size` bytes in words, all patterns of which are values.
    SHAPE_POINTER, ///< `size` bytes, of which the first word is never null.
    SHAPE_COUNTED, ///< `size` bytes, with a reference among them.
    SHAPE_UNMANAGED,
    SHAPE_OPTIONAL,
    SHAPE_RANGE, ///< Two of its argument.
    SHAPE_RESULT,
    SHAPE_SIMD, ///< Storage for `size` of its argument.
} shape;

typedef struct standard {
    const char *name;
    uint8_t shape, size, arguments;
} standard;

static const standard standards[] = {
    {"Int", SHAPE_INTEGER, 8, 0},
    {"String", SHAPE_COUNTED, 16, 0},
    {"Optional", SHAPE_OPTIONAL, 0, 1},
    {"Array", SHAPE_COUNTED, 8, 1},
    {"Bool", SHAPE_BOOL, 1, 0},
    {"Double", SHAPE_FLOAT, 8, 0},
    {"Float", SHAPE_FLOAT, 4, 0},
    {"Float16", SHAPE_FLOAT, 2, 0},
    {"Float80", SHAPE_FLOAT, 10, 0},
    {"Int8", SHAPE_INTEGER, 1, 0},
    {"Int16", SHAPE_INTEGER, 2, 0},
    {"Int32", SHAPE_INTEGER, 4, 0},
    {"Int64", SHAPE_INTEGER, 8, 0},
    {"Int128", SHAPE_INTEGER, 16, 0},
    {"UInt", SHAPE_INTEGER, 8, 0},
    {"UInt8", SHAPE_INTEGER, 1, 0},
    {"UInt16", SHAPE_INTEGER, 2, 0},
    {"UInt32", SHAPE_INTEGER, 4, 0},
    {"UInt64", SHAPE_INTEGER, 8, 0},
    {"UInt128", SHAPE_INTEGER, 16, 0},
    {"Character", SHAPE_COUNTED, 16, 0},
    {"Substring", SHAPE_COUNTED, 32, 0},
    {"Dictionary", SHAPE_COUNTED, 8, 2},
    {"Set", SHAPE_COUNTED, 8, 1},
    {"ContiguousArray", SHAPE_COUNTED, 8, 1},
    {"ArraySlice", SHAPE_COUNTED, 32, 1},
    {"Duration", SHAPE_BITS, 16, 0},
    {"Never", SHAPE_BITS, 0, 0},
    {"ObjectIdentifier", SHAPE_POINTER, 8, 0},
    {"OpaquePointer", SHAPE_POINTER, 8, 0},
    {"UnsafeRawPointer", SHAPE_POINTER, 8, 0},
    {"UnsafeMutableRawPointer", SHAPE_POINTER, 8, 0},
    {"UnsafePointer", SHAPE_POINTER, 8, 1},
    {"UnsafeMutablePointer", SHAPE_POINTER, 8, 1},
    {"UnsafeRawBufferPointer", SHAPE_BITS, 16, 0},
    {"UnsafeMutableRawBufferPointer", SHAPE_BITS, 16, 0},
    {"UnsafeBufferPointer", SHAPE_BITS, 16, 1},
    {"UnsafeMutableBufferPointer", SHAPE_BITS, 16, 1},
    {"StaticString", SHAPE_BITS, 17, 0},
    {"Unmanaged", SHAPE_UNMANAGED, 8, 1},
    {"Range", SHAPE_RANGE, 0, 1},
    {"ClosedRange", SHAPE_RANGE, 0, 1},
    {"Result", SHAPE_RESULT, 0, 2},
    {"SIMD2", SHAPE_SIMD, 2, 1},
    {"SIMD3", SHAPE_SIMD, 4, 1},
    {"SIMD4", SHAPE_SIMD, 4, 1},
    {"SIMD8", SHAPE_SIMD, 8, 1},
    {"SIMD16", SHAPE_SIMD, 16, 1},
    {"SIMD32", SHAPE_SIMD, 32, 1},
    {"SIMD64", SHAPE_SIMD, 64, 1},
};

static const standard *find(const tl_node *type) {
    const size_t arguments = type->kind == TL_NODE_BOUND ? type->count - 1U : 0;
    if (!tl_type_is_in_module(type, "Swift"))
        return NULL;
    for (size_t i = 0; i < TL_COUNT(standards); i++)
        if (standards[i].arguments == arguments && tl_node_is_standard(type, standards[i].name))
            return &standards[i];
    return NULL;
}

bool tl_layout_is_plain_standard(const tl_node *type) {
    return find(type) != NULL;
}

static tl_layout layout_simple(const tl_scope *scope, const standard *entry) {
    switch (entry->shape) {
    case SHAPE_INTEGER: return tl_layout_scalar(TALON_SCALAR_INTEGER, entry->size);
    case SHAPE_FLOAT:
        // Float80 is unavailable without an x87, and is then empty.
        if (entry->size > TL_WORD && scope->target.cpu != TALON_CPU_X86_64)
            return tl_layout_empty();
        return tl_layout_scalar(TALON_SCALAR_FLOAT, entry->size);
    case SHAPE_BOOL: return tl_layout_scalar(TALON_SCALAR_BOOL, entry->size);
    default: break;
    }
    if (entry->size == 0)
        return tl_layout_empty();
    tl_layout layout = tl_layout_pointers(scope, 1, entry->shape != SHAPE_COUNTED);
    tl_layout_set_bytes(&layout, entry->size);
    if (entry->shape == SHAPE_BITS || entry->shape == SHAPE_POINTER)
        layout.extra_inhabitants = entry->shape == SHAPE_POINTER;
    return layout;
}

/// A type that holds values of its arguments.
static talon_status layout_container(tl_scope *scope, const tl_node *type, const standard *entry, tl_layout *layout,
                                     talon_error *error) {
    tl_layout parts[2];
    const bool was_abstract = scope->is_abstract;
    talon_status status = TALON_OK;
    // Optional is the one generic type whose argument keeps its own representation.
    scope->is_abstract |= entry->shape != SHAPE_OPTIONAL;
    for (size_t i = 0; i < entry->arguments && status == TALON_OK; i++)
        status = tl_layout_inner(scope, type->child[i + 1], &parts[i], error);
    scope->is_abstract = was_abstract;
    TL_TRY(status);

    *layout = tl_layout_empty();
    if (entry->shape == SHAPE_OPTIONAL) {
        *layout = tl_layout_single_payload(&parts[0], 1);
        layout->is_reference = parts[0].is_reference && !tl_node_is_standard(type->child[1], "Optional");
    } else if (entry->shape == SHAPE_RESULT) {
        tl_layout_overlay(layout, &parts[0]);
        tl_layout_overlay(layout, &parts[1]);
        *layout = tl_layout_tagged(layout, 2, 0);
    } else if (entry->shape == SHAPE_RANGE || parts[0].is_opaque) {
        tl_layout_append(layout, &parts[0]);
        tl_layout_append(layout, &parts[0]);
    } else if (find(type->child[1]) != NULL && parts[0].size > 0 && parts[0].size <= TL_WORD) {
        *layout = tl_layout_vector(scope, &parts[0], entry->size);
    } else {
        return tl_refuse_type(error, type, "has a scalar that is not one of the standard library's");
    }
    return TALON_OK;
}

talon_status tl_layout_standard(tl_scope *scope, const tl_node *type, tl_layout *layout, bool *found,
                                talon_error *error) {
    const standard *entry = find(type);
    *found = entry != NULL;
    if (entry == NULL)
        return TALON_OK;
    if (entry->shape >= SHAPE_OPTIONAL)
        return layout_container(scope, type, entry, layout, error);
    *layout = layout_simple(scope, entry);
    return TALON_OK;
}
