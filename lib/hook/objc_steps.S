// Objective-C methods whose bodies are C.
#include "../arch/frame.h"

TL_STEP tl_objc_dealloc_link, TL_SYMBOL(tl_objc_dealloc_step)
TL_STEP tl_objc_bridge_entry, TL_SYMBOL(tl_objc_bridge_step)

#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
