#include "forms.h"
#ifdef __APPLE__
#define PAGE(name) name@PAGE
#define OFFSET(name) name@PAGEOFF
#else
#define PAGE(name) name
#define OFFSET(name) :lo12:name
#endif
FORMS_BEGIN
    .data
    .p2align 4
number: .quad 1000

    .text
    .p2align 4
LABEL plus_one
    add x0, x0, #1
    ret
LABEL plus_two
    add x0, x0, #2
    ret

FORM framed
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    add x0, x0, x1
    ldp x29, x30, [sp], #16
    ret
FORM leaf
    add x0, x0, x1
    ret
FORM only_returns, 1, 2
    ret
FORM after_bti, 1, 2
    hint #34
    sub x0, x0, x1
    ret
FORM after_paciasp
    hint #25
    stp x29, x30, [sp, #-16]!
    mul x0, x0, x1
    ldp x29, x30, [sp], #16
    hint #29
    ret
FORM after_pacibsp
    hint #27
    stp x29, x30, [sp, #-16]!
    mul x0, x0, x0
    ldp x29, x30, [sp], #16
    hint #31
    ret
FORM takes_page
    adrp x8, PAGE(number)
    ldr x0, [x8, OFFSET(number)]
    ret
FORM takes_address
    adr x8, 1f
    ldr x0, [x8]
    ret
    .p2align 4
1:  .quad -12345, 678
FORM loads_word
    ldr w0, 1b
    ret
FORM loads_signed_word
    ldrsw x0, 1b
    ret
FORM loads_pointer
    ldr x0, 1b
    ret
FORM loads_float
    ldr s0, 1b
    fmov w0, s0
    ret
FORM loads_double
    ldr d0, 1b
    fmov x0, d0
    ret
FORM loads_vector
    ldr q0, 1b
    mov x0, v0.d[1]
    ret
FORM prefetches
    prfm pldl1keep, 1b
    ret
FORM branches_if_zero
    cbz x0, 2f
    mov x0, #5
    ret
2:  mov x0, #6
    ret
FORM branches_on_bit
    tbnz x0, #1, 2f
    mov x0, #7
    ret
2:  mov x0, #8
    ret
FORM relinked
    b C(plus_one)
FORM calls_first
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -8
    .cfi_offset x29, -16
    bl C(form_callback)
    ldp x29, x30, [sp], #16
    ret
    .cfi_endproc
FORM loops_to_entry
2:  add x1, x1, x0
    subs x0, x0, #1
    b.gt 2b
    mov x0, x1
    ret
FORM loops_to_entry_after_bti
    hint #34
2:  cmp x0, #0
    b.le 3f
    adrp x8, PAGE(number)
    ldr x8, [x8, OFFSET(number)]
    add x1, x1, x8
    sub x0, x0, #1
    b 2b
3:  mov x0, x1
    b C(plus_two)
FORM relinked_loop
2:  subs x0, x0, #1
    b.ge 2b
    b C(plus_one)
FORM recurses, 4
    stp x19, x30, [sp, #-16]!
    mov x19, x0
    subs x0, x0, #1
    b.lt 2f
    bl C(recurses)
    add x0, x0, x19
2:  ldp x19, x30, [sp], #16
    ret
FORM recurses_by_tail_call, 4
    add x1, x1, x0
    stp x29, x30, [sp, #-16]!
    subs x0, x0, #1
    b.lt 2f
    ldp x29, x30, [sp], #16
    b C(recurses_by_tail_call)
2:  mov x0, x1
    ldp x29, x30, [sp], #16
    ret

// These start with a call, so their callers keep their own return address in x9. Each gives its link register.
    .p2align 4
LABEL starts_with_call
    bl 2f
    br x9
2:  mov x0, x30
    ret
LABEL starts_with_indirect_call
    blr x1
    br x9
LABEL gives_link_register
    mov x0, x30
    ret
// Calls its first argument with x9 set.
LABEL call_with_x9
    mov x9, x30
    br x0

LABEL loops_around_call
2:  mov x9, x30
    bl C(plus_one)
    mov x30, x9
    cbnz x0, 2b
    ret
FORMS_END
