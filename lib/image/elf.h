// The records of 64-bit little-endian ELF, declared here because Darwin has no <elf.h>, and the parts of its reader.
#ifndef TL_IMAGE_ELF_H
#define TL_IMAGE_ELF_H

#include "image/state.h"

TALON_BEGIN

typedef struct TL_ON_DISK tl_elf_header {
    uint8_t magic[4], word_class, byte_order, identity_rest[10];
    uint16_t type, machine;
    uint32_t version;
    uint64_t entry, segments_offset, sections_offset;
    uint32_t flags;
    uint16_t header_size, segment_size, segment_count, section_size, section_count, names_section;
} tl_elf_header;

typedef struct TL_ON_DISK tl_elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, physical_address, file_size, memory_size, alignment;
} tl_elf_segment;

typedef struct TL_ON_DISK tl_elf_section {
    uint32_t name, type;
    uint64_t flags, address, offset, size;
    uint32_t link, info;
    uint64_t alignment, entry_size;
} tl_elf_section;

typedef struct TL_ON_DISK tl_elf_symbol {
    uint32_t name;
    uint8_t info, visibility;
    uint16_t section;
    uint64_t value, size;
} tl_elf_symbol;

typedef struct TL_ON_DISK tl_elf_relocation {
    uint64_t offset;
    uint32_t type, symbol;
    int64_t addend;
} tl_elf_relocation;

enum {
    TL_ELF_SECTION_SYMBOLS = 2,
    TL_ELF_SECTION_NOTE = 7,
    TL_ELF_SECTION_NO_BITS = 8,

    TL_ELF_SECTION_IS_LOADED = 0x2,
    TL_ELF_SECTION_IS_CODE = 0x4,
    TL_ELF_SECTION_IS_COMPRESSED = 0x800,

    TL_ELF_UNDEFINED = 0,
    TL_ELF_ABSOLUTE = 0xfff1,
};

/// The halves of a symbol's `info`.
enum {
    TL_ELF_SYMBOL_UNTYPED = 0,
    TL_ELF_SYMBOL_OBJECT = 1,
    TL_ELF_SYMBOL_FUNCTION = 2,
    TL_ELF_SYMBOL_RESOLVER = 10,
    TL_ELF_SYMBOL_TYPE_MASK = 0xf,

    TL_ELF_BINDING_SHIFT = 4,
    TL_ELF_BINDING_LOCAL = 0,
    TL_ELF_BINDING_WEAK = 2,
};

typedef enum tl_elf_tag {
    TL_ELF_TAG_END = 0,
    TL_ELF_TAG_NEEDED = 1,
    TL_ELF_TAG_PLT_SIZE = 2,
    TL_ELF_TAG_HASH = 4,
    TL_ELF_TAG_STRINGS = 5,
    TL_ELF_TAG_SYMBOLS = 6,
    TL_ELF_TAG_RELA = 7,
    TL_ELF_TAG_RELA_SIZE = 8,
    TL_ELF_TAG_STRINGS_SIZE = 10,
    TL_ELF_TAG_SONAME = 14,
    TL_ELF_TAG_REL = 17,
    TL_ELF_TAG_REL_SIZE = 18,
    TL_ELF_TAG_PLT_KIND = 20,
    TL_ELF_TAG_PLT = 23,
    TL_ELF_TAG_INIT_ARRAY = 25,
    TL_ELF_TAG_INIT_ARRAY_SIZE = 27,
    TL_ELF_TAG_ANDROID_RELA = 0x60000011,
    TL_ELF_TAG_ANDROID_RELA_SIZE = 0x60000012,
    TL_ELF_TAG_GNU_HASH = 0x6ffffef5,
    TL_ELF_TAG_RELATIVE_COUNT = 0x6ffffff9,
    TL_ELF_TAG_FLAGS_1 = 0x6ffffffb,
} tl_elf_tag;

/// The section headers of a whole ELF file.
typedef struct tl_elf_sections {
    tl_bytes file, names;
    const tl_elf_section *TALON_NULLABLE items;
    size_t count;
} tl_elf_sections;

// elf.c

bool tl_elf_recognize(tl_bytes file);

/// Reads `state->file`, and fills in the facts of `info` that only the format knows.
talon_status tl_elf_open(tl_image_state *state, talon_file_info *info, talon_error *TALON_NULLABLE error);

/// Reads a loaded image, whose slide is already set. False when memory runs out.
bool tl_elf_open_live(tl_image_state *state, const void *program_headers, size_t count);

/// Whether the image now loaded with these program headers is the same build as `state`.
bool tl_elf_is_same_live(const tl_image_state *state, const void *program_headers, size_t count);

/// The value of the first dynamic entry with `tag`, or 0.
uint64_t tl_elf_dynamic_value(const tl_image_state *state, tl_elf_tag tag);

/// The table that one dynamic entry points to and another measures.
tl_bytes tl_elf_dynamic_table(const tl_image_state *state, tl_elf_tag tag, tl_elf_tag size_tag);

/// The dynamic symbols, up to the end of their segment, since no entry counts them.
tl_bytes tl_elf_dynamic_symbols(const tl_image_state *state);

// elf_sections.c

/// No sections if the file has none, or they are damaged.
tl_elf_sections tl_elf_sections_of(tl_bytes file);
const tl_elf_section *TALON_NULLABLE tl_elf_section_named(const tl_elf_sections *sections, const char *name);
tl_bytes tl_elf_section_bytes(const tl_elf_sections *sections, const tl_elf_section *TALON_NULLABLE section);

/// The build ID among some notes, or no bytes.
tl_bytes tl_elf_build_id_in(tl_bytes notes);

/// Whether `file` has the build ID `id`, which must not be empty.
bool tl_elf_has_build_id(tl_bytes file, tl_bytes id);

/// For a live image with no build ID: whether what is mapped there now comes from another file than the one it read.
bool tl_elf_has_other_file(const tl_image_state *state);

bool tl_elf_load_sections(tl_image_state *state);
bool tl_elf_load_all_symbols(tl_image_state *state);

// elf_debug.c

/// The sections of the image's separate debug file, if it has one.
tl_elf_sections tl_elf_debug_sections(tl_image_state *state);
talon_status tl_elf_dwarf_section(tl_image_state *state, const char *name, tl_bytes *bytes,
                                  talon_error *TALON_NULLABLE error);

// elf_registration.c

/// Finds the Swift sections by reading the constructor that registers them.
void tl_elf_read_registration(tl_image_state *state);
bool tl_elf_load_swift_version(tl_image_state *state);

// elf_relocations.c

bool tl_elf_load_fixups(tl_image_state *state);
void tl_elf_each_import(tl_image_state *state, tl_import_visitor *visit, void *TALON_NULLABLE context);

/// One more than the highest symbol that a relocation names.
size_t tl_elf_relocated_symbol_count(const tl_image_state *state);

// elf_unwind.c

bool tl_elf_load_functions(tl_image_state *state);
tl_address tl_elf_function_start(const tl_image_state *state, size_t index);
uint64_t tl_elf_function_size(const tl_image_state *state, size_t index);

TALON_END

#endif
