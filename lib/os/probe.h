// Whether memory can be read, asked without the risk of reading it.
#ifndef TL_OS_PROBE_H
#define TL_OS_PROBE_H

#include <talon/base.h>

TALON_BEGIN

/// Whether the page that holds `address` is readable now. It is one system call, and may change errno.
bool tl_probe_page(uintptr_t address);

static inline bool tl_probe(uintptr_t address, size_t size) {
    const uintptr_t least_page = 4096;
    if (address + size < address)
        return false;
    for (uintptr_t at = address; at < address + size; at = (at | (least_page - 1)) + 1) {
        if (at < least_page || !tl_probe_page(at))
            return false;
    }
    return true;
}

TALON_END

#endif
