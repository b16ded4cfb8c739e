#include "dump/output.h"

void output_flush(output *out) {
    fwrite(out->buffer, 1, out->length, stdout);
    out->flushed += out->length;
    out->length = 0;
}

void output_spill(output *out, const char *bytes, size_t length) {
    output_flush(out);
    fwrite(bytes, 1, length, stdout);
    out->flushed += length;
}

void output_text(output *out, const char *text) {
    const size_t length = strlen(text);
    if (talon_printable_length(text, length) == length) {
        output_bytes(out, text, length);
        return;
    }
    output_flush(out);
    cli_put_text(stdout, text);
    out->flushed += length;
}

void output_recurring(output *out, const void *item, output_writer write) {
    // Items that recur together were allocated together, so their addresses collide less than a hash would.
    output_memo *memo = &out->memos[(uintptr_t)item / OUTPUT_ITEM_SPACING % OUTPUT_MEMO_COUNT];
    if (memo->item == item && memo->write == write) {
        output_bytes(out, memo->bytes, memo->length);
        return;
    }
    const size_t start = out->length;
    const uint64_t flushed = out->flushed;
    write(out, item);
    if (out->flushed != flushed || out->length - start > sizeof memo->bytes)
        return;
    memo->item = item;
    memo->write = write;
    memo->length = out->length - start;
    memcpy(memo->bytes, out->buffer + start, memo->length);
}

static inline void put_digits(output *out, uint64_t number, unsigned base) {
    char digits[24], *first = digits + sizeof digits;
    do
        *--first = "0123456789abcdef"[number % base];
    while (number /= base);
    output_bytes(out, first, (size_t)(digits + sizeof digits - first));
}

void output_number(output *out, int64_t number) {
    if (number < 0)
        output_add(out, "-");
    put_digits(out, number < 0 ? -(uint64_t)number : (uint64_t)number, 10);
}

void output_hex(output *out, uint64_t number) {
    output_add(out, "0x");
    put_digits(out, number, 16);
}
