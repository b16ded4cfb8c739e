#include "forms.h"
FORMS_BEGIN
    .data
    .p2align 4
number: .quad 1000, 0
pointer: .quad C(plus_one)

    .text
    .p2align 4
LABEL plus_one
    leaq 1(%rdi), %rax
    ret
    .p2align 4
LABEL plus_two
    leaq 2(%rdi), %rax
    ret

FORM framed
    pushq %rbp
    movq %rsp, %rbp
    pushq %r15
    pushq %rbx
    leaq (%rdi, %rsi), %rax
    popq %rbx
    popq %r15
    popq %rbp
    ret
FORM leaf
    movq %rdi, %rax
    addq %rsi, %rax
    ret
FORM after_endbr64
    endbr64
    pushq %rbp
    movq %rsp, %rbp
    leaq (%rdi, %rsi, 2), %rax
    popq %rbp
    ret
FORM loads_relative
    movq number(%rip), %rax
    addq %rdi, %rax
    ret
FORM takes_address
    pushq %rbx
    leaq number(%rip), %rbx
    movq (%rbx), %rax
    popq %rbx
    ret
FORM compares_relative_with_constant
    cmpq $1000, number(%rip)
    sete %al
    movzbl %al, %eax
    ret
FORM loads_vector
    movdqa number(%rip), %xmm0
    movq %xmm0, %rax
    ret
FORM keeps_flags_for_later
    cmpq %rsi, %rdi
    movq %rdi, %rax
    cmovlq %rsi, %rax
    ret
FORM branches_short
    testl %edi, %edi
    je 1f
    leaq 5(%rdi), %rax
    ret
1:  movl $7, %eax
    ret
FORM branches_far
    testl %edi, %edi
    {disp32} jne C(plus_two)
    movl $9, %eax
    ret
FORM branches_if_rcx_is_zero
    movl %edi, %ecx
    jrcxz 1f
    movl $4, %eax
    ret
1:  movl $6, %eax
    ret
FORM jumps_short
    jmp 1f
2:  ret
1:  leaq 8(%rdi), %rax
    testq %rax, %rax
    jne 2b
    ret
FORM relinked
    {disp32} jmp C(plus_one)
FORM jumps_through_cell
    jmpq *pointer(%rip)
FORM calls_first
    .cfi_startproc
    pushq %rax
    .cfi_def_cfa_offset 16
    call C(form_callback)
    popq %rcx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
FORM calls_through_cell
    pushq %rax
    callq *pointer(%rip)
    popq %rcx
    ret
FORM loops_to_entry
    addq %rdi, %rsi
    decq %rdi
    jg C(loops_to_entry)
    movq %rsi, %rax
    ret
FORM loops_to_entry_after_endbr64
    endbr64
1:  addq %rdi, %rsi
    decq %rdi
    jg 1b
    movq %rsi, %rax
    ret
FORM loops_to_entry_from_afar
2:  testq %rdi, %rdi
    jle 1f
    jmp 3f
1:  pushq %rax
    movq %rsi, %rdi
    call C(plus_one)
    popq %rcx
    ret
    .fill 200, 1, 0xf8
3:  addq number(%rip), %rsi
    decq %rdi
    testb $1, %dil
    je 2b
    incq %rsi
    jmp 2b
FORM loops_into_first_bytes
    xorl %eax, %eax
1:  addq %rdi, %rax
    decq %rdi
    jg 1b
    ret
FORM loops_after_frame
    pushq %rbp
    movq %rsp, %rbp
1:  addq %rdi, %rsi
    decq %rdi
    jg 1b
    movq %rsi, %rax
    popq %rbp
    ret
FORM relinked_loop
2:  decq %rdi
    {disp32} jl C(plus_one)
    jmp 2b
FORM recurses, 4
    pushq %rbx
    movq %rdi, %rbx
    xorl %eax, %eax
    decq %rdi
    jl 1f
    call C(recurses)
    addq %rbx, %rax
1:  popq %rbx
    ret
FORM recurses_by_tail_call, 4
    pushq %rbp
    movq %rsp, %rbp
    addq %rdi, %rsi
    decq %rdi
    jl 1f
    popq %rbp
    jmp C(recurses_by_tail_call)
1:  movq %rsi, %rax
    popq %rbp
    ret
FORM short_before_padding
    movl %edi, %eax
    ret

// As -Osize packs them, with no padding in reach of a short jump.
    .p2align 4
    .fill 160, 1, 0xf8
FORM tiny_first, 1, 0
    movl %esi, %eax
    ret
FORM tiny_second, 1, 0
    movq %rdi, %rax
    ret
FORM tiny_third, 1, 0
    movl %edi, %eax
    ret
FORM after_tiny, 1, 0
    leaq 77(%rdi, %rsi), %rax
    ret
    .fill 160, 1, 0xf8
// What its jump would keep points into this very code.
FORM cramped, 1, 0
    movl %edi, %eax
    .byte 0x05, 0, 0, 0, 0 // add $0, %eax
    addl %esi, %eax
    ret
    .fill 160, 1, 0xf8
    ret
// Its loop keeps all but two bytes, and those point into this very code, so only an island will do.
FORM needs_island
    xorl %eax, %eax
1:  .byte 0x05, 0, 0, 0, 0
    addq %rdi, %rax
    decq %rdi
    jg 1b
    ret
    .p2align 4, 0xcc
    .fill 16, 1, 0xcc

// The return address of its call is its fourth byte. It calls its second argument.
    .p2align 4
LABEL calls_early
    pushq %rax
    callq *%rsi
    popq %rcx
    incq %rax
    ret
    .p2align 4, 0xcc
LABEL loops_around_call
1:  pushq %rdi
    call C(plus_one)
    popq %rdi
    decq %rdi
    jg 1b
    ret
    .p2align 4
LABEL unknown_instruction
    pushq %rax
    .byte 0x06
    ret
    .p2align 4
LABEL breakpoint
    int3
    movq %rsp, %rbp
    ret
FORMS_END
