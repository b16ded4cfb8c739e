// The entry of a function, made ready to be sent elsewhere. A transaction arms and disarms it.
#ifndef TL_PATCH_ENTRY_H
#define TL_PATCH_ENTRY_H

#include "arch/code.h"

TALON_BEGIN

/// There is one for each address, and it lives for ever, so arming it again takes no more memory.
typedef struct tl_entry tl_entry;

/// Works out how to divert the function at `function`, and moves its first instructions. No call changes yet.
///
/// `size` is the function's, with or without the padding after it, or 0 if unknown, which is slower. Fails with
/// TALON_ERROR_UNPATCHABLE and the reason, which does not name the function. Any thread may call it.
talon_status tl_entry_prepare(const void *function, size_t size, tl_entry *TALON_NULLABLE *TALON_NONNULL entry,
                              talon_error *TALON_NULLABLE error);

/// Whether tl_entry_prepare() would take the function at `function` of a file, for either CPU, as far as its code
/// tells.
talon_status tl_entry_check(const tl_text_view *code, uint64_t function, uint64_t size,
                            talon_error *TALON_NULLABLE error);

/// Code that does what the function did, whether or not the entry is armed: a bare address, also on arm64e. Its loops
/// do not pass through the entry, and its recursive calls do.
///
/// Moved code is written in batches: it can run from the next commit of any transaction, before that one's own writes.
const void *tl_entry_original(const tl_entry *entry);

/// Copies this process's code as it would be with no entry armed. Decode this, not the code itself.
void tl_code_read_unarmed(const void *address, size_t size, void *bytes);

TALON_END

#endif
