// The values of an Objective-C message, as text. No pointer is followed.
#ifndef TL_TRACE_DESCRIBE_MESSAGE_H
#define TL_TRACE_DESCRIBE_MESSAGE_H

#include "arch/frame.h"
#include "base/text.h"

TALON_BEGIN

/// Appends the receiver and the arguments of a method with the type encoding `types`.
void tl_describe_message(tl_text *text, const char *types, const tl_frame *entry);

/// Appends nothing for a method with no result.
void tl_describe_message_result(tl_text *text, const char *types, const tl_frame *entry, const tl_frame *exit);

TALON_END

#endif
