// Whether a function takes an input in the self register or the indirect result register.
//
// Symbols and metadata do not say that a method is `mutating` or that a struct is resilient, but the code shows both.
#ifndef TL_ARCH_REGISTER_USE_H
#define TL_ARCH_REGISTER_USE_H

#include "arch/code.h"

TALON_BEGIN

typedef enum tl_input_register {
    TL_INPUT_SELF,     ///< r13, x20
    TL_INPUT_INDIRECT, ///< rax, x8
} tl_input_register;

/// From the weakest claim to the strongest.
typedef enum tl_register_use {
    TL_USE_NEVER,     ///< Every path overwrites the register or returns, without reading it.
    TL_USE_PASSED_ON, ///< As that, except that some path calls a function first, which might read it.
    TL_USE_UNKNOWN,   ///< An instruction could not be judged.
    TL_USE_READ,
} tl_register_use;

/// Copies code as the compiler wrote it, whatever has been patched since.
typedef void tl_code_reader(const void *address, size_t size, void *bytes);

typedef struct tl_register_question {
    tl_text_view code;
    tl_code_reader *TALON_NULLABLE read; ///< For live code.
    /// Whether the function at `target` is known to take neither register. It gets `code.context`.
    bool (*ignores)(const void *TALON_NULLABLE context, uint64_t target);
    tl_input_register which;
} tl_register_question;

/// Follows the branches from `entry`, which is in the code.
tl_register_use tl_register_use_at(const tl_register_question *question, uint64_t entry);

TALON_END

#endif
