// Declarations from a file, against the same library live and against the Swift runtime's own answers.
#include "expect.h"
#include "failing.h"
#include "image/live.h"
#include "market.h"
#include "meta/lookup.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <talon/inspect.h>

/// A loaded library, and what its file declares.
typedef struct library {
    const tl_image *image;
    talon_file *file;
    talon_declarations *declarations;
} library;

static library read_library(const void *address) {
    library read = {.image = tl_image_containing((uintptr_t)address)};
    assert_non_null(read.image);
    assert_ok(talon_file_open(read.image->path, NULL, &read.file, &error));
    assert_ok(talon_inspect_file(read.file, NULL, &read.declarations, &error));
    assert_int_equal(read.declarations->problems.count, 0);
    return read;
}

static void close_library(library *library) {
    talon_declarations_release(library->declarations);
    talon_file_close(library->file);
}

static const talon_type *live_type(const library *library, const talon_type_info *info) {
    const talon_type *type = NULL;
    assert_ok(tl_type_from_descriptor((const void *)(uintptr_t)(info->descriptor + library->image->slide), NULL, 0,
                                      &type, &error));
    return type;
}

static void assert_same_text(const char *a, const char *b) {
    assert_string_equal(a ? a : "(null)", b ? b : "(null)");
}

/// What the file knows must be so, and the process must know it all.
static void assert_agrees(int64_t in_file, int64_t live) {
    assert_int_not_equal(live, TALON_NOT_KNOWN);
    assert_true(in_file == TALON_NOT_KNOWN || in_file == live);
}

static const talon_method_info *same_method(talon_method_list methods, const talon_method_info *wanted) {
    for (size_t i = 0; i < methods.count; i++)
        if (strcmp(methods.items[i]->name, wanted->name) == 0 &&
            strcmp(methods.items[i]->declaration, wanted->declaration) == 0)
            return methods.items[i];
    fail_msg("%s is missing", wanted->name);
    return wanted;
}

static void assert_same_type(const talon_type_info *in_file, const talon_type_info *live, uint64_t slide) {
    assert_string_equal(in_file->name, live->name);
    assert_same_text(in_file->superclass, live->superclass);
    assert_agrees(in_file->size, live->size);
    assert_int_equal(in_file->protocols.count, live->protocols.count);
    assert_int_equal(in_file->fields.count, live->fields.count);
    for (size_t i = 0; i < live->fields.count; i++) {
        assert_same_text(in_file->fields.items[i]->name, live->fields.items[i]->name);
        assert_same_text(in_file->fields.items[i]->type, live->fields.items[i]->type);
        if (live->kind != TALON_DECLARATION_ENUM)
            assert_agrees(in_file->fields.items[i]->offset, live->fields.items[i]->offset);
    }
    assert_int_equal(in_file->methods.count, live->methods.count);
    for (size_t i = 0; i < live->methods.count; i++) {
        const talon_method_info *method = in_file->methods.items[i], *running = same_method(live->methods, method);
        assert_int_equal(method->entry.address + slide, running->entry.address);
        assert_int_equal(method->dispatch, running->dispatch);
        assert_int_equal(method->traits, running->traits);
        if (method->dispatch & TALON_DISPATCH_VTABLE)
            assert_agrees(method->slot_offset, running->slot_offset);
    }
    for (size_t i = 0; i < in_file->inherited.count; i++)
        assert_agrees(in_file->inherited.items[i]->slot_offset,
                      same_method(live->inherited, in_file->inherited.items[i])->slot_offset);
}

static void a_file_and_the_process_give_the_same_declarations(void **state) {
    library market = read_library(dlsym(RTLD_DEFAULT, "market_use"));
    size_t compared = 0;
    for (size_t i = 0; i < market.declarations->types.count; i++) {
        const talon_type_info *info = market.declarations->types.items[i];
        talon_declarations *live = NULL;
        if (info->is_generic)
            continue;
        assert_ok(talon_inspect_type(live_type(&market, info), &live, &error));
        assert_int_equal(live->problems.count, 0);
        assert_same_type(info, live->types.items[0], market.image->slide);
        talon_declarations_release(live);
        compared++;
    }
    assert_int_equal(compared, 18);
    close_library(&market);
}

static void every_slot_holds_the_method_that_is_listed_for_it(void **state) {
    const int classes[] = {BOX_OF_STRING, CRATE_OF_BOOL, SQUARE, DATED, SECRET};
    size_t checked = 0;
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        const char *metadata = (const char *)market_use(classes[i]);
        talon_declarations *live = NULL;
        assert_ok(talon_inspect_type((const talon_type *)metadata, &live, &error));
        const talon_method_list lists[] = {live->types.items[0]->methods, live->types.items[0]->inherited};
        for (size_t j = 0; j < lists[0].count + lists[1].count; j++) {
            const talon_method_info *method =
                j < lists[0].count ? lists[0].items[j] : lists[1].items[j - lists[0].count];
            if (!(method->dispatch & TALON_DISPATCH_VTABLE) ||
                (method->traits & (TALON_METHOD_IS_ASYNC | TALON_METHOD_HAS_THUNK)))
                continue;
            assert_int_equal(*(const uintptr_t *)(metadata + method->slot_offset), method->entry.address);
            checked++;
        }
        talon_declarations_release(live);
    }
    assert_int_equal(checked, 45);
}

static void an_instantiation_has_its_own_offsets(void **state) {
    talon_declarations *live = NULL;
    assert_ok(talon_inspect_type(market_use(PAIR), &live, &error));
    assert_string_equal(live->types.items[0]->name, "Market.Box.Pair");
    assert_int_equal(live->types.items[0]->fields.items[1]->offset, 8);
    assert_int_equal(live->types.items[0]->size, 16);
    talon_declarations_release(live);
    assert_ok(talon_inspect_type(market_use(CRATE_OF_BOOL), &live, &error));
    assert_int_equal(live->types.count, 2);
    assert_ptr_equal(live->types.items[0]->superclass_info, live->types.items[1]);
    assert_int_equal(live->types.items[1]->fields.items[1]->offset, 24);
    assert_string_equal(live->conformances.items[0]->protocol, "Swift.CustomStringConvertible");
    talon_declarations_release(live);
}

static void what_is_no_nominal_type_is_refused(void **state) {
    const talon_type *tuple = NULL;
    talon_declarations *live = NULL;
    assert_ok(talon_type_find("(Int, Bool)", &tuple, &error));
    assert_refused(talon_inspect_type(tuple, &live, &error), TALON_ERROR_ARGUMENT, "not a class, struct or enum");
    assert_null(live);
}

/// Returns how many offsets the file gave. The oracle is what Mirror asks the runtime.
static size_t compare_with_mirror(const library *library) {
    intptr_t (*count_of)(const talon_type *) = dlsym(RTLD_DEFAULT, "swift_reflectionMirror_recursiveCount");
    intptr_t (*offset_of)(const talon_type *, intptr_t) =
        dlsym(RTLD_DEFAULT, "swift_reflectionMirror_recursiveChildOffset");
    size_t compared = 0;
    for (size_t i = 0; i < library->declarations->types.count; i++) {
        const talon_type_info *info = library->declarations->types.items[i];
        if (info->is_generic || info->kind == TALON_DECLARATION_ENUM || !info->fields.count ||
            !info->fields.items[0]->name)
            continue;
        const talon_type *type = live_type(library, info);
        const intptr_t first = count_of(type) - (intptr_t)info->fields.count;
        for (size_t j = 0; j < info->fields.count; j++) {
            const int64_t offset = info->fields.items[j]->offset;
            if (offset != TALON_NOT_KNOWN && offset != offset_of(type, first + (intptr_t)j))
                fail_msg("%s.%s is not at %d", info->name, info->fields.items[j]->name, (int)offset);
            compared += offset != TALON_NOT_KNOWN;
        }
    }
    return compared;
}

static void offsets_in_foundations_files_are_those_that_the_runtime_reports(void **state) {
    char core[4096], path[4200];
    snprintf(core, sizeof core, "%s", tl_image_containing((uintptr_t)dlsym(RTLD_DEFAULT, "$sSiN"))->path);
    snprintf(path, sizeof path, "%s/libFoundation.so", dirname(core));
    void *foundation = dlopen(path, RTLD_NOW);
    assert_non_null(foundation);
    const char *const symbols[] = {"$s10Foundation8NSObjectCMn", "$s20FoundationEssentials11JSONEncoderCMn"};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        library read = read_library(dlsym(foundation, symbols[i]));
        assert_true(compare_with_mirror(&read) > 300);
        close_library(&read);
    }
}

static size_t member_count(const talon_declarations *declarations) {
    size_t count = declarations->problems.count + declarations->conformances.count + declarations->functions.count;
    for (size_t i = 0; i < declarations->types.count; i++)
        count += declarations->types.items[i]->fields.count + declarations->types.items[i]->methods.count;
    return count;
}

static void each_failed_allocation_is_reported(void **state) {
    library market = read_library(dlsym(RTLD_DEFAULT, "market_use"));
    size_t failures = 0;
    for (bool has_failed = true; has_failed; failures++) {
        talon_declarations *declarations = NULL;
        allocations_until_failure = failures + 1;
        const talon_status status = talon_inspect_file(market.file, NULL, &declarations, &error);
        has_failed = allocations_until_failure == 0;
        allocations_until_failure = 0;
        if (status == TALON_OK)
            assert_int_equal(member_count(declarations), member_count(market.declarations));
        else
            assert_int_equal(status, TALON_ERROR_NO_MEMORY);
        talon_declarations_release(declarations);
    }
    assert_true(failures > 20);
    close_library(&market);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_and_the_process_give_the_same_declarations),
        cmocka_unit_test(every_slot_holds_the_method_that_is_listed_for_it),
        cmocka_unit_test(an_instantiation_has_its_own_offsets),
        cmocka_unit_test(what_is_no_nominal_type_is_refused),
        cmocka_unit_test(offsets_in_foundations_files_are_those_that_the_runtime_reports),
        cmocka_unit_test(each_failed_allocation_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
