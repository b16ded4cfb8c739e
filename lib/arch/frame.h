// The registers of one Swift call, saved in memory. C and assembly both include this file.
//
// The layout is the same for every CPU, so a lowering made for one CPU can be described on another.
//
//           gpr                      indirect  self  error  context  result_gpr      fpr      result_fpr
//   x86-64  rdi rsi rdx rcx r8 r9    rax       r13   r12    r14      rax rdx rcx r8  xmm0-7   xmm0-3, and x87
//   arm64   x0-x7                    x8        x20   x21    x22      x0-x3           v0-v7    v0-v3
//
// An async function returns by calling its continuation: the results then arrive as arguments, and the error in self.
#ifndef TL_ARCH_FRAME_H
#define TL_ARCH_FRAME_H

#define TL_FRAME_GPR 0
#define TL_FRAME_INDIRECT 64
#define TL_FRAME_SELF 72
#define TL_FRAME_ERROR 80
#define TL_FRAME_CONTEXT 88
#define TL_FRAME_STACK 96
#define TL_FRAME_X87_COUNT 104
#define TL_FRAME_RESULT_GPR 112
#define TL_FRAME_FPR 144
#define TL_FRAME_RESULT_FPR 272
#define TL_FRAME_X87 336
#define TL_FRAME_SIZE 368

#ifdef __ASSEMBLER__

// Both files define the same macros. A frame lies `at` bytes from the register `base`, and is 16-byte aligned.
//
//   TL_FUNCTION name ... TL_END name      a hidden global function, with its unwind record; no landing pad
//   TL_LANDING_PAD                        starts code that an indirect branch reaches
//   TL_PUSH_FRAME                         pushes a frame record and sets the frame pointer, with the unwind rules
//   TL_SAVE_ARGUMENTS base, at            gpr, fpr, indirect, self, error, context; the caller fills in `stack`
//   TL_LOAD_ARGUMENTS base, at            gpr, fpr, indirect
//   TL_LOAD_SWIFT_REGISTERS base, at      self, error, context. C preserves these, so only a change needs a load
//   TL_SAVE_RESULTS base, at              result_gpr, result_fpr, error, and x87, which it empties. Changes rax, r10
//   TL_LOAD_RESULTS base, at              result_gpr, result_fpr and x87, but not error
//
// None of them changes the scratch registers r11, x16 and x17. TL_SYMBOL(name) is the assembler's name of a C symbol.
//
//   TL_STEP name, function                a Swift function, sync or async, whose body is C: see tl_step
//   TL_ASYNC_RETURN                       returns from an async function that has no arguments on the stack
#ifdef __APPLE__
#define TL_SYMBOL(name) _##name
#else
#define TL_SYMBOL(name) name
#endif

// clang-format off
.macro TL_FUNCTION name
    .text
    .p2align 4
#ifdef __APPLE__
    .globl _\name
    .private_extern _\name
_\name:
#else
    .globl \name
    .hidden \name
    .type \name, %function
\name:
#endif
    .cfi_startproc
.endm

.macro TL_END name
    .cfi_endproc
#ifndef __APPLE__
    .size \name, . - \name
#endif
.endm
// clang-format on

#ifdef __x86_64__
#include "x86_64/frame.h"
#else
#include "arm64/frame.h"
#endif

#else

#include <talon/base.h>

TALON_BEGIN

typedef struct tl_vector {
    _Alignas(16) uint8_t bytes[16];
} tl_vector;

typedef struct tl_frame {
    uint64_t gpr[8];
    uint64_t indirect; ///< Where an indirect result goes.
    uint64_t self;
    uint64_t error;
    uint64_t context;              ///< The async context.
    uint8_t *TALON_NULLABLE stack; ///< The first argument on the stack.
    uint64_t x87_count;            ///< How many of `x87` hold results.
    uint64_t result_gpr[4];
    tl_vector fpr[8];
    tl_vector result_fpr[4];
    tl_vector x87[2];
} tl_frame;

_Static_assert(offsetof(tl_frame, indirect) == TL_FRAME_INDIRECT && offsetof(tl_frame, self) == TL_FRAME_SELF &&
                   offsetof(tl_frame, error) == TL_FRAME_ERROR && offsetof(tl_frame, context) == TL_FRAME_CONTEXT &&
                   offsetof(tl_frame, stack) == TL_FRAME_STACK && offsetof(tl_frame, x87_count) == TL_FRAME_X87_COUNT &&
                   offsetof(tl_frame, result_gpr) == TL_FRAME_RESULT_GPR && offsetof(tl_frame, fpr) == TL_FRAME_FPR &&
                   offsetof(tl_frame, result_fpr) == TL_FRAME_RESULT_FPR && offsetof(tl_frame, x87) == TL_FRAME_X87 &&
                   sizeof(tl_frame) == TL_FRAME_SIZE,
               "the assembler's offsets are those of tl_frame");

/// What the C function of a TL_STEP returns. It takes the saved frame, and what r11 or x17 held.
typedef struct tl_step {
    /// The bare address to jump to, with the argument registers of the frame. Null returns its results and error.
    const void *TALON_NULLABLE code;
    size_t popped; ///< Bytes of stack arguments that an async function drops before the jump.
} tl_step;

/// Calls `code`, a Swift function, with the argument registers of `frame`, and stores the results and the error there.
/// `stack_size` bytes, a multiple of 8, are copied from `frame->stack`. `frame->x87_count` says how many x87 results
/// to expect. On arm64e `code` is signed as a C function pointer.
///
/// It also starts an async function, and then returns when the task suspends or ends.
void tl_frame_call(tl_frame *frame, const void *code, size_t stack_size);

/// A leaner tl_frame_call(), for a function that is not async and has at most eight bytes in any register. Its stack
/// arguments follow the frame in memory. `shape` is their size, plus 1 if it uses vector registers. Returns the error.
uint64_t tl_frame_call_scalars(tl_frame *frame, const void *code, size_t shape);

TALON_END

#endif
#endif
