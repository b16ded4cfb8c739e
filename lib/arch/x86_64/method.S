// See arch/method.h.
#ifdef __x86_64__
#include "../frame.h"

// rdi: self, which goes in r13. rsi: the code.
TL_FUNCTION tl_method_call
    TL_LANDING_PAD
    pushq %r13
    .cfi_def_cfa_offset 16
    .cfi_offset %r13, -16
    movq %rdi, %r13
    callq *%rsi
    popq %r13
    .cfi_def_cfa_offset 8
    retq
TL_END tl_method_call

#endif
#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
