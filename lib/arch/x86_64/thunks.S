// Whole pages of thunks. Each sets r11 and nothing else. Only copies and second mappings of them run.
#ifdef __x86_64__
#include "../frame.h"
#include "../thunks.h"

    .text
    .p2align 12
TL_FUNCTION tl_thunk_template
    .set Lindex, 0
    .rept TL_THUNK_COUNT
1:  TL_LANDING_PAD
    leaq 1b + TL_THUNK_RECORDS + Lindex * (TL_THUNK_STRIDE - TL_THUNK_SIZE)(%rip), %r11
    jmpq *(%r11)
    .p2align 4, 0xcc
    .set Lindex, Lindex + 1
    .endr
TL_END tl_thunk_template

#endif
#ifdef __ELF__
.section .note.GNU-stack, "", %progbits
#endif
