// Prints what the image reader makes of a file, for the tests to compare with other readers.
//
//     image_probe COMMAND FILE [ARCH]
//
// With a FILE of "live:PATH" it loads that library, and reads it from memory. Addresses are printed as linked.
#include "image/inlined.h"
#include "image/live.h"
#include "meta/objc.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const tl_image *image;
static const talon_file *file;
static talon_error error;

static const char *text(const char *string) {
    return string && *string ? string : "-";
}

static uint64_t linked(tl_address address) {
    return address ? address - image->slide : 0;
}

static bool print_info(void) {
    const talon_file_info *info = talon_file_get_info(file);
    printf("path\t%s\narch\t%s\nexecutable\t%d\nstatic\t%d\npie\t%d\nswift\t%d\nlinks_swift\t%d\nobjc\t%d\n",
           info->path, info->arch, info->is_executable, info->is_static, info->is_position_independent, info->has_swift,
           info->links_swift, info->has_objc);
    printf("compiler\t%u\n", tl_image_swift_version(image));
    printf("refuses\t%s\ndamage\t%s\n", text(info->refuses_libraries), text(image->damage));
    return true;
}

static bool print_swift(void) {
    return talon_file_require_swift(file, &error) == TALON_OK;
}

static bool print_sections(void) {
    for (int kind = 0; kind < TL_SECTION_COUNT; kind++) {
        const tl_range section = tl_image_section(image, (tl_section_kind)kind);
        printf("%" PRIx64 "\t%" PRIx64 "\n", linked(section.start), section.size);
    }
    return true;
}

/// Prints each symbol, and checks that both kinds of lookup find it.
static bool print_set(talon_symbol_set set) {
    tl_image_symbol symbol, found;
    for (tl_symbol_iterator symbols = tl_symbols_begin(image, set); tl_symbols_next(&symbols, &symbol);) {
        if (set == TALON_SYMBOLS_DEFINED &&
            (!tl_symbol_named(image, symbol.name, &found) || strcmp(found.name, symbol.name) != 0 ||
             !tl_symbols_at(image, symbol.address, &found, 1) || found.address != symbol.address))
            abort();
        printf("%" PRIx64 "\t%s\n", linked(symbol.address), symbol.name);
    }
    return true;
}

static bool print_defined(void) {
    return print_set(TALON_SYMBOLS_DEFINED);
}

static bool print_exported(void) {
    return print_set(TALON_SYMBOLS_EXPORTED);
}

static bool print_imported(void) {
    return print_set(TALON_SYMBOLS_IMPORTED);
}

static bool print_functions(void) {
    tl_range function, around;
    for (size_t i = 0; tl_function_at_index(image, i, &function); i++) {
        if (function.size > 0 && (!tl_function_containing(image, function.start + function.size - 1, &around) ||
                                  around.start != function.start))
            abort();
        printf("%" PRIx64 "\t%" PRIx64 "\n", linked(function.start), function.size);
    }
    return true;
}

/// Prints each word of the writable segments that does not read as null.
static bool print_pointers(void) {
    for (const tl_segment *segment = image->segments; segment < image->segments + image->segment_count; segment++) {
        const tl_address end = segment->range.start + segment->stored_size;
        for (tl_address at = (segment->range.start + 7) & ~UINT64_C(7); at < end; at += 8) {
            tl_pointer pointer;
            tl_signature_rule rule;
            if (!(segment->protection & TL_SEGMENT_WRITE) || !tl_memory_pointer(image->memory, at, &pointer) ||
                tl_pointer_is_null(pointer))
                continue;
            printf("%" PRIx64 "\t%" PRIx64 "\t%s\t%" PRId64, at, pointer.address, text(pointer.symbol), pointer.addend);
            if (tl_memory_signature_rule(image->memory, at, &rule))
                printf("\t%u\t%u\t%x", rule.key, rule.address_diversity, rule.discriminator);
            printf("\n");
        }
    }
    return true;
}

static bool print_slot(const tl_import *import, void *context) {
    tl_import found;
    if (tl_import_at(image, import->slot, &found) ? found.name != import->name : import->is_got)
        abort();
    printf("%" PRIx64 "\t%s\t%s\n", linked(import->slot), import->name, import->is_got ? "got" : "data");
    return true;
}

static bool print_slots(void) {
    tl_imports_each(image, NULL, print_slot, NULL);
    return true;
}

static bool count_copy(const tl_inlined_copy *copy, void *context) {
    ++*(size_t *)context;
    return false;
}

static bool print_copy(const tl_inlined_copy *copy, void *context) {
    size_t count = 0;
    if (tl_inlined_each(image, &(tl_inlined_query){.name = copy->name, .visit = count_copy, .context = &count}, NULL) ||
        count != 1)
        abort();
    printf("%s\t%s\t%" PRIx64 "\t%" PRIx64 "\t%" PRIx64 "\t%s\t%" PRIu32 "\n", copy->name, text(copy->caller),
           linked(copy->caller_address), linked(copy->range.start), copy->range.size, text(copy->file), copy->line);
    return true;
}

static bool print_inlined(void) {
    return tl_inlined_each(image, &(tl_inlined_query){.visit = print_copy}, &error) == TALON_OK;
}

/// Prints the facts of the whole image, and of each exported function.
static bool print_debug(void) {
    static const char *const levels[] = {"none", "lines", "full"}, *const modes[] = {"unknown", "plain", "optimised"};
    tl_symbol_iterator symbols = tl_symbols_begin(image, TALON_SYMBOLS_EXPORTED);
    tl_image_symbol symbol = {.name = "*", .is_function = true};
    do {
        tl_debug_facts facts;
        if (tl_debug_facts_at(image, symbol.address, &facts, &error) != TALON_OK)
            return false;
        if (symbol.is_function)
            printf("%s\t%s %s\n", symbol.name, levels[facts.level], modes[facts.optimization]);
    } while (tl_symbols_next(&symbols, &symbol));
    return true;
}

static void print_container(const tl_objc_container *container) {
    static const char *const kinds[] = {"class", "category", "protocol"};
    printf("%s\t%s\t%s\t%" PRIx64 "\n", kinds[container->kind], text(container->name), text(container->base_name),
           container->descriptor);
    for (size_t i = 0; i < container->method_count; i++) {
        const tl_objc_method *method = &container->methods[i];
        printf("method\t%s%s%s\t%s\t%" PRIx64 "\t%s\t%s\t%" PRIx64 "\n", method->is_optional ? "?" : "",
               method->is_class_method ? "+" : "-", method->selector, text(method->types), method->implementation,
               text(tl_objc_exposure_text(method->exposure)), text(method->trampoline_symbol), method->body);
    }
    for (size_t i = 0; i < container->ivar_count; i++)
        printf("ivar\t%s\t%" PRId64 "\t%" PRIu32 "\n", container->ivars[i].name,
               container->ivars[i].has_offset ? (int64_t)container->ivars[i].offset : -1, container->ivars[i].size);
    for (size_t i = 0; i < container->property_count; i++)
        printf("property\t%s\t%s\n", container->properties[i].name, container->properties[i].attributes);
    for (size_t i = 0; i < container->protocol_count; i++)
        printf("adopts\t%s\n", container->protocols[i]);
}

static bool print_objc(void) {
    tl_arena arena = {0};
    tl_objc_metadata metadata;
    const bool succeeded = tl_objc_read(&arena, image, &metadata, &error) == TALON_OK;
    for (size_t i = 0; i < metadata.container_count; i++)
        print_container(&metadata.containers[i]);
    for (size_t i = 0; i < metadata.problem_count; i++)
        printf("problem\t%s\n", metadata.problems[i]);
    tl_arena_free(&arena);
    return succeeded;
}

static const struct {
    const char *name;
    bool (*print)(void);
} commands[] = {
    {"info", print_info},         {"swift", print_swift},       {"sections", print_sections},
    {"defined", print_defined},   {"exported", print_exported}, {"imported", print_imported},
    {"pointers", print_pointers}, {"slots", print_slots},       {"functions", print_functions},
    {"inlined", print_inlined},   {"debug", print_debug},       {"objc", print_objc},
};

static const tl_image *load(const char *path) {
    if (!dlopen(path, RTLD_LAZY) || tl_images_refresh(NULL) != TALON_OK)
        abort();
    const tl_image *found = tl_images_next(NULL);
    while (strcmp(found->path, path) != 0)
        found = tl_images_next(found);
    return found;
}

int main(int count, char **words) {
    talon_file *opened = NULL;
    if (strncmp(words[2], "live:", 5) == 0)
        image = load(words[2] + 5);
    else if (talon_file_open(words[2], words[3], &opened, &error) == TALON_OK)
        image = tl_file_image(file = opened);
    bool succeeded = false;
    for (size_t i = 0; image && i < sizeof commands / sizeof *commands; i++)
        if (strcmp(commands[i].name, words[1]) == 0)
            succeeded = commands[i].print();
    talon_file_close(opened);
    if (!succeeded)
        fprintf(stderr, "%s\n", error.message);
    return !succeeded;
}
