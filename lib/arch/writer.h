// Writing code for this CPU: moved instructions, and the jumps that divert a function.
#ifndef TL_ARCH_WRITER_H
#define TL_ARCH_WRITER_H

#include "arch/window.h"

#include <string.h>

TALON_BEGIN

// Talon's own code lies within TL_NEARBY of what it serves, which leaves slack for the size of both.
#ifdef __x86_64__
#define TL_NEARBY ((uintptr_t)1 << 30)
#define TL_DATA_REACH (((uintptr_t)2 << 30) - (1 << 20))
#else
#define TL_NEARBY ((uintptr_t)110 << 20)
#define TL_DATA_REACH (((uintptr_t)4 << 30) - (1 << 20))
#endif

/// The addresses from `low` to `high`, both included. Empty if `low` is the greater.
typedef struct tl_interval {
    uintptr_t low, high;
} tl_interval;

static inline tl_interval tl_interval_around(uintptr_t address, uintptr_t distance) {
    return (tl_interval){address > distance ? address - distance : 0, address + distance};
}

static inline bool tl_interval_contains(tl_interval interval, uintptr_t address) {
    return address >= interval.low && address <= interval.high;
}

/// Code that will run at `address`.
typedef struct tl_assembly {
    uint8_t *TALON_NULLABLE bytes; ///< Null to find only the size.
    uintptr_t address;
    size_t size;
    bool failed; ///< Something was out of reach.
} tl_assembly;

static inline void tl_emit(tl_assembly *assembly, const void *bytes, size_t size) {
    if (assembly->bytes)
        memcpy(assembly->bytes + assembly->size, bytes, size);
    assembly->size += size;
}

static inline uintptr_t tl_here(const tl_assembly *assembly) {
    return assembly->address + assembly->size;
}

// ---- Moving ----

enum {
    TL_MOVED_ALIGNMENT = 16,
    TL_MOVED_INSTRUCTION_LIMIT = 64, ///< What one instruction and a jump after it can grow to.
};

/// Emits what `instruction` does, with `target` for its own. A call leaves its own return address, so that stack traces
/// and exceptions see the function itself. False if it is of a kind that cannot be moved.
///
/// The size does not depend on `target`, and two results that differ only in it differ in whole aligned words.
bool tl_emit_moved(tl_assembly *assembly, const tl_instruction *instruction, const uint8_t *bytes, uintptr_t target);

void tl_emit_jump(tl_assembly *assembly, uintptr_t target);

/// Emits the moved instructions of a window, and the jumps back, at a multiple of TL_MOVED_ALIGNMENT. `offsets` has an
/// item for each. A first call, with no bytes, fills it in for the second.
talon_status tl_emit_window(tl_assembly *assembly, const tl_text_view *code, const tl_window *window, uint32_t *offsets,
                            talon_error *TALON_NULLABLE error);

/// Where the moved instructions of a window may lie.
tl_interval tl_window_reach(const tl_window *window);

// ---- Diverting ----

/// What other threads may be doing while a diversion goes in, from the least to the most.
typedef enum tl_tolerance {
    TL_TOLERATES_NONE,    ///< It replaces several instructions, and cannot even bar the way into them.
    TL_TOLERATES_LEAVERS, ///< It replaces several instructions, once threads have left them.
    TL_TOLERATES_ALL,     ///< It replaces only one, so a thread may be anywhere.
} tl_tolerance;

/// One way to make a function jump away.
typedef struct tl_diversion {
    uintptr_t site;
    uint8_t size; ///< How many bytes it replaces.
    /// How many the jump has. Those past `size` keep their values, which leaves the jump only a few places to go to.
    uint8_t span;
    uint8_t tolerance; ///< A tl_tolerance.
    /// What ran before the site, and must be undone: a count of pushes, or an instruction. 0 if nothing.
    uint32_t undo;
    /// Padding that holds the real jump, for the short one at the site to go to; or 0.
    uintptr_t island;
    tl_interval reach; ///< Where the jump can go.
} tl_diversion;

enum {
    TL_DIVERSION_LIMIT = 12, ///< No jump is longer.
    TL_OVERHANG_LIMIT = 4,   ///< Nor does one keep more bytes.
    TL_ISLAND_SIZE = 5,
    TL_ISLAND_REACH = 160, ///< No island, and nothing that is read to find one, lies further from the entry.
    TL_LANDING_SIZE = 32,
};

/// Returns true to stop.
typedef bool tl_diversion_visitor(void *context, const tl_diversion *diversion);

/// Offers the ways that tolerate at least `tolerance`, the best first. False if none was taken.
bool tl_diversions_offer(const tl_text_view *code, const tl_window *window, tl_tolerance tolerance,
                         tl_diversion_visitor *visit, void *context);

/// The `size` bytes for the site, and those for the island if there is one. `target` must be in reach.
void tl_diversion_encode(const tl_diversion *diversion, uintptr_t target, uint8_t *site, uint8_t *island);

/// Whether a landing at `target` leaves a short function before the site somewhere to jump to, if it ends in this jump.
bool tl_diversion_suits(const tl_diversion *diversion, uintptr_t target);

/// Emits a landing: code that undoes what ran before the site, and jumps through an aligned cell of its own. Returns
/// the address of the cell.
uintptr_t tl_emit_landing(tl_assembly *assembly, const tl_diversion *diversion);

TALON_END

#endif
