// Pages for the code that Talon makes: moved instructions and landings. They are never writable between commits, so
// new code waits in a list for the next one. The caller holds tl_lock().
#ifndef TL_PATCH_SPACE_H
#define TL_PATCH_SPACE_H

#include "arch/writer.h"

TALON_BEGIN

/// Sets aside `size` bytes, for ever, that start within `reach` and if possible close to `near`. A reach of less than
/// a megabyte is for a landing; any other gives an address aligned for moved code. Fails with TALON_ERROR_UNPATCHABLE,
/// and no message, if there is no room.
talon_status tl_space_take(size_t size, uintptr_t near, tl_interval reach, uintptr_t *address,
                           talon_error *TALON_NULLABLE error);

/// A buffer for the bytes that the next commit puts at `address`, valid until the next call. Null if memory runs out.
uint8_t *TALON_NULLABLE tl_space_stage(uintptr_t address, size_t size);

typedef struct tl_staged {
    uintptr_t address;
    size_t size;
    const uint8_t *bytes;
} tl_staged;

/// False past the last.
bool tl_space_staged(size_t index, tl_staged *staged);

/// Says that all the staged code has been written.
void tl_space_written(void);

TALON_END

#endif
