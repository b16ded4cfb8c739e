// The functions of forms_*.S. Each takes two integers and returns one, and each starts in its own way.
#ifndef TESTS_PATCH_FORMS_H
#define TESTS_PATCH_FORMS_H

#ifdef __ASSEMBLER__

// clang-format off
#ifdef __APPLE__
#define TABLE_SECTION .section __DATA, __forms
#define C(name) _##name
#define NAMED _\name
#else
#define TABLE_SECTION .section .data.forms, "aw"
#define C(name) name
#define NAMED \name
#endif

.macro LABEL name
    .globl NAMED
NAMED:
.endm

// A function that every test of forms takes. `fires` is how often a hook fires for a first argument of 3.
.macro FORM name, fires = 1, align = 4
    .data
91: .asciz "\name"
    TABLE_SECTION
    .quad 91b, NAMED, \fires
    .text
    .p2align \align
    LABEL \name
.endm

.macro FORMS_BEGIN
    TABLE_SECTION
    .p2align 3
    LABEL forms
    .text
.endm

.macro FORMS_END
    TABLE_SECTION
    .quad 0, 0, 0
#ifdef __ELF__
    .section .note.GNU-stack, "", %progbits
#endif
.endm
// clang-format on

#else

typedef long function(long, long);

typedef struct form {
    const char *name;
    function *code;
    long fires;
} form;

/// It ends with one that has no name.
extern const form forms[];

/// `framed` adds its arguments after the usual prologue, and `leaf` does with none. The `calls_` ones call
/// form_callback() in their first bytes, and `relinked` jumps to `plus_one` with its first instruction.
function framed, leaf, calls_first, relinked, relinked_loop, plus_one, plus_two, form_callback;
function loops_around_call;
#ifdef __x86_64__
/// `cramped` can be diverted only over several instructions.
function cramped, needs_island, tiny_first, tiny_second, tiny_third, unknown_instruction, breakpoint, calls_early;
#else
function starts_with_call, starts_with_indirect_call, gives_link_register, call_with_x9;
#endif

#endif
#endif
