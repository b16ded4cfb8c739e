// Runs the code reader over every function of a file, and prints what test_survey.py checks.
//
//     survey zydis|ends|references|listing FILE [ARCH]
#include "base/array.h"
#include "image/image.h"
#include "os/clock.h"
#include "patch/entry.h"
#include "zydis.h"

#include <inttypes.h>
#include <stdio.h>

static const tl_image *image;
static TL_ARRAY(tl_range) functions;
static TL_ARRAY(tl_reference) references;
static talon_error error;

static const void *read_image(const void *context, uint64_t address, uint64_t size) {
    return tl_memory_bytes(context, address, size);
}

static tl_text_view view_of(tl_range range) {
    return (tl_text_view){image->memory->target.cpu,
                          tl_memory_bytes(image->memory, range.start, range.size),
                          range.start,
                          range.size,
                          read_image,
                          image->memory};
}

static int compare_ranges(const void *left, const void *right) {
    const tl_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void list_functions(tl_range text) {
    tl_image_symbol symbol;
    for (tl_symbol_iterator at = tl_symbols_begin(image, TALON_SYMBOLS_DEFINED); tl_symbols_next(&at, &symbol);)
        if (symbol.is_function && symbol.size && !TL_PUSH(&functions, (tl_range){symbol.address, symbol.size}))
            abort();
    tl_range range;
    for (size_t i = 0; tl_function_at_index(image, i, &range); i++)
        if (!TL_PUSH(&functions, range))
            abort();
    qsort(functions.items, functions.count, sizeof range, compare_ranges);
    size_t kept = 0;
    for (size_t i = 0; i < functions.count; i++)
        if (tl_range_contains(text, functions.items[i].start) &&
            (!kept || !tl_range_contains(functions.items[kept - 1], functions.items[i].start)))
            functions.items[kept++] = functions.items[i];
    functions.count = kept;
}

static void zydis(const tl_text_view *code) {
    size_t counts[DISAGREES + 1] = {0}, length;
    for (uint64_t at = code->address; at < code->address + code->size; at += length) {
        const verdict result = judge(code, at, &length);
        if (result != AGREES && counts[result] < 5)
            fprintf(stderr, "%d at %" PRIx64 "\n", result, at);
        counts[result]++;
    }
    printf("agrees=%zu refused=%zu invalid=%zu disagrees=%zu\n", counts[AGREES], counts[ONLY_WE_REFUSE],
           counts[BOTH_REFUSE] + counts[ONLY_ZYDIS_REFUSES], counts[DISAGREES]);
}

/// Whether nothing but padding and traps lies between two addresses.
static bool is_filler(const tl_text_view *code, uint64_t from, uint64_t to) {
    tl_instruction instruction;
    while (from < to && tl_decode(code, from, &instruction) &&
           (instruction.flow == TL_FLOW_PADDING || instruction.flow == TL_FLOW_TRAP))
        from += instruction.length;
    return from >= to;
}

static void ends(const tl_text_view *code) {
    size_t early = 0, late = 0, failed = 0, unpatchable = 0;
    for (const tl_range *f = functions.items; f < functions.items + functions.count; f++) {
        const uint64_t known = f->start + f->size;
        uint64_t end = known;
        failed += tl_code_find_end(code, f->start, &end, &error) != TALON_OK;
        const bool is_early = !is_filler(code, end, known), is_late = !is_filler(code, known, end);
        if ((is_early && early++ < 20) || (is_late && late++ < 20))
            fprintf(stderr, "%" PRIx64 " ends at %" PRIx64 ", not %" PRIx64 "\n", f->start, known, end);
        if (tl_entry_check(code, f->start, f->size, &error) != TALON_OK && unpatchable++ < 10)
            fprintf(stderr, "%" PRIx64 ": %s\n", f->start, error.message);
    }
    printf("functions=%zu early=%zu late=%zu failed=%zu unpatchable=%zu\n", functions.count, early, late, failed,
           unpatchable);
}

static bool collect(void *context, const tl_reference *reference) {
    (void)context;
    return TL_PUSH(&references, *reference);
}

static size_t walk_all(const tl_text_view *code) {
    size_t failed = 0;
    for (const tl_range *f = functions.items; f < functions.items + functions.count; f++)
        failed += tl_code_walk(code, f->start, f->start + f->size, collect, NULL, &error) != TALON_OK;
    return failed;
}

static bool encodes_as_it_is(const tl_text_view *code, const tl_reference *reference) {
    tl_edit edits[2];
    size_t count;
    bool same = tl_reference_encode(code, reference, reference->target, edits, &count, &error) == TALON_OK;
    for (size_t i = 0; same && i < count; i++)
        same = memcmp(edits[i].bytes, code->bytes + (edits[i].address - code->address), edits[i].size) == 0;
    return same;
}

/// A scan promises every reference that ends its instruction, as all do that call, jump or take a pointer.
static bool is_promised(const tl_text_view *code, const tl_reference *reference) {
    tl_instruction instruction;
    return code->cpu == TALON_CPU_ARM64 || (tl_decode(code, reference->site, &instruction) &&
                                            instruction.field_at + instruction.field_size == instruction.length);
}

static size_t count_missed(const tl_text_view *code, size_t walked, const uint64_t *targets, size_t count) {
    size_t missed = 0;
    for (const tl_reference *r = references.items; r < references.items + walked; r++) {
        bool wanted = false, found = false;
        for (size_t i = 0; i < count; i++)
            wanted |= r->target == targets[i];
        for (size_t i = walked; wanted && !found && i < references.count; i++)
            found = references.items[i].target == r->target && references.items[i].site - r->site + 4 <= 8;
        if (wanted && !found && is_promised(code, r) && missed++ < 3)
            fprintf(stderr, "the scan missed %" PRIx64 "\n", r->site);
    }
    return missed;
}

static void check_references(const tl_text_view *code) {
    const size_t failed = walk_all(code), walked = references.count;
    size_t changed = 0, missed = 0, found = 0;
    for (size_t i = 0; i < walked; i++)
        changed += !encodes_as_it_is(code, &references.items[i]);
    uint64_t targets[12], seed = 1, fastest = UINT64_MAX;
    for (size_t round = 0; round < 24; round++) {
        const size_t count = round % 2 ? 4 : round / 2 + 1;
        for (size_t i = 0; i < count; i++) {
            seed = seed * 6364136223846793005U + 1442695040888963407U;
            // The target of a random site is mostly a runtime function, so choose every other one among the functions.
            targets[i] = i % 2 || round % 2 ? functions.items[(seed >> 33) % functions.count].start
                                            : references.items[(seed >> 33) % walked].target;
        }
        const uint64_t start = tl_clock_now();
        tl_code_scan(code, targets, count, collect, NULL);
        const uint64_t time = tl_clock_now() - start;
        fastest = count == 4 && time < fastest ? time : fastest;
        found += references.count - walked;
        if (references.count - walked < 20000)
            missed += count_missed(code, walked, targets, count);
        references.count = walked;
    }
    printf("references=%zu failed=%zu changed=%zu found=%zu missed=%zu bytes=%" PRIu64 " scan_ns=%" PRIu64 "\n", walked,
           failed, changed, found, missed, code->size, fastest);
}

static void listing(const tl_text_view *code) {
    tl_instruction instruction;
    for (uint64_t at = code->address; tl_decode(code, at, &instruction); at += instruction.length)
        if (instruction.flow != TL_FLOW_NEXT || instruction.operand != TL_OPERAND_NONE)
            printf("%" PRIx64 " %d %" PRIx64 "\n", at, instruction.flow, instruction.target);
}

int main(int count, char **words) {
    talon_file *file;
    if (count < 3 || talon_file_open(words[2], words[3], &file, &error) != TALON_OK)
        return fprintf(stderr, "%s\n", error.message);
    image = tl_file_image(file);
    const tl_range text = tl_image_section(image, TL_SECTION_TEXT);
    const tl_text_view code = view_of(text);
    if (strcmp(words[1], "zydis") == 0) {
        zydis(&code);
    } else if (strcmp(words[1], "listing") == 0) {
        listing(&code);
    } else {
        list_functions(text);
        (strcmp(words[1], "ends") == 0 ? ends : check_references)(&code);
    }
    talon_file_close(file);
    return 0;
}
