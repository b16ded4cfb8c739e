// Whole pages of thunks. Each sets x17 and x16. Only copies and second mappings of them run.
#ifdef __aarch64__
#include "../frame.h"
#include "../thunks.h"

    .text
    .p2align 14
TL_FUNCTION tl_thunk_template
    .set Lindex, 0
    .rept TL_THUNK_COUNT
    hint #38 // bti jc
    adr x17, . + TL_THUNK_RECORDS + Lindex * (TL_THUNK_STRIDE - TL_THUNK_SIZE) - 4
    ldr x16, [x17]
    br x16
    .set Lindex, Lindex + 1
    .endr
TL_END tl_thunk_template

#endif
#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
