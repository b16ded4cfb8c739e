// One step of a chain, as the code that runs it sees it. Assembly may include this file.
#ifndef TL_HOOK_LINK_H
#define TL_HOOK_LINK_H

#define TL_LINK_NEXT 8
#define TL_LINK_DATA 16

#ifndef __ASSEMBLER__

#include <talon/base.h>

TALON_BEGIN

enum {
    TL_LINK_DATA_WORDS = 4
};

/// A link's memory is never unmapped. Some time after its removal it may be used again, but only for the same function
/// and the same `code`, so a thread that is still inside finds other `data`, and never another convention.
typedef struct tl_link {
    /// Entered with every register and the stack as the caller left them, and this link in r11 or x17.
    const void *TALON_NULLABLE code;
    /// The rest of the chain: call it or jump to it like the function itself. It stays callable after removal. For an
    /// async function it is code that needs no more context than the original does.
    const void *TALON_NULLABLE next;
    void *TALON_NULLABLE data[TL_LINK_DATA_WORDS];
} tl_link;

TALON_END

#endif
#endif
