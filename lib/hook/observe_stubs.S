// The link code of observers, and of the watcher of new images.
#include "hook/wrap.h"

TL_WRAP_STUB tl_observe_entry, TL_SYMBOL(tl_observe_enter)

#ifndef __APPLE__
TL_WRAP_STUB tl_loads_entry, tl_loads_enter
#endif

#ifdef __ELF__
    .section .note.GNU-stack, "", %progbits
#endif
