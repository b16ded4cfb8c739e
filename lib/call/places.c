#include "call/places.h"

enum {
    X86_GENERAL_ARGUMENTS = 6,
    ARM64_GENERAL_ARGUMENTS = 8,
    VECTOR_ARGUMENTS = 8,
    X87_RESULTS = 2,
    FLOAT80_SIZE = 10,
};

static tl_location place_on_stack(tl_places *places, uint32_t size) {
    // Apple's arm64 packs small arguments; every other target gives each a word at least.
    const bool is_packed = places->target.cpu == TALON_CPU_ARM64 && places->target.format == TALON_FORMAT_MACHO;
    const uint32_t slot = size < TL_WORD && !is_packed ? TL_WORD : size;
    const uint32_t offset = (places->stack_size + slot - 1) & ~(slot - 1);
    places->stack_size = offset + slot;
    return TL_FRAME_SIZE + offset;
}

static unsigned general_limit(const tl_places *places) {
    return places->target.cpu == TALON_CPU_X86_64 ? X86_GENERAL_ARGUMENTS : ARM64_GENERAL_ARGUMENTS;
}

static tl_location place_integer(tl_places *places, uint32_t size) {
    if (places->general >= general_limit(places))
        return place_on_stack(places, size);
    return (places->is_result ? TL_FRAME_RESULT_GPR : TL_FRAME_GPR) + (tl_location)places->general++ * TL_WORD;
}

tl_location tl_place_word(tl_places *places) {
    return place_integer(places, TL_WORD);
}

static size_t place_wide(tl_places *places, tl_scalar scalar, tl_piece *pieces) {
    if (!places->is_result && places->target.cpu == TALON_CPU_ARM64 && places->target.format == TALON_FORMAT_ELF)
        places->general += places->general & 1;
    if (places->general + 2U > general_limit(places))
        return 0;
    for (size_t i = 0; i < 2; i++)
        pieces[i] = (tl_piece){tl_place_word(places), (uint16_t)(scalar.offset + i * TL_WORD), TL_WORD, scalar.kind};
    return 2;
}

size_t tl_place_scalar(tl_places *places, tl_scalar scalar, tl_piece *pieces) {
    if (scalar.is_wide)
        return place_wide(places, scalar, pieces);
    tl_location location;
    if (scalar.kind == TALON_SCALAR_INTEGER || scalar.kind == TALON_SCALAR_BOOL) {
        // The bytes travel as the smallest aligned integer that holds them all.
        uint32_t unit = 1;
        while (scalar.offset / unit != (scalar.offset + scalar.size - 1U) / unit)
            unit *= 2;
        location = place_integer(places, unit) + scalar.offset % unit;
    } else if (scalar.size == FLOAT80_SIZE && places->is_result) {
        if (places->x87 == X87_RESULTS)
            return 0;
        location = TL_FRAME_X87 + (tl_location)(places->x87++ * sizeof(tl_vector));
    } else if (scalar.size == FLOAT80_SIZE) {
        location = place_on_stack(places, sizeof(tl_vector));
    } else if (places->vector == VECTOR_ARGUMENTS) {
        location = place_on_stack(places, scalar.size);
    } else {
        location = (places->is_result ? TL_FRAME_RESULT_FPR : TL_FRAME_FPR) +
                   (tl_location)(places->vector++ * sizeof(tl_vector));
    }
    pieces[0] = (tl_piece){location, scalar.offset, scalar.size, scalar.kind};
    return 1;
}
