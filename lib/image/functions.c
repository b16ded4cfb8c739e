// The bounds of functions, from the format's table of them and from symbols.
#include "image/state.h"

size_t tl_function_count(const tl_image *image) {
    tl_image_state *state = image->state;
    return tl_image_once(state, TL_STAGE_FUNCTIONS, state->format->load_functions) ? state->function_count : 0;
}

bool tl_function_at_index(const tl_image *image, size_t index, tl_range *function) {
    const tl_image_state *state = image->state;
    if (index >= tl_function_count(image))
        return false;
    *function = (tl_range){state->format->function_start(state, index), state->format->function_size(state, index)};
    if (!tl_image_bytes(state, function->start, function->size).start)
        function->size = 0;
    return true;
}

/// How many functions of the table start at or before `address`.
static size_t rank_of(const tl_image *image, tl_address address) {
    size_t low = 0, high = tl_function_count(image);
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (image->state->format->function_start(image->state, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

tl_address tl_function_next_start(const tl_image *image, tl_address address) {
    const tl_range code = tl_image_code_at(image, address);
    if (code.size == 0)
        return address;
    tl_address next = tl_symbols_next_start(image, address);
    const size_t rank = rank_of(image, address);
    if (rank < tl_function_count(image)) {
        const tl_address listed = image->state->format->function_start(image->state, rank);
        next = listed > address && listed < next ? listed : next;
    }
    return tl_range_contains(code, next) ? next : code.start + code.size;
}

bool tl_function_containing(const tl_image *image, tl_address address, tl_range *function) {
    const size_t rank = rank_of(image, address);
    if (rank > 0 && tl_function_at_index(image, rank - 1, function) && tl_range_contains(*function, address))
        return true;
    tl_image_symbol symbol;
    if (!tl_symbol_containing(image, address, &symbol) || !symbol.is_function)
        return false;
    *function = (tl_range){symbol.address, symbol.size};
    // Without the local symbols, the next one that is known may be many functions away.
    if (symbol.size == 0 && tl_image_has_local_symbols(image))
        function->size = tl_function_next_start(image, symbol.address) - symbol.address;
    return tl_range_contains(*function, address) && tl_image_bytes(image->state, function->start, function->size).start;
}
