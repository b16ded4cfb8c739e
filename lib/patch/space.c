#include "patch/space.h"

#include "base/array.h"
#include "base/map.h"
#include "os/pages.h"

enum {
    WIDE_REACH = 1 << 20,
    FIRST_POOL_SIZE = 64 << 10,
    POOL_DOUBLINGS = 3,
    CELLS = 64,                           ///< In a sheet: one for each bit of its value in the map.
    SHEET_SIZE = CELLS * TL_LANDING_SIZE, ///< Half the smallest page.
};

/// Pages that are handed out from the bottom up.
typedef struct pool {
    uintptr_t next, end;
} pool;

typedef struct piece {
    uintptr_t address;
    size_t size, offset;
} piece;

static TL_ARRAY(pool) pools;
/// For landings that must lie at a certain place: from the address of each mapped sheet to its taken cells.
static tl_map sheets;
static TL_ARRAY(piece) pieces;
static TL_ARRAY(uint8_t) staged_bytes;

static size_t aligned(size_t size) {
    return (size + TL_MOVED_ALIGNMENT - 1) & ~(size_t)(TL_MOVED_ALIGNMENT - 1);
}

static talon_status seal(void *pages, size_t size, talon_error *error) {
    const talon_status status = tl_pages_seal(pages, size, error);
    if (status != TALON_OK)
        tl_pages_unmap(pages, size);
    return status;
}

static talon_status add_pool(size_t needed, uintptr_t near, tl_interval reach, talon_error *error) {
    if (!TL_RESERVE(&pools, 1))
        return tl_fail_memory(error);
    // A pool away from `near` is for overlapping jumps. It stays small, and clear of the top of its reach, where the
    // jumps of short functions that rest on those jumps must land.
    const bool away = !tl_interval_contains(reach, near);
    const size_t doublings = away ? 0 : pools.count < POOL_DOUBLINGS ? pools.count : POOL_DOUBLINGS;
    // Sanitizers read the bytes before a function that they call, so the first ones stay unused.
    needed += TL_MOVED_ALIGNMENT;
    reach.high -= reach.high > TL_MOVED_ALIGNMENT ? TL_MOVED_ALIGNMENT : 0;
    size_t size = tl_page_ceiling(needed + ((size_t)FIRST_POOL_SIZE << doublings));
    const uintptr_t top = away ? reach.low + (reach.high - reach.low) / 4 * 3 : reach.high;
    void *pages = top > reach.low + size ? tl_pages_map(size, near, reach.low, top - size) : NULL;
    if (!pages) {
        size = tl_page_ceiling(needed);
        pages = tl_pages_map(size, near, reach.low, reach.high);
    }
    if (!pages)
        return TALON_ERROR_UNPATCHABLE;
    TL_TRY(seal(pages, size, error));
    pools.items[pools.count++] = (pool){(uintptr_t)pages + TL_MOVED_ALIGNMENT, (uintptr_t)pages + size};
    return TALON_OK;
}

static talon_status take_from_pool(size_t size, uintptr_t near, tl_interval reach, uintptr_t *address,
                                   talon_error *error) {
    size_t after = pools.count;
    while (after && (pools.items[after - 1].end - pools.items[after - 1].next < size ||
                     !tl_interval_contains(reach, pools.items[after - 1].next)))
        after--;
    if (!after) {
        TL_TRY(add_pool(size, near, reach, error));
        after = pools.count;
    }
    *address = pools.items[after - 1].next;
    pools.items[after - 1].next += size;
    return TALON_OK;
}

static uint64_t *sheet_at(uintptr_t address) {
    return address < SHEET_SIZE ? NULL : tl_map_find(&sheets, address - address % SHEET_SIZE);
}

static uint64_t cell_bit(uintptr_t address) {
    return (uint64_t)1 << address / TL_LANDING_SIZE % CELLS;
}

static talon_status map_sheets(uintptr_t address, talon_error *error) {
    const uintptr_t page = tl_page_floor(address);
    if (sheet_at(address))
        return TALON_OK;
    if (!tl_map_reserve(&sheets, tl_page_size() / SHEET_SIZE))
        return tl_fail_memory(error);
    if (page < WIDE_REACH || !tl_pages_map_at(page, tl_page_size()))
        return TALON_ERROR_UNPATCHABLE;
    TL_TRY(seal((void *)page, tl_page_size(), error));
    for (uintptr_t sheet = page; sheet < page + tl_page_size(); sheet += SHEET_SIZE)
        tl_map_put(&sheets, sheet, 0);
    return TALON_OK;
}

static talon_status take_exactly(uintptr_t address, talon_error *error) {
    const uintptr_t last = address + TL_LANDING_SIZE - 1;
    TL_TRY(map_sheets(address, error));
    TL_TRY(map_sheets(last, error));
    if (*sheet_at(address) & cell_bit(address) || *sheet_at(last) & cell_bit(last))
        return TALON_ERROR_UNPATCHABLE;
    *sheet_at(address) |= cell_bit(address);
    *sheet_at(last) |= cell_bit(last);
    return TALON_OK;
}

/// Looks from the top down, since the reach of the next function lies a little higher and can then share the page. A
/// page is mapped only when none in reach has room.
static talon_status take_cell(tl_interval reach, uintptr_t *address, talon_error *error) {
    enum {
        MAPPING_ATTEMPTS = 2
    };
    const uintptr_t top = reach.high - reach.high % SHEET_SIZE;
    for (int attempts = 0, mapping = 0; mapping <= 1; mapping++) {
        for (uintptr_t sheet = top; sheet + SHEET_SIZE > reach.low && sheet >= SHEET_SIZE; sheet -= SHEET_SIZE) {
            if (mapping && !sheet_at(sheet) && attempts++ < MAPPING_ATTEMPTS) {
                const talon_status status = map_sheets(sheet, error);
                if (status != TALON_OK && status != TALON_ERROR_UNPATCHABLE)
                    return status;
            }
            uint64_t *taken = sheet_at(sheet);
            for (uint64_t open = taken ? ~*taken : 0; open; open &= open - 1) {
                *address = sheet + (uintptr_t)__builtin_ctzll(open) * TL_LANDING_SIZE;
                if (tl_interval_contains(reach, *address)) {
                    *taken |= cell_bit(*address);
                    return TALON_OK;
                }
            }
        }
    }
    return TALON_ERROR_UNPATCHABLE;
}

talon_status tl_space_take(size_t size, uintptr_t near, tl_interval reach, uintptr_t *address, talon_error *error) {
    if (reach.low > reach.high)
        return TALON_ERROR_UNPATCHABLE;
    if (reach.high - reach.low >= WIDE_REACH || size != TL_LANDING_SIZE)
        return take_from_pool(aligned(size), near, reach, address, error);
    if (reach.low != reach.high)
        return take_cell(reach, address, error);
    *address = reach.low;
    return take_exactly(reach.low, error);
}

uint8_t *tl_space_stage(uintptr_t address, size_t size) {
    size = aligned(size);
    if (!TL_RESERVE(&pieces, 1) || !TL_RESERVE(&staged_bytes, size))
        return NULL;
    piece *last = pieces.count ? &pieces.items[pieces.count - 1] : NULL;
    if (last && last->address + last->size == address)
        last->size += size;
    else
        pieces.items[pieces.count++] = (piece){address, size, staged_bytes.count};
    staged_bytes.count += size;
    return memset(staged_bytes.items + staged_bytes.count - size, 0, size);
}

bool tl_space_staged(size_t index, tl_staged *staged) {
    if (index >= pieces.count)
        return false;
    const piece *item = &pieces.items[index];
    *staged = (tl_staged){item->address, item->size, staged_bytes.items + item->offset};
    return true;
}

void tl_space_written(void) {
    TL_ARRAY_FREE(&pieces);
    TL_ARRAY_FREE(&staged_bytes);
}
