#include "patch/thunk.h"

#include "arch/thunks.h"
#include "arch/writer.h"
#include "base/array.h"
#include "os/pages.h"
#include "os/threads.h"

enum {
    FIRST_THUNK = 1, ///< Sanitizers read the bytes before a function that they call.
    CROWDED_DISTANCE = 1 << 20,
    SEARCHES_IN_VAIN = 16,
    CODE_SIZE = TL_THUNK_COUNT * TL_THUNK_SIZE,
    BLOCK_SIZE = TL_THUNK_RECORDS + TL_THUNK_COUNT * TL_THUNK_STRIDE,
};

_Static_assert(TL_THUNK_STRIDE == TL_THUNK_RECORD_SIZE, "the precompiled code knows the size of a record");

typedef struct block {
    uintptr_t start;
    size_t used;
} block;

static TL_ARRAY(block) blocks;

static talon_status fill(void *pages, talon_error *error) {
    if (!tl_code_writable())
        return tl_pages_map_again(pages, tl_thunk_template, CODE_SIZE, error);
    memcpy(pages, tl_thunk_template, CODE_SIZE);
    tl_code_changed((uintptr_t)pages, CODE_SIZE);
    return tl_pages_seal(pages, tl_page_ceiling(CODE_SIZE), error);
}

static talon_status add_block(uintptr_t near, tl_interval reach, talon_error *error) {
    if (!TL_RESERVE(&blocks, 1))
        return tl_fail_memory(error);
    void *pages = tl_pages_map(BLOCK_SIZE, near, reach.low, reach.high);
    if (!pages)
        return near ? TALON_ERROR_UNPATCHABLE : tl_fail_memory(error);
    const talon_status status = fill(pages, error);
    if (status == TALON_OK)
        blocks.items[blocks.count++] = (block){(uintptr_t)pages, FIRST_THUNK};
    else
        tl_pages_unmap(pages, BLOCK_SIZE);
    return status;
}

static void *record_of(const block *owner, size_t index) {
    return (void *)(owner->start + TL_THUNK_RECORDS + index * TL_THUNK_STRIDE);
}

static talon_status find_block(uintptr_t near, block **found, talon_error *error) {
    const tl_interval reach = near ? tl_interval_around(near, TL_NEARBY) : (tl_interval){0, UINTPTR_MAX};
    size_t after = blocks.count;
    while (after && (blocks.items[after - 1].used == TL_THUNK_COUNT ||
                     !tl_interval_contains(reach, blocks.items[after - 1].start)))
        after--;
    if (!after) {
        TL_TRY(add_block(near, reach, error));
        after = blocks.count;
    }
    *found = &blocks.items[after - 1];
    return TALON_OK;
}

static talon_status allocate(uintptr_t near, tl_thunk *thunk, talon_error *error) {
    block *owner;
    TL_TRY(find_block(near, &owner, error));
    *thunk = (tl_thunk){(const void *)(owner->start + owner->used * TL_THUNK_SIZE), record_of(owner, owner->used)};
    owner->used++;
    return TALON_OK;
}

/// Stops searching near an address once that has failed again and again, since each search is slow.
static talon_status allocate_near_if_possible(uintptr_t near, tl_thunk *thunk, talon_error *error) {
    static tl_interval crowded;
    static unsigned failures;
    const bool known = near && tl_interval_contains(crowded, near);
    if (!known || failures < SEARCHES_IN_VAIN) {
        const talon_status status = allocate(near, thunk, error);
        if (status != TALON_ERROR_UNPATCHABLE)
            return status;
        crowded = tl_interval_around(near, CROWDED_DISTANCE);
        failures = known ? failures + 1 : 1;
    }
    return allocate(0, thunk, error);
}

talon_status tl_thunk_allocate(const void *near, tl_thunk *thunk, talon_error *error) {
    tl_lock();
    const talon_status status = allocate_near_if_possible((uintptr_t)near, thunk, error);
    tl_unlock();
    return status;
}

bool tl_thunk_has_room(const void *near) {
    block *owner;
    tl_lock();
    const bool is_crowded = find_block((uintptr_t)near, &owner, NULL) == TALON_ERROR_UNPATCHABLE;
    tl_unlock();
    return !is_crowded;
}

void *tl_thunk_record(const void *code) {
    void *record = NULL;
    tl_lock();
    for (size_t i = 0; i < blocks.count && !record; i++) {
        const uintptr_t offset = (uintptr_t)code - blocks.items[i].start;
        if (offset && offset < blocks.items[i].used * TL_THUNK_SIZE && offset % TL_THUNK_SIZE == 0)
            record = record_of(&blocks.items[i], offset / TL_THUNK_SIZE);
    }
    tl_unlock();
    return record;
}
