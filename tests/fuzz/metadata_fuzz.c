// Reads Swift metadata from damaged files. Random changes would mostly land in code, or break the file around the
// metadata, so most mutations here keep the size and go to the sections that hold records.
#include "image/image.h"

#include <stdlib.h>
#include <talon/inspect.h>
#include <talon/lowering.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

static volatile size_t total;

static void touch(const char *text) {
    total += text ? strlen(text) : 0;
}

static void touch_texts(talon_text_list texts) {
    for (size_t i = 0; i < texts.count; i++)
        total += strlen(texts.items[i]);
}

static void touch_methods(talon_method_list methods) {
    for (size_t i = 0; i < methods.count; i++) {
        const talon_method_info *method = methods.items[i];
        if (method->member < method->name || method->member > method->name + strlen(method->name))
            abort();
        touch(method->declaration);
        touch(method->selector);
        touch(method->entry.symbol);
    }
}

static void touch_types(talon_type_list types) {
    for (size_t i = 0; i < types.count; i++) {
        const talon_type_info *type = types.items[i];
        total += strlen(type->name);
        for (const talon_type_info *at = type; at; at = at->superclass_info)
            touch(at->superclass);
        touch_texts(type->protocols);
        touch_texts(type->constraints);
        touch_methods(type->methods);
        touch_methods(type->inherited);
        for (size_t j = 0; j < type->fields.count; j++) {
            touch(type->fields.items[j]->name);
            touch(type->fields.items[j]->type);
        }
    }
}

static bool lower_symbol(const talon_file_symbol *symbol, void *lowerer) {
    talon_lowering *lowering = NULL;
    if (symbol->is_function && talon_lowering_create(lowerer, symbol->name, &lowering, NULL) == TALON_OK)
        touch(lowering->result.type);
    talon_lowering_release(lowering);
    return true;
}

static void lower_functions(const talon_file *file) {
    talon_lowerer *lowerer = NULL;
    if (talon_lowerer_create(file, &lowerer, NULL) == TALON_OK)
        talon_file_each_symbol(file, TALON_SYMBOLS_EXPORTED, lower_symbol, lowerer);
    talon_lowerer_release(lowerer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    talon_file *file = NULL;
    talon_declarations *declarations = NULL;
    if (tl_file_open_bytes(data, size, "input", NULL, &file, NULL) == TALON_OK &&
        talon_inspect_file(file, NULL, &declarations, NULL) == TALON_OK) {
        touch_types(declarations->types);
        touch_types(declarations->protocols);
        touch_types(declarations->extensions);
        touch_types(declarations->objc);
        touch_methods(declarations->functions);
        touch_texts(declarations->problems);
        lower_functions(file);
        for (size_t i = 0; i < declarations->conformances.count; i++)
            total += strlen(declarations->conformances.items[i]->type) +
                     strlen(declarations->conformances.items[i]->protocol);
    }
    talon_declarations_release(declarations);
    talon_file_close(file);
    return 0;
}

/// The position in the file of a word that is a few relative pointers away from one of the image's lists.
static size_t choose_word(const tl_image *image, const uint8_t *data, unsigned *seed) {
    const tl_range list = tl_image_section(image, (tl_section_kind)(rand_r(seed) % (TL_SECTION_CONFORMANCES + 1)));
    if (list.size < sizeof(int32_t))
        return 0;
    tl_address at = list.start + (uint64_t)rand_r(seed) % (list.size / sizeof(int32_t)) * sizeof(int32_t), next;
    for (int hops = rand_r(seed) % 5; hops > 0 && tl_memory_relative(image->memory, at, &next); hops--) {
        next = (next & ~(tl_address)1) + (uint64_t)(rand_r(seed) % (rand_r(seed) % 2 ? 8 : 48)) * sizeof(int32_t);
        if (tl_memory_bytes(image->memory, next, sizeof(int32_t)))
            at = next;
    }
    const uint8_t *word = tl_memory_bytes(image->memory, at, sizeof(int32_t));
    return word ? (size_t)(word - data) : 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    talon_file *file = NULL;
    size_t at = 0;
    uint32_t word;
    if (size < 2 * sizeof word || capacity < size)
        return size;
    if (rand_r(&seed) % 4 && tl_file_open_bytes(data, size, "input", NULL, &file, NULL) == TALON_OK)
        at = choose_word(tl_file_image(file), data, &seed);
    talon_file_close(file);
    if (at == 0 || at > size - sizeof word)
        at = (size_t)rand_r(&seed) % (size - sizeof word);
    memcpy(&word, data + at, sizeof word);
    const uint32_t random = (uint32_t)rand_r(&seed);
    const uint32_t choices[] = {word ^ 1U << random % 32,
                                word + (random % 257 - 128) * 4,
                                (random % 65 - 32) * 4,
                                (word & ~0xffU) | (random & 0xff),
                                random << 1,
                                0};
    memcpy(data + at, &choices[(size_t)rand_r(&seed) % (sizeof choices / sizeof *choices)], sizeof word);
    return size;
}
