// Asks a file everything that the image reader can answer, for the ELF and Mach-O fuzz targets.
#ifndef TESTS_FUZZ_IMAGE_EXERCISE_H
#define TESTS_FUZZ_IMAGE_EXERCISE_H

#include "image/inlined.h"
#include "meta/objc.h"

#include <stdlib.h>

enum {
    EXERCISE_LIMIT = 48 ///< Enough lookups for the indexes to be built.
};

static volatile size_t exercise_sink;

static void touch(const char *text) {
    exercise_sink += text ? strlen(text) : 0;
}

static bool touch_import(const tl_import *import, void *count) {
    touch(import->name);
    return ++*(size_t *)count < 4096;
}

static bool touch_copy(const tl_inlined_copy *copy, void *count) {
    touch(copy->name);
    touch(copy->caller);
    touch(copy->directory);
    touch(copy->file);
    return ++*(size_t *)count < EXERCISE_LIMIT;
}

static void exercise_address(const tl_image *image, tl_address address) {
    tl_image_symbol symbol;
    tl_range function;
    tl_pointer pointer;
    tl_import import;
    tl_signature_rule rule;
    if (tl_symbol_containing(image, address, &symbol))
        touch(symbol.name);
    if (tl_function_containing(image, address, &function) && !tl_range_contains(function, address))
        abort();
    exercise_sink += tl_function_next_start(image, address) + tl_memory_signature_rule(image->memory, address, &rule);
    if (tl_memory_pointer(image->memory, address, &pointer))
        touch(pointer.symbol ? pointer.symbol : tl_memory_string(image->memory, pointer.address));
    if (tl_import_at(image, address, &import))
        touch(import.name);
}

static void exercise_symbols(const tl_image *image, talon_symbol_set set) {
    tl_symbol_iterator symbols = tl_symbols_begin(image, set);
    tl_image_symbol symbol, found;
    for (size_t i = 0; i < EXERCISE_LIMIT && tl_symbols_next(&symbols, &symbol); i++) {
        if (set == TALON_SYMBOLS_DEFINED &&
            (!tl_symbol_named(image, symbol.name, &found) || !tl_symbols_at(image, symbol.address, &found, 1)))
            abort();
        touch(symbol.name);
        exercise_address(image, symbol.address);
    }
}

static void exercise_file(const uint8_t *data, size_t size) {
    talon_file *file;
    talon_error error;
    if (tl_file_open_bytes(data, size, "", NULL, &file, &error) != TALON_OK)
        return;
    const tl_image *image = tl_file_image(file);
    for (int kind = 0; kind < TL_SECTION_COUNT; kind++) {
        const tl_range section = tl_image_section(image, (tl_section_kind)kind);
        if (section.size > 0 && !tl_memory_bytes(image->memory, section.start, section.size))
            abort();
    }
    for (int set = TALON_SYMBOLS_DEFINED; set <= TALON_SYMBOLS_IMPORTED; set++)
        exercise_symbols(image, (talon_symbol_set)set);
    for (size_t i = 0; i < image->segment_count && i < 8; i++)
        for (uint64_t word = 0; word < EXERCISE_LIMIT / 2; word++)
            exercise_address(image, image->segments[i].range.start + 8 * word);
    size_t count = 0;
    tl_imports_each(image, NULL, touch_import, &count);
    count = 0;
    tl_inlined_each(image, &(tl_inlined_query){.visit = touch_copy, .context = &count}, &error);
    tl_debug_facts facts;
    tl_debug_facts_at(image, tl_image_code(image, 0).start + 64, &facts, &error);
    tl_arena arena = {0};
    tl_objc_metadata metadata;
    tl_objc_read(&arena, image, &metadata, &error);
    for (size_t i = 0; i < metadata.container_count; i++)
        touch(metadata.containers[i].base_name);
    tl_arena_free(&arena);
    talon_file_close(file);
}

#endif
