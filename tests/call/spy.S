// The link that callee_test.c reads frames from.
#include "arch/frame.h"

TL_STEP spy_enter, TL_SYMBOL(spy_run)

#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
