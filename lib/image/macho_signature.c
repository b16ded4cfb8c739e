// What in a program makes dyld ignore its environment variables. The records of a code signature are big-endian.
#include "image/macho.h"

enum {
    INDEX_COUNT_OFFSET = 8,
    SLOT_CODE_DIRECTORY = 0,
    SLOT_ENTITLEMENTS = 5,
    BLOB_SIZE_OFFSET = 4,
    DIRECTORY_FLAGS_OFFSET = 12,
    DIRECTORY_PLATFORM_OFFSET = 38,
    FLAG_RESTRICT = 0x800,
    FLAG_HARDENED_RUNTIME = 0x10000,
};

static uint32_t word_at(tl_bytes bytes, uint64_t offset) {
    tl_cursor cursor = tl_bytes_cursor(bytes, offset);
    return __builtin_bswap32(tl_cursor_u32(&cursor));
}

static tl_bytes find_blob(tl_bytes signature, uint32_t slot) {
    uint64_t entry = INDEX_COUNT_OFFSET + sizeof(uint32_t);
    for (uint32_t left = word_at(signature, INDEX_COUNT_OFFSET); left > 0 && entry < signature.size; left--) {
        const uint64_t offset = word_at(signature, entry + sizeof(uint32_t));
        if (word_at(signature, entry) == slot)
            return tl_bytes_slice(signature, offset, word_at(signature, offset + BLOB_SIZE_OFFSET));
        entry += 2 * sizeof(uint32_t);
    }
    return (tl_bytes){0};
}

static bool is_entitled(tl_bytes signature, const char *key) {
    static const char yes[] = "<true";
    tl_cursor list = tl_bytes_cursor(find_blob(signature, SLOT_ENTITLEMENTS), 0);
    tl_cursor_skip_past(&list, key);
    while (list.left > 0 && *list.at != '<')
        tl_cursor_u8(&list);
    return list.left >= sizeof yes && memcmp(list.at, yes, sizeof yes - 1) == 0;
}

const char *tl_macho_restriction(const tl_image_state *state) {
    tl_macho_sections sections = tl_macho_sections_of(state->macho.commands);
    for (const tl_macho_section *section; (section = tl_macho_next_section(&sections));)
        if (strncmp(section->segment_name, "__RESTRICT", sizeof section->segment_name) == 0)
            return "it has a __RESTRICT segment";
    const tl_bytes signature = tl_macho_command_data(state, TL_MACHO_CODE_SIGNATURE);
    const tl_bytes directory = find_blob(signature, SLOT_CODE_DIRECTORY);
    if (directory.size > DIRECTORY_PLATFORM_OFFSET && directory.start[DIRECTORY_PLATFORM_OFFSET] != 0)
        return "it is part of the operating system";
    const uint32_t flags = word_at(directory, DIRECTORY_FLAGS_OFFSET);
    if (flags & FLAG_RESTRICT)
        return "it is signed as restricted";
    if ((flags & FLAG_HARDENED_RUNTIME) && !is_entitled(signature, "cs.allow-dyld-environment-variables</key>"))
        return "it has the hardened runtime without the entitlement "
               "com.apple.security.cs.allow-dyld-environment-variables";
    return NULL;
}
