// Preparing entries, and finding them again.

#include "base/map.h"
#include "os/pages.h"
#include "os/threads.h"
#include "patch/index.h"
#include "patch/plan.h"
#include "patch/space.h"

enum {
    BEHIND = 8,
    /// An arm64 pair that a relink lengthens or shortens moves to another size.
    MOVED_SLACK = TL_HOST_CPU == TALON_CPU_ARM64 ? 8 : 0,
};

/// The entries that have moved more than TL_WINDOW_BYTES.
static TL_ARRAY(tl_entry *) looping;

static tl_entry *find(uintptr_t address) {
    const tl_bucket *bucket = tl_bucket_find(address);
    tl_entry *entry = bucket ? bucket->entries : NULL;
    while (entry && entry->address != address)
        entry = entry->next;
    return entry;
}

void tl_code_read_edited(const tl_edits *edits, uintptr_t address, size_t size, uint8_t *bytes) {
    memcpy(bytes, (const void *)address, size);
    tl_claims_undo(address, size, bytes);
    for (size_t i = 0; edits && i < edits->count; i++)
        tl_copy_overlap(bytes, address, size, edits->items[i].bytes, edits->items[i].address, edits->items[i].size);
}

void tl_code_read_unarmed(const void *address, size_t size, void *bytes) {
    tl_lock();
    tl_code_read_edited(NULL, (uintptr_t)address, size, bytes);
    tl_unlock();
}

static bool is_partly_replaced(uintptr_t address, size_t size) {
    tl_claim_cursor cursor = tl_claims_over(address, size);
    for (const tl_claim *claim; (claim = tl_claims_next(&cursor));)
        if (claim->replaced)
            return true;
    return false;
}

talon_status tl_study_begin(tl_study *study, const tl_entry *entry, const tl_edits *edits, bool thorough,
                            talon_error *error) {
    // Only the pages of the function itself are sure to be readable.
    const uintptr_t end = entry->address + entry->size, wanted = entry->address + TL_ISLAND_REACH;
    const uintptr_t floor = tl_page_floor(entry->address), ceiling = tl_page_ceiling(end);
    const uintptr_t start = entry->address - floor < BEHIND ? floor : entry->address - BEHIND;
    const size_t size = (end > wanted ? end : wanted < ceiling ? wanted : ceiling) - start;
    study->code = tl_text_view_live((const void *)start, size);
    study->copy = NULL;
    study->window.moved = study->window.few;
    if ((edits && edits->count) || is_partly_replaced(start, size)) {
        study->code.bytes = study->copy = malloc(size);
        if (!study->copy)
            return tl_fail_memory(error);
        tl_code_read_edited(edits, start, size, study->copy);
    }
    return tl_window_find(&study->code, entry->address, end, thorough, &study->window, error);
}

void tl_study_end(tl_study *study) {
    tl_window_free(&study->window);
    free(study->copy);
}

uint64_t tl_entry_hash(const tl_entry *entry, const tl_edits *edits) {
    uint64_t hash = 0;
    uint8_t bytes[64];
    for (size_t done = 0; done < entry->extent; done += sizeof bytes) {
        const size_t size = entry->extent - done < sizeof bytes ? entry->extent - done : sizeof bytes;
        tl_code_read_edited(edits, entry->address + done, size, bytes);
        hash = hash * 31 + tl_hash(bytes, size);
    }
    return hash;
}

/// With no bytes in `assembly`, finds only the size.
static talon_status emit(tl_assembly *assembly, size_t capacity, const tl_study *study, talon_error *error) {
    uint32_t few[TL_WINDOW_INSTRUCTIONS];
    const size_t count = study->window.count;
    uint32_t *offsets = count <= TL_COUNT(few) ? few : malloc(count * sizeof *offsets);
    if (!offsets)
        return tl_fail_memory(error);
    tl_assembly trial = {.address = assembly->address};
    talon_status status = tl_emit_window(&trial, &study->code, &study->window, offsets, error);
    if (status == TALON_OK && !assembly->bytes)
        assembly->size = trial.size;
    else if (status == TALON_OK && trial.size > capacity)
        status = tl_fail(error, TALON_ERROR_UNPATCHABLE, "its moved instructions no longer fit their place");
    else if (status == TALON_OK)
        status = tl_emit_window(assembly, &study->code, &study->window, offsets, error);
    if (offsets != few)
        free(offsets);
    return status;
}

talon_status tl_entry_emit(const tl_entry *entry, const tl_study *study, uint8_t *bytes, talon_error *error) {
    return emit(&(tl_assembly){.bytes = bytes, .address = entry->original}, entry->moved_size, study, error);
}

static talon_status move_window(tl_entry *entry, const tl_study *study, talon_error *error) {
    tl_assembly trial = {0};
    TL_TRY(emit(&trial, 0, study, error));
    entry->moved_size = (uint32_t)((trial.size + MOVED_SLACK + sizeof(uintptr_t) - 1) & ~(sizeof(uintptr_t) - 1));
    const talon_status status =
        tl_space_take(entry->moved_size, entry->address, tl_window_reach(&study->window), &entry->original, error);
    if (status == TALON_ERROR_UNPATCHABLE)
        return tl_fail(error, status, "no memory is free within reach of it for its first instructions");
    TL_TRY(status);
    uint8_t *bytes = tl_space_stage(entry->original, entry->moved_size);
    if (!bytes)
        return tl_fail_memory(error);
    const tl_instruction *last = &study->window.moved[study->window.count - 1];
    entry->extent = (uint32_t)(last->address + last->length - entry->address);
    entry->state.hash = tl_entry_hash(entry, NULL);
    return tl_entry_emit(entry, study, bytes, error);
}

/// Reads a jump table. `context` is the last region that held one.
static const void *read_live(const void *context, uint64_t address, uint64_t size) {
    tl_region *region = (tl_region *)context;
    if ((address < region->start || address >= region->end) && tl_region_at(address, region, NULL) != TALON_OK)
        *region = (tl_region){0};
    return region->protection & TL_PAGE_READ && size <= region->end - address ? (const void *)address : NULL;
}

static talon_status measure(uintptr_t address, size_t *size, talon_error *error) {
    tl_regions regions;
    tl_region region, next, table = {0};
    TL_TRY(tl_regions_open(&regions, error));
    const bool is_code = tl_regions_seek(&regions, address, &region) && region.start <= address &&
                         (region.protection & TL_PAGE_CODE) == TL_PAGE_CODE;
    // Pages that have been patched may be listed apart from their neighbours.
    while (is_code && region.end - address < TL_FUNCTION_SIZE_LIMIT && tl_regions_seek(&regions, region.end, &next) &&
           next.start <= region.end && (next.protection & TL_PAGE_CODE) == TL_PAGE_CODE)
        region.end = next.end;
    tl_regions_close(&regions);
    if (!is_code)
        return tl_fail(error, TALON_ERROR_UNPATCHABLE, "there is no readable code at %p", (void *)address);
    tl_text_view code = tl_text_view_live((const void *)address, region.end - address);
    code.read = read_live;
    code.context = &table;
    uint64_t end;
    TL_TRY(tl_code_find_end(&code, address, &end, error));
    *size = end - address;
    return TALON_OK;
}

static talon_status create(uintptr_t address, size_t size, tl_entry **result, tl_study *study, talon_error *error) {
    tl_entry draft = {.address = address, .size = (uint32_t)size};
    TL_TRY(tl_study_begin(study, &draft, NULL, false, error));
    tl_entry *entry = tl_index_allocate(sizeof *entry);
    tl_bucket *bucket = tl_bucket_obtain(address);
    if (!entry || !bucket || !TL_RESERVE(&looping, 1))
        return tl_fail_memory(error);
    TL_TRY(move_window(&draft, study, error));
    *entry = draft;
    entry->next = bucket->entries;
    bucket->entries = entry;
    if (entry->extent > TL_WINDOW_BYTES)
        looping.items[looping.count++] = entry;
    *result = entry;
    return TALON_OK;
}

/// Whether the code is still what the entry was made for, as it need not be after a library was unloaded.
static bool is_current(tl_entry *entry, size_t size) {
    const bool mapped = (size && entry->address + entry->extent <= tl_page_ceiling(entry->address + size)) ||
                        tl_region_at(entry->address + entry->extent - 1, &(tl_region){0}, NULL) == TALON_OK;
    tl_entry_check_jump(entry, mapped);
    if (entry->state.armed || entry->in_commit || (mapped && tl_entry_hash(entry, NULL) == entry->state.hash))
        return true;
    for (tl_plan *plan = entry->plans; plan; plan = plan->next)
        plan->site.size = plan->site.span = 0;
    return false;
}

talon_status tl_entry_obtain(uintptr_t address, size_t size, tl_entry **entry, tl_study *study, bool *studied,
                             talon_error *error) {
    *entry = find(address);
    if (*entry && is_current(*entry, size))
        return TALON_OK;
    if (!size)
        TL_TRY(measure(address, &size, error));
    if (size > TL_FUNCTION_SIZE_LIMIT)
        return tl_fail(error, TALON_ERROR_LIMIT, "its code is longer than the limit of %d MB",
                       TL_FUNCTION_SIZE_LIMIT >> 20);
    tl_study own;
    const talon_status status = create(address, size, entry, study ? study : &own, error);
    if (study)
        *studied = true;
    else
        tl_study_end(&own);
    return status;
}

static talon_status prepare(uintptr_t address, size_t size, tl_entry **result, talon_error *error) {
    tl_entry *entry;
    tl_study study;
    bool studied = false;
    tl_plan *plan;
    talon_status status = tl_entry_obtain(address, size, &entry, &study, &studied, error);
    // Now, and not in a commit, is when one function can be refused by itself.
    if (status == TALON_OK)
        status =
            tl_plan_choose(entry, (tl_needs){tl_single_threaded(), .study = studied ? &study : NULL}, &plan, error);
    if (studied)
        tl_study_end(&study);
    *result = status == TALON_OK ? entry : NULL;
    return status;
}

talon_status tl_entry_prepare(const void *function, size_t size, tl_entry **entry, talon_error *error) {
    tl_lock();
    talon_status status = prepare((uintptr_t)function, size, entry, error);
    tl_unlock();
    // To the caller, a system that will not have new code is one more reason.
    if (status == TALON_ERROR_SYSTEM || status == TALON_ERROR_LIMIT) {
        status = TALON_ERROR_UNPATCHABLE;
        if (error)
            error->status = status;
    }
    return status;
}

talon_status tl_entry_check(const tl_text_view *code, uint64_t function, uint64_t size, talon_error *error) {
    tl_window window;
    talon_status status = tl_window_find(code, function, size ? function + size : 0, false, &window, error);
    // Whether even this gets a jump depends on what is mapped where, which a file does not say.
    if (status == TALON_OK && window.room - window.pad == 1)
        status = tl_fail(error, TALON_ERROR_UNPATCHABLE,
                         "there may be no room for a jump in the one byte at its start; build it with -O, not -Osize");
    tl_window_free(&window);
    return status;
}

const void *tl_entry_original(const tl_entry *entry) {
    return (const void *)entry->original;
}

tl_entry *tl_entry_next_over(const tl_edit *edit, size_t *position) {
    const uintptr_t end = edit->address + edit->size;
    const size_t nearby = TL_WINDOW_BYTES + (size_t)edit->size - 1;
    while (*position < nearby + looping.count) {
        const size_t i = (*position)++;
        tl_entry *entry = i < nearby ? find(end - 1 - i) : looping.items[i - nearby];
        if (entry && (entry->extent > TL_WINDOW_BYTES) == (i >= nearby) && entry->address < end &&
            entry->address + entry->extent > edit->address)
            return entry;
    }
    return NULL;
}
