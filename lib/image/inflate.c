// RFC 1950 and RFC 1951.
#include "image/inflate.h"

#include <string.h>

enum {
    METHOD_DEFLATE = 8,
    HAS_DICTIONARY = 0x20,
    BLOCK_STORED = 0,
    BLOCK_FIXED = 1,
    BLOCK_DYNAMIC = 2,
    END_OF_BLOCK = 256,
    LONGEST_MATCH_SYMBOL = 285,
    LONGEST_MATCH = 258,
    LITERAL_SYMBOLS = 288,
    DISTANCE_SYMBOLS = 32,
    USED_DISTANCE_SYMBOLS = 30,
    LONGEST_CODE = 15,
    QUICK_BITS = 10,
    LENGTH_BITS = 4,
    ADLER_MODULUS = 65521,
};

typedef struct stream {
    const uint8_t *in, *in_end;
    uint64_t bits;
    unsigned bit_count;
    uint8_t *out;
    size_t written, capacity;
    bool failed;
} stream;

typedef struct code {
    uint16_t quick[1 << QUICK_BITS]; ///< By the next bits: a symbol above its length, or 0 for a longer code.
    uint16_t count[LONGEST_CODE + 1];
    uint16_t symbols[LITERAL_SYMBOLS]; ///< In the order of their codes.
} code;

static void refill(stream *self) {
    for (; self->bit_count <= 56 && self->in < self->in_end; self->bit_count += 8)
        self->bits |= (uint64_t)*self->in++ << self->bit_count;
}

static unsigned take(stream *self, unsigned count) {
    if (self->bit_count < count)
        refill(self);
    if (self->bit_count < count) {
        self->failed = true;
        return 0;
    }
    const unsigned value = (unsigned)(self->bits & ((1U << count) - 1));
    self->bits >>= count;
    self->bit_count -= count;
    return value;
}

static unsigned reversed(unsigned value, unsigned width) {
    unsigned result = 0;
    for (; width > 0; width--, value >>= 1)
        result = result << 1 | (value & 1);
    return result;
}

static void build(code *self, const uint8_t *lengths, unsigned symbol_count) {
    memset(self, 0, sizeof *self);
    unsigned next = 0, placed = 0;
    for (unsigned length = 1; length <= LONGEST_CODE; length++, next <<= 1) {
        for (unsigned symbol = 0; symbol < symbol_count; symbol++) {
            if (lengths[symbol] != length)
                continue;
            self->count[length]++;
            self->symbols[placed++] = (uint16_t)symbol;
            for (unsigned i = reversed(next++, length); length <= QUICK_BITS && i < 1 << QUICK_BITS; i += 1U << length)
                self->quick[i] = (uint16_t)(symbol << LENGTH_BITS | length);
        }
    }
}

static unsigned decode(stream *self, const code *table) {
    if (self->bit_count < QUICK_BITS)
        refill(self);
    const unsigned entry = table->quick[self->bits & ((1 << QUICK_BITS) - 1)];
    if (entry) {
        take(self, entry & ((1 << LENGTH_BITS) - 1));
        return entry >> LENGTH_BITS;
    }
    // `rank` is the code's place among those of its length.
    for (unsigned length = 1, rank = 0, shorter = 0; length <= LONGEST_CODE; length++) {
        rank = rank << 1 | take(self, 1);
        if (rank < table->count[length])
            return table->symbols[shorter + rank];
        rank -= table->count[length];
        shorter += table->count[length];
    }
    self->failed = true;
    return 0;
}

// Lengths and distances share a scheme: after the first few, each group of symbols covers twice the span of the last.
static unsigned read_span(stream *self, unsigned symbol, unsigned group_size) {
    if (symbol < 2 * group_size)
        return symbol;
    const unsigned extra_bits = symbol / group_size - 1;
    return ((group_size + symbol % group_size) << extra_bits) + take(self, extra_bits);
}

static void put(stream *self, unsigned byte) {
    self->failed |= self->written == self->capacity;
    if (!self->failed)
        self->out[self->written++] = (uint8_t)byte;
}

static void unpack_coded(stream *self, const code *literals, const code *distances) {
    for (unsigned symbol; (symbol = decode(self, literals)) != END_OF_BLOCK && !self->failed;) {
        if (symbol < END_OF_BLOCK) {
            put(self, symbol);
            continue;
        }
        const size_t length =
            symbol == LONGEST_MATCH_SYMBOL ? LONGEST_MATCH : 3 + read_span(self, symbol - END_OF_BLOCK - 1, 4);
        const unsigned distance_symbol = decode(self, distances);
        const size_t distance = 1 + (size_t)read_span(self, distance_symbol, 2);
        self->failed |= symbol > LONGEST_MATCH_SYMBOL || distance_symbol >= USED_DISTANCE_SYMBOLS ||
                        distance > self->written || length > self->capacity - self->written;
        for (size_t i = 0; i < length && !self->failed; i++, self->written++)
            self->out[self->written] = self->out[self->written - distance];
    }
}

// The lengths of both codes are themselves coded, with symbols 16 to 18 for runs.
static void read_lengths(stream *self, uint8_t *lengths, unsigned count) {
    static const uint8_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    uint8_t own_lengths[sizeof order] = {0};
    for (unsigned i = 0, listed = 4 + take(self, 4); i < listed; i++)
        own_lengths[order[i]] = (uint8_t)take(self, 3);
    code table;
    build(&table, own_lengths, sizeof order);
    for (unsigned filled = 0; filled < count && !self->failed;) {
        const unsigned symbol = decode(self, &table);
        const unsigned run = symbol < 16 ? 1 : symbol == 18 ? 11 + take(self, 7) : 3 + take(self, symbol - 14);
        self->failed |= run > count - filled || (symbol == 16 && filled == 0);
        if (self->failed)
            return;
        memset(lengths + filled, symbol < 16 ? (int)symbol : symbol == 16 ? lengths[filled - 1] : 0, run);
        filled += run;
    }
}

static void unpack_block(stream *self, unsigned kind) {
    if (kind == BLOCK_STORED) {
        take(self, self->bit_count % 8);
        const unsigned size = take(self, 16), complement = take(self, 16);
        self->failed |= (size ^ complement) != UINT16_MAX;
        for (unsigned i = 0; i < size && !self->failed; i++)
            put(self, take(self, 8));
        return;
    }
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS] = {0};
    unsigned literal_count = LITERAL_SYMBOLS, distance_count = DISTANCE_SYMBOLS;
    if (kind == BLOCK_FIXED) {
        for (unsigned i = 0; i < sizeof lengths; i++)
            lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < LITERAL_SYMBOLS ? 8 : 5;
    } else {
        self->failed |= kind != BLOCK_DYNAMIC;
        literal_count = END_OF_BLOCK + 1 + take(self, 5);
        distance_count = 1 + take(self, 5);
        read_lengths(self, lengths, literal_count + distance_count);
    }
    code literals, distances;
    build(&literals, lengths, literal_count);
    build(&distances, lengths + literal_count, distance_count);
    unpack_coded(self, &literals, &distances);
}

static uint32_t adler32(const uint8_t *bytes, size_t size) {
    uint64_t low = 1, high = 0;
    for (size_t i = 0; i < size; i++) {
        low += bytes[i];
        high += low;
        if ((i & UINT16_MAX) == 0) {
            low %= ADLER_MODULUS;
            high %= ADLER_MODULUS;
        }
    }
    return (uint32_t)(high % ADLER_MODULUS << 16 | low % ADLER_MODULUS);
}

bool tl_inflate(const uint8_t *packed, size_t packed_size, uint8_t *plain, size_t plain_size) {
    stream self = {.in = packed, .in_end = packed + packed_size, .out = plain, .capacity = plain_size};
    const unsigned method = take(&self, 8) & 0xf, flags = take(&self, 8);
    if (method != METHOD_DEFLATE || (flags & HAS_DICTIONARY))
        return false;
    for (bool is_last = false; !is_last && !self.failed;) {
        is_last = take(&self, 1);
        unpack_block(&self, take(&self, 2));
    }
    take(&self, self.bit_count % 8);
    uint32_t sum = 0;
    for (int i = 0; i < 4; i++)
        sum = sum << 8 | take(&self, 8);
    return !self.failed && self.written == plain_size && sum == adler32(plain, plain_size);
}
