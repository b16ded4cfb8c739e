// Choosing among the ways to divert an entry.
#include "patch/plan.h"

#include "patch/space.h"

typedef struct search {
    tl_entry *entry;
    const tl_text_view *code;
    tl_plan *plan;
    talon_status status; ///< Of a failure that no other diversion would escape.
    talon_error *error;
    bool met_claim, lacked_memory;
} search;

static tl_claim claim_of(const search *s, uintptr_t address, size_t size, size_t span) {
    tl_claim claim = {.owner = s->entry, .address = address, .size = (uint8_t)size, .span = (uint8_t)span};
    memcpy(claim.original, s->code->bytes + (address - s->code->address), span);
    return claim;
}

static talon_status add_landing(tl_plan *plan, talon_error *error) {
    uintptr_t address;
    TL_TRY(tl_space_take(TL_LANDING_SIZE, plan->diversion.site, plan->diversion.reach, &address, error));
    tl_assembly assembly = {.bytes = tl_space_stage(address, TL_LANDING_SIZE), .address = address};
    if (!assembly.bytes)
        return tl_fail_memory(error);
    plan->cell = tl_emit_landing(&assembly, &plan->diversion);
    plan->landing = address;
    return TALON_OK;
}

static talon_status keep(search *s, const tl_plan *draft, const tl_claim *island) {
    tl_plan *plan = tl_entry_allocate(sizeof *plan + (island ? sizeof *island : 0));
    if (!plan || !tl_claims_reserve(2))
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
    tl_plan draft = {.diversion = *diversion, .site = claim_of(s, diversion->site, diversion->size, diversion->span)};
    const tl_claim island =
        diversion->island ? claim_of(s, diversion->island, TL_ISLAND_SIZE, TL_ISLAND_SIZE) : draft.site;
    if (!tl_claim_is_free(&draft.site) || (diversion->island && !tl_claim_is_free(&island))) {
        s->met_claim = true;
        return false;
    }
    if (diversion->undo || diversion->span > diversion->size)
        s->status = add_landing(&draft, s->error);
    if (s->status == TALON_ERROR_UNPATCHABLE) {
        s->lacked_memory = true;
        s->status = TALON_OK;
        return false;
    }
    if (s->status == TALON_OK)
        s->status = keep(s, &draft, diversion->island ? &island : NULL);
    return true;
}

talon_status tl_plan_add(tl_entry *entry, const tl_study *study, tl_tolerance tolerance, tl_plan **plan,
                         talon_error *error) {
    search s = {.entry = entry, .code = &study->code, .error = error};
    if (tl_diversions_offer(&study->code, &study->window, tolerance, try_diversion, &s)) {
        *plan = s.plan;
        return s.status;
    }
    const unsigned room = (unsigned)(study->window.room - study->window.pad);
    const char *cause = s.met_claim       ? "the jump of a function beside it needs the same bytes"
                        : s.lacked_memory ? "no padding or free memory lies where a shorter one could go"
                                          : "no padding lies where a shorter one could go";
    return tl_fail(
        error, TALON_ERROR_UNPATCHABLE,
        "there is no room for a jump in the %u byte%s at its start%s, and %s; build it with -O, not -Osize%s", room,
        room == 1 ? "" : "s", tolerance == TL_TOLERATES_NONE ? "" : " while other threads run", cause,
        tolerance == TL_TOLERATES_NONE ? "" : ", or hook it before they start");
}

static bool claim_fits(const tl_claim *claim, const tl_edits *edits) {
    uint8_t bytes[TL_DIVERSION_LIMIT];
    tl_code_read_edited(edits, claim->address, claim->span, bytes);
    return claim->span && memcmp(bytes, claim->original, claim->span) == 0;
}

static tl_plan *find_plan(const tl_entry *entry, const tl_edits *edits, tl_tolerance tolerance) {
    tl_plan *oldest = NULL;
    for (tl_plan *plan = entry->plans; plan; plan = plan->next)
        if (plan->diversion.tolerance >= tolerance && claim_fits(&plan->site, edits) &&
            (!plan->island || claim_fits(plan->island, edits)))
            oldest = plan;
    return oldest;
}

talon_status tl_plan_choose(tl_entry *entry, const tl_edits *edits, tl_tolerance wanted, tl_tolerance least,
                            tl_plan **plan, talon_error *error) {
    talon_status status = TALON_ERROR_UNPATCHABLE;
    for (int level = (int)wanted; level >= (int)least && status == TALON_ERROR_UNPATCHABLE; level--) {
        const tl_tolerance tolerance = (tl_tolerance)level;
        *plan = find_plan(entry, edits, tolerance);
        if (*plan)
            return TALON_OK;
        tl_study study;
        status = tl_study_begin(&study, entry, edits, tolerance != TL_TOLERATES_ALL, error);
        if (status == TALON_OK)
            status = tl_plan_add(entry, &study, tolerance, plan, error);
        tl_study_end(&study);
    }
    return status;
}

static bool goes_straight(const tl_plan *plan, uintptr_t destination) {
    return !plan->diversion.undo && tl_interval_contains(plan->diversion.reach, destination);
}

talon_status tl_plan_aim(tl_plan *plan, uintptr_t destination, uintptr_t *target, talon_error *error) {
    const bool straight = goes_straight(plan, destination);
    const talon_status status = straight || plan->landing ? TALON_OK : add_landing(plan, error);
    if (status == TALON_ERROR_UNPATCHABLE)
        return tl_fail(error, status, "no memory is free within reach of a jump from it");
    *target = straight ? destination : plan->landing;
    return status;
}

bool tl_entry_jump_is_present(const tl_entry *entry) {
    const tl_plan *plan = entry->state.armed;
    if (!plan)
        return false;
    uint8_t site[TL_DIVERSION_LIMIT], island[TL_ISLAND_SIZE];
    const uintptr_t destination = entry->state.destination;
    tl_diversion_encode(&plan->diversion, goes_straight(plan, destination) ? destination : plan->landing, site, island);
    return memcmp(site, (const void *)plan->site.address, plan->site.size) == 0;
}

void tl_plan_mark(tl_plan *plan, bool replaced) {
    if (plan)
        plan->site.replaced = replaced;
    if (plan && plan->island)
        plan->island->replaced = replaced;
}
