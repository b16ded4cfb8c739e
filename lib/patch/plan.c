// Choosing among the ways to divert an entry.
#include "patch/plan.h"

#include "arch/reader.h"
#include "patch/index.h"
#include "patch/space.h"

enum {
    MAX_SUPPORTS = 64 ///< In a row.
};

/// Which diversions a search takes, by where their jumps end.
typedef enum ending {
    WITHIN_FUNCTION,
    IN_NEXT_FUNCTION,
} ending;

typedef struct search {
    tl_entry *entry;
    const tl_text_view *code;
    uintptr_t end; ///< Of the function and its padding.
    ending wanted;
    tl_plan *support;
    tl_plan *plan;
    talon_status status; ///< Of a failure that no other diversion would escape.
    talon_error *error;
    bool met_claim;
} search;

static tl_claim claim_of(const search *s, uintptr_t address, size_t size, size_t span) {
    tl_claim claim = {.owner = s->entry, .address = address, .size = (uint8_t)size, .span = (uint8_t)span};
    memcpy(claim.original, s->code->bytes + (address - s->code->address), span);
    return claim;
}

static talon_status add_landing(tl_plan *plan, talon_error *error) {
    enum {
        CHOICES = 256 / TL_LANDING_SIZE
    };
    const tl_diversion *diversion = &plan->diversion;
    uintptr_t address, other;
    TL_TRY(tl_space_take(TL_LANDING_SIZE, diversion->site, diversion->reach, &address, error));
    for (int i = 1; i < CHOICES && !tl_diversion_suits(diversion, address); i++)
        if (tl_space_take(TL_LANDING_SIZE, diversion->site, diversion->reach, &other, NULL) == TALON_OK)
            address = other;
    tl_assembly assembly = {.bytes = tl_space_stage(address, TL_LANDING_SIZE), .address = address};
    if (!assembly.bytes)
        return tl_fail_memory(error);
    plan->cell = tl_emit_landing(&assembly, &plan->diversion);
    plan->landing = address;
    return TALON_OK;
}

static talon_status keep(search *s, const tl_plan *draft, const tl_claim *island) {
    tl_plan *plan = tl_index_allocate(sizeof *plan + (island ? sizeof *island : 0));
    if (!plan || !tl_claim_reserve(draft->site.address) || (island && !tl_claim_reserve(island->address)))
        return tl_fail_memory(s->error);
    *plan = *draft;
    tl_claims_add(&plan->site);
    if (island) {
        plan->island = memcpy(plan + 1, island, sizeof *island);
        tl_claims_add(plan->island);
    }
    plan->next = s->entry->plans;
    s->plan = s->entry->plans = plan;
    return TALON_OK;
}

static bool try_diversion(void *context, const tl_diversion *diversion) {
    search *s = context;
    if ((diversion->site + diversion->span > s->end ? IN_NEXT_FUNCTION : WITHIN_FUNCTION) != s->wanted)
        return false;
    tl_plan draft = {.diversion = *diversion,
                     .site = claim_of(s, diversion->site, diversion->size, diversion->span),
                     .support = s->support};
    if (s->support)
        draft.site.borrowed = (uint8_t)(s->support->site.address + s->support->site.span - diversion->site);
    const uintptr_t island_at = diversion->island;
    const tl_claim island = island_at ? claim_of(s, island_at, TL_ISLAND_SIZE, TL_ISLAND_SIZE) : draft.site;
    if (!tl_claim_is_free(&draft.site) || (island_at && !tl_claim_is_free(&island))) {
        s->met_claim = true;
        return false;
    }
    if (diversion->undo || diversion->span > diversion->size)
        s->status = add_landing(&draft, s->error);
    if (s->status == TALON_ERROR_UNPATCHABLE) {

        s->status = TALON_OK;
        return false;
    }
    if (s->status == TALON_OK)
        s->status = keep(s, &draft, island_at ? &island : NULL);
    return true;
}

/// Sets `support` if the next function can be diverted.
static talon_status find_support(search *s, tl_needs needs) {
    tl_entry *next;
    tl_plan *plan;
    needs.study = NULL;
    talon_status status =
        needs.depth++ < MAX_SUPPORTS ? tl_entry_obtain(s->end, 0, &next, NULL, NULL, NULL) : TALON_ERROR_UNPATCHABLE;
    if (status == TALON_OK)
        status = tl_plan_choose(next, needs, &plan, NULL);
    if (status == TALON_OK && !plan->landing)
        status = add_landing(plan, NULL);
    s->support = status == TALON_OK ? plan : NULL;
    return status == TALON_ERROR_NO_MEMORY ? tl_fail_memory(s->error) : TALON_OK;
}

/// Offers the diversions again, with the code as it is while the supports are armed.
static bool search_supported(search *s, const tl_window *window, tl_tolerance tolerance) {
    uint8_t bytes[2 * TL_WINDOW_BYTES], site[TL_DIVERSION_LIMIT], island[TL_ISLAND_SIZE];
    const uint64_t left = tl_text_left(s->code, window->entry);
    tl_text_view code = {TL_HOST_CPU, bytes, window->entry, .size = left < sizeof bytes ? left : sizeof bytes};
    memcpy(bytes, tl_text_at(s->code, window->entry), code.size);
    for (const tl_plan *plan = s->support; plan; plan = plan->support) {
        tl_diversion_encode(&plan->diversion, plan->landing, site, island);
        tl_copy_overlap(bytes, code.address, code.size, site, plan->site.address, plan->site.size);
    }
    return tl_diversions_offer(&code, window, tolerance, try_diversion, s);
}

static talon_status explain(const search *s, const tl_window *window, bool alone) {
    const unsigned room = (unsigned)(window->room - window->pad);
    const char *cause = s->met_claim ? "the jump of a function beside it needs the same bytes"
                                     : "no padding or free memory lies where a shorter one could go";
    return tl_fail(
        s->error, TALON_ERROR_UNPATCHABLE,
        "there is no room for a jump in the %u byte%s at its start%s, and %s; build it with -O, not -Osize%s", room,
        room == 1 ? "" : "s", alone ? "" : " while other threads run", cause,
        alone ? "" : ", or hook it before they start");
}

static talon_status add_plan(tl_entry *entry, const tl_study *study, tl_needs needs, tl_tolerance tolerance,
                             tl_plan **plan, talon_error *error) {
    search s = {.entry = entry, .code = &study->code, .end = entry->address + entry->size, .error = error};
    if (entry->size < TL_WINDOW_BYTES)
        s.end = tl_skip_fill(s.code, s.end, &(bool){false});
    bool found = tl_diversions_offer(s.code, &study->window, tolerance, try_diversion, &s);
    if (!found && s.end < entry->address + study->window.room + TL_OVERHANG_LIMIT) {
        s.wanted = IN_NEXT_FUNCTION;
        TL_TRY(find_support(&s, needs));
        found = s.support && search_supported(&s, &study->window, tolerance);
    }
    if (!found && s.wanted == IN_NEXT_FUNCTION) {
        s.support = NULL;
        found = tl_diversions_offer(s.code, &study->window, tolerance, try_diversion, &s);
    }
    *plan = s.plan;
    return found ? s.status : explain(&s, &study->window, needs.alone);
}

static bool claim_fits(const tl_claim *claim, const tl_edits *edits) {
    uint8_t bytes[TL_DIVERSION_LIMIT];
    tl_code_read_edited(edits, claim->address, claim->span, bytes);
    return claim->span && memcmp(bytes, claim->original, claim->span) == 0;
}

static tl_tolerance least_for(const tl_entry *entry, tl_needs needs) {
    // Threads are waited for before the first write, which is too early for an entry that the commit has disarmed.
    return needs.alone ? TL_TOLERATES_NONE : entry->in_commit ? TL_TOLERATES_ALL : TL_TOLERATES_LEAVERS;
}

static bool can_be_armed(const tl_plan *plan, tl_needs needs) {
    const tl_entry *entry = plan->site.owner;
    if (entry->state.armed)
        return entry->state.armed == plan;
    return plan->diversion.tolerance >= least_for(entry, needs) && claim_fits(&plan->site, needs.edits) &&
           (!plan->island || claim_fits(plan->island, needs.edits)) &&
           (!plan->support ||
            (tl_entry_hash(plan->support->site.owner, needs.edits) == plan->support->site.owner->state.hash &&
             can_be_armed(plan->support, needs)));
}

static tl_plan *find_plan(const tl_entry *entry, tl_needs needs, tl_tolerance tolerance) {
    tl_plan *oldest = NULL;
    for (tl_plan *plan = entry->plans; plan; plan = plan->next)
        if (plan->diversion.tolerance >= tolerance && can_be_armed(plan, needs))
            oldest = plan;
    return oldest;
}

static talon_status study_and_add(tl_entry *entry, tl_needs needs, tl_tolerance tolerance, tl_plan **plan,
                                  talon_error *error) {
    const bool thorough = tolerance == TL_TOLERATES_LEAVERS;
    if (needs.study && !thorough)
        return add_plan(entry, needs.study, needs, tolerance, plan, error);
    tl_study study;
    talon_status status = tl_study_begin(&study, entry, needs.edits, thorough, error);
    if (status == TALON_OK)
        status = add_plan(entry, &study, needs, tolerance, plan, error);
    tl_study_end(&study);
    return status;
}

talon_status tl_plan_choose(tl_entry *entry, tl_needs needs, tl_plan **plan, talon_error *error) {
    *plan = entry->state.armed;
    talon_status status = TALON_ERROR_UNPATCHABLE;
    int level = needs.alone ? TL_TOLERATES_NONE : TL_TOLERATES_ALL;
    for (; level >= (int)least_for(entry, needs) && status == TALON_ERROR_UNPATCHABLE; level--) {
        if (!*plan)
            *plan = find_plan(entry, needs, (tl_tolerance)level);
        status = *plan ? TALON_OK : study_and_add(entry, needs, (tl_tolerance)level, plan, error);
    }
    return status;
}

talon_status tl_plan_aim(tl_entry_state *state, talon_error *error) {
    tl_plan *plan = state->armed;
    const bool straight =
        !state->supports && !plan->diversion.undo && tl_interval_contains(plan->diversion.reach, state->destination);
    const talon_status status = straight || plan->landing ? TALON_OK : add_landing(plan, error);
    if (status == TALON_ERROR_UNPATCHABLE)
        return tl_fail(error, status, "no memory is free within reach of a jump from it");
    state->target = straight ? state->destination : plan->landing;
    return status;
}

void tl_entry_check_jump(tl_entry *entry, bool mapped) {
    tl_plan *plan = entry->state.armed;
    if (!plan || entry->in_commit)
        return;
    uint8_t site[TL_DIVERSION_LIMIT], island[TL_ISLAND_SIZE];
    tl_diversion_encode(&plan->diversion, entry->state.target, site, island);
    if (mapped && memcmp(site, (const void *)plan->site.address, plan->site.size) == 0)
        return;
    // Its supports went with it.
    for (; plan; plan = plan->support) {
        tl_entry_state *state = &plan->site.owner->state;
        *state = (tl_entry_state){.hash = state->hash};
        tl_plan_mark(plan, false);
    }
}

void tl_plan_mark(tl_plan *plan, bool replaced) {
    if (plan)
        plan->site.replaced = replaced;
    if (plan && plan->island)
        plan->island->replaced = replaced;
}
