// Thunks: code that puts the address of its record in r11 or x17, and jumps through the record's first word.
//
// A thunk changes no flag and no other register, but for x16 on arm64. Thunks are precompiled, so they work where code
// cannot be written, and they are never unmapped. All addresses here are bare, also on arm64e.
#ifndef TL_PATCH_THUNK_H
#define TL_PATCH_THUNK_H

#include "base/error.h"

TALON_BEGIN

enum {
    TL_THUNK_RECORD_SIZE = 64
};

typedef struct tl_thunk {
    const void *code;
    void *record; ///< Writable, zeroed and aligned to its size. It lies within 256 KB of `code`.
} tl_thunk;

/// Makes a thunk that can be called as soon as its record is filled in. If `near` is not null, a direct call or jump
/// within 16 MB of it reaches the thunk, and a load there reaches the record, unless no memory is free there.
/// An entry reaches it even then, through a landing. Any thread may call it.
talon_status tl_thunk_allocate(const void *TALON_NULLABLE near, tl_thunk *thunk, talon_error *TALON_NULLABLE error);

/// False if a thunk that is asked for near `near` would have to be far away.
bool tl_thunk_has_room(const void *near);

/// The record of the thunk whose code is at `code`, or null if that is not a thunk.
void *TALON_NULLABLE tl_thunk_record(const void *TALON_NULLABLE code);

TALON_END

#endif
