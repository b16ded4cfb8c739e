#include "image/memory.h"

#include "image/elf.h"
#include "image/fixups.h"
#include "image/macho.h"

#if defined(__has_feature)
#if __has_feature(ptrauth_calls)
#include <ptrauth.h>
#define HOST_POINTER_AUTH true
#endif
#endif

const tl_memory tl_live_memory = {
    .live = true,
#ifdef __aarch64__
    .target.cpu = TALON_CPU_ARM64,
#else
    .target.cpu = TALON_CPU_X86_64,
#endif
#ifdef __APPLE__
    .target.format = TALON_FORMAT_MACHO,
    .target.objc_interop = true,
#else
    .target.format = TALON_FORMAT_ELF,
#endif
#ifdef HOST_POINTER_AUTH
    .target.pointer_auth = true,
#endif
};

static tl_address without_signature(uint64_t word) {
#ifdef HOST_POINTER_AUTH
    return (uintptr_t)ptrauth_strip((void *)word, ptrauth_key_asda);
#else
    return word;
#endif
}

const char *tl_memory_string(const tl_memory *memory, tl_address address) {
    size_t available;
    const uint8_t *bytes = tl_memory_span(memory, address, &available);
    return bytes && (memory->live || memchr(bytes, 0, available)) ? (const char *)bytes : NULL;
}

static bool is_zero_filled(const tl_memory *memory, tl_address address) {
    for (size_t i = 0; i < memory->segment_count; i++) {
        const tl_segment *segment = &memory->segments[i];
        if (tl_range_contains(segment->range, address) && address - segment->range.start >= segment->stored_size)
            return true;
    }
    return false;
}

static bool find_sorted(const tl_fixups *fixups, tl_address address, tl_address *target) {
    size_t low = 0, high = fixups->sorted_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (fixups->sorted[middle].offset < address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == fixups->sorted_count || fixups->sorted[low].offset != address)
        return false;
    *target = (tl_address)fixups->sorted[low].addend;
    return true;
}

static int compare_stand_in(const void *key, const void *item) {
    const tl_address address = *(const tl_address *)key;
    const tl_range range = ((const tl_stand_in *)item)->range;
    return tl_range_contains(range, address) ? 0 : address < range.start ? -1 : 1;
}

static void resolve_stand_in(const tl_fixups *fixups, tl_pointer *pointer) {
    if (fixups->stand_ins.count == 0)
        return;
    const tl_stand_in *found =
        bsearch(&pointer->address, fixups->stand_ins.items, fixups->stand_ins.count, sizeof *found, compare_stand_in);
    if (found)
        *pointer = (tl_pointer){.symbol = found->symbol, .addend = (int64_t)(pointer->address - found->range.start)};
}

bool tl_memory_pointer(const tl_memory *memory, tl_address address, tl_pointer *out) {
    *out = (tl_pointer){0};
    const uint8_t *bytes = tl_memory_bytes(memory, address, sizeof(uint64_t));
    if (!bytes)
        return is_zero_filled(memory, address);
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    const tl_fixups *fixups = memory->fixups;
    if (!fixups) {
        out->address = memory->live ? without_signature(word) : word;
        return true;
    }
    if (tl_fixups_is_link(fixups, bytes))
        return tl_chain_pointer(fixups, word, out);
    const uint64_t *index = address ? tl_map_find(&fixups->value_index, address) : NULL;
    if (index)
        *out = fixups->values.items[*index];
    else if (!find_sorted(fixups, address, &out->address))
        out->address = word;
    resolve_stand_in(fixups, out);
    return true;
}

bool tl_memory_signature_rule(const tl_memory *memory, tl_address address, tl_signature_rule *out) {
    const uint8_t *bytes = tl_memory_bytes(memory, address, sizeof(uint64_t));
    if (!bytes || !memory->fixups || !tl_fixups_is_link(memory->fixups, bytes))
        return false;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return tl_chain_signature_rule(memory->fixups, word, out);
}

bool tl_fixups_set(tl_fixups *fixups, tl_address address, tl_pointer value) {
    if (address == 0)
        return true;
    return TL_PUSH(&fixups->values, value) && tl_map_put(&fixups->value_index, address, fixups->values.count - 1);
}

void tl_fixups_free(tl_fixups *fixups) {
    TL_ARRAY_FREE(&fixups->values);
    tl_map_free(&fixups->value_index);
    TL_ARRAY_FREE(&fixups->stand_ins);
    free(fixups->is_link);
    TL_ARRAY_FREE(&fixups->chain_imports);
}
