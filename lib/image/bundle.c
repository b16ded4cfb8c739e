// A bundle's binary has the name that its Info.plist gives, or the bundle's own, or is the only one in its place.
#include "image/bundle.h"

#include "image/elf.h"
#include "image/macho.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

static const char *const binary_places[] = {"/Contents/MacOS", "", "/Versions/Current", "/Versions/A"};
static const char *const list_places[] = {"/Contents", "", "/Resources", "/Versions/A/Resources"};

static bool join(char *path, const char *folder, const char *place, const char *name) {
    return snprintf(path, PATH_MAX, "%s%s/%s", folder, place, name) < PATH_MAX;
}

static bool is_binary(const char *path) {
    tl_bytes file;
    if (tl_mapping_open(path, &file, NULL) != TALON_OK)
        return false;
    const bool recognized = tl_macho_recognize(file) || tl_elf_recognize(file);
    tl_mapping_close(&file);
    return recognized;
}

static bool find_named(const char *folder, const char *name, char *path) {
    for (size_t i = 0; i < TL_COUNT(binary_places) && !strchr(name, '/'); i++)
        if (join(path, folder, binary_places[i], name) && is_binary(path))
            return true;
    return false;
}

// Only the XML form is read. The other two rules cover bundles with a binary list.
static bool find_listed(const char *folder, const char *place, char *path) {
    tl_bytes list;
    if (!join(path, folder, place, "Info.plist") || tl_mapping_open(path, &list, NULL) != TALON_OK)
        return false;
    tl_cursor cursor = tl_bytes_cursor(list, 0);
    tl_cursor_skip_past(&cursor, "<key>CFBundleExecutable</key>");
    tl_cursor_skip_past(&cursor, "<string>");
    char name[NAME_MAX + 1] = "";
    for (size_t i = 0; i < NAME_MAX && cursor.left > 0 && *cursor.at != '<'; i++)
        name[i] = (char)tl_cursor_u8(&cursor);
    tl_mapping_close(&list);
    return find_named(folder, name, path);
}

static bool find_only(const char *folder, const char *place, char *path) {
    char candidate[PATH_MAX];
    DIR *entries = join(candidate, folder, place, "") ? opendir(candidate) : NULL;
    if (!entries)
        return false;
    size_t count = 0;
    for (const struct dirent *entry; count < 2 && (entry = readdir(entries));) {
        if (!strstr(entry->d_name, ".dylib") && join(candidate, folder, place, entry->d_name) && is_binary(candidate)) {
            memcpy(path, candidate, strlen(candidate) + 1);
            count++;
        }
    }
    closedir(entries);
    return count == 1;
}

talon_status tl_bundle_find_binary(const char *folder, char *path, talon_error *error) {
    char real[PATH_MAX], stem[PATH_MAX];
    if (!realpath(folder, real))
        return tl_fail_errno(error, "cannot open %s", folder);
    snprintf(stem, sizeof stem, "%s", strrchr(real, '/') + 1);
    char *extension = strrchr(stem, '.');
    if (!extension)
        return tl_fail(error, TALON_ERROR_MALFORMED,
                       "%s is a folder, and not a bundle such as a .app or .framework; name the binary in it", folder);
    *extension = '\0';
    for (size_t i = 0; i < TL_COUNT(list_places); i++)
        if (find_listed(real, list_places[i], path))
            return TALON_OK;
    if (find_named(real, stem, path))
        return TALON_OK;
    for (size_t i = 0; i < TL_COUNT(binary_places); i++)
        if (find_only(real, binary_places[i], path))
            return TALON_OK;
    return tl_fail(error, TALON_ERROR_NOT_FOUND,
                   "%s is a folder with no main binary to be found; name the binary in it", folder);
}
