// The records of 64-bit Mach-O, and the parts of its reader.
#ifndef TL_IMAGE_MACHO_H
#define TL_IMAGE_MACHO_H

#include "image/state.h"

TALON_BEGIN

typedef struct TL_ON_DISK tl_macho_header {
    uint32_t magic, cpu, cpu_subtype, type, command_count, commands_size, flags, reserved;
} tl_macho_header;

typedef struct TL_ON_DISK tl_macho_command {
    uint32_t kind, size;
} tl_macho_command;

typedef struct TL_ON_DISK tl_macho_section {
    char name[16], segment_name[16];
    uint64_t address, size;
    uint32_t offset, alignment, relocations_offset, relocation_count, flags, first_indirect_symbol, reserved[2];
} tl_macho_section;

typedef struct TL_ON_DISK tl_macho_segment {
    tl_macho_command command;
    char name[16];
    uint64_t address, size, offset, file_size;
    uint32_t highest_protection, protection, section_count, flags;
    tl_macho_section sections[];
} tl_macho_segment;

/// A part of __LINKEDIT, by its offset in the file.
typedef struct TL_ON_DISK tl_macho_extent {
    uint32_t offset, size;
} tl_macho_extent;

/// The many commands that hold one extent.
typedef struct TL_ON_DISK tl_macho_data_command {
    tl_macho_command command;
    tl_macho_extent data;
} tl_macho_data_command;

typedef struct TL_ON_DISK tl_macho_loader_info {
    tl_macho_command command;
    tl_macho_extent rebases, binds, weak_binds, lazy_binds, exports;
} tl_macho_loader_info;

typedef struct TL_ON_DISK tl_macho_symbol {
    uint32_t name;
    uint8_t type, section;
    uint16_t details;
    uint64_t value;
} tl_macho_symbol;

/// Commands, without the bit that says that the loader must understand them.
typedef enum tl_macho_command_kind {
    TL_MACHO_SYMBOLS = 0x2,
    TL_MACHO_DYNAMIC_SYMBOLS = 0xb,
    TL_MACHO_LIBRARY = 0xc,
    TL_MACHO_LOADER = 0xe,
    TL_MACHO_WEAK_LIBRARY = 0x18,
    TL_MACHO_SEGMENT = 0x19,
    TL_MACHO_UUID = 0x1b,
    TL_MACHO_CODE_SIGNATURE = 0x1d,
    TL_MACHO_LOADER_INFO = 0x22,
    TL_MACHO_FUNCTION_STARTS = 0x26,
    TL_MACHO_ENCRYPTION = 0x2c,
    TL_MACHO_EXPORT_TRIE = 0x33,
    TL_MACHO_CHAINED_FIXUPS = 0x34,
} tl_macho_command_kind;

enum {
    TL_MACHO_SYMBOL_DEBUG_MASK = 0xe0,
    TL_MACHO_SYMBOL_KIND_MASK = 0x0e,
    TL_MACHO_SYMBOL_UNDEFINED = 0x0,
    TL_MACHO_SYMBOL_IN_SECTION = 0xe,
    TL_MACHO_SYMBOL_EXTERNAL = 0x1,
    TL_MACHO_WEAK_IMPORT = 0x40,
    TL_MACHO_WEAK_DEFINITION = 0x80,

    TL_MACHO_SECTION_TYPE_MASK = 0xff,
    TL_MACHO_SECTION_POINTERS = 0x6,
    TL_MACHO_SECTION_LAZY_POINTERS = 0x7,

    TL_CHAIN_FORMAT_ARM64E = 1,
};

/// A symbol's name as ELF would spell it.
static inline const char *tl_macho_plain_name(const char *name) {
    return name + (name[0] == '_');
}

// macho_slices.c

/// Whether `file` starts like a Mach-O file of any kind, thin or fat.
bool tl_macho_recognize(tl_bytes file);

/// Picks the 64-bit binary for `arch` out of a thin or fat file. A thin file is taken whatever `arch` is.
talon_status tl_macho_choose_slice(tl_bytes file, const char *path, const char *TALON_NULLABLE arch, tl_bytes *slice,
                                   talon_error *TALON_NULLABLE error);

tl_target tl_macho_target(const tl_macho_header *header);

/// "x86_64", "arm64" or "arm64e".
const char *tl_target_arch(tl_target target);

/// Whether a binary for `target` answers a request for `arch`.
bool tl_target_is_arch(tl_target target, const char *arch);

talon_status tl_fail_missing_arch(talon_error *TALON_NULLABLE error, const char *path, const char *wanted,
                                  const char *present);

// macho.c

/// Reads `state->file`, a slice, and fills in the facts of `info` that only the format knows.
talon_status tl_macho_open(tl_image_state *state, talon_file_info *info, talon_error *TALON_NULLABLE error);

/// Reads a loaded image, whose slide is already set. False when memory runs out.
bool tl_macho_open_live(tl_image_state *state, const void *header);

bool tl_macho_is_same_live(const tl_image_state *state, const void *header);

/// The load commands of a slice.
tl_bytes tl_macho_commands_of(tl_bytes slice);

/// The next command of `kind` that has at least `size` bytes, or null.
const void *TALON_NULLABLE tl_macho_next_command(tl_cursor *commands, tl_macho_command_kind kind, size_t size);
const void *TALON_NULLABLE tl_macho_find_command(tl_bytes commands, tl_macho_command_kind kind, size_t size);

/// Walks the sections of all segments, in the order that symbols number them.
typedef struct tl_macho_sections {
    tl_cursor commands;
    const tl_macho_segment *TALON_NULLABLE segment;
    size_t next;
} tl_macho_sections;

tl_macho_sections tl_macho_sections_of(tl_bytes commands);
const tl_macho_section *TALON_NULLABLE tl_macho_next_section(tl_macho_sections *sections);

tl_bytes tl_macho_link_edit(const tl_image_state *state, uint64_t offset, uint64_t size);

/// The contents of a command that holds one extent, or no bytes.
tl_bytes tl_macho_command_data(const tl_image_state *state, tl_macho_command_kind kind);

/// The segment that fixups call `index`, or null. They count __PAGEZERO, which the image leaves out.
const tl_segment *TALON_NULLABLE tl_macho_segment_numbered(const tl_image_state *state, uint64_t index);

// macho_symbols.c

bool tl_macho_load_dynamic_symbols(tl_image_state *state);
bool tl_macho_load_all_symbols(tl_image_state *state);
void tl_macho_each_import(tl_image_state *state, tl_import_visitor *visit, void *TALON_NULLABLE context);

/// What a bind of `name` from library number `library` gives: an address if that leads back to this image.
tl_pointer tl_macho_bind_target(tl_image_state *state, const char *name, int64_t library, int64_t addend);

// macho_binds.c

bool tl_macho_load_binds(tl_image_state *state);

// macho_chains.c

talon_status tl_macho_load_chains(tl_image_state *state, talon_error *TALON_NULLABLE error);

/// Marks the links of the chain that starts `offset` bytes into `segment`. False when memory runs out.
bool tl_chain_mark(tl_image_state *state, const tl_segment *segment, uint64_t offset);

bool tl_chain_pointer(const tl_fixups *fixups, uint64_t link, tl_pointer *pointer);
bool tl_chain_signature_rule(const tl_fixups *fixups, uint64_t link, tl_signature_rule *rule);

// macho_signature.c

/// Why dyld would not insert libraries into this program, or null.
const char *TALON_NULLABLE tl_macho_restriction(const tl_image_state *state);

// macho_debug.c

/// The matching slice of the image's dSYM bundle, or no bytes.
tl_bytes tl_macho_debug_binary(tl_image_state *state);
talon_status tl_macho_dwarf_section(tl_image_state *state, const char *name, tl_bytes *bytes,
                                    talon_error *TALON_NULLABLE error);

TALON_END

#endif
