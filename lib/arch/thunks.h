// The layout of a block of thunks. Assembly includes this file too.
//
// Thunk `i` is at `i * TL_THUNK_SIZE` and its record at `TL_THUNK_RECORDS + i * TL_THUNK_STRIDE`, both from the start
// of the block, so any copy or second mapping of the precompiled code works.
#ifndef TL_ARCH_THUNKS_H
#define TL_ARCH_THUNKS_H

#define TL_THUNK_COUNT 1024
#define TL_THUNK_SIZE 16
#define TL_THUNK_STRIDE 64
#define TL_THUNK_RECORDS 65536 // The largest page size.

#ifndef __ASSEMBLER__
#include <stdint.h>

extern const uint8_t tl_thunk_template[TL_THUNK_COUNT * TL_THUNK_SIZE] __attribute__((visibility("hidden")));
#endif

#endif
