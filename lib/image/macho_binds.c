// Bind opcodes, the fixups of older Mach-O files. Rebases need no reading, because the words that they name already
// hold their addresses as linked.
#include "image/macho.h"

enum {
    OPCODE_MASK = 0xf0,
    OPERAND_MASK = 0x0f,
    DONE = 0x00,
    SET_LIBRARY = 0x10,
    SET_LIBRARY_LONG = 0x20,
    SET_LIBRARY_SPECIAL = 0x30,
    SET_SYMBOL = 0x40,
    SET_TYPE = 0x50,
    SET_ADDEND = 0x60,
    SET_PLACE = 0x70,
    ADVANCE = 0x80,
    BIND = 0x90,
    BIND_AND_ADVANCE = 0xa0,
    BIND_AND_SKIP_POINTERS = 0xb0,
    BIND_REPEATEDLY = 0xc0,
    THREADED = 0xd0, ///< The first arm64e files: binds fill a table of imports, which chains then refer to.
    THREADED_START_TABLE = 0,
    THREADED_APPLY = 1,
    POINTER_SIZE = 8,
};

typedef struct binder {
    tl_image_state *state;
    tl_cursor program;
    const char *symbol;
    int64_t library, addend;
    const tl_segment *segment;
    uint64_t offset;
    uint64_t binds_left; ///< A repeat can name any count, so the size of the file bounds them.
    bool is_threaded, out_of_memory;
} binder;

static void bind(binder *self, uint64_t skip) {
    tl_fixups *fixups = &self->state->fixups;
    const bool has_place = self->segment && self->offset < self->segment->stored_size;
    if (!self->symbol || self->program.failed || self->binds_left-- == 0 || !(has_place || self->is_threaded)) {
        self->program.failed = true;
        return;
    }
    const tl_pointer target = tl_macho_bind_target(self->state, self->symbol, self->library, self->addend);
    if (self->is_threaded) {
        self->out_of_memory |= !TL_PUSH(&fixups->chain_imports, target);
        return;
    }
    self->out_of_memory |= !tl_fixups_set(fixups, self->segment->range.start + self->offset, target);
    self->offset += POINTER_SIZE + skip;
}

static void run_threaded(binder *self, unsigned operand) {
    if (operand == THREADED_START_TABLE) {
        tl_cursor_uleb(&self->program);
        self->is_threaded = true;
        self->state->fixups.chain_format = TL_CHAIN_FORMAT_ARM64E;
    } else if (operand == THREADED_APPLY && self->segment && self->is_threaded) {
        self->out_of_memory |= !tl_chain_mark(self->state, self->segment, self->offset);
    } else {
        self->program.failed = true;
    }
}

static void run_opcode(binder *self, unsigned opcode, unsigned operand) {
    tl_cursor *program = &self->program;
    switch (opcode) {
    case DONE:
    case SET_TYPE: break;
    case SET_LIBRARY: self->library = operand; break;
    case SET_LIBRARY_LONG: self->library = (int64_t)tl_cursor_uleb(program); break;
    case SET_LIBRARY_SPECIAL: self->library = operand ? (int64_t)operand - (OPERAND_MASK + 1) : 0; break;
    case SET_SYMBOL: self->symbol = tl_cursor_string(program); break;
    case SET_ADDEND: self->addend = tl_cursor_sleb(program); break;
    case SET_PLACE:
        self->segment = tl_macho_segment_numbered(self->state, operand);
        self->offset = tl_cursor_uleb(program);
        break;
    case ADVANCE: self->offset += tl_cursor_uleb(program); break;
    case BIND: bind(self, 0); break;
    case BIND_AND_ADVANCE: bind(self, tl_cursor_uleb(program)); break;
    case BIND_AND_SKIP_POINTERS: bind(self, (uint64_t)operand * POINTER_SIZE); break;
    case BIND_REPEATEDLY: {
        const uint64_t count = tl_cursor_uleb(program), skip = tl_cursor_uleb(program);
        for (uint64_t i = 0; i < count && !program->failed && !self->out_of_memory; i++)
            bind(self, skip);
        break;
    }
    case THREADED: run_threaded(self, operand); break;
    default: program->failed = true;
    }
}

// Lazy binds are many small programs, each ending in DONE.
static bool run(tl_image_state *state, tl_macho_extent extent, bool is_lazy) {
    const tl_bytes bytes = tl_macho_link_edit(state, extent.offset, extent.size);
    binder self = {.state = state, .program = tl_bytes_cursor(bytes, 0), .binds_left = state->file.size / POINTER_SIZE};
    while (self.program.left > 0 && !self.program.failed && !self.out_of_memory) {
        const uint8_t byte = tl_cursor_u8(&self.program);
        if ((byte & OPCODE_MASK) == DONE && !is_lazy)
            break;
        run_opcode(&self, byte & OPCODE_MASK, byte & OPERAND_MASK);
    }
    if (self.program.failed || bytes.size != extent.size)
        tl_image_note_damage(state, "some bind opcodes cannot be read");
    return !self.out_of_memory;
}

// Weak binds only choose among copies of a definition, and the words that they name already point to one.
bool tl_macho_load_binds(tl_image_state *state) {
    const tl_macho_loader_info *info = tl_macho_find_command(state->macho.commands, TL_MACHO_LOADER_INFO, sizeof *info);
    return !info || (run(state, info->binds, false) && run(state, info->lazy_binds, true));
}
