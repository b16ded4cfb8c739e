// Reads the records. objc_join.c works out what their methods are to Swift.
#include "meta/objc.h"

#include "base/array.h"
#include "base/map.h"
#include "meta/class.h"
#include "meta/metadata.h"
#include "meta/objc_join.h"

#include <inttypes.h>

// Byte offsets in the records of Apple's runtime.
enum {
    CLASS_METACLASS = 0,
    CLASS_DATA_TAG_MASK = 0x7,
    CLASS_IS_STUB = 1, ///< In place of the metaclass.

    DATA_INSTANCE_START = 4,
    DATA_INSTANCE_SIZE = 8,
    DATA_NAME = 24,
    DATA_METHODS = 32,
    DATA_PROTOCOLS = 40,
    DATA_IVARS = 48,
    DATA_PROPERTIES = 64,

    CATEGORY_NAME = 0,
    CATEGORY_CLASS = 8,
    CATEGORY_METHODS = 16, ///< Here and in a protocol, the class methods follow the instance methods.
    CATEGORY_PROTOCOLS = 32,
    CATEGORY_PROPERTIES = 40,

    PROTOCOL_NAME = 8,
    PROTOCOL_PROTOCOLS = 16,
    PROTOCOL_METHODS = 24,
    PROTOCOL_OPTIONAL_METHODS = 40,
    PROTOCOL_PROPERTIES = 56,

    LIST_COUNT = 4,
    LIST_ITEMS = 8,
    LIST_ITEM_SIZE_MASK = 0xfffc,
    LIST_HAS_SHARED_SELECTORS = 0x40000000, ///< Only in the system's shared cache.
    LIST_IS_RELATIVE_SHIFT = 31,

    METHOD_FIELDS = 3, ///< The selector, the types and the implementation.
    PROPERTY_ATTRIBUTES = 8,
    PROPERTY_SIZE = 16,
    IVAR_OFFSET = 0,
    IVAR_NAME = 8,
    IVAR_TYPE = 16,
    IVAR_ALIGNMENT_SHIFT = 24,
    IVAR_VALUE_SIZE = 28,
    IVAR_SIZE = 32,
};

// Where the patterns of Swift classes that are made at run time keep their Objective-C data.
enum {
    RESILIENT_PATTERN_DATA = 16,      // rel
    RESILIENT_PATTERN_METACLASS = 20, // rel
    RESILIENT_PATTERN_SIZE = 24,

    GENERIC_PATTERN_FLAGS = 8,
    GENERIC_PATTERN_HAS_EXTRA = 0x1,
    GENERIC_PATTERN_DATA_WORDS = 24,
    GENERIC_PATTERN_METACLASS_DATA_WORDS = 28,
    GENERIC_PATTERN_EXTRA = 32, // rel
    GENERIC_PATTERN_EXTRA_FIRST_WORD = 36,
    GENERIC_PATTERN_SIZE = 40,
};

enum {
    PROBLEM_LIMIT = 1000
};

typedef struct reader {
    const tl_image *image;
    const tl_memory *memory;
    tl_arena *arena;
    TL_ARRAY(tl_objc_container) containers;
    TL_ARRAY(tl_address) bases; ///< For each container: the class record or descriptor of its base, or 0.
    tl_map places;              ///< From a class's record, and its descriptor, to its index.
    TL_ARRAY(const char *) problems;
    TL_ARRAY(tl_objc_method) methods; ///< Those of the current container.
    uint64_t budget;                  ///< Real lists are not shared, so their items fit in the file.
    bool out_of_memory;
} reader;

static void report(reader *self, const char *what, tl_address address) {
    if (self->problems.count == PROBLEM_LIMIT)
        return;
    const char *text = tl_arena_format(self->arena, "the Objective-C %s at 0x%" PRIx64 " is damaged", what, address);
    self->out_of_memory |= !text || !TL_PUSH(&self->problems, text);
}

static void *allocate(reader *self, size_t count, size_t size) {
    void *items = count ? tl_arena_array(self->arena, count, size) : NULL;
    self->out_of_memory |= count && !items;
    return items;
}

static void *keep(reader *self, const void *items, size_t count, size_t size) {
    void *copy = allocate(self, count, size);
    return copy ? memcpy(copy, items, count * size) : NULL;
}

static tl_pointer pointer_at(const reader *self, tl_address address) {
    tl_pointer pointer;
    return tl_memory_pointer(self->memory, address, &pointer) ? pointer : (tl_pointer){0};
}

static const char *string(const reader *self, tl_address address) {
    return address ? tl_memory_string(self->memory, address) : NULL;
}

static const char *string_at(const reader *self, tl_address address) {
    return string(self, pointer_at(self, address).address);
}

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static uint32_t u32_at(const reader *self, tl_address address) {
    uint32_t value;
    return tl_memory_u32(self->memory, address, &value) ? value : 0;
}

typedef struct list {
    tl_address first;
    uint32_t count, item_size;
    bool is_relative;
} list;

static bool accept_list(reader *self, const list *items, uint64_t count, uint32_t least_size) {
    if (count > self->budget / least_size || items->item_size < least_size ||
        !tl_memory_bytes(self->memory, items->first - 1, 1 + count * items->item_size))
        return false;
    self->budget -= count * least_size;
    return true;
}

/// The list that the pointer at `field` leads to. It is empty if there is none, or it is damaged.
static list list_at(reader *self, tl_address field, uint32_t least_size, const char *what) {
    const tl_address address = pointer_at(self, field).address;
    if (address == 0)
        return (list){0};
    const uint32_t flags = u32_at(self, address);
    const list items = {.first = address + LIST_ITEMS,
                        .count = u32_at(self, address + LIST_COUNT),
                        .item_size = flags & LIST_ITEM_SIZE_MASK,
                        .is_relative = flags >> LIST_IS_RELATIVE_SHIFT};
    if (!(flags & LIST_HAS_SHARED_SELECTORS) && accept_list(self, &items, items.count, least_size))
        return items;
    report(self, what, address);
    return (list){0};
}

static void add_methods(reader *self, tl_address field, bool is_class_method, bool is_optional) {
    const list items = list_at(self, field, METHOD_FIELDS * TL_REL, "method list");
    for (uint64_t i = 0; i < items.count; i++) {
        const tl_address address = items.first + i * items.item_size;
        tl_address fields[METHOD_FIELDS] = {0};
        for (uint64_t j = 0; j < METHOD_FIELDS; j++) {
            if (items.is_relative)
                tl_memory_relative(self->memory, address + j * TL_REL, &fields[j]);
            else
                fields[j] = pointer_at(self, address + j * TL_WORD).address;
        }
        // A relative list leads to a cell that holds the selector.
        const char *selector = items.is_relative ? string_at(self, fields[0]) : string(self, fields[0]);
        if (!selector) {
            report(self, "method", address);
            continue;
        }
        self->out_of_memory |= !TL_PUSH(&self->methods, (tl_objc_method){.selector = selector,
                                                                         .types = or_empty(string(self, fields[1])),
                                                                         .implementation = fields[2],
                                                                         .is_class_method = is_class_method,
                                                                         .is_optional = is_optional});
    }
}

static void add_method_pair(reader *self, tl_address field, bool is_optional) {
    add_methods(self, field, false, is_optional);
    add_methods(self, field + TL_WORD, true, is_optional);
}

static void read_ivars(reader *self, tl_address field, tl_objc_container *container) {
    const list items = list_at(self, field, IVAR_SIZE, "ivar list");
    tl_objc_ivar *ivars = allocate(self, items.count, sizeof *ivars);
    container->ivars = ivars;
    for (uint64_t i = 0; ivars && i < items.count; i++) {
        const tl_address address = items.first + i * items.item_size;
        const tl_address cell = pointer_at(self, address + IVAR_OFFSET).address;
        const uint32_t shift = u32_at(self, address + IVAR_ALIGNMENT_SHIFT), offset = cell ? u32_at(self, cell) : 0;
        const uint32_t size = u32_at(self, address + IVAR_VALUE_SIZE);
        // Swift leaves 0 for an offset that it cannot know. Only a root class has an ivar there.
        ivars[container->ivar_count++] =
            (tl_objc_ivar){.name = or_empty(string_at(self, address + IVAR_NAME)),
                           .type = or_empty(string_at(self, address + IVAR_TYPE)),
                           .offset = offset,
                           .has_offset = cell != 0 && (offset != 0 || container->descriptor == 0),
                           .size = size,
                           .alignment = shift < 32 ? 1U << shift : TL_WORD};
    }
}

static void read_properties(reader *self, tl_address field, tl_objc_container *container) {
    const list items = list_at(self, field, PROPERTY_SIZE, "property list");
    tl_objc_property *properties = allocate(self, items.count, sizeof *properties);
    container->properties = properties;
    for (uint64_t i = 0; properties && i < items.count; i++) {
        const tl_address address = items.first + i * items.item_size;
        const tl_objc_property property = {string_at(self, address), string_at(self, address + PROPERTY_ATTRIBUTES)};
        if (property.name && property.attributes)
            properties[container->property_count++] = property;
        else
            report(self, "property", address);
    }
}

static const char *after(const char *text, const char *prefix) {
    return text && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void read_protocols(reader *self, tl_address field, tl_objc_container *container) {
    const tl_address address = pointer_at(self, field).address;
    const list items = {.first = address + TL_WORD, .item_size = TL_WORD};
    uint64_t count = 0;
    if (address && !(tl_memory_u64(self->memory, address, &count) && accept_list(self, &items, count, TL_WORD))) {
        report(self, "protocol list", address);
        return;
    }
    container->protocols = allocate(self, count, sizeof *container->protocols);
    for (uint64_t i = 0; container->protocols && i < count; i++) {
        const tl_pointer protocol = pointer_at(self, items.first + i * TL_WORD);
        const char *name = protocol.symbol ? after(protocol.symbol, "_OBJC_PROTOCOL_$_")
                                           : string_at(self, protocol.address + PROTOCOL_NAME);
        if (name)
            container->protocols[container->protocol_count++] = name;
        else
            report(self, "protocol list", address);
    }
}

static void add_container(reader *self, tl_objc_container container, tl_pointer base) {
    container.methods = keep(self, self->methods.items, self->methods.count, sizeof *container.methods);
    container.method_count = container.methods ? self->methods.count : 0;
    self->methods.count = 0;
    // A Swift class of another image goes by its metadata's symbol.
    const char *imported = after(base.symbol, "OBJC_CLASS_$_");
    container.base_name = imported ? imported : base.symbol;
    const size_t index = self->containers.count;
    self->out_of_memory |= !TL_PUSH(&self->bases, base.address) || !TL_PUSH(&self->containers, container);
    if (container.kind == TL_OBJC_CLASS)
        self->out_of_memory |= !tl_map_put(&self->places, container.address, index) ||
                               (container.descriptor && !tl_map_put(&self->places, container.descriptor, index));
}

static tl_address data_of(const reader *self, tl_address cls) {
    return cls ? pointer_at(self, cls + TL_CLASS_METADATA_OBJC_DATA).address & ~(tl_address)CLASS_DATA_TAG_MASK : 0;
}

static void add_class(reader *self, tl_objc_container cls, tl_address data, tl_address metaclass_data,
                      tl_pointer base) {
    cls.name = or_empty(string_at(self, data + DATA_NAME));
    cls.instance_start = u32_at(self, data + DATA_INSTANCE_START);
    cls.instance_size = u32_at(self, data + DATA_INSTANCE_SIZE);
    add_methods(self, data + DATA_METHODS, false, false);
    if (metaclass_data)
        add_methods(self, metaclass_data + DATA_METHODS, true, false);
    read_ivars(self, data + DATA_IVARS, &cls);
    read_properties(self, data + DATA_PROPERTIES, &cls);
    read_protocols(self, data + DATA_PROTOCOLS, &cls);
    add_container(self, cls, base);
}

static void read_class(reader *self, tl_address address) {
    const tl_address data = data_of(self, address);
    if (!data || !string_at(self, data + DATA_NAME)) {
        report(self, "class", address);
        return;
    }
    tl_objc_container cls = {.kind = TL_OBJC_CLASS, .address = address};
    if (pointer_at(self, address + TL_CLASS_METADATA_OBJC_DATA).address & TL_CLASS_DATA_IS_SWIFT)
        cls.descriptor =
            pointer_at(self, address + tl_class_metadata_offset(self->memory, TL_CLASS_METADATA_DESCRIPTOR)).address;
    add_class(self, cls, data, data_of(self, pointer_at(self, address + CLASS_METACLASS).address),
              pointer_at(self, address + TL_CLASS_METADATA_SUPERCLASS));
}

/// The Objective-C class that a mangled superclass such as "So6UIViewC" spells, or null.
static const char *spelled_class(reader *self, tl_address mangling) {
    const char *digits = after(string(self, mangling), "So");
    char *name;
    const unsigned long length = digits && *digits >= '1' && *digits <= '9' ? strtoul(digits, &name, 10) : 0;
    if (length == 0 || strnlen(name, length) < length)
        return NULL;
    const char *copy = tl_arena_copy(self->arena, name, length);
    self->out_of_memory |= !copy;
    return copy;
}

// Generic classes and those with resilient ancestry are in no list of classes, and have their data in a pattern.
static void read_late_class(reader *self, tl_address descriptor) {
    tl_class_descriptor cls;
    if (tl_map_find(&self->places, descriptor) || tl_class_read(self->memory, descriptor, &cls, NULL) != TALON_OK)
        return;
    const bool is_generic = cls.nominal.context.is_generic;
    const tl_address address = is_generic ? cls.nominal.context.generics.pattern : cls.nominal.lazy_pattern;
    const void *pattern =
        tl_memory_bytes(self->memory, address, is_generic ? GENERIC_PATTERN_SIZE : RESILIENT_PATTERN_SIZE);
    tl_address data = 0, metaclass_data = 0;
    if (address && pattern && !is_generic) {
        data = tl_record_relative(pattern, address, RESILIENT_PATTERN_DATA);
        metaclass_data = data_of(self, tl_record_relative(pattern, address, RESILIENT_PATTERN_METACLASS));
    } else if (address && pattern && (tl_record_u32(pattern, GENERIC_PATTERN_FLAGS) & GENERIC_PATTERN_HAS_EXTRA)) {
        const tl_address extra = tl_record_relative(pattern, address, GENERIC_PATTERN_EXTRA) -
                                 (uint64_t)TL_WORD * tl_record_u16(pattern, GENERIC_PATTERN_EXTRA_FIRST_WORD);
        data = extra + (uint64_t)TL_WORD * tl_record_u16(pattern, GENERIC_PATTERN_DATA_WORDS);
        metaclass_data = extra + (uint64_t)TL_WORD * tl_record_u16(pattern, GENERIC_PATTERN_METACLASS_DATA_WORDS);
    }
    if (!data && cls.nominal.lazy_metadata && data_of(self, cls.nominal.lazy_metadata)) {
        data = data_of(self, cls.nominal.lazy_metadata);
        metaclass_data = data_of(self, pointer_at(self, cls.nominal.lazy_metadata + CLASS_METACLASS).address);
    }
    tl_pointer base;
    if (!data || tl_class_superclass(&cls, &base, NULL) != TALON_OK)
        return;
    if (tl_pointer_is_null(base))
        base.symbol = cls.superclass_name ? spelled_class(self, cls.superclass_name) : "_TtCs12_SwiftObject";
    add_class(self, (tl_objc_container){.kind = TL_OBJC_CLASS, .address = descriptor, .descriptor = descriptor}, data,
              metaclass_data, base);
}

static void read_category(reader *self, tl_address address) {
    tl_objc_container category = {
        .kind = TL_OBJC_CATEGORY, .address = address, .name = string_at(self, address + CATEGORY_NAME)};
    if (!category.name) {
        report(self, "category", address);
        return;
    }
    add_method_pair(self, address + CATEGORY_METHODS, false);
    read_protocols(self, address + CATEGORY_PROTOCOLS, &category);
    read_properties(self, address + CATEGORY_PROPERTIES, &category);
    add_container(self, category, pointer_at(self, address + CATEGORY_CLASS));
}

static void read_protocol(reader *self, tl_address address) {
    tl_objc_container protocol = {
        .kind = TL_OBJC_PROTOCOL, .address = address, .name = string_at(self, address + PROTOCOL_NAME)};
    if (!protocol.name) {
        report(self, "protocol", address);
        return;
    }
    add_method_pair(self, address + PROTOCOL_METHODS, false);
    add_method_pair(self, address + PROTOCOL_OPTIONAL_METHODS, true);
    read_protocols(self, address + PROTOCOL_PROTOCOLS, &protocol);
    read_properties(self, address + PROTOCOL_PROPERTIES, &protocol);
    add_container(self, protocol, (tl_pointer){0});
}

static void read_section(reader *self, tl_section_kind kind, void (*read)(reader *self, tl_address address)) {
    const tl_range section = tl_image_section(self->image, kind);
    for (uint64_t offset = 0; offset + TL_WORD <= section.size && !self->out_of_memory; offset += TL_WORD) {
        const tl_address address = pointer_at(self, section.start + offset).address;
        if (address != 0)
            read(self, address);
    }
}

// A class with resilient ancestry stands in categories as a stub, which follows the override table of its descriptor.
static void note_stub(reader *self, tl_address descriptor) {
    tl_class_descriptor cls;
    uint32_t flags;
    const uint64_t *index = tl_map_find(&self->places, descriptor);
    if (!index || tl_class_read(self->memory, descriptor, &cls, NULL) != TALON_OK ||
        !(cls.nominal.context.flags & TL_CLASS_HAS_RESILIENT_SUPER) ||
        !tl_memory_u32(self->memory, descriptor + TL_CLASS_POSITIVE_WORDS, &flags) ||
        !(flags & TL_CLASS_EXTRA_HAS_OBJC_STUB))
        return;
    const tl_address field = cls.overrides.first
                                 ? cls.overrides.first + (uint64_t)cls.overrides.count * TL_OVERRIDE_SIZE
                             : cls.methods.first ? tl_class_method_address(&cls, cls.methods.count)
                                                 : cls.nominal.trailer;
    tl_address stub;
    if (tl_memory_relative(self->memory, field, &stub) && stub && pointer_at(self, stub).address == CLASS_IS_STUB)
        self->out_of_memory |= !tl_map_put(&self->places, stub, *index);
}

static void link_containers(const reader *self, tl_objc_metadata *metadata) {
    for (size_t i = 0; i < metadata->container_count; i++) {
        tl_objc_container *container = &metadata->containers[i];
        for (size_t j = 0; j < container->method_count; j++)
            container->methods[j].owner = container;
        const uint64_t *index = self->bases.items[i] ? tl_map_find(&self->places, self->bases.items[i]) : NULL;
        if (!index)
            continue;
        container->base = &metadata->containers[*index];
        container->base_name = container->base->name;
        if (container->kind == TL_OBJC_CATEGORY)
            container->descriptor = container->base->descriptor;
    }
}

static void read_all(reader *self) {
    for (size_t i = 0; i < self->image->segment_count; i++)
        self->budget += self->image->segments[i].stored_size;
    read_section(self, TL_SECTION_OBJC_CLASSES, read_class);
    const bool has_stubs = tl_image_section(self->image, TL_SECTION_OBJC_STUB_CATEGORIES).size > 0;
    for (size_t i = 0, count = tl_image_type_count(self->image); i < count && !self->out_of_memory; i++) {
        tl_address descriptor;
        if (tl_image_type_at(self->image, i, &descriptor, NULL) != TALON_OK || descriptor == 0 ||
            (u32_at(self, descriptor + TL_CONTEXT_FLAGS) & TL_CONTEXT_KIND_MASK) != TL_CONTEXT_CLASS)
            continue;
        read_late_class(self, descriptor);
        if (has_stubs)
            note_stub(self, descriptor);
    }
    read_section(self, TL_SECTION_OBJC_CATEGORIES, read_category);
    read_section(self, TL_SECTION_OBJC_STUB_CATEGORIES, read_category);
    read_section(self, TL_SECTION_OBJC_PROTOCOLS, read_protocol);
}

talon_status tl_objc_read(tl_arena *arena, const tl_image *image, tl_objc_metadata *metadata, talon_error *error) {
    return tl_objc_read_among(arena, image, NULL, metadata, error);
}

talon_status tl_objc_read_among(tl_arena *arena, const tl_image *image, const tl_objc_symbols *symbols,
                                tl_objc_metadata *metadata, talon_error *error) {
    *metadata = (tl_objc_metadata){0};
    if (image->memory->live || !image->memory->target.objc_interop)
        return TALON_OK;
    reader self = {.image = image, .memory = image->memory, .arena = arena};
    read_all(&self);
    tl_objc_metadata found = {.container_count = self.containers.count, .problem_count = self.problems.count};
    found.containers = keep(&self, self.containers.items, found.container_count, sizeof *found.containers);
    found.problems = keep(&self, (const void *)self.problems.items, found.problem_count, sizeof *found.problems);
    if (!self.out_of_memory)
        link_containers(&self, &found);
    TL_ARRAY_FREE(&self.containers);
    TL_ARRAY_FREE(&self.bases);
    tl_map_free(&self.places);
    TL_ARRAY_FREE(&self.problems);
    TL_ARRAY_FREE(&self.methods);
    if (self.out_of_memory || !tl_objc_join(image, symbols, &found))
        return tl_fail_memory(error);
    *metadata = found;
    return TALON_OK;
}
