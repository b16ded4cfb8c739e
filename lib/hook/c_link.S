// The code of a link whose body is a C handler.
#include "../arch/frame.h"

TL_STEP tl_handler_link, TL_SYMBOL(tl_handler_link_run)

#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
