// Whether a function takes anything in the self register, which is all that shows a struct's method to be `mutating`.
#ifndef TL_ARCH_SELF_USE_H
#define TL_ARCH_SELF_USE_H

#include "arch/code.h"

TALON_BEGIN

typedef enum tl_self_use {
    TL_SELF_READ,      ///< It reads the register before it writes it.
    TL_SELF_UNREAD,    ///< It writes it first, or never names it and calls nothing.
    TL_SELF_PASSED_ON, ///< It calls something with the register as it came.
} tl_self_use;

/// Goes through the function that fills `code` in address order, and knows the moves, loads and stores that compilers
/// write.
tl_self_use tl_code_self_use(const tl_text_view *code);

TALON_END

#endif
