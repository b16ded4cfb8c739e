#include "patch/claims.h"

#include "patch/index.h"

bool tl_claim_reserve(uintptr_t address) {
    return tl_bucket_obtain(address);
}

void tl_claims_add(tl_claim *claim) {
    tl_bucket *bucket = tl_bucket_find(claim->address);
    claim->next = bucket->claims;
    bucket->claims = claim;
}

tl_claim_cursor tl_claims_over(uintptr_t address, size_t size) {
    const uintptr_t earliest = address > TL_DIVERSION_LIMIT ? address - TL_DIVERSION_LIMIT : 0;
    return (tl_claim_cursor){.start = address, .end = address + size, .bucket = earliest - earliest % TL_BUCKET_SIZE};
}

tl_claim *tl_claims_next(tl_claim_cursor *cursor) {
    for (;;) {
        tl_claim *claim = cursor->next;
        if (claim) {
            cursor->next = claim->next;
            if (claim->span && claim->address < cursor->end && claim->address + claim->span > cursor->start)
                return claim;
        } else if (cursor->bucket < cursor->end) {
            const tl_bucket *bucket = tl_bucket_find(cursor->bucket);
            cursor->next = bucket ? bucket->claims : NULL;
            cursor->bucket += TL_BUCKET_SIZE;
        } else {
            return NULL;
        }
    }
}

static bool replaces_part_of(const tl_claim *claim, const tl_claim *other) {
    const uintptr_t start = claim->address, end = start + claim->size;
    const bool all_borrowed = start >= other->address + other->size &&
                              (other->borrowed >= other->span || end <= other->address + other->borrowed);
    return start < other->address + other->span && end > other->address && !all_borrowed;
}

static bool agree(const tl_claim *claim, const tl_claim *other) {
    uint8_t merged[TL_DIVERSION_LIMIT];
    memcpy(merged, claim->original, claim->span);
    tl_copy_overlap(merged, claim->address, claim->span, other->original, other->address, other->span);
    return memcmp(merged, claim->original, claim->span) == 0;
}

bool tl_claim_is_free(const tl_claim *claim) {
    tl_claim_cursor cursor = tl_claims_over(claim->address, claim->span);
    for (tl_claim *other; (other = tl_claims_next(&cursor));) {
        if (other->owner == claim->owner || (!replaces_part_of(claim, other) && !replaces_part_of(other, claim)))
            continue;
        if (other->replaced || agree(claim, other))
            return false;
        other->size = other->span = 0;
    }
    return true;
}

void tl_claims_undo(uintptr_t address, size_t size, uint8_t *bytes) {
    tl_claim_cursor cursor = tl_claims_over(address, size);
    for (const tl_claim *claim; size && (claim = tl_claims_next(&cursor));)
        if (claim->replaced)
            tl_copy_overlap(bytes, address, size, claim->original, claim->address, claim->size);
}
