// A commit first turns its steps into plain writes, changing only the state of entries, which it can put back.
#include "patch/transaction.h"

#include "os/threads.h"
#include "patch/plan.h"
#include "patch/writes.h"

#include <inttypes.h>

typedef enum step_kind {
    STORE,
    RELINK,
    ARM,
    DISARM,
} step_kind;

struct tl_step {
    uint8_t kind;
    uint8_t reference_kind;
    bool shortened;
    int32_t partner; ///< From the site.
    uintptr_t place; ///< A slot, a site or an entry.
    uintptr_t value;
};

typedef struct former_state {
    tl_entry *entry;
    tl_entry_state state;
} former_state;

typedef struct commit {
    tl_writes writes;
    tl_edits edits;
    TL_ARRAY(former_state) journal;
    TL_ARRAY(tl_claim *) islands; ///< Of the plans that were disarmed.
    talon_error *error;
} commit;

// ---- Queueing ----

static void queue(tl_transaction *transaction, struct tl_step step) {
    transaction->failed |= !TL_PUSH(&transaction->steps, step);
}

void tl_transaction_store(tl_transaction *transaction, const void *slot, const void *value) {
    queue(transaction, (struct tl_step){STORE, .place = (uintptr_t)slot, .value = (uintptr_t)value});
}

void tl_transaction_store_signed(tl_transaction *transaction, const void *slot, const void *value, tl_schema schema) {
    tl_transaction_store(transaction, slot, tl_pointer_sign(value, schema, slot));
}

void tl_transaction_relink(tl_transaction *transaction, const tl_reference *reference, const void *target) {
    const int32_t partner = reference->partner ? (int32_t)(reference->partner - reference->site) : 0;
    queue(transaction, (struct tl_step){RELINK, (uint8_t)reference->kind, reference->shortened, partner,
                                        reference->site, (uintptr_t)target});
}

void tl_transaction_arm(tl_transaction *transaction, tl_entry *entry, const void *destination) {
    queue(transaction, (struct tl_step){ARM, .place = (uintptr_t)entry, .value = (uintptr_t)destination});
}

void tl_transaction_disarm(tl_transaction *transaction, tl_entry *entry) {
    queue(transaction, (struct tl_step){DISARM, .place = (uintptr_t)entry});
}

void tl_transaction_discard(tl_transaction *transaction) {
    TL_ARRAY_FREE(&transaction->steps);
    transaction->failed = false;
}

// ---- Arming ----

static talon_status add(commit *c, tl_write_kind kind, uintptr_t address, const void *bytes, size_t size) {
    return tl_writes_add(&c->writes, kind, address, bytes, size, c->error);
}

/// Call it before changing an entry's state.
static talon_status remember(commit *c, tl_entry *entry) {
    if (!entry->in_commit && !TL_PUSH(&c->journal, (former_state){entry, entry->state}))
        return tl_fail_memory(c->error);
    entry->in_commit = true;
    return TALON_OK;
}

static talon_status is_code(commit *c, uintptr_t address, size_t size, bool *answer) {
    unsigned first, last;
    TL_TRY(tl_writes_protection(&c->writes, address, &first, c->error));
    TL_TRY(tl_writes_protection(&c->writes, address + size - 1, &last, c->error));
    *answer = (first & last & TL_PAGE_CODE) == TL_PAGE_CODE;
    return TALON_OK;
}

static talon_status check_jump(commit *c, tl_entry *entry, bool *loaded) {
    TL_TRY(is_code(c, entry->address, entry->extent, loaded));
    tl_entry_check_jump(entry, *loaded);
    return TALON_OK;
}

static bool covers(const commit *c, const tl_plan *plan) {
    return !c->writes.alone && plan->diversion.tolerance != TL_TOLERATES_ALL;
}

static talon_status add_barrier(commit *c, const tl_plan *plan) {
    return c->writes.alone ? TALON_OK : add(c, TL_WRITE_BARRIER, plan->site.address, "", 0);
}

/// Writes the jump, and the cell of the landing, that the entry's new state calls for.
static talon_status write_jump(commit *c, tl_entry *entry, bool was_armed, bool was_in_commit) {
    TL_TRY(tl_plan_aim(&entry->state, c->error));
    const tl_plan *plan = entry->state.armed;
    const uintptr_t destination = entry->state.destination ? entry->state.destination : entry->original;
    if (entry->state.target != destination && (was_in_commit || *(const uintptr_t *)plan->cell != destination))
        TL_TRY(add(c, TL_WRITE_INSTRUCTION, plan->cell, &destination, sizeof destination));
    uint8_t site[TL_DIVERSION_LIMIT], island[TL_ISLAND_SIZE];
    tl_diversion_encode(&plan->diversion, entry->state.target, site, island);
    if (plan->island) {
        TL_TRY(add(c, TL_WRITE_INSTRUCTION, plan->island->address, island, sizeof island));
        TL_TRY(add_barrier(c, plan));
    }
    return add(c, covers(c, plan) && !was_armed ? TL_WRITE_COVER : TL_WRITE_INSTRUCTION, plan->site.address, site,
               plan->site.size);
}

/// Arms a plan, after its supports, or changes why and where to it is armed.
static talon_status put_in(commit *c, tl_plan *plan, uintptr_t destination, bool supports) {
    tl_entry *entry = plan->site.owner;
    const bool was_armed = entry->state.armed, was_in_commit = entry->in_commit;
    if (!was_armed && plan->support) {
        TL_TRY(put_in(c, plan->support, plan->support->site.owner->state.destination, true));
        TL_TRY(add_barrier(c, plan));
    }
    TL_TRY(remember(c, entry));
    entry->state.armed = plan;
    entry->state.destination = destination;
    entry->state.supports = supports;
    return write_jump(c, entry, was_armed, was_in_commit);
}

/// Takes away one of the two reasons for an entry to be armed, and disarms it if that was the last.
static talon_status take_out(commit *c, tl_plan *plan, uintptr_t destination, bool supports) {
    if (destination || supports)
        return put_in(c, plan, destination, supports);
    tl_entry *entry = plan->site.owner;
    TL_TRY(remember(c, entry));
    entry->state = (tl_entry_state){.hash = entry->state.hash};
    TL_TRY(add(c, covers(c, plan) ? TL_WRITE_UNCOVER : TL_WRITE_INSTRUCTION, plan->site.address, plan->site.original,
               plan->site.size));
    if (plan->island && !TL_PUSH(&c->islands, plan->island))
        return tl_fail_memory(c->error);
    if (!plan->support)
        return TALON_OK;
    TL_TRY(add_barrier(c, plan));
    return take_out(c, plan->support, plan->support->site.owner->state.destination, false);
}

static talon_status disarm(commit *c, tl_entry *entry) {
    bool loaded;
    TL_TRY(check_jump(c, entry, &loaded));
    return entry->state.destination ? take_out(c, entry->state.armed, 0, entry->state.supports) : TALON_OK;
}

static talon_status try_to_arm(commit *c, tl_entry *entry, uintptr_t destination) {
    bool loaded;
    TL_TRY(check_jump(c, entry, &loaded));
    if (!destination)
        return tl_fail(c->error, TALON_ERROR_ARGUMENT, "its new destination is null");
    if (!entry->state.armed && (!loaded || tl_entry_hash(entry, &c->edits) != entry->state.hash))
        return tl_fail(c->error, TALON_ERROR_UNPATCHABLE,
                       "its code has been unloaded or changed since it was prepared");
    tl_plan *plan;
    TL_TRY(tl_plan_choose(entry, (tl_needs){c->writes.alone, &c->edits, .study = NULL}, &plan, c->error));
    return put_in(c, plan, destination, entry->state.supports);
}

static talon_status arm(commit *c, tl_entry *entry, uintptr_t destination) {
    const talon_status status = try_to_arm(c, entry, destination);
    if (status == TALON_OK)
        return status;
    return tl_fail_within(c->error, status, "cannot patch the function at 0x%" PRIxPTR, entry->address);
}

static bool is_in_use(const tl_claim *island) {
    const tl_plan *armed = island->owner->state.armed;
    return armed && armed->island && armed->island->address == island->address;
}

static talon_status add_island_writes(commit *c) {
    for (size_t i = 0; i < c->islands.count; i++) {
        const tl_claim *island = c->islands.items[i];
        if (!is_in_use(island))
            TL_TRY(add(c, TL_WRITE_VACATED, island->address, island->original, TL_ISLAND_SIZE));
    }
    return TALON_OK;
}

/// A thread may have taken the short jump and not yet the long one, so with threads the padding comes back in a batch
/// of its own. If that fails the island stays, where nothing leads to it.
static void clear_islands(commit *c) {
    c->writes.list.count = 0;
    c->error = NULL;
    if (c->writes.alone || (add_island_writes(c) == TALON_OK && tl_writes_apply(&c->writes, NULL) == TALON_OK))
        for (size_t i = 0; i < c->islands.count; i++)
            c->islands.items[i]->replaced = is_in_use(c->islands.items[i]);
}

// ---- Relinking ----

static talon_status emit_moved(commit *c, const tl_entry *entry, const tl_edits *edits, uint8_t *bytes) {
    tl_study study;
    talon_status status = tl_study_begin(&study, entry, edits, false, c->error);
    if (status == TALON_OK)
        status = tl_entry_emit(entry, &study, bytes, c->error);
    tl_study_end(&study);
    return status;
}

/// Brings an entry's moved code up to the newest edit, from the last word to the first.
static talon_status follow_edit(commit *c, tl_entry *entry) {
    enum {
        WORD = TL_HOST_CPU == TALON_CPU_ARM64 ? 4 : 8
    };
    tl_edits earlier = c->edits;
    earlier.count--;
    bool loaded;
    TL_TRY(is_code(c, entry->address, entry->size, &loaded));
    if (!loaded || tl_entry_hash(entry, &earlier) != entry->state.hash)
        return TALON_OK; // It was made for code that has been unloaded.
    TL_TRY(remember(c, entry));
    entry->state.hash = tl_entry_hash(entry, &c->edits);
    uint8_t *before = calloc(2, entry->moved_size);
    if (!before)
        return tl_fail_memory(c->error);
    uint8_t *after = before + entry->moved_size;
    talon_status status = emit_moved(c, entry, &earlier, before);
    if (status == TALON_OK)
        status = emit_moved(c, entry, &c->edits, after);
    for (size_t at = entry->moved_size; status == TALON_OK && at > 0;) {
        at -= WORD;
        if (memcmp(before + at, after + at, WORD) != 0)
            status = add(c, TL_WRITE_INSTRUCTION, entry->original + at, after + at, WORD);
    }
    free(before);
    return status;
}

/// The first armed entry whose jump replaces or rests on bytes of the edit.
static tl_entry *entry_in_way(const tl_edit *edit) {
    tl_entry *first = NULL;
    tl_claim_cursor cursor = tl_claims_over(edit->address, edit->size);
    for (const tl_claim *claim; (claim = tl_claims_next(&cursor));)
        if (claim->owner->state.armed && claim == &claim->owner->state.armed->site &&
            (!first || claim->address < first->address))
            first = claim->owner;
    return first;
}

/// Entries in the way step aside for the edit, and are armed again after it.
static talon_status make_edit(commit *c, const tl_edit *edit) {
    tl_entry *entry = entry_in_way(edit);
    if (entry) {
        const uintptr_t destination = entry->state.destination;
        if (entry->state.supports)
            return tl_fail(c->error, TALON_ERROR_UNPATCHABLE,
                           "cannot relink 0x%" PRIx64 ": the jump of a short function before it rests on those bytes; "
                           "build it with -O, not -Osize",
                           edit->address);
        TL_TRY(disarm(c, entry));
        const bool was_loaded = entry->in_commit;
        TL_TRY(make_edit(c, edit));
        return was_loaded ? arm(c, entry, destination) : TALON_OK;
    }
    if (!TL_PUSH(&c->edits, *edit))
        return tl_fail_memory(c->error);
    for (size_t position = 0; (entry = tl_entry_next_over(edit, &position));)
        TL_TRY(follow_edit(c, entry));
    return add(c, TL_WRITE_INSTRUCTION, edit->address, edit->bytes, edit->size);
}

static talon_status encode(commit *c, const struct tl_step *step, tl_edit *edits, size_t *count) {
    const tl_reference reference = {.kind = (tl_reference_kind)step->reference_kind,
                                    .site = step->place,
                                    .partner = step->partner ? step->place + (uintptr_t)(intptr_t)step->partner : 0,
                                    .shortened = step->shortened};
    const uintptr_t start = step->partner < 0 ? reference.partner : reference.site;
    uintptr_t end = reference.site + TL_WRITE_LIMIT;
    bool loaded;
    TL_TRY(is_code(c, start, end - start, &loaded));
    if (!loaded) {
        end = tl_page_ceiling(reference.site + 1);
        TL_TRY(is_code(c, start, end - start, &loaded));
    }
    if (!loaded)
        return tl_fail(c->error, TALON_ERROR_ARGUMENT, "there is no code to relink at 0x%" PRIx64, reference.site);
    uint8_t *bytes = malloc(end - start);
    if (!bytes)
        return tl_fail_memory(c->error);
    tl_code_read_edited(&c->edits, start, end - start, bytes);
    const tl_text_view code = {.cpu = TL_HOST_CPU, .bytes = bytes, .address = start, .size = end - start};
    const talon_status status = tl_reference_encode(&code, &reference, step->value, edits, count, c->error);
    free(bytes);
    return status;
}

static talon_status relink(commit *c, const struct tl_step *step) {
    tl_edit edits[2];
    size_t count = 0;
    TL_TRY(encode(c, step, edits, &count));
    for (size_t i = 0; i < count; i++)
        TL_TRY(make_edit(c, &edits[i]));
    return TALON_OK;
}

// ---- Committing ----

static talon_status resolve(commit *c, const struct tl_step *step) {
    switch ((step_kind)step->kind) {
    case STORE:
        if (step->place % sizeof step->value)
            return tl_fail(c->error, TALON_ERROR_ARGUMENT, "the slot at 0x%" PRIxPTR " is not aligned", step->place);
        return add(c, TL_WRITE_POINTER, step->place, &step->value, sizeof step->value);
    case RELINK: return relink(c, step);
    case ARM: return arm(c, (tl_entry *)step->place, step->value);
    case DISARM: return disarm(c, (tl_entry *)step->place);
    }
    return TALON_OK;
}

static void settle(const commit *c, bool succeeded) {
    for (size_t i = 0; i < c->journal.count; i++) {
        const former_state *former = &c->journal.items[i];
        tl_entry *entry = former->entry;
        entry->in_commit = false;
        if (!succeeded)
            entry->state = former->state;
        if (former->state.armed)
            former->state.armed->site.replaced = false;
        tl_plan_mark(entry->state.armed, true);
    }
}

talon_status tl_transaction_commit(tl_transaction *transaction, talon_error *error) {
    tl_lock();
    commit c = {.writes.alone = tl_single_threaded(), .error = error};
    const size_t count = transaction->steps.count;
    talon_status status = transaction->failed || !TL_RESERVE(&c.writes.list, count) ? tl_fail_memory(error) : TALON_OK;
    for (size_t i = 0; i < count && status == TALON_OK; i++)
        status = resolve(&c, &transaction->steps.items[i]);
    if (status == TALON_OK && c.writes.alone)
        status = add_island_writes(&c);
    if (status == TALON_OK)
        status = tl_writes_apply(&c.writes, error);
    settle(&c, status == TALON_OK);
    if (status == TALON_OK && c.islands.count)
        clear_islands(&c);
    tl_writes_free(&c.writes);
    tl_unlock();
    TL_ARRAY_FREE(&c.edits);
    TL_ARRAY_FREE(&c.journal);
    TL_ARRAY_FREE(&c.islands);
    tl_transaction_discard(transaction);
    return status;
}
