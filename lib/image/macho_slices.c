// Architectures, and the choice among those of a fat file.
#include "image/macho.h"

#include <stdio.h>

// As read little-endian. A fat header is always big-endian.
static const uint32_t magic_64 = 0xfeedfacf, magic_32 = 0xfeedface;
static const uint32_t magic_64_swapped = 0xcffaedfe, magic_32_swapped = 0xcefaedfe;
static const uint32_t magic_fat = 0xbebafeca, magic_fat_64 = 0xbfbafeca;

enum {
    CPU_IS_64_BIT = 0x01000000,
    CPU_X86_64 = CPU_IS_64_BIT | 7,
    CPU_ARM64 = CPU_IS_64_BIT | 12,
    SUBTYPE_MASK = 0x00ffffff,
    SUBTYPE_ARM64E = 2,
    SLICE_LIMIT = 40, ///< Java class files share the fat magic, and have a version of 45 or more where the count is.
};

static uint32_t magic_of(tl_bytes file) {
    tl_cursor cursor = tl_bytes_cursor(file, 0);
    return tl_cursor_u32(&cursor);
}

static uint64_t big_endian(tl_cursor *cursor, bool is_wide) {
    return is_wide ? __builtin_bswap64(tl_cursor_u64(cursor)) : __builtin_bswap32(tl_cursor_u32(cursor));
}

static bool is_fat(tl_bytes file) {
    tl_cursor count = tl_bytes_cursor(file, sizeof magic_fat);
    return (magic_of(file) == magic_fat || magic_of(file) == magic_fat_64) && big_endian(&count, false) <= SLICE_LIMIT;
}

bool tl_macho_recognize(tl_bytes file) {
    const uint32_t magic = magic_of(file);
    return magic == magic_64 || magic == magic_32 || magic == magic_64_swapped || magic == magic_32_swapped ||
           is_fat(file);
}

tl_target tl_macho_target(const tl_macho_header *header) {
    const bool is_arm = header->cpu == CPU_ARM64;
    return (tl_target){.cpu = is_arm ? TALON_CPU_ARM64 : TALON_CPU_X86_64,
                       .format = TALON_FORMAT_MACHO,
                       .objc_interop = true,
                       .pointer_auth = is_arm && (header->cpu_subtype & SUBTYPE_MASK) == SUBTYPE_ARM64E};
}

const char *tl_target_arch(tl_target target) {
    return target.cpu == TALON_CPU_X86_64 ? "x86_64" : target.pointer_auth ? "arm64e" : "arm64";
}

bool tl_target_is_arch(tl_target target, const char *arch) {
    static const char *const spellings[][2] = {{"aarch64", "arm64"}, {"amd64", "x86_64"}, {"x86-64", "x86_64"}};
    for (size_t i = 0; i < TL_COUNT(spellings); i++)
        if (strcmp(arch, spellings[i][0]) == 0)
            arch = spellings[i][1];
    return strcmp(arch, tl_target_arch(target)) == 0;
}

talon_status tl_fail_missing_arch(talon_error *error, const char *path, const char *wanted, const char *present) {
    return tl_fail(error, TALON_ERROR_NOT_FOUND, "%s lacks the architecture %s; it has %s", path, wanted, present);
}

static bool is_supported(uint32_t cpu) {
    return cpu == CPU_X86_64 || cpu == CPU_ARM64;
}

static talon_status check_slice(tl_bytes slice, const char *path, talon_error *error) {
    static const char archive_magic[] = "!<arch>";
    const uint32_t magic = magic_of(slice);
    if (magic == magic_32 || magic == magic_32_swapped)
        return tl_fail_foreign(error, path, "a 32-bit Mach-O file");
    if (magic == magic_64_swapped)
        return tl_fail_foreign(error, path, "a big-endian Mach-O file");
    if (slice.size < sizeof(tl_macho_header))
        return tl_fail_cut_short(error, path, "header");
    if (memcmp(slice.start, archive_magic, sizeof archive_magic - 1) == 0)
        return tl_fail_foreign(error, path, "a static library, which must be linked first");
    if (magic != magic_64)
        return tl_fail_nonsense(error, path, "slices");
    if (!is_supported(((const tl_macho_header *)slice.start)->cpu))
        return tl_fail_foreign(error, path, "a Mach-O file for another processor");
    return TALON_OK;
}

static talon_status choose_fat_slice(tl_bytes file, const char *path, const char *arch, tl_bytes *slice,
                                     talon_error *error) {
    tl_cursor cursor = tl_bytes_cursor(file, 0);
    const bool is_wide = tl_cursor_u32(&cursor) == magic_fat_64;
    const char *preferred = arch ? arch : tl_target_arch(tl_live_memory.target);
    char present[SLICE_LIMIT * sizeof ", x86_64"] = "";
    bool found = false, is_preferred = false, has_64_bit = false;
    for (uint64_t left = big_endian(&cursor, false); left > 0; left--) {
        tl_macho_header header = {.cpu = (uint32_t)big_endian(&cursor, false)};
        header.cpu_subtype = (uint32_t)big_endian(&cursor, false);
        const uint64_t offset = big_endian(&cursor, is_wide), size = big_endian(&cursor, is_wide);
        tl_cursor_take(&cursor, is_wide ? 8 : 4);
        has_64_bit |= header.cpu & CPU_IS_64_BIT;
        if (!is_supported(header.cpu))
            continue;
        const tl_target target = tl_macho_target(&header);
        const size_t length = strlen(present);
        snprintf(present + length, sizeof present - length, "%s%s", length ? ", " : "", tl_target_arch(target));
        if (!is_preferred && ((is_preferred = tl_target_is_arch(target, preferred)) || (!arch && !found))) {
            *slice = tl_bytes_slice(file, offset, size);
            found = true;
        }
    }
    if (cursor.failed || (found && !slice->start))
        return tl_fail_cut_short(error, path, "slices");
    if (!*present)
        return tl_fail_foreign(error, path, has_64_bit ? "a Mach-O file for other processors" : "a 32-bit Mach-O file");
    return found ? TALON_OK : tl_fail_missing_arch(error, path, preferred, present);
}

talon_status tl_macho_choose_slice(tl_bytes file, const char *path, const char *arch, tl_bytes *slice,
                                   talon_error *error) {
    *slice = file;
    if (is_fat(file))
        TL_TRY(choose_fat_slice(file, path, arch, slice, error));
    return check_slice(*slice, path, error);
}
