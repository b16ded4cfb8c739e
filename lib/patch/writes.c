// Everything that can fail comes before the first write, but for closing the pages, and that can be undone.
#include "patch/writes.h"

#include "os/threads.h"
#include "patch/space.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>

enum {
    WORD = sizeof(uintptr_t),
    GATE_SIZE = 2,
    CLOSING_ATTEMPTS = 3,
};

/// An x86-64 jump to itself. Only that CPU has instructions that one store cannot replace.
static const uint8_t gate[GATE_SIZE] = {0xeb, 0xfe};

typedef struct batch {
    tl_writes *writes;
    TL_ARRAY(uintptr_t) pages;
    TL_ARRAY(tl_opening) openings; ///< In address order. One that is writable anyway is never opened.
    TL_ARRAY(tl_span) covered;
    size_t last_opening;
    bool changes_code, reversible;
} batch;

talon_status tl_writes_add(tl_writes *writes, tl_write_kind kind, uintptr_t address, const void *bytes, size_t size,
                           talon_error *error) {
    if (!TL_RESERVE(&writes->list, 1))
        return tl_fail_memory(error);
    tl_write *write = &writes->list.items[writes->list.count++];
    *write = (tl_write){.address = address, .kind = (uint8_t)kind, .size = (uint8_t)size};
    memcpy(write->bytes, bytes, size);
    return TALON_OK;
}

talon_status tl_writes_protection(tl_writes *writes, uintptr_t address, unsigned *protection, talon_error *error) {
    for (const tl_region *known = writes->known; known < writes->known + TL_COUNT(writes->known); known++) {
        if (address >= known->start && address < known->end) {
            *protection = known->protection;
            return TALON_OK;
        }
    }
    tl_region region;
    bool mapped = writes->asking && tl_regions_seek(&writes->regions, address, &region) && region.start <= address;
    if (!mapped) {
        // A list that is read as text may be older than a page that this commit has mapped.
        if (writes->asking)
            tl_regions_close(&writes->regions);
        writes->asking = false;
        TL_TRY(tl_regions_open(&writes->regions, error));
        writes->asking = true;
        mapped = tl_regions_seek(&writes->regions, address, &region) && region.start <= address;
    }
    if (mapped)
        writes->known[writes->next_known++ % TL_COUNT(writes->known)] = region;
    *protection = mapped ? region.protection : 0;
    return TALON_OK;
}

void tl_writes_free(tl_writes *writes) {
    if (writes->asking)
        tl_regions_close(&writes->regions);
    TL_ARRAY_FREE(&writes->list);
}

// ---- Pages ----

static bool add_pages(batch *b, uintptr_t address, size_t size, size_t page_size) {
    enum {
        RECENT = 3 ///< Writes often take turns among a few pages.
    };
    for (uintptr_t page = address & ~(page_size - 1); page < address + size; page += page_size) {
        bool seen = false;
        for (size_t i = 1; i <= RECENT && i <= b->pages.count; i++)
            seen |= b->pages.items[b->pages.count - i] == page;
        if (!seen && !TL_PUSH(&b->pages, page))
            return false;
    }
    return true;
}

/// Also orders spans, which start with an address.
static int compare_addresses(const void *left, const void *right) {
    const uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static bool survey(batch *b) {
    const size_t page_size = tl_page_size();
    tl_staged staged;
    for (size_t i = 0; tl_space_staged(i, &staged); i++) {
        b->changes_code = true;
        if (!add_pages(b, staged.address, staged.size, page_size))
            return false;
    }
    for (size_t i = 0; i < b->writes->list.count; i++) {
        const tl_write *write = &b->writes->list.items[i];
        b->changes_code |= write->kind != TL_WRITE_POINTER;
        b->reversible &= write->kind != TL_WRITE_UNCOVER;
        const bool vacated = write->kind == TL_WRITE_VACATED;
        const tl_span span = {write->address - vacated, write->address + write->size};
        if (!add_pages(b, write->address, write->size, page_size) ||
            ((vacated || write->kind == TL_WRITE_COVER) && !TL_PUSH(&b->covered, span)))
            return false;
    }
    if (b->pages.count)
        qsort(b->pages.items, b->pages.count, sizeof *b->pages.items, compare_addresses);
    if (b->covered.count)
        qsort(b->covered.items, b->covered.count, sizeof *b->covered.items, compare_addresses);
    return true;
}

static talon_status plan_openings(batch *b, talon_error *error) {
    for (size_t i = 0; i < b->pages.count; i++) {
        const uintptr_t page = b->pages.items[i];
        tl_region *last = b->openings.count ? &b->openings.items[b->openings.count - 1].region : NULL;
        if (last && page < last->end)
            continue;
        unsigned protection;
        TL_TRY(tl_writes_protection(b->writes, page, &protection, error));
        if (!protection)
            return tl_fail(error, TALON_ERROR_ARGUMENT, "cannot write to the page at 0x%" PRIxPTR ": it is not mapped",
                           page);
        if (last && last->end == page && last->protection == protection)
            last->end += tl_page_size();
        else if (!TL_PUSH(&b->openings, (tl_opening){.region = {page, page + tl_page_size(), protection}}))
            return tl_fail_memory(error);
    }
    return TALON_OK;
}

static bool needs_opening(const tl_opening *opening) {
    return !(opening->region.protection & TL_PAGE_WRITE);
}

/// Gives the first that refuses, if any does.
static const tl_opening *open_all(batch *b) {
    for (tl_opening *opening = b->openings.items; opening != b->openings.items + b->openings.count; opening++)
        if (needs_opening(opening) && !opening->bytes && !tl_pages_open(opening))
            return opening;
    return NULL;
}

static const tl_opening *close_all(batch *b) {
    for (tl_opening *opening = b->openings.items; opening != b->openings.items + b->openings.count; opening++)
        if (opening->bytes && !tl_pages_close(opening))
            return opening;
    return NULL;
}

static void close_what_closes(batch *b) {
    for (size_t i = 0; i < b->openings.count; i++)
        for (int attempt = 0; attempt < CLOSING_ATTEMPTS && b->openings.items[i].bytes; attempt++)
            tl_pages_close(&b->openings.items[i]);
}

/// Where to write the byte at `address`, and how many follow it there.
static uint8_t *place_of(batch *b, uintptr_t address, size_t *left) {
    const tl_opening *opening = &b->openings.items[b->last_opening];
    for (size_t low = 0, high = b->openings.count; address < opening->region.start || address >= opening->region.end;) {
        b->last_opening = low + (high - low) / 2;
        opening = &b->openings.items[b->last_opening];
        if (address < opening->region.start)
            high = b->last_opening;
        else
            low = b->last_opening + 1;
    }
    *left = opening->region.end - address;
    return opening->bytes ? opening->bytes + (address - opening->region.start) : (uint8_t *)address;
}

// ---- Stores ----

static void copy_in(batch *b, uintptr_t address, const uint8_t *bytes, size_t size) {
    for (size_t done = 0, left; done < size; done += left) {
        uint8_t *place = place_of(b, address + done, &left);
        left = left < size - done ? left : size - done;
        memcpy(place, bytes + done, left);
    }
}

static void copy_out(batch *b, uintptr_t address, uint8_t *bytes, size_t size) {
    for (size_t done = 0, left; done < size; done += left) {
        const uint8_t *place = place_of(b, address + done, &left);
        left = left < size - done ? left : size - done;
        memcpy(bytes + done, place, left);
    }
}

// ThreadSanitizer crashes on a write to a page that was loaded read-only.
#define UNWATCHED __attribute__((no_sanitize("thread"), noinline))

static UNWATCHED void store_unwatched(volatile uintptr_t *place, uintptr_t word) {
    __atomic_thread_fence(__ATOMIC_RELEASE);
    *place = word;
}

/// One store for bytes that lie in one aligned word.
static void store_in_word(batch *b, uintptr_t address, const uint8_t *bytes, size_t size) {
    size_t left;
    uintptr_t *place = (uintptr_t *)(void *)place_of(b, address - address % WORD, &left);
    uintptr_t word = __atomic_load_n(place, __ATOMIC_RELAXED);
    memcpy((uint8_t *)&word + address % WORD, bytes, size);
    if (b->openings.items[b->last_opening].region.protection != TL_PAGE_DATA)
        store_unwatched(place, word);
    else
        __atomic_store_n(place, word, __ATOMIC_RELEASE);
}

static UNWATCHED void store_head(batch *b, uintptr_t address, const uint8_t *bytes) {
    typedef uint16_t __attribute__((aligned(1), may_alias)) head;
    size_t left;
    uint8_t *place = place_of(b, address, &left);
    if (left < GATE_SIZE)
        copy_in(b, address, bytes, GATE_SIZE);
    else
        *(volatile head *)place = *(const head *)bytes;
}

/// A thread sees the old instruction or the new. If one store cannot change it, threads spin at a gate meanwhile.
static void store_instruction(batch *b, uintptr_t address, const uint8_t *bytes, size_t size) {
    uint8_t now[TL_WRITE_LIMIT];
    copy_out(b, address, now, size);
    size_t first = 0, end = size;
    while (first < end && now[first] == bytes[first])
        first++;
    while (first < end && now[end - 1] == bytes[end - 1])
        end--;
    if (first == end)
        return;
    if ((address + first) / WORD == (address + end - 1) / WORD) {
        store_in_word(b, address + first, bytes + first, end - first);
        return;
    }
    if (end > GATE_SIZE) {
        store_head(b, address, gate);
        tl_threads_refetch();
        copy_in(b, address + GATE_SIZE, bytes + GATE_SIZE, end - GATE_SIZE);
        tl_threads_refetch();
    }
    store_head(b, address, bytes);
}

static void store(batch *b, const tl_write *write, const uint8_t *bytes) {
    if (write->kind == TL_WRITE_BARRIER)
        tl_threads_refetch();
    else if (write->kind == TL_WRITE_POINTER)
        store_in_word(b, write->address, bytes, WORD);
    else if (b->writes->alone)
        copy_in(b, write->address, bytes, write->size);
    else
        store_instruction(b, write->address, bytes, write->size);
    if (write->kind != TL_WRITE_POINTER)
        tl_code_changed(write->address, write->size);
}

static void store_staged(batch *b) {
    tl_staged staged;
    size_t count = 0;
    for (; tl_space_staged(count, &staged); count++) {
        copy_in(b, staged.address, staged.bytes, staged.size);
        tl_code_changed(staged.address, staged.size);
    }
    if (count && !b->writes->alone)
        tl_threads_refetch();
}

/// Bars the way into what will be covered, and waits until it is empty.
static talon_status hold_threads(batch *b, talon_error *error) {
    tl_write *const list = b->writes->list.items;
    const size_t count = b->covered.count ? b->writes->list.count : 0;
    for (size_t i = 0; i < count; i++) {
        if (list[i].kind == TL_WRITE_COVER) {
            copy_out(b, list[i].address, list[i].before, list[i].size);
            store_head(b, list[i].address, gate);
            tl_code_changed(list[i].address, GATE_SIZE);
        }
    }
    if (count)
        tl_threads_refetch();
    const talon_status status = tl_threads_hold(b->covered.items, b->covered.count, error);
    for (size_t i = count; i-- > 0 && status != TALON_OK;)
        if (list[i].kind == TL_WRITE_COVER)
            store(b, &list[i], list[i].before);
    return status;
}

/// Gives the opening that would not close if the writes were taken back for it, with errno set.
static const tl_opening *store_and_close(batch *b) {
    tl_write *const list = b->writes->list.items;
    for (size_t i = 0; i < b->writes->list.count; i++) {
        if (list[i].kind != TL_WRITE_COVER)
            copy_out(b, list[i].address, list[i].before, list[i].size);
        store(b, &list[i], list[i].bytes);
    }
    const tl_opening *stuck = close_all(b);
    if (!stuck)
        return NULL;
    const int cause = errno;
    // Writes that cannot all be taken back all stand.
    const bool undone = b->reversible && !open_all(b);
    for (size_t i = b->writes->list.count; undone && i-- > 0;)
        store(b, &list[i], list[i].before);
    close_what_closes(b);
    errno = cause;
    return undone ? stuck : NULL;
}

static talon_status refuse(const tl_opening *opening, const char *action, talon_error *error) {
    const bool code = opening->region.protection & TL_PAGE_EXECUTE;
    return tl_fail_errno(error, "the system refuses to %s the %s at 0x%" PRIxPTR, action, code ? "code" : "data",
                         opening->region.start);
}

static talon_status carry_out(batch *b, talon_error *error) {
    const tl_opening *refusing = open_all(b);
    if (refusing)
        return refuse(refusing, "let Talon change", error);
    store_staged(b);
    const bool holds = b->changes_code && !b->writes->alone;
    if (holds)
        TL_TRY(hold_threads(b, error));
    refusing = store_and_close(b);
    const int cause = errno;
    if (holds) {
        tl_threads_release();
        tl_threads_refetch();
    }
    errno = cause;
    return refusing ? refuse(refusing, "protect again", error) : TALON_OK;
}

talon_status tl_writes_apply(tl_writes *writes, talon_error *error) {
    batch b = {.writes = writes, .reversible = true};
    talon_status status = survey(&b) ? plan_openings(&b, error) : tl_fail_memory(error);
    if (status == TALON_OK && b.openings.count) {
        // A handler on this thread could run code that is half written, or wait for ever at a gate.
        sigset_t all, mask;
        sigfillset(&all);
        // An emulator learns of writes to code through these.
        sigdelset(&all, SIGSEGV);
        sigdelset(&all, SIGBUS);
        if (b.changes_code)
            pthread_sigmask(SIG_BLOCK, &all, &mask);
        status = carry_out(&b, error);
        close_what_closes(&b);
        if (b.changes_code)
            pthread_sigmask(SIG_SETMASK, &mask, NULL);
    }
    if (status == TALON_OK)
        tl_space_written();
    TL_ARRAY_FREE(&b.pages);
    TL_ARRAY_FREE(&b.openings);
    TL_ARRAY_FREE(&b.covered);
    return status;
}
