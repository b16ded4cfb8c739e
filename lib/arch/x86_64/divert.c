// Ways to make an x86-64 function jump away.
//
// A jump has five bytes and most first instructions have fewer. Three things make up for that:
// - The site may come after the opening pushes, which a landing then undoes.
// - A short jump may go to an island of padding that holds the long one.
// - The jump may end in bytes that keep their values. They are the high part of its distance, so a landing must be
//   mapped where they point. A thread that is among them never notices.
#ifdef __x86_64__
#include "arch/reader.h"
#include "arch/writer.h"
#include "arch/x86_64/encoding.h"

enum {
    FIELD = 4,
    RESTORES_RBP = 1 << 8, ///< In `undo`, beside the count of pushes.
    MAX_ISLANDS = 12,
    NEUTRAL_PREFIX = 0x2e,
};

/// A place for the jump, and how many bytes it may replace there.
typedef struct site {
    uintptr_t address;
    uint32_t undo;
    uint8_t first; ///< Of one instruction.
    uint8_t all;
} site;

typedef struct offer {
    const tl_text_view *code;
    const tl_window *window;
    tl_diversion_visitor *visit;
    void *context;
    size_t site_count, island_count;
    bool islands_found;
    site sites[TL_WINDOW_INSTRUCTIONS];
    uintptr_t islands[MAX_ISLANDS];
} offer;

static void find_sites(offer *o) {
    const tl_window *window = o->window;
    uint32_t undo = 0;
    for (size_t i = window->pad ? 1 : 0; i < window->run && window->moved[i].address < window->entry + window->room;
         i++) {
        const tl_instruction *instruction = &window->moved[i];
        const uint8_t all = (uint8_t)(window->entry + window->room - instruction->address);
        const uint8_t first = instruction->length < all && !tl_ends_block(instruction) ? instruction->length : all;
        o->sites[o->site_count++] = (site){instruction->address, undo, first, all};
        const uint8_t *bytes = tl_text_at(o->code, instruction->address);
        if ((bytes[instruction->opcode_at] & ~7) == X86_PUSH && bytes[0] != X86_OPERAND_SIZE &&
            instruction->length <= 2)
            undo++;
        else if (undo == 1 && window->moved[i - 1].length == 1 && bytes[-1] == X86_PUSH + X86_RBP &&
                 X86_STARTS_WITH(bytes, instruction->length, X86_MOV_RSP_TO_RBP))
            undo |= RESTORES_RBP;
        else
            break;
    }
}

static void add_islands(offer *o, uintptr_t start, uintptr_t end) {
    // From the far end, since the function before may need the near one.
    for (; end - start >= TL_ISLAND_SIZE && o->island_count < MAX_ISLANDS; end -= TL_ISLAND_SIZE)
        o->islands[o->island_count++] = end - TL_ISLAND_SIZE;
}

/// Code cannot be decoded backwards, so this takes only fill that no function ends with.
static void find_island_before(offer *o) {
    static const char *const fills[] = {"\xcc\xcc\xcc\xcc\xcc\xcc", "\xc3\xcc\xcc\xcc\xcc\xcc",
                                        "\x66\x0f\x1f\x44\x00\x00", "\xc3\x0f\x1f\x44\x00\x00",
                                        "\x1f\x80\x00\x00\x00\x00", "\x84\x00\x00\x00\x00\x00"};
    const uintptr_t entry = o->window->entry;
    if (entry % 16 || entry - o->code->address < 8)
        return;
    const uint8_t *end = tl_text_at(o->code, entry);
    for (size_t i = 0; i < sizeof fills / sizeof *fills; i++) {
        const bool whole = i < 4 || (i == 4 ? end[-7] == X86_ESCAPE : memcmp(end - 8, "\x0f\x1f", 2) == 0);
        if (whole && memcmp(end - TL_ISLAND_SIZE - 1, fills[i], TL_ISLAND_SIZE + 1) == 0)
            add_islands(o, entry - TL_ISLAND_SIZE, entry);
    }
}

/// Takes padding between functions only. Inside one, an empty block may lead into the padding before a loop.
static void find_islands_after(offer *o) {
    const uintptr_t entry = o->window->entry;
    uintptr_t dead = 0;
    tl_instruction instruction;
    for (uintptr_t at = entry; at - entry < TL_ISLAND_REACH && tl_decode(o->code, at, &instruction);) {
        at += instruction.length;
        if (instruction.flow != TL_FLOW_PADDING)
            dead = tl_ends_block(&instruction) ? at : 0;
        if (dead && at % 16 == 0) {
            const uint64_t left = tl_text_left(o->code, at);
            if (dead < at && dead >= entry + o->window->room &&
                (dead == o->window->end || *tl_text_at(o->code, dead) == X86_INT3 ||
                 (left && tl_reader_of(o->code)->opens_function(tl_text_at(o->code, at), left))))
                add_islands(o, dead, at);
            dead = 0;
        }
        // A jump table may follow, where padding proves nothing.
        if (instruction.flow == TL_FLOW_JUMP_INDIRECT && instruction.operand == TL_OPERAND_NONE)
            break;
    }
}

static bool offer_diversion(const offer *o, const site *s, size_t size, size_t span, uintptr_t island,
                            tl_interval reach) {
    const tl_tolerance tolerance = size <= s->first                  ? TL_TOLERATES_ALL
                                   : s->first >= X86_SHORT_JUMP_SIZE ? TL_TOLERATES_LEAVERS
                                                                     : TL_TOLERATES_NONE;
    const tl_diversion diversion = {s->address, (uint8_t)size, (uint8_t)span, (uint8_t)tolerance,
                                    s->undo,    island,        reach};
    return o->visit(o->context, &diversion);
}

static bool offer_plain(offer *o, const site *s, size_t free_bytes) {
    return free_bytes >= X86_JUMP_SIZE &&
           offer_diversion(o, s, X86_JUMP_SIZE, X86_JUMP_SIZE, 0, tl_interval_around(s->address, TL_DATA_REACH));
}

static bool offer_islands(offer *o, const site *s, size_t free_bytes) {
    if (free_bytes < X86_SHORT_JUMP_SIZE)
        return false;
    if (!o->islands_found) {
        find_island_before(o);
        find_islands_after(o);
        o->islands_found = true;
    }
    for (size_t i = 0; i < o->island_count; i++) {
        const uintptr_t island = o->islands[i];
        if (tl_fits_signed((int64_t)(island - s->address) - X86_SHORT_JUMP_SIZE, 8) &&
            offer_diversion(o, s, X86_SHORT_JUMP_SIZE, X86_SHORT_JUMP_SIZE, island,
                            tl_interval_around(island, TL_DATA_REACH)))
            return true;
    }
    return false;
}

/// Each prefix before the jump gives up a free byte of its distance for another kept one, and so another place.
static bool offer_overlaps_within(const offer *o, const site *s, size_t free_bytes, uintptr_t limit,
                                  size_t min_choice) {
    const size_t size = free_bytes < X86_JUMP_SIZE ? free_bytes : X86_JUMP_SIZE - 1;
    for (size_t prefixes = 0; prefixes + min_choice < size; prefixes++) {
        const size_t span = prefixes + X86_JUMP_SIZE;
        if (tl_text_left(o->code, s->address) < span || s->address + span > limit)
            break;
        const int64_t choices = (int64_t)1 << 8 * (size - 1 - prefixes);
        const int64_t kept = x86_signed(tl_text_at(o->code, s->address + span - FIELD), FIELD) & -choices;
        const int64_t low = (int64_t)(s->address + span) + kept;
        if (low > 0 &&
            offer_diversion(o, s, size, span, 0, (tl_interval){(uintptr_t)low, (uintptr_t)(low + choices - 1)}))
            return true;
    }
    return false;
}

/// Those that surely rest on this function's bytes alone, and leave the landing some choice of place.
static bool offer_easy_overlaps(offer *o, const site *s, size_t free_bytes) {
    const bool goes_on = !tl_ends_block(&o->window->moved[o->window->run - 1]);
    return offer_overlaps_within(o, s, free_bytes, o->window->entry + o->window->room + goes_on, 1);
}

static bool offer_any_overlaps(offer *o, const site *s, size_t free_bytes) {
    return offer_overlaps_within(o, s, free_bytes, UINTPTR_MAX, 0);
}

static bool offer_all(offer *o, tl_tolerance tolerance) {
    static bool (*const kinds[])(offer *, const site *, size_t) = {offer_plain, offer_easy_overlaps, offer_islands,
                                                                   offer_any_overlaps};
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        for (const site *s = o->sites; s < o->sites + o->site_count; s++) {
            if (tolerance == TL_TOLERATES_LEAVERS && s->first < X86_SHORT_JUMP_SIZE)
                continue;
            if (kinds[kind](o, s, tolerance == TL_TOLERATES_ALL ? s->first : s->all))
                return true;
        }
    }
    return false;
}

bool tl_diversions_offer(const tl_text_view *code, const tl_window *window, tl_tolerance tolerance,
                         tl_diversion_visitor *visit, void *context) {
    offer o;
    memset(&o, 0, offsetof(offer, sites));
    o.code = code;
    o.window = window;
    o.visit = visit;
    o.context = context;
    find_sites(&o);
    return offer_all(&o, tolerance);
}

static void encode_jump(uint8_t *bytes, uintptr_t address, uintptr_t target) {
    const uint32_t distance = (uint32_t)(target - address - X86_JUMP_SIZE);
    bytes[0] = X86_JUMP;
    memcpy(bytes + 1, &distance, sizeof distance);
}

void tl_diversion_encode(const tl_diversion *diversion, uintptr_t target, uint8_t *site_bytes, uint8_t *island) {
    uint8_t bytes[TL_DIVERSION_LIMIT];
    if (diversion->island) {
        encode_jump(island, diversion->island, target);
        bytes[0] = X86_JUMP_SHORT;
        bytes[1] = (uint8_t)(diversion->island - diversion->site - X86_SHORT_JUMP_SIZE);
    } else {
        const size_t prefixes = diversion->span - (size_t)X86_JUMP_SIZE;
        memset(bytes, NEUTRAL_PREFIX, prefixes);
        encode_jump(bytes + prefixes, diversion->site + prefixes, target);
    }
    memcpy(site_bytes, bytes, diversion->size);
}

/// The low byte of this jump's distance becomes the high byte of the other's. A program that is linked at a fixed, low
/// address has no room below it.
bool tl_diversion_suits(const tl_diversion *diversion, uintptr_t target) {
    const uint8_t low_byte = (uint8_t)(target - diversion->site - diversion->span);
    return diversion->site > INT32_MAX || diversion->undo || (low_byte >= 0x10 && low_byte <= INT8_MAX);
}

uintptr_t tl_emit_landing(tl_assembly *assembly, const tl_diversion *diversion) {
    const uint8_t pushed = (uint8_t)(8 * (diversion->undo & ~(uint32_t)RESTORES_RBP));
    if (diversion->undo & RESTORES_RBP)
        tl_emit(assembly, "\x48\x8b\x6d\x00", 4); // mov (%rbp), %rbp
    if (pushed)
        tl_emit(assembly, (const uint8_t[]){0x48, X86_LEA, 0x64, 0x24, pushed}, 5); // lea pushed(%rsp), %rsp
    uint8_t jump[2 + FIELD] = {X86_INDIRECT, X86_INDIRECT_JUMP << 3 | X86_RBP};
    const uint8_t fill = jump[2] = -(tl_here(assembly) + sizeof jump) % sizeof(uintptr_t);
    tl_emit(assembly, jump, sizeof jump);
    tl_emit(assembly, "\xcc\xcc\xcc\xcc\xcc\xcc\xcc", fill);
    const uintptr_t cell = tl_here(assembly);
    tl_emit(assembly, &(uintptr_t){0}, sizeof cell);
    return cell;
}

#endif
