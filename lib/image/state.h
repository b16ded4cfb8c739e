// The inside of an image, and what the reader of a format owes the rest of this folder.
#ifndef TL_IMAGE_STATE_H
#define TL_IMAGE_STATE_H

#include "image/fixups.h"
#include "image/image.h"
#include "image/mapping.h"

#include <stdatomic.h>

TALON_BEGIN

typedef struct tl_image_state tl_image_state;

/// The parts of an image that are read on first use.
typedef enum tl_stage {
    TL_STAGE_SECTIONS,
    TL_STAGE_SWIFT_VERSION,
    TL_STAGE_DYNAMIC_SYMBOLS,
    TL_STAGE_ALL_SYMBOLS,
    TL_STAGE_FUNCTIONS,
    TL_STAGE_IMPORT_INDEX,
    TL_STAGE_DEBUG_FILE,
} tl_stage;

/// An array of ELF or Mach-O symbol records, and the indexes over it.
typedef struct tl_symbol_table {
    const tl_image *TALON_NULLABLE image;
    const uint8_t *TALON_NULLABLE records;
    size_t count;
    tl_bytes strings;
    atomic_uint name_lookups, address_lookups;
    _Atomic(struct tl_name_index *) by_name;
    _Atomic(struct tl_address_index *) by_address;
} tl_symbol_table;

typedef bool tl_import_visitor(const tl_import *import, void *TALON_NULLABLE context);

/// The loaders run under the lock. One that returns false ran out of memory, and will be run again. None calls the
/// loader.
typedef struct tl_format {
    bool (*load_sections)(tl_image_state *state); ///< Fills `sections`, `code` and `has_swift`.
    bool (*load_swift_version)(tl_image_state *state);
    bool (*load_dynamic_symbols)(tl_image_state *state); ///< Fills `exports` and `imports`.
    bool (*load_all_symbols)(tl_image_state *state);     ///< Fills `symbols` and `has_local_symbols`.
    bool (*load_functions)(tl_image_state *state);       ///< Sets `function_count`.
    tl_address (*function_start)(const tl_image_state *state, size_t index);
    uint64_t (*function_size)(const tl_image_state *state, size_t index); ///< 0 if the record is damaged.
    void (*each_import)(tl_image_state *state, tl_import_visitor *visit, void *TALON_NULLABLE context);
    const char *TALON_NULLABLE (*TALON_NONNULL needed)(const tl_image_state *state, size_t index);
    /// Finds the DWARF section called `name`, such as "debug_info". It may be absent.
    talon_status (*dwarf_section)(tl_image_state *state, const char *name, tl_bytes *bytes,
                                  talon_error *TALON_NULLABLE error);
} tl_format;

typedef struct tl_elf_state {
    const struct tl_elf_segment *TALON_NULLABLE program_headers;
    size_t program_header_count;
    tl_bytes dynamic, build_id, unwind_table;
    tl_address unwind_header;
    uint64_t file_identity; ///< Of a live image's file, once it has been opened through the system; else 0.
} tl_elf_state;

typedef struct tl_macho_state {
    tl_bytes commands;
    tl_bytes link_edit;
    uint64_t link_edit_offset;
    uint64_t commands_hash; ///< Of a live image. It tells one build from another, since they hold its UUID.
    bool has_page_zero;
    bool section_is_code[256]; ///< By a symbol's section number.
    uint8_t code_section;      ///< The number of one such section.
    TL_ARRAY(tl_address) function_starts;
} tl_macho_state;

enum {
    TL_CODE_RUN_LIMIT = 16 ///< Later runs of code are joined to the last.
};

struct tl_image_state {
    tl_image image;
    const tl_format *TALON_NULLABLE format;
    tl_memory own; ///< A bounded view of this image alone, also when it is live.
    tl_fixups fixups;
    tl_bytes file;          ///< The whole binary. A live ELF image maps it on first use, if it can.
    tl_bytes debug_file;    ///< A mapping of the separate debug file, if one is found.
    TL_ARRAY(void *) owned; ///< Blocks that are freed with the image.
    atomic_uint stages_done;

    tl_range sections[TL_SECTION_COUNT];
    tl_range code[TL_CODE_RUN_LIMIT];
    size_t code_count;
    bool has_swift;
    unsigned swift_version;

    tl_symbol_table symbols, exports, imports;
    bool has_local_symbols;
    size_t function_count;

    atomic_uint import_lookups;
    const tl_import *TALON_NULLABLE got; ///< In address order, once it is indexed.
    size_t got_count;

    struct tl_debug_index *TALON_NULLABLE debug_index;
    void (*TALON_NULLABLE free_debug_index)(struct tl_debug_index *index);

    tl_elf_state elf;
    tl_macho_state macho;
};

/// One recursive lock guards all that is filled in late, and the list of live images.
void tl_image_lock(void);
void tl_image_unlock(void);

void tl_image_init(tl_image_state *state, const char *path);
void tl_image_destroy(tl_image_state *state);

static inline bool tl_image_has_done(const tl_image_state *state, tl_stage stage) {
    return atomic_load_explicit(&state->stages_done, memory_order_acquire) >> stage & 1;
}

bool tl_image_run_stage(tl_image_state *state, tl_stage stage, bool (*load)(tl_image_state *state));

/// Runs `load` while no thread can unload the live image. False if it is gone. Call it with the lock held.
bool tl_image_while_loaded(tl_image_state *state, bool (*load)(tl_image_state *state));

/// Runs `load` unless it has succeeded before.
static inline bool tl_image_once(tl_image_state *state, tl_stage stage, bool (*load)(tl_image_state *state)) {
    return tl_image_has_done(state, stage) || tl_image_run_stage(state, stage, load);
}

static inline void tl_image_need_sections(tl_image_state *state) {
    tl_image_once(state, TL_STAGE_SECTIONS, state->format->load_sections);
}

/// Hands `block` to the image, which frees it at its end. On failure, or given null, it frees it now and returns null.
void *TALON_NULLABLE tl_image_keep(tl_image_state *state, void *TALON_NULLABLE block);

/// Publishes segments that the image already keeps.
void tl_image_set_segments(tl_image_state *state, const tl_segment *segments, size_t count);

/// `size` bytes of the image's own segments. Their `start` is null unless all are there.
tl_bytes tl_image_bytes(const tl_image_state *state, tl_address address, uint64_t size);

/// A cursor from `address` to the end of its segment.
tl_cursor tl_image_cursor(const tl_image_state *state, tl_address address);

/// Records a section if its name, which need not be terminated, is one of the known ones and its bytes are there.
void tl_image_add_section(tl_image_state *state, const char *name, size_t length, tl_range range);

void tl_image_add_code(tl_image_state *state, tl_range range);

/// Notes the first thing found wrong with a file's loader tables.
static inline void tl_image_note_damage(tl_image_state *state, const char *what) {
    if (!state->image.damage)
        state->image.damage = what;
}

/// Fails with the message for a file that ends before its `part` does.
talon_status tl_fail_cut_short(talon_error *TALON_NULLABLE error, const char *path, const char *part);

/// Fails with the message for a file whose `part` makes no sense.
talon_status tl_fail_nonsense(talon_error *TALON_NULLABLE error, const char *path, const char *part);

/// Fails with the message for a valid file that is `what`, such as "a 32-bit ELF file".
talon_status tl_fail_foreign(talon_error *TALON_NULLABLE error, const char *path, const char *what);

/// Finds a symbol of a set by its exact name.
bool tl_symbols_find(const tl_image *image, talon_symbol_set set, const char *name, tl_image_symbol *symbol);

/// The first address after `address` at which a defined symbol starts, or UINT64_MAX.
tl_address tl_symbols_next_start(const tl_image *image, tl_address address);

void tl_symbol_table_set(tl_symbol_table *table, const tl_image *image, tl_bytes records, tl_bytes strings);
void tl_symbol_table_free(tl_symbol_table *table);

TALON_END

#endif
