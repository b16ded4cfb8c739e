// What the loader would write into a file's pointers. Each format's reader fills in the parts that it has.
#ifndef TL_IMAGE_FIXUPS_H
#define TL_IMAGE_FIXUPS_H

#include "base/array.h"
#include "base/map.h"
#include "image/memory.h"

TALON_BEGIN

/// A place in a non-PIE executable that stands for another image's symbol: a copied variable, or a function's stub.
typedef struct tl_stand_in {
    tl_range range;
    const char *symbol;
} tl_stand_in;

typedef struct tl_fixups {
    // Single pointers: ELF relocations and Mach-O bind opcodes.
    TL_ARRAY(tl_pointer) values;
    tl_map value_index; ///< From a pointer's address to its place in `values`.

    // The leading relative relocations of ELF, which linkers sort, are searched where they lie.
    const struct tl_elf_relocation *TALON_NULLABLE sorted;
    size_t sorted_count;
    TL_ARRAY(tl_stand_in) stand_ins; ///< In address order.

    // Mach-O chains, whose links are decoded as they are read.
    uint8_t *TALON_NULLABLE is_link; ///< A bit for each four bytes from `file_start`.
    const uint8_t *TALON_NULLABLE file_start;
    unsigned chain_format;
    tl_address header;
    TL_ARRAY(tl_pointer) chain_imports;
} tl_fixups;

enum {
    TL_CHAIN_GRAIN = 4 ///< The least distance between two links.
};

/// Says what the pointer at `address` becomes. False when memory runs out.
bool tl_fixups_set(tl_fixups *fixups, tl_address address, tl_pointer value);

/// Whether the word at `bytes`, which must lie in the file, is a link of a chain.
static inline bool tl_fixups_is_link(const tl_fixups *fixups, const uint8_t *bytes) {
    if (!fixups->is_link)
        return false;
    const size_t offset = (size_t)(bytes - fixups->file_start), grain = offset / TL_CHAIN_GRAIN;
    return offset % TL_CHAIN_GRAIN == 0 && (fixups->is_link[grain / 8] >> grain % 8 & 1);
}

void tl_fixups_free(tl_fixups *fixups);

TALON_END

#endif
