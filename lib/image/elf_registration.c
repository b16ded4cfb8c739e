// Finds the Swift sections of an ELF image that has no section headers.
//
// Every Swift image has a constructor that fills in a table of its sections and hands it to the runtime. It is
// straight-line code, so following its few kinds of instruction gives the table without running anything.
#include "image/elf.h"

enum {
    STEP_LIMIT = 256,
    STORE_LIMIT = 64,
    TABLE_VERSION_LIMIT = 64,
    TABLE_VERSION_OF_SWIFT_6_0 = 4,
    SWIFT_6_1 = 601,
    TABLE_FIRST_RANGE = 32, ///< After the version, the image's base and two unused words.
    TABLE_RANGE_SIZE = 16,
    X86_RDI = 7,
};

// In the table's order. TL_SECTION_COUNT stands for one that Talon does not read.
static const tl_section_kind table_kinds[] = {
    TL_SECTION_PROTOCOLS,        TL_SECTION_CONFORMANCES,       TL_SECTION_TYPES,
    TL_SECTION_TYPE_REFERENCES,  TL_SECTION_REFLECTION_STRINGS, TL_SECTION_FIELDS,
    TL_SECTION_ASSOCIATED_TYPES, TL_SECTION_REPLACEMENTS,       TL_SECTION_COUNT,
    TL_SECTION_BUILTINS,         TL_SECTION_CAPTURES,           TL_SECTION_MULTI_PAYLOAD_ENUMS,
};

typedef struct machine {
    const tl_image_state *state;
    tl_address pc;
    uint64_t registers[32];
    struct {
        tl_address address;
        uint64_t value;
    } stores[STORE_LIMIT];
    size_t store_count;
} machine;

typedef enum step_result {
    STEP_ON,
    STEP_CALLED,
    STEP_UNKNOWN
} step_result;

static uint64_t load(const machine *self, tl_address address) {
    tl_pointer pointer;
    const tl_image *image = &self->state->image;
    return tl_image_bytes(self->state, address, sizeof(uint64_t)).start &&
                   tl_memory_pointer(image->memory, address, &pointer)
               ? pointer.address
               : 0;
}

static void store(machine *self, tl_address address, uint64_t value) {
    if (self->store_count < STORE_LIMIT) {
        self->stores[self->store_count].address = address;
        self->stores[self->store_count++].value = value;
    }
}

static uint64_t sign_extended(uint64_t value, unsigned bits) {
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/// An instruction with a ModRM byte, whose other operand is a register or relative to the instruction pointer.
static step_result step_x86_operands(machine *self, tl_cursor *code, unsigned rex, unsigned opcode, size_t size) {
    const unsigned modrm = tl_cursor_u8(code);
    const bool in_memory = (modrm & 0xc7) == 0x05;
    if (!in_memory && modrm < 0xc0)
        return STEP_UNKNOWN;
    uint64_t *first = &self->registers[(modrm >> 3 & 7) | (rex & 4) << 1];
    uint64_t *second = &self->registers[(modrm & 7) | (rex & 1) << 3];
    const uint64_t distance = in_memory ? sign_extended(tl_cursor_u32(code), 32) : 0;
    const uint64_t value = opcode == 0xc7 ? sign_extended(tl_cursor_u32(code), 32) : *first;
    const tl_address address = self->pc + (size - code->left) + distance;
    switch (opcode) {
    case 0xc7: // mov immediate
    case 0x89: // mov from register
        if (in_memory)
            store(self, address, value);
        else
            *second = value;
        return STEP_ON;
    case 0x8b: *first = in_memory ? load(self, address) : *second; return STEP_ON;  // mov to register
    case 0x8d: *first = address; return STEP_ON;                                    // lea
    case 0x29: *second -= *first; return in_memory ? STEP_UNKNOWN : STEP_ON;        // sub
    case 0x2b: *first -= in_memory ? load(self, address) : *second; return STEP_ON; // sub to register
    case 0xff: return in_memory ? STEP_CALLED : STEP_UNKNOWN;                       // call or jmp through the GOT
    case 0x0f57:                                                                    // xorps
    case 0x0f11:                                                                    // movups, of zeros
    case 0x0f29: return STEP_ON;                                                    // movaps
    default: return STEP_UNKNOWN;
    }
}

static step_result step_x86(machine *self) {
    tl_cursor code = tl_image_cursor(self->state, self->pc);
    const size_t size = code.left;
    unsigned opcode = tl_cursor_u8(&code), rex = 0;
    if (opcode == 0xf3 || opcode == 0x67)
        opcode = tl_cursor_u8(&code);
    if ((opcode & 0xf0) == 0x40) {
        rex = opcode;
        opcode = tl_cursor_u8(&code);
    }
    if (opcode == 0x0f)
        opcode = opcode << 8 | tl_cursor_u8(&code);
    step_result result = STEP_ON;
    if (opcode == 0xe8 || opcode == 0xe9) // call, jmp
        result = STEP_CALLED;
    else if (opcode == 0x0f1e) // endbr64
        tl_cursor_u8(&code);
    else if ((opcode & ~0xfU) != 0x50) // not push or pop
        result = step_x86_operands(self, &code, rex, opcode, size);
    self->pc += size - code.left;
    return code.failed ? STEP_UNKNOWN : result;
}

static step_result step_arm64(machine *self) {
    uint32_t word;
    if (!tl_memory_u32(&self->state->own, self->pc, &word))
        return STEP_UNKNOWN;
    self->registers[31] = 0;
    uint64_t *target = &self->registers[word & 31];
    const uint64_t base = self->registers[word >> 5 & 31], other = self->registers[word >> 16 & 31];
    const uint64_t immediate = word >> 10 & 0xfff, nearby = sign_extended((word >> 3 & ~3U) | (word >> 29 & 3), 21);
    const tl_address pair = base + 8 * sign_extended(word >> 15, 7);
    const tl_address pc = self->pc;
    self->pc += sizeof word;
    if ((word & 0x7c000000) == 0x14000000) // b, bl
        return STEP_CALLED;
    if ((word & 0x9f000000) == 0x90000000) // adrp
        *target = (pc & ~UINT64_C(0xfff)) + (nearby << 12);
    else if ((word & 0x9f000000) == 0x10000000) // adr
        *target = pc + nearby;
    else if ((word & 0xffc00000) == 0x91000000) // add immediate
        *target = base + immediate;
    else if ((word & 0xffe0fc00) == 0xcb000000) // sub
        *target = base - other;
    else if ((word & 0xffe0ffe0) == 0xaa0003e0) // mov
        *target = other;
    else if ((word & 0x7fe00000) == 0x52800000) // movz
        *target = word >> 5 & 0xffff;
    else if ((word & 0xffc00000) == 0xf9400000) // ldr
        *target = load(self, base + 8 * immediate);
    else if ((word & 0xffc00000) == 0xf9000000) // str
        store(self, base + 8 * immediate, *target);
    else if ((word & 0xffc00000) == 0xa9000000) { // stp
        store(self, pair, *target);
        store(self, pair + 8, self->registers[word >> 10 & 31]);
    } else if ((word & 0xfffff01f) != 0xd503201f && (word & 0xfe0003e0) != 0xa80003e0) // not a hint, push or pop
        return STEP_UNKNOWN;
    return STEP_ON;
}

static bool stored_at(const machine *self, tl_address address, uint64_t *value) {
    for (size_t i = self->store_count; i-- > 0;) {
        if (self->stores[i].address == address) {
            *value = self->stores[i].value;
            return true;
        }
    }
    return false;
}

typedef struct table {
    uint64_t version;
    tl_range ranges[TL_COUNT(table_kinds)];
} table;

static bool read_table(const machine *self, tl_address address, table *found) {
    if (!stored_at(self, address, &found->version) || found->version > TABLE_VERSION_LIMIT)
        return false;
    for (size_t i = 0; i < TL_COUNT(table_kinds); i++) {
        const tl_address entry = address + TABLE_FIRST_RANGE + i * TABLE_RANGE_SIZE;
        tl_range *range = &found->ranges[i];
        if (!stored_at(self, entry, &range->start) || !stored_at(self, entry + sizeof(uint64_t), &range->size) ||
            (range->size > 0 && !tl_image_bytes(self->state, range->start, range->size).start))
            return false;
    }
    return true;
}

static bool find_table(const tl_image_state *state, table *found) {
    const bool is_x86 = state->own.target.cpu == TALON_CPU_X86_64;
    const tl_address array = tl_elf_dynamic_value(state, TL_ELF_TAG_INIT_ARRAY) + state->image.slide;
    const uint64_t size = tl_image_bytes(state, array, tl_elf_dynamic_value(state, TL_ELF_TAG_INIT_ARRAY_SIZE)).size;
    for (uint64_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
        machine self = {.state = state};
        self.pc = load(&self, array + offset);
        step_result result = STEP_ON;
        for (int steps = 0; steps < STEP_LIMIT && result == STEP_ON; steps++)
            result = is_x86 ? step_x86(&self) : step_arm64(&self);
        if (result == STEP_CALLED && read_table(&self, self.registers[is_x86 ? X86_RDI : 0], found))
            return true;
    }
    return false;
}

void tl_elf_read_registration(tl_image_state *state) {
    table found;
    if (!find_table(state, &found))
        return;
    state->has_swift = true;
    for (size_t i = 0; i < TL_COUNT(table_kinds); i++)
        if (table_kinds[i] != TL_SECTION_COUNT && found.ranges[i].size > 0)
            state->sections[table_kinds[i]] = found.ranges[i];
}

bool tl_elf_load_swift_version(tl_image_state *state) {
    table found;
    state->swift_version = find_table(state, &found) && found.version > TABLE_VERSION_OF_SWIFT_6_0 ? SWIFT_6_1 : 0;
    return true;
}
