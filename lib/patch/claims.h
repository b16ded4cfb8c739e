// Which bytes of the program each entry may replace, or rests on. A claim lasts as long as its entry, so an entry that
// was prepared can always be armed. The caller holds tl_lock().
#ifndef TL_PATCH_CLAIMS_H
#define TL_PATCH_CLAIMS_H

#include "arch/writer.h"
#include "patch/entry.h"

TALON_BEGIN

typedef struct tl_claim {
    struct tl_claim *TALON_NULLABLE next;
    tl_entry *owner;
    uintptr_t address;
    uint8_t size;     ///< How many bytes are replaced.
    uint8_t span;     ///< Those, and the ones after them that must not change. 0 if lapsed.
    uint8_t borrowed; ///< From `size` up to here, the bytes are those of a supporting plan, which may replace them.
    bool replaced;    ///< Whether they are replaced now.
    uint8_t original[TL_DIVERSION_LIMIT]; ///< All of the span.
} tl_claim;

/// Makes room, so that adding a claim at `address` cannot fail.
bool tl_claim_reserve(uintptr_t address);

void tl_claims_add(tl_claim *claim);

/// Steps through the claims whose spans overlap some bytes.
typedef struct tl_claim_cursor {
    uintptr_t start, end, bucket;
    tl_claim *TALON_NULLABLE next;
} tl_claim_cursor;

tl_claim_cursor tl_claims_over(uintptr_t address, size_t size);

tl_claim *TALON_NULLABLE tl_claims_next(tl_claim_cursor *cursor);

/// Whether no other entry replaces any byte of the claim's span, or rests on one that the claim replaces. A claim
/// in the way that is about other code, which has since been unloaded or relinked, lapses.
bool tl_claim_is_free(const tl_claim *claim);

/// Copies the part that `from` and `to`, which stand for bytes at those addresses, have in common.
static inline void tl_copy_overlap(uint8_t *to, uintptr_t to_address, size_t to_size, const uint8_t *from,
                                   uintptr_t from_address, size_t from_size) {
    const uintptr_t start = to_address > from_address ? to_address : from_address;
    const uintptr_t to_end = to_address + to_size, from_end = from_address + from_size;
    const uintptr_t end = to_end < from_end ? to_end : from_end;
    if (start < end)
        memcpy(to + (start - to_address), from + (start - from_address), end - start);
}

/// Puts back what is replaced now in `bytes`, a copy of the code at `address`.
void tl_claims_undo(uintptr_t address, size_t size, uint8_t *bytes);

TALON_END

#endif
