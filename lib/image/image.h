// An executable or library, ELF or Mach-O, opened from a file or loaded in this process.
//
// Every address here is one of `image->memory`. Any thread may call any function. Tables are read on first use, and
// the indexes over them are built only once lookups are frequent, so a single lookup stays cheap and none can fail.

#ifndef TL_IMAGE_IMAGE_H
#define TL_IMAGE_IMAGE_H

#include "arch/code.h"
#include "image/memory.h"

TALON_BEGIN

typedef struct tl_image {
    const tl_memory *memory; ///< The file's own view, or &tl_live_memory.
    const char *path;
    tl_address header; ///< The ELF or Mach-O header.
    uint64_t slide;    ///< An address here, less the address as linked. 0 for a file.
    tl_range extent;   ///< From the lowest segment to the end of the highest.
    const tl_segment *segments;
    size_t segment_count;
    bool is_executable;
    const char
        *TALON_NULLABLE damage; ///< What is wrong with a file's loader tables. Some pointers may then read wrongly.
    struct tl_image_state *state;
} tl_image;

/// The image of an open file. It lives until talon_file_close().
const tl_image *tl_file_image(const talon_file *file);

/// As talon_file_open(), over bytes that the caller keeps alive. `name` is for messages.
talon_status tl_file_open_bytes(const void *bytes, size_t size, const char *name, const char *TALON_NULLABLE arch,
                                talon_file *TALON_NULLABLE *TALON_NONNULL file, talon_error *TALON_NULLABLE error);

/// The libraries that the image names as needed, by `index` from 0. NULL after the last.
const char *TALON_NULLABLE tl_image_needed(const tl_image *image, size_t index);

/// The name by which other images need this one, if it is an ELF library that has one. Otherwise empty.
const char *tl_image_soname(const tl_image *image);

// Segments and sections

const tl_segment *TALON_NULLABLE tl_image_segment_at(const tl_image *image, tl_address address);

typedef enum tl_section_kind {
    TL_SECTION_TYPES,
    TL_SECTION_TYPES2, ///< Types that older runtimes must not see, such as noncopyable ones.
    TL_SECTION_PROTOCOLS,
    TL_SECTION_CONFORMANCES,
    TL_SECTION_FIELDS,
    TL_SECTION_TYPE_REFERENCES,
    TL_SECTION_REFLECTION_STRINGS,
    TL_SECTION_ASSOCIATED_TYPES,
    TL_SECTION_BUILTINS,
    TL_SECTION_CAPTURES,
    TL_SECTION_MULTI_PAYLOAD_ENUMS,
    TL_SECTION_REPLACEMENTS,
    TL_SECTION_OBJC_CLASSES,
    TL_SECTION_OBJC_CATEGORIES,
    TL_SECTION_OBJC_STUB_CATEGORIES, ///< Categories on Swift classes that exist only at run time.
    TL_SECTION_OBJC_PROTOCOLS,
    TL_SECTION_OBJC_SELECTOR_REFERENCES,
    TL_SECTION_OBJC_STUBS, ///< Each loads one selector and goes on to objc_msgSend.
    TL_SECTION_TEXT,
    TL_SECTION_COUNT
} tl_section_kind;

/// The section, all of it readable, or an empty range. It needs no symbols, no section headers and no Swift runtime,
/// and does not depend on the image's constructors having run.
tl_range tl_image_section(const tl_image *image, tl_section_kind kind);

/// Whether the Swift compiler made any part of the image.
bool tl_image_has_swift(const tl_image *image);

/// A version that the image's Swift compiler is at least, as 100 times the major plus the minor; 0 if unknown. Mach-O
/// says it exactly, and ELF only whether it is newer than 6.0.
unsigned tl_image_swift_version(const tl_image *image);

/// The run of instructions that holds `address`: its section where that is known, else its executable segment. Empty
/// for anything else. Linkers often put constants in executable segments, so prefer this to a segment's protection.
tl_range tl_image_code_at(const tl_image *image, tl_address address);

/// The runs of instructions, by `index` from 0, stubs included. Empty after the last.
tl_range tl_image_code(const tl_image *image, size_t index);

/// The run of instructions that holds `address`, for arch/code.h. It is empty if there is none.
tl_text_view tl_image_text_view(const tl_image *image, tl_address address);

// Symbols

typedef struct tl_image_symbol {
    const char *name;   ///< Without Mach-O's leading underscore. Lives as long as the image.
    tl_address address; ///< 0 for an import.
    uint64_t size;      ///< 0 when the table does not say, as in Mach-O. See tl_function_containing().
    bool is_function;
    bool is_global;
    bool is_weak;
} tl_image_symbol;

typedef struct tl_symbol_iterator {
    const struct tl_symbol_table *table;
    size_t next;
    bool wants_imports;
} tl_symbol_iterator;

/// Starts on a set of symbols, in the table's order. TALON_SYMBOLS_DEFINED has the local ones too, unless the image is
/// stripped; they come from its separate debug file if need be. For a live ELF image they are read from disk, and only
/// if the file there is still the one that was loaded.
tl_symbol_iterator tl_symbols_begin(const tl_image *image, talon_symbol_set set);
bool tl_symbols_next(tl_symbol_iterator *iterator, tl_image_symbol *symbol);

/// Goes on to the next symbol whose name starts with the first `length` characters of `prefix`.
bool tl_symbols_next_starting(tl_symbol_iterator *iterator, const char *prefix, size_t length, tl_image_symbol *symbol);

/// Whether the defined symbols include those that the image does not export.
bool tl_image_has_local_symbols(const tl_image *image);

/// Finds a defined symbol by its exact name.
bool tl_symbol_named(const tl_image *image, const char *name, tl_image_symbol *symbol);

/// Counts the symbols that start at `address`, and stores the first `capacity` of them in the table's order.
size_t tl_symbols_at(const tl_image *image, tl_address address, tl_image_symbol *TALON_NULLABLE symbols,
                     size_t capacity);

/// Finds the last symbol that starts at or before `address`, unless its size says that it ends before.
bool tl_symbol_containing(const tl_image *image, tl_address address, tl_image_symbol *symbol);

// Functions

/// Finds the bounds of the function that holds `address`, from symbols, .eh_frame or LC_FUNCTION_STARTS. In Mach-O they
/// include the padding that follows. False when no table covers it, which is common in stripped ELF.
bool tl_function_containing(const tl_image *image, tl_address address, tl_range *function);

/// The first address after `address` at which a symbol or function is known to start, or else the end of its run of
/// code.
tl_address tl_function_next_start(const tl_image *image, tl_address address);

/// The functions of .eh_frame or LC_FUNCTION_STARTS, which stripping leaves, in address order.
size_t tl_function_count(const tl_image *image);
bool tl_function_at_index(const tl_image *image, size_t index, tl_range *function);

// Slots that the loader fills by name

typedef struct tl_import {
    tl_address slot;
    const char *name;
    int64_t addend;
    bool is_got;  ///< Code loads or jumps through the slot. Otherwise it is a pointer in data, such as a vtable.
    bool is_lazy; ///< It may still point to the loader's resolver.
    tl_address definition; ///< Where this same image defines `name`, or 0.
} tl_import;

/// Finds what the GOT slot at `slot` names, whatever it holds now.
bool tl_import_at(const tl_image *image, tl_address slot, tl_import *import);

/// Calls `visit` for each slot that names `name`, or any symbol if that is NULL, until it returns false. A live Mach-O
/// image knows only its GOT slots.
void tl_imports_each(const tl_image *image, const char *TALON_NULLABLE name,
                     bool (*visit)(const tl_import *import, void *TALON_NULLABLE context),
                     void *TALON_NULLABLE context);

TALON_END

#endif
