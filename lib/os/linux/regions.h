// The file behind a mapping.
#ifndef TL_OS_LINUX_REGIONS_H
#define TL_OS_LINUX_REGIONS_H

#include "os/pages.h"

TALON_BEGIN

typedef struct tl_mapped_file {
    uint64_t offset;
    char path[4096]; ///< It may name another file by now.
} tl_mapped_file;

/// Where the byte at `address` came from. False if not from a file.
bool tl_mapped_file_at(uintptr_t address, tl_mapped_file *file);

TALON_END

#endif
