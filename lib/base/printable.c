// Which text is safe to show on a terminal.
#include <talon/base.h>

#include <string.h>

/// Whether all eight bytes are between space and tilde.
static bool is_plain_word(const uint8_t *bytes) {
    const uint64_t ones = 0x0101010101010101U;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return ((word | (word - ones * 0x20) | (word + ones)) & ones * 0x80) == 0;
}

static bool is_control(uint32_t scalar) {
    const bool reorders_text = (scalar >= 0x202a && scalar <= 0x202e) || (scalar >= 0x2066 && scalar <= 0x2069);
    return scalar < 0x20 || (scalar >= 0x7f && scalar < 0xa0) || reorders_text;
}

/// The length of the printable UTF-8 sequence of two or more bytes at `bytes`, or 0.
static size_t sequence_length(const uint8_t *bytes, size_t left) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const size_t length = bytes[0] >= 0xf8 ? 0 : bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : bytes[0] >= 0xc0 ? 2 : 0;
    if (length == 0 || length > left)
        return 0;
    uint32_t scalar = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        scalar = scalar << 6 | (bytes[i] & 0x3fU);
    }
    const bool valid = scalar >= least[length] && scalar <= 0x10ffff && (scalar < 0xd800 || scalar > 0xdfff);
    return valid && !is_control(scalar) ? length : 0;
}

size_t talon_printable_length(const char *text, size_t length) {
    const uint8_t *bytes = (const uint8_t *)text;
    size_t at = 0;
    while (at < length) {
        if (length - at >= sizeof(uint64_t) && is_plain_word(bytes + at)) {
            at += sizeof(uint64_t);
            continue;
        }
        if (bytes[at] >= 0x20 && bytes[at] < 0x7f) {
            at++;
            continue;
        }
        const size_t step = sequence_length(bytes + at, length - at);
        if (step == 0)
            break;
        at += step;
    }
    return at;
}
