// Finding the references to a few addresses in x86-64 code, without decoding it.
//
// Four bytes at offset `i` name `target` if they hold `target - (address + i + 4)`. So adding `i` to the 16 bits at
// each offset gives a number that is the same all through the code for one target, and vectors can compare it.
#include "arch/reader.h"
#include "arch/x86_64/encoding.h"

typedef uint16_t lanes __attribute__((vector_size(16)));
typedef uint64_t halves __attribute__((vector_size(16)));

enum {
    FIELD_SIZE = 4,
    BLOCK = 4 * sizeof(lanes),
    VECTOR_TARGETS = 8, ///< With more, one look-up an offset is faster.
};

/// Reports the instruction that starts `back` bytes before the displacement at `offset`, if its displacement is that.
static bool report(const tl_scan *scan, size_t offset, size_t back, size_t field_size, bool *go_on) {
    tl_instruction instruction;
    tl_reference reference;
    if (offset < back || !tl_decode(scan->code, scan->code->address + offset - back, &instruction) ||
        instruction.field_at != back || instruction.length != back + field_size ||
        !tl_reference_of(&instruction, &reference))
        return false;
    *go_on = scan->visit(scan->context, &reference);
    return true;
}

static bool check_offset(const tl_scan *scan, size_t offset) {
    enum {
        LONGEST_LEAD = 6 ///< EVEX, opcode and ModRM.
    };
    const tl_text_view *code = scan->code;
    const uint64_t after = code->address + offset + FIELD_SIZE;
    if (!tl_scan_wants(scan, after + (uint64_t)x86_signed(code->bytes + offset, FIELD_SIZE)))
        return true;
    bool go_on = true;
    // A REX prefix is far likelier than the same byte at the end of the instruction before.
    if (offset >= 3 && x86_is_rex(code->bytes[offset - 3]) && x86_is_rip_relative(code->bytes[offset - 1]) &&
        report(scan, offset, 3, FIELD_SIZE, &go_on))
        return go_on;
    for (size_t back = 1; back <= LONGEST_LEAD && !report(scan, offset, back, FIELD_SIZE, &go_on); back++)
        continue;
    return go_on;
}

static uint16_t key_of(const tl_scan *scan, size_t index) {
    return (uint16_t)(scan->targets[index] - scan->code->address - FIELD_SIZE);
}

static bool scan_offsets(const tl_scan *scan, const uint8_t *is_key, size_t from, size_t to) {
    const uint8_t *bytes = scan->code->bytes;
    for (size_t offset = from; offset < to; offset++) {
        uint16_t key;
        memcpy(&key, bytes + offset, sizeof key);
        key = (uint16_t)(key + offset);
        if (is_key[key >> 3] >> (key & 7) & 1 && !check_offset(scan, offset))
            return false;
    }
    return true;
}

/// The start of the next block that holds a key, or of the last, partial one.
static size_t skip_blocks(const tl_scan *scan, const lanes *keys, size_t offset, size_t end) {
    const uint8_t *bytes = scan->code->bytes;
    const size_t count = scan->count;
    lanes even = (lanes){0, 2, 4, 6, 8, 10, 12, 14} + (uint16_t)offset;
    for (; offset + BLOCK <= end; offset += BLOCK, even += BLOCK) {
        lanes sums[8], found = {0};
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++) {
            const size_t skew = i / 2 * sizeof(lanes) + i % 2;
            memcpy(&sums[i], bytes + offset + skew, sizeof(lanes));
            sums[i] += even + (uint16_t)skew;
        }
        for (size_t k = 0; k < count; k++) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; i++)
                found |= (lanes)(sums[i] == keys[k]);
        }
        if (((halves)found)[0] | ((halves)found)[1])
            break;
    }
    return offset;
}

static bool scan_long_references(const tl_scan *scan) {
    if (scan->code->size < FIELD_SIZE)
        return true;
    const size_t end = scan->code->size - FIELD_SIZE + 1;
    uint8_t is_key[(UINT16_MAX + 1) / 8] = {0};
    lanes keys[VECTOR_TARGETS];
    for (size_t i = 0; i < scan->count; i++) {
        const uint16_t key = key_of(scan, i);
        is_key[key >> 3] |= (uint8_t)(1 << (key & 7));
        keys[i % VECTOR_TARGETS] = (lanes){0} + key;
    }
    if (scan->count > VECTOR_TARGETS)
        return scan_offsets(scan, is_key, 0, end);
    for (size_t offset = 0; offset < end; offset += BLOCK) {
        offset = skip_blocks(scan, keys, offset, end);
        if (!scan_offsets(scan, is_key, offset, end - offset < BLOCK ? end : offset + BLOCK))
            return false;
    }
    return true;
}

static bool scan_short_jumps(const tl_scan *scan, uint64_t target) {
    bool go_on = true;
    for (int distance = INT8_MIN; distance <= INT8_MAX && go_on; distance++) {
        const uint64_t field = target - (uint64_t)distance - 1;
        if (tl_text_left(scan->code, field) && *tl_text_at(scan->code, field) == (uint8_t)distance)
            report(scan, field - scan->code->address, 1, 1, &go_on);
    }
    return go_on;
}

bool tl_x86_64_scan(const tl_scan *scan) {
    for (size_t i = 0; i < scan->count; i++)
        if (!scan_short_jumps(scan, scan->targets[i]))
            return false;
    return scan_long_references(scan);
}
