// Libraries with no code, made on the spot, through which the ELF loader learns of names.
#ifndef TL_HOOK_STUB_LIBRARY_H
#define TL_HOOK_STUB_LIBRARY_H

#include "base/error.h"

TALON_BEGIN

typedef struct tl_definition {
    const char *name;
    uint64_t address;
} tl_definition;

/// Loads, globally and for good, a library that defines each name as its address. The loader takes it for any library
/// that is later needed as `soname`, which may be empty. Only where the system's libraries are ELF.
talon_status tl_stub_library_load(const char *soname, const tl_definition *TALON_NULLABLE definitions, size_t count,
                                  talon_error *TALON_NULLABLE error);

TALON_END

#endif
