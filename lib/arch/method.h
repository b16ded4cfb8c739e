// The cheapest call of Swift code from C.
#ifndef TL_ARCH_METHOD_H
#define TL_ARCH_METHOD_H

#include <talon/base.h>

TALON_BEGIN

/// Calls a method that takes nothing but self, such as a destructor. On arm64e `code` is signed as a C function
/// pointer.
void tl_method_call(void *self, const void *code);

TALON_END

#endif
