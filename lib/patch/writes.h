// Carrying out a list of writes, all or none, in whatever pages they fall. The caller holds tl_lock().
#ifndef TL_PATCH_WRITES_H
#define TL_PATCH_WRITES_H

#include "base/array.h"
#include "os/pages.h"

TALON_BEGIN

typedef enum tl_write_kind {
    TL_WRITE_POINTER,     ///< An aligned word of data.
    TL_WRITE_INSTRUCTION, ///< One instruction, or a jump over one, or an aligned word among code.
    TL_WRITE_COVER,       ///< A jump over several instructions, which other threads must leave first.
    TL_WRITE_UNCOVER,     ///< Those instructions again. Threads then enter them, so this cannot be taken back.
    TL_WRITE_VACATED,     ///< Code that nothing leads to any more, once other threads have left it.
    TL_WRITE_BARRIER,     ///< No bytes: every core sees the code written before it ahead of any written after.
} tl_write_kind;

enum {
    TL_WRITE_LIMIT = 15
};

typedef struct tl_write {
    uintptr_t address;
    uint8_t kind; ///< A tl_write_kind.
    uint8_t size;
    uint8_t bytes[TL_WRITE_LIMIT], before[TL_WRITE_LIMIT];
} tl_write;

/// Start with all zeros but `alone`.
typedef struct tl_writes {
    TL_ARRAY(tl_write) list;
    bool alone; ///< No other thread exists.
    bool asking;
    tl_region known[4]; ///< The last answers.
    size_t next_known;
    tl_regions regions;
} tl_writes;

talon_status tl_writes_add(tl_writes *writes, tl_write_kind kind, uintptr_t address, const void *bytes, size_t size,
                           talon_error *TALON_NULLABLE error);

/// The protection of the page that holds `address`; 0 if nothing is mapped there.
talon_status tl_writes_protection(tl_writes *writes, uintptr_t address, unsigned *protection,
                                  talon_error *TALON_NULLABLE error);

/// Writes the staged code of patch/space.h, and then the list in its order.
talon_status tl_writes_apply(tl_writes *writes, talon_error *TALON_NULLABLE error);

void tl_writes_free(tl_writes *writes);

TALON_END

#endif
