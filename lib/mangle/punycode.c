#include "mangle/punycode.h"

#include <string.h>

enum {
    BASE = 36,
    LEAST_THRESHOLD = 1,
    MOST_THRESHOLD = 26,
    SKEW = 38,
    DAMPING = 700,
    FIRST_BIAS = 72,
    FIRST_POINT = 0x80,
    LAST_POINT = 0x10ffff,
    // ASCII that a symbol cannot hold, such as the space of a raw identifier, is moved up among the surrogates.
    MOVED_ASCII = 0xd800,
    LAST_SURROGATE = 0xdfff,
    MAX_ENCODED = 1 << 16, // insertion is quadratic
};

static uint64_t next_bias(uint64_t delta, size_t points, bool first) {
    delta /= first ? DAMPING : 2;
    delta += delta / points;
    uint64_t bias = 0;
    for (; delta > (BASE - LEAST_THRESHOLD) * MOST_THRESHOLD / 2; bias += BASE)
        delta /= BASE - LEAST_THRESHOLD;
    return bias + (BASE - LEAST_THRESHOLD + 1) * delta / (delta + SKEW);
}

static bool read_delta(const char **at, const char *end, uint64_t bias, uint64_t *delta) {
    *delta = 0;
    for (uint64_t weight = 1, k = BASE; *at < end && weight <= INT32_MAX; k += BASE) {
        const char c = *(*at)++;
        if (!(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'J'))
            return false;
        const uint64_t digit = (uint64_t)(c >= 'a' ? c - 'a' : c - 'A' + 26);
        const uint64_t threshold = k <= bias ? LEAST_THRESHOLD : k >= bias + MOST_THRESHOLD ? MOST_THRESHOLD : k - bias;
        *delta += digit * weight;
        if (digit < threshold)
            return true;
        weight *= BASE - threshold;
    }
    return false;
}

/// Returns how many code points there are, or SIZE_MAX.
static size_t decode_points(const char *at, const char *end, uint32_t *points) {
    size_t count = 0;
    const char *digits = end;
    while (digits > at && digits[-1] != '_')
        digits--;
    for (; at + 1 < digits; at++) {
        if ((unsigned char)*at >= FIRST_POINT)
            return SIZE_MAX;
        points[count++] = (unsigned char)*at;
    }
    uint64_t point = FIRST_POINT, place = 0, bias = FIRST_BIAS;
    for (at = digits; at < end; place++) {
        uint64_t delta;
        if (!read_delta(&at, end, bias, &delta))
            return SIZE_MAX;
        count++;
        bias = next_bias(delta, count, place == 0);
        point += (place + delta) / count;
        place = (place + delta) % count;
        if (point > LAST_POINT)
            return SIZE_MAX;
        memmove(points + place + 1, points + place, (count - 1 - place) * sizeof *points);
        points[place] = (uint32_t)point;
    }
    return count;
}

static size_t put_utf8(char *out, uint32_t point) {
    static const uint8_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    const size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        out[i] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(lead[size] | point);
    return size;
}

const char *tl_punycode_decode(tl_arena *arena, const char *encoded, size_t *length) {
    uint32_t *points = *length <= MAX_ENCODED ? tl_arena_alloc(arena, *length * sizeof *points) : NULL;
    const size_t count = points ? decode_points(encoded, encoded + *length, points) : SIZE_MAX;
    if (count == SIZE_MAX)
        return NULL;
    // No character takes more than the four bytes that its code point did, so the text can overwrite them.
    char *text = (char *)points;
    *length = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t point = points[i];
        if (point >= MOVED_ASCII && point <= LAST_SURROGATE) {
            point -= MOVED_ASCII;
            if (point >= FIRST_POINT)
                return NULL;
        }
        *length += put_utf8(text + *length, point);
    }
    return text;
}
