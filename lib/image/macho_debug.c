// Where a Mach-O image keeps its DWARF: in a dSYM bundle beside it, or beside a bundle that holds it.
#include "image/macho.h"

#include <limits.h>
#include <stdio.h>

enum {
    BUNDLE_DEPTH = 3, ///< A.app/Contents/MacOS/A and A.framework/Versions/A/A lie this deep.
};

typedef struct TL_ON_DISK uuid_command {
    tl_macho_command command;
    uint8_t uuid[16];
} uuid_command;

static const uuid_command *uuid_of(tl_bytes commands) {
    return tl_macho_find_command(commands, TL_MACHO_UUID, sizeof(uuid_command));
}

static tl_bytes matching_slice(const tl_image_state *state, tl_bytes file) {
    tl_bytes slice;
    if (!tl_macho_recognize(file) ||
        tl_macho_choose_slice(file, "", tl_target_arch(state->own.target), &slice, NULL) != TALON_OK)
        return (tl_bytes){0};
    const uuid_command *own = uuid_of(state->macho.commands), *other = uuid_of(tl_macho_commands_of(slice));
    return own && other && memcmp(own->uuid, other->uuid, sizeof own->uuid) == 0 ? slice : (tl_bytes){0};
}

static bool find_debug_file(tl_image_state *state) {
    char owner[PATH_MAX], path[PATH_MAX];
    if (!realpath(state->image.path, owner))
        return true;
    const char *name = strrchr(owner, '/') + 1;
    size_t length = strlen(owner);
    for (int depth = 0; depth <= BUNDLE_DEPTH && length > 0; depth++) {
        const int size = snprintf(path, sizeof path, "%.*s.dSYM/Contents/Resources/DWARF/%s", (int)length, owner, name);
        if (size < (int)sizeof path && tl_mapping_open(path, &state->debug_file, NULL) == TALON_OK) {
            if (matching_slice(state, state->debug_file).start)
                break;
            tl_mapping_close(&state->debug_file);
        }
        while (length > 0 && owner[--length] != '/') {
        }
    }
    return true;
}

tl_bytes tl_macho_debug_binary(tl_image_state *state) {
    tl_image_once(state, TL_STAGE_DEBUG_FILE, find_debug_file);
    return matching_slice(state, state->debug_file);
}

// A section's name is cut to 16 characters.
static tl_bytes find_section(tl_bytes file, const char *name) {
    tl_macho_sections sections = tl_macho_sections_of(tl_macho_commands_of(file));
    for (const tl_macho_section *section; (section = tl_macho_next_section(&sections));)
        if (memcmp(section->name, "__", 2) == 0 && strncmp(section->name + 2, name, sizeof section->name - 2) == 0)
            return tl_bytes_slice(file, section->offset, section->size);
    return (tl_bytes){0};
}

talon_status tl_macho_dwarf_section(tl_image_state *state, const char *name, tl_bytes *bytes, talon_error *error) {
    (void)error;
    *bytes =
        find_section(find_section(state->file, "debug_info").size ? state->file : tl_macho_debug_binary(state), name);
    return TALON_OK;
}
