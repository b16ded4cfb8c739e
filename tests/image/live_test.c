// The list of loaded images, and what is read from their files.
#include "test.h"

#include "image/live.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/tmp/talon-live-XXXXXX", path[PATH_MAX];

/// Puts a new file at `path`, as an installer or a linker does.
static void install(const char *fixture) {
    char source[PATH_MAX], block[4096];
    snprintf(source, sizeof source, "%s/%s", TALON_FIXTURES, fixture);
    unlink(path);
    FILE *in = fopen(source, "rb"), *out = fopen(path, "wb");
    assert_true(in && out);
    for (size_t size; (size = fread(block, 1, sizeof block, in)) > 0;)
        assert_int_equal(fwrite(block, 1, size, out), size);
    fclose(in);
    fclose(out);
}

static const tl_image *image_of(void *library) {
    assert_non_null(library);
    const tl_image *image = tl_image_containing((uintptr_t)dlsym(library, "exported"));
    assert_non_null(image);
    return image;
}

static bool has_symbol(const tl_image *image, const char *name) {
    tl_image_symbol symbol;
    return tl_symbol_named(image, name, &symbol);
}

static void the_executable_comes_first_and_has_its_local_symbols(void **state) {
    assert_int_equal(tl_images_refresh(NULL), TALON_OK);
    const tl_image *program = tl_images_next(NULL);
    assert_true(program->is_executable && !tl_image_is_system(program));
    assert_non_null(strstr(program->path, "image_live_test"));
    const tl_address entry = (uintptr_t)the_executable_comes_first_and_has_its_local_symbols;
    assert_ptr_equal(tl_image_containing(entry), program);
    // The same answers must come from the first scans and from the indexes that follow.
    for (int round = 0; round < 40; round++) {
        tl_image_symbol symbol;
        tl_range function;
        assert_true(tl_symbol_named(program, __func__, &symbol));
        assert_int_equal(symbol.address, entry);
        assert_true(tl_symbol_containing(program, entry + 4, &symbol));
        assert_string_equal(symbol.name, __func__);
        assert_true(tl_function_containing(program, entry + 4, &function));
        assert_true(function.start == entry && function.size == symbol.size);
        assert_in_range(tl_function_next_start(program, entry), entry + symbol.size, entry + symbol.size + 64);
    }
    assert_true(tl_image_is_system(tl_image_containing((uintptr_t)dlsym(RTLD_DEFAULT, "gnu_get_libc_version"))));
    assert_null(tl_image_containing((uintptr_t)&program));
}

static void follows_loads_and_unloads(void **state) {
    install("libfirst.so");
    const uint64_t before = tl_images_generation();
    void *library = dlopen(path, RTLD_NOW);
    const tl_image *image = image_of(library);
    assert_true(tl_image_generation(image) > before && !tl_image_is_system(image) && !tl_image_has_swift(image));
    assert_true(tl_image_pin(image));
    dlclose(library);
    assert_ptr_equal(tl_image_containing(image->header), image);
    tl_image_unpin(image);
    assert_null(tl_image_containing(image->header));
    assert_false(tl_image_is_loaded(image) || tl_image_pin(image));
    assert_true(tl_images_generation() > tl_image_generation(image));
}

static void another_build_at_the_same_path_is_another_image(void **state) {
    install("libfirst.so");
    void *library = dlopen(path, RTLD_NOW);
    assert_true(has_symbol(image_of(library), "first"));
    dlclose(library);
    install("libother.so");
    library = dlopen(path, RTLD_NOW);
    assert_true(has_symbol(image_of(library), "other"));
    assert_false(has_symbol(image_of(library), "first"));
    dlclose(library);
}

static void a_file_replaced_on_disk_lends_no_symbols(void **state) {
    static const char *const pairs[][2] = {{"libthird.so", "libother.so"}, {"libfirst_no_id.so", "libother_no_id.so"}};
    for (size_t i = 0; i < 2; i++) {
        install(pairs[i][0]);
        void *library = dlopen(path, RTLD_NOW);
        install(pairs[i][1]);
        const tl_image *image = image_of(library);
        assert_false(has_symbol(image, "other") || tl_image_has_local_symbols(image));
        assert_true(has_symbol(image, "exported"));
        dlclose(library);
        tl_images_refresh(NULL);
    }
}

static void a_file_with_no_build_id_is_known_by_its_inode(void **state) {
    install("libfirst_no_id.so");
    void *library = dlopen(path, RTLD_NOW);
    assert_true(has_symbol(image_of(library), "first"));
    dlclose(library);
}

// Swift's crash reporter takes the lowest mapping of a file for the image.
static void reading_symbols_maps_nothing_below_the_image(void **state) {
    install("libother_no_id.so");
    void *library = dlopen(path, RTLD_NOW);
    const tl_image *image = image_of(library);
    assert_true(has_symbol(image, "other"));
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[PATH_MAX + 128];
    while (fgets(line, sizeof line, maps) && !(strstr(line, path) && !strstr(line, "(deleted)"))) {
    }
    assert_int_equal(strtoull(line, NULL, 16), image->header);
    fclose(maps);
    dlclose(library);
}

static void an_image_that_is_gone_has_no_sections(void **state) {
    install("libfirst_no_id.so");
    void *library = dlopen(path, RTLD_NOW);
    const tl_image *image = image_of(library);
    dlclose(library);
    assert_false(tl_image_has_swift(image) || has_symbol(image, "exported"));
    assert_int_equal(tl_image_section(image, TL_SECTION_TEXT).size, 0);
}

static atomic_bool stop;

static void *read_all_images(void *unused) {
    while (!stop) {
        tl_images_refresh(NULL);
        for (const tl_image *image = tl_images_next(NULL); image; image = tl_images_next(image)) {
            if (strcmp(image->path, path) != 0 || tl_image_has_swift(image) || !tl_image_pin(image))
                continue;
            if (!has_symbol(image, "exported"))
                abort();
            tl_image_unpin(image);
        }
    }
    return NULL;
}

static void threads_read_pinned_images_while_they_come_and_go(void **state) {
    install("libfirst.so");
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_all_images, NULL), 0);
    for (int round = 0; round < 200; round++) {
        void *library = dlopen(path, RTLD_NOW);
        assert_true(has_symbol(image_of(library), "first"));
        dlclose(library);
    }
    stop = true;
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void a_search_by_prefix_finds_what_a_full_walk_does(void **state) {
    assert_int_equal(tl_images_refresh(NULL), TALON_OK);
    tl_symbol_iterator all = tl_symbols_begin(tl_images_next(NULL), TALON_SYMBOLS_DEFINED), some = all;
    tl_image_symbol expected, found;
    size_t count = 0;
    while (tl_symbols_next(&all, &expected)) {
        if (strncmp(expected.name, "tl_image", 8) != 0)
            continue;
        assert_true(tl_symbols_next_starting(&some, "tl_image and more", 8, &found));
        assert_ptr_equal(found.name, expected.name);
        count++;
    }
    assert_true(count > 0);
    assert_false(tl_symbols_next_starting(&some, "tl_image", 8, &found));
}

static int make_folder(void **state) {
    return !mkdtemp(folder) || snprintf(path, sizeof path, "%s/a library.so", folder) < 0;
}

static int remove_folder(void **state) {
    return unlink(path) || rmdir(folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_executable_comes_first_and_has_its_local_symbols),
        cmocka_unit_test(a_search_by_prefix_finds_what_a_full_walk_does),
        cmocka_unit_test(follows_loads_and_unloads),
        cmocka_unit_test(another_build_at_the_same_path_is_another_image),
        cmocka_unit_test(a_file_replaced_on_disk_lends_no_symbols),
        cmocka_unit_test(a_file_with_no_build_id_is_known_by_its_inode),
        cmocka_unit_test(reading_symbols_maps_nothing_below_the_image),
        cmocka_unit_test(an_image_that_is_gone_has_no_sections),
        cmocka_unit_test(threads_read_pinned_images_while_they_come_and_go),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
