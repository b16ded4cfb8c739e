// A requirement of a protocol that is not resilient has no symbol. Its witness thunks bear its name and signature, and
// where one of them stands in its table says which requirement it is.
#include "mangle/node.h"
#include "meta/descriptor.h"
#include "meta/function_parts.h"
#include "meta/protocol.h"

typedef struct requirement_search {
    tl_arena *arena;
    tl_arena scratch;
    const tl_query *query;
    tl_protocol protocol;
    tl_fit best;
    tl_hit hit;
    tl_protocol_requirement requirement;
    bool is_ambiguous;
} requirement_search;

/// Reads a witness thunk's symbol as if it were that of the requirement's descriptor.
static bool read_requirement(tl_arena *arena, const char *mangled, tl_symbol *symbol) {
    if (!tl_symbol_read(arena, mangled, symbol) || !symbol->conformance || !symbol->source ||
        (symbol->traits & TL_SYMBOL_DERIVED) != TL_SYMBOL_WITNESS_THUNK)
        return false;
    symbol->owner = tl_node_storage(symbol->source)->child[0];
    symbol->conformance = NULL;
    symbol->root = symbol->source;
    symbol->role = 0;
    symbol->traits &= ~(uint32_t)TL_SYMBOL_WITNESS_THUNK;
    return true;
}

static talon_status offer_thunk(requirement_search *search, const tl_image *image, const char *mangled,
                                const tl_protocol_requirement *requirement, talon_error *error) {
    tl_symbol symbol;
    tl_arena_reset(&search->scratch);
    if (!tl_query_may_fit(search->query, mangled) || !read_requirement(&search->scratch, mangled, &symbol))
        return TALON_OK;
    const tl_fit fit = tl_query_fit(search->query, &symbol);
    if (fit == TL_FIT_NONE || fit < search->best)
        return TALON_OK;
    if (fit == search->best) {
        search->is_ambiguous |= requirement->address != search->requirement.address;
        return TALON_OK;
    }
    search->best = fit;
    search->is_ambiguous = false;
    search->requirement = *requirement;
    search->hit = (tl_hit){.image = image, .mangled = mangled};
    return read_requirement(search->arena, mangled, &search->hit.symbol) ? TALON_OK : tl_fail_memory(error);
}

static talon_status search_conformance(requirement_search *search, const tl_image *image,
                                       const tl_conformance *conformance, talon_error *error) {
    for (uint32_t i = 0; i < search->protocol.requirements.count; i++) {
        tl_protocol_requirement requirement;
        tl_pointer witness;
        tl_image_symbol symbols[2];
        if (tl_protocol_requirement_read(&search->protocol, i, &requirement, NULL) != TALON_OK ||
            !requirement.is_function ||
            tl_conformance_witness(conformance, &search->protocol, i, &witness, NULL) != TALON_OK || !witness.address)
            continue;
        // Folded thunks have several names, which say nothing about this entry.
        const tl_address entry = tl_implementation_code(image->memory, witness.address, requirement.is_data);
        if (tl_symbols_at(image, entry, symbols, TL_COUNT(symbols)) == 1)
            TL_TRY(offer_thunk(search, image, symbols[0].name, &requirement, error));
    }
    return TALON_OK;
}

static talon_status search_image(requirement_search *search, const tl_image *image, talon_error *error) {
    const size_t count = tl_image_conformance_count(image);
    for (size_t i = 0; i < count; i++) {
        tl_address descriptor;
        tl_conformance conformance;
        if (tl_image_conformance_at(image, i, &descriptor, NULL) == TALON_OK && descriptor &&
            tl_conformance_read(image->memory, descriptor, &conformance, NULL) == TALON_OK &&
            conformance.protocol.address == search->protocol.context.address)
            TL_TRY(search_conformance(search, image, &conformance, error));
    }
    return TALON_OK;
}

static talon_status make_record(requirement_search *search, tl_function *function, talon_error *error) {
    TL_TRY(tl_function_assemble(search->arena, &search->hit, 1, search->protocol.context.address, function, error));
    if (search->is_ambiguous)
        return tl_fail(error, TALON_ERROR_AMBIGUOUS,
                       "%s is one of several requirements that the name fits; add its labels, types or accessor",
                       function->code.name);
    function->code.mangled = NULL;
    function->code.traits |= search->requirement.is_async ? TL_SYMBOL_ASYNC : 0;
    function->owner = function->named_owner = function->method_owner = search->protocol.context.address;
    function->method = search->requirement.address;
    function->is_requirement = true;
    return TALON_OK;
}

talon_status tl_requirement_find(tl_arena *arena, const tl_image *scope, tl_address protocol, const tl_query *query,
                                 tl_function *function, bool *is_found, talon_error *error) {
    requirement_search search = {.arena = arena, .query = query};
    talon_status status = tl_protocol_read(scope ? scope->memory : &tl_live_memory, protocol, &search.protocol, error);
    for (const tl_image *image = tl_scope_next(scope, NULL); image && status == TALON_OK;
         image = tl_scope_next(scope, image))
        status = search_image(&search, image, error);
    if (search.scratch.failed)
        status = tl_fail_memory(error);
    tl_arena_free(&search.scratch);
    *is_found = search.best != TL_FIT_NONE;
    return status == TALON_OK && *is_found ? make_record(&search, function, error) : status;
}
